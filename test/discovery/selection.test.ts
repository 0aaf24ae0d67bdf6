import { expect, test } from "vitest";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { openLake, pad, times } from "../support/lake.js";

const taken = (report) =>
  report.tables
    .filter(({ outcome }) => outcome === "done")
    .map(({ table }) => table)
    .sort();
const scheduled = {
  version: "0",
  id: "1",
  "detail-type": "Scheduled Event",
  source: "aws.events",
  resources: [],
  detail: {},
};

async function mixedLake() {
  const lake = await openLake();
  lake.table({ database: "sales", name: "orders", properties: { "discover.partitions": " TRUE " } });
  lake.table({ database: "sales", name: "orders_old", type: "MANAGED_TABLE" });
  lake.table({ database: "logs", name: "untyped", more: { TableType: undefined } });
  lake.table({ database: "logs", name: "silent", properties: { "discover.partitions": undefined } });
  lake.table({
    database: "logs",
    name: "managed",
    type: "MANAGED_TABLE",
    properties: { "discover.partitions": undefined },
  });
  lake.table({ database: "logs", name: "out", properties: { "discover.partitions": "false" } });
  return lake;
}

test.each([
  [{}, ["logs.untyped", "sales.orders", "sales.orders_old"]],
  [{ DATABASE_PATTERN: "SAL*" }, ["sales.orders", "sales.orders_old"]],
  [{ TABLE_PATTERN: "orders|un*" }, ["logs.untyped", "sales.orders"]],
  [{ TABLE_TYPES: "EXTERNAL_TABLE" }, ["logs.untyped", "sales.orders"]],
  [{ TABLE_TYPES: "none" }, []],
  [{ DISCOVER_BY_DEFAULT: "true" }, ["logs.silent", "logs.untyped", "sales.orders", "sales.orders_old"]],
])("with the settings %j the timer takes %j", async (settings, tables) => {
  const lake = await mixedLake();
  const report = await lake.discover(scheduled, { settings });
  expect(taken(report)).toEqual(tables);
  expect(report.tables).toHaveLength(tables.length);
});

test("a database narrows a timer run, and one that is not there is an error", async () => {
  const lake = await mixedLake();
  expect(taken(await lake.discover({ database: "LOGS" }))).toEqual(["logs.untyped"]);
  await expect(lake.discover({ database: "log" })).rejects.toThrow(/no database "log"/);
});

test("the catalog setting goes with every Glue call", async () => {
  const lake = await openLake({ CATALOG_ID: "123456789012" });
  lake.table().put("dt=1/f").add("2", "dt=2");
  await lake.discover();
  const glue = lake.sandbox.requests.filter(({ input }) => !input.Bucket);
  expect(new Set(glue.map(({ input }) => input.CatalogId))).toEqual(new Set(["123456789012"]));
});

test.each([
  [{ "repl.failover.endpoint": "SOURCE" }, "skipped"],
  [{ "repl.failover.endpoint": "target" }, "skipped"],
  [{ "repl.target.for": "true" }, "skipped"],
  [{ "repl.target.for": "true", "repl.background.enable": "true" }, "done"],
  [{ "repl.source.for": "1" }, "done"],
])("a table in a database with %j is %s, on the timer and by name", async (Parameters, outcome) => {
  const lake = await openLake();
  const table = lake.table().put("dt=1/f");
  lake.sandbox.call("UpdateDatabase", { Name: "db", DatabaseInput: { Name: "db", Parameters } });
  const named = await lake.discover({ table: "db.t" }).catch((error) => error.report);
  expect(named.totals).toEqual({ [outcome]: 1 });
  expect((await lake.discover()).totals).toEqual({ [outcome]: 1 });
  expect(table.values()).toEqual(outcome === "done" ? ["1"] : []);
});

const stored = (descriptor) => ({ more: { StorageDescriptor: { Location: "s3://b/t", ...descriptor } } });

test.each([
  ["view", { type: "VIRTUAL_VIEW" }],
  ["no partition keys", { keys: [] }],
  ["Iceberg", { properties: { table_type: "ICEBERG" } }],
  ["Delta", { properties: { "spark.sql.sources.provider": "delta" } }],
  ["Delta", { properties: { table_type: "DELTA" } }],
  ["Hudi", stored({ InputFormat: "org.apache.hudi.hadoop.HoodieParquetInputFormat" })],
  ["Paimon", { properties: { storage_handler: "org.apache.paimon.hive.PaimonStorageHandler" } }],
  ["storage_handler", { properties: { storage_handler: "org.apache.hadoop.hive.hbase.HBaseStorageHandler" } }],
  ["resource link", { more: { TargetTable: { DatabaseName: "far", Name: "t" } } }],
  ["governed", { type: "GOVERNED" }],
  ["not in S3", { location: "hdfs://namenode/t" }],
  ["directory bucket", { location: "s3://fast--use1-az4--x-s3/t" }],
])("skips with the reason %j, even when named", async (reason, options) => {
  const lake = await openLake();
  const table = lake.table(options);
  lake.sandbox.s3.put("b", "t/dt=1/f");
  expect((await lake.discover()).tables).toEqual([
    {
      table: "db.t",
      outcome: "skipped",
      code: expect.stringMatching(/^\w+$/),
      reason: expect.stringContaining(reason),
    },
  ]);
  await expect(lake.discover({ table: "db.t" })).rejects.toThrow(reason);
  expect(table.values()).toEqual([]);
});

