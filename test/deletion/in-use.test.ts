import { describe, expect, test } from "vitest";
import { oldTable, PERIOD, PURGE, TIMESTAMP } from "../retention/old-table.js";
import { openScratch, ROOT, reasonsIn, uuid } from "../scratch/scratch-lake.js";
import { DAY } from "../support/lake.js";
import { other } from "./other-table.js";

const withProperty = (name) => (lake, at) => other(lake, { properties: { table_type: "ICEBERG", [name]: at } });
const withDescriptor = (make) => (lake, at) =>
  other(lake, { more: { StorageDescriptor: { Location: "s3://elsewhere/o", ...make(at) } } });

/** Each way in which the catalog can say that a place holds data. */
const REFERENCES = [
  ["a table's location", (lake, at) => other(lake, { location: at })],
  ["a table's location, with doubled slashes", (lake, at) => other(lake, { location: `${at.replace("b/", "b//")}/` })],
  [
    "a table's location, through a dot",
    (lake, at) => other(lake, { location: at.replace("s3://b/", "s3a://b/z/../") }),
  ],
  ["a table's location, with a wildcard", (lake, at) => other(lake, { location: `${at}/*.csv` })],
  ["a partition", (lake, at) => other(lake).add("1", at)],
  ["a partition, spelled s3a", (lake, at) => other(lake).add("1", `${at.replace("s3:", "s3a:")}/`)],
  ["a partition further in", (lake, at) => other(lake).add("1", `${at}/out`)],
  ["a table's location, with keys", (lake, at) => other(lake, { location: at.replace("s3://", "s3a://KEY:secret@") })],
  ["a table's second location", (lake, at) => other(lake, { location: `s3://elsewhere/o,${at}` })],
  [
    "a table's URL",
    (lake, at) => other(lake, { location: at.replace("s3://b", "https://b.s3.eu-west-1.amazonaws.com") }),
  ],
  [
    "a partition's ARN",
    (lake, at) => other(lake).add("1", "x", { StorageDescriptor: { Location: at.replace("s3://", "arn:aws:s3:::") } }),
  ],
  [
    "a partition's additional location",
    (lake, at) =>
      other(lake).add("1", "x", { StorageDescriptor: { Location: "s3://elsewhere/o/1", AdditionalLocations: [at] } }),
  ],
  ["a skewed value's location", withDescriptor((at) => ({ SkewedInfo: { SkewedColumnValueLocationMaps: { 1: at } } }))],
  ["an Avro schema", (lake, at) => withProperty("avro.schema.url")(lake, `${at}/schema.avsc`)],
  [
    "a template with a choice of buckets",
    (lake, at) =>
      other(lake, {
        keys: ["bucket"],
        properties: {
          "projection.bucket.type": "enum",
          "projection.bucket.values": "a, b",
          "storage.location.template": at.replace("s3://b", "s3://${bucket}"),
        },
      }),
  ],
  [
    "a template whose bucket comes from each query",
    (lake, at) =>
      other(lake, {
        keys: ["bucket"],
        properties: { "storage.location.template": at.replace("s3://b", "s3://${bucket}") },
      }),
  ],
  ["a template", (lake, at) => other(lake, { properties: { "storage.location.template": `${at}/\${dt}` } })],
  ["a serde path", withDescriptor((path) => ({ SerdeInfo: { Parameters: { path } } }))],
  ["an additional location", withDescriptor((at) => ({ AdditionalLocations: [at] }))],
  ["Iceberg's write.data.path", withProperty("write.data.path")],
  ["Iceberg's metadata_location", (lake, at) => withProperty("metadata_location")(lake, `${at}/metadata/1.json`)],
];

describe.each(REFERENCES)("%s in a table outside the patterns", (_, refer) => {
  const settings = { DATABASE_PATTERN: "db" };

  test("that comes during the delay keeps an expired partition's data, and its neighbour's goes", async () => {
    const { lake, table, expire, expireNextDay } = await oldTable(["1", "2"], { settings });
    await expire();
    refer(lake, "s3://b/t/dt=1");
    const notes = [{ kind: "kept", code: "referenced", reason: expect.stringContaining("The table x.o ") }];
    expect(await expireNextDay()).toMatchObject({ purged: 1, purgesCancelled: 1, notes });
    expect(table.keys()).toEqual(["dt=1/f"]);
  });

  test("keeps a dead session, and its neighbour goes", async () => {
    const lake = await openScratch(settings);
    for (const number of [1, 2]) lake.expired(`u/${uuid(number)}`, { state: "released" });
    refer(lake, `${ROOT}u/${uuid(1)}`);
    expect(reasonsIn(await lake.clean())).toEqual({ [`${ROOT}u/${uuid(1)}/`]: expect.stringContaining("table x.o ") });
    expect(lake.sessions()).toEqual([`u/${uuid(1)}`]);
  });

  test("keeps an abandoned staging directory, and its neighbour goes", async () => {
    const lake = await openScratch({ ...settings, SCRATCH_ROOTS: "", STAGING_LOCATIONS: "s3://b/t/" }, "t/");
    lake.table();
    lake.put(["_temporary/f", "dt=1/_temporary/f"], 30 * DAY);
    refer(lake, "s3://b/t/_temporary");
    expect(await lake.clean()).toMatchObject({ removed: 1, kept: 1 });
    expect(lake.keys()).toEqual(["_temporary/f"]);
  });
});

