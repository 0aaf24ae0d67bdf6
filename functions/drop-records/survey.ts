import type { Stage } from "./labels.js";
import { labelOfLength, looksInside } from "./labels.js";
import { labelOf } from "./lifecycle.js";
import type { ListedRecord, RecordEntry, VersionedRecord } from "./store.js";

/** What one listing tells of all a table's records, so that a run fetches only those that need work. */
export class RecordSurvey {
  /** By id, as are the others. */
  readonly scheduled = new Map<string, ListedRecord>();
  /** Purges and revivals that have begun. */
  readonly halfDone = new Map<string, ListedRecord>();
  /** Those whose directories may overlap another partition's. */
  readonly overlapping = new Map<string, RecordEntry>();
  /** Those that the listing cannot tell anything of. They are damaged, or someone has edited them. */
  readonly odd: ListedRecord[] = [];
  /**
   * Those written since `checkedAt` whose label may hide work, oldest first. An edit can make any record look kept, and
   * before `labelledFrom` the table may have been elsewhere, or an earlier release may have left a custom location unmarked.
   */
  readonly unchecked: ListedRecord[] = [];
  private readonly sizes = new Map<string, number>();

  constructor(listing: Iterable<ListedRecord>, checkedAt = Number.POSITIVE_INFINITY, labelledFrom = 0) {
    for (const entry of listing) {
      this.file(entry);
      if (entry.stage === "unknown") this.odd.push(entry);
      const mayHideWork = isKept(entry.stage) || (looksInside(entry) && entry.modified < labelledFrom);
      if (mayHideWork && entry.modified >= checkedAt) this.unchecked.push(entry);
    }
    this.unchecked.sort((a, b) => a.modified - b.modified);
  }

  get size(): number {
    return this.sizes.size;
  }

  /** The record of an erasure is always labelled as one that must be fetched, or as half done. */
  get mayHaveErasures(): boolean {
    return this.halfDone.size > 0 || [...this.scheduled.values()].some(({ recheck }) => recheck);
  }

  entryOf(id: string): RecordEntry | undefined {
    const size = this.sizes.get(id);
    return size === undefined ? undefined : { id, size };
  }

  /** In order of their ids. */
  kept(): RecordEntry[] {
    const kept = [...this.sizes].filter(([id]) => !this.scheduled.has(id) && !this.halfDone.has(id));
    return kept.map(([id, size]) => ({ id, size })).sort((a, b) => (a.id < b.id ? -1 : 1));
  }

  /** Files a fetched record by what it says. True if later listings would pass it over though it needs work. */
  correct({ id, modified, record }: VersionedRecord): boolean {
    const [size = 0, label] = [this.sizes.get(id), labelOf(record)];
    const listed = labelOfLength(size);
    this.forget(id);
    this.file({ id, size, modified, ...label, recheck: listed.stage !== label.stage || label.recheck });
    return (
      listed.stage !== "unknown" && (listed.stage !== label.stage || Boolean(label.mayOverlap && !listed.mayOverlap))
    );
  }

  forget(id: string): void {
    for (const map of [this.sizes, this.scheduled, this.halfDone, this.overlapping]) map.delete(id);
  }

  private file(entry: ListedRecord): void {
    const { id, size, stage, mayOverlap } = entry;
    this.sizes.set(id, size);
    if (stage === "awaitingPurge") this.scheduled.set(id, entry);
    if (stage === "halfDone") this.halfDone.set(id, entry);
    if (mayOverlap) this.overlapping.set(id, { id, size });
  }
}

function isKept(stage: Stage): boolean {
  return stage === "kept" || stage === "keptUnlisted";
}
