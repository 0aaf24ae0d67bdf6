/**
 * For `status`: counts a table's expired partitions by what becomes of their data, and finds when their purges are due.
 */

import { assess, type Circumstances, holdAmong } from "../../assess/assess.js";
import { readCircumstances, withEndsOfHolds } from "../../assess/circumstances.js";
import type { Rules } from "../../assess/rules.js";
import { isoTime } from "../../core/duration.js";
import { fieldsOf, type Reason } from "../../core/reason.js";
import { why } from "../../deletion/reasons.js";
import { endOfDelay, erasureOf } from "../../drop-records/record.js";
import type { ListedRecord } from "../../drop-records/record-listing.js";
import { DropRecords, type VersionedRecord } from "../../drop-records/store.js";
import { RecordSummary } from "../../drop-records/summary.js";
import type { Run } from "../../runner/run.js";
import { fullName } from "../../table/table.js";

export interface PurgeCounts {
  pending: number;
  /** The earliest time at which any purge may begin that no hold and no rule blocks. */
  nextAt?: string;
  /** Purges and revivals that have begun and not ended. */
  halfDone: number;
  kept: number;
  /** Set if holds keep the whole table, or if a hold stops some purge and no other purge gives a `nextAt`. */
  held?: true;
  /** Why the last run of expire let a due purge wait, or else why a pending purge cannot happen as things stand. */
  waiting?: { reason: string; code: string };
}

export const NO_PURGES: PurgeCounts = { pending: 0, halfDone: 0, kept: 0 };

export interface PendingPurges {
  purges: PurgeCounts;
  /** When the first purge that no hold stops falls due. That time may be in the past or in the future. */
  dueSince?: number;
  /** Since when the oldest unfinished purge or revival that no hold stops has been unfinished. */
  halfDoneSince?: number;
  /** What stands in the way of an erasure, so far as the record, the table and the holds show. */
  erasureVetoed?: Reason;
}

/** How many records are fetched, oldest first, in search of a purge that no hold has delayed. */
const MOST_FETCHED = 200;

/**
 * Counts a table's drop records from their labels, which a listing shows, and fetches only a few of each stage.
 * `lastHolder` is the run that last held the table's lease. With it, a stored summary may replace the listing. Throws
 * if a fetched record is damaged.
 */
export async function readPurges(run: Run, rules: Rules, lastHolder: string | undefined): Promise<PendingPurges> {
  const { aws, settings } = run;
  const records = new DropRecords(settings.state, rules.name);
  const purges = { ...NO_PURGES };
  const oldest: Partial<Record<ListedRecord["stage"], ListedRecord[]>> = {};
  // A `recheck` record was written again, so it may have been due for longer than any that looks older. Such records
  // come first, and then the oldest.
  const trimmed = (entries: ListedRecord[] = []): ListedRecord[] =>
    entries
      .sort((a, b) => Number(b.recheck ?? 0) - Number(a.recheck ?? 0) || a.modified - b.modified)
      .slice(0, MOST_FETCHED);
  const summary = settings.state && lastHolder !== undefined && new RecordSummary(settings.state, rules.name);
  for (const entry of (summary && (await summary.read(aws, lastHolder))) || (await records.list(aws))) {
    purges[entry.stage === "awaitingPurge" ? "pending" : entry.stage === "halfDone" ? "halfDone" : "kept"]++;
    const entries = oldest[entry.stage] ?? [];
    entries.push(entry);
    oldest[entry.stage] = entries.length > 2 * MOST_FETCHED ? trimmed(entries) : entries;
  }
  // A record without a valid label is fetched only so that a damaged record throws.
  const [unknown] = trimmed(oldest.unknown);
  if (unknown) await records.read(aws, unknown.id);
  const around = await readCircumstances(run, rules);
  const table = rules.table ?? { ...rules.name, keys: [] };
  const mayBeErasures = [
    ...trimmed(oldest.awaitingPurge).filter(({ recheck }) => recheck),
    ...trimmed(oldest.halfDone),
  ];
  const fetched = await records.readAll(
    aws,
    mayBeErasures.map(({ id }) => id),
  );
  const erasureVetoed = fetched.map((stored) => whyErasureVetoed(rules, stored, around)).find(Boolean);
  if (around.holds({ table }).reason) return { purges: { ...purges, held: true }, erasureVetoed };

  let isAnyHeld = false;
  const [nextAt, dueSince, halfDoneSince]: [number[], number[], number[]] = [[], [], []];
  for (const stage of ["awaitingPurge", "halfDone"] as const) {
    for (const entry of trimmed(oldest[stage])) {
      const stored = fetched.find(({ id }) => id === entry.id) ?? (await records.read(aws, entry.id));
      if (!stored) continue;
      const withEnds = await withEndsOfHolds(run, rules, stored.record, around);
      const { next, blockers } = assess(rules, { is: "recorded", stored }, withEnds);
      isAnyHeld ||= holdAmong(blockers) !== undefined;
      if (holdAmong(blockers)) continue;
      const due = next?.action === "purge" ? [next.at] : [];
      dueSince.push(...due);
      // Each attempt at a purge writes its record again, so one that keeps failing never looks old.
      if (stage === "halfDone") halfDoneSince.push(Math.max(entry.modified, ...due));
      else if (blockers[0]) purges.waiting ??= fieldsOf(blockers[0].reason, run.voice, fullName(rules.name));
      else if (next?.earliest !== undefined) nextAt.push(next.earliest);
      // Younger records fall due later, unless something has put this one off.
      if (!entry.recheck && (due[0] ?? 0) <= endOfDelay(stored.record, settings.purgeDelayMs)) break;
    }
  }
  const first = (times: number[]): number | undefined => (times.length > 0 ? Math.min(...times) : undefined);
  if (nextAt.length > 0) purges.nextAt = isoTime(Math.min(...nextAt));
  else if (isAnyHeld) purges.held = true;
  return { purges, dueSince: first(dueSince), halfDoneSince: first(halfDoneSince), erasureVetoed };
}

/** A hold on an expiry is normal. A hold on a due erasure is trouble, since someone was promised that deletion. */
function whyErasureVetoed(rules: Rules, stored: VersionedRecord, around: Circumstances): Reason | undefined {
  if (!erasureOf(stored.record)) return undefined;
  const isDue = endOfDelay(stored.record, rules.settings.purgeDelayMs) < around.now;
  const { blockers } = assess(rules, { is: "recorded", stored }, around);
  const veto = blockers.find(({ verdict }) => verdict !== "held" || isDue);
  return veto && why.erasureVetoed(veto.reason);
}
