/**
 * Lists a place object by object, and adds each old object to its `Owner`: the partition, drop record or stray folder
 * that it belongs to. Each owner is then told its total once.
 */

import type { Aws } from "../../aws/aws.js";
import { hasCode } from "../../aws/aws-error.js";
import { listObjects, type StoredObject } from "../../aws/listing.js";
import { addObject, plus } from "../../core/amounts.js";
import { type Address, type Prefix, uriOf } from "../../core/prefix.js";
import type { Size } from "../../core/report.js";
import { findFileAt } from "../../listing/location-kind.js";

/** The old data in a folder. */
export interface OldData extends Size {
  /**
   * The folder or, if it also contains data that must stay, its first old object. Someone may delete whatever a finding
   * names.
   */
  location: string;
}

/** A partition, a drop record or a stray folder. An object belongs to the innermost owner that contains it. */
export interface Owner {
  folder: Prefix;
  /** Set if only the objects that were written before this time count. */
  cutoff?: number;
  /** Set if a finding must not name the whole folder, as with the table's own location. */
  isShared?: boolean;
  /** Set on the copy of an owner that counts the folder's held objects. */
  isHeld?: boolean;
  /** Called once with all the objects that counted, if any did. */
  enter(data: OldData): void | Promise<void>;
}

/** Files that describe a table's other files, and contain none of its rows. */
const BOOKKEEPING =
  /(?:^|\/)(?:_SUCCESS|_metadata|_common_metadata|\.[^/]*\.crc|_(?:committed|started)_\w+|_spark_metadata\/[^/]*)$/;

export function isData({ key, size }: { key: string; size: number }): boolean {
  return size > 0 && !BOOKKEEPING.test(key);
}

/** The held objects in a folder are counted apart from the others, which the hold does not excuse. */
const nameOf = ({ folder, isHeld }: Owner): string => `${isHeld ? "held " : ""}${folder.uri}`;

interface FolderCount {
  owner: Owner;
  size: Size;
  first: string;
  /** Set if the folder may also contain objects that this count leaves out. A finding then names `first`. */
  containsMore: boolean;
}

/** `ownerOf` gives nothing for an object that may stay. Objects that fail `counts` are ignored altogether. */
export async function walkObjects(
  aws: Aws,
  place: Prefix,
  ownerOf: (object: Address & Pick<StoredObject, "size" | "modified">) => Owner | undefined,
  counts = isData,
): Promise<void> {
  // Keys come in order, so only the folders around the latest key are open, however many objects there are.
  const open = new Map<string, FolderCount>();
  const closeAllBut = async (address?: Address): Promise<void> => {
    for (const [uri, { owner, size, first, containsMore }] of open) {
      if (address && owner.folder.contains(address)) continue;
      open.delete(uri);
      await owner.enter({ ...size, location: containsMore ? first : owner.folder.location });
    }
  };
  let previous: Address | undefined;
  for await (const page of objectsAt(aws, place)) {
    for (const { key, size, modified } of page.filter(counts)) {
      const address = { bucket: place.bucket, key };
      await closeAllBut(address);
      const found = ownerOf({ ...address, size, modified });
      const owner = modified < (found?.cutoff ?? Number.POSITIVE_INFINITY) ? found : undefined;
      for (const [uri, other] of open) other.containsMore ||= !owner || uri !== nameOf(owner);
      if (owner) {
        const containsMore = owner.isShared === true || (previous !== undefined && owner.folder.contains(previous));
        const account = open.get(nameOf(owner)) ?? { owner, size: plus(), first: uriOf(address), containsMore };
        addObject(account.size, size);
        open.set(nameOf(owner), account);
      }
      previous = address;
    }
  }
  await closeAllBut();
}

/** A location may be a single file, and a template may name a bucket that is yet to be made. */
async function* objectsAt(aws: Aws, place: Prefix): AsyncGenerator<StoredObject[]> {
  let isEmpty = true;
  try {
    for await (const page of listObjects(aws, place)) {
      aws.deadline.stopIfNear();
      isEmpty &&= page.length === 0;
      yield page;
    }
  } catch (error) {
    if (hasCode(error, "NoSuchBucket")) return;
    throw error;
  }
  const file = isEmpty && (await findFileAt(aws, place));
  if (file) yield [file];
}
