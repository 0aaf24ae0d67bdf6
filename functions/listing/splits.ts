/** Guesses keys at which a long listing can be split into ranges, so that the ranges can be listed in parallel. */
import { compareKeys, laterKey, sharedLength } from "../core/key-order.js";

/** How many characters of a key are read as one number, to guess later keys. */
const MOST_DIGITS = 6;
/** How many splits a hurried listing (see `Splitter`) guesses inside a parent, until it has seen a parent end. */
const BLIND_GUESSES = 4;
/** How many of the following parents a hurried listing guesses. */
const SIBLING_GUESSES = 6;

/**
 * A range that has gone from `first` to `after` in `pages` pages. `parent` is the directory of partitions that `after`
 * is in, such as a day whose folders are hours.
 */
interface SplitProgress {
  scope: string;
  until: string | undefined;
  first: string;
  after: string;
  pages: number;
  parent: string | undefined;
}

/**
 * Guesses up to `most` later positions, each `stride` times as far on as `last` is from `first`. The part in which
 * those two keys differ is read as a number.
 */
function guessSplits(first: string, last: string, stride: number, most: number, until?: string): string[] {
  const at = sharedLength(first, last);
  const tails = [first, last].map((key) => /^[0-9a-z]*/.exec(key.slice(at, at + 3))?.[0] ?? "");
  if (tails[1] === "") return [];
  const radix = tails.some((tail) => /[a-z]/.test(tail)) ? 36 : 10;
  const head = (radix === 10 ? /[0-9]*$/ : /[0-9a-z]*$/).exec(last.slice(Math.max(0, at - 3), at))?.[0] ?? "";
  const [from = 0, to = 0] = tails.map((tail) => Number.parseInt((head + tail).padEnd(MOST_DIGITS, "0"), radix));
  const step = Math.ceil((to - from) * stride);
  const guess = (steps: number): string | undefined => {
    const digits = (to + steps * step).toString(radix).padStart(MOST_DIGITS, "0");
    return digits.length > MOST_DIGITS ? undefined : last.slice(0, at - head.length) + digits;
  };
  const splits: string[] = [];
  for (let steps = 1; steps <= most && step > 0; steps++) {
    const [split, beyond] = [guess(steps), guess(steps + 1)];
    if (!split || compareKeys(split, splits.at(-1) ?? last) <= 0) break;
    if (until !== undefined && (!beyond || compareKeys(beyond, until) > 0)) break;
    splits.push(split);
  }
  return splits;
}

/** Guesses the next folders by counting on from the number that ends a name: `day=08/` gives `day=09/`, `day=10/`. */
function guessSiblings(folder: string, most: number, until?: string): string[] {
  const [, stem = "", digits] = /^(.*?)(\d{1,6})\/$/s.exec(folder) ?? [];
  if (digits === undefined) return [];
  const numbers = Array.from({ length: Math.max(0, most) }, (_, at) =>
    String(Number(digits) + at + 1).padStart(digits.length, "0"),
  );
  return numbers
    .filter((number) => number.length === digits.length)
    .map((number) => `${stem}${number}/`)
    .filter((sibling) => until === undefined || compareKeys(sibling, until) < 0);
}

/**
 * Rations the splits of one listing. Each split may waste a request, so splits cost credit. The first pages earn some
 * credit, and later pages earn more only if they were cheap.
 *
 * A listing that has already outlasted an invocation is hurried. At the deadline it loses all that it has read beyond
 * its first unfinished range, so it keeps its ranges short and many, at the price of more requests.
 */
export class Splitter {
  private pages = 0;
  private credit: number;
  /** The greatest name that a parent has been seen to end with. */
  private lastLeaf = "";

  /** A listing that is already divided at known places earns no split until it has outgrown its `expectedPages`. */
  constructor(
    private readonly isHurried: boolean,
    private readonly expectedPages = 0,
  ) {
    this.credit = isHurried ? 24 : 0;
  }

  noteEnd(parent: string, lastPath: string): void {
    this.lastLeaf = laterKey(this.lastLeaf, lastPath.slice(parent.length));
  }

  /**
   * Where to split the rest of a range after a page. `cheap` is true if no other way of listing would have needed fewer
   * requests.
   */
  split(progress: SplitProgress, cheap: boolean): string[] {
    const { scope, until, first, after, pages } = progress;
    if (++this.pages <= this.expectedPages) return [];
    if (this.isHurried) this.credit += 0.75;
    else if (this.pages > 1) this.credit += this.pages <= 3 ? 1.5 : cheap ? 0.3 : 0;
    // Longer ranges as the listing proves long, which lets more of them run at once.
    const pagesPerRange = Math.min(12, this.isHurried ? 2 + this.pages / 64 : 3 + this.pages / 16);
    const most = Math.min(8, Math.floor(this.credit));
    const guesses = guessSplits(first, after, pagesPerRange / pages, most, until);
    const all = this.isHurried ? this.acrossParents(guesses, progress, most) : guesses;
    const splits = all.filter((split) => split.startsWith(scope));
    this.credit -= splits.length;
    return splits;
  }

  /**
   * Pages from inside one parent say nothing of where it ends. So guesses stop where earlier parents did, and the next
   * parents are guessed in their place.
   */
  private acrossParents(guesses: string[], { parent, first, until }: SplitProgress, most: number): string[] {
    if (!parent || !first.startsWith(parent)) return guesses;
    const inside = this.lastLeaf
      ? guesses.filter((guess) => compareKeys(guess, parent + this.lastLeaf) < 0)
      : guesses.slice(0, BLIND_GUESSES);
    const siblings = guessSiblings(parent, Math.min(SIBLING_GUESSES, most - inside.length), until);
    // The ranges must stay in order, and a guess can lie beyond the parent.
    return [...new Set([...inside, ...siblings])].sort(compareKeys);
  }
}
