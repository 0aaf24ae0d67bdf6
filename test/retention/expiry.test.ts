import { describe, expect, test } from "vitest";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { DAY, HOUR, NOW, SECOND, times } from "../support/lake.js";
import { ahead, is, NO_GUARD, oldTable, PERIOD, PURGE, payloadIn, TIMESTAMP } from "./old-table.js";

const byDate = { [TIMESTAMP]: "${dt}" };
const KEEP_NEWEST = "tablekeeper.retention.keep-newest";

describe("what expires", () => {
  test("a partition expires once its creation is more than the period ago", async () => {
    const { sandbox, table, fill, expire } = await oldTable(["old"]);
    fill(["new"]);
    sandbox.advance(30 * DAY);
    expect(await expire()).toMatchObject({ outcome: "done", expired: 1 });
    expect(table.values()).toEqual(["new"]);
    sandbox.advance(SECOND);
    await expire();
    expect(table.values()).toEqual([]);
  });

  test.each(["", "0", "0d", "1w", "-7d", "1.5d"])(
    "the period %j means no retention, with a warning",
    async (period) => {
      const { table, expire } = await oldTable(["1"], { properties: { [PERIOD]: period } });
      expect(await expire()).toMatchObject({ expired: 0, warnings: [expect.stringContaining(PERIOD)] });
      expect(table.values()).toEqual(["1"]);
    },
  );

  test("a period on a table that has not opted in does nothing, even when named and forced", async () => {
    const { lake, table, expire } = await oldTable(["1"], { properties: { "discover.partitions": undefined } });
    expect(await expire()).toMatchObject({
      outcome: "skipped",
      reason: expect.stringMatching(/does nothing.*opted in/),
    });
    await expect(lake.expire({ table: "db.t", force: true })).rejects.toThrow("Set discover.partitions=true");
    expect(table.values()).toEqual(["1"]);
    await expire({ settings: { DISCOVER_BY_DEFAULT: "true" } });
    expect(table.values()).toEqual([]);
  });

  test.each([
    ["an Iceberg table", { properties: { table_type: "ICEBERG" } }],
    ["a table outside the pattern", { settings: { TABLE_PATTERN: "other" } }],
    ["a table of another type", { settings: { TABLE_TYPES: "MANAGED_TABLE" } }],
    ["a table with a mistyped guard", { properties: { "tablekeeper.retention.keep-newst": "1" } }],
    ["a table with keep-newest but no timestamp", { properties: { [KEEP_NEWEST]: "1" } }],
  ])("nothing expires in %s, even when forced", async (_, options) => {
    const { lake, table, recordKeys } = await oldTable(["1"], options);
    await lake.expire();
    await expect(lake.expire({ table: "db.t", force: true })).rejects.toThrow(/skipped|refused/);
    expect(table.values()).toEqual(["1"]);
    expect(recordKeys()).toEqual([]);
  });

  test("a month counts from its end: on 15 November, 30 days expire September and not October", async () => {
    const properties = { [TIMESTAMP]: "${year}-${month}" };
    const { sandbox, table, expire } = await oldTable([], { keys: ["year:int", "month:int"], properties });
    sandbox.setTime(Date.UTC(2023, 10, 15));
    for (const month of ["9", "10"]) table.add(["2023", month], `year=2023/month=${month}`);
    await expire();
    expect(table.values()).toEqual(["2023,10"]);
  });

  test.each([
    ["2026-12-01", {}, "2026-12-02T00:00Z"],
    ["20261201", {}, "2026-12-02T00:00Z"],
    ["2026/12/1", {}, "2026-12-02T00:00Z"],
    ["2026-12", {}, "2027-01-01T00:00Z"],
    ["2026-12-01 07", {}, "2026-12-01T08:00Z"],
    ["2026-12-01T07:30:15", {}, "2026-12-01T07:30:16Z"],
    ["2026-12-01", { "tablekeeper.retention.time-zone": "America/Los_Angeles" }, "2026-12-02T08:00Z"],
    ["01.12.2026", { "tablekeeper.retention.format": "dd.MM.yyyy" }, "2026-12-02T00:00Z"],
  ])("%s with %j ages from %s, whenever it was registered", async (value, more, end) => {
    const { sandbox, table, expire } = await oldTable([value], { properties: { ...byDate, ...more } });
    sandbox.setTime(Date.parse(end) + 30 * DAY);
    await expire();
    expect(table.values()).toEqual([value]);
    sandbox.advance(SECOND);
    await expire();
    expect(table.values()).toEqual([]);
  });

  test("values that are no real date, and the default partition, never expire and are reported", async () => {
    const undated = ["01-02-2020", "2020-02-30", "__HIVE_DEFAULT_PARTITION__", "latest"];
    const { table, expire } = await oldTable([...undated, "2020-01-01"], { properties: byDate });
    const entry = await expire();
    expect(table.values()).toEqual(undated);
    expect(entry).toMatchObject({ expired: 1, undated: 4 });
    expect(entry.notes).toContainEqual({
      kind: "undated",
      location: "s3://b/t/dt=latest",
      code: "undated",
      reason: expect.any(String),
    });
  });

  test("keep-newest spares every partition of the newest timestamps, run after run and even when forced", async () => {
    const properties = { ...byDate, [KEEP_NEWEST]: "2" };
    const { lake, table, expireNextDay } = await oldTable([], { keys: ["dt", "region"], properties });
    for (const dt of ["2020-01-01", "2020-01-02", "2020-01-03", "latest"])
      for (const region of ["eu", "us"]) table.add([dt, region], `dt=${dt}/region=${region}`);
    table.put("dt=2020-01-02/region=us/f", "dt=2020-01-03/region=eu/f");
    await lake.expire({ table: "db.t", force: true });
    expect(await expireNextDay()).toMatchObject({ expired: 0, purged: 2 });
    expect(table.values().join(" ")).toBe(
      "2020-01-02,eu 2020-01-02,us 2020-01-03,eu 2020-01-03,us latest,eu latest,us",
    );
  });

  test("the guard refuses a mass drop before the first drop, and its payload forces it", async () => {
    const { lake, table, fill, expire, recordKeys } = await oldTable(times(11, String));
    fill(times(10, (n) => `new${n}`));
    const { outcome, reason } = await expire();
    expect(outcome).toEqual("refused");
    expect(table.values().length).toBe(21);
    expect(recordKeys()).toEqual([]);
    expect(reason).toContain("11 of 21");
    expect(await lake.expire(payloadIn(reason))).toMatchObject({ expired: 11, purged: 0 });
    expect(table.keys()).toHaveLength(21);
  });

  test("correcting the period stops a run that is under way", async () => {
    const { sandbox, table, expire } = await oldTable(times(60, String), { properties: NO_GUARD });
    ahead(sandbox, is("BatchDeletePartition"), () => table.set({ [PERIOD]: "300d" }));
    const { expired } = await expire();
    expect(expired).toBeLessThan(30);
    expect(table.values()).toHaveLength(60 - expired);
  });

  test("a partition that is replaced after the catalog was read is judged afresh", async () => {
    const { sandbox, table, expire } = await oldTable();
    ahead(sandbox, is("BatchGetPartition"), () => {
      sandbox.call("DeletePartition", { ...table.target, PartitionValues: ["1"] });
      table.add("1", "dt=1");
    });
    await expire();
    expect(table.values()).toEqual(["1"]);
  });

  test("two spellings of one value at one place share a record, and come back as one partition", async () => {
    const { table, longAgo, expire, restore, recordKeys } = await oldTable([], { keys: ["dt:int"] });
    longAgo(() => table.put("dt=01/f").add("01", "dt=01").add("1", "s3a://b/t/dt=01/"));
    await expire();
    expect(table.values()).toEqual([]);
    expect(recordKeys().length).toBe(1);
    await restore();
    expect(table.values()).toHaveLength(1);
  });
});

