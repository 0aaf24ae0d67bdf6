/** Lists the directories of partitions that are expiring, or whose purge is due. */

import { once } from "../../core/concurrency.js";
import type { Prefix } from "../../core/prefix.js";
import { interpretationsOf } from "../../core/resolved-location.js";
import { isStrictlyInside } from "../../deletion/cases.js";
import { type Contents, readContents } from "../../drop-records/contents.js";
import type { Aged } from "../../drop-records/record.js";
import { agedOf, directoryOf } from "../../drop-records/record.js";
import type { VersionedRecord } from "../../drop-records/store.js";
import type { Run } from "../../runner/run.js";
import { keyNameIn } from "../../table/folder-pattern.js";
import type { Layout } from "../../table/layout.js";
import { isHiddenName } from "../../table/layout.js";
import { layoutOf } from "../../table/table.js";
import type { Retaining } from "./facts.js";

/** A partition, by the id that its drop record has or would have. */
export interface Placed {
  id: string;
  aged: Aged;
  directory: Prefix | undefined;
}

export function placed(stored: VersionedRecord): Placed & { stored: VersionedRecord } {
  return { stored, id: stored.id, aged: agedOf(stored.record), directory: directoryOf(stored.record) };
}

/**
 * Gives the items in batches, each with the contents of its directory. A directory that is not strictly inside the
 * table is not listed, since its files may be someone else's.
 */
export async function* withContents<Item extends Placed>(
  run: Run,
  { table, neighbours, contradictions }: Pick<Retaining, "table" | "neighbours" | "contradictions">,
  items: Item[],
  wantsFolderMarker: (item: Item) => boolean,
): AsyncGenerator<(Item & { contents?: Contents })[]> {
  const isInside = ({ directory }: Item): boolean => directory !== undefined && isStrictlyInside(table, directory);
  const elsewhere = items.filter((item) => !isInside(item));
  if (elsewhere.length > 0) yield elsewhere;
  const layout = layoutOf(table);
  const requests = items.filter(isInside).map((item) => {
    const directory = item.directory as Prefix;
    // A foreign subfolder looks like another partition's folder, and stops the purge. A subfolder that the catalog or a
    // drop record knows is not foreign, because the vetoes judge that subfolder as a neighbour.
    const known = once(() =>
      neighbours
        .of(item.id, directory)
        .flatMap(({ location }) => interpretationsOf(location))
        .filter((place) => directory.strictlyContains(place)),
    );
    const isForeign = (folder: string): boolean =>
      isNamedByKey(layout, folder) && !known().some((place) => place.contains(directory.child(folder)));
    return { item, directory, withFolderMarker: wantsFolderMarker(item), isForeign };
  });
  for await (const batch of readContents(run.aws, run.settings, requests)) {
    await contradictions.listIfSuspect(
      run.aws,
      [...batch].map(([{ aged }, { lastWrite }]) => ({ partition: aged, lastWrite })),
    );
    yield items.filter((item) => batch.has(item)).map((item) => ({ ...item, contents: batch.get(item) }));
  }
}

/**
 * Whether a path inside a partition's directory names one of the table's keys, as another partition's path would.
 * `dt=2/` does. `_temporary/dt=2/` does not, because engines ignore hidden folders.
 */
function isNamedByKey({ keys }: Layout, path: string): boolean {
  const names = path.split("/");
  const isKeys = (name: string): boolean => keys.some((key) => key.name === keyNameIn(name));
  return names.some(isKeys) && names.every((name) => isKeys(name) || !isHiddenName(name));
}
