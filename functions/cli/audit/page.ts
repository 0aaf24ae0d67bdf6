import { createHash } from "node:crypto";
import Mustache from "mustache";
import type { Audit } from "../../reports/audit/audit.js";
import { SEVERITIES } from "../../reports/audit/findings.js";
import type { CountName, TableAudit } from "../../reports/audit/table-audit.js";
import { commandFor } from "../advice.js";
import { counted, describeBytes, printable } from "../printable.js";
import { describeCount, describeOrphans, describeStanding, SHOWN, settingsIn } from "./audit-text.js";
import { calendarView } from "./calendar-view.js";
import { STYLE } from "./page-style.js";
import { SCRIPT, TEMPLATE } from "./page-template.js";

/** So that the page of a large lake still fits in a mail. Every table has its row all the same. */
const MOST_SECTIONS = 300;
const MOST_ORPHANS = 1000;
const SIGNS = { high: "▲", medium: "◆", low: "○" };

/** The audit as one file. Every value is escaped, and the page's own policy forbids it to load or send anything. */
export function auditPage(audit: Audit, hasState = true): string {
  const { tables, totals, orphans, orphanSearch } = audit;
  const detailed = tables.filter(
    ({ findings, suggested, calendar }) => findings.length + Object.keys(suggested).length > 0 || calendar?.length,
  );
  const ids = new Map(detailed.slice(0, MOST_SECTIONS).map((table, at) => [table, `t${at}`]));
  const hashOf = (text: string): string => createHash("sha256").update(text).digest("base64");
  const view = {
    style: STYLE,
    script: SCRIPT,
    policy: `default-src 'none'; style-src 'sha256-${hashOf(STYLE)}'; script-src 'sha256-${hashOf(SCRIPT)}'`,
    at: `${audit.at.slice(0, 16).replace("T", " ")} UTC`,
    scope: audit.pattern === "*" ? "Every table" : `Tables that match ${audit.pattern}`,
    period: audit.period,
    complete: audit.complete,
    headline: `${totals.inTrouble ? totals.inTrouble.toLocaleString("en-US") : "None"} of ${counted(totals.tables, "table")} ${totals.inTrouble === 1 ? "has" : "have"} something to fix`,
    tiles: tilesOf(audit),
    headings: SHOWN.map(([, heading]) => heading),
    rows: tables.map((table) => rowOf(table, ids.get(table))),
    sections: [...ids].map(([table, id]) => ({
      ...{ id, table: table.table, location: table.location },
      findings: table.findings.map((finding) => findingView(finding, hasState ? "" : " --state s3://BUCKET/PREFIX/")),
      suggested: settingsIn(table.suggested),
      calendar: table.calendar?.length ? calendarView(table.calendar) : false,
    })),
    leftOut: detailed.length > MOST_SECTIONS && counted(detailed.length - MOST_SECTIONS, "more table"),
    orphans: orphanSearch && {
      summary: describeOrphans({ ...audit, orphans: orphans.slice(0, MOST_ORPHANS) }),
      findings: orphanSearch.findings,
      list: orphans.slice(0, MOST_ORPHANS).map((orphan) => ({
        ...orphan,
        size: describeBytes(orphan.bytes),
        count: describeCount("objects", orphan.objects),
        day: orphan.lastModified.slice(0, 10),
        time: Date.parse(orphan.lastModified),
      })),
    },
  };
  return Mustache.render(TEMPLATE, view, {}, { escape: (value) => Mustache.escape(printable(String(value))) });
}

/** A command gets a line of its own, to be copied from. */
function findingView(
  { severity, text, remedy, invoke, advice }: TableAudit["findings"][number],
  options: string,
): object {
  const shown = invoke?.payload
    ? { remedy: `${advice ?? ""} run:`, command: commandFor(invoke) + options }
    : { remedy, command: "" };
  return { severity, sign: SIGNS[severity], text, ...shown };
}

function tilesOf({ totals, period }: Audit): object[] {
  const share = totals.bytes ? ` (${Math.round((100 * (totals.unqueryableBytes ?? 0)) / totals.bytes)}%)` : "";
  const tile = (name: CountName, label: string): object => ({ value: describeCount(name, totals[name]), label });
  return [
    tile("bytes", `in ${describeCount("objects", totals.objects)} objects`),
    tile("unqueryableBytes", `no query can see${share}`),
    tile("stagingBytes", "abandoned in staging"),
    tile("unregistered", "folders not registered"),
    tile("empty", "partitions with no data"),
    tile("expiring", period ? `would expire at ${period}` : "partitions would expire"),
  ];
}

function rowOf(table: TableAudit, id: string | undefined): object {
  const severity = table.findings[0]?.severity;
  return {
    id: id ?? false,
    table: table.table,
    standing: describeStanding(table),
    severity: severity ?? "none",
    sign: severity ? SIGNS[severity] : "",
    rank: severity ? SEVERITIES.length - SEVERITIES.indexOf(severity) : 0,
    cells: SHOWN.map(([name]) => ({ value: table[name] ?? -1, text: describeCount(name, table[name]) })),
  };
}
