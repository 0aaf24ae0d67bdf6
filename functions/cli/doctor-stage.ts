/** `doctor --stage` invokes each deployed function as a dry run, so that a missing right shows as that function meets it. */

import { invokeFunction, unreservedConcurrency } from "../aws/lambda-api.js";
import { listPage } from "../aws/listing.js";
import { permissionIn, type Refuser, refuserIn } from "../aws/missing-right.js";
import { KnownError } from "../core/errors.js";
import { reasons } from "../core/reason.js";
import type { Report } from "../core/report.js";
import { discoveryJob } from "../jobs/discovery/discovery-job.js";
import { type DoctorFinding, examine, fail, ok, type Seen, untried, warn } from "../reports/doctor/finding.js";
import { lookUp } from "../runner/catalog.js";
import type { Run } from "../runner/run.js";
import type { FunctionName } from "../runtime/grants.js";
import { deployedName } from "../runtime/grants.js";
import { type Host, startRun } from "../runtime/host.js";
import type { Scope } from "../table/scope.js";
import { isInScope } from "../table/scope.js";
import { fullName, payloadFor, type Table, type TableName } from "../table/table.js";
import { counted, shellWord } from "./printable.js";

/** One missing right usually shows in every table. */
const MOST_FAULTS = 5;
/** With the default parameters, each of four queues has five workers, and there are three timers. */
const DEFAULT_INVOCATIONS = 23;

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
    return examine("function", deployed, async () => {
      if (!payload) return [untried(why.noTableToTry())];
      const { role, report, error } = await invokeFunction(
        host.env,
        deployed,
        { ...payload, dryRun: true },
        host.interrupt,
      );
      if (!report)
        return [
          faultOf({ message: error, table: "table" in payload || "event" in payload ? sample : undefined }, role),
        ];
      const unseen = name === "discover-partitions" && !named ? unseenIn(report, tables, role) : [];
      return judge(report, role, unseen, name === "clean-scratch" ? [] : tables);
    });
  };
  const findings = (await Promise.all(Object.entries(payloads).map(check))).flat();
  return [
    ...findings,
    ...(await examine("function", "Lambda's concurrency", () => checkConcurrency(host), { onError: untried })),
    ...(await examine("function", `the stage ${stage}`, () => [untried(why.writesUntried())])),
  ];
}

async function checkConcurrency({ env }: Host): Promise<Seen[]> {
  const limit = await unreservedConcurrency(env);
  return limit !== undefined && limit < DEFAULT_INVOCATIONS ? [warn(why.concurrencyTooLow(limit))] : [];
}

/** The tables that discovery would take, as the user sees them. If the user cannot look, the other checks say so. */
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
  // Markers and staging folders, which it would ignore at once, tend to come first.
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

function faultOf({ message, table }: { message: string; table?: TableName }, role: string): Seen {
  const refuser = refuserIn(message);
  return fail(refuser ? WHY_REFUSED[refuser]({ message, role, table }) : why.dryRunFailed({ message }));
}

/** A refusal need not fail its table: a purge that cannot read some other table only waits, with a note. */
function judge(report: Report, role: string, unseen: Seen[], tables: Table[]): Seen[] {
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
  const shown = [...faults].slice(0, MOST_FAULTS).map(([message, table]) => faultOf({ message, table }, role));
  if (faults.size > MOST_FAULTS) shown.push(fail(why.moreTrouble(faults.size - MOST_FAULTS)));
  const seen = faults.size > 0 ? shown : unseen;
  if (report.totals.queued) seen.push(warn(why.dryRunUnfinished()));
  return seen.length > 0 ? seen : [ok(why.dryRunPassed((report.totals.done ?? 0) + (report.totals.refused ?? 0)))];
}

