/**
 * A table may have years of expired partitions whose data is kept. `verify` avoids fetching all their drop records,
 * since their folders say nearly as much.
 */

import { expiresAt } from "../../assess/expiry.js";
import { recordId } from "../../drop-records/record.js";
import type { ListedRecord } from "../../drop-records/record-listing.js";
import type { VersionedRecord } from "../../drop-records/store.js";
import { DirectoryListing } from "../../listing/directory-listing.js";
import { fullName } from "../../table/table.js";
import type { Inspection } from "./inspection.js";

/** This many kept records are fetched in any case. A finding's examples come from them. */
const FETCHED = 10;

/**
 * Makes stand-ins for the drop records of kept data, so that those records need not be fetched. A record's length,
 * which a listing shows, says that no purge is scheduled and that the partition was at its usual folder (see
 * drop-records/labels.ts).
 * Kept data is past the period and still exists, so `verify` reports it as overdue unless a hold excuses it. The record
 * could change only the remedy, if something inside the folder would stop a purge.
 */
export async function inferKeptRecords(
  { run, standard }: Inspection,
  listed: Iterable<ListedRecord>,
): Promise<Map<string, VersionedRecord>> {
  const [kept, inferred] = [new Map<string, number>(), new Map<string, VersionedRecord>()];
  for (const { id, stage, modified } of listed) if (stage === "kept") kept.set(id, modified);
  // `standard` is absent if the catalog no longer has the table.
  if (!standard || kept.size <= FETCHED) return inferred;
  const { table, layout, retention } = standard;
  const keys = table.keys.map(({ name }) => name);
  let oldKeptSeen = 0;
  for await (const range of new DirectoryListing(run.aws, layout, [], "").ranges())
    for (const placed of range) {
      if (placed.kind !== "partition") continue;
      const { values, identity } = placed;
      const { location } = layout.root.child(placed.path);
      const id = recordId(identity, location);
      const modified = kept.get(id);
      // A partition was created before its record was written. Without a timestamp, nothing else is known of its age.
      const partition = { values, descriptor: { Location: location }, createdAt: modified };
      const isOld = (expiresAt(retention, { ...partition, location }) ?? run.aws.now()) < run.aws.now();
      if (modified === undefined || !isOld || ++oldKeptSeen <= FETCHED) continue;
      const about = { table: fullName(table), keys, identity, partition, droppedAt: modified, rule: "", writeId: "" };
      inferred.set(id, { id, etag: "", modified, record: { ...about, state: "dropped", listed: true, objects: [] } });
    }

  return inferred;
}
