/** Lists many neighbouring directories in one pass, which takes fewer requests than a listing for each directory. */
import type { Aws } from "../aws/aws.js";
import { identityFor } from "../aws/identity.js";
import { listPage, PAGE_SIZE, type StoredObject } from "../aws/listing.js";
import { chunks, inParallel } from "../core/concurrency.js";
import { groupBy } from "../core/group-by.js";
import { compareKeys, laterKey, past, sharedLength } from "../core/key-order.js";
import { type Address, type Prefix, uriOf } from "../core/prefix.js";
import type { Settings } from "../core/settings.js";

/** After a page that was mostly wasted, the next page asks for this many times the keys that were wanted from it. */
const SPARE = 4;
const FEWEST_KEYS = 100;

/** A text that is equal for two places if the same IAM identity lists both, so that one request may cover them. */
export function zoneOf({ roles, purgeLocations }: Settings, address: Address): string {
  const places = [...roles, ...purgeLocations.map((prefix) => ({ prefix }))];
  return identityFor(places, uriOf(address))?.prefix.uri ?? address.bucket;
}

export function groupByZone<Item>(settings: Settings, items: Item[], placeOf: (item: Item) => Address): Item[][] {
  return [...groupBy(items, (item) => zoneOf(settings, placeOf(item))).values()];
}

/**
 * Lists the keys that begin with each of `starts`, which must be in S3's order. Neighbours share a page, and the keys
 * between distant starts are skipped, so this seldom takes more requests than a listing for each start. `visit` returns
 * false to skip the rest of a start. After each page, the generator yields how many starts are finished.
 */
export async function* listTogether(
  aws: Aws,
  bucket: string,
  starts: string[],
  visit: (at: number, object: StoredObject) => boolean,
): AsyncGenerator<number> {
  const last = starts.at(-1) ?? "";
  let limit: number | undefined;
  for (let at = 0, after = ""; at < starts.length; ) {
    const [first, start] = [at, starts[at] ?? ""];
    // The request's prefix is what all the remaining starts share. It must not end in half of a surrogate pair.
    const key = start.slice(0, sharedLength(start, last)).replace(/[\ud800-\udbff]$/, "");
    const page = await listPage(aws, { bucket, key }, { after: positionFor(start, after), limit });
    let wanted = 0;
    for (const object of page.objects) {
      for (let next = starts[at]; next !== undefined; next = starts[++at]) {
        const isWanted = object.key.startsWith(next);
        if (isWanted) wanted++;
        if (isWanted ? visit(at, object) : compareKeys(object.key, next) < 0) break;
      }
    }
    // If a page served only one directory and its folder marker, most of it was wasted, so the next page is made
    // smaller.
    const isAlone = at - first <= 2 && wanted < page.objects.length;
    limit = isAlone ? Math.min(Math.max(SPARE * wanted, FEWEST_KEYS), PAGE_SIZE) : undefined;
    after = page.objects.at(-1)?.key ?? after;
    if (!page.more) at = starts.length;
    yield at;
  }
}

/**
 * The `StartAfter` for the next page. SeaweedFS sorts a folder by its name alone, and would skip `day=1/` for a
 * position between `day=1` and `day=1/`. So the position is before the name, and moves nearer only if names such as
 * `day=1-old` fill a page.
 */
function positionFor(start: string, after: string): string {
  const beforeName = justBefore(start.replace(/\/$/, ""));
  return compareKeys(after, beforeName) < 0 ? beforeName : laterKey(after, justBefore(start));
}

/** A position just before `key`, for `StartAfter`. For `day=2`, it is past everything that starts with `day=1`. */
function justBefore(key: string): string {
  const characters = [...key];
  const last = characters.pop()?.codePointAt(0);
  // The code points just below U+E000 are surrogates, which are no characters.
  return last
    ? past(characters.join("") + String.fromCodePoint(last === 0xe000 ? 0xd7ff : last - 1))
    : characters.join("");
}

/**
 * Those of the directories that contain an object. The directories must be in S3's order, and none may lie inside
 * another.
 */
export async function withObjects(aws: Aws, settings: Settings, directories: Prefix[]): Promise<Set<Prefix>> {
  const found = new Set<Prefix>();
  const lanes = groupByZone(settings, directories, (it) => it).flatMap((zone) => [...chunks(zone, 128)]);
  await inParallel(lanes, 16, async (lane) => {
    const keys = lane.map(({ key }) => key);
    // This always returns false, because one object is enough and the rest of the directory can be skipped.
    const visit = (at: number): boolean => !found.add(lane[at] as Prefix);
    for await (const _ of listTogether(aws, lane[0]?.bucket ?? "", keys, visit));
  });
  return found;
}
