/**
 * Finds a key in the wrong place of a timestamp. `${year}-${hour}` gives a valid date, but the wrong one, and only the
 * keys' names show the mistake.
 */

import type { Length } from "./date-format.js";
import { PLACE, placesNamed } from "./key-names.js";
import type { Projection } from "./projection.js";

/** The units of a date that one key gives: from `firstUnit` down to the unit of `length`. */
export interface Share {
  firstUnit: number;
  length: Length;
}

/** A piece of a timestamp as a partition's values fill it in. Fixed text has no key. */
export interface Filled {
  text: string;
  key?: string;
  projection?: Projection;
  /** Set if the key's projection has a format. */
  share?: Share;
}

export interface Misplaced {
  key: string;
  /** Where the key stands in the date, from 0 for the year to 5 for the second. */
  place: number;
  /** The unit that a date has at that place. */
  readAs: string;
}

/** The first key that stands for one unit, but would be read as another unit when the timestamp is read year first. */
export function findMisplaced(pieces: Filled[]): Misplaced | undefined {
  let before = "";
  for (const { text, key, projection: { format } = {} } of pieces) {
    // A longer value, such as a whole date under the key `day`, says for itself what it is.
    if (key !== undefined && /^\d\d?$/.test(text)) {
      const [place, fitting] = [placeAfter(before), format?.length ? [format.firstUnit] : placesNamed(key)];
      if (fitting && !fitting.includes(place)) return { key, place, readAs: Object.keys(PLACE)[place] ?? "fraction" };
    }
    before += key === undefined ? text : text.padStart(2, "0");
  }
  return undefined;
}

/** How many units the start of a date spells out: four digits for the year, and up to two for each other. */
export function placeAfter(start: string): number {
  return start.length < 4 ? 0 : 1 + (start.slice(4).match(/\d\d?/g)?.length ?? 0);
}
