import { InputError, quoted } from "./errors.js";
import { atMost, tidy } from "./typed-text.js";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Hive's units: the exact short form, or anything that starts with the long one. */
const UNITS: [short: string, long: string, ms: number][] = [
  ["ns", "nsec", 1e-6],
  ["us", "usec", 1e-3],
  ["ms", "msec", 1],
  ["s", "sec", SECOND],
  ["m", "min", MINUTE],
  ["h", "hour", HOUR],
  ["d", "day", DAY],
];

/**
 * Longer than any retention period, and short enough that adding it to a date, or taking it away, gives a valid date.
 */
const LONGEST = 3_000_000 * DAY;
const LONGEST_TEXT = 64;

/** Reads a duration as Hive does, in milliseconds, rounded down to whole seconds as Hive's are. */
export function readDuration(text: string): number {
  atMost(LONGEST_TEXT, tidy(text), "Write a duration as a whole number and its unit, such as 30d.");
  const [, digits, typedUnit] = /^(\d+)\s*([a-z]*)$/.exec(tidy(text).toLowerCase()) ?? [];
  const unit = typedUnit || "s";
  const scale = UNITS.find(([short, long]) => unit === short || unit.startsWith(long))?.[2];
  if (digits === undefined || scale === undefined) {
    throw new InputError(`${quoted(text)} is not a duration. Use a whole number and s, m, h or d, such as 30d.`);
  }
  const ms = Number(digits) * scale;
  if (ms > LONGEST) throw new InputError(`${quoted(text)} is too long. Use at most ${describeDuration(LONGEST)}.`);
  return Math.floor(ms / SECOND) * SECOND;
}

/**
 * Whether a person may have meant something longer than Hive reads. Hive reads `90` as seconds and `24M` as minutes,
 * where days and months are likelier. A capital M is in doubt up to a day, because `84M` would be seven years.
 */
export function isAmbiguousDuration(typed: string, ms: number): boolean {
  return /^\d+$/.test(typed) || (/^\d+\s*m$/i.test(typed) && ms < (typed.endsWith("M") ? DAY : HOUR));
}

/** Writes a duration exactly, in the largest unit that divides it: `2d`, but `49h`. */
export function describeDuration(ms: number): string {
  const [short, , scale] = UNITS.findLast(([, , size]) => ms >= size && ms % size === 0) ?? ["s", "", SECOND];
  return `${ms / scale}${short}`;
}

export function isoTime(epochMs: number): string {
  return new Date(epochMs).toISOString().replace(".000Z", "Z");
}

/** A time, or how long ago. */
export type Moment = { at: number } | { agoMs: number };

/**
 * Writes a duration as people say an age, rounded down to the largest unit that fits into it twice. So 36 hours are
 * `36h`, and 80 hours are `3d`.
 */
export function roughly(ms: number): string {
  const [unit, size] = Object.entries({ d: DAY, h: HOUR, m: MINUTE }).find(([, each]) => ms >= 2 * each) ?? [
    "s",
    SECOND,
  ];
  return `${Math.floor(Math.max(0, ms) / size)}${unit}`;
}

/**
 * Reads a duration that must have a unit and be above zero. Hive would read a bare `30` as seconds, which few people
 * mean.
 */
export function readDurationWithUnit(text: string): number {
  const ms = readDuration(text);
  if (ms > 0 && !/^\d+$/.test(tidy(text))) return ms;
  throw new InputError(
    `${quoted(text)} is not a clear duration. Give a number above zero and its unit, such as 15min or 30h.`,
  );
}
