import type * as Aws from "@aws-sdk/client-glue";
import { SortedMap } from "../sorted-map.js";

/**
 * A partition whose nested fields are JSON text. No caller can change text, and a million similar partitions can share
 * it.
 */
export interface StoredPartition {
  values: string[];
  location?: string;
  columns?: string;
  descriptor?: string;
  parameters?: string;
  created: number;
  accessed?: number;
  analyzed?: number;
  statistics?: Map<string, Aws.ColumnStatistics>;
}

const HASHES = 2 ** 30;
const spell = (hash: number) => hash.toString(32).padStart(6, "0");

/** Sorting by a hash gives an order that is stable but of no use to a caller, and makes each segment one range. */
function keyOf(values: string[]): string {
  const text = JSON.stringify(values);
  let hash = 0;
  for (let at = 0; at < text.length; at++) {
    hash = Math.imul(hash ^ text.charCodeAt(at), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return spell(hash >>> 2) + text;
}

/** The partitions of one table. */
export class PartitionSet {
  private readonly lastText: Record<string, string | undefined> = {};

  constructor(private readonly partitions = new SortedMap<StoredPartition>()) {}

  copy(): PartitionSet {
    return new PartitionSet(this.partitions.map((partition) => partition));
  }

  get(values: string[]): StoredPartition | undefined {
    return this.partitions.get(keyOf(values));
  }

  delete(values: string[]): StoredPartition | undefined {
    return this.partitions.delete(keyOf(values));
  }

  put(input: Aws.PartitionInput, { created, statistics }: Pick<StoredPartition, "created" | "statistics">): void {
    const { Location, Columns, ...descriptor } = input.StorageDescriptor ?? {};
    const values = [...(input.Values ?? [])];
    this.partitions.set(keyOf(values), {
      values,
      location: Location,
      columns: this.shared("columns", Columns),
      descriptor: this.shared("descriptor", input.StorageDescriptor && descriptor),
      parameters: this.shared("parameters", input.Parameters),
      created,
      accessed: input.LastAccessTime?.getTime(),
      analyzed: input.LastAnalyzedTime?.getTime(),
      statistics,
    });
  }

  *segment(number = 0, total = 1, after = ""): Generator<[string, StoredPartition]> {
    const start = spell(Math.floor((HASHES * number) / total));
    const end = number + 1 < total ? spell(Math.floor((HASHES * (number + 1)) / total)) : "~";
    for (const entry of this.partitions.from((key) => key >= start && key > after)) {
      if (entry[0] >= end) return;
      yield entry;
    }
  }

  private shared(field: string, value: object | undefined): string | undefined {
    const text = value && JSON.stringify(value);
    if (text !== this.lastText[field]) this.lastText[field] = text;
    return this.lastText[field];
  }
}

export function describePartition(table: Aws.Table, stored: StoredPartition, withColumns = true): Aws.Partition {
  const partition: Aws.Partition = {
    Values: [...stored.values],
    CatalogId: table.CatalogId,
    DatabaseName: table.DatabaseName,
    TableName: table.Name,
    CreationTime: new Date(stored.created),
  };
  if (stored.descriptor) {
    const descriptor: Aws.StorageDescriptor = JSON.parse(stored.descriptor);
    if (stored.location !== undefined) descriptor.Location = stored.location;
    if (stored.columns && withColumns) descriptor.Columns = JSON.parse(stored.columns);
    partition.StorageDescriptor = withDefaults(descriptor);
  }
  if (stored.parameters) partition.Parameters = JSON.parse(stored.parameters);
  if (stored.accessed !== undefined) partition.LastAccessTime = new Date(stored.accessed);
  if (stored.analyzed !== undefined) partition.LastAnalyzedTime = new Date(stored.analyzed);
  return partition;
}

/** Glue always returns these fields, and Trino fails without `NumberOfBuckets`. */
export function withDefaults(descriptor: Aws.StorageDescriptor): Aws.StorageDescriptor {
  descriptor.Compressed ??= false;
  descriptor.NumberOfBuckets ??= 0;
  descriptor.SortColumns ??= [];
  descriptor.StoredAsSubDirectories ??= false;
  return descriptor;
}
