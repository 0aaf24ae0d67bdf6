/** Places and releases holds. `holds/holds.ts` enforces them. */

import { listPage } from "../../aws/listing.js";
import { digest } from "../../core/digest.js";
import { isoTime, SECOND } from "../../core/duration.js";
import { InputError, KnownError, quoted } from "../../core/errors.js";
import type { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import type { HoldEntry } from "../../core/report.js";
import { describeHold, openHold } from "../../holds/listing.js";
import { describeScope } from "../../holds/reasons.js";
import type { Hold, HoldScope } from "../../holds/store.js";
import { isHoldId, listHolds, saveHold, saveRelease } from "../../holds/store.js";
import type { Run } from "../../runner/run.js";
import { stateAddress } from "../../state/addresses.js";
import { followHolds } from "./follow.js";
import { why } from "./reasons.js";
import { lookUpScope, type ScopeLookup } from "./scope-lookup.js";

export interface HoldRequest {
  scope: HoldScope;
  reason: string;
  until?: { at: number } | { inMs: number };
}

export interface HoldResult {
  holds: HoldEntry[];
  warnings: Reason[];
}

/** Somebody is waiting to stop a deletion, so a slow or failing catalog is given little time. */
const IMPATIENT = { attempts: 3, timeoutMs: 5 * SECOND };

export async function placeHold(run: Run, state: Prefix, request: HoldRequest): Promise<HoldResult> {
  const { aws } = run;
  const named = await lookUpScope({ ...run, aws: aws.with(IMPATIENT) }, request.scope).catch(goByName);
  const [scope, { reason }] = [named.target ?? request.scope, request];
  // This request is made only to learn AWS's time.
  await listPage(aws, stateAddress.holds(state), { limit: 1 });
  const at = aws.now();
  const until = request.until && ("at" in request.until ? request.until.at : at + request.until.inMs);
  if (until !== undefined && until <= at) {
    throw new InputError(
      `until: ${isoTime(until)} is in the past. It is now ${isoTime(at)}. Give a later time, or none.`,
    );
  }
  const id = `h-${digest(aws.clock.uuid()).slice(0, 12)}`;
  const hold: Hold = { id, scope, locations: named.locations, until, reason, at, actor: run.actor, runId: run.id };
  if (!run.dryRun) await saveHold(aws, state, hold);
  const entry = describeHold(hold, aws.now());
  run.log("info", "held", { hold: entry });
  const idle = await named.whyMatchesNothing().catch(why.holdUnchecked);
  const unfollowed = named.locations ? await followHolds({ ...run, aws: aws.with(IMPATIENT) }, hold) : [];
  const followed =
    named.target && why.heldLinkFollowed({ link: describeScope(request.scope), target: describeScope(scope) });
  return { holds: [entry], warnings: [followed, idle, ...unfollowed].filter((warning) => warning !== undefined) };
}

/**
 * If the catalog cannot be read, the hold is placed by name alone. Only a mistake in the request itself may stop a
 * hold.
 */
function goByName(error: unknown): ScopeLookup {
  if (error instanceof InputError || !(error instanceof KnownError)) throw error;
  return { whyMatchesNothing: async () => why.heldPlacesUnknown(error) };
}

export async function releaseHold(run: Run, state: Prefix, id: string, reason?: string): Promise<HoldResult> {
  const { aws } = run;
  const listed = (await listHolds(aws, state)).find((hold) => hold.id === id && isHoldId(id));
  if (!listed) {
    throw new InputError(`There is no hold ${quoted(id)} in ${state.uri}. Take its id from tablekeeper status.`);
  }
  const { entry } = await openHold(aws, state, listed);
  if (entry.endedAt) return { holds: [entry], warnings: [why.holdAlreadyEnded({ id, at: entry.endedAt })] };
  if (run.dryRun) return { holds: [entry], warnings: [] };
  const isFirst = await saveRelease(aws, state, id, { at: aws.now(), actor: run.actor, runId: run.id, reason });
  // Somebody else released the hold first. The second call reports that release.
  if (!isFirst) return releaseHold(run, state, id);
  const released = { ...entry, endedAt: isoTime(aws.now()) };
  run.log("info", "released", { hold: released });
  return { holds: [released], warnings: [] };
}
