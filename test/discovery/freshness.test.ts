import { expect, test } from "vitest";
import { expireWithTimerDuties } from "../../functions/runtime/expire-partitions.js";
import { dayAgo, fileOf } from "../policy/lake.js";
import { openQuickLake } from "../reports/generated.js";
import { DAY, HOUR, MINUTE } from "../support/lake.js";

const DATED = { "tablekeeper.retention.timestamp": "${dt}" };
const WATCHED = { ...DATED, "tablekeeper.freshness": "30h", "tablekeeper.owner": "ingest" };

async function open(properties = WATCHED, ages = []) {
  const lake = await openQuickLake();
  const t = lake.table({ properties }).put(ages.map((age) => `dt=${dayAgo(age)}/f`));
  /** What `status` says after a look. */
  const late = async () => {
    await lake.discover();
    return (await lake.json("status")).tables[0].late;
  };
  return Object.assign(lake, { t, late });
}

test("a late table shows its newest partition, its lateness and its owner, and has a metric of its own", async () => {
  const lake = await open(WATCHED, [13, 14]);
  expect(await lake.late()).toMatchObject({ since: "2026-11-20T06:00:00Z", newest: { values: ["2026-11-18"] } });
  const { code, out } = await lake.tk("status --failing");
  expect(out).toMatch(/11d late\. Its newest partition with data, dt="2026-11-18", ended at .* Ask its owner, ingest,/);
  expect(code).toBe(1);
  expect(await expireWithTimerDuties({}, lake.host())).toMatchObject({ lateTables: 1, tablesInTrouble: 0 });
  lake.t.put(`dt=${dayAgo(1)}/f`);
  expect(await lake.late()).toBeUndefined();
  expect(await expireWithTimerDuties({}, lake.host())).toMatchObject({ lateTables: 0 });
});

test.each([
  ["a backfill", (t) => t.put(`dt=${dayAgo(200)}/f`)],
  ["a date in the future", (t) => t.put("dt=2027-06-01/f", "dt=9999-12-31/f")],
  ["a day at an earlier day's folder", (t) => t.add(dayAgo(0), `dt=${dayAgo(13)}`)],
  ["a day at the table's root", (t) => t.add(dayAgo(0), "s3://b/t")],
  [
    "a half-written day",
    (t) =>
      t
        .set({ "tablekeeper.discover.ready-marker": "DONE" })
        .put(`dt=${dayAgo(0)}/f`)
        .add(dayAgo(0), `dt=${dayAgo(0)}`),
  ],
  ["a marker alone", (t) => t.set({ "tablekeeper.discover.ready-marker": "DONE" }).put(`dt=${dayAgo(0)}/DONE`)],
  ["a value that is no date", (t) => t.put("dt=latest/f")],
  ["empty days", (t) => t.put(`dt=${dayAgo(1)}/_SUCCESS`, `dt=${dayAgo(0)}/_temporary/f`, `dt=${dayAgo(2)}/`)],
  [
    "a partition that has no folder",
    (t) => t.set({ "tablekeeper.discover.mode": "ADD" }).add(dayAgo(0), `dt=${dayAgo(0)}`),
  ],
])("%s does not hide a dead feed", async (_, change) => {
  const lake = await open(WATCHED, [13]);
  await lake.discover();
  change(lake.t);
  expect(await lake.late()).toMatchObject({ newest: { values: [dayAgo(13)] } });
});

test("data that comes into a partition which was found empty ends the lateness", async () => {
  const lake = await open(WATCHED, [13]);
  lake.t.put(`dt=${dayAgo(0)}/_temporary/f`);
  expect(await lake.late()).toBeDefined();
  lake.t.put(`dt=${dayAgo(0)}/f`);
  expect(await lake.late()).toBeUndefined();
});

test("a table stays late once retention has expired all that it had", async () => {
  const lake = await open({ ...WATCHED, "partition.retention.period": "5d" }, [13]);
  await lake.discover();
  await lake.expire();
  expect(await lake.late()).toMatchObject({ newest: { values: [dayAgo(13)] } });
  expect(lake.t.values()).toMatchObject([]);
});

