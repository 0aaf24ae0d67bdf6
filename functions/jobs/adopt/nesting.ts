import type { Prefix } from "../../core/prefix.js";
import type { Registered } from "../../partitions/registered.js";
import type { Layout } from "../../table/layout.js";
import { LEAST_FIT } from "./suggestion.js";

/**
 * The folder under a table's root that its data was copied into by mistake, as `cp -r old/t new/t` does. A template
 * would make that slip the table's layout. `templated` is the layout under the template that fits, if one does.
 */
export function findNesting(
  layout: Layout,
  folders: string[],
  registered: Registered,
  templated: Layout | undefined,
): Prefix | undefined {
  const root = layout.root.child("");
  const named = aboveNamedFolders(layout, folders);
  const nest = named ?? templated?.root.child("");
  if (!nest || !root.strictlyContains(nest)) return undefined;
  const extra = `/${root.relative(nest)}`;
  const repeatsRoot = root.uri.endsWith(extra);
  if (registered.size === 0) return repeatsRoot ? nest : undefined;
  if (named) return nest;
  // Bare folders need a template anyway. It may have the extra folder if the registered partitions have that too.
  const isAlike = [...registered].some(
    ({ directory }) => directory && (repeatsRoot ? nest.contains(directory) : directory.uri.includes(extra)),
  );
  return isAlike ? undefined : nest;
}

/** The one folder under which nearly all of `folders` would be partitions as the table is laid out now. */
function aboveNamedFolders(layout: Layout, folders: string[]): Prefix | undefined {
  const counts = new Map<string, number>();
  for (const folder of folders) {
    let at = folder.indexOf("/") + 1;
    while (at > 0 && layout.classify(folder.slice(at)).kind !== "partition") at = folder.indexOf("/", at) + 1;
    const above = folder.slice(0, at);
    // A folder that is named key=value is a key that the table lacks.
    if (above && !above.includes("=")) counts.set(above, (counts.get(above) ?? 0) + 1);
  }
  const [path] = [...counts].find(([, count]) => count >= folders.length * LEAST_FIT) ?? [];
  return path === undefined ? undefined : layout.root.child(path);
}
