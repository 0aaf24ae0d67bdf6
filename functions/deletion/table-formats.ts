/**
 * Finds the metadata of Delta, Iceberg, Hudi or Paimon above a table's data. Such a format can own the files without
 * Glue knowing, and a purge would then break it.
 */
import type { Aws } from "../aws/aws.js";
import { hasCode } from "../aws/aws-error.js";
import { listPage } from "../aws/listing.js";
import { inParallel } from "../core/concurrency.js";
import { Prefix } from "../core/prefix.js";
import type { Settings } from "../core/settings.js";
import { placesOf, type Table } from "../table/table.js";

export interface FormatSign {
  format: string;
  /** The folder with the format's metadata. */
  uri: string;
  /** Set if the format owns only this part of the table. */
  part?: Prefix;
  /**
   * Set for a streaming sink's log, which gives a warning and does not stop a purge. The log lists files but does not
   * own them: only Spark's own reader of the folder uses the log.
   */
  onlyWarns?: boolean;
}

/**
 * The folders that show a format. A folder with an everyday name, such as `metadata/`, counts only if it contains an
 * object that matches `file`. If such a folder is found above the table's root, the path down to the root must also
 * match `data`. For example, `t/metadata/` counts for a table at `t/data/`, but not for a table at `t/logs/`.
 */
const SIGNS = [
  { format: "Delta", folder: "_delta_log/" },
  { format: "Hudi", folder: ".hoodie/" },
  {
    format: "Iceberg",
    folder: "metadata/",
    file: /metadata\.json|version-hint\.text$|(?:snap-[^/]*|-m\d+)\.avro$/,
    data: /^data\//,
  },
  { format: "Paimon", folder: "schema/", file: /\/schema-\d+$/, data: /^[^/]+=/ },
  { format: "Paimon", folder: "snapshot/", file: /\/(?:snapshot-\d+|LATEST|EARLIEST)$/, data: /^[^/]+=/ },
  { format: "manifest", folder: "_symlink_format_manifest/" },
  { format: "Spark streaming", folder: "_spark_metadata/", onlyWarns: true },
];

/**
 * Looks for formats in the table's root, in the folders between the root and `directories`, and in the folders above
 * the root that lie in a purge location. A crawler often makes a table out of a format's `data/` folder.
 */
export async function readFormatSigns(
  aws: Aws,
  { purgeLocations }: Settings,
  table: Table,
  directories: Prefix[] = [],
): Promise<FormatSign[]> {
  const folders = new Map<string, { at: Prefix; wayDown?: string; part?: Prefix }>();
  // For a table over several buckets, only the buckets in which a purge may delete are checked.
  const isInReach = (root: Prefix): boolean =>
    !table.layout?.root.spansBuckets || purgeLocations.some((allowed) => allowed.overlaps(root));
  for (const root of placesOf(table).filter(isInReach)) {
    for (const at of directories.flatMap(foldersAbove))
      if (root.strictlyContains(at)) folders.set(at.uri, { at, part: at });
    for (const at of foldersAbove(root)) {
      if (purgeLocations.some((allowed) => allowed.contains(at)))
        folders.set(at.uri, { at, wayDown: at.relative(root) });
    }
    // The table's location is skipped if it lies apart from the root, since this identity may not be allowed to list
    // it.
    for (const at of [root, table.location]) if (at?.overlaps(root)) folders.set(at.uri, { at });
  }
  const found = await inParallel(folders.values(), 16, async ({ at, wayDown, part }) =>
    (await signsAt(aws, at, wayDown).catch(noneWithoutBucket)).map((sign) => ({ ...sign, part })),
  );
  return found.flat();
}

/** A template may name a bucket that is yet to be made. */
function noneWithoutBucket(error: unknown): [] {
  if (hasCode(error, "NoSuchBucket")) return [];
  throw error;
}

function foldersAbove({ bucket, key }: Prefix): Prefix[] {
  const ends = [0, ...[...key.slice(0, -1).matchAll(/\//g)].map(({ index }) => index + 1)];
  return ends.flatMap((end) => Prefix.parse(`s3://${bucket}/${key.slice(0, end)}`) ?? []);
}

/**
 * The formats whose folders lie directly in `at`. If `at` is above the root, `wayDown` is the path down to the root.
 */
async function signsAt(aws: Aws, at: Prefix, wayDown: string | undefined): Promise<FormatSign[]> {
  const top = await listPage(aws, at, { delimiter: "/" });
  // If one page does not show all of `at`, any format's folder may be on a later page, so each is tried.
  const possible = SIGNS.filter(({ folder }) => top.more || top.prefixes.includes(at.key + folder));
  const found = await inParallel(possible, SIGNS.length, async ({ folder, file = /./, data = /./, ...sign }) => {
    if (wayDown !== undefined && !data.test(wayDown)) return [];
    const { objects } = await listPage(aws, at.child(folder), { limit: 100 });
    return objects.some(({ key }) => file.test(key)) ? [{ ...sign, uri: at.child(folder).uri }] : [];
  });
  return found.flat();
}
