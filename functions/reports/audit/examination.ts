import type { PathIndex } from "../../core/path-index.js";
import type { Prefix } from "../../core/prefix.js";
import type { Registered } from "../../partitions/registered.js";
import type { Run } from "../../runner/run.js";
import { layoutOf } from "../../runner/selection.js";
import { type PropertyValues, type Subject, withProperties } from "./catalog.js";
import type { Suggestion } from "./date-keys.js";
import { findNesting } from "./nesting.js";
import { type Reading, readRegistered, readTable } from "./reading.js";
import { suggestSpan } from "./spans.js";
import { suggestTemplate } from "./suggest-template.js";
import { suggestTimestamp, timestampOf } from "./suggest-timestamp.js";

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
  subject: Subject,
  registered: Registered,
  tableLocations: PathIndex<string>,
): Promise<Examination> {
  const reading = await readTable(run, subject, registered, tableLocations);
  const [{ directories, misfits }, layout] = [reading.contents, layoutOf(subject.table)];
  let template: Examination["template"];
  if (directories.size === 0 && misfits.size > 0) {
    template = layout.isTemplate ? {} : suggestTemplate(subject, layout.root.child(""), [...misfits], registered);
    const templated = template.properties && withProperties(subject, template.properties).table.layout;
    const nestedAt = !layout.root.spansBuckets && findNesting(layout, [...misfits], registered, templated);
    if (nestedAt) template = { nestedAt };
  }
  const laidOut = withProperties(subject, template?.properties ?? {});
  const prospect = template?.properties
    ? await readTable(run, laidOut, await readRegistered(run, laidOut.table), tableLocations)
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
