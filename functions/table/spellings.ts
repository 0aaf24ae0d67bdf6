import { formerValue } from "./former-spelling.js";
import type { PartitionDirectory } from "./layout.js";
import type { PartitionKey } from "./partition-key.js";

/** The most combinations of spellings that are tried. Those that spell every key alike are added in any case. */
const MOST_MIXED = 32;

/**
 * The spellings under which a partition may be registered. Glue compares values as text, so `1` must be asked for as
 * `01` too.
 */
export function spellingsOf(
  keys: PartitionKey[],
  { values, spelled }: Pick<PartitionDirectory, "values" | "spelled">,
): string[][] {
  const choices = keys.map((key, at) => {
    const value = values[at] ?? "";
    const options = [value, spelled[at] ?? value, ...key.usualSpellings(value), formerValue(key, spelled[at] ?? value)];
    return options.map((option) => (key.compareAs(option) === key.compareAs(value) ? option : value));
  });
  let mixed: string[][] = [[]];
  for (const options of choices) {
    mixed = mixed.flatMap((start) => [...new Set(options)].map((option) => [...start, option])).slice(0, MOST_MIXED);
  }
  // The limit may have cut off the combinations that spell every key the same way, so they are added. The numbers are
  // positions in `options`: 1 is the folder's spelling, 2 the first usual spelling, and -1 that of an earlier version
  // of tablekeeper.
  return [...mixed, ...[1, 2, -1].map((way) => choices.map((options) => options.at(way) ?? options[0] ?? ""))];
}
