/** What is wrong when a table's definition and its folders do not fit each other, for discovery and `doctor` alike. */
import type { Reason } from "../core/reason.js";
import { tidy } from "../core/typed-text.js";
import { isDataFile } from "./data-file.js";
import { readDate } from "./date-format.js";
import { DEFAULT_PARTITION } from "./hive-escape.js";
import type { Layout, Wanted } from "./layout.js";
import { filterFor } from "./partition-filter.js";
import { why } from "./reasons.js";
import { payloadFor, type Table } from "./table.js";

/** A file or folder under a table's root that cannot belong to any partition. */
export interface Stray {
  path: string;
  reason: Reason;
}

/**
 * Picks the stray path that says more about a layout. A folder beats a file, since a file at the root is often a note.
 */
export function moreTelling(first: Stray | undefined, next: Stray): Stray {
  return first === undefined || (!first.path.endsWith("/") && next.path.endsWith("/")) ? next : first;
}

/** Why a listing found no partition's directory. Undefined if the table may simply have no data yet. */
export function whyNothingFits({ root, isTemplate }: Layout, stray: Stray | undefined): Reason | undefined {
  if (!stray) return isTemplate ? why.templateFitsNothing(root.uri) : undefined;
  const example = { location: root.uriOf(stray.path), reason: stray.reason };
  const isTemplateAtFault = isTemplate && ["strayFolder", "strayFile"].includes(stray.reason.code);
  return isTemplateAtFault ? why.templateFitsNoFolder(example) : why.noFolderFits(example);
}

/**
 * Why a filter's value can match nothing. A string key stores a date as its folders spell it, so `2026-12-01` never
 * matches under `yyyy/MM/dd`.
 */
export function whyMisspelled({ keys, projections }: Layout, wanted: Wanted): Reason | undefined {
  for (const [at, { name, type }] of keys.entries()) {
    const [text, format] = [wanted[at], projections[at]?.format];
    if (text === undefined || text === DEFAULT_PARTITION || !format || !/^(?:string|(?:var)?char)/.test(type)) continue;
    if (!readDate(format, text) && !readDate(format, tidy(text))) return why.askedOutsideFormat({ text, key: name });
  }
  return undefined;
}

/**
 * Warns if an injected key's folder has files in subfolders, which may belong to longer values. `keys` are sample
 * objects.
 */
export function whyEndInDoubt(layout: Layout, keys: string[]): Reason | undefined {
  const { openEnd, root } = layout;
  if (openEnd === undefined) return undefined;
  for (const key of keys) {
    const { kind, path } = layout.classify(key);
    const name = key.slice(path.length);
    if (kind === "partition" && name.includes("/") && isDataFile(key, name))
      return why.filesBelowInjected({ key: openEnd, location: root.uriOf(path) });
  }
  return undefined;
}

/** Warns if a table's location and its template point at different places. Every job goes by the template. */
export function whyTemplateDisagrees(table: Table): Reason | undefined {
  const { location, layout } = table;
  // A table over several buckets has no one place that its location should be.
  if (!location || !layout || layout.root.spansBuckets || layout.root.overlaps(location)) return undefined;
  const payload = payloadFor(table, { relocate: true });
  return why.templateDisagrees({ location: location.uri, root: layout.root.uri, payload });
}

/**
 * Warns of a partition that is registered at a folder above the real partitions, as a change of layout can leave it.
 */
export function whyAbovePartitions(table: Table, values: string[], location: string): Reason {
  const partition = filterFor(table, values);
  return why.partitionAboveOthers({
    values,
    location,
    payload: payloadFor(table, { partition, mode: "DROP", force: true }),
  });
}
