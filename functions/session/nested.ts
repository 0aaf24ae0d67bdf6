/**
 * Finds live sessions inside a directory that is being deleted. A job can give a child job its own folder as a scratch
 * root, and the child can outlive the parent.
 */
import type { Aws } from "../aws/aws.js";
import type { StoredObject } from "../aws/listing.js";
import type { Address, Prefix } from "../core/prefix.js";
import { readMarker } from "../lease/marker.js";
import { MARKER_NAME } from "./session.js";

export const UUID = /^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/**
 * Whether a session's lease may still be held. A marker from a newer release cannot be judged, so it counts as live.
 */
export async function isLive(aws: Aws, marker: Address): Promise<boolean> {
  return ["live", "newer"].includes((await readMarker(aws, marker)).kind);
}

/** Whether a page of a directory's listing reaches into a live session that lies inside it. */
export async function meetsLiveSession(aws: Aws, directory: Prefix, page: StoredObject[]): Promise<boolean> {
  const names = page.map(({ key }) => key.slice(directory.key.length));
  // If the page ends inside a nested session, that session's marker may be on the next page. Sessions are named by
  // UUIDs, so a marker is looked for in each such folder above the page's last key.
  const folders = names.at(-1)?.split("/").slice(0, -1) ?? [];
  const around = folders.flatMap((name, at) =>
    UUID.test(name) ? [...folders.slice(0, at + 1), MARKER_NAME].join("/") : [],
  );
  for (const name of new Set([...names.filter((it) => it.endsWith(`/${MARKER_NAME}`)), ...around])) {
    if (await isLive(aws, directory.object(name))) return true;
  }
  return false;
}
