import { describe, expect, test } from "vitest";
import { RawReply, ServiceError } from "../../infra/sandbox/errors.js";
import { DAY, HOUR, NOW, SECOND } from "../support/lake.js";
import { ahead, denyDeletion, is, oldTable, PERIOD, PURGE, payloadIn, TIMESTAMP, writesRecord } from "./old-table.js";

const AT_ONCE = { PURGE_DELAY: "0" };
const byDate = { [TIMESTAMP]: "${dt}" };
const keptFor = (pattern) => [{ kind: "kept", reason: expect.stringMatching(pattern) }];

describe("the conditions", () => {
  test.each([
    ["EXTERNAL_TABLE", { [PURGE]: " TRUE " }, true],
    ["EXTERNAL_TABLE", { EXTERNAL: "FALSE" }, true],
    ["MANAGED_TABLE", {}, true],
    ["MANAGED_TABLE", { EXTERNAL: "TRUE", [PURGE]: "true" }, true],
    ["MANAGED_TABLE", { EXTERNAL: "true" }, false],
    ["MANAGED_TABLE", { EXTERNAL: "ture" }, false],
    ["EXTERNAL_TABLE", {}, false],
    ["EXTERNAL_TABLE", { [PURGE]: "false" }, false],
    ["EXTERNAL_TABLE", { [PURGE]: "ture" }, false],
  ])("a %s with %j asks for a purge: %s", async (type, more, asks) => {
    const { table, expire } = await oldTable(["1"], {
      type,
      settings: AT_ONCE,
      properties: { [PURGE]: undefined, ...more },
    });
    await expire();
    expect(table.values()).toEqual([]);
    expect(table.keys()).toEqual(asks ? [] : ["dt=1/f"]);
  });

  /** Each breaks one condition and returns what fixes it. */
  const property = (name, broken, right) => (world) => {
    world.table.set({ [name]: broken });
    return () => world.table.set({ [name]: right });
  };
  const locations = (broken) => (world) => {
    world.lake.settings.PURGE_LOCATIONS = broken;
    return () => Object.assign(world.lake.settings, { PURGE_LOCATIONS: "s3://b/" });
  };
  const otherTable = (options) => (world) =>
    world.lake.table({ database: "x", name: "o", properties: { "discover.partitions": undefined }, ...options }).drop;
  const livePartition = (at) => (world) => {
    world.table.add("live", at);
    return () => world.sandbox.call("DeletePartition", { ...world.table.target, PartitionValues: ["live"] });
  };
  const obstacles = [
    ["the table does not ask", property(PURGE, "false", "true"), /external.table.purge=true/],
    ["another table is at it", otherTable({ location: "s3a://b/t/dt=1/" }), /table x.o/],
    ["another table is under it", otherTable({ location: "s3://b/t/dt=1/sub", keys: [] }), /table x.o/],
    ["another table holds it", otherTable({ location: "s3://b" }), /table x.o/],
    ["a live partition is at it", livePartition("s3n://b/t/dt=1/"), /live partition at s3:\/\/b\/t\/dt=1 /],
    ["a live partition is under it", livePartition("dt=1/sub"), /live partition/],
    ["a live partition holds it", livePartition("s3://b/t"), /live partition/],
    ["a live partition holds the table", livePartition("s3://b"), /live partition/],
  ];

  const notAllowed = [
    ["there are no purge locations", locations(""), /PURGE_LOCATIONS/],
    ["a purge location only starts alike", locations("s3://b/t/dt=,s3://b/t/dt=1/sub,s3://bb/"), /PURGE_LOCATIONS/],
  ];

  test.each(notAllowed)("if at the purge %s, it waits", async (_, obstruct, reason) => {
    const world = await oldTable();
    await world.expire();
    const fix = obstruct(world);
    const notes = [{ kind: "purgesWaiting", reason: expect.stringMatching(reason) }];
    expect(await world.expireNextDay()).toMatchObject({ purgesWaiting: 1, notes });
    expect(world.table.keys()).toEqual(["dt=1/f"]);
    fix();
    expect(await world.expire()).toMatchObject({ purged: 1 });
  });

  test.each([...obstacles, ...notAllowed])(
    "if at the drop %s, the data is kept for good",
    async (_, obstruct, reason) => {
      const world = await oldTable(["1"], { settings: { DATABASE_PATTERN: "db" } });
      const fix = obstruct(world);
      expect(await world.expire()).toMatchObject({ outcome: "done", expired: 1, notes: keptFor(reason) });
      fix();
      await world.expireNextDay();
      expect(world.table.keys()).toEqual(["dt=1/f"]);
    },
  );

  test.each([
    ...obstacles,
    ["the period is longer", property(PERIOD, "300d", "30d"), /would not have expired/],
    ["the period is gone", property(PERIOD, undefined, "30d"), /would not have expired/],
    ["the table has opted out", property("discover.partitions", "false", "true"), /would not have expired/],
  ])("if at the purge %s, the data is kept for good", async (_, obstruct, reason) => {
    const world = await oldTable(["1"], { settings: { DATABASE_PATTERN: "db" } });
    await world.expire();
    const fix = obstruct(world);
    expect(await world.expireNextDay()).toMatchObject({ purgesCancelled: 1, notes: keptFor(reason) });
    fix();
    await world.expireNextDay();
    expect(world.table.keys()).toEqual(["dt=1/f"]);
  });

  test("a period corrected from 7 to 7d during the delay deletes nothing, and the report gives the restore payload", async () => {
    const { lake, sandbox, table, fill, expire, expireNextDay } = await oldTable([], {
      properties: { [PERIOD]: "7" },
      http: true,
    });
    fill(["1", "2"]);
    sandbox.advance(HOUR);
    expect(await expire()).toMatchObject({ expired: 2, warnings: [expect.stringContaining("which means 7s")] });
    table.set({ [PERIOD]: "7d" });
    const { purged, warnings } = await expireNextDay();
    expect(purged).toBe(0);
    expect(table.keys()).toEqual(["dt=1/f", "dt=2/f"]);
    await lake.restore(payloadIn(warnings[0]));
    expect(table.values()).toEqual(["1", "2"]);
  });

  test("raising keep-newest during the delay stops the purge of what it now spares", async () => {
    const properties = { ...byDate, "tablekeeper.retention.keep-newest": "1" };
    const { table, expire, expireNextDay } = await oldTable(["2020-01-01", "2020-01-02"], { properties });
    await expire();
    table.set({ "tablekeeper.retention.keep-newest": "2" });
    expect(await expireNextDay()).toMatchObject({ purged: 0, purgesCancelled: 1 });
  });

  test("a mistyped property holds a due purge until it is corrected", async () => {
    const { table, expire, expireNextDay } = await oldTable();
    await expire();
    table.set({ "tablekeeper.keep": "1" });
    expect(await expireNextDay()).toMatchObject({ outcome: "refused", purged: 0 });
    table.set({ "tablekeeper.keep": undefined });
    expect(await expire()).toMatchObject({ purged: 1 });
  });

  test.each([
    ["1d", "1d", DAY],
    ["3d", "0", 3 * DAY],
    ["1h", "2d", 2 * DAY],
  ])("with a delay of %s at the drop and %s now, the purge waits for the longer", async (then, now, wait) => {
    const { lake, sandbox, table, expire } = await oldTable(["1"], { settings: { PURGE_DELAY: then } });
    await expire();
    lake.settings.PURGE_DELAY = now;
    sandbox.advance(wait - SECOND);
    expect(await lake.expire({ table: "db.t", force: true })).toMatchObject({ purged: 0, purgesPending: 1 });
    sandbox.advance(SECOND);
    await expire();
    expect(table.keys()).toEqual([]);
  });

  test("a catalog that cannot be read whole stops the purge, and a later run makes it", async () => {
    const { lake, sandbox, table, expire, expireNextDay } = await oldTable(["1"], {
      settings: { DATABASE_PATTERN: "db" },
    });
    lake.table({ database: "x", name: "o" });
    await expire();
    const when = ({ DatabaseName }) => DatabaseName === "x";
    sandbox.fail("GetTables", new ServiceError("AccessDeniedException", 400), { when });
    expect(await expireNextDay()).toMatchObject({
      purgesWaiting: 1,
      notes: [{ reason: expect.stringContaining("database x") }],
    });
    expect(table.keys()).toEqual(["dt=1/f"]);
    expect(await expire()).toMatchObject({ purged: 1 });
  });
});

