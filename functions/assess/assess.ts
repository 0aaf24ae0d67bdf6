/**
 * Says what state a partition is in, what the timers will do to it next, and what blocks that. `explain`, `status`,
 * `audit` and `verify` all get their answers here. The file also has the guards against dropping too many partitions.
 * Everything here is pure and allows no deletion: only `decide` in deletion/vetoes.ts does that, on fresh facts.
 */

import { DAY } from "../core/duration.js";
import type { Invocation, Reason } from "../core/reason.js";
import type { Neighbour, TableCase } from "../deletion/cases.js";
import { filesDueAt, NOT_READ } from "../deletion/cases.js";
import type { Objection } from "../deletion/vetoes.js";
import { objectionsTo } from "../deletion/vetoes.js";
import { Inventory } from "../drop-records/inventory.js";
import { stateOf } from "../drop-records/lifecycle.js";
import type { Aged, State } from "../drop-records/record.js";
import { agedOf, dueAt } from "../drop-records/record.js";
import type { VersionedRecord } from "../drop-records/store.js";
import { isConfirmed } from "../policy/policies.js";
import type { PartitionFilter } from "../table/partition-filter.js";
import type { Retention } from "../table/period.js";
import { periodEnd } from "../table/period.js";
import type { Mode } from "../table/properties.js";
import type { Table } from "../table/table.js";
import { layoutOf, payloadFor } from "../table/table.js";
import { whyUndated } from "../table/undated.js";
import { expiresAt } from "./expiry.js";
import type { PartitionFacts, TableFacts } from "./purge-case.js";
import { caseOf } from "./purge-case.js";
import { why } from "./reasons.js";
import type { Rules, TableRules } from "./rules.js";
import { tableCaseOf } from "./rules.js";

export type PartitionCase =
  /** A folder that the catalog does not have. `registeredAt` is set if a partition with its values lies elsewhere. */
  | { is: "folder"; notReady: Reason | undefined; registeredAt?: string }
  | ({ is: "registered" } & Aged)
  /** A registered partition whose location contains nothing. `isAtHome` is false if that location is custom. */
  | ({ is: "missing"; isAtHome: boolean } & Aged)
  /** An expired partition, with its drop record. A veto whose fact is left out here does not object. */
  | ({ is: "recorded"; stored: VersionedRecord } & Partial<
      Pick<PartitionFacts, "neighbours" | "contents" | "catalog">
    >);

export interface Assessment {
  state: "unregistered" | "notReady" | "duplicate" | "registered" | "missing" | State;
  /** What the timers do next, unless something blocks it. Kept data is purged only if someone asks for that. */
  next?: {
    action: "add" | "drop" | "expire" | "purge" | "revive";
    at: number;
    /**
     * For a purge: when it is due if only the delay in its drop record counts. The deployment may have a shorter
     * `PURGE_DELAY` than these settings, but it cannot purge before this time.
     */
    earliest?: number;
  };
  blockers: Objection[];
}

/** What has been read of the table as a whole. */
export interface Circumstances extends Omit<TableFacts, keyof TableCase> {
  /** Why the mass-drop guard refuses the table's next expiry. */
  refusal?: Reason;
}

export function assess(rules: Rules, partition: PartitionCase, around: Circumstances): Assessment {
  if (partition.is === "folder") return assessFolder(rules, partition, around.now);
  if (partition.is === "recorded") return assessRecord(rules, partition, around);
  const { table } = rules;
  const held = objecting(
    "held",
    around.holds({ table, values: partition.values, location: partition.location }).reason,
  );
  if (partition.is === "missing") {
    const blockers = [
      ...objecting("keep", rules.discovery.off, rules.discovery.on === "ADD" && why.dropsNothing()),
      ...objecting("keep", !partition.isAtHome && why.customLocation()),
    ];
    return { state: "missing", next: { action: "drop", at: around.now }, blockers: [...blockers, ...held] };
  }
  const retention = table?.properties.retention;
  const at = retention && expiresAt(retention, partition);
  const off = objecting("keep", rules.retention.off);
  if (at === undefined)
    return {
      state: "registered",
      blockers: [...off, ...objecting("keep", retention && whyNoAge(retention, partition))],
    };
  const verdict = around.rule?.(partition);
  const blockers = [...off, ...objecting("keep", verdict === "spared" && why.keptNewest()), ...held];
  if (verdict === "expired") blockers.push(...objecting("wait", around.refusal));
  return { state: "registered", next: { action: "expire", at }, blockers };
}

function assessFolder(rules: Rules, folder: PartitionCase & { is: "folder" }, now: number): Assessment {
  const { registeredAt } = folder;
  if (registeredAt !== undefined)
    return { state: "duplicate", blockers: objecting("keep", why.duplicateDirectory(registeredAt)) };
  const notReady = !rules.skipped && folder.notReady;
  const blockers = [...objecting("wait", notReady), ...objecting("keep", whyNothingAdded(rules))];
  return { state: notReady ? "notReady" : "unregistered", next: { action: "add", at: now }, blockers };
}

