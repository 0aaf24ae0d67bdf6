/** Which formats a value could be in. These are only ever suggested: nothing expires on a guess. */
import { readDate, readDateFormat } from "./date-format.js";

type NamedUnit = "week" | "quarter" | "day";

const UNITS: [NamedUnit, name: RegExp, letter: string][] = [
  ["week", /week|(?:^|_)(?:w|ww|wk|woy|yw)(?:_|$)/, "w"],
  ["quarter", /quarter|half|semester|(?:^|_)(?:q|qq|qtr|yq)(?:_|$)/, "Q"],
  ["day", /^(?:d|dd|day|doy|jday)$|day_?of|julian/, "D"],
];
/** A dash stands for the value's own separator, if it has one. */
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

/** The part of a year, other than a month, that a key's name says it holds. */
export function unitNamed(keyName: string): NamedUnit | undefined {
  return UNITS.find(([, name]) => name.test(keyName))?.[0];
}

/** Only 1973 to 2286 count, so that seconds are never read as milliseconds, which would date them in 1970. */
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
  const letters = UNITS.filter(([unit]) => keyNames.map(unitNamed).includes(unit)).map(([, , letter]) => letter);
  const named = fitting.filter((format) => letters.some((letter) => format.endsWith(letter)));
  return [...epochs, ...(named.length > 0 ? named : fitting)];
}
