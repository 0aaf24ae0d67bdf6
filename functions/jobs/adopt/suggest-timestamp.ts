import { DAY } from "../../core/duration.js";
import { fittingFormats } from "../../table/format-hints.js";
import { DEFAULT_PARTITION } from "../../table/hive-escape.js";
import { PLACE, placeNamed, soundsDated, unitNamed } from "../../table/key-names.js";
import type { PropertyValues } from "../../table/parameters.js";
import { overridden, parameter } from "../../table/parameters.js";
import type { PartitionKey } from "../../table/partition-key.js";
import { FORMAT, TIMESTAMP } from "../../table/properties.js";
import type { Table } from "../../table/table.js";
import { withProperties } from "../../table/table.js";
import { endOfSpan, type Timestamp } from "../../table/value-time.js";
import { EARLIEST, LEAST_FIT, type Suggestion, soleOf } from "./suggestion.js";

/** A value that would lie further than this in the future does not count as a date. */
const MOST_AHEAD = 400 * DAY;

/** How retention would read a table's values as times, whether or not it has a period. */
export function timestampOf(table: Table, more: PropertyValues = {}): Timestamp | undefined {
  return withProperties(table, more).properties.timestamp;
}

/** The timestamp, and format if one is needed, under which retention reads these partitions' values as dates. */
export function suggestTimestamp(table: Table, partitions: string[][], now: number): Suggestion {
  const parameters = overridden(table.definition.Parameters, table.overrides);
  if ([TIMESTAMP, FORMAT].some((name) => parameter(parameters, name) !== undefined)) return {};
  const all = partitions.filter((values) => !values.includes(DEFAULT_PARTITION));
  const sample = all.filter((_, at) => at % Math.ceil(all.length / 16) === 0);
  if (all.length === 0) return {};

  /** For each partition the end of its span, or NaN. Undefined unless enough of them are likely dates. */
  const readAll = (properties: PropertyValues): Float64Array | undefined => {
    const timestamp = timestampOf(table, properties);
    const read = (values: string[]): number => {
      const end = (timestamp && endOfSpan(timestamp, values)) ?? Number.NaN;
      return end > EARLIEST && end < now + MOST_AHEAD ? end : Number.NaN;
    };
    if (sample.every((values) => Number.isNaN(read(values)))) return undefined;
    const ends = Float64Array.from(all, read);
    return ends.filter(Number.isFinite).length >= all.length * LEAST_FIT ? ends : undefined;
  };

  const crawled = crawledDate(table.keys, all);
  if (crawled && readAll(crawled)) return { properties: crawled };

  const candidates = sourcesOf(table.keys).flatMap(({ key, templates }) => {
    const texts = sample.map((values) => values[table.keys.indexOf(key)] ?? "");
    // Bare numbers may be the ids of shops or accounts. Unless the key's name suggests a date, only eight digits, such
    // as 20190101, are tried, and not under a name like `shop_id`.
    const areNumbers = texts.every((text) => /^\d+$/.test(text));
    if (areNumbers && !soundsDated(key) && (/id$|no$|num|code/.test(key.name) || texts[0]?.length !== 8)) return [];
    // The templates are tried finest first. The first template under which enough values read as dates is taken.
    for (const [template, spellings] of templates) {
      const declared = parameter(parameters, `projection.${key.name}.format`);
      const choices = template === `\${${key.name}}` ? formatsFor(key, texts, declared) : [[undefined], spellings];
      for (const formats of choices) {
        const interpretations = formats.flatMap((format) => {
          const properties = { [TIMESTAMP]: template, ...(format && { [FORMAT]: format }) };
          const ends = readAll(properties);
          return ends ? [{ properties, ends }] : [];
        });
        if (interpretations.length > 0) return undominated(interpretations).map((it) => ({ ...it, key }));
      }
    }
    return [];
  });
  return soleOf(withoutCoarser(candidates).map(({ properties }) => properties));
}

/**
 * Finds a date among the keys that a Glue crawler names `partition_0`, `partition_1` and so on. Those names say
 * nothing, so the values must look like 2026/08/13, and some day must be over 12 to show which key is the month.
 */
function crawledDate(keys: PartitionKey[], partitions: string[][]): PropertyValues | undefined {
  const isDateAt = (first: number): boolean =>
    [0, 1, 2].every((unit) => keys[first + unit]?.name === `partition_${first + unit}`) &&
    partitions.every((values) => /^\d{4}\/\d\d\/\d\d$/.test(values.slice(first, first + 3).join("/"))) &&
    partitions.some((values) => Number(values[first + 2]) > 12);
  const [first, second] = [...keys.keys()].filter(isDateAt);
  if (first === undefined || second !== undefined) return undefined;
  return { [TIMESTAMP]: [0, 1, 2].map((unit) => `\${partition_${first + unit}}`).join("-") };
}

