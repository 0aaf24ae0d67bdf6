/** What a partition key's name says of its values. A name alone never lets a partition expire sooner. */

import type { Length } from "./date-format.js";
import type { PartitionKey } from "./partition-key.js";
import { isTime } from "./partition-key.js";

/** The places in a date that is written year first. */
export const PLACE = { year: 0, month: 1, day: 2, hour: 3, minute: 4, second: 5 } as const;

type Unit = keyof typeof PLACE | "week" | "quarter" | "half";

/**
 * The units that a key's name can stand for. `words` are a unit's abbreviations, and `m` and `mm` name a month as often
 * as a minute. A name that matches `sign` has values that last `length`. The first match counts, so `year_month` is a
 * month and `week_start_day` is a week.
 */
const UNITS: { unit: Unit; words: string[]; sign?: RegExp; length?: Length }[] = [
  { unit: "week", words: ["w", "ww", "woy", "yw"], sign: /week|(?:^|_)wk(?:_|$)/, length: { unit: 2, count: 7 } },
  {
    unit: "month",
    words: ["mon", "mo", "m", "mm"],
    sign: /month|(?:^|_)(?:mon|mth|ym|yyyymm)(?:_|$)/,
    length: { unit: 1, count: 1 },
  },
  { unit: "quarter", words: ["q", "qq", "yq"], sign: /quarter|(?:^|_)qtr(?:_|$)/, length: { unit: 1, count: 3 } },
  { unit: "half", words: [], sign: /half_?year|semester/, length: { unit: 1, count: 6 } },
  {
    unit: "year",
    words: ["yr", "y", "yy", "yyyy"],
    sign: /year|annual|(?:^|_)(?:yr|fy)(?:_|$)/,
    length: { unit: 0, count: 1 },
  },
  { unit: "hour", words: ["hr", "h", "hh"], sign: /hour/, length: { unit: 3, count: 1 } },
  { unit: "day", words: ["d", "dd"], sign: /day|daily/, length: { unit: 2, count: 1 } },
  { unit: "minute", words: ["min", "mi", "m", "mm"] },
  { unit: "second", words: ["sec", "ss"] },
];

function unitsAmong(words: string[]): Unit[] {
  return UNITS.filter((it) => words.some((word) => word === it.unit || it.words.includes(word))).map(
    ({ unit }) => unit,
  );
}

const placesAmong = (units: Unit[]): number[] =>
  units.flatMap((unit) => (unit in PLACE ? PLACE[unit as keyof typeof PLACE] : []));

/** Names such as `year_month_day` and `day_of_year` stand for a day, although they mention larger units. */
const BEFORE_DAY = /year_?(?:month_?)?(?=day|doy)|^day_?of_?year/;

const namedLengths = new Map<string, Length | undefined>();

/** How long the values of a key with this name last, at the least. */
export function lengthNamed(name: string): Length | undefined {
  if (!namedLengths.has(name))
    namedLengths.set(name, UNITS.find(({ sign }) => sign?.test(name.replace(BEFORE_DAY, "")))?.length);
  return namedLengths.get(name);
}

/** The part of a year, other than a month, that a key with this name may stand for. Half a year counts as a quarter. */
export function unitNamed(name: string): "week" | "quarter" | "day" | undefined {
  const named = unitsAmong(name.split("_"));
  const has = (unit: Unit): unknown => named.includes(unit) || UNITS.find((it) => it.unit === unit)?.sign?.test(name);
  if (has("week")) return "week";
  if (has("quarter") || has("half") || name.includes("half")) return "quarter";
  return /^(?:d|dd|day|doy|jday)$|day_?of|julian/.test(name) ? "day" : undefined;
}

/**
 * The places in a date that any word of the name fits; undefined if no word is a unit. A week or a quarter has no
 * place.
 */
export function placesNamed(name: string): number[] | undefined {
  if ((unitNamed(name) ?? "day") !== "day") return [];
  const places = placesAmong(unitsAmong(name.split(/[^a-z]+/)));
  return places.length > 0 ? places : undefined;
}

/** The place, from the year to the hour, that the name's last word stands for; otherwise -1. */
export function placeNamed({ name }: PartitionKey): number {
  return placesAmong(unitsAmong(name.split("_").slice(-1))).find((place) => place <= PLACE.hour) ?? -1;
}

/** Whether a key's type or name suggests that its values are times, as with `dt` and `created_at`. */
export function soundsDated(key: PartitionKey): boolean {
  const named = /(?:^|_)(?:dt|ds|ts|at|ym|ymd|epoch|period|week)(?:$|_)|(?:^|_)date|date$|time(?:stamp)?$|month$|yyyy/;
  return isTime(key) || placeNamed(key) >= 0 || named.test(key.name);
}

/** Names that say when data arrived, and nothing else. */
export const OF_ARRIVAL =
  /^(?:(?:ingest|ingestion|load|arrival|partition|p)_?)?(?:dt|ds|date|datehour|ymd|yyyymmdd|year|month|day|hour|minute|y|m|d|h|yyyy|mm|dd|hh)$/;

/** Dates of the things that the rows describe, which say nothing of how old the rows are. */
export const NO_AGE =
  /birth|born|model|vintage|found(?:ed|ing)|manufactur|hire|expir|matur|cohort|(?:^|_)(?:dob|yob|due|built|release)(?:_|$)/;

/** Names of years that may not follow the calendar, so that their dates may mislead. */
export const FISCAL = /fiscal|academic|(?:^|_)fy(?:_|$)/;
