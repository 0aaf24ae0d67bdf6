/**
 * Checks whether a timestamp really shows the age of a partition's data. Values that are valid dates may be birthdays,
 * or may each stand for a whole week.
 */

import { toleratedLateness, USUAL_LATENESS } from "../../assess/contradictions.js";
import { DAY } from "../../core/duration.js";
import type { Reason } from "../../core/reason.js";
import { FISCAL, NO_AGE, OF_ARRIVAL, PLACE, placeNamed, unitNamed } from "../../table/key-names.js";
import type { PropertyValues } from "../../table/parameters.js";
import type { PartitionKey } from "../../table/partition-key.js";
import type { Table } from "../../table/table.js";
import { endOfSpan, keysIn, startOfSpan, type Timestamp } from "../../table/value-time.js";
import type { Comparison } from "./comparison.js";
import type { Examination } from "./examination.js";
import { needs } from "./reasons.js";
import { partitionsIn, spansOf, stepBetween, stepsInEverySeries, unitBetween } from "./spans.js";
import { timestampOf } from "./suggest-timestamp.js";
import { EARLIEST, LEAST_FIT } from "./suggestion.js";

/** Why a person must confirm the suggested timestamp. A timestamp that the table already has is its owner's choice. */
export function whyDoubted(
  table: Table,
  { timestamp: { properties }, suggested, prospect }: Examination,
): Reason | undefined {
  const timestamp = properties && timestampOf(table, suggested);
  if (!properties || !timestamp) return undefined;
  const names = keysIn(timestamp).map((at) => timestamp.keys[at]?.name ?? "");
  const key = names.find((name) => NO_AGE.test(name));
  if (key) return needs.datesAreNoAge({ properties, key });
  if (names.some((name) => FISCAL.test(name))) return needs.datesMayMislead({ properties, sign: "fiscal" });
  return whySpanDoubted(timestamp, prospect, properties);
}

/**
 * Why each value may stand for a longer time than the timestamp reads, as dates that are all Mondays may stand for
 * weeks. `properties` are the suggested properties, if the timestamp is not the table's own yet.
 */
function whySpanDoubted(
  timestamp: Timestamp,
  comparison: Comparison,
  properties: PropertyValues = {},
): Reason | undefined {
  const used = keysIn(timestamp);
  if (used.some((at) => timestamp.projections[at]?.interval)) return undefined;
  const spans = spansOf(timestamp, partitionsIn(comparison));
  const unit = unitBetween(spans);
  // Regular steps are left without an interval only where adopt may not set one, as on a projected table.
  if (!unit)
    return stepsInEverySeries(timestamp, comparison) || stepBetween(spans)
      ? needs.datesMayMislead({ properties, sign: "steps" })
      : undefined;
  if (unit === "QUARTERS" || used.length > 1) return needs.datesMayMislead({ properties, sign: unit });
  return needs.datesMayLastLonger({ key: timestamp.keys[used[0] ?? 0]?.name ?? "", unit });
}

/**
 * A copy or a backfill writes many dates in one day. This many dates, each written on a different day, show a live
 * feed.
 */
const FEWEST_OF_A_FEED = 3;

/**
 * Why data should not be purged by a timestamp: the files' own times contradict the dates, or the span of a date is in
 * doubt.
 */
export function whyUnfitToPurgeBy(
  timestamp: Timestamp,
  periodMs: number,
  { prospect: comparison, now }: Examination,
): Reason | undefined {
  const keys = keysIn(timestamp).map((at) => timestamp.keys[at] as PartitionKey);
  // Names such as `dt` and `load_date` say when the data arrived. A `year` alone does not: it may be a film's year.
  const isOfArrival =
    keys.every(({ name }) => OF_ARRIVAL.test(name)) && keys.some((key) => placeNamed(key) !== PLACE.year);
  const lateness = isOfArrival ? toleratedLateness(periodMs) : USUAL_LATENESS;
  const dated = Array.from(comparison.contents.homes(), ({ directory: { values, path }, lastWrite }) => {
    const [start, end] = [startOfSpan(timestamp, values), endOfSpan(timestamp, values)];
    if (start === undefined || end === undefined) return [];
    return [{ path, end, lastWrite, agrees: lastWrite >= start - USUAL_LATENESS && lastWrite <= end + lateness }];
  }).flat();
  const disagreeing = dated.filter(({ agrees }) => !agrees);
  const placeholder = disagreeing.find(({ end }) => end < EARLIEST);
  // A few folders may have been rewritten, but not so recently that a purge would delete files that are within the
  // period.
  const endangered = disagreeing.filter(({ end, lastWrite }) => lastWrite > end && now - lastWrite < periodMs);
  const isBorneOut =
    dated.length > 0 && endangered.length === 0 && dated.length - disagreeing.length >= dated.length * LEAST_FIT;
  const days = (some: typeof dated, time: "lastWrite" | "end"): number =>
    new Set(some.map((it) => Math.floor(it[time] / DAY))).size;
  const daysWritten = days(disagreeing, "lastWrite");
  const isFeed =
    days(endangered, "lastWrite") >= FEWEST_OF_A_FEED ||
    (daysWritten >= FEWEST_OF_A_FEED && 2 * daysWritten > days(disagreeing, "end"));
  // A copy gives old data new file times. So under arrival dates, files that disagree are excused, unless they were
  // written day after day, as a live feed writes them.
  const mayBeCopied = isOfArrival && !isFeed;
  if (placeholder || !(isBorneOut || mayBeCopied))
    return needs.filesDisagree({
      keys: keys.map(({ name }) => name),
      example: placeholder ?? endangered[0] ?? disagreeing[0],
    });
  return whySpanDoubted(timestamp, comparison);
}

const DAYS_IN = { quarter: 92, week: 7, day: 1 };

/** Warns of a timestamp that stands for a week or more, and leaves out a key that divides that time further. */
export function whyCoarse(timestamp: Timestamp | undefined, comparison: Comparison): Reason | undefined {
  if (!timestamp) return undefined;
  let dated: string[] = [];
  for ({ values: dated } of partitionsIn(comparison)) if (endOfSpan(timestamp, dated) !== undefined) break;
  const days = ((endOfSpan(timestamp, dated) ?? 0) - (startOfSpan(timestamp, dated) ?? 0)) / DAY;
  const finer = timestamp.keys.find((key, at) => {
    const unit = unitNamed(key.name);
    const length = unit ? DAYS_IN[unit] : [366, 31, 1][placeNamed(key)];
    return length !== undefined && length * 2 < days && !keysIn(timestamp).includes(at);
  });
  return finer && needs.coarseTimestamp({ key: finer.name, days: Math.round(days) });
}

const LIKE_A_DATE = /^(?:(?:19|20)\d\d[-/.]?(?:0[1-9]|1[0-2])(?:$|\D|[0-3]\d)|\d\d[-/.]\d\d[-/.](?:19|20)\d\d)/;

/** A value that looks like a date, in a table for which no timestamp fits. */
export function dateAmong(comparison: Comparison): string | undefined {
  for (const { values } of partitionsIn(comparison)) {
    const date = values.find((value) => LIKE_A_DATE.test(value));
    if (date) return date;
  }
  return undefined;
}
