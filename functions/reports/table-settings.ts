import { describeDuration } from "../core/duration.js";
import type { Reason } from "../core/reason.js";
import type { Settings } from "../core/settings.js";
import { editsBetween, tidy } from "../core/typed-text.js";
import { asksForDiscovery, isOptedIn, whyUnmanaged } from "../runner/selection.js";
import { DISCOVER, FREQUENCY, type Mode, type Parameters, PERIOD, PURGE } from "../table/properties.js";
import { type Table, TEMPLATE } from "../table/table.js";
import { why } from "./doctor/reasons.js";

/** What a table's properties come to. */
export interface TableSettings {
  root?: string;
  layout: "key=value" | "template";
  /** Absent unless the table has opted in. */
  discovery?: { mode: Mode; readyMarker?: string; frequency?: string };
  retention?: { period: string; ageFrom: "creation" | "values"; keepNewest: number; asksForPurge: boolean };
}

export function settingsOf(settings: Settings, table: Table): TableSettings {
  const { mode = "SYNC", readyMarker, frequencyMs, retention, purges } = table.properties;
  const where: TableSettings = {
    root: (table.layout?.root ?? table.location)?.uri,
    layout: table.layout?.isTemplate ? "template" : "key=value",
  };
  if (!isOptedIn(settings, table)) return where;
  return {
    ...where,
    discovery: {
      mode,
      readyMarker: readyMarker ?? undefined,
      frequency: frequencyMs ? describeDuration(frequencyMs) : undefined,
    },
    retention: retention && {
      period: describeDuration(retention.periodMs),
      ageFrom: retention.timestamp ? "values" : "creation",
      keepNewest: retention.keepNewest,
      asksForPurge: purges,
    },
  };
}

export function describeSettings({ layout, discovery, retention }: TableSettings): string {
  if (!discovery) return "not opted in";
  return [
    discovery.mode,
    layout === "template" && "template",
    discovery.readyMarker && `after ${discovery.readyMarker}`,
    discovery.frequency && `every ${discovery.frequency}`,
    retention && `keep ${retention.period} by ${retention.ageFrom}`,
    retention?.keepNewest && `newest ${retention.keepNewest}`,
    retention?.asksForPurge && "purge",
  ]
    .filter(Boolean)
    .join(", ");
}

/** Whether its owner expects anything of tablekeeper. One that is in only by default, and cannot be managed, does not. */
export function expectsManagement(settings: Settings, table: Table): boolean {
  const { discover, hasPeriod, deletionBlockedBy } = table.properties;
  if (discover || hasPeriod || deletionBlockedBy) return true;
  return asksForDiscovery(settings, table) && !whyUnmanaged({ table });
}

const BORROWED_NAMES = [DISCOVER, PERIOD, FREQUENCY, TEMPLATE, PURGE];

/** Jobs cannot refuse a name that is not theirs, since a table holds many other tools' properties. */
export function misspelledProperties({ properties }: Table, parameters: Parameters = {}): Reason[] {
  return Object.keys(parameters).flatMap((name) => {
    const typed = tidy(name).toLowerCase().slice(0, 64);
    const meant = BORROWED_NAMES.find((known) => typed !== known && editsBetween(typed, known) <= 2);
    return meant && !properties.bad.has(typed) ? [why.misspelledProperty({ name, meant })] : [];
  });
}

/** What is wrong with its properties. */
export function propertyProblems({ layoutError, properties }: Table): Reason[] {
  const { warnings, deletionBlockedBy } = properties;
  const others = warnings.filter((warning) => warning !== deletionBlockedBy?.evidence);
  return [layoutError, deletionBlockedBy, ...others].filter((problem) => problem !== undefined);
}
