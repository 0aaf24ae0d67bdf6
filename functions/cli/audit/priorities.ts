/** The few things to do first. The terminal and the page both take them from here. */

import { describeBytes } from "../../core/amounts.js";
import { describeDollars } from "../../core/prices.js";
import type { Audit } from "../../reports/audit/audit.js";
import { SEVERITIES } from "../../reports/audit/findings.js";
import type { AuditFinding, TableAudit } from "../../reports/audit/table-result.js";
import { FOR_PEOPLE } from "../../reports/audit/table-result.js";

const FEW = 3;
/** In dollars a month. A smaller saving rounds to less than a cent. */
const LEAST_SAVING = 0.005;

export interface Priority {
  /** A table, or an orphan's location. */
  name: string;
  /** A fault's severity, or a saving's dollars. */
  label: string;
  text: string;
  table?: TableAudit;
  finding?: AuditFinding;
}

/**
 * Faults are ranked by severity, and then by how many of the table's bytes no query sees. A table gives one fault at
 * most, which is never a low finding or a saving. The largest savings are the findings and orphans that cost most.
 */
export function prioritiesOf({ tables, orphans, orphanSearch }: Audit): Record<"faults" | "savings", Priority[]> {
  const found = tables.flatMap((table) =>
    table.findings.map((finding) => {
      const text = finding[FOR_PEOPLE].gist;
      return { name: table.table, text, table, finding, dollars: finding.monthlySaving ?? 0 };
    }),
  );
  const doubt = orphanSearch?.complete ? "" : " The search was incomplete, so a table may still use this data.";
  const unused = orphans.map(({ location, bytes, monthlyCost, lastModified }) => ({
    name: location,
    text: `Nothing in the catalog refers to this orphan (${describeBytes(bytes)}), last written on ${lastModified.slice(0, 10)}.${doubt}`,
    dollars: monthlyCost,
  }));
  const savings = [...found, ...unused]
    .filter(({ dollars }) => dollars >= LEAST_SAVING)
    .sort((a, b) => b.dollars - a.dollars)
    .slice(0, FEW);
  // The audit has already sorted the tables and each table's findings, worst first. This code relies on that order.
  const faults = found
    .filter((it) => it.finding.severity !== "low" && !savings.includes(it))
    .filter((it, at, all) => all[at - 1]?.table !== it.table)
    .sort((a, b) => SEVERITIES.indexOf(a.finding.severity) - SEVERITIES.indexOf(b.finding.severity))
    .slice(0, FEW);
  return {
    faults: faults.map((it) => ({ ...it, label: it.finding.severity })),
    savings: savings.map((it) => ({ ...it, label: describeDollars(it.dollars) })),
  };
}
