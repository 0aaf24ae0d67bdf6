import { type Database, eachTable, getTable, listDatabases } from "../../aws/tables.js";
import { inParallel } from "../../core/concurrency.js";
import { OutOfTime, reasonOf } from "../../core/errors.js";
import { compareKeys } from "../../core/key-order.js";
import type { TablePattern } from "../../core/name-pattern.js";
import { PathIndex } from "../../core/path-index.js";
import type { Reason } from "../../core/reason.js";
import { why as whyNot } from "../../runner/reasons.js";
import { rulesOf } from "../../runner/rules.js";
import type { Run } from "../../runner/run.js";
import { classify } from "../../runner/selection.js";
import { locationsOf } from "../../table/locations.js";
import { overridden } from "../../table/parameters.js";
import { describeTable, fullName, type Table, type TableDefinition } from "../../table/table.js";

export interface Listed {
  database: Database;
  name: string;
}

/** The catalog by names and locations alone. Definitions can be large, so each is fetched when its turn comes. */
export interface Overview {
  /** The tables that match, in order. */
  tables: Listed[];
  /** Databases that may hold a match, but were not read. */
  unread: { database: string; reason: Reason; failed: boolean }[];
  /** Where every table is, matching or not, since one may lie inside another. */
  locations: PathIndex<string>;
}

export const nameOf = ({ database, name }: Listed): string => fullName({ database: database.name, name });

export async function readOverview({ aws, settings }: Run, pattern: TablePattern): Promise<Overview> {
  const [tables, unread]: [Listed[], Overview["unread"]] = [[], []];
  const locations = new Set<string>();
  const databases = (await listDatabases(aws)).filter(({ name }) => settings.databases.matches(name));
  await inParallel(databases, 8, async (database) => {
    const note = (reason: Reason, failed: boolean): void => {
      if (pattern.reachesDatabase(database.name)) unread.push({ database: database.name, reason, failed });
    };
    if (database.isForeign) return note(whyNot.foreignDatabase(database.name), false);
    try {
      await eachTable(aws, database.name, (definition) => {
        for (const { uri } of locationsOf(definition)) locations.add(uri);
        const listed = { database, name: definition.Name ?? "" };
        if (pattern.matches(nameOf(listed))) tables.push(listed);
      });
    } catch (error) {
      note(reasonUnlessStopped(error), true);
    }
  });
  tables.sort((a, b) => compareKeys(nameOf(a), nameOf(b)));
  unread.sort((a, b) => compareKeys(a.database, b.database));
  return { tables, unread, locations: new PathIndex(locations, (uri) => uri) };
}

/** One table's failure is a finding about it. An interruption ends the whole command. */
export function reasonUnlessStopped(error: unknown): Reason {
  if (error instanceof OutOfTime) throw error;
  return reasonOf(error);
}

/** A table as it is, or as it would be with other properties. */
export interface Subject {
  definition: TableDefinition;
  table: Table;
  /** Why no job would manage its partitions. */
  skipped?: Reason;
}

export type PropertyValues = Record<string, string>;

/** Undefined if it has been dropped since the overview. */
export async function fetchSubject({ aws, settings }: Run, { database, name }: Listed): Promise<Subject | undefined> {
  const definition = await getTable(aws, { database: database.name, name });
  if (!definition) return undefined;
  const table = describeTable(database.name, definition);
  const { skipped } = rulesOf(settings, table, classify(settings, database, table));
  return { definition, table, skipped };
}

export function withProperties(subject: Subject, values: PropertyValues): Subject {
  const definition = { ...subject.definition, Parameters: overridden(subject.definition.Parameters, values) };
  return { ...subject, definition, table: describeTable(subject.table.database, definition) };
}
