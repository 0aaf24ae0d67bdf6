/** Finds the partitions and paths of one table that have some values, for an erasure and for its proof. */

import { InputError } from "../core/errors.js";
import type { Reason } from "../core/reason.js";
import { editsBetween, tidy } from "../core/typed-text.js";
import { keyNameIn } from "./folder-pattern.js";
import { unescapeValue } from "./hive-escape.js";
import type { Wanted } from "./layout.js";
import { describeFilter, isExactly, type PartitionFilter, readFilter } from "./partition-filter.js";
import { type PartitionKey, partitionKey } from "./partition-key.js";
import { why } from "./reasons.js";
import type { Table } from "./table.js";

/** Other values than those that were asked for, in words, and how many edits away they are. */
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

/** Why a table's partitions cannot tell which of its rows have the values. */
export function whyNotSearchable({ keys }: Table, filter: PartitionFilter): Reason | undefined {
  const missing = Object.keys(filter).find((typed) => !keys.some(({ name }) => name === tidy(typed).toLowerCase()));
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

  /** For a table whose keys are not known, or are others. Only `namedIn` can then be asked. */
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

  /** What the `key=value` folders of a path say, wherever they lie in it, as they do in a writer's staging folder. */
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

/** Whether a partition of the past had the values. `table` is absent if the catalog no longer has it. */
export function matcherFor(
  table: Table | undefined,
  filter: PartitionFilter,
): (partition: { values?: string[]; location?: string }) => boolean {
  const typed = table && !whyNotSearchable(table, filter) ? new ValueSearch(table.keys, filter) : undefined;
  const search = typed ?? ValueSearch.byText(filter);
  return ({ values = [], location = "" }) => {
    if (search.namedIn(`${location}/`) === "these") return true;
    if (values.length === table?.keys.length) return typed?.matches(values) ?? false;
    // The history does not name the keys. Where they are gone or have changed, a value may be that of any key.
    return Object.values(filter).every((value) => values.includes(value));
  };
}
