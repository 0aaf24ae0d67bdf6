/** Reads the tables that holds name: where they keep their data, and what each hold matches in them today. */

import { AwsError } from "../../aws/aws-error.js";
import { getTable } from "../../aws/tables.js";
import { groupBy } from "../../core/group-by.js";
import { detached } from "../../core/key-order.js";
import { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import { interpretationsOf } from "../../core/resolved-location.js";
import { tidy } from "../../core/typed-text.js";
import type { Pins } from "../../holds/held-places.js";
import { outermost } from "../../holds/held-places.js";
import type { KnownHold } from "../../holds/holds.js";
import { HoldIndex, TableFilters } from "../../holds/matching.js";
import { describeScope } from "../../holds/reasons.js";
import type { HoldScope } from "../../holds/store.js";
import type { Progress } from "../../references/progress.js";
import { hasReadEnough, newProgress, type WalkTask } from "../../references/progress.js";
import type { Walk } from "../../references/walk.js";
import { ReferenceWalk } from "../../references/walk.js";
import type { Run } from "../../runner/run.js";
import { otherDataOf } from "../../table/locations.js";
import type { Table, TableDefinition, TableName } from "../../table/table.js";
import { describeTable, fullName } from "../../table/table.js";
import { why } from "./reasons.js";
import type { ScopeLookup } from "./scope-lookup.js";
import { lookUpScope } from "./scope-lookup.js";

/** What one scan of the held tables found for one hold. */
export interface Matches {
  /** Whether the scan found any table that the hold names. */
  hasTable: boolean;
  /** For a hold on a database: its partitioned tables. Other tables come and go, and retention never touches them. */
  tables: string[];
  /** Set if the hold names a resource link, which was not known when it was placed. */
  linksTo?: HoldScope;
  /** The URIs at which the held tables keep data. */
  places: string[];
  /**
   * For a hold whose filter fits its table: the parts of the table's definition that say what a folder's name means.
   */
  definition?: PinnedDefinition;
  /** For such a hold: the locations of matching partitions that `definition` does not explain. */
  folders: string[];
  /** For a hold on one table, once all the table's partitions have been read: how many of them the hold matches. */
  partitions?: number;
}

export type PinnedDefinition = NonNullable<Pins["definitions"]>[number];

export interface HeldTables {
  /** By the hold's id. */
  matches: Map<string, Matches>;
  /** What there was no time for, and the parts of the catalog that could not be read. */
  todo: WalkTask[];
  gaps: Progress["gaps"];
}

/** The properties that say what a folder's name means. A projection's range changes often, and does not affect that. */
const OF_LAYOUT =
  /^(?:storage\.location\.template|projection\..*(?<!\.range)|tablekeeper\.(?:folders\..*|retention\.(?:timestamp|format|time-zone)))$/i;

/** The walk's first tasks. A held table uses the phase `vanished`, because that phase fetches one table by its name. */
export function firstTasks(holds: KnownHold[]): WalkTask[] {
  const tasks = holds.flatMap(({ scope: { database, table } }): WalkTask[] =>
    database === undefined ? [] : [{ phase: table ? "vanished" : "tables", database, name: table ?? "*" }],
  );
  return [...new Map(tasks.map((task) => [fullName(task), task])).values()];
}

export async function readHeldTables(
  run: Run,
  holds: KnownHold[],
  todo: WalkTask[],
  how: Pick<Walk, "until" | "tablesOnly"> = {},
): Promise<HeldTables> {
  const { aws, settings } = run;
  const index = new HoldIndex(holds);
  const matches = new Map(
    holds.map(({ id }): [string, Matches] => [id, { hasTable: false, tables: [], places: [], folders: [] }]),
  );
  const of = ({ id }: KnownHold): Matches => matches.get(id) as Matches;
  const filtersOf = new Map<string, { table: Table; filters: TableFilters<KnownHold> }>();

  const onTable = (name: TableName, definition: TableDefinition): void => {
    for (const hold of index.naming(name)) {
      of(hold).hasTable = true;
      if (hold.scope.table === undefined && definition.PartitionKeys?.length) of(hold).tables.push(name.name);
    }
    const own = index.naming(name).filter(({ scope }) => scope.table !== undefined);
    if (own.length === 0) return;
    const table = describeTable(name.database, definition);
    const filters = new TableFilters(table, own);
    filtersOf.set(fullName(name), { table, filters });
    for (const hold of own) {
      if (filters.narrows(hold) && table.layout) of(hold).definition = pinned(table, definition);
      if (table.keys.length === 0) of(hold).partitions = 0;
    }
  };

  const onPartitions: Walk["onPartitions"] = async (task, { Partitions = [], NextToken }) => {
    const own = index.naming(task).filter(({ scope }) => scope.table !== undefined);
    // A scan that was resumed from an earlier run has not seen the table's definition yet.
    const definition = own.length > 0 && !filtersOf.has(fullName(task)) && (await getTable(aws, task));
    if (definition) onTable(task, definition);
    const { table, filters } = filtersOf.get(fullName(task)) ?? {};
    if (!table || !filters) return;
    // A filter that does not fit the keys holds the whole table as a precaution, so its count would mean nothing.
    const counted = own.filter((hold) => !hold.scope.partition || filters.narrows(hold));
    // A hold that was placed during the scan has missed the first pages, and is not counted.
    task.matched ??= task.token ? {} : Object.fromEntries(counted.map(({ id }) => [id, 0]));
    const { matched } = task;
    for (const { Values = [], StorageDescriptor } of Partitions) {
      const directory = Prefix.parse(StorageDescriptor?.Location);
      for (const hold of new Set(filters.covering(Values, directory?.uri))) {
        if (hold.id in matched) matched[hold.id] = (matched[hold.id] ?? 0) + 1;
        if (directory && filters.narrows(hold) && !table.layout?.isOwnFolder(directory, Values))
          of(hold).folders.push(detached(directory.uri));
        for (const other of filters.narrows(hold) ? otherDataOf(StorageDescriptor ?? {}) : [])
          of(hold).folders.push(...interpretationsOf(other).map(({ uri }) => detached(uri)));
      }
    }
    if (!NextToken) for (const hold of own) of(hold).partitions = matched[hold.id];
  };

  const progress = { ...newProgress(0), todo };
  // A held table is always scanned, even if REFERENCES_IGNORE names it.
  const unignored = { ...settings, referencesIgnore: undefined };
  await new ReferenceWalk(aws, unignored, progress, { ...how, onTable, onPartitions }).run();
  for (const references of groupBy(progress.references, fullName).values()) {
    const uris = outermost(references.map(({ uri }) => uri));
    for (const hold of index.naming(references[0])) of(hold).places = of(hold).places.concat(uris);
  }
  // A hold for which a finished walk found no table may name a resource link.
  for (const hold of hasReadEnough(progress, how.tablesOnly) ? holds : []) {
    if (of(hold).hasTable) continue;
    const { target, locations = [] } = await lookUpScope(run, { ...hold.scope, partition: undefined }).catch(
      ignoreAwsError,
    );
    if (target) Object.assign(of(hold), { linksTo: target, places: [...of(hold).places, ...locations] });
  }
  return { matches, todo: progress.todo, gaps: progress.gaps };
}

/** Ignores any error from AWS. The hold is then not treated as naming a link. */
function ignoreAwsError(error: unknown): Partial<ScopeLookup> {
  if (error instanceof AwsError) return {};
  throw error;
}

function pinned({ location, keys }: Table, { Parameters = {} }: TableDefinition): PinnedDefinition {
  const properties = Object.entries(Parameters).filter(([name]) => OF_LAYOUT.test(tidy(name)));
  return {
    PartitionKeys: keys.map(({ name, type }) => ({ Name: name, Type: type })),
    StorageDescriptor: { Location: location?.uri },
    Parameters: Object.fromEntries(properties.sort()),
  };
}

/**
 * Why a hold may no longer protect what it was placed for. `isWhole` says that the scan ran from start to end, so that
 * a table which it did not find is gone.
 */
export function whyHoldSlipped(hold: KnownHold, matches: Matches | undefined, isWhole: boolean): Reason | undefined {
  const { locations = [], pins: { mostMatched = 0, tables = [] } = {} } = hold;
  if (!matches) return undefined;
  if (matches.linksTo) return why.holdNamesLink({ id: hold.id, target: describeScope(matches.linksTo) });
  if (!matches.hasTable && hold.scope.table !== undefined)
    return isWhole && locations.length > 0 ? why.heldTableGone(hold) : undefined;
  const present = new Set(matches.tables);
  const gone = isWhole ? tables.find((name) => !present.has(name)) : undefined;
  if (gone) return why.heldTableGone({ ...hold, gone });
  const { partitions = mostMatched } = matches;
  return partitions < mostMatched ? why.holdMatchesLess({ ...hold, partitions, mostMatched }) : undefined;
}

/** Why each hold in force may no longer keep what it was placed for. */
export async function findSlippedHolds(run: Run, holds: KnownHold[]): Promise<Map<KnownHold, Reason>> {
  const slipped = new Map<KnownHold, Reason>();
  for (const [isOnTables, some] of groupBy(holds, ({ scope }) => scope.table !== undefined)) {
    const { matches, gaps } = await readHeldTables(run, some, firstTasks(some), { tablesOnly: !isOnTables });
    for (const hold of some) {
      const gap = gaps.find(({ part }) => part === fullName(firstTasks([hold])[0] ?? { database: "", name: "" }));
      const reason = gap ? why.holdUnchecked(gap.problem) : whyHoldSlipped(hold, matches.get(hold.id), true);
      if (reason) slipped.set(hold, reason);
    }
  }
  return slipped;
}
