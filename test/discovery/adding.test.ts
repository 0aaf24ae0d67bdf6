import fc from "fast-check";
import { expect, test } from "vitest";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { openLake, pad, times } from "../support/lake.js";

test("key names match in any case, and a second run changes nothing", async () => {
  const lake = await openLake();
  const table = lake
    .table({ keys: ["userid"] })
    .put("userId=Ab/f", "userId=cd/f")
    .add("Ab", "userId=Ab");
  expect(await lake.discover()).toMatchObject({
    complete: true,
    dryRun: false,
    totals: { done: 1 },
    tables: [{ table: "db.t", outcome: "done", added: 1, dropped: 0 }],
  });
  expect(table.partitions()).toEqual({ Ab: "userId=Ab", cd: "userId=cd" });
  lake.sandbox.resetRequests();
  await lake.discover();
  expect(lake.writes()).toEqual([]);
});

test("a partition whose directory is gone moves to another spelling, whole, and is never absent", async () => {
  const lake = await openLake();
  const table = lake
    .table({ keys: ["part"] })
    .put("PART=val/f")
    .add("val", "part=val", { Parameters: { numRows: "7" } });
  expect(await lake.discover()).toMatchObject({ moved: 1, added: 0, dropped: 0 });
  expect(table.partitions()).toEqual({ val: "PART=val" });
  expect(table.get("val")).toMatchObject({
    Parameters: { numRows: "7" },
    StorageDescriptor: { Columns: [{ Name: "id" }] },
  });
  expect(lake.sandbox.counts.BatchDeletePartition).toBeUndefined();
});

test("values keep what a URL parser would take from them", async () => {
  const lake = await openLake();
  const values = ["1.0#2023", "a?b", "100%", "EUR=", "..", "a+b", "a b", "é😀"];
  const table = lake.table({ keys: ["v"] }).put(values.map((value) => `v=${value}/f`));
  await lake.discover();
  expect(table.partitions()).toEqual(Object.fromEntries(values.map((value) => [value, `v=${value}`])));
});

test("of two directories for one partition the first is taken and the other reported", async () => {
  const lake = await openLake();
  const table = lake.table({ keys: ["day"] }).put("day=2024-10-24 10%3A02/a", "day=2024-10-24%2010%3A02/b");
  for (const added of [1, 0]) {
    const { tables } = await lake.discover();
    expect(tables[0]).toMatchObject({
      added,
      duplicates: 1,
      notes: [{ location: "s3://b/t/day=2024-10-24%2010%3A02/" }],
    });
    expect(table.partitions()).toEqual({ "2024-10-24 10:02": "day=2024-10-24 10%3A02" });
  }
});

test("of two directories for one partition the registered one stays, even if it is the second", async () => {
  const lake = await openLake();
  const table = lake.table().put("DT=1/f", "dt=1/f").add("1", "dt=1");
  expect(await lake.discover()).toMatchObject({ duplicates: 1, added: 0 });
  expect(table.partitions()).toEqual({ 1: "dt=1" });
});

test("numbers are stored without padding and compared as numbers", async () => {
  const lake = await openLake();
  const table = lake
    .table({ keys: ["month:int"] })
    .put("month=01/f", "month=02/f")
    .add("01", "month=01");
  await lake.discover();
  expect(table.partitions()).toEqual({ "01": "month=01", 2: "month=02" });
});

test("a value that does not fit its type is reported, and the default partition fits every type", async () => {
  const lake = await openLake();
  const table = lake.table({ keys: ["n:int"] }).put("n=null/f", "n=1/f", "n=__HIVE_DEFAULT_PARTITION__/f");
  const { tables } = await lake.discover();
  expect(table.values()).toEqual(["1", "__HIVE_DEFAULT_PARTITION__"]);
  expect(tables[0].notes).toEqual([
    { kind: "strays", location: "s3://b/t/n=null/", code: "strayValue", reason: expect.stringContaining("(int)") },
  ]);
});

test("stray files, wrong keys and keys out of order are reported, and hidden names are not", async () => {
  const lake = await openLake();
  const table = lake
    .table({ keys: ["a", "b"] })
    .put("file", "a=1/c=1/f", "b=1/a=1/f", "a=1/b=/f", "_tmp/a=2/b=2/f", "a=1/.b=1/f", "_SUCCESS");
  const { tables } = await lake.discover();
  expect(table.values()).toEqual([]);
  expect(tables[0].notes.map(({ location }) => location.slice("s3://b/t/".length))).toEqual([
    "a=1/b=/",
    "a=1/c=1/",
    "b=1/",
    "file",
  ]);
});

test("every S3 scheme is the same place, and new partitions get s3://", async () => {
  const lake = await openLake();
  const table = lake.table({ location: "s3a://b/t/" }).put("dt=1/f", "dt=2/f").add("1", "s3n://b/t/dt=1/");
  await lake.discover();
  expect(table.partitions()).toEqual({ 1: "s3n://b/t/dt=1/", 2: "dt=2" });
});

test("a table can be a whole bucket", async () => {
  const lake = await openLake();
  const table = lake.table({ location: "s3://b" }).put("dt=1/f");
  await lake.discover();
  expect(table.get("1").StorageDescriptor.Location).toBe("s3://b/dt=1");
});

