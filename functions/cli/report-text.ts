import { describeSize } from "../core/amounts.js";
import { describeDuration, HOUR, SECOND } from "../core/duration.js";
import type { LogFields } from "../core/log.js";
import { type Action, type Change, type Counts, type Entry, OUTCOMES, type Report } from "../core/report.js";
import { columns } from "./printable.js";

export const WAS_DRY_RUN = "This was a dry run: nothing was changed.";

const SIGNS: Record<Action, string> = {
  added: "+",
  revived: "+",
  restored: "+",
  moved: "~",
  updated: "~",
  retired: "~",
  purgesScheduled: "~",
  purgesCancelled: "~",
  dropped: "-",
  expired: "-",
  erased: "-",
  purged: "-",
  removed: "-",
};

/** Better words for the fields whose own names would mislead a reader. */
const PLAINER: Record<string, string> = { pastSaving: "not restorable" };

/** Writes a report's field for people: `purgesScheduled` as `purges scheduled`. */
export function inWords(name: string): string {
  return PLAINER[name] ?? name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
}

/** The line that shows a change, if this log line is about a change. */
export function diffLines(fields: LogFields): string[] {
  const change = fields as Partial<Change> & { table?: string };
  const { action, table, values, location, objects, purgeAt } = change;
  if (!action) return [];
  const parts = [
    `${SIGNS[action]} ${inWords(action)}`,
    table,
    values && `[${values.join(", ")}]`,
    location,
    objects !== undefined && `(${describeSize(change)})`,
    purgeAt && `data is deleted from ${purgeAt}`,
  ];
  return [parts.filter(Boolean).join("  ")];
}

/**
 * The counts that a row does not list: the size and the lateness are written separately, and the others are not
 * changes.
 */
const UNLISTED = ["objects", "bytes", "registered", "ready", "notYet", "lateTables", "purgeOverdueSeconds"];

function describeCounts(result: Counts & { purgeOverdueSeconds?: number }): string {
  const counts = Object.entries(result)
    .filter(([name, count]) => typeof count === "number" && count > 0 && !UNLISTED.includes(name))
    .map(([name, count]) => `${inWords(name)} ${count.toLocaleString("en-US")}`);
  const lateMs = (result.purgeOverdueSeconds ?? 0) * SECOND;
  const lateness = lateMs >= HOUR && `the oldest purge is ${describeDuration(lateMs - (lateMs % HOUR))} late`;
  return [...counts, result.objects && describeSize(result), lateness].filter(Boolean).join(", ") || "no change";
}

function remarksOn(entry: Entry): string[] {
  const { reason, warnings = [], notes = [] } = entry;
  // One wrong key can cause the failure, a warning and every stray. That cause is printed only once.
  const remarks = reason ? [reason] : [];
  const isSaid = (text: string): boolean => remarks.some((remark) => remark.endsWith(text));
  for (const warning of warnings) if (!isSaid(warning)) remarks.push(`warning: ${warning}`);
  for (const { kind, location, reason: cause } of notes)
    remarks.push(`${inWords(kind)}: ${location}${kind === "strays" && isSaid(cause) ? "" : `: ${cause}`}`);
  return remarks.map((remark) => `    ${remark}`);
}

/** A row for each table or root with its reasons under it, then the totals. */
export function reportLines(report: Report): string[] {
  const entries: Entry[] = [...(report.roots ?? []), ...report.tables];
  const outcomes = OUTCOMES.filter((outcome) => report.totals[outcome]);
  const total = outcomes.reduce((sum, outcome) => sum + (report.totals[outcome] ?? 0), 0);
  // A command never queues work, so the outcome `queued` means that the command was stopped first.
  const wordFor = (outcome: string): string => (outcome === "queued" ? "unfinished" : outcome);
  const rows = columns(
    entries.map((entry) => ["root" in entry ? entry.root : entry.table, wordFor(entry.outcome), describeCounts(entry)]),
  );
  const lines = entries.flatMap((entry, at) => [rows[at] ?? "", ...remarksOn(entry)]);
  if (total > entries.length) lines.push(`… and ${total - entries.length} more.`);
  if (total === 0) lines.push("No table or scratch root was selected. To see what is set up, run: tablekeeper doctor");
  if (total > 1) {
    const totals = outcomes.map((outcome) => `${report.totals[outcome]} ${wordFor(outcome)}`);
    lines.push(`In all: ${totals.join(", ")}; ${describeCounts(report)}`);
  }
  lines.push(...(report.warnings ?? []).map((warning) => `warning: ${warning}`));
  if (report.dryRun) lines.push(WAS_DRY_RUN);
  return entries.some((entry) => entry.changes) ? ["", ...lines] : lines;
}
