import { describe, expect, test } from "vitest";
import { openScratch } from "../scratch/scratch-lake.js";
import { DAY, HOUR, MINUTE, pad, times } from "../support/lake.js";
import { NO_GUARD, oldTable, PERIOD, PURGE } from "./old-table.js";

const AT_ONCE = { PURGE_DELAY: "0" };
const sum = (items, name) => items.reduce((total, item) => total + item[name], 0);

test("keys that S3 refuses with PreconditionFailed are not counted, and get no receipt", async () => {
  const { sandbox, expire, receipts, restore } = await oldTable(["1"], { settings: AT_ONCE });
  sandbox.intercept(({ operation, input }, next) =>
    operation === "DeleteObjects"
      ? { Errors: input.Delete.Objects.map(({ Key }) => ({ Key, Code: "PreconditionFailed" })) }
      : next(),
  );
  expect(await expire()).toMatchObject({
    purged: 0,
    objects: 0,
    bytes: 0,
    notes: [{ kind: "purgesWaiting", code: "deletionRefused" }],
  });
  expect(receipts()).toEqual([]);
  expect((await restore()).restored).toBe(1);
});

test.each(["0", "1d"])("two partitions that share one file count it once, with a delay of %s", async (delay) => {
  const { lake, sandbox, table, longAgo, receipts } = await oldTable([], { settings: { PURGE_DELAY: delay } });
  longAgo(() => table.add("1", "dt=1").add("2", "dt=1"));
  longAgo(() => sandbox.s3.put("b", "t/dt=1/f", "12345"));
  expect(await lake.expire({ dryRun: true })).toMatchObject({ objects: 1, bytes: 5 });
  const reports = [await lake.expire()];
  sandbox.advance(DAY);
  reports.push(await lake.expire());
  expect(
    ["purged", "objects", "bytes"].map((name) => reports.reduce((total, it) => total + (it[name] ?? 0), 0)),
  ).toEqual([2, 1, 5]);
  expect(sum(receipts(), "objects")).toBe(1);
  expect(sum(receipts(), "bytes")).toBe(5);
});

test.each(["0", "1d"])(
  "a dry run lists the very changes that the real run then makes, with a delay of %s",
  async (delay) => {
    const { lake, sandbox, table, fill, longAgo, expire } = await oldTable(["due", "written", "shared"], {
      properties: NO_GUARD,
    });
    await expire();
    sandbox.advance(DAY);
    table.put("dt=written/g").add("live", "dt=shared");
    longAgo(() => fill(["old"]) ?? table.put("pair/f").add("a", "pair").add("b", "pair").add("away", "s3://b/away"));
    lake.settings.PURGE_DELAY = delay;
    const changesOf = async (payload) =>
      (await lake.expire(payload)).tables[0].changes.map((it) => JSON.stringify(it)).sort();
    const foreseen = await changesOf({ dryRun: true });
    expect(foreseen).toEqual(await changesOf({}));
    expect(foreseen.filter((change) => change.includes('"purged"'))).toHaveLength(delay === "0" ? 4 : 1);
  },
);

describe("totals hold past the 100 entries that a report lists", () => {
  test("of tables", async () => {
    const { lake, longAgo } = await oldTable([], { settings: AT_ONCE });
    const tables = times(105, (n) => lake.table({ name: `t${n}`, properties: { [PERIOD]: "30d", [PURGE]: "true" } }));
    longAgo(() => tables.map((table) => table.put("dt=1/f").add("1", "dt=1")));
    expect(await lake.expire()).toMatchObject({ expired: 105, purged: 105, objects: 105, tables: { length: 100 } });
  });

  test("of roots", async () => {
    const lake = await openScratch({ SCRATCH_ROOTS: times(105, (n) => `s3://b/tmp/${pad(n, 3)}/`).join() });
    times(105, (n) => lake.expired(`${pad(n, 3)}/u/dead`) ?? lake.live(`${pad(n, 3)}/u/live`));
    expect(await lake.clean()).toMatchObject({
      removed: 105,
      sessions: { removed: 105, inUse: 105 },
      roots: { length: 100 },
    });
  });
});

test.each([
  ["GetPartitions", (operation) => operation === "GetPartitions"],
  ["every read of partitions", (operation) => /GetPartition/.test(operation)],
])("an expiry is not undone when %s still shows the partition", async (_, isStale) => {
  const { lake, sandbox, table, expire, expireNextDay, records } = await oldTable();
  const catchUp = sandbox.glue.lag(MINUTE, isStale);
  await expire();
  await expire();
  catchUp();
  await lake.discover();
  expect(table.values()).toMatchObject([]);
  expect(records()).toMatchObject([{ purge: {} }]);
  expect(await expireNextDay()).toMatchObject({ purged: 1 });
});

