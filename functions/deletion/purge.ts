/**
 * Carries out purges that have permits. It marks each drop record `purging`, deletes the recorded objects, and replaces
 * the record by a receipt. Any step can die or run twice. A purge that deleted nothing goes back to being scheduled, so
 * its partition can still be restored.
 */

import type { Aws } from "../aws/aws.js";
import { AwsError } from "../aws/aws-error.js";
import { deleteListed } from "../aws/deletion.js";
import { listObjects } from "../aws/listing.js";
import { addObject } from "../core/amounts.js";
import { inParallel } from "../core/concurrency.js";
import type { Size } from "../core/report.js";
import type { Settings } from "../core/settings.js";
import type { Tally } from "../core/tally.js";
import { folderMarkerOf, readContents } from "../drop-records/contents.js";
import { Inventory, isSameObject, recordObject } from "../drop-records/inventory.js";
import { type Lifecycle, stateOf } from "../drop-records/lifecycle.js";
import type { VersionedRecord } from "../drop-records/store.js";
import { groupByZone } from "../listing/shared-listing.js";
import type { HoldCheck } from "./hold-guard.js";
import { HeldMeanwhile, obeyingHolds } from "./hold-guard.js";
import { type Attempt, type Purge, type PurgeTarget, shareOut } from "./purge-shares.js";
import { why } from "./reasons.js";

export interface Purging<Step> {
  /** A client that writes under the table's lease. */
  aws: Aws;
  settings: Settings;
  holds: HoldCheck;
  tally: Tally;
  /** Gives the transitions of the table's drop records, which are written through the given client. */
  lifecycle(aws: Aws): Lifecycle;
  done(purge: Step, size: Size): void;
  /** Called for a purge that has deleted this much, and is not finished. */
  interrupted(purge: Step, size: Size): void;
  /** Called for a purge that failed. The cause is already in the tally. */
  stuck(purge: Step): void;
}

export async function carryOutPurges<Step extends Purge>(context: Purging<Step>, purges: Step[]): Promise<void> {
  const { aws, tally } = context;
  const attempts = shareOut(purges);
  await inParallel(attempts, 48, async (attempt) => {
    const { stored, present, permit } = attempt.purge;
    const isResumed = stateOf(stored.record) === "purging";
    // An erasure goes ahead even if the directory has newer files, and those files must never enter its record.
    const staysAsRecorded = isResumed || permit.inventory.compare(present.inventory).isWrittenTo;
    attempt.begun = await context.lifecycle(aws).begin(stored, staysAsRecorded ? permit.inventory : present.inventory);
    if (attempt.begun && !isResumed) tally.progressed = true;
  });
  // `begun` is unset if another job changed the record first, as when an event revived the partition. That purge stops,
  // and so must every purge whose directory overlaps that partition's.
  const going = apartFrom(attempts, ({ begun }) => !begun);
  let stopped: unknown;
  try {
    const zones = groupByZone(context.settings, going, ({ purge }) => purge.permit.directory);
    for (const zone of zones) await deleteObjects(context, zone);
  } catch (error) {
    stopped = error;
  }
  // What was done must be recorded, even if time has run out or a hold has come.
  const closing = aws.with({ closing: true });
  const begun = attempts.filter((attempt) => attempt.begun);
  try {
    if (!stopped || stopped instanceof HeldMeanwhile)
      await settleUnfinished(
        context,
        begun.filter((it) => !it.isEmptied),
        new Set(stopped ? [] : going),
      );
  } finally {
    // Purges that share files are finished together. Otherwise the purge that is resumed later would count those files
    // again.
    const finished = apartFrom(begun, ({ isEmptied }) => !isEmptied);
    const partly = begun.filter((it) => it.size.objects > 0 && !finished.includes(it));
    await inParallel(partly, 48, async ({ purge, begun, size, isInDoubt }) => {
      if (await context.lifecycle(closing).interrupt(begun as VersionedRecord, size, !isInDoubt))
        context.interrupted(purge, size);
    });
    await context
      .lifecycle(closing)
      .finish(finished.map(({ begun, size }) => ({ stored: begun as VersionedRecord, size })));
    for (const { purge, size } of finished) context.done(purge, size);
  }
  if (stopped) throw stopped;
}

/**
 * Leaves out the attempts for which `stays` is true, and every attempt that overlaps one of them, directly or through
 * others.
 */
function apartFrom<Step extends Purge>(
  attempts: Attempt<Step>[],
  stays: (attempt: Attempt) => boolean,
): Attempt<Step>[] {
  const staying = new Set(attempts.filter(stays));
  for (const { purge } of staying) {
    for (const other of attempts) if (other.purge.permit.directory.overlaps(purge.permit.directory)) staying.add(other);
  }
  return attempts.filter((attempt) => !staying.has(attempt));
}

