/**
 * Measures a directory, and finds out whether anything has been written to it recently. The listing may span
 * invocations.
 */
import * as z from "zod/mini";
import type { Aws } from "../../aws/aws.js";
import { listObjects } from "../../aws/listing.js";
import { listUploads } from "../../aws/uploads.js";
import { addObject } from "../../core/amounts.js";
import { DAY } from "../../core/duration.js";
import type { Prefix } from "../../core/prefix.js";
import type { Size } from "../../core/report.js";
import { meetsLiveSession } from "../../session/nested.js";

/** Up to the key `through`, a directory had no object from `idleBefore` or later. */
export const scannedSchema = z.object({ through: z.string(), idleBefore: z.number() });

/**
 * How far the check of one directory has come, so that a directory which is too large for one invocation can be
 * resumed.
 */
export interface Scan {
  scanned?: z.infer<typeof scannedSchema>;
}

/** The size of a prefix without the key `except`; undefined if a live session lies inside. */
export async function measure(aws: Aws, prefix: Prefix, except: string): Promise<Size | undefined> {
  const size = { objects: 0, bytes: 0 };
  for await (const page of listObjects(aws, prefix)) {
    if (await meetsLiveSession(aws, prefix, page)) return undefined;
    for (const object of page) if (object.key !== except) addObject(size, object.size);
  }
  return size;
}

/**
 * Measures the part of a prefix that has not been scanned yet. Returns undefined as soon as the prefix is not idle: it
 * has an object or an unfinished upload from `idleBefore` or later, or it contains a live session. A live session
 * counts whatever its age, since its renewals may be further apart than the idle time. The session's own `marker` is
 * not measured. The marker's age is ignored if `isCleaners` says that a cleaner has rewritten the marker.
 */
export async function measureIfIdle(
  aws: Aws,
  prefix: Prefix,
  { idleBefore, scan, marker }: { idleBefore: number; scan: Scan; marker?: { key: string; isCleaners: boolean } },
): Promise<{ size: Size; lastWrite: number } | undefined> {
  // Uploads are listed first. Otherwise an upload that finished between the two listings would show in neither.
  const uploads = await listUploads(aws, prefix);
  if (uploads.some((upload) => upload.began >= idleBefore)) return undefined;
  const [size, after] = [{ objects: 0, bytes: 0 }, resumeAfter(scan, prefix, idleBefore)];
  let lastWrite = uploads.reduce(
    (last, { began }) => Math.max(last, began),
    after ? (scan.scanned?.idleBefore ?? 0) : 0,
  );
  for await (const page of listObjects(aws, prefix, after)) {
    for (const object of page) {
      const { key, modified } = object;
      if (key === marker?.key && marker.isCleaners) continue;
      if (modified >= idleBefore) return undefined;
      lastWrite = Math.max(lastWrite, modified);
      if (key === marker?.key) continue;
      addObject(size, object.size);
    }
    if (await meetsLiveSession(aws, prefix, page)) return undefined;
    scan.scanned = { through: page.at(-1)?.key ?? "", idleBefore };
  }
  return { size, lastWrite };
}

/**
 * The key after which an earlier check can be resumed. That check is void if the idle time was raised, or after a day.
 */
function resumeAfter({ scanned }: Scan, prefix: Prefix, idleBefore: number): string {
  if (!scanned?.through.startsWith(prefix.key)) return "";
  return scanned.idleBefore <= idleBefore && idleBefore - scanned.idleBefore < DAY ? scanned.through : "";
}
