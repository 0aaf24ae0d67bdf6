/** What becomes of the records of a table that has left the catalog, or has become something that is not ours. */

import { DAY } from "../../core/duration.js";
import type { Reason } from "../../core/reason.js";
import { mayBeInFlight } from "../../drop-records/lifecycle.js";
import type { DropRecords, RecordEntry } from "../../drop-records/store.js";
import { readInChunks } from "../../runner/paced-chunks.js";
import { cancel, retire } from "../../runner/steps.js";
import type { TableWork } from "../../runner/table-work.js";
import { why } from "./reasons.js";

/** Long enough for any DROP and CREATE, however it is deployed. */
const GONE_FOR_GOOD = 7 * DAY;

/** Retires the records of a table that stays gone. Their data is kept. */
export async function tendGoneTable(work: TableWork, records: DropRecords): Promise<void> {
  const { run, tally, memory } = work;
  memory.goneSince ??= run.aws.now();
  const retireAt = memory.goneSince + GONE_FOR_GOOD;
  if (run.aws.now() < retireAt) return tally.end("skipped", why.tableGoneForNow(retireAt));
  // Outside the table, only its records keep others from an expired partition's data. With no keys, any filter counts.
  const held = (await run.holds.current(work.name))({ table: { ...work.name, keys: [] } }).reason;
  if (held) return tally.end("skipped", held);
  for await (const chunk of readInChunks(run, records, records.inOrder(run.aws))) {
    await work.apply(chunk.map((stored) => retire(stored, "retired")));
  }
  memory.goneSince = undefined;
}

export async function cancelPurges(
  work: TableWork,
  records: DropRecords,
  entries: RecordEntry[],
  reason: Reason,
): Promise<void> {
  for await (const chunk of readInChunks(work.run, records, entries)) {
    const open = chunk.filter((stored) => stored.record.purge && !mayBeInFlight(stored, work.run.aws.now()));
    await work.apply(open.map((stored) => cancel(stored, reason)));
  }
}
