import { describe, expect, test } from "vitest";
import { PERIOD, PURGE, TIMESTAMP } from "../retention/old-table.js";
import { DAY, HOUR, MINUTE, times } from "../support/lake.js";
import { dayAgo, fileOf, openPolicyLake, PURGING, RAW } from "./lake.js";

const DISCOVER = "discover.partitions";
const [KEEP, ZONE, FORMAT] = ["keep-newest", "time-zone", "format"].map((it) => `tablekeeper.retention.${it}`);
const OWN = { [DISCOVER]: "true", [TIMESTAMP]: "${dt}" };
const FULL = { ...OWN, [PERIOD]: "30d", [PURGE]: "true" };
const FOREVER = { name: "keep", tables: "raw.*", retain: "forever" };
const wipe = (properties) => Object.fromEntries(Object.keys(properties).map((name) => [name, undefined]));
const verdictOf = async (lake) => ({
  inTrouble: (await lake.trouble()).length > 0,
  passed: (await lake.json("verify")).passed,
});
const NOTICED = { inTrouble: true, passed: false };

describe("nothing goes that the rule or the table would keep, or that the plan did not show", () => {
  test.each([
    [KEEP, "1"],
    [ZONE, "Europe/Berlin"],
  ])("a table's own longer period holds beside %s", async (name, value) => {
    const lake = await openPolicyLake();
    const table = lake.daily("raw.a", [1, 80]);
    await lake.apply([PURGING]);
    await lake.timers();
    table.set({ [PERIOD]: "3650d", [name]: value });
    lake.sandbox.advance(20 * DAY);
    await lake.settle();
    expect(table.stored()).toEqual([1, 80]);
  });

  test("a renamed table stays protected when its old name is used again", async () => {
    const lake = await openPolicyLake();
    lake.daily("raw.x", [1]);
    const former = lake.daily("sales.orders", [1, 100], { location: "s3://b/data" });
    await lake.apply([PURGING, { ...RAW, name: "sales", tables: "sales.*", retain: "7y" }]);
    await lake.timers();
    former.drop();
    const renamed = lake.daily("raw.orders_old", [1, 100], { location: "s3://b/data" });
    lake.daily("sales.orders", [1], { location: "s3://b/data2" });
    await lake.timers();
    lake.sandbox.advance(HOUR);
    await lake.settle();
    expect(renamed.stored()).toEqual([1, 100]);
  });

  test("a rule without retain does not change how a table's own period counts", async () => {
    const lake = await openPolicyLake();
    const table = lake.daily("raw.a", [1], { properties: { ...FULL, [TIMESTAMP]: undefined } });
    await lake.apply([{ name: "raw", tables: "raw.*", timestamp: "${dt}" }]);
    table.put(`dt=${dayAgo(200)}/f`);
    await lake.settle();
    expect(table.stored()).toEqual([1, 200]);
  });

  test("a rule is not removed unseen while its database cannot be read", async () => {
    const lake = await openPolicyLake();
    const table = lake.daily("legal.a", [1, 100], { properties: FULL });
    lake.daily("raw.a", [1]);
    await lake.apply([{ ...FOREVER, tables: "legal.*" }, PURGING]);
    let isDenied = true;
    lake.deny("GetTables", ({ DatabaseName }) => isDenied && DatabaseName === "legal");
    const { code } = await lake.tk(`policy apply ${fileOf(PURGING)} --yes`);
    isDenied = false;
    await lake.settle();
    expect(code).toBe(1);
    expect(table.stored()).toEqual([1, 100]);
  });

  test("--force does not cover restored partitions that were unregistered in the plan", async () => {
    const lake = await openPolicyLake();
    const ages = times(15, (at) => 100 + at);
    const table = lake.daily("raw.a", []).fill(ages, { registers: false });
    await lake.apply([PURGING], " --force");
    await lake.timers();
    lake.sandbox.advance(MINUTE);
    expect(await lake.restore({ table: "raw.a" })).toMatchObject({ restored: 15 });
    lake.sandbox.advance(HOUR);
    await lake.settle();
    expect(table.stored()).toEqual(ages);
  });

  test("accepting a loss purges nothing when the plan says that nothing would be purged", async () => {
    const lake = await openPolicyLake();
    const table = lake.daily("raw.a");
    await lake.apply([PURGING]);
    await lake.timers();
    table.set({ [PURGE]: "false" });
    lake.sandbox.advance(HOUR);
    await lake.timers();
    table.set({ [PURGE]: undefined });
    await lake.settle();
    const plan = await lake.apply([PURGING]);
    await lake.timers();
    const isShown = /scheduled purge|data of 1 would be purged/.test(plan);
    expect(isShown || table.stored().includes(100), plan).toBe(true);
  });

  test("a purge that one plan called off does not return unshown with the next", async () => {
    const lake = await openPolicyLake();
    const table = lake.daily("raw.a");
    await lake.apply([PURGING]);
    await lake.timers();
    expect(await lake.apply([FOREVER])).toContain("1 scheduled purge would be cancelled");
    lake.sandbox.advance(HOUR);
    await lake.timers();
    const plan = await lake.apply([PURGING]);
    await lake.settle();
    const isShown = /scheduled purge|data of 1 would be purged/.test(plan);
    expect(isShown || table.stored().includes(100), plan).toBe(true);
  });

  test.each([
    ["partition.retention.periods", "3650d"],
    ["external.table.purg", "false"],
    ["discover.partition", "false"],
  ])("a misspelled %s=%s keeps the data, or is named in the plan", async (name, value) => {
    const lake = await openPolicyLake();
    const table = lake.daily("raw.a", [1, 100], { properties: { [name]: value } });
    const plan = await lake.apply([PURGING]);
    await lake.settle();
    expect(plan.includes(name) || table.stored().includes(100), plan).toBe(true);
  });

  test("data outside a projection's values stays when the projection is wiped", async () => {
    const lake = await openPolicyLake();
    const properties = {
      "projection.enabled": "true",
      "projection.dt.type": "enum",
      "projection.dt.values": dayAgo(1),
    };
    const table = lake.daily("raw.a", [1, 89], { properties });
    await lake.apply([PURGING]);
    table.set(wipe(properties));
    lake.sandbox.advance(5 * DAY);
    await lake.settle();
    expect(table.stored()).toEqual([1, 89]);
    expect(await lake.trouble()).toEqual([expect.stringContaining("protectionLost")]);
  });

  test("a rule's time zone does not shorten a table's own period", async () => {
    const lake = await openPolicyLake();
    const table = lake.daily("raw.a", [1, 30], { properties: FULL });
    await lake.apply([{ ...PURGING, retain: "30d", properties: { [ZONE]: "Pacific/Auckland" } }]);
    await lake.timers();
    expect(table.ages()).toEqual([1, 30]);
  });
});

