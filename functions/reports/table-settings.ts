import type { TableRules } from "../assess/rules.js";
import { describeDuration } from "../core/duration.js";
import { FOREVER } from "../policy/rule.js";
import { describePeriod } from "../table/period.js";
import type { Mode } from "../table/properties.js";

/** A table's effective settings, as `status` and `doctor` show them. */
export interface TableSettings {
  root?: string;
  layout: "key=value" | "template";
  /** Absent unless the table has opted in. */
  discovery?: { mode: Mode; readyMarker?: string; quietFor?: string; frequency?: string };
  freshness?: string;
  retention?: {
    period: string;
    ageFrom: "creation" | "values";
    keepNewest: number;
    asksForPurge: boolean;
    /** If `period` comes from the policy: the table's own period, when that differs. Both periods must have passed. */
    ownPeriod?: string;
  };
  /** Set if the policy's rule says `retain: forever`. */
  keepsForever?: true;
}

export function settingsOf({ table, isOptedIn, isOptedInToRetention, policyRule }: TableRules): TableSettings {
  const {
    mode = "SYNC",
    readyMarker,
    rootMarker,
    quietMs,
    freshnessMs,
    frequencyMs,
    retention,
    purges,
  } = table.properties;
  const where: TableSettings = {
    root: (table.layout?.root ?? table.location)?.uri,
    layout: table.layout?.isTemplate ? "template" : "key=value",
  };
  if (!isOptedIn) return where;
  const ownPeriod = retention?.also && describePeriod(retention.also);
  return {
    ...where,
    ...(policyRule?.retain === FOREVER && { keepsForever: true }),
    discovery: {
      mode,
      readyMarker: rootMarker ? `/${rootMarker}` : (readyMarker ?? undefined),
      quietFor: quietMs ? describeDuration(quietMs) : undefined,
      frequency: frequencyMs ? describeDuration(frequencyMs) : undefined,
    },
    freshness: freshnessMs ? describeDuration(freshnessMs) : undefined,
    retention: !(retention && isOptedInToRetention)
      ? undefined
      : {
          period: describePeriod(retention),
          ageFrom: retention.timestamp ? "values" : "creation",
          keepNewest: retention.keepNewest,
          asksForPurge: purges,
          ownPeriod: ownPeriod === describePeriod(retention) ? undefined : ownPeriod,
        },
  };
}

export function describeSettings({ layout, discovery, freshness, retention, keepsForever }: TableSettings): string {
  if (!discovery) return "not opted in";
  return [
    discovery.mode,
    layout === "template" && "template",
    discovery.readyMarker && `after ${discovery.readyMarker}`,
    discovery.quietFor && `after ${discovery.quietFor} of quiet`,
    freshness && `late after ${freshness}`,
    discovery.frequency && `every ${discovery.frequency}`,
    retention && `keep ${retention.period} by ${retention.ageFrom}`,
    retention?.ownPeriod && `also the table's own ${retention.ownPeriod}`,
    keepsForever && "keep forever",
    retention?.keepNewest && `newest ${retention.keepNewest}`,
    retention?.asksForPurge && "purge",
  ]
    .filter(Boolean)
    .join(", ");
}
