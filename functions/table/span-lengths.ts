/**
 * How long a partition lasts. A key's format, its projection's interval and its name can each give a length. The
 * longest counts, so that no partition expires early.
 */

import { type DateFormat, isField, type Length, scanDate } from "./date-format.js";
import { lengthNamed } from "./key-names.js";
import type { Filled, Share } from "./misplaced-keys.js";
import { placeAfter } from "./misplaced-keys.js";
import type { PartitionKey } from "./partition-key.js";
import type { Projection } from "./projection.js";
import type { TemplatePiece } from "./template.js";

export function isLonger(one: Length | undefined, other: Length): boolean {
  return one !== undefined && (one.unit < other.unit || (one.unit === other.unit && one.count > other.count));
}

/**
 * A quick test that lets most tables skip `lengthsOf`. It is false only if `lengthsOf` could find nothing longer than
 * `read`, the length that the text of the timestamp gives by itself.
 */
export function mayLastLonger(
  { pieces, keys, projections }: { pieces: TemplatePiece[]; keys: PartitionKey[]; projections: Projection[] },
  values: string[],
  read: Length,
): boolean {
  return pieces.some((piece) => {
    if (typeof piece === "string") return /\d|[a-z]{3}/i.test(piece);
    const { format, interval } = projections[piece] ?? {};
    const isMoreThanYear = (values[piece] ?? "").length > 4;
    return format || interval || (isMoreThanYear && isLonger(lengthNamed(keys[piece]?.name ?? ""), read));
  });
}

/**
 * The lengths that a timestamp's keys give, and how many of its date's fields they count from. Fields beyond those
 * come from fixed text, such as the `-01` in `${year}-${month}-01`, which makes no month shorter.
 */
export function lengthsOf(
  pieces: Filled[],
  format: DateFormat | undefined,
  read: Length,
): { fields: number; lengths: Length[] } {
  const whole = pieces.map(({ text }) => text).join("");
  const keys: (Filled & Share & { key: string })[] = [];
  let from = 0;
  for (const piece of pieces) {
    const { key, text } = piece;
    const to = from + text.length;
    if (key !== undefined) {
      const share = piece.share ?? (text === whole ? { firstUnit: 0, length: read } : shareAt(whole, from, to, format));
      if (share) keys.push({ ...piece, key, firstUnit: share.firstUnit, length: share.length });
    }
    from = to;
  }
  const finest = Math.max(...keys.map(({ length }) => length.unit));
  const lengths = keys.flatMap(({ key, firstUnit, length, projection: { interval } = {} }) => {
    const step =
      interval?.unit === undefined ? { ...length, count: length.count * (interval?.count ?? 1) } : (interval as Length);
    // In `${year}-${month}-${day}`, only the finest key gives its own length. Any key gives its interval if that skips
    // values, as a step of three months does.
    const skips = step.unit !== length.unit || step.count !== length.count;
    const named = firstUnit === 0 ? lengthNamed(key) : undefined;
    return [length.unit === finest && length, skips && step, isLonger(named, length) && named].filter(
      (each) => typeof each === "object",
    );
  });
  return { fields: finest + 1, lengths };
}

/** Which units of a date the text between two positions gives. Without a format, the text is read year first. */
function shareAt(text: string, from: number, to: number, format: DateFormat | undefined): Share | undefined {
  if (!format) {
    const [firstUnit, end] = [placeAfter(text.slice(0, from)), Math.min(6, placeAfter(text.slice(0, to)))];
    return end > firstUnit ? { firstUnit, length: { unit: end - 1, count: 1 } } : undefined;
  }
  const units: number[] = [];
  let [at, length] = [0, undefined as Length | undefined];
  for (const token of format.tokens) {
    const start = at;
    at = scanDate([token], text, at);
    if (!isField(token) || token.unit === undefined || at <= from || start >= to) continue;
    units.push(token.unit);
    // A week, a quarter or a day of the year is all that its format has below the year.
    if (token.as && token.as !== "name") length = format.length;
  }
  if (units.length === 0) return undefined;
  return { firstUnit: Math.min(...units), length: length ?? { unit: Math.max(...units), count: 1 } };
}
