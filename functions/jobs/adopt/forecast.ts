import type { Circumstances, PartitionCase } from "../../assess/assess.js";
import { assess, holdAmong, whyDropsRefused, whyNothingAdded } from "../../assess/assess.js";
import { readCircumstances } from "../../assess/circumstances.js";
import type { ExpiryRule } from "../../assess/expiry.js";
import type { TableRules } from "../../assess/rules.js";
import type { Reason } from "../../core/reason.js";
import type { Objection } from "../../deletion/vetoes.js";
import type { Aged } from "../../drop-records/record.js";
import type { Run } from "../../runner/run.js";
import { layoutOf } from "../../table/table.js";
import type { Comparison } from "./comparison.js";

/** What the timers would do to a table under these rules: discovery first, then retention on what that leaves. */
export interface Forecast {
  add: number;
  drop: number;
  expire: number;
  /** How many partitions retention would look at. */
  partitions: number;
  /** Why some of those drops or expiries would not be made. They are counted all the same. */
  refusals: Reason[];
  /** The first hold that keeps a partition from being dropped. What is held is not counted. */
  held?: Reason;
  /** The table's expiry rule, with held partitions spared. Absent if the table has no period. */
  rule?: ExpiryRule;
}

export async function forecast(
  run: Run,
  rules: TableRules,
  comparison: Comparison,
  onExpiring: (partition: Aged & { location: string }) => void = () => {},
): Promise<Forecast> {
  const { registered, contents, fresh, empty } = comparison;

  const { table } = rules;
  const before = await readCircumstances(run, rules);
  let held: Reason | undefined;
  const blockersOf = (partition: PartitionCase, around: Circumstances): Objection[] => {
    const { blockers } = assess(rules, partition, around);
    held ??= holdAmong(blockers);
    return blockers;
  };

  const added = whyNothingAdded(rules) ? [] : fresh;
  const isDropped = (index: number): boolean =>
    blockersOf({ is: "missing", isAtHome: registered.isAtHome(index), ...registered.at(index) }, before).length === 0;
  const drops = new Set(empty.filter(isDropped));
  const dropRefusal = whyDropsRefused(table, { drops: drops.size, total: registered.size, sawKeys: contents.sawKeys });
  function* afterDiscovery(): Generator<Aged & { identity: string; location: string }> {
    for (const partition of registered) if (dropRefusal || !drops.has(partition.index)) yield partition;
    for (const { values, identity, path } of added)
      yield { values, identity, location: layoutOf(table).root.child(path).location, createdAt: before.now };
  }

  const unseen = new Map<string, Reason>();
  const after = await readCircumstances(run, rules, { [Symbol.iterator]: afterDiscovery }, (it) =>
    unseen.set(it.code, it),
  );
  const byAge = rules.isOptedInToRetention ? after.rule : undefined;
  const isHeld = (partition: Aged): unknown => holdAmong(blockersOf({ is: "registered", ...partition }, after));
  const rule: ExpiryRule | undefined =
    byAge && ((it) => (byAge(it) === "expired" && isHeld(it) ? "spared" : byAge(it)));
  // Spellings of one partition at one place, such as 1 and 01, expire as one.
  const expiring = new Set<string>();
  let partitions = 0;
  for (const partition of rule ? afterDiscovery() : []) {
    partitions++;
    if (rule?.(partition) !== "expired") continue;
    expiring.add(partition.identity + partition.location);
    onExpiring(partition);
  }
  const refusals = [dropRefusal, rule && (rules.retention.off ?? after.refusal), ...unseen.values()];
  return {
    add: added.length,
    drop: drops.size,
    expire: expiring.size,
    partitions,
    refusals: refusals.filter((it) => it !== undefined),
    held,
    rule,
  };
}
