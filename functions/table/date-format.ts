/** Reads and writes dates in the formats of Java's `DateTimeFormatter`, which Athena's partition projection uses. */
import { InputError, quoted } from "../core/errors.js";

/** Year, month, day, hour, minute, second: as many as the text gave. */
export type DateFields = number[];

/**
 * A length of time. `unit` is a position in `DateFields`, from 0 for the year to 5 for the second. So a week has the
 * unit 2 and the count 7.
 */
export interface Length {
  unit: number;
  count: number;
}

/**
 * A run of `least` to `most` digits or, with `as: "name"`, letters. A token without a unit is matched, but its value is
 * not used.
 */
interface FieldToken {
  unit?: number;
  least: number;
  most: number;
  as?: "name" | "week" | "yearDay" | "quarter";
}

export type DateToken = { text: string } | FieldToken;

export interface DateFormat {
  tokens: DateToken[];
  /** The unit that its fields start at: 0 for the year. */
  firstUnit: number;
  /** How much time one value stands for. Absent if only the shape of its values is known. */
  length?: Length;
}

const UNIT_NAMES = ["year", "month", "day", "hour", "minute", "second"];
const UNIT_OF_LETTER: Record<string, number> = { y: 0, u: 0, Y: 0, M: 1, d: 2, H: 3, m: 4, s: 5 };
const MONTHS = "january february march april may june july august september october november december".split(" ");
/** A week, a day of the year or a quarter follows the year, in the month's place. */
const PARTS_OF_YEAR: Record<string, { as: FieldToken["as"]; letters: RegExp; most: number; length: Length }> = {
  w: { as: "week", letters: /^ww?$/, most: 2, length: { unit: 2, count: 7 } },
  D: { as: "yearDay", letters: /^D(?:DD)?$/, most: 3, length: { unit: 2, count: 1 } },
  Q: { as: "quarter", letters: /^QQ?$/, most: 2, length: { unit: 1, count: 3 } },
};
const LONGEST_FORMAT = 256;

/** Splits a format into quoted texts, runs of one letter, and single other characters. */
export function piecesOfFormat(format: string): string[] {
  return format.match(/'(?:[^']|'')*'|([a-zA-Z])\1*|./gs) ?? [];
}

/**
 * Reads a format in Java's letters. It is strict on purpose: lenient libraries read 2026-12-01 under the typo
 * `yyyy-mm-dd` as 1 January, which would expire it.
 */
export function readDateFormat(format: string): DateFormat {
  const refuse = (why: string): never => {
    throw new InputError(
      `The format ${quoted(format)} ${why}. Use y, M, d, H, m, s and 'quoted text', as in yyyy-MM-dd, or YYYY-ww for weeks.`,
    );
  };
  const tokens = tokensOf(format, fieldToken, refuse);
  const fields = tokens.filter(isField).filter(({ unit }) => unit !== undefined);
  const part = Object.values(PARTS_OF_YEAR).find(({ as }) => fields.some((field) => field.as === as));
  // Around New Year the calendar's year and the weeks' year differ, so a mixture dates some days a year early.
  const weekYear = piecesOfFormat(format).find((piece) => piece.startsWith("Y"));
  if (weekYear && part?.as !== "week") refuse(`has ${weekYear}, the year of a week, but no week`);
  if (!weekYear && part?.as === "week") refuse("has a week but no YYYY");
  const units = fields.map(({ unit = 0 }) => unit).sort();
  if (part && units.join() !== "0,1") refuse("may have only the year beside its week, quarter or day of the year");
  const firstUnit = units[0] ?? refuse("names no part of a date");
  units.forEach((unit, at) => {
    if (unit < firstUnit + at) refuse(`names the ${UNIT_NAMES[unit]} twice`);
    if (unit > firstUnit + at) refuse(`has the ${UNIT_NAMES[unit]} but no ${UNIT_NAMES[firstUnit + at]}`);
  });
  tokens.forEach((token, at) => {
    const next = tokens[at + 1];
    if (!isNumber(token) || token.least === token.most) return;
    if (next && isNumber(next)) refuse("runs two numbers together");
  });
  return { tokens, firstUnit, length: part?.length ?? { unit: units.at(-1) ?? 0, count: 1 } };
}

/**
 * Reads only the shape of a format's values. This is for a format that Athena can write, but that gives no certain
 * date.
 */
export function readDateShape(format: string): DateFormat {
  const anyField = (letters: string): FieldToken | undefined => {
    if (/^(?:[EaGz]|[MLQqe]{3})/.test(letters)) return { as: "name", least: 1, most: 16 };
    const most = Math.max(letters.length, /^[yuY]$/.test(letters) ? 4 : letters.startsWith("D") ? 3 : 2);
    return /^[yuYDMLdQqwWecFhKkHmsS]/.test(letters) ? { least: 1, most } : undefined;
  };
  const refuse = (why: string): never => {
    throw new InputError(`The format ${quoted(format)} ${why}. Write it in Java's letters, as in yyyy/MM/dd.`);
  };
  return { tokens: tokensOf(format, anyField, refuse), firstUnit: UNIT_NAMES.length };
}