describe("the directory", () => {
  test("only day=1/ and its twin go: not day=10/, nor a table that starts alike", async () => {
    const { lake, sandbox, table, longAgo, expire } = await oldTable([], {
      keys: ["day"],
      settings: AT_ONCE,
      http: true,
    });
    const awkward = ["day=1/", "day=1//a", "day=1/../b", "day=1/c\r\u0001", "day=1/é +%20"];
    longAgo(() => table.put(awkward, "day=1_$folder$").add("1", "day=1"));
    table.put("day=10/f", "day=10_$folder$", "day=1", "day=1.csv").add("10", "day=10");
    lake.table({ name: "t_bar" }).put("x");
    expect(await expire()).toMatchObject({ outcome: "done", expired: 1, purged: 1, objects: 5 });
    expect(sandbox.s3.keys("b")).toEqual(["t/day=1", "t/day=1.csv", "t/day=10/f", "t/day=10_$folder$", "t_bar/x"]);
  });

  test("partitions at the bucket's root, the table's root or elsewhere are dropped, each with the reason why its data stays", async () => {
    const settings = { ...AT_ONCE, PURGE_LOCATIONS: "s3://b/,s3://other/" };
    const { sandbox, table, longAgo, expire } = await oldTable([], { settings });
    sandbox.s3.put("other", "x/f");
    const places = ["s3://b/", "s3://b/t/", "s3://other/x/", "hdfs://old/t"];
    longAgo(() => places.map((place, at) => table.put("f").add(String(at), place)));
    const { notes } = await expire();
    expect(Object.fromEntries(notes.map(({ location, reason }) => [location, reason.split(".")[0]]))).toEqual({
      "s3://b": "The partition's location is the root of a bucket",
      "s3://b/t": "The partition's location is the table's own location, or above it",
      "s3://other/x": "The partition's location is outside the table's location",
      "hdfs://old/t": "The partition's location is not in S3",
    });
    expect(table.values()).toEqual([]);
    expect(table.keys()).toEqual(["f"]);
    expect(sandbox.s3.keys("other")).toEqual(["x/f"]);
  });

  test("an expired partition that shares its location with [latest] is dropped, and the data is kept", async () => {
    const { lake, table, expire } = await oldTable(["2020-01-01"], { settings: AT_ONCE, properties: byDate });
    table.add("latest", "dt=2020-01-01");
    await expire();
    await lake.discover();
    expect(table.values()).toEqual(["latest"]);
    expect(table.keys()).toEqual(["dt=2020-01-01/f"]);
  });

  test.each([
    ["30d", []],
    ["500d", ["dt=2020-01-01/f"]],
  ])("a directory that two expired partitions share goes only if %s still expires both", async (period, left) => {
    const { table, expire, expireNextDay, recordKeys } = await oldTable(["2020-01-01"], { properties: byDate });
    table.add("2026-01-01", "dt=2020-01-01");
    await expire();
    table.set({ [PERIOD]: period });
    await expireNextDay();
    expect(table.keys()).toEqual(left);
    expect(recordKeys().length).toEqual(2 * left.length);
  });

  test("a partition that the purge revives protects the expired one under it", async () => {
    const { table, longAgo, expire, expireNextDay } = await oldTable();
    longAgo(() => table.put("dt=1/sub/f").add("2", "dt=1/sub"));
    await expire();
    table.put("dt=1/g");
    expect(await expireNextDay()).toMatchObject({ revived: 1, purged: 0, notes: keptFor(/live partition/) });
  });

  test("a partition located at a folder above the partitions' own keeps its data", async () => {
    const { table, longAgo, expire } = await oldTable([], { keys: ["year", "month"], settings: AT_ONCE });
    longAgo(() => table.put("year=2026/month=12/f").add(["2026", "all"], "year=2026"));
    expect(await expire()).toMatchObject({ expired: 1, purged: 0, notes: keptFor(/folder above/) });
  });

  test("a template purges its own directories, and no other under its root", async () => {
    const properties = { "storage.location.template": "s3://b/sales_${dt}" };
    const { sandbox, table, longAgo, expire } = await oldTable([], { settings: AT_ONCE, properties });
    for (const key of ["sales_1/f", "payroll/f"]) sandbox.s3.put("b", key);
    longAgo(() => table.add("1", "s3://b/sales_1").add("2", "s3://b/payroll"));
    await expire();
    expect(table.values()).toEqual([]);
    expect(sandbox.s3.keys("b")).toEqual(["payroll/f"]);
  });

  test("a directory that holds the state location is kept", async () => {
    const settings = { ...AT_ONCE, STATE_LOCATION: "s3://b/t/dt=1/state" };
    const { expire } = await oldTable(["1"], { settings });
    expect(await expire()).toMatchObject({ expired: 1, purged: 0, notes: keptFor(/STATE_LOCATION/) });
  });

  test("once the table has moved, its old directory is neither purged nor revived", async () => {
    const { table, expire, expireNextDay } = await oldTable(["1", "2"]);
    await expire();
    table.set({}, { StorageDescriptor: { Location: "s3://b/moved" } }).put("dt=2/of-another-owner");
    expect(await expireNextDay()).toMatchObject({ outcome: "done", purged: 0, purgesCancelled: 2 });
    expect(table.values()).toEqual([]);
    expect(table.keys().length).toBe(3);
  });

  test("a table created anew with other keys purges nothing of the old one's", async () => {
    const { lake, table, expire, expireNextDay } = await oldTable();
    await expire();
    table.drop();
    lake.table({ keys: ["day"], properties: { [PERIOD]: "30d", [PURGE]: "true" } });
    expect(await expireNextDay()).toMatchObject({ purged: 0, notes: keptFor(/keys have changed/) });
  });
});

