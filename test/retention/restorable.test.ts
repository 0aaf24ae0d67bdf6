import { describe, expect, test } from "vitest";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { denyKeys } from "../support/denial.js";
import { DAY, HOUR, MINUTE, times } from "../support/lake.js";
import { ahead, denyDeletion, is, NO_GUARD, oldTable, PERIOD, PURGE, payloadIn } from "./old-table.js";

const AT_ONCE = { PURGE_DELAY: "0" };
const failureOf = (call) => call.then(expect.unreachable, (error) => error.report.tables[0]);

test.each([
  ["key by key", (sandbox) => denyKeys(sandbox, (key) => key.startsWith("t/"))],
  [
    "as a whole",
    (sandbox) => sandbox.fail("DeleteObjects", new ServiceError("AccessDenied", 403), { times: Infinity }),
  ],
  [
    "with no clear answer",
    (sandbox) => sandbox.fail("DeleteObjects", new ServiceError("InternalError", 500), { times: Infinity }),
  ],
])(
  "after four runs whose deletions are refused %s, all 12 partitions are restored with every file",
  async (_, refuse) => {
    const { sandbox, table, expire, expireNextDay, restore } = await oldTable(times(12, String), {
      properties: NO_GUARD,
    });
    await expire();
    refuse(sandbox);
    for (let run = 0; run < 4; run++)
      expect(await expireNextDay()).toMatchObject({ outcome: "failed", purged: 0, objects: 0 });
    table.set({ [PERIOD]: "300d" });
    sandbox.advance(HOUR);
    expect(await restore()).toMatchObject({ restored: 12 });
    expect(table.values().length).toBe(12);
    expect(table.keys().length).toBe(12);
  },
);

test("a purge that was plainly refused is scheduled again, so that a new write still brings the partition back", async () => {
  const { sandbox, table, expire, announce, records } = await oldTable(["1"], { settings: AT_ONCE });
  denyDeletion(sandbox, "t/dt=1/f");
  await expire();
  expect(records()).toMatchObject([{ state: "dropped", purge: {} }]);
  table.put("dt=1/g");
  await announce("dt=1/g");
  expect(table.values()).toEqual(["1"]);
  expect(table.keys()).toEqual(["dt=1/f", "dt=1/g"]);
});

