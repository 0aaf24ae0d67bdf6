import { compareKeys } from "../../core/key-order.js";
import type { Invocation, Reason } from "../../core/reason.js";
import { why as whyNot } from "../../partitions/reasons.js";
import type { Run } from "../../runner/run.js";
import { layoutOf } from "../../runner/selection.js";
import { formerRoot } from "../../table/former-root.js";
import type { PartitionDirectory } from "../../table/layout.js";
import { whyNothingFits, whyTemplateDisagrees } from "../../table/misfits.js";
import { payloadFor, type Table } from "../../table/table.js";
import { misspelledProperties, propertyProblems } from "../table-settings.js";
import type { Stretch } from "./calendar.js";
import type { Subject } from "./catalog.js";
import type { TableContents } from "./contents.js";
import type { Drift } from "./drift.js";
import type { Examination } from "./examination.js";
import type { Reading } from "./reading.js";
import { found } from "./reasons.js";

/** `high`: queries get wrong answers, or the audit could not tell. `medium`: waste, or a job is held up. `low`: worth knowing. */
export const SEVERITIES = ["high", "medium", "low"] as const;
export type Severity = (typeof SEVERITIES)[number];

export interface Graded {
  severity: Severity;
  reason: Reason;
}

export function graded(severity: Severity, ...reasons: (Reason | undefined | false)[]): Graded[] {
  return reasons.flatMap((reason) => (reason ? [{ severity, reason }] : []));
}

const firstOf = (texts: string[]): string => texts.reduce((a, b) => (compareKeys(a, b) <= 0 ? a : b));
const some = (examples: string[]): { count: number; example: string } | undefined =>
  examples.length > 0 ? { count: examples.length, example: firstOf(examples) } : undefined;
const callOn = (table: Table, more: object): Invocation => ({ job: "discover", payload: payloadFor(table, more) });

/** What the comparison of a table's folders with its partitions shows. */
export function partitionFindings(table: Table, examination: Examination, isOptedIn: boolean): Graded[] {
  const { reading, template } = examination;
  const { registered, contents } = reading;
  const [{ root }, { isProjected }] = [layoutOf(table), table];
  const folders = (directories: PartitionDirectory[]): Parameters<typeof found.duplicates>[0] | undefined => {
    const bytes = directories.reduce((sum, { path }) => sum + (contents.directories.get(path)?.bytes ?? 0), 0);
    const counted = some(directories.map(({ path }) => root.uriOf(path)));
    return counted && { ...counted, bytes };
  };
  const behind = leftBehind(table, reading);
  const moved = some([...behind.values()]);
  const unregistered = folders(reading.fresh);
  const duplicates = folders(reading.duplicates.filter(({ identity }) => !behind.has(identity)));
  const [expired, notReady] = [folders(reading.expired), folders(reading.notReady)];
  const empty = some(reading.empty.map((index) => registered.at(index).location));
  const hollow = some([...contents.occupied].flatMap(([path, hasData]) => (hasData ? [] : [root.uriOf(path)])));
  const [firstTaken] = reading.taken.toSorted((a, b) => compareKeys(a.directory.path, b.directory.path));
  const taken = firstTaken && folders(reading.taken.map(({ directory }) => directory));
  const { size, first } = contents.strays;
  return [
    ...graded(
      "high",
      reading.outside.failure && found.unreadable(reading.outside.failure),
      moved && found.moved({ ...moved, isProjected, root: root.uri, mend: callOn(table, { relocate: true }) }),
    ),
    ...graded(
      isProjected ? "low" : "high",
      unregistered &&
        found.unregistered({ ...unregistered, isProjected, isOptedIn, mend: callOn(table, { mode: "ADD" }) }),
    ),
    ...graded("high", duplicates && found.duplicates(duplicates)),
    ...graded(size.objects > 0 ? "high" : "medium", templateFinding(table, examination)),
    ...graded(
      "medium",
      empty && found.empty({ ...empty, mend: callOn(table, { mode: "DROP" }) }),
      first &&
        !template?.properties &&
        !template?.rivals &&
        !template?.nestedAt &&
        found.strays({ count: size.objects, bytes: size.bytes, example: root.uriOf(first.path), reason: first.reason }),
      hollow && found.onlyMarkers(hollow),
      firstTaken &&
        taken &&
        found.foldersTaken({
          ...taken,
          reason: whyNot.folderTaken({ named: firstTaken.directory.values, by: firstTaken.by }),
        }),
    ),
    ...graded("low", notReady && found.awaitingMarker(notReady), expired && found.expiredData(expired)),
  ];
}