describe("the objects", () => {
  test.each([
    ["a file is uploaded", (s3) => s3.put("b", "t/dt=1/g")],
    ["a file is written again with the same bytes", (s3) => s3.put("b", "t/dt=1/f")],
    [
      "a file gets other bytes and its old time",
      (s3) => s3.put("b", "t/dt=1/f", "y", { lastModified: NOW - 31 * DAY }),
    ],
    [
      "a multipart upload from before the drop ends",
      (s3) => s3.finishUpload("b", "t/dt=1/g", s3.startUpload("b", "t/dt=1/g", { initiated: NOW - 40 * DAY })),
    ],
  ])("if %s during the delay, nothing is deleted and the partition returns", async (_, write) => {
    const { sandbox, table, expire, expireNextDay, recordKeys } = await oldTable();
    await expire();
    write(sandbox.s3);
    const keys = table.keys();
    expect(await expireNextDay()).toMatchObject({ revived: 1, purged: 0 });
    expect(table.values()).toEqual(["1"]);
    expect(table.keys()).toEqual(keys);
    expect(recordKeys()).toEqual([]);
  });

  test("a directory that has only lost objects is purged, and the receipt counts what was deleted", async () => {
    const { sandbox, table, expire, expireNextDay, receipts, recordKeys } = await oldTable();
    sandbox.s3.put("b", "t/dt=1/g", "12345");
    await expire();
    table.remove("dt=1/f");
    expect(await expireNextDay()).toMatchObject({ purged: 1, objects: 1, bytes: 5 });
    const rule = "partition.retention.period=30d, counted from its creation";
    const partition = { table: "db.t", values: ["1"], location: "s3://b/t/dt=1" };
    expect(receipts()).toEqual([
      { version: 1, ...partition, rule, objects: 1, bytes: 5, droppedAt: NOW, purgedAt: NOW + DAY },
    ]);
    expect(table.keys()).toEqual([]);
    expect(recordKeys()).toEqual([]);
  });

  test("what is written once the purge has begun survives it, and is registered only afterwards", async () => {
    const { lake, sandbox, table, expire, expireNextDay, announce } = await oldTable();
    table.put("dt=1/g");
    await expire();
    ahead(sandbox, is("DeleteObjects"), async () => {
      sandbox.s3.put("b", "t/dt=1/g", "rewritten");
      table.put("dt=1/new");
      await Promise.allSettled([announce("dt=1/new")]);
    });
    expect(await expireNextDay()).toMatchObject({ outcome: "done", purged: 1 });
    expect(table.values()).toEqual([]);
    expect(table.keys()).toEqual(["dt=1/g", "dt=1/new"]);
    await lake.discover();
    expect(table.values()).toEqual(["1"]);
  });

  test("an event that wins the record first keeps the purge from deleting anything", async () => {
    const { sandbox, table, expire, expireNextDay, announce } = await oldTable();
    await expire();
    ahead(sandbox, writesRecord("purging"), () => {
      table.put("dt=1/g");
      return announce("dt=1/g");
    });
    expect(await expireNextDay()).toMatchObject({ outcome: "done", purged: 0 });
    expect(table.values()).toEqual(["1"]);
    expect(table.keys()).toEqual(["dt=1/f", "dt=1/g"]);
  });

  test.each([
    ["the catalog", is("GetTables")],
    ["the directory", ({ input }) => input.Prefix === "t/dt=1/"],
  ])("a partition that is registered again while the purge reads %s keeps its data", async (_, moment) => {
    const { lake, sandbox, table, expire } = await oldTable();
    await expire();
    sandbox.advance(DAY);
    ahead(sandbox, moment, () => table.add("1", "dt=1"));
    expect(await lake.expire({ table: "db.t" })).toMatchObject({ revived: 1, purged: 0 });
    expect(table.keys()).toEqual(["dt=1/f"]);
  });

  test("AccessDenied for one key inside a 200 fails the run, and a later run finishes", async () => {
    const { lake, sandbox, table, expire, receipts, recordKeys } = await oldTable(["1", "2"], {
      settings: AT_ONCE,
      http: true,
    });
    table.put("dt=1/g");
    const allow = denyDeletion(sandbox, "t/dt=1/f");
    const reason = expect.stringContaining("s3:DeleteObject on s3://b/t/dt=1/f was denied");
    expect(await expire()).toMatchObject({ outcome: "failed", reason, purged: 1 });
    await lake.discover({ table: "db.t", partition: { dt: "1" } });
    expect(table.values()).toEqual([]);
    expect(table.keys()).toEqual(["dt=1/f"]);
    expect(receipts().length).toBe(1);
    allow();
    expect(await expire()).toMatchObject({ outcome: "done", purged: 1 });
    expect(table.keys()).toEqual([]);
    expect(recordKeys()).toEqual([]);
    expect(
      receipts()
        .map(({ objects }) => objects)
        .sort(),
    ).toEqual([1, 2]);
  });

  test("an empty 200 does not pass for a deletion", async () => {
    const { sandbox, expire, records, receipts } = await oldTable(["1"], { settings: AT_ONCE, http: true });
    sandbox.fail("DeleteObjects", new RawReply(200), { times: Infinity });
    expect(await expire()).toMatchObject({ outcome: "failed", purged: 0 });
    expect(records()).toMatchObject([{ state: "purging" }]);
    expect(receipts()).toMatchObject([]);
  });

  test.each([true, false])("the report warns if the bucket is versioned: %s", async (versioned) => {
    const { sandbox, expire } = await oldTable(["1"], { settings: AT_ONCE });
    sandbox.s3.createBucket("b", { versioned });
    expect((await expire()).warnings).toEqual(versioned ? [expect.stringContaining("b is versioned")] : undefined);
  });
});

