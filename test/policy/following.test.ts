import { describe, expect, test } from "vitest";
import { expireWithTimerDuties } from "../../functions/runtime/expire-partitions.js";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { notification } from "../events/senders.js";
import { PERIOD, PURGE, TIMESTAMP } from "../retention/old-table.js";
import { DAY, MINUTE, NOW, times } from "../support/lake.js";
import { dayAgo, openPolicyLake, PURGING, RAW } from "./lake.js";

const DISCOVER = "discover.partitions";
const OWN = { [DISCOVER]: "true", [TIMESTAMP]: "${dt}" };

test("a rule discovers, expires and purges tables that have no properties, even those made later", async () => {
  const lake = await openPolicyLake();
  const [first, other] = [lake.daily("raw.a"), lake.daily("other.a")];
  await lake.apply([PURGING]);
  const later = lake.daily("raw.b", []);
  later.fill([2, 200], { registers: false });
  await lake.settle();
  expect(first.stored()).toEqual([1]);
  expect(later.ages()).toEqual([2]);
  expect(later.stored()).toEqual([2]);
  expect(other.ages()).toEqual([1, 100]);
  expect(lake.sandbox.counts.UpdateTable).toBeUndefined();
  expect(await lake.trouble()).toEqual([]);
  expect((await lake.json("verify")).passed).toBe(true);
});

test("events and named runs follow the policy", async () => {
  const lake = await openPolicyLake();
  const table = lake.daily("raw.a");
  await lake.apply([{ ...RAW, properties: { "tablekeeper.discover.ready-marker": "_SUCCESS" } }]);
  const arrive = (name) => {
    table.put(`dt=${dayAgo(0)}/${name}`);
    return lake.register(notification(`raw/a/dt=${dayAgo(0)}/${name}`));
  };
  expect((await arrive("f")).notReady).toBe(1);
  expect((await arrive("_SUCCESS")).added).toBe(1);
  expect(await lake.expire({ table: "raw.a" })).toMatchObject({ expired: 1, kept: 1 });
});

describe("nothing goes that the rule or the table would keep", () => {
  test.each([
    ["a shorter period of its own", PURGING, { ...OWN, [PERIOD]: "10d" }, [1, 50], [1, 50], true],
    ["a longer period of its own", PURGING, { ...OWN, [PERIOD]: "150d" }, [1, 50, 100], [1, 50, 100], true],
    ["the same period", PURGING, { ...OWN, [PERIOD]: "2160h" }, [1, 50], [1, 50], false],
    ["a period that counts from creation", PURGING, { [PERIOD]: "90d" }, [1, 50, 100, 200], [1, 50, 100, 200], false],
    ["no wish for a purge", PURGING, { [PURGE]: "false" }, [1, 50], [1, 50, 100, 200], true],
    ["a wish for a purge that the rule lacks", RAW, { [PURGE]: "true" }, [1, 50], [1, 50, 100, 200], true],
    ["a type that purges", RAW, { EXTERNAL: "FALSE" }, [1, 50], [1, 50, 100, 200], false],
    ["opted out", PURGING, { [DISCOVER]: "false" }, [1, 50, 100, 200], [1, 50, 100, 200], true],
    [
      "a period under retain: forever",
      { ...RAW, retain: "forever" },
      { ...OWN, [PERIOD]: "10d", [PURGE]: "true" },
      [1, 50, 100, 200],
      [1, 50, 100, 200],
      true,
    ],
  ])("when the table has %s", async (_, rule, properties, registered, stored, isConflict) => {
    const lake = await openPolicyLake();
    const table = lake.daily("raw.a", [1, 50, 100, 200], { properties });
    const [planned] = (await lake.plan(rule)).tables;
    await lake.apply([rule]);
    await lake.settle();
    expect(table.ages()).toEqual(registered);
    expect(table.stored()).toEqual(stored);
    expect(planned).toMatchObject({ outcome: isConflict ? "conflict" : "changed", expiring: 4 - registered.length });
    expect((await lake.trouble()).map((it) => it.split(",")[0])).toEqual(isConflict ? ["raw.a policyConflict"] : []);
  });

  test("when a property of its own cannot be read", async () => {
    const lake = await openPolicyLake();
    const table = lake.daily("raw.a", [100], { properties: { [PERIOD]: "7 years" } });
    await lake.apply([PURGING]);
    await lake.settle();
    expect(table.ages()).toEqual([100]);
    expect(await lake.trouble()).toEqual(["raw.a badProperty"]);
  });

  test("and verify judges by the rule, and names the conflict", async () => {
    const lake = await openPolicyLake();
    lake.daily("raw.a", [100], { properties: { ...OWN, [PERIOD]: "150d" } });
    await lake.apply([PURGING]);
    await lake.settle();
    const text = expect.stringContaining("partition.retention.period=150d");
    expect((await lake.json("verify")).tables).toMatchObject([{ findings: [{ code: "overduePartitions", text }] }]);
  });

  test("and the longer period meets MIN_RETENTION", async () => {
    const lake = await openPolicyLake({ MIN_RETENTION: "60d" });
    const tables = [lake.daily("raw.a", [100], { properties: { ...OWN, [PERIOD]: "1d" } }), lake.daily("short.a")];
    await lake.apply([RAW, { ...RAW, name: "short", tables: "short.*", retain: "30d" }]);
    const [refused] = (await lake.expire()).tables;
    expect(refused).toMatchObject({ table: "short.a", reason: expect.stringContaining(`the policy's rule "short"`) });
    expect(tables.map((table) => table.ages())).toEqual([[], [1, 100]]);
  });
});

