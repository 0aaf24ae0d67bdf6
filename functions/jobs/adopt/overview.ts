/** Finds the tables that `audit` and `adopt` look at. */

import type { TableRules } from "../../assess/rules.js";
import { compareKeys } from "../../core/key-order.js";
import type { TablePattern } from "../../core/name-pattern.js";
import { PathIndex } from "../../core/path-index.js";
import type { Listed } from "../../runner/catalog.js";
import type { Run } from "../../runner/run.js";
import type { Survey } from "../../runner/survey.js";
import { surveyCatalog } from "../../runner/survey.js";
import { locationsOf } from "../../table/locations.js";
import { fullName } from "../../table/table.js";

export interface Overview {
  /** The tables that match, in order. */
  tables: Listed[];
  /** The databases that the pattern reaches but that were not read, each named as `database.*`. */
  unread: Survey["unread"];
  /**
   * The locations of all tables in the databases that `DATABASE_PATTERN` selects, whether or not the tables match
   * `pattern`. One table may lie inside another.
   */
  locations: PathIndex<string>;
  /** The account that owns the catalog, as its tables name it. */
  account?: string;
}

/** Only so many tables' partitions are in memory at a time. */
export const TABLES_AT_ONCE = 8;

export async function readOverview(run: Run, pattern: TablePattern, owner?: string): Promise<Overview> {
  const locations = new Set<string>();
  let account: string | undefined;
  const wanted = ({ table }: TableRules): boolean => {
    account ??= table.definition.CatalogId;
    for (const { uri } of locationsOf(table.definition)) locations.add(uri);
    return pattern.matches(fullName(table));
  };
  const { found, unread } = await surveyCatalog(run, { wanted, owner, beyond: "names" });
  // If time runs out, the survey only marks databases as unread, so the command has to stop here.
  run.deadline.stopIfNear();
  return {
    tables: found
      .map((it): Listed => (it.isAbridged ? { name: it.name } : it))
      .sort((a, b) => compareKeys(fullName(a.name), fullName(b.name))),
    unread: unread
      .filter(({ table }) => pattern.reachesDatabase(table.slice(0, -".*".length)))
      .sort((a, b) => compareKeys(a.table, b.table)),
    locations: new PathIndex(locations, (uri) => uri),
    account,
  };
}
