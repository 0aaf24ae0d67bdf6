import type { RecordEntry } from "../drop-records/record-listing.js";
import type { DropRecords, VersionedRecord } from "../drop-records/store.js";
import type { Run } from "../runner/run.js";

/**
 * The items of a chunk are worked on in parallel, so a large chunk finishes nothing until it has nearly finished
 * everything.
 */
const FIRST_CHUNK = 4;
const LARGEST_CHUNK = 512;
const CHUNK_BYTES = 16 * 1024 * 1024;

/**
 * Gives out work in chunks that fit in memory, and stops between chunks when time is short. The first chunk is small,
 * so that even the shortest invocation finishes it, and a fault affects few items. Each later chunk is sized by how
 * long the previous chunk took.
 */
export async function* pacedChunks<Item>(
  { deadline, aws: { clock } }: Run,
  items: Iterable<Item> | AsyncIterable<Item>,
  bytesOf: (item: Item) => number = () => 0,
): AsyncGenerator<Item[]> {
  let chunk: Item[] = [];
  let [most, bytes] = [FIRST_CHUNK, 0];
  for await (const item of items) {
    if (chunk.length === most || (chunk.length > 0 && bytes + bytesOf(item) > CHUNK_BYTES)) {
      const began = clock.monotonic();
      yield chunk;
      deadline.stopIfNear();
      // At the last chunk's pace, this many items would take a third of the time that is left.
      const fitting = (chunk.length * deadline.leftForWork()) / (3 * (clock.monotonic() - began) || 1);
      [chunk, most, bytes] = [[], Math.max(FIRST_CHUNK, Math.min(Math.floor(fitting), LARGEST_CHUNK)), 0];
    }
    chunk.push(item);
    bytes += bytesOf(item);
  }
  if (chunk.length > 0) yield chunk;
}

/** Fetches the listed drop records in paced chunks. */
export async function* readInChunks(
  run: Run,
  records: DropRecords,
  entries: Iterable<RecordEntry> | AsyncIterable<RecordEntry>,
): AsyncGenerator<VersionedRecord[]> {
  for await (const chunk of pacedChunks(run, entries, ({ size }) => size)) {
    const ids = chunk.map(({ id }) => id);
    yield await records.readAll(run.aws, ids);
  }
}
