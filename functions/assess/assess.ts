/**
 * What a partition is, what happens to it next, and what blocks that. To learn why a partition is still there, start at
 * `assess`. Everything here is pure, and gives no permit: only `decide` does that, on fresh facts.
 */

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
  /** A registered partition whose location holds nothing. */
  | ({ is: "missing"; isAtHome: boolean } & Aged)
  /** An expired partition. A veto that needs a fact which is left out here does not object. */
  | ({ is: "recorded"; stored: VersionedRecord } & Partial<
      Pick<PartitionFacts, "neighbours" | "contents" | "catalog">
    >);

export interface Assessment {
  state: "unregistered" | "notReady" | "duplicate" | "registered" | "missing" | State;
  /** What the timers do next, unless something blocks it. Kept data is purged only if someone asks for that. */
  next?: {
    action: "add" | "drop" | "expire" | "purge" | "revive";
    at: number;
    /** For a purge: the time under the shortest delay that the deployment can have, whatever these settings say. */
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
  const held = as("held", around.holds({ table, values: partition.values, location: partition.location }).reason);
  if (partition.is === "missing") {
    const blockers = [
      ...as("keep", rules.discovery.off, rules.discovery.on === "ADD" && why.dropsNothing()),
      ...as("keep", !partition.isAtHome && why.customLocation()),
    ];
    return { state: "missing", next: { action: "drop", at: around.now }, blockers: [...blockers, ...held] };
  }
  const retention = table?.properties.retention;
  const at = retention && expiresAt(retention, partition);
  const off = as("keep", rules.retention.off);
  if (at === undefined)
    return { state: "registered", blockers: [...off, ...as("keep", retention && whyNoAge(retention, partition))] };
  const verdict = around.rule?.(partition);
  const blockers = [...off, ...as("keep", verdict === "spared" && why.keptNewest()), ...held];
  if (verdict === "expired") blockers.push(...as("wait", around.refusal));
  return { state: "registered", next: { action: "expire", at }, blockers };
}

function assessFolder(rules: Rules, folder: PartitionCase & { is: "folder" }, now: number): Assessment {
  const { registeredAt } = folder;
  if (registeredAt !== undefined)
    return { state: "duplicate", blockers: as("keep", why.duplicateDirectory(registeredAt)) };
  const notReady = !rules.skipped && folder.notReady;
  const blockers = [...as("wait", notReady), ...as("keep", whyNothingAdded(rules))];
  return { state: notReady ? "notReady" : "unregistered", next: { action: "add", at: now }, blockers };
}

/** The vetoes are asked as if the purge were requested now, so that they say what would stop it once it is due. */
function assessRecord(rules: Rules, partition: PartitionCase & { is: "recorded" }, around: Circumstances): Assessment {
  const { stored, contents = NOT_READ, catalog = NOT_READ } = partition;
  const [{ record }, { table, name }] = [stored, rules];
  const [state, aged] = [stateOf(record), agedOf(record)];
  if (state === "reviving") return { state, next: { action: "revive", at: around.now }, blockers: [] };
  const sharers = record.purge?.sharers.map((it): Neighbour => ({ ...it, location: aged.location, standing: "going" }));
  const neighbours = partition.neighbours ?? sharers ?? [];
  // Partitions that share data go together, and a request to purge kept data takes all that is kept.
  const isCompanion = ({ standing }: Neighbour): boolean => standing === "waiting" || standing === state;
  const together = neighbours.map((it): Neighbour => (isCompanion(it) ? { ...it, standing: "going" } : it));
  const read = { neighbours: together, recorded: Inventory.of(record), contents, catalog, schedule: undefined };
  const ofTable = table && tableCaseOf({ ...rules, table });
  const rule = ofTable?.retention && around.rule;
  const purge = ofTable && caseOf({ ...around, ...ofTable, rule }, { partition: aged, stored, ...read });
  const held = purge?.held ?? around.holds({ table: { ...name, keys: [] }, ...aged });
  const objections = purge ? objectionsTo(purge) : [...as("held", held.reason), ...as("wait", rules.skipped)];
  const blockers = objections.filter(({ verdict }) => verdict !== "unproved" && verdict !== "early");
  if (state === "kept") return { state, blockers };
  const dueWith = (delayMs: number): number =>
    Math.max(dueAt(record, delayMs, table, held.endedAt), purge ? filesDueAt(purge) : 0);
  return { state, next: { action: "purge", at: dueWith(rules.settings.purgeDelayMs), earliest: dueWith(0) }, blockers };
}

function as(verdict: Objection["verdict"], ...reasons: (Reason | undefined | false)[]): Objection[] {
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

/** Why a policy's rule does not cover a table after all, if no partition's age can be read. */
export function whyRuleDatesNothing(
  { retention: { on } }: Pick<TableRules, "retention">,
  partitions: Iterable<Aged>,
): Reason | undefined {
  if (!on?.rule) return undefined;
  let last: Aged | undefined;
  for (last of partitions) if (expiresAt(on, last) !== undefined) return undefined;
  return last && whyNoAge(on, last);
}

/** So few drops are never a mass drop. */
export const FEW_DROPS = 10;

/** Why a run may not drop this many of a table's partitions, if it may not. `forced` is the call that overrides that. */
export function whyMassDrop(table: Table, drops: number, total: number, forced: Invocation): Reason | undefined {
  const limit = table.properties.maxDropPercent;
  return drops <= FEW_DROPS || drops * 100 <= total * limit ? undefined : why.massDrop({ drops, total, limit, forced });
}

/** The same for an expiry. Partitions whose expiry was confirmed with the policy's plan do not count. */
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

/** Why discovery may not drop the partitions whose folders are gone. `asked` is what the run's payload says. */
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
