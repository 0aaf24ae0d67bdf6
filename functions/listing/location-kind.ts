import type { Aws } from "../aws/aws.js";
import type { StoredObject } from "../aws/listing.js";
import { containsAnything, findObject } from "../aws/listing.js";
import type { Prefix } from "../core/prefix.js";

/** What a partition's location is. Hive reads a single file as well as a folder, so a folder's listing does not tell. */

/** `neither` is a location at which nothing is stored. */
export type LocationKind = "folder" | "file" | "neither";

/** The object whose key is the location itself, if there is such an object. */
export async function findFileAt(aws: Aws, location: Prefix): Promise<StoredObject | undefined> {
  return location.key === "" ? undefined : findObject(aws, { bucket: location.bucket, key: location.key.slice(0, -1) });
}

/** `hasObjectsUnder` saves a request for a caller that has just listed the folder. */
export async function readLocationKind(aws: Aws, location: Prefix, hasObjectsUnder?: boolean): Promise<LocationKind> {
  if (hasObjectsUnder ?? (await containsAnything(aws, location))) return "folder";
  return (await findFileAt(aws, location)) ? "file" : "neither";
}

/** A listing that fails throws, so false always means that S3 has just shown nothing there. */
export async function hasData(aws: Aws, location: Prefix): Promise<boolean> {
  return (await readLocationKind(aws, location)) !== "neither";
}
