import { describe, expect, test } from "vitest";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { DAY, HOUR, MINUTE, pad, times } from "../support/lake.js";
import { openVirtualLake } from "../support/virtual-lake.js";

const SHORT = { remainingMs: 4000 };
const PURGING = { PURGE_LOCATIONS: "s3://b/" };
const PURGED = { "partition.retention.period": "1d", "external.table.purge": "true" };
const FORCED = { table: "db.t", force: true };
const entriesOf = (reports) => reports.flatMap(({ tables }) => tables);
const failures = (reports) => entriesOf(reports).filter(({ outcome }) => outcome === "failed");
const sum = (reports, count) => reports.reduce((total, report) => total + (report[count] ?? 0), 0);

describe("a table's drop records", () => {
  /** 150 partitions have expired and are kept, one more is old, and some are young. A page has one record, or two partitions. */
  async function manyRecords(young = 0) {
    const lake = await openVirtualLake(PURGING, { latencyMs: 200 });
    const { sandbox } = lake;
    const table = lake.table({ properties: { "partition.retention.period": "1d" } });
    const register = (values) => values.map((value) => table.put(`dt=${value}/f`).add(value, `dt=${value}`));
    register(times(150, (at) => pad(at, 3)));
    await lake.play(() => lake.sleep(2 * DAY).then(() => lake.expire(FORCED)));
    register(["old"]);
    await lake.play(() => lake.sleep(2 * DAY));
    register(times(young, (at) => `young${at}`));
    const listings = [];
    sandbox.intercept(({ input }, next) => {
      if (!input.Prefix?.startsWith("tk/records/db.t/")) return next();
      listings.push(input);
      return next({ ...input, MaxKeys: 1 });
    });
    sandbox.pageSize = (operation, most) => (operation === "GetPartitions" ? 2 : most);
    const toEnd = (job, event = {}) => lake.play(() => lake.repeat(() => lake[job](event, SHORT)));
    return { lake, table, listings, toEnd, pieces: () => sandbox.s3.keys("state", "tk/cursors/") };
  }

  test("are listed once, over several invocations, before discovery adds anything", async () => {
    const { table, listings, toEnd, pieces } = await manyRecords();
    table.put("dt=new/f");
    const reports = await toEnd("discover");
    expect(failures(reports)).toEqual([]);
    expect(table.values()).toEqual(["new", "old"]);
    expect(pieces()).toEqual([]);
    expect(reports[0].complete).toBe(false);
    expect(sum(reports, "stayedExpired")).toBe(150);
    expect(listings.length).toBeLessThan(190);
  });

  test("are listed afresh if a partition has expired meanwhile, so it stays expired", async () => {
    const { lake, table, toEnd } = await manyRecords();
    const isSaved = () => lake.sandbox.s3.keys("state", "tk/cursors/discover/").length > 0;
    while (!isSaved()) await lake.play(() => lake.discover({}, SHORT));
    // Some of these names lie in the part that has been listed.
    for (let at = 0; at < 10; at++) table.put(`dt=more${at}/f`).add(`more${at}`, `dt=more${at}`);
    table.set({ "partition.retention.period": "1m" });
    await lake.play(() => lake.sleep(5 * MINUTE).then(() => lake.expire(FORCED)));
    expect(failures(await toEnd("discover"))).toEqual([]);
    expect(table.values()).toEqual([]);
  });

  test.each([
    ["discover", {}, "stayedExpired", 150],
    ["expire", FORCED, "expired", 1],
    ["restore", { table: "db.t", partition: { dt: "007" } }, "restored", 1],
  ])("and its partitions may each outlast an invocation of %s", async (job, event, count, expected) => {
    const { toEnd, pieces } = await manyRecords(80);
    const reports = await toEnd(job, event);
    expect(failures(reports)).toEqual([]);
    expect(sum(reports, count)).toEqual(expected);
    expect(pieces()).toEqual([]);
  });
});

