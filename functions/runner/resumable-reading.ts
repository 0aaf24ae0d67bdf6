import type * as z from "zod/mini";
import type { Aws } from "../aws/aws.js";
import { isTokenRefused } from "../aws/glue-pages.js";
import { OutOfTime } from "../core/errors.js";
import type { Prefix } from "../core/prefix.js";
import { loadPieces, removeAllPieces, removePieces, type SavedReading, savePieces } from "../state/saved-reading.js";

/** Something that is read page by page, and whose pages so far can be stored as rows. */
export interface RowReader<Row> {
  /** How far each of the reader's parallel lanes has come. */
  readonly position: SavedReading["position"];
  /** How many pages the reader has fetched from AWS. Rows that were loaded from saved pieces do not count. */
  readonly pages: number;
  readonly rowCount: number;
  addRow(row: Row): void;
  rowsFrom(first: number): Iterable<Row>;
  run(aws: Aws): Promise<unknown>;
}

export interface ReadingTerms<Row> {
  rowSchema: z.ZodMiniType<Row>;
  /** Where the pieces are stored. Absent in a dry run, which stores nothing. */
  folder?: Prefix;
  /** A digest of the current conditions. A saved reading is resumed only if it has the same scope. */
  scope(): string;
  /** How long after its start a saved reading is thrown away: `own` if it has the current scope, or else `other`. */
  lifeMs: { own: number; other: number };
}

interface Current<Row> {
  reader: RowReader<Row>;
  beganAt: number;
  /** The part of the reading that is already stored. */
  stored?: Pick<SavedReading, "pieces" | "writers"> & { rows: number };
  /** Set once the reading is complete: whether it took so long that it is worth saving if the job runs out of time. */
  wasLong?: boolean;
}

/**
 * Each invocation that saves a reading adds pieces, however few rows it has read. After this many invocations the
 * pieces are merged, or loading them would take too long.
 */
const MOST_WRITERS = 8;

/**
 * Reads a table's partitions or drop records over as many invocations as that takes. A job only ever gets a complete
 * reading. Until there is one, `read` throws `OutOfTime`, and `save` stores the rows so far. A stored reading is used
 * once, because the job then changes what was read.
 */
export class ResumableReading<Row> {
  private current?: Current<Row>;

  constructor(
    private readonly aws: Aws,
    private readonly terms: ReadingTerms<Row>,
    /** The position of the saved reading, which is stored with the job's last run. */
    public saved: SavedReading | undefined,
  ) {}

  /** `open` gives a reader that goes on from the saved reading `from`, or that starts afresh if there is none. */
  async read<Some extends RowReader<Row>>(open: (from?: SavedReading) => Some): Promise<Some> {
    const { aws } = this;
    const { folder, scope, lifeMs, rowSchema } = this.terms;
    const isOwn = this.saved?.scope === scope();
    if (this.saved && aws.now() - this.saved.beganAt >= (isOwn ? lifeMs.own : lifeMs.other)) await this.discard();
    const { saved } = this;
    if (folder && saved && isOwn) {
      const reader = open(saved);
      try {
        if (await loadPieces(aws, folder, saved.pieces, rowSchema, (row) => reader.addRow(row))) {
          await this.finish({ reader, beganAt: saved.beganAt, stored: { ...saved, rows: reader.rowCount } });
          return reader;
        }
      } catch (error) {
        if (!isTokenRefused(error)) throw error;
      }
      await this.discard();
    }
    const reader = open();
    await this.finish({ reader, beganAt: aws.now() });
    return reader;
  }

  /** Discards a complete reading. It is called before the job's first change, and at the job's end. */
  async outdate(): Promise<void> {
    const { current } = this;
    if (current?.wasLong === undefined) return;
    this.current = undefined;
    if (current.stored) await this.discard();
  }

  /** Called when the job has run out of time. True if this invocation took the reading further. */
  async save(): Promise<boolean> {
    const { current, aws } = this;
    const [folder, scope] = [this.terms.folder, this.terms.scope()];
    if (!current || !folder || current.wasLong === false) return false;
    const { reader, beganAt, stored } = current;
    if (reader.pages === 0) return false;
    const closing = aws.with({ closing: true });
    const kept = stored && stored.writers < MOST_WRITERS ? stored : { pieces: [], writers: 0, rows: 0 };
    const pieces = [...kept.pieces, ...(await savePieces(closing, folder, reader.rowsFrom(kept.rows)))];
    this.saved = { scope, beganAt, position: reader.position, pieces, writers: kept.writers + 1 };
    if (stored && stored !== kept) await removePieces(closing, folder, stored.pieces);
    return true;
  }

  private async finish(current: Current<Row>): Promise<void> {
    const { aws } = this;
    const [{ reader }, isResumed] = [current, current.stored !== undefined];
    const began = aws.clock.monotonic();
    this.current = current;
    await reader.run(aws);
    // A new reading is long if it took over two pages for each lane. A resumed reading is long if it took any page.
    const isLong = reader.pages > (isResumed ? 0 : 2 * reader.position.length);
    // If little time is left to use a long reading, it is saved, and the next invocation starts with all its rows.
    const isLate = isResumed || aws.clock.monotonic() - began > aws.deadline.leftForWork();
    if (this.terms.folder && isLong && isLate) throw new OutOfTime();
    current.wasLong = isLong;
  }

  private async discard(): Promise<void> {
    if (this.terms.folder) await removeAllPieces(this.aws, this.terms.folder);
    this.saved = undefined;
  }
}
