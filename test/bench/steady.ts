/** What a deployment pays again in every invocation: for the holds of its past, and for events in folders that it knows. */

import assert from "node:assert/strict";
import { bridged, viaSqs } from "../events/senders.js";
import { DAY, HOUR, MINUTE, pad, SECOND, times } from "../support/lake.js";
import { openRig, printHead, printRow, verdict } from "./rig.js";

const PURGING = {
  "partition.retention.period": "5d",
  "tablekeeper.retention.timestamp": "${dt}",
  "external.table.purge": "true",
};

export async function benchHolds(dist) {
  const rig = await openRig(dist);
  const { sandbox } = rig;
  // The places of so many tables do not fit in a hold's key, so only its body says what it covers.
  for (const name of times(40, (at) => `a_table_with_a_long_name_${at}`)) rig.createTable(name, ["dt"]);
  rig.createTable("t", ["dt"], PURGING);
  const [holder, discoverer] = [await rig.start("hold-deletions"), await rig.start("discover-partitions")];
  const holdAndRelease = async () => {
    const [{ id }] = (await holder.run({ database: "bench", reason: "audit" })).holds;
    await holder.run({ release: id });
    return id;
  };
  // The others are copies of the first, which saves a thousand readings of the database.
  const first = await holdAndRelease();
  for (const key of sandbox.s3.keys("state", `holds/${first}/`)) {
    const [body] = sandbox.s3.versions("state", key);
    for (const id of times(999, (at) => `h-${pad(at, 12)}`))
      sandbox.s3.put("state", key.replace(first, id), body.replace(first, id));
  }
  let gets = 0;
  sandbox.intercept(({ operation, input }, next) => {
    if (operation === "GetObject" && input.Key.startsWith("holds/")) gets++;
    return next();
  });
  const row = async (title, count, expected, target) => {
    gets = 0;
    const run = await rig.runToEnd(
      "expire-partitions",
      {},
      { settings: { TABLEKEEPER_PURGE_LOCATIONS: "s3://lake/" } },
    );
    assert.equal(run.sum(count), expected);
    printRow(title, run.requests, gets, verdict(target || "none", gets <= target));
  };
  const addOld = async (day) => {
    rig.fill("t", [`dt=${day}/f`]);
    await discoverer.run({ table: "bench.t" });
    sandbox.advance(HOUR);
  };
  printHead("The expire timer after 1,000 released holds on a database", "Run", "Requests", "GETs of holds", "Target");
  await addOld("2020-01-01");
  await row("a partition expires", "expired", 1, 0);
  await row("its purge is pending", "purgesPending", 1, 0);
  sandbox.advance(DAY + HOUR);
  await row("it is purged", "purged", 1, 0);
  await addOld("2020-01-02");
  await row("another expires", "expired", 1, 0);
  sandbox.advance(DAY + HOUR);
  await holdAndRelease();
  // The job needs that one hold, and so does the count of the tables in trouble.
  await row("one more hold has ended since, so its purge waits", "purgesPending", 1, 2);
  await Promise.all([holder.stop(), discoverer.stop(), rig.server.close()]);
}

/** Every batch has five objects for each table, all written since the batch before. Each table's folder is new at first. */
async function streamEvents(dist, instances, gapMs) {
  const rig = await openRig(dist);
  const { sandbox } = rig;
  let now = Date.UTC(2026, 11, 1, 12);
  sandbox.now = () => now;
  sandbox.s3.createBucket("lake");
  const tables = times(200, (at) => `t${at}`);
  for (const name of tables) rig.createTable(name, ["dt"], PURGING);
  await rig.runToEnd("discover-partitions", {});
  const warm = await Promise.all(times(instances, () => rig.start("register-objects")));
  const { requests } = await rig.measure(async () => {
    for (let batch = 0; batch < 50; batch++) {
      now += gapMs;
      const keys = tables.flatMap((name) => times(5, (at) => `${name}/dt=2026-12-01/part-${batch}-${at}`));
      for (const key of keys) sandbox.s3.put("lake", key);
      const events = keys.map((key) => bridged(key, { bucket: "lake", at: now }));
      assert.deepEqual((await warm[batch % instances].run(viaSqs(events))).batchItemFailures, []);
    }
  });
  const databaseReads = sandbox.counts.GetDatabase;
  assert.ok(tables.every((name) => rig.countPartitions(name) === 1));
  await Promise.all([...warm.map((instance) => instance.stop()), rig.server.close()]);
  return [requests, databaseReads, verdict("5,000", requests <= 5000)];
}

export async function benchEvents(dist) {
  printHead("50,000 events over 200 tables, in batches of 1,000", "Delivery", "Requests", "GetDatabase", "Target");
  printRow("a batch a second, to one instance", ...(await streamEvents(dist, 1, SECOND)));
  printRow("a batch a second, to five instances in turn", ...(await streamEvents(dist, 5, SECOND)));
  printRow("a batch a minute, to one instance", ...(await streamEvents(dist, 1, MINUTE)));
}
