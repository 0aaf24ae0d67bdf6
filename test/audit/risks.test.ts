import { expect, test } from "vitest";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { dayAgo, fileOf } from "../policy/lake.js";
import { DAY, HOUR, NOW, pad, times } from "../support/lake.js";
import { auditedTable, codesOf, lakeWith, NOT_OPTED_IN, openAudit, PERIOD, TEMPLATE, TIMESTAMP } from "./lake.js";

const GB = 2 ** 30;
const DATED = { [TIMESTAMP]: "${dt}" };
const finding = (table, wanted) => table.findings.find(({ code }) => code === wanted);

test("folders outside a projection's enum, range or digits are a high finding, and unqueryable", async () => {
  const lake = await openAudit();
  const properties = {
    "projection.enabled": "true",
    ...{ "projection.region.type": "enum", "projection.region.values": "eu,us" },
    ...{ "projection.dt.type": "date", "projection.dt.format": "yyyy-MM-dd", "projection.dt.range": "2026-11-01,NOW" },
    ...{ "projection.h.type": "integer", "projection.h.range": "0,23", "projection.h.digits": "2" },
  };
  const table = lake.table({ keys: ["region", "dt", "h"], properties });
  table.put("region=eu/dt=2026-11-01/h=00/f", "region=us/dt=2026-12-01/h=23/f");
  expect(await lake.audited()).toMatchObject({ unqueryableBytes: 0 });
  table.put("region=ap/dt=2026-11-02/h=00/f", "region=eu/dt=2026-10-31/h=00/f", "region=eu/dt=2026-11-02/h=24/f");
  const audited = await lake.audited();
  expect(finding(audited, "outsideProjection")).toMatchObject({
    severity: "high",
    text: expect.stringMatching(/3 files .* dt or h or region/),
  });
  expect(audited.unqueryableBytes).toBe(3);
});

test("a range that hides expired days from Athena is no fault", async () => {
  const projection = { "projection.dt.type": "date", "projection.dt.format": "yyyy-MM-dd" };
  const properties = { "projection.enabled": "true", ...projection, "projection.dt.range": "NOW-30DAYS,NOW" };
  const lake = await lakeWith([dayAgo(40), dayAgo(1)], { ...properties, ...DATED });
  expect(codesOf(await lake.audited())).toContain("outsideProjection");
  lake.t.set({ [PERIOD]: "30d" });
  expect(codesOf(await lake.audited())).not.toContain("outsideProjection");
});

test("archived files are unqueryable", async () => {
  const lake = await lakeWith(["1"], {}, { storageClass: "DEEP_ARCHIVE" });
  expect(await lake.audited()).toMatchObject({
    unqueryableBytes: 1,
    findings: [{ code: "archived", severity: "high" }],
  });
});

test("a serde path that is another folder is named, with what lies there", async () => {
  const lake = await lakeWith([]);
  const withPath = (path) =>
    lake.t.set({}, { StorageDescriptor: { Location: "s3://b/t", SerdeInfo: { Parameters: { path } } } });
  withPath("s3a://b/t/");
  expect(codesOf(await lake.audited())).toEqual([]);
  withPath("s3://b/old");
  lake.sandbox.s3.put("b", "old/f");
  expect((await lake.audited()).findings).toMatchObject([
    { code: "otherPath", text: expect.stringContaining("s3://b/old/, which contains 1 object") },
  ]);
});

const rule = (more) => ({ ID: "r", Status: "Enabled", Filter: { Prefix: "t/" }, ...more });
const WEEK = { Expiration: { Days: 7 } };

test.each([
  ["deletes after a week", rule(WEEK), "high"],
  ["covers the whole bucket", rule({ ...WEEK, Filter: {} }), "high"],
  ["archives after a month", rule({ Transitions: [{ Days: 30, StorageClass: "GLACIER" }] }), "high"],
  ["goes by a tag", rule({ ...WEEK, Filter: { Tag: { Key: "k", Value: "v" } } }), "low"],
  ["waits for the period", rule({ Expiration: { Days: 90 } }), undefined],
  ["is disabled", rule({ ...WEEK, Status: "Disabled" }), undefined],
  ["is for another prefix", rule({ ...WEEK, Filter: { Prefix: "t2/" } }), undefined],
  ["is for staging", rule({ ...WEEK, Filter: { Prefix: "t/_temporary/" } }), undefined],
  ["moves to a class that Athena reads", rule({ Transitions: [{ Days: 30, StorageClass: "GLACIER_IR" }] }), undefined],
])("under a period of 90 days, a lifecycle rule that %s", async (_, lifecycle, severity) => {
  const lake = await lakeWith(["1"], { [PERIOD]: "90d" });
  lake.sandbox.s3.bucket("b").lifecycle = [lifecycle];
  expect(finding(await lake.audited(), "lifecycleConflict")?.severity).toBe(severity);
});

