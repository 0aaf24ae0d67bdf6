/**
 * Data that several tables read counts in each table's own figures, but only once in a total. Everything here is pure.
 */

import type { PathIndex } from "../../core/path-index.js";
import type { StorageUse, TableContents } from "../../jobs/adopt/contents.js";
import type { Layout } from "../../table/layout.js";

export type Share = Pick<StorageUse, "bytes" | "monthlyCost">;

/**
 * How much of one table's data lies in each table's location, by that location's URI. Data outside every table is
 * listed by its partition's location. `home` is the table's own location. A table with a template has no `home`, since
 * its figures need not cover everything there.
 */
export interface Spread {
  home?: string;
  parts: Map<string, Share>;
  /** The keys of `parts` that lie outside every table. */
  loose: Set<string>;
}

/** `outside` is what the partitions outside the table's root store, by location. */
export function spreadOf(
  { root, isTemplate }: Layout,
  contents: TableContents,
  outside: Map<string, StorageUse>,
  tableLocations: PathIndex<string>,
): Spread {
  const parts = new Map<string, Share>();
  const add = (location: string, { bytes, monthlyCost }: Share, sign = 1): void => {
    const sum = parts.get(location) ?? { bytes: 0, monthlyCost: 0 };
    parts.set(location, { bytes: sum.bytes + sign * bytes, monthlyCost: sum.monthlyCost + sign * monthlyCost });
  };
  const innermostAround = (uri: string): string | undefined =>
    [...tableLocations.containing(uri)].sort((a, b) => b.length - a.length)[0];
  const loose = new Set<string>();
  for (const [uri, stock] of outside) {
    const location = innermostAround(uri);
    if (!location) loose.add(uri);
    add(location ?? uri, stock);
  }
  if (isTemplate) return { parts, loose };

  add(root.uri, contents.size);
  const hasInnerTable = [...tableLocations.within(root.uri)].some((uri) => uri !== root.uri);
  for (const [path, folder] of hasInnerTable ? contents.folders : []) {
    const inner = innermostAround(root.uriOf(path));
    if (!inner || inner.length <= root.uri.length) continue;
    add(inner, folder);
    add(root.uri, folder, -1);
  }
  return { home: root.uri, parts, loose };
}

/**
 * For each table, the part of its data that another of these tables counts. Data counts for the first table whose
 * `home` it lies in, or else for the first table that reads it.
 */
export function countedElsewhere(spreads: (Spread | undefined)[]): Share[] {
  const owners = new Map<string | undefined, Spread | undefined>();
  for (const spread of spreads) if (!owners.has(spread?.home)) owners.set(spread?.home, spread);
  for (const spread of spreads) {
    for (const location of spread?.loose ?? []) if (!owners.has(location)) owners.set(location, spread);
  }
  return spreads.map((spread) => {
    const shared = { bytes: 0, monthlyCost: 0 };
    for (const [location, { bytes, monthlyCost }] of spread?.parts ?? []) {
      if ((owners.get(location) ?? spread) === spread) continue;
      shared.bytes += bytes;
      shared.monthlyCost += monthlyCost;
    }
    return shared;
  });
}
