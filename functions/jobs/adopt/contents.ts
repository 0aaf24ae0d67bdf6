import { noWrites, Readiness, type Writes } from "../../assess/readiness.js";
import type { Aws } from "../../aws/aws.js";
import { listObjects, type StoredObject } from "../../aws/listing.js";
import { inParallel } from "../../core/concurrency.js";
import { compareKeys, detached } from "../../core/key-order.js";
import type { PathIndex } from "../../core/path-index.js";
import type { Reason } from "../../core/reason.js";
import { pageUnder } from "../../listing/root-pages.js";
import type { Registered } from "../../partitions/registered.js";
import type { Run } from "../../runner/run.js";
import { isDataFile } from "../../table/data-file.js";
import type { Layout, PartitionDirectory } from "../../table/layout.js";
import type { Root } from "../../table/root.js";
import { firstHiddenFolder, isInLayout, isStagingName } from "../../table/staging-names.js";
import type { Table } from "../../table/table.js";

/** A size that also knows when its newest object was written. */
export class Volume {
  objects = 0;
  bytes = 0;
  /** Epoch milliseconds. */
  lastWrite = 0;

  add({ size, modified }: StoredObject): void {
    this.objects++;
    this.bytes += size;
    this.lastWrite = Math.max(this.lastWrite, modified);
  }
}

/** What lies under a table's root, from one listing of every object. It keeps something per folder, never per object. */
export class TableContents {
  readonly size = new Volume();
  /** Objects in no registered partition, and those that engines pass over because a name starts with `_` or a dot. */
  readonly unqueryable = new Volume();
  /** The partitions' directories that exist, by path. */
  readonly directories = new Map<string, { directory: PartitionDirectory; bytes: number } & Writes>();
  /** The registered paths that hold anything, and whether that includes a file which a query reads. */
  readonly occupied = new Map<string, boolean>();
  /** The folders with data that fit no partition, registered or not. A template is sought among them. */
  readonly misfits = new Set<string>();
  /** Data that neither fits nor is registered, with the first example. */
  readonly strays: { size: Volume; first?: { path: string; reason: Reason } } = { size: new Volume() };
  readonly staging = new Map<string, Volume>();
  /** The registered paths that are single files. */
  readonly files = new Set<string>();
  sawKeys = false;
  private readonly registeredPaths = new Set<string>();

  private constructor(
    private readonly table: Table,
    private readonly layout: Layout,
    private readonly tableLocations: PathIndex<string>,
    private readonly stagingNames: string[],
    readonly readiness: Readiness,
  ) {}

  static async read(
    run: Run,
    table: Table,
    layout: Layout,
    registered: Registered,
    tableLocations: PathIndex<string>,
  ): Promise<TableContents> {
    const readiness = new Readiness(run.aws, run.settings, table);
    const contents = new TableContents(table, layout, tableLocations, run.settings.stagingNames, readiness);
    const paths = contents.registeredPaths;
    // A table without partitions is read from its root.
    if (layout.keys.length === 0) paths.add("");
    for (let index = 0; index < registered.size; index++) {
      const path = registered.pathOf(index);
      if (path !== undefined) paths.add(path);
    }
    const { root } = layout;
    for (const place of root.places) {
      const hasNested = [...tableLocations.within(place.uri)].some((uri) => contents.isAnotherTable(uri));
      await eachObject(run.aws, root, root.relative(place), paths, (object) => contents.take(object, hasNested));
    }
    return contents;
  }

