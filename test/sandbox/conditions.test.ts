import { expect, it } from "vitest";
import { createTable } from "../support/lake.js";
import { numbered, outcome, served } from "./clients.js";

const Bucket = "lake";
const DatabaseName = "db";
const namesOf = (list) => list.map(({ Name }) => Name);

it("can list a folder that holds only delete markers, page by page", async () => {
  const { sandbox, s3 } = await served();
  sandbox.s3.createBucket(Bucket, { versioned: true });
  for (const key of ["a/1", "a/2", "b", "c", "d/1"]) sandbox.s3.put(Bucket, key);
  for (const key of ["a/1", "a/2", "b"]) sandbox.s3.remove(Bucket, key);
  sandbox.s3.listsMarkedFolders = true;
  const first = await s3.listObjectsV2({ Bucket, Delimiter: "/", MaxKeys: 1 });
  const rest = await s3.listObjectsV2({ Bucket, Delimiter: "/", ContinuationToken: first.NextContinuationToken });
  expect(first.CommonPrefixes).toEqual([{ Prefix: "a/" }]);
  expect(rest).toMatchObject({ Contents: [{ Key: "c" }], CommonPrefixes: [{ Prefix: "d/" }] });
  expect((await s3.listObjectsV2({ Bucket, Prefix: "a/" })).KeyCount).toBe(0);
  const versions = await s3.listObjectVersions({ Bucket, Delimiter: "/", KeyMarker: "a/" });
  expect(versions).toMatchObject({ DeleteMarkers: [{ Key: "b" }], CommonPrefixes: [{ Prefix: "d/" }] });
  expect(sandbox.s3.versions(Bucket, "b")).toEqual([undefined, "x"]);
});

it("can fail the whole of a conditional DeleteObjects for one missing key", async () => {
  const { sandbox, s3 } = await served();
  sandbox.s3.put(Bucket, "there");
  sandbox.s3.missingKeyFailsBatch = true;
  const Delete = { Objects: ["there", "gone"].map((Key) => ({ Key, ETag: "*" })) };
  expect(await outcome(s3.deleteObjects({ Bucket, Delete }))).toBe("404 NoSuchKey");
  expect(sandbox.s3.keys(Bucket)).toEqual(["there"]);
});

it("lets a locked version be destroyed once its retention is over", async () => {
  const { sandbox, s3 } = await served();
  sandbox.s3.createBucket(Bucket, { lockDays: 1 });
  const { VersionId } = await s3.putObject({ Bucket, Key: "k", Body: "x" });
  const destroy = () => s3.deleteObjects({ Bucket, Delete: { Objects: [{ Key: "k", VersionId }] } });
  expect((await destroy()).Errors).toMatchObject([{ Code: "AccessDenied", VersionId }]);
  sandbox.advance(86_400_000);
  expect((await destroy()).Deleted).toEqual([{ Key: "k", VersionId }]);
  expect(sandbox.s3.versions(Bucket, "k")).toEqual([]);
});

it("gives back lifecycle rules with tags, transitions and an empty filter", async () => {
  const { s3 } = await served();
  const Tags = ["a", "b"].map((Key) => ({ Key, Value: "<1>" }));
  const Transitions = [30, 90].map((Days) => ({ Days, StorageClass: "GLACIER" }));
  const Rules = [
    { Status: "Enabled", Filter: { And: { Prefix: "t/", Tags, ObjectSizeGreaterThan: 5 } }, Transitions },
    { Status: "Disabled", Filter: {}, NoncurrentVersionExpiration: { NoncurrentDays: 1, NewerNoncurrentVersions: 2 } },
  ];
  await s3.putBucketLifecycleConfiguration({ Bucket, LifecycleConfiguration: { Rules } });
  expect((await s3.getBucketLifecycleConfiguration({ Bucket })).Rules).toEqual(Rules);
});

it("under Lake Formation denies a missing table or database, but not a missing partition", async () => {
  const { sandbox, glue } = await served();
  const { target } = createTable(sandbox);
  sandbox.glue.lakeFormation = true;
  await expect(glue.getTable({ DatabaseName, Name: "gone" })).rejects.toMatchObject({
    name: "AccessDeniedException",
    message: expect.stringContaining("Required Describe on gone"),
  });
  expect(await outcome(glue.getTables({ DatabaseName: "gone" }))).toBe("400 AccessDeniedException");
  expect(await outcome(glue.getPartition({ ...target, PartitionValues: ["1"] }))).toBe("400 EntityNotFoundException");
});

