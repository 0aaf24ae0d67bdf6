/** A sweep deletes a dead session or an abandoned staging directory, for which there is a permit. */

import type { Aws } from "../aws/aws.js";
import { emptyPrefix } from "../aws/deletion.js";
import { addObject } from "../core/amounts.js";
import { SECOND } from "../core/duration.js";
import type { Size } from "../core/report.js";
import type { Settings } from "../core/settings.js";
import type { Tally } from "../core/tally.js";
import type { Holds } from "../holds/holds.js";
import { Lease } from "../lease/lease.js";
import type { MarkerStatus } from "../lease/marker.js";
import { meetsLiveSession } from "../session/nested.js";
import { MARKER_NAME } from "../session/session.js";
import { checkHolds, obeyingHolds } from "./hold-guard.js";
import type { SweepPermit } from "./vetoes.js";

export interface Sweep {
  permit: SweepPermit;
  /** Set if only idleness shows that the directory is abandoned. Any object newer than this time stops the sweep. */
  idleBefore?: number;
  /** For a session: its marker, as it was judged. */
  seen?: MarkerStatus;
}

interface Sweeping {
  aws: Aws;
  settings: Settings;
  holds: Holds;
  tally: Tally;
  /** The cleaner's name, which goes into a marker that the cleaner creates. */
  holder: string;
}

/**
 * What was deleted, or why the sweep stopped. `taken` means that the session's holder or another cleaner wrote its
 * marker first.
 */
export type Swept = Size | "inUse" | "taken";

/**
 * Empties the permit's directory. For a session, the cleaner first takes over the session's marker, on condition that
 * the marker is unchanged since it was judged. The marker is deleted last.
 */
export async function carryOutSweep(context: Sweeping, sweep: Sweep): Promise<Swept> {
  const { aws, settings, holds } = context;
  const { permit, seen, idleBefore } = sweep;
  if (!seen) return empty(context, aws, sweep);
  const marker = permit.directory.object(MARKER_NAME);
  // The holder's name is kept, so that a run for that holder finds what an earlier run left unfinished.
  const holder = "marker" in seen ? seen.marker.holder : context.holder;
  const idle = idleBefore === undefined ? undefined : true;
  const claim = { holder, state: "reaping" as const, ttlSeconds: settings.leaseTtlMs / SECOND, idle };
  // Near the deadline a claim would only have to be released again, in the time that is needed to save the run's
  // checkpoint.
  aws.deadline.stopIfNear();
  const lease = await Lease.take(aws, marker, seen.etag, claim);
  if (!lease) return "taken";
  try {
    const swept = await empty(context, lease.aws, sweep, marker.key);
    if (swept === "inUse") return swept;
    await checkHolds(holds, [permit]);
    await lease.remove();
    return swept;
  } finally {
    // If the release fails too, the marker expires, and a later run finishes the sweep.
    await lease.release().catch(() => false);
  }
}

/**
 * Deletes everything in the directory except the key `spare`. Each object is counted as it is deleted, so that the
 * report also shows a sweep that is cut short.
 */
async function empty(
  { holds, tally }: Sweeping,
  aws: Aws,
  { permit, idleBefore }: Sweep,
  spare?: string,
): Promise<Size | "inUse"> {
  const size = { objects: 0, bytes: 0 };
  const onDeleted = (object: { size: number }): void => {
    addObject(size, object.size);
    tally.countSize({ objects: 1, bytes: object.size });
    tally.progressed = true;
  };
  const isEmpty = await emptyPrefix(obeyingHolds(aws, holds, [permit]), permit.directory, {
    spare,
    idleBefore,
    isInUse: (page) => meetsLiveSession(aws, permit.directory, page),
    onDeleted,
  });
  return isEmpty ? size : "inUse";
}
