import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { Aws } from "../../functions/aws/aws.js";
import { systemClock } from "../../functions/core/clock.js";
import { chunks } from "../../functions/core/concurrency.js";
import { Prefix } from "../../functions/core/prefix.js";
import { saveReceipts } from "../../functions/drop-records/receipt.js";
import { recordId } from "../../functions/drop-records/record.js";
import { appendHistory } from "../../functions/state/history.js";
import { bundleCommand } from "../../infra/bundle.js";
import { runCommand } from "./audit.js";
import { megabytes, openRig, printHead, printRow, seconds, verdict } from "./rig.js";
import { dayOf } from "./shapes.js";

const STATE = Prefix.read("s3://state/");
const TABLE = { database: "bench", name: "t" };
const RULE = "partition.retention.period=30d";
const CHUNK = 512;

/** A tenant's name is random, as in a real table, so that the entries do not deflate better than real ones. */
function* partitions(count) {
  for (let at = 0; at < count; at++) {
    const values = [dayOf(Math.floor(at / 1000)), createHash("md5").update(`${at}`).digest("hex").slice(0, 12)];
    const location = `s3://lake/warehouse/t/dt=${values[0]}/tenant=${values[1]}`;
    yield { id: recordId(JSON.stringify(values), location), values, location, rule: RULE };
  }
}

/** Leaves the state that retention would, a chunk each second, in a small part of the time. */
async function fillState({ sandbox }, count, { purges, journal }) {
  const aws = new Aws({ send: sandbox.send, clock: systemClock });
  await aws.call("ListObjectsV2", { Bucket: "state" }, { resource: STATE.uri });
  const by = { runId: "5f0c1a52-7b1e-4c55-9d0a-3e8f6b2c4d17", actor: "expire-partitions (timer)" };
  for (const chunk of chunks(partitions(count), CHUNK)) {
    const droppedAt = aws.now();
    const size = (at) => ({ objects: 1 + (at % 40), bytes: (droppedAt * (at + 1)) % 999_999_937 });
    const tell = (action, more = (_at) => ({})) => {
      const entries = chunk.map((it, at) => ({ action, ...it, keys: ["dt", "tenant"], droppedAt, ...more(at) }));
      return journal && appendHistory(aws, STATE, by, TABLE, entries);
    };
    // A record that the journal covers is listed but never fetched, so it needs no content.
    if (!purges) for (const { id } of chunk) sandbox.s3.put("state", `records/bench.t/${id}.json`);
    sandbox.advance(1000);
    await aws.call("GetBucketVersioning", { Bucket: "state" }, { resource: STATE.uri });
    await tell("expired");
    if (!purges) continue;
    const finished = chunk.map((it, at) => ({ ...it, table: "bench.t", ...size(at), droppedAt, purgedAt: aws.now() }));
    await saveReceipts(aws, STATE, TABLE, finished);
    await tell("purged", size);
  }
}

function occurrences(buffer, text) {
  let count = 0;
  for (let at = buffer.indexOf(text); at >= 0; at = buffer.indexOf(text, at + 1)) count++;
  return count;
}

/** The command runs with Node's own heap limits, as a user's does. */
export async function benchHistory(dist, size) {
  await bundleCommand(dist);
  const title = `The history of ${size.toLocaleString("en")} entries, without added latency`;
  printHead(title, "Entries", "Form", "Time", "Requests", "Peak memory", "Target");
  for (const [entries, state, forms] of [
    ["expiries and purges, in the journal", { purges: true, journal: true }, ["json", "csv", "text"]],
    ["the same, in receipts alone", { purges: true, journal: false }, ["json"]],
    ["expiries, each with its drop record", { purges: false, journal: true }, ["json"]],
  ]) {
    const rig = await openRig(dist);
    await fillState(rig, state.purges ? size / 2 : size, state);
    for (const form of forms) {
      const args = form === "text" ? ["history"] : ["history", `--${form}`];
      const { ms, requests, peakBytes, stdout } = await runCommand(rig, dist, args);
      assert.equal(occurrences(stdout, "s3://lake/"), size);
      printRow(
        entries,
        form,
        seconds(ms),
        requests,
        megabytes(peakBytes),
        verdict("256 MB", peakBytes <= 256 * 2 ** 20),
      );
    }
    await rig.server.close();
  }
}
