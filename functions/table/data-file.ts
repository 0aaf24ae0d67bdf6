import { FOLDER_MARKER, isHiddenName } from "./layout.js";

/**
 * Whether a query reads an object. `path` is the key relative to the folder that is queried, so a hidden name above
 * that folder does not count.
 */
export function isDataFile(key: string, path: string): boolean {
  return !key.endsWith("/") && !key.endsWith(FOLDER_MARKER) && !path.split("/").some(isHiddenName);
}
