/**
 * What applies to a table once its definition, the policy and the settings are combined: whether discovery, retention,
 * purging and erasure are each on, or else why they are off. Every job and report asks `rulesOf`.
 */

import type { Database } from "../aws/tables.js";
import type { Fact } from "../core/fact.js";
import { valueIfKnown } from "../core/fact.js";
import type { Reason } from "../core/reason.js";
import type { Settings } from "../core/settings.js";
import type { TableCase } from "../deletion/cases.js";
import { why as whyKept } from "../deletion/reasons.js";
import { objectionToTable, whyPurgeUnasked } from "../deletion/vetoes.js";
import type { Policy } from "../policy/policies.js";
import type { Protection } from "../policy/protection.js";
import { protectionOf } from "../policy/protection.js";
import { why as whyRuled } from "../policy/reasons.js";
import type { PolicyRule } from "../policy/rule.js";
import { FOREVER, ruleFor } from "../policy/rule.js";
import { blocked, underRule } from "../policy/under-rule.js";
import type { Parameters } from "../table/parameters.js";
import { overridden, parameter } from "../table/parameters.js";
import type { Retention } from "../table/period.js";
import type { Mode } from "../table/properties.js";
import { DISCOVER, isMeantForUs, PERIOD } from "../table/properties.js";
import type { Table, TableName } from "../table/table.js";
import { describeTable, fullName, isWithoutData, ownProperty } from "../table/table.js";
import { why } from "./reasons.js";

/** What the catalog returned for a table's name. */
export interface Found {
  name: TableName;
  /** Absent if there is no such table. */
  table?: Table;
  database?: Database;
  /** Lake Formation will not say whether the table exists. It may have been dropped, or only not be granted. */
  isHidden?: boolean;
  /** The table's definition was left out to save memory, so a job must look the table up again before using it. */
  isAbridged?: boolean;
}

/** A feature is either on, with its terms, or off, with the reason. This is not a policy's rule: see `PolicyRule`. */
export type Rule<Terms> = { on: Terms; off?: undefined } | { on?: undefined; off: Reason };

export interface Rules extends Found {
  settings: Settings;
  policy: Fact<Policy>;
  /** The policy's first rule that matches the table. `table` then has the properties that this rule gives it. */
  policyRule?: PolicyRule;
  /** Where the table contradicts that rule. `status` reports these conflicts, and `uncovered` too. */
  conflicts: Reason[];
  /** Why no job can apply that rule, or why a renamed table is no longer under any rule. */
  uncovered?: Reason;
  /** What keeps the table's data, for the policy's memory (policy/protection.ts). Absent if that was not read. */
  protections?: Protection[];
  /** Whether the table asks for the timers, whether or not they can take it. */
  isOptedIn: boolean;
  /** Whether the table's period applies. A rule without `retain` opts a table in to discovery only. */
  isOptedInToRetention: boolean;
  /** Why the table's database or type puts the table off limits. */
  offLimits?: Reason;
  /** Why no job manages the table's partitions, even in a run that names the table. */
  skipped?: Reason;
  /** Why the expire timer leaves the table alone, whatever period it has. */
  periodIdle?: Reason;
  /** Whether timers and events take the table. */
  discovery: Rule<Mode>;
  retention: Rule<Retention>;
  /** Whether the data of a partition that expires is to be deleted. The vetoes still judge each partition. */
  purge: Rule<true>;
  /** Whether partitions may be erased on request, which does not depend on anything that the table asks for. */
  erasure: Rule<true>;
}

/** The rules of a table that the catalog has. */
export type TableRules = Rules & { table: Table };

