import type * as z from "zod/mini";
import type { Aws } from "../aws/aws.js";
import { isTokenRefused } from "../aws/glue-pages.js";
import { OutOfTime } from "../core/errors.js";
import type { Prefix } from "../core/prefix.js";
import { loadPieces, removeAllPieces, removePieces, type SavedReading, savePieces } from "../state/saved-reading.js";

/** Something that is read page by page, and whose pages so far can be stored as rows. */
export interface RowReader<Row> {
  /** Where each of its lanes has got to. */
  readonly position: SavedReading["position"];
  /** How many pages it has fetched, as opposed to loaded. */
  readonly pages: number;
  readonly rowCount: number;
  addRow(row: Row): void;
  rowsFrom(first: number): Iterable<Row>;
  run(aws: Aws): Promise<unknown>;
}

export interface ReadingTerms<Row> {
  rowSchema: z.ZodMiniType<Row>;
  /** Where its pieces go. Absent in a dry run, which stores nothing. */
  folder?: Prefix;
  /** What a saved reading must have been made under. */
  scope(): string;
  /** How long after it began a saved reading is thrown away: one of this scope, and one of another. */
  lifeMs: { own: number; other: number };
}

interface Current<Row> {
  reader: RowReader<Row>;
  beganAt: number;
  /** What of it is stored already. */
  stored?: Pick<SavedReading, "pieces" | "writers"> & { rows: number };
  /** Once it has ended: whether it took so long that it is worth keeping for a job that runs out of time. */
  wasLong?: boolean;
}

/** Each invocation adds pieces, however small. After so many they are joined, or loading them would take all the time. */
const MOST_WRITERS = 8;

/**
 * A reading that may take several invocations. A job only ever gets a whole one: until there is one, `read` throws
 * `OutOfTime`, and `save` stores what there is. What is stored serves once, because the job then changes what was read.
 */
export class ResumableReading<Row> {
  private current?: Current<Row>;

  constructor(
    private readonly aws: Aws,
    private readonly terms: ReadingTerms<Row>,
    /** To be stored with the outcome. */
    public saved: SavedReading | undefined,
  ) {}

  /** `open` gives a reader that goes on from a saved reading, or without one starts afresh. */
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

  /** Called before the job's first change, and at its end. Either uses up a reading that has ended. */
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
    const isLong = reader.pages > (isResumed ? 0 : 2 * reader.position.length);
    // With little time left to use it, a long reading is better kept for an invocation of its own.
    const isLate = isResumed || aws.clock.monotonic() - began > aws.deadline.leftForWork();
    if (this.terms.folder && isLong && isLate) throw new OutOfTime();
    current.wasLong = isLong;
  }

  private async discard(): Promise<void> {
    if (this.terms.folder) await removeAllPieces(this.aws, this.terms.folder);
    this.saved = undefined;
  }
}
