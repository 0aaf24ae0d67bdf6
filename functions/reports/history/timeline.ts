import type * as z from "zod/mini";
import type { Aws } from "../../aws/aws.js";
import { isoTime } from "../../core/duration.js";
import { isStop, KnownError } from "../../core/errors.js";
import type { Prefix } from "../../core/prefix.js";
import type { Format } from "../../core/versioned-json.js";
import type { JournalBatch } from "../../state/history.js";
import { damaged, readStored } from "../../state/stored.js";
import { merged, PackedList } from "./packed-list.js";

/** One thing that happened. */
export type Happening = JournalBatch["entries"][number] & {
  at: number;
  table?: string;
  /** An entry from a receipt or a drop record has no `runId` and no `actor`. */
  runId?: string;
  actor?: string;
  source: "journal" | "receipt" | "record" | "hold" | "policy";
};

export type TimelineEntry = Omit<Happening, "at" | "droppedAt" | "keys"> & { at: string };

/**
 * Times are in whole seconds. Within one second, entries are sorted in the order in which their actions can follow each
 * other.
 */
const ORDER = [
  "released",
  "expired",
  "erased",
  "purgesCancelled",
  "purgesScheduled",
  "purged",
  "revived",
  "restored",
  "held",
];
const MOST_WARNINGS = 20;

function inOrder(rank: (happening: Happening) => number): (a: Happening, b: Happening) => number {
  const nameOf = ({ table, location, hold }: Happening): string => `${table} ${location} ${hold}`;
  return (a, b) => a.at - b.at || rank(a) - rank(b) || (nameOf(a) < nameOf(b) ? -1 : 1);
}

const usualRank = ({ action }: Happening): number => ORDER.indexOf(action);

/** Collects the history of a span of time: the entries that were found, and what could not be read. */
export class Timeline {
  private readonly happenings = new PackedList(inOrder(usualRank));
  /** Placed and released holds. They are few, and their order is known only once all have been read. */
  private readonly holdChanges: Happening[] = [];
  private readonly problems: string[] = [];
  /** By a table's full name, which of its partitions are asked about. Without an entry, all are. */
  readonly filters = new Map<
    string | undefined,
    (partition: Pick<Happening, "keys" | "values" | "location">) => boolean
  >();

  constructor(
    readonly aws: Aws,
    readonly state: Prefix,
    readonly since: number,
    /** The first instant after the span. */
    readonly until: number,
  ) {}

  spans(time: number | undefined): time is number {
    return time !== undefined && time >= this.since && time < this.until;
  }

  add(happening: Happening): void {
    const isWanted = happening.source === "hold" || (this.filters.get(happening.table)?.(happening) ?? true);
    if (!isWanted || !this.spans(happening.at)) return;
    if (happening.action === "held" || happening.action === "released") this.holdChanges.push(happening);
    else this.happenings.add(happening);
  }

  /** One object or folder that cannot be read leaves a gap, which is reported. The rest is still worth having. */
  async tryTo<Result>(read: () => Promise<Result>): Promise<Result | undefined> {
    this.aws.deadline.stopIfNear();
    try {
      return await read();
    } catch (error) {
      if (isStop(error) || !(error instanceof KnownError)) throw error;
      this.problems.push(error.message);
      return undefined;
    }
  }

  /** Hands a stored object to `take`, unless it has gone since it was listed. */
  async open<Value>(
    what: Format,
    key: string,
    schema: z.ZodMiniType<Value>,
    take: (value: Value) => void,
  ): Promise<void> {
    const address = { bucket: this.state.bucket, key };
    await this.tryTo(async () => {
      const stored = await readStored(this.aws, what, address, schema);
      if (stored?.kind === "value") take(stored.value);
      else if (stored) throw damaged(what, address, stored, "Put back that object's previous version.");
    });
  }

  get gaps(): string[] {
    const more = this.problems.length - MOST_WARNINGS;
    return [...this.problems.sort().slice(0, MOST_WARNINGS), ...(more > 0 ? [`${more} more could not be read.`] : [])];
  }

  /** Oldest first. Each entry is unpacked only when it is asked for. */
  *entries(): Generator<TimelineEntry> {
    // A hold that is placed and released within one second is the exception to the usual order.
    const placedAt = new Map(this.holdChanges.filter(({ action }) => action === "held").map((it) => [it.hold, it.at]));
    const compare = inOrder((it) =>
      it.action === "released" && placedAt.get(it.hold) === it.at ? ORDER.length : usualRank(it),
    );
    const all = merged([this.happenings, this.holdChanges.toSorted(compare)], compare);
    for (const { at, action, table, droppedAt: _, keys: _keys, ...rest } of all)
      yield { at: isoTime(at), action, table, ...rest };
  }
}
