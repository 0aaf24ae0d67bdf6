import { expect, test } from "vitest";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { DAY, HOUR, MINUTE, pad, times } from "../support/lake.js";
import { like, markerBody, openScratch, reasonsIn, sumOf } from "./scratch-lake.js";

const OLD = 3 * DAY;
const LEASE = "tk/leases/db.t.json";

/** With the table `db.t` at s3://b/t, which has not opted in to discovery. */
async function openStaging({ properties, ...table } = {}, settings = {}) {
  const all = { SCRATCH_ROOTS: "", STAGING_LOCATIONS: "s3://b/t/", STAGING_MAX_IDLE: "1d", ...settings };
  const lake = await openScratch(all, "t/");
  return { ...lake, t: lake.table({ ...table, properties: { "discover.partitions": undefined, ...properties } }) };
}

test("an idle staging directory goes, while one with a new file or a new upload stays whole", async () => {
  const lake = await openStaging();
  const staying = [".hive-staging_hive_y/-ext-10000/p", "_temporary/0/p"];
  lake.put([".hive-staging_hive_x/-ext-10000/p", ...staying], OLD);
  lake.put(".hive-staging_hive_y/z", 5 * MINUTE);
  lake.upload(".hive-staging_hive_x/big", OLD);
  lake.upload("_temporary/0/big", MINUTE);
  const report = await lake.cleanOverHttp();
  expect(lake.keys()).toEqual([...staying, ".hive-staging_hive_y/z"].sort());
  expect(lake.sandbox.s3.uploads("b")).toMatchObject([{ key: "t/_temporary/0/big" }]);
  expect(report.tables).toMatchObject([{ table: "db.t", outcome: "done", removed: 1, inUse: 2, objects: 1, bytes: 1 }]);
  expect(report.sessions).toEqual({ inUse: 0, skipped: 0, removed: 0 });
});

const STAGING = [
  ".hive-staging_hive_1",
  ".spark-staging-1",
  "_temporary",
  "__magic",
  "__magic_job-1",
  ".emrfs_staging_0",
];
const OTHERS = [
  ...["0", "A", "part-0", "_SUCCESS", "_temporary", "_temporary_$folder$", ".hive-staging_file", "_temporary2/f"],
  ...["_Temporary/f", "x_temporary/f", ".hive-staging/f", "_delta_log/0.json", "_delta_log/_temporary/f"],
  ...[".hoodie/.temp/f", ".hoodie/__magic/f", "_spark_metadata/0", ".part-0-0.inprogress.1", "_part-0-0_tmp_1"],
  ...["__magic_id=1/f", "backup/_temporary/f"],
];

test.each([1000, 3, 1])(
  "in pages of %i, it finds just the engines' names, at the root and in partitions",
  async (most) => {
    const lake = await openStaging({ keys: ["y", "m"] });
    lake.shortPages(most);
    const everywhere = (names) => ["", "y=1/", "y=1/m=1/", "y=1/m=10/"].flatMap((at) => names.map((name) => at + name));
    lake.put(everywhere(OTHERS), OLD);
    const before = lake.keys();
    lake.put(everywhere(STAGING.map((name) => `${name}/0/f`)), OLD);
    expect(await lake.clean()).toMatchObject({ totals: { done: 1 }, removed: 24 });
    expect(lake.keys()).toEqual(before);
  },
);

const template = { "storage.location.template": "s3://b/t/${dt}/" };
test.each([
  ["has no partition keys", { keys: [] }, ""],
  ["is in Delta format", { keys: [], properties: { table_type: "delta" } }, ""],
  ["has a template", { properties: template }, "2026/"],
  ["has a template and a null value", { properties: template }, "__HIVE_DEFAULT_PARTITION__/"],
  ["has a partition at a custom location", {}, "custom/x/"],
])("a table that %s is cleared too", async (_, table, at) => {
  const lake = await openStaging(table);
  if (at.startsWith("custom")) lake.t.add("1", at);
  lake.put([`${at}_temporary/f`, `${at}part-0`], OLD);
  await lake.clean();
  expect(lake.keys()).toEqual([`${at}part-0`]);
});

test("large partitions and logs are not listed to their ends", async () => {
  const lake = await openStaging();
  lake.shortPages(10);
  const folders = ["_delta_log/", "dt=1/", "dt=2/part-", "dt=2/_spark_metadata/"];
  lake.put([...folders.flatMap((start) => times(200, (at) => start + pad(at, 3))), "dt=2/_temporary/f"], OLD);
  const report = await lake.clean();
  const lists = lake.sandbox.requests.filter(
    ({ operation, input }) => operation === "ListObjectsV2" && input.Bucket === "b",
  );
  expect(report.removed).toBe(1);
  expect(lists.length).toBe(8);
});

test.each([
  ["a partition", (lake) => lake.t.add("1", "_temporary/0"), /A partition is registered at/],
  [
    "a table",
    (lake) => lake.table({ name: "u", location: "s3://b/t/_temporary" }),
    /The table db.u is located inside this directory/,
  ],
  ["the state", (lake) => Object.assign(lake.settings, { STATE_LOCATION: "s3://b/t/_temporary/tk/" }), /STATE_LOC/],
])("a staging directory that holds %s is kept and reported", async (_, arrange, reason) => {
  const lake = await openStaging({}, { TABLE_PATTERN: "t", DRY_RUN: "true" });
  arrange(lake);
  lake.put("_temporary/0/f", OLD);
  expect(reasonsIn(await lake.clean())).toEqual({ "s3://b/t/_temporary/": like(reason) });
  await lake.clean({}, { settings: { DRY_RUN: "false" } });
  expect(lake.keys()).toContain("_temporary/0/f");
});

