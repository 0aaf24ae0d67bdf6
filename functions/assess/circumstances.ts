/** Reads the facts about a whole table that `assess` needs, for a report that asks what the jobs would do. */

import type { Aws } from "../aws/aws.js";
import type { Reason } from "../core/reason.js";
import { NOT_READ } from "../deletion/cases.js";
import { type Aged, type DropRecord, startOfDelay } from "../drop-records/record.js";
import type { Holds } from "../holds/holds.js";
import { policyAfterRestore } from "../policy/policies.js";
import type { Circumstances } from "./assess.js";
import { whyExpiryRefused } from "./assess.js";
import { expiryRule } from "./expiry.js";
import { readExpiryRule } from "./keep-newest.js";
import type { Rules } from "./rules.js";

interface Reader {
  aws: Aws;
  holds: Holds;
}

/**
 * Adds the ended holds that can delay this record's purge. Without them, `assess` may give too early a time for the
 * purge.
 */
export async function withEndsOfHolds(
  { holds }: Reader,
  { name }: Rules,
  record: DropRecord,
  around: Circumstances,
): Promise<Circumstances> {
  return record.purge ? { ...around, holds: await holds.current(name, startOfDelay(record)) } : around;
}

/**
 * `partitions` must be all of the table's partitions, and is iterated several times. Without `partitions`, the result
 * knows nothing of `keep-newest` or of the mass-drop guard.
 */
export async function readCircumstances(
  { aws, holds: all }: Reader,
  { name, table, policy: storedPolicy, settings }: Rules,
  partitions?: Iterable<Aged>,
  warn: (reason: Reason) => void = () => {},
): Promise<Circumstances> {
  const [holds, now] = [await all.current(name), aws.now()];
  const known = { now, holds, references: NOT_READ, formats: NOT_READ };
  const retention = table?.properties.retention;
  if (!table || !retention) return known;
  if (!partitions) return { ...known, rule: expiryRule(retention, now) };
  const rule = await readExpiryRule(aws, { ...table.properties, retention }, partitions, warn);
  let total = 0;
  for (const _ of partitions) total++;
  const expiring = function* (): Generator<Aged> {
    for (const it of partitions) if (rule(it) === "expired" && !holds({ table, ...it }).reason) yield it;
  };
  // The expiries that `policy apply` confirmed pass the mass-drop guard, unless the table has been restored since.
  const policy = await policyAfterRestore(aws, settings.state, name, storedPolicy);
  return { ...known, rule, refusal: whyExpiryRefused({ table, policy }, expiring(), total, now) };
}
