import { firstKey } from "../../core/key-order.js";
import type { PathIndex } from "../../core/path-index.js";
import type { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import type { Registered } from "../../partitions/registered.js";
import type { Run } from "../../runner/run.js";
import { whyNothingFits } from "../../table/misfits.js";
import type { PropertyValues } from "../../table/parameters.js";
import type { Table } from "../../table/table.js";
import { layoutOf, withProperties } from "../../table/table.js";
import { findNesting } from "./nesting.js";
import { type Reading, readRegistered, readTable } from "./reading.js";
import { needs } from "./reasons.js";
import { suggestSpan } from "./spans.js";
import { suggestTemplate } from "./suggest-template.js";
import { suggestTimestamp, timestampOf } from "./suggest-timestamp.js";
import type { Suggestion } from "./suggestion.js";

/** A managed table as it is, and as it would be with the properties that it needs. Audit and adopt both start here. */
export interface Examination {
  reading: Reading;
  /** Absent unless it has data and none of its folders fits its layout. */
  template?: Suggestion & { nestedAt?: Prefix };
  timestamp: Suggestion;
  suggested: PropertyValues;
  /** The reading under the suggested template, or else the same one. */
  prospect: Reading;
  now: number;
}

export async function examine(
  run: Run,
  table: Table,
  registered: Registered,
  tableLocations: PathIndex<string>,
): Promise<Examination> {
  const reading = await readTable(run, table, registered, tableLocations);
  const [{ directories, misfits }, layout] = [reading.contents, layoutOf(table)];
  let template: Examination["template"];
  if (directories.size === 0 && misfits.size > 0) {
    template = layout.isTemplate ? {} : suggestTemplate(table, layout.root.child(""), [...misfits], registered);
    const templated = template.properties && withProperties(table, template.properties).layout;
    const nestedAt = !layout.root.spansBuckets && findNesting(layout, [...misfits], registered, templated);
    if (nestedAt) template = { nestedAt };
  }
  const laidOut = withProperties(table, template?.properties ?? {});
  const prospect = template?.properties
    ? await readTable(run, laidOut, await readRegistered(run, laidOut), tableLocations)
    : reading;
  const values = [...prospect.registered, ...prospect.fresh, ...prospect.notReady].map((it) => it.values);
  const now = run.aws.now();
  const timestamp = suggestTimestamp(laidOut, values, now);
  if (timestamp.properties)
    Object.assign(timestamp.properties, suggestSpan(laidOut, timestampOf(laidOut, timestamp.properties), prospect));
  return {
    reading,
    template,
    timestamp,
    prospect,
    now,
    suggested: { ...template?.properties, ...timestamp.properties },
  };
}

/** Why none of a table's folders fits its layout, if none does. */
export function templateFinding(table: Table, { template, reading, prospect }: Examination): Reason | undefined {
  if (!template) return undefined;
  const { properties, rivals, nestedAt } = template;
  const layout = layoutOf(table);
  if (nestedAt) return needs.nestedTooDeep({ root: layout.root.uri, nest: nestedAt.uri });
  const folder = firstKey([...reading.contents.misfits]);
  const placed = layout.classify(folder);
  if (layout.isTemplate && placed.kind === "stray") return whyNothingFits(layout, placed);
  const misfit =
    folder.includes("=") && placed.kind === "stray"
      ? { example: layout.root.uriOf(placed.path), reason: placed.reason }
      : undefined;
  if (properties) return needs.needsTemplate({ properties, misfit, add: prospect.fresh.length });
  return rivals ? needs.unclearTemplate({ rivals, misfit }) : needs.unknownLayout();
}
