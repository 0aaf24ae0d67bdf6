import type { TableRules } from "../assess/rules.js";
import { describeDuration } from "../core/duration.js";
import { describePeriod } from "../table/period.js";
import type { Mode } from "../table/properties.js";

/** What a table's properties come to. */
export interface TableSettings {
  root?: string;
  layout: "key=value" | "template";
  /** Absent unless the table has opted in. */
  discovery?: { mode: Mode; readyMarker?: string; frequency?: string };
  retention?: { period: string; ageFrom: "creation" | "values"; keepNewest: number; asksForPurge: boolean };
}

export function settingsOf({ table, isOptedIn, isOptedInToRetention }: TableRules): TableSettings {
  const { mode = "SYNC", readyMarker, frequencyMs, retention, purges } = table.properties;
  const where: TableSettings = {
    root: (table.layout?.root ?? table.location)?.uri,
    layout: table.layout?.isTemplate ? "template" : "key=value",
  };
  if (!isOptedIn) return where;
  return {
    ...where,
    discovery: {
      mode,
      readyMarker: readyMarker ?? undefined,
      frequency: frequencyMs ? describeDuration(frequencyMs) : undefined,
    },
    retention: !(retention && isOptedInToRetention)
      ? undefined
      : {
          period: describePeriod(retention),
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
