import { describe, expect, test } from "vitest";
import { OPERATIONS } from "../../functions/aws/operations.js";
import { verify } from "../../functions/reports/verify/verify.js";
import { removalOf } from "../../functions/reports/verify/version-removal.js";
import { startRun } from "../../functions/runtime/host.js";
import { NEW, OLD, openCommand } from "../cli/command.js";
import { DAY, NOW, pad, times } from "../support/lake.js";

const PURGE = { PURGE_LOCATIONS: "s3://b/t/" };
const OLDER = "2025-01-01";

async function open(settings = PURGE) {
  const lake = await openCommand(settings);
  const direct = { sendAs: () => lake.sandbox.send };
  const check = (request = {}) => verify(startRun("discover-partitions", lake.host(direct), true), request);
  const countsOf = (findings) => Object.fromEntries(findings.map(({ code, count }) => [code, count]));
  return Object.assign(lake, {
    check,
    expireNow: () => lake.expire({}, direct),
    /** The counts of the first table's findings and of what it excuses, by code. */
    async seen(request) {
      const [{ findings, excused }] = (await check(request)).tables;
      return [countsOf(findings), countsOf(excused)];
    },
    /** Runs the command that the first finding's remedy ends in, and returns the remedy. */
    async follow() {
      const { out, code } = await lake.tk("verify");
      const [, remedy, command] = /^ +(.*) run: tablekeeper (.*)$/m.exec(out);
      expect(code).toBe(1);
      expect((await lake.tk(command.startsWith("expire") ? `${command} --yes` : command)).code).toBe(0);
      return remedy;
    },
    putOld: (key) => lake.sandbox.s3.put("b", key, "x", { lastModified: NOW - 30 * DAY }),
  });
}

describe("each finding goes when its remedy is followed", () => {
  test("a partition is overdue, then within its delay, then an overdue purge, then gone", async () => {
    const lake = await open();
    lake.retained();
    expect(await lake.seen()).toEqual([{ overduePartitions: 1 }, {}]);
    await lake.follow();
    expect(await lake.seen()).toEqual([{}, { purgeWithinDelay: 1 }]);
    expect((await lake.tk("verify db.t")).code).toBe(0);
    lake.sandbox.advance(DAY);
    expect(await lake.seen()).toEqual([{ overduePurges: 1 }, {}]);
    await lake.follow();
    expect(await lake.seen()).toEqual([{}, {}]);
  });

  test("so many overdue partitions that the guard would refuse get --force", async () => {
    const lake = await open();
    const table = lake.retained();
    for (const day of times(20, (at) => `2025-01-${pad(at + 1)}`)) table.put(`dt=${day}/f`).add(day, `dt=${day}`);
    const [finding] = (await lake.check()).tables[0].findings;
    expect(finding.count).toBe(21);
    expect(finding.examples.length).toBe(5);
    await lake.follow();
    expect(await lake.seen()).toEqual([{}, { purgeWithinDelay: 21 }]);
  });

  test("a period on a table that has not opted in", async () => {
    const lake = await open();
    const table = lake.retained().set({ "discover.partitions": undefined });
    expect((await lake.check()).tables[0].findings[0].remedy).toMatch(/^Set discover.partitions=true/);
    table.set({ "discover.partitions": "true" });
    await lake.follow();
    expect((await lake.check()).passed).toBe(true);
  });

  test("an unregistered old folder, though not a fresh one or one of empty markers", async () => {
    const lake = await open();
    const table = lake.retained();
    await lake.expireNow();
    table.put(`dt=${OLDER}/f`, "dt=2026-11-30/f");
    lake.sandbox.s3.put("b", "t/dt=2024-01-01/_SUCCESS", "");
    expect((await lake.check()).tables[0].findings).toMatchObject([
      { code: "unregisteredFolders", objects: 1, bytes: 1, examples: [`s3://b/t/dt=${OLDER}`] },
    ]);
    await lake.follow();
    await lake.follow();
    expect((await lake.check()).passed).toBe(true);
  });

  test("stray and staging data counts by its own age, and a partition at a custom location is no stray", async () => {
    const lake = await open();
    const table = lake.retained().add("2026-11-30", "custom/live").put("fresh/f");
    await lake.expireNow();
    const strays = ["_temporary/0/f", "custom/other/f", "loose-1", "loose-2"];
    for (const key of [...strays, "custom/live/f", "_metadata"]) lake.putOld(`t/${key}`);
    const examples = ["_temporary", "custom/other/f", "loose-1"].map((path) => `s3://b/t/${path}`);
    expect((await lake.check()).tables[0].findings).toMatchObject([{ code: "strayData", objects: 4, examples }]);
    table.remove(strays);
    expect((await lake.check()).passed).toBe(true);
  });

  test("where age counts from creation, an unregistered folder goes by its objects and is not sent to discovery", async () => {
    const lake = await open();
    const table = lake.table({ properties: { "partition.retention.period": "5d" } }).put("dt=new/f");
    lake.putOld("t/dt=old/f");
    expect((await lake.check()).tables[0].findings).toMatchObject([
      { code: "unregisteredFolders", count: 1, remedy: expect.stringContaining("delete it yourself") },
    ]);
    table.remove("dt=old/f");
    expect((await lake.check()).passed).toBe(true);
  });

  test("expired data outside the table, and that of a table which was dropped", async () => {
    const lake = await open();
    const table = lake.retained().add(OLDER, "s3://b/archive/2025");
    lake.putOld("archive/2025/f");
    await lake.expireNow();
    expect(await lake.seen()).toEqual([{ keptOutsideTable: 1 }, { purgeWithinDelay: 1 }]);
    lake.sandbox.s3.remove("b", "archive/2025/f");
    table.drop();
    expect(await lake.seen()).toEqual([{ keptOfDroppedTable: 1 }, {}]);
    table.remove(`dt=${OLD}/f`);
    expect((await lake.check()).passed).toBe(true);
  });
});