describe("a purge that has deleted part of a directory", () => {
  async function begunPurge(after = HOUR) {
    const world = await oldTable(["1"], { settings: AT_ONCE });
    world.table.put("dt=1/g");
    const allow = denyDeletion(world.sandbox, "t/dt=1/g");
    await world.expire();
    world.sandbox.advance(after);
    return { ...world, allow };
  }

  test("holds up every new purge of its table for as long as it fails", async () => {
    const { table, fill, longAgo, expire, allow, receipts } = await begunPurge();
    longAgo(() => fill(["2", "3"]));
    expect(await expire()).toMatchObject({ outcome: "failed", expired: 2, purged: 0, purgesWaiting: 3 });
    expect(table.keys()).toEqual(["dt=1/g", "dt=2/f", "dt=3/f"]);
    allow();
    expect(await expire()).toMatchObject({ outcome: "done", purged: 3, objects: 3 });
    expect(
      receipts()
        .map(({ objects }) => objects)
        .sort(),
    ).toEqual([1, 1, 2]);
  });

  test.each([
    ["the table stops asking", ({ table }) => table.set({ [PURGE]: "false" }), { purgesCancelled: 1 }],
    ["the period is raised", ({ table }) => table.set({ [PERIOD]: "300d" }), { purgesCancelled: 1 }],
    [
      "another table is put on it",
      ({ lake }) => lake.table({ name: "o", location: "s3://b/t/dt=1" }),
      { purgesCancelled: 1 },
    ],
    ["it is registered again", ({ table }) => table.add("1", "dt=1"), { revived: 1 }],
    ["a property is mistyped", ({ table }) => table.set({ "tablekeeper.keep": "1" }), { purgesWaiting: 1 }],
    [
      "its place is no longer allowed",
      ({ lake }) => Object.assign(lake.settings, { PURGE_LOCATIONS: "" }),
      { purgesWaiting: 1 },
    ],
    ["the table becomes an Iceberg one", ({ table }) => table.set({ table_type: "ICEBERG" }), { purgesCancelled: 1 }],
    ["the table is dropped", ({ table }) => table.drop(), { outcome: "skipped" }],
  ])("deletes no more once %s", async (_, change, expected) => {
    const world = await begunPurge();
    world.allow();
    change(world);
    expect(await world.expire()).toMatchObject(expected);
    expect(world.table.keys()).toEqual(["dt=1/g"]);
    expect(world.receipts()).toEqual([]);
  });

  test("is not given up while a deletion may still land", async () => {
    const { sandbox, table, expire } = await begunPurge(MINUTE);
    table.set({ [PURGE]: "false" });
    expect(await expire()).toMatchObject({ notes: [{ kind: "purgesWaiting", code: "deletionInFlight" }] });
    sandbox.advance(20 * MINUTE);
    expect(await expire()).toMatchObject({ purgesCancelled: 1 });
  });

  test("is in the history at once, and its entries add up to its receipt", async () => {
    const { sandbox, expire, allow, receipts } = await begunPurge();
    const deletions = () =>
      sandbox.s3
        .keys("state", "tk/history/")
        .flatMap((key) => JSON.parse(sandbox.s3.text("state", key)).entries)
        .flatMap(({ action, objects }) => (/purged/i.test(action) ? `${action} ${objects}` : []));
    expect(deletions()).toEqual(["partlyPurged 1"]);
    await expire();
    allow();
    await expire();
    expect(deletions()).toMatchObject(["partlyPurged 1", "purged 1"]);
    expect(receipts()).toMatchObject([{ objects: 2 }]);
  });

  test("is not forgotten by a restore after it was cancelled and the directory written to", async () => {
    const { table, expire, restore } = await begunPurge();
    table.set({ [PURGE]: "false" });
    await expire();
    table.put("dt=1/_SUCCESS");
    expect(await failureOf(restore())).toMatchObject({ notes: [{ code: "dataPartlyGone" }] });
  });

  test("spares, when it goes on, a file that was written again with the same bytes", async () => {
    const { table, expire, allow, receipts } = await begunPurge();
    allow();
    table.put("dt=1/g");
    await expire();
    expect(table.keys()).toMatchObject(["dt=1/g"]);
    expect(receipts()).toMatchObject([{ objects: 1 }]);
  });

  test("fails a restore, which says how much is gone and gives the call that brings back the rest", async () => {
    const { lake, table, restore, recordKeys } = await begunPurge();
    const { notes } = await failureOf(restore());
    expect(notes).toMatchObject([
      { kind: "pastSaving", reason: expect.stringContaining("has lost 1 object: 1 of its 2 bytes") },
    ]);
    const [entry] = (await lake.restore(payloadIn(notes[0].reason))).tables;
    expect(entry.warnings).toContainEqual(expect.stringContaining("without all its data"));
    expect(table.values()).toEqual(["1"]);
    expect(table.keys()).toEqual(["dt=1/g"]);
    expect(recordKeys()).toEqual([]);
  });
});

test("a drop that Glue refuses leaves no record, so no purge delay runs while the partition is live", async () => {
  const { sandbox, expire, recordKeys } = await oldTable();
  sandbox.fail("BatchDeletePartition", new ServiceError("AccessDeniedException", 400));
  expect((await expire()).outcome).toEqual("failed");
  expect(recordKeys()).toEqual([]);
});

