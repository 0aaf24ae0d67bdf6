import { describe, expect, test } from "vitest";
import { openCommand } from "../cli/command.js";
import { DAY, HOUR } from "../support/lake.js";

const reason = "case 7";
const saying = (text) => expect.stringContaining(text);

async function open(settings) {
  const lake = await openCommand(settings);
  lake
    .table({ keys: ["day:int"] })
    .put("day=01/f")
    .add("01", "day=01");
  const hold = (event, options) => lake.hold(event, { sendAs: () => lake.sandbox.send, ...options });
  return { ...lake, hold, inForce: async () => (await hold()).holds };
}

test("a hold is stored with who placed it, and is listed until it is released", async () => {
  const lake = await open();
  const placed = await lake.hold({ table: "DB.T", partition: { day: 1 }, reason, until: "30d" }, { actor: "ann" });
  expect(placed.warnings).toBeUndefined();
  expect(placed.holds).toEqual([
    {
      id: expect.stringMatching(/^h-/),
      database: "db",
      table: "db.t",
      partition: { day: "1" },
      reason,
      actor: "ann",
      placedAt: "2026-12-01T12:00:00Z",
      effectiveAt: "2026-12-01T12:01:00Z",
      until: "2026-12-31T12:00:00Z",
    },
  ]);
  expect(await lake.inForce()).toEqual(placed.holds);
  const release = placed.holds[0].id;
  lake.sandbox.advance(HOUR);
  await lake.hold({ release, dryRun: true });
  expect(await lake.inForce()).toHaveLength(1);
  expect((await lake.hold({ release })).holds).toMatchObject([{ id: release, endedAt: "2026-12-01T13:00:00Z" }]);
  expect(await lake.inForce()).toEqual([]);
  lake.sandbox.advance(HOUR);
  expect((await lake.hold({ release })).warnings).toEqual([saying("already ended at 2026-12-01T13:00:00Z")]);
});

test("a hold ends by itself at its until", async () => {
  const lake = await open();
  await lake.hold({ all: true, reason, until: "2026-12-02T12:00:00Z" });
  lake.sandbox.advance(DAY - 1000);
  expect(await lake.inForce()).toMatchObject([{ all: true, actor: "hold-deletions (invoked)" }]);
  lake.sandbox.advance(1000);
  expect(await lake.inForce()).toEqual([]);
});

test.each([
  ["needs a reason", { table: "db.t" }],
  ["reason:", { table: "db.t", reason: " " }],
  ["longer than 1000", { table: "db.t", reason: "x".repeat(1001) }],
  ["needs a scope", { reason }],
  ["needs a scope", { all: false, reason }],
  ["one scope", { all: true, table: "db.t", reason }],
  ["one scope", { database: "db", location: "s3://b/t", reason }],
  ["needs a table", { database: "db", partition: { day: "1" }, reason }],
  ["not a partition key. Use day", { table: "db.t", partition: { dya: "1" }, reason }],
  ["Give a value of type int", { table: "db.t", partition: { day: "one" }, reason }],
  ["has no partition keys", { table: "db.flat", partition: { day: "1" }, reason }],
  ["no pattern", { table: "db.later", partition: { dt: "2026-*" }, reason }],
  ["no pattern", { table: "db.*", reason }],
  ["not an S3 location", { location: "b/t", reason }],
  ["is in the past. It is now 2026-12-01T12:00:00Z", { all: true, reason, until: "2026-12-01" }],
  ["is in the past", { all: true, reason, until: "0d" }],
  ["unclear", { all: true, reason, until: "6M" }],
  ["unclear", { all: true, reason, until: 90 }],
  ["not a clear, valid time", { all: true, reason, until: "2027-02-30" }],
  ["There is no hold", { release: "h-000000000000" }],
  ["two calls", { release: "h-000000000000", all: true }],
  ["not a field here", { all: true, reason, force: true }],
])("a bad request is refused with %j, and nothing is written (%#)", async (cause, payload) => {
  const lake = await open();
  lake.table({ name: "flat", keys: [] });
  await expect(lake.hold(payload)).rejects.toMatchObject({ name: "InputError", message: saying(cause) });
  expect(lake.writes()).toEqual([]);
});

