import { isoTime } from "../../core/duration.js";
import { dueAt } from "../../drop-records/record.js";
import { DropRecords, type ListedRecord } from "../../drop-records/store.js";
import type { HoldSubject } from "../../holds/matching.js";
import type { Run } from "../../runner/run.js";

/** A table's expired partitions, by what becomes of their data. */
export interface Purges {
  pending: number;
  /** When the purge of the longest-waiting one that is not held may begin. */
  nextAt?: string;
  /** Purges and revivals that have begun and not ended. */
  halfDone: number;
  kept: number;
  /** Set if holds keep the whole table, or every pending purge. */
  held?: true;
  /** Why the last run of expire let a due purge wait. */
  waiting?: { reason: string; code: string };
}

export const NO_PURGES: Purges = { pending: 0, halfDone: 0, kept: 0 };

export interface PendingPurges {
  purges: Purges;
  /** The earliest time by which a purge that no hold stops must have fallen due, which may still be to come. */
  dueSince?: number;
  /** Since when the oldest half-done one that no hold stops has been so. */
  halfDoneSince?: number;
}

/** How many records are fetched, oldest first, in search of one that no hold has touched. */
const MOST_FETCHED = 200;

/** Counts from a listing. Without holds it fetches only the oldest record of each stage. A damaged record throws. */
export async function readPurges(run: Run, table: NonNullable<HoldSubject["table"]>): Promise<PendingPurges> {
  const { aws, settings } = run;
  const records = new DropRecords(settings.state, table);
  const purges = { ...NO_PURGES };
  const oldest: Partial<Record<ListedRecord["stage"], ListedRecord[]>> = {};
  // A record that was written again may be due for longer than any that looks older.
  const trimmed = (entries: ListedRecord[] = []): ListedRecord[] =>
    entries
      .sort((a, b) => Number(b.recheck ?? 0) - Number(a.recheck ?? 0) || a.modified - b.modified)
      .slice(0, MOST_FETCHED);
  await records.scan(aws, (entry) => {
    purges[entry.stage === "awaitingPurge" ? "pending" : entry.stage === "halfDone" ? "halfDone" : "kept"]++;
    const entries = oldest[entry.stage] ?? [];
    entries.push(entry);
    oldest[entry.stage] = entries.length > 2 * MOST_FETCHED ? trimmed(entries) : entries;
  });
  const [unknown] = trimmed(oldest.unknown);
  if (unknown) await records.read(aws, unknown.id);
  const holds = await run.holds.current(table);
  if (holds({ table }).reason) return { purges: { ...purges, held: true } };

  let isAnyHeld = false;
  /** The records of a stage that no hold stops, up to the first whose time no hold has put off. */
  async function* unheld(stage: ListedRecord["stage"]) {
    for (const entry of trimmed(oldest[stage])) {
      const record = (await records.read(aws, entry.id))?.record;
      if (!record) continue;
      const { values, descriptor } = record.partition;
      const { reason, endedAt } = holds({ table, values, location: descriptor.Location });
      isAnyHeld ||= reason !== undefined;
      if (reason) continue;
      yield { entry, record, endedAt };
      if (!entry.recheck && (endedAt ?? 0) <= record.droppedAt) return;
    }
  }
  const [nextAt, dueSince, halfDoneSince]: [number[], number[], number[]] = [[], [], []];
  for await (const { record, endedAt } of unheld("awaitingPurge")) {
    if (!record.purge) continue;
    // This shell's delay may not be the deployment's, so the time shown is the earliest and the one judged the latest.
    nextAt.push(dueAt(record, 0, table, endedAt));
    dueSince.push(dueAt(record, settings.purgeDelayMs, table, endedAt));
  }
  for await (const { entry, record, endedAt } of unheld("halfDone")) {
    // Each attempt at a purge writes its record again, so one that keeps failing never looks old.
    const due = record.purge ? [dueAt(record, settings.purgeDelayMs, table, endedAt)] : [];
    dueSince.push(...due);
    halfDoneSince.push(Math.max(entry.modified, ...due));
  }
  const first = (times: number[]): number | undefined => (times.length > 0 ? Math.min(...times) : undefined);
  if (nextAt.length > 0) purges.nextAt = isoTime(Math.min(...nextAt));
  else if (isAnyHeld) purges.held = true;
  return { purges, dueSince: first(dueSince), halfDoneSince: first(halfDoneSince) };
}