test("files that their own writer replaced during an unanswered purge are not counted as deleted", async () => {
  const { sandbox, table, expire, receipts } = await oldTable(["1"], { settings: AT_ONCE });
  const fix = sandbox.fail("DeleteObjects", new ServiceError("InternalError", 500), { times: Infinity });
  await expire();
  fix();
  table.remove("dt=1/f").put("dt=1/compacted");
  await expire();
  expect(table.keys()).toMatchObject(["dt=1/compacted"]);
  expect(receipts()).toMatchObject([{ objects: 0 }]);
});

test.each([
  ["while the purge reads the catalog", (world, register) => ahead(world.sandbox, is("GetDatabases"), register)],
  [
    "after a purge that got no answer",
    async ({ sandbox, expire }, register) => {
      const fix = sandbox.fail("DeleteObjects", new ServiceError("InternalError", 500), { times: Infinity });
      await expire();
      fix();
      register();
      sandbox.advance(HOUR);
    },
  ],
])("a partition that is registered again as 01 in place of 1, %s, keeps its data", async (_, arrange) => {
  const world = await oldTable([], { keys: ["m:int"] });
  world.longAgo(() => world.table.put("m=01/f").add("1", "m=01"));
  await world.expire();
  world.sandbox.advance(DAY);
  await arrange(world, () => world.table.add("01", "m=01"));
  expect(await world.lake.expire({ table: "db.t" })).toMatchObject({ revived: 1, purged: 0 });
  expect(world.table.keys()).toEqual(["m=01/f"]);
  expect(world.recordKeys()).toEqual([]);
});

test("a record that an earlier release scheduled at a custom location is seen by its neighbours", async () => {
  const { lake, sandbox, table, longAgo, expire, expireNextDay, recordKeys } = await oldTable([]);
  longAgo(() => table.put("custom/f").add("1", "custom"));
  await expire();
  const [key] = recordKeys();
  sandbox.s3.put("state", key, `${sandbox.s3.text("state", key)}   `);
  sandbox.s3.remove("state", "tk/runs/expire/db.t.json");
  await lake.hold({ table: "db.t", partition: { dt: "1" }, reason: "a case" });
  sandbox.advance(HOUR);
  longAgo(() => table.add("2", "custom"));
  await expire();
  expect(await expireNextDay()).toMatchObject({ held: 2, purged: 0 });
});

test("not even force restores a partition with no data left", async () => {
  const { table, expire, restore } = await oldTable();
  await expire();
  table.remove("dt=1/f");
  expect(await failureOf(restore({ force: true }))).toMatchObject({
    code: "allPastSaving",
    notes: [{ code: "dataGone" }],
  });
});

test("a restore by values finds a partition that lay elsewhere", async () => {
  const { table, longAgo, expire, restore } = await oldTable([]);
  longAgo(() => table.put("custom/f").add("1", "custom"));
  await expire();
  await restore({ partition: { dt: "1" } });
  expect(table.partitions()).toEqual({ 1: "custom" });
});

describe("a table that was created anew in another format", () => {
  const PARQUET = { Location: "s3://b/t", InputFormat: "parquet", Columns: [{ Name: "total", Type: "double" }] };

  test.each([
    ["an event", ({ announce }) => announce("dt=1/new")],
    ["a named discovery", ({ lake }) => lake.discover({ table: "db.t", partition: { dt: "1" } })],
    ["the purge's own look", ({ expireNextDay }) => expireNextDay()],
    ["a restore", ({ restore }) => restore()],
  ])("gives its descriptor to a partition that %s brings back", async (_, bringBack) => {
    const world = await oldTable();
    await world.expire();
    world.sandbox.advance(MINUTE);
    world.table.drop();
    const table = world.lake
      .table({ more: { StorageDescriptor: PARQUET } })
      .remove("dt=1/f")
      .put("dt=1/new");
    await bringBack(world);
    expect(table.get("1").StorageDescriptor).toMatchObject({ ...PARQUET, Location: "s3://b/t/dt=1" });
  });
});