/** Asks the vetoes as if the purge were requested now, so that they say what would stop the purge once it is due. */
function assessRecord(rules: Rules, partition: PartitionCase & { is: "recorded" }, around: Circumstances): Assessment {
  const { stored, contents = NOT_READ, catalog = NOT_READ } = partition;
  const [{ record }, { table, name }] = [stored, rules];
  const [state, aged] = [stateOf(record), agedOf(record)];
  if (state === "reviving") return { state, next: { action: "revive", at: around.now }, blockers: [] };
  const sharers = record.purge?.sharers.map((it): Neighbour => ({ ...it, location: aged.location, standing: "going" }));
  const neighbours = partition.neighbours ?? sharers ?? [];
  // Partitions that share data are purged together, and a request to purge kept data covers all kept partitions.
  const isCompanion = ({ standing }: Neighbour): boolean => standing === "waiting" || standing === state;
  const together = neighbours.map((it): Neighbour => (isCompanion(it) ? { ...it, standing: "going" } : it));
  const read = { neighbours: together, recorded: Inventory.of(record), contents, catalog, schedule: undefined };
  const ofTable = table && tableCaseOf({ ...rules, table });
  const rule = ofTable?.retention && around.rule;
  const purge = ofTable && caseOf({ ...around, ...ofTable, rule }, { partition: aged, stored, ...read });
  const held = purge?.held ?? around.holds({ table: { ...name, keys: [] }, ...aged });
  const objections = purge
    ? objectionsTo(purge)
    : [...objecting("held", held.reason), ...objecting("wait", rules.skipped)];
  // A fact that was not read blocks nothing in a report, and "not due yet" is shown by `next.at` instead.
  const blockers = objections.filter(({ verdict }) => verdict !== "unproved" && verdict !== "early");
  if (state === "kept") return { state, blockers };
  const dueWith = (delayMs: number): number =>
    Math.max(dueAt(record, delayMs, table, held.endedAt), purge ? filesDueAt(purge) : 0);
  return { state, next: { action: "purge", at: dueWith(rules.settings.purgeDelayMs), earliest: dueWith(0) }, blockers };
}

function objecting(verdict: Objection["verdict"], ...reasons: (Reason | undefined | false)[]): Objection[] {
  return reasons.flatMap((reason) => (reason ? { verdict, reason } : []));
}

export function holdAmong(blockers: Objection[]): Reason | undefined {
  return blockers.find(({ verdict }) => verdict === "held")?.reason;
}

/** Why neither the timer nor an event adds any folder of the table. */
export function whyNothingAdded({ discovery }: Rules): Reason | undefined {
  return discovery.off ?? (discovery.on === "DROP" ? why.addsNothing() : undefined);
}

export function whyNoAge({ timestamp }: Retention, { values }: Aged): Reason {
  return timestamp ? whyUndated(timestamp, values) : why.noCreationTime();
}

const YEAR = 366 * DAY;

/**
 * Why a period can expire nothing, if no partition's age can be read. Under the table's own period, this is reported
 * only once an undated partition has been in the catalog for a whole period. Under a policy's rule, it is reported at
 * once.
 */
export function whyNothingDated(retention: Retention, partitions: Iterable<Aged>, now: number): Reason | undefined {
  let undated: Aged | undefined;
  for (const partition of partitions) {
    const at = expiresAt(retention, partition);
    // A placeholder such as 9999-12-31 does not show that the other values can be read.
    if (at !== undefined && at < periodEnd(retention, now + YEAR)) return undefined;
    const isOld = now - (partition.createdAt ?? now) > retention.periodMs;
    if (at === undefined && (retention.rule || isOld)) undated = partition;
  }
  return undated && whyNoAge(retention, undated);
}

/** Why a policy's rule does not cover a table after all. */
export function whyRuleDatesNothing(
  { retention: { on } }: Pick<TableRules, "retention">,
  partitions: Iterable<Aged>,
  now: number,
): Reason | undefined {
  return on?.rule ? whyNothingDated(on, partitions, now) : undefined;
}
/** A run may always drop this many partitions, whatever share of the table they are. */
export const FEW_DROPS = 10;

/**
 * The mass-drop guard: why a run may not drop this many of a table's partitions. `forced` is the call that overrides
 * it.
 */
export function whyMassDrop(table: Table, drops: number, total: number, forced: Invocation): Reason | undefined {
  const limit = table.properties.maxDropPercent;
  return drops <= FEW_DROPS || drops * 100 <= total * limit ? undefined : why.massDrop({ drops, total, limit, forced });
}

/** The mass-drop guard for an expiry. Partitions whose expiry was confirmed by `policy apply` do not count. */
export function whyExpiryRefused(
  { table, policy }: Pick<TableRules, "table" | "policy">,
  expiring: Iterable<Aged>,
  total: number,
  now: number,
): Reason | undefined {
  let drops = 0;
  for (const partition of expiring) if (!isConfirmed(policy, table, partition, now)) drops++;
  return whyMassDrop(table, drops, total, { job: "expire", payload: payloadFor(table, { force: true }) });
}

/**
 * Why discovery may not drop the partitions whose folders are gone. `sawKeys` is false if the listing found nothing at
 * all under the table's root. The last argument is what the run's payload asks for.
 */
export function whyDropsRefused(
  table: Table,
  { drops, total, sawKeys }: { drops: number; total: number; sawKeys: boolean },
  { partition, mode, force }: { partition?: PartitionFilter; mode?: Mode; force?: boolean } = {},
): Reason | undefined {
  if (drops === 0) return undefined;
  if (force || table.properties.deletionBlockedBy) return table.properties.deletionBlockedBy;
  const forced = { job: "discover" as const, payload: payloadFor(table, { partition, mode, force: true }) };
  return sawKeys
    ? whyMassDrop(table, drops, total, forced)
    : why.emptyTable({ root: layoutOf(table).root.uri, forced });
}
