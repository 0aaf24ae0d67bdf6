import { lateFrom } from "../../assess/freshness.js";
import type { Attribution, Rules } from "../../assess/rules.js";
import { attributionOf, policyProblems } from "../../assess/rules.js";
import { once, together } from "../../core/concurrency.js";
import { DAY, isoTime, SECOND } from "../../core/duration.js";
import { OutOfTime, reasonOf } from "../../core/errors.js";
import { valueIfKnown } from "../../core/fact.js";
import type { Prefix } from "../../core/prefix.js";
import { type Reason, textOf, worded } from "../../core/reason.js";
import type { Outcome } from "../../core/report.js";
import { LARGE_CATALOG } from "../../references/references.js";
import { hasTable } from "../../runner/catalog.js";
import type { Run } from "../../runner/run.js";
import { lastHolderOf, readTableLease } from "../../runner/table-lock.js";
import { type JobName, stateAddress } from "../../state/addresses.js";
import { concernsAt, type Newest, readLastRun, textOfStored } from "../../state/last-run.js";
import { misspelledProperties, propertyProblems } from "../../table/property-problems.js";
import { fullName, type Table } from "../../table/table.js";
import { whyManagementLapsed } from "../lapses.js";
import { JOBS } from "../select-tables.js";
import { settingsOf, type TableSettings } from "../table-settings.js";
import { NO_PURGES, type PendingPurges, type PurgeCounts, readPurges } from "./pending-purges.js";
import { why } from "./reasons.js";

/**
 * A table counts as recently managed for this long after a run. A failed run of a job that no timer repeats is trouble
 * for this long.
 */
export const RECENT = 2 * DAY;

export interface TableStatus extends Attribution {
  table: string;
  /** Why no job manages the table's partitions. */
  skipped?: string;
  skippedCode?: string;
  /** The ids of the holds in force on the table, or on a part of it. */
  heldBy?: string[];
  settings?: TableSettings;
  lastRuns: { [Job in JobName]?: { at: string; runId: string; outcome: Outcome; reason?: string; code?: string } };
  /** Absent while the table's lease is free. */
  lease?: { holder: string };
  /** Absent if the table's drop records could not be read. */
  purges?: PurgeCounts;
  /** Present while the table is late, by its `tablekeeper.freshness`. `newest` is absent if it has never had data. */
  late?: { since: string; seconds: number; newest?: { values: string[]; location: string; at: string } };
  /** Whatever needs a person, each with its remedy. */
  trouble: string[];
  /** The code of each line of `trouble`, in the same order. */
  troubleCodes: string[];
}

/** A table, and what the listings of the state show to be worth fetching for it. */
interface Subject {
  rules: Rules;
  jobs: JobName[];
  hasRecords: boolean;
}

export interface Expectations {
  /** How long a timer or a purge may be late before that is trouble. */
  staleAfterMs: number;
  /** The deployment is a dry run, so a table that no run has been recorded for is as it should be. */
  isDryRunDeployment?: boolean;
  /** If set, a table that was changed within `staleAfterMs` is not in trouble for having had no run yet. */
  excusesNewTables?: boolean;
}

/**
 * Reads one table's last runs, lease and drop records. A part that cannot be read is trouble, and does not hide the
 * others.
 */