describe("a table that stops expiring is noticed", () => {
  /** raw.a keeps 30 days by its own properties. Something happens to it, and 60 days pass. */
  async function lakeAfter(change, { settings = {}, rules = [], properties = FULL } = {}) {
    const lake = await openPolicyLake(settings);
    const table = lake.daily("raw.a", [1, 20], { properties });
    lake.daily("other.b", [], { properties });
    if (rules.length > 0) await lake.apply(rules);
    await lake.timers();
    lake.sandbox.advance(HOUR);
    await change(table, lake);
    lake.sandbox.advance(60 * DAY);
    await lake.settle();
    expect(table.stored()).toEqual(expect.arrayContaining([1, 20]));
    return lake;
  }

  test("a wipe is noticed under a rule without retain", async () => {
    const lake = await lakeAfter((table) => table.set(wipe(FULL)), { rules: [{ name: "raw", tables: "raw.*" }] });
    expect(await verdictOf(lake)).toEqual(NOTICED);
  });

  test("a wipe is noticed with DISCOVER_BY_DEFAULT, and no policy", async () => {
    const lake = await lakeAfter((table) => table.set(wipe(FULL)), { settings: { DISCOVER_BY_DEFAULT: "true" } });
    expect(await verdictOf(lake)).toEqual(NOTICED);
  });

  test("a wipe of the owner too is noticed by --owner", async () => {
    const properties = { ...FULL, "tablekeeper.owner": "privacy" };
    const lake = await lakeAfter((table) => table.set(wipe(properties)), { properties });
    const [status, verify] = [
      await lake.tk("status --failing --owner privacy"),
      await lake.tk("verify --owner privacy"),
    ];
    expect(status.code).toBe(1);
    expect(verify.code).toBe(1);
  });

  test("a table's keep-newest cannot undo its rule unnoticed", async () => {
    const lake = await openPolicyLake();
    lake.daily("raw.a", [1, 100, 400], { properties: { ...OWN, [KEEP]: "1000" } });
    await lake.apply([PURGING]);
    await lake.settle();
    expect(await verdictOf(lake)).not.toEqual({ inTrouble: false, passed: true });
  });

  test("an unrelated change of policy does not hide timers that stopped a month ago", async () => {
    const lake = await openPolicyLake();
    lake.daily("raw.a", [1, 80]);
    await lake.apply([PURGING]);
    await lake.timers();
    lake.sandbox.advance(30 * DAY);
    expect(await lake.trouble()).toEqual([expect.stringContaining("timerLate")]);
    await lake.apply([PURGING, { ...FOREVER, tables: "legal.*" }]);
    expect(await lake.trouble()).toEqual([expect.stringContaining("timerLate")]);
  });

  test("a policy whose whole folder was deleted is missed", async () => {
    const lake = await openPolicyLake();
    const table = lake.daily("raw.a", [1, 50], { properties: FULL });
    await lake.apply([PURGING]);
    await lake.timers();
    for (const key of lake.sandbox.s3.keys("state", "tk/policy/")) lake.sandbox.s3.remove("state", key);
    await lake.settle();
    expect(table.stored()).toEqual([1, 50]);
    expect(await verdictOf(lake)).toEqual(NOTICED);
  });

  test("a table that is renamed out of its rule is noticed", async () => {
    const lake = await openPolicyLake();
    const former = lake.daily("raw.a", [1, 80], { location: "s3://b/data" });
    lake.daily("other.b", [], { properties: FULL });
    await lake.apply([{ ...PURGING, tables: "raw.a" }]);
    await lake.timers();
    former.drop();
    lake.daily("raw.a_v2", [1, 80], { location: "s3://b/data" });
    lake.sandbox.advance(30 * DAY);
    await lake.settle();
    expect(await verdictOf(lake)).not.toEqual({ inTrouble: false, passed: true });
  });

  test.each([
    ["is classified as delta", (table) => table.set({ classification: "delta" })],
    ["loses its partition keys", (table) => table.set({}, { PartitionKeys: [] })],
  ])("with no policy, status notices when an expiring table %s", async (_, change) => {
    const lake = await lakeAfter(change);
    expect(await verdictOf(lake)).toEqual(NOTICED);
  });

  test("with no policy, one far-future partition does not hide that no other can be dated", async () => {
    const lake = await openPolicyLake();
    lake.daily("raw.a", [], { properties: FULL }).put("dt=9999-12-31/f", "dt=30.11.2026/f", "dt=29.11.2026/f");
    await lake.timers();
    lake.sandbox.advance(60 * DAY);
    await lake.settle();
    expect(await verdictOf(lake)).toEqual(NOTICED);
  });
});

