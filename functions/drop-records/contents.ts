/** Lists what partitions' directories contain now, to record that or to compare it with their drop records. */

import type { Aws } from "../aws/aws.js";
import type { StoredObject } from "../aws/listing.js";
import { chunks, inParallel } from "../core/concurrency.js";
import { OutOfTime } from "../core/errors.js";
import { compareKeys } from "../core/key-order.js";
import type { Address, Prefix } from "../core/prefix.js";
import type { Settings } from "../core/settings.js";
import type { LocationKind } from "../listing/location-kind.js";
import { readLocationKind } from "../listing/location-kind.js";
import { groupByZone, listTogether, zoneOf } from "../listing/shared-listing.js";
import { MARKER_NAME } from "../session/session.js";
import { isDataFile } from "../table/data-file.js";
import { FOLDER_MARKER } from "../table/layout.js";
import { type Inventory, InventoryBuilder, recordObject } from "./inventory.js";
import type { RecordedObject } from "./record.js";

export interface Contents {
  kind: LocationKind;
  /** Absent if the directory contains too many objects to record. */
  inventory?: Inventory;
  /** The time of the newest object, or 0 if there is no object. */
  lastWrite: number;
  /** The `_$folder$` object beside the directory. It is looked for only if the request has `withFolderMarker`. */
  folderMarker?: RecordedObject;
  /** The first subfolder with data for which the request's `isForeign` is true. */
  foreignFolder?: string;
  /** The first scratch session's marker. */
  sessionMarker?: string;
}

export interface DirectoryRequest<Item> {
  item: Item;
  directory: Prefix;
  withFolderMarker?: boolean;
  /** Whether a subfolder belongs to something else than the partition. `folder` is relative to the directory. */
  isForeign?(folder: string): boolean;
}

/** A directory and the directories inside it. One listing of the first serves them all. */
type Nest<Item> = [DirectoryRequest<Item>, ...DirectoryRequest<Item>[]];

/** A lane is a run of neighbouring nests that are listed one after another. Several lanes are listed in parallel. */
const NESTS_PER_LANE = 24;
const LANES_AT_ONCE = 16;
const BATCH_BYTES = 8 * 1024 * 1024;

/** The empty object by which Hadoop's older S3 clients mark a directory. It lies beside the directory, not in it. */
export function folderMarkerOf({ bucket, key }: Prefix): Address {
  return { bucket, key: key.slice(0, -1) + FOLDER_MARKER };
}

/**
 * Gives the contents in batches, each of which is listed only when it is asked for. A batch ends early when it has
 * used its share of memory, or time is short. Directories that overlap always come in the same batch.
 */
export async function* readContents<Item>(
  aws: Aws,
  settings: Settings,
  requests: DirectoryRequest<Item>[],
): AsyncGenerator<Map<Item, Contents>> {
  for (let left = nestsOf(requests); left.length > 0; ) {
    const batch = { contents: new Map<Item, Contents>(), bytes: 0 };
    const zones = groupByZone(settings, left, ([top]) => top.directory);
    const lanes = zones.flatMap((zone) => [...chunks(zone, NESTS_PER_LANE)]);
    try {
      await inParallel(lanes, LANES_AT_ONCE, (lane) => readLane(aws, settings, lane, batch));
    } catch (error) {
      // What is complete is handed over, or one large directory could keep its small neighbours from ever being dealt
      // with.
      if (error instanceof OutOfTime && batch.contents.size > 0) yield batch.contents;
      throw error;
    }
    left = left.filter(([top]) => !batch.contents.has(top.item));
    yield batch.contents;
    if (left.length > 0) aws.deadline.stopIfNear();
  }
}

function nestsOf<Item>(requests: DirectoryRequest<Item>[]): Nest<Item>[] {
  const nests: Nest<Item>[] = [];
  for (const request of requests.toSorted((a, b) => compareKeys(a.directory.uri, b.directory.uri))) {
    const nest = nests.at(-1);
    if (nest?.[0].directory.contains(request.directory)) nest.push(request);
    else nests.push([request]);
  }
  return nests;
}

