/** A merge sort over deflated blocks, so that a million items take tens of megabytes and not gigabytes. */

import { deflateRawSync, inflateRawSync } from "node:zlib";
import { chunks } from "../../core/concurrency.js";

type Compare<Item> = (a: Item, b: Item) => number;

/**
 * A run is a sorted batch of items, stored as deflated blocks. Adding keeps one run unpacked, and reading keeps one
 * block of each run unpacked.
 */
const [RUN_ITEMS, BLOCK_ITEMS] = [8192, 128];

/** A list that is read in sorted order, as often as needed. Equal items keep their order. Items must survive JSON. */
export class PackedList<Item> implements Iterable<Item> {
  private readonly runs: Uint8Array[][] = [];
  private unpacked: Item[] = [];

  constructor(private readonly compare: Compare<Item>) {}

  add(item: Item): void {
    if (this.unpacked.push(item) < RUN_ITEMS) return;
    const blocks = [...chunks(this.unpacked.sort(this.compare), BLOCK_ITEMS)];
    // The copy lets go of the larger buffer that zlib's result is a part of.
    this.runs.push(blocks.map((block) => new Uint8Array(deflateRawSync(JSON.stringify(block)))));
    this.unpacked = [];
  }

  [Symbol.iterator](): Iterator<Item> {
    const sorted = [...this.runs.map(unpack<Item>), this.unpacked.toSorted(this.compare)];
    return merged(sorted, this.compare)[Symbol.iterator]();
  }
}

function* unpack<Item>(run: Uint8Array[]): Generator<Item> {
  for (const block of run) yield* JSON.parse(String(inflateRawSync(block))) as Item[];
}

/** Joins sorted lists into one. Of two equal items, the one from the earlier list is first. */
export function* merged<Item>(lists: Iterable<Item>[], compare: Compare<Item>): Generator<Item> {
  if (lists.length < 2) return yield* lists[0] ?? [];
  const half = lists.length >> 1;
  const later = merged(lists.slice(half), compare);
  let next = later.next();
  for (const item of merged(lists.slice(0, half), compare)) {
    for (; !next.done && compare(next.value, item) < 0; next = later.next()) yield next.value;
    yield item;
  }
  for (; !next.done; next = later.next()) yield next.value;
}
