/**
 * `history`: what happened, and when. The entries come from the journal, from the holds and the policy's versions, and,
 * where the journal has gaps, from receipts and drop records.
 */

import { listFolders, listObjects, listPage } from "../../aws/listing.js";
import { inParallel } from "../../core/concurrency.js";
import { isoTime, type Moment } from "../../core/duration.js";
import { InputError } from "../../core/errors.js";
import type { Prefix } from "../../core/prefix.js";
import { type Reason, textOf } from "../../core/reason.js";
import type { Decoded } from "../../core/versioned-json.js";
import { HoldIndex } from "../../holds/matching.js";
import { describeScope } from "../../holds/reasons.js";
import type { Hold, ListedHold } from "../../holds/store.js";
import { endOf, listHolds, readHold, readRelease } from "../../holds/store.js";
import { prepareRule, ruleFor } from "../../policy/rule.js";
import type { StoredPolicy } from "../../policy/store.js";
import { policySchema } from "../../policy/store.js";
import { lookUp } from "../../runner/catalog.js";
import type { Run } from "../../runner/run.js";
import { surveyCatalog } from "../../runner/survey.js";
import { stateAddress, tableOfFolder } from "../../state/addresses.js";
import { damaged } from "../../state/stored.js";
import type { PartitionFilter } from "../../table/partition-filter.js";
import type { Scope } from "../../table/scope.js";
import { isGiven, isInScope } from "../../table/scope.js";
import { fullName, placesOf, type TableName } from "../../table/table.js";
import { matcherFor, whyUnfitting } from "../../table/value-search.js";
import { addJournal, addTable } from "./table-history.js";
import { Timeline, type TimelineEntry } from "./timeline.js";

export interface HistoryRequest extends Scope {
  since?: Moment;
  until?: Moment;
  /** Only what happened to partitions with these values, and the holds on their tables. */
  partition?: PartitionFilter;
}

export interface History {
  /** The entries, oldest first. They can be iterated more than once, and may be too many for an array. */
  entries: Iterable<TimelineEntry>;
  /** False if something could not be read. The warnings name it. */
  complete: boolean;
  warnings: string[];
}

const TABLES_AT_ONCE = 8;
/** The last time that a key of the journal can spell. */
const END_OF_TIME = Date.UTC(9999, 0);

export async function readHistory(run: Run, state: Prefix, request: HistoryRequest): Promise<History> {
  const { table, partition } = request;
  const timeline = await timelineFor(run, state, request);
  const found = table && (await timeline.tryTo(() => lookUp(run, table)));
  const tables = table ? [table] : (await tablesOnRecord(timeline)).filter((it) => isInScope(request, it));
  const badFilters: Reason[] = [];
  await inParallel(tables, TABLES_AT_ONCE, (each) =>
    timeline.tryTo(async () => {
      const now = partition && (await lookUp(run, each)).table;
      if (partition) timeline.filters.set(fullName(each), matcherFor(now, partition));
      badFilters.push(...[(now && whyUnfitting(now, partition)) ?? []].flat());
      await addTable(timeline, each);
    }),
  );
  // Changes that belong to no table, such as the removal of a scratch session, have a journal of their own.
  if (!isGiven(request) && !partition) await timeline.tryTo(() => addJournal(timeline, undefined));
  // A hold or a policy's rule may concern a table that has no history, so the catalog's tables in scope are read too.
  const survey =
    !table &&
    isGiven(request) &&
    (await timeline.tryTo(() => surveyCatalog(run, { ...request, wanted: () => true, beyond: "databases" })));
  const inCatalog = [found ?? [], survey ? survey.found : []].flat().flatMap((it) => it.table ?? []);
  const isOnTables = (hold: Hold): boolean => {
    const index = new HoldIndex([hold]);
    return (
      tables.some((it) => index.bearingOn(it, []).size > 0) ||
      inCatalog.some((it) => index.bearingOn(it, placesOf(it)).size > 0)
    );
  };
  await timeline.tryTo(() => addHolds(timeline, (hold) => !isGiven(request) || isOnTables(hold)));

  const isOnScope = ({ rules }: StoredPolicy): boolean => {
    if (!isGiven(request)) return true;
    const prepared = rules.map(prepareRule);
    return [...tables, ...inCatalog].some((it) => ruleFor(prepared, it));
  };
  if (!partition) await timeline.tryTo(() => addPolicies(timeline, isOnScope));
  const { gaps } = timeline;
  const entries = { [Symbol.iterator]: () => timeline.entries() };
  const isUnknown = table && found && !found.table && !namesAnyTable(entries);
  const hint = isUnknown ? [`The catalog has no table ${fullName(table)}. Check its name and the region.`] : [];
  // The filter on partitions is reported only if it fits none of the tables.
  if (badFilters.length > 0 && badFilters.length === tables.length) hint.push(textOf(badFilters[0] as Reason));
  return { entries, complete: gaps.length === 0, warnings: [...gaps, ...hint] };
}

