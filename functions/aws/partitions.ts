/** Glue's batch calls that get, create, update and delete partitions. */
import { type Descriptor, fullName, type TableName } from "../table/table.js";
import type { Aws } from "./aws.js";
import type { Fault } from "./aws-error.js";
import { type Batch, type ItemFailure, inBatches, throwFirst } from "./batch.js";
import { SharedColumns, Sizer, writable } from "./descriptors.js";
import { MOST_REPLY_BYTES } from "./glue-pages.js";
import type { Operation, Output } from "./send.js";
import { NOT_FOUND } from "./tables.js";

/** All that it takes to register a partition. */
export interface Partition {
  values: string[];
  descriptor: Descriptor;
  parameters?: Record<string, string>;
  /** Epoch milliseconds. Glue sets it, and it cannot be set back. */
  createdAt?: number;
  lastAccessedAt?: number;
  lastAnalyzedAt?: number;
}

/** A table's own descriptor, where the caller has it, shows how large its partitions are likely to be. */
type KnownTable = TableName & { descriptor?: Descriptor };

/** What a partition's JSON takes beside its values, descriptor and parameters: field names and dates. */
const BYTES_AROUND_PARTITION = 250;

/** The partitions that exist among `wanted`, whole, by `valuesKey`. */
export async function getPartitions(aws: Aws, table: KnownTable, wanted: string[][]): Promise<Map<string, Partition>> {
  const found = new Map<string, Partition>();
  if (wanted.length === 0) return found;
  const unique = [...new Map(wanted.map((values) => [valuesKey(values), { values }])).values()];
  const likelyBytes = new Sizer().bytesOf(table.descriptor ?? {}) + BYTES_AROUND_PARTITION;
  const columns = new SharedColumns();
  const failures = await inBatches(aws, unique, {
    ...describeBatch("BatchGetPartition", table, 1000),
    bytesOf: () => likelyBytes,
    async send(group, bytes) {
      const input = { ...target(aws, table), PartitionsToGet: group.map(({ values }) => ({ Values: values })) };
      const isWhole = (got: Output<"BatchGetPartition">): boolean => Boolean(got.Partitions ?? got.UnprocessedKeys);
      const maxBytes = group.length > 1 ? MOST_REPLY_BYTES : undefined;
      const call = { resource: `table ${fullName(table)}`, isWhole, bytes, maxBytes };
      const { output } = await aws.call("BatchGetPartition", input, call);
      for (const got of output.Partitions ?? []) {
        found.set(valuesKey(got.Values), {
          values: got.Values ?? [],
          descriptor: columns.share(got.StorageDescriptor ?? {}),
          parameters: got.Parameters,
          createdAt: got.CreationTime?.getTime(),
          lastAccessedAt: got.LastAccessTime?.getTime(),
          lastAnalyzedAt: got.LastAnalyzedTime?.getTime(),
        });
      }
      const ErrorDetail = { ErrorCode: "Unanswered", ErrorMessage: "Glue left it unprocessed" };
      return faultsOf(
        group,
        output.UnprocessedKeys?.map(({ Values }) => ({ PartitionValues: Values, ErrorDetail })),
      );
    },
  });
  throwFirst(failures);
  return found;
}

export function valuesKey(values: string[] | undefined): string {
  return JSON.stringify(values ?? []);
}

type Done<Item> = (item: Item) => void;

/** A partition that already exists counts as created, since a retry of the same call gives that answer too. */
export function createPartitions<Item extends Partition>(
  aws: Aws,
  table: TableName,
  partitions: Item[],
  onDone?: Done<Item>,
): Promise<ItemFailure<Item>[]> {
  return inBatches<Item>(aws, partitions, {
    ...describeBatch("BatchCreatePartition", table, 100),
    bytesOf: writtenBytes(),
    onDone,
    async send(group, bytes) {
      const input = { ...target(aws, table), PartitionInputList: group.map(inputOf) };
      const resource = `table ${fullName(table)}`;
      const { output } = await aws.call("BatchCreatePartition", input, { resource, bytes });
      return faultsOf(group, output.Errors, "AlreadyExistsException");
    },
  });
}

