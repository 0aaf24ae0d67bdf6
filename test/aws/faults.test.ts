import { expect, test } from "vitest";
import { systemClock } from "../../functions/core/clock.js";
import { ConnectionLost, RawReply, ServiceError } from "../../infra/sandbox/errors.js";
import { openLake, times } from "../support/lake.js";

async function lakeWithWork() {
  const lake = await openLake();
  const table = lake.table().put("dt=1/f").add("2", "dt=2");
  return { lake, table };
}

test.each([
  ["ListObjectsV2", new ServiceError("SlowDown", 503)],
  ["ListObjectsV2", new ServiceError("ExpiredToken", 400)],
  ["ListObjectsV2", new RawReply(200, "")],
  ["ListObjectsV2", new RawReply(200, "<ListBucketResult><Contents><Key>t/d")],
  ["ListObjectsV2", new ConnectionLost()],
  ["PutObject", new ServiceError("ConditionalRequestConflict", 409)],
  ["GetPartitions", new ServiceError("OperationTimeoutException", 400)],
  ["GetPartitions", new RawReply(200, "{}")],
  ["GetTables", new RawReply(200, "")],
  ["GetTables", new ServiceError("ExpiredTokenException", 400)],
  ["BatchCreatePartition", new ServiceError("ConcurrentModificationException", 400)],
  ["BatchDeletePartition", new ServiceError("InternalServiceException", 400)],
  ["BatchDeletePartition", new ServiceError("ThrottlingException", 400)],
])("%s is retried after %s", async (operation, error) => {
  const { lake, table } = await lakeWithWork();
  lake.sandbox.fail(operation, error, { times: 3 });
  expect(await lake.discover()).toMatchObject({ totals: { done: 1 }, added: 1, dropped: 1 });
  expect(table.values()).toEqual(["1"]);
});

test.each(["BatchCreatePartition", "BatchDeletePartition", "PutObject"])(
  "a %s whose reply was lost is a success",
  async (operation) => {
    const { lake, table } = await lakeWithWork();
    lake.sandbox.fail(operation, new ConnectionLost(), { after: true });
    expect(await lake.discover({ table: "db.t" })).toMatchObject({ totals: { done: 1 }, added: 1, dropped: 1 });
    expect(table.values()).toEqual(["1"]);
  },
);

test.each([
  [{}, new ServiceError("InternalServiceException", 500), 10],
  [{ AWS_MAX_ATTEMPTS: "3" }, new ServiceError("InternalServiceException", 500), 3],
  [{}, new ServiceError("AccessDeniedException", 400), 1],
])("with %j, %s gets %i attempts, and the report counts them", async (settings, error, attempts) => {
  const { lake } = await lakeWithWork();
  lake.sandbox.fail("BatchCreatePartition", error, { times: Infinity });
  const report = await lake.discover({}, { settings });
  expect(report.tables[0]).toMatchObject({
    outcome: "failed",
    reason: expect.stringContaining("glue:BatchCreatePartition on table db.t"),
  });
  expect(lake.sandbox.counts.BatchCreatePartition).toBe(attempts);
  expect(report.requests).toEqual(lake.sandbox.counts);
});

test("back-off doubles up to a limit, and is scaled by chance", async () => {
  const { lake } = await lakeWithWork();
  lake.sandbox.fail("GetDatabases", new ServiceError("InternalServiceException", 500), { times: 9 });
  const waits = [];
  const after = (ms, action, how) =>
    ms < 10_000 && waits.push(ms) ? systemClock.after(0, action) : systemClock.after(ms, action, how);
  await lake.discover({}, { clock: { ...systemClock, random: () => 0.5, after } });
  expect(waits).toEqual([50, 100, 200, 400, 800, 1600, 3200, 5000, 5000]);
});

test("a call that hangs is given up and made again", async () => {
  const { lake, table } = await lakeWithWork();
  const timeouts = new Set();
  const after = (ms, action, how) => {
    const cancel = systemClock.after(ms, action, how);
    if (ms === 30_000) timeouts.add(action);
    return () => timeouts.delete(action) + cancel();
  };
  const stop = lake.sandbox.intercept(({ operation }, next) => {
    if (operation !== "GetDatabases") return next();
    stop();
    for (const timeout of timeouts) timeout();
    return new Promise(() => {});
  });
  await lake.discover({}, { clock: { ...systemClock, random: () => 0, after } });
  expect(lake.sandbox.counts.GetDatabases).toBe(2);
  expect(table.values()).toEqual(["1"]);
});

test("a warm instance survives dead connections, and one run's end does not disturb another", async () => {
  const { lake, table } = await lakeWithWork();
  const other = lake.table({ name: "other" }).put(times(300, (day) => `dt=${day}/f`));
  await lake.discover({ table: "db.t" });
  lake.server.dropConnections();
  table.put("dt=3/f");
  const runs = await Promise.allSettled(["db.t", "db.nope", "db.other"].map((name) => lake.discover({ table: name })));
  expect(runs.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
  expect(table.values().length).toBe(2);
  expect(other.values().length).toBe(300);
});

test("under throttling a run slows down and finishes", async () => {
  const lake = await openLake();
  const table = lake.table().put("dt=kept/f");
  for (let day = 0; day < 150; day++) table.add(String(day), `dt=${day}`);
  let [inFlight, throttled] = [0, 0];
  lake.sandbox.intercept(async ({ input }, next) => {
    if (input.Bucket !== "b") return next();
    if (inFlight >= 3) {
      throttled++;
      throw new ServiceError("SlowDown", 503);
    }
    inFlight++;
    await new Promise((resolve) => setTimeout(resolve, 1));
    return next().finally(() => inFlight--);
  });
  expect(await lake.discover({ table: "db.t", force: true })).toMatchObject({ dropped: 150 });
  expect(throttled).toBeGreaterThan(0);
  expect(throttled).toBeLessThan(300);
});

test("empty and short pages, and a server that gives every partition in every segment, change nothing", async () => {
  const lake = await openLake();
  const table = lake.table().put(times(30, (day) => `dt=${day}/f`));
  for (let day = 10; day < 35; day++) table.add(String(day), `dt=${day}`);
  let pages = 0;
  lake.sandbox.pageSize = () => [0, 7, 1][pages++ % 3];
  lake.sandbox.intercept(({ operation, input }, next) =>
    next(operation === "GetPartitions" ? { ...input, Segment: undefined } : input),
  );
  expect(await lake.discover()).toMatchObject({ added: 10, dropped: 5, totals: { done: 1 } });
});
