import type { Audit } from "../../reports/audit/audit.js";
import { ALL_COUNTS, AMOUNTS, COUNTS } from "../../reports/audit/table-result.js";
import { csvLines } from "../printable.js";
import { settingsIn } from "./figures.js";

/** Programs read these by position, so a new column goes last. */
const CSV_COLUMNS = [
  "table",
  "optedIn",
  ...COUNTS,
  "complete",
  "findings",
  "suggested",
  "location",
  "lastModified",
  "policyRule",
  "owner",
  ...AMOUNTS,
] as const;

/** Dollars get six decimals, which is enough to sum small tables and too few to be written with an exponent. */
const rounded = (count: number | null): number | undefined => (count === null ? undefined : Number(count.toFixed(6)));

/**
 * A row for each table and each orphan. An orphan is data that belongs to no table, so its `table` is blank. A count
 * that could not be read is blank too.
 */
export function auditCsv({ tables, orphans, orphanSearch }: Audit): string[] {
  const tableRows = tables.map(
    ({ table, optedIn, complete, location, policyRule, owner, findings, suggested, ...counts }) => ({
      ...{ table, optedIn, complete, location, policyRule, owner },
      ...Object.fromEntries(ALL_COUNTS.map((name) => [name, rounded(counts[name])])),
      findings: findings.map(({ code }) => code).join(" "),
      suggested: settingsIn(suggested).join("; "),
    }),
  );
  const orphanRows = orphans.map((orphan) => ({
    ...orphan,
    monthlyCost: rounded(orphan.monthlyCost),
    complete: orphanSearch?.complete,
    findings: "orphan",
  }));
  return csvLines(CSV_COLUMNS, [...tableRows, ...orphanRows]);
}
