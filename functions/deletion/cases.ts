/** The facts about a deletion that the vetoes judge. A fact that is absent has not been read, and proves nothing. */
import type { Prefix } from "../core/prefix.js";
import type { Settings } from "../core/settings.js";
import type { Inventory } from "../drop-records/inventory.js";
import type { Aged } from "../drop-records/record.js";
import type { Held, HoldSubject } from "../state/holds.js";
import type { Table } from "../table/table.js";
import type { Due, ReferenceSet } from "./reference-set.js";
import type { FormatSign } from "./table-formats.js";

interface Case {
  location: string;
  settings: Settings;
  now: number;
  /** Everything whose data would go, and what the holds say of them all. */
  subjects: HoldSubject[];
  held: Held;
  references?: ReferenceSet;
}

/** Another partition of the same table, whose location is, holds or lies inside the directory. */
export interface Neighbour extends Aged {
  /** Of its drop record, if it has one. */
  id?: string;
  location: string;
  /** `going` is purged together with this one. `waiting` has expired, but may not be purged yet. */
  standing: "live" | "kept" | "waiting" | "going";
}

/** An expired partition's data. It is judged at the drop, to schedule its purge, and again before each attempt. */
export interface PurgeCase extends Case {
  kind: "purge";
  table: Table;
  /** Absent at the drop. `asOf` is the time up to which the table's own partitions are known. */
  scheduled?: { dueAt: number; delayMs: number; asOf: number };
  /** The partition, and every other expired one that has data in its directory. */
  owners: Aged[];
  /** The table's rule. Absent if it has no retention now. */
  isExpired?(partition: Aged): boolean;
  /** The values that the directory's folder names, if those are not the partition's own. */
  folder?: { values: string[]; isTooYoung: boolean };
  /** A folder in the directory that looks like a partition's, and is no neighbour's. */
  foreignFolder?: string;
  keysChanged?: boolean;
  neighbours: Neighbour[];
  /** Absent if the directory holds too much to record. */
  recorded?: Inventory;
  /** The owners that a last look at the catalog found. One is new if it was created after the one that expired. */
  stillShown?: { values: string[]; isNew: boolean }[];
  formats?: FormatSign[];
}

/** A dead session, or an abandoned staging directory. */
export interface SweepCase extends Case {
  kind: "session" | "staging";
  due: Due;
  partitionInside?: string;
  sessionAround?: string;
}

export type Deletion = PurgeCase | SweepCase;

/** What a hold has held gets a whole new purge delay when the hold ends. */
export function dueOf(deletion: Deletion): Due {
  if (deletion.kind !== "purge") return deletion.due;
  const { scheduled, held, now } = deletion;
  if (!scheduled) return { at: now, orInThisRound: true };
  const { dueAt, delayMs } = scheduled;
  return { at: Math.max(dueAt, (held.endedAt ?? Number.NEGATIVE_INFINITY) + delayMs), orInThisRound: delayMs === 0 };
}

export function heldAmong(subjects: HoldSubject[], holds: (subject: HoldSubject) => Held): Held {
  const all = subjects.map(holds);
  const ends = all.flatMap(({ endedAt }) => endedAt ?? []);
  return { reason: all.find(({ reason }) => reason)?.reason, endedAt: ends.length > 0 ? Math.max(...ends) : undefined };
}

/** Inside the layout's root, and not the table's own location or above it. */
export function isStrictlyInside({ layout, location }: Table, directory: Prefix): boolean {
  if (!layout?.root.strictlyContains(directory) || (location && directory.contains(location))) return false;
  // A template's root can hold far more than the table: that of s3://bucket/sales_${dt} is the whole bucket.
  return (
    location?.contains(directory) === true || layout.classify(layout.root.relative(directory)).kind === "partition"
  );
}

/** Where a directory is that is not strictly inside its table. */
export function placeOf({ layout, location }: Table, directory: Prefix): "bucket" | "own" | "outside" {
  if (directory.key === "") return "bucket";
  return [location, ...(layout?.root.places ?? [])].some((root) => root && directory.contains(root))
    ? "own"
    : "outside";
}