/** `found.table` must be the table as Glue describes it. */
export function rulesOf<Some extends Found>(settings: Settings, found: Some, policy: Fact<Policy>): Some & Rules {
  const { name, table: own, isHidden } = found;
  const policyRule = ruleFor(valueIfKnown(policy)?.rules ?? [], name);
  const given = { ...found, settings, policy, policyRule, conflicts: [], uncovered: undefined };
  if (!own) {
    const off = whyOutsidePatterns(settings, name) ?? (isHidden ? why.tableHidden() : why.tableGone());
    const allOff = { discovery: { off }, retention: { off }, purge: { off }, erasure: { off } };
    return { ...given, isOptedIn: false, isOptedInToRetention: false, skipped: off, periodIdle: off, ...allOff };
  }

  // Views and links have no data of their own, so a rule has no effect on them.
  const ruled = policyRule && !isWithoutData(own) ? underRule(own, policyRule) : undefined;
  const { table, conflicts = [] } = ruled ?? { table: own };
  const isOptedInToRetention = hasOptedIn(settings, policyRule?.retain ? table : own);
  const retention = isOptedInToRetention ? table.properties.retention : undefined;
  const memory = valueIfKnown(policy)?.memory;
  const protection = memory && protectionOf(table, retention);
  const { loss, lapse, remember } = (protection && memory?.protections.judge(protection, ruled !== undefined)) ?? {};
  // Nothing is dropped or purged while the policy is unreadable, or the table has lost something that kept its data.
  const stop = "unknown" in policy ? policy.unknown : loss;

  const combined = { ...given, table: stop ? blocked(table, stop) : table, isOptedInToRetention };
  const terms = termsOf(combined, ruled?.uncovered);
  const obstacle = ruled && policyRule?.period && (terms.skipped ?? table.layoutError);
  const uncovered = obstacle ? whyRuled.notCovered({ rule: policyRule.name, obstacle }) : (ruled?.uncovered ?? lapse);
  return { ...combined, ...terms, conflicts, uncovered, protections: remember };
}

function hasOptedIn({ discoverByDefault }: Settings, { type, properties }: Table): boolean {
  return properties.discover ?? (discoverByDefault && (properties.external ?? type === "EXTERNAL_TABLE"));
}

type RuledTable = Pick<TableRules, "name" | "table" | "database" | "settings" | "policyRule" | "isOptedInToRetention">;
type Terms = Pick<
  Rules,
  "isOptedIn" | "offLimits" | "skipped" | "periodIdle" | "discovery" | "retention" | "purge" | "erasure"
>;

function termsOf(combined: RuledTable, undatable: Reason | undefined): Terms {
  const { name, table, database, settings, policyRule, isOptedInToRetention } = combined;
  const { mode = "SYNC", retention, bad } = table.properties;
  const isOptedIn = hasOptedIn(settings, table);
  const offLimits = (database && whyDatabaseSkipped(database)) ?? whyTypeSkipped(settings, table);
  const skipped = whyOutsidePatterns(settings, name) ?? offLimits ?? table.unmanaged;
  const notOptedIn = bad.get(DISCOVER) ?? why.notOptedIn();
  const offTimer = skipped ?? (isOptedIn ? undefined : notOptedIn);
  const idle = isOptedInToRetention ? undefined : notOptedIn;
  const offExpiry = skipped ?? idle ?? objectionToTable({ table, settings, offLimits, retention })?.reason;
  const forever = policyRule?.retain === FOREVER ? whyRuled.retainedForever(policyRule.name) : undefined;
  const offPurge = whyPurgeUnasked(table) ?? whyOutsidePurgeLocations(settings, table);
  const isErasable = settings.erasableTables?.matches(fullName(name));
  const offErasure =
    skipped ??
    table.properties.deletionBlockedBy ??
    forever ??
    (isErasable ? (table.layoutError ?? whyOutsidePurgeLocations(settings, table)) : why.notErasable(fullName(name)));
  return {
    isOptedIn,
    offLimits,
    skipped,
    periodIdle: skipped ?? (idle && why.periodIdle(idle)),
    discovery: offTimer ? { off: offTimer } : { on: mode },
    retention:
      retention && !offExpiry
        ? { on: retention }
        : { off: forever ?? offExpiry ?? undatable ?? bad.get(PERIOD) ?? why.noPeriod() },
    purge: offPurge ? { off: offPurge } : { on: true },
    erasure: offErasure ? { off: offErasure } : { on: true },
  };
}

