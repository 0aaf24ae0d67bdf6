/**
 * How holds are stored. Each hold has a folder under `holds/`, with one object written when the hold is placed and
 * another when it is released. Neither object is ever changed or deleted: the end of a hold starts a new purge delay,
 * and the two objects are the hold's history.
 */
import * as z from "zod/mini";
import type { Aws } from "../aws/aws.js";
import { listPages, type StoredObject } from "../aws/listing.js";
import { getObject, swapObject } from "../aws/objects.js";
import { type Address, type Prefix, uriOf } from "../core/prefix.js";
import { type Decoded, decodeVersioned, encodeVersioned } from "../core/versioned-json.js";
import { stateAddress } from "../state/addresses.js";

/** What a hold covers. A scope with no field covers everything, and is called a pause. */
const scopeSchema = z.object({
  database: z.optional(z.string()),
  table: z.optional(z.string()),
  /** The partition filter as it was typed. It is interpreted anew each time, because the keys' types may change. */
  partition: z.optional(z.record(z.string(), z.string())),
  location: z.optional(z.string()),
});

/** Whether a stored number can be shown as a time. */
export const isValidTime = (epochMs: number): boolean => epochMs >= 0 && epochMs <= 8.64e15;

/** A hold whose stored end is not a valid time lasts until it is released. */
const untilSchema = z.pipe(
  z.number(),
  z.transform((until) => (isValidTime(until) ? until : undefined)),
);

/** What code that deletes needs to know of a hold. */
const termsShape = {
  scope: scopeSchema,
  /** Where the held tables' data was when the hold was placed. Some deletions know only a location, and no table. */
  locations: z.optional(z.array(z.string())),
  until: z.optional(untilSchema),
};
const signatureShape = { at: z.number(), actor: z.string(), runId: z.string() };
const holdSchema = z.object({ ...termsShape, ...signatureShape, id: z.string(), reason: z.string() });
const releaseSchema = z.object({ ...signatureShape, reason: z.optional(z.string()) });
/**
 * What a hold's key encodes. `size` is the length of the body. A key without a scope gives only the hold's end. An
 * earlier release of tablekeeper cannot read such a key, and fetches the body.
 */
const keySchema = z.object({ ...termsShape, scope: z.optional(scopeSchema), size: z.number() });

export type HoldScope = z.infer<typeof scopeSchema>;
export type Hold = z.infer<typeof holdSchema>;
export type HoldTerms = Pick<Hold, keyof typeof termsShape>;
export type Release = z.infer<typeof releaseSchema>;

/** An object in `holds/` that is not a release, as a listing shows it. */
export interface ListedHold {
  /** The hold's id. For an object that is not named like a hold, its key under `holds/`. */
  id: string;
  placed: StoredObject;
  released?: StoredObject;
  /** Absent if the key does not say, and the body has to be read. */
  terms?: HoldTerms;
  /** The hold's end, if the key gives one. */
  until?: number;
}

/** Matches `h-<id>/released.json`, `h-<id>/placed.json`, and `h-<id>/placed.<terms in base64url>.json`. */
const HOLD_KEY = /^(h-[0-9a-f]{12})\/(?:(released)|placed(?:\.([\w/-]+))?)\.json$/;
const LONGEST_KEY = 1024;
/** Cuts the encoded terms into folders, since S3 servers that keep objects as files take no name over 255 bytes. */
const KEY_SEGMENTS = /.{1,200}/g;
const MOST_HOLD_BYTES = 16 * 1024 * 1024;

export function isHoldId(id: string): boolean {
  return HOLD_KEY.test(`${id}/placed.json`);
}

export function isPause({ database, location }: HoldScope): boolean {
  return database === undefined && location === undefined;
}

