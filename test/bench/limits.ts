import { randomUUID } from "node:crypto";
import { SHAPES } from "./shapes.js";
/** What a real account has and a small test lacks: a limit on Glue's rate, wide tables, and many of them. */

import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { isGlue } from "../../infra/sandbox/operations.js";
import { times } from "../support/lake.js";
import {
  LATENCY_MS,
  megabytes,
  openRig,
  printHead,
  printRow,
  printRun,
  RUN_HEAD,
  SMALL_HEAP,
  seconds,
  verdict,
} from "./rig.js";
import { dailyFiles } from "./shapes.js";

const STRUCT = "struct<id:bigint,name:string,amount:decimal(18,2),tags:array<string>,seen:timestamp>";
/** 1,000 columns, which are about 140 kB of JSON. */
const WIDE = Object.fromEntries(times(1000, (at) => [`a_column_with_a_long_name_${at}`, STRUCT]));

/** Creates so many tables, each with a directory for so many days, and returns their names. */
function createTables(rig, count, days, options = {}) {
  return times(count, (at) => {
    rig.fill(`t${at}`, dailyFiles(days));
    rig.createTable(`t${at}`, ["dt"], {}, options);
    return `t${at}`;
  });
}

/** Plays Lambda's part for one worker, in batches of five as the stack has them, until the queue is empty. */
async function drain({ sandbox: { sqs } }, url, worker) {
  const reports = [];
  while (sqs.depth(url) > 0) {
    const Records = sqs.receive(url, 5, 3600);
    if (Records.length === 0) await sleep(100);
    else reports.push((await worker.invoke({ Records })).report);
    for (const { messageId } of Records) sqs.acknowledge(url, messageId);
  }
  return reports;
}

export async function benchThrottled(dist) {
  const rig = await openRig(dist);
  const { sandbox } = rig;
  const tables = createTables(rig, 25, 300);
  const url = sandbox.sqs.createQueue("work");
  const workers = await Promise.all(times(5, () => rig.start("discover-partitions", { TABLEKEEPER_QUEUE_URL: url })));
  sandbox.latencyMs = LATENCY_MS;
  sandbox.glue.callsPerSecond = 10;
  const { ms, result } = await rig.measure(async () => {
    await workers[0].run();
    return (await Promise.all(workers.map((worker) => drain(rig, url, worker)))).flat();
  });
  await Promise.all([...workers.map((worker) => worker.stop()), rig.server.close()]);
  const failed = result.reduce((sum, { totals }) => sum + (totals.failed ?? 0), 0);
  const whole = tables.filter((name) => rig.countPartitions(name) === 300).length;
  const calls = Object.entries(sandbox.counts).reduce((sum, [name, count]) => sum + (isGlue(name) ? count : 0), 0);
  const refused = sandbox.glue.throttled;
  const title = "25 tables of 300 new partitions, five workers, and Glue allowing ten calls a second";
  printHead(title, "Time", "Tables synced", "Failed", "Glue calls", "Refused", "Target");
  const isMet = failed === 0 && whole === tables.length && 3 * refused < calls;
  printRow(seconds(ms), whole, failed, calls, refused, verdict("none fails, under a third refused", isMet));
}

export async function benchWideTables(dist) {
  const rig = await openRig(dist);
  createTables(rig, 5, 600, { columns: WIDE });
  let largest = 0;
  rig.sandbox.intercept(({ input }, next) => {
    if (input.PartitionInputList) largest = Math.max(largest, Buffer.byteLength(JSON.stringify(input)));
    // The sandbox would otherwise hold a copy of the columns for each partition.
    for (const { StorageDescriptor } of input.PartitionInputList ?? []) StorageDescriptor.Columns = [];
    return next();
  });
  rig.sandbox.latencyMs = LATENCY_MS;
  printHead("Five tables of 1,000 columns, with 600 new partitions each", "Run", ...RUN_HEAD);
  assert.equal(printRun("first sync", await rig.runToEnd("discover-partitions", {}), 400).sum("added"), 3000);
  console.log(
    `\nThe largest request has ${largest.toLocaleString("en")} bytes. ${verdict("2 MiB", largest <= 2 ** 21)}`,
  );
  await rig.server.close();
}

