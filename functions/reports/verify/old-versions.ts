import { listOldVersions, type OldVersion } from "../../aws/versions.js";
import { DAY } from "../../core/duration.js";
import { Prefix, uriOf } from "../../core/prefix.js";
import type { VersionRules } from "../bucket-rules.js";
import type { Inspection, Standard } from "./inspection.js";
import type { Owners } from "./owners.js";
import { nearestIn } from "./owners.js";
import { why } from "./reasons.js";
import { removalOf } from "./version-removal.js";
import type { Owner } from "./walk-objects.js";
import { isData } from "./walk-objects.js";

/** S3 applies lifecycle rules in the background, and promises no time. */
const LIFECYCLE_LAG = 2 * DAY;

/**
 * Checks the old versions in a place, since a deletion in a versioned bucket only hides an object. `expired` has the
 * places of the drop records, by URI.
 */
export async function checkVersions(
  inspection: Inspection,
  place: Prefix,
  rules: VersionRules,
  { expired, owners }: { expired: Map<string, Owner>; owners?: Owners },
): Promise<void> {
  const { run, ledger, standard } = inspection;
  const { lifecycle, lockMs } = rules;
  // An expired partition may have been a single file, whose key has no slash.
  const start = expired.has(place.uri) ? { bucket: place.bucket, key: place.key.slice(0, -1) } : place;
  for await (const page of listOldVersions(run.aws, start)) {
    for (const version of page) {
      const asFolder = Prefix.bucket(place.bucket).child(version.key);
      // Outside the table's root, every version at a drop record's place counts as old, whatever its own time.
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

/** Undefined if the version is within the period. Otherwise the values of its partition, if it has one. */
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
