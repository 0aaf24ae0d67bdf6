/**
 * What holds have been seen to keep. A hold never changes, but its table can move, be renamed, or be created anew with
 * other keys. What it once matched is pinned here, so that it goes on keeping the data and not only the name.
 */

import * as z from "zod/mini";
import type { Aws } from "../aws/aws.js";
import { swapObject } from "../aws/objects.js";
import { KnownError } from "../core/errors.js";
import { PathIndex } from "../core/path-index.js";
import type { Prefix } from "../core/prefix.js";
import { encodeVersioned } from "../core/versioned-json.js";
import { stateAddress } from "../state/addresses.js";
import { damaged, readStored } from "../state/stored.js";

const texts = z.record(z.string(), z.optional(z.string()));

const pinsSchema = z.object({
  /** For a filter: each way in which its table has been laid out, by which a folder's name is still read. */
  definitions: z.optional(
    z.array(
      z.object({
        PartitionKeys: z.array(z.object({ Name: z.optional(z.string()), Type: z.optional(z.string()) })),
        StorageDescriptor: z.object({ Location: z.optional(z.string()) }),
        Parameters: texts,
      }),
    ),
  ),
  /** Locations that no layout accounts for: of matching partitions that lie elsewhere, and those that held data moved to. */
  folders: z.optional(z.array(z.string())),
  /** The partitioned tables that a hold on a database has matched. */
  tables: z.optional(z.array(z.string())),
  /** The most partitions that a hold on a table has matched. */
  mostMatched: z.optional(z.number()),
});

export const heldPlacesSchema = z.object({
  /** By the hold's id: where its tables have kept data, beyond the places in the hold itself. */
  places: z.record(z.string(), z.array(z.string())),
  /** What the last reading of the held tables had no time for. Only that reading knows its form. */
  todo: z._default(z.array(z.unknown()), []),
  /** By the hold's id. */
  pins: z.optional(z.record(z.string(), pinsSchema)),
});

export type Pins = z.infer<typeof pinsSchema>;
export type HeldPlaces = z.infer<typeof heldPlacesSchema>;

const MOST_FOLDERS = 2000;
const WRITES_TRIED = 3;

export async function readHeldPlaces(aws: Aws, state: Prefix): Promise<{ value: HeldPlaces; etag?: string }> {
  const address = stateAddress.heldPlaces(state);
  const stored = await readStored(aws, "held places", address, heldPlacesSchema);
  if (!stored || stored.kind === "value") return stored ?? { value: { places: {}, todo: [] } };
  throw damaged("list of held places", address, stored, "Put back its previous version, or delete it.");
}

/** Others kept changing the held places while this run tried to. */
class HeldPlacesBusy extends KnownError {
  override name = "HeldPlacesBusy";
  protected readonly kind = "heldPlacesBusy";
}

/** Writes only a change, and only over the version that it was made from. */
export async function changeHeldPlaces(
  aws: Aws,
  state: Prefix,
  change: (before: HeldPlaces) => HeldPlaces,
  read?: Awaited<ReturnType<typeof readHeldPlaces>>,
): Promise<HeldPlaces> {
  for (let tried = 0; tried < WRITES_TRIED; tried++) {
    const { value, etag } = tried === 0 && read ? read : await readHeldPlaces(aws, state);
    const after = change(value);
    const body = encode(after);
    if (body === encode(value) || (await swapObject(aws, stateAddress.heldPlaces(state), body, etag)).won) return after;
  }
  throw new HeldPlacesBusy("Other runs kept changing the list of held places. Try again.");
}

/** An earlier release would not keep what is pinned. Given version 2, it holds everything instead. */
function encode(places: HeldPlaces): string {
  const keepsData = Object.values(places.pins ?? {}).some(({ definitions, folders }) => definitions ?? folders);
  return encodeVersioned("held places", places, keepsData ? 2 : 1);
}

export function withFolders(pins: Pins | undefined, uris: string[]): Pins {
  return uris.length === 0
    ? { ...pins }
    : { ...pins, folders: widened([...(pins?.folders ?? []), ...uris], MOST_FOLDERS) };
}

export function outermost(uris: string[]): string[] {
  const index = new PathIndex(new Set(uris), (uri) => uri);
  return [...index.within("")].filter((uri) => [...index.containing(uri)].length === 1);
}

/** Every run reads the places, so a hold with more than `most` gets the folders above them instead. */
export function widened(uris: string[], most: number): string[] {
  let few = outermost(uris);
  const depthOf = (uri: string): number => uri.split("/").length - 1;
  // `s3://bucket/` has three slashes.
  for (let depth = few.reduce((deepest, uri) => Math.max(deepest, depthOf(uri)), 0); few.length > most && depth > 3; ) {
    depth--;
    few = outermost(few.map((uri) => (depthOf(uri) > depth ? `${uri.split("/", depth).join("/")}/` : uri)));
  }
  return few;
}