test("a rule without retain starts no retention", async () => {
  const lake = await openPolicyLake();
  const own = { [PERIOD]: "30d", [TIMESTAMP]: "${dt}" };
  const idle = lake.daily("raw.idle", [100], { properties: own });
  const opted = lake.daily("raw.opted", [100], { properties: { ...own, ...OWN } });
  idle.fill([1], { registers: false });
  const rule = { name: "found", tables: "raw.*" };
  expect((await lake.plan(rule)).tables).toMatchObject([{ expiring: 0, adding: 1 }, { expiring: 1 }]);
  await lake.apply([rule]);
  await lake.timers();
  expect(idle.ages()).toEqual([1, 100]);
  expect(opted.ages()).toEqual([]);
  expect(await lake.trouble()).toEqual([]);
});

test.each([
  ["1mo", "UTC", "2026-10-31", "2026-12-01T00:00:00Z"],
  ["1mo", "UTC", "2027-01-30", "2027-03-01T00:00:00Z"],
  ["1mo", "Europe/Berlin", "2027-02-28", "2027-03-31T22:00:00Z"],
  ["1y", "UTC", "2028-02-28", "2029-03-01T00:00:00Z"],
  ["7y", "UTC", "2020-06-30", "2027-07-01T00:00:00Z"],
  ["2w", "UTC", "2026-11-30", "2026-12-15T00:00:00Z"],
])("retain: %s in %s keeps %s until %s", async (retain, zone, day, until) => {
  const lake = await openPolicyLake();
  const table = lake.daily("raw.a", []).put(`dt=${day}/f`).add(day, `dt=${day}`);
  await lake.apply([{ ...RAW, retain, properties: { "tablekeeper.retention.time-zone": zone } }]);
  lake.sandbox.setTime(Date.parse(until));
  await lake.expire();
  expect(table.values()).toEqual([day]);
  lake.sandbox.advance(1000);
  expect(await lake.expire()).toMatchObject({ expired: 1 });
});

