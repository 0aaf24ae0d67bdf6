/** Decides when a partition expires, from the table's period and the partition's values or creation time. */
import { quoted } from "../core/errors.js";
import type { Aged } from "../drop-records/record.js";
import type { Retention } from "../table/period.js";
import { describePeriod, partsOf, periodEnd } from "../table/period.js";
import { PERIOD } from "../table/properties.js";
import { endOfSpan } from "../table/value-time.js";

/**
 * A `spared` partition is past the period, but is among the newest, which `keep-newest` keeps. An `undated` partition
 * has no age, so it never expires.
 */
export type AgeVerdict = "expired" | "fresh" | "spared" | "undated";
export interface ExpiryRule {
  (partition: Aged): AgeVerdict;
  /** Set if `keep-newest` found too few timestamps with data, and so spares every partition. */
  sparesAll?: boolean;
}

export function ageCountsFrom({ timestamp }: Retention, partition: Aged): number | undefined {
  return timestamp ? endOfSpan(timestamp, partition.values, partition.location) : partition.createdAt;
}

/** The last moment at which the partition is within its period. Undefined if it has no age. */
export function expiresAt(retention: Retention, partition: Aged): number | undefined {
  const from = ageCountsFrom(retention, partition);
  return from === undefined ? undefined : lastMoment(retention, partition, from);
}

/** If a table has its own period beside a rule's (`also`), the period that ends later counts. */
function lastMoment(retention: Retention, partition: Aged, from: number): number | undefined {
  if (!retention.also) return periodEnd(retention, from);
  const own = expiresAt(retention.also, partition);
  return own === undefined ? undefined : Math.max(own, periodEnd(retention, from));
}

/** Makes the test for whether a partition has expired. `sparedFrom` is the oldest time that `keep-newest` keeps. */
export function expiryRule(retention: Retention, now: number, sparedFrom = Number.POSITIVE_INFINITY): ExpiryRule {
  return (partition) => {
    const from = ageCountsFrom(retention, partition);
    const end = from === undefined ? undefined : lastMoment(retention, partition, from);
    if (from === undefined || end === undefined) return "undated";
    if (!(now > end)) return "fresh";
    return from >= sparedFrom ? "spared" : "expired";
  };
}

export function describeRule(retention: Retention): string {
  const describe = ({ rule, timestamp, ...period }: Retention): string => {
    const setting = rule === undefined ? `${PERIOD}=` : `the policy's rule ${quoted(rule)}, retain: `;
    return `${setting}${describePeriod(period)}, counted from ${timestamp ? "the end of its timestamp" : "its creation"}`;
  };
  return partsOf(retention).map(describe).join("; and ");
}

/**
 * How long a restored or revived partition takes to expire again. That is a whole period if age counts from creation,
 * and no time if age counts from the partition's values.
 */
export function comebackTime(retention: Retention | undefined): number {
  return Math.max(0, ...(retention ? partsOf(retention) : []).map((it) => (it.timestamp ? 0 : it.periodMs)));
}
