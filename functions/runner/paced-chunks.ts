import type { DropRecords, RecordEntry, VersionedRecord } from "../drop-records/store.js";
import type { Run } from "../runner/run.js";

/** A chunk's items advance side by side, so none is finished until nearly all are. */
const FIRST_CHUNK = 4;
const LARGEST_CHUNK = 512;
const CHUNK_BYTES = 16 * 1024 * 1024;

/**
 * Hands out work in chunks that fit in memory, and stops between them when time is short. The first is small, so that
 * even the shortest invocation finishes it and a fault shows on few. The rest are as large as the last one's time allows.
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
      const fitting = (chunk.length * deadline.leftForWork()) / (3 * (clock.monotonic() - began) || 1);
      [chunk, most, bytes] = [[], Math.max(FIRST_CHUNK, Math.min(Math.floor(fitting), LARGEST_CHUNK)), 0];
    }
    chunk.push(item);
    bytes += bytesOf(item);
  }
  if (chunk.length > 0) yield chunk;
}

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