test("doctor, policy plan and hold warn of such a rule too, and so does the audit of a held table", async () => {
  const lake = await lakeWith(["1"]);
  lake.sandbox.s3.bucket("b").lifecycle = [rule(WEEK)];
  const said = 'The lifecycle rule "r" of the bucket b deletes objects under s3://b/t/ after 7 days';
  expect(codesOf(await lake.audited())).toEqual([]);
  expect((await lake.tk(`policy plan ${fileOf({ name: "n", tables: "db.t", retain: "forever" })}`)).out).toContain(
    said,
  );
  expect(await lake.tk("hold db.t --reason case")).toMatchObject({ code: 0, out: expect.stringContaining(said) });
  expect(codesOf(await lake.audited())).toEqual(["lifecycleConflict"]);
  lake.t.set({ [PERIOD]: "90d" });
  expect((await lake.tk("doctor --dry-run")).out).toContain(said);
});

const days = (from, to, isKept = (_date) => true) =>
  times(from - to + 1, (at) => dayAgo(from - at)).filter((day) => isKept(new Date(day)));
const isWeekday = (date) => date.getUTCDay() % 6 !== 0;
const without = (all, ...some) => all.filter((value) => !some.includes(value));
const hours = times(24 * 20, (at) => new Date(NOW - (at + 1) * HOUR).toISOString().slice(0, 13).replace("T", "-"));

test.each([
  ["five years of weekdays", days(1825, 1, isWeekday), []],
  [
    "the same without three days",
    without(days(1825, 1, isWeekday), "2022-01-07", "2022-01-10", "2026-11-10"),
    [
      ["2022-01-07", "2022-01-10", 2],
      ["2026-11-10", "2026-11-10", 1],
    ],
  ],
  ["months that are dated the 1st", times(23, (at) => `${2025 + Math.floor(at / 12)}-${pad((at % 12) + 1)}-01`), []],
  [
    "the same without a month",
    times(11, (at) => `2026-${pad(at + 1)}-01`).toSpliced(4, 1),
    [["2026-05", "2026-05", 1]],
  ],
  [
    "four months, of which February is one",
    ["01", "02", "03", "05"].map((month) => `2026-${month}-01`),
    [["2026-04", "2026-04", 1]],
  ],
  ["Mondays", days(400, 1, (date) => date.getUTCDay() === 1), []],
  [
    "a stray day in 2020 and a gap of five days",
    ["2020-03-01", ...days(60, 21), ...days(15, 1)],
    [[dayAgo(20), dayAgo(16), 5]],
  ],
  ["hours", without(hours, "2026-11-20-03", "2026-11-20-04"), [["2026-11-20 03:00", "2026-11-20 04:00", 2]]],
  ["office hours", hours.filter((hour) => Number(hour.slice(-2)) >= 8 && Number(hour.slice(-2)) < 18), []],
  ["a table that is written now and then", [400, 399, 310, 200, 187, 90, 31, 2].map(dayAgo), []],
])("the gaps of %s", async (_, values, gaps) => {
  const audited = await (await lakeWith(values, DATED)).audited();
  expect(audited.gaps?.map(({ from, to, count }) => [from, to, count]) ?? []).toEqual(gaps);
  expect(codesOf(audited)).toEqual(gaps.length > 0 ? ["gaps"] : []);
  const total = gaps.reduce((sum, [, , count]) => sum + count, 0);
  if (gaps.length > 0) expect(audited.findings[0].text).toMatch(new RegExp(` ${total} .* is ${gaps[0][0]}`));
});

test.each([
  ["a daily table whose last day is five months ago", days(200, 150), ["stopped"]],
  ["a daily table that is three days behind", days(60, 3), []],
  ["a monthly table whose last month is October", times(10, (at) => `2026-${pad(at + 1)}`), []],
])("%s", async (_, values, codes) => {
  expect(codesOf(await (await lakeWith(values, DATED)).audited())).toEqual(codes);
});

