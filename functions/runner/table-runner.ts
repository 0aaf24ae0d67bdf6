/**
 * Runs a job on one table: reads the table's state, tries again if the plan goes out of date, and saves the outcome. A
 * named run is a run for a table that the caller named. Every other run is a timer run.
 */
import type * as z from "zod/mini";
import { why as whyNot } from "../assess/reasons.js";
import type { Rules } from "../assess/rules.js";
import { attributionOf, looksWiped, policyProblems, whyOutsidePatterns } from "../assess/rules.js";
import { together } from "../core/concurrency.js";
import { digest } from "../core/digest.js";
import { HOUR, MINUTE } from "../core/duration.js";
import { InputError, isStop, OutOfTime } from "../core/errors.js";
import type { Reason } from "../core/reason.js";
import type { Count } from "../core/report.js";
import { Tally } from "../core/tally.js";
import { HeldMeanwhile } from "../deletion/hold-guard.js";
import { type JobName, stateAddress } from "../state/addresses.js";
import { Cursor } from "../state/cursor.js";
import { type LastRun, readLastRun, saveLastRun, storedReason, waitOf } from "../state/last-run.js";
import { DISCOVER, PERIOD } from "../table/properties.js";
import { fullName, ownProperty, type Table, type TableName } from "../table/table.js";
import { lookUp } from "./catalog.js";
import { why } from "./reasons.js";
import type { Run } from "./run.js";
import { TableBusy, TableLock } from "./table-lock.js";
import { TableMemory } from "./table-memory.js";
import { TableReadings } from "./table-readings.js";
import { TableChanged, TableWork } from "./table-work.js";

export interface TableJob<Checkpoint extends object> {
  name: JobName;
  /** The counts that the job's entries show even when they are zero. */
  counts: Count[];
  /** Set for a named run: a digest of what was asked, so that only the same request resumes its cursor. */
  request?: string;
  /**
   * The run covers only part of the table, so its success does not clear a refusal or a failure of an earlier, complete
   * run.
   */
  isNarrow?: boolean;
  isForced?: boolean;
  /** Most runs of the job find nothing to do, so they may use the summary of the table's drop records. */
  isRoutine?: boolean;
  /**
   * The job may be aimed at many tables that it does not change. No last run is stored for those, or they would look
   * managed.
   */
  leavesNoTrace?: boolean;
  checkpointSchema?: z.ZodMiniType<Checkpoint>;
  /** Whether a timer run waits while another job holds the table's lease. A named run always waits. */
  waitsForLease?: boolean;
  /** How many changes and notes of each kind the report lists. */
  examples?: number;
  whySkipped(rules: Rules): Reason | undefined;
  /** The least time between timer runs. */
  spacingMs?(table: Table, lastRun?: LastRun): number | undefined;
  work(work: TableWork<Checkpoint>): Promise<void>;
}

export interface TableTarget {
  table: TableName;
  /** What a survey found, if there was one. */
  rules?: Rules;
}

const MOST_ATTEMPTS = 4;
const LONGEST_TIMER_WAIT = 5 * MINUTE;
/** How long a named run's cursor lasts. A caller that repeats its request later than this gets a fresh start. */
const NAMED_CURSOR_LIFE = HOUR;

/** Runs one job on one table, under its lease, and saves the outcome. It never throws: the tally has the result. */
export async function runTable<Checkpoint extends object>(
  run: Run,
  job: TableJob<Checkpoint>,
  target: TableTarget,
): Promise<Tally> {
  const tally = new Tally(run, { table: fullName(target.table) }, job.counts, job.examples);
  const runner = new TableRunner(run, job, target, tally);
  try {
    await runner.attemptUntilSettled();
  } catch (error) {
    if (isStop(error)) tally.unfinished = true;
    else if (error instanceof TableBusy || isOutdated(error)) tally.end("skipped", error.reason);
    else tally.fail(error);
    if (error instanceof TableBusy) runner.forget();
  }
  await runner.close();
  return tally;
}

/** Whether the plan is out of date, so that the table must be read and planned again. */
function isOutdated(error: unknown): error is TableChanged | HeldMeanwhile {
  return error instanceof TableChanged || error instanceof HeldMeanwhile;
}

/** What the table's own properties ask for. Undefined if the table is not opted in by a property of its own. */
function askedBy({ properties, overrides }: Table): LastRun["asked"] {
  if (!properties.discover || DISCOVER in overrides) return undefined;
  return properties.hasPeriod ? "retention" : "discovery";
}

class TableRunner<Checkpoint extends object> {
  private readonly lock: TableLock;
  private known: Rules | undefined;
  /** Set once there is an outcome worth saving. */
  private started?: { at: number; lastRun?: LastRun; rules: Rules; memory?: TableMemory };

