import { expect, test } from "vitest";
import { whyColumnsStay } from "../../functions/table/column-change.js";
import { openDirectLake } from "../support/direct-lake.js";
import { pad, times } from "../support/lake.js";
import { openAudit } from "./lake.js";

const SERDES = {
  parquet: "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
  orc: "org.apache.hadoop.hive.ql.io.orc.OrcSerde",
  text: "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
  json: "org.openx.data.jsonserde.JsonSerDe",
  regex: "org.apache.hadoop.hive.serde2.RegexSerDe",
};
const FOLLOW = { "tablekeeper.discover.columns": "follow" };

const descriptorOf = (format, columns, more = {}) => ({
  SerdeInfo: { SerializationLibrary: SERDES[format] },
  Columns: columns.split("; ").map((column) => ({ Name: column.split(" ")[0], Type: column.split(" ")[1] })),
  ...more,
});
const namesIn = (table, day) =>
  table
    .get(day)
    .StorageDescriptor.Columns.map(({ Name }) => Name)
    .join();

/** `db.t`, whose partitions were registered before it gained the column `b`. */
function widened(lake, days, properties = {}) {
  const at = (columns) => ({ StorageDescriptor: descriptorOf("parquet", columns, { Location: "s3://b/t" }) });
  const table = lake.table({ more: at("a int"), properties });
  for (const day of days) table.put(`dt=${day}/f`).add(day, `dt=${day}`, { Parameters: { numRows: day } });
  return table.set({}, at("a int; b string"));
}

test.each([
  ["parquet", "a int", "b int; A int", undefined],
  ["parquet", "a int; b int", "b bigint", undefined],
  ["parquet", "a struct<x:int>", "a struct<x:bigint,y:string>", undefined],
  ["parquet", "a decimal(5,2)", "a decimal(9,2)", undefined],
  ["text", "a int", "a string; b int", undefined],
  ["orc", "a int; b int", "a int", undefined],
  ["parquet", "a int; b int", "a int; c int", "columnRenamed"],
  ["json", "a int", "b int", "columnRenamed"],
  ["parquet", "a int", "a string", "columnRetyped"],
  ["parquet", "a bigint", "a int", "columnRetyped"],
  ["parquet", "a decimal(5,2)", "a decimal(9,3)", "columnRetyped"],
  ["parquet", "a struct<x:int,y:int>", "a struct<y:int,x:int>", "columnRetyped"],
  ["text", "a int; b int", "a int; c int; b int", "columnMoved"],
  ["text", "a int; b int", "b int", "columnMoved"],
  ["orc", "a int; b int", "b int; a int", "columnMoved"],
  ["regex", "a string", "a string; b string", "columnCountFixed"],
])("%s files with (%s), under (%s): %s", (format, own, tables, code) => {
  const reason = whyColumnsStay({ StorageDescriptor: descriptorOf(format, tables) }, descriptorOf(format, own));
  expect(reason?.code).toBe(code);
});

test("partitions get the table's columns and keep all else, and those that would be misread are named", async () => {
  const lake = await openAudit();
  const table = widened(lake, ["1"]);
  const add = (day, ...descriptor) =>
    table.add(day, "", { StorageDescriptor: { ...descriptorOf(...descriptor), Location: `s3://b/old/dt=${day}` } });
  add("2", "parquet", "a int", { NumberOfBuckets: 2, Parameters: { own: "yes" } });
  add("3", "json", "a int");
  add("4", "parquet", "a string");
  add("5", "parquet", "a smallint", { BucketColumns: ["a"] });
  table.put("dt=2/f", "dt=6/f");
  const days = ["1", "2", "3", "4", "5"];
  const before = days.map((day) => table.get(day));
  expect(await lake.audited()).toMatchObject({ drifted: 5 });

  const { tables } = await lake.json("repair db.t --columns --yes");
  expect(tables).toMatchObject([{ outcome: "done", updated: 2, moved: 0, kept: 3 }]);
  expect(tables[0].notes.map(({ code }) => code).sort()).toEqual(["columnInUse", "columnRetyped", "otherFormat"]);
  const { Columns } = lake.definitionOf().StorageDescriptor;
  expect(days.map((day) => table.get(day))).toEqual(
    before.map((it, at) => (at < 2 ? { ...it, StorageDescriptor: { ...it.StorageDescriptor, Columns } } : it)),
  );
  expect(table.values()).toEqual(days);
  expect(await lake.audited()).toMatchObject({ drifted: 3 });
  expect(await lake.json("repair db.t --columns")).toMatchObject({ updated: 0, kept: 3 });
  expect(await lake.tk("repair db.t")).toMatchObject({
    code: 2,
    err: expect.stringContaining("--relocate, --columns"),
  });
});

test("a partition that Glue refuses fails the run, and the others are still changed", async () => {
  const lake = await openDirectLake();
  const table = widened(lake, ["1", "2"]);
  lake.sandbox.intercept(async ({ operation, input }, next) => {
    if (operation !== "BatchUpdatePartition") return next();
    const { PartitionValueList } = input.Entries.shift();
    await next();
    return { Errors: [{ PartitionValueList, ErrorDetail: { ErrorCode: "InvalidInputException" } }] };
  });
  const failure = await lake.discover({ table: "db.t", columns: true }).catch((error) => error);
  expect(failure.report).toMatchObject({ updated: 1, totals: { failed: 1 } });
  expect([namesIn(table, "1"), namesIn(table, "2")].sort()).toEqual(["a", "a,b"]);
});

test("the timer does it only for a table that asks", async () => {
  const lake = await openDirectLake();
  const table = widened(lake, ["1"]);
  await lake.discover();
  expect(namesIn(table, "1")).toBe("a");
  table.set(FOLLOW).put("dt=2/f");
  expect(await lake.discover({ dryRun: true })).toMatchObject({ added: 1, updated: 1 });
  expect(namesIn(table, "1")).toBe("a");
  expect(await lake.discover()).toMatchObject({ added: 1, updated: 1 });
  expect(namesIn(table, "1")).toEqual("a,b");
  expect(namesIn(table, "2")).toEqual("a,b");
  expect((await lake.discover()).updated).toBeUndefined();
});

test.each([
  ["a repair", { table: "db.t", columns: true }],
  ["the timer", {}],
])("%s goes on across short invocations, and changes each partition once", async (_, payload) => {
  const lake = await openDirectLake();
  const days = times(1500, (n) => pad(n, 4));
  const table = widened(lake, days, FOLLOW);
  const reports = [];
  while (!reports.at(-1)?.complete && reports.length < 80)
    reports.push(await lake.discover(payload, { requests: 40 }).catch((error) => error.report));
  expect(reports.filter(({ updated }) => updated).length).toBeGreaterThan(1);
  expect(reports.reduce((sum, { updated = 0 }) => sum + updated, 0)).toBe(1500);
  expect(new Set(days.map((day) => namesIn(table, day)))).toEqual(new Set(["a,b"]));
  expect(lake.sandbox.s3.keys("state").filter((key) => key.includes("cursor"))).toEqual([]);
});
