import { describe, expect, test } from "vitest";
import { expireWithTimerDuties } from "../../functions/runtime/expire-partitions.js";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { OLD, openCommand } from "../cli/command.js";
import { NO_GUARD, PERIOD, PURGE, TIMESTAMP } from "../retention/old-table.js";
import { DAY, HOUR, NOW, times } from "../support/lake.js";

const DATED = { [PERIOD]: "30d", [TIMESTAMP]: "${dt}", ...NO_GUARD };
const NOT_OPTED_IN = { "discover.partitions": undefined };
const dayAgo = (days) => new Date(NOW - days * DAY).toISOString().slice(0, 10);

async function open() {
  const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/" });
  const countsOf = (findings) => Object.fromEntries(findings.map(({ code, count }) => [code, count]));
  return Object.assign(lake, {
    putOld: (key) => lake.sandbox.s3.put("b", key, "x", { lastModified: NOW - 400 * DAY }),
    found: async () => countsOf((await lake.json("verify db.t")).tables[0].findings),
  });
}

describe("verify fails", () => {
  test("for each table of a pattern that has data and cannot be checked, and only names the others", async () => {
    const lake = await open();
    const table = (name, more) =>
      lake.table({ database: "pii", name, location: `s3://b/${name}`, properties: NOT_OPTED_IN, ...more });
    table("events");
    table("users", { keys: [] });
    table("empty", { keys: [] });
    table("ice", { properties: { table_type: "ICEBERG" } });
    table("view", { keys: [], type: "VIRTUAL_VIEW" });
    for (const key of ["events/dt=1/f", "users/f"]) lake.putOld(key);
    const { passed, tables } = await lake.json("verify pii.* --older-than 30d");
    expect(passed).toBe(false);
    expect(tables.map(({ table, findings, excused }) => [table, findings[0]?.code, excused[0]?.code])).toEqual([
      ["pii.empty", undefined, "holdsNoData"],
      ["pii.events", "unregisteredFolders", undefined],
      ["pii.ice", "tableFormat", undefined],
      ["pii.users", "unpartitioned", undefined],
      ["pii.view", undefined, "holdsNoData"],
    ]);
    expect((await lake.json("verify pii.v* --older-than 30d")).passed).toBe(false);
  });

  test("once the first purge would have been done, if a crawler brings the day back within each delay", async () => {
    const lake = await open();
    const table = lake.table({ properties: { ...DATED, [PURGE]: "true" } }).put(`dt=${OLD}/f`);
    const seen = [];
    for (const _ of times(3, String)) {
      table.add(OLD, `dt=${OLD}`);
      await lake.expire();
      seen.push(await lake.found());
      lake.sandbox.advance(13 * HOUR);
    }
    expect(seen).toEqual([{}, {}, { expiredAgain: 1 }]);
  });

  test("for a day that expired again, however long ago it first expired", async () => {
    const lake = await open();
    const table = lake.table({ properties: { ...DATED, [PURGE]: "true" } }).put(`dt=${OLD}/f`);
    table.add(OLD, `dt=${OLD}`);
    await lake.expire();
    lake.sandbox.advance(20 * DAY);
    table.add(OLD, `dt=${OLD}`);
    await lake.expire();
    expect(await lake.found()).toEqual({ expiredAgain: 1 });
  });

  test("for a day that expired again, though the journal lacks its first expiry", async () => {
    const lake = await open();
    const table = lake.retained();
    const when = ({ Key }) => Key.includes("history/");
    lake.sandbox.fail("PutObject", new ServiceError("AccessDenied", 403), { when });
    await lake.expire();
    lake.sandbox.advance(2 * DAY);
    table.add(OLD, `dt=${OLD}`);
    await lake.expire();
    expect(await lake.found()).toEqual({ expiredAgain: 1 });
  });

  test("for what keep-newest spares beyond its number, counting a young partition outside the table", async () => {
    const lake = await open();
    const more = { "tablekeeper.retention.keep-newest": "1", "tablekeeper.discover.ready-marker": "_SUCCESS" };
    const table = lake.table({ properties: { ...DATED, ...more } }).put(`dt=${OLD}/f`, `dt=${OLD}/_SUCCESS`);
    table.add(OLD, `dt=${OLD}`).add(dayAgo(2), "s3://b/elsewhere");
    lake.sandbox.s3.put("b", "elsewhere/f", "x");
    expect(await lake.found()).toEqual({ sparedBeyondNewest: 1 });
  });

  test("if keep-newest spares everything because the ready marker is only at the root", async () => {
    const lake = await open();
    const more = { "tablekeeper.retention.keep-newest": "2", "tablekeeper.discover.ready-marker": "_SUCCESS" };
    const table = lake.table({ properties: { ...DATED, ...more } }).put("_SUCCESS");
    for (const day of [100, 101, 102, 103, 104].map(dayAgo)) table.put(`dt=${day}/f`).add(day, `dt=${day}`);
    expect(await lake.found()).toEqual({ sparedBeyondNewest: 3 });
  });

  test("for kept data, though today's partition is registered at the table's root", async () => {
    const lake = await open();
    const table = lake.table({ properties: DATED });
    for (const day of [100, 101].map(dayAgo)) table.put(`dt=${day}/f`).add(day, `dt=${day}`);
    table.add(dayAgo(0), "s3://b/t");
    await lake.expire();
    expect(await lake.found()).toEqual({ keptInUse: 2 });
  });

  test.each([
    [
      "beside the template's folder",
      { "storage.location.template": "s3://b/t/data/${dt}" },
      "t/export/f",
      "dataBesideTemplate",
    ],
    ["with a hidden name", {}, "t/_backup.csv", "strayData"],
    [
      "in a partition that is new by its registration alone",
      { [TIMESTAMP]: undefined },
      "t/dt=1/f",
      "oldFilesInNewPartitions",
    ],
  ])("for an old object %s", async (_, more, key, code) => {
    const lake = await open();
    const table = lake.table({ properties: { ...DATED, ...more } });
    if (key.includes("dt=")) table.add("1", "dt=1");
    lake.putOld(key);
    expect(await lake.found()).toEqual({ [code]: 1 });
  });

  test.each([
    ["all its properties", { ...NOT_OPTED_IN, [PERIOD]: undefined, [TIMESTAMP]: undefined }, "optInVanished"],
    ["its period", { [PERIOD]: undefined }, "expiredWithoutPeriod"],
  ])("with no pattern, for a table with expired data that has lost %s", async (_, changes, code) => {
    const lake = await open();
    lake.table({ name: "u", location: "s3://b/u", properties: DATED });
    const table = lake.table({ properties: DATED }).put(`dt=${OLD}/f`);
    await lake.discover();
    await lake.expire();
    table.set(changes);
    expect(await lake.json("verify")).toMatchObject({ passed: false, tables: [{ findings: [{ code }] }, {}] });
    table.set({ "discover.partitions": "false" });
    const named = { excused: [{ code: "retentionEnded" }] };
    expect(await lake.json("verify")).toMatchObject({ passed: true, tables: [named, {}] });
  });

  test("for data outside the table whose restore died half-way", async () => {
    const lake = await open();
    lake.table({ properties: DATED }).add(OLD, "s3://b/elsewhere");
    lake.putOld("elsewhere/f");
    await lake.expire();
    lake.deny("BatchCreatePartition");
    await lake.tk("restore db.t");
    expect(await lake.found()).toEqual({ keptOutsideTable: 1 });
  });

  test("for a table that Lake Formation has hidden since retention took it", async () => {
    const lake = await open();
    lake.table({ name: "u", location: "s3://b/u", properties: DATED });
    const table = lake.table({ properties: DATED });
    await lake.expire();
    lake.sandbox.glue.lakeFormation = true;
    table.drop();
    expect((await lake.json("verify")).tables[0]).toMatchObject({ table: "db.t", findings: [{ code: "tableHidden" }] });
  });

  test("for the neighbours of a held stray file", async () => {
    const lake = await open();
    lake.table({ properties: DATED });
    for (const key of ["t/a.csv", "t/b.csv", "t/export/a/f", "t/export/b/f"]) lake.putOld(key);
    for (const location of ["s3://b/t/a.csv", "s3://b/t/export/a/"]) await lake.hold({ location, reason: "Audit" });
    expect((await lake.json("verify")).tables[0].findings).toMatchObject([
      { examples: ["s3://b/t/b.csv", "s3://b/t/export/b/f"] },
    ]);
  });

  test("for the expired data of a table that a view has replaced", async () => {
    const lake = await open();
    const table = lake.retained();
    await lake.expire();
    table.drop();
    lake.table({ keys: [], type: "VIRTUAL_VIEW" });
    lake.table({ name: "u", location: "s3://b/u", properties: DATED });
    expect((await lake.json("verify db.*")).passed).toBe(false);
  });

  test("for the old version of a single file, and not for that of a young partition or of _SUCCESS", async () => {
    const lake = await open();
    const { s3 } = lake.sandbox;
    s3.createBucket("v", { versioned: true });
    lake.table({ location: "s3://v/t", properties: DATED }).add(OLD, "s3://v/1.csv").add(dayAgo(0), "loads/7");
    for (const key of ["1.csv", "t/loads/7/f", "t/_SUCCESS"]) s3.put("v", key, "x", { lastModified: NOW - 400 * DAY });
    await lake.expire();
    for (const Key of ["1.csv", "t/loads/7/f", "t/_SUCCESS"]) lake.sandbox.call("DeleteObject", { Bucket: "v", Key });
    expect((await lake.json("verify")).tables[0].findings).toMatchObject([
      { code: "oldVersions", examples: ["s3://v/1.csv"] },
    ]);
  });

  test("for a single file whose partition expired", async () => {
    const lake = await open();
    lake.table({ properties: DATED }).add(OLD, "s3://b/imports/1.csv");
    lake.putOld("imports/1.csv");
    await lake.expire();
    expect(await lake.found()).toEqual({ keptOutsideTable: 1 });
  });
});