/** A timestamp, and the formats to try if retention cannot read it without one. */
type Source = [template: string, formats: string[]];

const NAMED_MONTHS = ["yyyy-MMM", "yyyy-MMMM"];
const QUARTERS = ["yyyy-'Q'Q", "yyyy-'q'Q", "yyyy-Q"];

/** Each key that could start a time, with the ways to go on from it, finest first. */
function sourcesOf(keys: PartitionKey[]): { key: PartitionKey; templates: Source[] }[] {
  const only = (unit: number): string | undefined => {
    const [first, second] = keys.filter((key) => placeNamed(key) === unit);
    return first && !second ? `\${${first.name}}` : undefined;
  };
  const [month, day, hour] = [only(PLACE.month), only(PLACE.day), only(PLACE.hour)];
  // Weeks are left out: nothing shows whether the last days of December lie in week 1 of that year or of the next.
  const quarter = keys.find(({ name }) => /(?:^|_)(?:quarter|qtr|q)$/.test(name));
  return keys.map((key) => {
    const own = `\${${key.name}}`;
    const templates: (Source | "" | false | undefined)[] =
      placeNamed(key) === PLACE.year
        ? [
            month && day && hour && [`${own}-${month}-${day} ${hour}`, []],
            month && day && [`${own}-${month}-${day}`, NAMED_MONTHS.map((format) => `${format}-d`)],
            month && [`${own}-${month}`, NAMED_MONTHS],
            quarter && [`${own}-\${${quarter.name}}`, QUARTERS],
          ]
        : [hour !== own && hour && [`${own} ${hour}`, []]];
    return { key, templates: [...templates.filter((source) => typeof source === "object"), [own, []]] };
  });
}

/** Groups of formats to try in turn. Undefined stands for no format, with which retention reads the year first. */
function formatsFor(key: PartitionKey, texts: string[], declared: string | undefined): (string | undefined)[][] {
  const usual = [...new Set(texts.flatMap((text) => fittingFormats(text, [key.name])))];
  const isOtherUnit = (format: string): boolean => /[wQD]$/.test(format);
  const isMonthly = /month|(?:^|_)ym$/.test(key.name);
  const plain = [undefined, ...usual.filter((format) => !isOtherUnit(format) && !(isMonthly && format.includes("dd")))];
  const other = usual.filter(isOtherUnit);
  // 2026-03 may be March or week 3. The month is the safer guess, since March expires later than week 3. So the month
  // is tried first, unless the key's name says otherwise.
  const groups = unitNamed(key.name) && other.length > 0 ? [other] : [plain, other];
  return declared ? [[declared], ...groups] : groups;
}

interface Interpretation {
  ends: Float64Array;
}

/**
 * Drops each interpretation that another beats by reading the same values and more. For example, a single `13-01-2026`
 * makes `dd-MM-yyyy` beat `MM-dd-yyyy`. Of interpretations that give equal times, the first is kept.
 */
function undominated<Each extends Interpretation>(interpretations: Each[]): Each[] {
  const covers = (a: Interpretation, b: Interpretation): boolean =>
    b.ends.every((end, at) => Number.isNaN(end) || !Number.isNaN(a.ends[at]));
  const isSame = (a: Interpretation, b: Interpretation): boolean =>
    a.ends.every((end, at) => Object.is(end, b.ends[at]));
  const beats = (other: Each, one: Each): boolean =>
    isSame(other, one)
      ? interpretations.indexOf(other) < interpretations.indexOf(one)
      : covers(other, one) && !covers(one, other);
  return interpretations.filter((one) => !interpretations.some((other) => beats(other, one)));
}

/** In `year=2026/day=2026-12-01` the year only repeats part of the date, so it is no rival. */
function withoutCoarser<Each extends Interpretation & { key: PartitionKey }>(interpretations: Each[]): Each[] {
  const repeats = (coarse: Each, fine: Each): boolean => {
    const span = [366 * DAY, 31 * DAY][placeNamed(coarse.key)] ?? 0;
    const isWithin = (end: number, at: number): boolean =>
      !(end > Number(coarse.ends[at]) || end <= Number(coarse.ends[at]) - span);
    return placeNamed(fine.key) !== PLACE.year && fine.key !== coarse.key && span > 0 && fine.ends.every(isWithin);
  };
  return interpretations.filter((one) => !interpretations.some((other) => repeats(one, other)));
}
