import type { Aws } from "../../aws/aws.js";
import { listObjects } from "../../aws/listing.js";
import { SECOND } from "../../core/duration.js";
import { compareKeys, sharedLength } from "../../core/key-order.js";
import type { Prefix } from "../../core/prefix.js";
import { Inventory, recordObject } from "../../drop-records/inventory.js";
import type { DropRecord, RecordedObject } from "../../drop-records/record.js";
import type { Layout, PartitionDirectory } from "../../table/layout.js";
import type { Created } from "./event-shapes.js";

/** A partition directory that events say was written to. */
export interface Arrival extends PartitionDirectory {
  /** Each event, with its object's name within the directory in every spelling that it may have. */
  events: Map<Created, string[]>;
  /**
   * True if only a decoded spelling of the keys leads here. One of the named objects must then be found before anything
   * is added.
   */
  isGuess: boolean;
}

/**
 * Groups the events by partition directory, in S3's order. Events that are in no partition's directory are left out.
 * With `isGuess`, the decoded keys are used, and only if they lead to another directory than the plain keys do.
 */
export function groupArrivals(layout: Layout, events: Created[], isGuess: boolean): Arrival[] {
  const arrivals = new Map<string, Arrival>();
  const pathOf = (bucket: string, key: string | undefined): string | undefined =>
    key !== undefined && layout.root.contains({ bucket, key }) ? layout.root.relative({ bucket, key }) : undefined;
  for (const event of events) {
    const [plain, other] = [pathOf(event.bucket, event.key), pathOf(event.bucket, event.otherKey)];
    const path = isGuess ? other : plain;
    const placed = path === undefined ? undefined : layout.classify(path);
    if (placed?.kind !== "partition" || (isGuess && plain?.startsWith(placed.path))) continue;
    const arrival = arrivals.get(placed.path) ?? { ...placed, events: new Map(), isGuess };
    arrivals.set(placed.path, arrival);
    const nameIn = (spelling = ""): string[] =>
      spelling.startsWith(placed.path) ? [spelling.slice(placed.path.length)] : [];
    arrival.events.set(event, [plain, other].flatMap(nameIn));
  }
  return [...arrivals.values()].sort((a, b) => compareKeys(a.path, b.path));
}

/** Whether the directory contains any of the objects that the events name. */
export async function containsNamed(aws: Aws, directory: Prefix, { events }: Arrival): Promise<boolean> {
  return !(await listNamed(aws, directory, [...events.values()].flat()).next()).done;
}

/**
 * For an expired directory: `new` if any named object was written since the drop, `old` if not, and `gone` if none
 * exists.
 */
export async function noveltyOf(
  aws: Aws,
  directory: Prefix,
  { events }: Arrival,
  record: DropRecord,
): Promise<"new" | "old" | "gone"> {
  const [{ objects, droppedAt }, recorded] = [record, Inventory.of(record)];
  // A late event for a recorded object needs no listing, however large the directory is. A time before the drop is not
  // enough to show that: a repeated drop keeps the inventory of its first attempt, so the ETag must match too.
  const byName = new Map(objects?.map((object) => [object[0], object]));
  const isLate = ({ at = droppedAt, etag }: Created, names: string[]): boolean =>
    at < droppedAt &&
    names.some((name) => {
      const [, recordedEtag, modified = 0] = byName.get(name) ?? [];
      return etag !== undefined && recordedEtag?.replaceAll('"', "") === etag && at < modified + 2 * SECOND;
    });
  const doubtful = [...events].filter(([event, names]) => !isLate(event, names));
  // With no inventory to compare, only an object that is later than the drop is known to be new.
  const isOld = (object: RecordedObject): boolean => recorded?.has(object) ?? object[2] <= droppedAt;
  const names = doubtful.flatMap(([, spellings]) => spellings);
  let sawOld = doubtful.length < events.size;
  for await (const object of listNamed(aws, directory, names)) {
    if (!isOld(object)) return "new";
    sawOld = true;
  }
  return sawOld ? "old" : "gone";
}

/** The named objects as they are now, from a listing of no more than the keys between the first and the last. */
async function* listNamed(aws: Aws, directory: Prefix, names: string[]): AsyncGenerator<RecordedObject> {
  const [wanted, sorted] = [new Set(names), names.toSorted(compareKeys)];
  const [first, last] = [sorted[0], sorted.at(-1)];
  if (first === undefined || last === undefined) return;
  // A string that is cut may end in half of a surrogate pair, which is not valid in an S3 key.
  const whole = (text: string): string => text.replace(/[\ud800-\udbff]$/, "");
  const start = directory.object(whole(first.slice(0, sharedLength(first, last))));
  for await (const page of listObjects(aws, start, first ? directory.key + whole(first.slice(0, -1)) : "")) {
    const objects = page.map((object) => recordObject(object.key.slice(directory.key.length), object));
    yield* objects.filter(([name]) => wanted.has(name));
    if (compareKeys(objects.at(-1)?.[0] ?? "", last) >= 0) return;
  }
}
