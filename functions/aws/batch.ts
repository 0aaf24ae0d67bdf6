import { chunks, inParallel } from "../core/concurrency.js";
import type { Aws } from "./aws.js";
import { AwsError, type Fault, isRetryable, isThrottling, throttled } from "./aws-error.js";
import type { Operation } from "./send.js";

export interface Batch<Item> {
  operation: Operation;
  /** The most items that the service accepts in one call. */
  size: number;
  /** The rough number of bytes that an item adds to the request or its reply, if that can be large. */
  bytesOf?(item: Item): number;
  resourceOf(item: Item): string;
  /**
   * Makes one call, and returns the items that failed although the call succeeded. `bytes` is the sum of their
   * `bytesOf`.
   */
  send(items: Item[], bytes: number): Promise<Map<Item, Omit<Fault, "status">>>;
  /** Called as soon as an item is known to have succeeded, so that it counts even if a later call throws. */
  onDone?(item: Item): void;
}

export interface ItemFailure<Item> {
  item: Item;
  error: AwsError;
}

const BATCHES_AT_ONCE = 16;
/** Glue's limit on a request is unpublished. With what surrounds the items, this stays under 2 MiB. */
const MOST_BATCH_BYTES = 2_000_000;

/**
 * Sends items in parallel batches, and retries the items whose fault is transient. Returns the items that still failed.
 */
export async function inBatches<Item>(aws: Aws, items: Item[], batch: Batch<Item>): Promise<ItemFailure<Item>[]> {
  const failures: ItemFailure<Item>[] = [];
  const bytes = new Map(batch.bytesOf && items.map((item) => [item, batch.bytesOf?.(item) ?? 0]));
  const bytesOf = (item: Item): number => bytes.get(item) ?? 0;
  /** Lowered whenever a batch is refused as too large, so that later batches are not refused too. */
  let mostItems = batch.size;
  const inParts = async (group: Item[], size: number, attempt: number): Promise<void> => {
    for (const part of chunks(group, size)) await deliver(part, attempt);
  };
  const deliver = async (group: Item[], attempt: number): Promise<void> => {
    if (group.length > mostItems) return inParts(group, mostItems, attempt);
    let failed: Map<Item, Omit<Fault, "status">>;
    try {
      const sum = group.reduce((total, item) => total + bytesOf(item), 0);
      failed = await batch.send(group, sum);
    } catch (error) {
      if (!(error instanceof AwsError && (error.isInvalidInput || error.isTooLarge))) throw error;
      // One bad item makes the service refuse a whole batch: halve it until that item stands alone.
      const half = Math.ceil(group.length / 2);
      if (error.isTooLarge) mostItems = Math.min(mostItems, half);
      if (group.length > 1) return inParts(group, half, attempt);
      failed = new Map(group.map((item) => [item, error.fault]));
    }
    // A call that got some items through is progress, and does not use up an attempt.
    const used = failed.size < group.length ? 1 : attempt;
    const again: Item[] = [];
    let delay: Error | undefined;
    for (const item of group) {
      const found = failed.get(item);
      // A fault without a status would count as a lost reply, and be retried. With a 400, its code alone decides.
      const fault = found && { status: 400, ...found };
      if (fault && isThrottling(fault)) aws.noteThrottling();
      if (!fault) batch.onDone?.(item);
      else if (isRetryable(fault) && used < aws.attempts) again.push(item);
      else if (isThrottling(fault)) delay ??= throttled(batch.operation, batch.resourceOf(item));
      else failures.push({ item, error: new AwsError(batch.operation, batch.resourceOf(item), fault) });
    }
    if (delay) throw delay;
    if (again.length === 0) return;
    await aws.backOff(used);
    await deliver(again, used + 1);
  };
  // Each item weighs at least an equal share of the byte limit, so no batch gets more than `batch.size` items.
  const share = (item: Item): number => Math.max(Math.floor(MOST_BATCH_BYTES / batch.size), bytesOf(item));
  await inParallel(chunks(items, MOST_BATCH_BYTES, share), BATCHES_AT_ONCE, (group) => deliver(group, 1));
  return failures;
}

export function throwFirst(failures: ItemFailure<unknown>[]): void {
  if (failures[0]) throw failures[0].error;
}
