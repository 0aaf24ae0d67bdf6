/**
 * A receipt is the lasting proof of a purge. Version 1 describes one purge, and version 2 several that were finished
 * together. A purge that is finished twice can be in two receipts, and then the earlier one counts.
 */

import { createHash } from "node:crypto";
import * as z from "zod/mini";
import type { Aws } from "../aws/aws.js";
import { hasStatus } from "../aws/aws-error.js";
import { listObjects } from "../aws/listing.js";
import { putObject } from "../aws/objects.js";
import { chunks, inParallel } from "../core/concurrency.js";
import { HOUR, SECOND } from "../core/duration.js";
import { compareKeys } from "../core/key-order.js";
import type { Prefix } from "../core/prefix.js";
import { encodeVersioned } from "../core/versioned-json.js";
import { stateAddress } from "../state/addresses.js";
import { millisecondsSchema, readStored } from "../state/stored.js";
import type { TableName } from "../table/table.js";

const purgeSchema = z.object({
  table: z.string(),
  values: z.array(z.string()),
  location: z.string(),
  rule: z.string(),
  objects: z.number(),
  bytes: z.number(),
  droppedAt: millisecondsSchema,
  purgedAt: millisecondsSchema,
});
const sharedSchema = z.object({ purges: z.array(z.extend(purgeSchema, { id: z.string() })) });

/** What a receipt says about one partition. */
export type FinishedPurge = z.infer<typeof purgeSchema>;
/** A finished purge, with the id that its drop record had. */
export type IdentifiedPurge = FinishedPurge & { id: string };
type Receipt = FinishedPurge | z.infer<typeof sharedSchema>;

/** The drops in one receipt are less than this far apart. Readers rely on that, so it is part of the format. */
export const RECEIPT_SPAN = HOUR;
/** A search stops after this many receipts, and returns at most this many purges. */
export const MOST_RECEIPTS = 1000;
const MOST_PURGES_IN_A_RECEIPT = 1000;
const AT_ONCE = 32;

/** Counts down, so that a listing gives the latest drops first. */
export function countdown(droppedAt: number): string {
  return String(9_999_999_999 - Math.floor(Math.max(0, droppedAt) / SECOND)).padStart(10, "0");
}

/** The name of a receipt for this purge alone. The same name identifies the purge inside a shared receipt. */
function nameOf({ id, droppedAt }: IdentifiedPurge): string {
  return `${countdown(droppedAt)}-${id}.json`;
}

export function isSharedReceipt(name: string): boolean {
  return name.endsWith(".shared.json");
}

export function receiptSchemaFor(name: string): z.ZodMiniType<Receipt> {
  return isSharedReceipt(name) ? sharedSchema : purgeSchema;
}

export async function saveReceipts(
  aws: Aws,
  state: Prefix,
  table: TableName,
  finished: IdentifiedPurge[],
): Promise<void> {
  await inParallel(groupByDrop(finished), AT_ONCE, async (purges) => {
    const { name, body } = encodeReceipt(purges);
    // The same purges always get the same name, so an existing object already covers them all.
    await putObject(aws, stateAddress.receipts(state, table).object(name), body, { IfNoneMatch: "*" }).catch(
      (error) => {
        if (!hasStatus(error, 412)) throw error;
      },
    );
  });
}

/** Each group starts with its latest drop. */
type Group = [IdentifiedPurge, ...IdentifiedPurge[]];

function groupByDrop(purges: IdentifiedPurge[]): Group[] {
  const groups: Group[] = [];
  for (const purge of purges.toSorted((a, b) => b.droppedAt - a.droppedAt || compareKeys(a.id, b.id))) {
    const group = groups.at(-1);
    if (group && group.length < MOST_PURGES_IN_A_RECEIPT && group[0].droppedAt - purge.droppedAt < RECEIPT_SPAN)
      group.push(purge);
    else groups.push([purge]);
  }
  return groups;
}

function encodeReceipt(purges: Group): { name: string; body: string } {
  const { id: _, ...latest } = purges[0];
  if (purges.length === 1) return { name: nameOf(purges[0]), body: encodeVersioned("receipt", latest, 1) };
  const digest = createHash("sha256").update(purges.map(nameOf).join()).digest("hex").slice(0, 32);
  return { name: `${countdown(latest.droppedAt)}-${digest}.shared.json`, body: encodeVersioned("receipt", { purges }) };
}

/** Each purge in a receipt, with the name that a receipt for that purge alone would have. */
export function purgesIn(name: string, receipt: Receipt): [name: string, purge: FinishedPurge][] {
  if (!("purges" in receipt)) return [[name, receipt]];
  return receipt.purges.map(({ id, ...purge }) => [nameOf({ ...purge, id }), purge]);
}

/**
 * Sorts the receipts of one purge so that the one that counts is first: the earliest and, within a second, the fullest.
 */
export function byFinish(a: FinishedPurge, b: FinishedPurge): number {
  return a.purgedAt - b.purgedAt || b.objects - a.objects;
}

interface ReceiptSearch {
  since?: number;
  isWanted?(purge: FinishedPurge): boolean;
  /** Called if the search stopped at `MOST_RECEIPTS` purges or receipts, so that older purges may be missing. */
  onCut?(): void;
}

/** The purges of the latest drops, the latest first. */
export async function latestReceipts(
  aws: Aws,
  state: Prefix,
  table: TableName,
  { since = 0, isWanted = () => true, onCut }: ReceiptSearch = {},
): Promise<FinishedPurge[]> {
  let read = 0;
  const folder = stateAddress.receipts(state, table);
  // Names are `COUNTDOWN-…`, and "." sorts after "-". So every drop in or after the second of `since` is before `end`.
  const end = `${countdown(since)}.`;
  const found = new Map<string, FinishedPurge>();
  for await (const names of namesBefore(aws, folder, end)) {
    await inParallel(names, AT_ONCE, async (name) => {
      const stored = await readStored(aws, "receipt", folder.object(name), receiptSchemaFor(name));
      for (const [own, purge] of stored?.kind === "value" ? purgesIn(name, stored.value) : []) {
        const other = found.get(own);
        if (own < end && isWanted(purge) && (!other || byFinish(purge, other) < 0)) found.set(own, purge);
      }
    });
    // No unread receipt has a drop later than the second in the last name read. So only the purges whose names sort
    // before `reached` count towards the limit.
    const reached = `${names.at(-1)?.split("-")[0]}.`;
    read += names.length;
    if (read >= MOST_RECEIPTS || [...found.keys()].filter((own) => own < reached).length >= MOST_RECEIPTS) break;
  }
  if (Math.max(read, found.size) >= MOST_RECEIPTS) onCut?.();
  return [...found]
    .sort(([a], [b]) => compareKeys(a, b))
    .slice(0, MOST_RECEIPTS)
    .map(([, purge]) => purge);
}

/** The names of the receipts before `end`, a few at a time, since the first few may be enough. */
async function* namesBefore(aws: Aws, folder: Prefix, end: string): AsyncGenerator<string[]> {
  for await (const page of listObjects(aws, folder)) {
    const recent = page.map(({ key }) => key.slice(folder.key.length)).filter((name) => name < end);
    yield* chunks(recent, AT_ONCE);
    if (recent.length < page.length) return;
  }
}
