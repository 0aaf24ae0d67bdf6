import { compareKeys } from "../../core/key-order.js";
import type { Layout, PartitionDirectory } from "../../table/layout.js";
import type { Created } from "./event-shapes.js";

/** A partition directory that events say was written to. */
export interface Arrival extends PartitionDirectory {
  /** Each event, with its object's name within the directory in every spelling that it may have. */
  events: Map<Created, string[]>;
  /** True if only a guess at the keys' encoding leads here, so that one of the very objects must be found. */
  isGuess: boolean;
}

/** Groups objects by partition directory, in S3's order. Those in none are left out. */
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
