import * as z from "zod/mini";
import { past } from "../../core/key-order.js";
import type { Prefix } from "../../core/prefix.js";
import type { Tally } from "../../core/tally.js";
import { type Scan, scannedSchema } from "./idleness.js";
import { why } from "./reasons.js";

export const checkpointSchema = z.object({
  /** Every key up to this one has been dealt with. */
  next: z.string(),
  scanned: z.optional(scannedSchema),
  /** The last invocation made no progress, perhaps only because it had other work. */
  stalled: z.optional(z.boolean()),
});

/** Where the cleaning of a root or a table goes on from. */
export type Checkpoint = z.infer<typeof checkpointSchema>;

/** Where an invocation's time ran out: after a key, and perhaps in the directory that follows it. */
export interface Stop {
  after: string;
  directory?: Prefix;
  /** The position after that directory, where positions are not plain keys. */
  beyond?: string;
  scan?: Scan;
}

/**
 * The checkpoint to save, given the checkpoint at which the invocation `began`. A half-done check for idleness is saved
 * only if its directory was the invocation's first. Any other check starts again, so a directory that fits in one
 * invocation is always checked in full just before its deletion. After two invocations without progress, the directory
 * is skipped and the run fails.
 */
export function checkpointToSave(
  tally: Tally,
  began: Checkpoint,
  { after: next, directory, beyond, scan }: Stop,
): Checkpoint | undefined {
  if (next !== began.next) return { next };
  const scanned = scan?.scanned ?? began.scanned;
  if (tally.progressed || scanned?.through !== began.scanned?.through) return { next, scanned };
  if (!began.stalled) return { next, scanned, stalled: true };
  if (!directory) return undefined;
  tally.end("failed", why.scratchStalled(directory.uri));
  return { next: beyond ?? past(directory.key) };
}
