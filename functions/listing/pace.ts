/**
 * A parent (see `Pace`) with more entries than this is heavy: walking it is cheaper than scanning it, even counting the
 * scan that finds it.
 */
const HEAVY = 1350;
/** While parents are heavy, one that has filled most of a page is taken for heavy too. */
const LIKELY_HEAVY = 900;
/** The most parents that are walked in a row without a scan. */
const LONGEST_BURST = 32;
const PATIENCE = 8;

/**
 * Decides when a listing should walk in place of scanning (see `steps.ts`). A parent is a directory whose children are
 * partitions, such as a day of hours, and a leaf is such a partition. A scan shows how many files a parent has, and a
 * walk does not. So after a heavy parent a burst of its siblings is walked, and then one scan checks whether they are
 * still heavy.
 */
export class Pace {
  /** The parent that the scan is in. */
  parent: string | undefined;
  private entries = 0;
  private leaves = 0;
  private parentsEntered = 0;
  private burst = 0;
  private probesUntilBurst = 0;

  constructor(private wasLight = false) {}

  fork(): Pace {
    return new Pace(this.wasLight);
  }

  noteEntry(parent: string | undefined, isNewLeaf: boolean): void {
    if (parent !== this.parent) {
      if (this.parent !== undefined) this.wasLight = this.entries < HEAVY;
      if (parent !== undefined) this.parentsEntered++;
      [this.parent, this.entries, this.leaves] = [parent, 0, 0];
    }
    this.entries++;
    if (isNewLeaf) this.leaves++;
  }

  get shouldWalk(): boolean {
    return this.parent !== undefined && this.entries >= (this.wasLight ? HEAVY : LIKELY_HEAVY);
  }

  /**
   * Called after the rest of the parent has been walked, which found `moreLeaves` further leaves. Returns how many of
   * the next parents to walk without a scan.
   */
  noteWalk(moreLeaves: number): number {
    // The walk saw no files, so the walked leaves are assumed to have as many entries as the scanned leaves.
    this.wasLight = this.entries * (1 + moreLeaves / Math.max(1, this.leaves)) < HEAVY;
    // The burst doubles if the scan met this heavy parent first, and halves if the scan passed other parents before.
    const landedHere = this.parentsEntered <= 1;
    this.burst = this.wasLight
      ? 0
      : landedHere
        ? Math.min(LONGEST_BURST, Math.max(2, 2 * this.burst))
        : this.burst >> 1;
    [this.parent, this.parentsEntered] = [undefined, 0];
    return --this.probesUntilBurst > 0 ? 0 : this.burst;
  }

  /** The parent had no siblings. That is likely to be so again, so the next few bursts are skipped. */
  noteNoSiblings(): void {
    this.probesUntilBurst = PATIENCE;
  }
}