test("a federated table is skipped", async () => {
  const lake = await openLake();
  lake.table();
  lake.sandbox.intercept(async ({ operation }, next) => {
    const output = await next();
    if (operation === "GetTable") output.Table.FederatedTable = { Identifier: "t" };
    return output;
  });
  await expect(lake.discover({ table: "db.t" })).rejects.toThrow(/federated/);
});

test.each([
  [
    "symlink-format",
    {
      ...stored({ InputFormat: "org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat" }),
      properties: { classification: "delta" },
    },
  ],
  ["transactional", { type: "MANAGED_TABLE", properties: { transactional: "true" } }],
  [
    "Spark placeholder",
    stored({ Location: "s3://warehouse/db/t-__PLACEHOLDER__", SerdeInfo: { Parameters: { path: "s3a://b/t" } } }),
  ],
])("a %s table is ordinary", async (_, options) => {
  const lake = await openLake();
  const table = lake.table(options).put("dt=1/f");
  await lake.discover();
  expect(table.partitions()).toEqual({ 1: "dt=1" });
});

test("an opt-in that cannot be read is reported, not taken for false or true", async () => {
  const lake = await openLake();
  lake.table({ properties: { "discover.partitions": "yes" } }).put("dt=1/f");
  expect((await lake.discover()).tables).toMatchObject([
    { outcome: "skipped", reason: expect.stringMatching(/discover.partitions: "yes"/) },
  ]);
});

test("a named table needs no opt-in, but must exist and lie within the patterns and types", async () => {
  const lake = await openLake();
  const table = lake.table({ properties: { "discover.partitions": undefined } }).put("dt=1/f");
  await expect(lake.discover({ table: "db.nope" })).rejects.toThrow(/db.nope: failed. There is no such table/);
  await expect(lake.discover({ table: "db.t" }, { settings: { TABLE_PATTERN: "x*" } })).rejects.toThrow(
    /TABLE_PATTERN/,
  );
  await expect(lake.discover({ table: "db.t" }, { settings: { TABLE_TYPES: "MANAGED_TABLE" } })).rejects.toThrow(
    /TABLE_TYPES/,
  );
  await lake.discover({ database: "DB", table: "T" });
  expect(table.values()).toEqual(["1"]);
});

test("partition limits the adds, the drops and the listing, whatever the spelling", async () => {
  const lake = await openLake();
  const table = lake.table({ keys: ["year:int", "month:int", "day"] });
  table.put(
    "year=2026/month=01/day=1/f",
    "YEAR=2026/month=1/day=2/f",
    "year=2026/month=02/day=1/f",
    "year=2025/month=01/day=1/f",
  );
  table.add(["2026", "1", "9"], "year=2026/month=01/day=9").add(["2025", "1", "9"], "year=2025/month=01/day=9");
  await lake.discover({ table: "db.t", partition: { Year: 2026, month: "1" } });
  expect(table.values()).toEqual(["2025,1,9", "2026,1,1", "2026,1,2"]);
  const lists = lake.sandbox.requests.filter(
    ({ operation, input }) => operation === "ListObjectsV2" && input.Bucket === "b",
  );
  // Only a matching partition's own folder is listed whole, to see whether it is ready.
  const isWhole = ({ Delimiter, MaxKeys, Prefix }) => !Delimiter && !MaxKeys && !/day=[12]\/$/.test(Prefix);
  expect(lists.filter(({ input }) => /2025|month=02/.test(input.Prefix) || isWhole(input))).toEqual([]);
  expect((await lake.discover({ table: "db.t", partition: { year: 2062 } })).tables[0].warnings).toEqual([
    expect.stringContaining("No directory matches"),
  ]);
  await expect(lake.discover({ table: "db.t", partition: { hour: "1" } })).rejects.toThrow(
    /"hour" is not a partition key. Use year, month, day/,
  );
});

test("a table or a database that fails does not stop the rest, and trouble comes first in a report of at most 100", async () => {
  const lake = await openLake({ TABLE_CONCURRENCY: "20" });
  for (const name of times(104, (at) => `t${pad(at, 3)}`)) lake.table({ name });
  lake.table({ database: "locked" });
  const forever = (when) => ({ when, times: Infinity });
  lake.sandbox.fail(
    "GetTables",
    new ServiceError("AccessDeniedException", 400),
    forever((input) => input.DatabaseName === "locked"),
  );
  lake.sandbox.fail(
    "GetPartitions",
    new ServiceError("AccessDeniedException", 400),
    forever((input) => input.TableName === "t103"),
  );
  const report = await lake.discover();
  expect(report.totals).toEqual({ done: 103, failed: 2 });
  expect(report.tables).toHaveLength(100);
  expect(report.tables.slice(0, 2)).toMatchObject([
    { table: "locked.*", reason: expect.stringContaining("glue:GetTables on database locked") },
    {
      table: "db.t103",
      reason: expect.stringMatching(/glue:GetPartitions on table db.t103 was denied.*Lake Formation/),
    },
  ]);
});
