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
}

/** Throws if a hold has come to cover any of them. */
export async function checkHolds(holds: HoldCheck, guarded: Guarded[]): Promise<void> {
  const current = await holds.current(guarded[0]?.subjects[0]?.table);
  for (const { subjects, kind, heldUntil } of guarded) {
    const { reason, endedAt } = heldAmong(subjects, current);
    if (reason) throw new HeldMeanwhile(reason);
    if (kind === "purge" && endedAt !== heldUntil)
      throw new HeldMeanwhile("A hold has just ended, so its delay starts again.");
  }
}

/** A way to AWS that asks the holds before every attempt at a write, which is how a hold reaches a run that is going. */
export function obeyingHolds(aws: Aws, holds: HoldCheck, guarded: Guarded[]): Aws {
  return aws.with({ guard: () => checkHolds(holds, guarded) });
}