export async function benchSelection(dist) {
  const rig = await openRig(dist);
  createTables(rig, 3000, 0, { columns: WIDE });
  const url = rig.sandbox.sqs.createQueue("work");
  const instance = await rig.start("discover-partitions", { TABLEKEEPER_QUEUE_URL: url }, SMALL_HEAP);
  rig.sandbox.latencyMs = LATENCY_MS;
  const { result, ...measured } = await rig.measure(() => instance.invoke());
  await Promise.all([instance.stop(), rig.server.close()]);
  assert.equal(rig.sandbox.sqs.depth(url), 3000, result.error);
  printHead("Selecting among 3,000 tables of 1,000 columns", "Run", ...RUN_HEAD);
  printRun("the timer queues them", { ...measured, invocations: [result], peakBytes: result.peakBytes }, 300);
}

export async function benchLook(dist) {
  const rig = await openRig(dist);
  createTables(rig, 1, 30);
  const url = rig.sandbox.sqs.createQueue("work");
  const instance = await rig.start("discover-partitions", { TABLEKEEPER_QUEUE_URL: url });
  const look = async () => {
    await instance.run();
    return rig.measure(() => drain(rig, url, instance));
  };
  rig.sandbox.latencyMs = LATENCY_MS;
  await look();
  const { ms, requests, lists } = await look();
  await Promise.all([instance.stop(), rig.server.close()]);
  printHead("A worker's look at a small, unchanged table", "Time", "Requests", "LISTs", "Target");
  printRow(seconds(ms), requests, lists, verdict("7 requests, 1 LIST", requests <= 7 && lists <= 1));
}

/** Files that share no stem cannot be skipped with a delimiter, so such a table is listed in full. */
export async function benchRandomNames(dist) {
  const rig = await openRig(dist);
  const { keys, objects } = SHAPES.hourly;
  rig.fill(
    "random",
    [...objects()].map((key) => key.replace(/[^/]*$/, () => `${randomUUID()}.gz`)),
  );
  rig.createTable("random", keys);
  await rig.runToEnd("discover-partitions", { table: "bench.random" });
  const { ms, requests, lists } = await rig.runToEnd("discover-partitions", { table: "bench.random" });
  await rig.server.close();
  printHead("A look at the hourly table, with random file names", "Time", "Requests", "LISTs");
  printRow(seconds(ms), requests, lists);
}

/** Each path has 200 characters, and three folders that no other path shares. */
export async function benchOutsidePartitions(dist, size) {
  const rig = await openRig(dist);
  const { sandbox } = rig;
  rig.createTable("outside", ["n"], {}, { columns: { id: "bigint" } });
  const pathOf = (n) => {
    const hex = hash("sha512", String(n));
    return `s3://lake/tmp/load/${hex.slice(0, 36)}/${hex.slice(36, 72)}/${hex.slice(72)}`.padEnd(200, "x");
  };
  for (let first = 0; first < size; first += 100) {
    const partitionOf = (at) => ({ Values: [String(first + at)], StorageDescriptor: { Location: pathOf(first + at) } });
    const PartitionInputList = times(Math.min(100, size - first), partitionOf);
    sandbox.call("BatchCreatePartition", { DatabaseName: "bench", TableName: "outside", PartitionInputList });
  }
  let uploaded = 0;
  sandbox.intercept(({ operation, input }, next) => {
    if (operation === "PutObject") uploaded += input.Body.length;
    return next();
  });
  printHead(`${size.toLocaleString("en")} partitions outside their table, in a scratch root`, "Run", ...RUN_HEAD);
  const released = JSON.stringify({ version: 1, holder: "h", state: "released", ttlSeconds: 1, writeId: "w" });
  for (const title of ["first reading", "next reading"]) {
    uploaded = 0;
    for (const session of [pathOf(7).split("/")[5], "unused"])
      sandbox.s3.put("lake", `tmp/load/${session}/inuse.lck`, released);
    await sleep(3000);
    const run = await rig.runToEnd("clean-scratch", {}, { settings: { TABLEKEEPER_SCRATCH_ROOTS: "s3://lake/tmp/" } });
    printRun(`${title}, uploading ${megabytes(uploaded)}`, run);
    assert.deepEqual([run.sum("removed"), run.invocations.at(-1).report.kept], [1, 1]);
  }
  await rig.server.close();
}
