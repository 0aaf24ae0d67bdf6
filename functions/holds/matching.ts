import { InputError } from "../core/errors.js";
import { addTo } from "../core/group-by.js";
import { PathIndex } from "../core/path-index.js";
import type { Prefix } from "../core/prefix.js";
import { interpretationsOf } from "../core/resolved-location.js";
import type { Layout } from "../table/layout.js";
import type { TableName } from "../table/table.js";
import { describeTable } from "../table/table.js";
import type { Pins } from "./held-places.js";
import type { HoldTerms } from "./store.js";
import { isPause } from "./store.js";
import type { HeldValues, KeyedTable } from "./values.js";
import { overlap, ValueReader } from "./values.js";

/** Something that is about to be dropped or deleted. */
export interface HoldSubject {
  table?: KeyedTable;
  values?: string[];
  location?: string;
}

const nameOf = (database?: string, table?: string): string =>
  JSON.stringify([database?.toLowerCase(), table?.toLowerCase()]);

/** A hold's terms, with its pins: the folders and table definitions that the hold has matched since it was placed. */
export type PinnedHold = HoldTerms & { pins?: Pins };

/**
 * Finds the holds that cover a subject. A hold covers by name (everything, a database, a table, or some values of a
 * table), by location, and by what has been pinned to it. When in doubt, a hold covers.
 */
export class HoldIndex<Item extends PinnedHold> {
  private readonly byName = new Map<string, Item[]>();
  /**
   * The held locations. `isTables` marks the location of a whole table, in which a filter holds only some partitions.
   */
  private readonly places?: PathIndex<{ uri: string; hold: Item; isTables: boolean }>;
  /** The holds with a filter, indexed by where their tables lay under each pinned definition. */
  private readonly formerTables: PathIndex<{ uri: string; layout: Layout; filters: TableFilters<Item> }>;
  private readonly filters = new WeakMap<KeyedTable, TableFilters<Item>>();

  constructor(holds: Item[]) {
    const places = [];
    const byDefinition = new Map<string, Item[]>();
    for (const hold of holds) {
      const { scope, locations = [], pins } = hold;
      if (isPause(scope) || scope.database !== undefined) addTo(this.byName, nameOf(scope.database, scope.table), hold);
      for (const { uri } of locations.flatMap(interpretationsOf)) places.push({ uri, hold, isTables: true });
      for (const { uri } of [scope.location, ...(pins?.folders ?? [])].flatMap(interpretationsOf))
        places.push({ uri, hold, isTables: false });
      for (const definition of pins?.definitions ?? []) addTo(byDefinition, JSON.stringify(definition), hold);
    }
    if (places.length > 0) this.places = new PathIndex(places, ({ uri }) => uri);
    const formerTables = [...byDefinition].flatMap(([definition, some]) => {
      const table = describeTable("", JSON.parse(definition));
      const [{ layout }, filters] = [table, new TableFilters(table, some)];
      return layout?.root.places.map(({ uri }) => ({ uri, layout, filters })) ?? [];
    });
    this.formerTables = new PathIndex(formerTables, ({ uri }) => uri);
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

  /** The holds that cover the subject. The same hold may be given more than once. */
  *covering({ table, values, location }: HoldSubject): Generator<Item> {
    if (this.byName.size > 0) yield* table ? this.filtersOf(table).covering(values, location) : this.naming();
    if (!this.places) return;
    const own = table && nameOf(table.database, table.name);
    for (const directory of interpretationsOf(location)) {
      for (const { hold, isTables } of this.places.overlapping(directory.uri)) {
        // For the held table's own partitions, the filter decides. For any other subject, the table's whole location is
        // held.
        if (!isTables || !hold.scope.partition || nameOf(hold.scope.database, hold.scope.table) !== own) yield hold;
      }
      // A folder stays held by what its name meant under a pinned definition, however the table has changed since.
      for (const { layout, filters } of this.formerTables.containing(directory.uri)) {
        const placed = layout.classify(layout.root.relative(directory));
        if (placed.kind === "partition") yield* filters.covering(placed.values, location);
        // A partition whose folder lies above the pinned table's partitions may contain any of them. An empty list of
        // values matches every filter.
        if (placed.kind === "inner" && values) yield* filters.covering([]);
      }
      for (const { filters } of values ? this.formerTables.within(directory.uri) : []) yield* filters.covering([]);
    }
  }

  private filtersOf(table: KeyedTable): TableFilters<Item> {
    const filters = this.filters.get(table) ?? new TableFilters(table, this.naming(table));
    this.filters.set(table, filters);
    return filters;
  }
}

interface Filter<Item> {
  hold: Item;
  wanted: HeldValues;
}

/** One table's holds, read against its keys. */
export class TableFilters<Item extends HoldTerms> {
  private readonly reader: ValueReader;
  private readonly whole: Item[] = [];
  private readonly filtered: Item[] = [];
  /**
   * The filters, grouped by the last key that they name, since that key is the most selective. Each group is indexed by
   * the value's text, and `times` lists the filters whose value is a time.
   */
  private readonly byLastKey = new Map<number, { byText: Map<string, Filter<Item>[]>; times: Filter<Item>[] }>();

  constructor(
    private readonly table: KeyedTable,
    holds: Item[],
  ) {
    this.reader = new ValueReader(table);
    for (const hold of holds) {
      const wanted = this.wantedBy(hold);
      const last = wanted.at(-1);
      (last ? this.filtered : this.whole).push(hold);
      if (!last) continue;
      const group = this.byLastKey.get(wanted.length - 1) ?? { byText: new Map(), times: [] as Filter<Item>[] };
      this.byLastKey.set(wanted.length - 1, group);
      const filter = { hold, wanted };
      for (const text of last.same) addTo(group.byText, text, filter);
      if (last.spans.length > 0) group.times.push(filter);
    }
  }

  /** Whether a hold's filter fits the table's keys, and so narrows it. */
  narrows(hold: Item): boolean {
    return this.filtered.includes(hold);
  }

  *covering(values: string[] | undefined, location?: string): Generator<Item> {
    yield* this.whole;
    if (!values || this.filtered.length === 0) return;
    // Values from before the keys changed, or of a folder above the partitions, cannot be compared. So every filter
    // covers them.
    if (values.length !== this.table.keys.length) return yield* this.filtered;
    for (const [at, { byText, times }] of this.byLastKey) {
      const { same, spans } = this.reader.readValue(at, { values, location });
      const found = new Set([
        ...same.flatMap((text) => byText.get(text) ?? []),
        ...(spans.length > 0 ? times.filter(({ wanted }) => overlap(wanted[at]?.spans ?? [], spans)) : []),
      ]);
      for (const { hold, wanted } of found) if (this.reader.isHeld(wanted, { values, location })) yield hold;
    }
  }

  /** A filter that no longer fits the table's keys narrows nothing, so it holds the whole table. */
  private wantedBy({ scope }: HoldTerms): HeldValues {
    try {
      return this.reader.readFilter(scope.partition);
    } catch (error) {
      if (error instanceof InputError) return [];
      throw error;
    }
  }
}
