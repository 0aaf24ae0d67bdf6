/** Empties a dead session or an abandoned staging directory that has a permit. */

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
  /** Set where only its age shows it abandoned. Anything newer than this stops the sweep. */
  idleBefore?: number;
  /** For a session: its marker, as it was judged. */
  seen?: MarkerStatus;
}

interface Sweeping {
  aws: Aws;
  settings: Settings;
  holds: Holds;
  tally: Tally;
  /** The cleaner's name, for a marker that it makes. */
  holder: string;
}

/** `taken`: a session's holder renewed it, or another cleaner claimed it, first. */
export type Swept = Size | "inUse" | "taken";

/** A session's marker is claimed first, on condition that it is still as it was judged, and is deleted last. */
export async function carryOutSweep(context: Sweeping, sweep: Sweep): Promise<Swept> {
  const { aws, settings, holds } = context;
  const { permit, seen, idleBefore } = sweep;
  if (!seen) return empty(context, aws, sweep);
  const marker = permit.directory.object(MARKER_NAME);
  // The holder's name stays, so that a run narrowed to it finds what an earlier one left.
  const holder = "marker" in seen ? seen.marker.holder : context.holder;
  const idle = idleBefore === undefined ? undefined : true;
  const claim = { holder, state: "reaping" as const, ttlSeconds: settings.leaseTtlMs / SECOND, idle };
  // A claim made now would only have to be released, in the time that is kept for saving the run's checkpoint.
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
    // If this fails too, the marker expires, and a later run finishes all the same.
    await lease.release().catch(() => false);
  }
}

/** Counts what goes as it goes, so that a sweep that is cut short still shows. */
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
