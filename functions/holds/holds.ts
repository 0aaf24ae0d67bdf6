/**
 * A hold forbids every drop and every deletion in its scope. A run asks `Holds` what is held. If the holds cannot be
 * read, everything counts as held.
 */

import type { Aws } from "../aws/aws.js";
import { inParallel } from "../core/concurrency.js";
import { SECOND } from "../core/duration.js";
import { KnownError, OutOfTime } from "../core/errors.js";
import { addTo } from "../core/group-by.js";
import { type Prefix, uriOf } from "../core/prefix.js";
import type { Reason } from "../core/reason.js";
import type { Decoded } from "../core/versioned-json.js";
import type { Began } from "../state/stored.js";
import { ageOf, FRESH_FOR, USABLE_FOR } from "../state/stored.js";
import type { TableName } from "../table/table.js";
import { changeHeldPlaces, readHeldPlaces, withFolders } from "./held-places.js";
import type { HoldSubject, PinnedHold } from "./matching.js";
import { HoldIndex } from "./matching.js";
import { why } from "./reasons.js";
import type { Hold, ListedHold } from "./store.js";
import { endOf, isPause, listHolds, readHold } from "./store.js";

/** Once a hold has been stored for this long, no drop or deletion in its scope can still be sent. */
export const HOLD_BOUND_MS = 60 * SECOND;
/** How often the holds are read if each reading is too old by the time it ends. After that, everything is held. */
const READINGS_TRIED = 3;
const READ_AT_ONCE = 10;
/** How many of a table's holds are fetched only so that its notes can quote their reasons. */
const REASONS_QUOTED = 3;

export interface Held {
  /** Why the subject is held. Absent if no hold in force covers it. */
  reason?: Reason;
  /**
   * The latest end of a hold that covered the subject. The purge delay starts again from that time. An end before the
   * `endsSince` that was given to `current` may be missing.
   */
  endedAt?: number;
}

export type KnownHold = PinnedHold & { id: string };

interface IndexedHold extends KnownHold {
  listed: ListedHold;
  endedAt?: number;
}

/** One reading of the holds. `began` gives its age. */
interface View {
  began: Began;
  entries: IndexedHold[];
  index: HoldIndex<IndexedHold>;
  /** Set if the holds could not all be read. Everything is then held, for this reason. */
  doubt?: Reason;
  /** The latest end among the holds that were left out because they had ended. */
  lastEndLeftOut?: number;
}

/** The holds cannot be read, so no partition may be moved: a hold might have to follow it. */
class HoldsUnknown extends KnownError {
  override name = "HoldsUnknown";
  protected readonly kind = "holdsUnknown";
}

/** Leaves out the holds that ended before a time, as far as their keys show that. */
function withoutEnded(
  all: ListedHold[],
  before: number,
  now: number,
): { listed: ListedHold[]; lastEndLeftOut?: number } {
  const listed: ListedHold[] = [];
  let lastEndLeftOut: number | undefined;
  for (const hold of all) {
    const end = endOf(hold, hold.until, now);
    if (end === undefined || end >= before) listed.push(hold);
    else lastEndLeftOut = Math.max(lastEndLeftOut ?? end, end);
  }
  return { listed, lastEndLeftOut };
}

/** One run's knowledge of the holds. */
export class Holds {
  private readonly aws: Aws;
  private view?: View;
  private reading?: Promise<View>;
  /** The earliest `endsSince` that this run has asked for. Holds that ended before it are not read. */
  private endsSince = Number.POSITIVE_INFINITY;
  /** The holds that have been fetched, by key and ETag. */
  private readonly bodies = new Map<string, Decoded<Hold>>();

  /** `ignored` are the ids of holds to treat as just ended, for a preview of their release. */
  constructor(
    aws: Aws,
    private readonly state: Prefix | undefined,
    private readonly ignored: string[] = [],
  ) {
    // The holds are checked from inside a write that already has its turn, so the check must not wait for another turn.
    this.aws = aws.with({ urgent: true });
  }

  get previewsRelease(): boolean {
    return this.ignored.length > 0;
  }

  /**
   * Returns a test for what is held, from a listing that is at most ten seconds old. With `table`, the reasons quote
   * why that table's holds were placed. To learn when a purge is due, pass the start of its delay as `endsSince`: only
   * a hold that ended after that time restarts the delay.
   */
  async current(table?: TableName, endsSince?: number): Promise<(subject: HoldSubject) => Held> {
    const { state } = this;
    if (!state) return () => ({});
    const { index, doubt } = await this.freshView(state, table, endsSince);
    return (subject) => {
      const held: Held = doubt ? { reason: doubt } : {};
      for (const entry of index.covering(subject)) {
        if (entry.endedAt === undefined) held.reason ??= this.reasonOf(entry);
        else held.endedAt = Math.max(held.endedAt ?? 0, entry.endedAt);
      }
      return held;
    };
  }

  /** Before partitions are moved, adds each new location to the holds that cover the partition at its old location. */
  async carry(aws: Aws, moves: { from: HoldSubject; to: Prefix }[]): Promise<void> {
    const { state } = this;
    if (!state || moves.length === 0) return;
    const { index, doubt } = await this.freshView(state);
    if (doubt) throw new HoldsUnknown(doubt);
    const byHold = new Map<string, string[]>();
    for (const { from, to } of moves) {
      // The new location is asked about without its table, since a hold must cover it even after the table is renamed.
      const there = new Set(index.covering({ location: to.uri }));
      for (const hold of new Set(index.covering(from)))
        if (hold.endedAt === undefined && !(there.has(hold) && !hold.scope.partition)) addTo(byHold, hold.id, to.uri);
    }
    if (byHold.size === 0) return;
    await changeHeldPlaces(aws, state, (before) => {
      const pins = [...byHold].map(([id, uris]) => [id, withFolders(before.pins?.[id], uris)]);
      return { ...before, pins: { ...before.pins, ...Object.fromEntries(pins) } };
    });
    this.view = undefined;
  }

