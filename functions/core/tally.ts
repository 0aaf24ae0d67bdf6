import { reasonOf, stackOf, Throttled } from "./errors.js";
import type { Log } from "./log.js";
import { fieldsOf, type Reason, type Voice } from "./reason.js";
import {
  type Change,
  type Count,
  type Counts,
  type Note,
  type NoteKind,
  OUTCOMES,
  type Outcome,
  type Result,
  type Size,
} from "./report.js";

const EXAMPLES = 5;

/**
 * Collects the result of one table or scratch root: every count, the first examples, and a log line for each change.
 * The counts in `alwaysCounted` are reported even when they are zero.
 */
export class Tally {
  private readonly counts: Counts = {};
  private readonly changes: Change[] = [];
  private readonly notes: Note[] = [];
  private readonly firstReasons = new Map<NoteKind, Reason>();
  private readonly warnings = new Set<string>();
  private outcome: Outcome = "done";
  /** Why the outcome is not `done`. */
  reason?: Reason;
  private overdueMs = 0;
  /** Whether this invocation changed something or saved its place, so that the next invocation would get further. */
  progressed = false;
  /** Whether work is left for a later invocation, whatever else happened. */
  unfinished = false;

  constructor(
    private readonly reader: { log: Log; voice: Voice },
    private readonly subject: { table: string } | { root: string },
    alwaysCounted: readonly Count[] = [],
    private readonly examples = EXAMPLES,
  ) {
    for (const name of alwaysCounted) this.counts[name] = 0;
  }

  get changed(): boolean {
    return this.changes.length > 0;
  }

  count(name: Count, amount = 1): void {
    this.counts[name] = this.countOf(name) + amount;
  }

  noteProgress(): void {
    this.progressed = true;
  }

  countSize({ objects, bytes }: Size): void {
    this.count("objects", objects);
    this.count("bytes", bytes);
  }

  countOf(name: Count): number {
    return this.counts[name] ?? 0;
  }

  change(change: Change): void {
    this.progressed = true;
    this.count(change.action);
    if (this.countOf(change.action) <= this.examples) this.changes.push(change);
    this.reader.log("info", change.action, { ...this.subject, ...change });
  }

  /**
   * Counts something that was left alone. Only the examples are logged, since every run meets the same things again.
   */
  note(kind: NoteKind, location: string, reason: Reason): void {
    this.count(kind);
    if (this.countOf(kind) === 1) this.firstReasons.set(kind, reason);
    const ofKind = this.notes.filter((note) => note.kind === kind);
    // A cause that no example shows yet gets an example of its own.
    if (ofKind.length >= this.examples && ofKind.some(({ code }) => code === reason.code)) return;
    const note = { location, ...this.inWords(reason) };
    this.notes.push({ kind, ...note });
    this.reader.log("warn", kind, { ...this.subject, ...note });
  }

  /** Forgets what an attempt saw, but not what it changed, before the table is read afresh. */
  forgetNotes(): void {
    for (const { kind } of this.notes.splice(0)) delete this.counts[kind];
    // These kinds can also be counted without a note.
    for (const kind of ["purgesPending", "purgesWaiting", "held"] as const) delete this.counts[kind];
  }

  warn(warning: Reason): void {
    const words = this.inWords(warning);
    if (this.warnings.has(words.reason) || this.warnings.size >= 2 * EXAMPLES) return;
    this.warnings.add(words.reason);
    this.reader.log("warn", "warning", { ...this.subject, ...words });
  }

  /** Notes how late a purge is. The result shows only the longest delay. */
  overdue(ms: number): void {
    this.overdueMs = Math.max(this.overdueMs, ms);
  }

  /** Sets the outcome, unless the outcome is already as bad or worse. */
  end(outcome: "failed" | "refused" | "skipped", reason: Reason): void {
    if (OUTCOMES.indexOf(outcome) >= OUTCOMES.indexOf(this.outcome)) return;
    [this.outcome, this.reason] = [outcome, reason];
    const stack = reason.code === "unexpected" ? stackOf(reason.evidence) : {};
    this.reader.log(outcome === "skipped" ? "warn" : "error", outcome, {
      ...this.subject,
      ...this.inWords(reason),
      ...stack,
    });
  }

  /** The partition that the caller requires has not arrived yet. The caller gets a failure, but no alarm is raised. */
  endNotYet(reason: Reason): void {
    if (this.outcome !== "done") return;
    [this.outcome, this.reason] = ["failed", reason];
    this.count("notYet");
    this.reader.log("info", "not yet", { ...this.subject, ...this.inWords(reason) });
  }

  /** Why the first thing of a kind was left alone. */
  firstReason(kind: NoteKind): Reason | undefined {
    return this.countOf(kind) > 0 ? this.firstReasons.get(kind) : undefined;
  }

  fail(error: unknown): void {
    if (error instanceof Throttled) this.delay(error.reason);
    else this.end("failed", reasonOf(error));
  }

  /** Throttling has made the work late. That is not a failure: the work is left for a later invocation. */
  delay(reason: Reason): void {
    if (this.countOf("delayed") > 0) return;
    this.count("delayed");
    this.unfinished = true;
    this.reason ??= reason;
    this.reader.log("warn", "delayed", { ...this.subject, ...this.inWords(reason) });
  }

  result(): Result {
    return {
      outcome: this.unfinished && this.outcome === "done" ? "queued" : this.outcome,
      ...(this.reason && this.inWords(this.reason)),
      ...this.counts,
      ...(this.overdueMs > 0 && { purgeOverdueSeconds: Math.floor(this.overdueMs / 1000) }),
      ...(this.warnings.size > 0 && { warnings: [...this.warnings] }),
      ...(this.changes.length > 0 && { changes: this.changes }),
      ...(this.notes.length > 0 && { notes: this.notes }),
    };
  }

  private inWords(reason: Reason): { reason: string; code: string } {
    return fieldsOf(reason, this.reader.voice, "table" in this.subject ? this.subject.table : undefined);
  }
}
