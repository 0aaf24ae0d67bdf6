import { expect, test } from "vitest";
import { systemClock } from "../../functions/core/clock.js";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { DAY, HOUR, MINUTE, NOW, openLake, SECOND, times } from "../support/lake.js";

const LEASE = "tk/leases/db.t.json";
const FREQUENCY = "metastore.partition.management.task.frequency";
const stored = (lake, key) => JSON.parse(lake.sandbox.s3.text("state", key) ?? "null");
const lastRun = (lake, job = "discover") => stored(lake, `tk/runs/${job}/db.t.json`);
const isLeaseWrite = ({ operation, input }) => operation === "PutObject" && input.Key === LEASE;

function hold(lake, state = "held") {
  lake.sandbox.s3.put(
    "state",
    LEASE,
    JSON.stringify({ version: 1, holder: "other", state, ttlSeconds: 60, writeId: "w" }),
  );
}

/** Calls `action` with the count of each look at the lease, before it is answered. */
function onLook(lake, action) {
  let looks = 0;
  lake.sandbox.intercept(({ operation, input }, next) => {
    if (operation === "GetObject" && input.Key === LEASE) action(++looks);
    return next();
  });
}

/** A host whose pauses between looks take no time. */
const impatient = {
  clock: { ...systemClock, after: (ms, action, how) => systemClock.after(ms <= 2 * SECOND ? 0 : ms, action, how) },
};

test("the lease is taken before the first change and released after the last", async () => {
  const lake = await openLake();
  lake.table().put("dt=1/f", "dt=2/f").add("2", "dt=2").add("3", "dt=3");
  await lake.discover({ table: "db.t" });
  const steps = lake
    .writes()
    .filter((request) => isLeaseWrite(request) || request.operation.startsWith("Batch"))
    .map(({ operation, input }) => (input.Body ? JSON.parse(String(input.Body)).state : operation));
  expect(steps).toEqual(["held", "BatchCreatePartition", "BatchDeletePartition", "released"]);
});

test("a run with nothing to do writes nothing, and saves its outcome once an hour", async () => {
  const lake = await openLake();
  lake.table().put("dt=1/f").add("1", "dt=1");
  await lake.discover();
  expect(stored(lake, LEASE)).toBeNull();
  lake.sandbox.resetRequests();
  lake.sandbox.advance(55 * MINUTE);
  await lake.discover();
  expect(lake.writes()).toEqual([]);
  lake.sandbox.advance(5 * MINUTE);
  await lake.discover();
  expect(lastRun(lake).at).toEqual(NOW + HOUR);
  expect(stored(lake, LEASE)).toEqual(null);
});

test("a change, or a change of outcome, is saved at once, and each job keeps its own", async () => {
  const lake = await openLake();
  const table = lake.table({ properties: { "partition.retention.period": "7d" } });
  const minuteLater = async () => {
    lake.sandbox.advance(MINUTE);
    await lake.discover();
    return [(lastRun(lake).at - NOW) / MINUTE, lastRun(lake).outcome];
  };
  await lake.expire();
  expect(await minuteLater()).toEqual([1, "done"]);
  table.put("dt=1/f");
  expect(await minuteLater()).toEqual([2, "done"]);
  const fix = lake.sandbox.fail("GetPartitions", new ServiceError("AccessDeniedException", 400), { times: 99 });
  expect(await minuteLater()).toEqual([3, "failed"]);
  expect(await minuteLater()).toEqual([3, "failed"]);
  expect(lastRun(lake).reason).toMatch(/glue:GetPartitions/);
  fix();
  expect(await minuteLater()).toEqual([5, "done"]);
  expect(lastRun(lake).reason).toBeUndefined();
  expect(lastRun(lake, "expire").at).toEqual(NOW);
});

test("a frequency spaces timer discoveries, while named runs neither wait for it nor put the timer off", async () => {
  const lake = await openLake();
  const table = lake.table({ properties: { [FREQUENCY]: "10m" } });
  await lake.discover();
  table.put("dt=1/f");
  lake.sandbox.advance(9 * MINUTE);
  expect((await lake.discover()).tables).toMatchObject([
    { outcome: "skipped", reason: expect.stringMatching(/next due at 2026-12-01T12:10/) },
  ]);
  expect((await lake.discover({ table: "db.t" })).added).toBe(1);
  lake.sandbox.advance(MINUTE);
  expect((await lake.discover()).totals).toEqual({ done: 1 });
  expect(lastRun(lake).at).toBe(NOW + 10 * MINUTE);
});

