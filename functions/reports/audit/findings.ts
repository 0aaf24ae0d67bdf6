/** Turns what the audit has seen of a table's partitions and files into findings, each with a severity. */
import { whyDropsRefused } from "../../assess/assess.js";
import { why as whyNot } from "../../assess/reasons.js";
import type { TableRules } from "../../assess/rules.js";
import { AwsError } from "../../aws/aws-error.js";
import { listObjects } from "../../aws/listing.js";
import type { Graded } from "../../core/finding.js";
import { graded } from "../../core/finding.js";
import { compareKeys, firstKey } from "../../core/key-order.js";
import { Prefix } from "../../core/prefix.js";
import type { Invocation, Reason } from "../../core/reason.js";
import type { TableContents } from "../../jobs/adopt/contents.js";
import type { Examination } from "../../jobs/adopt/examination.js";
import { templateFinding } from "../../jobs/adopt/examination.js";
import { Volume } from "../../jobs/adopt/volume.js";
import { planColumns } from "../../jobs/discovery/plan-repair.js";
import { eachDefinitions } from "../../partitions/definitions.js";
import { findLeftBehind } from "../../partitions/moved.js";
import type { Registered } from "../../partitions/registered.js";
import type { Run } from "../../runner/run.js";
import type { PartitionDirectory } from "../../table/layout.js";
import { parameter } from "../../table/parameters.js";
import { layoutOf, payloadFor, type Table } from "../../table/table.js";
import { found, type Some } from "./reasons.js";
import type { Rhythm } from "./rhythm.js";

/**
 * `high` means that queries get wrong answers, data is at risk, or the audit could not tell. `medium` means that money
 * is wasted or a job is held up. `low` is only worth knowing.
 */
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
  const folders = (directories: PartitionDirectory[]): Some | undefined => {
    const sumOf = (field: "bytes" | "monthlySaving"): number =>
      directories.reduce((sum, { path }) => sum + contents.folders.get(path)[field], 0);
    const first = some(directories.map(({ path }) => path));
    return (
      first && {
        ...first,
        example: root.uriOf(first.example),
        bytes: sumOf("bytes"),
        monthlyCost: sumOf("monthlySaving"),
      }
    );
  };
  // A partition that a move of the table left behind is reported as moved, so its new folder is not reported again as a
  // duplicate.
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
  const withoutData: string[] = [];
  for (const [path, { isRegistered, isOccupied, hasData }] of contents.folders)
    if (isRegistered && isOccupied && !hasData) withoutData.push(root.uriOf(path));
  const hollow = some(withoutData);
  const [firstTaken] = comparison.taken.toSorted((a, b) => compareKeys(a.directory.path, b.directory.path));
  const taken = firstTaken && folders(comparison.taken.map(({ directory }) => directory));
  // Strays get no finding of their own if a template, or a folder that is nested too deep, explains them.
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
  const monthlyCost = idle.reduce((sum, [, size]) => sum + size.monthlyCost, 0);
  return { bytes, findings: graded("medium", folders && found.abandonedStaging({ ...folders, bytes, monthlyCost })) };
}

export function rhythmFindings({ table, isOptedIn }: TableRules, rhythm: Rhythm | undefined): Graded<Severity>[] {
  if (!rhythm) return [];
  const { unit, gaps, stoppedAfter } = rhythm;
  const count = gaps.reduce((sum, gap) => sum + gap.count, 0);
  const noun = rhythm.step === 1 ? unit : "partition";
  // A table that nobody has asked to keep up may be finished on purpose.
  const grade = isOptedIn || table.properties.freshnessMs ? "medium" : "low";
  return [
    ...graded(grade, stoppedAfter !== undefined && found.stopped({ ...rhythm, last: stoppedAfter })),
    ...graded("low", gaps[0] && found.gaps({ count, noun, example: gaps[0].from })),
  ];
}

/**
 * Small files are reported only if they reach both numbers. `inEachFolder` is an average over the partitions' folders.
 */
const MANY_SMALL_FILES = { inAll: 1000, inEachFolder: 10 };

/** What Athena does not read, or reads at a needless price. The example in `archivedOutside` is a whole URI. */
export function fileFindings(
  table: Table,
  { unprojected, archived, small, homeCount }: TableContents,
  archivedOutside = new Volume(),
): Graded<Severity>[] {
  const { root } = layoutOf(table);
  const files = ({ objects: count, bytes, example }: Volume): Some | undefined =>
    count > 0 ? { count, bytes, example: root.uriOf(example) } : undefined;
  const [outside, crumbs] = [files(unprojected.size), files(small)];
  const frozen = archived.objects + archivedOutside.objects > 0 && {
    count: archived.objects + archivedOutside.objects,
    bytes: archived.bytes + archivedOutside.bytes,
    example: files(archived)?.example ?? archivedOutside.example,
  };
  const areMany = small.objects >= Math.max(MANY_SMALL_FILES.inAll, MANY_SMALL_FILES.inEachFolder * homeCount);
  return [
    ...graded("high", outside && found.outsideProjection({ ...outside, keys: [...unprojected.keys].sort() })),
    ...graded("high", frozen && found.archived(frozen)),
    ...graded("low", areMany && crumbs && found.smallFiles(crumbs)),
  ];
}

/** Spark reads a table from its serde's `path`, and Athena from its location. */
export async function otherPathFindings({ aws }: Run, table: Table): Promise<Graded<Severity>[]> {
  const text = parameter(table.descriptor.SerdeInfo?.Parameters ?? {}, "path");
  const path = Prefix.parse(text);
  if (!text || !table.location || path?.uri === table.location.uri) return [];
  if (!path) return graded("medium", found.otherPath({ path: text, location: table.location.uri, size: undefined }));
  let size: Volume | undefined = new Volume();
  try {
    for await (const page of listObjects(aws, path)) for (const object of page) size.add(object);
  } catch (error) {
    if (!(error instanceof AwsError)) throw error;
    if (error.code !== "NoSuchBucket") size = undefined;
  }
  return graded(
    size?.objects ? "high" : "medium",
    found.otherPath({ path: path.uri, location: table.location.uri, size }),
  );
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
