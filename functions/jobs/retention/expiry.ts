import { describeDuration } from "../../core/duration.js";
import type { Aged } from "../../drop-records/record.js";
import { PERIOD, type Retention } from "../../table/properties.js";
import { endOfSpan } from "../../table/value-time.js";

export type { Aged };

/** `spared` is old enough, but among the newest that the table keeps. `undated` has no age, so it never expires. */
export type Verdict = "expired" | "fresh" | "spared" | "undated";
export type ExpiryRule = (partition: Aged) => Verdict;

export function ageCountsFrom({ timestamp }: Retention, partition: Aged): number | undefined {
  return timestamp ? endOfSpan(timestamp, partition.values, partition.location) : partition.createdAt;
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
