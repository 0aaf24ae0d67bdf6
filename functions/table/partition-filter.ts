import { InputError, quoted } from "../core/errors.js";
import { tidy } from "../core/typed-text.js";
import { isAsked, type Wanted } from "./layout.js";
import type { Table } from "./table.js";

/** A payload's `partition`: values by key name. */
export type PartitionFilter = Record<string, string>;

/** The filter that names one partition. */
export function filterFor({ keys }: Pick<Table, "keys">, values: string[]): PartitionFilter {
  return Object.fromEntries(keys.map(({ name }, at) => [name, values[at] ?? ""]));
}

export function readFilter({ keys }: Pick<Table, "keys">, filter: PartitionFilter = {}): Wanted {
  const wanted: (string | undefined)[] = [];
  for (const [name, value] of Object.entries(filter)) {
    const at = keys.findIndex((key) => key.name === tidy(name).toLowerCase());
    const key = keys[at];
    if (!key)
      throw new InputError(`${quoted(name)} is no partition key. Use ${keys.map((known) => known.name).join(", ")}.`);
    if (wanted[at] !== undefined) throw new InputError(`partition names ${key.name} twice. Give it once.`);
    const fitting = [value, tidy(value)].find((text) => key.store(text) !== undefined);
    if (fitting === undefined)
      throw new InputError(`${quoted(value)} is no value for ${key.name}. Give one of type ${key.type}.`);
    wanted[at] = key.compareAs(fitting);
  }
  return wanted;
}

export function isWanted({ keys }: Pick<Table, "keys">, wanted: Wanted, values: string[]): boolean {
  return wanted.every((asked, at) => asked === undefined || isAsked(keys[at], values[at] ?? "", asked));
}

/** Stricter than `isWanted`, for what deletes: blanks and quotes around a string are always part of it. */
export function isExactly(keys: Table["keys"], wanted: Wanted, values: string[]): boolean {
  return wanted.every((asked, at) => asked === undefined || keys[at]?.compareAs(values[at] ?? "") === asked);
}

/** As `customer="acme", day="2026-12-01"`. */
export function describeFilter(filter: PartitionFilter): string {
  return Object.entries(filter)
    .map(([key, value]) => `${key}=${JSON.stringify(value)}`)
    .join(", ");
}
