import { whyDropsRefused } from "../../assess/assess.js";
import { why as whyNot } from "../../assess/reasons.js";
import type { TableRules } from "../../assess/rules.js";
import type { Graded } from "../../core/finding.js";
import { graded } from "../../core/finding.js";
import { compareKeys, firstKey } from "../../core/key-order.js";
import type { Invocation, Reason } from "../../core/reason.js";
import type { TableContents } from "../../jobs/adopt/contents.js";
import type { Examination } from "../../jobs/adopt/examination.js";
import { templateFinding } from "../../jobs/adopt/examination.js";
import { planColumns } from "../../jobs/discovery/plan-repair.js";
import { eachDefinitions } from "../../partitions/definitions.js";
import { findLeftBehind } from "../../partitions/moved.js";
import type { Registered } from "../../partitions/registered.js";
import type { Run } from "../../runner/run.js";
import type { PartitionDirectory } from "../../table/layout.js";
import { layoutOf, payloadFor, type Table } from "../../table/table.js";
import type { Stretch } from "./calendar.js";
import { found } from "./reasons.js";

/** `high`: queries get wrong answers, or the audit could not tell. `medium`: waste, or a job is held up. `low`: worth knowing. */
export const SEVERITIES = ["high", "medium", "low"] as const;
export type Severity = (typeof SEVERITIES)[number];

const some = (examples: string[]): { count: number; example: string } | undefined =>
  examples.length > 0 ? { count: examples.length, example: firstKey(examples) } : undefined;
const callOn = (table: Table, more: object): Invocation => ({ job: "discover", payload: payloadFor(table, more) });

/** What the comparison of a table's folders with its partitions shows. */
export async function partitionFindings(
  { table, isOptedIn }: TableRules,
  examination: Examination,
): Promise<Graded<Severity>[]> {
  const { comparison, template } = examination;
  const { registered, contents } = comparison;
  const [{ root }, { isProjected }] = [layoutOf(table), table];
  const folders = (directories: PartitionDirectory[]): Parameters<typeof found.duplicates>[0] | undefined => {
    const bytes = directories.reduce((sum, { path }) => sum + (contents.directories.get(path)?.bytes ?? 0), 0);
    const counted = some(directories.map(({ path }) => root.uriOf(path)));
    return counted && { ...counted, bytes };
  };
  const copied = new Set(comparison.duplicates.map(({ identity }) => identity));
  const left = await findLeftBehind(layoutOf(table), registered, ({ identity }) => copied.has(identity));
  const behind = new Map(left.map(({ partition }) => [partition.identity, partition.location]));
  const moved = some([...behind.values()]);
  const unregistered = folders(comparison.fresh);
  const duplicates = folders(comparison.duplicates.filter(({ identity }) => !behind.has(identity)));
  const [expired, notReady] = [folders(comparison.expired), folders(comparison.notReady)];
  const empty = some(comparison.empty.map((index) => registered.at(index).location));
  const isRefused = whyDropsRefused(table, {
    drops: comparison.empty.length,
    total: registered.size,
    sawKeys: contents.sawKeys,
  });
  const hollow = some([...contents.occupied].flatMap(([path, hasData]) => (hasData ? [] : [root.uriOf(path)])));
  const [firstTaken] = comparison.taken.toSorted((a, b) => compareKeys(a.directory.path, b.directory.path));
  const taken = firstTaken && folders(comparison.taken.map(({ directory }) => directory));
  const { size, first } = contents.strays;
  return [
    ...graded(
      "high",
      comparison.outside.failure && found.unreadable(comparison.outside.failure),
      moved && found.moved({ ...moved, isProjected, root: root.uri, fix: callOn(table, { relocate: true }) }),
    ),
    ...graded(
      isProjected ? "low" : "high",
      unregistered &&
        found.unregistered({ ...unregistered, isProjected, isOptedIn, fix: callOn(table, { mode: "ADD" }) }),
    ),
    ...graded("high", duplicates && found.duplicates(duplicates)),
    ...graded(size.objects > 0 ? "high" : "medium", templateFinding(table, examination)),
    ...graded(
      "medium",
      empty && found.empty({ ...empty, fix: callOn(table, { mode: "DROP", ...(isRefused && { force: true }) }) }),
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

export function driftFindings(table: Table, { fixable, lasting }: Drift): Graded<Severity>[] {
  const [easy, hard] = [some(fixable), some(lasting.map(({ location }) => location))];
  const reason = lasting.find(({ location }) => location === hard?.example)?.reason;
  return graded(
    "medium",
    easy && found.drifted({ ...easy, fix: callOn(table, { columns: true }) }),
    hard && reason && found.driftedForGood({ ...hard, reason }),
  );
}

/** The staging folders that have been idle for as long as the cleaner would wait. */
export function abandonedStaging(
  { aws, settings }: Run,
  table: Table,
  { staging }: TableContents,
): { bytes: number; findings: Graded<Severity>[] } {
  const idle = [...staging].filter(([, { lastWrite }]) => lastWrite < aws.now() - settings.stagingMaxIdleMs);
  const bytes = idle.reduce((sum, [, size]) => sum + size.bytes, 0);
  const folders = some(idle.map(([path]) => layoutOf(table).root.uriOf(path)));
  return { bytes, findings: graded("medium", folders && found.abandonedStaging({ ...folders, bytes })) };
}

/** A table with more days missing than present is not one that is written every day. */
export function gapFindings(calendar: Stretch[]): Graded<Severity>[] {
  const daysIn = (stretches: Stretch[]): number => stretches.reduce((sum, { days }) => sum + days, 0);
  const gaps = calendar.filter(({ state }) => state === "gap");
  const [first, count] = [gaps[0], daysIn(gaps)];
  return graded("low", first && count * 2 < daysIn(calendar) && found.gaps({ count, example: first.from }));
}

/** The partitions whose columns differ from the table's, by location: those that a repair would fix, and the others. */
export interface Drift {
  fixable: string[];
  lasting: { location: string; reason: Reason }[];
}

export async function readDrift({ aws, deadline }: Run, table: Table, registered: Registered): Promise<Drift> {
  const drift: Drift = { fixable: [], lasting: [] };
  for await (const { found } of eachDefinitions(aws, table, registered)) {
    for (const step of planColumns(table.definition, found.values())) {
      if (step.do === "note") drift.lasting.push(step);
      if (step.do === "update") drift.fixable.push(step.change?.location ?? "");
    }
    deadline.stopIfNear();
  }
  return drift;
}
