import type { LifecycleRule, OldVersion } from "../../aws/versions.js";
import { DAY } from "../../core/duration.js";
import { filterOf } from "../bucket-rules.js";

/** Why a lifecycle rule for old versions does not apply to a version, from the widest miss to the narrowest. */
const MISSES = ["prefix", "disabled", "size", "newest", "tags"] as const;
export type Miss = (typeof MISSES)[number];

/**
 * When the bucket's rules will remove an old version. If no rule will, says why the closest rule does not apply. The
 * closest rule is the rule whose miss comes last in `MISSES`.
 */
export function removalOf(
  version: OldVersion,
  rules: LifecycleRule[],
): { at: number } | { rule?: string; miss?: Miss } {
  let at = Number.POSITIVE_INFINITY;
  let nearest: { rule?: string; miss?: Miss } = {};
  for (const rule of rules) {
    const { NoncurrentDays = 0, NewerNoncurrentVersions } = rule.NoncurrentVersionExpiration ?? {};
    if (!NoncurrentDays && !NewerNoncurrentVersions) continue;
    const miss = missOf(version, rule);
    // S3 rounds up to the next midnight, UTC.
    if (!miss) at = Math.min(at, Math.ceil(version.replacedAt / DAY + NoncurrentDays) * DAY);
    else if (!nearest.miss || MISSES.indexOf(miss) > MISSES.indexOf(nearest.miss)) nearest = { rule: rule.ID, miss };
  }
  return Number.isFinite(at) ? { at } : nearest;
}

function missOf({ key, size, newer }: OldVersion, rule: LifecycleRule): Miss | undefined {
  const { prefix, over, under, isByTag } = filterOf(rule);
  if (!key.startsWith(prefix)) return "prefix";
  if (rule.Status !== "Enabled") return "disabled";
  if (size <= over || (under && size >= under)) return "size";
  // A deleted key gets no more versions, so its newest ones stay for good.
  if (newer < (rule.NoncurrentVersionExpiration?.NewerNoncurrentVersions ?? 0)) return "newest";
  // A listing does not show tags, so such a rule proves nothing.
  return isByTag ? "tags" : undefined;
}