describe("what is listed apart", () => {
  test("held data, which gets a whole new delay on its release", async () => {
    const lake = await open();
    const table = lake.retained();
    await lake.expireNow();
    table.put(`dt=${OLDER}/f`).add(OLDER, `dt=${OLDER}`);
    const { holds } = await lake.hold({ table: "db.t", partition: { dt: OLD }, reason: "case 12" });
    lake.sandbox.advance(2 * DAY);
    expect(await lake.seen()).toEqual([{ overduePartitions: 1 }, { held: 1 }]);
    await lake.hold({ release: holds[0].id });
    expect((await lake.seen())[1]).toEqual({ purgeWithinDelay: 1 });
  });

  test("the newest, which the table keeps", async () => {
    const lake = await open();
    lake.retained().set({ "tablekeeper.retention.keep-newest": "2" });
    expect(await lake.seen()).toEqual([{}, { keptNewest: 1 }]);
  });
});

describe("its own records prove nothing", () => {
  test("data that is back after a purge with a receipt is found", async () => {
    const lake = await open({ ...PURGE, PURGE_DELAY: "0" });
    const table = lake.retained();
    expect(await lake.expireNow()).toMatchObject({ purged: 1 });
    table.put(`dt=${OLD}/f`);
    expect(await lake.seen()).toEqual([{ unregisteredFolders: 1 }, {}]);
  });

  test("a damaged record or hold excuses nothing", async () => {
    const lake = await open();
    lake.retained();
    await lake.expireNow();
    for (const key of [...lake.sandbox.s3.keys("state", "tk/records/"), "tk/holds/x"])
      lake.sandbox.s3.put("state", key);
    expect(await lake.seen()).toEqual([{ unregisteredFolders: 1, damagedState: 1, holdUnreadable: 1 }, {}]);
  });
});

describe("what cannot be checked fails", () => {
  test.each([
    ["GetPartitions"],
    ["GetTables"],
    ["ListObjectsV2", ({ Bucket }) => Bucket === "b"],
    ["GetBucketVersioning"],
    ["GetBucketLifecycleConfiguration"],
    ["GetObjectLockConfiguration"],
    ["ListObjectVersions"],
  ])("a denied %s", async (operation, when) => {
    const lake = await open();
    lake.sandbox.s3.bucket("b").versioning = "Enabled";
    lake.retained().set({ "partition.retention.period": "900d" });
    expect((await lake.check()).passed).toBe(true);
    lake.deny(operation, when);
    const text = expect.stringContaining("denied");
    expect(await lake.check()).toMatchObject({ passed: false, tables: [{ overdue: 0, findings: [{ text }] }] });
  });

  test("a partition with no date, a table with no period, and a lake with no such table", async () => {
    const lake = await open();
    const table = lake.retained().set({ "partition.retention.period": "900d" }).add("soon", "dt=soon");
    expect(await lake.seen()).toEqual([{ undatedPartitions: 1 }, {}]);
    table.set({ "partition.retention.period": undefined });
    expect(await lake.seen({ table: { database: "db", name: "t" } })).toEqual([{ noPeriod: 1 }, {}]);
    expect(await lake.check()).toMatchObject({ passed: false, warnings: [{ code: "nothingToVerify" }] });
  });
});