describe("drop records", () => {
  test("the record is stored before the drop, with the whole definition and every object", async () => {
    const { sandbox, table, longAgo, expire, records, recordKeys } = await oldTable([], { http: true });
    longAgo(() => table.put("dt=1/a", "dt=1/sub/b", "dt=10/c").add("1", "dt=1", { Parameters: { numRows: "7" } }));
    const descriptor = table.get("1").StorageDescriptor;
    let atDrop = [];
    ahead(sandbox, is("BatchDeletePartition"), () => {
      atDrop = records();
    });
    await expire();
    const [createdAt, etag] = [NOW - 31 * DAY, '"9dd4e461268c8034f5c8564e155c67a6"'];
    expect(atDrop).toEqual([
      {
        version: 1,
        state: "dropped",
        writeId: expect.any(String),
        table: "db.t",
        keys: ["dt"],
        identity: '["1"]',
        partition: { values: ["1"], descriptor, parameters: { numRows: "7" }, createdAt },
        droppedAt: NOW,
        rule: "partition.retention.period=30d, counted from its creation",
        listed: true,
        objects: [
          ["a", etag, createdAt, 1],
          ["sub/b", etag, createdAt, 1],
        ],
        purge: { delayMs: DAY, sharers: [] },
      },
    ]);
    // printf '%s' '["[\"1\"]","s3://b/t/dt=1/"]' | sha256sum | cut -c-32
    expect(recordKeys()).toEqual(["tk/records/db.t/af99e44729ac8a8cc6ddb916dca8c718.json"]);
  });

  test.each([
    ["the record cannot be stored", "PutObject", ({ Key }) => Key.includes("/records/"), "s3:PutObject"],
    ["the directory cannot be listed", "ListObjectsV2", ({ Bucket }) => Bucket === "b", "s3:ListBucket"],
  ])("nothing is dropped if %s", async (_, operation, when, action) => {
    const { sandbox, table, expire } = await oldTable();
    sandbox.fail(operation, new ServiceError("AccessDenied", 403), { when, times: Infinity });
    expect(await expire()).toMatchObject({ outcome: "failed", reason: expect.stringContaining(action) });
    expect(table.values()).toEqual(["1"]);
  });

  test("a record whose drop failed never leads to a purge", async () => {
    const { sandbox, table, expire, expireNextDay, recordKeys } = await oldTable();
    sandbox.fail("BatchDeletePartition", new ServiceError("AccessDeniedException", 400));
    expect(await expire()).toMatchObject({ outcome: "failed", expired: 0 });
    expect(await expireNextDay()).toMatchObject({ outcome: "done", expired: 1, purged: 0, purgesPending: 1 });
    expect(table.keys()).toEqual(["dt=1/f"]);
    expect(recordKeys().length).toBe(1);
  });

  test("an ordinary external table keeps its data, and discovery does not add the partition back", async () => {
    const { lake, sandbox, table, expire, expireNextDay } = await oldTable(["1"], {
      properties: { [PURGE]: undefined },
    });
    expect((await expire()).notes).toMatchObject([{ kind: "kept", reason: expect.stringContaining(`${PURGE}=true`) }]);
    await expireNextDay();
    table.put("dt=2/f");
    sandbox.resetRequests();
    expect(await lake.discover()).toMatchObject({ added: 1, stayedExpired: 1 });
    const order = sandbox.requests.map(({ operation, input }) =>
      input.Prefix?.includes("/records/") ? "records" : operation,
    );
    expect(order.indexOf("records")).toBeGreaterThan(order.lastIndexOf("GetPartitions"));
    await lake.discover({ table: "db.t", force: true });
    expect(table.values()).toEqual(["2"]);
    expect(table.keys()).toEqual(["dt=1/f", "dt=2/f"]);
  });

  test("records outlive a DROP and CREATE of the table", async () => {
    const { lake, sandbox, table, expire, restore } = await oldTable(["1"], { properties: { [PURGE]: undefined } });
    await expire();
    for (let round = 0; round < 2; round++) {
      table.drop();
      expect(await expire()).toMatchObject({
        outcome: "skipped",
        reason: expect.stringContaining("no longer has the table"),
      });
      sandbox.advance(6 * DAY);
      await expire();
      lake.table();
      await expire();
      expect(await lake.discover()).toMatchObject({ added: 0, stayedExpired: 1 });
    }
    await restore();
    expect(table.values()).toEqual(["1"]);
  });

  test("the records of a table that stays gone are retired after seven days, and its data stays", async () => {
    const { sandbox, table, expire, recordKeys } = await oldTable();
    await expire();
    table.drop();
    await expire();
    sandbox.advance(7 * DAY - HOUR);
    await expire();
    expect(recordKeys()).toHaveLength(1);
    sandbox.advance(HOUR);
    expect(await expire()).toMatchObject({ outcome: "done", retired: 1, purged: 0 });
    expect(recordKeys()).toEqual([]);
    expect(table.keys()).toEqual(["dt=1/f"]);
  });

  test("discovery retires a record whose directory is gone, and a later directory is new", async () => {
    const { lake, table, expire, recordKeys } = await oldTable(["1", "10"]);
    await expire();
    table.remove("dt=1/f");
    expect(await lake.discover()).toMatchObject({ retired: 1, stayedExpired: 1 });
    expect(recordKeys()).toHaveLength(1);
    table.put("dt=1/g");
    await lake.discover();
    expect(table.values()).toEqual(["1"]);
  });

  test("discovery retires no record on a listing that failed or that could not show its directory", async () => {
    const { lake, sandbox, table, longAgo, expire, recordKeys } = await oldTable(["1"]);
    longAgo(() => table.add("2", "s3://other/x"));
    await expire();
    const when = ({ Bucket }) => Bucket === "b";
    const allow = sandbox.fail("ListObjectsV2", new ServiceError("AccessDenied", 403), { when, times: Infinity });
    await lake.discover();
    allow();
    await lake.discover({ table: "db.t", partition: { dt: "3" } });
    table.set({}, { StorageDescriptor: { Location: "s3://b/moved" } });
    await lake.discover();
    expect(recordKeys()).toHaveLength(2);
  });
});

