/** Lists every object in one scope of a table's root (see `root-pages.ts`), with several key ranges in parallel. */

import type { Aws } from "../aws/aws.js";
import type { StoredObject } from "../aws/listing.js";
import { together } from "../core/concurrency.js";
import { compareKeys } from "../core/key-order.js";
import type { Root } from "../table/root.js";
import { pageUnder } from "./root-pages.js";
import { Splitter } from "./splits.js";

const RANGES_AT_ONCE = 8;

/**
 * Visits the objects in no particular order, with keys relative to the root. After the first page, the listing is
 * divided at some of the known `folders`. If none is known, the `Splitter` guesses where to divide it.
 */
export async function eachObject(
  aws: Aws,
  root: Root,
  scope: string,
  folders: Iterable<string>,
  visit: (object: StoredObject) => void,
): Promise<void> {
  // `true` makes the splitter hurried: it splits from the first page on, at the price of more requests.
  const splitter = new Splitter(true);
  let [running, hasFailed] = [0, false];
  const knownSplits = (after: string): string[] => {
    const ahead = [...folders].filter((path) => path.startsWith(scope) && compareKeys(path, after) > 0);
    const step = Math.ceil(ahead.length / RANGES_AT_ONCE);
    return ahead.sort(compareKeys).filter((_, at) => at > 0 && at % step === 0);
  };

  // Lists the keys after `start`, up to and including `end`. It may hand the far part of that range to further calls.
  const list = async (start: string | undefined, end: string | undefined): Promise<void> => {
    const others: Promise<void>[] = [];
    const own = async (): Promise<void> => {
      let [after, until, first] = [start, end, undefined as string | undefined];
      for (let pages = 1; !hasFailed; pages++) {
        const page = await pageUnder(aws, root, scope, { after });
        const within = page.objects.filter(({ key }) => until === undefined || compareKeys(key, until) <= 0);
        within.forEach(visit);
        const isFirstPage = after === undefined;
        [first, after] = [first ?? within[0]?.key, within.at(-1)?.key];
        if (!page.more || within.length < page.objects.length || first === undefined || after === undefined) return;
        aws.deadline.stopIfNear();
        if (running >= RANGES_AT_ONCE) continue;
        const known = isFirstPage ? knownSplits(after) : [];
        const splits =
          known.length > 0 ? known : splitter.split({ scope, until, first, after, pages, parent: undefined }, true);
        for (const [at, split] of splits.entries()) others.push(list(split, splits[at + 1] ?? until));
        // A failure is thrown below, once every range has ended.
        for (const other of others) other.catch(() => {});
        until = splits[0] ?? until;
      }
    };
    running++;
    const listed = own().finally(() => running--);
    await listed.catch(() => (hasFailed = true));
    await together(listed, ...others);
  };
  await list(undefined, undefined);
}
