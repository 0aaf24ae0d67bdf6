import type { Aws } from "../aws/aws.js";
import { OutOfTime } from "../core/errors.js";
import { compareKeys, detached, laterKey } from "../core/key-order.js";
import type { Layout, Placement, Wanted } from "../table/layout.js";
import { scopesAfter } from "./root-pages.js";
import { type KeyRange, ListingSteps, type Piece, positionAfter } from "./steps.js";

const REQUESTS_AT_ONCE = 16;
const LAST_REQUESTS_AT_ONCE = 4;
/** How many pieces, of up to a page each, the listing may get ahead of its reader. This bounds its memory. */
const LOOK_AHEAD = 64;
/** How many placements `ranges` collects before it yields them. Such a batch is not a `KeyRange`. */
const RANGE_SIZE = 1000;
/** Each landmark may cost one more request, so a listing gets at most one landmark for this many pages. */
const PAGES_PER_LANDMARK = 16;

/**
 * What a complete listing tells the next listing of the same table. `lists` is how many LIST requests it took.
 * `landmarks` are positions that divide the table into even key ranges.
 */
export interface Look {
  lists: number;
  landmarks?: string[];
}

/**
 * Lists a table's partition directories and stray paths after a position, in S3's order and each once. The requests
 * start in the constructor, with several key ranges in parallel. So a caller that may never reach `ranges` must call
 * `close`. After a failure or at the deadline, `ranges` first gives everything before that point and then throws. So
 * the caller can resume from the last placement that it got.
 */
export class DirectoryListing {
  private readonly steps: ListingSteps;
  /** What has not been given to the reader yet, in key order: lists of findings, and key ranges still to be listed. */
  private readonly pieces: Piece[];
  private readonly running = new Map<KeyRange, Promise<void>>();
  private stopped?: { error: unknown };
  /** How long the latest step took. */
  private stepMs = 0;
  /** The requests made, the placements given, and the position after every thousandth placement. */
  private lists = 0;
  private count = 0;
  private readonly samples: string[] = [];

  constructor(
    private readonly aws: Aws,
    layout: Layout,
    wanted: Wanted,
    private lastPath: string,
    earlier?: Look,
  ) {
    // Landmarks divide the whole table, so a resumed or filtered listing does not use them.
    const landmarks = (lastPath === "" && wanted.length === 0 && earlier?.landmarks) || [];
    const expectedPages = landmarks.length > 0 ? 1.5 * (earlier?.lists ?? 0) : 0;
    this.steps = new ListingSteps(
      aws.with({ onRequest: () => this.lists++ }),
      layout,
      wanted,
      lastPath !== "",
      expectedPages,
    );
    const wholes = scopesAfter(layout.root, lastPath).flatMap((scope): KeyRange[] => {
      const ends = landmarks.filter((landmark) => landmark.startsWith(scope));
      return [laterKey(lastPath, scope), ...ends].map((after, at) => ({ scope, after, until: ends[at] }));
    });
    this.pieces = [...wholes];
    for (const whole of wholes.slice(0, REQUESTS_AT_ONCE)) this.start(whole);
  }

  /**
   * Valid once the listing has run from start to end. Landmarks spare the next listing its guesses at where to divide.
   */
  get look(): Required<Look> {
    const { samples, lists } = this;
    const ranges = Math.min(REQUESTS_AT_ONCE, samples.length, Math.floor(lists / PAGES_PER_LANDMARK));
    const at = (range: number): string => samples[Math.floor(((range + 1) * samples.length) / ranges)] as string;
    return { lists, landmarks: Array.from({ length: Math.max(0, ranges - 1) }, (_, range) => at(range)) };
  }

  get isFinished(): boolean {
    return this.pieces.length === 0;
  }

  async *ranges(): AsyncGenerator<Placement[]> {
    try {
      yield* this.inOrder();
    } finally {
      await this.close();
    }
  }

  private async *inOrder(): AsyncGenerator<Placement[]> {
    const { clock, deadline } = this.aws;
    let range: Placement[] = [];
    // A slow listing hands over what it has at half time. At the deadline, there would be no time left to register it.
    let halfTime = clock.monotonic() + deadline.leftForWork() / 2;
    for (let head = this.pieces[0]; head; head = this.pieces[0]) {
      if (Array.isArray(head)) {
        this.pieces.shift();
        for (const placed of head) {
          // A directory that straddles two key ranges is found by both.
          if (compareKeys(placed.path, this.lastPath) <= 0) continue;
          range.push(placed);
          if (++this.count % RANGE_SIZE === 0) this.samples.push(detached(positionAfter(placed)));
          this.lastPath = placed.path;
        }
      }
      this.startMore();
      const isDue = range.length > 0 && !Array.isArray(this.pieces[0]) && clock.monotonic() > halfTime;
      if (range.length >= RANGE_SIZE || isDue) {
        if (isDue) halfTime = Number.POSITIVE_INFINITY;
        yield range;
        range = [];
      } else if (!Array.isArray(head)) {
        if (!this.running.has(head) && this.stopped) break;
        await (this.running.get(head) ?? Promise.race(this.running.values()));
      }
    }
    if (range.length > 0) yield range;
    if (this.pieces.length > 0) throw this.stopped?.error;
  }

  /** Waits for the requests in flight, so that none outlives the run. */
  async close(): Promise<void> {
    this.stopped ??= { error: new Error("The listing is closed.") };
    await Promise.all(this.running.values());
  }

  private startMore(): void {
    if (this.aws.deadline.isNear()) this.stopped ??= { error: new OutOfTime() };
    // Near the deadline fewer requests run at once, so that time is left to register what was found.
    const most = this.aws.deadline.isNear(this.stepMs) ? LAST_REQUESTS_AT_ONCE : REQUESTS_AT_ONCE;
    for (const piece of this.pieces.slice(0, LOOK_AHEAD)) {
      if (this.stopped || this.running.size >= most) return;
      if (!Array.isArray(piece) && !this.running.has(piece)) this.start(piece);
    }
  }

  private start(keyRange: KeyRange): void {
    const settle = async (): Promise<void> => {
      try {
        const began = this.aws.clock.monotonic();
        const pieces = await this.steps.step(keyRange);
        this.stepMs = this.aws.clock.monotonic() - began;
        this.pieces.splice(this.pieces.indexOf(keyRange), 1, ...pieces);
      } catch (error) {
        this.stopped ??= { error };
      }
      this.running.delete(keyRange);
      this.startMore();
    };
    this.running.set(keyRange, settle());
  }
}
