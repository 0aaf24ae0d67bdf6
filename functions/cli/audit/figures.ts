/** The figures and sentences that the terminal and the page share. A figure that is unknown is never shown as zero. */

import { counted, describeBytes } from "../../core/amounts.js";
import { describeDollars } from "../../core/prices.js";
import { textOf } from "../../core/reason.js";
import { why } from "../../jobs/adopt/reasons.js";
import type { Audit } from "../../reports/audit/audit.js";
import type { CountName, TableAudit } from "../../reports/audit/table-result.js";

export const ESTIMATES = "Dollars are estimates for a month of storage, at the list prices of us-east-1.";

export const SHOWN: [CountName, string][] = [
  ["partitions", "Partitions"],
  ["unregistered", "Unregistered"],
  ["empty", "Empty"],
  ["drifted", "Drifted"],
  ["objects", "Objects"],
  ["bytes", "Size"],
  ["unqueryableBytes", "Unqueryable"],
  ["monthlyCost", "$/month"],
];
export const SHOWN_WITH_PERIOD: [CountName, string][] = [
  ["expiringBytes", "Expiring"],
  ["monthlySaving", "Saving"],
];
const OF_PARTITIONS: CountName[] = ["partitions", "unregistered", "empty", "drifted", "expiringBytes", "monthlySaving"];
/** These are too low in a table of which only a part could be listed. */
const OF_FILES: CountName[] = ["objects", "bytes", "monthlyCost", "expiringBytes", "monthlySaving"];

export const hasPeriod = ({ period, totals }: Audit): boolean => period !== undefined || Boolean(totals.expiring);

/** The counts that people are shown, with their headings. */
export const shownOf = (audit: Audit): [CountName, string][] => [
  ...SHOWN,
  ...(hasPeriod(audit) ? SHOWN_WITH_PERIOD : []),
];

/** `null` is a count that could not be read. `isPartial` means that the count is too low, so it reads "at least". */
export function describeCount(name: CountName, count: number | null, isPartial = false): string {
  if (count === null || (isPartial && count === 0)) return "?";
  const isMoney = name.startsWith("monthly");
  const text = isMoney
    ? describeDollars(count)
    : /bytes$/i.test(name)
      ? describeBytes(count)
      : count.toLocaleString("en-US");
  return isPartial ? (text.startsWith("under") ? "?" : `at least ${text}`) : text;
}

/** A table whose partitions the jobs cannot manage, such as a view, shows `-` for its partition counts. */
export function describeCell(table: TableAudit, name: CountName): string {
  if (!table.manageable && table[name] === 0 && OF_PARTITIONS.includes(name)) return "-";
  return describeCount(name, table[name], !table.complete && OF_FILES.includes(name));
}

export function isPartial({ partialTotals, tables }: Audit, name: CountName): boolean {
  return partialTotals.includes(name) || (OF_FILES.includes(name) && tables.some(({ complete }) => !complete));
}

export const describeTotal = (audit: Audit, name: CountName): string =>
  describeCount(name, audit.totals[name], isPartial(audit, name));

export const settingsIn = (properties: Record<string, string>): string[] =>
  Object.entries(properties).map(([name, value]) => `${name}=${value}`);

/** The cell of the column "Opted in". `cannot` means that no job can manage the table. */
export function describeStanding({ manageable, optedIn, complete, partitions }: TableAudit): string {
  if (!complete && partitions === null && !manageable) return "?";
  return manageable ? (optedIn ? "yes" : "no") : "cannot";
}

export function describeScope({ account, region, pattern }: Audit, owner: string | undefined): string {
  const tables = pattern === "*" ? "every table" : `tables that match ${pattern}`;
  return `Account ${account ?? "unknown"}, region ${region ?? "unknown"}: ${tables}${owner ? ` of the owner ${owner}` : ""}`;
}

export const hasNoMatch = ({ tables, unchecked }: Audit): boolean => tables.length === 0 && unchecked.length === 0;

/** Only an audit that has read and checked everything says that there is nothing to fix. */
export function verdictOf(audit: Audit): string {
  const { totals, complete, unchecked, pattern, region } = audit;
  if (hasNoMatch(audit)) return textOf(why.noMatch({ pattern, region }));
  const [tables, inTrouble] = [counted(totals.tables, "table"), totals.inTrouble.toLocaleString("en-US")];
  if (!complete)
    return `The audit is INCOMPLETE: it covers ${tables}${totals.inTrouble ? `, ${inTrouble} with something to fix` : ""}.`;
  if (totals.inTrouble > 0) return `${tables}, ${inTrouble} with something to fix.`;
  if (totals.tables === 0) return "No table could be audited.";
  return unchecked.length > 0
    ? `${tables}, but some checks could not be made.`
    : `${tables}, none with something to fix.`;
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

export const hasDetails = ({ findings, suggested }: TableAudit): boolean =>
  findings.length + Object.keys(suggested).length > 0;
