/** The audit as text for a terminal. */

import { counted, describeBytes } from "../../core/amounts.js";
import { describeDollars } from "../../core/prices.js";
import type { Audit } from "../../reports/audit/audit.js";
import type { TableAudit } from "../../reports/audit/table-result.js";
import { columns } from "../printable.js";
import { attributionLines } from "../scope-option.js";
import { type Aim, adviceOn, NO_STATE_WARNING } from "./commands.js";
import {
  describeCell,
  describeCount,
  describeOrphans,
  describeScope,
  describeStanding,
  describeTotal,
  ESTIMATES,
  hasDetails,
  hasPeriod,
  settingsIn,
  shownOf,
  verdictOf,
} from "./figures.js";
import { type Priority, prioritiesOf } from "./priorities.js";
import { describeExpiry, spendersOf, wasteOf } from "./spending.js";

const MOST_SPENDERS = 5;

interface TextOptions {
  aim: Aim;
  owner?: string;
  verbose?: boolean;
}

export function auditLines(audit: Audit, options: TextOptions): string[] {
  const { tables, unchecked } = audit;
  const { faults, savings } = prioritiesOf(audit);
  const verdict = verdictOf(audit);
  const details = detailBlocks(audit, options, savings);
  const hasDryRuns = !options.aim.hasState && details.flat().some((line) => line.endsWith(" --dry-run"));
  const blocks = [
    tables.length > 0 ? [`${describeScope(audit, options.owner)}.`, verdict, ...totalLines(audit, options)] : [],
    unchecked.flatMap(({ text, remedy }) => under("unchecked", [text, remedy], 11)),
    // One table's own findings say the same, a few lines further down.
    ...(tables.length > 1
      ? [priorityLines("Worst faults", faults), priorityLines("Largest savings a month", savings)]
      : []),
    tables.length > 0 ? rowLines(audit) : [],
    ...details,
    orphanLines(audit),
    [...(hasDryRuns ? [NO_STATE_WARNING] : []), `${verdict} Nothing was changed.`],
  ];
  return blocks.flatMap((lines) => (lines.length > 0 ? ["", ...lines] : [])).slice(1);
}

function totalLines(audit: Audit, { verbose }: TextOptions): string[] {
  const listed = (lead: string, all: { name: string; cost: string }[], fewest: number): string[] => {
    const shown = all.slice(0, verbose ? undefined : MOST_SPENDERS).map(({ name, cost }) => `${name} ${cost}`);
    const more = all.length > shown.length ? `, and ${all.length - shown.length} more with --verbose` : "";
    return all.length >= fewest ? [`${lead}: ${shown.join(", ")}${more}.`] : [];
  };
  const { databases, owners } = spendersOf(audit);
  const [size, cost] = [describeTotal(audit, "bytes"), describeTotal(audit, "monthlyCost")];
  return [
    `Stored: ${size}, for ${cost} a month. No query can see ${describeTotal(audit, "unqueryableBytes")}.`,
    ...listed("By database", databases, 2),
    ...listed("By owner", owners, 1),
    ...(hasPeriod(audit) ? [describeExpiry(audit)] : []),
    ...listed("Waste", wasteOf(audit), 1),
    ESTIMATES,
  ];
}

function priorityLines(heading: string, priorities: Priority[]): string[] {
  const rows = columns(priorities.map(({ label, name, text }, at) => [`${at + 1}.`, label, name, text]));
  return rows.length > 0 ? [heading, ...rows.map((row) => `  ${row}`)] : [];
}

function rowLines(audit: Audit): string[] {
  const { tables, totals } = audit;
  const shown = shownOf(audit);
  const hasRules = tables.some(({ policyRule }) => policyRule);
  const inAll = ["In all", String(totals.optedIn), ...shown.map(([name]) => describeTotal(audit, name))];
  return columns([
    ["TABLE", "OPTED IN", ...shown.map(([, heading]) => heading.toUpperCase()), hasRules ? "RULE" : ""],
    ...tables.map((table) => [
      table.table,
      describeStanding(table),
      ...shown.map(([name]) => describeCell(table, name)),
      table.policyRule ?? "",
    ]),
    ...(tables.length > 1 ? [inAll] : []),
  ]);
}

function under(label: string, lines: (string | undefined)[], width = 9): string[] {
  return lines.filter(Boolean).map((line, at) => `  ${(at === 0 ? label : "").padEnd(width)}${line}`);
}

/**
 * A block for each table with findings or suggestions. A table is minor if it has only suggestions, or only the finding
 * of what `--retain` would expire, and is not among the largest `savings`. Without `--verbose`, two or more minor
 * tables are folded into one line.
 */
function detailBlocks({ tables, period }: Audit, { aim, verbose }: TextOptions, savings: Priority[]): string[][] {
  const detailed = tables.filter(hasDetails);
  const isMinor = (table: TableAudit): boolean =>
    table.findings.every(({ code }) => period && code === "wouldExpire") && !savings.some((it) => it.table === table);
  const minor = detailed.filter(isMinor).length;
  if (verbose || minor < 2) return detailed.map((table) => detailLines(table, aim));
  const only = period ? "suggested properties, or partitions that the period would expire" : "suggested properties";
  return [
    ...detailed.filter((table) => !isMinor(table)).map((table) => detailLines(table, aim)),
    [`${counted(minor, "table")} have only ${only}. --verbose shows them.`],
  ];
}

function detailLines({ table, findings, suggested, ...attribution }: TableAudit, aim: Aim): string[] {
  return [
    table,
    ...attributionLines(attribution).map((line) => `  ${line}`),
    ...findings.flatMap((finding) => {
      const advice = adviceOn(finding, aim).map(({ text, command }) => (command ? `${text} ${command}` : text));
      return under(finding.severity, [finding.text, ...advice]);
    }),
    ...under("suggest", settingsIn(suggested)),
  ];
}

function orphanLines(audit: Audit): string[] {
  const { orphans, orphanSearch } = audit;
  if (!orphanSearch) return [];
  const rows = orphans.map(({ location, objects, bytes, monthlyCost, lastModified }) => [
    location,
    describeCount("objects", objects),
    describeBytes(bytes),
    describeDollars(monthlyCost),
    lastModified,
  ]);
  return [
    describeOrphans(audit),
    ...orphanSearch.findings.map(({ text, remedy = "" }) => `  ${text} ${remedy}`),
    ...(rows.length > 0 ? columns([["ORPHAN", "OBJECTS", "SIZE", "$/MONTH", "LAST WRITE"], ...rows]) : []),
  ];
}