describe("nothing is guessed", () => {
  test("a table takes the first timestamp that its keys fit, and its own comes before them all", async () => {
    const lake = await openPolicyLake();
    const table = (name, keys, properties) => lake.daily(`raw.${name}`, [], { keys, properties });
    const split = table("split", ["year", "month", "day"]).put("year=2020/month=01/day=01/f");
    const own = table("own", ["dt", "due"], { [TIMESTAMP]: "${due}" }).put("dt=2020-01-01/due=2030-01-01/f");
    const plain = table("plain", ["id"]).put("id=1/f");
    await lake.apply([{ ...RAW, timestamp: ["${dt}", "${year}-${month}-${day}", "creation"] }]);
    const counts = async () => lake.timers().then(() => [split, own, plain].map((it) => it.values().length));
    expect(await counts()).toEqual([0, 1, 1]);
    lake.sandbox.advance(91 * DAY);
    expect(await counts()).toEqual([0, 1, 0]);
  });

  test("a table that cannot be dated or managed is trouble until the file excludes it, and a view is only named", async () => {
    const lake = await openPolicyLake({ DATABASE_PATTERN: "raw" });
    const undated = lake.daily("raw.ids", [], { keys: ["id"] }).put("id=1/f");
    lake.daily("raw.ice", [], { properties: { table_type: "ICEBERG" } });
    lake.daily("raw.view", [], { keys: [], type: "VIRTUAL_VIEW" });
    lake.daily("far.a");
    lake.daily("raw.good");
    const rule = { ...PURGING, tables: "raw.*|far.*" };
    const outcomes = (await lake.plan(rule)).tables.map(({ table, outcome }) => `${table} ${outcome}`);
    expect(outcomes).toEqual([
      "far.a notCovered",
      "raw.good changed",
      "raw.ice notCovered",
      "raw.ids notCovered",
      "raw.view unchanged",
    ]);
    await lake.apply([rule]);
    await lake.timers();
    lake.sandbox.advance(100 * DAY);
    await lake.settle();
    expect(undated.values()).toEqual(["1"]);
    expect(await lake.trouble()).toEqual(["far.a notCovered", "raw.ice notCovered", "raw.ids ruleCannotDate"]);
    expect((await lake.json("verify")).tables.map(({ unchecked, overdue }) => unchecked + overdue > 0)).toEqual([
      true,
      false,
      true,
      true,
      false,
    ]);
    await lake.apply([{ ...rule, tables: "raw.*|!raw.ids|!raw.ice" }]);
    expect(await lake.trouble()).toEqual([]);
    expect((await lake.json("verify")).passed).toBe(true);
  });

  test("a table whose values are no dates is not covered", async () => {
    const lake = await openPolicyLake();
    lake.daily("raw.a", []).put("dt=x/f").add("x", "dt=x");
    expect((await lake.plan(RAW)).tables).toMatchObject([{ outcome: "notCovered" }]);
    await lake.apply([RAW]);
    await lake.timers();
    expect(await lake.trouble()).toEqual(["raw.a nothingCanExpire"]);
  });

  test.each([
    [false, {}, [200]],
    [true, {}, []],
    [false, { [TIMESTAMP]: "${dt}" }, []],
  ])(
    "with trust-timestamp: %s and the properties %j, new files of an old day leave %j",
    async (trust, properties, left) => {
      const lake = await openPolicyLake();
      const table = lake.daily("raw.a", [], { properties }).put(`dt=${dayAgo(200)}/f`);
      await lake.apply([{ ...PURGING, "trust-timestamp": trust }]);
      await lake.settle();
      expect(table.ages()).toEqual([]);
      expect(table.stored()).toEqual(left);
      expect(await lake.trouble()).toEqual([]);
      lake.sandbox.advance(90 * DAY);
      await lake.timers();
      expect(table.stored()).toEqual([]);
    },
  );

  test("a rule's template cannot lead a table out of its location", async () => {
    const lake = await openPolicyLake();
    const table = lake.daily("raw.a", []);
    lake.sandbox.s3.put("b", "theirs/2020-01-01/f", "x", { lastModified: NOW - 400 * DAY });
    await lake.apply([{ ...PURGING, properties: { "storage.location.template": "s3://b/theirs/${dt}" } }]);
    await lake.settle();
    expect(table.values()).toEqual([]);
    expect(lake.sandbox.s3.keys("b", "theirs/").length).toBe(1);
    expect(await lake.trouble()).toEqual([expect.stringContaining("ruleMovesTable")]);
  });
});

