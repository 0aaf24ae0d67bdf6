import type { RangePlan } from "../../assess/pass.js";
import { Pass } from "../../assess/pass.js";
import { listObjects, type StoredObject } from "../../aws/listing.js";
import { inParallel } from "../../core/concurrency.js";
import { reasonUnlessStopped } from "../../core/errors.js";
import { PathIndex } from "../../core/path-index.js";
import { Prefix, uriOf } from "../../core/prefix.js";
import { isArchiveClass } from "../../core/prices.js";
import type { Reason } from "../../core/reason.js";
import { DropRecords } from "../../drop-records/store.js";
import { findFileAt, hasData, isPattern } from "../../listing/location-kind.js";
import { Registered } from "../../partitions/registered.js";
import type { Run } from "../../runner/run.js";
import type { PartitionDirectory } from "../../table/layout.js";
import type { Root } from "../../table/root.js";
import type { Table } from "../../table/table.js";
import { layoutOf } from "../../table/table.js";
import { addToStorage, noStorage, type StorageUse, TableContents } from "./contents.js";
import { Volume } from "./volume.js";

/** A table's files compared with its partitions, by discovery's own planner. `audit` and `adopt` count from this. */
export interface Comparison {
  registered: Registered;
  contents: TableContents;
  /** What discovery would add. */
  fresh: PartitionDirectory[];
  /** New folders that are not ready yet. */
  notReady: PartitionDirectory[];
  /** Folders that retention has dropped, and that stay out. */
  expired: PartitionDirectory[];
  /** Folders whose partition is registered at another location. */
  duplicates: PartitionDirectory[];
  /** Folders that are not added, because a partition with other values is registered at them. */
  taken: RangePlan["taken"];
  /** The indexes in `registered` of the partitions with an empty location and no other folder to move to. */
  empty: number[];
  /** What the partitions outside the root store, in all and by URI, and why one of them could not be listed. */
  outside: { size: Volume; archived: Volume; byLocation: Map<string, StorageUse>; failure?: Reason };
}

export function nothingOutside(): Comparison["outside"] {
  return { size: new Volume(), archived: new Volume(), byLocation: new Map() };
}

/** Sums what some partitions store. A location counts once, however many of the partitions share it. */
export class StorageTotal {
  readonly total = noStorage();
  private readonly counted = new Set<string>();

  constructor(
    private readonly table: Table,
    private readonly comparison: Comparison,
  ) {}

  add({ location }: { location: string }): void {
    const [{ root }, { contents, outside }] = [layoutOf(this.table), this.comparison];
    const directory = Prefix.parse(location);
    if (!directory || this.counted.has(directory.uri)) return;
    this.counted.add(directory.uri);
    const storage = root.contains(directory)
      ? contents.folders.get(root.relative(directory))
      : outside.byLocation.get(directory.uri);
    for (const field of ["bytes", "monthlyCost", "monthlySaving"] as const) this.total[field] += storage?.[field] ?? 0;
  }
}

export async function readRegistered({ aws }: Run, table: Table): Promise<Registered> {
  // An expected size of 0 starts the scan with one segment: most tables are small, and many are read side by side.
  return Registered.read(aws, table, layoutOf(table), 0);
}

export async function readTable(
  run: Run,
  table: Table,
  registered: Registered,
  tableLocations: PathIndex<string>,
): Promise<Comparison> {
  const layout = layoutOf(table);
  const stages = await new DropRecords(run.settings.state, table).stages(run.aws);
  const contents = await TableContents.read(run, table, layout, registered, tableLocations);

  const pass = new Pass(layout, registered, stages, undefined);
  const plan = pass.plan(directoriesOf(contents));
  pass.listed = true;
  const fresh = new Map<string, PartitionDirectory>();
  const isRegisteredAsFile = ({ identity, path }: PartitionDirectory): boolean =>
    registered
      .indexesOf(identity)
      .map((index) => registered.pathOf(index) ?? "")
      .some((at) => at.startsWith(path) && contents.files.has(at));
  const duplicates = plan.duplicateDirectories.filter((directory) => !isRegisteredAsFile(directory));
  const notReady: PartitionDirectory[] = [];
  for (const directory of plan.fresh) {
    const { path, values } = directory;
    if (await contents.readiness.whyNotReady(layout.root.child(path), values, contents.folders.get(path)))
      notReady.push(directory);
    else if (fresh.has(directory.identity)) duplicates.push(directory);
    else fresh.set(directory.identity, directory);
  }

  const outside = nothingOutside();
  const empty = new Set([...pass.missing(), ...(await emptyCustom(run, layout.root, pass, contents, outside))]);
  // Discovery moves a partition whose data is in another folder, so that partition does not count as empty.
  for (const { identity } of plan.duplicateDirectories) {
    const same = registered.indexesOf(identity);
    if (same.every((index) => pass.mayBeGone(index))) empty.delete(same[0] ?? -1);
  }
  const expired = plan.expired.map(({ directory }) => directory);
  return {
    registered,
    contents,
    fresh: [...fresh.values()],
    notReady,
    expired,
    duplicates,
    taken: plan.taken,
    empty: [...empty],
    outside,
  };
}

function* directoriesOf(contents: TableContents): Generator<PartitionDirectory> {
  for (const { directory } of contents.homes()) yield directory;
}

/**
 * The partitions with custom locations that contain nothing. Those outside the root are measured into `outside` on the
 * way.
 */
async function emptyCustom(
  { aws, deadline }: Run,
  root: Root,
  pass: Pass,
  contents: TableContents,
  outside: Comparison["outside"],
): Promise<number[]> {
  const empty: number[] = [];
  const elsewhere = new Map<string, { directory: Prefix; indexes: number[] }>();
  for (const index of pass.custom()) {
    const { directory } = pass.registered.at(index);
    if (!directory || directory.isInDirectoryBucket) continue;
    if (root.strictlyContains(directory) && !isPattern(directory)) {
      if (!contents.folders.get(root.relative(directory)).isOccupied) empty.push(index);
    } else if (elsewhere.has(directory.uri)) elsewhere.get(directory.uri)?.indexes.push(index);
    else elsewhere.set(directory.uri, { directory, indexes: [index] });
  }
  const counted = new PathIndex(elsewhere.keys(), (uri) => uri);
  const measure = async (directory: Prefix): Promise<boolean> => {
    const isCountedElsewhere =
      root.reachesInto(directory) || isPattern(directory) || [...counted.containing(directory.uri)].length > 1;
    if (isCountedElsewhere) return hasData(aws, directory);
    const storage = noStorage();
    const take = (object: StoredObject): void => {
      outside.size.add(object);
      if (isArchiveClass(object.storageClass))
        outside.archived.add({ ...object, key: uriOf({ ...directory, ...object }) });
      addToStorage(storage, object, aws.now());
      outside.byLocation.set(directory.uri, storage);
    };
    for await (const page of listObjects(aws, directory)) page.forEach(take);
    const file = !outside.byLocation.has(directory.uri) && (await findFileAt(aws, directory));
    if (file) take(file);
    return outside.byLocation.has(directory.uri);
  };
  const failedBuckets = new Set<string>();
  await inParallel(elsewhere.values(), 16, async ({ directory, indexes }) => {
    deadline.stopIfNear();
    if (failedBuckets.has(directory.bucket)) return;
    try {
      if (!(await measure(directory))) for (const index of indexes) empty.push(index);
    } catch (error) {
      outside.failure ??= reasonUnlessStopped(error);
      failedBuckets.add(directory.bucket);
    }
  });
  return empty;
}
