/** Glue's calls for databases and tables. */
import type { Table, TableInput } from "@aws-sdk/client-glue";
import { fullName, type TableDefinition, type TableName } from "../table/table.js";
import type { Aws } from "./aws.js";
import { hasCode } from "./aws-error.js";
import { writable } from "./descriptors.js";
import { gluePages } from "./glue-pages.js";
import type { Output } from "./send.js";

export interface Database {
  name: string;
  parameters: Record<string, string>;
  /** A resource link or a federated database: its tables are defined elsewhere. */
  isForeign: boolean;
  /** For a resource link to a database in the same catalog: its name. */
  linksTo?: string;
}

export const NOT_FOUND = "EntityNotFoundException";

/**
 * Whether a resource link, which is Glue's alias for a database or a table, points into the link's own catalog. Each
 * region of an account has a separate catalog.
 */
export function isInSameCatalog(
  { region }: Aws,
  link: { CatalogId?: string },
  target: { CatalogId?: string; Region?: string } | undefined,
): boolean {
  if (!target) return false;
  return (target.Region || region) === region && (target.CatalogId ?? link.CatalogId) === link.CatalogId;
}

function databaseOf(aws: Aws, found: NonNullable<Output<"GetDatabase">["Database"]>): Database {
  const isForeign = Boolean(found.TargetDatabase ?? found.FederatedDatabase);
  const linksTo = isInSameCatalog(aws, found, found.TargetDatabase) ? found.TargetDatabase?.DatabaseName : undefined;
  return { name: found.Name ?? "", parameters: found.Parameters ?? {}, isForeign, linksTo };
}

async function unlessMissing<Found>(lookUp: () => Promise<Found>): Promise<Found | undefined> {
  try {
    return await lookUp();
  } catch (error) {
    if (hasCode(error, NOT_FOUND)) return undefined;
    throw error;
  }
}

export function getDatabase(aws: Aws, name: string): Promise<Database | undefined> {
  return unlessMissing(async () => {
    const input = { CatalogId: aws.catalogId, Name: name };
    const { output } = await aws.call("GetDatabase", input, {
      resource: `database ${name}`,
      isWhole: (got) => !!got.Database,
    });
    return output.Database && databaseOf(aws, output.Database);
  });
}

/** The catalog's databases, from the start or from a page's `next`. */
export async function* databasePages(
  aws: Aws,
  from?: string,
): AsyncGenerator<{ databases: Database[]; next?: string }> {
  for await (const page of gluePages(aws, "GetDatabases", { MaxResults: 100, NextToken: from }, "the catalog")) {
    yield { databases: (page.DatabaseList ?? []).map((found) => databaseOf(aws, found)), next: page.NextToken };
  }
}

export function getTable(aws: Aws, table: TableName): Promise<TableDefinition | undefined> {
  return unlessMissing(async () => {
    const input = { CatalogId: aws.catalogId, DatabaseName: table.database, Name: table.name };
    const resource = `table ${fullName(table)}`;
    return (await aws.call("GetTable", input, { resource, isWhole: (got) => !!got.Table })).output.Table;
  });
}

/** A database's tables, from the start or from a page's `next`. If the database is dropped meanwhile, the pages end. */
export async function* tablePages(
  aws: Aws,
  database: string,
  from?: string,
): AsyncGenerator<{ tables: TableDefinition[]; next?: string }> {
  const input = { DatabaseName: database, MaxResults: 100, NextToken: from };
  try {
    for await (const page of gluePages(aws, "GetTables", input, `database ${database}`)) {
      yield { tables: page.TableList ?? [], next: page.NextToken };
    }
  } catch (error) {
    if (!hasCode(error, NOT_FOUND)) throw error;
  }
}

/**
 * `UpdateTable` replaces the whole definition, so all these fields are sent back. The other fields are set by Glue, or
 * belong to views and federated tables, which are never updated here.
 */
const KEPT = [
  "Name",
  "Description",
  "Owner",
  "LastAccessTime",
  "LastAnalyzedTime",
  "Retention",
  "StorageDescriptor",
  "PartitionKeys",
  "ViewOriginalText",
  "ViewExpandedText",
  "TableType",
  "Parameters",
  "TargetTable",
] as const satisfies (keyof TableInput)[];

/**
 * Writes back a definition that `getTable` gave, on condition that the table is still at that version. It makes one
 * attempt: after any failure the caller must read the table again. Only the command line makes this call, and no Lambda
 * function has the right to make it.
 */
export async function replaceTable(aws: Aws, database: string, definition: TableDefinition): Promise<void> {
  const read = definition as Table;
  const TableInput = Object.fromEntries(
    KEPT.flatMap((name) => (name in read ? [[name, read[name]]] : [])),
  ) as unknown as TableInput;
  TableInput.StorageDescriptor &&= writable(TableInput.StorageDescriptor);
  const input = { CatalogId: aws.catalogId, DatabaseName: database, TableInput, VersionId: read.VersionId };
  const resource = `table ${fullName({ database, name: read.Name ?? "" })}`;
  await aws.with({ attempts: 1 }).call("UpdateTable", input, { resource });
}
