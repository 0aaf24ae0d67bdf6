/**
 * Combines a table's own properties with the policy's rule that matches it. Where both set a period or a purge, the
 * side that keeps more data wins. Where the table sets none, the rule decides.
 */

import { digest } from "../core/digest.js";
import { SECOND } from "../core/duration.js";
import type { Reason } from "../core/reason.js";
import type { Parameters } from "../table/parameters.js";
import type { Retention } from "../table/period.js";
import { possibleLengths } from "../table/period.js";
import { whyAthenaStillReads } from "../table/projection.js";
import { DISCOVER, FORMAT, KEEP_NEWEST, PERIOD, PURGE, TIMESTAMP, ZONE } from "../table/properties.js";
import { misspelledProperties } from "../table/property-problems.js";
import type { Table } from "../table/table.js";
import { describeTable, ownProperty, placesOf } from "../table/table.js";
import { why } from "./reasons.js";
import type { PolicyRule } from "./rule.js";
import { CREATION, keysNamedIn } from "./rule.js";

export interface Ruled {
  table: Table;
  /** Where the table's own properties disagree with the rule. */
  conflicts: Reason[];
  /** Why the rule's period cannot be applied to the table. */
  uncovered?: Reason;
}

/** The properties that refine a timestamp. On a table without a timestamp they are errors. */
export const OF_TIMESTAMPS = [FORMAT, ZONE, KEEP_NEWEST];

/** Applies a rule to a table. `own` is the table as Glue describes it, without the rule. */
export function underRule(own: Table, rule: PolicyRule): Ruled {
  const template = hasOwn(own, TIMESTAMP) ? undefined : rule.timestamp?.find((each) => fitsKeys(each, own));
  const table = describeTable(own.database, own.definition, overridesOf(own, rule, template));
  const { name, retain, purge, trustTimestamp, owner } = rule;
  const fingerprint = digest(table.fingerprint, own.fingerprint, name, retain, purge, template, trustTimestamp, owner);
  const properties = { ...table.properties, owner: own.properties.owner ?? rule.owner };
  const ruled = { table: { ...table, fingerprint, properties }, conflicts: conflictsOf(own, rule) };
  // A rule's `storage.location.template` must not point outside the table's own locations, because the purges of other
  // tables see only the places in this table's own definition.
  if (!placesOf(table).every((place) => [...placesOf(own), own.location].some((known) => known?.contains(place)))) {
    const uncovered = why.ruleMovesTable(name);
    return { ...ruled, uncovered, table: blocked({ ...own, fingerprint }, uncovered) };
  }
  if (rule.retain === undefined) {
    // Without `retain`, the table's own period applies as it would without the rule. A format, time zone or
    // `keep-newest` from the rule may keep more data, but never less.
    const keepsMore = OF_TIMESTAMPS.some((property) => property in table.overrides);
    // A partition expires only when both a retention and its `also` have expired the partition.
    const also = ownRetention(own);
    properties.retention &&= keepsMore ? { ...properties.retention, also } : also;
    if (properties.freshnessMs && rule.timestamp && !template && !properties.timestamp)
      ruled.conflicts.push(why.ruleCannotDateFreshness({ rule: name, keys: own.keys }));
    return ruled;
  }

  if (!rule.purge) properties.keptBy = why.keptByRule(rule.name);
  // The rule's period has replaced the table's, which would hide that the table's own period is unclear, such as `90`.
  properties.purgeWaitsFor ??= own.properties.purgeWaitsFor;
  const { period } = rule;
  const isDatable = template !== undefined || hasOwn(own, TIMESTAMP);
  const undatable = isDatable ? undefined : why.ruleCannotDate({ rule: rule.name, keys: own.keys });
  const uncovered = period && (whyTypoStops(own, rule) ?? undatable);
  const ruleKeepsNewest = table.properties.timestamp ? Number(rule.properties?.[KEEP_NEWEST] ?? 0) : 0;
  properties.purgeWaitsFor ??= uncovered;
  properties.retention = period &&
    properties.retention && {
      ...properties.retention,
      ...period,
      rule: rule.name,
      ruleKeepsNewest,
      keepNewest: Math.max(properties.keepNewest, ruleKeepsNewest),
      isUnchecked: template !== undefined && !rule.trustTimestamp,
      also: ownRetention(own),
    };
  if (uncovered) properties.retention = undefined;
  // The advice for Athena must go by the longer of the two periods, or following it would hide live partitions.
  const { keys, layout, stillReadByAthena } = table;
  const periodMs = Math.max(properties.retention?.periodMs ?? 0, own.properties.periodMs ?? 0);
  ruled.table.stillReadByAthena =
    stillReadByAthena && properties.retention && whyAthenaStillReads(keys, layout?.projections ?? [], periodMs);
  return { ...ruled, uncovered };
}

