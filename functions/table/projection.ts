/** Athena's partition projection: what the `projection.<key>.*` properties say of a key's values. */
import { DAY, HOUR, MINUTE, SECOND } from "../core/duration.js";
import { InputError, quoted } from "../core/errors.js";
import type { Reason } from "../core/reason.js";
import { readKeyword, readWholeNumber } from "../core/typed-text.js";
import { type DateFormat, type Length, piecesOfFormat, readDateFormat, readDateShape } from "./date-format.js";
import { DEFAULT_PARTITION } from "./hive-escape.js";
import { exactValuesOf, foldersProperty, type Parameters, parameter, soleValue, valuesOf } from "./parameters.js";
import type { PartitionKey } from "./partition-key.js";
import { why } from "./reasons.js";
import { storeInteger } from "./typed-values.js";

export interface Projection {
  type?: "date" | "integer" | "enum" | "injected";
  format?: DateFormat;
  /** An enum's values. */
  values?: string[];
  /** How many digits an integer has, if all in its range have the same. */
  width?: number;
  /** The step from one value to the next. Without a unit, the step is in the unit of the values themselves. */
  interval?: { count: number; unit?: number };
  /** An integer's range, and how many digits its values are padded to. */
  range?: { least: number; most: number; digits: number };
  /** For a date whose range starts at a distance from now, such as `NOW-90DAYS`: how far back Athena reads. */
  reachMs?: number;
  /** How many folders each value spans, where the table says so. */
  folders?: number;
  /** Why the format gives only the shape of its values, and no dates. */
  badFormat?: Reason;
  badInterval?: Reason;
}

const MOST_FOLDERS = 32;

const INTERVAL_UNITS: Record<string, Length> = {
  YEARS: { unit: 0, count: 1 },
  MONTHS: { unit: 1, count: 1 },
  WEEKS: { unit: 2, count: 7 },
  DAYS: { unit: 2, count: 1 },
  HOURS: { unit: 3, count: 1 },
  MINUTES: { unit: 4, count: 1 },
  SECONDS: { unit: 5, count: 1 },
  MILLIS: { unit: 5, count: 0.001 },
  MILLISECONDS: { unit: 5, count: 0.001 },
};

/** What Athena writes for these pieces of a format: optional parts are always written, and the zone is always UTC. */
const AS_WRITTEN: Record<string, string> = {
  "[": "",
  "]": "",
  X: "'Z'",
  XX: "'Z'",
  XXX: "'Z'",
  Z: "+0000",
  xxx: "+00:00",
};

/** Reads one key's projection. An unreadable property adds a warning, or gives `error` if the layout depends on it. */
export function readProjection(
  parameters: Parameters,
  key: PartitionKey,
  warnings: Reason[],
): Projection & { error?: Reason } {
  const nameOf = (part: string): string =>
    part === "folders" ? foldersProperty(key.name) : `projection.${key.name}.${part}`;
  const bad = new Map<string, { name: string; error: Error }>();
  const read = <Value>(part: string, reader: (text: string) => Value): Value | undefined => {
    try {
      const text = soleValue(parameters, nameOf(part));
      return text ? reader(text) : undefined;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      bad.set(part, { name: nameOf(part), error });
      return undefined;
    }
  };
  const type = read("type", (text) => readKeyword(text, ["date", "integer", "enum", "injected"] as const));
  const isDate = type === undefined || type === "date";
  // Athena uses a format only for dates. But a format with slashes also shows how many folders an injected value spans.
  const spansFolders = type !== "integer" && valuesOf(parameters, nameOf("format")).join().includes("/");
  const projection: Projection = { type };
  if (type === "date")
    Object.assign(
      projection,
      read("format", (text) => readAsAthena(nameOf("format"), text, warnings)),
    );
  else if (isDate || spansFolders) projection.format = read("format", readDateFormat);
  if (type === "date") projection.reachMs = reachOf(parameter(parameters, nameOf("range")) ?? "");
  // Athena takes the blanks around an enum's value as part of the value, also at the ends of the list.
  if (type === "enum")
    projection.values = read("values", () => exactValuesOf(parameters, nameOf("values"))[0]?.split(",")) ?? [];
  const padded = projection.values?.find((value) => value !== value.trim());
  if (padded) warnings.push(why.blankInEnum({ name: nameOf("values"), value: padded }));
  projection.folders = read("folders", (text) => {
    if (projection.format || (type ?? "injected") !== "injected")
      throw new InputError(`The projection of ${key.name} already shows its folders. Remove this property.`);
    return readWholeNumber(text, 1, MOST_FOLDERS);
  });
  if (type === "integer") {
    const digits = read("digits", (text) => readWholeNumber(text, 1, 1024)) ?? 1;
    const ends = read("range", readRange);
    const [least, most] = ends?.map((end) => end.padStart(digits, "0")) ?? [];
    if (ends) projection.range = { least: Number(ends[0]), most: Number(ends[1]), digits };
    if (least === undefined ? digits > 1 : least.length === most?.length && !least.includes("-")) {
      projection.width = least?.length ?? digits;
    }
  }
  if (isDate || type === "integer") {
    const count = read("interval", (text) => readWholeNumber(text, 1, Number.MAX_SAFE_INTEGER));
    const step = isDate ? read("interval.unit", readIntervalUnit) : undefined;
    if (count || step) projection.interval = { count: (count ?? 1) * (step?.count ?? 1), unit: step?.unit };
    const unread = bad.get("interval") ?? bad.get("interval.unit");
    if (unread) projection.badInterval = why.badProperty(unread);
  }
  const fatal = (spansFolders ? bad.get("format") : undefined) ?? bad.get("folders");
  for (const problem of bad.values()) if (problem !== fatal) warnings.push(why.ignoredProperty(problem));
  return { ...projection, error: fatal && why.badProperty(fatal) };
}