describe("revival", () => {
  test.each([
    ["an event", ({ announce }, key) => announce(key)],
    ["a run that names it", ({ lake }) => lake.discover({ table: "db.t", partition: { dt: "1" } })],
  ])("%s revives a directory that has gained or changed an object, and no other", async (_, notice) => {
    for (const key of ["dt=1/g", "dt=1/f"]) {
      const world = await oldTable([]);
      const { lake, table, longAgo, expire, expireNextDay, recordKeys } = world;
      longAgo(() => table.put("dt=1/f", "dt=1/h").add("1", "dt=1", { Parameters: { numRows: "7" } }));
      await expire();
      await notice(world, "dt=1/f");
      table.put(key);
      await lake.discover();
      expect(table.values()).toEqual([]);
      await notice(world, key);
      expect(table.get("1").Parameters).toEqual({ numRows: "7" });
      expect(recordKeys()).toEqual([]);
      await expireNextDay();
      expect(table.keys()).toEqual([...new Set(["dt=1/f", key, "dt=1/h"])]);
    }
  });

  test.each([0, DAY])(
    "registering the partition again ends its record and its purge (seen after %d ms)",
    async (wait) => {
      const { sandbox, table, expire, recordKeys } = await oldTable();
      await expire();
      table.add("1", "s3a://b/t/dt=1/");
      sandbox.advance(wait);
      const entry = await expire();
      expect(entry.revived).toBe(1);
      expect(entry.purgesPending ?? 0).toBe(0);
      expect(table.values()).toEqual(["1"]);
      expect(table.keys()).toEqual(["dt=1/f"]);
      expect(recordKeys()).toEqual([]);
    },
  );

  test("a backfill older than the period expires again, with a whole new delay", async () => {
    const { sandbox, table, expire, expireNextDay, announce } = await oldTable(["2020-01-01"], { properties: byDate });
    await expire();
    sandbox.advance(23 * HOUR);
    table.put("dt=2020-01-01/g");
    await announce("dt=2020-01-01/g");
    sandbox.advance(HOUR);
    expect(await expire()).toMatchObject({ expired: 1, purged: 0 });
    expect(await expireNextDay()).toMatchObject({ purged: 1, objects: 2 });
  });
});

