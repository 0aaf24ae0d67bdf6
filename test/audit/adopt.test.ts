import { expect, test } from "vitest";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { NOT_OPTED_IN, openAudit, PERIOD, PURGE, putOnTime, TEMPLATE, TIMESTAMP } from "./lake.js";

const DELETING = { PURGE_LOCATIONS: "s3://b/", PURGE_DELAY: "0" };
const inherited = (lake, { properties, ...options } = {}) => {
  const keys = ["dt=2026-01-01/f", "dt=2026-11-30/f"];
  const table = lake.table({ ...options, properties: { ...NOT_OPTED_IN, ...properties } }).put(keys);
  if (table.name === "db.t") putOnTime(lake, ...keys);
  return table;
};
const says = (answer) => ({ tty: true, answer: ({ stdin }) => stdin.write(`${answer}\n`) });
const runTimers = async (lake) => ({ ...(await lake.discover()), ...(await lake.expire()) });

test("it sets the suggestions and a period, foretells the first run, and changes nothing else, once", async () => {
  const lake = await openAudit();
  const more = { Owner: "etl", Description: "Orders", Retention: 3, LastAccessTime: new Date(1_700_000_000_000) };
  const table = lake.table({ properties: { ...NOT_OPTED_IN, comment: "kept" }, more });
  putOnTime(lake, "2026-01-01/f", "2026-11-29/f", "2026-11-30/f");
  table.add("2026-11-01", "2026-11-01");
  const before = lake.definitionOf();
  const properties = {
    "discover.partitions": "true",
    [TEMPLATE]: "s3://b/t/${dt}/",
    [TIMESTAMP]: "${dt}",
    [PERIOD]: "90d",
  };
  const { tables } = await lake.json("adopt db.* --retain 90days --yes", { settings: { STATE_LOCATION: undefined } });
  expect(tables).toEqual([
    {
      table: "db.t",
      outcome: "adopted",
      properties,
      firstRun: { add: 3, drop: 1, expire: 1, purges: false },
      partitions: 3,
    },
  ]);
  const after = { ...before, Parameters: { comment: "kept", ...properties }, VersionId: "1" };
  expect(lake.definitionOf()).toEqual(after);
  expect((await lake.json("adopt db.* --retain 90d --yes")).tables).toMatchObject([
    { outcome: "unchanged", properties: {} },
  ]);
  expect(lake.definitionOf()).toEqual(after);
  expect(await runTimers(lake)).toMatchObject({ added: 3, dropped: 1, expired: 1, purged: 0 });
});

test("it shows its plan and asks, and only a yes changes a table", async () => {
  const lake = await openAudit();
  inherited(lake);
  expect(await lake.tk("adopt db.t")).toMatchObject({ code: 2, err: expect.stringContaining("Pass --yes") });
  expect(await lake.tk("adopt db.t", says("n"))).toMatchObject({
    code: 1,
    err: expect.stringMatching(/\+ discover.partitions=true.*would add 2, drop 0 and expire 0.*of 1 table\?/s),
  });
  expect((await lake.json("adopt db.t --dry-run --yes")).tables[0].outcome).toBe("planned");
  await lake.tk("adopt db.t --yes", { settings: { DRY_RUN: "true" } });
  expect(lake.definitionOf().VersionId).toBe("0");
  expect(await lake.tk("adopt db.t", says("y"))).toMatchObject({ code: 0, out: "In all: 1 adopted.\n" });
  expect(lake.definitionOf().VersionId).toBe("1");
});

test("it replaces only what was asked for, under any spelling", async () => {
  const lake = await openAudit();
  inherited(lake, { properties: { [TIMESTAMP]: "${dt} 00", "Partition.Retention.Period": "400d" } });
  await lake.tk("adopt db.t --yes");
  expect(lake.definitionOf().Parameters).toMatchObject({
    [TIMESTAMP]: "${dt} 00",
    "Partition.Retention.Period": "400d",
  });
  expect((await lake.tk("adopt db.t --yes --retain 30d")).out).toContain(`~ ${PERIOD}=30d (was 400d)`);
  expect(lake.definitionOf().Parameters).toEqual({
    "discover.partitions": "true",
    [TIMESTAMP]: "${dt} 00",
    [PERIOD]: "30d",
  });
});

test.each([
  [
    "a managed table",
    { type: "MANAGED_TABLE" },
    { outcome: "adopted", properties: { [PURGE]: "false", [PERIOD]: "30d" } },
  ],
  ["a table with EXTERNAL=FALSE", { properties: { EXTERNAL: "FALSE" } }, { properties: { [PURGE]: "false" } }],
  [
    "a table that asks for a purge",
    { properties: { [PURGE]: "true" } },
    { warnings: [expect.stringContaining(`not given ${PERIOD}`)] },
  ],
  [
    "one that has an idle period too",
    { properties: { [PURGE]: "true", [PERIOD]: "1d" } },
    { outcome: "skipped", code: "wouldStartPurging" },
  ],
  [
    "one that purges by the time of creation",
    { properties: { [PURGE]: "true", [PERIOD]: "30d", "discover.partitions": "true" } },
    { outcome: "unchanged", warnings: [expect.stringContaining(`not given ${TIMESTAMP}`)] },
  ],
])("%s loses data only after --purge", async (_, options, expected) => {
  const lake = await openAudit(DELETING);
  const table = inherited(lake, options);
  expect((await lake.json("adopt db.t --retain 30d --yes")).tables).toMatchObject([expected]);
  await lake.discover();
  await lake.expire();
  expect(table.keys()).toHaveLength(2);
  putOnTime(lake, "dt=2026-02-02/f");
  expect((await lake.tk("adopt db.t --retain 30d --purge --yes")).out).toContain("Data that expires is DELETED");
  await runTimers(lake);
  expect(table.keys()).not.toContain("dt=2026-02-02/f");
});

