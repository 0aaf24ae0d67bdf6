/**
 * The journal from which `history` is read: what was dropped, deleted, brought back or held. Each batch of changes is
 * one object. The functions can add objects, but cannot delete them. Each table has a folder whose keys sort by time.
 */

import * as z from "zod/mini";
import type { Aws } from "../aws/aws.js";
import { listObjects } from "../aws/listing.js";
import { putObject } from "../aws/objects.js";
import { inParallel } from "../core/concurrency.js";
import { DAY } from "../core/duration.js";
import { Prefix } from "../core/prefix.js";
import type { Action } from "../core/report.js";
import { encodeVersioned } from "../core/versioned-json.js";
import type { TableName } from "../table/table.js";
import { stateAddress } from "./addresses.js";
import { damaged, millisecondsSchema, readStored } from "./stored.js";

const entrySchema = z.object({
  /** Any word, so that a batch with an action from a later release still opens. */
  action: z.string(),
  values: z.optional(z.array(z.string())),
  /** The names of the table's partition keys at the time. */
  keys: z.optional(z.array(z.string())),
  location: z.optional(z.string()),
  objects: z.optional(z.number()),
  bytes: z.optional(z.number()),
  /** The rule that asked for the change, or a hold's reason. */
  rule: z.optional(z.string()),
  /** The policy's rule that the table was under. */
  policyRule: z.optional(z.string()),
  /**
   * When the partition was dropped, from its drop record. This ties the entry to that record and its receipt, so that
   * `history` shows the change once.
   */
  droppedAt: z.optional(z.number()),
  /** A hold's id, and its scope and end in words. */
  hold: z.optional(z.string()),
  scope: z.optional(z.string()),
});

export const batchSchema = z.object({
  at: millisecondsSchema,
  runId: z.string(),
  actor: z.string(),
  entries: z.array(entrySchema),
});

export type JournalBatch = z.infer<typeof batchSchema>;
export type HistoryEntry = z.infer<typeof entrySchema> & {
  action: Action | "held" | "released" | "partlyPurged" | "kept";
};

/** How the keys of one second start: `20261201T120000Z`. */
function stampOf(time: number): string {
  return new Date(time).toISOString().replace(/[-:]|\.\d+/g, "");
}

/**
 * Appends changes that have been made. This may use the last of the invocation's time. Without a table, the entries go
 * to the folder for scratch sessions.
 */
export async function appendHistory(
  aws: Aws,
  state: Prefix,
  { runId, actor }: { runId: string; actor: string },
  table: TableName | undefined,
  entries: HistoryEntry[],
): Promise<void> {
  if (entries.length === 0) return;
  const at = aws.now();
  const address = stateAddress.history(state, table).object(`${stampOf(at)}-${aws.clock.uuid()}.json`);
  // Parsing leaves out whatever else the caller's objects carry.
  const batch = batchSchema.parse({ at, runId, actor, entries });
  await putObject(aws.with({ closing: true }), address, encodeVersioned("journal entry", batch));
}

/** The keys of the batches that were written in a span, in order and a page at a time. */
export async function* listJournal(aws: Aws, folder: Prefix, from: number, to: number): AsyncGenerator<string[]> {
  const end = folder.key + stampOf(to);
  for await (const page of listObjects(aws, folder, folder.key + stampOf(from))) {
    const within = page.map(({ key }) => key).filter((key) => key < end);
    yield within;
    if (within.length < page.length) return;
  }
}

/** How often a directory has expired and been revived since it was last purged, or restored by a person. */
export interface Comebacks {
  firstExpiry?: number;
  revivals: number;
  lastRevival?: number;
}

/** Reads the comebacks of each directory that expired or was revived after `since`, by the directory's URI. */
export async function readComebacks(
  aws: Aws,
  state: Prefix,
  table: TableName,
  since: number,
): Promise<Map<string, Comebacks>> {
  const found = new Map<string, Comebacks>();
  const read = async (key: string): Promise<JournalBatch[]> => {
    const address = { bucket: state.bucket, key };
    const stored = await readStored(aws, "journal entry", address, batchSchema);
    if (!stored || stored.kind === "value") return stored ? [stored.value] : [];
    throw damaged("journal entry", address, stored, "Put back that object's previous version.");
  };
  for await (const keys of listJournal(aws, stateAddress.history(state, table), Math.max(0, since), aws.now() + DAY)) {
    const entries = (await inParallel(keys, 16, read))
      .flat()
      .flatMap(({ at, entries }) => entries.map((entry) => ({ droppedAt: at, ...entry, at })));
    // The batches of one second are listed in no order, so each entry goes with the expiry that it belongs to.
    const isEnd = ({ action }: { action: string }): boolean => action === "purged" || action === "restored";
    entries.sort((a, b) => a.droppedAt - b.droppedAt || Number(isEnd(a)) - Number(isEnd(b)));
    for (const entry of entries) {
      const { action, at, droppedAt } = entry;
      const uri = Prefix.parse(entry.location)?.uri ?? "";
      const before = found.get(uri) ?? { revivals: 0 };
      if (isEnd(entry)) found.delete(uri);
      if (action === "expired") found.set(uri, { firstExpiry: at, ...before });
      // The run that expired the partition may have died before it wrote its entry, so the drop record's time is used.
      if (action === "revived")
        found.set(uri, { firstExpiry: droppedAt, ...before, revivals: before.revivals + 1, lastRevival: at });
    }
  }
  return found;
}