describe("verify passes", () => {
  test("while a partition that ages from its creation is a little younger than its files", async () => {
    const lake = await open();
    lake.table({ properties: { [PERIOD]: "30d" } }).put("dt=1/f");
    lake.sandbox.advance(HOUR);
    await lake.discover();
    lake.sandbox.advance(30 * DAY - HOUR / 2);
    expect(await lake.found()).toEqual({});
  });

  test("beside the old commit logs of Spark and Databricks", async () => {
    const lake = await open();
    lake.table({ properties: DATED });
    for (const key of ["t/_spark_metadata/0", "t/_committed_123"]) lake.putOld(key);
    expect(await lake.found()).toEqual({});
  });
});

test("a mistyped scope is no all-clear", async () => {
  const lake = await open();
  lake.table();
  expect((await lake.tk("status --failing bd.*")).code).toBe(1);
  expect(await lake.tk("audit --database bd")).toMatchObject({ code: 2, err: expect.stringContaining("no database") });
});

test("verify and explain say that another table uses kept data, and do not advise --purge-kept", async () => {
  const lake = await open();
  lake.retained();
  lake.table({ name: "u", keys: [], location: `s3://b/t/dt=${OLD}`, properties: NOT_OPTED_IN });
  await lake.expire();
  for (const command of ["verify db.t", `explain s3://b/t/dt=${OLD}/f --table db.t`]) {
    const { out } = await lake.tk(command);
    expect(out).toContain("db.u");
    expect(out).not.toContain("purge-kept");
  }
});

