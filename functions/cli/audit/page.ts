import { createHash } from "node:crypto";
import Mustache from "mustache";
import { counted, describeBytes } from "../../core/amounts.js";
import { describeDollars } from "../../core/prices.js";
import type { Audit } from "../../reports/audit/audit.js";
import type { CountName, TableAudit } from "../../reports/audit/table-result.js";
import { printable } from "../printable.js";
import { attributionLines } from "../scope-option.js";
import { calendarView } from "./calendar-view.js";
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
import { moneyView } from "./money-view.js";
import { SCRIPT } from "./page-script.js";
import { STYLE } from "./page-style.js";
import { SECTION, TEMPLATE } from "./page-template.js";
import { type Priority, prioritiesOf } from "./priorities.js";
import { type Spender, spendersOf } from "./spending.js";

/**
 * The page of a large lake must still fit in an email. Beyond this size, tables lose their sections but not their rows.
 */
const MOST_BYTES = 4_500_000;
const MOST_ORPHANS = 1000;
const MOST_SPENDERS_UNFOLDED = 12;
const SIGNS = { high: "▲", medium: "◆", low: "○" };

/** The HTML of each table that has a section, and the number in its links. */
type Sections = Map<TableAudit, { id: number; html: string }>;

/** The audit as one file. Every value is escaped, and the page's own policy forbids it to load or send anything. */
export function auditPage(audit: Audit, { aim, owner }: { aim: Aim; owner?: string }): string {
  const { faults, savings } = prioritiesOf(audit);
  const first = new Set([...faults, ...savings].flatMap(({ table }) => table ?? []));
  const detailed = audit.tables.filter(hasDetails);
  const isMajor = (table: TableAudit): boolean =>
    first.has(table) || table.gaps !== undefined || table.findings.some(({ severity }) => severity !== "low");
  const [major, minor] = [detailed.filter(isMajor), detailed.filter((table) => !isMajor(table))];
  const sections: Sections = new Map();
  const htmlOf = (tables: TableAudit[]): string[] => tables.flatMap((table) => sections.get(table)?.html ?? []);
  const page = (): string =>
    render(TEMPLATE, {
      ...frameOf(audit, owner),
      ...listsOf(audit, sections),
      priorities: [
        { heading: "Worst faults", items: faults.map((it, at) => priorityView(it, `f${at}`, sections)) },
        { heading: "Largest savings a month", items: savings.map((it, at) => priorityView(it, `s${at}`, sections)) },
      ].filter(({ items }) => items.length > 0),
      withoutState: !aim.hasState && NO_STATE_WARNING,
      major: htmlOf(major),
      minor: htmlOf(minor),
      leftOut: detailed.length > sections.size && counted(detailed.length - sections.size, "more table"),
    });

  // The page is first rendered without sections, to see how much room is left. Sections are then added, the most
  // important first.
  let room = MOST_BYTES - Buffer.byteLength(page());
  for (const table of new Set([...first, ...major, ...minor])) {
    const html = render(SECTION, sectionOf(table, sections.size, aim));
    room -= Buffer.byteLength(html);
    if (room < 0 && !first.has(table)) break;
    sections.set(table, { id: sections.size, html });
  }
  return page();
}

