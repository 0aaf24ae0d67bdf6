/**
 * Finds signs that a table's date format misreads its values. The purge of a partition with such a sign waits until the
 * partition's files are past the period too.
 */

import type { Aws } from "../aws/aws.js";
import { DAY } from "../core/duration.js";
import { detached } from "../core/key-order.js";
import { Prefix } from "../core/prefix.js";
import type { Reason } from "../core/reason.js";
import { why } from "../deletion/reasons.js";
import type { Aged } from "../drop-records/record.js";
import { DirectoryListing } from "../listing/directory-listing.js";
import type { Placement } from "../table/layout.js";
import type { Table } from "../table/table.js";
import { endOfSpan, timestampText } from "../table/value-time.js";
import { ageCountsFrom } from "./expiry.js";

/** A feed may deliver a day's files some days later, and rewrite them for a while. */
export const USUAL_LATENESS = 7 * DAY;

/**
 * How much later than its values say a file may be written before that is suspicious. Compaction, weeks later, is
 * normal.
 */
export function toleratedLateness(periodMs: number): number {
  return Math.max(USUAL_LATENESS, periodMs / 4);
}

const MOST_SHAPES = 100_000;

const shapeOf = (text: string): string => text.replace(/\d+/g, "0");

/** The shape of each folder on a path, with its depth. A shape is a name with each run of digits replaced by `0`. */
const shapesOn = (path: string): string[] =>
  path
    .split("/")
    .filter(Boolean)
    .map((name, depth) => `${depth}/${shapeOf(name)}`);

/**
 * Collects evidence that a table's date format is wrong: values and folders that have the same shape as a partition's,
 * but name no date. Under `MM-dd-yyyy`, `28-12-2025` shows that `01-12-2025` may be 1 December and not 12 January. A
 * value such as `latest` shows nothing.
 */
export class Contradictions {
  /** For each shape, an example of a value that names no date. */
  private readonly values = new Map<string, string>();
  /** For each depth and shape, an example of a path that fits no partition. */
  private readonly strays = new Map<string, string>();
  private listing?: "whole" | "cutShort";

  constructor(private readonly table: Pick<Table, "layout" | "properties">) {}

  noteUndated(values: string[]): void {
    const { timestamp } = this.table.properties;
    const text = timestamp && timestampText(timestamp, values);
    if (text !== undefined && this.values.size < MOST_SHAPES) this.values.set(shapeOf(text), text);
  }

  /** A folder that does not fit a projection's format is never registered, so only a listing shows it. */
  noteFolder(placed: Placement): void {
    const { timestamp } = this.table.properties;
    if (placed.kind === "stray") this.strays.set(detached(shapesOn(placed.path).at(-1) ?? ""), detached(placed.path));
    if (placed.kind === "partition" && timestamp && endOfSpan(timestamp, placed.values) === undefined)
      this.noteUndated(placed.values);
  }

  /** Lists the table's folders once, and only if files that would be purged are much younger than their values say. */
  async listIfSuspect(aws: Aws, looked: { partition: Aged; lastWrite: number }[]): Promise<void> {
    const { layout, properties } = this.table;
    const { retention } = properties;
    if (this.listing || !layout || !properties.purges || !retention?.timestamp) return;
    const isSuspect = ({ partition, lastWrite }: (typeof looked)[number]): boolean =>
      aws.now() - lastWrite < retention.periodMs &&
      lastWrite > (ageCountsFrom(retention, partition) ?? 0) + USUAL_LATENESS;
    if (!looked.some(isSuspect)) return;
    const listing = new DirectoryListing(aws, layout, [], "");
    // The listing may use a quarter of the time that is left for work.
    const until = aws.clock.monotonic() + aws.deadline.leftForWork() / 4;
    for await (const range of listing.ranges()) {
      for (const placed of range) this.noteFolder(placed);
      if (aws.clock.monotonic() <= until) continue;
      this.listing = "cutShort";
      return;
    }
    this.listing = "whole";
  }
  /**
   * Why the format may misread this partition's values. After a listing that was cut short, every partition is in
   * doubt.
   */
  against({ values, location }: Aged): Reason | undefined {
    const { layout, properties } = this.table;
    if (!properties.timestamp) return undefined;
    const strays = shapesOn(layout?.partitionAt(Prefix.parse(location))?.path ?? "").map((it) => this.strays.get(it));
    const example = this.values.get(shapeOf(timestampText(properties.timestamp, values))) ?? strays.find(Boolean);
    if (example !== undefined) return why.formatContradicted(example);
    return this.listing === "cutShort" ? why.formatUnchecked() : undefined;
  }
}
