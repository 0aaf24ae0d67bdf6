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

export interface Guarded {
  subjects: HoldSubject[];
  /** Set for a purge, whose delay starts again if a hold has come and gone since it was judged. */
  kind?: string;
  heldUntil?: number;
  delayBegan?: number;
}

/** Throws if a hold has come to cover any of them. */
export async function checkHolds(holds: HoldCheck, guarded: Guarded[]): Promise<void> {
  const starts = guarded.flatMap(({ kind, delayBegan = 0 }) => (kind === "purge" ? delayBegan : []));
  const current = await holds.current(guarded[0]?.subjects[0]?.table, Math.min(...starts));
  for (const { subjects, kind, heldUntil, delayBegan = 0 } of guarded) {
    const { reason, endedAt } = heldAmong(subjects, current);
    if (reason) throw new HeldMeanwhile(reason);
    // An end before the delay began counts for nothing, and the run may have come to know it for another purge.
    const counted = (end?: number): number | undefined => (end !== undefined && end >= delayBegan ? end : undefined);
    if (kind === "purge" && counted(endedAt) !== counted(heldUntil))
      throw new HeldMeanwhile("A hold has just ended, so its delay starts again.");
  }
}

/** A way to AWS that asks the holds before every attempt at a write, which is how a hold reaches a run that is going. */
export function obeyingHolds(aws: Aws, holds: HoldCheck, guarded: Guarded[]): Aws {
  return aws.with({ guard: () => checkHolds(holds, guarded) });
}
