import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { decodeVersioned } from "../../functions/core/versioned-json.js";
import { summarySchema } from "../../functions/drop-records/summary.js";
import { openQuickLake } from "../reports/generated.js";
import { NO_GUARD, PERIOD, PURGE, TIMESTAMP } from "../retention/old-table.js";
import { DAY, HOUR, pad, times } from "../support/lake.js";

/** A table with one live partition and so many that have expired, after the timers have had nothing to do. */
async function withPast(count, properties = {}) {
  const lake = await openQuickLake({ PURGE_LOCATIONS: "s3://b/" });
  const own = { [PERIOD]: "30d", [TIMESTAMP]: "${dt}", ...NO_GUARD, ...properties };
  const t = lake.table({ keys: ["dt", "n"], properties: own });
  t.put(
    "dt=2026-12-01/n=0/f",
    times(count, (n) => `dt=2026-01-01/n=${pad(n, 4)}/f`),
  );
  lake.sandbox.advance(HOUR);
  const timers = async () => [await lake.discover(), await lake.expire()];
  await timers();
  await timers();
  const listsDuring = async (action) => {
    lake.sandbox.resetRequests();
    await action();
    const lists = lake.sandbox.requests.filter(({ operation }) => operation === "ListObjectsV2");
    return lists.map(({ input }) => input.Prefix).filter((prefix) => /^t\/|db\.t/.test(prefix));
  };
  const recordKeys = () => lake.sandbox.s3.keys("state", "tk/records/");
  return Object.assign(lake, { t, timers, listsDuring, recordKeys });
}

test("an idle look, an idle expire and status list no drop record, and write nothing", async () => {
  const lake = await withPast(3);
  expect(await lake.listsDuring(lake.discover)).toEqual(["t/"]);
  expect(lake.writes()).toEqual([]);
  expect(await lake.listsDuring(lake.expire)).toEqual([]);
  expect(lake.writes()).toEqual([]);
  expect(await lake.listsDuring(() => lake.tk("status"))).toEqual([]);
  expect((await lake.json("status")).tables).toMatchObject([{ purges: { kept: 3 } }]);
});

test("an event that brings a partition back outdates the summary", async () => {
  const lake = await withPast(3);
  const key = "dt=2026-01-01/n=0000/later";
  lake.t.put(key);
  const detail = { bucket: { name: "b" }, object: { key: `t/${key}` } };
  await lake.register({ source: "aws.s3", "detail-type": "Object Created", detail });
  expect((await lake.json("status")).tables).toMatchObject([{ purges: { kept: 2 } }]);
});

test("a listing that an event overtakes is not saved as the summary", async () => {
  const lake = await withPast(3);
  const key = "dt=2026-01-01/n=0000/later";
  lake.t.put(key);
  lake.sandbox.advance(DAY);
  let hasOvertaken = false;
  lake.sandbox.intercept(async ({ operation, input }, next) => {
    if (operation === "PutObject" && input.Key.includes("summaries/") && !hasOvertaken) {
      hasOvertaken = true;
      const detail = { bucket: { name: "b" }, object: { key: `t/${key}` } };
      await lake.register({ source: "aws.s3", "detail-type": "Object Created", detail });
    }
    return next();
  });
  await lake.discover();
  expect(hasOvertaken).toBe(true);
  expect((await lake.json("status")).tables).toMatchObject([{ purges: { kept: 2 } }]);
});

test("a record that was removed by hand is missed for a day at most, and not at all by a forced run", async () => {
  const lake = await withPast(2);
  const [first, second] = lake.recordKeys();
  lake.sandbox.s3.remove("state", first);
  expect(await lake.discover({ table: "db.t", force: true })).toMatchObject({ added: 1 });
  await lake.discover();
  lake.sandbox.s3.remove("state", second);
  lake.sandbox.advance(DAY);
  expect(await lake.discover()).toMatchObject({ added: 1 });
});

test("no change rests on a summary that lacks a record", async () => {
  const lake = await withPast(2);
  const key = "tk/summaries/db.t.json";
  lake.sandbox.s3.put("state", key, JSON.stringify({ ...JSON.parse(lake.sandbox.s3.text("state", key)), entries: "" }));
  expect(await lake.discover()).toMatchObject({ added: 0, stayedExpired: 2, totals: { done: 1 } });
  expect(await lake.listsDuring(lake.discover)).toEqual(["t/"]);
});

test("a summary that is damaged, or that the role may not touch, only costs the listing", async () => {
  const lake = await withPast(2);
  lake.sandbox.s3.put("state", "tk/summaries/db.t.json", "{");
  for (const operation of ["PutObject", "GetObject"]) {
    lake.deny(operation, ({ Key }) => Key.includes("summaries/"));
    expect(await lake.discover()).toMatchObject({ stayedExpired: 2, totals: { done: 1 } });
  }
});

test("a purge falls due although the summary stands", async () => {
  const lake = await withPast(2, { [PURGE]: "true" });
  lake.sandbox.advance(23 * HOUR);
  await lake.expire({}, { settings: { PURGE_DELAY: "2d" } });
  lake.sandbox.advance(2 * HOUR);
  expect(await lake.expire()).toMatchObject({ purged: 2 });
});

test("a summary of version 1 opens whole", () => {
  const body = readFileSync(new URL("../fixtures/summary-v1.json", import.meta.url), "utf8");
  const { version: _, ...fields } = JSON.parse(body);
  expect(decodeVersioned("summary of records", body, summarySchema).value).toEqual(fields);
});

test.each([[{}], [{ [PURGE]: "true" }]])(
  "verify makes few requests for 300 kept partitions, and counts them all: %j",
  async (since) => {
    const lake = await withPast(300);
    lake.t.set(since);
    lake.sandbox.resetRequests();
    expect((await lake.json("verify")).tables).toMatchObject([
      { findings: [{ code: "keptData", count: 300, objects: 300 }] },
    ]);
    expect(lake.sandbox.requests.length).toBeLessThanOrEqual(since[PURGE] ? 70 : 50);
  },
);

test("doctor names a table whose looks cost over a dollar a month, until it is looked at less often", async () => {
  const lake = await openQuickLake();
  const table = lake.table().put(times(3, (day) => `dt=${day}/f`));
  await lake.discover();
  const dear = async () => (await lake.json("doctor --dry-run")).findings.filter(({ code }) => code === "looksAreDear");
  expect(await dear()).toEqual([]);
  const key = "tk/runs/discover/db.t.json";
  const lastRun = JSON.parse(lake.sandbox.s3.text("state", key));
  expect(lastRun.look).toEqual({ lists: 1 });
  lake.sandbox.s3.put("state", key, JSON.stringify({ ...lastRun, look: { lists: 181 } }));
  expect(await dear()).toMatchObject([{ text: expect.stringContaining("about $7.82 a month") }]);
  table.set({ "metastore.partition.management.task.frequency": "1h" });
  expect(await dear()).toEqual([]);
});
