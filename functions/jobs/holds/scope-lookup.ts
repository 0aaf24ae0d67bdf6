/**
 * Looks up what a hold's scope names today: to record its locations, to refuse a bad filter, and to warn if the hold
 * matches nothing.
 */

import type { Aws } from "../../aws/aws.js";
import { AwsError } from "../../aws/aws-error.js";
import { partitionPages } from "../../aws/partition-scan.js";
import { getDatabase, getTable, isInSameCatalog, tablePages } from "../../aws/tables.js";
import { InputError } from "../../core/errors.js";
import type { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import { interpretationsOf } from "../../core/resolved-location.js";
import { deletablePrefixes } from "../../core/settings.js";
import { outermost } from "../../holds/held-places.js";
import type { HoldScope } from "../../holds/store.js";
import type { Valued } from "../../holds/values.js";
import { ValueReader } from "../../holds/values.js";
import { hasData } from "../../listing/location-kind.js";
import { readReferences } from "../../references/reference-set.js";
import type { Run } from "../../runner/run.js";
import { locationsOf } from "../../table/locations.js";
import { describeTable, fullName, type Table, type TableDefinition } from "../../table/table.js";
import { why } from "./reasons.js";

export interface ScopeLookup {
  /** If the scope names a resource link: the link's target, which is the name that the jobs use. */
  target?: HoldScope;
  /** Where the tables in the scope keep their data. */
  locations?: string[];
  /** Why the hold matches nothing. That can take long to find out, so it is asked only once the hold is in place. */
  whyMatchesNothing(): Promise<Reason | undefined>;
}

/**
 * A pause has an empty scope and makes no call to the catalog, so that a pause works while the catalog does not.
 * `mayFollow` is false once a resource link has been followed, since links are followed only once.
 */
export async function lookUpScope(run: Run, scope: HoldScope, mayFollow = true): Promise<ScopeLookup> {
  const { aws } = run;
  const { database, table: name, partition, location } = scope;
  if (database === undefined)
    return { whyMatchesNothing: async () => (location ? whyLocationIdle(run, location) : undefined) };
  const urisOf = (definition: TableDefinition): string[] =>
    locationsOf(definition, deletablePrefixes(run.settings)).map(({ uri }) => uri);
  const follow = async (target: HoldScope): Promise<ScopeLookup> => ({
    ...(await lookUpScope(run, target, false)),
    target,
  });
  const found = await getDatabase(aws, database);
  if (mayFollow && found?.linksTo) return follow({ ...scope, database: found.linksTo });
  if (name === undefined) {
    if (!found) return { whyMatchesNothing: async () => why.heldDatabaseMissing(database) };
    if (found.isForeign) return { whyMatchesNothing: async () => why.heldOnlyNames([database]) };
    const definitions: TableDefinition[] = [];
    for await (const { tables } of tablePages(aws, database)) definitions.push(...tables);
    const others = definitions.filter(isViewOrLink).map(({ Name = "" }) => fullName({ database, name: Name }));
    const idle = definitions.length === 0 ? why.heldDatabaseEmpty(database) : undefined;
    const locations = outermost(definitions.flatMap(urisOf));
    return { locations, whyMatchesNothing: async () => (others.length > 0 ? why.heldOnlyNames(others) : idle) };
  }
  const definition = await getTable(aws, { database, name });
  if (!definition) return { whyMatchesNothing: async () => why.heldTableMissing(fullName({ database, name })) };
  const { TargetTable: link } = definition;
  if (mayFollow && link?.DatabaseName && link.Name && isInSameCatalog(aws, definition, link))
    return follow({ ...scope, database: link.DatabaseName, table: link.Name });
  if (isViewOrLink(definition))
    return { whyMatchesNothing: async () => why.heldOnlyNames([fullName({ database, name })]) };
  const table = describeTable(database, { ...definition, Name: name });
  if (partition && table.keys.length === 0) {
    throw new InputError(`${fullName(table)} has no partition keys. Hold the whole table.`);
  }
  const reader = new ValueReader(table);
  const wanted = reader.readFilter(partition);
  const isMatched = (): Promise<boolean> => hasPartition(aws, table, (partition) => reader.isHeld(wanted, partition));
  return {
    locations: outermost(urisOf(definition)),
    whyMatchesNothing: async () =>
      !partition || (await isMatched()) ? undefined : why.heldPartitionMissing(fullName(table)),
  };
}

function isViewOrLink({ TargetTable, TableType = "" }: TableDefinition): boolean {
  return TargetTable !== undefined || /view/i.test(TableType);
}

/**
 * Reads the partitions and compares their values here, because a hold matches more spellings than Glue's filter does.
 */
async function hasPartition(aws: Aws, table: Table, matches: (partition: Valued) => boolean): Promise<boolean> {
  for await (const { Partitions = [] } of partitionPages(aws, table)) {
    if (
      Partitions.some(({ Values: values = [], StorageDescriptor }) =>
        matches({ values, location: StorageDescriptor?.Location }),
      )
    )
      return true;
  }
  return false;
}

/** The warning for a hold on a location that has no data, or whose data this role cannot see. */
async function whyLocationIdle(run: Run, location: string): Promise<Reason | undefined> {
  const folders = interpretationsOf(location);
  try {
    for (const prefix of folders) {
      if (await hasData(run.aws, prefix)) return undefined;
    }
    return why.heldLocationEmpty(location);
  } catch (error) {
    if (!(error instanceof AwsError)) throw error;
    if (error.code === "NoSuchBucket") return why.heldLocationEmpty(location);
    // The function's own role has no right in the lake, so it can only ask the catalog.
    if (!error.isDenial) throw error;
    const places = await placesAt(run, folders);
    if (places.some((place) => folders.some((folder) => folder.contains(place)))) return undefined;
    // Inside a table or scratch root there may be data that this role cannot see. Outside them all, a typo is likely.
    return (places.length > 0 ? why.heldLocationUnseen : why.heldLocationUnused)(location);
  }
}

/** The scratch roots and the tables' places that overlap a location. */
async function placesAt({ aws, settings }: Run, folders: Prefix[]): Promise<Prefix[]> {
  const roots = settings.scratchRoots.filter((root) => folders.some((folder) => folder.overlaps(root)));
  if (roots.length > 0) return roots;
  // A hold also covers the tables in `REFERENCES_IGNORE`. Partitions are not read, to keep the lookup short.
  const references = await readReferences(aws, { ...settings, referencesIgnore: undefined }, folders, {
    tablesOnly: true,
  });
  return folders.flatMap((folder) => references.overlapping(folder)).flatMap(({ uri }) => interpretationsOf(uri));
}
