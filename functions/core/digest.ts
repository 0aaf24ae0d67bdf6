import { createHash } from "node:crypto";

/**
 * 128 bits of SHA-256, in hex, over the JSON of `parts`. The S3 keys of stored state contain such digests, so the way
 * in which they are computed must never change.
 */
export function digest(...parts: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest().toString("hex", 0, 16);
}