/** Why none of a table's folders fits its layout, if none does. */
export function templateFinding(table: Table, { template, reading, prospect }: Examination): Reason | undefined {
  if (!template) return undefined;
  const { properties, rivals, nestedAt } = template;
  const layout = layoutOf(table);
  if (nestedAt) return found.nestedTooDeep({ root: layout.root.uri, nest: nestedAt.uri });
  const folder = firstOf([...reading.contents.misfits]);
  const placed = layout.classify(folder);
  if (layout.isTemplate && placed.kind === "stray") return whyNothingFits(layout, placed);
  const misfit =
    folder.includes("=") && placed.kind === "stray"
      ? { example: layout.root.uriOf(placed.path), reason: placed.reason }
      : undefined;
  if (properties) return found.needsTemplate({ properties, misfit, add: prospect.fresh.length });
  return rivals ? found.unclearTemplate({ rivals, misfit }) : found.unknownLayout();
}

/** What is wrong with a table's properties, as `doctor` finds it. */
export function propertyFindings({ table, definition }: Subject): Reason[] {
  const disagreement = whyTemplateDisagrees(table);
  return [
    ...propertyProblems(table),
    ...misspelledProperties(table, definition.Parameters),
    ...(disagreement ? [disagreement] : []),
  ];
}

/**
 * The locations, by identity, of the partitions that a move has left behind: those with a copy under the table's root
 * or, if none is there yet, all of them. A few that lie elsewhere with no copy were put there on purpose.
 */
function leftBehind(table: Table, { registered, duplicates }: Reading): Map<string, string> {
  const layout = layoutOf(table);
  const copied = new Set(duplicates.map(({ identity }) => identity));
  const [all, withCopy] = [new Map<string, string>(), new Map<string, string>()];
  let elsewhere = 0;
  for (const { index, identity, directory, location } of registered) {
    if (registered.isAtHome(index)) continue;
    const isFormer = directory && formerRoot(layout, identity, directory.uri);
    if (isFormer) all.set(identity, location);
    if (isFormer) elsewhere++;
    if (copied.has(identity) && (isFormer || !directory || !layout.root.contains(directory)))
      withCopy.set(identity, location);
  }
  return elsewhere === registered.size ? all : withCopy;
}

export function driftFindings(table: Table, { mendable, lasting }: Drift): Graded[] {
  const [easy, hard] = [some(mendable), some(lasting.map(({ location }) => location))];
  const reason = lasting.find(({ location }) => location === hard?.example)?.reason;
  return graded(
    "medium",
    easy && found.drifted({ ...easy, mend: callOn(table, { columns: true }) }),
    hard && reason && found.driftedForGood({ ...hard, reason }),
  );
}

/** The staging folders that have been idle for as long as the cleaner would wait. */
export function abandonedStaging(
  { aws, settings }: Run,
  table: Table,
  { staging }: TableContents,
): { bytes: number; findings: Graded[] } {
  const idle = [...staging].filter(([, { lastWrite }]) => lastWrite < aws.now() - settings.stagingMaxIdleMs);
  const bytes = idle.reduce((sum, [, size]) => sum + size.bytes, 0);
  const folders = some(idle.map(([path]) => layoutOf(table).root.uriOf(path)));
  return { bytes, findings: graded("medium", folders && found.abandonedStaging({ ...folders, bytes })) };
}

/** A table with more days missing than present is not one that is written every day. */
export function gapFindings(calendar: Stretch[]): Graded[] {
  const daysIn = (stretches: Stretch[]): number => stretches.reduce((sum, { days }) => sum + days, 0);
  const gaps = calendar.filter(({ state }) => state === "gap");
  const [first, count] = [gaps[0], daysIn(gaps)];
  return graded("low", first && count * 2 < daysIn(calendar) && found.gaps({ count, example: first.from }));
}
