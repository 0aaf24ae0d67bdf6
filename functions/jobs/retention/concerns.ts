/**
 * Notices a table whose runs succeed, but whose old data is never deleted. `status` reports each such concern as
 * trouble.
 */

import { whyNothingDated } from "../../assess/assess.js";
import { comebackTime, expiresAt } from "../../assess/expiry.js";
import { DAY } from "../../core/duration.js";
import { KnownError } from "../../core/errors.js";
import type { Aged } from "../../drop-records/record.js";
import { A_LONG_WEEKEND } from "../../runner/table-memory.js";
import { readComebacks } from "../../state/history.js";
import type { Retaining } from "./facts.js";
import { why } from "./reasons.js";

const FEWEST_REVIVALS = 2;
/** How far back revivals count, on top of the purge delay. A weekly crawler runs twice in this time. */
const REMEMBERED = 8 * DAY;

/**
 * Warns if the table's rule can expire nothing, because no partition's age can be read or because `keep-newest` spares
 * them all. Also warns if the table's own `keep-newest` spares more than the policy's rule does.
 */
export function noticeIdleRule({ work, table, retention, rule, registered }: Retaining): void {
  if (!retention || !rule) return;
  // The distinct expiry times of the spared partitions, since `keep-newest` counts timestamps and not partitions.
  const spared = new Set<number | undefined>();
  for (const partition of registered) {
    const verdict = rule(partition);
    if (verdict === "expired") return;
    if (verdict === "spared") spared.add(expiresAt(retention, partition));
  }
  const sparesTooMany = rule.sparesAll && spared.size > retention.keepNewest;
  const obstacle = sparesTooMany
    ? why.newestUnproved(table)
    : whyNothingDated(retention, registered, work.run.aws.now());
  if (obstacle) work.concern(why.nothingCanExpire(obstacle));
  else if (spared.size > (retention.ruleKeepsNewest ?? spared.size)) work.concern(why.sparedAgainstRule(retention));
}

/**
 * Warns of a partition that has come back again and again. The history is read only by a run that has just seen one
 * come back.
 */
export async function noticeRevivals({ work, retention, registered }: Retaining, expired: number[]): Promise<void> {
  const { aws, settings } = work.run;
  if (!retention || !settings.state) return;
  // A partition that was registered after its expiry time may have come back, for example through a crawler.
  const cameLate = (partition: Aged): boolean => (partition.createdAt ?? 0) > (expiresAt(retention, partition) ?? 0);
  if (work.tally.countOf("revived") === 0 && !expired.some((index) => cameLate(registered.at(index)))) return;
  const sinceMs = 2 * (settings.purgeDelayMs + comebackTime(retention)) + REMEMBERED;
  // The work is done by now, and `verify` reports a journal that cannot be read.
  const comebacks = await readComebacks(aws, settings.state, work.name, aws.now() - sinceMs).catch((error) =>
    error instanceof KnownError ? [] : Promise.reject(error),
  );
  const lastsMs = settings.purgeDelayMs + DAY;
  const repeated = [...comebacks].filter(
    ([, { revivals, lastRevival = 0 }]) => revivals >= FEWEST_REVIVALS && aws.now() - lastRevival < lastsMs,
  );
  const [example] = repeated[0] ?? [];
  if (example) work.concern(why.keepsReviving({ count: repeated.length, example, lastsMs }), lastsMs);
}

/** Notices data that is kept although its table sets external.table.purge=true, in a deployment that purges. */
export function noticeKept({ work, table }: Retaining): void {
  const kept = work.tally.result().notes?.find(({ kind, code }) => kind === "kept" && code !== "noLongerExpired");
  const isAsked = table.properties.asksForPurge && table.properties.purges;
  if (kept && isAsked && work.run.settings.purgeLocations.length > 0)
    work.memory.noteConcern(why.purgeNotDone({ table, ...kept }), A_LONG_WEEKEND);
}
