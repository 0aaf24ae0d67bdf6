/** Brings a table's drop records into line with their own contents and with the catalog, before anything expires. */

import type { TableFacts } from "../../assess/purge-case.js";
import type { Aws } from "../../aws/aws.js";
import { AwsError } from "../../aws/aws-error.js";
import { listPage } from "../../aws/listing.js";
import { getPartitions, type Partition, valuesKey } from "../../aws/partitions.js";
import { inParallel } from "../../core/concurrency.js";
import { DAY, SECOND } from "../../core/duration.js";
import type { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import { isAtRest, mayBeInFlight, stateOf } from "../../drop-records/lifecycle.js";
import { directoryOf, endOfDelay, erasureOf, recordId, recordIds } from "../../drop-records/record.js";
import type { RecordListing } from "../../drop-records/record-listing.js";
import type { DropRecords, RecordEntry, VersionedRecord } from "../../drop-records/store.js";
import { RecordSurvey } from "../../drop-records/survey.js";
import { readLocationKind } from "../../listing/location-kind.js";
import type { RegisteredPartition } from "../../partitions/registered.js";
import { pacedChunks, readInChunks } from "../../runner/paced-chunks.js";
import { cancel, retire, type Step } from "../../runner/steps.js";
import type { TableWork } from "../../runner/table-work.js";
import { formerIdentityOf } from "../../table/former-spelling.js";
import { factsOf, type Retaining } from "./facts.js";
import { planDropAgain } from "./plan-erasure.js";
import { GLUE_LAG } from "./plan-expiry.js";
import { why } from "./reasons.js";

/** Fetches the records that the listing may be wrong about, so that damage shows before any deletion. */
export async function surveyRecords(
  work: TableWork,
  records: DropRecords,
  listing: RecordListing,
): Promise<RecordSurvey> {
  const { run, memory } = work;
  // The records of a table that has moved lie outside it, and other tables' purges must be able to see that.
  const root = work.rules.table?.layout?.root;
  if (root && memory.recordsRoot !== root.id) {
    // Times are whole seconds, so a record of this very second may be from before the move.
    if (memory.recordsRoot !== undefined) memory.recordsLabelledFrom = listing.beganAt + SECOND;
    [memory.recordsRoot, memory.recordsCheckedAt] = [root.id, undefined];
  }
  const isListed = ({ record }: VersionedRecord): boolean => {
    const directory = directoryOf(record);
    return record.listed && (!root || !directory || root.contains(directory));
  };
  memory.recordsLabelledFrom ??= listing.beganAt;
  const survey = new RecordSurvey(listing, memory.recordsCheckedAt ?? 0, memory.recordsLabelledFrom);
  for await (const chunk of readInChunks(run, records, survey.odd)) for (const stored of chunk) survey.correct(stored);

  // Kept records can be very many, and the rest of the run must not wait for them all.
  const until = run.aws.clock.monotonic() + run.deadline.leftForWork() / 8;
  for await (const entries of pacedChunks(run, survey.unchecked, ({ size }) => size)) {
    const chunk = await records.readAll(
      run.aws,
      entries.map(({ id }) => id),
    );
    const mislabelled = chunk.filter((stored) => survey.correct(stored) || isListed(stored) !== stored.record.listed);
    await work.apply(mislabelled.map((stored) => ({ do: "relabel", stored, listed: isListed(stored) })));
    for (const stored of mislabelled)
      survey.correct({ ...stored, record: { ...stored.record, listed: isListed(stored) } });
    const last = entries.at(-1)?.modified ?? 0;
    memory.recordsCheckedAt = Math.min(
      listing.beganAt,
      entries.at(-1) === survey.unchecked.at(-1) ? last + SECOND : last,
    );
    if (run.aws.clock.monotonic() > until) break;
  }
  return survey;
}

/** Returns the indexes of the partitions that the reading shows although they have been dropped. */
export async function reconcile(retaining: Retaining): Promise<Set<number>> {
  const { work, table, records, survey, neighbours } = retaining;
  const dropped = new Set<number>();
  for await (const chunk of pacedChunks(work.run, withRecords(retaining), ({ size }) => size)) {
    // The reading may be stale, so nothing is taken back on its word alone.
    const shown = await getPartitions(
      work.run.aws,
      table,
      chunk.map(({ partition }) => partition.values),
    );
    const stored = new Map(
      (await records.readAll(work.run.aws, [...new Set(chunk.map(({ id }) => id))])).map((it) => [it.id, it]),
    );
    const [facts, steps] = [await factsOf(retaining), new Map<string, Step>()];
    for (const { id, partition } of chunk) {
      const [found, now] = [stored.get(id), shown.get(valuesKey(partition.values))];
      const isThere = found && now && recordId(found.record.identity, now.descriptor.Location) === id;
      if (isThere && erasureOf(found.record)) {
        const spellings = chunk.filter((other) => other.id === id && other.partition !== partition);
        const step = planDropAgain(
          facts,
          found,
          now,
          spellings.map((other) => other.partition.values),
        );
        if (step) steps.set(id, step);
      } else if (isThere) {
        const step = planRegistered(
          facts,
          found,
          { ...now, location: partition.location },
          id === recordId(partition.identity, partition.location),
        );
        if (step) steps.set(id, step);
        if (step) survey.forget(id);
        survey.scheduled.delete(id);
      } else if (found && !now) {
        dropped.add(partition.index);
        neighbours.note(found);
      }
    }
    const { done, records: written } = await work.apply([...steps.values()]);
    for (const { id, partition } of chunk) {
      const step = steps.get(id);
      if (step?.do !== "expire" || !done.has(step)) continue;
      dropped.add(partition.index);
      neighbours.note(written.get(step) as VersionedRecord);
    }
  }
  return dropped;
}

/** Pure. A record whose partition is registered: it was registered again, or its drop never happened. */
export function planRegistered(
  { table, now, rule, holds }: TableFacts,
  stored: VersionedRecord,
  partition: Partition & { location: string },
  hasTodaysName: boolean,
): Step | undefined {
  const [state, { droppedAt, partition: recorded }] = [stateOf(stored.record), stored.record];
  if (state === "purging") return undefined;
  if (state === "reviving" || partition.createdAt !== recorded.createdAt) return retire(stored, "revived");
  // If it expires again, its new record takes this one's place, so that it is never without one.
  const expiresAgain = rule?.(partition) === "expired" && !holds({ table, ...partition }).reason && hasTodaysName;
  // Not counted as progress, or a table whose drops always fail would queue itself again for ever.
  return expiresAgain || now - droppedAt < GLUE_LAG ? undefined : retire(stored);
}

function* withRecords({
  table,
  registered,
  survey,
}: Retaining): Generator<RecordEntry & { partition: RegisteredPartition }> {
  if (survey.size === 0) return;
  for (const partition of registered) {
    const { values, identity, directory, location } = partition;
    const formerIdentity = formerIdentityOf(table.keys, values, values);
    for (const id of recordIds({ identity, formerIdentity }, directory ?? location)) {
      const entry = survey.entryOf(id);
      if (entry) yield { ...entry, partition };
    }
  }
}

/** What becomes of the records of a table that has left the catalog, or has become something that is not ours. */

/** Long enough for any DROP and CREATE, however it is deployed. */
const GONE_FOR_GOOD = 7 * DAY;

/** Retires the records of a table that stays gone. Their data is kept. */
export async function tendGoneTable(work: TableWork, records: DropRecords, survey: RecordSurvey): Promise<void> {
  const { run, tally, memory } = work;
  memory.goneSince ??= run.aws.now();
  const retireAt = memory.goneSince + GONE_FOR_GOOD;
  const erasures = [...survey.scheduled.values()].filter(({ recheck }) => recheck);
  for await (const chunk of readInChunks(run, records, erasures)) await retireEmptyErasures(work, chunk);
  if (run.aws.now() < retireAt) return tally.end("skipped", why.tableGoneForNow(retireAt));
  // Outside the table, only its records keep others from an expired partition's data. With no keys, any filter counts.
  const held = (await run.holds.current(work.name))({ table: { ...work.name, keys: [] } }).reason;
  if (held) return tally.end("skipped", held);
  for await (const chunk of readInChunks(run, records, records.inOrder(run.aws))) {
    // An erasure stays on record, and is trouble, for as long as its data is there.
    await work.apply(chunk.flatMap((stored) => (erasureOf(stored.record) ? [] : retire(stored, "retired"))));
  }
  memory.goneSince = undefined;
}

/** Deleting the files in a console often leaves their folder's marker. */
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
