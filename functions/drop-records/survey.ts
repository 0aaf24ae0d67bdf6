import type { Stage } from "./labels.js";
import { labelOfLength, saysInsideTable } from "./labels.js";
import { labelOf } from "./lifecycle.js";
import type { ListedRecord, RecordEntry } from "./record-listing.js";
import type { VersionedRecord } from "./store.js";

/**
 * Sorts a table's drop records by their labels, so that a run fetches only the records that need work. A label, such as
 * "awaiting its purge", is encoded in the length of the stored record, so a listing shows it. See labels.ts.
 */
export class RecordSurvey {
  /** The records whose purge is scheduled. Like the other maps, this one is keyed by the record's id. */
  readonly scheduled = new Map<string, ListedRecord>();
  /** Purges and revivals that have begun. A revival brings an expired partition back, by a restore or a new write. */
  readonly halfDone = new Map<string, ListedRecord>();
  /** The records whose directories may overlap another partition's. */
  readonly overlapping = new Map<string, RecordEntry>();
  /** The records without a valid label. They are damaged, or someone has edited them. */
  readonly odd: ListedRecord[] = [];
  /**
   * The records whose label may hide work, oldest first. Records from before `checkedAt` have been checked already.
   * `labelledFrom` is when retention first listed the records, or last saw that the table had moved. There are two kinds:
   * - A record that looks kept, because an edit by hand can give any record that label.
   * - A record from before `labelledFrom` that looks as if it lay inside the table. The table may have moved since, or
   *   an earlier release may have given that label to a custom location.
   */
  readonly unchecked: ListedRecord[] = [];
  private readonly sizes = new Map<string, number>();

  constructor(listing: Iterable<ListedRecord>, checkedAt = Number.POSITIVE_INFINITY, labelledFrom = 0) {
    for (const entry of listing) {
      this.file(entry);
      if (entry.stage === "unknown") this.odd.push(entry);
      const mayHideWork = isKept(entry.stage) || (saysInsideTable(entry) && entry.modified < labelledFrom);
      if (mayHideWork && entry.modified >= checkedAt) this.unchecked.push(entry);
    }
    this.unchecked.sort((a, b) => a.modified - b.modified);
  }

  get size(): number {
    return this.sizes.size;
  }

  /** False proves that the table has no erasure, since an erasure's label is always `recheck` or `halfDone`. */
  get mayHaveErasures(): boolean {
    return this.halfDone.size > 0 || [...this.scheduled.values()].some(({ recheck }) => recheck);
  }

  entryOf(id: string): RecordEntry | undefined {
    const size = this.sizes.get(id);
    return size === undefined ? undefined : { id, size };
  }

  /** The records without a scheduled purge, in the order of their ids. */
  kept(): RecordEntry[] {
    const kept = [...this.sizes].filter(([id]) => !this.scheduled.has(id) && !this.halfDone.has(id));
    return kept.map(([id, size]) => ({ id, size })).sort((a, b) => (a.id < b.id ? -1 : 1));
  }

  /**
   * Sorts a fetched record again, by its contents and not by its length. Returns true if the stored label is wrong in a
   * way that would make later runs overlook the record.
   */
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
