/**
 * The page's chart of where the money goes: a bar for each of the most expensive databases, one for old versions, and
 * one for orphans.
 */

import { counted } from "../../core/amounts.js";
import { describeDollars } from "../../core/prices.js";
import type { Audit } from "../../reports/audit/audit.js";
import { describeCount, hasPeriod, isPartial } from "./figures.js";
import { describeCost, describeExpiry, type Spender, savingOf, sumOf, wasteOf } from "./spending.js";

const MOST_BARS = 6;
const KINDS = { kept: "data to keep", saved: "a period would save", wasted: "waste" };

interface Bar {
  name: string;
  cost: string;
  dollars: Partial<Record<keyof typeof KINDS, number>>;
}

export function moneyView(audit: Audit, databases: Spender[]): object {
  const { tables, orphanSearch: search } = audit;
  // A single database is never folded into the bar for the others.
  const rest = databases.length > MOST_BARS + 1 ? databases.slice(MOST_BARS) : [];
  const others = rest.flatMap((database) => database.tables);
  const ofOthers = rest.reduce((sum, { dollars }) => sum + dollars, 0);
  const wasteBar = (name: string, wasted: number, isTooLow = false): Bar[] =>
    wasted > 0 ? [{ name, cost: describeCount("monthlyCost", wasted, isTooLow), dollars: { wasted } }] : [];
  const bars = [
    ...databases.slice(0, databases.length - rest.length).map(barOf),
    ...(rest.length > 0
      ? [
          barOf({
            name: counted(rest.length, "other database"),
            tables: others,
            dollars: ofOthers,
            cost: describeCost(others, ofOthers, !audit.complete),
          }),
        ]
      : []),
    ...wasteBar("Old versions", savingOf(tables, "oldVersions"), isPartial(audit, "oldVersionBytes")),
    ...wasteBar("Orphans", search?.monthlyCost ?? 0),
  ];
  const longest = Math.max(...bars.map(({ dollars }) => Object.values(dollars).reduce((sum, part) => sum + part, 0)));
  const percent = (dollars: number): string => `${((100 * dollars) / longest).toFixed(2)}%`;
  const drawn = bars.map(({ name, cost, dollars }) => {
    let start = 0;
    const parts = Object.entries(dollars).flatMap(([kind, amount]) => {
      start += amount;
      const words = `${KINDS[kind as keyof typeof KINDS]}: ${describeDollars(amount)}`;
      return amount > 0 ? { kind, x: percent(start - amount), width: percent(amount), words } : [];
    });
    return { name, cost, parts, summary: parts.map(({ words }) => words).join(", ") || cost };
  });
  const isDrawn = (kind: string): boolean => drawn.some(({ parts }) => parts.some((part) => part.kind === kind));
  return {
    bars: drawn,
    legend: Object.entries(KINDS).flatMap(([kind, label]) => (isDrawn(kind) ? { kind, label } : [])),
    expiry: hasPeriod(audit) && describeExpiry(audit),
    waste: wasteOf(audit),
  };
}

function barOf({ name, cost, dollars, tables }: Spender): Bar {
  const [saved, wasted] = [sumOf(tables, "monthlySaving"), savingOf(tables, "abandonedStaging", "expiredData")];
  return { name, cost, dollars: { kept: Math.max(0, dollars - saved - wasted), saved, wasted } };
}
