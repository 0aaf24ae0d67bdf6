/**
 * Judges whether a scratch session is still in use. The session's marker is an object in its folder, which names the
 * session's holder and which the holder renews as a lease.
 */

import type { Reason } from "../core/reason.js";
import type { Settings } from "../core/settings.js";
import type { MarkerStatus } from "../lease/marker.js";
import { UUID } from "../session/nested.js";
import { why } from "./reasons.js";

/** How the caller has narrowed a run of the cleaner. */
export interface SessionRequest {
  holder?: string;
  /** The caller states that `holder` is dead, so its sessions are removed even if their leases are live. */
  force?: boolean;
}

interface Session {
  location: string;
  marker: MarkerStatus;
  request: SessionRequest;
  settings: Settings;
}

/**
 * `ifIdle` means that the session is dead only if nothing was written to it lately. The session has no usable marker,
 * or a cleaner has claimed it for being idle.
 */
export type SessionVerdict = { kind: "inUse" | "dead" | "ifIdle" } | { kind: "skipped"; reason: Reason };

/**
 * Whether a session's holder is alive, by the marker. The vetoes use this verdict. For `ifIdle`, the cleaner lists the
 * session to see when it was last written to.
 */
export function judgeSession({ location, marker: seen, request, settings }: Session): SessionVerdict {
  const [name, idleRuleIsOn] = [location.split("/").at(-2) ?? "", settings.scratchMaxIdleMs !== undefined];
  const skip = (reason: Reason): SessionVerdict => ({ kind: "skipped", reason });
  if (seen.kind === "newer") return skip(why.markerNewer(seen.why));
  if ("marker" in seen) {
    const { holder, state, idle } = seen.marker;
    if (request.holder !== undefined && holder.trim().toLowerCase() !== request.holder.toLowerCase()) {
      return skip(why.otherHolder());
    }
    // A session that a cleaner claimed for being idle must still be idle, whichever cleaner finishes removing it.
    const dead = !idle
      ? { kind: "dead" as const }
      : idleRuleIsOn
        ? { kind: "ifIdle" as const }
        : skip(why.idleRuleTurnedOff());
    // `free` means that the lease was released or has expired. `reaping` means that a cleaner holds the lease.
    if (seen.kind === "free") return dead;
    if (state === "reaping") return skip(why.beingReaped());
    if (!request.force) return { kind: "inUse" };
    // Generated names can differ in case alone, and the caller has declared only one spelling dead.
    return holder.trim() === request.holder ? dead : skip(why.holderSpelledOtherwise(holder));
  }
  const lack = { problem: seen.kind === "absent" ? undefined : seen.why };
  if (request.holder !== undefined) return skip(why.noHolder(lack));
  if (!idleRuleIsOn) return skip(why.idleRuleOff(lack));
  if (seen.kind === "absent" && !UUID.test(name)) return skip(why.notASession());
  return { kind: "ifIdle" };
}