describe("old versions", () => {
  const rule = (more = {}) => ({
    ID: "r",
    Status: "Enabled",
    NoncurrentVersionExpiration: { NoncurrentDays: 3 },
    ...more,
  });
  async function purgedFromVersioned() {
    const lake = await open({ ...PURGE, PURGE_DELAY: "0" });
    const bucket = Object.assign(lake.sandbox.s3.bucket("b"), { versioning: "Enabled" });
    lake.retained().set({ "partition.retention.period": "100d" }).put(`dt=${OLD}/f`, `dt=${NEW}/f`);
    await lake.expireNow();
    return { lake, bucket };
  }

  test("are overdue until a rule covers them, even with versioning suspended, and again if it never acts", async () => {
    const { lake, bucket } = await purgedFromVersioned();
    bucket.versioning = "Suspended";
    expect(await lake.seen()).toEqual([{ oldVersions: 2 }, {}]);
    bucket.lifecycle = [rule({ Filter: { Prefix: "t/" } })];
    expect(await lake.seen()).toEqual([{}, { versionsAwaitLifecycle: 2 }]);
    lake.sandbox.advance(6 * DAY);
    expect(await lake.seen()).toEqual([{ versionsPastLifecycle: 2 }, {}]);
    bucket.objectLock = { ObjectLockEnabled: "Enabled", Rule: { DefaultRetention: { Days: 30 } } };
    expect(await lake.seen()).toEqual([{}, { versionsLocked: 2 }]);
  });

  test("a rule that keeps the newest version keeps it for good, wherever the pages end", async () => {
    const { lake, bucket } = await purgedFromVersioned();
    bucket.lifecycle = [rule({ NoncurrentVersionExpiration: { NoncurrentDays: 3, NewerNoncurrentVersions: 1 } })];
    const expected = [{ oldVersions: 1 }, { versionsAwaitLifecycle: 1 }];
    expect(await lake.seen()).toEqual(expected);
    const { send } = lake.sandbox;
    lake.sandbox.send = (operation, input, how) =>
      send(operation, operation === "ListObjectVersions" ? { ...input, MaxKeys: 1 } : input, how);
    expect(await lake.seen()).toEqual(expected);
  });

  const version = { key: "t/f", size: 10, modified: 0, replacedAt: DAY / 2, newer: 0 };
  test.each([
    [{}, { at: 4 * DAY }],
    [{ Filter: { And: { Prefix: "t/", ObjectSizeGreaterThan: 9, ObjectSizeLessThan: 11 } } }, { at: 4 * DAY }],
    [{ NoncurrentVersionExpiration: undefined, Expiration: { Days: 1 } }, {}],
    [{ Status: "Disabled" }, { rule: "r", miss: "disabled" }],
    [{ Prefix: "u/" }, { rule: "r", miss: "prefix" }],
    [{ Filter: { Prefix: "/t/" } }, { rule: "r", miss: "prefix" }],
    [{ Filter: { ObjectSizeGreaterThan: 10 } }, { rule: "r", miss: "size" }],
    [{ Filter: { And: { ObjectSizeLessThan: 10 } } }, { rule: "r", miss: "size" }],
    [{ Filter: { Tag: { Key: "a", Value: "b" } } }, { rule: "r", miss: "tags" }],
    [{ Filter: { And: { Prefix: "t/", Tags: [{ Key: "a", Value: "b" }] } } }, { rule: "r", miss: "tags" }],
  ])("a rule with %j gives %j", (more, removal) => {
    expect(removalOf(version, [rule(more)])).toEqual(removal);
  });
});

describe("the command", () => {
  test("writes nothing, and under a role asks only for the right to list", async () => {
    const lake = await open({ ...PURGE, ROLES: "s3://b/=arn:aws:iam::111122223333:role/lake" });
    lake.sandbox.s3.bucket("b").versioning = "Enabled";
    lake.retained();
    const { code, out } = await lake.tk("verify --json");
    expect(code).toBe(1);
    expect(lake.writes()).toEqual([]);
    expect(JSON.parse(out).tables).toMatchObject([{ table: "db.t", overdue: 1, unchecked: 0 }]);
    await lake.tk("verify --partition dt=1");
    const [session] = lake.sandbox.sts.sessions.values();
    const used = lake.sandbox.requests.filter(({ accessKeyId }) => lake.sandbox.sts.sessions.has(accessKeyId));
    const needed = new Set(used.map(({ operation }) => OPERATIONS[operation].action));
    expect(new Set(JSON.parse(session.policy).Statement[0].Action)).toEqual(needed);
  });

  test("--older-than stands in for the period, also of a table that has only a timestamp", async () => {
    const lake = await open();
    lake.retained().set({ "partition.retention.period": undefined });
    expect((await lake.tk("verify db.t --older-than 400d")).code).toBe(0);
    const [{ findings }] = (await lake.json("verify --older-than 30d")).tables;
    expect(findings).toMatchObject([
      { code: "overduePartitions", remedy: expect.stringContaining("Set partition.retention.period") },
    ]);
  });

  test.each([
    ["verify db.nope", "There is no table db.nope"],
    ["verify --older-than 90", "its unit"],
    ["verify --older-than 0d", "above zero"],
    ["verify --older-than 1y", "not a duration"],
  ])("%s is misuse", async (line, words) => {
    const lake = await open();
    lake.retained();
    expect(await lake.tk(line)).toMatchObject({ code: 2, err: expect.stringContaining(words) });
  });
});
