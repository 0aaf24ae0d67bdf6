/** The stored form of a lease, which is called its marker, and what a read of the marker says about the lease. */
import * as z from "zod/mini";
import type { Aws } from "../aws/aws.js";
import { type Fetched, getObject } from "../aws/objects.js";
import { SECOND } from "../core/duration.js";
import type { Address } from "../core/prefix.js";
import { decodeVersioned } from "../core/versioned-json.js";

const MOST_MARKER_BYTES = 64 * 1024;

const markerSchema = z.object({
  holder: z.string(),
  /** `reaping` means that a cleaner has taken the lease of a dead scratch session, and is deleting the session. */
  state: z.enum(["held", "released", "reaping"]),
  ttlSeconds: z.number().check(z.positive()),
  /** Random for each write, so that each write changes the ETag, and a holder can recognise its own write. */
  writeId: z.string(),
  /**
   * Set by a cleaner that claimed a prefix because it was idle. The job that wrote there has no lease, so only idleness
   * shows that the job is dead. A malformed value counts as true, so that idleness is checked again.
   */
  idle: z.catch(z.optional(z.boolean()), true),
});

export type Marker = z.infer<typeof markerSchema>;

/**
 * What one read of a marker found. `newer` means that a newer release wrote the marker. `free` means released or
 * expired. `freeFrom` is when the lease was, or will be, free.
 */
export type MarkerStatus =
  | { kind: "absent"; etag?: undefined }
  | { kind: "unreadable" | "newer"; etag: string; why: string }
  | { kind: "live" | "free"; etag: string; marker: Marker; freeFrom: number };

/** Extra time before a lease counts as expired. S3 rounds `LastModified` down, and the holder needs time to stop. */
export function marginMs(ttlSeconds: number): number {
  return Math.max(2, ttlSeconds / 10) * SECOND;
}

export async function readMarker(aws: Aws, address: Address): Promise<MarkerStatus> {
  return markerStatusOf(await getObject(aws, address, MOST_MARKER_BYTES));
}

/** Judges a marker by two times from one reply of S3, `Date` and `LastModified`. No host's clock is involved. */
export function markerStatusOf(fetched: Fetched | undefined): MarkerStatus {
  if (!fetched) return { kind: "absent" };
  const { etag, modified, date } = fetched;
  const decoded = decodeVersioned("marker", fetched.body, markerSchema);
  if (decoded.kind !== "value") return { ...decoded, etag };
  const marker = decoded.value;
  const isReleased = marker.state === "released";
  const freeFrom = isReleased ? modified : modified + marker.ttlSeconds * SECOND + marginMs(marker.ttlSeconds);
  return { kind: isReleased || date > freeFrom ? "free" : "live", etag, marker, freeFrom };
}