test("a purge waits for a catalog that takes many invocations to read, and heeds its last table", async () => {
  const lake = await openVirtualLake({ ...PURGING, PURGE_DELAY: "0" }, { latencyMs: 100 });
  lake.useQueue();
  const table = lake.table({ properties: { ...PURGED, "tablekeeper.max-drop-percent": "100" } });
  for (const day of ["1", "2"]) table.put(`dt=${day}/f`).add(day, `dt=${day}`);
  const others = times(90, (at) => lake.table({ name: `u${pad(at)}` }));
  others.at(-1).add("1", "s3://b/t/dt=2");
  lake.sandbox.pageSize = (operation, most) => (operation === "GetTables" ? 1 : most);
  const reports = await lake.play(async () => {
    await lake.sleep(2 * DAY);
    return [await lake.expire({}, SHORT), ...(await lake.drain(lake.expire, SHORT))];
  });
  expect(failures(reports)).toEqual([]);
  expect(table.values()).toEqual([]);
  expect(table.keys()).toEqual(["dt=2/f"]);
});

const GLUE = ["GetDatabases", "GetTables", "GetTable", "GetPartitions", "BatchGetPartition", "BatchDeletePartition"];

test.each([
  ...GLUE.map((operation) => [operation, new ServiceError("ThrottlingException", 400, "Rate exceeded")]),
  ...["ListObjectsV2", "DeleteObjects"].map((operation) => [operation, new ServiceError("SlowDown", 503)]),
])("an hour of throttled %s calls makes retention late, and fails nothing", async (operation, error) => {
  const lake = await openVirtualLake({ ...PURGING, PURGE_DELAY: "0" });
  lake.useQueue();
  const table = lake.table({ properties: PURGED }).put("dt=1/f", "dt=1/g").add("1", "dt=1");
  await lake.play(() => lake.sleep(2 * DAY));
  table.put("dt=2/f").add("2", "dt=2");
  const fix = lake.sandbox.fail(operation, error, { times: Infinity, when: ({ Bucket }) => Bucket !== "state" });
  const reports = await lake.play(async () => {
    lake.sleep(HOUR).then(fix);
    return [await lake.expire({}, { remainingMs: 5 * MINUTE }), ...(await lake.drain(lake.expire))];
  });
  expect(failures(reports)).toEqual([]);
  expect(entriesOf(reports)).toContainEqual(expect.objectContaining({ outcome: "queued", code: "throttled" }));
  expect(table.values()).toEqual(["2"]);
  expect(table.keys()).toEqual(["dt=2/f"]);
});

test("five workers expire and purge 25 tables at ten Glue calls a second", async () => {
  const lake = await openVirtualLake({ ...PURGING, PURGE_DELAY: "0" });
  lake.useQueue();
  const tables = times(25, (at) => lake.table({ name: `t${at}`, properties: PURGED }));
  for (const table of tables) for (const day of times(8, String)) table.put(`dt=${day}/f`).add(day, `dt=${day}`);
  lake.sandbox.glue.callsPerSecond = 10;
  const reports = await lake.play(async () => {
    await lake.sleep(2 * DAY);
    return [await lake.expire(), ...(await lake.drain(lake.expire, { workers: 5 }))];
  });
  expect(failures(reports)).toEqual([]);
  expect(sum(reports, "purged")).toBe(200);
  expect(lake.sandbox.s3.keys("b")).toEqual([]);
  expect(lake.sandbox.glue.throttled).toBeGreaterThan(0);
});

test("tables with large records take turns, so that only one such record is in memory", async () => {
  const lake = await openVirtualLake(PURGING);
  const { s3 } = lake.sandbox;
  for (const name of ["t", "u"]) lake.table({ name, properties: PURGED }).put("dt=1/f").add("1", "dt=1");
  await lake.play(() => lake.sleep(2 * DAY).then(() => lake.expire()));
  for (const key of s3.keys("state", "tk/records/")) s3.put("state", key, s3.text("state", key) + " ".repeat(2 ** 22));
  await lake.play(() => lake.sleep(2 * DAY));
  lake.sandbox.resetRequests();
  expect((await lake.play(() => lake.expire())).purged).toBe(2);
  const uses = lake.sandbox.requests.flatMap(
    ({ input }) => /^tk\/(?:records|receipts)\/db\.(.)/.exec(input.Key)?.[1] ?? [],
  );
  expect(uses.join("")).toMatch(/^(t+u+|u+t+)$/);
});
