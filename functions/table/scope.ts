import type { TablePattern } from "../core/name-pattern.js";
import { fullName, type TableName } from "./table.js";

/** The tables that someone asks about: one by its name, or those of a database, of a pattern or of both. */
export interface Scope {
  table?: TableName;
  database?: string;
  pattern?: TablePattern;
  /**
   * An owner, in lower case. It narrows the tables that the other fields select, or that a command takes by default.
   */
  owner?: string;
}

/** Whether the user named any tables. If not, each command has its own default. */
export function isGiven({ table, database, pattern }: Scope): boolean {
  return Boolean(table ?? database ?? pattern);
}

export function isInScope({ table, database, pattern }: Scope, name: TableName): boolean {
  if (table) return fullName(table) === fullName(name);
  return (database ?? name.database) === name.database && (pattern?.matches(fullName(name)) ?? true);
}

export function reachesDatabase({ table, database = table?.database, pattern }: Scope, name: string): boolean {
  return (database ?? name) === name && (pattern?.reachesDatabase(name) ?? true);
}

/**
 * Whether a hold on this database, or on this table, may cover a table in the scope. A hold that names no database
 * counts only if the user named no tables.
 */
export function namesScope({ database, table }: { database?: string; table?: string }, scope: Scope): boolean {
  if (database === undefined) return !isGiven(scope);
  return table === undefined ? reachesDatabase(scope, database) : isInScope(scope, { database, name: table });
}