test("costs go by storage class, and a saving leaves out what an early deletion is billed", async () => {
  const lake = await lakeWith([dayAgo(1)], { ...DATED, "tablekeeper.owner": "ads" }, { listedSize: 100 * GB });
  const add = (age, listed) => {
    lake.sandbox.s3.put("b", `t/dt=${dayAgo(age)}/f`, "x", {
      listedSize: 100 * GB,
      lastModified: NOW - age * DAY,
      ...listed,
    });
    lake.t.add(dayAgo(age), `dt=${dayAgo(age)}`);
  };
  add(100, { storageClass: "STANDARD_IA" });
  add(75, { storageClass: "GLACIER_IR" });
  lake.sandbox.s3.put("b", "lost/f", "x", { listedSize: 10 * GB });
  const { tables, totals, costs, orphans } = await lake.audit({ period: "30d", orphans: "s3://b/" });
  const amounts = {
    monthlyCost: expect.closeTo(2.3 + 1.25 + 0.4),
    expiringBytes: 200 * GB,
    monthlySaving: expect.closeTo(1.25 + 0.2),
  };
  expect(tables[0]).toMatchObject(amounts);
  expect(totals).toMatchObject(amounts);
  const { monthlyCost } = amounts;
  expect(costs).toEqual({ databases: [{ name: "db", monthlyCost }], owners: [{ name: "ads", monthlyCost }] });
  expect(orphans).toMatchObject([{ monthlyCost: expect.closeTo(0.23) }]);
});

test("old versions that no rule removes, stale uploads and small files are waste", async () => {
  const lake = await lakeWith(["1"]);
  const bucket = lake.sandbox.s3.bucket("b");
  bucket.versioning = "Enabled";
  for (const _ of [1, 2]) lake.sandbox.s3.put("b", "t/dt=1/big", "x", { listedSize: 100 * GB });
  lake.sandbox.call("CreateMultipartUpload", { Bucket: "b", Key: "t/dt=1/part" });
  lake.t.put(times(1000, (at) => `dt=1/${at}`));
  expect(codesOf(await lake.audited())).toEqual(["oldVersions", "smallFiles"]);
  expect(finding(await lake.audited(), "oldVersions").monthlySaving).toBeCloseTo(2.3);
  lake.sandbox.advance(8 * DAY);
  bucket.lifecycle = [rule({ NoncurrentVersionExpiration: { NoncurrentDays: 30 } })];
  expect(await lake.audited()).toMatchObject({
    oldVersionBytes: 100 * GB,
    findings: [{ code: "staleUploads" }, { code: "smallFiles" }],
  });
});

test("with only the right to list objects, the audit is whole, and says what it could not count", async () => {
  const lake = await lakeWith(["1"], { [PERIOD]: "90d" });
  for (const operation of ["GetBucketVersioning", "GetBucketLifecycleConfiguration", "ListMultipartUploads"])
    lake.deny(operation);
  expect(await lake.audit()).toMatchObject({
    complete: true,
    totals: { bytes: 1, oldVersionBytes: null },
    tables: [{ findings: [], oldVersionBytes: null }],
    unchecked: [{ code: "lifecycleUnknown" }, { code: "wasteUnknown" }, { code: "wasteUnknown" }],
  });
});

test("if S3 is denied the totals are unknown, and if one table is, they are marked as too low", async () => {
  const lake = await lakeWith(["1"]);
  lake.table({ name: "u" }).put("dt=1/f");
  lake.deny("ListObjectsV2", (input) => input.Prefix.startsWith("u/"));
  expect(await lake.audit()).toMatchObject({ totals: { bytes: 1 }, partialTotals: expect.arrayContaining(["bytes"]) });
  lake.deny("ListObjectsV2", (input) => input.Bucket === "b");
  expect((await lake.audit()).totals).toMatchObject({ partitions: 1, bytes: null, monthlyCost: null });
});

