/**
 * How values of each type may be spelled in a folder's name, and how Hive spells them in the catalog. Each `store…`
 * function gives the catalog's spelling, or undefined if the text does not fit the type.
 */
import { fieldsAt, isRealDate, wallTime, writeDate } from "./date-format.js";

export const PLAIN_NUMBER = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
/**
 * A date with an optional time. A year or a month alone is refused: Spark reads it as its first day, so it would expire
 * early.
 */
const TIME =
  /^(\d{4})-(\d\d?)-(\d\d?)(?:[ T](\d\d?)(?::(\d\d?)(?::(\d\d?)(\.\d{1,9})?)?)?(?: ?(Z|UTC)|(?<=:[\d.]+) ?([+-])([01]\d)(?::?([0-5]\d))?)?)?$/;

export function storeInteger(text: string, bits: number): string | undefined {
  if (!/^[+-]?\d+$/.test(text)) return undefined;
  const value = BigInt(text);
  return BigInt.asIntN(bits, value) === value ? String(value) : undefined;
}

/** Java writes some decimals with an exponent: zero with a scale of ten is `0E-10`. */
export function storeDecimal(text: string, precision: number, scale: number): string | undefined {
  const [, sign, before, after = "", exponent = 0] =
    /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:E([+-]\d\d?))?$/.exec(text) ?? [];
  if (before === undefined) return undefined;
  const zeros = "0".repeat(Math.abs(Number(exponent)));
  const [digits, point] = [zeros + before + after + zeros, zeros.length + before.length + Number(exponent)];
  const whole = digits.slice(0, point).replace(/^0+/, "");
  const fraction = digits.slice(point).replace(/(?<!0)0+$/, "");
  if (whole.length > precision - scale || fraction.length > scale) return undefined;
  return `${sign === "-" && (whole || fraction) ? "-" : ""}${whole || "0"}${fraction && `.${fraction}`}`;
}

/** As Java's `Float.toString` and `Double.toString`, which Hive's repair applies. Python writes `inf` and `nan`. */
export function storeFloat(text: string, bits: 32 | 64): string | undefined {
  if (/^nan$/i.test(text)) return "NaN";
  if (/^[+-]?inf(?:inity)?$/i.test(text)) return text.startsWith("-") ? "-Infinity" : "Infinity";
  const digits = text.replace(/(?<=[\d.])[fd]$/i, "");
  const value = bits === 32 ? Math.fround(Number(digits)) : Number(digits);
  if (!PLAIN_NUMBER.test(digits) || !Number.isFinite(value)) return undefined;
  if (value === 0) return Object.is(value, -0) ? "-0.0" : "0.0";
  const shortest = bits === 32 ? shortestFloat(value) : value;
  const isPlain = Math.abs(shortest) >= 1e-3 && Math.abs(shortest) < 1e7;
  const [mantissa = "", exponent] = (isPlain ? String(shortest) : shortest.toExponential()).split("e");
  return `${mantissa}${mantissa.includes(".") ? "" : ".0"}${isPlain ? "" : `E${Number(exponent)}`}`;
}

function shortestFloat(value: number): number {
  for (let digits = 1; ; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) return rounded;
  }
}

/** Hive and Spark ignore a time after a date. pandas writes one, since it has no type for dates alone. */
export function storeDate(text: string): string | undefined {
  const time = readTime(text);
  return time && writeDate(time.fields, 3);
}

/** The catalog's timestamps have no zone, so one with an offset is stored in UTC. */
export function storeTimestamp(text: string): string | undefined {
  const time = readTime(text);
  if (!time) return undefined;
  const inUtc = time.offset ? fieldsAt(wallTime(time.fields) - time.offset * 60_000) : time.fields;
  return isRealDate(inUtc) && (inUtc[0] ?? 0) <= 9999 ? writeDate(inUtc) + time.fraction : undefined;
}

/** `fields` has as many as the text spells out. `offset` is in minutes, if the text names its zone. */
export function readTime(text: string): { fields: number[]; fraction: string; offset?: number } | undefined {
  const parts = TIME.exec(text)?.slice(1) ?? [];
  const fields = parts.slice(0, 6).filter(Boolean).map(Number);
  const [fraction = "", utc, sign, hours, minutes = 0] = parts.slice(6);
  const offset = sign ? Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) : utc ? 0 : undefined;
  return isRealDate(fields) ? { fields, fraction, offset } : undefined;
}
