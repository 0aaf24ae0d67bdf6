import type { Aws } from "../aws/aws.js";
import { getPartitions, type Partition } from "../aws/partitions.js";
import { chunks } from "../core/concurrency.js";
import type { Schema } from "../table/column-change.js";
import type { Table } from "../table/table.js";

/** Each partition repeats its columns, so the batches of a wide table are kept to a few megabytes. */
const COLUMNS_AT_ONCE = 50_000;

/**
 * Reads the full definitions of the wanted partitions, in order and in batches. `found` lacks those that no longer
 * exist.
 */
export async function* eachDefinitions<Wanted extends { values: string[] }>(
  aws: Aws,
  table: Table,
  wanted: Iterable<Wanted>,
): AsyncGenerator<{ asked: Wanted[]; found: Map<string, Partition> }> {
  const width = (table.descriptor as Schema).Columns?.length || 1;
  for (const asked of chunks(wanted, Math.min(1000, Math.ceil(COLUMNS_AT_ONCE / width)))) {
    const found = await getPartitions(
      aws,
      table,
      asked.map(({ values }) => values),
    );
    yield { asked, found };
  }
}
