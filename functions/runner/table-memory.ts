import { digest } from "../core/digest.js";
import { DAY } from "../core/duration.js";
import type { Reason } from "../core/reason.js";
import type { Registered } from "../partitions/registered.js";
import type { Concern, LastRun, Newest } from "../state/last-run.js";
import { concernsAt } from "../state/last-run.js";
import type { Layout } from "../table/layout.js";
import type { TableReadings } from "./table-readings.js";

/** How long `status` shows a concern about something that happened once, so that someone sees it. */
export const A_LONG_WEEKEND = 3 * DAY;

/**
 * Drop records are listed this often in any case, since a person or a restored backup can create them without the
 * lease.
 */
const TRUST_NO_RECORDS = DAY;

/**
 * What one run of a job on a table leaves for the next. It is saved with the outcome, and `state/last-run.ts` describes
 * the fields.
 *
 * Drop records and cursors are only ever created under the table's lease. So while the lease's last holder stays the
 * same, a table that had none still has none, and a run can save the requests that would look for them.
 */
export class TableMemory {
  partitions?: number;
  usesOthersFolders?: boolean;
  newest?: Newest;
  look?: LastRun["look"];
  goneSince?: number;
  private readonly concerns = new Map<string, Concern>();
  recordsCheckedAt?: number;
  recordsLabelledFrom?: number;
  recordsRoot?: string;
  /** Whether the timer is known to have no cursor on this table. */
  noCursor: boolean;
  /** When a listing last showed that the table has no drop records. */
  private noRecordsAt?: number;

  constructor(
    private readonly lastRun: LastRun | undefined,
    readonly readings: TableReadings,
    lastHolder: string | undefined,
    private readonly now: number,
  ) {
    this.partitions = lastRun?.partitions;
    this.usesOthersFolders = lastRun?.usesOthersFolders;
    this.look = lastRun?.look;
    this.newest = lastRun?.newest;
    this.goneSince = lastRun?.goneSince;
    this.recordsCheckedAt = lastRun?.recordsCheckedAt;
    this.recordsLabelledFrom = lastRun?.recordsLabelledFrom;
    this.recordsRoot = lastRun?.recordsRoot;
    const absent = lastHolder !== undefined && lastRun?.absent?.lastHolder === lastHolder ? lastRun.absent : undefined;
    this.noCursor = absent?.cursor === true;
    this.noRecordsAt = absent?.recordsAt;
  }

  /**
   * Whether the table lately had no drop records. This is only a hint: the records are still listed before a directory
   * is added.
   */
  get hadNoRecords(): boolean {
    return this.noRecordsAt !== undefined && this.now - this.noRecordsAt < TRUST_NO_RECORDS;
  }

  /** Notes a concern for `status`. With `lastsMs`, the concern stays that long, even if later runs do not find it. */
  noteConcern(reason: Reason, lastsMs?: number): void {
    this.concerns.set(reason.code, {
      code: reason.code,
      wording: reason.wording(),
      until: lastsMs && this.now + lastsMs,
    });
  }

  /** This run's concerns, and the unexpired concerns of earlier runs for which `stands` returns true. */
  concernsWith(stands: (earlier: Concern) => boolean): Concern[] | undefined {
    const earlier = concernsAt(this.lastRun, this.now).filter((it) => stands(it) && !this.concerns.has(it.code));
    const all = [...earlier, ...this.concerns.values()];
    return all.length > 0 ? all : undefined;
  }

  noteRecords(count: number): void {
    this.noRecordsAt = count === 0 ? this.now : undefined;
  }

  async readRegistered(layout: Layout): Promise<Registered> {
    const registered = await this.readings.readRegistered(layout, this.partitions);
    this.partitions = registered.size;
    return registered;
  }

  /** Whether this memory has to be saved, because the next run would go wrong or lose work without it. */
  get isNews(): boolean {
    const now = this.toStore(undefined);
    const lasting = ["goneSince", "recordsRoot", "recordsCheckedAt", "reading", "recordListing", "hasRecords"] as const;
    if (this.usesOthersFolders && !this.lastRun?.usesOthersFolders) return true;
    if (digest(this.newest) !== digest(this.lastRun?.newest)) return true;
    if (this.look?.landmarks?.length && !this.lastRun?.look?.landmarks?.length) return true;
    return lasting.some((field) => now[field] !== this.lastRun?.[field]);
  }

  toStore(lastHolder: string | undefined): Partial<LastRun> {
    const { partitions, usesOthersFolders, goneSince, recordsCheckedAt, recordsLabelledFrom, recordsRoot } = this;
    const absent =
      lastHolder === undefined ? undefined : { lastHolder, cursor: this.noCursor, recordsAt: this.noRecordsAt };
    const checked = { recordsCheckedAt, recordsLabelledFrom, recordsRoot };
    return {
      partitions,
      usesOthersFolders,
      newest: this.newest,
      look: this.look,
      goneSince,
      ...checked,
      ...this.readings.toStore(),
      absent,
    };
  }
}
