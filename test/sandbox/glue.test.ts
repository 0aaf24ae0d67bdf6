import { expect, it } from "vitest";
import { Sandbox } from "../../infra/sandbox/sandbox.js";
import { NOON, numbered, served } from "./clients.js";

const DatabaseName = "d";
const table = { DatabaseName, TableName: "t" };
const TableInput = { Name: "t", PartitionKeys: [{ Name: "n", Type: "int" }] };
const key = (value) => ({ Values: [String(value)] });

function withTable(values, extra = {}, sandbox = new Sandbox()) {
  sandbox.call("CreateDatabase", { DatabaseInput: { Name: DatabaseName } });
  sandbox.call("CreateTable", { DatabaseName, TableInput, ...extra });
  for (const value of values) sandbox.call("CreatePartition", { ...table, PartitionInput: key(value) });
  return sandbox;
}

function readAll(sandbox, request, betweenPages = (_page) => {}) {
  const values = [];
  let NextToken: string | undefined;
  do {
    const page = sandbox.call("GetPartitions", { ...table, ...request, NextToken });
    values.push(...page.Partitions.map(({ Values }) => Values[0]));
    betweenPages(page);
    NextToken = page.NextToken;
  } while (NextToken);
  return values;
}

it("spreads partitions over all segments, in no useful order", () => {
  const values = numbered(1500, String);
  const sandbox = withTable(values);
  const segments = numbered(10, (SegmentNumber) => readAll(sandbox, { Segment: { SegmentNumber, TotalSegments: 10 } }));
  expect(segments.flat().sort()).toEqual(values.toSorted());
  expect(Math.min(...segments.map(({ length }) => length))).toBeGreaterThan(100);
  expect(segments[0]).not.toEqual(segments[0].toSorted());
  expect(sandbox.call("GetPartitions", table).Partitions).toHaveLength(1000);
  expect(() => readAll(sandbox, { Segment: { SegmentNumber: 0, TotalSegments: 11 } })).toThrow("TotalSegments");
});

it("keeps a token valid while partitions come and go", () => {
  const values = numbered(100, String);
  const sandbox = withTable(values);
  let added = 1000;
  const read = readAll(sandbox, { MaxResults: 7 }, ({ Partitions }) => {
    sandbox.call("BatchDeletePartition", { ...table, PartitionsToDelete: Partitions });
    sandbox.call("CreatePartition", { ...table, PartitionInput: key(added++) });
  });
  expect(read.filter((value) => value < 1000).sort()).toEqual(values.toSorted());
});

it("gives each empty page a new token", () => {
  const sandbox = withTable([1]);
  sandbox.pageSize = () => 0;
  const first = sandbox.call("GetPartitions", table);
  const second = sandbox.call("GetPartitions", { ...table, NextToken: first.NextToken });
  expect(second).toEqual({ Partitions: [], NextToken: expect.any(String) });
  expect(second.NextToken).not.toBe(first.NextToken);
});

it("lists tables 100 at a time", () => {
  const sandbox = withTable([]);
  for (const Name of numbered(100, String)) sandbox.call("CreateTable", { DatabaseName, TableInput: { Name } });
  const { TableList, NextToken } = sandbox.call("GetTables", { DatabaseName });
  expect(TableList).toHaveLength(100);
  expect(sandbox.call("GetTables", { DatabaseName, NextToken }).TableList).toMatchObject([{ Name: "t" }]);
});

it("fails only filtered calls on a table with an ill-typed value", () => {
  const sandbox = withTable([1, "oops"]);
  expect(readAll(sandbox, {})).toHaveLength(2);
  expect(() => readAll(sandbox, { Expression: "n = 1" })).toThrow("oops");
});

it("refuses an ill-typed value where the key is indexed", () => {
  const sandbox = withTable([], { PartitionIndexes: [{ IndexName: "i", Keys: ["n"] }] });
  const PartitionInputList = [1, "oops", 2 ** 31].map(key);
  const { Errors } = sandbox.call("BatchCreatePartition", { ...table, PartitionInputList });
  expect(Errors.map(({ ErrorDetail }) => ErrorDetail.ErrorCode)).toEqual(numbered(2, () => "InvalidInputException"));
  expect(readAll(sandbox, {})).toEqual(["1"]);
});

it.each([[[""]], [["1", "2"]]])("applies nothing of a batch that holds the values %j", (Values) => {
  const sandbox = withTable([]);
  const create = () => sandbox.call("BatchCreatePartition", { ...table, PartitionInputList: [key(1), { Values }] });
  expect(create).toThrow("partition value");
  expect(readAll(sandbox, {})).toEqual([]);
});

it("keeps a partition's creation time through an update", async () => {
  const { sandbox, glue } = await served();
  withTable([1], {}, sandbox).advance(5000);
  const LastAccessTime = new Date(NOON + 2000);
  await glue.updatePartition({ ...table, PartitionValueList: ["1"], PartitionInput: { ...key(1), LastAccessTime } });
  const { Partition } = await glue.getPartition({ ...table, PartitionValues: ["1"] });
  expect(Partition).toMatchObject({ CreationTime: new Date(NOON), LastAccessTime });
});

it("keeps catalogs apart", () => {
  const sandbox = withTable([]);
  const names = (CatalogId) => sandbox.call("GetDatabases", { CatalogId }).DatabaseList.map(({ Name }) => Name);
  expect(names("123456789012")).toEqual(["d"]);
  expect(names("999999999999")).toEqual([]);
});

it("keeps the marks of links, federation and views", async () => {
  const { sandbox, glue } = await served();
  const marks = { TargetTable: { Name: "other" }, FederatedTable: { Identifier: "f" }, ViewOriginalText: "SELECT 1" };
  withTable([], { TableInput: { ...TableInput, ...marks } }, sandbox);
  expect((await glue.getTable({ DatabaseName: "D", Name: "T" })).Table).toMatchObject(marks);
});

it("shares no objects with its callers", () => {
  const sandbox = withTable([1]);
  const readTable = () => sandbox.call("GetTable", { DatabaseName, Name: "t" }).Table;
  readTable().PartitionKeys.pop();
  sandbox.call("GetPartitions", table).Partitions[0].Values.pop();
  expect(readTable().PartitionKeys.length).toBe(1);
  expect(readAll(sandbox, {})).toEqual(["1"]);
});
