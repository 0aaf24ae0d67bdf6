/** How the length of a stored drop record tells its state, so that a listing shows which records need work. */

import { encodeVersioned } from "../core/versioned-json.js";
import { otherDataOf } from "../table/locations.js";
import type { DropRecord, State } from "./record.js";
import { versionOf } from "./record.js";

/** `unknown` is a length that no record has, so the object must be fetched to see what is wrong with it. */
export type Stage = "kept" | "keptUnlisted" | "awaitingPurge" | "halfDone" | "unknown";

/** What a listing tells of a record without fetching it. */
export interface Label {
  stage: Stage;
  /** Its directory may hold another partition's data, or lie inside another's. */
  mayOverlap?: boolean;
  /** Its directory may lie outside its table or in a staging folder, and a restore would need it. */
  mayLieOutside?: boolean;
  /** It must be fetched to see when it is due. */
  recheck?: boolean;
}

/**
 * A record is padded with blanks, and the remainder of its length is its label. A listing gives lengths, so a timer
 * finds the few records that need work without fetching the rest. And since the length changes in the same conditional
 * write as the state, there is no second object that could disagree.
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
/** The names of its fields alone are longer. */
const SHORTER_THAN_ANY = 128;
/** Trimmed of its padding, and perhaps given a line ending, a record of this remainder or more would bear a label. */
const FIRST_MISLEADING = 55;

function remainderOf(state: State, { partition, purge, ...record }: DropRecord): number {
  // A partition that reads further places may have data outside its table, wherever its own folder is.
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

/** Whether the record says that it lay inside its table. The labels of records that were written again do not say. */
export function looksInside({ stage, mayLieOutside, recheck }: Label): boolean {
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
