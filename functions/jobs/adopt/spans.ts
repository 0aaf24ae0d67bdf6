/**
 * Infers how long each value lasts from the steps between values. Dates that are all Mondays may each stand for a week.
 */

import { valuesKey } from "../../aws/partitions.js";
import { DAY, HOUR, MINUTE, SECOND } from "../../core/duration.js";
import { groupBy } from "../../core/group-by.js";
import type { PropertyValues } from "../../table/parameters.js";
import type { Table } from "../../table/table.js";
import { readTimeZone } from "../../table/time-zone.js";
import { endOfSpan, keysIn, startOfSpan, type Timestamp } from "../../table/value-time.js";
import type { Comparison } from "./comparison.js";

/**
 * Whether each series, such as each region, has regular steps. Weeks that begin on different days show none when taken
 * together.
 */
export function stepsInEverySeries(timestamp: Timestamp, comparison: Comparison): boolean {
  const used = keysIn(timestamp);
  const series = groupBy(partitionsIn(comparison), ({ values }) =>
    valuesKey(values.filter((_, at) => !used.includes(at))),
  );
  const long = [...series.values()].filter(({ length }) => length >= 3);
  return long.length > 0 && long.every((some) => stepBetween(spansOf(timestamp, some)));
}

export function* partitionsIn({ registered, fresh, notReady }: Comparison): Generator<{ values: string[] }> {
  for (const all of [registered, fresh, notReady]) for (const { values } of all) yield { values };
}

/** The length in days of each distinct time that a table's values name, by its start. */
export function spansOf(timestamp: Timestamp, partitions: Iterable<{ values: string[] }>): Map<number, number> {
  const inUtc = { ...timestamp, zone: readTimeZone("UTC") };
  const days = new Map<number, number>();
  for (const { values } of partitions) {
    const start = startOfSpan(inUtc, values);
    if (start !== undefined && !days.has(start)) days.set(start, ((endOfSpan(inUtc, values) ?? 0) - start) / DAY);
  }
  return days;
}

/**
 * The usual step from one value to the next, in milliseconds, if the steps are regular and longer than each value's own
 * span.
 */
export function stepBetween(spans: Map<number, number>): number | undefined {
  const starts = [...spans.keys()].sort((a, b) => a - b);
  const steps = starts.slice(1).map((start, at) => start - (starts[at] as number));
  const median = steps.toSorted((a, b) => a - b)[(steps.length - 1) >> 1] ?? 0;
  // Thirds of a month differ by a day or two, and a feed may pause or run twice.
  const usual = steps.filter((step) => Math.abs(step - median) <= median / 5);
  const step = usual.reduce((longest, each) => Math.max(longest, each), 0);
  const isRegular = usual.length >= 2 && usual.length >= 0.75 * steps.length;
  const isLonger = [...spans.values()].every((days) => median >= 1.5 * days * DAY);
  return isRegular && isLonger ? step : undefined;
}

/**
 * Suggests the projection interval that gives each value the span up to the next value, if the table has no interval
 * yet.
 */
export function suggestSpan(table: Table, timestamp: Timestamp | undefined, comparison: Comparison): PropertyValues {
  if (!timestamp || table.isProjected) return {};
  const used = keysIn(timestamp);
  if (used.some((at) => timestamp.projections[at]?.interval)) return {};
  const spans = spansOf(timestamp, partitionsIn(comparison));
  const step = unitBetween(spans) ? undefined : stepBetween(spans);
  if (!step) return {};
  const [unit, ms] = STEP_UNITS.find(([, size]) => step % size === 0) ?? ["SECONDS", SECOND];
  const name = `projection.${timestamp.keys[used.at(-1) ?? 0]?.name}.interval`;
  return { [name]: String(Math.ceil(step / ms)), [`${name}.unit`]: unit };
}

const STEP_UNITS = [
  ["DAYS", DAY],
  ["HOURS", HOUR],
  ["MINUTES", MINUTE],
] as const;

/**
 * The calendar unit that separates all the dates, if any: `WEEKS` for dates that are all Mondays. Such dates may be
 * one-day snapshots or stand for the whole unit, so a person must decide. `days` is the result of `spansOf`.
 */
export function unitBetween(days: Map<number, number>): "QUARTERS" | "MONTHS" | "WEEKS" | undefined {
  const all = [...days.keys()].sort((a, b) => a - b).map((at) => new Date(at));
  // A feed can begin on any day, so the first date is left out if there are enough others.
  const dates = all.length > 3 ? all.slice(1) : all;
  const [first] = dates;
  const longest = [...days.values()].reduce((most, each) => Math.max(most, each), 0);
  if (!first || dates.length < 2) return undefined;
  const isEveryThird = dates.length >= 3 && dates.every((at) => (at.getUTCMonth() - first.getUTCMonth()) % 3 === 0);
  if (longest >= 28 && longest <= 31) {
    // Months that run only from 1 to 4, in more than one year, may be the numbers of quarters.
    const isOneToFour =
      all.every((at) => at.getUTCMonth() < 4) && all.at(-1)?.getUTCFullYear() !== all[0]?.getUTCFullYear();
    return isEveryThird || (isOneToFour && all.length >= 3) ? "QUARTERS" : undefined;
  }
  if (longest > 1) return undefined;
  if (dates.every((at) => Number(at) % DAY === 0 && at.getUTCDate() === 1)) return isEveryThird ? "QUARTERS" : "MONTHS";
  return dates.length >= 3 && dates.every((at) => (Number(at) - Number(first)) % (7 * DAY) === 0) ? "WEEKS" : undefined;
}