test.each([
  [["day", "hour"], ["day=24_$folder$", "day=24/hour=20/a", "day=24/hour=21_$folder$"], ["24,20"]],
  [["year", "month"], ["year=2025/_temporary/0/month=12/x", "year=2025/month=11/a"], ["2025,11"]],
  [["dt"], ["dt=1/", "dt=2/_SUCCESS", "dt=3/deep/er/f"], ["1", "2", "3"]],
  [["_day"], ["_day=1/f", "_temporary/f"], ["1"]],
])("with keys %j, the objects %j are the partitions %j and nothing is reported", async (keys, objects, values) => {
  const lake = await openLake();
  const table = lake.table({ keys }).put(objects);
  expect((await lake.discover()).tables[0].notes).toBeUndefined();
  expect(table.values()).toEqual(values);
});

test("a new partition copies the table's whole descriptor, and neither an old one nor the table is rewritten", async () => {
  const lake = await openLake();
  const table = lake.table().put("dt=1/f", "dt=2/f").add("1", "dt=1");
  const Columns = [
    { Name: "id", Type: "bigint" },
    { Name: "note", Type: "string" },
  ];
  const StorageDescriptor = {
    Location: "s3://b/t",
    Columns,
    NumberOfBuckets: 4,
    BucketColumns: ["id"],
    SerdeInfo: { Parameters: { "field.delim": "|" } },
  };
  table.set({}, { StorageDescriptor });
  const before = table.get("1");
  await lake.discover();
  expect(table.get("1")).toEqual(before);
  expect(table.get("2").StorageDescriptor).toMatchObject({ ...StorageDescriptor, Location: "s3://b/t/dt=2" });
  expect(Object.keys(lake.sandbox.counts).filter((operation) => /Update|CreateTable/.test(operation))).toEqual([]);
});

test("250 directories are all registered though Glue fails two items inside a 200", async () => {
  const lake = await openLake();
  const table = lake.table().put(times(250, (day) => `dt=${pad(day, 3)}/f`));
  const faults = new Map([
    ["007", "AlreadyExistsException"],
    ["120", "InternalServiceException"],
  ]);
  lake.sandbox.intercept(async ({ operation, input }, next) => {
    const item =
      operation === "BatchCreatePartition" && input.PartitionInputList.find(({ Values }) => faults.has(Values[0]));
    if (!item) return next();
    const ErrorCode = faults.get(item.Values[0]);
    faults.delete(item.Values[0]);
    const applied = input.PartitionInputList.filter(
      (other) => other !== item || ErrorCode === "AlreadyExistsException",
    );
    await next({ ...input, PartitionInputList: applied });
    return { Errors: [{ PartitionValues: item.Values, ErrorDetail: { ErrorCode } }] };
  });
  expect(await lake.discover()).toMatchObject({ totals: { done: 1 }, added: 250 });
  expect(table.values()).toHaveLength(250);
  expect(lake.sandbox.counts.BatchCreatePartition).toBe(4);
  expect(lake.log.filter(({ message }) => message === "added")).toHaveLength(250);
});

test("one item that makes Glue refuse its whole batch fails alone", async () => {
  const lake = await openLake();
  const table = lake.table().put(times(20, (day) => `dt=${day}/f`));
  const when = (input) => input.PartitionInputList.some(({ Values }) => Values[0] === "13");
  lake.sandbox.fail("BatchCreatePartition", new ServiceError("ValidationException", 400), { when, times: Infinity });
  expect((await lake.discover()).tables[0]).toMatchObject({
    outcome: "failed",
    added: 19,
    reason: expect.stringContaining('["13"]'),
  });
  expect(table.values()).toHaveLength(19);
});

test("a dry run reports the same plan and writes nothing, not even a lease", async () => {
  const lake = await openLake();
  const table = lake.table().put("dt=1/f", "DT=3/f").add("2", "dt=2").add("3", "dt=3");
  const dry = await lake.discover({ dryRun: true });
  const forced = await lake.discover({ dryRun: false }, { settings: { DRY_RUN: "true" } });
  expect(lake.writes()).toEqual([]);
  expect(dry.dryRun).toBe(true);
  expect(forced.dryRun).toBe(true);
  expect((await lake.discover()).tables).toEqual(dry.tables);
  expect(table.partitions()).toEqual({ 1: "dt=1", 3: "DT=3" });
});

test("whatever the directories and the catalog hold, a second run changes nothing", async () => {
  const lake = await openLake();
  const folder = (key) =>
    fc.tuple(
      fc.constantFrom(key, key.toUpperCase(), "x", "_h"),
      fc.constantFrom("1", "01", "2", "a%20b", "a b", "", "%", "__HIVE_DEFAULT_PARTITION__"),
    );
  const directory = fc.tuple(folder("s"), folder("n"));
  const pathOf = (folders) => folders.map((pair) => pair.join("=")).join("/");
  let count = 0;
  const property = fc.asyncProperty(
    fc.array(directory, { maxLength: 25 }),
    fc.array(directory, { maxLength: 8 }),
    async (written, registered) => {
      const table = lake.table({ name: `t${count++}`, keys: ["s", "n:int"] }).put(
        "keep",
        written.map((folders) => `${pathOf(folders)}/f`),
      );
      for (const folders of registered) {
        const values = folders.map(([, value]) => value || "empty");
        if (!(values.join() in table.partitions())) table.add(values, pathOf(folders));
      }
      await lake.discover({ table: table.name });
      lake.sandbox.resetRequests();
      await lake.discover({ table: table.name });
      expect(lake.writes()).toEqual([]);
    },
  );
  await fc.assert(property, { seed: 2, numRuns: Number(process.env.RUNS ?? 40) });
});