test("without a timestamp it counts from a partition's creation, and without data from the table's", async () => {
  const lake = await open({ "tablekeeper.freshness": "30h" });
  expect(await lake.late()).toBeUndefined();
  lake.sandbox.advance(31 * HOUR);
  expect(await lake.late()).toEqual({ since: "2026-12-02T18:00:00Z", seconds: 3600 });
  lake.t.put("dt=x/f");
  expect(await lake.late()).toBeUndefined();
  lake.sandbox.advance(31 * HOUR);
  expect(await lake.late()).toMatchObject({ seconds: 3600 });
});

test.each([[[0, 1]], [[13]]])("judging it adds no request to an idle look, with the days %j", async (ages) => {
  const idleLook = async (properties) => {
    const lake = await open(properties, ages);
    for (const _ of [1, 2]) await lake.discover();
    lake.sandbox.advance(5 * MINUTE);
    return (await lake.discover()).requests;
  };
  expect(await idleLook(WATCHED)).toEqual(await idleLook(DATED));
});

test("a slow frequency does not make a table seem late whose partitions come by events", async () => {
  const lake = await open({ ...WATCHED, "metastore.partition.management.task.frequency": "7d" }, [1]);
  await lake.discover();
  lake.sandbox.advance(2 * DAY);
  lake.t.put(`dt=${dayAgo(-2)}/f`).add(dayAgo(-2), `dt=${dayAgo(-2)}`);
  expect(await lake.late()).toBeUndefined();
});

test("a policy's rule can set it", async () => {
  const lake = await open({ "discover.partitions": undefined }, [13]);
  const rule = {
    name: "feeds",
    tables: "db.*",
    owner: "ingest",
    timestamp: "${dt}",
    properties: { "tablekeeper.freshness": "30h" },
  };
  expect((await lake.tk(`policy apply ${fileOf(rule)} --yes`)).code).toBe(0);
  expect(await lake.late()).toBeDefined();
});

test("a table that no timer looks at is trouble, and not silently on time", async () => {
  const lake = await open({ ...WATCHED, "discover.partitions": undefined }, [13]);
  expect((await lake.json("status --failing")).tables).toMatchObject([{ troubleCodes: ["freshnessUnwatched"] }]);
});

test("a backfill does not make a table late whose newest day has expired", async () => {
  const lake = await open({ ...WATCHED, "tablekeeper.freshness": "8d", "partition.retention.period": "3d" }, [5]);
  await lake.discover();
  await lake.expire();
  lake.t.put(`dt=${dayAgo(60)}/f`);
  expect(await lake.late()).toBeUndefined();
});

test("only a look at the whole table finds it late", async () => {
  const lake = await open(WATCHED, [0, 20]);
  const lateNow = async () => (await lake.json("status")).tables[0].late;
  await lake.discover({ table: "db.t", partition: { dt: dayAgo(20) } });
  expect(await lateNow()).toBeUndefined();
  await lake.discover();
  lake.sandbox.advance(3 * DAY);
  expect(await lateNow()).toBeUndefined();
  expect(await lake.late()).toBeDefined();
});

test("dates that cannot be read are named as the cause", async () => {
  const lake = await open();
  lake.t.put("dt=20-11-2026/f");
  await lake.discover();
  expect((await lake.json("status")).tables[0].troubleCodes).toEqual(["freshnessUndated"]);
});

test("a rule whose timestamp fits no key of a watched table is trouble", async () => {
  const lake = await open({}, [13]);
  const rule = { name: "feeds", tables: "db.*", timestamp: "${day}", properties: { "tablekeeper.freshness": "30h" } };
  await lake.tk(`policy apply ${fileOf(rule)} --yes`);
  await lake.discover();
  expect((await lake.json("status")).tables[0].troubleCodes).toEqual(["ruleCannotDateFreshness"]);
});
