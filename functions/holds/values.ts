/**
 * Which values a hold's filter covers. A key's type can change while the hold lasts, and one table can spell a value in
 * two ways. So a filter covers whatever any type would read as the same value, and any time that overlaps it.
 */

import { tidy } from "../core/typed-text.js";
import type { PartitionFilter } from "../table/partition-filter.js";
import { readFilter } from "../table/partition-filter.js";
import type { PartitionKey } from "../table/partition-key.js";
import type { Projection } from "../table/projection.js";
import type { Table } from "../table/table.js";
import { readTimeZone } from "../table/time-zone.js";
import { PLAIN_NUMBER } from "../table/typed-values.js";
import type { Timestamp } from "../table/value-time.js";
import { endOfSpan, startOfSpan } from "../table/value-time.js";
export type KeyedTable = Pick<Table, "database" | "name" | "keys"> & Partial<Pick<Table, "layout" | "properties">>;

/** The start and the end of a time, in epoch milliseconds. */
type Span = [start: number, end: number];

/** All that one value may mean. */
export interface Meanings {
  /** Texts that are equal for values that some type cannot tell apart. */
  same: string[];
  spans: Span[];
}

/** By position, what the filter asks of each key. A key that the filter does not name has no entry. */
export type HeldValues = (Meanings | undefined)[];

/** The whole text, so that a list or a range does not pass for its first day. Any zone is left out. */
const SEPARATED_TIME = /^\d{4}(?:[-/._ T:]\d\d?){1,5}(?=(?:\.\d+)?(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?\/?$)/;

/** Reads one table's values for its holds. Times get their spans from the code that gives retention its ages. */
export class ValueReader {
  /** For each key, the ways in which retention could be told to read it. */
  private readonly ofPartitions: Timestamp[][];
  /** The same for a filter, which names just the time that it spells, whatever the key's name or interval. */
  private readonly ofFilters: Timestamp[][];

  constructor(private readonly table: KeyedTable) {
    const { keys, layout, properties } = table;
    const { zone = readTimeZone("UTC"), format } = properties?.timestamp ?? {};
    const waysToRead = (key: PartitionKey, { format: projected, interval }: Projection): Timestamp[] => {
      const plain: Timestamp = { pieces: [0], zone, keys: [key], projections: [{ interval }] };
      const asProjected = projected && { ...plain, projections: [{ interval, format: projected }] };
      return [plain, asProjected, format && { ...plain, format }].filter((way) => typeof way === "object");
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
      const at = keys.findIndex((key) => key.name === tidy(name).toLowerCase());
      held[at] = this.meaningsOf(at, value, this.ofFilters);
    }
    return held;
  }

  isHeld(held: HeldValues, values: string[]): boolean {
    return held.every((wanted, at) => !wanted || agree(wanted, this.meaningsOf(at, values[at] ?? "")));
  }

  meaningsOf(at: number, value: string, ways = this.ofPartitions): Meanings {
    const key = this.table.keys[at] as PartitionKey;
    const meanings: Meanings = { same: [], spans: [] };
    for (const text of new Set([tidy(value), tidy(key.compareAs(value)), key.compareAs(tidy(value))])) {
      meanings.same.push(/^(?:true|false)$/i.test(text) ? text.toLowerCase() : text);
      if (PLAIN_NUMBER.test(text)) meanings.same.push(String(/^[+-]?\d+$/.test(text) ? BigInt(text) : Number(text)));
      const plainly = SEPARATED_TIME.exec(text)?.[0].replace(/\D/g, "-") ?? text.replace(/Z$/, "");
      for (const timestamp of ways[at] ?? []) {
        const values = [timestamp.format || timestamp.projections[0]?.format ? text : plainly];
        const [start, end] = [startOfSpan(timestamp, values), endOfSpan(timestamp, values)];
        if (start !== undefined && end !== undefined) meanings.spans.push([start, end]);
      }
    }
    return meanings;
  }
}

export function overlap(some: Span[], others: Span[]): boolean {
  return some.some(([start, end]) => others.some(([from, to]) => start < to && from < end));
}

function agree(one: Meanings, other: Meanings): boolean {
  return one.same.some((text) => other.same.includes(text)) || overlap(one.spans, other.spans);
}