test("the keys' order gives the template, its folders count as unregistered, and adopt names the bare values", async () => {
  const lake = await openAudit();
  lake
    .table({ keys: ["account", "service", "region", "year", "month", "day"], properties: NOT_OPTED_IN })
    .put(
      times(
        29,
        (day) =>
          `${day % 2 ? "111" : "222"}/${day % 3 ? "s3" : "ec2"}/${day % 5 ? "eu" : "us"}/2026/11/${pad(day + 1)}/f`,
      ),
    )
    .put("processing-failed/s3/eu/2026/11/30/f");
  const template = "s3://b/t/${account}/${service}/${region}/${year}/${month}/${day}/";
  expect(await lake.audit()).toMatchObject({
    totals: { unregistered: 30 },
    tables: [{ suggested: { [TEMPLATE]: template } }],
  });
  expect((await lake.tk("adopt db.t")).err).toContain('new values of account: "processing-failed", "111", "222"');
});

test.each(["audit", "verify db.* --older-than 9999d", "adopt db.* --dry-run"])(
  "in %s, a throttled table fails alone",
  async (line) => {
    const lake = await lakeWith(["1"]);
    lake.table({ name: "u" });
    const when = (input) => input.Prefix?.startsWith("u/");
    lake.sandbox.fail("ListObjectsV2", new ServiceError("SlowDown", 503), { times: Number.POSITIVE_INFINITY, when });
    const { tables } = await lake.json(line, { settings: { AWS_MAX_ATTEMPTS: "2" } });
    const hasFailed = Object.fromEntries(tables.map((table) => [table.table, /throttl/.test(JSON.stringify(table))]));
    expect(hasFailed).toEqual({ "db.t": false, "db.u": true });
  },
);

test("Ctrl-C prints the tables that are done, marked incomplete, although S3 hangs", async () => {
  const lake = await lakeWith(["1"]);
  lake.table({ name: "u" });
  const auditing = lake.tk("audit --json");
  lake.sandbox.intercept(({ operation, input }, next) => {
    if (input.Prefix?.startsWith("u/")) return new Promise(() => {});
    // The comparison of columns is the last request for a table.
    if (operation === "BatchGetPartition") setTimeout(() => auditing.process.emit("SIGINT", "SIGINT"), 200);
    return next();
  });
  const { code, out } = await auditing;
  expect(JSON.parse(out)).toMatchObject({
    complete: false,
    tables: [{ table: "db.t" }],
    unchecked: [{ code: "auditInterrupted" }],
  });
  expect(code).toBe(130);
});

test("an unregistered table is listed in several ranges at once, and each object is counted once", async () => {
  const lake = await lakeWith([]);
  lake.t.put(times(12_000, (at) => `dt=${dayAgo(Math.floor(at / 20))}/${at}`));
  let [open, most] = [0, 0];
  lake.sandbox.intercept(async ({ operation }, next) => {
    if (operation !== "ListObjectsV2") return next();
    most = Math.max(most, ++open);
    await new Promise(setImmediate);
    open--;
    return next();
  });
  expect(await lake.audited()).toMatchObject({ objects: 12_000, unregistered: 600 });
  expect(most).toBeGreaterThan(3);
});

const expiring = (Prefix, Days) => [{ ID: "r", Status: "Enabled", Filter: { Prefix }, Expiration: { Days } }];

test("a partition outside the root is checked for archived files and for lifecycle rules", async () => {
  const lake = await lakeWith([dayAgo(2)], { ...DATED, [PERIOD]: "90d" });
  lake.sandbox.s3.put("b", "landing/x/f", "x", { storageClass: "DEEP_ARCHIVE" });
  lake.t.add(dayAgo(1), "s3://b/landing/x");
  lake.sandbox.s3.bucket("b").lifecycle = expiring("landing/", 7);
  const table = await auditedTable(lake);
  expect(finding(table, "archived").text).toContain("s3://b/landing/x/f");
  expect(finding(table, "lifecycleConflict").text).toContain("s3://b/landing/x/");
  expect(table.unqueryableBytes).toBe(1);
});

test.each([
  { value: "2026-11", prefix: "t/", days: 30, isConflict: true },
  { value: "2026-11", prefix: "t/", days: 60, isConflict: false },
  { value: "2026-11-30", prefix: "t/", days: 30, isConflict: false },
  { value: "2026-11-30", prefix: "t/tmp/", days: 7, isConflict: false },
  { value: "2026-11-30", prefix: "t/dt=2026", days: 7, isConflict: true },
  { value: "2026-11-30", prefix: "t/dt=2026-11-30/", days: 7, isConflict: true },
])("under a period of 30d, a rule of $days days on $prefix and the partition $value", async (given) => {
  const lake = await lakeWith([given.value], { ...DATED, [PERIOD]: "30d" });
  lake.sandbox.s3.bucket("b").lifecycle = expiring(given.prefix, given.days);
  expect(codesOf(await auditedTable(lake)).includes("lifecycleConflict")).toBe(given.isConflict);
});

