/**
 * The facts about a deletion that the vetoes judge. There are three kinds of case: the purge of an expired or erased
 * partition, a scratch session, and a staging directory. No field is optional, so a caller cannot forget one. Whatever
 * has to be read from AWS first is a `Fact`, and there is no permit while any `Fact` is unknown.
 */

import type { Fact } from "../core/fact.js";
import { Prefix } from "../core/prefix.js";
import type { Reason } from "../core/reason.js";
import type { Settings } from "../core/settings.js";
import type { Contents } from "../drop-records/contents.js";
import type { Inventory } from "../drop-records/inventory.js";
import type { Aged } from "../drop-records/record.js";
import type { Held } from "../holds/holds.js";
import type { HoldSubject } from "../holds/matching.js";
import type { MarkerStatus } from "../lease/marker.js";
import type { Due, ReferenceSet } from "../references/reference-set.js";
import { keyNameIn } from "../table/folder-pattern.js";
import { unescapeValue } from "../table/hive-escape.js";
import { identityOf } from "../table/partition-key.js";
import type { Retention } from "../table/period.js";
import { longestPeriodMs } from "../table/period.js";
import type { Table } from "../table/table.js";
import { why } from "./reasons.js";
import type { SessionRequest } from "./session-verdict.js";
import type { FormatSign } from "./table-formats.js";

/** A fact that the job has not read yet, because cheaper ones come first. */
export const NOT_READ: Fact<never> = { unknown: why.notLookedAt() };

interface Case {
  location: string;
  settings: Settings;
  now: number;
  /** Every partition or location whose data would be deleted. `held` is what the holds say about them together. */
  subjects: HoldSubject[];
  held: Held;
  references: Fact<ReferenceSet>;
}

/** The facts that apply to every purge of one table. */
export interface TableCase {
  table: Table;
  settings: Settings;
  /** Why the table's database or type puts the table off limits. */
  offLimits: Reason | undefined;
  /** The retention that is in force. A table that has not opted in has none. */
  retention: Retention | undefined;
  /** Why the settings of this run, or the policy, allow no erasure in the table. */
  notErasable: Reason | undefined;
}

/** Another partition of the same table, whose location is, contains or lies inside the directory. */
export interface Neighbour extends Aged {
  /** The id of the neighbour's drop record, if it has one. */
  id?: string;
  location: string;
  /**
   * - `live`: the neighbour is in the catalog and has not expired.
   * - `kept`: it has expired, and its data is to stay.
   * - `waiting`: it has expired, but may not be purged yet.
   * - `going`: it is purged together with the partition that is being judged.
   */
  standing: "live" | "kept" | "waiting" | "going";
}

/** What a partition's drop record says. */
export interface Drop {
  at: number;
  /** The names of the table's partition keys at the drop. */
  keys: string[];
  /** How far the purge has come. `inFlight` means that a deletion which an earlier attempt sent may still reach S3. */
  purge: "notBegun" | "inFlight" | "interrupted";
}

export interface Schedule {
  delayMs: number;
  delayEndsAt: number;
  /** The period under which the purge was postponed, if it was. */
  periodMs?: number;
  /**
   * When the table's partitions began to be read. A partition that was registered after this time may be unknown. With
   * no purge delay, this is the present time, unless the reading began in an earlier invocation.
   */
  asOf: number;
}

/**
 * A partition that Glue shows just before the purge. It `isNew` if it was registered after the expired partition was.
 */
export interface ShownPartition {
  values: string[];
  isNew: boolean;
  /** Whether the shown partition has the same values and location as the partition that is being judged. */
  isSame: boolean;
  /** Whether the shown partition's location overlaps the directory. */
  isHere: boolean;
}

/**
 * An expired partition's data. The case is judged at the drop, to schedule the purge, and again before each attempt.
 */
export interface PurgeCase extends Case, TableCase {
  kind: "purge";
  /** An erasure has a `request` as its cause. Its case has no `retention` and no `doubt`, since those are about age. */
  cause: "age" | "request";
  /** Undefined while the partition is only about to be dropped. */
  drop: Drop | undefined;
  /** Undefined while the purge is only about to be scheduled. */
  schedule: Schedule | undefined;
  /** The partition, and every other expired partition that has data in its directory. */
  owners: [Aged, ...Aged[]];
  neighbours: Neighbour[];
  /** Whether the cause covers a partition: it has expired, or it has the values that were asked to be erased. */
  isExpired(partition: Aged): boolean;
  /** Why the owners' values may not tell the age of the data. The files must then be past the period too. */
  doubt: Reason | undefined;
  /** The time of the newest file that would go. */
  lastWrite: Fact<number>;
  /** The objects that the purge may delete. Undefined if they could not be recorded, and then nothing is deleted. */
  recorded: Inventory | undefined;
  /** What the location contains now. */
  contents: Fact<Contents>;
  /** Those of the `owners` that the catalog showed when it was asked just before the purge. */
  shown: Fact<ShownPartition[]>;
  formats: Fact<FormatSign[]>;
}