/**
 * Reads a date projection's format. Athena only writes dates, so Athena also accepts formats from which no date can be
 * read back. Such a format gives only the shape of its folders, and `badFormat` says why.
 */
function readAsAthena(name: string, typed: string, warnings: Reason[]): Pick<Projection, "format" | "badFormat"> {
  const pieces = piecesOfFormat(typed);
  // `YYYY` is the year of a week. Beside a month it is a typo for `yyyy`, and is read as `yyyy`.
  const isSlip = (piece: string): boolean => piece.startsWith("Y") && pieces.some((other) => other.startsWith("M"));
  if (pieces.some(isSlip)) warnings.push(why.weekYearInFormat(name));
  const text = pieces.map((piece) => (isSlip(piece) ? piece.toLowerCase() : (AS_WRITTEN[piece] ?? piece))).join("");
  try {
    return { format: readDateFormat(text) };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { format: readDateShape(text), badFormat: why.badProperty({ name, error }) };
  }
}

const FIXED_UNITS = { week: 7 * DAY, day: DAY, hour: HOUR, minute: MINUTE, second: SECOND };
const UNIT_MS: Record<"shortest" | "longest", Record<string, number>> = {
  shortest: { ...FIXED_UNITS, year: 365 * DAY, month: 28 * DAY },
  longest: { ...FIXED_UNITS, year: 366 * DAY, month: 31 * DAY },
};

/** Reads an end of a date range such as `NOW-90DAYS` as milliseconds from now; undefined for a fixed date. */
export function offsetFromNow(text: string, calendar: keyof typeof UNIT_MS): number | undefined {
  const [whole, sign, count = 0, unit = ""] =
    /^\s*now\s*(?:([+-])\s*(\d+)\s*([a-z]+?)s?)?\s*$/.exec(text.toLowerCase()) ?? [];
  return whole === undefined ? undefined : (sign === "-" ? -1 : 1) * Number(count) * (UNIT_MS[calendar][unit] ?? 0);
}

function reachOf(range: string): number | undefined {
  const offset = offsetFromNow(range.split(",")[0] ?? "", "shortest") ?? 0;
  return offset < 0 ? -offset : undefined;
}
/**
 * Why Athena would go on reading expired partitions. Athena ignores the catalog's partitions on a projected table, so
 * only the projection's range can hide old partitions.
 */
export function whyAthenaStillReads(
  keys: PartitionKey[],
  projections: Projection[],
  periodMs: number,
): Reason | undefined {
  if (projections.some(({ reachMs }) => reachMs !== undefined && reachMs <= periodMs + DAY)) return undefined;
  const key = keys[projections.findIndex(({ type }) => type === "date")]?.name;
  return why.athenaIgnoresExpiry({ key, days: Math.ceil(periodMs / DAY) });
}

function readRange(text: string): string[] {
  const ends = text.split(",").map((end) => storeInteger(end.trim(), 64));
  if (ends.length === 2 && ends.every((end) => end !== undefined)) return ends;
  throw new InputError(`${quoted(text)} is not a range. Give two whole numbers, such as 0,23.`);
}

function readIntervalUnit(text: string): Length | undefined {
  return INTERVAL_UNITS[readKeyword(text, Object.keys(INTERVAL_UNITS))];
}

/** Why a value cannot belong to an integer projection, whatever the projection's range is. */
export function whyNoInteger({ type }: Projection, key: PartitionKey, text: string): Reason | undefined {
  const fits = type !== "integer" || text === DEFAULT_PARTITION || storeInteger(text, 64) !== undefined;
  return fits ? undefined : why.strayInteger({ text, key: key.name });
}

/**
 * Makes a function that says why Athena would never read a partition as this table's. Such a folder may belong to
 * another table under the same root.
 */
export function foreignValues(
  keys: PartitionKey[],
  projections: Projection[],
): (values: string[]) => Reason | undefined {
  const enums = keys.map((key, at) => {
    const listed = projections[at]?.values;
    return listed && new Set(listed.map(key.compareAs));
  });
  return (values) => {
    for (const [at, key] of keys.entries()) {
      const value = values[at] ?? "";
      if (enums[at]?.has(key.compareAs(value)) === false) return why.outsideEnum({ key: key.name, value });
      if (whyNoInteger(projections[at] ?? {}, key, value)) return why.outsideIntegers({ key: key.name, value });
    }
    return undefined;
  };
}
