import { firstKey } from "../../core/key-order.js";
import type { PathIndex } from "../../core/path-index.js";
import type { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import type { Registered } from "../../partitions/registered.js";
import type { Run } from "../../runner/run.js";
import type { Layout } from "../../table/layout.js";
import { whyNothingFits } from "../../table/misfits.js";
import type { PropertyValues } from "../../table/parameters.js";
import type { Table } from "../../table/table.js";
import { layoutOf, withProperties } from "../../table/table.js";
import { type Comparison, readRegistered, readTable } from "./comparison.js";
import { needs } from "./reasons.js";
import { partitionsIn, suggestSpan } from "./spans.js";
import { suggestTemplate } from "./suggest-template.js";
import { suggestTimestamp, timestampOf } from "./suggest-timestamp.js";
import type { Suggestion } from "./suggestion.js";
import { LEAST_FIT } from "./suggestion.js";

/**
 * A table as it is, and as it would be with the template and timestamp that it seems to need. `audit` and `adopt` start
 * here.
 */
export interface Examination {
  comparison: Comparison;
  /**
   * Set only if the table has data, and none of its folders fits its layout. `nestedAt` takes the place of a suggestion
   * if the data seems to have been copied into that subfolder by mistake.
   */
  template?: Suggestion & { nestedAt?: Prefix };
  timestamp: Suggestion;
  /** The properties of both suggestions together. */
  suggested: PropertyValues;
  /** The comparison under the suggested template. Without such a template, it is the same as `comparison`. */
  prospect: Comparison;
  now: number;
}

export async function examine(
  run: Run,
  table: Table,
  registered: Registered,
  tableLocations: PathIndex<string>,
): Promise<Examination> {
  const comparison = await readTable(run, table, registered, tableLocations);
  const [{ homeCount, misfits }, layout] = [comparison.contents, layoutOf(table)];
  let template: Examination["template"];
  if (homeCount === 0 && misfits.size > 0) {
    template = layout.isTemplate ? {} : suggestTemplate(table, layout.root.child(""), [...misfits], registered);
    const templated = template.properties && withProperties(table, template.properties).layout;
    const nestedAt = !layout.root.spansBuckets && findNesting(layout, [...misfits], registered, templated);
    if (nestedAt) template = { nestedAt };
  }
  const laidOut = withProperties(table, template?.properties ?? {});
  const prospect = template?.properties
    ? await readTable(run, laidOut, await readRegistered(run, laidOut), tableLocations)
    : comparison;
  const values = Array.from(partitionsIn(prospect), (it) => it.values);
  const now = run.aws.now();
  const timestamp = suggestTimestamp(laidOut, values, now);
  if (timestamp.properties)
    Object.assign(timestamp.properties, suggestSpan(laidOut, timestampOf(laidOut, timestamp.properties), prospect));
  return {
    comparison,
    template,
    timestamp,
    prospect,
    now,
    suggested: { ...template?.properties, ...timestamp.properties },
  };
}

/** Why none of a table's folders fits its layout, if none does. */
export function templateFinding(table: Table, { template, comparison, prospect }: Examination): Reason | undefined {
  if (!template) return undefined;
  const { properties, rivals, nestedAt } = template;
  const layout = layoutOf(table);
  if (nestedAt) return needs.nestedTooDeep({ root: layout.root.uri, nest: nestedAt.uri });
  const folder = firstKey([...comparison.contents.misfits]);
  const placed = layout.classify(folder);
  if (layout.isTemplate && placed.kind === "stray") return whyNothingFits(layout, placed);
  const misfit =
    folder.includes("=") && placed.kind === "stray"
      ? { example: layout.root.uriOf(placed.path), reason: placed.reason }
      : undefined;
  if (properties) return needs.needsTemplate({ properties, misfit, add: prospect.fresh.length });
  return rivals ? needs.unclearTemplate({ rivals, misfit }) : needs.unknownLayout();
}

/**
 * The subfolder into which a table's data was copied by mistake, as `cp -r old/t new/t` does. A template would make
 * that mistake permanent. `templated` is the layout under the template that fits, if there is one.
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
  // Folders that are not named key=value need a template anyway. The extra folder is then no mistake if a registered
  // partition's location has that folder too.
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
