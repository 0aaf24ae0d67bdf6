/** Decides whether a table's feed has stopped, by its `tablekeeper.freshness`. Everything here is pure. */

import type { Aged } from "../drop-records/record.js";
import type { Newest } from "../state/last-run.js";
import type { Table } from "../table/table.js";
import { endOfSpan, startOfSpan } from "../table/value-time.js";

/**
 * The time from which a partition's freshness counts: the end of its span or, without a timestamp, its creation. A
 * partition whose span has not begun has none, so a date in the future cannot hide a dead feed.
 */
export function freshnessOf({ properties: { timestamp } }: Table, partition: Aged, now: number): number | undefined {
  if (!timestamp) return partition.createdAt ?? now;
  const end = endOfSpan(timestamp, partition.values, partition.location);
  return end !== undefined && end > now && (startOfSpan(timestamp, partition.values) ?? 0) > now ? undefined : end;
}

/**
 * When the table becomes late unless newer data comes. A table that has never had data counts from its creation.
 * Undefined if the table sets no freshness, or if `newest` is not known yet.
 */
export function lateFrom(
  { properties: { freshnessMs }, createdAt = 0 }: Table,
  newest: Newest | undefined,
): number | undefined {
  return freshnessMs && newest ? (newest.partition?.at ?? createdAt) + freshnessMs : undefined;
}
