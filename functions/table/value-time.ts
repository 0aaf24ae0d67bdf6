/**
 * The span of time that a partition's values stand for: `2026-12` is all of December. A partition's age counts from the
 * end of its span. Values that could mean two different times have no span, and never expire.
 */

import type { Reason } from "../core/reason.js";
import {
  type DateFields,
  type DateFormat,
  fieldsAt,
  isField,
  isRealDate,
  type Length,
  readDate,
  wallTime,
  writeDate,
} from "./date-format.js";
import { readEpoch } from "./format-hints.js";
import { unescapeValue } from "./hive-escape.js";
import { unitNamed } from "./key-names.js";
import type { Filled, Misplaced } from "./misplaced-keys.js";
import { findMisplaced } from "./misplaced-keys.js";
import { isInteger, isTime, type PartitionKey } from "./partition-key.js";
import type { Projection } from "./projection.js";
import { why } from "./reasons.js";
import { lengthsOf, mayLastLonger } from "./span-lengths.js";
import type { TemplatePiece } from "./template.js";
import { latestInstant, type TimeZone } from "./time-zone.js";
import { readTime } from "./typed-values.js";

/** How to read a partition's values as a span of time. */
export interface Timestamp {
  /** The template in `tablekeeper.retention.timestamp`, such as `${year}-${month}`. */
  pieces: TemplatePiece[];
  format?: DateFormat | "epoch-seconds" | "epoch-millis";
  zone: TimeZone;
  keys: PartitionKey[];
  projections: Projection[];
}

interface Span {
  start: DateFields;
  length: Length;
}

/** A dash beside a colon starts an offset, as in `10:00-05`, and must not pass for a separator. */
const TIME = String.raw`(?:[ T/_-](?!\d+(?::\d+-|-\d+:))(\d\d?)(?:[:/-](\d\d?)(?:[:/-](\d\d?)(?:\.\d{1,9})?)?)?)?`;
/** `201112` is left out on purpose: six digits could as well be `yyMMdd` as `yyyyMM`. */
const YEAR_FIRST = [
  new RegExp(String.raw`^(\d{4})(?:[-/._](\d\d?)(?:[-/._](\d\d?)${TIME})?)?$`),
  new RegExp(String.raw`^((?:19|2\d)\d\d)(\d\d)(\d\d)${TIME}$`),
  /^((?:19|2\d)\d\d)(\d\d)(\d\d)[ T_-]?(\d\d)(?:(\d\d)(\d\d)?)?$/,
];

/** The end that is given to an interval which is too long for any date. */
const LATEST = wallTime([10_000]);

/**
 * When the partition's span ends, in epoch milliseconds; undefined if the values do not name a real date with
 * certainty.
 *
 * The catalog stores the folder `2026-12-01` of a `timestamp` key as its midnight. So `location` is needed to see that
 * the partition is a whole day, or that the folder named a time zone and the catalog's value is in UTC.
 */
export function endOfSpan(timestamp: Timestamp, values: string[], location = ""): number | undefined {
  return boundsOf(timestamp, values, location)?.("end");
}

export function startOfSpan(timestamp: Timestamp, values: string[]): number | undefined {
  return boundsOf(timestamp, values, "")?.("start");
}

function boundsOf(
  timestamp: Timestamp,
  values: string[],
  location: string,
): ((bound: "start" | "end") => number) | undefined {
  if (whyUndatable(timestamp)) return undefined;
  const { format } = timestamp;
  const text = timestampText(timestamp, values);
  // A time that ends in Z says itself which zone it is in.
  const endsInZ = !format && /T[\d:.-]+Z$/.test(text.slice(-24));
  const span = format ? readStated(format, text) : readProjected(timestamp, values, endsInZ ? text.slice(0, -1) : text);
  if (!span) return undefined;
  const spelled = spelledTime(timestamp, values, location);
  const isInUtc = endsInZ || typeof format === "string" || spelled?.offset !== undefined;
  const endOf = ({ start, length }: Span): number => {
    const asRead = [length, spanOf(spelled?.fields)?.length ?? length].map((each) => after(start, each));
    if (!mayLastLonger(timestamp, values, length)) return Math.max(...asRead);
    const { fields, lengths } = lengthsOf(
      fill(timestamp, values),
      typeof format === "object" ? format : undefined,
      length,
    );
    return Math.max(...asRead, ...lengths.map((each) => after(start.slice(0, fields), each)));
  };
  return (bound) => {
    const wall = bound === "start" ? wallTime(span.start) : endOf(span);
    return isInUtc ? wall : latestInstant(wall, timestamp.zone);
  };
}