describe("a dry run", () => {
  test("shows partitions, objects, bytes and when each purge would fall due, and writes nothing", async () => {
    const { lake, sandbox } = await oldTable();
    sandbox.s3.put("b", "t/dt=1/g", "12345");
    const report = await lake.expire({ dryRun: true });
    expect(report).toMatchObject({ dryRun: true, expired: 1, purged: 0, objects: 2, bytes: 6 });
    const change = { values: ["1"], location: "s3://b/t/dt=1", objects: 2, bytes: 6, purgeAt: "2026-12-02T12:00:00Z" };
    expect(report.tables[0].changes).toEqual([{ action: "expired", ...change }]);
    expect(lake.writes()).toEqual([]);
  });

  test.each(["1d", "0"])(
    "counts the purges and revivals that the real run then makes, with a delay of %s",
    async (delay) => {
      const { lake, sandbox, table, fill, longAgo, expire } = await oldTable(["1", "2", "3"]);
      await expire();
      table.put("dt=2/g").add("3", "dt=3");
      sandbox.advance(DAY);
      if (delay === "0") longAgo(() => fill(["4"]));
      sandbox.resetRequests();
      const counts = ({ expired, purged, revived, objects, bytes }) => ({ expired, purged, revived, objects, bytes });
      const dry = await expire({ settings: { PURGE_DELAY: delay, DRY_RUN: "true" } });
      expect(lake.writes()).toEqual([]);
      expect(counts(dry)).toEqual(counts(await expire({ settings: { PURGE_DELAY: delay } })));
      expect(dry).toMatchObject({ revived: 2, purged: delay === "0" ? 2 : 1 });
    },
  );
});
