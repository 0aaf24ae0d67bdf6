import assert from "node:assert/strict";
import { encodeRecord } from "../../functions/drop-records/lifecycle.js";
import { sortable } from "../../infra/sandbox/s3/keys.js";
import { startTrino } from "../interop/trino.js";
import { DAY, times } from "../support/lake.js";
import { seededRandom } from "../support/random.js";
import { LATENCY_MS, median, openRig, printHead, printRow, printRun, RUN_HEAD, seconds, verdict } from "./rig.js";
import { BY_DATE, dayOf, sparkFiles, wideTable } from "./shapes.js";

const WARM_UP_RUNS = 3;
const RUNS = 5;
const MANAGED = { type: "MANAGED_TABLE" };
const EXPIRING = { "partition.retention.period": "1d" };
const PURGING = { TABLEKEEPER_PURGE_LOCATIONS: "s3://lake/" };
const [table, FORCED] = ["bench.t", { table: "bench.t", force: true }];

/** The oldest 450 of 950 days go, with their 20 files each. Trino too deletes the data only of a managed table. */
export async function benchPurge(dist, { withTrino }) {
  const [days, expired, files] = [950, 450, 20];
  const rig = await openRig(dist);
  const { sandbox } = rig;
  sandbox.setTime(Date.parse(`${dayOf(days)}T12:00Z`));
  const discover = await rig.start("discover-partitions");
  const once = async (latencyMs, purge) => {
    sandbox.latencyMs = 0;
    rig.createTable("t", ["dt"], { "partition.retention.period": `${days - expired}d`, ...BY_DATE }, MANAGED);
    const random = seededRandom(1);
    for (let day = 0; day < days; day++) rig.fill("t", sparkFiles(`dt=${dayOf(day)}`, files, random));
    await discover.run({ table });
    sandbox.latencyMs = latencyMs;
    const measured = await rig.measure(purge);
    const left = sandbox.s3.keys("lake").filter((key) => key.endsWith(".parquet"));
    assert.deepEqual([rig.countPartitions("t"), left.length], [days - expired, (days - expired) * files]);
    return measured;
  };
  const time = async (purge) => {
    await median(WARM_UP_RUNS, () => once(0, purge));
    return median(RUNS, () => once(LATENCY_MS, purge));
  };

  const expire = await rig.start("expire-partitions", { ...PURGING, TABLEKEEPER_PURGE_DELAY: "0" });
  const ours = await time(() => expire.run({ table })).finally(() => expire.stop());
  const trino = withTrino && (await startTrino({ glueUrl: rig.server.url, s3Url: rig.server.url, jvm: ["-Xmx4g"] }));
  const sql = `DELETE FROM bench.t WHERE dt < '${dayOf(expired)}'`;
  const theirs = trino && (await time(() => trino.query(sql)).finally(trino.stop));
  await Promise.all([discover.stop(), rig.server.close()]);

  const describe = ({ ms, requests }) => `${seconds(ms)}, ${(requests / expired).toFixed(2)} requests a partition`;
  const verdicts = [verdict("2.3 requests", ours.requests <= 2.3 * expired)];
  if (theirs) verdicts.unshift(verdict("2×", theirs.ms >= 2 * ours.ms));
  const title = `Expire and purge 450 of 950 partitions, with ${LATENCY_MS} ms added to each request`;
  printHead(title, "tablekeeper", "Trino's DELETE", "Ratio", "Target");
  const peer = theirs ? [describe(theirs), `${(theirs.ms / ours.ms).toFixed(1)}×`] : ["not run", ""];
  printRow(describe(ours), ...peer, verdicts.join("; "));
}

/** Registers what was filled in, and lets it grow old. */
async function registerAndAge(rig) {
  await rig.runToEnd("discover-partitions", {});
  rig.sandbox.advance(2 * DAY);
}

export async function benchRestoreOne(dist) {
  const rig = await openRig(dist);
  rig.fill("t", wideTable(16_000));
  rig.createTable("t", ["dt", "shard"], EXPIRING);
  await registerAndAge(rig);
  assert.equal((await rig.runToEnd("expire-partitions", FORCED)).sum("expired"), 16_000);
  rig.sandbox.latencyMs = LATENCY_MS;
  const partition = { dt: dayOf(-1492), shard: "0500" };
  const { ms, requests, sum } = await rig.runToEnd("restore-partitions", { table, partition });
  assert.deepEqual([sum("restored"), rig.countPartitions("t")], [1, 1]);
  await rig.server.close();
  printHead("Restore one of 16,000 expired partitions, by its values", "Time", "Requests", "Target");
  printRow(seconds(ms), requests, verdict("40 requests", requests <= 40));
}

/** Expires every partition in one run, and purges them in another once the delay is over. */
async function expireThenPurge(rig, partitions, between = () => {}) {
  const run = () => rig.runToEnd("expire-partitions", {}, { settings: PURGING });
  await registerAndAge(rig);
  assert.equal(printRun("expire", await run()).sum("expired"), partitions);
  between();
  rig.sandbox.advance(2 * DAY);
  assert.equal(printRun("purge", await run()).sum("purged"), partitions);
  assert.deepEqual(rig.sandbox.s3.keys("lake"), []);
  await rig.server.close();
}

export async function benchLargePartition(dist) {
  const rig = await openRig(dist);
  rig.fill("t", sparkFiles("dt=1", 300_000, seededRandom(1)));
  rig.createTable("t", ["dt"], EXPIRING, MANAGED);
  printHead("A partition of 300,000 objects, without added latency", "Run", ...RUN_HEAD);
  await expireThenPurge(rig, 1);
}

/** Rewrites the drop records to name every object, as the largest do that an earlier release has left. */
function nameEveryObject({ s3 }) {
  for (const key of s3.keys("state", "records/")) {
    const record = JSON.parse(s3.text("state", key));
    const folder = `${record.table.split(".")[1]}/dt=${record.partition.values[0]}/`;
    const objects = s3.keys("lake", folder).map((name) => {
      const { content, lastModified } = s3.bucket("lake").objects.get(sortable(name));
      return [name.slice(folder.length), content.etag, lastModified, content.bytes.length];
    });
    const text = encodeRecord({ ...record, version: 1, fingerprints: undefined, objects });
    assert.ok(text.length > 28 * 2 ** 20);
    s3.put("state", key, text);
  }
}

/** Each directory's names fill a record of 30 MB. In each table's first they are many, and in the rest, to spare the sandbox, long. */
export async function benchLargePurges(dist) {
  const rig = await openRig(dist);
  const random = seededRandom(1);
  for (const name of times(4, (at) => `t${at}`)) {
    for (const day of times(6, dayOf)) {
      const [folder, count] = day === dayOf(0) ? ["", 250_000] : [`/${"x".repeat(900)}`, 31_000];
      rig.fill(name, sparkFiles(`dt=${day}${folder}`, count, random));
    }
    rig.createTable(name, ["dt"], EXPIRING, MANAGED);
  }
  printHead("24 large purges that are due at once in four tables, without added latency", "Run", ...RUN_HEAD);
  await expireThenPurge(rig, 24, () => nameEveryObject(rig.sandbox));
}
