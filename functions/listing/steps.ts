import type { Aws } from "../aws/aws.js";
import { AwsError, isRetryable } from "../aws/aws-error.js";
import { compareKeys, laterKey, past } from "../core/key-order.js";
import type { Layout, Placement, Wanted } from "../table/layout.js";
import { FileDelimiters } from "./file-delimiter.js";
import { Pace } from "./pace.js";
import { pageUnder } from "./root-pages.js";
import { Splitter } from "./splits.js";

/** The keys under `scope` that come after `after` and not after `until`, all relative to the table's root. */
export interface KeyRange {
  scope: string;
  after: string;
  until?: string;
  /** Where this range's first page began, and how many it has read, to estimate how fast it moves. */
  first?: string;
  pages?: number;
  pace?: Pace;
  /** The folders that follow a walked parent, kept from an earlier request so that they are not listed again. */
  siblings?: Siblings;
}

/**
 * A step replaces a range by pieces, in key order: lists of what it found, and smaller ranges that are still to be
 * listed.
 */
export type Piece = Placement[] | KeyRange;

/** An object's key or, if `rolled` is true, a common prefix into which S3 has rolled up many keys. */
interface ListedEntry {
  key: string;
  rolled: boolean;
}

interface Siblings {
  scope: string;
  entries: ListedEntry[];
  more: boolean;
}

/**
 * Whether every key under the placement's path has the same placement, so that the rest of the folder can be skipped. A
 * placement says what a key is to the table, such as a partition or a stray. `inner` is a folder above the partitions.
 */
function isSettled({ kind, path }: Placement): boolean {
  return kind !== "inner" && path.endsWith("/");
}

/** The position from which a listing goes on after this placement. */
export function positionAfter(placed: Placement): string {
  return isSettled(placed) ? past(placed.path) : placed.path;
}

function depthOf(directory: string): number {
  return directory.split("/").length - 1;
}

/**
 * Chooses each request of one listing. There are two ways to list, and the choice never changes what is found:
 * - A walk uses the delimiter `/`. It costs a request for each directory above the partitions.
 * - A scan lists keys at any depth. It costs a request for each thousand entries, and a file delimiter can reduce the
 *   entries to one for each partition.
 */
export class ListingSteps {
  private readonly delimiters = new FileDelimiters();
  private canWalk = true;
  private readonly splitter: Splitter;
  private readonly fixedDepth: number;

  constructor(
    private readonly aws: Aws,
    private readonly layout: Layout,
    private readonly wanted: Wanted,
    isResumed: boolean,
    expectedPages?: number,
  ) {
    this.splitter = new Splitter(isResumed, expectedPages);
    this.fixedDepth = layout.depthFixedBy(wanted);
  }

  step(range: KeyRange): Promise<Piece[]> {
    const depth = depthOf(range.scope);
    // If a template has a key in its bucket's name, the bucket alone may settle the partition, or be ruled out by the
    // filter.
    const placed = this.layout.root.spansBuckets ? this.classify(range.scope) : undefined;
    if (placed && isSettled(placed)) return this.peek(range.scope, placed);
    // A walk is cheapest directly above the partitions, and on the top levels whose values the filter fixes.
    const walks = this.canWalk && (depth >= this.layout.depth - 1 || depth < this.fixedDepth);
    return walks ? this.walk(range) : this.scan(range);
  }

  /** Lists a scope whose keys all have one placement. A single object is enough to show that the placement exists. */
  private async peek(scope: string, placed: Placement): Promise<Piece[]> {
    if (placed.kind === "unwanted") return [];
    const { objects } = await pageUnder(this.aws, this.layout.root, scope, { limit: 1 });
    return objects.length > 0 ? [[placed]] : [];
  }

