/**
 * Which values a hold's filter covers. A key's type can change while the hold lasts, and one table can spell a value in
 * two ways. So a filter covers every value that some type would read as equal, and every time that overlaps its own: a
 * hold on `2026-12` covers `2026-12-01`.
 */

import { tidy } from "../core/typed-text.js";
import { wallTime } from "../table/date-format.js";
import { lengthNamed } from "../table/key-names.js";
import type { PartitionFilter } from "../table/partition-filter.js";
import { keyNamed, readFilter } from "../table/partition-filter.js";
import type { PartitionKey } from "../table/partition-key.js";
import type { Projection } from "../table/projection.js";
import { isLonger } from "../table/span-lengths.js";
import type { Table } from "../table/table.js";
import { readTimeZone } from "../table/time-zone.js";
import { PLAIN_NUMBER } from "../table/typed-values.js";
import type { Timestamp } from "../table/value-time.js";
import { after, endOfSpan, readYearFirst, startOfSpan } from "../table/value-time.js";
export type KeyedTable = Pick<Table, "database" | "name" | "keys"> & Partial<Pick<Table, "layout" | "properties">>;

/** The start and the end of a time, in epoch milliseconds. */
type Span = [start: number, end: number];

/** All that one value may mean. */
export interface Meanings {
  /** The value's normal forms. Two values match if they share a form: `01` and `1` both have the form `1`. */
  same: string[];
  spans: Span[];
}

/** By position, what the filter asks of each key. A key that the filter does not name has no entry. */
export type HeldValues = (Meanings | undefined)[];

const UTC = readTimeZone("UTC");

/** A partition's values. Its location can show that a `timestamp` key's midnight stands for a whole day. */
export interface Valued {
  values: string[];
  location?: string;
}

/**
 * Interprets one table's values for its holds. A time gets its span from the same code that retention uses. Spans are
 * compared in local time, as people write them.
 */
export class ValueReader {
  /** For each key, every way in which retention could read that key alone as a time. */
  private readonly ofPartitions: Timestamp[][];
  /**
   * The same for a filter's values. A filter means exactly the time that it spells, whatever the key's name or
   * interval.
   */
  private readonly ofFilters: Timestamp[][];

  constructor(private readonly table: KeyedTable) {
    const { keys, layout, properties } = table;
    const { zone = UTC, format } = properties?.timestamp ?? {};
    const waysToRead = (key: PartitionKey, { format: projected, interval }: Projection): Timestamp[] => {
      const plain: Timestamp = { pieces: [0], zone: UTC, keys: [key], projections: [{ interval }] };
      const ways = [
        plain,
        projected && { ...plain, projections: [{ interval, format: projected }] },
        format && { ...plain, format },
        // Epoch times have no wall clock, so a day is also taken as it falls in the table's zone.
        typeof format === "string" && { ...plain, zone },
      ];
      return ways.filter((way) => typeof way === "object");
    };
    const projections = layout?.projections ?? [];
    this.ofPartitions = keys.map((key, at) => waysToRead(key, projections[at] ?? {}));
    this.ofFilters = keys.map((key, at) => waysToRead({ ...key, name: "" }, { format: projections[at]?.format }));
  }

  /** Throws if the filter does not fit the keys. */
  readFilter(filter: PartitionFilter = {}): HeldValues {
    const { keys } = this.table;
    readFilter({ keys }, filter);
    const held: HeldValues = [];
    for (const [name, value] of Object.entries(filter)) {
      const at = keys.indexOf(keyNamed(keys, name) as PartitionKey);
      held[at] = meaningsOf(this.ofFilters[at] ?? [], value);
    }
    return held;
  }

  isHeld(held: HeldValues, partition: Valued): boolean {
    return held.every((wanted, at) => !wanted || agree(wanted, this.readValue(at, partition)));
  }

  /**
   * What one key's value may mean. A key that is part of the table's timestamp also gets the span of the whole
   * timestamp.
   */
  readValue(at: number, { values, location }: Valued): Meanings {
    const meanings = meaningsOf(this.ofPartitions[at] ?? [], values[at] ?? "", location);
    const { timestamp } = this.table.properties ?? {};
    if (timestamp && timestamp.pieces.length > 1 && timestamp.pieces.includes(at))
      meanings.spans.push(...spanUnder({ ...timestamp, zone: UTC }, { values, location }));
    return meanings;
  }
}

function meaningsOf(ways: Timestamp[], value: string, location?: string): Meanings {
  const plain = ways[0] as Timestamp;
  const key = plain.keys[0] as PartitionKey;
  const meanings: Meanings = { same: [], spans: [] };
  for (const text of new Set([tidy(value), tidy(key.compareAs(value)), key.compareAs(tidy(value))])) {
    meanings.same.push(/^(?:true|false)$/i.test(text) ? text.toLowerCase() : text);
    if (PLAIN_NUMBER.test(text)) meanings.same.push(String(/^[+-]?\d+$/.test(text) ? BigInt(text) : Number(text)));
    meanings.spans.push(
      ...ways.flatMap((way) => spanUnder(way, { values: [text], location })),
      ...doubtfulSpan(plain, text),
    );
  }
  return meanings;
}

function spanUnder(timestamp: Timestamp, { values, location }: Valued): Span[] {
  const [start, end] = [startOfSpan(timestamp, values), endOfSpan(timestamp, values, location)];
  return start === undefined || end === undefined ? [] : [[start, end]];
}

/**
 * The span of a value that only looks like a time. Retention gives such a value no span, which keeps its data. For a
 * hold, the safe choice is the opposite: to read the value as a time.
 */
function doubtfulSpan({ keys: [key], projections: [projection] }: Timestamp, text: string): Span[] {
  // The whole text is read, so that a list or a range does not pass for its first day. Any fraction of a second and any
  // zone are left out.
  const bare = text
    .replace(/(?<=:\d\d)(?:\.\d+)?(?: ?[+-]\d\d:?\d\d)?(?= ?(?:Z|UTC)?\/?$)/, "")
    .replace(/ ?(?:Z|UTC)?\/?$/, "");
  // Digits with no separator are a day only in years near ours, so that most ids are not taken for days.
  const start = readYearFirst(bare.replace(/[^\d,]/g, "-"), /^\d{4}\D/.test(bare) ? 0 : undefined);
  if (!start || start.length < 2) return [];
  const { unit, count = 1 } = projection?.interval ?? {};
  const lengths = [lengthNamed(key?.name ?? ""), unit === undefined ? undefined : { unit, count }];
  // A key that is named `day` does not make an hour last a day, so only lengths of more than a day count. The units are
  // numbered from 0 for the year, so unit 2 is the day.
  const longer = lengths.flatMap((length) => (length && isLonger(length, { unit: 2, count: 1 }) ? length : []));
  const ends = [{ unit: start.length - 1, count: 1 }, ...longer].map((length) => after(start, length));
  return [[wallTime(start), Math.max(...ends)]];
}

export function overlap(some: Span[], others: Span[]): boolean {
  return some.some(([start, end]) => others.some(([from, to]) => start < to && from < end));
}

function agree(one: Meanings, other: Meanings): boolean {
  return one.same.some((text) => other.same.includes(text)) || overlap(one.spans, other.spans);
}
