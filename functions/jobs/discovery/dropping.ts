/** Removes from the catalog the partitions that have no data of their own. This never deletes data. */

import type { Aws } from "../../aws/aws.js";
import { getPartitions, type Partition, valuesKey } from "../../aws/partitions.js";
import { chunks, inParallel, together } from "../../core/concurrency.js";
import { Prefix } from "../../core/prefix.js";
import { isAtRest } from "../../drop-records/lifecycle.js";
import { directoryOf } from "../../drop-records/record.js";
import { DropRecords } from "../../drop-records/store.js";
import type { Held } from "../../holds/holds.js";
import type { HoldSubject } from "../../holds/matching.js";
import { hasData } from "../../listing/location-kind.js";
import type { Registered, RegisteredPartition } from "../../partitions/registered.js";
import { pacedChunks } from "../../runner/paced-chunks.js";
import { changeOf, note, retire, type Step } from "../../runner/steps.js";
import type { TableWork } from "../../runner/table-work.js";
import type { Work } from "../../runner/work.js";
import type { Table } from "../../table/table.js";
import { layoutOf } from "../../table/table.js";
import { why } from "./reasons.js";

/** A partition that may be dropped, with what a second look at Glue and S3 found just before the drop. */
export interface DropCandidate {
  directory: Prefix | undefined;
  /** The partition as Glue has it now; undefined if it is no longer there. */
  partition: Partition | undefined;
  /** Whether a listing of this very directory, made after Glue was asked, showed it empty. */
  isEmpty: boolean;
  /**
   * An earlier template left this partition at or above the real partitions' folders. The caller has asked to drop it,
   * with force, the mode DROP and a value for every key.
   */
  isLeftAbove?: boolean;
}

/**
 * A partition is dropped only if it still has the location that was checked, and that location is empty or
 * `isLeftAbove`.
 */
export function planDrops(table: Table, holds: (subject: HoldSubject) => Held, missing: DropCandidate[]): Step[] {
  return missing.flatMap(({ directory, partition, isEmpty, isLeftAbove }): Step[] => {
    if (!isEmpty && !isLeftAbove) return [];
    if (!partition || !directory || Prefix.parse(partition.descriptor.Location)?.uri !== directory.uri) return [];
    const subject = { table, values: partition.values, location: directory.location };
    const { reason } = holds(subject);
    if (reason) return [note("held", directory.location, reason)];
    const change = changeOf("dropped", { partition });
    const rule = isLeftAbove ? "its folder holds only other partitions' data" : "its folder is gone";
    return [{ do: "drop", partition, directory, isLeftAbove, subjects: [subject], change, rule }];
  });
}

/** Drops the partitions, and returns how many of them are no longer in the catalog. */
export async function dropPartitions(
  work: TableWork,
  table: Table,
  registered: Registered,
  indexes: number[],
  leftAbove: number[],
): Promise<number> {
  let gone = 0;
  const { aws, deadline, holds } = work.run;
  deadline.stopIfNear();
  for await (const some of pacedChunks(work.run, indexes)) {
    const chunk = some.map((index) => registered.at(index));
    const [, held] = await together(work.confirmUnchanged(), holds.current(table));
    const missing = await lookAgain(aws, table, chunk, leftAbove);
    const { done } = await work.apply(planDrops(table, held, missing));
    gone += done.size + missing.filter(({ partition }) => !partition).length;
  }
  return gone;
}

async function lookAgain(
  aws: Aws,
  table: Table,
  candidates: RegisteredPartition[],
  leftAbove: number[],
): Promise<DropCandidate[]> {
  const current = await getPartitions(
    aws,
    table,
    candidates.map(({ values }) => values),
  );
  return inParallel(candidates, 32, async ({ index, values, directory }) => {
    const partition = current.get(valuesKey(values));
    if (leftAbove.includes(index)) return { directory, partition, isEmpty: false, isLeftAbove: true };
    return {
      directory,
      partition,
      isEmpty: Boolean(partition && directory && !(await hasData(aws, directory))),
    };
  });
}

/** Of the partitions in `custom`, which have custom locations, returns those whose location is empty. */
export async function emptyOnes(work: TableWork, registered: Registered, custom: number[]): Promise<number[]> {
  const { aws, deadline } = work.run;
  const empty = await inParallel(custom, 32, async (index) => {
    deadline.stopIfNear();
    const { directory, location } = registered.at(index);
    if (directory && !directory.isInDirectoryBucket) return !(await hasData(aws, directory));
    work.tally.note("kept", location, why.unlistableLocation(location !== ""));
    return false;
  });
  return custom.filter((_, at) => empty[at]);
}

/**
 * Removes the drop records whose directories a complete pass did not find, once a listing of each confirms that it is
 * gone.
 */
export async function retireRecords(work: Work, table: Table, ids: string[]): Promise<void> {
  const { aws, deadline, settings } = work.run;
  const records = new DropRecords(settings.state, table);
  const layout = layoutOf(table);
  for (const chunk of chunks(ids, 64)) {
    deadline.stopIfNear();
    const steps = await inParallel(await records.readAll(aws, chunk), 32, async (stored): Promise<Step[]> => {
      const { record } = stored;
      const directory = directoryOf(record);
      if (!isAtRest(record) || !record.listed) return [];
      // Mark the record as not listed. Discovery then stops fetching the record, unless a purge is scheduled.
      if (!directory || !layout.isOwnFolder(directory, record.partition.values))
        return [{ do: "relabel", stored, listed: false }];
      return (await hasData(aws, directory)) ? [] : [retire(stored, "retired")];
    });
    await work.apply(steps.flat());
  }
}