test("each table that it leaves is named with the reason", async () => {
  const lake = await openAudit();
  inherited(lake, { name: "ice", properties: { table_type: "ICEBERG" } });
  inherited(lake, { name: "view", type: "VIRTUAL_VIEW" });
  inherited(lake, { name: "flat", keys: [] });
  inherited(lake, { name: "out", properties: { "discover.partitions": "false" } });
  for (const name of ["unlisted", "unwritable", "t"]) inherited(lake, { name });
  lake.deny("ListObjectsV2", ({ Prefix }) => Prefix === "unlisted/");
  lake.deny("UpdateTable", ({ TableInput }) => TableInput.Name === "unwritable");
  const { code, out } = await lake.tk("adopt * --yes --json");
  expect(JSON.parse(out).tables.map(({ table, outcome, code }) => `${table} ${outcome} ${code}`)).toEqual([
    ...[
      "db.flat skipped unpartitioned",
      "db.ice skipped tableFormat",
      "db.out skipped optedOut",
      "db.t adopted undefined",
    ],
    ...["db.unlisted failed awsDenied", "db.unwritable failed awsDenied", "db.view skipped view"],
  ]);
  expect(code).toBe(1);
});

test("a change made between its read and its write is kept", async () => {
  const lake = await openAudit();
  const table = inherited(lake);
  const StorageDescriptor = { Location: "s3://b/t", Columns: [{ Name: "added", Type: "int" }] };
  const stop = lake.sandbox.intercept(({ operation }, next) => {
    if (operation !== "UpdateTable") return next();
    stop();
    table.set({ theirs: "1" }, { StorageDescriptor });
    return next();
  });
  expect((await lake.tk("adopt db.t --yes")).code).toBe(0);
  expect(lake.definitionOf()).toMatchObject({
    StorageDescriptor,
    Parameters: { theirs: "1", "discover.partitions": "true" },
  });
});

test("a table that asks for a purge while the question is open is left alone", async () => {
  const lake = await openAudit();
  const table = inherited(lake);
  const answer = ({ stdin }) => table.set({ [PURGE]: "true" }) && stdin.write("y\n");
  expect(await lake.tk("adopt db.t --retain 1d", { tty: true, answer })).toMatchObject({
    code: 1,
    out: expect.stringContaining("after the preview"),
  });
  expect(lake.definitionOf().Parameters).toEqual({ [PURGE]: "true" });
});

test("a write whose reply is lost is not made twice", async () => {
  const lake = await openAudit();
  inherited(lake);
  lake.sandbox.intercept(async ({ operation }, next) => {
    const output = await next();
    if (operation === "UpdateTable") throw new ServiceError("InternalServiceException", 500);
    return output;
  });
  expect((await lake.json("adopt db.t --yes")).tables[0].outcome).toBe("adopted");
  expect(lake.definitionOf().VersionId).toBe("1");
});

test("a table with a registered schema can be adopted", async () => {
  const lake = await openAudit();
  const SchemaReference = { SchemaVersionId: "0a1b2c3d-0000-4000-8000-000000000000" };
  inherited(lake, {
    more: { StorageDescriptor: { Location: "s3://b/t", SchemaReference, Columns: [{ Name: "id", Type: "int" }] } },
  });
  expect((await lake.json("adopt db.t --yes")).tables[0].outcome).toBe("adopted");
  expect(lake.definitionOf().StorageDescriptor).toMatchObject({ SchemaReference });
});

test("--sql prints statements in which names stay names, and writes nothing", async () => {
  const lake = await openAudit();
  lake.table({ name: "a`b", location: "s3://b/it's", properties: NOT_OPTED_IN }).put("x/f");
  lake.table({ name: "flat", keys: [] });
  lake.table({ name: "by_name", keys: ["name"], location: "s3://b/it's", properties: NOT_OPTED_IN });
  const { out, err } = await lake.tk("adopt * --sql");
  expect(out.split("\n").slice(1)).toEqual([
    ...["ALTER TABLE `db`.`a``b` SET TBLPROPERTIES (", "  'discover.partitions' = 'true'", ");"],
    ...["ALTER TABLE `db`.`by_name` SET TBLPROPERTIES (", "  'discover.partitions' = 'true',"],
    ...["  'storage.location.template' = 's3://b/it\\'s/${name}/'", ");", ""],
  ]);
  expect(err).toMatch(/db.flat +skipped/);
  expect(lake.sandbox.counts.UpdateTable).toBeUndefined();
});

test.each([
  ["adopt db.t --retain 30", /not a clear period/],
  ["adopt db.t --retain 6m", /not a clear period/],
  ["adopt db.t --retain 2d", /under TABLEKEEPER_MIN_RETENTION/],
  ["adopt db.other --region eu-north-1", /No table matches "db.other" in eu-north-1/],
  ["adopt", /missing required argument/],
])("%s is refused", async (line, message) => {
  const lake = await openAudit({ MIN_RETENTION: "7d" });
  inherited(lake);
  expect(await lake.tk(`${line} --yes`)).toMatchObject({ code: 2, err: expect.stringMatching(message) });
});
