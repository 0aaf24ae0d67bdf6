/**
 * Is anything older than the period still there? The catalog, the objects and their old versions are each read afresh
 * and judged by retention's own rule. Nothing is written, and nothing that tablekeeper stored is taken as proof.
 */

import { containsAnything } from "../../aws/listing.js";
import { keepsVersions } from "../../aws/objects.js";
import { getTable } from "../../aws/tables.js";
import { listOldVersions } from "../../aws/versions.js";
import { inParallel } from "../../core/concurrency.js";
import { describeDuration, isoTime } from "../../core/duration.js";
import { InputError } from "../../core/errors.js";
import { type Finding, findingOf } from "../../core/finding.js";
import type { Address } from "../../core/prefix.js";
import { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import type { TableEntry } from "../../core/report.js";
import { TABLE_TYPES } from "../../core/settings.js";
import { DropRecords, tablesWithRecords } from "../../drop-records/store.js";
import { type Aged, describeRule, expiryRule } from "../../jobs/retention/expiry.js";
import { readExpiryRule } from "../../jobs/retention/keep-newest.js";
import { hasData } from "../../listing/location-kind.js";
import { whyMassDrop } from "../../partitions/mass-drop-guard.js";
import { Registered } from "../../partitions/registered.js";
import { rulesOf } from "../../runner/rules.js";
import type { Run } from "../../runner/run.js";
import type { Scope } from "../../runner/scope.js";
import { isGiven, isInScope } from "../../runner/scope.js";
import {
  type Found,
  layoutOf,
  lookUp,
  lookUpKnown,
  surveyCatalog,
  whyOutsidePatterns,
} from "../../runner/selection.js";
import { unconfined } from "../../runner/survey.js";
import { overridden } from "../../table/parameters.js";
import { PERIOD, type Retention } from "../../table/properties.js";
import { Root } from "../../table/root.js";
import { describeTable, fullName, type Table, type TableName } from "../../table/table.js";
import { expectsManagement } from "../table-settings.js";
import { readExpired } from "./expired-data.js";
import { Inspection, type Standard } from "./inspection.js";
import { Ledger, type TableVerdict } from "./ledger.js";
import { checkVersions, readBucketRules } from "./old-versions.js";
import { nearestIn, Owners } from "./owners.js";
import { why } from "./reasons.js";
import type { Owner } from "./walk.js";
import { isData, walk } from "./walk.js";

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

/** Each holds its partitions in memory, as a job does. */
const TABLES_AT_ONCE = 2;
const PLACES_AT_ONCE = 16;

export async function verify(run: Run, request: VerifyRequest): Promise<Verification> {
  const { names, unread } = await select(run, request);
  const at = isoTime(run.aws.now());
  const checked = await inParallel(names, TABLES_AT_ONCE, async (name) => {
    run.deadline.stopIfNear();
    const ledger = new Ledger(fullName(name), run.voice);
    await ledger.tryTo(() => verifyTable(run, name, ledger, request));
    return ledger.verdict();
  });
  const tables = [...checked, ...unread].sort((a, b) => (a.table < b.table ? -1 : 1));
  const isAnyChecked =
    checked.some(({ excused }) => excused[0]?.code !== "holdsNoData") || unread.some(({ unchecked }) => unchecked > 0);
  const warnings = [!run.settings.state && why.stateUnknown(), !isAnyChecked && why.nothingToVerify()];
  return {
    at,
    passed: isAnyChecked && tables.every(({ findings }) => findings.length === 0),
    tables,
    warnings: warnings.flatMap((reason) => (reason ? findingOf(reason) : [])),
  };
}

/** Every table in the scope, or by default every table with a period, opted in or not. Also those that left the catalog with expired data on record. */
async function select(run: Run, request: VerifyRequest): Promise<{ names: TableName[]; unread: TableVerdict[] }> {
  const { aws, settings } = run;
  const { table: named, olderThanMs } = request;
  if (named) {
    await lookUpKnown(run, named);
    return { names: [named], unread: [] };
  }
  const seen = new Set<string>();
  // A period on a table of a type that no job takes is a promise too.
  const anyType = { ...run, settings: { ...settings, tableTypes: TABLE_TYPES } };
  const survey = await surveyCatalog(isGiven(request) ? unconfined(run) : anyType, request, (table) => {
    seen.add(fullName(table));
    return (
      isGiven(request) ||
      table.properties.hasPeriod ||
      (olderThanMs !== undefined && expectsManagement(settings, table))
    );
  });
  const unread = survey.unread.filter(({ outcome }) => outcome === "failed");
  const names: TableName[] = survey.found.map(({ table: { database, name } }) => ({ database, name }));
  for (const name of await tablesWithRecords(aws, settings.state)) {
    const isUnread = unread.some(({ table }) => table === fullName({ ...name, name: "*" }));
    const isWanted = isGiven(request) ? isInScope(request, name) : !whyOutsidePatterns(settings, name);
    if (isWanted && !isUnread && !seen.has(fullName(name))) names.push(name);
  }
  const verdictOn = ({ table, outcome, code = "", reason = "" }: TableEntry): TableVerdict => {
    const ledger = new Ledger(table, run.voice);
    ledger.add(outcome === "failed" ? "unchecked" : "excused", {
      code,
      evidence: reason,
      wording: () => ({ cause: reason }),
    });
    return ledger.verdict();
  };
  return { names, unread: (isGiven(request) ? survey.unread : unread).map(verdictOn) };
}

async function verifyTable(run: Run, name: TableName, ledger: Ledger, request: VerifyRequest): Promise<void> {
  const { table, offLimits } = await lookUp(run, name);
  const whyEmpty = table && isGiven(request) && !request.table && (await whyNoData(run, table));
  if (whyEmpty) return ledger.add("excused", why.holdsNoData(whyEmpty));
  const standard = table && (await readStandard(run, { table, offLimits }, ledger, request.olderThanMs));
  const holds = await run.holds.current(name);
  const inspection = new Inspection(run, name, ledger, holds, standard);
  // With no subject, only a pause or a doubt about all holds answers.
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
  await inParallel(places, PLACES_AT_ONCE, (place) => ledger.tryTo(() => walk(run.aws, place, ownerOf)));
  owners?.enterSpared();

  const rules = new Map<string, Awaited<ReturnType<typeof readBucketRules>>>();
  for (const place of places) {
    if (!rules.has(place.bucket)) rules.set(place.bucket, await ledger.tryTo(() => readBucketRules(run.aws, place)));
    const ofBucket = rules.get(place.bucket);
    if (ofBucket) await ledger.tryTo(() => checkVersions(inspection, place, ofBucket, { expired, owners }));
  }
}

/** A table that cannot be judged is only named if it is a view or a link, or is unpartitioned and empty. */
async function whyNoData({ aws, settings }: Run, table: Table): Promise<Reason | undefined> {
  // An earlier table of this name may have left expired data.
  if (settings.state && (await containsAnything(aws, new DropRecords(settings.state, table).folder as Prefix)))
    return undefined;
  const { foreign, unmanaged, location } = table;
  if (foreign) return ["view", "resourceLink"].includes(foreign.code) ? foreign : undefined;
  // Partitions, and the files of a table format, may lie anywhere.
  if (!location || unmanaged?.code !== "unpartitioned") return undefined;
  if (await hasData(aws, location)) return undefined;
  if (await keepsVersions(aws, location))
    for await (const page of listOldVersions(aws, location)) if (page.some(isData)) return undefined;
  return unmanaged;
}

/** Throws the reason if the table cannot be judged. */
async function readStandard(
  run: Run,
  found: Found & { table: Table },
  ledger: Ledger,
  olderThanMs: number | undefined,
): Promise<Standard> {
  const { table } = found;
  const { retention: own, deletionBlockedBy, bad } = table.properties;
  const retention = olderThanMs === undefined ? own : await retentionFor(run, table, olderThanMs);
  const unclear = table.unmanaged ?? deletionBlockedBy;
  if (unclear || !retention) throw new InputError(unclear ?? bad.get(PERIOD) ?? why.noPeriod());
  ledger.rule = olderThanMs === undefined ? describeRule(retention) : `as if ${describeRule(retention)}`;

  const layout = layoutOf(table);
  if (layout.gap) ledger.add("unchecked", layout.gap);
  const registered = await Registered.read(run.aws, table, layout, undefined);
  const now = run.aws.now();
  const ownRule = own && expiryRule(own, now);
  const { offExpiry } = rulesOf(run.settings, table, found);
  return {
    table,
    layout,
    registered,
    rule: await readExpiryRule(run.aws, { ...table.properties, retention }, registered, (reason) =>
      ledger.add("unchecked", reason),
    ),
    retention,
    cutoff: now - retention.periodMs,
    obstacleTo: (partition: Aged) => offExpiry ?? (ownRule?.(partition) === "expired" ? undefined : why.periodLonger()),
  };
}

/** What the table's other properties would make of this period. */
async function retentionFor({ aws }: Run, table: Table, periodMs: number): Promise<Retention | undefined> {
  const { retention } = table.properties;
  if (retention) return { ...retention, periodMs };
  const definition = await getTable(aws, table);
  const Parameters = overridden(definition?.Parameters, { [PERIOD]: describeDuration(periodMs) });
  return describeTable(table.database, { ...definition, Parameters }).properties.retention;
}

function checkCatalog(inspection: Inspection, { table, registered, rule, obstacleTo }: Standard): void {
  const { ledger } = inspection;
  let expired = 0;
  for (const partition of registered) if (rule(partition) === "expired") expired++;
  const force = whyMassDrop(table, expired, registered.size, { job: "expire" }) !== undefined;
  for (const partition of registered) {
    const { location } = partition;
    const verdict = rule(partition);
    if (verdict === "undated") ledger.add("unchecked", why.undatedPartitions(), location);

    if (verdict !== "expired") continue;
    inspection.enter(why.overduePartitions({ table, obstacle: obstacleTo(partition), force }), partition);
  }
}