describe("a healthy table raises no alarm", () => {
  test("a format that only repeats the default may be wiped", async () => {
    const lake = await openPolicyLake();
    const properties = { ...FULL, [PERIOD]: "90d", [FORMAT]: "yyyy-MM-dd" };
    const table = lake.daily("raw.a", [1, 80], { properties });
    await lake.apply([PURGING]);
    await lake.timers();
    table.set(wipe(properties));
    lake.sandbox.advance(20 * DAY);
    await lake.settle();
    expect(table.stored()).toEqual([1]);
    expect(await lake.trouble()).toEqual([]);
  });
});

describe("a loss", () => {
  async function openWiped() {
    const lake = await openPolicyLake();
    const table = lake.daily("raw.a", [1, 100], { properties: { ...FULL, [PERIOD]: "3650d" } });
    await lake.apply([PURGING]);
    table.set(wipe(FULL));
    return { lake, table };
  }

  test("is not accepted by a job that applies another change, but by applying the same file again", async () => {
    const { lake, table } = await openWiped();
    const rules = [{ ...PURGING, reason: "Storage costs money." }];
    expect(await lake.apply(rules)).toContain("The loss in 1 table is not accepted");
    await lake.settle();
    expect(table.stored()).toEqual([1, 100]);
    expect(await lake.trouble()).toEqual([expect.stringContaining("protectionLost")]);
    await lake.apply(rules);
    await lake.settle();
    expect(table.stored()).toEqual([1]);
    expect(await lake.trouble()).toEqual([]);
  });

  test("stands in the summary and the first section of a pull request's comment", async () => {
    const { lake } = await openWiped();
    const { out } = await lake.tk(`policy plan ${fileOf(PURGING)} --markdown`);
    expect(out).toMatch(/1 table lost a property.*### Tables that lost.*raw.a.*### Rules/s);
  });

  test("of a table's rule by a rename ends when the policy is applied again", async () => {
    const lake = await openPolicyLake();
    const former = lake.daily("raw.a", [1], { location: "s3://b/data" });
    const rules = [{ ...PURGING, tables: "raw.a" }];
    await lake.apply(rules);
    former.drop();
    lake.daily("raw.b", [1], { location: "s3://b/data" });
    expect(await lake.trouble()).toEqual(["raw.b ruleLeftBehind"]);
    await lake.apply(rules);
    expect(await lake.trouble()).toEqual([]);
  });
});

test("the plan does not say purged of data outside PURGE_LOCATIONS", async () => {
  const lake = await openPolicyLake({ PURGE_LOCATIONS: "s3://b/raw/a/" });
  for (const name of ["raw.a", "raw.b"]) lake.daily(name);
  expect((await lake.plan(PURGING)).tables.map(({ purges }) => purges)).toEqual([true, false]);
});

test("the audit names a table whose values its rule cannot date", async () => {
  const lake = await openPolicyLake();
  lake.daily("raw.a", []).put("dt=03-04-2020/f");
  await lake.apply([RAW]);
  await lake.discover();
  expect((await lake.tk("audit raw.a")).out).toContain("1 with something to fix");
});

test.each([
  [RAW, "NOW-365DAYS,NOW", undefined],
  [RAW, "2020-01-01,NOW", "NOW-365DAYS"],
  [FOREVER, "2020-01-01,NOW", undefined],
])("under the rule %j, the advice on the range %s goes by the table's longer period", async (rule, range, advised) => {
  const lake = await openPolicyLake();
  const projection = {
    "projection.enabled": "true",
    "projection.dt.type": "date",
    "projection.dt.format": "yyyy-MM-dd",
    "projection.dt.range": range,
  };
  lake.daily("raw.a", [1], { properties: { ...OWN, [PERIOD]: "365d", ...projection } });
  const [{ findings }] = (await lake.plan(rule)).tables;
  const advice = findings.find(({ code }) => code === "athenaIgnoresExpiry");
  expect(advice?.remedy.match(/NOW-\d+DAYS/)[0]).toBe(advised);
});

test("a table that a rule retains is in trouble even if the settings select no type of table", async () => {
  const lake = await openPolicyLake();
  lake.daily("raw.a");
  await lake.apply([PURGING]);
  lake.settings.TABLE_TYPES = "none";
  expect(await lake.trouble()).toEqual(["raw.a notCovered"]);
});
