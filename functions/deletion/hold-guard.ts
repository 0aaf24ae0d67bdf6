/**
 * Checks the holds and the policy again before each request that drops or deletes, because either can change after the
 * plan was made.
 */
import type { Aws } from "../aws/aws.js";
import { KnownError } from "../core/errors.js";
import type { Holds } from "../holds/holds.js";
import type { HoldSubject } from "../holds/matching.js";
import { heldAmong } from "./cases.js";

export type HoldCheck = Pick<Holds, "current">;

/** A hold was placed, or the policy changed, after the plan was made. */
export class HeldMeanwhile extends KnownError {
  override name = "HeldMeanwhile";
  protected readonly kind = "held";
}

/** A planned drop or deletion, with what its plan knew of the holds. A permit has this shape. */
export interface Guarded {
  subjects: HoldSubject[];
  /** `purge` for a purge, whose delay starts again if a hold was placed and released after the purge was judged. */
  kind?: string;
  /** When the last hold on the subjects ended, as far as the plan knew. */
  heldUntil?: number;
  /** When the purge delay began, before any hold started the delay again. */
  delayBegan?: number;
}

/** Throws `HeldMeanwhile` if a hold now covers any of the subjects, or has restarted the delay of a purge. */
export async function checkHolds(holds: HoldCheck, guarded: Guarded[]): Promise<void> {
  const starts = guarded.flatMap(({ kind, delayBegan = 0 }) => (kind === "purge" ? delayBegan : []));
  const current = await holds.current(guarded[0]?.subjects[0]?.table, Math.min(...starts));
  for (const { subjects, kind, heldUntil, delayBegan = 0 } of guarded) {
    const { reason, endedAt } = heldAmong(subjects, current);
    if (reason) throw new HeldMeanwhile(reason);
    // A hold that ended before this purge's delay began does not count. Such a hold may be known only because another
    // purge of the batch has an earlier delay.
    const counted = (end?: number): number | undefined => (end !== undefined && end >= delayBegan ? end : undefined);
    if (kind === "purge" && counted(endedAt) !== counted(heldUntil))
      throw new HeldMeanwhile("A hold has just ended, so the purge delay starts again.");
  }
}

/**
 * A client that checks the holds before every attempt at a write. This is how a new hold stops a run that has started.
 */
export function obeyingHolds(aws: Aws, holds: HoldCheck, guarded: Guarded[]): Aws {
  return aws.with({ guard: () => checkHolds(holds, guarded) });
}
