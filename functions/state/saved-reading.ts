import * as z from "zod/mini";
import type { Aws } from "../aws/aws.js";
import { listObjects } from "../aws/listing.js";
import { deleteObject, putObject } from "../aws/objects.js";
import { chunks, inParallel } from "../core/concurrency.js";
import type { Prefix } from "../core/prefix.js";
import { encodeVersioned } from "../core/versioned-json.js";
import { readStored } from "./stored.js";

/**
 * A scan of a table's partitions, or a listing of its drop records, that did not fit in one invocation. Its position is
 * stored in the job's last run, and the rows that it has read are stored in separate objects, the pieces.
 */
export const savedReadingSchema = z.object({
  /** A digest of the conditions under which the reading began. It is resumed only under the same conditions. */
  scope: z.string(),
  beganAt: z.number(),
  /** For each parallel lane of the reading: where the lane goes on, or null once the lane is done. */
  position: z.array(z.nullable(z.string())).check(z.minLength(1)),
  /** The names of the pieces. No piece is ever rewritten, so two runs at once cannot mix their readings. */
  pieces: z.array(z.string()),
  /** How many invocations have written pieces. */
  writers: z.number(),
});

export type SavedReading = z.infer<typeof savedReadingSchema>;

const PIECE_BYTES = 2 * 1024 * 1024;
const PIECES_AT_ONCE = 8;

/** Returns the names of the pieces that it wrote. */
export function savePieces(aws: Aws, folder: Prefix, rows: Iterable<unknown>): Promise<string[]> {
  const pieces = chunks(rows, PIECE_BYTES, (row) => JSON.stringify(row).length);
  return inParallel(pieces, PIECES_AT_ONCE, async (piece) => {
    const name = `${aws.clock.uuid()}.json`;
    await putObject(aws, folder.object(name), encodeVersioned("piece of a reading", { rows: piece }));
    return name;
  });
}

/** Visits the saved rows. Returns false if a piece is missing or damaged, so that only some rows were visited. */
export async function loadPieces<Row>(
  aws: Aws,
  folder: Prefix,
  names: string[],
  rowSchema: z.ZodMiniType<Row>,
  visit: (row: Row) => void,
): Promise<boolean> {
  const pieceSchema = z.object({ rows: z.array(rowSchema) });
  const loaded = await inParallel(names, PIECES_AT_ONCE, async (name) => {
    const stored = await readStored(aws, "piece of a reading", folder.object(name), pieceSchema);
    if (stored?.kind !== "value") return false;
    for (const row of stored.value.rows) visit(row);
    return true;
  });
  return loaded.every(Boolean);
}

export async function removePieces(aws: Aws, folder: Prefix, names: string[]): Promise<void> {
  await inParallel(names, 16, (name) => deleteObject(aws, folder.object(name)));
}

/** Removes every piece in the folder, including those of a run that died before it could record their names. */
export async function removeAllPieces(aws: Aws, folder: Prefix): Promise<void> {
  for await (const page of listObjects(aws, folder)) {
    const names = page.map(({ key }) => key.slice(folder.key.length));
    await removePieces(aws, folder, names);
  }
}
