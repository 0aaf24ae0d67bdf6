import type * as Aws from "@aws-sdk/client-glue";
import { ServiceError } from "../errors.js";
import { operation, required, wholeSeconds } from "../operation.js";
import type { StoredDatabase } from "./catalogs.js";
import { alreadyExists, checkLocation, checkRange, invalidInput, page, storedName } from "./limits.js";
import { PartitionSet, withDefaults } from "./partition-set.js";
import { canBeIndexed } from "./value-types.js";

/** The real Glue sets the two extra fields itself. Here a test gives them, to set up a federated or governed table. */
type TableInput = Aws.TableInput & Pick<Aws.Table, "FederatedTable" | "IsRegisteredWithLakeFormation">;
type WithTable<Request> = Omit<Request, "TableInput"> & { TableInput: TableInput | undefined };

function define(database: StoredDatabase, input: TableInput | undefined, now: number, previous?: Aws.Table): Aws.Table {
  const { ViewDefinition, ...table } = structuredClone(required(input, "TableInput"));
  checkLocation(table.StorageDescriptor?.Location);
  if (table.StorageDescriptor) withDefaults(table.StorageDescriptor);
  return {
    Retention: 0,
    IsRegisteredWithLakeFormation: false,
    ...table,
    ...(ViewDefinition && { ViewDefinition }),
    Name: storedName(table.Name),
    DatabaseName: database.definition.Name,
    CatalogId: database.definition.CatalogId,
    CreateTime: previous?.CreateTime ?? new Date(wholeSeconds(now)),
    UpdateTime: new Date(wholeSeconds(now)),
    VersionId: String(previous ? Number(previous.VersionId) + 1 : 0),
  };
}

function checkIndexes({ PartitionKeys = [] }: Aws.Table, indexes: Aws.PartitionIndex[]): Aws.PartitionIndex[] {
  checkRange("The number of partition indexes", indexes.length, 0, 3);
  for (const name of indexes.flatMap(({ Keys = [] }) => Keys)) {
    const column = PartitionKeys.find(({ Name }) => Name === name);
    if (!column || !canBeIndexed(column)) throw invalidInput(`${name} is not a partition key that can be indexed`);
  }
  return structuredClone(indexes);
}

export const CreateTable = operation<WithTable<Aws.CreateTableRequest>, object>(
  ["CatalogId", "DatabaseName", "TableInput", "PartitionIndexes"],
  (model, input) => {
    const database = model.glue.database(input.CatalogId, input.DatabaseName);
    const definition = define(database, input.TableInput, model.now());
    const name = storedName(definition.Name);
    if (database.tables.get(name)) throw alreadyExists(`Table ${name}`);
    const indexes = checkIndexes(definition, input.PartitionIndexes ?? []);
    database.tables.set(name, { definition, indexes, partitions: new PartitionSet() });
    return {};
  },
);

export const UpdateTable = operation<WithTable<Aws.UpdateTableRequest>, object>(
  ["CatalogId", "DatabaseName", "TableInput", "VersionId", "SkipArchive"],
  (model, input) => {
    const table = model.glue.table({ ...input, TableName: input.TableInput?.Name });
    if (input.VersionId !== undefined && input.VersionId !== table.definition.VersionId) {
      throw new ServiceError("ConcurrentModificationException", 400, "The table has a newer version");
    }
    const database = model.glue.database(input.CatalogId, input.DatabaseName);
    const definition = define(database, input.TableInput, model.now(), table.definition);
    checkIndexes(definition, table.indexes);
    table.definition = definition;
    return {};
  },
);

export const DeleteTable = operation<Aws.DeleteTableRequest, object>(
  ["CatalogId", "DatabaseName", "Name"],
  ({ glue }, input) => {
    const { definition } = glue.table({ ...input, TableName: input.Name });
    glue.database(input.CatalogId, input.DatabaseName).tables.delete(storedName(definition.Name));
    return {};
  },
);

export const GetTable = operation<Aws.GetTableRequest, Aws.GetTableResponse>(
  ["CatalogId", "DatabaseName", "Name"],
  ({ glue }, input) => ({ Table: structuredClone(glue.table({ ...input, TableName: input.Name }).definition) }),
);

export const GetTables = operation<Aws.GetTablesRequest, Aws.GetTablesResponse>(
  ["CatalogId", "DatabaseName", "MaxResults", "NextToken"],
  (model, input) => {
    const { tables } = model.glue.database(input.CatalogId, input.DatabaseName);
    const { items, ...token } = page(model, { operation: "GetTables", max: 100 }, input, (after) =>
      tables.from((name) => name > after),
    );
    return { TableList: items.map(({ definition }) => structuredClone(definition)), ...token };
  },
);

export const CreatePartitionIndex = operation<Aws.CreatePartitionIndexRequest, object>(
  ["CatalogId", "DatabaseName", "TableName", "PartitionIndex"],
  ({ glue }, input) => {
    const table = glue.table(input);
    const index = required(input.PartitionIndex, "PartitionIndex");
    if (table.indexes.some(({ IndexName }) => IndexName === index.IndexName)) throw alreadyExists("The index");
    table.indexes = checkIndexes(table.definition, [...table.indexes, index]);
    return {};
  },
);
