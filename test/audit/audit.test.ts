import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { DAY, NOW, pad, times } from "../support/lake.js";
import { codesOf, NOT_OPTED_IN, openAudit, PERIOD, TIMESTAMP } from "./lake.js";

const write = (lake, key, bytes, ago = 0) =>
  lake.sandbox.s3.put("b", key, "x".repeat(bytes), { lastModified: NOW - ago });

test("it counts what is wrong in a table that has not opted in, with no state location and no write", async () => {
  const lake = await openAudit({ STATE_LOCATION: undefined });
  const table = lake.table({ properties: NOT_OPTED_IN }).add("a", "dt=a").add("gone", "dt=gone");
  table.add("old", "dt=old", { StorageDescriptor: { Location: "s3://b/t/dt=old", Columns: [] } });
  const sizes = {
    "dt=a/f": 1,
    "dt=a/_SUCCESS": 2,
    "dt=old/f": 4,
    "dt=new/f": 8,
    "loose.csv": 16,
    "_temporary/0/f": 32,
  };
  for (const [key, bytes] of Object.entries(sizes)) write(lake, `t/${key}`, bytes, 30 * DAY);
  write(lake, "t/.spark-staging-1/f", 64);
  lake.sandbox.resetRequests();
  const { tables, complete } = await lake.json("audit");
  expect(tables).toMatchObject([
    { table: "db.t", optedIn: false, partitions: 3, unregistered: 1, empty: 1, drifted: 1, objects: 7, bytes: 127 },
  ]);
  expect(tables[0]).toMatchObject({ unqueryableBytes: 122, stagingBytes: 32 });
  expect(codesOf(tables[0])).toEqual(["unregistered", "empty", "strays", "abandonedStaging", "drifted"]);
  expect(tables[0].findings.filter(({ remedy }) => !remedy)).toEqual([]);
  expect(complete).toBe(true);
  expect(lake.writes()).toEqual([]);
});

test("the commands in its remedies fix what it found", async () => {
  const lake = await openAudit();
  lake.table({ properties: NOT_OPTED_IN }).put("dt=a/f").add("b", "dt=b");
  for (const { remedy } of (await lake.json("audit")).tables[0].findings)
    await lake.tk(remedy.split("run: tablekeeper ")[1]);
  expect(await lake.audited()).toMatchObject({ partitions: 1, findings: [] });
});

test("without a state location, a remedy says that its command needs one", async () => {
  const lake = await openAudit({ STATE_LOCATION: undefined });
  const table = lake.table().put("dt=a/f");
  const [{ remedy }] = (await lake.json("audit")).tables[0].findings;
  expect(remedy).toContain("--state s3://");
  await lake.tk(`${remedy.split("run: tablekeeper ")[1]} --state s3://state/tk/`);
  expect(table.values()).toEqual(["a"]);
});

test("tables come worst first, and a pattern picks among them", async () => {
  const lake = await openAudit();
  lake.table({ name: "a_sound" }).put("dt=1/f").add("1", "dt=1");
  lake.table({ name: "b_empty" }).add("1", "dt=1");
  lake.table({ name: "c_behind" }).put("dt=1/f");
  lake.table({ database: "hr", name: "d" });
  const names = async (pattern) => (await lake.audit({ pattern })).tables.map(({ table }) => table);
  expect(await names("db.*")).toEqual(["db.c_behind", "db.b_empty", "db.a_sound"]);
  expect(await names("*.a*|HR.*")).toEqual(["db.a_sound", "hr.d"]);
  expect((await lake.tk("audit no.such --region eu-north-1")).out).toContain(
    'No table matches "no.such" in eu-north-1',
  );
});

test("a denial is a finding about its table or database, and what was not read is no zero", async () => {
  const lake = await openAudit();
  for (const name of ["t", "fine"]) lake.table({ name }).put("dt=1/f").add("1", "dt=1");
  lake.table({ database: "hr", name: "pay" });
  lake.deny("ListObjectsV2", ({ Prefix }) => Prefix === "t/");
  lake.deny("GetTables", ({ DatabaseName }) => DatabaseName === "hr");
  const { tables, complete } = await lake.audit();
  expect(complete).toBe(false);
  expect(tables).toMatchObject([
    { table: "db.t", complete: false, partitions: 1, drifted: 0, empty: null, objects: null },
    {
      table: "hr.*",
      complete: false,
      findings: [{ code: "unreadable", text: expect.stringContaining("glue:GetTables") }],
    },
    { table: "db.fine", complete: true, objects: 1 },
  ]);
  expect((await lake.audit({ pattern: "db.fine" })).complete).toBe(true);
  expect(await lake.tk("audit")).toMatchObject({ code: 0, out: expect.stringMatching(/s3:ListBucket.*INCOMPLETE/s) });
});

test("with a state location it knows what has expired", async () => {
  const lake = await openAudit();
  lake.retained();
  expect(await lake.audited()).toMatchObject({ expiring: 1 });
  await lake.expire();
  expect(await lake.audited()).toMatchObject({ unregistered: 0, findings: [{ code: "expiredData" }] });
  expect(await lake.audited({ settings: { STATE_LOCATION: undefined } })).toMatchObject({ unregistered: 1 });
});