  private take(object: StoredObject, hasNested: boolean): void {
    const { layout, table } = this;
    const { key } = object;
    const placed = layout.classify(key);
    const holders = this.holdersOf(key);
    this.sawKeys = true;
    if (holders.length === 0 || layout.keys.length === 0) {
      // A template's root may hold far more than the table, and a table's folder may hold another table.
      const address = layout.root.object(key);
      const isOwn = placed.kind === "partition" && layout.keys.length > 0;
      if (!isOwn && layout.isTemplate && !table.location?.contains(address)) return;
      const above = hasNested && !isOwn ? [...this.tableLocations.containing(layout.root.uriOf(key))] : [];
      if (above.some((uri) => this.isAnotherTable(uri))) return;
    }

    this.size.add(object);
    // With projection, Athena reads a partition's folder whether or not it is registered.
    const readFrom = holders.at(-1) ?? (table.isProjected && placed.kind === "partition" ? placed.path : undefined);
    const isData = readFrom !== undefined && isDataFile(layout.root.key + key, key.slice(readFrom.length));
    if (!isData) this.unqueryable.add(object);
    for (const path of holders) if (!this.occupied.get(path)) this.occupied.set(detached(path), isData);

    if (holders.at(-1) === `${key}/`) this.files.add(detached(`${key}/`));
    if (placed.kind === "partition") this.takeInPartition(placed.path, key, object);
    if (placed.kind === "stray" && isDataFile(layout.root.key + key, key)) {
      const folder = key.slice(0, key.lastIndexOf("/") + 1);
      if (!this.misfits.has(folder)) this.misfits.add(detached(folder));
      if (holders.length === 0) this.takeStray(placed, object);
    }
    if (!isData) this.takeHidden(key, object);
  }

  private takeInPartition(path: string, key: string, object: StoredObject): void {
    let entry = this.directories.get(path);
    if (!entry) {
      const directory = this.layout.classify(detached(path)) as PartitionDirectory;
      entry = { directory, bytes: 0, ...noWrites() };
      this.directories.set(directory.path, entry);
    }
    entry.bytes += object.size;
    this.readiness.note(entry, key.slice(path.length), object);
  }

  private takeStray({ path, reason }: { path: string; reason: Reason }, object: StoredObject): void {
    const { strays } = this;
    strays.size.add(object);
    if (!strays.first || compareKeys(path, strays.first.path) < 0) strays.first = { path: detached(path), reason };
  }

  private takeHidden(key: string, object: StoredObject): void {
    const hidden = firstHiddenFolder(this.layout, key);
    if (!hidden || !isStagingName(hidden.name, this.stagingNames)) return;
    if (!isInLayout(this.layout, hidden.parent) && !this.registeredPaths.has(hidden.parent)) return;
    if (!this.staging.has(hidden.path)) this.staging.set(detached(hidden.path), new Volume());
    this.staging.get(hidden.path)?.add(object);
  }

  /** The registered paths at or above a key, from the top. Hive also reads a partition whose location is one file. */
  private holdersOf(key: string): string[] {
    const asFolder = key.endsWith("/") ? key : `${key}/`;
    const holders: string[] = [];
    for (let end = 0; end >= 0; end = asFolder.indexOf("/", end) + 1 || -1) {
      if (this.registeredPaths.has(asFolder.slice(0, end))) holders.push(asFolder.slice(0, end));
    }
    return holders;
  }

  private isAnotherTable(uri: string): boolean {
    return (
      this.layout.root.places.some((place) => uri.length > place.uri.length && uri.startsWith(place.uri)) &&
      uri !== this.table.location?.uri
    );
  }
}

const RANGES = 8;

/** Visits every object in one of a root's places, in no order. Past the first page, known folders split the rest into parallel ranges. */
async function eachObject(
  aws: Aws,
  root: Root,
  scope: string,
  folders: Iterable<string>,
  visit: (object: StoredObject) => void,
): Promise<void> {
  const place = root.child(scope);
  const first = await pageUnder(aws, root, scope);
  first.objects.forEach(visit);
  const last = first.objects.at(-1)?.key;
  if (!first.more || last === undefined) return;
  const ahead = [...folders].filter((path) => path.startsWith(scope) && compareKeys(path, last) > 0);
  const step = Math.ceil(ahead.length / RANGES);
  const starts = [last, ...ahead.sort(compareKeys).filter((_, at) => at > 0 && at % step === 0)];
  await inParallel(starts, RANGES, async (after, at) => {
    const through = starts[at + 1];
    for await (const page of listObjects(aws, place, root.object(after).key)) {
      for (const object of page) {
        const key = root.relative({ bucket: place.bucket, key: object.key });
        if (through !== undefined && compareKeys(key, through) > 0) return;
        visit({ ...object, key });
      }
    }
  });
}
