import type { Aws } from "../../aws/aws.js";
import { type PartitionEntry, partitionPages } from "../../aws/partition-scan.js";
import { getPartitions } from "../../aws/partitions.js";
import { getTable } from "../../aws/tables.js";
import { inParallel } from "../../core/concurrency.js";
import type { Reason } from "../../core/reason.js";
import { why as whyKept } from "../../deletion/reasons.js";
import { readFormatSigns } from "../../deletion/table-formats.js";
import { pageUnder } from "../../listing/root-pages.js";
import { Registered } from "../../partitions/registered.js";
import type { Rules } from "../../runner/rules.js";
import { rulesOf } from "../../runner/rules.js";
import type { Run } from "../../runner/run.js";
import type { Found } from "../../runner/selection.js";
import type { Layout, Placement } from "../../table/layout.js";
import {
  moreTelling,
  type Stray,
  whyAbovePartitions,
  whyEndInDoubt,
  whyNothingFits,
  whyTemplateDisagrees,
} from "../../table/misfits.js";
import { DISCOVER } from "../../table/properties.js";
import { fullName, type Table } from "../../table/table.js";
import { whyUndated } from "../../table/undated.js";
import { endOfSpan } from "../../table/value-time.js";
import { describeSettings, misspelledProperties, propertyProblems, settingsOf } from "../table-settings.js";
import { checkMoved } from "./check-moved.js";
import { type DoctorFinding, examine, fail, framed, ok, type Seen, warn } from "./finding.js";
import { PERIOD_IS_IDLE, PURGE_IS_IDLE, why } from "./reasons.js";

const SAMPLE = 100;
const MOST_NAMED = 20;

/** A table's properties, the right to read it, and whether its first keys and partitions fit what it says. */
export async function checkTable(run: Run, found: Found & { table: Table }): Promise<DoctorFinding[]> {
  const { table } = found;
  const subject = fullName(table);
  const rules = rulesOf(run.settings, table, found);
  const { skipped } = rules;
  if (skipped) return examine("table", subject, () => [warn(framed("It is skipped.", skipped), run.voice)]);
  const { layout } = table;
  const findings = [
    ...(await examine("table", subject, () => checkProperties(table, rules))),
    ...(await examine("table", subject, () => checkPlace(run, table))),
    ...(await examine("table", subject, () => checkSpelling(run, table))),
    ...(await examine("table", subject, () => checkPurge(run, table))),
    ...(await examine("table", subject, () => samplePartitions(run, table))),
    ...(layout ? await examine("table", subject, () => sampleKeys(run, layout)) : []),
    ...(layout ? await examine("table", subject, () => findLeftAbove(run, table, layout)) : []),
  ];
  if (findings.length > 0) return findings;
  return examine("table", subject, () => [ok(why.tableReadable(describeSettings(settingsOf(run.settings, table))))]);
}

function checkProperties(table: Table, { offTimer, offExpiry }: Rules): Seen[] {
  const { layoutError, properties } = table;
  const isError = (problem: Reason): boolean =>
    problem === layoutError ||
    problem === properties.deletionBlockedBy ||
    [...properties.bad.values()].includes(problem);
  const seen = propertyProblems(table).map((problem) => (isError(problem) ? fail : warn)(problem));
  if (table.stillReadByAthena) seen.push(warn(table.stillReadByAthena));
  if (offExpiry && !offTimer && !properties.deletionBlockedBy) seen.push(fail(offExpiry));
  const notOptedIn = properties.bad.has(DISCOVER) ? undefined : offTimer;
  const idle = properties.hasPeriod ? PERIOD_IS_IDLE : "Only a run that names it takes it.";
  return notOptedIn ? [...seen, warn(framed(idle, notOptedIn))] : seen;
}

function checkPlace({ settings: { state }, voice }: Run, table: Table): Seen[] {
  if (state && table.layout?.root.reachesInto(state)) return [fail(why.tableInsideState(state.uri))];
  const disagreement = whyTemplateDisagrees(table);
  return disagreement ? [warn(disagreement, voice)] : [];
}

async function checkSpelling({ aws }: Run, table: Table): Promise<Seen[]> {
  return misspelledProperties(table, (await getTable(aws, table))?.Parameters).map((reason) => warn(reason));
}