test.each([
  [{ versioned: true }, /is versioned: deleted bytes stay/],
  [{ versioned: "suspended" }, /suspended.*deleted for good/],
  [{ versioned: true, lockDays: 30 }, /Object Lock: a deletion only adds a marker/],
])("a purge in a bucket with %j says what it frees", async (options, words) => {
  const { sandbox, expire } = await oldTable(["1"], { settings: AT_ONCE });
  sandbox.s3.createBucket("b", options);
  expect(await expire()).toMatchObject({ purged: 1, warnings: [expect.stringMatching(words)] });
});

test("a purged partition does not come back through a folder that holds only delete markers", async () => {
  const { lake, sandbox, table, expire } = await oldTable(["1"], { settings: AT_ONCE });
  sandbox.s3.createBucket("b", { versioned: true });
  sandbox.s3.listsMarkedFolders = true;
  await expire();
  table.put("dt=2/f");
  await lake.discover();
  expect(table.values()).toEqual(["2"]);
});

describe("purgeKept", () => {
  async function withKept(values = ["1", "2"]) {
    const world = await oldTable(values, { properties: { [PURGE]: "false" } });
    world.longAgo(() => world.table.add("sharing", "dt=1"));
    await world.expire();
    world.sandbox.advance(10 * DAY);
    world.table.set({ [PURGE]: "true" });
    return { ...world, purgeKept: async () => (await world.lake.expire({ table: "db.t", purgeKept: true })).tables[0] };
  }

  test("schedules kept data with a whole delay, and nothing does so unasked", async () => {
    const { sandbox, table, expire, purgeKept } = await withKept();
    expect(await expire()).toMatchObject({ purged: 0 });
    expect(await purgeKept()).toMatchObject({ purgesScheduled: 3, purgesPending: 3, purged: 0 });
    sandbox.advance(DAY - HOUR);
    expect(await expire()).toMatchObject({ purged: 0, purgesPending: 3 });
    sandbox.advance(HOUR);
    expect(await expire()).toMatchObject({ purged: 3, objects: 2 });
    expect(table.keys()).toEqual([]);
  });

  test("does not make a restore forget that part of the data is gone", async () => {
    const { table, longAgo, expire, purgeKept, restore } = await withKept([]);
    longAgo(() =>
      table
        .set({ [PURGE]: "false" })
        .put("dt=2/f", "dt=2/g")
        .add("2", "dt=2"),
    );
    await expire();
    table.set({ [PURGE]: "true" }).remove("dt=2/f");
    await purgeKept();
    await expect(restore({ partition: { dt: "2" } })).rejects.toThrow(
      "None of the matching partitions can be restored",
    );
  });

  test.each([
    ["the table does not ask", ({ table }) => table.set({ [PURGE]: "false" }), "purgeNotAsked"],
    ["today's period would not expire it", ({ table }) => table.set({ [PERIOD]: "300d" }), "noLongerExpired"],
    ["it has been written to", ({ table }) => table.put("dt=1/new"), "writtenSinceDrop"],
    ["a live partition uses it", ({ table }) => table.add("live", "dt=1"), "livePartition"],
  ])("leaves the data if %s", async (_, change, code) => {
    const world = await withKept(["1"]);
    change(world);
    expect(await world.purgeKept()).toMatchObject({ kept: 2, notes: [{ code }, { code }] });
    await world.expireNextDay();
    expect(world.table.keys()).toContain("dt=1/f");
  });
});

test("files with one key in two buckets are each deleted, and counted for their own partition", async () => {
  const properties = {
    "storage.location.template": "s3://l-${region}/x/${dt}",
    "projection.region.type": "enum",
    "projection.region.values": "eu,us",
    "tablekeeper.retention.timestamp": "${dt}",
  };
  const settings = { PURGE_LOCATIONS: "s3://l-eu/,s3://l-us/", PURGE_DELAY: "0" };
  const options = { keys: ["region", "dt"], location: "s3://l-eu/x", properties, settings };
  const { lake, sandbox, expire, receipts } = await oldTable([], options);
  for (const [bucket, body] of Object.entries({ "l-eu": "a", "l-us": "bbb" })) {
    sandbox.s3.createBucket(bucket);
    sandbox.s3.put(bucket, "x/2026-01-01/000000_0", body);
  }
  await lake.discover();
  for (const report of [await lake.expire({ dryRun: true }), await expire()])
    expect(report).toMatchObject({ purged: 2, objects: 2, bytes: 4 });
  expect(
    receipts()
      .map(({ bytes }) => bytes)
      .sort(),
  ).toEqual([1, 3]);
});
