import { AwsError } from "../../aws/aws-error.js";
import { listObjects } from "../../aws/listing.js";
import { inParallel, together } from "../../core/concurrency.js";
import { isoTime } from "../../core/duration.js";
import type { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import { textOf } from "../../core/reason.js";
import type { HoldEntry } from "../../core/report.js";
import { tablesWithRecords } from "../../drop-records/store.js";
import type { KnownHold } from "../../holds/holds.js";
import { holdsInForce } from "../../holds/listing.js";
import { HoldIndex } from "../../holds/matching.js";
import { why as whyHeld } from "../../holds/reasons.js";
import { findSlippedHolds } from "../../jobs/holds/held-tables.js";
import type { Run } from "../../runner/run.js";
import type { Scope } from "../../runner/scope.js";
import { isInScope, namesScope } from "../../runner/scope.js";
import { lookUp, lookUpKnown, surveyCatalog, whyOutsidePatterns } from "../../runner/selection.js";
import { type JobName, stateAddress } from "../../state/addresses.js";
import type { Table } from "../../table/table.js";
import { fullName, type TableName } from "../../table/table.js";
import { expectsManagement } from "../table-settings.js";
import { type Expectations, JOBS, RECENT, readTableStatus, type Subject, type TableStatus } from "./table-status.js";

export interface StatusRequest extends Expectations, Scope {
  failing?: boolean;
}

export interface Status {
  /** AWS's time. */
  at: string;
  /** Present if the deployment is a dry run. */
  deploymentIsDryRun?: true;
  /** Of every table that was looked at, listed or not. */
  totals: { tables: number; inTrouble: number };
  /** The holds in force: for a named table or database, those that bear on it. */
  holds: HoldEntry[];
  /** While every deletion is paused: since when. */
  pausedSince?: string;
  /** Why the holds cannot be read, in which case everything is held. */
  holdsError?: string;
  tables: TableStatus[];
}

const TABLES_AT_ONCE = 16;

/** Reads the catalog and the state. It writes nothing, and touches no table's data. */
export async function readStatus(run: Run, state: Prefix, request: StatusRequest): Promise<Status> {
  const { subjects, unread } = request.table
    ? { subjects: [await namedSubject(run, request.table)], unread: [] }
    : await surveySubjects(run, state, request);
  const { holds, holdsError } = await readHolds(run, state);
  const { holds: inForce, doubt } = await run.holds.inForce();
  const index = new HoldIndex(inForce);
  const read = await inParallel(subjects, TABLES_AT_ONCE, async (subject) => {
    run.deadline.stopIfNear();
    const { location, layout } = subject.found.table ?? {};
    const places = [...(location ? [location] : []), ...(layout?.root.places ?? [])];
    const ids = new Set([...index.bearingOn(subject.name, places)].map(({ id }) => id));
    const heldBy = holds.map(({ id }) => id).filter((id) => ids.has(id));
    const status = await readTableStatus(run, state, subject, request);
    return subject.isFormer && status.trouble.length === 0 ? [] : [{ ...status, ...(heldBy.length > 0 && { heldBy }) }];
  }).then((all) => all.flat());
  const bearing = new Set(read.flatMap(({ heldBy = [] }) => heldBy));
  const isShown = (hold: HoldEntry): boolean =>
    Boolean(hold.all || hold.unreadable || bearing.has(hold.id) || (!request.table && namesScope(hold, request)));
  const shown = new Set(holds.filter(isShown).map(({ id }) => id));
  const slipped = await findSlippedHolds(
    run,
    inForce.filter(({ id }) => shown.has(id)),
  );
  const all = withSlippedHolds([...unread, ...read], slipped).sort((a, b) => (a.table < b.table ? -1 : 1));
  const inTrouble = all.filter(({ trouble }) => trouble.length > 0);
  return {
    at: isoTime(run.aws.now()),
    ...(request.isDryRunDeployment && { deploymentIsDryRun: true }),
    totals: { tables: all.length, inTrouble: inTrouble.length },
    holds: holds.filter(isShown),
    pausedSince: holds.find(({ all, unreadable }) => all || unreadable)?.placedAt,
    holdsError: holdsError ?? (doubt && textOf(doubt)),
    tables: request.failing ? inTrouble : all,
  };
}

/** A hold's trouble is shown under the name that the hold gives, whether or not the catalog still has that table. */
function withSlippedHolds(tables: TableStatus[], slipped: Map<KnownHold, Reason>): TableStatus[] {
  const byName = new Map(tables.map((status) => [status.table, status]));
  for (const [{ id, scope }, reason] of slipped) {
    const table = fullName({ database: scope.database ?? "*", name: scope.table ?? "*" });
    const status = byName.get(table) ?? { table, heldBy: [id], lastRuns: {}, trouble: [], troubleCodes: [] };
    status.trouble.push(textOf(reason));
    status.troubleCodes.push(reason.code);
    byName.set(table, status);
  }
  return [...byName.values()];
}

async function readHolds({ aws }: Run, state: Prefix): Promise<Pick<Status, "holds" | "holdsError">> {
  try {
    const holds = await holdsInForce(aws, state);
    return { holds, holdsError: holds.find(({ unreadable }) => unreadable)?.reason };
  } catch (error) {
    if (!(error instanceof AwsError)) throw error;
    return { holds: [], holdsError: textOf(whyHeld.holdsUnknown(error)) };
  }
}

async function namedSubject(run: Run, name: TableName): Promise<Subject> {
  return { name, found: await lookUpKnown(run, name), jobs: JOBS, hasRecords: true };
}

/** The tables that ask to be managed, that have drop records, or that a job has worked on. */
async function surveySubjects(
  run: Run,
  state: Prefix,
  scope: Scope,
): Promise<{ subjects: Subject[]; unread: TableStatus[] }> {
  const { aws, settings } = run;
  const [savedAt, withRecords] = await together(listLastRuns(run, state), tablesWithRecords(aws, state));
  const recorded = new Map(withRecords.map((name) => [fullName(name), name]));
  const jobsSince = (name: TableName, since: number): JobName[] =>
    JOBS.filter((job) => (savedAt.get(stateAddress.lastRun(state, job, name).key) ?? -1) >= since);
  const isCurrent = (table: Table): boolean =>
    expectsManagement(settings, table) ||
    recorded.has(fullName(table)) ||
    jobsSince(table, aws.now() - RECENT).length > 0;
  const survey = await surveyCatalog(
    run,
    scope,
    (table) => isCurrent(table) || jobsSince(table, 0).includes("discover"),
  );
  run.deadline.stopIfNear();
  const subjects = survey.found.map((found): Subject => {
    const name = found.table;
    return {
      name,
      found,
      jobs: jobsSince(name, 0),
      isFormer: !isCurrent(name),
      hasRecords: recorded.delete(fullName(name)),
    };
  });
  const unreadNames = new Set(survey.unread.map(({ table }) => table));
  const unseen = [...recorded.values()].filter(
    (name) =>
      isInScope(scope, name) &&
      !whyOutsidePatterns(settings, name) &&
      !unreadNames.has(fullName({ ...name, name: "*" })),
  );
  await inParallel(unseen, TABLES_AT_ONCE, async (name) => {
    subjects.push({ name, found: await lookUp(run, name), jobs: jobsSince(name, 0), hasRecords: true });
  });
  const failed = survey.unread.filter(({ outcome }) => outcome === "failed");
  return {
    subjects,
    unread: failed.map(({ table, reason = "", code = "" }) => ({
      table,
      lastRuns: {},
      trouble: [reason],
      troubleCodes: [code],
    })),
  };
}

/** When each last run was saved, by its key. One listing spares a GET for every job that never ran on a table. */
async function listLastRuns({ aws }: Run, state: Prefix): Promise<Map<string, number>> {
  const savedAt = new Map<string, number>();
  for await (const page of listObjects(aws, stateAddress.allRuns(state))) {
    for (const { key, modified } of page) savedAt.set(key, modified);
  }
  return savedAt;
}
