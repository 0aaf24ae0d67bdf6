import { textOf } from "../../core/reason.js";
import { why } from "../../jobs/adopt/reasons.js";
import type { Audit } from "../../reports/audit/audit.js";
import { COUNTS, type CountName, type TableAudit } from "../../reports/audit/table-audit.js";
import { columns, counted, csvLines, describeBytes } from "../printable.js";
import { attributionLines } from "../scope-option.js";

/** The counts that people are shown, with their headings. */
export const SHOWN: [CountName, string][] = [
  ["partitions", "Partitions"],
  ["unregistered", "Unregistered"],
  ["empty", "Empty"],
  ["drifted", "Drifted"],
  ["objects", "Objects"],
  ["bytes", "Size"],
  ["unqueryableBytes", "Unqueryable"],
];

export function describeCount(name: CountName, count: number | null): string {
  if (count === null) return "?";
  return /bytes$/i.test(name) ? describeBytes(count) : count.toLocaleString("en-US");
}

export const settingsIn = (properties: Record<string, string>): string[] =>
  Object.entries(properties).map(([name, value]) => `${name}=${value}`);

export function describeStanding({ manageable, optedIn, complete, partitions }: TableAudit): string {
  if (!complete && partitions === null && !manageable) return "?";
  return manageable ? (optedIn ? "yes" : "no") : "cannot";
}

export function auditLines(audit: Audit, region?: string): string[] {
  const { tables, totals, pattern } = audit;
  const cellsOf = (counts: Record<CountName, number | null>): string[] =>
    SHOWN.map(([name]) => describeCount(name, counts[name]));
  const hasRules = tables.some(({ policyRule }) => policyRule);
  const rows = columns([
    ["TABLE", "OPTED IN", ...SHOWN.map(([, heading]) => heading.toUpperCase()), hasRules ? "RULE" : ""],
    ...tables.map((table) => [table.table, describeStanding(table), ...cellsOf(table), table.policyRule ?? ""]),
    ...(tables.length > 1 ? [["In all", String(totals.optedIn), ...cellsOf(totals)]] : []),
  ]);
  const summary = `${counted(totals.tables, "table")}, ${totals.inTrouble || "none"} with something to fix. Nothing was changed.`;
  return [
    ...(tables.length > 0 ? rows : [textOf(why.noMatch({ pattern, region }))]),
    ...tables.flatMap(detailLines),
    ...orphanLines(audit),
    "",
    ...(audit.complete ? [] : ["The audit is INCOMPLETE: some of the lake could not be read."]),
    summary,
  ];
}

function detailLines({ table, findings, suggested, ...attribution }: TableAudit): string[] {
  const under = (label: string, lines: (string | undefined)[]): string[] =>
    lines.filter(Boolean).map((line, at) => `  ${(at === 0 ? label : "").padEnd(9)}${line}`);
  const lines = [
    ...findings.flatMap(({ severity, text, remedy }) => under(severity, [text, remedy])),
    ...under("suggest", settingsIn(suggested)),
  ];
  return lines.length > 0 ? ["", table, ...attributionLines(attribution).map((line) => `  ${line}`), ...lines] : [];
}

export function describeOrphans({ orphans, orphanSearch: search }: Audit): string {
  if (!search) return "";
  const amount = `${counted(search.count, "place")} under ${search.location} (${describeBytes(search.bytes)})`;
  const listed =
    orphans.length < search.count ? ` The ${orphans.length.toLocaleString("en-US")} largest are listed.` : "";
  const found =
    search.count > 0
      ? `Nothing in the catalog refers to ${amount}.${listed}`
      : `No orphan was found under ${search.location}.`;
  return search.complete ? found : `The search for orphans is INCOMPLETE. ${found}`;
}

function orphanLines(audit: Audit): string[] {
  const { orphans, orphanSearch } = audit;
  if (!orphanSearch) return [];
  const rows = orphans.map(({ location, objects, bytes, lastModified }) => [
    location,
    describeCount("objects", objects),
    describeBytes(bytes),
    lastModified,
  ]);
  return [
    "",
    describeOrphans(audit),
    ...orphanSearch.findings.map(({ text, remedy = "" }) => `  ${text} ${remedy}`),
    ...(rows.length > 0 ? columns([["ORPHAN", "OBJECTS", "SIZE", "LAST WRITE"], ...rows]) : []),
  ];
}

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
] as const;

/** An orphan's row has no table. A count that could not be read is left blank. */
export function auditCsv({ tables, orphans, orphanSearch }: Audit): string[] {
  const tableRows = tables.map(
    ({ table, optedIn, complete, location, policyRule, owner, findings, suggested, ...counts }) => ({
      ...{ table, optedIn, complete, location, policyRule, owner },
      ...Object.fromEntries(COUNTS.map((name) => [name, counts[name] ?? undefined])),
      findings: findings.map(({ code }) => code).join(" "),
      suggested: settingsIn(suggested).join("; "),
    }),
  );
  const orphanRows = orphans.map((orphan) => ({ ...orphan, complete: orphanSearch?.complete, findings: "orphan" }));
  return csvLines(CSV_COLUMNS, [...tableRows, ...orphanRows]);
}