test("explain names the hold on an expired partition, and no date", async () => {
  const lake = await open();
  lake.retained();
  await lake.expire();
  const [{ id }] = (await lake.hold({ table: "db.t", reason: "Audit" })).holds;
  const { out } = await lake.tk(`explain s3://b/t/dt=${OLD}/f`);
  expect(out).toContain(id);
  expect(out).not.toContain("may be deleted from");
});

test("explain knows an expired partition at a custom location", async () => {
  const lake = await open();
  lake
    .table({ properties: { ...DATED, [PURGE]: "true" } })
    .put("loads/17/f")
    .add(OLD, "loads/17");
  await lake.expire();
  expect((await lake.json("explain s3://b/t/loads/17/f")).tables).toMatchObject([
    { standing: "expired", partition: { dt: OLD } },
  ]);
});

describe("status is in trouble", () => {
  const troubleIn = async (lake) => (await lake.json("status")).tables.flatMap(({ troubleCodes }) => troubleCodes);

  test.each(["true", "false"])(
    "from when a table's properties vanish until it says discover.partitions=%s",
    async (again) => {
      const lake = await open();
      const table = lake.table({ properties: DATED }).put("dt=1/f");
      await lake.discover();
      table.set({ ...NOT_OPTED_IN, [PERIOD]: undefined, [TIMESTAMP]: undefined });
      lake.sandbox.advance(30 * DAY);
      await lake.discover();
      expect(await troubleIn(lake)).toEqual(["optInVanished"]);
      table.set({ "discover.partitions": again });
      await lake.discover();
      expect(await troubleIn(lake)).toEqual([]);
    },
  );

  test("not if only the period is removed, which warns once", async () => {
    const lake = await open();
    const table = lake.table({ properties: { [PERIOD]: "30d" } }).put("dt=1/f");
    const warnings = async () => (await lake.discover()).tables[0].warnings;
    expect(await warnings()).toBeUndefined();
    table.set({ [PERIOD]: undefined });
    expect(await warnings()).toEqual([expect.stringContaining("has none now")]);
    expect(await warnings()).toBeUndefined();
    expect(await troubleIn(lake)).toEqual([]);
  });

  test("after a refusal, though a run for one partition succeeds, until a whole run does", async () => {
    const lake = await open();
    const table = lake.table().put("dt=new/f");
    for (const value of times(30, String)) table.add(value, `dt=${value}`);
    expect((await lake.discover()).tables[0].outcome).toBe("refused");
    await lake.discover({ table: "db.t", partition: { dt: "new" } });
    expect(await troubleIn(lake)).toEqual(["lastRunWentWrong"]);
    await lake.discover({ table: "db.t", force: true });
    expect(await troubleIn(lake)).toEqual([]);
  });

  test("from a partition's second comeback, until none has come back for a delay and a day", async () => {
    const lake = await open();
    const table = lake.table({ properties: { ...DATED, [PURGE]: "true" } }).put(`dt=${OLD}/f`);
    const hoursLater = async (hours) => {
      lake.sandbox.advance(hours * HOUR);
      await lake.discover();
      const { warnings = [] } = (await lake.expire()).tables[0];
      return [warnings.some((text) => text.includes("came back more than once")), await troubleIn(lake)];
    };
    const seen = [];
    for (const _ of times(3, String)) {
      table.add(OLD, `dt=${OLD}`);
      seen.push(await hoursLater(6));
    }
    seen.push(await hoursLater(40), await hoursLater(10));
    const [quiet, trouble] = [[], ["keepsReviving"]];
    expect(seen).toEqual([
      [false, quiet],
      [false, quiet],
      [true, trouble],
      [false, trouble],
      [false, quiet],
    ]);
  });

  test("while a ready marker that only the root has lets nothing expire", async () => {
    const lake = await open();
    const more = { "tablekeeper.retention.keep-newest": "2", "tablekeeper.discover.ready-marker": "_SUCCESS" };
    const table = lake.table({ properties: { ...DATED, ...more } }).put("_SUCCESS");
    for (const day of [100, 101, 102].map(dayAgo)) table.put(`dt=${day}/f`).add(day, `dt=${day}`);
    await lake.discover();
    expect((await lake.expire()).tables[0].warnings).toEqual([expect.stringContaining("nothing can expire")]);
    expect(await troubleIn(lake)).toEqual(["nothingCanExpire"]);
    table.set({ "tablekeeper.discover.ready-marker": undefined });
    await lake.expire();
    expect(await troubleIn(lake)).toEqual([]);
  });

  test.each([
    ["three days pass", (lake) => lake.sandbox.advance(3 * DAY + HOUR)],
    ["its remedy is run", (lake) => lake.tk("discover db.t --force")],
  ])("after many young partitions vanish from S3, until %s", async (_, end) => {
    const lake = await open();
    const table = lake.table({ properties: DATED });
    const days = times(25, dayAgo);
    table.put(days.map((day) => `dt=${day}/f`));
    await lake.discover();
    for (const day of days.slice(-12)) table.remove(`dt=${day}/f`);
    const timers = async () => {
      await lake.discover();
      await lake.expire();
      return troubleIn(lake);
    };
    expect(await timers()).toEqual(["vanishedEarly"]);
    expect(await timers()).toEqual(["vanishedEarly"]);
    await end(lake);
    expect(await timers()).toEqual([]);
  });

  test("after a failure, and while the timer is stopped, though runs for one partition succeed", async () => {
    const lake = await open();
    const table = lake.table().put("dt=new/f").add("gone", "dt=gone");
    const narrowly = async () => {
      await lake.discover({ table: "db.t", partition: { dt: "new" } });
      return troubleIn(lake);
    };
    lake.sandbox.fail("BatchDeletePartition", new ServiceError("AccessDeniedException", 400));
    await lake.discover();
    expect(await narrowly()).toEqual(["lastRunWentWrong"]);
    await lake.discover();
    expect(table.values()).toEqual(["new"]);
    expect(await narrowly()).toEqual([]);
    lake.sandbox.advance(DAY);
    expect(await narrowly()).toEqual(["timerLate"]);
  });

  test("after data is kept that the table asked to have purged, until its purge is scheduled", async () => {
    const lake = await open();
    lake.retained();
    const other = lake.table({ name: "u", keys: [], location: `s3://b/t/dt=${OLD}`, properties: NOT_OPTED_IN });
    await lake.discover();
    await lake.expire();
    await lake.expire();
    expect(await troubleIn(lake)).toEqual(["purgeNotDone"]);
    other.drop();
    await lake.tk("expire db.t --purge-kept --yes");
    expect(await troubleIn(lake)).toEqual([]);
  });

  test.each([
    ["no folder fits its key", {}, ["date=1/f"]],
    ["no folder gets its ready marker", { "tablekeeper.discover.ready-marker": "_SUCCESS" }, ["dt=1/f", "dt=2/f"]],
  ])("from a table's second day on, while %s", async (_, properties, keys) => {
    const lake = await open();
    const table = lake.table({ properties }).put(keys);
    const afterDiscovery = () => lake.discover().then(() => troubleIn(lake));
    expect(await afterDiscovery()).toEqual([]);
    lake.sandbox.advance(DAY);
    expect(await afterDiscovery()).toEqual(["nothingRegistered"]);
    table.put("dt=1/_SUCCESS");
    expect(await afterDiscovery()).toEqual([]);
  });

  test("not if keep-newest spares empty days between the newest days with data", async () => {
    const lake = await open();
    const table = lake.table({ properties: { ...DATED, "tablekeeper.retention.keep-newest": "2" } });
    table.put(`dt=${dayAgo(100)}/f`, `dt=${dayAgo(101)}/_SUCCESS`, `dt=${dayAgo(102)}/f`);
    await lake.discover();
    await lake.expire();
    expect(await troubleIn(lake)).toEqual([]);
  });

  test("while the list of held places is damaged", async () => {
    const lake = await open();
    lake.table();
    await lake.discover();
    await lake.hold({ table: "db.t", reason: "Audit" });
    lake.sandbox.s3.put("state", "tk/references/held.json", "{");
    expect(await lake.tk("status --failing")).toMatchObject({ code: 1, out: expect.stringContaining("held.json") });
  });
});

