/**
 * Looks at a lake without changing it. Each table's files are listed once and handed to the planners that the jobs use,
 * so the counts are what a run would do. `adopt.ts` acts on the same examination, and `orphans.ts` looks between tables.
 */

import { inParallel } from "../../core/concurrency.js";
import { isoTime } from "../../core/duration.js";
import { graded } from "../../core/finding.js";
import type { TablePattern } from "../../core/name-pattern.js";
import type { Prefix } from "../../core/prefix.js";
import { readOverview, TABLES_AT_ONCE } from "../../jobs/adopt/examination.js";
import type { Run } from "../../runner/run.js";
import { SEVERITIES } from "./findings.js";
import { findOrphans, type Orphan, type OrphanSearch } from "./orphans.js";
import { found } from "./reasons.js";
import {
  allCounts,
  auditFindings,
  blank,
  COUNTS,
  type CountName,
  type TableAudit,
  TableAuditor,
} from "./table-audit.js";

export interface Audit {
  at: string;
  pattern: string;
  /** The period that `expiring` supposes for every table, if one was given. */
  period?: string;
  complete: boolean;
  totals: Record<CountName | "tables" | "optedIn" | "inTrouble", number>;
  /** Worst first. */
  tables: TableAudit[];
  orphans: Orphan[];
  /** Present if orphans were asked for. */
  orphanSearch?: OrphanSearch;
}

export interface AuditRequest {
  pattern: TablePattern;
  owner?: string;
  period?: string;
  orphans?: Prefix;
  onProgress?(done: number, total: number): void;
}

export async function audit(
  run: Run,
  { pattern, owner, period, orphans: under, onProgress }: AuditRequest,
): Promise<Audit> {
  const overview = await readOverview(run, pattern, owner);
  let done = 0;
  const tables = await inParallel(overview.tables, TABLES_AT_ONCE, async (listed) => {
    run.deadline.stopIfNear();
    const result = await new TableAuditor(run, listed, overview.locations, period).result();
    onProgress?.(++done, overview.tables.length);
    return result;
  });
  const totals = { tables: tables.length, optedIn: 0, inTrouble: 0, ...allCounts(0) };
  for (const table of tables) {
    for (const name of COUNTS) totals[name] += table[name] ?? 0;
    if (table.optedIn) totals.optedIn++;
    if (table.findings.some(({ severity }) => severity !== "low")) totals.inTrouble++;
  }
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
  const { orphans = [], search } = under ? await findOrphans(run, under) : {};
  const complete = tables.every((table) => table.complete) && search?.complete !== false;
  return {
    at: isoTime(run.aws.now()),
    pattern: pattern.text,
    period,
    complete,
    totals,
    tables,
    orphans,
    orphanSearch: search,
  };
}