/**
 * Deletes the objects of purges in one zone: a part of a bucket that one IAM identity serves. Small directories share
 * requests. If S3 refuses a request, the refusal is reported and the other purges go on.
 */
async function deleteObjects<Step extends Purge>(context: Purging<Step>, attempts: Attempt<Step>[]): Promise<void> {
  const { aws, holds, tally } = context;
  const markers = new Map(attempts.flatMap(({ purge }) => markerOf(purge)).map((marker) => [marker.key, marker]));
  const small = attempts.filter(({ targets }) => targets);
  const listed = new Map(small.flatMap(({ targets = [] }) => targets).map((target) => [target.key, target]));
  const deleted = new Set<string>();
  const isUnmarked = ({ purge }: Attempt): boolean => markerOf(purge).every(({ key }) => deleted.has(key));
  const send = async (some: Attempt<Step>[], objects: PurgeTarget[]): Promise<number> => {
    const permits = some.map(({ purge }) => purge.permit);
    let confirmed = 0;
    const count = ({ key, size, owner }: PurgeTarget): void => {
      confirmed++;
      if (listed.has(key) || markers.has(key)) deleted.add(key);
      if (!owner) return;
      addObject(owner.size, size);
      tally.countSize({ objects: 1, bytes: size });
      tally.progressed = true;
    };
    const onUnanswered = (): void => {
      for (const attempt of some) attempt.isInDoubt = true;
    };
    await deleteListed(
      obeyingHolds(aws, holds, permits).with({ onUnanswered }),
      permits.map(({ directory }) => directory),
      objects,
      count,
    ).catch((error) => {
      if (!(error instanceof AwsError)) throw error;
      tally.fail(error);
      for (const { purge } of some) context.stuck(purge);
    });
    return confirmed;
  };

  try {
    await send(attempts, [...listed.values(), ...[...markers.values()].filter(({ key }) => !listed.has(key))]);
  } finally {
    for (const attempt of small)
      attempt.isEmptied = isUnmarked(attempt) && attempt.targets?.every(({ key }) => deleted.has(key));
  }

  // The names in a large directory were not kept, so the directory is listed again and deleted page by page.
  for (const attempt of attempts.filter(({ targets }) => !targets)) {
    const { directory, inventory } = attempt.purge.permit;
    let isEveryOneConfirmed = isUnmarked(attempt);
    for await (const page of listObjects(aws, directory)) {
      const recorded = page.filter((object) =>
        inventory.has(recordObject(object.key.slice(directory.key.length), object)),
      );
      const confirmed = await send(
        [attempt],
        recorded.map((object) => ({ ...object, owner: attempt })),
      );
      isEveryOneConfirmed &&= confirmed === recorded.length;
    }
    attempt.isEmptied = isEveryOneConfirmed;
  }
}

/** The `_$folder$` marker beside the directory, if that marker is unchanged since the record stored it as `twin`. */
function markerOf({ permit, present: { folderMarker }, stored }: Purge): PurgeTarget[] {
  if (!folderMarker || !isSameObject(folderMarker, stored.record.purge?.twin)) return [];
  return [{ key: folderMarkerOf(permit.directory).key, etag: folderMarker[1], size: 0 }];
}

/**
 * Lists each directory whose deletions S3 did not all confirm. If nothing is gone, the purge goes back to being
 * scheduled. A purge in `tried` had all its deletions sent, so it is reported as stuck if its objects are still there.
 */
async function settleUnfinished<Step extends Purge>(
  context: Purging<Step>,
  attempts: Attempt<Step>[],
  tried: Set<Attempt>,
): Promise<void> {
  const { aws, settings, tally } = context;
  const looks = attempts.map((item) => ({ item, directory: item.purge.permit.directory, withFolderMarker: true }));
  for await (const batch of readContents(aws, settings, looks)) {
    await inParallel(batch, 32, async ([attempt, { inventory, folderMarker }]) => {
      const { purge, begun } = attempt;
      const now = inventory && Inventory.of((begun as VersionedRecord).record)?.compare(inventory);
      if (now?.gone.objects === 0 && !attempt.isInDoubt && stateOf(purge.stored.record) !== "purging")
        await context.lifecycle(aws).rollBack(begun as VersionedRecord, purge.permit.inventory);
      else attempt.isEmptied = now?.unchanged === 0 && !isSameObject(folderMarker, purge.stored.record.purge?.twin);
      if (attempt.isEmptied || !tried.has(attempt) || now?.isWrittenTo) return;
      tally.note("purgesWaiting", purge.permit.directory.location, tally.reason ?? why.deletionRefused());
      context.stuck(purge);
    });
  }
}