  private async walk(range: KeyRange): Promise<Piece[]> {
    const { scope, after, until } = range;
    // S3 leaves out a folder that the position is already inside.
    const inside = after.startsWith(scope) ? after.slice(0, after.indexOf("/", scope.length) + 1) : "";
    if (inside && after !== past(inside) && this.classify(inside).kind === "inner") {
      return [
        { scope: inside, after, until },
        { ...range, after: past(inside) },
      ];
    }
    const page = await this.read(range, "/");
    if (!page) return [range];
    const pieces = this.piecesOf(page.entries, range);
    const last = page.entries.at(-1);
    return page.more && last ? [...pieces, ...this.remainder(range, page.entries, endOf(last), true)] : pieces;
  }

  /**
   * Turns a walk's entries into pieces. Each folder above the partitions becomes a range, and all other entries are
   * findings.
   */
  private piecesOf(entries: ListedEntry[], { after, until }: KeyRange): Piece[] {
    const pieces: Piece[] = [];
    for (const { key, rolled } of entries) {
      const [placed, previous] = [this.classify(key), pieces.at(-1)];
      if (rolled && placed.kind === "inner") pieces.push({ scope: key, after, until });
      else if (Array.isArray(previous)) previous.push(placed);
      else pieces.push([placed]);
    }
    return pieces;
  }

  private async scan(range: KeyRange): Promise<Piece[]> {
    const fileDelimiter = this.delimiterFor(range);
    const page = await this.read(range, fileDelimiter);
    if (!page) return [range];
    const pace = range.pace ?? new Pace();
    const found: Placement[] = [];
    const files: [string, number][] = [];
    let [after, parents] = [range.after, 0];
    for (const entry of page.entries) {
      const previous = found.at(-1);
      const placed =
        previous && isSettled(previous) && entry.key.startsWith(previous.path) ? previous : this.classify(entry.key);
      if (entry.rolled && !isSettled(placed)) {
        // The file delimiter has rolled up a folder above the partitions, so the listing goes on from here without it.
        this.delimiters.drop(fileDelimiter);
        return [found, { ...range, after, pace }];
      }
      const parent = placed === previous ? pace.parent : this.parentOf(placed);
      if (parent !== undefined && parent !== pace.parent) parents++;
      if (previous && pace.parent && parent !== pace.parent) this.splitter.noteEnd(pace.parent, previous.path);
      pace.noteEntry(parent, placed !== previous);
      if (placed !== previous) found.push(placed);
      if (!entry.rolled && placed.kind === "partition") files.push([entry.key, placed.path.length]);
      after = laterKey(endOf(entry), positionAfter(placed));
    }
    if (!page.more) return [found];
    const next = { ...range, after, pace };
    if (this.delimiters.adopt(files, page.entries.length))
      return [found, { ...next, pace: pace.fork(), first: undefined, pages: 0 }];
    if (this.canWalk && pace.shouldWalk) return [found, ...(await this.walkAhead(next))];
    return [found, ...this.remainder(next, page.entries, after, parents >= 2)];
  }

  /**
   * Walks the rest of a heavy parent, which is a directory of partitions with many files (see `pace.ts`). If the last
   * parents were heavy too, some of the next parents are also walked.
   */
  private async walkAhead(range: KeyRange & { pace: Pace }): Promise<Piece[]> {
    const { pace, until } = range;
    const parent = pace.parent ?? "";
    const rest = await this.walk({ scope: parent, after: range.after, until });
    const burst = pace.noteWalk(Array.isArray(rest[0]) ? rest[0].length : 0);
    const next = { ...range, after: past(parent), first: undefined, pages: 0 };
    if (until !== undefined && compareKeys(next.after, until) >= 0) return rest;
    const siblings = burst > 0 ? await this.siblingsAfter(parent, next) : undefined;
    if (!siblings) return [...rest, next];
    if (!siblings.entries.some((entry) => entry.rolled)) pace.noteNoSiblings();
    let folders = 0;
    const taken = siblings.entries.filter((entry) => (entry.rolled ? ++folders : folders) <= burst);
    const isAll = taken.length === siblings.entries.length && !siblings.more;
    const pieces = [...rest, ...this.piecesOf(taken, next)];
    if (isAll && siblings.scope === range.scope) return pieces;
    const last = taken.at(-1);
    return [...pieces, { ...next, siblings, after: isAll ? past(siblings.scope) : last ? endOf(last) : next.after }];
  }

