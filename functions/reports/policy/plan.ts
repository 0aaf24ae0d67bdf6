/**
 * `policy plan`: compares what applies to each table under a proposed policy with what applies under the stored policy.
 * It only reads.
 */

import type { TableRules } from "../../assess/rules.js";
import { supposing } from "../../assess/rules.js";
import { inParallel } from "../../core/concurrency.js";
import type { Fact } from "../../core/fact.js";
import { known, valueIfKnown } from "../../core/fact.js";
import { addTo } from "../../core/group-by.js";
import { compareKeys } from "../../core/key-order.js";
import { fits } from "../../core/name-pattern.js";
import { PathIndex } from "../../core/path-index.js";
import type { Reason } from "../../core/reason.js";
import { textOf } from "../../core/reason.js";
import { TABLES_AT_ONCE } from "../../jobs/adopt/overview.js";
import type { Policy } from "../../policy/policies.js";
import type { Protection } from "../../policy/protection.js";
import { Protections } from "../../policy/protection.js";
import type { PolicyRule, StoredRule } from "../../policy/rule.js";
import { prepareRule, ruleFor } from "../../policy/rule.js";
import type { Run } from "../../runner/run.js";
import { surveyCatalog } from "../../runner/survey.js";
import { locationsOf } from "../../table/locations.js";
import type { TableName } from "../../table/table.js";
import { fullName } from "../../table/table.js";
import type { PlannedTable } from "./plan-table.js";
import { lossOf, TablePlanner } from "./plan-table.js";
import { why } from "./reasons.js";

export interface PolicyPlan {
  rules: PlannedRule[];
  /** The tables that a rule matches, or matched under the stored policy. */
  tables: PlannedTable[];
  /** The tables that no rule takes. They go by their own properties. */
  unmatched: string[];
  /** False if a table or a database could not be read. */
  complete: boolean;
  warnings: string[];
}

export interface PlannedRule extends StoredRule {
  /** The tables for which this is the first matching rule. */
  takes: string[];
}

/** What `policy apply` stores beside the rules. */
export interface Shown {
  /** What keeps each table's data now, such as its period. The policy remembers that, to notice a later loss. */
  protections: Protection[];
  /**
   * Stored in place of `protections` if the losses are not accepted. A table that has lost a property or a name keeps
   * its earlier entry here, and so stays in trouble.
   */
  protectionsWithLosses: Protection[];
  /** The fingerprints of the partitions that would expire in the tables where the mass-drop guard would refuse. */
  refused: BigUint64Array[];
}

export async function planPolicy(
  run: Run,
  stored: StoredRule[],
  onProgress: (done: number, total: number) => void,
): Promise<{ plan: PolicyPlan; shown: Shown }> {
  const rules = stored.map(prepareRule);
  // The memory holds the tables' earlier protections. With an empty memory, no table is stopped for a property or a
  // name that it has lost, and each table's `protections` describe the table as it is now.
  const proposed = known({ rules, memory: { protections: new Protections([]) } });
  const current = await run.policies.confirmed();
  const [names, protections, locations]: [TableName[], Protection[], Set<string>] = [[], [], new Set()];
  const withLosses: Protection[] = [];
  const wanted = (before: TableRules): boolean => {
    const after = supposing(before, {}, proposed);
    names.push(before.name);
    protections.push(...(after.protections ?? []));
    withLosses.push(...((lossOf(before) ? before : after).protections ?? []));
    for (const { uri } of locationsOf(before.table.definition)) locations.add(uri);
    return Boolean(before.policyRule ?? after.policyRule ?? before.uncovered);
  };
  const { found, unread } = await surveyCatalog(run, { wanted, beyond: "databases" });
  run.deadline.stopIfNear();
  names.sort((a, b) => compareKeys(fullName(a), fullName(b)));

  const planner = new TablePlanner(run, proposed, new PathIndex(locations, (uri) => uri));
  let done = 0;
  const tables = await inParallel(found, TABLES_AT_ONCE, async (listed) => {
    run.deadline.stopIfNear();
    return planner.plan(listed).finally(() => onProgress(++done, found.length));
  });
  // An unread database matters if a proposed or a stored rule reaches it, since removing a rule changes tables too. If
  // the stored policy cannot be read, every unread database matters.
  const reaching = "known" in current ? [...rules, ...current.known.rules] : undefined;
  const missed = unread.filter(
    ({ table }) => reaching?.some(({ pattern }) => pattern.reachesDatabase(table.slice(0, -2))) ?? true,
  );
  const byRule = new Map<PolicyRule | undefined, string[]>();
  for (const name of names) addTo(byRule, ruleFor(rules, name), fullName(name));
  const plan = {
    rules: stored.map((rule, at) => ({ ...rule, takes: byRule.get(rules[at]) ?? [] })),
    tables: tables.sort((a, b) => compareKeys(a.table, b.table)),
    unmatched: byRule.get(undefined) ?? [],
    complete: !missed.some(({ hasFailed }) => hasFailed) && tables.every(({ unreadable }) => !unreadable),
    warnings: [
      ...("unknown" in current ? [textOf(why.replacesUnreadable(current.unknown))] : []),
      ...rules.flatMap((rule) => whyIdle(rule, rules, names)).map((reason) => textOf(reason)),
      ...[...planner.waitingForFiles].sort().map((rule) => textOf(why.purgesWaitForFiles(rule))),
      ...missed.map(({ table, reason }) => `${table} was not looked at. ${textOf(reason)}`),
    ],
  };
  const unseen = stillUnseen(current, protections);
  const shown = { protections: [...protections, ...unseen], protectionsWithLosses: [...withLosses, ...unseen] };
  return { plan, shown: { ...shown, refused: planner.refused } };
}

/** Warns of a rule, or an alternative in its pattern, that matches no table. A mistyped exclusion protects nothing. */
function whyIdle(rule: PolicyRule, all: PolicyRule[], names: TableName[]): Reason[] {
  const takers = new Set(names.filter((it) => ruleFor([rule], it)).map((it) => ruleFor(all, it)));
  const unmet = rule.pattern.text.split("|").filter((glob) => !names.some((it) => fits(fullName(it), glob)));
  if (takers.size === 0) return [why.ruleMatchesNothing(rule)];
  if (!takers.has(rule)) return [why.ruleShadowed({ rule: rule.name, by: [...takers].map((it) => it?.name ?? "") })];
  return unmet.map((alternative) => why.alternativeUnmet({ rule: rule.name, alternative }));
}

/**
 * Keeps the memory of places that the plan did not see. A table may be between its drop and its creation under another
 * name.
 */
function stillUnseen(current: Fact<Policy>, seen: Protection[]): Protection[] {
  const known = new Set(seen.map(({ place }) => place));
  const earlier = valueIfKnown(current)?.memory?.protections.all ?? [];
  return earlier.filter(({ place }) => !known.has(place));
}
