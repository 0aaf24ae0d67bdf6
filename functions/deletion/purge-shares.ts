/**
 * Works out which objects each purge of a batch deletes, and whose receipt counts them. Partitions can share a
 * directory, and no object may be counted twice. Everything here is pure.
 */
import { addObject, minus, NOTHING } from "../core/amounts.js";
import type { Size } from "../core/report.js";
import type { Contents } from "../drop-records/contents.js";
import type { Difference } from "../drop-records/inventory.js";
import { Inventory, sizeOf } from "../drop-records/inventory.js";
import { stateOf } from "../drop-records/lifecycle.js";
import type { DropRecord } from "../drop-records/record.js";
import type { VersionedRecord } from "../drop-records/store.js";
import type { PurgePermit } from "./vetoes.js";

export interface Purge {
  permit: PurgePermit;
  stored: VersionedRecord;
  /** What the directory contained when it was listed, just before the purge. */
  present: Contents & { inventory: Inventory };
}

export interface PurgeTarget {
  key: string;
  etag: string;
  size: number;
  /** The purge whose receipt counts this object. No receipt counts a folder marker. */
  owner?: Attempt;
}

export interface Attempt<Step extends Purge = Purge> {
  purge: Step;
  /** The drop record, once it has been marked `purging`. */
  begun?: VersionedRecord;
  /** What S3 has confirmed to this attempt, plus what an earlier attempt deleted without getting a confirmation. */
  size: Size;
  /** The objects to delete. Absent for a large directory, which is listed again as it is deleted. */
  targets?: PurgeTarget[];
  isEmptied?: boolean;
  /** A request of this attempt got no clear answer, and may still delete something. */
  isInDoubt?: boolean;
}

/**
 * What an earlier attempt deleted without a confirmation, because the run died or the reply was lost. If the directory
 * has been written to, its writer may have removed those files, so nothing is counted.
 */
export function unconfirmed(record: DropRecord, { isWrittenTo, gone }: Pick<Difference, "isWrittenTo" | "gone">): Size {
  const { deleted } = record;
  return minus(stateOf(record) === "purging" && !deleted?.isAll && !isWrittenTo ? gone : NOTHING, deleted);
}

/**
 * The same as `unconfirmed`, for a purge that is given up. Nothing is counted in a shared directory, because another
 * partition's purge may have deleted the missing objects.
 */
export function unreportedDeletions(record: DropRecord, difference: Difference): Size {
  return record.purge?.sharers.length === 0 ? unconfirmed(record, difference) : NOTHING;
}

/**
 * Assigns each object to a purge. An object in the directories of two partitions is counted for the first of them only.
 */
export function shareOut<Step extends Purge>(purges: Step[]): Attempt<Step>[] {
  const [targets, counted] = [new Map<string, PurgeTarget>(), new Set<string>()];
  return purges
    .toSorted((a, b) => (a.stored.id < b.stored.id ? -1 : 1))
    .map((purge): Attempt<Step> => {
      const {
        permit: { directory, inventory },
        present,
        stored: { record },
      } = purge;
      const difference = inventory.compare(present.inventory);
      // An object that is already gone from a shared directory is also counted for only one purge.
      if (inventory.named && present.inventory.named) {
        const gone = inventory.named.filter(
          ([name]) => !present.inventory.find(name) && !counted.has(directory.uri + name),
        );
        for (const [name] of gone) counted.add(directory.uri + name);
        difference.gone = sizeOf(gone);
      }
      const attempt: Attempt<Step> = { purge, size: unconfirmed(record, difference) };
      attempt.targets = present.inventory.named
        ?.filter((object) => inventory.has(object))
        .map(([name, etag, , size]) => {
          const target = targets.get(directory.uri + name) ?? { key: directory.key + name, etag, size, owner: attempt };
          targets.set(directory.uri + name, target);
          return target;
        });
      return attempt;
    });
}

/** What each purge would delete, for a dry run. */
export function measurePurges<Step extends Purge>(purges: Step[]): [Step, Size][] {
  const attempts = shareOut(purges);
  const sizes = new Map<Attempt, Size>(attempts.map((it) => [it, { objects: 0, bytes: 0 }]));
  for (const { owner, size } of new Set(attempts.flatMap(({ targets = [] }) => targets)))
    addObject(sizes.get(owner as Attempt) as Size, size);
  // A large directory is deleted last, so it is credited with what the other purges inside it have left.
  const large = attempts.filter(({ targets }) => !targets);
  for (const [at, attempt] of large.entries()) {
    const { permit, present, stored } = attempt.purge;
    if (large.slice(0, at).some(({ purge }) => purge.permit.directory.contains(permit.directory))) continue;
    const inside = [...sizes].filter(([{ purge }]) => permit.directory.contains(purge.permit.directory));
    // An erasure spares later writes, so it deletes no more than was recorded.
    const recorded = Inventory.of(stored.record) ?? present.inventory;
    const left = (of: keyof Size): number =>
      inside.reduce((rest, [, size]) => rest - size[of], Math.min(present.inventory.size[of], recorded.size[of]));
    sizes.set(attempt, { objects: left("objects"), bytes: left("bytes") });
  }
  return attempts.map((attempt) => [attempt.purge, sizes.get(attempt) as Size]);
}
