/** How long a table keeps a partition. A policy's period can be in calendar months, whose length varies. */

import { describeDuration, MINUTE, readDuration } from "../core/duration.js";
import { InputError, quoted } from "../core/errors.js";
import { tidy } from "../core/typed-text.js";
import { latestInstant } from "./time-zone.js";
import type { Timestamp } from "./value-time.js";

export interface Period {
  /** For a period that goes by the calendar, the shortest that it can be. */
  periodMs: number;
  /** Set if the period goes by the calendar. A year is 12 months. */
  months?: number;
}

/** A period, together with how a partition's age is counted and how many of the newest timestamps never expire. */
export interface Retention extends Period {
  /** Absent when age counts from the partition's creation. */
  timestamp?: Timestamp;
  keepNewest: number;
  /** The policy's rule that the period comes from. */
  rule?: string;
  /** How many of `keepNewest` that rule itself asks for. The table may ask for more. */
  ruleKeepsNewest?: number;
  /**
   * Set if the rule also supplies the timestamp, and lacks `trust-timestamp`: nobody has checked that it fits this
   * table.
   */
  isUnchecked?: boolean;
  /** The table's own retention beside the rule's. A partition expires only when both have expired it. */
  also?: Retention;
}

/** The retentions that must all have expired a partition. */
export function partsOf(retention: Retention): Retention[] {
  return retention.also ? [retention, retention.also] : [retention];
}

/** When a period ends that starts at `from`. */
export function periodEnd(
  { periodMs, months, timestamp }: Period & Pick<Retention, "timestamp">,
  from: number,
): number {
  if (!months || !Number.isFinite(from)) return from + periodMs;
  const zone = timestamp?.zone ?? (() => 0);
  return latestInstant(addMonths(from + zone(from) * MINUTE, months), zone);
}

/** When a period starts that ends at `to`. */
export function periodStart({ periodMs, months }: Period, to: number): number {
  return months ? addMonths(to, -months) : to - periodMs;
}

/** How long the longest of a table's periods lasts if it starts at `from`. */
export function longestPeriodMs(retention: Retention | undefined, from: number): number {
  if (!retention || !Number.isFinite(from)) return 0;
  return Math.max(...partsOf(retention).map((part) => periodEnd(part, from) - from));
}

/** If the resulting month lacks the day, as with 31 April, the result is the end of that month. */
function addMonths(wall: number, months: number): number {
  const date = new Date(wall);
  const endOfMonth = Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + months + 1);
  return Math.min(date.setUTCMonth(date.getUTCMonth() + months), endOfMonth);
}

/** The lengths that a period can have, which are several if it goes by the calendar. */
export function possibleLengths({ periodMs, months }: Period): number[] {
  if (!months) return [periodMs];
  // Starting in each month of four years covers every month length, and a leap year.
  return Array.from({ length: 48 }, (_, month) => Date.UTC(2001, month + months) - Date.UTC(2001, month));
}

const MOST_MONTHS = 12_000;

/** Reads a policy's `retain`. No unit is guessed, since a period that is too short deletes data. */
export function readPolicyPeriod(typed: string): Period {
  const [, digits = "0", unit = ""] = /^(\d+)\s*([a-z]+)$/.exec(tidy(typed).toLowerCase()) ?? [];
  const count = Number(digits);
  const months = /^mo(?:nths?)?$/.test(unit) ? count : /^y(?:rs?|ears?)?$/.test(unit) ? 12 * count : 0;
  if (months > MOST_MONTHS || !Number.isSafeInteger(count))
    throw new InputError(`${quoted(typed)} is too long. Write forever.`);
  if (months > 0) return { months, periodMs: Math.min(...possibleLengths({ periodMs: 0, months })) };
  if (count > 0 && /^w(?:eeks?)?$/.test(unit)) return { periodMs: readDuration(`${7 * count}d`) };
  if (count > 0 && /^(?:[dhs]|(?:day|hour|min|minute|sec|second)s?)$/.test(unit))
    return { periodMs: readDuration(typed) };
  if (unit === "m")
    throw new InputError(`${quoted(typed)} could mean months or minutes. Write ${count}mo, or ${count}min.`);
  throw new InputError(
    `${quoted(typed)} is not a period. Write a whole number above zero with its unit, such as 12h, 90d, 2w, 6mo or 7y, or write forever.`,
  );
}

export function describePeriod({ periodMs, months }: Period): string {
  if (!months) return describeDuration(periodMs);
  return months % 12 === 0 ? `${months / 12}y` : `${months}mo`;
}

/** Where a period is set, for a remedy that tells someone to change it. */
export function periodSetting({ rule }: Pick<Retention, "rule">): string {
  return rule === undefined ? "partition.retention.period" : `retain in the policy's rule ${quoted(rule)}`;
}
