/**
 * Finds the date formats that a value could be in. These formats are only suggested: nothing expires on a guess.
 * `readEpoch` also reads the values of a table that states an epoch format.
 */

import { readDate, readDateFormat } from "./date-format.js";
import { unitNamed } from "./key-names.js";

/** The letter that ends a format with this unit, as `w` ends `YYYY-ww`. */
const LETTERS = { week: "w", quarter: "Q", day: "D" };

/** Common formats. Plain dates with the year first need no format, so `yyyy-MM-dd` is left out. Each dash is replaced by the separator that the value itself has, if any. */
const USUAL = [
  ...[
    "dd-MM-yyyy",
    "MM-dd-yyyy",
    "yyyy-MM",
    "yy-MM-dd",
    "dd-MM-yy",
    "MM-dd-yy",
    "MM-yyyy",
    "yyyy-MMM",
    "yyyy-MMM-dd",
    "dd-MMM-yyyy",
  ],
  ...["YYYY-ww", "YYYY-'W'ww", "YYYY-'w'ww", "yyyy-DDD", "yyyy-Q", "yyyy-'Q'Q", "yyyy-'q'Q"],
];

/**
 * Reads a Unix time. Only the years 1973 to 2286 count, so that seconds are never read as milliseconds and dated in
 * 1970.
 */
export function readEpoch(format: "epoch-seconds" | "epoch-millis", text: string): number | undefined {
  if (format === "epoch-millis") return /^[1-9]\d{11,12}$/.test(text) ? Number(text) : undefined;
  return /^[1-9]\d{8,9}$/.test(text) ? Number(text) * 1000 : undefined;
}

/** The usual formats that read `text` as a date, narrowed by what the keys' names say. */
export function fittingFormats(text: string, keyNames: string[]): string[] {
  const epochs = (["epoch-seconds", "epoch-millis"] as const).filter((format) => readEpoch(format, text) !== undefined);
  const separator = /[-/._ ]/.exec(text)?.[0] ?? "";
  const fitting = USUAL.map((format) => format.replaceAll("-", separator)).filter(
    (format) => (readDate(readDateFormat(format), text)?.[0] ?? 0) >= 1900,
  );
  const letters = keyNames.flatMap((name) => unitNamed(name) ?? []).map((unit) => LETTERS[unit]);
  const named = fitting.filter((format) => letters.some((letter) => format.endsWith(letter)));
  return [...epochs, ...(named.length > 0 ? named : fitting)];
}