test.each(["s3://b/t", "s3://b//t/", "s3://b"])(
  "a partition of another table at %s, above the data, keeps it",
  async (at) => {
    const { lake, table, expire, expireNextDay } = await oldTable();
    await expire();
    other(lake).add("1", at);
    expect(await expireNextDay()).toMatchObject({ purgesCancelled: 1 });
    expect(table.keys()).toEqual(["dt=1/f"]);
  },
);

test.each(["s3a://b//t/./dt=1", "s3://B/t/dt=1"])(
  "a live partition of the same table at %s keeps the data",
  async (location) => {
    const { table, expire, expireNextDay } = await oldTable();
    await expire();
    table.add("live", location);
    expect(await expireNextDay()).toMatchObject({ notes: [{ code: "livePartition" }] });
    expect(table.keys()).toEqual(["dt=1/f"]);
  },
);

test("a table's own Avro schema keeps the directory that it lies in", async () => {
  const { expire } = await oldTable(["1", "2"], {
    properties: { "avro.schema.url": "s3://b/t/dt=1/schema.avsc" },
    settings: { PURGE_DELAY: "0" },
  });
  expect(await expire()).toMatchObject({ purged: 1, notes: [{ code: "referenced", location: "s3://b/t/dt=1" }] });
});

test.each([
  [{ CatalogId: "210987654321" }, 0],
  [{ CatalogId: "123456789012", Region: "eu-west-1" }, 0],
  [{ CatalogId: "123456789012", Region: "us-east-1" }, 1],
  [{ CatalogId: "123456789012" }, 1],
])(
  "a database linked to the catalog %j has its tables read only if that is another: %d purged",
  async (target, purged) => {
    const { lake, sandbox, expire } = await oldTable(["1"], {
      settings: { PURGE_DELAY: "0", AWS_REGION: "us-east-1" },
    });
    other(lake, { location: "s3://b/t" });
    sandbox.intercept(async ({ operation }, next) => {
      const output = await next();
      const link = (it) => (it.Name === "x" ? { ...it, TargetDatabase: { ...target, DatabaseName: "db" } } : it);
      return operation === "GetDatabases" ? { DatabaseList: output.DatabaseList.map(link) } : output;
    });
    expect(await expire()).toMatchObject({ expired: 1, purged });
  },
);

test("old values on the folder of a fresh day do not cost that day its data", async () => {
  const { table, expire } = await oldTable([], {
    properties: { [TIMESTAMP]: "${dt}" },
    settings: { PURGE_DELAY: "0" },
  });
  table.put("dt=2026-11-30/f").add("2025-11-30", "dt=2026-11-30");
  expect(await expire()).toMatchObject({ expired: 1, purged: 0, notes: [{ code: "folderOfAnother" }] });
});

test.each([
  ["ice/data", "ice/metadata/v1.metadata.json", 0],
  ["d/region=eu", "d/_delta_log/0.json", 0],
  ["d/eu", "d/.hoodie/hoodie.properties", 0],
  ["t", "t/src=a/_delta_log/0.json", 1],
  ["warehouse/t", "warehouse/metadata/v1.metadata.json", 2],
])("with the table at %s and metadata at %s, %d of two partitions are purged", async (at, key, purged) => {
  const { sandbox, table, longAgo, expire } = await oldTable([], {
    location: `s3://b/${at}`,
    keys: ["src", "dt"],
    settings: { PURGE_DELAY: "0" },
  });
  longAgo(() => ["a", "b"].map((src) => table.put(`src=${src}/dt=1/f`).add([src, "1"], `src=${src}/dt=1`)));
  sandbox.s3.put("b", key);
  expect(await expire()).toMatchObject({ expired: 2, purged });
});

test("a database's own location is no reference", async () => {
  const { sandbox, expire, expireNextDay } = await oldTable();
  sandbox.call("CreateDatabase", { DatabaseInput: { Name: "x", LocationUri: "s3://b/" } });
  await expire();
  expect(await expireNextDay()).toMatchObject({ purged: 1 });
});

