/**
 * For `repair --relocate`: finds each partition's folder under the table's present root, and checks that the folder is
 * a complete copy.
 */

import { Pass } from "../../assess/pass.js";
import type { Aws } from "../../aws/aws.js";
import { AwsError, hasCode } from "../../aws/aws-error.js";
import { listObjects } from "../../aws/listing.js";
import { counted } from "../../core/amounts.js";
import { addTo } from "../../core/group-by.js";
import type { Prefix } from "../../core/prefix.js";
import { type Reason, reasons } from "../../core/reason.js";
import { DropRecords } from "../../drop-records/store.js";
import { DirectoryListing } from "../../listing/directory-listing.js";
import type { Registered, RegisteredPartition } from "../../partitions/registered.js";
import type { Run } from "../../runner/run.js";
import { isDataFile } from "../../table/data-file.js";
import type { Wanted } from "../../table/layout.js";
import type { Table } from "../../table/table.js";
import { layoutOf } from "../../table/table.js";
import type { Destination } from "./plan-repair.js";

const FORCE = "If the new folder is right as it is, repeat the repair with force.";

export const why = reasons({
  stillElsewhere: (count: number) => ({
    cause: `Queries still read ${counted(count, "partition")} from another place.`,
    remedy: "Do not delete the old files yet.",
  }),
  noNewFolder: (root: string) => ({
    cause: `No folder under ${root} has data for this partition.`,
    remedy:
      "Copy the partition's files there, and repeat the repair. Until then, queries read the partition at its old " +
      "location.",
  }),
  copyIncomplete: ({ folder, name }: { folder: string; name: string }) => ({
    cause: `${folder} lacks ${name}, or has it in another size.`,
    remedy: `Finish the copy. ${FORCE}`,
  }),
  copyNotReady: ({ folder, marker }: { folder: string; marker: string }) => ({
    cause: `${folder} does not contain ${marker}.`,
    remedy: `Finish the copy. ${FORCE}`,
  }),
  copyUnchecked: (problem: string) => ({
    cause: `The partition's files cannot be compared with those in the new folder. ${problem}`,
    remedy: FORCE,
  }),
});

/**
 * The folders under the table's root whose partition is registered at another location. The map's key is the
 * partition's identity, which is one text for all spellings of its values, such as `1` and `01`.
 */
export async function findNewFolders(
  run: Run,
  table: Table,
  registered: Registered,
  wanted: Wanted,
): Promise<Map<string, Prefix[]>> {
  const layout = layoutOf(table);
  // A folder that retention has dropped may be about to be purged, so no partition is pointed at it.
  const stages = await new DropRecords(run.settings.state, table).stages(run.aws);
  const pass = new Pass(layout, registered, stages, undefined);
  const folders = new Map<string, Prefix[]>();
  for await (const range of new DirectoryListing(run.aws, layout, wanted, "").ranges()) {
    for (const { identity, path } of pass.plan(range).duplicateDirectories)
      addTo(folders, identity, layout.root.child(path));
  }
  return folders;
}

/**
 * The first of `folders` that has a complete copy of the partition: every file that queries read now, by name and size.
 * ETags cannot be compared, since a copy's ETag differs under KMS or with another part size. With `force`, any data
 * file is enough.
 */
export async function chooseFolder(
  aws: Aws,
  table: Table,
  partition: RegisteredPartition,
  folders: Prefix[],
  force: boolean,
): Promise<Destination> {
  let stays: Reason | undefined;
  for (const folder of folders) {
    const [sizes, marker] = [new Map<string, number>(), table.properties.readyMarker];
    let isReady = !marker;
    for await (const page of listObjects(aws, folder)) {
      for (const { key, size } of page) {
        const name = key.slice(folder.key.length);
        if (isDataFile(key, name)) sizes.set(name, size);
        isReady ||= name === marker;
      }
    }
    if (sizes.size === 0) continue;
    if (force) return { folder };
    const problem = isReady
      ? await whyIncomplete(aws, partition.directory, folder, sizes)
      : why.copyNotReady({ folder: folder.uri, marker: marker ?? "" });
    if (!problem) return { folder };
    stays ??= problem;
  }
  return { stays: stays ?? why.noNewFolder(layoutOf(table).root.uri) };
}

async function whyIncomplete(
  aws: Aws,
  old: Prefix | undefined,
  folder: Prefix,
  sizes: Map<string, number>,
): Promise<Reason | undefined> {
  if (!old || old.isInDirectoryBucket) return why.copyUnchecked("The old location cannot be listed as ordinary S3.");
  try {
    for await (const page of listObjects(aws, old)) {
      for (const { key, size } of page) {
        const name = key.slice(old.key.length);
        if (isDataFile(key, name) && sizes.get(name) !== size) return why.copyIncomplete({ folder: folder.uri, name });
      }
    }
  } catch (error) {
    if (error instanceof AwsError && error.isDenial) return why.copyUnchecked(error.message);
    // If the old bucket is gone, queries read no file there, so the copy lacks nothing.
    if (!hasCode(error, "NoSuchBucket")) throw error;
  }
  return undefined;
}
