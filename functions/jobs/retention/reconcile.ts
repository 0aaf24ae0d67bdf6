/**
 * Checks a table's drop records before anything expires. It corrects wrong labels, and settles each record whose
 * partition is in the catalog: either the partition was registered again, or its drop never happened.
 */

import type { TableFacts } from "../../assess/purge-case.js";
import { getPartitions, type Partition, valuesKey } from "../../aws/partitions.js";
import { SECOND } from "../../core/duration.js";
import { stateOf } from "../../drop-records/lifecycle.js";
import { directoryOf, erasureOf, recordId, recordIds } from "../../drop-records/record.js";
import type { RecordEntry, RecordListing } from "../../drop-records/record-listing.js";
import type { DropRecords, VersionedRecord } from "../../drop-records/store.js";
import { RecordSurvey } from "../../drop-records/survey.js";
import type { RegisteredPartition } from "../../partitions/registered.js";
import { pacedChunks, readInChunks } from "../../runner/paced-chunks.js";
import { retire, type Step } from "../../runner/steps.js";
import type { TableWork } from "../../runner/table-work.js";
import { formerIdentityOf } from "../../table/former-spelling.js";
import { factsOf, type Retaining } from "./facts.js";
import { planDropAgain } from "./plan-erasure.js";
import { GLUE_LAG } from "./plan-expiry.js";

/**
 * Sorts the records by their labels. A label, such as "kept", is encoded in a record's length, so a listing shows it.
 * Records whose labels may be wrong are fetched, so that damage shows before anything is deleted.
 */
export async function surveyRecords(
  work: TableWork,
  records: DropRecords,
  listing: RecordListing,
): Promise<RecordSurvey> {
  const { run, memory } = work;
  // After a table has moved, its old records lie outside it. Their labels must say so, or other tables' purges would
  // ignore them.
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
    // Records from before `recordsCheckedAt` are not checked again. Unless this was the last chunk, more records of the
    // same second may follow, so that second stays unchecked.
    memory.recordsCheckedAt = Math.min(
      listing.beganAt,
      entries.at(-1) === survey.unchecked.at(-1) ? last + SECOND : last,
    );
    if (run.aws.clock.monotonic() > until) break;
  }
  return survey;
}

/** Returns the indexes of the partitions that were read from the catalog, but turn out to be dropped. */
export async function reconcile(retaining: Retaining): Promise<Set<number>> {
  const { work, table, records, survey, neighbours } = retaining;
  const dropped = new Set<number>();
  for await (const chunk of pacedChunks(work.run, withRecords(retaining), ({ size }) => size)) {
    // The list of partitions may be stale, so Glue is asked again before any record is removed.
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
        // The partition is in the catalog, so this run must not purge it, even if the record stays.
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

/**
 * Plans for a record whose partition is in the catalog, because it was registered again or its drop never happened.
 * `hasTodaysName` is false if an earlier release stored the record under another id, which a new record would not
 * replace.
 */
export function planRegistered(
  { table, now, rule, holds }: TableFacts,
  stored: VersionedRecord,
  partition: Partition & { location: string },
  hasTodaysName: boolean,
): Step | undefined {
  const [state, { droppedAt, partition: recorded }] = [stateOf(stored.record), stored.record];
  if (state === "purging") return undefined;
  if (state === "reviving" || partition.createdAt !== recorded.createdAt) return retire(stored, "revived");
  // If the partition expires again, its new record replaces this one, so that the partition is never without a record.
  const expiresAgain = rule?.(partition) === "expired" && !holds({ table, ...partition }).reason && hasTodaysName;
  // Once `GLUE_LAG` has passed, the drop cannot have happened, so the record is removed. That is not counted as
  // progress, or a table whose drops always fail would queue itself again for ever.
  return expiresAgain || now - droppedAt < GLUE_LAG ? undefined : retire(stored);
}

/** The registered partitions that have a drop record too, each with its record's entry. */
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
