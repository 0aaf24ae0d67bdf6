/** The shape of the audit's result for one table, and the wording of its findings. */

import type { Attribution } from "../../assess/rules.js";
import type { Finding, Graded } from "../../core/finding.js";
import { findingOf } from "../../core/finding.js";
import type { Invocation } from "../../core/reason.js";
import { gistOf } from "../../core/reason.js";
import type { Run } from "../../runner/run.js";
import type { PropertyValues } from "../../table/parameters.js";
import type { Stretch } from "./calendar.js";
import type { Severity } from "./findings.js";
import { SEVERITIES } from "./findings.js";
import type { FollowUp, Situation } from "./follow-up.js";
import { followUpOf } from "./follow-up.js";
import type { Some } from "./reasons.js";
import { SAVINGS } from "./reasons.js";
import type { Gap } from "./rhythm.js";

/** The names of a table's counts. docs/reference/audit.md says what each one means. */
export const COUNTS = [
  "partitions",
  "unregistered",
  "empty",
  "drifted",
  "expiring",
  "objects",
  "bytes",
  "unqueryableBytes",
  "stagingBytes",
] as const;
/**
 * Dollars are estimates at list prices. `monthlySaving` is what deleting the expiring partitions would take off next
 * month's bill.
 */
export const AMOUNTS = ["monthlyCost", "expiringBytes", "monthlySaving", "oldVersionBytes"] as const;
export type CountName = (typeof COUNTS)[number] | (typeof AMOUNTS)[number];
export const ALL_COUNTS: CountName[] = [...COUNTS, ...AMOUNTS];

/** The key of what only the terminal and the page show of a finding. It is a symbol, so that JSON leaves it out. */
export const FOR_PEOPLE = Symbol("forPeople");

export interface AuditFinding extends Finding {
  severity: Severity;
  /** If the remedy ends in a run of a job, `invoke` is that run and `advice` is the remedy's text before it. */
  invoke?: Invocation;
  advice?: string;
  monthlySaving?: number;
  [FOR_PEOPLE]: FollowUp & { gist: string };
}

/** A count is null if it could not be read. */
export interface TableAudit extends Record<CountName, number | null>, Attribution {
  /** `database.*` for a database that could not be read. */
  table: string;
  location?: string;
  optedIn: boolean;
  /** Whether the jobs can manage the table's partitions. If not, a finding says why. */
  manageable: boolean;
  complete: boolean;
  findings: AuditFinding[];
  suggested: PropertyValues;
  calendar?: Stretch[];
  /** Every gap in the table's rhythm, as dates, months or hours. */
  gaps?: Gap[];
}

export function allCounts<Value>(value: Value): Record<CountName, Value> {
  return Object.fromEntries(ALL_COUNTS.map((name) => [name, value])) as Record<CountName, Value>;
}

export function blank(table: string): TableAudit {
  return { table, optedIn: false, manageable: false, complete: true, ...allCounts(null), findings: [], suggested: {} };
}

export function auditFindings(
  { voice }: Run,
  table: string,
  findings: Graded<Severity>[],
  situation?: Situation,
): AuditFinding[] {
  return findings
    .toSorted((a, b) => SEVERITIES.indexOf(a.grade) - SEVERITIES.indexOf(b.grade))
    .map(({ grade: severity, reason }) => {
      const { invoke, remedy } = reason.wording();
      const monthlySaving = SAVINGS.includes(reason.code) ? (reason.evidence as Some).monthlyCost : undefined;
      const followUp = (situation && followUpOf(reason, situation)) ?? { steps: [], guards: [] };
      const finding = { ...findingOf(reason, voice, table), severity, invoke, advice: invoke && remedy, monthlySaving };
      return { ...finding, [FOR_PEOPLE]: { ...followUp, gist: gistOf(reason) } };
    });
}