export function misplacedIn(timestamp: Timestamp, values: string[]): Misplaced | undefined {
  return findMisplaced(fill(timestamp, values));
}

function fill(timestamp: Timestamp, values: string[]): Filled[] {
  return timestamp.pieces.map((piece) => {
    if (typeof piece === "string") return { text: piece };
    const share = spanOfKey(timestamp, piece, values[piece] ?? "");
    // Year first, a whole date counts as its units, in whatever order its format has them.
    const text =
      share?.firstUnit === 0 && !timestamp.format
        ? writeDate(share.start, share.start.length)
        : timestampText({ ...timestamp, pieces: [piece] }, values);
    return { text, share, key: timestamp.keys[piece]?.name, projection: timestamp.projections[piece] };
  });
}

export function keysIn({ pieces }: Timestamp): number[] {
  return pieces.filter((piece) => typeof piece === "number");
}

/**
 * Why no partition can be dated. `tablekeeper.retention.format` can replace a projection's bad format, but not its
 * interval.
 */
export function whyUndatable(timestamp: Timestamp): Reason | undefined {
  for (const key of keysIn(timestamp)) {
    const { badInterval, badFormat } = timestamp.projections[key] ?? {};
    if (badInterval) return why.undatedByInterval(badInterval);
    if (badFormat && !timestamp.format) return why.undatedByProjection(badFormat);
  }
  return undefined;
}

function readStated(format: NonNullable<Timestamp["format"]>, text: string): Span | undefined {
  if (typeof format === "string") {
    const at = readEpoch(format, text);
    // An integer's interval counts in the values' own unit, so that is the length.
    const count = format === "epoch-millis" ? 0.001 : 1;
    return at === undefined ? undefined : { start: fieldsAt(at), length: { unit: 5, count } };
  }
  const start = readDate(format, text);
  return start && format.length && { start, length: format.length };
}

/** With no format of its own, a timestamp is read by its keys' projection formats, and beyond those year first. */
function readProjected(timestamp: Timestamp, values: string[], text: string): Span | undefined {
  const { pieces, projections } = timestamp;
  const used = keysIn(timestamp);
  const spans = used.map((key) => spanOfKey(timestamp, key, values[key] ?? ""));
  if (used.some((key, at) => !spans[at] && misleads(projections[key]?.format))) return undefined;
  // If a key stands for a week or a quarter, that whole span counts, even if another key names a day within it.
  const several = spans.find((span) => span && span.length.count > 1);
  if (several) return several;
  const whole = spans.every((span) => span !== undefined) ? joined(spans) : undefined;
  if (whole) return isRealDate(whole.start) ? whole : undefined;
  if (misplacedIn(timestamp, values)) return undefined;
  const [first] = spans;
  // The first key starts the date in its own format, as `dd-MM-yyyy` does. The rest, such as an hour, is appended.
  if (first?.firstUnit === 0 && pieces[0] === used[0] && first.start.length > 1) {
    const rest = timestampText({ ...timestamp, pieces: pieces.slice(1) }, values).replace(/^(?=\d)/, "-");
    return spanOf(readYearFirst(writeDate(first.start, first.start.length) + rest));
  }
  const start = readYearFirst(text);
  return start && !isInDoubt(timestamp, values, start) ? spanOf(start) : undefined;
}

function spanOf(start: DateFields | undefined): Span | undefined {
  return start && { start, length: { unit: start.length - 1, count: 1 } };
}

function spanOfKey({ keys, projections }: Timestamp, at: number, value: string): (Span & DateFormat) | undefined {
  const [key, format] = [keys[at] as PartitionKey, projections[at]?.format];
  if (!format?.length) return undefined;
  // Whatever the folders' format, the catalog holds a date in its own, and an integer without its leading zeros.
  const start = isTime(key)
    ? readTime(value)?.fields.slice(0, format.length.unit + 1)
    : (readDate(format, value) ?? (isInteger(key) ? readDate(format, `0${value}`) : undefined));
  // A date key holds a whole day, even if its folders are hours.
  const length = start && start.length <= format.length.unit ? { unit: start.length - 1, count: 1 } : format.length;
  return start && { ...format, start, length };
}

