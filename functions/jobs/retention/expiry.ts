import { describeDuration } from "../../core/duration.js";
import type { Aged } from "../../drop-records/record.js";
import { PERIOD, type Retention } from "../../table/properties.js";
import { endOfSpan, type Timestamp, textOf } from "../../table/value-time.js";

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

/** Finds the values that contradict a table's format: those that look like a partition's own, and name no date. */
export class Contradictions {
  private readonly byShape = new Map<string, string>();

  constructor(private readonly timestamp: Timestamp | undefined) {}

  noteUndated(values: string[]): void {
    const text = this.timestamp && textOf(this.timestamp, values);
    if (text !== undefined && this.byShape.size < MOST_SHAPES) this.byShape.set(shapeOf(text), text);
  }

  /** Under `MM-dd-yyyy`, the value `28-12-2025` contradicts `01-12-2025`, and the value `latest` does not. */
  exampleAgainst(values: string[]): string | undefined {
    return this.timestamp && this.byShape.get(shapeOf(textOf(this.timestamp, values)));
  }
}

const MOST_SHAPES = 100_000;

const shapeOf = (text: string): string => text.replace(/\d+/g, "0");