interface SweptCase extends Case {
  due: Due;
  /** Whether nothing has been written to the directory for the whole idle time. */
  isIdle: Fact<boolean>;
}

export interface SessionCase extends SweptCase {
  kind: "session";
  marker: MarkerStatus;
  request: SessionRequest;
  /** The live session that this one lies in, if there is any. */
  sessionAround: Fact<string | undefined>;
}

export interface StagingCase extends SweptCase {
  kind: "staging";
  /** The location of a partition that is registered inside the directory, if there is any. */
  partitionInside: Fact<string | undefined>;
}

export type SweepCase = SessionCase | StagingCase;
export type Deletion = PurgeCase | SweepCase;

/** When the purge delay ends. The whole delay starts again when a hold on the data ends. */
export function delayEndOf({ delayEndsAt, delayMs }: Schedule, held: Held): number {
  return Math.max(delayEndsAt, (held.endedAt ?? Number.NEGATIVE_INFINITY) + delayMs);
}

/**
 * When the newest file is past the period too. A purge waits for that time only if it has a `doubt`. With no doubt, or
 * while the file's time is unknown, the result is minus infinity.
 */
export function filesDueAt({ doubt, lastWrite, retention, schedule }: PurgeCase): number {
  if (!doubt || "unknown" in lastWrite) return Number.NEGATIVE_INFINITY;
  return lastWrite.known + Math.max(longestPeriodMs(retention, lastWrite.known), schedule?.periodMs ?? 0);
}

/** When the deletion falls due. A scan of the catalog must be recent enough for that time. */
export function dueOf(deletion: Deletion): Due {
  if (deletion.kind !== "purge") return deletion.due;
  const { schedule, held, now } = deletion;
  if (!schedule) return { at: now, orInThisRound: true };
  return { at: Math.max(delayEndOf(schedule, held), filesDueAt(deletion)), orInThisRound: schedule.delayMs === 0 };
}

export function heldAmong(subjects: HoldSubject[], holds: (subject: HoldSubject) => Held): Held {
  const all = subjects.map(holds);
  const ends = all.flatMap(({ endedAt }) => endedAt ?? []);
  return { reason: all.find(({ reason }) => reason)?.reason, endedAt: ends.length > 0 ? Math.max(...ends) : undefined };
}

/** Whether a directory is inside the layout's root, and is neither the table's own location nor above it. */
export function isStrictlyInside({ layout, location }: Table, directory: Prefix): boolean {
  if (!layout?.root.strictlyContains(directory) || (location && directory.contains(location))) return false;
  // A template's root can contain far more than the table: the root of s3://bucket/sales_${dt} is the whole bucket.
  return (
    location?.contains(directory) === true || layout.classify(layout.root.relative(directory)).kind === "partition"
  );
}

/** For a directory that is not strictly inside its table: where the directory is instead. */
export function placeOf({ layout, location }: Table, directory: Prefix): "bucket" | "own" | "outside" {
  if (directory.key === "") return "bucket";
  return [location, ...(layout?.root.places ?? [])].some((root) => root && directory.contains(root))
    ? "own"
    : "outside";
}

/**
 * The values that a partition's folder is named for, if they differ from the partition's own values. For example, the
 * partition `dt=1` may be registered at the folder `dt=2/`, whether or not the catalog has `dt=2`.
 */
export function otherValuesNamed({ layout, keys }: Table, { values, location }: Aged): string[] | undefined {
  const directory = Prefix.parse(location);
  if (!layout || !directory || !layout.root.contains(directory)) return undefined;
  const home = layout.partitionAt(directory);
  const below = layout.root.relative(directory).slice(home?.path.length ?? 0);
  const texts = new Map(below.split("/").map((name) => [keyNameIn(name), name.slice(name.indexOf("=") + 1)]));
  const named = keys.map((key, at) => {
    const text = texts.get(key.name);
    if (text === undefined) return (home?.values ?? values)[at] ?? "";
    return key.store(unescapeValue(text)) ?? text;
  });
  return identityOf(keys, named) === identityOf(keys, values) ? undefined : named;
}
