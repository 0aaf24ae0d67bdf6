/** Where the money goes: by database, by owner, and to waste. */

import { groupBy } from "../../core/group-by.js";
import type { Audit } from "../../reports/audit/audit.js";
import type { CountName, TableAudit } from "../../reports/audit/table-result.js";
import { describeCount, describeTotal, isPartial } from "./figures.js";

/** A database or an owner, with its monthly storage cost. `cost` is `dollars` in words, such as "at least $12.00". */
export interface Spender {
  name: string;
  dollars: number;
  cost: string;
  tables: TableAudit[];
}

const NO_OWNER = "(no owner)";

/** The most expensive first. A database that could not be read sorts as if it cost nothing. */
export function spendersOf(audit: Audit): Record<"databases" | "owners", Spender[]> {
  const known = new Set(audit.costs.databases.map(({ name }) => name));
  // A database's own name may hold a dot.
  const databaseOf = ({ table }: TableAudit): string => {
    const starts = [...table.matchAll(/\./g)].map(({ index }) => table.slice(0, index));
    return starts.findLast((start) => known.has(start)) ?? starts.at(-1) ?? table;
  };
  const isInterrupted = audit.unchecked.some(({ code }) => code === "auditInterrupted");
  // The audit's own sums count shared data once. Whatever is left of the total belongs to the group without a sum, such
  // as no owner.
  const by = (kind: keyof Audit["costs"], nameOf: (table: TableAudit) => string, mayLackTables: boolean): Spender[] => {
    const sums = new Map(audit.costs[kind].map(({ name, monthlyCost }) => [name, monthlyCost ?? 0]));
    const rest = [...sums.values()].reduce((left, sum) => left - sum, audit.totals.monthlyCost ?? 0);
    return [...groupBy(audit.tables, nameOf)]
      .map(([name, tables]) => {
        const dollars = sums.get(name) ?? Math.min(Math.max(0, rest), sumOf(tables, "monthlyCost"));
        return { name, tables, dollars, cost: describeCost(tables, dollars, mayLackTables) };
      })
      .sort((a, b) => b.dollars - a.dollars);
  };
  const hasUnreadDatabase = audit.tables.some(({ table, complete }) => !complete && table.endsWith(".*"));
  return {
    databases: by("databases", databaseOf, isInterrupted),
    owners:
      audit.costs.owners.length > 0
        ? by("owners", ({ owner }) => owner ?? NO_OWNER, isInterrupted || hasUnreadDatabase)
        : [],
  };
}

export function describeCost(tables: TableAudit[], dollars: number, mayLackTables: boolean): string {
  const isTooLow = mayLackTables || tables.some(({ monthlyCost, complete }) => monthlyCost === null || !complete);
  return describeCount("monthlyCost", dollars, isTooLow);
}

export const sumOf = (tables: TableAudit[], name: CountName): number =>
  tables.reduce((sum, table) => sum + (table[name] ?? 0), 0);

/** What the remedies of the findings with these codes would save. */
export const savingOf = (tables: TableAudit[], ...codes: string[]): number =>
  tables
    .flatMap(({ findings }) => findings)
    .reduce((sum, { code, monthlySaving = 0 }) => sum + (codes.includes(code) ? monthlySaving : 0), 0);

/** Each kind of waste that was found, or that could not be counted. */
export function wasteOf(audit: Audit): { name: string; cost: string }[] {
  const { tables, totals, orphanSearch: search } = audit;
  const kind = (name: string, code: string, count: CountName): { name: string; cost: string }[] => {
    const [dollars, isTooLow] = [savingOf(tables, code), totals[count] === null || isPartial(audit, count)];
    return dollars > 0 || isTooLow ? [{ name, cost: describeCount("monthlyCost", dollars, isTooLow) }] : [];
  };
  const hasUploads = tables.some(({ findings }) => findings.some(({ code }) => code === "staleUploads"));
  return [
    ...kind("abandoned staging folders", "abandonedStaging", "stagingBytes"),
    ...kind("old versions that no rule removes", "oldVersions", "oldVersionBytes"),
    ...kind("data of expired partitions", "expiredData", "bytes"),
    ...(search && (search.count > 0 || !search.complete)
      ? [{ name: "orphans", cost: describeCount("monthlyCost", search.monthlyCost) }]
      : []),
    ...(hasUploads ? [{ name: "unfinished uploads", cost: "?" }] : []),
  ];
}

export function describeExpiry(audit: Audit): string {
  const [bytes, saving] = [describeTotal(audit, "expiringBytes"), describeTotal(audit, "monthlySaving")];
  const periods = audit.period ? `A period of ${audit.period}` : "The tables' periods";
  return `${periods} would expire ${bytes}. Deleting that data would save ${saving} a month.`;
}
