import { InputError } from "../core/errors.js";
import { PathIndex } from "../core/path-index.js";
import type { Prefix } from "../core/prefix.js";
import { interpretationsOf } from "../core/resolved-location.js";
import type { TableName } from "../table/table.js";
import { type HoldTerms, isPause } from "./holds-store.js";
import {
  type HeldKey,
  type HeldValues,
  heldKeysOf,
  heldValues,
  isHeld,
  type KeyedTable,
  labelsOf,
} from "./holds-values.js";

/** Something that is about to be dropped or deleted. */
export interface HoldSubject {
  table?: KeyedTable;
  values?: string[];
  location?: string;
}

const nameOf = (database?: string, table?: string): string =>
  JSON.stringify([database?.toLowerCase(), table?.toLowerCase()]);

function addTo<Key, Item>(groups: Map<Key, Item[]>, key: Key, item: Item): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}

/** Finds the holds that cover a subject, in a time that does not grow with the number that do not. */
export class HoldIndex<Item extends HoldTerms> {
  private readonly byName = new Map<string, Item[]>();
  private readonly places?: PathIndex<{ uri: string; hold: Item }>;
  private readonly filters = new WeakMap<KeyedTable, TableFilters<Item>>();

  constructor(holds: Item[]) {
    const places = [];
    for (const hold of holds) {
      const { scope, locations = [] } = hold;
      if (isPause(scope) || scope.database !== undefined) addTo(this.byName, nameOf(scope.database, scope.table), hold);
      places.push(...[scope.location, ...locations].flatMap(interpretationsOf).map(({ uri }) => ({ uri, hold })));
    }
    if (places.length > 0) this.places = new PathIndex(places, ({ uri }) => uri);
  }

  /** The pauses, and the holds that name a table or its database, whatever their filters. */
  naming(table?: TableName): Item[] {
    const names = table ? [nameOf(), nameOf(table.database), nameOf(table.database, table.name)] : [nameOf()];
    return names.flatMap((name) => this.byName.get(name) ?? []);
  }

  /** The holds that name a table, or cover any part of its places. */
  bearingOn(table: TableName, places: Prefix[]): Set<Item> {
    return new Set([...this.naming(table), ...places.flatMap(({ uri }) => [...this.covering({ location: uri })])]);
  }

  /** A hold may come up more than once. */
  *covering({ table, values, location }: HoldSubject): Generator<Item> {
    const own = table && nameOf(table.database, table.name);
    if (this.byName.size > 0) yield* table ? this.filtersOf(table).covering(values) : this.naming();
    if (!this.places) return;
    for (const { uri } of interpretationsOf(location)) {
      for (const { hold } of this.places.overlapping(uri)) {
        // In its own table a filter says what is held. To anyone else, the table's place is all one.
        if (!hold.scope.partition || nameOf(hold.scope.database, hold.scope.table) !== own) yield hold;
      }
    }
  }

  private filtersOf(table: KeyedTable): TableFilters<Item> {
    const filters = this.filters.get(table) ?? new TableFilters(heldKeysOf(table), this.naming(table));
    this.filters.set(table, filters);
    return filters;
  }
}

/** One table's holds, read against the keys that it has now. */
class TableFilters<Item extends HoldTerms> {
  private readonly whole: Item[] = [];
  private readonly filtered: Item[] = [];
  /** By the position and labels of the last key that each names, which is the one that tells most apart. */
  private readonly byValue = new Map<string, { hold: Item; wanted: HeldValues }[]>();

  constructor(
    private readonly keys: HeldKey[],
    holds: Item[],
  ) {
    for (const hold of holds) {
      const wanted = wantedBy(hold, keys);
      const labels = wanted.at(-1);
      (labels ? this.filtered : this.whole).push(hold);
      for (const label of labels ?? []) addTo(this.byValue, `${wanted.length - 1} ${label}`, { hold, wanted });
    }
  }

  *covering(values: string[] | undefined): Generator<Item> {
    yield* this.whole;
    if (!values || this.filtered.length === 0) return;
    // Values from before the table's keys changed, or of a folder above the partitions, cannot be told from held ones.
    if (values.length !== this.keys.length) return yield* this.filtered;
    for (const [at, key] of this.keys.entries()) {
      const found = labelsOf(key, values[at]).flatMap((label) => this.byValue.get(`${at} ${label}`) ?? []);
      for (const { hold, wanted } of new Set(found)) if (isHeld(this.keys, wanted, values)) yield hold;
    }
  }
}

/** A filter that no longer fits the table's keys narrows nothing, so it holds the whole table. */
function wantedBy({ scope }: HoldTerms, keys: HeldKey[]): HeldValues {
  try {
    return heldValues(keys, scope.partition);
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}
