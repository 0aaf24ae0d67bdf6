/**
 * The report that every function returns. Its fields are a public interface, which docs/reference/configuration.md
 * describes.
 */
import { KnownError } from "./errors.js";

/**
 * From worst to best, which is the order of a report's entries. `refused` means that a guard stopped a change, and
 * `queued` that the work was handed to a worker or is unfinished.
 */
export const OUTCOMES = ["failed", "refused", "skipped", "queued", "done"] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** Each kind of change is also the name of its count. */
export type Action =
  | "added"
  | "moved"
  | "updated"
  | "dropped"
  | "expired"
  | "erased"
  | "purged"
  | "revived"
  | "restored"
  | "retired"
  | "purgesScheduled"
  | "purgesCancelled"
  | "removed";

/** Each reason for leaving something alone is also the name of its count. */
export type NoteKind =
  | "strays"
  | "duplicates"
  | "notReady"
  | "stayedExpired"
  | "undated"
  | "kept"
  | "pastSaving"
  | "purgesPending"
  | "purgesWaiting"
  | "held"
  | "skipped";

export type Count = Action | NoteKind | "objects" | "bytes" | "inUse" | "registered" | "ready" | "notYet" | "delayed";
export type Counts = { [Name in Count]?: number };

export interface Size {
  objects: number;
  bytes: number;
}

export interface Change {
  action: Action;
  location: string;
  values?: string[];
  objects?: number;
  bytes?: number;
  /** For an expired partition whose data is to be deleted: when. */
  purgeAt?: string;
}

export interface Note {
  kind: NoteKind;
  location: string;
  reason: string;
  code: string;
}

/** What happened to one table or scratch root. */
export interface Result extends Counts {
  outcome: Outcome;
  reason?: string;
  /** A stable name for the reason. */
  code?: string;
  warnings?: string[];
  changes?: Change[];
  notes?: Note[];
  /** How overdue the most overdue purge was, among those that this run looked at. */
  purgeOverdueSeconds?: number;
}

export type TableEntry = { table: string } & Result;
export type RootEntry = { root: string } & Result;
export type Entry = TableEntry | RootEntry;

/**
 * A hold, which is a ban on drops and deletions, as people see it. Its scope is in the same fields that are used to
 * place a hold: `all`, `database`, `table` or `location`.
 */
export interface HoldEntry {
  id: string;
  all?: true;
  database?: string;
  table?: string;
  partition?: Record<string, string>;
  location?: string;
  /** The stored hold is damaged, so it applies to everything. `reason` says what is wrong. */
  unreadable?: true;
  reason: string;
  actor?: string;
  placedAt: string;
  /** The time from which even the runs that had already started obey the hold. */
  effectiveAt?: string;
  until?: string;
  endedAt?: string;
}

/** Counts at the top level are sums over every entry, listed or not. */
export interface Report extends Counts {
  runId: string;
  dryRun: boolean;
  complete: boolean;
  totals: { [Name in Outcome]?: number };
  tables: TableEntry[];
  roots?: RootEntry[];
  sessions?: { inUse: number; skipped: number; removed: number };
  events?: { received: number; ignored: number; unreadable: number; failed: number; lagSeconds?: number };
  warnings?: string[];
  purgeOverdueSeconds?: number;
  holds?: HoldEntry[];
  /** How long deletions have been paused. Only a timer's report has this field. */
  pausedSeconds?: number;
  /** In the report of the retention timer: how many tables `status` finds in trouble. */
  tablesInTrouble?: number;
  /** In the same report: how many tables are late, by their `tablekeeper.freshness`. */
  lateTables?: number;
  requests: Record<string, number>;
  batchItemFailures?: { itemIdentifier: string }[];
}

const MOST_ENTRIES = 100;

type Summary = Counts & Pick<Report, "complete" | "totals" | "tables" | "roots" | "sessions" | "purgeOverdueSeconds">;

export function summarise(entries: Entry[]): Summary {
  const totals: Report["totals"] = {};
  const sums: Record<string, number> = {};
  for (const entry of entries) {
    totals[entry.outcome] = (totals[entry.outcome] ?? 0) + 1;
    for (const [name, value] of Object.entries(entry)) {
      if (typeof value !== "number") continue;
      sums[name] = name === "purgeOverdueSeconds" ? Math.max(sums[name] ?? 0, value) : (sums[name] ?? 0) + value;
    }
  }
  const ranked = entries.toSorted((a, b) => rank(a) - rank(b));
  const roots = ranked.filter((entry) => "root" in entry);
  const sum = (name: Count): number => roots.reduce((total, root) => total + (root[name] ?? 0), 0);
  const sessions = { inUse: sum("inUse"), skipped: sum("skipped"), removed: sum("removed") };
  const tables = ranked.filter((entry) => "table" in entry).slice(0, MOST_ENTRIES);
  return {
    complete: !totals.queued,
    totals,
    ...sums,
    tables,
    ...(roots.length > 0 && { roots: roots.slice(0, MOST_ENTRIES), sessions }),
  };
}

/**
 * Where an entry goes in the report. Quiet entries go last, so that routine skips cannot push a change out of the list.
 */
function rank(entry: Entry): number {
  const trouble = entry.outcome === "failed" || entry.outcome === "refused";
  const quiet = !trouble && !entry.warnings && !entry.changes && !entry.notes;
  return OUTCOMES.indexOf(entry.outcome) + (quiet ? OUTCOMES.length : 0);
}

/**
 * Fails an invocation and carries its report: a run for one named table did not end `done`, or an event that came
 * without a queue could not be registered.
 */
export class RunFailed extends KnownError {
  override name = "RunFailed";
  protected readonly kind = "runFailed";
  constructor(
    message: string,
    readonly report: Report,
  ) {
    super(message);
  }
}
