/** Looks up a table by its name, and gives it with the rules that apply to it. */

import type { Rules, TableRules } from "../assess/rules.js";
import { attributionOf, rulesOf } from "../assess/rules.js";
import { AwsError } from "../aws/aws-error.js";
import type { Database } from "../aws/tables.js";
import { getDatabase, getTable } from "../aws/tables.js";
import { InputError, quoted } from "../core/errors.js";
import type { TableName } from "../table/table.js";
import { describeTable, fullName } from "../table/table.js";
import type { Run } from "./run.js";

/** A caller that looks up many tables of one database can pass `itsDatabase`, so that the database is read once. */
export async function lookUp(
  { aws, settings, policies }: Run,
  name: TableName,
  itsDatabase = getDatabase(aws, name.database),
): Promise<Rules> {
  const reads = [itsDatabase, getTable(aws, name), policies.current()] as const;
  // If Lake Formation will not say whether the table exists, the table is hidden, even if the database's read failed.
  const [, asked] = await Promise.allSettled(reads);
  if (asked.status === "rejected" && asked.reason instanceof AwsError && asked.reason.isHidden)
    return rulesOf(settings, { name, isHidden: true }, await reads[2]);
  const [database, definition, policy] = await Promise.all(reads);
  const table = database && definition && describeTable(name.database, { ...definition, Name: name.name });
  return rulesOf(settings, { name, database, table }, policy);
}

/** A table from a survey with its whole definition, which is looked up again if the survey did not keep it. */
export async function unabridged(run: Run, listed: Listed): Promise<Rules> {
  return "settings" in listed && !listed.isAbridged ? listed : lookUp(run, listed.name);
}

/** `owner` must be in lower case. Without an owner, every table counts. */
export function isOwnedBy(rules: Rules, owner: string | undefined): boolean {
  return owner === undefined || attributionOf(rules).owner?.toLowerCase() === owner;
}

export function hasTable(rules: Rules): rules is TableRules {
  return rules.table !== undefined;
}

export function noSuchTable(name: TableName): InputError {
  return new InputError(`There is no table ${fullName(name)}. Check its name, the region and the catalog.`);
}

export async function demandDatabase({ aws }: Run, name: string): Promise<Database> {
  const database = await getDatabase(aws, name);
  if (database) return database;
  throw new InputError(`There is no database ${quoted(name)}. Check its name, the region and the catalog.`);
}

/** A table's rules, or only its name where thousands of tables must be remembered. */
export type Listed = Rules | { name: TableName };