function namesAnyTable(entries: Iterable<TimelineEntry>): boolean {
  for (const { table } of entries) if (table) return true;
  return false;
}

export async function timelineFor({ aws }: Run, state: Prefix, request: HistoryRequest): Promise<Timeline> {
  // This request gives AWS's time, and fails the command at once if the state location cannot be read at all.
  await listPage(aws, state, { limit: 1 });
  const timeOf = (moment: Moment): number =>
    Math.min(END_OF_TIME, Math.max(0, "at" in moment ? moment.at : aws.now() - moment.agoMs));
  const [since, until] = [timeOf(request.since ?? { at: 0 }), timeOf(request.until ?? { at: END_OF_TIME })];
  if (since < until) return new Timeline(aws, state, since, until);
  throw new InputError(
    `The span from ${isoTime(since)} to ${isoTime(until)} is empty. Make --until later than --since. A date means its start.`,
  );
}

/** The tables that have any history, whether or not the catalog still has them. */
export async function tablesOnRecord({ aws, state }: Timeline): Promise<TableName[]> {
  const folders = new Set<string>();
  for (const all of [stateAddress.allHistory, stateAddress.allReceipts, stateAddress.allRecords]) {
    for (const folder of await listFolders(aws, all(state))) folders.add(all(state).relative(folder).slice(0, -1));
  }
  return [...folders].map(tableOfFolder).filter((table) => table !== undefined);
}

type HoldFilter = (hold: Hold) => boolean;

/** Holds and their releases are never deleted, so they are their own history. */
export async function addHolds(timeline: Timeline, isWanted: HoldFilter): Promise<void> {
  const { aws, state } = timeline;
  // A hold's key encodes its terms only if they fit. Any other hold must be fetched to learn when it ends.
  const mayMatter = (listed: ListedHold): boolean =>
    !listed.terms ||
    [listed.placed.modified, endOf(listed, listed.terms.until, aws.now())].some((time) => timeline.spans(time));
  const holds = (await listHolds(aws, state)).filter(mayMatter);
  await inParallel(holds, 16, (listed) => timeline.tryTo(() => addHold(timeline, listed, isWanted)));
}

async function addHold(timeline: Timeline, listed: ListedHold, isWanted: HoldFilter): Promise<void> {
  const { aws, state } = timeline;
  const { id, placed, released } = listed;
  const opened = <Value>(key: string, found: Decoded<Value>): Value => {
    if (found.kind === "value") return found.value;
    throw damaged("hold", { bucket: state.bucket, key }, found, "Put back that object's previous version.");
  };
  const hold = opened(placed.key, await readHold(aws, state, listed));
  if (!isWanted(hold)) return;
  const { scope, until, reason, runId, actor } = hold;
  const { database, table: name, location } = scope;
  const about = {
    table: database && name ? fullName({ database, name }) : undefined,
    location,
    hold: id,
    scope: describeScope(scope) + (until === undefined ? "" : ` until ${isoTime(until)}`),
    source: "hold" as const,
  };
  timeline.add({ at: placed.modified, action: "held", ...about, rule: reason, runId, actor });

  const at = endOf(listed, until, aws.now());
  if (!timeline.spans(at)) return;
  if (released?.modified !== at)
    return timeline.add({ at, action: "released", ...about, rule: "The hold reached its end time." });
  const release = opened(released.key, await readRelease(aws, state, released));
  timeline.add({ at, action: "released", ...about, rule: release.reason, runId: release.runId, actor: release.actor });
}

/** Adds the policy's versions. A version that removes a rule concerns that rule's tables too. */
async function addPolicies(timeline: Timeline, bears: (policy: StoredPolicy) => boolean): Promise<void> {
  const versions = new Map<number, StoredPolicy>();
  for await (const page of listObjects(timeline.aws, stateAddress.allPolicies(timeline.state)))
    await inParallel(page, 16, ({ key }) =>
      timeline.open("policy", key, policySchema, (it) => versions.set(it.number, it)),
    );
  for (const { number, at, actor, id: runId, rules } of versions.values()) {
    if (![versions.get(number), versions.get(number - 1)].some((it) => it && bears(it))) continue;
    const scope = `version ${number}: ${rules.map(({ name }) => name).join(", ") || "no rules"}`;
    timeline.add({ at, action: "policyApplied", scope, actor, runId, source: "policy" });
  }
}
