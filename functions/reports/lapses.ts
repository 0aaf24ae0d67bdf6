/** Notices a table that the timers used to manage and no longer do, with no sign that anyone intended the change. */

import type { Rules } from "../assess/rules.js";
import { looksWiped } from "../assess/rules.js";
import type { Reason } from "../core/reason.js";
import type { LastRun } from "../state/last-run.js";
import { why } from "./status/reasons.js";

/** Compares the table's rules now with what `last`, the table's last discovery, recorded of them. */
export function whyManagementLapsed(rules: Rules, last: LastRun | undefined): Reason | undefined {
  const { table, skipped, discovery, uncovered } = rules;
  if (!table || !last) return undefined;
  if (skipped) {
    // The table still wants retention, but has become a kind that no job manages, such as an Iceberg table. A table
    // that is `uncovered` is already reported as a problem of the policy.
    const wantsRetention = last.hadPeriod && table.properties.hasPeriod && rules.isOptedInToRetention;
    return wantsRetention && table.unmanaged && !uncovered ? why.noLongerManaged(table.unmanaged) : undefined;
  }
  // The table is still discovered, perhaps by `DISCOVER_BY_DEFAULT`, but has lost both its period and its own opt-in.
  if (discovery.on) return last.hadPeriod && looksWiped(rules) ? why.periodVanished() : undefined;
  // `asked` is what the table had opted in to. Setting `discover.partitions=false` is a decision, so only a missing
  // property counts as a lapse.
  return last.asked && table.properties.discover === undefined
    ? why.optInVanished(last.asked === "retention")
    : undefined;
}