describe("protection is not lost by accident", () => {
  const wipe = (properties) => Object.fromEntries(Object.keys(properties).map((name) => [name, undefined]));
  const KEEPING = [
    { ...OWN, [PERIOD]: "3650d" },
    { [PURGE]: "false" },
    { [DISCOVER]: "false" },
    { [TIMESTAMP]: "${dt}", "tablekeeper.retention.keep-newest": "5" },
  ];

  test.each(
    KEEPING.flatMap((it) => [
      [it, "before"],
      [it, "after"],
    ]),
  )("when %j, set %s the apply, is wiped", async (properties, when) => {
    const lake = await openPolicyLake();
    const table = lake.daily("raw.a", [1, 80], { properties: when === "before" ? properties : {} });
    await lake.apply([PURGING]);
    table.set(properties);
    if (when === "after") await lake.timers();
    table.set(wipe(properties));
    lake.sandbox.advance(20 * DAY);
    await expect(lake.expire({ table: "raw.a", force: true })).rejects.toThrow("has lost");
    await lake.settle();
    expect(table.ages()).toEqual([1, 80]);
    expect(await lake.trouble()).toEqual([expect.stringContaining("raw.a protectionLost")]);
    expect(await lake.apply([PURGING])).toMatch(
      /1 of 2 partitions would expire[\s\S]*accepts that change[\s\S]*version 2/,
    );
    await lake.settle();
    expect(table.stored()).toEqual([1]);
    expect(await lake.trouble()).toEqual([]);
  });

  test("but properties that the rule repeats may go, and a property may be set to another value", async () => {
    const lake = await openPolicyLake();
    const same = { ...OWN, [PERIOD]: "90d", [PURGE]: "true" };
    const wiped = lake.daily("raw.a", [80], { properties: same });
    const edited = lake.daily("raw.b", [80], { properties: { ...same, [PERIOD]: "3650d" } });
    await lake.apply([PURGING]);
    await lake.timers();
    wiped.set(wipe(same));
    edited.set(same);
    lake.sandbox.advance(20 * DAY);
    await lake.settle();
    expect(wiped.stored()).toEqual([]);
    expect(edited.stored()).toEqual([]);
    expect(await lake.trouble()).toEqual([]);
  });

  test.each(["finance.a", "unruled.a"])(
    "when %s, made after the apply, is renamed into a rule that keeps less",
    async (name) => {
      const lake = await openPolicyLake();
      await lake.apply([PURGING, { ...RAW, name: "finance", tables: "finance.*", retain: "7y" }]);
      const former = lake.daily(name, [100], { location: "s3://b/data" });
      await lake.timers();
      former.drop();
      await lake.timers();
      const renamed = lake.daily("raw.a", [100], { location: "s3://b/data" });
      await lake.settle();
      expect(renamed.ages()).toEqual([100]);
      expect((await lake.tk("status --failing")).out).toContain(`was that of ${name}`);
    },
  );

  test("when the properties return one at a time", async () => {
    const lake = await openPolicyLake();
    const table = lake.daily("raw.a", [100], { properties: { ...OWN, [PERIOD]: "3650d" } });
    await lake.apply([{ name: "raw", tables: "raw.*", retain: "90d" }]);
    for (const changes of [wipe({ ...OWN, [PERIOD]: "" }), OWN]) {
      table.set(changes);
      await lake.timers();
    }
    expect(table.ages()).toEqual([100]);
  });
});

describe("a policy that cannot be read stops every expiry and purge", () => {
  const keyOf = (lake, start) => lake.sandbox.s3.keys("state", `tk/${start}`)[0];
  test.each([
    ["is damaged", (lake) => lake.sandbox.s3.put("state", "tk/policy/current.json", "{")],
    ["is missing", (lake) => lake.sandbox.s3.remove("state", "tk/policy/current.json")],
    ["has lost its memory", (lake) => lake.sandbox.s3.remove("state", keyOf(lake, "policy-memory/"))],
  ])("if it %s, until it is applied again", async (_, damage) => {
    const lake = await openPolicyLake();
    const ruled = lake.daily("raw.a");
    const own = lake.daily("own.a", [1, 29], { properties: { ...OWN, [PERIOD]: "30d" } });
    await lake.apply([PURGING]);
    await lake.timers();
    damage(lake);
    lake.sandbox.advance(3 * DAY);
    await expect(lake.expire({ table: "own.a" })).rejects.toThrow("the policy cannot be read");
    const report = await expireWithTimerDuties({}, lake.host());
    expect(ruled.stored()).toEqual([1, 100]);
    expect(own.ages()).toEqual([1, 29]);
    expect(report.totals.refused).toBe(1);
    expect(report.purgesCancelled).toBeUndefined();
    expect(report.tablesInTrouble).toBeGreaterThan(0);
    for (const command of ["verify", "status --failing", "doctor", "policy show"])
      expect((await lake.tk(command)).code).toBe(1);
    await lake.apply([PURGING]);
    await lake.timers();
    expect(ruled.stored()).toEqual([1]);
    expect(own.ages()).toEqual([1]);
    expect(await lake.trouble()).toEqual([]);
  });

  test("and a fault that may pass fails the run, so that an event is delivered again", async () => {
    const lake = await openPolicyLake();
    lake.daily("raw.a").put("dt=new/f");
    await lake.apply([RAW]);
    await lake.discover({ database: "raw", mode: "DROP" });
    const when = ({ Key }) => Key.endsWith("policy/current.json");
    lake.sandbox.fail("GetObject", new ServiceError("InternalError", 500), { when, times: Number.POSITIVE_INFINITY });
    await expect(lake.register(notification("raw/a/dt=new/f"))).rejects.toThrow("policy/current.json");
  });
});