/** The rules as they would be if the table had these properties. Every preview is made this way. */
export function supposing(rules: TableRules, properties: Parameters, policy = rules.policy): TableRules {
  const { database, definition } = rules.table;
  const table = describeTable(database, { ...definition, Parameters: overridden(definition.Parameters, properties) });
  return rulesOf(rules.settings, { ...rules, table }, policy);
}

/** Whether the table has neither a period nor an opt-in of its own, as after a tool has replaced its properties. */
export function looksWiped({ table, policyRule }: Rules): boolean {
  if (!table || table.properties.hasPeriod || policyRule?.retain) return false;
  return ownProperty(table, DISCOVER) === undefined;
}

/** Why the policy does not hold for a table: a rule that cannot be applied, or properties that contradict the rule. */
export function policyProblems({ table, conflicts, uncovered }: Rules): Reason[] {
  // A reason that stops the table's deletions is reported with its properties.
  return [...(uncovered && uncovered !== table?.properties.deletionBlockedBy ? [uncovered] : []), ...conflicts];
}

/** The fields by which every report names a table's rule and its owner. */
export interface Attribution {
  policyRule?: string;
  /** The rule's `reason`. */
  policyReason?: string;
  owner?: string;
}

export function attributionOf({ table, policyRule }: Rules): Attribution {
  const owner = table?.properties.owner ?? policyRule?.owner;
  return {
    ...(policyRule && { policyRule: policyRule.name, policyReason: policyRule.reason }),
    ...(owner && { owner }),
  };
}

export const OPT_IN = { [DISCOVER]: "true" };

/** What the vetoes need of the rules. A table that has not opted in has no retention in force. */
export function tableCaseOf({ table, settings, offLimits, isOptedInToRetention, erasure }: TableRules): TableCase {
  const retention = isOptedInToRetention ? table.properties.retention : undefined;
  return { table, settings, offLimits, retention, notErasable: erasure.off };
}

/** Whether a timer reports on a table: the table has opted in, or has tried to with an invalid value. */
export function asksForDiscovery({ isOptedIn, table }: TableRules): boolean {
  return isOptedIn || table.properties.bad.has(DISCOVER);
}

/**
 * Whether the table's owner expects the table to be managed. False for a table that is opted in only by
 * `DISCOVER_BY_DEFAULT` and that no job can manage.
 */
export function expectsManagement(rules: TableRules): boolean {
  const { discover, hasPeriod, freshnessMs, bad } = rules.table.properties;
  return (
    Boolean(discover || hasPeriod || freshnessMs || rules.uncovered || [...bad.keys()].some(isMeantForUs)) ||
    (asksForDiscovery(rules) && !rules.table.unmanaged)
  );
}

export function whyOutsidePatterns({ databases, tables }: Settings, { database, name }: TableName): Reason | undefined {
  if (!databases.matches(database)) return why.outsideDatabasePattern(databases.text);
  return tables.matches(name) ? undefined : why.outsideTablePattern(tables.text);
}

function whyDatabaseSkipped({ name, parameters, isForeign }: Database): Reason | undefined {
  if (isForeign) return why.foreignDatabase(name);
  const endpoint = parameter(parameters, "repl.failover.endpoint")?.toUpperCase();
  if (endpoint === "SOURCE" || endpoint === "TARGET") return why.databaseFailingOver({ name, endpoint });
  const background = parameter(parameters, "repl.background.enable")?.toLowerCase() || "false";
  return parameter(parameters, "repl.target.for") && background === "false" ? why.replicationTarget(name) : undefined;
}

function whyTypeSkipped({ tableTypes }: Settings, { type, foreign }: Table): Reason | undefined {
  return tableTypes.includes(type) ? undefined : (foreign ?? why.outsideTableTypes(type));
}

function whyOutsidePurgeLocations({ purgeLocations, state }: Settings, { layout }: Table): Reason | undefined {
  if (!purgeLocations.some((prefix) => layout?.root.overlaps(prefix)))
    return whyKept.notAllowedHere({ setting: "TABLEKEEPER_PURGE_LOCATIONS", place: layout?.root.places[0]?.uri });
  return state && layout?.root.reachesInto(state) ? whyKept.overlapsState() : undefined;
}