/** Keys that each have a format may come in any order, so long as together they run from the year down with no gap. */
function joined(spans: (Span & DateFormat)[]): Span | undefined {
  let whole: Span | undefined;
  for (const { firstUnit, start, length } of spans.toSorted((a, b) => a.firstUnit - b.firstUnit)) {
    if (firstUnit !== (whole?.start.length ?? 0)) return undefined;
    whole = { start: [...(whole?.start ?? []), ...start.slice(firstUnit)], length };
  }
  return whole;
}

/** Whether a format's values would be misread year first, as those of `yyyy-dd-MM` and `YYYY-ww` would. */
function misleads(format: DateFormat | undefined): boolean {
  const [first, second] = format?.tokens.filter(isField) ?? [];
  return first?.unit === 0 && second !== undefined && (second.unit !== 1 || second.as !== undefined);
}

/** Whether values that are a valid date when read year first could also mean another date. */
function isInDoubt(timestamp: Timestamp, values: string[], start: DateFields): boolean {
  const { pieces, keys, projections } = timestamp;
  const used = keysIn(timestamp);
  const [first = 0, second] = used;
  // The key whose value is read as the month, or -1. If that key is a week or a quarter, `2021-07` is not July.
  const inMonthsPlace = second !== undefined && values[first]?.length === 4 ? second : start.length === 2 ? first : -1;
  const unit = unitNamed(keys[inMonthsPlace]?.name ?? "");
  if (unit !== undefined && (unit !== "day" || inMonthsPlace === second)) return true;
  if (inMonthsPlace === second && (projections[second]?.range?.most ?? 0) > 12) return true;
  // 2026, 1, 1 and 12 run together look like 12 November.
  const isShort = (piece: TemplatePiece): boolean =>
    typeof piece === "number" && timestampText({ ...timestamp, pieces: [piece] }, values).length === 1;
  if (pieces.some((piece, at) => isShort(piece) && typeof pieces[at - 1] === "number")) return true;
  // From 2030 on, epoch seconds look like an hour in the last century.
  return /^19\d{8}$/.test(values[first] ?? "");
}

/** If the last key is a `timestamp`: its value as the folder spells it, which may be shorter or may name a zone. */
function spelledTime(timestamp: Timestamp, values: string[], location: string): ReturnType<typeof readTime> {
  const last = keysIn(timestamp).at(-1) ?? 0;
  const key = timestamp.keys[last];
  if (!key?.type.startsWith("timestamp")) return undefined;
  const spellings = unescapeValue(location).match(/\d{4}-\d\d?-\d\d?[^/]*/g) ?? [];
  const spelled = spellings.find((text) => key.compareAs(text) === key.compareAs(values[last] ?? ""));
  return readTime(spelled ?? "");
}

/** The time that lies one length after `start`, in epoch milliseconds as if `start` were in UTC. */
export function after(start: DateFields, { unit, count }: Length): number {
  const fields = fieldsAt(wallTime(start));
  const end = wallTime(fields.with(unit, (fields[unit] ?? 0) + Math.ceil(count)));
  return Number.isNaN(end) ? LATEST : end;
}

/** The timestamp with the values filled in. An integer gets back the leading zero that the catalog leaves off. */
export function timestampText({ pieces, keys, projections }: Timestamp, values: string[]): string {
  const padded = (at: number): string => {
    const isNumber = projections[at]?.type === "integer" || isInteger(keys[at] as PartitionKey);
    return (values[at] ?? "").padStart(isNumber ? Math.max(2, projections[at]?.width ?? 0) : 0, "0");
  };
  return pieces.map((piece) => (typeof piece === "string" ? piece : padded(piece))).join("");
}

export function readYearFirst(text: string, firstYear = 1900): DateFields | undefined {
  for (const shape of YEAR_FIRST) {
    const fields = shape.exec(text)?.slice(1).filter(Boolean).map(Number);
    if (fields) return isRealDate(fields) && (fields[0] ?? 0) >= firstYear ? fields : undefined;
  }
  return undefined;
}
