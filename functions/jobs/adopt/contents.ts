import { noWrites, Readiness, type Writes } from "../../assess/readiness.js";
import type { StoredObject } from "../../aws/listing.js";
import { CompactMap } from "../../core/compact-map.js";
import { compareKeys, detached } from "../../core/key-order.js";
import type { PathIndex } from "../../core/path-index.js";
import { isArchiveClass, monthlyCostOf, monthlySavingOf } from "../../core/prices.js";
import type { Reason } from "../../core/reason.js";
import { eachObject } from "../../listing/every-object.js";
import type { Registered } from "../../partitions/registered.js";
import type { Run } from "../../runner/run.js";
import { isDataFile } from "../../table/data-file.js";
import type { Layout, PartitionDirectory } from "../../table/layout.js";
import { outsideProjection } from "../../table/projected-range.js";
import { firstHiddenFolder, isInLayout, isStagingName } from "../../table/staging-names.js";
import type { Table } from "../../table/table.js";
import { Volume } from "./volume.js";

/** How much one location stores, what that costs a month, and what deleting it would save. */
export interface StorageUse {
  bytes: number;
  monthlyCost: number;
  monthlySaving: number;
}

export const noStorage = (): StorageUse => ({ bytes: 0, monthlyCost: 0, monthlySaving: 0 });

export function addToStorage(storage: StorageUse, object: StoredObject, now: number): void {
  storage.bytes += object.size;
  storage.monthlyCost += monthlyCostOf(object);
  storage.monthlySaving += monthlySavingOf(object, now);
}

/** A folder that a partition is registered at, that the layout reads as a partition's, or both. */
export interface Folder extends StorageUse, Writes {
  isRegistered: boolean;
  /** The folder exists, and the layout reads it as a partition's folder. */
  isHome: boolean;
  /** For a registered folder: whether it contains anything, and whether it contains a data file. */
  isOccupied: boolean;
  hasData: boolean;
}

const SMALL_FILE_BYTES = 8 * 1024 * 1024;

/**
 * What lies under a table's root, from one listing of every object. It keeps a row for each folder, and none for an
 * object.
 */
export class TableContents {
  readonly size = new Volume();
  /**
   * Objects that no query reads: those in no registered partition, with hidden names, archived, or outside the
   * projection.
   */
  readonly unqueryable = new Volume();
  readonly archived = new Volume();
  /** The data files below `SMALL_FILE_BYTES` that are not archived. */
  readonly small = new Volume();
  /** The data files in folders that the table's projection leaves out, and the keys whose values it lacks. */
  readonly unprojected = { size: new Volume(), keys: new Set<string>() };
  /** By path under the table's root. A path that has no row gives these defaults. */
  readonly folders = new CompactMap<Folder>({
    ...{ isRegistered: false, isHome: false, isOccupied: false, hasData: false },
    ...noStorage(),
    ...noWrites(),
  });
  /** How many partitions' own folders exist. */
  homeCount = 0;
  /** The folders with data that fit no partition, registered or not. A template is sought among them. */
  readonly misfits = new Set<string>();
  /** Data that fits no partition and is not registered either, with the first example. */
  readonly strays: { size: Volume; first?: { path: string; reason: Reason } } = { size: new Volume() };
  /** What each staging directory, such as `_temporary/`, stores. The key is the directory's path. */
  readonly staging = new Map<string, Volume>();
  /** The registered paths that are single files. */
  readonly files = new Set<string>();
  readonly readiness: Readiness;
  sawKeys = false;
  private readonly hasNested: boolean;
  private readonly keyOutsideProjection: ReturnType<typeof outsideProjection>;

  private constructor(
    private readonly run: Run,
    private readonly table: Table,
    private readonly layout: Layout,
    private readonly tableLocations: PathIndex<string>,
  ) {
    this.readiness = new Readiness(run.aws, run.settings, table);
    this.hasNested = layout.root.places.some((place) =>
      [...tableLocations.within(place.uri)].some((uri) => this.isAnotherTable(uri)),
    );
    this.keyOutsideProjection = outsideProjection(table, run.aws.now());
  }

  static async read(
    run: Run,
    table: Table,
    layout: Layout,
    registered: Registered,
    tableLocations: PathIndex<string>,
  ): Promise<TableContents> {
    const contents = new TableContents(run, table, layout, tableLocations);
    // A table without partitions is read from its root.
    const paths = layout.keys.length === 0 ? [""] : [];
    for (let index = 0; index < registered.size; index++) {
      const path = registered.pathOf(index);
      if (path !== undefined) paths.push(path);
    }
    for (const path of paths) contents.folders.set(path, { ...contents.folders.get(path), isRegistered: true });
    const { root } = layout;
    for (const scope of root.scopes) await eachObject(run.aws, root, scope, paths, (object) => contents.take(object));
    return contents;
  }