async function readLane<Item>(
  aws: Aws,
  settings: Settings,
  lane: Nest<Item>[],
  batch: { contents: Map<Item, Contents>; bytes: number },
): Promise<void> {
  const isEnough = (): boolean => batch.contents.size > 0 && (batch.bytes > BATCH_BYTES || aws.deadline.isNear());
  if (isEnough()) return;
  const nests = lane.map((nest) =>
    nest.map(({ item, directory, withFolderMarker, isForeign }) => {
      const marker = folderMarkerOf(directory);
      // The marker lies outside the directory, so it is left out if another IAM identity would have to list it.
      const isWanted = withFolderMarker && zoneOf(settings, marker) === zoneOf(settings, directory);
      const found: Pick<Contents, "folderMarker" | "foreignFolder" | "sessionMarker"> = {};
      const markerKey = isWanted ? marker.key : undefined;
      return { item, directory, markerKey, isForeign, found, builder: new InventoryBuilder() };
    }),
  );
  // The key prefixes to list: each nest's outer directory, and its folder marker if that is wanted. A nest is complete
  // once its `isLast` prefix has been listed.
  const starts = nests
    .flatMap((nest) => {
      const { directory } = nest[0] as (typeof nest)[number];
      const wantsMarker = nest.some((other) => other.directory.key === directory.key && other.markerKey);
      const keys = [directory.key, ...(wantsMarker ? [folderMarkerOf(directory).key] : [])];
      return keys.map((key, at) => ({ key, nest, isLast: at === keys.length - 1 }));
    })
    .sort((a, b) => compareKeys(a.key, b.key));

  const visit = (at: number, object: StoredObject): boolean => {
    const { key, nest } = starts[at] as (typeof starts)[number];
    for (const { directory, markerKey, isForeign, found, builder } of nest) {
      if (object.key === markerKey) found.folderMarker = recordObject(FOLDER_MARKER, object);
      if (!object.key.startsWith(directory.key)) continue;
      const name = object.key.slice(directory.key.length);
      const folder = name.slice(0, name.lastIndexOf("/") + 1);
      if (folder && !found.foreignFolder && isDataFile(object.key, name.slice(folder.length)) && isForeign?.(folder))
        found.foreignFolder = folder;
      if (name === folder + MARKER_NAME) found.sessionMarker ??= name;
      batch.bytes -= builder.storedBytes;
      builder.add(name, object);
      batch.bytes += builder.storedBytes;
    }
    // False skips the rest of this prefix. A folder marker is one object, and a directory that is too large to record
    // need not be listed to its end.
    return key.endsWith("/") && !nest.every(({ builder }) => builder.isTooLarge);
  };
  const keys = starts.map(({ key }) => key);
  let [taken, hasFinishedOne] = [0, false];
  for await (const finished of listTogether(aws, lane[0]?.[0].directory.bucket ?? "", keys, visit)) {
    for (const { nest } of starts.slice(taken, finished).filter(({ isLast }) => isLast)) {
      hasFinishedOne = true;
      // A nest enters the batch whole or not at all, so all its requests are made before any of it is added.
      const kinds = await inParallel(nest, 4, (it) => readLocationKind(aws, it.directory, it.builder.storedBytes > 0));
      for (const [at, { item, found, builder }] of nest.entries()) {
        const kind = kinds[at] as LocationKind;
        batch.contents.set(item, { kind, inventory: builder.build(), lastWrite: builder.lastWrite, ...found });
      }
    }
    taken = finished;
    // A lane always finishes its first directory, so that a large one is not begun again and again.
    if (hasFinishedOne ? isEnough() : batch.contents.size > 0 && aws.deadline.isNear()) return;
  }
}
