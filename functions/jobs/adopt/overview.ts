/** The tables that `audit` and `adopt` look at. */

import type { Rules, TableRules } from "../../assess/rules.js";
import { compareKeys } from "../../core/key-order.js";
import type { TablePattern } from "../../core/name-pattern.js";
import { PathIndex } from "../../core/path-index.js";
import type { Survey } from "../../runner/catalog.js";
import { surveyCatalog } from "../../runner/catalog.js";
import type { Run } from "../../runner/run.js";
import { locationsOf } from "../../table/locations.js";
import { fullName } from "../../table/table.js";

export interface Overview {
  /** The tables that match, in order. */
  tables: Rules[];
  unread: Survey["unread"];
  /** Where every table is, matching or not, since one may lie inside another. */
  locations: PathIndex<string>;
}

/** Only so many tables' partitions are in memory at a time. */
export const TABLES_AT_ONCE = 8;

export async function readOverview(run: Run, pattern: TablePattern): Promise<Overview> {
  const locations = new Set<string>();
  const wanted = ({ table }: TableRules): boolean => {
    for (const { uri } of locationsOf(table.definition)) locations.add(uri);
    return pattern.matches(fullName(table));
  };
  const { found, unread } = await surveyCatalog(run, { wanted, beyond: "names" });
  run.deadline.stopIfNear();
  return {
    tables: found.sort((a, b) => compareKeys(fullName(a.name), fullName(b.name))),
    unread: unread
      .filter(({ table }) => pattern.reachesDatabase(table.slice(0, -".*".length)))
      .sort((a, b) => compareKeys(a.table, b.table)),
    locations: new PathIndex(locations, (uri) => uri),
  };
}