function tokensOf(
  format: string,
  field: (letters: string, isAfterText: boolean) => FieldToken | undefined,
  refuse: (why: string) => never,
): DateToken[] {
  if (format.length > LONGEST_FORMAT) refuse(`is longer than ${LONGEST_FORMAT} characters`);
  return piecesOfFormat(format).map((piece, at, pieces) => {
    const unsupported = (): never => refuse(`has ${piece}, which is not supported`);
    if (/^[a-z]/i.test(piece)) return field(piece, /^[^a-z]/i.test(pieces[at - 1] ?? "")) ?? unsupported();
    if (piece === "'") refuse("has a quote that is not closed");
    if (/^[[\]{}#]$/.test(piece)) unsupported();
    return { text: piece.length === 1 ? piece : piece.slice(1, -1).replaceAll("''", "'") || "'" };
  });
}

function fieldToken(letters: string, isAfterText: boolean): FieldToken | undefined {
  const [unit, part] = [UNIT_OF_LETTER[letters.charAt(0)], PARTS_OF_YEAR[letters.charAt(0)]];
  if (part?.letters.test(letters))
    return { unit: 1, as: part.as, least: isAfterText ? 1 : letters.length, most: part.most };
  if (/^MMMM?$/.test(letters)) return { unit: 1, as: "name", least: 3, most: letters.length === 3 ? 3 : 9 };
  if (/^S{1,9}$/.test(letters)) return { least: letters.length, most: letters.length };
  if (unit === undefined || letters.length > (unit === 0 ? 4 : 2)) return undefined;
  if (unit > 0) return { unit, least: letters.length, most: 2 };
  return letters.length === 2 ? { unit, least: 2, most: 2 } : { unit, least: 4, most: 4 };
}

export function isField(token: DateToken): token is FieldToken {
  return "least" in token;
}

function isNumber(token: DateToken): token is FieldToken {
  return isField(token) && token.as !== "name";
}

/** Matches tokens at `from`, noting each number in `fields`. Returns where they end, or -1. */
export function scanDate(tokens: DateToken[], text: string, from: number, fields: DateFields = []): number {
  let at = from;
  for (const token of tokens) {
    if (!isField(token)) {
      if (!text.startsWith(token.text, at)) return -1;
      at += token.text.length;
      continue;
    }
    const found = (token.as === "name" ? /^[a-z]*/i : /^\d*/).exec(text.slice(at, at + token.most))?.[0] ?? "";
    if (found.length < token.least) return -1;
    at += found.length;
    if (token.unit === undefined) continue;
    if (token.as === "name") fields[1] = MONTHS.findIndex((month) => month.startsWith(found.toLowerCase())) + 1;
    else fields[token.unit] = Number(found) + (token.unit === 0 && token.most === 2 ? 2000 : 0);
  }
  return at;
}

/** The fields of `text`, if it fits the whole format and is a real date. A week or a quarter is given by its start. */
export function readDate(format: DateFormat, text: string): DateFields | undefined {
  // A format that leaves out the larger units is checked within a long month of a leap year.
  const fields = [2000, 1, 1, 0, 0].slice(0, format.firstUnit);
  if (scanDate(format.tokens, text, 0, fields) !== text.length) return undefined;
  const [year = 0, number = 0] = fields;
  const as = format.tokens.filter(isField).find(({ unit }) => unit === 1)?.as;
  if (as === "week") {
    // ISO's first week contains 4 January. Week 53 is accepted in every year, because other calendars have that week in
    // more years than ISO does.
    const monday = 4 - ((new Date(wallTime([year, 1, 4])).getUTCDay() + 6) % 7);
    return number >= 1 && number <= 53
      ? fieldsAt(wallTime([year, 1, monday + 7 * (number - 1)])).slice(0, 3)
      : undefined;
  }
  if (as === "yearDay") {
    const day = fieldsAt(wallTime([year, 1, number])).slice(0, 3);
    return day[0] === year ? day : undefined;
  }
  if (as === "quarter") fields[1] = 3 * number - 2;
  return isRealDate(fields) ? fields : undefined;
}

export function isRealDate([year = 0, month = 1, day = 1, hour = 0, minute = 0, second = 0]: DateFields): boolean {
  const leap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  const days = [31, leap ? 29 : 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month - 1] ?? 0;
  return year >= 1 && day >= 1 && day <= days && hour < 24 && minute < 60 && second < 60;
}

/** Epoch milliseconds, as if the fields were in UTC. A field that is too large carries over: month 13 is January. */
export function wallTime([year = 0, month = 1, day = 1, hour = 0, minute = 0, second = 0]: DateFields): number {
  const wall = new Date(0);
  wall.setUTCFullYear(year, month - 1, day);
  return wall.setUTCHours(hour, minute, second);
}

export function fieldsAt(epochMs: number): DateFields {
  const at = new Date(epochMs);
  const day = [at.getUTCFullYear(), at.getUTCMonth() + 1, at.getUTCDate()];
  return [...day, at.getUTCHours(), at.getUTCMinutes(), at.getUTCSeconds()];
}

/** `yyyy-MM-dd HH:mm:ss`, as Hive writes a timestamp, or only its first `units` fields. */
export function writeDate(fields: DateFields, units = UNIT_NAMES.length): string {
  const [year = 0, month = 1, day = 1, hour = 0, minute = 0, second = 0] = fields;
  const two = (value: number): string => String(value).padStart(2, "0");
  const whole = `${String(year).padStart(4, "0")}-${two(month)}-${two(day)} ${two(hour)}:${two(minute)}:${two(second)}`;
  return whole.slice(0, 1 + 3 * units);
}

/** Writes a date in a format that has only numbers and fixed text. */
export function writeInFormat({ tokens }: DateFormat, fields: DateFields): string {
  const write = ({ unit = -1, least, most }: FieldToken): string =>
    String(fields[unit] ?? 0)
      .padStart(least, "0")
      .slice(-most);
  return tokens.map((token) => (isField(token) ? write(token) : token.text)).join("");
}
