/** What applies to a table, once its definition and the settings are combined. Every job and every report asks here. */

import type { Database } from "../aws/tables.js";
import type { Reason } from "../core/reason.js";
import type { Settings } from "../core/settings.js";
import type { TableCase } from "../deletion/cases.js";
import { why as whyKept } from "../deletion/reasons.js";
import { objectionToTable } from "../deletion/vetoes.js";
import type { Parameters } from "../table/parameters.js";
import { parameter } from "../table/parameters.js";
import type { Mode, Retention } from "../table/properties.js";
import { DISCOVER, PERIOD, PURGE } from "../table/properties.js";
import type { Table, TableName } from "../table/table.js";
import { withProperties } from "../table/table.js";
import { why } from "./reasons.js";

/** What the catalog says of a name. */
export interface Found {
  name: TableName;
  /** Absent if there is no such table. */
  table?: Table;
  database?: Database;
  /** There is no table because Lake Formation will not say if there is one. It may be dropped, or only not granted. */
  isHidden?: boolean;
  /** The table's definition was left out to save memory, so the table must be looked up again before it is worked on. */
  isAbridged?: boolean;
}

export type Rule<Terms> = { on: Terms; off?: undefined } | { on?: undefined; off: Reason };

export interface Rules extends Found {
  settings: Settings;
  /** Whether the table asks for the timers, whether or not they can take it. */
  isOptedIn: boolean;
  /** Why its database or its type puts the table off limits. */
  offLimits?: Reason;
  /** Why no job manages the table's partitions, even in a run that names the table. */
  skipped?: Reason;
  /** Whether timers and events take the table. */
  discovery: Rule<Mode>;
  retention: Rule<Retention>;
  /** Whether the data of a partition that expires is to be deleted. The vetoes still judge each partition. */
  purge: Rule<true>;
}

/** The rules of a table that the catalog has. */
export type TableRules = Rules & { table: Table };

export function rulesOf<Some extends Found>(settings: Settings, found: Some): Some & Rules {
  const { name, table, database, isHidden } = found;
  const outside = whyOutsidePatterns(settings, name);
  if (!table) {
    const off = outside ?? (isHidden ? why.tableHidden() : why.tableGone());
    return {
      ...found,
      settings,
      isOptedIn: false,
      skipped: off,
      discovery: { off },
      retention: { off },
      purge: { off },
    };
  }
  const { discover, external, mode = "SYNC", retention, bad } = table.properties;
  const isOptedIn = discover ?? (settings.discoverByDefault && (external ?? table.type === "EXTERNAL_TABLE"));
  const offLimits = (database && whyDatabaseSkipped(database)) ?? whyTypeSkipped(settings, table);
  const skipped = outside ?? offLimits ?? table.unmanaged;
  const offTimer = skipped ?? (isOptedIn ? undefined : (bad.get(DISCOVER) ?? why.notOptedIn()));
  const offExpiry = offTimer ?? objectionToTable({ table, settings, offLimits, retention })?.reason;
  const offPurge = whyNotPurged(settings, table);
  return {
    ...found,
    settings,
    isOptedIn,
    offLimits,
    skipped,
    discovery: offTimer ? { off: offTimer } : { on: mode },
    retention: retention && !offExpiry ? { on: retention } : { off: offExpiry ?? bad.get(PERIOD) ?? why.noPeriod() },
    purge: offPurge ? { off: offPurge } : { on: true },
  };
}

/** The rules as they would be if the table had these properties. Every preview is made this way. */
export function supposing(rules: TableRules, properties: Parameters): TableRules {
  return rulesOf(rules.settings, { ...rules, table: withProperties(rules.table, properties) });
}

export const OPT_IN = { [DISCOVER]: "true" };

/** What the vetoes need of the rules. A table that has not opted in has no retention in force. */
export function tableCaseOf({ table, settings, offLimits, isOptedIn }: TableRules): TableCase {
  return { table, settings, offLimits, retention: isOptedIn ? table.properties.retention : undefined };
}

/** Whether a timer run has anything to say about a table: it has opted in, or has tried to. */
export function asksForDiscovery({ isOptedIn, table }: TableRules): boolean {
  return isOptedIn || table.properties.bad.has(DISCOVER);
}

/** Whether the table's owner expects anything. A table that is in only by default, and cannot be managed, does not count. */
export function expectsManagement(rules: TableRules): boolean {
  const { discover, hasPeriod, deletionBlockedBy } = rules.table.properties;
  return Boolean(discover || hasPeriod || deletionBlockedBy) || (asksForDiscovery(rules) && !rules.table.unmanaged);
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

function whyNotPurged({ purgeLocations, state }: Settings, { layout, properties }: Table): Reason | undefined {
  if (!properties.purges) return properties.bad.get(PURGE) ?? whyKept.purgeNotAsked();
  if (!purgeLocations.some((prefix) => layout?.root.overlaps(prefix)))
    return whyKept.notAllowedHere({ setting: "TABLEKEEPER_PURGE_LOCATIONS", place: layout?.root.places[0]?.uri });
  return state && layout?.root.reachesInto(state) ? whyKept.overlapsState() : undefined;
}
