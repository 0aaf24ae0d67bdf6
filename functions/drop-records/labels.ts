/**
 * The length of a stored drop record encodes a label, such as "awaiting its purge". A listing gives lengths, so a timer
 * finds the few records that need work without fetching the others. The length changes in the same conditional write as
 * the state, so there is no second object that could disagree.
 */

import { encodeVersioned } from "../core/versioned-json.js";
import { otherDataOf } from "../table/locations.js";
import type { DropRecord, State } from "./record.js";
import { versionOf } from "./record.js";

/**
 * A record's stage, as its label gives it.
 * - `kept`: no purge is scheduled. `keptUnlisted` is the same for a directory that discovery's listing does not show.
 * - `halfDone`: a purge or a revival has begun.
 * - `unknown`: no valid record has this length, so the object must be fetched to see what is wrong.
 */
export type Stage = "kept" | "keptUnlisted" | "awaitingPurge" | "halfDone" | "unknown";

/** What a listing tells of a record without fetching it. */
export interface Label {
  stage: Stage;
  /** The record's directory may contain another partition's data, or lie inside another partition's directory. */
  mayOverlap?: boolean;
  /**
   * The record's directory may lie outside its table or in a staging folder, where the table's location does not
   * protect it. So the scan for data that is still in use must fetch the record.
   */
  mayLieOutside?: boolean;
  /** The record must be fetched to see when its purge is due. */
  recheck?: boolean;
}

/**
 * A record is padded with blanks, so that the remainder of its length divided by 64 selects one of the labels below.
 */
const MODULUS = 64;
const LABELS: Record<number, Label> = {
  57: { stage: "halfDone", mayOverlap: true, mayLieOutside: true },
  58: { stage: "awaitingPurge", mayOverlap: true, recheck: true },
  59: { stage: "awaitingPurge", mayOverlap: true, mayLieOutside: true },
  60: { stage: "kept" },
  61: { stage: "keptUnlisted", mayOverlap: true, mayLieOutside: true },
  62: { stage: "awaitingPurge" },
  63: { stage: "halfDone", mayOverlap: true },
};
const UNKNOWN: Label = { stage: "unknown", mayOverlap: true, mayLieOutside: true };
/** The names of a record's fields alone are longer than this. */
const SHORTER_THAN_ANY = 128;
/**
 * An editor may trim the padding and add a line ending of one or two bytes. JSON whose own remainder is 55 or more
 * could then reach 57, and get a wrong label. Such JSON is first padded inside its braces, to a remainder of 0.
 */
const FIRST_MISLEADING = 55;

/** The key in `LABELS` for a record. */
function remainderOf(state: State, { partition, purge, ...record }: DropRecord): number {
  // A partition with additional or skewed locations, or a serde `path`, may have data outside its table, wherever its
  // own folder is.
  const listed = record.listed && otherDataOf(partition.descriptor).length === 0;
  if (state === "reviving") return listed ? 63 : 57;
  if (state === "purging") return 63;
  if (!purge) return listed ? 60 : 61;
  if (purge.recheck) return 58;
  return listed && purge.sharers.length === 0 ? 62 : 59;
}

export function labelFor(state: State, record: DropRecord): Label {
  return LABELS[remainderOf(state, record)] ?? UNKNOWN;
}

/**
 * Whether the label says that the directory lay inside its table. A `halfDone` or `recheck` label does not say where
 * the directory lay, so the answer for those is false.
 */
export function saysInsideTable({ stage, mayLieOutside, recheck }: Label): boolean {
  return stage !== "halfDone" && !mayLieOutside && !recheck;
}

export function labelOfLength(bytes: number): Label {
  return (bytes >= SHORTER_THAN_ANY && LABELS[bytes % MODULUS]) || UNKNOWN;
}

export function encodeWithLabel(state: State, record: DropRecord): string {
  const json = encodeVersioned("drop record", record, versionOf(record));
  const [remainder, wanted] = [Buffer.byteLength(json) % MODULUS, remainderOf(state, record)];
  if (remainder < FIRST_MISLEADING) return json + " ".repeat(wanted - remainder);
  return `${json.slice(0, -1)}${" ".repeat(MODULUS - remainder)}}${" ".repeat(wanted)}`;
}
