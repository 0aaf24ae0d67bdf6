import { expect, test } from "vitest";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { notification, viaSqs } from "../events/senders.js";
import { DAY, HOUR, MINUTE, pad, times } from "../support/lake.js";
import { openVirtualLake } from "../support/virtual-lake.js";

const THROTTLED = new ServiceError("ThrottlingException", 400, "Rate exceeded");
const ALWAYS = { times: Infinity };
const days = (count) => times(count, (day) => `dt=${pad(day, 4)}/f`);
const sum = (reports, count) => reports.reduce((total, report) => total + (count(report) ?? 0), 0);
const glueCalls = ({ counts }) =>
  sum(Object.entries(counts), ([operation, count]) => (/Partition|Table|Database/.test(operation) ? count : 0));

test("five workers add 300 partitions to each of 25 tables at ten calls a second, and leave room for an engine", async () => {
  const lake = await openVirtualLake();
  const { sandbox } = lake;
  lake.useQueue();
  const tables = times(25, (at) => lake.table({ name: `t${at}` }).put(days(300)));
  sandbox.glue.callsPerSecond = 10;
  const engine = { calls: 0, refused: 0, stops: false };
  const query = async () => {
    for (; !engine.stops; await lake.sleep(500)) {
      engine.calls++;
      await sandbox.handle("GetDatabase", { Name: "db" }).catch(() => engine.refused++);
    }
  };
  const reports = await lake.play(async () => {
    query();
    await lake.discover();
    return lake.drain(lake.discover, { workers: 5 }).finally(() => Object.assign(engine, { stops: true }));
  });
  expect(sum(reports, ({ totals }) => totals.failed)).toBe(0);
  expect(tables.map((table) => table.values().length)).toEqual(times(25, () => 300));
  expect((sandbox.glue.throttled - engine.refused) / (glueCalls(sandbox) - engine.calls)).toBeLessThan(1 / 5);
  expect(engine.refused / engine.calls).toBeLessThan(1 / 5);
});

test.each(["GetDatabases", "GetTables", "GetTable", "GetPartitions", "BatchCreatePartition", "BatchDeletePartition"])(
  "an hour of throttled %s calls makes a table late, with longer and longer pauses, and fails nothing",
  async (operation) => {
    const lake = await openVirtualLake();
    lake.useQueue();
    const table = lake.table().put("dt=1/f").add("2", "dt=2");
    const fix = lake.sandbox.fail(operation, THROTTLED, ALWAYS);
    const reports = await lake.play(async () => {
      lake.sleep(HOUR).then(fix);
      return [await lake.discover({}, { remainingMs: 5 * MINUTE }), ...(await lake.drain(lake.discover))];
    });
    const entries = reports.flatMap((report) => report.tables);
    expect(entries.filter(({ outcome }) => outcome === "failed")).toEqual([]);
    expect(entries).toContainEqual(expect.objectContaining({ outcome: "queued", code: "throttled", delayed: 1 }));
    expect(table.values()).toEqual(["1"]);
    const pauses = lake.sandbox.requests.flatMap(({ input }) => input.Entries?.[0]?.DelaySeconds ?? []);
    expect(pauses[0]).toBeLessThanOrEqual(30);
    expect(pauses.at(-1)).toBeGreaterThanOrEqual(450);
    expect(Math.max(...pauses)).toBeLessThanOrEqual(900);
  },
);

test("a throttled pass goes on from its checkpoint", async () => {
  const lake = await openVirtualLake();
  const table = lake.table().put(days(2500));
  let creates = 0;
  const fix = lake.sandbox.fail("BatchCreatePartition", THROTTLED, { ...ALWAYS, when: () => ++creates > 20 });
  const first = await lake.play(() => lake.discover());
  expect(first).toMatchObject({ complete: false, added: 2000, delayed: 1, totals: { queued: 1 } });
  fix();
  lake.sandbox.resetRequests();
  expect(await lake.play(() => lake.discover())).toMatchObject({ complete: true, added: 500 });
  const starts = lake.sandbox.requests.filter(({ input }) => input.Bucket === "b").map(({ input }) => input.StartAfter);
  expect(starts).toEqual([expect.stringContaining("t/dt=1999/")]);
  expect(table.values().length).toBe(2500);
});

test("work that a low rate keeps from ending in time is late, not stuck", async () => {
  const lake = await openVirtualLake();
  lake.table().put("dt=1/f");
  lake.sandbox.fail("GetPartitions", THROTTLED, ALWAYS);
  expect(await lake.play(() => lake.discover({}, { remainingMs: 3000 }))).toMatchObject({
    tables: [{ outcome: "queued", code: "throttled", delayed: 1 }],
  });
});

test("throttling inside a 200 is a delay too", async () => {
  const lake = await openVirtualLake();
  lake.table().put("dt=1/f");
  const Errors = [{ PartitionValues: ["1"], ErrorDetail: { ErrorCode: "ThrottlingException" } }];
  lake.sandbox.intercept(({ operation }, next) => (operation === "BatchCreatePartition" ? { Errors } : next()));
  expect(await lake.play(() => lake.discover())).toMatchObject({ added: 0, delayed: 1, totals: { queued: 1 } });
});

test("a throttled named run says that it is delayed, and a throttled event goes back to its queue", async () => {
  const lake = await openVirtualLake({ AWS_MAX_ATTEMPTS: "1" });
  lake.table().put("dt=1/f");
  lake.sandbox.fail("BatchCreatePartition", THROTTLED, ALWAYS);
  await expect(lake.play(() => lake.discover({ table: "db.t" }))).rejects.toThrow(
    /db.t: delayed. AWS keeps throttling glue:BatchCreatePartition/,
  );
  const report = await lake.play(() => lake.register(viaSqs(notification("t/dt=1/f"))));
  expect(report.totals).toEqual({ queued: 1 });
  expect(report.delayed).toBe(1);
  expect(report.batchItemFailures.length).toBe(1);
});

test("the timer adds nothing to tables that wait out a delay", async () => {
  const lake = await openVirtualLake();
  const url = lake.useQueue().QUEUE_URL;
  lake.table().put("dt=1/f");
  lake.sandbox.fail("GetPartitions", THROTTLED, ALWAYS);
  await lake.play(async () => {
    await lake.discover();
    await lake.drain(lake.discover, { until: () => lake.sandbox.counts.GetPartitions > 0 });
    await lake.discover();
  });
  expect(lake.sandbox.sqs.depth(url)).toBe(1);
});

test.each([
  ["failed", new ServiceError("AccessDeniedException", 400)],
  ["queued", THROTTLED],
])("a run that ends %s does not use up the turn of a table with a slow frequency", async (outcome, error) => {
  const lake = await openVirtualLake();
  const table = lake.table({ properties: { "metastore.partition.management.task.frequency": "1d" } }).put("dt=1/f");
  const fix = lake.sandbox.fail("GetPartitions", error, ALWAYS);
  const look = async () => (await lake.play(() => lake.discover())).tables[0];
  expect((await look()).outcome).toBe(outcome);
  fix();
  expect((await look()).outcome).toEqual("done");
  expect(table.values()).toEqual(["1"]);
  expect((await look()).code).toBe("notDueYet");
  await lake.play(() => lake.sleep(DAY));
  expect((await look()).outcome).toBe("done");
});