function render(template: string, view: object): string {
  const escaped = (value: unknown): string => printable(String(value)).replace(/[&<>"']/g, (it) => Mustache.escape(it));
  return Mustache.render(template, view, {}, { escape: escaped });
}

function frameOf(audit: Audit, owner: string | undefined): object {
  const hashOf = (text: string): string => createHash("sha256").update(text).digest("base64");
  const tile = (name: CountName, label: string): object => ({ value: describeTotal(audit, name), label });
  return {
    style: STYLE,
    script: SCRIPT,
    policy: `default-src 'none'; style-src 'sha256-${hashOf(STYLE)}'; script-src 'sha256-${hashOf(SCRIPT)}'`,
    at: `${audit.at.slice(0, 16).replace("T", " ")} UTC`,
    scope: describeScope(audit, owner),
    verdict: verdictOf(audit),
    period: audit.period,
    complete: audit.complete,
    unchecked: audit.unchecked,
    estimates: ESTIMATES,
    tiles: [
      tile("monthlyCost", "a month, estimated"),
      tile("bytes", `in ${describeTotal(audit, "objects")} objects`),
      tile("unqueryableBytes", "no query can see"),
      tile("unregistered", "folders not registered"),
      tile("empty", "partitions with no data"),
      ...(hasPeriod(audit)
        ? [tile("monthlySaving", `a month to save${audit.period ? ` at ${audit.period}` : ""}`)]
        : []),
    ],
  };
}

function listsOf(audit: Audit, sections: Sections): object {
  const { tables, orphanSearch } = audit;
  const { databases, owners } = spendersOf(audit);
  const numbered = (spenders: Spender[]): Map<TableAudit, number> =>
    new Map(spenders.flatMap((spender, at) => spender.tables.map((table) => [table, at] as const)));
  const [databaseOf, ownerOf, shown] = [numbered(databases), numbered(owners), shownOf(audit)];
  const orphans = audit.orphans.slice(0, MOST_ORPHANS);
  return {
    money: moneyView(audit, databases),
    spenders: Object.entries({ database: databases, owner: owners })
      .filter(([, all]) => all.length > 0)
      .map(([by, all]) => ({
        by,
        isOpen: all.length <= MOST_SPENDERS_UNFOLDED,
        all: all.map(({ name, cost }, at) => ({ name, cost, at })),
      })),
    headings: shown.map(([, heading]) => heading),
    rows: tables.map((table) => {
      const severity = table.findings[0]?.severity;
      return {
        link: sections.get(table) ?? false,
        table: table.table,
        groups: `${databaseOf.get(table)} ${ownerOf.get(table) ?? ""}`,
        attribution: [table.owner, table.policyRule && `rule ${table.policyRule}`].filter(Boolean).join(", "),
        standing: describeStanding(table),
        severity: severity ?? "none",
        sign: severity ? SIGNS[severity] : "",
        cells: shown.map(([name]) => cellOf(table[name], describeCell(table, name))),
      };
    }),
    orphans: orphanSearch && {
      summary: describeOrphans({ ...audit, orphans }),
      findings: orphanSearch.findings,
      list: orphans.map(({ location, objects, bytes, monthlyCost, lastModified }) => ({
        location,
        cells: [
          cellOf(objects, describeCount("objects", objects)),
          cellOf(bytes, describeBytes(bytes)),
          cellOf(monthlyCost, describeDollars(monthlyCost)),
          cellOf(Date.parse(lastModified), lastModified.slice(0, 10)),
        ],
      })),
    },
  };
}

/**
 * `value` is the number by which the page's script sorts the cell. It is left out if the text is that same number. An
 * unknown figure sorts as -1.
 */
function cellOf(count: number | null, text: string): object {
  const value = String(Number((count ?? -1).toPrecision(9)));
  return { text, value: value !== text && value };
}

function priorityView({ name, label, text, table }: Priority, from: string, sections: Sections): object {
  const sign = SIGNS[label as keyof typeof SIGNS] ?? "";
  const target = table ? `t${sections.get(table)?.id}` : "orphan-list";
  return { name, label, sign, text, from, target, kind: sign ? label : "amount", owner: table?.owner ?? false };
}

function sectionOf(table: TableAudit, id: number, aim: Aim): object {
  const { findings, calendar = [], gaps } = table;
  return {
    id,
    table: table.table,
    about: [table.location, ...attributionLines(table)].filter(Boolean).join(" · "),
    findings: findings.map((finding) => ({
      severity: finding.severity,
      sign: SIGNS[finding.severity],
      text: finding.text,
      advice: adviceOn(finding, aim),
    })),
    suggested: settingsIn(table.suggested),
    calendar: findings.length > 0 && calendar.length > 0 && calendarView(calendar, gaps),
  };
}