describe("metadata at the table's root", () => {
  test.each([
    ["_delta_log/0.json", "Delta"],
    [".hoodie/hoodie.properties", "Hudi"],
    ["metadata/00001-abc.metadata.json", "Iceberg"],
    ["snapshot/snapshot-1", "Paimon"],
    ["schema/schema-0", "Paimon"],
    ["_symlink_format_manifest/dt=1/manifest", "manifest"],
  ])("such as %s keeps the data, though Glue is unchanged", async (key, format) => {
    const { table, expire, expireNextDay } = await oldTable();
    await expire();
    table.put(key);
    const notes = [{ code: "ownedByFormat", reason: expect.stringContaining(`is ${format} metadata`) }];
    expect(await expireNextDay()).toMatchObject({ purgesCancelled: 1, notes });
    expect(table.keys()).toContain("dt=1/f");
  });

  test("is found past the first page of folders", async () => {
    const { sandbox, table, expire, expireNextDay } = await oldTable(["1", "2", "3"]);
    await expire();
    table.put("metadata/v1.metadata.json");
    sandbox.pageSize = (operation, most) => (operation === "ListObjectsV2" ? 2 : most);
    expect(await expireNextDay()).toMatchObject({ purged: 0, purgesCancelled: 3 });
  });

  test.each([
    ["_spark_metadata/0", [expect.stringContaining("streaming sink")]],
    ["metadata/README.txt", undefined],
  ])("such as %s stops no purge", async (key, warnings) => {
    const { table, expire, expireNextDay } = await oldTable();
    await expire();
    table.put(key);
    const entry = await expireNextDay();
    expect(entry.purged).toBe(1);
    expect(entry.warnings).toEqual(warnings);
  });
});

describe("data that a kept partition would need for its restore", () => {
  test.each([
    ["at its own folder", "dt=1", "dt=1"],
    ["at its own folder, around the other", "dt=1", "dt=1/sub"],
    ["at the other's folder", "dt=2", "dt=2"],
    ["inside the other's folder", "dt=2/sub", "dt=2"],
  ])("stays, with the kept one %s", async (_, keptAt, laterAt) => {
    const { table, longAgo, expire, expireNextDay, restore } = await oldTable([], { properties: { [PURGE]: "false" } });
    longAgo(() => table.put(`${keptAt}/f`, `${laterAt}/f`).add("1", keptAt));
    await expire();
    const before = table.set({ [PURGE]: "true" }).keys();
    longAgo(() => table.add("2", laterAt));
    expect(await expire()).toMatchObject({ expired: 1, notes: [{ code: "keptPartition" }] });
    await expireNextDay();
    expect((await restore()).restored).toBe(2);
    expect(table.keys()).toEqual(before);
  });

  test("stays when its table has moved away, and another has taken the place", async () => {
    const { lake, sandbox, table, longAgo, expire } = await oldTable(["1"], { properties: { [PURGE]: "false" } });
    await expire();
    sandbox.advance(DAY);
    await expire();
    table.set({}, { StorageDescriptor: { Location: "s3://b/moved" } });
    await expire();
    const heir = lake.table({ name: "u", location: "s3://b/t", properties: { [PERIOD]: "30d", [PURGE]: "true" } });
    longAgo(() => heir.add("1", "dt=1"));
    await lake.expire({ table: "db.u" }, { settings: { PURGE_DELAY: "0" } });
    expect(heir.values()).toEqual([]);
    expect(heir.keys()).toEqual(["dt=1/f"]);
  });

  test("stays in a staging folder while its purge is only scheduled", async () => {
    const { lake, table, longAgo, expire } = await oldTable([], { settings: { STAGING_LOCATIONS: "s3://b/t/" } });
    longAgo(() => table.put("_temporary/0/f").add("1", "_temporary/0"));
    await expire();
    expect((await lake.clean()).kept).toBe(1);
    expect(table.keys()).toEqual(["_temporary/0/f"]);
  });

  test("stays when the kept one is another table's", async () => {
    const { lake, table, longAgo, expireNextDay } = await oldTable();
    const borrower = lake.table({ name: "borrower", properties: { "partition.retention.period": "30d" } });
    longAgo(() => borrower.add("1", "s3://b/t/dt=1"));
    await lake.expire({ table: "db.borrower" });
    await lake.expire({ table: "db.t" });
    expect(await expireNextDay()).toMatchObject({
      notes: [{ reason: expect.stringContaining("db.borrower has an expired") }],
    });
    expect(borrower.values()).toEqual([]);
    expect(table.keys()).toEqual(["dt=1/f"]);
  });
});