/** The table with every drop and deletion turned off. Its purges wait. */
export function blocked(table: Table, reason: Reason): Table {
  const properties = { ...table.properties, retention: undefined, deletionBlockedBy: reason };
  return { ...table, properties, fingerprint: digest(table.fingerprint, reason.code) };
}

function hasOwn(table: Table, property: string): boolean {
  return ownProperty(table, property) !== undefined;
}

function fitsKeys(template: string, { keys }: Table): boolean {
  return keysNamedIn(template).every((name) => keys.some((key) => key.name === name));
}

/**
 * The properties that the rule gives the table. The rule's period is written over the table's, which still applies as
 * `also`. Purging is on only if the rule asks for it and the table does not set it to false. The other properties apply
 * only where the table sets none. An unreadable property is never replaced, since it may be meant to keep data.
 */
function overridesOf(own: Table, rule: PolicyRule, template: string | undefined): Parameters {
  const { bad, asksForPurge } = own.properties;
  const timestamp = template === CREATION ? undefined : template;
  const isDated = timestamp !== undefined || hasOwn(own, TIMESTAMP);
  const defaults = {
    ...rule.properties,
    [TIMESTAMP]: timestamp,
    [DISCOVER]: own.unmanaged ? undefined : "true",
  };
  const unset = Object.entries(defaults).filter(
    ([name]) => !hasOwn(own, name) && (isDated || !OF_TIMESTAMPS.includes(name)),
  );
  const retention = {
    [PERIOD]: rule.period && `${rule.period.periodMs / SECOND}sec`,
    [PURGE]: rule.retain && String(rule.purge === true && asksForPurge !== false),
  };
  const imposed = Object.entries(retention).filter(([name]) => !bad.has(name));
  return Object.fromEntries([...unset, ...imposed].filter(([, value]) => value !== undefined));
}

/** The table's own period counts from its own timestamp, or else from creation. Nothing in the rule changes that. */
function ownRetention({ properties: { periodMs, timestamp, keepNewest } }: Table): Retention | undefined {
  return periodMs === undefined ? undefined : { periodMs, timestamp, keepNewest };
}

/** Without a policy, a table with a misspelled period or opt-in keeps its data. A rule must not start deleting it. */
function whyTypoStops(own: Table, { name }: PolicyRule): Reason | undefined {
  const [typo] = misspelledProperties(own, [DISCOVER, PERIOD, PURGE]);
  return typo && why.ruleMeetsSlip({ rule: name, slip: typo });
}

/** Where the table's properties contradict the rule. A property that the table does not set contradicts nothing. */
function conflictsOf(own: Table, rule: PolicyRule): Reason[] {
  const { properties } = own;
  const { retain, period, purge = false } = rule;
  if (retain === undefined) return [];
  const ownMs = properties.periodMs;
  const lengths = period ? possibleLengths(period) : [];
  const isSamePeriod = ownMs === undefined || (Math.min(...lengths) <= ownMs && ownMs <= Math.max(...lengths));
  const asksForPurge = properties.asksForPurge ?? purge;
  const disagreements: [property: string, ruleSays: string | false][] = [
    [DISCOVER, properties.discover === false && period !== undefined && `retain: ${retain}`],
    [PERIOD, !isSamePeriod && `retain: ${retain}`],
    [PURGE, asksForPurge !== purge && (purge ? "purge: true" : "no purge")],
  ];
  return disagreements.flatMap(([property, says]) => {
    const value = ownProperty(own, property);
    return says ? why.policyConflict({ rule: rule.name, property, value, says }) : [];
  });
}
