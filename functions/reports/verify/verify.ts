/**
 * `verify`: checks whether anything older than the period is still there. The catalog, the objects and their old
 * versions are each read afresh, and judged by retention's own rule. Nothing is written, and nothing that tablekeeper
 * has stored is taken as proof.
 */

import { readCircumstances } from "../../assess/circumstances.js";
import { describeRule } from "../../assess/expiry.js";
import { readExpiryRule } from "../../assess/keep-newest.js";
import type { Rules, TableRules } from "../../assess/rules.js";
import { attributionOf, expectsManagement } from "../../assess/rules.js";
import { keepsVersions } from "../../aws/objects.js";
import { listOldVersions } from "../../aws/versions.js";
import { inParallel } from "../../core/concurrency.js";
import { isoTime } from "../../core/duration.js";
import { InputError } from "../../core/errors.js";
import { type Finding, findingOf } from "../../core/finding.js";
import type { Address } from "../../core/prefix.js";
import { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import { ERASURE_RULE } from "../../drop-records/record.js";
import { DropRecords } from "../../drop-records/store.js";
import { hasData } from "../../listing/location-kind.js";
import { why as whyRuled } from "../../policy/reasons.js";
import { FOREVER } from "../../policy/rule.js";
import { hasTable, lookUp } from "../../runner/catalog.js";
import type { Run } from "../../runner/run.js";
import { stateAddress } from "../../state/addresses.js";
import { readLastRun } from "../../state/last-run.js";
import { periodStart } from "../../table/period.js";
import { PERIOD } from "../../table/properties.js";
import { Root } from "../../table/root.js";
import type { Scope } from "../../table/scope.js";
import { isGiven } from "../../table/scope.js";
import type { TableName } from "../../table/table.js";
import { fullName, isWithoutData, type Table } from "../../table/table.js";
import { BucketRules } from "../bucket-rules.js";
import { whyManagementLapsed } from "../lapses.js";
import type { Traces } from "../select-tables.js";
import { selectTables } from "../select-tables.js";
import { TableView } from "../table-view.js";
import { readExpired } from "./expired-data.js";
import { Inspection, type Standard } from "./inspection.js";
import { Ledger, type TableVerdict } from "./ledger.js";
import { checkVersions } from "./old-versions.js";
import { nearestIn, Owners } from "./owners.js";
import { why } from "./reasons.js";
import type { Owner } from "./walk-objects.js";
import { isData, walkObjects } from "./walk-objects.js";

export interface VerifyRequest extends Scope {
  /** In place of each table's own period. */
  olderThanMs?: number;
}

export interface Verification {
  at: string;
  /** True if something was checked, nothing is overdue, and nothing was left unchecked. */
  passed: boolean;
  tables: TableVerdict[];
  warnings: Finding[];
}

/** Each table's partitions are kept in memory, as in a job. */
const TABLES_AT_ONCE = 2;
const PLACES_AT_ONCE = 16;

export async function verify(run: Run, request: VerifyRequest): Promise<Verification> {
  const { olderThanMs } = request;
  const isJudged = (rules: TableRules): boolean =>
    rules.table.properties.hasPeriod ||
    rules.policyRule?.retain !== undefined ||
    rules.uncovered !== undefined ||
    (olderThanMs !== undefined && expectsManagement(rules));
  const hadRetention = (name: TableName, { hasRecords, jobsSince }: Traces): boolean =>
    hasRecords(name) || jobsSince(name, 0).includes("expire");
  // Even by default, tables of every type are checked, since a period is a promise whether or not a job takes the
  // table.
  const selected = await selectTables(
    run,
    { ...request, beyond: isGiven(request) ? "databases" : "types" },
    (rules, traces) => isGiven(request) || isJudged(rules) || hadRetention(rules.name, traces),
  );
  const at = isoTime(run.aws.now());
  const checked = await inParallel(selected.tables, TABLES_AT_ONCE, async ({ name }) => {
    const ledger = new Ledger(fullName(name), run.voice);
    // An earlier table of this name may have left expired data.
    const hasRecords = selected.traces.hasRecords(name);
    await ledger.tryUntilStopped(async () => {
      run.deadline.stopIfNear();
      const rules = await lookUp(run, name);
      // A pattern or a policy's rule can match views and empty tables, which are excused. A table that the user named
      // alone, or that has drop records, is never excused as empty.
      const mayBeEmpty = (isGiven(request) || rules.policyRule !== undefined) && !request.table && !hasRecords;
      ledger.attribution = attributionOf(rules);
      if (rules.isHidden) ledger.add("unchecked", rules.skipped as Reason);
      else if (!isGiven(request) && hasTable(rules) && !isJudged(rules))
        await enterLapsed(run, rules, ledger, hasRecords);
      else await verifyTable(run, rules, ledger, { olderThanMs, mayBeEmpty });
    });
    return ledger.verdict();
  });
  const unread = selected.unread.flatMap(({ table, reason, hasFailed }) => {
    const ledger = new Ledger(table, run.voice);
    ledger.add(hasFailed ? "unchecked" : "excused", reason);
    return hasFailed || isGiven(request) ? ledger.verdict() : [];
  });
  const tables = [...checked, ...unread].sort((a, b) => (a.table < b.table ? -1 : 1));
  const isAnyChecked = !checked.every(isOnlyNamed) || unread.some(({ unchecked }) => unchecked > 0);
  const policy = await run.policies.current();
  const warnings = [
    "unknown" in policy && policy.unknown,
    !run.settings.state && why.stateUnknown(),
    !isAnyChecked && why.nothingToVerify(),
  ];
  return {
    at,
    passed: isAnyChecked && "known" in policy && tables.every(({ findings }) => findings.length === 0),
    tables,
    warnings: warnings.flatMap((reason) => (reason ? findingOf(reason) : [])),
  };
}

/** Whether the verdict only names the table, because the table had no data or no period to check. */
export function isOnlyNamed({ excused: [first] }: TableVerdict): boolean {
  return first?.code === "holdsNoData" || first?.code === "retentionEnded";
}

/**
 * Names a table that had a period and has none now. That fails the check, unless the owner seems to have intended it.
 */
async function enterLapsed(run: Run, rules: TableRules, ledger: Ledger, hasRecords: boolean): Promise<void> {
  const last = await readLastRun(run.aws, stateAddress.lastRun(run.settings.state as Prefix, "discover", rules.name));
  const isForgotten = hasRecords && rules.table.properties.discover !== false && (await hasExpired(run, rules.name));
  const fault = whyManagementLapsed(rules, last) ?? (isForgotten ? why.expiredWithoutPeriod() : undefined);
  ledger.add(fault ? "unchecked" : "excused", fault ?? why.retentionEnded());
}

/** Whether any of a table's drop records is of an expiry. A table needs no period to have erasures. */
async function hasExpired({ aws, settings }: Run, name: TableName): Promise<boolean> {
  const records = new DropRecords(settings.state, name);
  for await (const { id } of records.inOrder(aws)) {
    const stored = await records.read(aws, id);
    if (stored && !stored.record.rule.startsWith(ERASURE_RULE)) return true;
  }
  return false;
}

async function verifyTable(
  run: Run,
  rules: Rules,
  ledger: Ledger,
  { olderThanMs, mayBeEmpty }: { olderThanMs?: number; mayBeEmpty: boolean },
): Promise<void> {
  const whyEmpty = rules.table && mayBeEmpty && (await whyNoData(run, rules.table));
  if (whyEmpty) return ledger.add("excused", why.holdsNoData(whyEmpty));
  if (rules.policyRule?.retain === FOREVER && olderThanMs === undefined && rules.table)
    return ledger.add("excused", whyRuled.retainedForever(rules.policyRule.name));
  const standard = hasTable(rules) ? await readStandard(run, rules, ledger, olderThanMs) : undefined;
  const around = standard?.view.around ?? (await readCircumstances(run, rules));
  const { holds } = around;
  const inspection = new Inspection(run, rules, ledger, around, standard);
  // Asking about no table and no location gives a reason only during a pause, or if the holds cannot be read.
  const everything = holds({}).reason;
  if (everything && everything.code !== "paused") ledger.add("unchecked", everything);
  if (standard) checkCatalog(inspection, standard);

  const expired = (await ledger.tryTo(() => readExpired(inspection))) ?? new Map<string, Owner>();
  const owners = standard && new Owners(inspection, standard);
  const ownerOf = (object: Address): Owner | undefined => {
    const ofRecord = nearestIn(expired, Prefix.bucket(object.bucket).child(object.key));
    return inspection.unlessHeld(owners ? owners.of(object, ofRecord) : ofRecord, object);
  };
  const { places } = Root.across([...(owners?.places ?? []), ...[...expired.values()].map(({ folder }) => folder)], "");
  await inParallel(places, PLACES_AT_ONCE, (place) => ledger.tryTo(() => walkObjects(run.aws, place, ownerOf)));
  owners?.enterSpared();

  const buckets = new BucketRules(run.aws);
  const skippedBuckets = new Set<string>();
  for (const place of places) {
    if (skippedBuckets.has(place.bucket)) continue;
    const versionRules = await ledger.tryTo(() => buckets.versionRulesOf(place));
    if (versionRules) await ledger.tryTo(() => checkVersions(inspection, place, versionRules, { expired, owners }));
    else skippedBuckets.add(place.bucket);
  }
}
/** Why a table has no data to check: it is a view or a link, or it is unpartitioned and empty. */
export async function whyNoData({ aws }: Run, table: Table): Promise<Reason | undefined> {
  const { foreign, unmanaged, location } = table;
  if (foreign) return isWithoutData(table) ? foreign : undefined;
  // Partitions, and the files of a table format, may lie anywhere.
  if (!location || unmanaged?.code !== "unpartitioned") return undefined;
  if (await hasData(aws, location)) return undefined;
  if (await keepsVersions(aws, location))
    for await (const page of listOldVersions(aws, location)) if (page.some(isData)) return undefined;
  return unmanaged;
}

/** Works out what counts as old in a table. Throws if the table cannot be judged. */
async function readStandard(run: Run, rules: TableRules, ledger: Ledger, olderThanMs?: number): Promise<Standard> {
  const { table } = rules;
  const { retention: own, timestamp, keepNewest, deletionBlockedBy, bad } = table.properties;
  // A policy's rule is what was promised, even where the table's own properties keep data longer.
  const promised = own?.rule ? { ...own, also: undefined, keepNewest: own.ruleKeepsNewest ?? 0 } : own;
  const retention = olderThanMs ? { periodMs: olderThanMs, timestamp, keepNewest } : promised;
  const unclear = table.unmanaged ?? deletionBlockedBy;
  if (unclear || !retention) throw new InputError(unclear ?? bad.get(PERIOD) ?? rules.uncovered ?? why.noPeriod());
  ledger.rule = `${olderThanMs ? "as if " : ""}${describeRule(retention)}`;
  const warn = (reason: Reason): void => ledger.add("unchecked", reason);
  // If `verify` judges by the same retention as the jobs, the view's expiry rule is reused. Otherwise a second rule is
  // read below, and only that rule's warnings count.
  const isAsJobs = retention.also === own?.also && retention.keepNewest === own?.keepNewest && !olderThanMs;
  const view = await TableView.open(run, rules, isAsJobs ? warn : undefined);
  const { layout, registered, around } = view;
  if (layout.gap) warn(layout.gap);
  const rule =
    (isAsJobs && around.rule) || (await readExpiryRule(run.aws, { ...table.properties, retention }, registered, warn));
  return { view, table, layout, registered, retention, rule, cutoff: periodStart(retention, around.now) };
}

function checkCatalog(inspection: Inspection, { table, registered, rule, view }: Standard): void {
  for (const partition of registered) {
    const verdict = rule(partition);
    if (verdict === "undated") inspection.ledger.add("unchecked", why.undatedPartitions(), partition.location);
    if (verdict !== "expired") continue;
    const force = view.around.refusal !== undefined;
    inspection.enter(why.overduePartitions({ table, obstacle: inspection.obstacleTo(partition), force }), partition);
  }
}
