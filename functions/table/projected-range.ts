/** Which partitions Athena's projection leaves out. Athena returns no rows for those, and no error. */

import { DAY, HOUR, MINUTE } from "../core/duration.js";
import { PLACE } from "./key-names.js";
import type { PartitionDirectory } from "./layout.js";
import { parameter } from "./parameters.js";
import { partitionKey } from "./partition-key.js";
import type { Projection } from "./projection.js";
import { offsetFromNow } from "./projection.js";
import type { Table } from "./table.js";
import { readTimeZone } from "./time-zone.js";
import { endOfSpan, startOfSpan, type Timestamp } from "./value-time.js";

const STEP_MS: Record<number, number> = { [PLACE.day]: DAY, [PLACE.hour]: HOUR, [PLACE.minute]: MINUTE };

/** Makes a function that names the first key of a folder whose value the projection does not produce. */
export function outsideProjection(table: Table, now: number): (folder: PartitionDirectory) => string | undefined {
  const projections = table.isProjected ? (table.layout?.projections ?? []) : [];
  const tests = projections.map((projection, at) => testFor(table, table.keys[at]?.name ?? "", projection, now));
  return ({ spelled }) => table.keys[tests.findIndex((isProduced, at) => !isProduced(spelled[at] ?? ""))]?.name;
}

/** Makes a test for whether the projection produces a value. A value that cannot be judged passes. */
function testFor(table: Table, name: string, projection: Projection, now: number): (text: string) => boolean {
  const { type, values, range, interval } = projection;
  if (type === "enum" && values) {
    const listed = new Set(values.flatMap((value) => [value, value.replace(/\/$/, "")]));
    return (text) => listed.has(text);
  }
  if (type === "integer" && range)
    return (text) => {
      const value = Number(text);
      const isInRange =
        value >= range.least && value <= range.most && (value - range.least) % (interval?.count ?? 1) === 0;
      return isInRange && (value < 0 || text === String(value).padStart(range.digits, "0"));
    };
  if (type !== "date" || !projection.format || projection.badFormat) return () => true;

  const keys = [partitionKey(name, "string")];
  const timestamp: Timestamp = {
    pieces: [0],
    keys,
    projections: [{ ...projection, interval: undefined }],
    zone: readTimeZone("UTC"),
  };
  const ends = (
    parameter({ ...table.definition.Parameters, ...table.overrides }, `projection.${name}.range`) ?? ""
  ).split(",");
  const [from, to] = ends.map((text) => relativeTime(text, now) ?? startOfSpan(timestamp, [text.trim()]));
  // A range such as `NOW-90DAYS,NOW` beside a period of 90 days hides the expired days from Athena on purpose. Folders
  // before the start of such a range are not reported.
  const hidesExpired =
    (projection.reachMs ?? Number.NEGATIVE_INFINITY) + DAY >= (table.properties.periodMs ?? Number.POSITIVE_INFINITY);
  // Athena steps from the start of the range, so only a start that is fixed shows which dates it skips.
  const isFixed = relativeTime(ends[0] ?? "", now) === undefined;
  const stepMs = isFixed && interval?.unit !== undefined ? interval.count * (STEP_MS[interval.unit] ?? 0) : 0;
  return (text) => {
    const [start, end] = [startOfSpan(timestamp, [text]), endOfSpan(timestamp, [text])];
    if (start === undefined || end === undefined) return true;
    if (stepMs > end - start && from !== undefined && (start - from) % stepMs !== 0) return false;
    return (hidesExpired || from === undefined || end > from) && (to === undefined || start <= to);
  };
}

/** Months and years count at their longest, so that no folder near the edge of a range is reported wrongly. */
function relativeTime(text: string, now: number): number | undefined {
  const offset = offsetFromNow(text, "longest");
  return offset === undefined ? undefined : now + offset;
}