/** A report lists only its first entries. Past those, only the counts can be compared. */
function unseenIn({ tables: listed, totals }: Report, visible: Table[], role: string): Seen[] {
  const total = Object.values(totals).reduce((sum, count) => sum + count, 0);
  const names = new Set(listed.map(({ table }) => table));
  const missing = total === listed.length ? visible.filter((table) => !names.has(fullName(table))) : [];
  const count = Math.max(missing.length, visible.length - total);
  return count > 0 ? [fail(why.tableUnseen({ role, count, table: missing[0] }))] : [];
}

export interface Refusal {
  /** As the function put it. It names the action and the resource. */
  message: string;
  role: string;
  /** The table whose partitions it was to change. */
  table?: TableName;
}

/** A table whose partitions the function changes needs more than to be seen. */
function grantCommand(role: string, table: TableName | undefined, asked = "DESCRIBE"): string {
  const named = table
    ? { DatabaseName: table.database, Name: table.name }
    : { DatabaseName: "DATABASE", TableWildcard: {} };
  const permissions = table ? "DESCRIBE SELECT INSERT DELETE ALTER" : asked;
  const principal = shellWord(`DataLakePrincipalIdentifier=${role}`);
  const resource = shellWord(JSON.stringify({ Table: named }));
  return `aws lakeformation grant-permissions --principal ${principal} --resource ${resource} --permissions ${permissions}`;
}

export const why = reasons({
  dryRunPassed: (done: number) => ({
    cause: `Its dry run met no refusal. Tables and roots tried: ${done}.`,
  }),
  dryRunUnfinished: () => ({
    cause: "Its dry run ran out of time, so some tables were not tried.",
    remedy: "Name a table to try that one.",
  }),
  dryRunFailed: ({ message }: { message: string }) => ({ cause: message }),
  noTableToTry: () => ({ cause: "It needs a table, and you see none that has opted in.", remedy: "Name one." }),
  writesUntried: () => ({
    cause: "A dry run writes, deletes and queues nothing, so those rights are not tried.",
    remedy: "Watch the first real runs with tablekeeper status.",
  }),
  concurrencyTooLow: (limit: number) => ({
    cause: `The account can run ${counted(limit, "invocation")} at once, and with its default parameters the stack uses up to ${DEFAULT_INVOCATIONS}. Lambda may throttle a timer, or a pause sent to hold-deletions.`,
    remedy:
      "Raise Lambda's concurrent executions in Service Quotas, or lower WORKER_CONCURRENCY and EVENT_CONCURRENCY.",
  }),
  moreTrouble: (count: number) => ({
    cause: `It has ${counted(count, "more fault")}.`,
    remedy: "Fix the others first, or name a table.",
  }),
  iamGrantMissing: ({ message, role }: Refusal) => ({
    cause: message,
    remedy: `That identity is ${role}. For a bucket, add it to LAKE_BUCKETS and deploy again. Otherwise allow the role in the bucket's or catalog's policy, its permissions boundary or your organization's policies.`,
  }),
  kmsGrantMissing: ({ message, role }: Refusal) => ({
    cause: message,
    remedy: `Add the key to STATE_KMS_KEYS, CATALOG_KMS_KEYS or LAKE_KMS_KEYS, by what it encrypts, and deploy again. The key must be enabled, and its own policy must allow ${role}.`,
  }),
  lakeFormationGrantMissing: ({ message, role, table }: Refusal) => ({
    cause: message,
    remedy: `Run: ${grantCommand(role, table, permissionIn(message))}`,
  }),
  tableUnseen: ({ role, table, count }: { role: string; table?: TableName; count: number }) => ({
    cause: `It does not see ${counted(count, "table")} that you do${table ? `, such as ${fullName(table)}` : ""}. Glue leaves out, with no error, what Lake Formation hides.`,
    remedy: `Run: ${grantCommand(role, table)}`,
  }),
});

export const WHY_REFUSED = {
  iam: why.iamGrantMissing,
  kms: why.kmsGrantMissing,
  lakeFormation: why.lakeFormationGrantMissing,
} satisfies Record<Refuser, unknown>;