export async function readTableStatus(
  run: Run,
  state: Prefix,
  subject: Subject,
  { staleAfterMs, isDryRunDeployment, excusesNewTables }: Expectations,
): Promise<TableStatus> {
  const { rules } = subject;
  const { name, table, skipped, discovery } = rules;
  const status: TableStatus = {
    table: fullName(name),
    ...attributionOf(rules),
    skipped: skipped && textOf(skipped),
    skippedCode: skipped?.code,
    settings: hasTable(rules) ? settingsOf(rules) : undefined,
    lastRuns: {},
    trouble: [],
    troubleCodes: [],
  };
  const isManaged = table !== undefined && !status.skipped;
  const isOnTimer = isManaged && !discovery.off;
  const changedAt = table?.definition.UpdateTime?.getTime() ?? table?.createdAt ?? 0;
  // A new policy may be what gives the table its timers, and they have not had their turn yet.
  const ruledAt = (rules.policyRule && valueIfKnown(rules.policy)?.at) ?? 0;
  const isNew = run.aws.now() - Math.max(excusesNewTables ? changedAt : 0, ruledAt) < staleAfterMs;
  const needsNoRunYet = isDryRunDeployment || isNew;
  /** The jobs whose timers take this table, each with how long the table may go without a complete run. */
  const timers: { [Job in JobName]?: number } = {
    discover: isOnTimer ? staleAfterMs + (table.properties.frequencyMs ?? 0) : undefined,
    expire: !rules.periodIdle && table?.properties.retention ? staleAfterMs : undefined,
  };

  const problems = [
    ...(isManaged ? [...propertyProblems(table), ...misspelledProperties(table)] : []),
    ...(table?.properties.freshnessMs && discovery.off ? [why.freshnessUnwatched(discovery.off)] : []),
    ...policyProblems(rules),
  ];
  // A run's reason is left out if it only repeats one of `problems`.
  const unlessListed = (text: string | undefined): string | undefined =>
    problems.some((problem) => textOf(problem, run.voice) === text) ? undefined : text;
  const lastRunOf = Object.fromEntries(
    subject.jobs.map((job) => [job, once(() => readLastRun(run.aws, stateAddress.lastRun(state, job, name)))]),
  );
  const noteLateness = (watched: Table, newest: Newest | undefined): Reason[] => {
    const [from, now] = [lateFrom(watched, newest), run.aws.now()];
    // Data may have arrived since discovery last ran, so a table is late only if discovery itself found it late.
    if (from === undefined || now <= from || !newest?.isLate) return [];
    const { partition } = newest;
    status.late = {
      since: isoTime(from),
      seconds: Math.floor((now - from) / SECOND),
      newest: partition && { values: partition.values, location: partition.location, at: isoTime(partition.at) },
    };
    return [why.late({ table: watched, partition, lateMs: now - from, owner: status.owner })];
  };
  const readRun = async (job: JobName): Promise<Reason[]> => {
    const last = await lastRunOf[job]?.();
    const allowedMs = timers[job];
    if (!last) return allowedMs === undefined || needsNoRunYet ? [] : [why.neverRun(job)];
    const { runId, outcome, code } = last;
    const reason = textOfStored(last, run.voice);
    const [at, ageMs] = [isoTime(last.at), run.aws.now() - last.at];
    status.lastRuns[job] = { at, runId, outcome, reason, code };
    const wentWrong = (outcome === "failed" || outcome === "refused") && (allowedMs !== undefined || ageMs < RECENT);
    // A run that covered only part of the table does not count here. `wholeAt` is the last run that covered all of it.
    const wholeAt = last.wholeAt ?? last.at;
    const isLate = allowedMs !== undefined && run.aws.now() - wholeAt > allowedMs;
    const lostOptIn = whyManagementLapsed(rules, last);
    return [
      ...(lostOptIn ? [lostOptIn] : []),
      ...(job === "discover" && isOnTimer ? noteLateness(table, last.newest) : []),
      ...(allowedMs === undefined ? [] : concernsAt(last, run.aws.now())).map(({ code, wording }) =>
        worded(code, wording),
      ),
      ...(wentWrong ? [why.lastRunWentWrong({ job, outcome, at, runId, reason: unlessListed(reason) })] : []),
      ...(isLate ? [why.timerLate({ job, at: isoTime(wholeAt), isDryRunDeployment })] : []),
    ];
  };
  const lease = once(() => readTableLease(run.aws, stateAddress.lease(state, name)));
  const readLease = async (): Promise<Reason[]> => {
    const seen = await lease();
    if (seen.kind === "live") status.lease = { holder: seen.marker.holder };
    return [];
  };
  const readRecords = async (): Promise<Reason[]> => {
    const read: PendingPurges = subject.hasRecords
      ? await readPurges(run, rules, await lease().then(lastHolderOf, () => undefined))
      : { purges: NO_PURGES };
    const { dueSince, halfDoneSince } = read;
    const waiting = (await lastRunOf.expire?.().catch(() => undefined))?.waiting;
    status.purges = { ...read.purges, ...(waiting && { waiting }) };
    // Only a run sees the vetoes that need the catalog's references or a look at the data.
    const seenByRun = waiting?.code === "erasureVetoed" && dueSince !== undefined && dueSince <= run.aws.now();
    const vetoed = read.erasureVetoed ?? (seenByRun ? worded(waiting.code, waiting.reason) : undefined);
    if (vetoed) return [vetoed];
    // A purge may have to wait for the next scan of the catalog, and a large catalog is scanned only every few hours.
    const allowedMs = staleAfterMs + (waiting?.code === "referencesNotYetRead" ? LARGE_CATALOG.everyMs : 0);
    const lateSince = (since?: number): string | undefined =>
      since !== undefined && run.aws.now() > since + allowedMs ? isoTime(since) : undefined;
    const [due, halfDone] = [lateSince(dueSince), lateSince(halfDoneSince)];
    const at = due ?? halfDone;
    const waits = at && waiting ? [why.purgeWaiting({ at, reason: waiting.reason })] : [];
    // Lake Formation hides the table, so the purge may only lack a grant.
    if (at && skipped && rules.isHidden) return [why.purgeWaiting({ at, reason: textOf(skipped) })];
    // No run is expected to get further with a table that is gone or off limits.
    if (!isManaged) return waits;
    return [
      ...(due && waits.length === 0 ? [why.purgeOverdue(due)] : waits),
      ...(halfDone ? [why.halfDone(halfDone)] : []),
    ];
  };
  const asTrouble = (error: unknown): Reason[] => {
    // A deadline or throttling, which is a kind of `OutOfTime`, is not the table's fault, so neither is reported as
    // trouble.
    if (error instanceof OutOfTime) throw error;
    return [reasonOf(error)];
  };
  const parts = await together(...[...JOBS.map(readRun), readLease(), readRecords()].map((it) => it.catch(asTrouble)));
  const trouble = [...problems, ...parts.flat()];
  status.trouble = trouble.map((reason) => textOf(reason, run.voice, status.table));
  status.troubleCodes = trouble.map(({ code }) => code);
  return status;
}
