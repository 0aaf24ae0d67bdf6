/** Which partitions a table left behind when its location changed. */
import { inParallel } from "../core/concurrency.js";
import type { Layout } from "../table/layout.js";
import type { RegisteredPartition } from "./registered.js";

/**
 * If a partition's location is its usual path under some other root, returns that root and the path. After a table's
 * location is changed, all its partitions are like this.
 */
function formerRoot(layout: Layout, identity: string, uri: string): { root: string; path: string } | undefined {
  const names = uri.split("/");
  // The first three names are `s3:`, an empty string and the bucket. The last name is empty.
  for (let at = names.length - layout.depth - 1; at >= 3; at--) {
    const path = names.slice(at).join("/");
    if (!layout.isHome(path, identity)) continue;
    return layout.root.uriOf(path) === uri ? undefined : { root: uri.slice(0, -path.length), path };
  }
  return undefined;
}

type Located = Pick<RegisteredPartition, "identity" | "directory" | "location">;

/**
 * True if the partition is outside the table's root, or has its usual path under another root. A partition at any other
 * custom location inside the table was put there on purpose.
 */
export function mayBeLeftBehind(layout: Layout, { directory, identity }: Located): boolean {
  return !directory || !layout.root.contains(directory) || formerRoot(layout, identity, directory.uri) !== undefined;
}

/**
 * Finds the partitions that a move left behind. If every partition has its usual path under another root, all were left
 * behind. Otherwise only those count that have a copy under the table's root: the others were put elsewhere on purpose.
 * `hasCopy` gets the partition's path under its former root, if it has one.
 */
export async function findLeftBehind<Partition extends Located>(
  layout: Layout,
  partitions: Iterable<Partition>,
  hasCopy: (partition: Partition, path?: string) => boolean | Promise<boolean>,
): Promise<{ partition: Partition; from: string }[]> {
  const elsewhere: { partition: Partition; from: string; path?: string }[] = [];
  let total = 0;
  for (const partition of partitions) {
    total++;
    if (!mayBeLeftBehind(layout, partition)) continue;
    const former = partition.directory && formerRoot(layout, partition.identity, partition.directory.uri);
    elsewhere.push({ partition, from: former?.root ?? partition.location, path: former?.path });
  }
  if (elsewhere.filter(({ path }) => path !== undefined).length === total) return elsewhere;
  const copied = await inParallel(elsewhere, 16, async ({ partition, path }) => hasCopy(partition, path));
  return elsewhere.filter((_, at) => copied[at]);
}
