/**
 * Tells whether a partition's location has data. Hive also reads a single file as a location, so an empty folder proves
 * nothing.
 */
import type { Aws } from "../aws/aws.js";
import type { StoredObject } from "../aws/listing.js";
import { containsAnything, findObject } from "../aws/listing.js";
import type { Prefix } from "../core/prefix.js";
import { interpretationsOf } from "../core/resolved-location.js";

/**
 * `file` includes a pattern such as `in/a-*.csv`, which may match files. `neither` means that nothing is stored there.
 */
export type LocationKind = "folder" | "file" | "neither";

/** Whether Hadoop would expand or resolve the path, and so read other keys than those that start with it. */
export function isPattern({ key }: Prefix): boolean {
  return /[*?[{]|(?:^|\/)\.{0,2}\//.test(key);
}

/** The object whose key is the location itself, if there is such an object. */
export async function findFileAt(aws: Aws, location: Prefix): Promise<StoredObject | undefined> {
  return location.key === "" ? undefined : findObject(aws, { bucket: location.bucket, key: location.key.slice(0, -1) });
}

/** `hasObjectsUnder` saves a request for a caller that has just listed the folder. */
export async function readLocationKind(aws: Aws, location: Prefix, hasObjectsUnder?: boolean): Promise<LocationKind> {
  if (hasObjectsUnder ?? (await containsAnything(aws, location))) return "folder";
  if (await findFileAt(aws, location)) return "file";
  for (const other of isPattern(location) ? interpretationsOf(location.uri) : [])
    if (other.uri !== location.uri && (await containsAnything(aws, other))) return "file";
  return "neither";
}

/** A listing that fails throws, so false always means that S3 has just shown nothing there. */
export async function hasData(aws: Aws, location: Prefix): Promise<boolean> {
  return (await readLocationKind(aws, location)) !== "neither";
}
