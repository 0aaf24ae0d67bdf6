import { inParallel } from "../core/concurrency.js";
import { fullName, type TableName } from "../table/table.js";
import type { Aws } from "./aws.js";
import { gluePages } from "./glue-pages.js";
import type { Input, Output } from "./send.js";

/**
 * A partition as a scan gives it. It has no descriptor, because a descriptor without its columns must never be written
 * back.
 */
export interface PartitionEntry {
  values: string[];
  location?: string;
  createdAt?: number;
}

/**
 * For each segment of a scan, its next page's token: "" before the first page, and null after the last. Segments are
 * the parts into which Glue divides a table's partitions, so that they can be read in parallel.
 */
export type ScanPosition = (string | null)[];

const MOST_SEGMENTS = 10;
const PARTITIONS_PER_SEGMENT = 800;

const startOf = (segments: number): ScanPosition => Array(segments).fill("");

/** A table's partitions without their columns. */
export function partitionPages(
  aws: Aws,
  table: TableName,
  which: Pick<Input<"GetPartitions">, "Segment" | "NextToken" | "MaxResults"> = {},
): AsyncGenerator<Output<"GetPartitions">> {
  const input = { DatabaseName: table.database, TableName: table.name, ExcludeColumnSchema: true, MaxResults: 1000 };
  return gluePages(aws, "GetPartitions", { ...input, ...which }, `table ${fullName(table)}`);
}

/** Reads a table's partitions in parallel segments. If a scan is stopped, a new scan can resume from its `position`. */
export class PartitionScan {
  /** How many pages this scan has read. */
  pages = 0;

  /** After more than `outgrownAt` partitions, the scan starts over with the largest number of segments. */
  constructor(
    public position: ScanPosition,
    private outgrownAt = Number.POSITIVE_INFINITY,
  ) {}

  /**
   * A scan with enough segments for the expected number of partitions. Most tables are small, so a table of unknown
   * size gets one segment, and the scan starts over if the first page is not also the last.
   */
  static expecting(partitions: number | undefined): PartitionScan {
    if (partitions === undefined) return new PartitionScan(startOf(1), -1);
    const segments = Math.max(1, Math.ceil(partitions / PARTITIONS_PER_SEGMENT));
    if (segments >= MOST_SEGMENTS) return new PartitionScan(startOf(MOST_SEGMENTS));
    return new PartitionScan(startOf(segments), 2 * segments * PARTITIONS_PER_SEGMENT);
  }

  /** Visits every partition that is left, in no order, and perhaps more than once. */
  async run(aws: Aws, table: TableName, visit: (entry: PartitionEntry) => void): Promise<void> {
    const { position } = this;
    const TotalSegments = position.length;
    let read = 0;
    await inParallel(position.entries(), TotalSegments, async ([SegmentNumber, token]) => {
      if (token === null) return;
      const Segment = TotalSegments > 1 ? { SegmentNumber, TotalSegments } : undefined;
      for await (const page of partitionPages(aws, table, { Segment, NextToken: token || undefined })) {
        for (const { Values = [], StorageDescriptor, CreationTime } of page.Partitions ?? []) {
          visit({ values: Values, location: StorageDescriptor?.Location, createdAt: CreationTime?.getTime() });
          read++;
        }
        position[SegmentNumber] = page.NextToken || null;
        this.pages++;
        if (read > this.outgrownAt) return;
      }
    });
    if (position.every((token) => token === null)) return;
    // A segment is unfinished only if it stopped at `outgrownAt`: the table is larger than expected.
    [this.position, this.outgrownAt] = [startOf(MOST_SEGMENTS), Number.POSITIVE_INFINITY];
    await this.run(aws, table, visit);
  }
}