  /** The oldest pause in force, and how long it has lasted. */
  async pause(): Promise<{ reason: Reason; lastedMs: number } | undefined> {
    if (!this.state) return undefined;
    const { index, doubt } = await this.freshView(this.state);
    const pauses = index.naming().filter(({ endedAt }) => endedAt === undefined);
    const [oldest] = pauses.sort((a, b) => a.listed.placed.modified - b.listed.placed.modified);
    return (
      oldest && { reason: doubt ?? this.reasonOf(oldest), lastedMs: this.aws.now() - oldest.listed.placed.modified }
    );
  }

  /** The holds in force. If `doubt` is set, there may be others that could not be read. */
  async inForce(): Promise<{ holds: KnownHold[]; doubt?: Reason }> {
    const { entries = [], doubt } = this.state ? await this.freshView(this.state) : {};
    return { holds: entries.filter(({ endedAt }) => endedAt === undefined), doubt };
  }

  private async freshView(state: Prefix, table?: TableName, endsSince = Number.POSITIVE_INFINITY): Promise<View> {
    this.endsSince = Math.min(this.endsSince, endsSince);
    let view = this.view && ageOf(this.aws, this.view.began) <= FRESH_FOR ? this.view : undefined;
    // A listing that is already under way may have left out the ended holds that are now asked for. Then another is
    // made.
    while (!view || (view.lastEndLeftOut !== undefined && view.lastEndLeftOut >= endsSince)) {
      this.reading ??= this.readInTime(state, table).finally(() => {
        this.reading = undefined;
      });
      view = await this.reading;
    }
    return view;
  }

  private async readInTime(state: Prefix, table?: TableName): Promise<View> {
    for (let tried = 1; ; tried++) {
      const view = await this.read(state, table);
      const isLate = ageOf(this.aws, view.began) > USABLE_FOR;
      if (isLate && !view.doubt && tried < READINGS_TRIED) continue;
      if (isLate) view.doubt ??= why.holdsUnknown("S3 lists the holds too slowly. The next run tries again.");
      this.view = view;
      return view;
    }
  }

  private async read(state: Prefix, table?: TableName): Promise<View> {
    const began: Began = { monotonic: this.aws.clock.monotonic() };
    try {
      const all = await listHolds(this.aws, state);
      began.date = this.aws.now();
      const { listed, lastEndLeftOut } = withoutEnded(all, this.endsSince, began.date);
      // Most keys encode their hold's terms: its scope, locations and end. Only the other holds must be fetched.
      const termless = listed.filter(({ terms }) => !terms);
      await this.fetch(state, termless);
      const bare = listed.map((hold) => this.entryOf(hold));
      const mayHavePlaces = bare.some(({ scope }) => !isPause(scope));
      const further = mayHavePlaces ? (await readHeldPlaces(this.aws, state)).value : undefined;
      const entries = bare.map(
        (it): IndexedHold => ({
          ...it,
          locations: (it.locations ?? []).concat(further?.places[it.id] ?? []),
          pins: further?.pins?.[it.id],
        }),
      );
      const index = new HoldIndex(entries);
      const inForce = index.naming(table).filter(({ endedAt }) => endedAt === undefined);
      await this.fetch(
        state,
        inForce.slice(0, REASONS_QUOTED).map((entry) => entry.listed),
      );
      return { began, entries, index, doubt: this.doubtAbout(state, listed), lastEndLeftOut };
    } catch (error) {
      if (error instanceof OutOfTime || !(error instanceof KnownError)) throw error;
      return { began, entries: [], index: new HoldIndex<IndexedHold>([]), doubt: why.holdsUnknown(error) };
    }
  }

  private async fetch(state: Prefix, holds: ListedHold[]): Promise<void> {
    const unread = holds.filter((hold) => !this.bodyOf(hold));
    await inParallel(unread, READ_AT_ONCE, async (hold) => {
      this.bodies.set(hold.placed.key + hold.placed.etag, await readHold(this.aws, state, hold));
    });
  }

  private bodyOf({ placed }: ListedHold): Decoded<Hold> | undefined {
    return this.bodies.get(placed.key + placed.etag);
  }

  /** A hold that cannot be read gets the empty scope, which covers everything. */
  private entryOf(listed: ListedHold): IndexedHold {
    const body = this.bodyOf(listed);
    const { scope = {}, locations, until } = listed.terms ?? (body?.kind === "value" ? body.value : {});
    const now = this.aws.now();
    const endedAt = endOf(listed, until, now) ?? (this.ignored.includes(listed.id) ? now : undefined);
    return { id: listed.id, scope, locations, until, listed, endedAt };
  }

  private doubtAbout({ bucket }: Prefix, holds: ListedHold[]): Reason | undefined {
    for (const hold of holds) {
      const body = this.bodyOf(hold);
      if (!body || body.kind === "value" || hold.released || this.ignored.includes(hold.id)) continue;
      const uri = uriOf({ bucket, key: hold.placed.key });
      return why.holdUnreadable({ uri, problem: body.why, isNewer: body.kind === "newer" });
    }
    return undefined;
  }

  private reasonOf({ listed, scope, until }: IndexedHold): Reason {
    const body = this.bodyOf(listed);
    const hold = { id: listed.id, scope, until, reason: body?.kind === "value" ? body.value.reason : undefined };
    return isPause(scope) ? why.paused(hold) : why.held(hold);
  }
}