test.each([
  ["drop", "PutObject", "records/", 0],
  ["purge", "PutObject", "records/", DAY],
])("a new policy reaches a run that is going before its next %s", async (_, operation, key, wait) => {
  const lake = await openPolicyLake();
  const table = lake.daily("raw.a");
  await lake.apply([PURGING]);
  if (wait) await lake.expire();
  lake.sandbox.advance(wait);
  const stop = lake.sandbox.intercept(async (request, next) => {
    if (request.operation !== operation || !request.input.Key.includes(key)) return next();
    stop();
    await lake.apply([{ ...RAW, retain: "forever" }]);
    lake.sandbox.advance(MINUTE / 2);
    return next();
  });
  await lake.expire({}, { settings: { LEASE_TTL: "1h" } });
  expect(table.ages()).toEqual(wait ? [1] : [1, 100]);
  expect(table.stored()).toEqual([1, 100]);
});

describe("apply --force confirms the expiries of its plan", () => {
  const many = (from) => times(15, (at) => from + at);

  test("in many tables, registered or not, and no later ones", async () => {
    const lake = await openPolicyLake();
    const [registered, found] = [lake.daily("raw.a", [1, ...many(100)]), lake.daily("raw.b", [])];
    found.fill(many(100), { registers: false });
    expect(await lake.apply([RAW])).toContain("would refuse 2 tables");
    expect((await lake.timers()).totals).toEqual({ refused: 2 });
    await lake.apply([RAW], " --force");
    expect(await lake.expire({ table: "raw.a" })).toMatchObject({ expired: 15 });
    expect(await lake.timers()).toMatchObject({ expired: 15 });
    registered.fill(many(200));
    expect((await lake.timers()).totals).toEqual({ refused: 1, done: 1 });
  });

  test("including folders that discovery has yet to register", async () => {
    const lake = await openPolicyLake();
    lake.daily("raw.a", []).fill(many(100), { registers: false });
    await lake.apply([RAW], " --force");
    expect(await lake.timers()).toMatchObject({ expired: 15 });
  });

  test.each([
    ["another version is applied", (lake) => lake.apply([{ ...RAW, owner: "data" }])],
    ["a week has passed", (lake) => lake.sandbox.advance(7 * DAY)],
    [
      "they have been restored",
      (lake) =>
        lake
          .expire()
          .then(() => lake.sandbox.advance(MINUTE))
          .then(() => lake.restore({ table: "raw.a" })),
    ],
  ])("but not once %s", async (_, change) => {
    const lake = await openPolicyLake();
    lake.daily("raw.a", many(100));
    await lake.apply([RAW], " --force");
    await change(lake);
    expect((await lake.timers()).totals).toEqual({ refused: 1 });
  });
});

test.each([[[]], [[RAW]]])("with the rules %j, an idle invocation reads the policy once", async (rules) => {
  const lake = await openPolicyLake();
  for (const name of ["raw.a", "raw.b"]) lake.daily(name, [1], { properties: { ...OWN, [PERIOD]: "90d" } });
  if (rules.length > 0) await lake.apply(rules);
  await lake.timers();
  const reads = async (invoke) => {
    lake.sandbox.resetRequests();
    await invoke();
    return lake.sandbox.requests.filter(({ input }) => (input.Key ?? input.Prefix)?.startsWith("tk/policy")).length;
  };
  const invocations = [
    lake.discover,
    () => lake.expire({ table: "raw.a" }),
    () => lake.register(notification(`raw/a/dt=${dayAgo(1)}/f`)),
  ];
  for (const invoke of invocations) expect(await reads(invoke)).toBe(1);
  // The expire timer also reads what is remembered of the tables.
  expect(await reads(lake.expire)).toBe(1 + rules.length);
});
