import * as z from "zod/mini";
import { once } from "../core/concurrency.js";
import { messageOf, type OutOfTime } from "../core/errors.js";
import type { JobName } from "../state/addresses.js";
import { stateAddress } from "../state/addresses.js";
import { Cursor } from "../state/cursor.js";
import type { TableName } from "../table/table.js";
import type { Run } from "./run.js";

const positionSchema = z.object({
  /** The id of this pass over the catalog, which all its parts share. */
  lap: z.string(),
  /** The token of the page of databases that is being read. */
  page: z.optional(z.string()),
  /** The databases of that page that were begun: the token of their next page of tables, or null after the last. */
  databases: z.array(z.tuple([z.string(), z.nullable(z.string())])),
});

const cursorSchema = z.object({
  /** Absent once the whole catalog has been read. */
  position: z.optional(positionSchema),
  /** Tables that were selected, and that a run without a queue had no time to start. */
  pending: z.array(z.object({ database: z.string(), name: z.string() })),
});

type Saved = z.infer<typeof cursorSchema>;

/**
 * One invocation's share of a timer's pass over the catalog. An ordinary catalog is read in a single part, and nothing
 * is stored. With a larger catalog, a part stops when half the time is gone, so that the tables found so far can be
 * worked on. The next invocation resumes from a cursor.
 */
export class SurveyPart {
  lap = "";
  page?: string;
  databases = new Map<string, string | null>();
  pending: TableName[] = [];
  /** Whether an earlier invocation began this pass. */
  isResumed = false;
  /** Whether this part has read anything new. */
  progressed = false;
  /** Set if part of the catalog is left for later: the error that stopped the reading. */
  stoppedBy?: OutOfTime;
  readonly warnings: string[] = [];
  private cursor?: Cursor<Saved>;
  private readonly reserveMs: number;

  constructor(
    private readonly run: Run,
    private readonly job: JobName,
    private readonly scope: string,
  ) {
    this.reserveMs = run.deadline.leftForWork() / 2;
  }

  /** Reads the cursor. It guards nothing, so if it is damaged, the pass starts over and does not fail. */
  readonly begin = once(async (): Promise<void> => {
    const { aws, settings, dryRun } = this.run;
    const address = settings.state && stateAddress.runCursor(settings.state, this.job, `survey-${this.scope}`);
    try {
      this.cursor = await Cursor.read(aws, dryRun ? undefined : address, cursorSchema);
    } catch (error) {
      this.warnings.push(messageOf(error));
    }
    const { position, pending = [] } = this.cursor?.checkpoint ?? {};
    this.isResumed = position !== undefined;
    this.lap = position?.lap ?? this.run.id;
    this.page = position?.page;
    this.databases = new Map(position?.databases);
    this.pending = pending;
  });

  /** Whether this part covers the whole catalog. */
  get isWhole(): boolean {
    return !this.isResumed && !this.stoppedBy && this.pending.length === 0;
  }

  /** Whether to stop reading: half the time is gone, and this part has read something new. */
  get hasHadItsTime(): boolean {
    return this.progressed && this.run.deadline.leftForWork() < this.reserveMs;
  }

  /** Stops the part, and leaves the stored cursor as it was. */
  abandon(stoppedBy: OutOfTime): void {
    Object.assign(this, { stoppedBy, progressed: false, pending: [], cursor: undefined });
  }

  /**
   * Stores the cursor. Call this once the tables that were found have been queued or worked on. `pending` has the
   * tables that were not started. Returns false if the cursor could not be stored.
   */
  async save(pending: TableName[] = []): Promise<boolean> {
    const { cursor, lap, page, run } = this;
    if (!cursor) return false;
    const position = this.stoppedBy && { lap, page, databases: [...this.databases] };
    const names = pending.map(({ database, name }) => ({ database, name }));
    try {
      if (position || names.length > 0) return await cursor.save(run.aws, { position, pending: names });
      await cursor.clear(run.aws);
      return true;
    } catch (error) {
      this.warnings.push(messageOf(error));
      return false;
    }
  }
}