test.each([
  ["no staging location is set", {}, { STAGING_LOCATIONS: "" }],
  ["the table is outside them", {}, { STAGING_LOCATIONS: "s3://b/t2/,s3://b/t/dt=1/" }],
  ["the table is outside the patterns", {}, { TABLE_PATTERN: "u" }],
  ["the idle time is the default week", {}, { STAGING_MAX_IDLE: "" }],
  ["a tablekeeper property is mistyped", { properties: { "tablekeeper.keep": "true" } }, {}],
  ["Lake Formation governs the table", { type: "GOVERNED" }, {}],
])("nothing goes if %s", async (_, table, settings) => {
  const lake = await openStaging(table, settings);
  lake.put("dt=1/_temporary/f", OLD);
  await lake.clean();
  expect(lake.keys()).toHaveLength(1);
});

test("nothing goes in a dry run, in a run for one holder, or if the catalog cannot be read", async () => {
  const lake = await openStaging();
  lake.put("_temporary/f", OLD);
  const changes = [{ action: "removed", location: "s3://b/t/_temporary/", objects: 1, bytes: 1 }];
  expect((await lake.clean({ dryRun: true })).tables).toMatchObject([{ changes }]);
  await lake.clean({ holder: "h", force: true });
  expect(lake.writes()).toEqual([]);
  lake.table({ database: "hidden", name: "u" });
  const when = ({ DatabaseName }) => DatabaseName === "hidden";
  lake.sandbox.fail("GetTables", new ServiceError("AccessDeniedException", 400), { when });
  expect((await lake.clean({}, { settings: { DATABASE_PATTERN: "db" } })).totals).toEqual({ failed: 1 });
  expect(lake.keys()).toHaveLength(1);
});

test("a table is listed at most daily, and one with nothing to clear takes no lease", async () => {
  const lake = await openStaging();
  await lake.clean();
  expect(lake.sandbox.s3.text("state", LEASE)).toBeUndefined();
  lake.put("_temporary/f", OLD);
  lake.sandbox.advance(23 * HOUR);
  const early = await lake.clean();
  expect(early.tables[0].reason).toEqual(like(/next due at 2026-12-02T12/));
  expect(early.requests.ListObjectsV2).toBeUndefined();
  lake.sandbox.advance(HOUR);
  expect((await lake.clean()).removed).toBe(1);
});

test("a held table is left to the next run, but a job that came and went during the listing is no obstacle", async () => {
  const lake = await openStaging();
  lake.put("_temporary/f", OLD);
  lake.sandbox.s3.put("state", LEASE, markerBody());
  expect((await lake.clean()).totals).toEqual({ skipped: 1 });
  expect(lake.keys().length).toBe(1);
  lake.sandbox.advance(HOUR);
  lake.before("ListObjectsV2", () => lake.sandbox.s3.put("state", LEASE, markerBody({ state: "released" })));
  expect((await lake.clean()).totals).toEqual({ done: 1 });
  expect(lake.keys()).toEqual([]);
});

test("a job that starts in a directory just after it was judged idle loses nothing", async () => {
  const lake = await openStaging();
  lake.put("_temporary/0/old", OLD);
  lake.before("PutObject", () => lake.put("_temporary/0/new"));
  expect((await lake.clean()).removed).toBe(0);
  expect(lake.keys().length).toBe(2);
});

test("a denied key fails the table and stops no other directory", async () => {
  const lake = await openStaging();
  lake.sandbox.s3.createBucket("b", { versioned: true });
  lake.put(["dt=1/_temporary/f", "dt=2/_temporary/f"], OLD);
  lake.protect("dt=1/_temporary/f");
  const report = await lake.clean();
  expect(report.tables).toMatchObject([{ outcome: "failed", removed: 1, warnings: [like(/lifecycle rule/)] }]);
  expect(lake.keys()).toEqual(["dt=1/_temporary/f"]);
  expect(Object.keys(reasonsIn(report))).toEqual(["s3://b/t/dt=1/_temporary/"]);
});

test("a busy table and a directory that are each too large for one invocation converge, with no day's wait", async () => {
  const lake = await openStaging();
  lake.shortPages(2);
  lake.put(
    times(200, (day) => `dt=${pad(day, 3)}/f`),
    OLD,
  );
  const before = lake.keys();
  lake.put(["dt=199/_temporary/f", ...times(200, (at) => `dt=100/_temporary/${at}`)], OLD);
  lake.sandbox.intercept(({ operation }, next) => {
    const isHeld = lake.sandbox.s3.text("state", LEASE)?.includes('"held"');
    if (operation === "ListObjectsV2" && !isHeld)
      lake.sandbox.s3.put("state", LEASE, markerBody({ state: "released" }));
    return next();
  });
  const reports = await lake.untilComplete(80);
  expect(lake.keys()).toEqual(before);
  expect(sumOf(reports, "objects")).toBe(201);
  expect(sumOf(reports, "removed")).toBe(2);
  expect(reports.length).toBeGreaterThan(4);
});
