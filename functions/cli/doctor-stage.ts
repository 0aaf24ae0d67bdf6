/**
 * `doctor --stage` invokes each deployed function as a dry run. A right that a function's role lacks then shows as the
 * error that the function would really get.
 */

import { invokeFunction, unreservedConcurrency } from "../aws/lambda-api.js";
import { listPage } from "../aws/listing.js";
import { refuserIn } from "../aws/missing-right.js";
import { KnownError } from "../core/errors.js";
import type { Report } from "../core/report.js";
import { discoveryJob } from "../jobs/discovery/discovery-job.js";
import { type CheckResult, type DoctorFinding, fail, ok, runCheck, untried, warn } from "../reports/doctor/finding.js";
import { lookUp } from "../runner/catalog.js";
import type { Run } from "../runner/run.js";
import type { FunctionName } from "../runtime/grants.js";
import { deployedName } from "../runtime/grants.js";
import { type Host, startRun } from "../runtime/host.js";
import type { Scope } from "../table/scope.js";
import { isInScope } from "../table/scope.js";
import { fullName, payloadFor, type Table, type TableName } from "../table/table.js";
import { DEFAULT_INVOCATIONS, WHY_REFUSED, why } from "./doctor-stage-reasons.js";

/** How many faults are shown for a function. One missing right usually shows in every table. */
const MOST_FAULTS = 5;

export async function checkStage(host: Host, stage: string, asked: Scope): Promise<DoctorFinding[]> {
  const run = startRun("discover-partitions", host, true);
  const { table: named, database } = asked;
  const tables = (await visibleTables(run, named)).filter((table) => isInScope(asked, table));
  const sample = named ?? tables[0];
  const scope = named ? payloadFor(named) : { database };
  const event = await eventIn(run, tables[0]);
  const payloads: Record<FunctionName, object | undefined> = {
    "discover-partitions": scope,
    "register-objects": event && { event },
    "expire-partitions": scope,
    "restore-partitions": sample && payloadFor(sample),
    "clean-scratch": {},
    "hold-deletions": {},
  };
  const check = async ([name, payload]: [string, object | undefined]): Promise<DoctorFinding[]> => {
    const deployed = deployedName(stage, name as FunctionName);
    return runCheck("function", deployed, async () => {
      if (!payload) return [untried(why.noTableToTry())];
      const { role, report, error } = await invokeFunction(
        host.env,
        deployed,
        { ...payload, dryRun: true },
        host.interrupt,
      );
      if (!report)
        return [
          explainFault({ message: error, table: "table" in payload || "event" in payload ? sample : undefined }, role),
        ];
      const unseen = name === "discover-partitions" && !named ? unseenIn(report, tables, role) : [];
      return judge(report, role, unseen, name === "clean-scratch" ? [] : tables);
    });
  };
  const findings = (await Promise.all(Object.entries(payloads).map(check))).flat();
  return [
    ...findings,
    ...(await runCheck("function", "Lambda's concurrency", () => checkConcurrency(host), { onError: untried })),
    ...(await runCheck("function", `the stage ${stage}`, () => [untried(why.writesUntried())])),
  ];
}

async function checkConcurrency({ env }: Host): Promise<CheckResult[]> {
  const limit = await unreservedConcurrency(env);
  return limit !== undefined && limit < DEFAULT_INVOCATIONS ? [warn(why.concurrencyTooLow(limit))] : [];
}

/**
 * The tables that discovery would take, as the user sees them. If the user cannot read the catalog, other checks report
 * that.
 */
async function visibleTables(run: Run, named: TableName | undefined): Promise<Table[]> {
  const look = async (): Promise<Table[]> => {
    if (named) return [(await lookUp(run, named)).table ?? []].flat();
    const { targets } = await discoveryJob({ named: false }).select(run);
    return targets.flatMap((target) => ("rules" in target && target.rules?.table) || []);
  };
  return (await look().catch(unlessUnexpected)) ?? [];
}

/** An event for an object that is there, so that the function goes as far as it would for a new one. */
async function eventIn({ aws }: Run, table: Table | undefined): Promise<object | undefined> {
  const root = table?.layout?.root.places[0];
  if (!root) return undefined;
  const page = await listPage(aws, root, { limit: 100 }).catch(unlessUnexpected);
  // The last key is taken, because markers and staging folders tend to come first, and the function ignores those.
  const key = page?.objects.at(-1)?.key ?? root.object("none").key;
  return {
    source: "aws.s3",
    "detail-type": "Object Created",
    detail: { bucket: { name: root.bucket }, object: { key } },
  };
}

function unlessUnexpected(error: unknown): undefined {
  if (error instanceof KnownError) return undefined;
  throw error;
}

function explainFault({ message, table }: { message: string; table?: TableName }, role: string): CheckResult {
  const refuser = refuserIn(message);
  return fail(refuser ? WHY_REFUSED[refuser]({ message, role, table }) : why.dryRunFailed({ message }));
}

/**
 * Finds the denials and failures in a function's report. Notes are searched too: a purge that may not read another
 * table does not fail, but waits and leaves a note. `unseen` is shown only if there is no other fault.
 */
function judge(report: Report, role: string, unseen: CheckResult[], tables: Table[]): CheckResult[] {
  const isRefusal = (message: string): boolean => refuserIn(message) !== undefined;
  const faults = new Map<string, TableName | undefined>();
  for (const message of (report.warnings ?? []).filter(isRefusal)) faults.set(message, undefined);
  for (const entry of [...report.tables, ...(report.roots ?? [])]) {
    const { outcome, reason = "", warnings = [], notes = [] } = entry;
    const table = tables.find((known) => "table" in entry && fullName(known) === entry.table);
    const subject = "table" in entry ? entry.table : entry.root;
    if (isRefusal(reason)) faults.set(reason, table);
    else if (outcome === "failed") faults.set(`${subject}: ${reason}`, table);
    for (const message of [...warnings, ...notes.map((note) => note.reason)].filter(isRefusal)) {
      faults.set(message, undefined);
    }
  }
  const shown = [...faults].slice(0, MOST_FAULTS).map(([message, table]) => explainFault({ message, table }, role));
  if (faults.size > MOST_FAULTS) shown.push(fail(why.moreTrouble(faults.size - MOST_FAULTS)));
  const seen = faults.size > 0 ? shown : unseen;
  if (report.totals.queued) seen.push(warn(why.dryRunUnfinished()));
  return seen.length > 0 ? seen : [ok(why.dryRunPassed((report.totals.done ?? 0) + (report.totals.refused ?? 0)))];
}

/**
 * Finds tables that the user sees and the function does not. A report lists only its first entries, so for a larger
 * lake only the numbers of tables can be compared.
 */
function unseenIn({ tables: listed, totals }: Report, visible: Table[], role: string): CheckResult[] {
  const total = Object.values(totals).reduce((sum, count) => sum + count, 0);
  const names = new Set(listed.map(({ table }) => table));
  const missing = total === listed.length ? visible.filter((table) => !names.has(fullName(table))) : [];
  const count = Math.max(missing.length, visible.length - total);
  return count > 0 ? [fail(why.tableUnseen({ role, count, table: missing[0] }))] : [];
}
