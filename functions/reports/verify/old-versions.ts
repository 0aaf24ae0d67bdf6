import type { Aws } from "../../aws/aws.js";
import { hasCode } from "../../aws/aws-error.js";
import { keepsVersions } from "../../aws/objects.js";
import {
  type LifecycleRule,
  listOldVersions,
  type OldVersion,
  readDefaultLock,
  readLifecycleRules,
} from "../../aws/versions.js";
import { DAY } from "../../core/duration.js";
import { Prefix, uriOf } from "../../core/prefix.js";
import type { Inspection, Standard } from "./inspection.js";
import { removalOf } from "./lifecycle.js";
import type { Owners } from "./owners.js";
import { nearestIn } from "./owners.js";
import { why } from "./reasons.js";
import type { Owner } from "./walk.js";
import { isData } from "./walk.js";

/** S3 applies lifecycle rules in the background, and promises no time. */
const LIFECYCLE_LAG = 2 * DAY;

interface BucketRules {
  lifecycle: LifecycleRule[];
  lockMs?: number;
}

/** Undefined for a bucket that never kept versions. One whose versioning is suspended still has those from before. */
export async function readBucketRules(aws: Aws, place: Prefix): Promise<BucketRules | undefined> {
  // A template may name a bucket that is yet to be made.
  const unlessMissing = (error: unknown): false | Promise<never> =>
    !hasCode(error, "NoSuchBucket") && Promise.reject(error);
  if (!(await keepsVersions(aws, place).catch(unlessMissing))) return undefined;
  return { lifecycle: await readLifecycleRules(aws, place), lockMs: await readDefaultLock(aws, place) };
}

/** In a versioned bucket a deletion only hides an object. `expired` has the places of the drop records. */
export async function checkVersions(
  inspection: Inspection,
  place: Prefix,
  rules: BucketRules,
  { expired, owners }: { expired: Map<string, Owner>; owners?: Owners },
): Promise<void> {
  const { run, ledger, standard } = inspection;
  const { lifecycle, lockMs } = rules;
  // An expired partition may have been a single file, whose key has no slash.
  const start = expired.has(place.uri) ? { bucket: place.bucket, key: place.key.slice(0, -1) } : place;
  for await (const page of listOldVersions(run.aws, start)) {
    for (const version of page) {
      const asFolder = Prefix.bucket(place.bucket).child(version.key);
      const isExpired = !standard?.layout.root.contains(asFolder) && nearestIn(expired, asFolder) !== undefined;
      const old = standard && !isExpired ? asOld(standard, place, version) : {};
      if (!old || !isData(version) || !place.contains(asFolder) || owners?.isYoung(asFolder)) continue;
      const location = uriOf({ bucket: place.bucket, key: version.key });
      const [where, size] = [
        { location, ...old },
        { objects: 1, bytes: version.size },
      ];
      const removal = removalOf(version, lifecycle);
      if (!("at" in removal)) {
        inspection.enter(why.oldVersions({ root: place.uri, ...removal, isLocked: lockMs !== undefined }), where, size);
        continue;
      }
      const at = Math.max(removal.at, version.modified + (lockMs ?? 0));
      const waiting = at > removal.at ? why.versionsLocked : why.versionsAwaitLifecycle;
      if (at + LIFECYCLE_LAG < run.aws.now()) inspection.enter(why.versionsPastLifecycle(), where, size);
      else ledger.add("excused", waiting(at), location, size);
    }
  }
}

/** Its partition's values, if it has any, or undefined if it is within the period. */
function asOld(
  standard: Standard,
  { bucket }: Prefix,
  { key, modified }: OldVersion,
): { values?: string[] } | undefined {
  const { layout, rule, retention, cutoff } = standard;
  const placed = layout.root.contains({ bucket, key })
    ? layout.classify(layout.root.relative({ bucket, key }))
    : undefined;
  const values = placed?.kind === "partition" ? placed.values : undefined;
  const verdict = values && retention.timestamp ? rule({ values }) : "undated";
  return (verdict === "undated" ? modified < cutoff : verdict !== "fresh") ? { values } : undefined;
}