test.each([
  [{ "projection.dt.interval": "7", "projection.dt.interval.unit": "DAYS" }, "2026-01-07"],
  [{ [PERIOD]: "1d" }, "2025-01-07"],
])("with %j, a projection that starts on a fixed day leaves out %s", async (more, value) => {
  const projection = {
    "projection.dt.type": "date",
    "projection.dt.format": "yyyy-MM-dd",
    "projection.dt.range": "2026-01-05,NOW",
  };
  const lake = await lakeWith(["2026-01-12", value], { "projection.enabled": "true", ...projection, ...more });
  expect(finding(await auditedTable(lake), "outsideProjection").text).toContain(value);
});

test.each([
  ["is at the same location", (lake) => lake.table({ name: "u", location: "s3://b/t" }).add("1", "dt=1")],
  ["has a partition there", (lake) => lake.table({ name: "latest" }).add("1", "s3://b/t/dt=1")],
  ["lies at the partition", (lake) => lake.table({ name: "u", keys: [], location: "s3://b/t/dt=1" })],
])("data counts once in the sums if another table %s", async (_, share) => {
  const lake = await lakeWith(["1"], {}, { listedSize: 100 * GB });
  share(lake);
  const { totals, costs, tables } = await lake.json("audit");
  expect(tables.map(({ bytes }) => bytes)).toEqual([100 * GB, 100 * GB]);
  expect(totals.bytes).toBe(100 * GB);
  expect(costs.databases[0].monthlyCost).toBeCloseTo(2.3);
  lake.table({ database: "other", name: "empty" });
  expect((await lake.tk("audit")).out).toContain("By database: db $2.30");
});

test("data outside every table counts once in the sums if two tables have a partition there", async () => {
  const lake = await lakeWith([]);
  lake.sandbox.s3.put("b", "loads/17/f", "x", { listedSize: 100 * GB });
  for (const table of [lake.t, lake.table({ name: "u" })]) table.add("1", "s3://b/loads/17");
  const { totals, tables } = await lake.json("audit");
  expect(tables.map(({ bytes }) => bytes)).toEqual([100 * GB, 100 * GB]);
  expect(totals.bytes).toBe(100 * GB);
});

test("a partition in a bucket that cannot be listed makes the table's size and saving unknown", async () => {
  const lake = await lakeWith([], { ...DATED, [PERIOD]: "30d" });
  lake.sandbox.s3.createBucket("other");
  lake.t.add("2026-01-01", "s3://other/x");
  lake.deny("ListObjectsV2", ({ Bucket }) => Bucket === "other");
  expect(await auditedTable(lake)).toMatchObject({ bytes: null, monthlyCost: null, monthlySaving: null, expiring: 1 });
});

test("the totals are unknown if no database can be read", async () => {
  const lake = await lakeWith(["1"]);
  lake.deny("GetTables");
  expect((await lake.json("audit")).totals).toMatchObject({ bytes: null, monthlyCost: null });
});

test("a slip that leaves nothing to audit is named", async () => {
  const lake = await lakeWith(["1"], { "tablekeeper.owner": "finance" });
  lake.table({ name: "u", properties: { "tablekeeper.owner": "web" } });
  expect((await lake.tk("audit --csv out.csv")).err).toContain('No table matches "out.csv"');
  expect((await lake.tk("audit --orphans s3://b/export")).out).toContain("no object at all under s3://b/export/");
  expect((await lake.tk("audit --owner fin")).err).toContain('Did you mean "finance"?');
});

test("the largest savings have their commands, although other tables with only a saving are folded", async () => {
  const lake = await lakeWith([]);
  for (const size of [1, 2, 3, 4, 5]) {
    lake.table({ name: `t${size}`, properties: DATED }).add(dayAgo(50), `dt=${dayAgo(50)}`);
    lake.sandbox.s3.put("b", `t${size}/dt=${dayAgo(50)}/f`, "x", { listedSize: size * GB });
  }
  const { out } = await lake.tk("audit --retain 30d");
  expect(out.match(/(?<=tablekeeper adopt db\.)t\d/g)).toEqual(["t3", "t4", "t5"]);
});
