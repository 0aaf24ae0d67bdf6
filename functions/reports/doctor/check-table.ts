import type { TableRules } from "../../assess/rules.js";
import { policyProblems } from "../../assess/rules.js";
import type { Aws } from "../../aws/aws.js";
import { containsAnything } from "../../aws/listing.js";
import { type PartitionEntry, partitionPages } from "../../aws/partition-scan.js";
import { getPartitions } from "../../aws/partitions.js";
import { inParallel } from "../../core/concurrency.js";
import { DAY, MINUTE } from "../../core/duration.js";
import { graded } from "../../core/finding.js";
import { Prefix } from "../../core/prefix.js";
import { DOLLARS_PER_LIST } from "../../core/prices.js";
import type { Reason } from "../../core/reason.js";
import { framed } from "../../core/reason.js";
import { why as whyKept } from "../../deletion/reasons.js";
import { readFormatSigns } from "../../deletion/table-formats.js";
import { pageUnder } from "../../listing/root-pages.js";
import { findLeftBehind } from "../../partitions/moved.js";
import { Registered } from "../../partitions/registered.js";
import { why as whyUnread } from "../../references/reasons.js";
import type { Run } from "../../runner/run.js";
import { stateAddress } from "../../state/addresses.js";
import { readLastRun } from "../../state/last-run.js";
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
import { misspelledProperties, propertyProblems } from "../../table/property-problems.js";
import { fullName, payloadFor, type Table } from "../../table/table.js";
import { whyUndated } from "../../table/undated.js";
import { endOfSpan } from "../../table/value-time.js";
import type { BucketRules } from "../bucket-rules.js";
import { describeSettings, settingsOf } from "../table-settings.js";
import { type CheckResult, type DoctorFinding, fail, ok, runCheck, untried, warn } from "./finding.js";
import { PERIOD_IS_IDLE, PURGE_IS_IDLE, why } from "./reasons.js";

/** How many partitions, and how many keys of a folder, are read as a sample. */
const SAMPLE = 100;
const MOST_NAMED = 20;
const DEFAULT_TIMER = 5 * MINUTE;

/** A table's properties, the right to read it, and whether its first keys and partitions fit what it says. */
export async function checkTable(run: Run, rules: TableRules, buckets: BucketRules): Promise<DoctorFinding[]> {
  const { table, skipped } = rules;
  const check = (look: () => CheckResult[] | Promise<CheckResult[]>): Promise<DoctorFinding[]> =>
    runCheck("table", fullName(table), look, { voice: run.voice });
  if (skipped) return check(() => [warn(rules.uncovered ?? framed("The table is skipped.", skipped))]);
  const { layout } = table;
  const findings = [
    ...(await check(() => [...checkRules(rules), ...policyProblems(rules).map(warn)])),
    ...(await check(() => checkPurge(run, rules))),
    ...(await check(async () =>
      (await buckets.conflictsOf(rules)).map(({ grade, reason }) => (grade === "unknown" ? untried : warn)(reason)),
    )),
    ...(await check(() => checkCostOfLooks(run, rules))),
    ...(await check(() => samplePartitions(run, table))),
    ...(layout ? await check(() => sampleKeys(run, layout)) : []),
    ...(layout ? await check(() => findLeftAbove(run, table, layout)) : []),
  ];
  return findings.length > 0 ? findings : check(() => [ok(why.tableReadable(describeSettings(settingsOf(rules))))]);
}

function checkRules({ table, discovery, retention, periodIdle, settings: { state } }: TableRules): CheckResult[] {
  const { layoutError, properties } = table;
  const isError = (problem: Reason): boolean =>
    problem === layoutError ||
    problem === properties.deletionBlockedBy ||
    [...properties.bad.values()].includes(problem);
  const idle = properties.hasPeriod ? PERIOD_IS_IDLE : "The timers skip this table.";
  return [
    ...propertyProblems(table).map((problem) => (isError(problem) ? fail : warn)(problem)),
    ...graded("warn", table.stillReadByAthena),
    ...graded(periodIdle ? "warn" : "fail", discovery.on && properties.retention && (periodIdle ?? retention.off)),
    ...graded("warn", discovery.off && !properties.bad.has(DISCOVER) && framed(idle, discovery.off)),
    ...graded("fail", state && table.layout?.root.reachesInto(state) && why.tableInsideState(state.uri)),
    ...graded("warn", whyTemplateDisagrees(table), ...misspelledProperties(table)),
  ];
}