it("hides from lists what has lost its grant, and denies it by name", async () => {
  const { sandbox, glue } = await served();
  const { target } = createTable(sandbox);
  createTable(sandbox, { name: "u" });
  createTable(sandbox, { database: "hr" });
  sandbox.glue.revoked.add("db.t").add("hr");
  expect(namesOf((await glue.getDatabases({})).DatabaseList)).toEqual(["db"]);
  expect(namesOf((await glue.getTables({ DatabaseName })).TableList)).toEqual(["u"]);
  const named = [glue.getPartitions(target), glue.getDatabase({ Name: "hr" }), glue.getTables({ DatabaseName: "hr" })];
  expect(await Promise.all(named.map(outcome))).toEqual(numbered(3, () => "400 AccessDeniedException"));
});

it("can show writes late to the reads that are picked, while writes see the truth", async () => {
  const { sandbox, glue } = await served();
  const table = createTable(sandbox).add("1", "dt=1");
  const stop = sandbox.glue.lag(15_000, (operation) => operation !== "GetPartition");
  const read = async () => (await glue.getPartitions(table.target)).Partitions.map(({ Values }) => Values[0]).sort();
  const first = { ...table.target, PartitionValues: ["1"] };
  await glue.deletePartition(first);
  sandbox.advance(10_000);
  table.add("2", "dt=2");
  expect(await read()).toEqual(["1"]);
  expect(table.values()).toEqual(["2"]);
  expect(await outcome(glue.getPartition(first))).toBe("400 EntityNotFoundException");
  expect(await outcome(glue.deletePartition(first))).toBe("400 EntityNotFoundException");
  sandbox.advance(5000);
  expect(await read()).toEqual([]);
  stop();
  expect(await read()).toEqual(["2"]);
});

it("refuses a descriptor with both a schema reference and columns", async () => {
  const { sandbox, glue } = await served();
  const both = { SchemaReference: { SchemaVersionNumber: 1 }, Columns: [{ Name: "id", Type: "int" }] };
  const { target } = createTable(sandbox, { more: { StorageDescriptor: both } });
  const create = (StorageDescriptor) =>
    outcome(glue.batchCreatePartition({ ...target, PartitionInputList: [{ Values: ["1"], StorageDescriptor }] }));
  expect(await create(both)).toEqual("400 InvalidInputException");
  expect(await create({ ...both, Columns: [] })).toEqual("ok");
  const TableInput = { Name: "t", StorageDescriptor: both };
  expect(await outcome(glue.updateTable({ DatabaseName, TableInput }))).toBe("400 InvalidInputException");
});

it.each([
  [400, "400 InvalidInputException"],
  [413, "413 Unknown"],
])("can refuse a large request with status %i, through the SDK and without it", async (status, refusal) => {
  const { sandbox, glue } = await served();
  const table = createTable(sandbox);
  sandbox.glue.requestLimit = { bytes: 200, status };
  const batch = (count) => ({ ...table.target, PartitionInputList: numbered(count, (n) => ({ Values: [`${n}`] })) });
  expect(await outcome(glue.batchCreatePartition(batch(20)))).toBe(refusal);
  expect(await outcome(sandbox.send("BatchCreatePartition", batch(20)))).toBe(refusal);
  expect(await outcome(glue.batchCreatePartition(batch(2)))).toBe("ok");
});

it("can limit Glue to so many calls a second", async () => {
  const { sandbox, glue } = await served();
  sandbox.glue.callsPerSecond = 4;
  const allowed = async () =>
    (await Promise.all(numbered(6, () => outcome(glue.getDatabases({}))))).filter((result) => result === "ok").length;
  expect(await allowed()).toBe(4);
  expect(await outcome(glue.getDatabases({}))).toBe("400 ThrottlingException");
  sandbox.advance(500);
  expect(await allowed()).toBe(2);
  sandbox.advance(60_000);
  expect(await allowed()).toBe(4);
  expect(sandbox.glue.throttled).toBe(9);
});
