/**
 * Notices a table that the timers used to manage, and that has stopped expiring with no sign that anyone intended that.
 */

import type { Rules } from "../assess/rules.js";
import { looksWiped } from "../assess/rules.js";
import type { Reason } from "../core/reason.js";
import type { LastRun } from "../state/last-run.js";
import { why } from "./status/reasons.js";

/** `last` is the table's last discovery. */
export function whyOptInLost(rules: Rules, last: LastRun | undefined): Reason | undefined {
  const { table, skipped, discovery, uncovered } = rules;
  if (!table || !last) return undefined;
  if (skipped) {
    const stillAsks = last.hadPeriod && table.properties.hasPeriod && rules.isOptedInToRetention;
    return stillAsks && table.unmanaged && !uncovered ? why.noLongerManaged(table.unmanaged) : undefined;
  }
  if (discovery.on) return last.hadPeriod && looksWiped(rules) ? why.periodVanished() : undefined;
  return last.asked && table.properties.discover === undefined
    ? why.optInVanished(last.asked === "retention")
    : undefined;
}
