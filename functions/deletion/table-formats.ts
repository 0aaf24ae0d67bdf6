/** A table format can own a folder without Glue knowing. Its metadata, in a folder above the data, gives it away. */
import type { Aws } from "../aws/aws.js";
import { hasCode } from "../aws/aws-error.js";
import { listPage } from "../aws/listing.js";
import { inParallel } from "../core/concurrency.js";
import { Prefix } from "../core/prefix.js";
import type { Settings } from "../core/settings.js";
import { placesOf, type Table } from "../table/table.js";

export interface FormatSign {
  format: string;
  /** The folder that shows it. */
  uri: string;
  /** Set if it owns only a part of the table. */
  part?: Prefix;
  /** A streaming sink's log lists files too, but owns none: only Spark's own reader of the folder goes by it. */
  onlyWarns?: boolean;
}

/**
 * Folders with everyday names count only if they hold the format's own files. Above the table's root they count only
 * if the way down to it starts as the format's data would.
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
 * Looks at the table's root; above it, as far as the purge location reaches, since a crawler often makes a table of a
 * format's `data/` folder; and in the folders between the root and `directories`.
 */
export async function readFormatSigns(
  aws: Aws,
  { purgeLocations }: Settings,
  table: Table,
  directories: Prefix[] = [],
): Promise<FormatSign[]> {
  const looks = new Map<string, { at: Prefix; wayDown?: string; part?: Prefix }>();
  // Of a table over several buckets, a purge needs only those that it may delete in.
  const isInReach = (root: Prefix): boolean =>
    !table.layout?.root.spansBuckets || purgeLocations.some((allowed) => allowed.overlaps(root));
  for (const root of placesOf(table).filter(isInReach)) {
    for (const at of directories.flatMap(foldersAbove))
      if (root.strictlyContains(at)) looks.set(at.uri, { at, part: at });
    for (const at of foldersAbove(root)) {
      if (purgeLocations.some((allowed) => allowed.contains(at))) looks.set(at.uri, { at, wayDown: at.relative(root) });
    }
    // A location that holds no partitions may be one that this identity cannot list.
    for (const at of [root, table.location]) if (at?.overlaps(root)) looks.set(at.uri, { at });
  }
  const found = await inParallel(looks.values(), 16, async ({ at, wayDown, part }) =>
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

async function signsAt(aws: Aws, at: Prefix, wayDown: string | undefined): Promise<FormatSign[]> {
  const top = await listPage(aws, at, { delimiter: "/" });
  const possible = SIGNS.filter(({ folder }) => top.more || top.prefixes.includes(at.key + folder));
  const found = await inParallel(possible, SIGNS.length, async ({ folder, file = /./, data = /./, ...sign }) => {
    if (wayDown !== undefined && !data.test(wayDown)) return [];
    const { objects } = await listPage(aws, at.child(folder), { limit: 100 });
    return objects.some(({ key }) => file.test(key)) ? [{ ...sign, uri: at.child(folder).uri }] : [];
  });
  return found.flat();
}
