/** What a table's buckets bill for, and a listing of objects does not show: old versions and unfinished uploads. */

import type { Aws } from "../../aws/aws.js";
import { AwsError } from "../../aws/aws-error.js";
import { listUploads } from "../../aws/uploads.js";
import { listOldVersions } from "../../aws/versions.js";
import { DAY } from "../../core/duration.js";
import { type Graded, graded } from "../../core/finding.js";
import { type Address, type Prefix, uriOf } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import { Volume } from "../../jobs/adopt/volume.js";
import { placesOf, type Table } from "../../table/table.js";
import type { BucketRules } from "../bucket-rules.js";
import { removalOf } from "../verify/version-removal.js";
import type { Severity } from "./findings.js";
import { found } from "./reasons.js";

const STALE_AFTER = 7 * DAY;

export interface Waste {
  /** Null if the old versions could not be listed. */
  oldVersionBytes: number | null;
  findings: Graded<Severity>[];
  /** What could not be counted. The rights to these listings are optional, so the audit still counts as complete. */
  unknown: Reason[];
}

/** `isOwn` tells the table's objects from those of another table that lies inside it. */
export async function readWaste(
  aws: Aws,
  buckets: BucketRules,
  table: Table,
  isOwn: (object: Address) => boolean,
): Promise<Waste> {
  // `lasting` has the old versions that no lifecycle rule deals with.
  const [versions, lasting, uploads] = [new Volume(), new Volume(), new Volume()];
  const unknown: Reason[] = [];
  const count = async (what: string, list: (place: Prefix) => Promise<void>): Promise<boolean> => {
    const before = unknown.length;
    for (const place of placesOf(table))
      await list(place).catch((error) => {
        if (!(error instanceof AwsError)) throw error;
        if (error.code !== "NoSuchBucket") unknown.push(found.wasteUnknown({ what, bucket: place.bucket, error }));
      });
    return unknown.length === before;
  };

  const areCounted = await count("old versions", async (place) => {
    if (!(await buckets.keepsVersions(place))) return;
    const rules = await buckets.lifecycleOf(place);
    for await (const page of listOldVersions(aws, place))
      for (const version of page.filter(({ key }) => isOwn({ ...place, key }))) {
        versions.add(version);
        // If a rule keeps the newest versions or filters by tag, somebody chose that, so the version is not waste.
        const removal = removalOf(version, rules);
        const isChosen = "at" in removal || removal.miss === "newest" || removal.miss === "tags";
        if (!isChosen && version.size > 0) lasting.add({ ...version, key: uriOf({ ...place, key: version.key }) });
      }
  });
  await count("unfinished uploads", async (place) => {
    for (const { key, began } of await listUploads(aws, place))
      if (began < aws.now() - STALE_AFTER && isOwn({ ...place, key }))
        uploads.add({ key: uriOf({ ...place, key }), size: 0, modified: began });
  });
  const findings = graded<Severity>(
    "medium",
    lasting.objects > 0 && found.oldVersions({ ...lasting, count: lasting.objects }),
    uploads.objects > 0 && found.staleUploads({ count: uploads.objects, example: uploads.example }),
  );
  return { oldVersionBytes: areCounted ? versions.bytes : null, findings, unknown };
}