describe("restore", () => {
  const pastSaving = (pattern) => [{ kind: "pastSaving", reason: expect.stringMatching(pattern) }];

  test("brings partitions back as they were, wherever they are, and cancels their purge", async () => {
    const { sandbox, table, longAgo, expire, expireNextDay, restore, recordKeys } = await oldTable([], { http: true });
    sandbox.s3.put("other", "x/f");
    const StorageDescriptor = {
      Location: "s3a://b/t/dt=1/",
      Columns: [{ Name: "old", Type: "bigint" }],
      SerdeInfo: { SerializationLibrary: "csv", Parameters: { "field.delim": ";" } },
    };
    const own = { StorageDescriptor, Parameters: { numRows: "7" }, LastAccessTime: new Date(NOW - DAY) };
    longAgo(() => table.put("dt=1/f").add("1", "", own).add("2", "s3://other/x").add("3", "hdfs://old/t"));
    const definitions = () => ["1", "2", "3"].map((value) => ({ ...table.get(value), CreationTime: undefined }));
    const original = definitions();
    await expire();
    expect(await restore()).toMatchObject({ outcome: "done", restored: 3 });
    await expireNextDay();
    expect(definitions()).toEqual(original);
    expect(table.keys()).toEqual(["dt=1/f"]);
    expect(recordKeys()).toEqual([]);
  });

  test.each([
    [{ partition: { Month: "01" } }, ["2025,1", "2026,1"]],
    [{ partition: { year: 2026, month: 2 } }, ["2026,2"]],
    [{ since: "2h" }, ["2026,1", "2026,2"]],
    [{ since: "2026-12-01T18:00:00+01:00" }, ["2026,1", "2026,2"]],
    [{ since: "5h", partition: { year: "2025" } }, ["2025,1"]],
  ])("%j restores %j", async (payload, values) => {
    const { sandbox, table, longAgo, expire, restore } = await oldTable([], { keys: ["year:int", "month:int"] });
    const add = (year, month) =>
      longAgo(() => table.put(`year=${year}/month=${month}/f`).add([year, month], `year=${year}/month=${month}`));
    add("2025", "1");
    await expire();
    sandbox.advance(5 * HOUR);
    add("2026", "1");
    add("2026", "2");
    await expire();
    await restore(payload);
    expect(table.values()).toEqual(values);
  });

  test("says so if nothing matches, and refuses a wrong key or no table", async () => {
    const { lake, expire, restore } = await oldTable();
    await expire();
    expect((await restore({ partition: { dt: "2" } })).warnings).toEqual([
      expect.stringContaining("No expired or erased partition"),
    ]);
    await expect(restore({ partition: { day: "1" } })).rejects.toThrow("not a partition key");
    await expect(restore({ table: "db.none" })).rejects.toThrow("no such table");
    await expect(lake.restore({})).rejects.toThrow("needs a table");
  });

  test("a purged partition is past saving, as its receipt shows", async () => {
    const { sandbox, expire, restore } = await oldTable(["1", "2"], { settings: AT_ONCE });
    await expire();
    sandbox.advance(2 * HOUR);
    sandbox.pageSize = () => 1;
    const failed = (payload) => restore(payload).then(expect.unreachable, (error) => error.report.tables[0]);
    expect(await failed({})).toMatchObject({ outcome: "failed", code: "allPastSaving", restored: 0, pastSaving: 2 });
    expect((await failed({ partition: { dt: "1" } })).notes).toMatchObject(
      pastSaving(/purged at 2026-12-01T12:00:00Z/),
    );
    expect((await restore({ since: "1h" })).pastSaving).toBeUndefined();
  });

  test("a partition that has lost data is past saving, but not one that has lost a marker or been rewritten", async () => {
    const { table, expire, restore } = await oldTable(["1", "2", "3"]);
    table.put("dt=1/g", "dt=2/_SUCCESS");
    await expire();
    table.remove("dt=1/g", "dt=2/_SUCCESS", "dt=3/f").put("dt=3/rewritten");
    expect((await restore()).notes).toMatchObject(
      pastSaving(/has lost 1 object.*before its purge at 2026-12-02T12:00:00Z/),
    );
    expect(table.values()).toEqual(["2", "3"]);
  });

  test("values that are registered elsewhere are left there, and the old data is kept", async () => {
    const { table, expire, expireNextDay, restore } = await oldTable();
    await expire();
    table.add("1", "v2/dt=1");
    expect(await restore()).toMatchObject({ restored: 0, purgesCancelled: 1, notes: keptFor(/another location/) });
    await expireNextDay();
    expect(table.partitions()).toEqual({ 1: "v2/dt=1" });
    expect(table.keys()).toEqual(["dt=1/f"]);
  });

  test("a partition that Glue refuses fails the call, is safe from its purge, and is registered by a later run", async () => {
    const { sandbox, table, expire, expireNextDay, restore } = await oldTable();
    await expire();
    sandbox.fail("BatchCreatePartition", new ServiceError("AccessDeniedException", 400));
    await expect(restore()).rejects.toThrow("glue:BatchCreatePartition");
    await expireNextDay();
    expect(table.values()).toEqual(["1"]);
    expect(table.keys()).toEqual(["dt=1/f"]);
  });

  test.each([
    [{}, {}, "again 30d from now"],
    [byDate, {}, "again on the next run"],
    [byDate, { [PERIOD]: "9000d" }, undefined],
    [byDate, { "discover.partitions": "false" }, undefined],
  ])("on a table with %j, then %j, it warns of expiry %s", async (properties, change, when) => {
    const { table, expire, restore } = await oldTable(["2020-01-01"], { properties });
    await expire();
    table.set(change);
    expect((await restore()).warnings).toEqual(when && [expect.stringContaining(when)]);
    expect(table.values()).toEqual(["2020-01-01"]);
  });

  test("a dry run names the partitions and writes nothing", async () => {
    const { lake, sandbox, expire, restore } = await oldTable();
    await expire();
    sandbox.resetRequests();
    expect((await restore({ dryRun: true })).changes).toEqual([
      { action: "restored", values: ["1"], location: "s3://b/t/dt=1" },
    ]);
    expect(lake.writes()).toEqual([]);
  });
});