/** A partition that is not found counts as updated: `onDone` is called for it, and it is not created again. */
export function updatePartitions<Item extends Partition>(
  aws: Aws,
  table: TableName,
  partitions: Item[],
  onDone: Done<Item>,
): Promise<ItemFailure<Item>[]> {
  return inBatches<Item>(aws, partitions, {
    ...describeBatch("BatchUpdatePartition", table, 100),
    bytesOf: writtenBytes(),
    onDone,
    async send(group, bytes) {
      const Entries = group.map((item) => ({ PartitionValueList: item.values, PartitionInput: inputOf(item) }));
      const resource = `table ${fullName(table)}`;
      const { output } = await aws.call(
        "BatchUpdatePartition",
        { ...target(aws, table), Entries },
        { resource, bytes },
      );
      const errors = output.Errors?.map((error) => ({ ...error, PartitionValues: error.PartitionValueList }));
      return faultsOf(group, errors, NOT_FOUND);
    },
  });
}

/**
 * Removes partitions from the catalog, and never their data. A partition that is not found counts as removed. `onSent`
 * is called before each attempt, since that partition may be gone even if this function throws.
 */
export function deletePartitions<Item extends { values: string[] }>(
  aws: Aws,
  table: TableName,
  partitions: Item[],
  onDone?: Done<Item>,
  onSent: Done<Item> = () => {},
): Promise<ItemFailure<Item>[]> {
  return inBatches<Item>(aws, partitions, {
    ...describeBatch("BatchDeletePartition", table, 25),
    onDone,
    async send(group) {
      const input = { ...target(aws, table), PartitionsToDelete: group.map(({ values }) => ({ Values: values })) };
      const sender = aws.with({ beforeWrite: () => group.forEach(onSent) });
      const { output } = await sender.call("BatchDeletePartition", input, { resource: `table ${fullName(table)}` });
      return faultsOf(group, output.Errors, NOT_FOUND);
    },
  });
}

function target(aws: Aws, table: TableName): { CatalogId?: string; DatabaseName: string; TableName: string } {
  return { CatalogId: aws.catalogId, DatabaseName: table.database, TableName: table.name };
}

function describeBatch(
  operation: Operation,
  table: TableName,
  size: number,
): Omit<Batch<{ values: string[] }>, "send" | "onDone" | "bytesOf"> {
  return { operation, size, resourceOf: ({ values }) => `partition ${valuesKey(values)} of table ${fullName(table)}` };
}

function writtenBytes(): (partition: Partition) => number {
  const sizer = new Sizer();
  // An update names the values twice.
  return ({ values, descriptor, parameters }) =>
    sizer.bytesOf(writable(descriptor), values, values, parameters) + BYTES_AROUND_PARTITION;
}

function inputOf({ values, descriptor, parameters, lastAccessedAt, lastAnalyzedAt }: Partition): object {
  const date = (epochMs: number | undefined): Date | undefined =>
    epochMs === undefined ? undefined : new Date(epochMs);
  return {
    Values: values,
    StorageDescriptor: writable(descriptor),
    Parameters: parameters,
    LastAccessTime: date(lastAccessedAt),
    LastAnalyzedTime: date(lastAnalyzedAt),
  };
}

interface ItemError {
  PartitionValues?: string[];
  ErrorDetail?: { ErrorCode?: string; ErrorMessage?: string };
}

/** Matches the errors in a batch's reply to its items. An error with the code `harmless` counts as a success. */
function faultsOf<Item extends { values: string[] }>(
  group: Item[],
  errors: ItemError[] = [],
  harmless?: string,
): Map<Item, Fault> {
  const faults = new Map<Item, Fault>();
  if (errors.length === 0) return faults;
  const byValues = new Map(group.map((item) => [valuesKey(item.values), item]));
  for (const { PartitionValues, ErrorDetail: { ErrorCode = "Unanswered", ErrorMessage = "" } = {} } of errors) {
    if (ErrorCode === harmless) continue;
    const named = byValues.get(valuesKey(PartitionValues));
    // An error that names no item of ours could be about any of them.
    for (const item of named ? [named] : group) faults.set(item, { code: ErrorCode, detail: ErrorMessage });
  }
  return faults;
}
