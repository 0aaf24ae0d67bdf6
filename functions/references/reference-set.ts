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

/** No deletion rests on a scan that ended longer ago than this. */
export const SCAN_USABLE_FOR = HOUR;

/** When a deletion fell due. */
export interface Due {
  at: number;
  /**
   * The deletion fell due during the current round (one timer run with its workers), as with no purge delay. Any scan
   * from this round is then recent enough.
   */
  orInThisRound?: boolean;
  /** The deletion is worth a second scan, if this round's scan began before it fell due. */
  isUrgent?: boolean;
}

/**
 * What one scan of the catalog found. It says which references overlap a directory, and whether finding none is proof.
 */
export class ReferenceSet {
  private readonly index: PathIndex<Reference>;
  private readonly packed: PathIndex<{ uri: string; places: PackedReference }>;
  readonly gaps: Progress["gaps"];
  private readonly times?: { began: number; ended?: number };

  /** `nextAt` is when a large catalog will be scanned again. Without `scan`, the set is empty and proves nothing. */
  constructor(
    scan?: Pick<Progress, "references" | "gaps" | "began"> & { ended?: number },
    private readonly context: { isOfThisRound?: boolean; nextAt?: number } = {},
  ) {
    const all = scan?.references ?? [];
    this.index = new PathIndex(
      all.filter(({ fingerprints }) => !fingerprints),
      ({ uri }) => uri,
    );
    this.packed = new PathIndex(
      all.filter(({ fingerprints }) => fingerprints).map((it) => ({ uri: it.uri, places: new PackedReference(it) })),
      ({ uri }) => uri,
    );
    this.gaps = [...(scan?.gaps ?? [])];
    this.times = scan && { began: scan.began, ended: scan.ended };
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

  /**
   * Whether the scan is recent enough for this deletion: it began after the deletion fell due, and ended within the
   * last hour.
   */
  isTimely({ at, orInThisRound }: Due, now: number): boolean {
    if (!this.times || now - (this.times.ended ?? now) > SCAN_USABLE_FOR) return false;
    return this.times.began >= at || (orInThisRound === true && this.context.isOfThisRound === true);
  }

  /**
   * Why the absence of a reference proves nothing for this deletion. Undefined if the scan is complete and recent
   * enough.
   */
  doubt(due: Due, now: number): Reason | undefined {
    if (this.times?.ended === undefined || !this.isTimely(due, now))
      return why.referencesNotYetRead(this.context.nextAt);
    const [gap] = this.gaps;
    return gap && (gap.isUnlisted ? why.narrowerView(gap.part) : why.referencesIncomplete(gap));
  }
}

/** Scans the catalog now for the references that overlap some places. This is for reports, and nothing is stored. */
export async function readReferences(
  aws: Aws,
  settings: Settings,
  places: Prefix[],
  { tablesOnly = false } = {},
): Promise<ReferenceSet> {
  // Nothing is deleted on this scan. A report judges a purge as if it were requested now, so `isOfThisRound` makes the
  // scan recent enough, whatever its start time.
  const progress = newProgress(0);
  await new ReferenceWalk(aws, settings, progress, { places, tablesOnly }).run();
  return new ReferenceSet({ ...progress, ended: aws.now() }, { isOfThisRound: true });
}
