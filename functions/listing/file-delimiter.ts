/**
 * Uses the common start of the files' names, such as `/part-`, as S3's delimiter. S3 then returns one entry for each
 * partition in place of one for each file.
 */
import { sharedLength } from "../core/key-order.js";
import { isHiddenName } from "../table/layout.js";

/** How many characters of a file's name a delimiter takes, as in `part-`. It takes more if a folder starts so too. */
const USUAL_LENGTH = 5;
const MOST_BAD_DELIMITERS = 2;
/** How many new delimiters get a page of trial before the listing may walk folder by folder (see `steps.ts`). */
const TRIALS = 2;

type File = [key: string, directoryLength: number];

/** The file delimiter that one listing is using, and those that it has given up. */
export class FileDelimiters {
  current: string | undefined;
  private chosen = 0;
  private readonly bad = new Set<string | undefined>();
  private isRefused = false;

  /** Picks a delimiter from a page's files. Returns true if the delimiter is new and should get a page of trial. */
  adopt(files: File[], pageLength: number): boolean {
    const fileDelimiter =
      this.isRefused || this.bad.size >= MOST_BAD_DELIMITERS ? undefined : chooseDelimiter(files, pageLength);
    if (fileDelimiter === undefined || fileDelimiter === this.current || this.bad.has(fileDelimiter)) return false;
    this.current = fileDelimiter;
    return ++this.chosen <= TRIALS;
  }

  /** Gives up a delimiter that also matched a folder above the partitions, and so would hide the partitions in it. */
  drop(fileDelimiter: string | undefined): void {
    this.current = undefined;
    this.bad.add(fileDelimiter);
  }

  /** Gives up all file delimiters, for a store that accepts only `/`. */
  dropAll(): void {
    this.current = undefined;
    this.isRefused = true;
  }
}

/**
 * Finds a start that most of a page's file names share, and that no folder's name has. `files` are the page's keys
 * inside partitions, each with the length of its directory.
 */
function chooseDelimiter(files: File[], pageLength: number): string | undefined {
  const groups = new Map<string, { shared: string; count: number }>();
  const directories = new Set<string>();
  for (const [key, directoryLength] of files) {
    directories.add(key.slice(0, directoryLength));
    const name = key.slice(directoryLength).split("/", 1)[0] ?? "";
    if (name === "" || isHiddenName(name)) continue;
    const group = groups.get(name.charAt(0)) ?? { shared: name, count: 0 };
    groups.set(name.charAt(0), { shared: name.slice(0, sharedLength(name, group.shared)), count: group.count + 1 });
  }
  const best = [...groups.values()].find((group) => group.count * 2 > pageLength);
  // With about one file in each partition, a delimiter would save almost nothing.
  if (!best || best.count < 1.5 * directories.size) return undefined;
  // Plain characters only, so that every store and every XML parser agrees on what the delimiter is.
  const shared = /^[\w.-]*/.exec(best.shared)?.[0] ?? "";
  for (let length = Math.min(USUAL_LENGTH, shared.length); length > 0 && length <= shared.length; length++) {
    const fileDelimiter = `/${shared.slice(0, length)}`;
    if (![...directories].some((directory) => directory.includes(fileDelimiter))) return fileDelimiter;
  }
  return undefined;
}
