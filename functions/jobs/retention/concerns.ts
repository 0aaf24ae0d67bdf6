/** Notices a table whose runs go well, and whose data stays all the same. */

import { whyNoAge } from "../../assess/assess.js";
import { comebackTime, expiresAt } from "../../assess/expiry.js";
import { DAY } from "../../core/duration.js";
import { KnownError } from "../../core/errors.js";
import type { Aged } from "../../drop-records/record.js";
import { A_LONG_WEEKEND } from "../../runner/table-memory.js";
import { readComebacks } from "../../state/history.js";
import { periodEnd } from "../../table/period.js";
import type { Retaining } from "./facts.js";
import { why } from "./reasons.js";

const YEAR = 366 * DAY;
const FEWEST_REVIVALS = 2;
/** How far back revivals count, beside the purge delay. A weekly crawler comes twice in this time. */
const REMEMBERED = 8 * DAY;

/** Warns if the table has had partitions for longer than its period, and its rule can expire none of them. */
export function noticeIdleRule({ work, table, retention, rule, registered }: Retaining): void {
  if (!retention || !rule) return;
  const now = work.run.aws.now();
  const spared = new Set<number | undefined>();
  let hasDated = false;
  let oldUndated: Aged | undefined;
  for (const partition of registered) {
    const verdict = rule(partition);
    if (verdict === "expired") return;
    if (verdict === "spared") spared.add(expiresAt(retention, partition));
    // A placeholder such as 9999-12-31 does not show that the other values can be read.
    if (verdict !== "undated") hasDated ||= (expiresAt(retention, partition) ?? 0) < periodEnd(retention, now + YEAR);
    else if (retention.rule || now - (partition.createdAt ?? now) > retention.periodMs) oldUndated = partition;
  }
  if (rule.sparesAll && spared.size > retention.keepNewest)
    work.concern(why.nothingCanExpire(why.newestUnproved(table)));
  else if (oldUndated && !hasDated) work.concern(why.nothingCanExpire(whyNoAge(retention, oldUndated)));
  else if (spared.size > (retention.ruleKeepsNewest ?? spared.size)) work.concern(why.sparedAgainstRule(retention));
}

/** Warns of a partition that has come back again and again. The journal is read only by a run that has met a comeback. */
export async function noticeRevivals({ work, retention, registered }: Retaining, expired: number[]): Promise<void> {
  const { aws, settings } = work.run;
  if (!retention || !settings.state) return;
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

/** Notices data that is kept although its table asks for a purge in so many words, in a deployment that purges. */
export function noticeKept({ work, table }: Retaining): void {
  const kept = work.tally.result().notes?.find(({ kind, code }) => kind === "kept" && code !== "noLongerExpired");
  const isAsked = table.properties.asksForPurge && table.properties.purges;
  if (kept && isAsked && work.run.settings.purgeLocations.length > 0)
    work.memory.noteConcern(why.purgeNotDone({ table, ...kept }), A_LONG_WEEKEND);
}