  constructor(
    private readonly run: Run,
    private readonly job: TableJob<Checkpoint>,
    private readonly target: TableTarget,
    private readonly tally: Tally,
  ) {
    this.lock = new TableLock(run, target.table);
    this.known = target.rules?.isAbridged ? undefined : target.rules;
  }

  async attemptUntilSettled(): Promise<void> {
    const { job, run, tally } = this;
    const outside = whyOutsidePatterns(run.settings, this.target.table);
    if (outside) return tally.end("skipped", outside);
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.attempt(attempt === 1);
      } catch (error) {
        const waits = error instanceof TableBusy && (job.waitsForLease || job.request !== undefined);
        if (attempt === MOST_ATTEMPTS || !(waits || isOutdated(error))) throw error;
        if (waits) await this.lock.waitAndTake(job.request ? Number.POSITIVE_INFINITY : LONGEST_TIMER_WAIT);
        this.known = undefined;
        tally.forgetNotes();
      }
    }
  }

  private async attempt(isFirst: boolean): Promise<void> {
    const { job, run, tally } = this;
    const name = this.target.table;
    const { state } = run.settings;
    // These start together, but their failures count in this order.
    const reads = [
      this.known ?? lookUp(run, name),
      state && readLastRun(run.aws, stateAddress.lastRun(state, job.name, name)),
      this.lock.look(),
      job.request ? this.readCursor({ noCursor: false }) : undefined,
    ] as const;
    await Promise.allSettled(reads);

    const rules = await reads[0];
    if (!rules.table && job.request) {
      throw new InputError(
        rules.isHidden ? whyNot.tableHidden() : "There is no such table. Check its name, the region and the catalog.",
      );
    }
    // A hidden table is always skipped, since no job may mistake it for a table that was dropped.
    const skipped = rules.isHidden ? whyNot.tableHidden() : job.whySkipped(rules);
    if (skipped) return tally.end("skipped", skipped);
    const lastRun = await reads[1];
    const started = { at: run.aws.now(), lastRun, rules };
    this.started = started;
    await reads[2];
    const memory = new TableMemory(lastRun, this.readingsOf(rules, lastRun, isFirst), this.lock.lastHolder, started.at);
    const cursor = (await reads[3]) ?? (await this.readCursor(memory));
    const early = cursor.checkpoint ? undefined : this.whyTooEarly(rules.table, lastRun);
    if (early) {
      this.forget();
      return tally.end("skipped", early);
    }

    const work = new TableWork<Checkpoint>(run, tally, this.lock, { rules, cursor, memory });
    this.started = { ...started, memory };
    for (const warning of [...(rules.table?.properties.warnings ?? []), ...policyProblems(rules)]) tally.warn(warning);
    // A timer run may save a cursor, so `noCursor` is false until the run has finished. A named run has a cursor of its
    // own, and leaves the timer's as it was. If nobody has ever held the lease (""), no cursor can exist.
    memory.noCursor = job.request ? memory.noCursor || this.lock.lastHolder === "" : false;
    await job.work(work).catch(async (error) => {
      if (error instanceof OutOfTime && (await memory.readings.save())) tally.progressed = true;
      throw error;
    });
    await together(work.clearCheckpoint(), memory.readings.outdate(), memory.readings.saveSummary());
    memory.noCursor ||= !job.request;
  }

  private async readCursor({ noCursor }: Pick<TableMemory, "noCursor">): Promise<Cursor<Checkpoint>> {
    const { job, run, target } = this;
    const state = run.dryRun ? undefined : run.settings.state;
    if (!job.checkpointSchema || !state) return Cursor.absent(undefined);
    const address = stateAddress.tableCursor(state, job.name, target.table, job.request ?? "timer");
    if (job.request) return Cursor.read(run.aws, address, job.checkpointSchema, NAMED_CURSOR_LIFE);
    return noCursor ? Cursor.absent(address) : Cursor.read(run.aws, address, job.checkpointSchema);
  }

  private readingsOf({ table }: Rules, lastRun: LastRun | undefined, isFirst: boolean): TableReadings {
    const { job, run, target } = this;
    const state = run.dryRun ? undefined : run.settings.state;
    const terms = {
      table: target.table,
      lock: this.lock,
      folder: state && stateAddress.reading(state, job.name, target.table),
      scope: digest(job.request, table?.fingerprint),
      lifeMs: job.request ? NAMED_CURSOR_LIFE : undefined,
      // Someone who forces a run, or names partitions, may just have corrected a drop record by hand.
      trustsSummary: isFirst && job.isRoutine === true && !job.isForced && !job.isNarrow,
    };
    return new TableReadings(run, terms, lastRun);
  }

  private whyTooEarly(table: Table | undefined, lastRun: LastRun | undefined): Reason | undefined {
    // The preview of a release shows the table's next turn, whenever that comes.
    const spacing =
      table && !this.job.request && !this.run.holds.previewsRelease ? this.job.spacingMs?.(table, lastRun) : undefined;
    if (!spacing || lastRun?.timerAt === undefined || this.run.aws.now() >= lastRun.timerAt + spacing) return undefined;
    return why.notDueYet({ spacingMs: spacing, dueAt: lastRun.timerAt + spacing });
  }

  /** Stores no outcome, for a run that only found that it was not the table's turn. */
  forget(): void {
    this.started = undefined;
  }

  async close(): Promise<void> {
    // The work is done whatever happens here: a lease that is not released expires, and the next run saves its own
    // outcome.
    const warn = (error: unknown): void => this.tally.warn(why.closingFailed(error));
    await together(this.saveOutcome().catch(warn), this.lock.release().catch(warn));
  }

  /** What discovery remembers of a table, so that `status` can tell when a tool has wiped its properties. */
  private promisedBy(rules: Rules, lastRun: LastRun | undefined): Pick<LastRun, "hadPeriod" | "owner"> {
    const { table, policyRule } = rules;
    if (lastRun?.hadPeriod && !table?.properties.hasPeriod && !policyRule?.retain) this.tally.warn(why.periodRemoved());
    if (lastRun?.hadPeriod && looksWiped(rules)) return lastRun;
    const hadPeriod = (table && ownProperty(table, PERIOD) !== undefined) || undefined;
    return { hadPeriod, owner: attributionOf(rules).owner };
  }

  private async saveOutcome(): Promise<void> {
    const { job, run, tally, started } = this;
    if (!started || run.dryRun || !run.settings.state) return;
    const { at, lastRun, rules, memory } = started;
    if (job.leavesNoTrace && !lastRun && !tally.progressed) return;
    const { table } = rules;
    const result = tally.result();
    // `notYet` means that a partition which the caller requires has not arrived. Nothing is wrong with the table.
    const [outcome, reason] = result.notYet ? ["done" as const, undefined] : [result.outcome, tally.reason];
    const waiting = waitOf(result) ?? (job.isNarrow ? lastRun?.waiting : undefined);
    // A table that is checked only now and then is saved on every run, since its next turn counts from `timerAt`.
    const isSpaced = table && (table.properties.frequencyMs ?? job.spacingMs?.(table)) !== undefined;
    // `asked` lets `status` notice that a table has lost its opt-in. A named run takes any table, so only a timer run,
    // which shows that the table is still managed without the property, may clear `asked`.
    const asked =
      job.name === "discover" && table ? (askedBy(table) ?? (job.request ? lastRun?.asked : undefined)) : undefined;
    const { hadPeriod, owner } = job.name === "discover" ? this.promisedBy(rules, lastRun) : {};
    const wentWrong = lastRun?.outcome === "refused" || lastRun?.outcome === "failed";
    // A narrow run does not replace the failure or refusal of a run that covered the whole table.
    const isStillWrong = job.isNarrow && wentWrong && lastRun.wholeAt === undefined;
    const wholeAt = job.isNarrow ? (lastRun?.wholeAt ?? lastRun?.at ?? at) : undefined;
    const isWhole = outcome === "done" && !job.isNarrow;
    // A successful whole run clears the earlier concerns, except those with an end time. A forced run clears those too,
    // since the person who forces it has seen them.
    const concerns = memory?.concernsWith(({ until }) => !isWhole || (until !== undefined && !job.isForced));
    // An unchanged outcome is stored only once an hour, so that most runs with nothing to do write nothing.
    const isNews =
      digest(concerns) !== digest(lastRun?.concerns) ||
      asked !== lastRun?.asked ||
      hadPeriod !== lastRun?.hadPeriod ||
      owner !== lastRun?.owner ||
      (!job.isNarrow && lastRun?.wholeAt !== undefined) ||
      outcome !== lastRun?.outcome ||
      waiting?.code !== lastRun?.waiting?.code ||
      memory?.isNews;
    if (!tally.changed && !isNews && !isSpaced && at - lastRun.at < HOUR) return;
    // For a table that is checked only now and then, only a complete run uses up its turn.
    const usedTurn = !job.request && !tally.unfinished && (outcome === "done" || outcome === "refused");
    const timerAt = usedTurn ? at : lastRun?.timerAt;
    const address = stateAddress.lastRun(run.settings.state, job.name, this.target.table);
    await saveLastRun(run.aws, address, {
      ...lastRun,
      ...(isStillWrong ? lastRun : { at, wholeAt, runId: run.id, outcome, ...storedReason(reason) }),
      ...memory?.toStore(this.lock.lastHolder),
      ...(memory && { concerns }),
      asked,
      hadPeriod,
      owner,
      waiting,
      timerAt,
    });
  }
}
