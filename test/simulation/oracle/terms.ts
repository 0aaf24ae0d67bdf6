/**
 * A table's terms are its definition as a policy leaves it: the same fields, and a few more.
 *
 * - `discovers`: whether the timers register its folders. `optedIn` says whether its period counts.
 * - `also`: further terms that must all expire a partition too.
 * - `isForever`: its rule says `retain: forever`.
 * - `isUnchecked`: its age comes from a rule's timestamp that nobody has vouched for.
 */

import { atSomeTime } from "./history.js";

/** Nothing goes that the rule or the table would keep. */
export function termsOf(definition, policy) {
  const rule = policy.rules.find(({ tables }) => tables.includes(definition.table));
  if (!rule) return { ...definition, discovers: definition.optedIn, also: [] };
  const terms = underRule(definition, rule);
  // The plan showed the table with the properties that it has since lost, so those keep its data until the next apply.
  const { wipedFrom: former } = definition;
  if (former?.until !== definition.from || former.from > policy.plannedFrom || former.until < policy.from) return terms;
  const shown = underRule(former, rule);
  return { ...terms, purges: terms.purges && shown.purges && !shown.isGarbled, also: [...terms.also, shown] };
}

function underRule(own, { retainMs, purges, timestamps = [], isTrusted }) {
  const discovers = own.optedIn !== false;
  if (retainMs === undefined) return { ...own, discovers, also: [] };
  const taken = own.byValue ? undefined : timestamps.find((key) => key === "creation" || own.keys.includes(key));
  return {
    ...own,
    discovers,
    optedIn: discovers && (own.byValue || taken !== undefined),
    periodMs: Number.isFinite(retainMs) ? retainMs : undefined,
    isForever: !Number.isFinite(retainMs),
    byValue: own.byValue || (taken !== undefined && taken !== "creation"),
    purges: purges && own.purges !== false,
    isUnchecked: taken !== undefined && !isTrusted,
    also: own.periodMs ? [{ ...own, optedIn: true, also: [] }] : [],
  };
}

/** The longest of the periods that must pass. */
export function longestPeriod({ periodMs = 0, also }): number {
  return Math.max(periodMs, ...also.map(longestPeriod));
}

/** Undefined if the catalog has no such table. */
export function termsNow({ history }, table: string) {
  const definition = history.definitionOf(table);
  return definition && termsOf(definition, history.policy);
}

export function policiesSince({ history }, since: number) {
  return history.policies.filter((policy) => atSomeTime(policy, since));
}

/** A definition's terms under each policy from a step on. Damage to a policy takes back nothing that it asked for. */
export function termsSince(world, definition, since: number) {
  return policiesSince(world, since).map((policy) => termsOf(definition, policy));
}
