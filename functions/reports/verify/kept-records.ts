/** A table may have kept years of expired partitions. Their folders say nearly all that their drop records would. */

import { expiresAt } from "../../assess/expiry.js";
import { recordId } from "../../drop-records/record.js";
import type { ListedRecord, VersionedRecord } from "../../drop-records/store.js";
import { DirectoryListing } from "../../listing/directory-listing.js";
import { fullName } from "../../table/table.js";
import type { Inspection } from "./inspection.js";

/** So many kept records are fetched in any case. They are the ones that a finding's examples come from. */
const FETCHED = 10;

/**
 * Stands in for the records that a listing shows to be kept and at their values' own folders. Such data is overdue whatever
 * its record says. Only the remedy could differ, where something inside a folder would stop its purge.
 */
export async function inferKeptRecords(
  { run, standard }: Inspection,
  listed: Iterable<ListedRecord>,
): Promise<Map<string, VersionedRecord>> {
  const [kept, inferred] = [new Map<string, number>(), new Map<string, VersionedRecord>()];
  for (const { id, stage, modified } of listed) if (stage === "kept") kept.set(id, modified);
  if (!standard || kept.size <= FETCHED) return inferred;
  const { table, layout, retention } = standard;
  const keys = table.keys.map(({ name }) => name);
  const listing = new DirectoryListing(run.aws, layout, [], "");
  let met = 0;
  try {
    for await (const range of listing.ranges())
      for (const placed of range) {
        if (placed.kind !== "partition") continue;
        const { values, identity } = placed;
        const { location } = layout.root.child(placed.path);
        const id = recordId(identity, location);
        const modified = kept.get(id);
        // A partition was created before its record was written, which is all that is known of its age without a timestamp.
        const partition = { values, descriptor: { Location: location }, createdAt: modified };
        const isOld = (expiresAt(retention, { ...partition, location }) ?? run.aws.now()) < run.aws.now();
        if (modified === undefined || !isOld || ++met <= FETCHED) continue;
        const about = { table: fullName(table), keys, identity, partition, droppedAt: modified, rule: "", writeId: "" };
        inferred.set(id, { id, etag: "", modified, record: { ...about, state: "dropped", listed: true, objects: [] } });
      }
  } finally {
    await listing.close();
  }
  return inferred;
}
