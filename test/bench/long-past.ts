import assert from "node:assert/strict";
import { bundleCommand } from "../../infra/bundle.js";
import { runCommand } from "./audit.js";
import { openRig, printHead, printRow, seconds, verdict } from "./rig.js";
import { BY_DATE, wideTable } from "./shapes.js";

/** A table with ten live partitions, and so many that have expired and were kept. */
async function withPast(dist, kept) {
  const rig = await openRig(dist);
  const today = new Date().toISOString().slice(0, 10);
  rig.fill("old", wideTable(kept));
  rig.fill(
    "old",
    Array.from({ length: 10 }, (_, shard) => `dt=${today}/shard=${shard}/part-00000.parquet`),
  );
  rig.createTable("old", ["dt", "shard"], { "partition.retention.period": "30d", ...BY_DATE });
  await rig.runToEnd("discover-partitions", {});
  assert.equal((await rig.runToEnd("expire-partitions", { table: "bench.old", force: true })).sum("expired"), kept);
  // Each new record is fetched once, to check its padding. For so many records that takes several runs.
  for (let run = 0; run < 20; run++) if ((await rig.runToEnd("expire-partitions", {})).requests < 200) break;
  await rig.runToEnd("discover-partitions", {});
  rig.sandbox.keepRequests = true;
  return rig;
}

export async function benchLongPast(dist) {
  await bundleCommand(dist);
  printHead(
    "A table with 10 live partitions and a past",
    "Work",
    "Time",
    "Requests",
    "LISTs",
    "Of its records",
    "Target",
  );
  for (const kept of [5, 1000, 100_000]) {
    const rig = await withPast(dist, kept);
    const print = (title, { ms, requests, lists }, target) => {
      const prefixes = rig.sandbox.requests
        .filter(({ operation }) => operation === "ListObjectsV2")
        .map(({ input }) => input.Prefix);
      const [ofRecords, ofTable] = ["records/bench.old/", "old/"].map(
        (start) => prefixes.filter((it) => it.startsWith(start)).length,
      );
      printRow(
        `${title}, ${kept.toLocaleString("en")} kept`,
        seconds(ms),
        requests,
        lists,
        ofRecords,
        target({ requests, lists, ofRecords, ofTable }),
      );
    };
    const idle = ({ lists, ofRecords }) => verdict("110 LISTs, none of records", lists <= 110 && ofRecords === 0);
    const small = ({ ofRecords, ofTable }) => verdict("1 LIST for the table", ofRecords + ofTable === 1);
    if (kept === 1000)
      print("verify", await runCommand(rig, dist, ["verify"]), ({ requests }) =>
        verdict("50 requests", requests <= 50),
      );
    else print("idle look", await rig.runToEnd("discover-partitions", {}), kept === 5 ? small : idle);
    if (kept === 100_000) {
      print("idle expire", await rig.runToEnd("expire-partitions", {}), idle);
      print("status", await runCommand(rig, dist, ["status"]), idle);
    }
    await rig.server.close();
  }
}