  private async siblingsAfter(parent: string, range: KeyRange): Promise<Siblings | undefined> {
    const scope = parent.slice(0, parent.lastIndexOf("/", parent.length - 2) + 1);
    const known = range.siblings?.scope === scope ? range.siblings : undefined;
    const entries = known?.entries.filter(({ key }) => compareKeys(key, range.after) > 0) ?? [];
    if (known && (entries.length > 0 || !known.more)) return { ...known, entries };
    const page = await this.read({ ...range, scope }, "/");
    return page && { scope, ...page };
  }

  /** The rest of a range, split into several ranges if it looks long enough to be listed in parallel. */
  private remainder(range: KeyRange, entries: ListedEntry[], after: string, cheap: boolean): KeyRange[] {
    const [first, pages] = [range.first ?? entries[0]?.key ?? after, (range.pages ?? 0) + 1];
    const parent = this.parentOf(this.classify(after));
    const splits = this.splitter.split({ scope: range.scope, until: range.until, first, after, pages, parent }, cheap);
    const ends = [...splits, range.until];
    const later = splits.map((split, at) => ({
      scope: range.scope,
      after: split,
      until: ends[at + 1],
      pace: range.pace?.fork(),
    }));
    return [
      { ...range, after, until: ends[0], first, pages, siblings: splits.length > 0 ? undefined : range.siblings },
      ...later,
    ];
  }

  /**
   * Reads one page, cut at the range's end. Undefined if the store refuses the delimiter, which is then not used again.
   */
  private async read(
    { scope, after, until }: KeyRange,
    delimiter?: string,
  ): Promise<Omit<Siblings, "scope"> | undefined> {
    if (until !== undefined && compareKeys(after, until) >= 0) return { entries: [], more: false };
    try {
      const page = await pageUnder(this.aws, this.layout.root, scope, { after, delimiter });
      const all = [
        ...page.objects.map(({ key }) => ({ key, rolled: false })),
        ...page.prefixes.map((key) => ({ key, rolled: true })),
      ];
      if (page.objects.length > 0 && page.prefixes.length > 0) all.sort((a, b) => compareKeys(a.key, b.key));
      const entries = until === undefined ? all : all.filter(({ key }) => compareKeys(key, until) <= 0);
      return { entries, more: page.more && entries.length === all.length };
    } catch (error) {
      const isRefusal =
        error instanceof AwsError && [400, 501].includes(error.status ?? 0) && !isRetryable(error.fault);
      if (delimiter === undefined || !isRefusal) throw error;
      if (delimiter === "/") this.canWalk = false;
      else this.delimiters.dropAll();
      return undefined;
    }
  }

  /**
   * The file delimiter, if it is safe here. S3 omits a common prefix that contains the position, which could hide
   * partitions.
   */
  private delimiterFor({ scope, after }: KeyRange): string | undefined {
    const fileDelimiter = this.delimiters.current;
    const at = fileDelimiter === undefined ? -1 : after.indexOf(fileDelimiter, scope.length);
    return fileDelimiter === undefined || at < 0 || isSettled(this.classify(after.slice(0, at + fileDelimiter.length)))
      ? fileDelimiter
      : undefined;
  }

  private classify(key: string): Placement {
    return this.layout.classify(key, this.wanted);
  }

  /** The directory of partitions that a placement is in, if it is in one. */
  private parentOf({ path, kind }: Placement): string | undefined {
    let end = 0;
    for (let depth = 1; depth < this.layout.depth; depth++) {
      end = path.indexOf("/", end) + 1;
      if (end === 0) return undefined;
    }
    return end < path.length || kind === "inner" ? path.slice(0, end) : undefined;
  }
}

function endOf({ key, rolled }: ListedEntry): string {
  return rolled ? past(key) : key;
}