test("purges that are cancelled when a table's properties vanish are named, and --purge-kept schedules them again", async () => {
  const lake = await open();
  const table = lake.retained();
  await lake.expire();
  table.set({ [PURGE]: undefined });
  lake.sandbox.advance(2 * DAY);
  expect((await lake.expire()).tables[0]).toMatchObject({
    notes: [{ kind: "kept", location: `s3://b/t/dt=${OLD}` }],
    warnings: [expect.stringContaining("--purge-kept")],
  });
  table.set({ [PURGE]: "true" });
  expect(await lake.expire({ table: "db.t", purgeKept: true })).toMatchObject({ purgesScheduled: 1 });
});

describe("the expire timer counts the tables in trouble", () => {
  const count = async (lake) => (await expireWithTimerDuties({}, lake.host())).tablesInTrouble;

  test("as status does, and a table that is too new to have had a run is no trouble", async () => {
    const lake = await open();
    const table = lake.table({ properties: DATED }).put("dt=1/f");
    expect(await count(lake)).toBe(0);
    await lake.discover();
    table.set({ ...NOT_OPTED_IN, [PERIOD]: undefined, [TIMESTAMP]: undefined });
    expect(await count(lake)).toBe(1);
    expect((await lake.json("status")).totals.inTrouble).toBe(1);
  });

  test("and a discovery that runs only every six days is no trouble", async () => {
    const lake = await open();
    lake.table().put("dt=1/f");
    await lake.discover();
    lake.sandbox.advance(6 * DAY);
    expect(await count(lake)).toBe(0);
    lake.sandbox.advance(2 * DAY);
    expect(await count(lake)).toBe(1);
  });

  test("and holds that cannot be listed count, with a warning that names them", async () => {
    const lake = await open();
    lake.table();
    lake.sandbox.intercept(({ operation, input }, next) => {
      if (operation === "ListObjectsV2" && input.Prefix?.includes("holds/"))
        throw new ServiceError("AccessDenied", 403);
      return next();
    });
    expect(await expireWithTimerDuties({}, lake.host())).toMatchObject({
      tablesInTrouble: 1,
      warnings: expect.arrayContaining([expect.stringContaining("holds")]),
    });
  });
});

test.each(["expire db.t --dry-run", "doctor db.t --dry-run", "verify db.t", "audit db.t"])(
  "%s says that a period is under MIN_RETENTION",
  async (command) => {
    const lake = await openCommand({ MIN_RETENTION: "90d" });
    lake.table({ properties: DATED }).put(`dt=${OLD}/f`).add(OLD, `dt=${OLD}`);
    expect((await lake.tk(command)).out).toContain("MIN_RETENTION");
  },
);