test("the timer skips a held table and names its holder, and has it again within the TTL and margin of a crash", async () => {
  const lake = await openLake();
  const table = lake.table().put("dt=1/f");
  const free = lake.table({ name: "u" }).put("dt=1/f");
  hold(lake);
  lake.sandbox.advance(66 * SECOND);
  const report = await lake.discover();
  expect(report.totals).toEqual({ skipped: 1, done: 1 });
  expect(report.tables.find((entry) => entry.table === "db.t").reason).toMatch(/other holds the table's lease/);
  expect(table.values()).toEqual([]);
  expect(free.values()).toEqual(["1"]);
  expect(lastRun(lake)).toEqual(null);
  lake.sandbox.advance(SECOND);
  await lake.discover();
  expect(table.values()).toEqual(["1"]);
});

test.each([
  ["a named discovery", (lake) => lake.discover({ table: "db.t" }, impatient), ["2020-01-01", "2026-12-01"]],
  ["the timer's retention", (lake) => lake.expire({}, impatient), []],
])("%s waits for a held table", async (_, run, values) => {
  const lake = await openLake();
  const properties = { "partition.retention.period": "7d", "tablekeeper.max-drop-percent": "100" };
  const table = lake.table({ properties }).put("dt=2020-01-01/f", "dt=2026-12-01/f").add("2020-01-01", "dt=2020-01-01");
  lake.sandbox.advance(8 * DAY);
  hold(lake);
  onLook(lake, (looks) => {
    if (looks !== 4) return;
    expect(lake.writes()).toEqual([]);
    hold(lake, "released");
  });
  expect((await run(lake)).totals).toEqual({ done: 1 });
  expect(table.values()).toEqual(values);
  expect(stored(lake, LEASE).state).toEqual("released");
});

test("a named run that is still waiting at its deadline fails, and names the holder", async () => {
  const lake = await openLake();
  lake.table().put("dt=1/f");
  hold(lake);
  const clock = { ...impatient.clock, monotonic: () => lake.sandbox.requests.length * 10 * SECOND };
  const run = lake.discover({ table: "db.t" }, { clock, remainingMs: 5 * MINUTE });
  await expect(run).rejects.toThrow(/db.t: skipped. other holds the table's lease/);
});

test("a plan is not applied if another job held the table while it was being made", async () => {
  const lake = await openLake();
  const table = lake.table().put("dt=1/f");
  lake.sandbox.intercept(({ operation }, next) => {
    if (operation === "GetPartitions") hold(lake, "released");
    return next();
  });
  expect((await lake.discover()).totals).toEqual({ skipped: 1 });
  expect(table.values()).toEqual([]);
});

test("twenty named runs at once all succeed, one holder at a time, and add each partition once", async () => {
  const lake = await openLake();
  const table = lake.table().put("dt=1/f", "dt=2/f");
  const states = [];
  lake.sandbox.s3.onChange(({ key }) => key === LEASE && states.push(stored(lake, LEASE).state));
  const direct = { ...impatient, sendAs: () => lake.sandbox.send };
  const reports = await Promise.all(times(20, () => lake.discover({ table: "db.t" }, direct)));
  expect(table.values()).toEqual(["1", "2"]);
  expect(reports.reduce((sum, { added }) => sum + added, 0)).toBe(2);
  expect(states.join()).toMatch(/^(held,released,?)+$/);
});

test("when one batch fails, the lease is kept until the others have been answered", async () => {
  const lake = await openLake();
  const table = lake.table().put(times(200, (day) => `dt=${day}/f`));
  const order = [];
  let batches = 0;
  let secondHasCome = () => {};
  const second = new Promise((resolve) => (secondHasCome = resolve));
  lake.sandbox.intercept(async (request, next) => {
    if (isLeaseWrite(request)) order.push(JSON.parse(request.input.Body).state);
    if (request.operation !== "BatchCreatePartition") return next();
    if (++batches === 1) {
      await second;
      order.push("failed");
      throw new ServiceError("AccessDeniedException", 400);
    }
    secondHasCome();
    for (let turn = 0; turn < 20; turn++) await new Promise(setImmediate);
    order.push("answered");
    return next();
  });
  const report = await lake.discover({}, { sendAs: () => lake.sandbox.send });
  expect(order).toEqual(["held", "failed", "answered", "released"]);
  expect(report.totals).toEqual({ failed: 1 });
  expect(table.values().length).toBe(100);
});

test("a job that outlives its lease makes no further change", async () => {
  const lake = await openLake();
  const table = lake.table().put("dt=1/f", "dt=2/f").add("2", "dt=2").add("3", "dt=3");
  const clock = { ...systemClock, monotonic: () => (table.values().includes("1") ? MINUTE : 0) };
  const report = await lake.discover({}, { clock });
  expect(report.tables).toMatchObject([{ outcome: "failed", reason: expect.stringMatching(/lease .* was lost/) }]);
  expect(table.values()).toEqual(["1", "2", "3"]);
});

test.each([
  ["{", /Delete that object while no job is running/],
  ['{"version":2}', /newer release/],
])("the table lease %s stops changes to its table, and is left as it is", async (body, reason) => {
  const lake = await openLake();
  const table = lake.table().put("dt=1/f");
  lake.sandbox.s3.put("state", LEASE, body);
  expect((await lake.discover()).tables).toMatchObject([{ outcome: "failed", reason: expect.stringMatching(reason) }]);
  expect(table.values()).toEqual([]);
  expect(lake.sandbox.s3.text("state", LEASE)).toEqual(body);
});