/** For a table that asks for a purge, warns of whatever would keep some or all of its expired data. */
async function checkPurge({ aws, settings, references }: Run, { table, purge }: TableRules): Promise<CheckResult[]> {
  const { layout, properties } = table;
  if (!layout || !properties.retention || !properties.purges) return [];
  if (purge.off) return [warn(why.purgeNotAllowed(purge.off))];
  const idle = (reason: Reason): CheckResult => warn(framed(PURGE_IS_IDLE, reason));
  const signs = await readFormatSigns(aws, settings, table);
  const seen = signs.map((sign) =>
    sign.onlyWarns ? warn(whyKept.streamingSink(sign)) : idle(whyKept.ownedByFormat(sign)),
  );
  const { places } = layout.root;
  const place = places.find((it) => !settings.purgeLocations.some((prefix) => prefix.contains(it)))?.uri;
  if (place)
    seen.push(warn(why.purgePartlyKept(whyKept.notAllowedHere({ setting: "TABLEKEEPER_PURGE_LOCATIONS", place }))));
  const found = await references.bestEffortScan({ tablesOnly: true });
  const { gaps } = found;
  const others = places.flatMap((it) => found.overlapping(it)).filter((at) => fullName(at) !== fullName(table));
  // `around` is another table whose location contains this table. `reference` is another table that lies at the folder
  // of one partition.
  const around = others.find(({ uri }) => places.some((it) => it.uri.startsWith(uri)));
  const reference = others.find(({ uri }) => layout.partitionAt(Prefix.parse(uri)));
  if (around) seen.push(warn(why.purgeInsideOtherTable({ table: fullName(around), uri: around.uri })));
  else if (reference) seen.push(warn(why.purgePartlyKept(whyKept.referenced({ reference, kind: "purge" }))));
  if (gaps[0]) seen.push(warn(framed("The table's purges will wait.", whyUnread.referencesIncomplete(gaps[0]))));
  return seen;
}

/**
 * Warns if discovery's listings of the table cost over a dollar a month. A look is one whole listing of the table's
 * folders. The timer's schedule is not known here, so the default is assumed.
 */
async function checkCostOfLooks(
  { aws, settings: { state } }: Run,
  { table, discovery }: TableRules,
): Promise<CheckResult[]> {
  if (!state || !discovery.on) return [];
  const lastRun = await readLastRun(aws, stateAddress.lastRun(state, "discover", table));
  const lists = lastRun?.look?.lists ?? 0;
  const everyMs = Math.max(DEFAULT_TIMER, table.properties.frequencyMs ?? 0);
  const dollars = lists * DOLLARS_PER_LIST * ((30 * DAY) / everyMs);
  return graded("warn", dollars > 1 && why.looksAreDear({ lists, everyMs, dollars }));
}

async function samplePartitions(run: Run, table: Table): Promise<CheckResult[]> {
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
  // Only the permission is tested here. Events and drops ask for partitions by value, which needs a right of its own.
  await getPartitions(aws, table, [first]);
  const moved = await checkMoved(run, table, sample);
  const timestamp = table.properties.retention?.timestamp;
  if (!timestamp || sample.some(({ values }) => endOfSpan(timestamp, values) !== undefined)) return moved;
  return [...moved, warn(framed("The table's partitions cannot be read as dates.", whyUndated(timestamp, first)))];
}

async function checkMoved({ aws }: Run, table: Table, sample: PartitionEntry[]): Promise<CheckResult[]> {
  const { layout } = table;
  if (!layout) return [];
  const registered = new Registered(layout);
  for (const entry of sample) registered.add(entry);
  const [first] = await findLeftBehind(layout, registered, async ({ values }, path) => {
    const copies = path ? [path] : layout.usualPathsOf(values);
    return (await inParallel(copies, 1, (copy) => containsAnything(aws, layout.root.child(copy)))).includes(true);
  });
  const payload = payloadFor(table, { relocate: true });
  return graded("warn", first && why.moved({ from: first.from, to: layout.root.uri, payload }));
}

async function firstKeys(aws: Aws, { root }: Layout, folder: string): Promise<string[]> {
  return (await pageUnder(aws, root, folder, { limit: SAMPLE })).objects.map(({ key }) => key);
}

const isPartition = ({ kind }: Placement): boolean => kind === "partition";

async function sampleKeys({ aws }: Run, layout: Layout): Promise<CheckResult[]> {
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

/**
 * Finds partitions that an earlier layout left above the real ones. They can be anywhere, so all partitions are read.
 */
async function findLeftAbove({ aws }: Run, table: Table, layout: Layout): Promise<CheckResult[]> {
  if (layout.depth === table.keys.length && !layout.isTemplate) return [];
  const registered = await Registered.read(aws, table, layout, undefined);
  const seen: CheckResult[] = [];
  for (let index = 0; index < registered.size && seen.length < MOST_NAMED; index++) {
    const path = registered.pathOf(index) ?? "";
    if (!registered.isLeftOver(index)) continue;
    // Without a real partition under it, this is only a custom location, and its files are its own.
    const hasFolders = async (): Promise<boolean> =>
      (await firstKeys(aws, layout, path)).some((key) => isPartition(layout.classify(key)));
    if (!registered.containsOthers(index) && !(await hasFolders())) continue;
    const { values, location } = registered.at(index);
    seen.push(warn(whyAbovePartitions(table, values, location)));
  }
  return seen;
}
