/**
 * Audits a lake without changing it. Each table's files are listed once and handed to the planners that the jobs use,
 * so the counts are what a run would do. `adopt` starts from the same examination, and `orphans.ts` looks at what lies
 * between tables.
 */

import { inParallel } from "../../core/concurrency.js";
import { isoTime } from "../../core/duration.js";
import { isStop } from "../../core/errors.js";
import { type Finding, findingOf, graded } from "../../core/finding.js";
import { groupBy } from "../../core/group-by.js";
import type { TablePattern } from "../../core/name-pattern.js";
import type { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import { readOverview, TABLES_AT_ONCE } from "../../jobs/adopt/overview.js";
import type { Run } from "../../runner/run.js";
import { BucketRules } from "../bucket-rules.js";
import { SEVERITIES } from "./findings.js";
import { findOrphans, type Orphan, type OrphanSearch } from "./orphans.js";
import { found } from "./reasons.js";
import { countedElsewhere, type Share } from "./shared-data.js";
import { TableAuditor } from "./table-audit.js";
import type { CountName, TableAudit } from "./table-result.js";
import { ALL_COUNTS, auditFindings, blank } from "./table-result.js";

export interface Audit {
  at: string;
  /** The catalog's account, where a table shows it, and its region. */
  account?: string;
  region?: string;
  pattern: string;
  /** The period that `expiring` supposes for every table, if one was given. */
  period?: string;
  complete: boolean;
  /**
   * A sum is null if some count could not be read and all the others are zero. Data that tables share counts once in
   * `bytes` and `monthlyCost`.
   */
  totals: Record<CountName, number | null> & Record<"tables" | "optedIn" | "inTrouble", number>;
  /** The sums that lack some table's count, and so are too low. */
  partialTotals: CountName[];
  /** The monthly cost of each database and of each owner, the most expensive first. */
  costs: Record<"databases" | "owners", { name: string; monthlyCost: number | null }[]>;
  /** Worst first. */
  tables: TableAudit[];
  orphans: Orphan[];
  /** Present if orphans were asked for. */
  orphanSearch?: OrphanSearch;
  /** What was not looked at: the checks that lacked a right, and the tables that an interruption left out. */
  unchecked: Finding[];
}

export interface AuditRequest {
  pattern: TablePattern;
  owner?: string;
  period?: string;
  /** The location to search for orphans, which are prefixes that nothing in the catalog refers to. */
  orphans?: Prefix;
  onProgress?(done: number, total: number): void;
}

export async function audit(
  run: Run,
  { pattern, owner, period, orphans: under, onProgress }: AuditRequest,
): Promise<Audit> {
  const overview = await readOverview(run, pattern, owner);
  const unchecked = new Map<string, Finding>();
  // Every table in a bucket meets the same refusal, so only the first is reported.
  const onUnknown = (reason: Reason): void => {
    const { bucket, what } = reason.evidence as { bucket: string; what?: string };
    if (!unchecked.has(`${bucket} ${what}`)) unchecked.set(`${bucket} ${what}`, findingOf(reason));
  };
  const context = { run, tableLocations: overview.locations, buckets: new BucketRules(run.aws), period, onUnknown };
  const unlessStopped = (error: unknown): undefined | Promise<never> =>
    isStop(error) ? undefined : Promise.reject(error);
  let done = 0;
  const results = await inParallel(overview.tables, TABLES_AT_ONCE, async (listed) => {
    const auditor = new TableAuditor(context, listed);
    const result = run.deadline.isNear() ? undefined : await auditor.result().catch(unlessStopped);
    onProgress?.(++done, overview.tables.length);
    return result ? [{ result, database: listed.name.database, spread: auditor.spread }] : [];
  }).then((all) => all.flat());
  const tables = results.map(({ result }) => result);
  const left = overview.tables.length - tables.length;
  const shares = countedElsewhere(results.map(({ spread }) => spread));
  const summands = results.map(({ result, database }, at) => ({ ...without(result, shares[at] as Share), database }));
  const isAnyLeftOut = left > 0 || overview.unread.some(({ hasFailed }) => hasFailed);
  // A blank table, whose counts are all null, stands for the tables that were left out.
  const totalOf = (name: CountName): number | null => sumOf(isAnyLeftOut ? [...summands, blank("")] : summands, name);
  const totals = {
    tables: tables.length,
    optedIn: tables.filter(({ optedIn }) => optedIn).length,
    inTrouble: tables.filter(({ findings }) => findings.some(({ severity }) => severity !== "low")).length,
    ...(Object.fromEntries(ALL_COUNTS.map((name) => [name, totalOf(name)])) as Record<CountName, number | null>),
  };
  const partialTotals = ALL_COUNTS.filter(
    (name) => totals[name] !== null && (isAnyLeftOut || tables.some((table) => table[name] === null)),
  );
  const costs = {
    databases: costsBy(summands.map((table) => ({ ...table, group: table.database }))),
    owners: costsBy(summands.map((table) => ({ ...table, group: table.owner }))),
  };
  for (const { table, reason, hasFailed: failed } of overview.unread) {
    const findings = auditFindings(
      run,
      table,
      failed ? graded("high", found.unreadable(reason)) : graded("low", reason),
    );
    tables.push({ ...blank(table), complete: !failed, findings });
  }
  const rankOf = ({ findings: [worst] }: TableAudit): number =>
    worst ? SEVERITIES.indexOf(worst.severity) : SEVERITIES.length;
  tables.sort((a, b) => rankOf(a) - rankOf(b) || (b.unqueryableBytes ?? 0) - (a.unqueryableBytes ?? 0));
  const orphaned = under && (await findOrphans(run, under).catch(unlessStopped));
  const wasStopped = left > 0 || (under !== undefined && !orphaned);
  const { orphans = [], search } = orphaned ?? {};
  return {
    at: isoTime(run.aws.now()),
    account: run.settings.catalogId ?? overview.account,
    region: run.aws.region,
    pattern: pattern.text,
    period,
    complete: !wasStopped && tables.every((table) => table.complete) && search?.complete !== false,
    totals,
    partialTotals,
    costs,
    tables,
    orphans,
    orphanSearch: search,
    unchecked: [...(wasStopped ? [findingOf(found.auditInterrupted(left))] : []), ...unchecked.values()],
  };
}

/** A table's figures without the share of its data that another table counts. */
function without(table: TableAudit, share: Share): TableAudit {
  const less = (name: keyof Share): number | null => table[name] && table[name] - share[name];
  return { ...table, bytes: less("bytes"), monthlyCost: less("monthlyCost") };
}

function sumOf(tables: TableAudit[], name: CountName): number | null {
  const counts = tables.flatMap((table) => table[name] ?? []);
  // A view has nothing to count, and its zero must not stand for tables that could not be read.
  return counts.length < tables.length && !counts.some(Boolean) ? null : counts.reduce((sum, count) => sum + count, 0);
}

function costsBy(tables: (TableAudit & { group: string | undefined })[]): Audit["costs"]["databases"] {
  const groups = groupBy(tables, ({ group }) => group);
  return [...groups]
    .flatMap(([name, some]) => (name === undefined ? [] : { name, monthlyCost: sumOf(some, "monthlyCost") }))
    .sort((a, b) => (b.monthlyCost ?? 0) - (a.monthlyCost ?? 0));
}
