import { describeDuration } from "../core/duration.js";
import type { Aged } from "../drop-records/record.js";
import { PERIOD, type Retention } from "../table/properties.js";
import { endOfSpan } from "../table/value-time.js";

/** `spared` is old enough, but among the newest that the table keeps. `undated` has no age, so it never expires. */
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
  return from === undefined ? undefined : from + retention.periodMs;
}

/** Whether a partition has expired. `sparedFrom` is the oldest time that the table keeps, which keep-newest.ts finds. */
export function expiryRule(retention: Retention, now: number, sparedFrom = Number.POSITIVE_INFINITY): ExpiryRule {
  return (partition) => {
    const from = ageCountsFrom(retention, partition);
    if (from === undefined) return "undated";
    if (!(now - from > retention.periodMs)) return "fresh";
    return from >= sparedFrom ? "spared" : "expired";
  };
}

export function describeRule({ periodMs, timestamp }: Retention): string {
  return `${PERIOD}=${describeDuration(periodMs)}, counted from ${timestamp ? "the end of its timestamp" : "its creation"}`;
}

/** How long a partition that has come back takes to expire again. If it ages from its creation, that is a whole period. */
export function comebackTime(retention: Retention | undefined): number {
  return retention && !retention.timestamp ? retention.periodMs : 0;
}