  /** The partitions' own folders that exist, in no order. */
  *homes(): Generator<Folder & { directory: PartitionDirectory }> {
    for (const [path, folder] of this.folders)
      if (folder.isHome) yield { ...folder, directory: this.layout.classify(path) as PartitionDirectory };
  }

  /**
   * Whether a path belongs to this table. A template's root may contain far more, and a table's folder may contain
   * another table.
   */
  owns(path: string, registeredAbove = this.registeredPathsAbove(path), placed = this.layout.classify(path)): boolean {
    const { layout, table } = this;
    if (layout.keys.length > 0 && (registeredAbove.length > 0 || placed.kind === "partition")) return true;
    if (layout.isTemplate && !table.location?.contains(layout.root.object(path))) return false;
    const above = this.hasNested ? [...this.tableLocations.containing(layout.root.uriOf(path))] : [];
    return !above.some((uri) => this.isAnotherTable(uri));
  }

  private take(object: StoredObject): void {
    const { layout, table } = this;
    const { key } = object;
    const placed = layout.classify(key);
    const home = placed.kind === "partition" ? placed : undefined;
    const registeredAbove = this.registeredPathsAbove(key);
    this.sawKeys = true;
    if (!this.owns(key, registeredAbove, placed)) return;

    this.size.add(object);
    // With projection, Athena reads a partition's folder whether or not it is registered.
    const readFrom = registeredAbove.at(-1) ?? (table.isProjected ? home?.path : undefined);
    const isData = readFrom !== undefined && isDataFile(layout.root.key + key, key.slice(readFrom.length));
    if (!isData || !this.takeData(object, home)) this.unqueryable.add(object);
    for (const path of new Set([...registeredAbove, ...(home ? [home.path] : [])])) {
      const folder = this.folders.get(path);
      const isHome = path === home?.path;
      if (isHome && !folder.isHome) this.homeCount++;
      if (isHome) this.readiness.note(folder, key.slice(path.length), object);
      if (isHome || path === registeredAbove.at(-1)) addToStorage(folder, object, this.run.aws.now());
      const seen = { isHome: folder.isHome || isHome, isOccupied: true, hasData: folder.hasData || isData };
      this.folders.set(this.folders.has(path) ? path : detached(path), Object.assign(folder, seen));
    }

    if (registeredAbove.at(-1) === `${key}/`) this.files.add(detached(`${key}/`));
    if (placed.kind === "stray" && isDataFile(layout.root.key + key, key)) {
      const folder = key.slice(0, key.lastIndexOf("/") + 1);
      if (!this.misfits.has(folder)) this.misfits.add(detached(folder));
      if (registeredAbove.length === 0) this.takeStray(placed, object);
    }
    if (!isData) this.takeHidden(key, object);
  }

  /** Returns whether Athena reads this data file. */
  private takeData(object: StoredObject, home: PartitionDirectory | undefined): boolean {
    const [key, isArchived] = [home && this.keyOutsideProjection(home), isArchiveClass(object.storageClass)];
    if (key) {
      this.unprojected.size.add(object);
      this.unprojected.keys.add(key);
    }
    if (isArchived) this.archived.add(object);
    else if (object.size < SMALL_FILE_BYTES) this.small.add(object);
    return !key && !isArchived;
  }

  private takeStray({ path, reason }: { path: string; reason: Reason }, object: StoredObject): void {
    const { strays } = this;
    strays.size.add(object);
    if (!strays.first || compareKeys(path, strays.first.path) < 0) strays.first = { path: detached(path), reason };
  }

  private takeHidden(key: string, object: StoredObject): void {
    const hidden = firstHiddenFolder(this.layout, key);
    if (!hidden || !isStagingName(hidden.name, this.run.settings.stagingNames)) return;
    if (!isInLayout(this.layout, hidden.parent) && !this.folders.get(hidden.parent).isRegistered) return;
    if (!this.staging.has(hidden.path)) this.staging.set(detached(hidden.path), new Volume());
    this.staging.get(hidden.path)?.add(object);
  }

  /** The registered paths at or above a key, from the top. Hive also reads a partition whose location is one file. */
  private registeredPathsAbove(key: string): string[] {
    const asFolder = key.endsWith("/") ? key : `${key}/`;
    const registeredAbove: string[] = [];
    for (let end = 0; end >= 0; end = asFolder.indexOf("/", end) + 1 || -1) {
      const path = asFolder.slice(0, end);
      if (this.folders.has(path) && this.folders.get(path).isRegistered) registeredAbove.push(path);
    }
    return registeredAbove;
  }

  /** Whether a table's location lies strictly inside this table's root, and is not this table's own location. */
  private isAnotherTable(uri: string): boolean {
    return (
      this.layout.root.places.some((place) => uri.length > place.uri.length && uri.startsWith(place.uri)) &&
      uri !== this.table.location?.uri
    );
  }
}
