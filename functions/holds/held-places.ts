/**
 * Where held data has been seen since each hold was placed. A stored hold never changes, but its table can be moved,
 * renamed or created again with other keys. So what a hold has once matched is pinned to it here, and the hold goes on
 * protecting that data, not only the table's name.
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
  /**
   * For a hold with a partition filter: each definition that its table has had. A folder is held if its name matches
   * the filter under any of these definitions.
   */
  definitions: z.optional(
    z.array(
      z.object({
        PartitionKeys: z.array(z.object({ Name: z.optional(z.string()), Type: z.optional(z.string()) })),
        StorageDescriptor: z.object({ Location: z.optional(z.string()) }),
        Parameters: texts,
      }),
    ),
  ),
  /**
   * Locations that no definition explains: of matching partitions outside the table, and those to which held data
   * moved.
   */
  folders: z.optional(z.array(z.string())),
  /** The partitioned tables that a hold on a database has matched. */
  tables: z.optional(z.array(z.string())),
  /** The most partitions that a hold on a table has matched. */
  mostMatched: z.optional(z.number()),
});

export const heldPlacesSchema = z.object({
  /** By the hold's id: where its tables have kept data, beside the places that the hold itself stores. */
  places: z.record(z.string(), z.array(z.string())),
  /** The tasks that the last scan of the held tables had no time for. `jobs/holds/follow.ts` knows their form. */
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
  throw damaged("list of held places", address, stored, "Put back that object's previous version, or delete it.");
}

/** Others kept changing the held places while this run tried to. */
class HeldPlacesBusy extends KnownError {
  override name = "HeldPlacesBusy";
  protected readonly kind = "heldPlacesBusy";
}

/**
 * Applies `change` with a conditional write, and tries again if another run wrote first. Nothing is written if nothing
 * changes.
 */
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

/**
 * An earlier release would ignore pinned definitions and folders, and delete what they protect. So a list with either
 * is stored as version 2, which that release cannot read. That release then holds everything.
 */
function encode(places: HeldPlaces): string {
  const keepsData = Object.values(places.pins ?? {}).some(({ definitions, folders }) => definitions ?? folders);
  return encodeVersioned("held places", places, keepsData ? 2 : 1);
}

export function withFolders(pins: Pins | undefined, uris: string[]): Pins {
  return uris.length === 0
    ? { ...pins }
    : { ...pins, folders: widened([...(pins?.folders ?? []), ...uris], MOST_FOLDERS) };
}

/** Leaves out duplicates, and each URI that lies inside another: `s3://b/a/` and `s3://b/a/x/` give `s3://b/a/`. */
export function outermost(uris: string[]): string[] {
  const index = new PathIndex(new Set(uris), (uri) => uri);
  return [...index.within("")].filter((uri) => [...index.containing(uri)].length === 1);
}

/**
 * Reduces the folders to at most `most`, by replacing the deepest with their parents. Every run reads them, so they
 * must be few.
 */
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
