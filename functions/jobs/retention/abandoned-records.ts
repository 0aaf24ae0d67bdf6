/**
 * Ends drop records that can no longer lead to a purge: those of a table that has left the catalog or has been
 * converted to another format, and those of an erasure whose data someone has deleted by hand.
 */

import type { Aws } from "../../aws/aws.js";
import { AwsError } from "../../aws/aws-error.js";
import { listPage } from "../../aws/listing.js";
import { inParallel } from "../../core/concurrency.js";
import { DAY } from "../../core/duration.js";
import type { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import { isAtRest, mayBeInFlight } from "../../drop-records/lifecycle.js";
import { directoryOf, endOfDelay, erasureOf } from "../../drop-records/record.js";
import type { RecordEntry } from "../../drop-records/record-listing.js";
import type { DropRecords, VersionedRecord } from "../../drop-records/store.js";
import type { RecordSurvey } from "../../drop-records/survey.js";
import { readLocationKind } from "../../listing/location-kind.js";
import { readInChunks } from "../../runner/paced-chunks.js";
import { cancel, retire } from "../../runner/steps.js";
import type { TableWork } from "../../runner/table-work.js";
import { why } from "./reasons.js";

/**
 * How long a table must stay gone before its records are removed. Dropping a table and creating it again takes less
 * time than this, whatever tool deploys the table.
 */
const GONE_FOR_GOOD = 7 * DAY;

/** Removes the records of a table that stays gone. Their data is kept. */
export async function tendGoneTable(work: TableWork, records: DropRecords, survey: RecordSurvey): Promise<void> {
  const { run, tally, memory } = work;
  memory.goneSince ??= run.aws.now();
  const retireAt = memory.goneSince + GONE_FOR_GOOD;
  // Every erasure is labelled `recheck`. `retireEmptyErasures` passes over the other records with that label.
  const erasures = [...survey.scheduled.values()].filter(({ recheck }) => recheck);
  for await (const chunk of readInChunks(run, records, erasures)) await retireEmptyErasures(work, chunk);
  if (run.aws.now() < retireAt) return tally.end("skipped", why.tableGoneForNow(retireAt));
  // A held table keeps its records, since only they protect expired data outside the table. The table is given no keys,
  // so that a hold on any of its partitions matches.
  const held = (await run.holds.current(work.name))({ table: { ...work.name, keys: [] } }).reason;
  if (held) return tally.end("skipped", held);
  for await (const chunk of readInChunks(run, records, records.inOrder(run.aws))) {
    // An erasure's record stays, and `status` reports it, for as long as its data exists.
    await work.apply(chunk.flatMap((stored) => (erasureOf(stored.record) ? [] : retire(stored, "retired"))));
  }
  memory.goneSince = undefined;
}

/** Whether a directory has no files. Deleting the files in a console often leaves the folder's marker behind. */
async function isEmptied(aws: Aws, directory: Prefix): Promise<boolean> {
  const { objects, more } = await listPage(aws, directory, { limit: 20 });
  if (more || objects.some(({ key, size }) => size > 0 || !key.endsWith("/"))) return false;
  return (await readLocationKind(aws, directory, false)) === "neither";
}

/** Ends each erasure that is due and whose data someone has deleted by hand. Returns the other records. */
export async function retireEmptyErasures(work: TableWork, all: VersionedRecord[]): Promise<VersionedRecord[]> {
  const { aws, settings } = work.run;
  const isEmpty = await inParallel(all, 32, async ({ record }) => {
    const directory = directoryOf(record);
    const isDue = isAtRest(record) && endOfDelay(record, settings.purgeDelayMs) <= aws.now();
    if (!erasureOf(record) || !isDue || !directory) return false;
    // A location outside the table may be one that this identity cannot list.
    return isEmptied(aws, directory).catch((error) => (error instanceof AwsError ? false : Promise.reject(error)));
  });
  await work.apply(all.flatMap((stored, at) => (isEmpty[at] ? retire(stored, "retired") : [])));
  return all.filter((_, at) => !isEmpty[at]);
}

/** Cancels the purges of expired partitions. Erasures stay, and so does a purge whose deletion may still reach S3. */
export async function cancelPurges(
  work: TableWork,
  records: DropRecords,
  entries: RecordEntry[],
  reason: Reason,
): Promise<void> {
  for await (const chunk of readInChunks(work.run, records, entries)) {
    const open = (await retireEmptyErasures(work, chunk)).filter(
      (stored) => stored.record.purge && !erasureOf(stored.record) && !mayBeInFlight(stored, work.run.aws.now()),
    );
    await work.apply(open.map((stored) => cancel(stored, reason)));
  }
}