/** A hold's key encodes its terms if they fit, and otherwise its end. So one listing reads a thousand holds. */
function addressOf(state: Prefix, { id, scope, locations, until }: Hold, body: string): Address {
  const folder = stateAddress.holds(state);
  const telling = [{ scope, locations, until }, ...(until === undefined ? [] : [{ until }])].map((told) => {
    const terms = encodeVersioned("hold", { ...told, size: Buffer.byteLength(body) });
    const segments = Buffer.from(terms).toString("base64url").match(KEY_SEGMENTS) ?? [];
    return folder.object(`${id}/placed.${segments.join("/")}.json`);
  });
  return telling.find(({ key }) => Buffer.byteLength(key) <= LONGEST_KEY) ?? folder.object(`${id}/placed.json`);
}

function readKey(encoded: string | undefined, { size }: StoredObject): Pick<ListedHold, "terms" | "until"> {
  if (encoded === undefined) return {};
  const decoded = decodeVersioned("hold", Buffer.from(encoded.replaceAll("/", ""), "base64url").toString(), keySchema);
  // If the body has another length than the key says, it was overwritten, and the key can no longer be trusted.
  if (decoded.kind !== "value" || decoded.value.size !== size) return {};
  const { scope, locations, until } = decoded.value;
  return { terms: scope && { scope, locations, until }, until };
}

export async function saveHold(aws: Aws, state: Prefix, hold: Hold): Promise<void> {
  const body = encodeVersioned("hold", hold);
  const address = addressOf(state, hold, body);
  if (!(await swapObject(aws, address, body, undefined)).won) throw new Error(`${uriOf(address)} already exists.`);
}

/** Returns false if somebody else released the hold first. The earlier release stands. */
export async function saveRelease(aws: Aws, state: Prefix, id: string, release: Release): Promise<boolean> {
  const address = stateAddress.holds(state).object(`${id}/released.json`);
  return (await swapObject(aws, address, encodeVersioned("hold", release), undefined)).won;
}

/**
 * Lists every hold, ended or not. This ignores the deadline, since the last writes of a run must check the holds too.
 */
export async function listHolds(aws: Aws, state: Prefix): Promise<ListedHold[]> {
  const folder = stateAddress.holds(state);
  const holds: ListedHold[] = [];
  const releases = new Map<string, StoredObject>();
  for await (const page of listPages(aws, folder)) {
    for (const object of page.objects) {
      const name = object.key.slice(folder.key.length);
      const [, id = name, released, encoded] = HOLD_KEY.exec(name) ?? [];
      const isFolderMarker = object.size === 0 && object.key.endsWith("/");
      if (released) releases.set(id, object);
      else if (!isFolderMarker) holds.push({ id, placed: object, ...readKey(encoded, object) });
    }
  }
  return holds.map((hold) => ({ ...hold, released: releases.get(hold.id) }));
}

async function readListed<Value>(aws: Aws, address: Address, schema: z.ZodMiniType<Value>): Promise<Decoded<Value>> {
  const fetched = await getObject(aws, address, MOST_HOLD_BYTES);
  return fetched
    ? decodeVersioned("hold", fetched.body, schema)
    : { kind: "unreadable", why: "it is listed but not there" };
}

export async function readHold(aws: Aws, { bucket }: Prefix, { id, placed }: ListedHold): Promise<Decoded<Hold>> {
  if (!isHoldId(id)) return { kind: "unreadable", why: "its name is not that of a hold" };
  return readListed(aws, { bucket, key: placed.key }, holdSchema);
}

export function readRelease(aws: Aws, { bucket }: Prefix, { key }: StoredObject): Promise<Decoded<Release>> {
  return readListed(aws, { bucket, key }, releaseSchema);
}

/** When a hold ended, or undefined while it is in force. */
export function endOf({ released }: ListedHold, until: number | undefined, now: number): number | undefined {
  const ends = [released?.modified, until !== undefined && until <= now ? until : undefined];
  return ends.filter((end) => end !== undefined).sort((a, b) => a - b)[0];
}