describe("a hold on nothing is placed, with a warning", () => {
  test.each([
    [{ database: "other" }, "no database other"],
    [{ table: "db.later", partition: { dt: "1" } }, "no table db.later"],
    [{ table: "db.t", partition: { day: "2" } }, "No partition of db.t matches"],
    [{ location: "s3://b/t/day=0" }, "Nothing is stored at s3://b/t/day=0/"],
    [{ location: "s3://missing/t" }, "Nothing is stored"],
    [{ location: "s3a://b//t/day=01" }, undefined],
    [{ location: "s3://b/t/day=01/f" }, undefined],
    [{ database: "db" }, undefined],
  ])("%j: %s", async (scope, warning) => {
    const lake = await open();
    expect((await lake.hold({ ...scope, reason })).warnings).toEqual(warning && [saying(warning)]);
    expect(await lake.inForce()).toHaveLength(1);
  });

  test("a role with no right in the lake judges a location by the catalog and the scratch roots", async () => {
    const lake = await open({ SCRATCH_ROOTS: "s3://b/tmp" });
    lake.deny("ListObjectsV2", ({ Bucket }) => Bucket === "b");
    const warningsFor = async (location) => (await lake.hold({ location, reason })).warnings;
    expect(await warningsFor("s3://b/t")).toBeUndefined();
    expect(await warningsFor("s3://b/tmp")).toBeUndefined();
    expect(await warningsFor("s3://b/t/day=0")).toEqual([saying("no folder whose name only starts the same way")]);
    expect(await warningsFor("s3://b/u")).toEqual([saying("No table's location")]);
  });
});

describe("a name that stands for other tables", () => {
  async function openLinks() {
    const lake = await open();
    const database = (DatabaseInput) => lake.sandbox.call("CreateDatabase", { DatabaseInput });
    const table = (TableInput) => lake.sandbox.call("CreateTable", { DatabaseName: "mart", TableInput });
    const { CatalogId } = lake.sandbox.call("GetDatabase", { Name: "db" }).Database;
    for (const Name of ["mart", "empty"]) database({ Name });
    database({ Name: "alias", TargetDatabase: { CatalogId, DatabaseName: "db" } });
    database({ Name: "shared", TargetDatabase: { CatalogId: "999999999999", DatabaseName: "db" } });
    table({ Name: "view", TableType: "VIRTUAL_VIEW" });
    table({ Name: "link", TargetTable: { CatalogId, DatabaseName: "db", Name: "t" } });
    table({ Name: "far", TargetTable: { CatalogId: "999999999999", DatabaseName: "db", Name: "t" } });
    return lake;
  }

  test.each([
    [
      { table: "mart.link", partition: { day: "1" } },
      { table: "db.t", partition: { day: "1" } },
      "follows a resource link",
    ],
    [{ table: "alias.t" }, { table: "db.t" }, "follows a resource link"],
    [{ database: "alias" }, { database: "db" }, "follows a resource link"],
    [{ table: "mart.view" }, { table: "mart.view" }, "is not held: mart.view."],
    [{ table: "mart.far" }, { table: "mart.far" }, "is not held: mart.far."],
    [{ database: "shared" }, { database: "shared" }, "is not held: shared."],
    [{ database: "mart" }, { database: "mart" }, "is not held: mart.far, mart.link, mart.view."],
    [{ database: "empty" }, { database: "empty" }, "has no tables today"],
  ])("%j holds %j, with a warning", async (scope, held, warning) => {
    const lake = await openLinks();
    expect((await lake.hold({ ...scope, reason })).warnings).toEqual([saying(warning)]);
    expect(await lake.inForce()).toMatchObject([held]);
  });
});

test("a catalog that cannot be read stops neither a pause nor a hold", async () => {
  const lake = await open();
  for (const operation of ["GetDatabase", "GetDatabases", "GetTable", "GetTables"]) lake.deny(operation);
  expect((await lake.hold({ all: true, reason })).warnings).toBeUndefined();
  expect((await lake.hold({ table: "db.t", reason })).warnings).toEqual([saying("by name alone")]);
  expect(await lake.inForce()).toHaveLength(2);
});

test("a damaged hold is listed as such, and can be released", async () => {
  const lake = await open();
  const [{ id }] = (await lake.hold({ table: "db.t", reason })).holds;
  lake.sandbox.s3.put("state", lake.sandbox.s3.keys("state")[0], "{");
  expect(await lake.inForce()).toMatchObject([{ id, unreadable: true, reason: saying("Everything is held") }]);
  await lake.hold({ release: id });
  expect(await lake.inForce()).toEqual([]);
});

test("a dry run places nothing, and says so if it was the setting's doing", async () => {
  const lake = await open();
  expect((await lake.hold({ all: true, reason, dryRun: true })).warnings).toBeUndefined();
  const { code, out } = await lake.tk("pause --reason x", { settings: { DRY_RUN: "true" } });
  expect(code).toBe(1);
  expect(out).toEqual(saying("No hold was placed"));
  expect(lake.writes()).toEqual([]);
});
