/** Finds the partitions and paths of one table that have some values, for an erasure and for its proof. */

import { InputError } from "../core/errors.js";
import type { Reason } from "../core/reason.js";
import { editsBetween, tidy } from "../core/typed-text.js";
import { keyNameIn } from "./folder-pattern.js";
import { unescapeValue } from "./hive-escape.js";
import type { Layout, Wanted } from "./layout.js";
import { describeFilter, isExactly, keyNamed, type PartitionFilter, readFilter } from "./partition-filter.js";
import { type PartitionKey, partitionKey } from "./partition-key.js";
import { why } from "./reasons.js";
import type { Table } from "./table.js";

/** A partition's values that are close to those asked for, as text, and how many edits away they are. */
export interface NearValues {
  text: string;
  edits: number;
}

const MOST_NEAR = 3;
const LONGEST_COMPARED = 200;

const folded = (text: string): string => text.normalize("NFKC").toLowerCase().replace(/\s/g, "");

export function nearestOf(all: NearValues[]): NearValues[] {
  const distinct = new Map(all.map((near) => [near.text, near]));
  return [...distinct.values()].sort((a, b) => a.edits - b.edits || (a.text < b.text ? -1 : 1)).slice(0, MOST_NEAR);
}

/** Why a table's partitions and folders cannot tell which of its rows have exactly the values. */
export function whyNotSearchable(table: Table, filter: PartitionFilter): Reason | undefined {
  const obstacle = table.unmanaged ?? table.layoutError ?? whyUnfitting(table, filter);
  if (obstacle) return obstacle;
  if (table.descriptor.InputFormat?.includes("Symlink")) return why.symlinkTable();
  for (const [typed, value] of Object.entries(filter)) {
    const key = keyNamed(table.keys, typed) as PartitionKey;
    const hasTimeOfDay = key.type === "date" && /[ T].*[1-9]/.test(tidy(value));
    if (hasTimeOfDay || (key.name === table.layout?.openEnd && value.includes("/")))
      return why.finerThanPartitions({ key: key.name, value });
  }
  return undefined;
}

/** Why a filter does not fit the table: it names a key that the table lacks, or a value of the wrong type. */
export function whyUnfitting({ keys }: Table, filter: PartitionFilter): Reason | undefined {
  const missing = Object.keys(filter).find((typed) => !keyNamed(keys, typed));
  if (missing !== undefined) return why.lacksKey({ missing, keys: keys.map(({ name }) => name) });
  try {
    readFilter({ keys }, filter);
    return undefined;
  } catch (error) {
    if (error instanceof InputError) return error.reason;
    throw error;
  }
}

export class ValueSearch {
  /** The nearest of the other values that `matches` has met. Those with no edits differ only by case or blanks. */
  near: NearValues[] = [];
  private readonly wanted: Wanted;
  /** The keys that the filter names, each with its place among the table's keys and the value that is sought. */
  private readonly sought: { key: PartitionKey; at: number; asked: string }[];

  constructor(
    private readonly keys: PartitionKey[],
    filter: PartitionFilter,
  ) {
    this.wanted = readFilter({ keys }, filter);
    this.sought = keys.flatMap((key, at) => {
      const asked = this.wanted[at];
      return asked === undefined ? [] : { key, at, asked };
    });
  }

  /** A search that compares values as text, for a table that is gone or whose keys have changed. */
  static byText(filter: PartitionFilter): ValueSearch {
    const keys = Object.keys(filter).map((name) => partitionKey(tidy(name), undefined));
    return new ValueSearch(keys, filter);
  }

  get keyNames(): string[] {
    return this.sought.map(({ key }) => key.name);
  }

  /** A warning about values that are probably the same thing spelled otherwise. */
  get lookalikes(): Reason | undefined {
    const texts = this.near.filter(({ edits }) => edits === 0).map(({ text }) => text);
    return texts.length > 0 ? why.lookalikeValues(texts) : undefined;
  }

  /** Whether a partition has exactly the sought values. If not, its values may be noted in `near`. */
  matches(values: string[]): boolean {
    if (isExactly(this.keys, this.wanted, values)) return true;
    let edits = 0;
    for (const { key, at, asked } of this.sought) {
      const found = key.compareAs(values[at] ?? "");
      edits += editsBetween(folded(found).slice(0, LONGEST_COMPARED), folded(asked).slice(0, LONGEST_COMPARED));
    }
    if (edits < (this.near[MOST_NEAR - 1]?.edits ?? Number.POSITIVE_INFINITY)) {
      const text = describeFilter(Object.fromEntries(this.sought.map(({ key, at }) => [key.name, values[at] ?? ""])));
      this.near = nearestOf([...this.near, { text, edits }]);
    }
    return false;
  }

  /** For values that belong to keys of these names, which need not be the table's keys now. */
  matchesNamed(names: string[], values: string[]): boolean {
    return this.sought.every(
      ({ key, asked }) => names.includes(key.name) && key.compareAs(values[names.indexOf(key.name)] ?? "") === asked,
    );
  }

  /**
   * Whether a path under the layout's root has the sought values, other values, or does not say. The path may be in no
   * partition.
   */
  inPath(layout: Layout, path: string): "these" | "others" | "unknown" {
    const named = this.namedIn(path);
    if (named === "these") return named;
    if (layout.classify(path, this.wanted).kind === "unwanted") return "others";
    // A key has a value in the path if asking for a value that nothing has rules the path out.
    const hasValueAt = (at: number): boolean =>
      layout.classify(
        path,
        this.keys.map((_, other) => (other === at ? "\0" : undefined)),
      ).kind === "unwanted";
    return this.sought.every(({ at }) => hasValueAt(at)) ? "these" : named;
  }

  /**
   * The same question, answered from `key=value` folders anywhere in the path. A writer's staging folder has such
   * folders.
   */
  namedIn(path: string): "these" | "others" | "unknown" {
    const folders = path.split("/").slice(0, -1);
    const answers = this.sought.map(({ key, asked }) => {
      const texts = folders
        .filter((name) => keyNameIn(name) === key.name)
        .map((name) => name.slice(name.indexOf("=") + 1));
      const values = texts.flatMap((text) => key.store(unescapeValue(text)) ?? []);
      return values.length === 0 ? undefined : values.some((value) => key.compareAs(value) === asked);
    });
    if (answers.includes(false)) return "others";
    return answers.includes(undefined) ? "unknown" : "these";
  }
}

/** A partition in the history. `keys` are its table's keys at the time, which earlier releases did not record. */
export interface PastPartition {
  keys?: string[];
  values?: string[];
  location?: string;
}

/** Makes a test for whether a partition in the history had the values. `table` is absent if it has left the catalog. */
export function matcherFor(table: Table | undefined, filter: PartitionFilter): (partition: PastPartition) => boolean {
  const isTyped = table && !whyUnfitting(table, filter);
  const search = isTyped ? new ValueSearch(table.keys, filter) : ValueSearch.byText(filter);
  const today = table?.keys.map(({ name }) => name) ?? [];
  return ({ values = [], location = "", keys = values.length === today.length ? today : undefined }) => {
    if (search.namedIn(`${location}/`) === "these") return true;
    // Where the keys are not known, a value may be that of any key.
    return keys ? search.matchesNamed(keys, values) : Object.values(filter).every((value) => values.includes(value));
  };
}
