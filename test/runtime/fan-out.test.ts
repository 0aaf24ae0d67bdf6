import { expect, test } from "vitest";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { DAY, openLake, pad, times } from "../support/lake.js";

async function queuedLake(settings = {}) {
  const lake = await openLake(settings);
  const { sqs } = lake.sandbox;
  const url = sqs.createQueue("work");
  lake.settings.QUEUE_URL = url;
  /** Plays Lambda's part until the queue has nothing to give. */
  async function drain(invoke, options = {}, batchSize = 1) {
    const reports = [];
    for (let Records = sqs.receive(url, batchSize); Records.length > 0; Records = sqs.receive(url, batchSize)) {
      const report = await invoke({ Records }, options);
      const failed = report.batchItemFailures.map(({ itemIdentifier }) => itemIdentifier);
      for (const { messageId } of Records) if (!failed.includes(messageId)) sqs.acknowledge(url, messageId);
      expect(reports.push(report)).toBeLessThan(100);
    }
    return reports;
  }
  const send = (body) =>
    lake.sandbox.call("SendMessage", {
      QueueUrl: url,
      MessageBody: typeof body === "string" ? body : JSON.stringify(body),
    });
  return { lake, drain, send, depth: () => sqs.depth(url) };
}

function largeTable(lake) {
  lake.sandbox.pageSize = (operation, most) => (operation === "ListObjectsV2" ? Math.min(most, 3) : most);
  return lake
    .table()
    .put(times(400, (day) => `dt=${pad(day, 3)}/f`))
    .add("gone", "dt=gone");
}

test("the timer only selects and queues, and workers do the rest", async () => {
  const { lake, drain } = await queuedLake();
  const tables = times(12, (at) => lake.table({ name: `t${at}` }).put("dt=1/f"));
  lake.table({ name: "view", type: "VIRTUAL_VIEW" });
  expect(await lake.discover()).toMatchObject({
    complete: false,
    totals: { queued: 12, skipped: 1 },
    requests: { SendMessageBatch: 2 },
  });
  expect(lake.sandbox.counts.ListObjectsV2).toBeUndefined();
  await drain(lake.discover, {}, 5);
  expect(tables.map((table) => table.values())).toEqual(times(12, () => ["1"]));
});

test("retention and scratch roots go through their queues too", async () => {
  const { lake, drain } = await queuedLake({ SCRATCH_ROOTS: "s3://b/tmp" });
  const table = lake
    .table({ properties: { "partition.retention.period": "1d" } })
    .put("dt=1/f")
    .add("1", "dt=1");
  lake.sandbox.s3.put(
    "b",
    "tmp/u/s/inuse.lck",
    JSON.stringify({ version: 1, holder: "h", state: "released", ttlSeconds: 60, writeId: "w" }),
  );
  lake.sandbox.advance(2 * DAY);
  for (const invoke of [lake.expire, lake.clean]) {
    expect((await invoke()).totals).toEqual({ queued: 1 });
    expect(await drain(invoke)).toMatchObject([{ totals: { done: 1 } }]);
  }
  expect(table.values()).toEqual([]);
  expect(lake.sandbox.s3.keys("b", "tmp/")).toEqual([]);
});

test("named runs and dry runs stay inline", async () => {
  const { lake, depth } = await queuedLake();
  lake.table().put("dt=1/f");
  expect((await lake.discover({ dryRun: true })).added).toBe(1);
  expect((await lake.discover({ table: "db.t" })).added).toBe(1);
  expect(depth()).toBe(0);
});

test("the backlog stays under two rounds while workers fall behind, and no table loses its turn", async () => {
  const { lake, drain, depth } = await queuedLake();
  const tables = times(6, (at) => lake.table({ name: `t${at}` }).put("dt=1/f"));
  for (let tick = 0; tick < 12; tick++) {
    await lake.discover();
    expect(depth()).toBeLessThan(12);
    const [record] = lake.sandbox.sqs.receive(lake.settings.QUEUE_URL, 1);
    await lake.discover({ Records: [record] });
    lake.sandbox.sqs.acknowledge(lake.settings.QUEUE_URL, record.messageId);
  }
  expect(tables.flatMap((table) => table.values())).toHaveLength(6);
  expect((await lake.discover()).warnings).toEqual([expect.stringContaining("still wait")]);
  await drain(lake.discover);
  expect(depth()).toBe(0);
});

test("a large table continues through the queue, behind the others", async () => {
  const { lake, drain } = await queuedLake();
  const table = largeTable(lake);
  lake.table({ name: "u" }).put("dt=1/f");
  await lake.discover();
  const reports = await drain(lake.discover, { requests: 80 });
  expect(reports.slice(0, 3).map(({ tables: [entry] }) => `${entry.table} ${entry.outcome}`)).toEqual([
    "db.t queued",
    "db.u done",
    "db.t queued",
  ]);
  expect(table.values()).toEqual(times(400, (day) => pad(day, 3)));
});

test("a chain that makes no progress stops and is reported", async () => {
  const { lake, drain } = await queuedLake();
  lake.table().put("dt=1/f");
  await lake.discover();
  lake.sandbox.pageSize = (operation, most) => (operation === "ListObjectsV2" ? 0 : most);
  expect(await drain(lake.discover, { requests: 60 })).toMatchObject([
    { tables: [{ outcome: "failed", reason: expect.stringContaining("made no progress") }] },
  ]);
});

test("a chain ends after 500 invocations even if it progresses", async () => {
  const { lake, drain, send } = await queuedLake();
  largeTable(lake);
  send({ version: 1, job: "discover", table: { database: "db", name: "t" }, hop: 499 });
  expect((await drain(lake.discover, { requests: 80 })).map(({ totals }) => totals)).toEqual([
    { queued: 1 },
    { failed: 1 },
  ]);
});

test("work that cannot be handed on goes back to the queue with its message", async () => {
  const { lake, drain } = await queuedLake();
  largeTable(lake);
  await lake.discover();
  lake.sandbox.fail("SendMessageBatch", new ServiceError("AccessDenied", 403));
  expect((await drain(lake.discover, { requests: 80 }))[0].batchItemFailures).toHaveLength(1);
});

test("a message cannot opt a table in, force a drop or pass for another function's", async () => {
  const { lake, drain, send, depth } = await queuedLake();
  const out = lake.table({ name: "out", properties: { "discover.partitions": undefined } }).put("dt=1/f");
  const empty = lake.table({ name: "empty" }).add("1", "dt=1");
  for (const name of ["out", "empty", "dropped"])
    send({ version: 1, job: "discover", table: { database: "db", name }, hop: 0, force: true });
  send({ version: 1, job: "expire", table: { database: "db", name: "empty" }, hop: 0 });
  send("not JSON");
  expect(await drain(lake.discover, {}, 10)).toMatchObject([{ totals: { skipped: 2, refused: 1 } }]);
  expect(out.values()).toEqual([]);
  expect(empty.values()).toEqual(["1"]);
  expect(depth()).toBe(2);
});