test("bytes are those of the table's own files, wherever they are, each counted once", async () => {
  const lake = await openAudit();
  lake.table().put("dt=1/f", "inner/dt=1/f", "mine/f").add("1", "dt=1").add("2", "mine");
  lake.table({ name: "inner", location: "s3://b/t/inner" });
  lake
    .table({ name: "far", location: "s3://b/far" })
    .add("1", "s3://b/cold")
    .add("2", "s3://b/cold/2")
    .add("3", "s3://b/cold");
  lake.table({ name: "flat", keys: [] }).put("f", "_hidden");
  lake.table({ name: "ice", properties: { table_type: "ICEBERG" } }).put("data/f", "metadata/m");
  lake.table({ name: "projected", properties: { "projection.enabled": "true" } }).put("dt=1/f");
  lake.table({ name: "wide", properties: { "storage.location.template": "s3://b/wide_${dt}" } });
  for (const key of ["cold/f", "cold/2/f", "wide_1/f"]) write(lake, key, 1);
  const sizes = (await lake.audit()).tables.map(({ table, bytes, unqueryableBytes }) => [
    table,
    [bytes, unqueryableBytes],
  ]);
  expect(Object.fromEntries(sizes)).toEqual({
    ...{ "db.t": [2, 0], "db.inner": [1, 1], "db.far": [2, 0], "db.flat": [2, 1] },
    ...{ "db.ice": [2, 0], "db.projected": [1, 0], "db.wide": [1, 1] },
  });
});

test("a table of many pages is listed in ranges that miss nothing and repeat nothing", async () => {
  const lake = await openAudit();
  const table = lake.table().put(times(2600, (n) => `dt=${pad(n % 52)}/${n < 52 ? "" : n}`));
  for (const day of times(40, (n) => pad(n))) table.add(day, `dt=${day}`);
  expect(await lake.audited()).toMatchObject({ objects: 2600, unregistered: 12, empty: 0 });
});

test("a moved table is flagged while both copies exist, and one archived partition is not", async () => {
  const lake = await openAudit();
  const table = lake.table().put("dt=2/f").add("1", "s3://b/old/dt=1").add("2", "dt=2");
  write(lake, "old/dt=1/f", 1);
  expect(codesOf(await lake.audited())).toEqual([]);
  table.put("dt=1/f");
  expect((await lake.json("audit")).tables[0].findings).toMatchObject([
    { code: "moved", remedy: expect.stringMatching(/run: tablekeeper repair db.t --relocate$/) },
  ]);
});

const stretches = ({ calendar }) => calendar.map(({ from, days, state }) => `${from.slice(5)} ${days} ${state}`);

test("the calendar shows gaps, unregistered days and what would expire", async () => {
  const lake = await openAudit();
  const table = lake.table({ properties: { [PERIOD]: "7d", [TIMESTAMP]: "${dt}" } });
  for (const day of [20, 21, 22, 26, 28, 29]) table.put(`dt=2026-11-${day}/f`);
  for (const day of [21, 22, 26, 27, 28]) table.add(`2026-11-${day}`, `dt=2026-11-${day}`);
  const audited = await lake.audited();
  expect(stretches(audited)).toEqual([
    ...["11-20 1 unregisteredExpiring", "11-21 2 expiring", "11-23 3 gap", "11-26 1 registered"],
    ...["11-27 1 empty", "11-28 1 registered", "11-29 1 unregistered"],
  ]);
  expect(codesOf(audited)).toEqual(["unregistered", "empty", "wouldExpire", "gaps"]);
});

test("a monthly table has no gaps between its months, and --retain supposes a period", async () => {
  const lake = await openAudit();
  const table = lake.table({ keys: ["year:int", "month:int"] });
  for (const month of [7, 8, 10])
    table.put(`year=2026/month=${month}/f`).add(["2026", `${month}`], `year=2026/month=${month}`);
  const [audited] = (await lake.json("audit --retain 100d")).tables;
  expect(stretches(audited)).toEqual([
    "07-01 31 expiring",
    "08-01 31 registered",
    "09-01 30 gap",
    "10-01 31 registered",
  ]);
});

test("names from the lake stay text in the CSV, the page and the terminal", async () => {
  const lake = await openAudit();
  lake.table({ database: "=cmd|x", name: "<img src=x>", location: "s3://b/t" }).put("dt=<script>\u001b[2J/f");
  const folder = mkdtempSync(join(tmpdir(), "tablekeeper-audit-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const { out } = await lake.tk(`audit --csv --html ${folder}/a.html`);
  expect(out.split("\n")[1]).toMatch(/^"'=cmd\|x.<img src=x>","true",0,1,0,0,0,1,1,1,0,"true","unregistered",/);
  const page = readFileSync(join(folder, "a.html"), "utf8");
  expect(page).toContain("&lt;img src");
  expect(page.match(/<img|<script/g)).toEqual(["<script"]);
  expect((await lake.tk("audit")).out).toContain("dt=<script>\\u001b[2J");
});

test("it shows at a terminal how many tables are done", async () => {
  const lake = await openAudit();
  for (const name of times(9, (n) => `t${n}`)) lake.table({ name });
  // The line is drawn ten times a second at most.
  lake.sandbox.intercept(async ({ input }, next) => {
    if (input.TableName === "t8") await new Promise((resolve) => setTimeout(resolve, 150));
    return next();
  });
  expect((await lake.tk("audit", { tty: true })).err).toMatch(/\d of 9 tables/);
});

test.each([
  ["audit sales", /not a pattern on database.table.*write "sales\.\*"/],
  ["audit --orphans lake/", /not an S3 location/],
  ["audit --retain 90", /such as 90d or 12h/],
  ["audit --html /no/such/folder/a.html", /cannot be written/],
  ["audit --csv --json", /cannot be used with/],
])("%s is refused before any table is read", async (line, message) => {
  const lake = await openAudit();
  expect(await lake.tk(line)).toMatchObject({ code: 2, err: expect.stringMatching(message) });
  expect(lake.sandbox.counts.GetDatabases).toBeUndefined();
});
