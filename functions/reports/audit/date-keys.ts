import type { PartitionKey } from "../../table/partition-key.js";

/** What a key's name says of it. A name alone decides nothing: the values must bear it out. */
const UNITS = [
  { name: /(?:^|_)(?:year|yyyy|yr|y)$/, least: 1970, most: 2100 },
  { name: /(?:^|_)(?:month|mm|mon|mo|m)$/, least: 1, most: 12 },
  { name: /(?:^|_)(?:day|dd|d)$/, least: 1, most: 31 },
  { name: /(?:^|_)(?:hour|hh|hr|h)$/, least: 0, most: 23 },
];
export const [YEAR, HOUR] = [0, 3];

/** 0 for a key named like a year, and so on to 3 for an hour. -1 for any other. */
export function unitOf({ name }: PartitionKey): number {
  return UNITS.findIndex((unit) => unit.name.test(name));
}

export function fitsUnit(unit: number, value: string): boolean {
  const { least = 0, most = -1 } = UNITS[unit] ?? {};
  return /^\d{1,4}$/.test(value) && Number(value) >= least && Number(value) <= most;
}

export function soundsDated(key: PartitionKey): boolean {
  const named = /(?:^|_)(?:dt|ds|ts|at|ym|ymd|epoch|period|week)(?:$|_)|(?:^|_)date|date$|time(?:stamp)?$|month$|yyyy/;
  return /^(?:date|timestamp)/.test(key.type) || unitOf(key) >= 0 || named.test(key.name);
}

/** Placeholders such as 1900-01-01 and 1970-01-01 read as dates, and would expire at once. */
export const EARLIEST = Date.UTC(1990, 0);

/** At least this share of a table's folders or values must fit a suggestion. The rest are reported, or never expire. */
export const LEAST_FIT = 0.9;

/** One answer that the table's real folders bear out, or the several that they cannot tell apart, or neither. */
export interface Suggestion {
  properties?: Record<string, string>;
  rivals?: Record<string, string>[];
}

export function soleOf(candidates: Record<string, string>[]): Suggestion {
  return candidates.length > 1 ? { rivals: candidates } : { properties: candidates[0] };
}