async function checkPurge({ aws, settings, references }: Run, table: Table): Promise<Seen[]> {
  const { layout, properties } = table;
  if (!layout || !properties.retention || !properties.purges) return [];
  const idle = (reason: Reason): Seen => warn(framed(PURGE_IS_IDLE, reason));
  if (!settings.purgeLocations.some((prefix) => layout.root.overlaps(prefix)))
    return [warn(why.purgeNotAllowed(whyKept.notAllowedHere("TABLEKEEPER_PURGE_LOCATIONS")))];
  if (layout.root.reachesInto(settings.state)) return [warn(why.purgeNotAllowed(whyKept.overlapsState()))];
  const signs = await readFormatSigns(aws, settings, table);
  const seen = signs.map((sign) =>
    sign.onlyWarns ? warn(whyKept.streamingSink(sign)) : idle(whyKept.ownedByFormat(sign)),
  );
  const found = await references.glance({ tablesOnly: true });
  const { gaps } = found;
  const other = layout.root.places
    .flatMap((place) => found.overlapping(place).filter(({ uri }) => place.uri.startsWith(uri)))
    .find((at) => fullName(at) !== fullName(table));
  if (other) seen.push(warn(why.purgeInsideOtherTable({ table: fullName(other), uri: other.uri })));
  if (gaps[0]) seen.push(warn(framed("Its purges will wait.", whyKept.referencesIncomplete(gaps[0]))));
  return seen;
}

async function samplePartitions(run: Run, table: Table): Promise<Seen[]> {
  const { aws } = run;
  let sample: PartitionEntry[] = [];
  for await (const page of partitionPages(aws, table, { MaxResults: SAMPLE })) {
    sample = (page.Partitions ?? []).map(({ Values = [], StorageDescriptor }) => ({
      values: Values,
      location: StorageDescriptor?.Location,
    }));
    if (sample.length > 0) break;
  }
  const first = sample[0]?.values;
  if (!first) return [];
  // Events and drops ask for partitions this way, which is a permission of its own.
  await getPartitions(aws, table, [first]);
  const moved = await checkMoved(run, table, sample);
  const timestamp = table.properties.retention?.timestamp;
  if (!timestamp || sample.some(({ values }) => endOfSpan(timestamp, values) !== undefined)) return moved;
  return [...moved, warn(framed("Its partitions read as no date.", whyUndated(timestamp, first)))];
}

async function firstKeys(aws: Aws, { root }: Layout, folder: string): Promise<string[]> {
  return (await pageUnder(aws, root, folder, { limit: SAMPLE })).objects.map(({ key }) => key);
}

const isPartition = ({ kind }: Placement): boolean => kind === "partition";

async function sampleKeys({ aws }: Run, layout: Layout): Promise<Seen[]> {
  const { root } = layout;
  const samples = await inParallel(root.scopes, 16, (scope) => firstKeys(aws, layout, scope));
  const placed = samples.flat().map((key) => layout.classify(key));
  if (placed.length === 0) return [warn(whyNothingFits(layout, undefined) ?? why.emptyLocation(root.uri))];
  const strays = placed.filter((placement) => placement.kind === "stray");
  const stray = strays.reduce<Stray | undefined>(moreTelling, undefined);
  // A full page without a partition may be only the strays that sort first.
  const fitsNothing = samples.every(({ length }) => length < SAMPLE) && !placed.some(isPartition);
  const reason = fitsNothing
    ? whyNothingFits(layout, stray)
    : stray && framed(`${root.uriOf(stray.path)}:`, stray.reason);
  return [reason, whyEndInDoubt(layout, samples.flat())].flatMap((found) => (found ? warn(found) : []));
}

/** Only a layout with more folders than `key=value` can have been corrected so. They may be anywhere, so all are read. */
async function findLeftAbove({ aws, voice }: Run, table: Table, layout: Layout): Promise<Seen[]> {
  if (layout.depth === table.keys.length && !layout.isTemplate) return [];
  const registered = await Registered.read(aws, table, layout, undefined);
  const seen: Seen[] = [];
  for (let index = 0; index < registered.size && seen.length < MOST_NAMED; index++) {
    const path = registered.pathOf(index) ?? "";
    if (!registered.isLeftOver(index)) continue;
    // With no real partition under it, it is only a custom location, and its files are its own.
    const hasFolders = async (): Promise<boolean> =>
      (await firstKeys(aws, layout, path)).some((key) => isPartition(layout.classify(key)));
    if (!registered.containsOthers(index) && !(await hasFolders())) continue;
    const { values, location } = registered.at(index);
    seen.push(warn(whyAbovePartitions(table, values, location), voice));
  }
  return seen;
}
