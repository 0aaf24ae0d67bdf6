/** A plan is a list of steps. Planners make them from facts, and the writer alone carries them out. */

import type { AwsError } from "../aws/aws-error.js";
import type { Partition } from "../aws/partitions.js";
import type { Prefix } from "../core/prefix.js";
import { type Reason, textOf } from "../core/reason.js";
import type { Action, Change, Count, NoteKind, Size } from "../core/report.js";
import type { Purge } from "../deletion/purge-shares.js";
import type { Sweep } from "../deletion/sweep.js";
import type { Inventory } from "../drop-records/inventory.js";
import type { NewRecord } from "../drop-records/lifecycle.js";
import { stateOf } from "../drop-records/lifecycle.js";
import { canReturnTo, type DropRecord, locationOf, partitionToRegister } from "../drop-records/record.js";
import type { VersionedRecord } from "../drop-records/store.js";
import type { HoldSubject } from "../holds/matching.js";
import type { Table } from "../table/table.js";

/** A step that changes nothing, and only goes into the report. */
export type Remark =
  | { do: "note"; kind: NoteKind; location: string; reason: Reason }
  | { do: "warn"; reason: Reason }
  | { do: "count"; name: Count; amount: number }
  | { do: "overdue"; ms: number };

/** What the report and the history get once a step is done. */
interface Reported {
  change?: Change;
  remarks?: Remark[];
}

interface OnRecord {
  stored: VersionedRecord;
  /** What an abandoned purge had already deleted, and the history does not show yet. */
  lost?: Size;
}

interface WriteKinds {
  add: { partition: Partition };
  /** `moves` is set if the location changes, so that a hold on the data goes with it. */
  update: { partition: Partition; moves?: { from: HoldSubject; to: Prefix } };
  /**
   * Removes a partition that has no data of its own from the catalog. With `isLeftAbove`, its directory is not empty:
   * the partition is a leftover whose directory lies above the real partitions, and contains only their files.
   */
  drop: { partition: Partition; directory: Prefix; isLeftAbove?: boolean; subjects: HoldSubject[]; rule: string };
  /** Records a partition, then takes it out of the catalog, with any `aliases` that spell its values otherwise. */
  expire: {
    record: NewRecord;
    replaces?: VersionedRecord;
    aliases: string[][];
    subjects: HoldSubject[];
    /** For an erasure: the catalog does not have the partition, or has it `again` since the request. */
    inCatalog?: "no" | "again";
    /** For an erasure: other places that the partition reads. No purge deletes those, so the history must name them. */
    keptAt?: string[];
  };
  /**
   * Registers an expired partition again. Without `partition`, as when the table's keys have changed, only the record
   * is removed.
   */
  revive: OnRecord & { partition?: Partition };
  /** Removes a drop record, and leaves the data as it is. */
  retire: OnRecord;
  /** Cancels a purge. `kept` says why the data stays. */
  cancel: OnRecord & { kept: string };
  /** Schedules the purge of data that was kept. `inventory` has the objects to delete. */
  schedule: OnRecord & { purge: NonNullable<DropRecord["purge"]>; inventory: Inventory };
  /** Makes a purge wait until the newest file, written at `lastWrite`, is past the retention period too. */
  postpone: OnRecord & { lastWrite: number; periodMs?: number };
  /** Rewrites a drop record to correct its label. `listed` is whether discovery's listing shows the directory. */
  relabel: OnRecord & { listed: boolean };
  purge: Purge;
  /**
   * Deletes a dead scratch session or an abandoned staging directory. `measured` is what a dry run reports, and `rule`
   * is what the history gives as the cause.
   */
  sweep: Sweep & { measured?: Size; rule: string };
}

export type Write<Kind extends keyof WriteKinds = keyof WriteKinds> = {
  [K in Kind]: { do: K } & WriteKinds[K] & Reported;
}[Kind];
export type Step = Write | Remark;

/** What became of a plan. */
export interface Applied {
  done: Set<Step>;
  /**
   * Steps that failed, or whose record another job changed first. A step that AWS refused has its error. A sweep has
   * `inUse` if its directory turned out to be in use, or `taken` if someone else wrote the session's marker first.
   */
  left: Map<Step, AwsError | "inUse" | "taken" | undefined>;
  /** The records that steps wrote. */
  records: Map<Step, VersionedRecord>;
}

export const only = <Kind extends Write["do"]>(steps: Write[], ...kinds: Kind[]): Extract<Write, { do: Kind }>[] =>
  steps.filter((step): step is Extract<Write, { do: Kind }> => kinds.includes(step.do as Kind));

export const note = (kind: NoteKind, location: string, reason: Reason): Remark => ({
  do: "note",
  kind,
  location,
  reason,
});
export const warn = (reason: Reason): Remark => ({ do: "warn", reason });
export const count = (name: Count, amount = 1): Remark => ({ do: "count", name, amount });

export function changeOf(action: Action, record: Pick<DropRecord, "partition">): Change {
  return { action, values: record.partition.values, location: locationOf(record) };
}

export function update(partition: Partition): Write<"update"> {
  return { do: "update", partition, change: changeOf("updated", { partition }) };
}

export function move(table: Table, { values, descriptor, ...rest }: Partition, to: Prefix): Write<"update"> {
  const partition = { ...rest, values, descriptor: { ...descriptor, Location: to.location } };
  const moves = { from: { table, values, location: descriptor.Location }, to };
  return { do: "update", partition, moves, change: changeOf("moved", { partition }) };
}

export function revive(stored: VersionedRecord, table: Table, action: Action = "revived"): Write<"revive"> {
  const { record } = stored;
  if (!canReturnTo(table, record)) return { do: "revive", stored, change: changeOf("retired", record) };
  return {
    do: "revive",
    stored,
    partition: partitionToRegister(record, table, action === "revived" && stateOf(record) !== "reviving"),
    change: changeOf(action, record),
  };
}

/** Removes a drop record. Without an action, the step is not reported and does not count as progress. */
export function retire(stored: VersionedRecord, action?: Action): Write<"retire"> {
  return { do: "retire", stored, change: action && changeOf(action, stored.record) };
}

/**
 * Cancels a purge for good. If the purge were only put off, a change of the table's properties years later would delete
 * the data with no delay.
 */
export function cancel(stored: VersionedRecord, reason: Reason): Write<"cancel"> {
  const change = changeOf("purgesCancelled", stored.record);
  return { do: "cancel", stored, kept: textOf(reason), change, remarks: [note("kept", change.location, reason)] };
}
