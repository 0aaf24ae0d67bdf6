import type { Aws } from "../aws/aws.js";
import { HOUR } from "../core/duration.js";
import { PathIndex } from "../core/path-index.js";
import type { Prefix } from "../core/prefix.js";
import type { Reason } from "../core/reason.js";
import type { Settings } from "../core/settings.js";
import { PackedReference } from "./packed.js";
import { newProgress, type Progress, type Reference } from "./progress.js";
import { why } from "./reasons.js";
import { ReferenceWalk } from "./walk.js";

export const USABLE_FOR = HOUR;

/** When a deletion fell due. */
export interface Due {
  at: number;
  /** It fell due in the very round that makes it, as with no purge delay. A reading from that round then serves. */
  orInThisRound?: boolean;
  /** Worth another reading, if this round's began too early. */
  isUrgent?: boolean;
}

/** What one reading of the references found, and what that proves. */
export class ReferenceSet {
  private readonly index: PathIndex<Reference>;
  private readonly packed: PathIndex<{ uri: string; places: PackedReference }>;
  readonly gaps: Progress["gaps"];
  private readonly times?: { began: number; ended?: number };

  /** `nextAt` is when a large catalog will be read again. */
  constructor(
    reading?: Pick<Progress, "references" | "gaps" | "began"> & { ended?: number },
    private readonly context: { isOfThisRound?: boolean; nextAt?: number } = {},
  ) {
    const all = reading?.references ?? [];
    this.index = new PathIndex(
      all.filter(({ fingerprints }) => !fingerprints),
      ({ uri }) => uri,
    );
    this.packed = new PathIndex(
      all.filter(({ fingerprints }) => fingerprints).map((it) => ({ uri: it.uri, places: new PackedReference(it) })),
      ({ uri }) => uri,
    );
    this.gaps = [...(reading?.gaps ?? [])];
    this.times = reading && { began: reading.began, ended: reading.ended };
  }

  /** The references above, at or inside a directory. */
  overlapping(directory: Prefix): Reference[] {
    const named = [...this.index.containing(directory.uri)].filter(({ uri }) => uri !== directory.uri);
    const packed = [...this.packed.containing(directory.uri)].flatMap(({ places }) => places.above(directory));
    return [...named, ...packed, ...this.within(directory)];
  }

  /** The references at or inside a directory. */
  within(directory: Prefix): Reference[] {
    const packed = [...this.packed.overlapping(directory.uri)].flatMap(({ places }) => places.within(directory));
    return [...this.index.within(directory.uri), ...packed];
  }

  /** Whether what it found can be taken for how things stand, for this deletion. */
  isTimely({ at, orInThisRound }: Due, now: number): boolean {
    if (!this.times || now - (this.times.ended ?? now) > USABLE_FOR) return false;
    return this.times.began >= at || (orInThisRound === true && this.context.isOfThisRound === true);
  }

  /** Why finding no reference in it does not prove that there is none. */
  doubt(due: Due, now: number): Reason | undefined {
    if (this.times?.ended === undefined || !this.isTimely(due, now))
      return why.referencesNotYetRead(this.context.nextAt);
    const [gap] = this.gaps;
    return gap && (gap.isUnlisted ? why.narrowerView(gap.part) : why.referencesIncomplete(gap));
  }
}

/** A reading made now and kept only in memory, of the references that overlap some places. */
export async function readReferences(
  aws: Aws,
  settings: Settings,
  places: Prefix[],
  tablesOnly = false,
): Promise<ReferenceSet> {
  // Nothing is deleted on this reading, so it counts as timely for every purge that a report asks about.
  const progress = newProgress(0);
  await new ReferenceWalk(aws, settings, progress, { places, tablesOnly }).run();
  return new ReferenceSet({ ...progress, ended: aws.now() }, { isOfThisRound: true });
}
