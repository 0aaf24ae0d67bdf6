import { createHash } from "node:crypto";

/**
 * 128 bits of SHA-256, in hex, over the JSON of `parts`. Keys in the state location contain it, so it must never
 * change.
 */
export function digest(...parts: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest().toString("hex", 0, 16);
}
