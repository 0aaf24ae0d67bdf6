/** Selects partitions by the values of some of their keys, as `--partition year=2026` does. */

import { InputError, quoted } from "../core/errors.js";
import { tidy } from "../core/typed-text.js";
import { isAsked, type Wanted } from "./layout.js";
import type { PartitionKey } from "./partition-key.js";
import type { Table } from "./table.js";

/** A payload's `partition`: values by key name. */
export type PartitionFilter = Record<string, string>;

/** The filter that names one partition. */
export function filterFor({ keys }: Pick<Table, "keys">, values: string[]): PartitionFilter {
  return Object.fromEntries(keys.map(({ name }, at) => [name, values[at] ?? ""]));
}

export function keyNamed(keys: PartitionKey[], typed: string): PartitionKey | undefined {
  return keys.find(({ name }) => name === tidy(typed).toLowerCase());
}

/** Checks a filter against the table's keys, and gives the wanted value of each key in the keys' order. */
export function readFilter({ keys }: Pick<Table, "keys">, filter: PartitionFilter = {}): Wanted {
  const wanted: (string | undefined)[] = [];
  for (const [name, value] of Object.entries(filter)) {
    const key = keyNamed(keys, name);
    if (!key)
      throw new InputError(
        `${quoted(name)} is not a partition key. Use ${keys.map((known) => known.name).join(", ")}.`,
      );
    const at = keys.indexOf(key);
    if (wanted[at] !== undefined) throw new InputError(`partition names ${key.name} twice. Give it once.`);
    const fitting = [value, tidy(value)].find((text) => key.store(text) !== undefined);
    if (fitting === undefined)
      throw new InputError(`${quoted(value)} is not a valid value for ${key.name}. Give a value of type ${key.type}.`);
    wanted[at] = key.compareAs(fitting);
  }
  return wanted;
}

/** Whether a partition's values pass the filter. Blanks and quotes around a wanted value may be left out to match. */
export function isWanted({ keys }: Pick<Table, "keys">, wanted: Wanted, values: string[]): boolean {
  return wanted.every((asked, at) => asked === undefined || isAsked(keys[at], values[at] ?? "", asked));
}

/** Stricter than `isWanted`, for code that deletes: blanks and quotes around a string are always part of the value. */
export function isExactly(keys: Table["keys"], wanted: Wanted, values: string[]): boolean {
  return wanted.every((asked, at) => asked === undefined || keys[at]?.compareAs(values[at] ?? "") === asked);
}

/** As `customer="acme", day="2026-12-01"`. */
export function describeFilter(filter: PartitionFilter): string {
  return Object.entries(filter)
    .map(([key, value]) => `${key}=${JSON.stringify(value)}`)
    .join(", ");
}
