import type { Aws } from "../aws/aws.js";
import { type PartitionEntry, PartitionScan } from "../aws/partition-scan.js";
import { valuesKey } from "../aws/partitions.js";
import { detached } from "../core/key-order.js";
import { PathIndex } from "../core/path-index.js";
import { Prefix } from "../core/prefix.js";
import type { Layout } from "../table/layout.js";
import { identityOf } from "../table/partition-key.js";
import type { TableName } from "../table/table.js";

export interface RegisteredPartition {
  index: number;
  /** As the catalog spells them. */
  values: string[];
  /** One text for all spellings of the values. For an integer key, `01` and `1` have the same identity. */
  identity: string;
  createdAt?: number;
  /** Absent if its location is not in S3. */
  directory?: Prefix;
  location: string;
}

/**
 * A table's partitions as they were read from the catalog. A partition is known by its index, and each field is stored
 * in an array of its own, so that a million partitions take under 200 MB.
 */
export class Registered {
  private readonly first = new Map<string, number>();
  /** For an identity that several partitions share, such as `01` beside `1`: all their indexes, the first included. */
  private readonly aliases = new Map<string, number[]>();
  private readonly identities: string[] = [];
  private readonly paths: (string | undefined)[] = [];
  private readonly created: number[] = [];
  /** The values as JSON, only for partitions whose spelling differs from their identity. */
  private readonly respelled = new Map<number, string>();
  /** The whole location, only for partitions that are not under the table's root. */
  private readonly outside = new Map<number, string>();
  private byPath?: PathIndex<number>;

  constructor(
    private readonly layout: Layout,
    /** When the reading began, by AWS's clock. A partition that was registered since may be missing from it. */
    readonly beganAt = 0,
    /** Whether earlier invocations read a part. If so, other jobs may have changed the table in between. */
    readonly wasResumed = false,
  ) {}

  /** Reads all partitions in this invocation. Jobs use `TableWork.readRegistered`, which can span invocations. */
  static async read(aws: Aws, table: TableName, layout: Layout, expected: number | undefined): Promise<Registered> {
    const registered = new Registered(layout, aws.now());
    await PartitionScan.expecting(expected).run(aws, table, (entry) => registered.add(entry));
    return registered;
  }

  get size(): number {
    return this.identities.length;
  }

  add({ values, location = "", createdAt = Number.NaN }: PartitionEntry): void {
    const [identity, spelling] = [identityOf(this.layout.keys, values), valuesKey(values)];
    const same = this.indexesOf(identity);
    // A scan can give the same partition more than once.
    if (same.some((other) => (this.respelled.get(other) ?? identity) === spelling)) return;
    const index = this.identities.push(identity) - 1;
    if (same.length === 0) this.first.set(identity, index);
    else this.aliases.set(identity, [...same, index]);
    if (spelling !== identity) this.respelled.set(index, spelling);
    const [{ root }, directory] = [this.layout, Prefix.parse(location)];
    const isInside = directory !== undefined && root.contains(directory);
    if (!isInside) this.outside.set(index, location);
    // A partition at or above the table's root gets the empty path, so it counts as containing everything in the table.
    this.paths.push(
      directory && (isInside || root.reachesInto(directory)) ? detached(root.relative(directory)) : undefined,
    );
    this.created.push(createdAt);
    this.byPath = undefined;
  }

  indexesOf(identity: string): number[] {
    const first = this.first.get(identity);
    return first === undefined ? [] : (this.aliases.get(identity) ?? [first]);
  }

  /** The partition's directory relative to the root; undefined if the directory does not overlap the root. */
  pathOf(index: number): string | undefined {
    return this.paths[index];
  }

  /** Whether the partition's location is the one that discovery would give it. Any other location is custom. */
  isAtHome(index: number): boolean {
    return this.layout.isHome(this.paths[index] ?? "", this.identities[index] ?? "");
  }

  at(index: number): RegisteredPartition {
    const identity = this.identities[index] ?? "";
    const elsewhere = this.outside.get(index);
    const directory =
      elsewhere === undefined ? this.layout.root.child(this.paths[index] ?? "") : Prefix.parse(elsewhere);
    const values = JSON.parse(this.respelled.get(index) ?? identity) as string[];
    const location = directory?.location ?? elsewhere ?? "";
    return { index, values, identity, directory, location, createdAt: this.created[index] || undefined };
  }

  *each(indexes: number[]): Generator<RegisteredPartition> {
    for (const index of indexes) yield this.at(index);
  }

  *[Symbol.iterator](): Generator<RegisteredPartition> {
    for (let index = 0; index < this.size; index++) yield this.at(index);
  }

  /** The partitions from an index on, in the form that `add` takes. */
  *entriesFrom(first: number): Generator<PartitionEntry> {
    for (let index = first; index < this.size; index++) {
      const { values, createdAt, directory } = this.at(index);
      yield { values, createdAt, location: this.outside.get(index) ?? directory?.uri };
    }
  }

  /**
   * Whether the partition's location is the folder that discovery would give to other values, such as `day=1` located
   * at `day=2/`.
   */
  isAtOthersFolder(index: number): boolean {
    const path = this.paths[index] ?? "";
    const placed = this.layout.classify(path);
    return placed.kind === "partition" && placed.path === path && !this.isAtHome(index);
  }

  /**
   * Whether a value is a folder's whole name, such as `dt=1`. A wrong template registers such values, where the table's
   * current layout reads the folder as `1`.
   */
  isMisread(index: number): boolean {
    const path = this.paths[index] ?? "";
    if (!this.identities[index]?.includes("=") || this.isAtHome(index)) return false;
    const isWholeName = (value: string): boolean => value.includes("=") && path.split("/").includes(value);
    return this.layout.classify(path).kind === "partition" && this.at(index).values.some(isWholeName);
  }

  /**
   * Whether the partition was left by an earlier template: its folder lies above the real partitions, or it is misread.
   */
  isLeftOver(index: number): boolean {
    return this.layout.isAbovePartitions(this.paths[index] ?? "") || this.isMisread(index);
  }

  /** Whether another partition's directory lies strictly inside this one's. */
  containsOthers(index: number): boolean {
    const { directory } = this.at(index);
    if (!directory || !this.layout.root.contains(directory)) return false;
    for (const other of this.overlapping(directory))
      if (other.directory && directory.strictlyContains(other.directory)) return true;
    return false;
  }

  /** The partitions whose location is, contains or lies under a directory inside the root. */
  *overlapping(directory: Prefix): Generator<RegisteredPartition> {
    for (const index of this.index().overlapping(this.layout.root.relative(directory))) yield this.at(index);
  }

  /** The partitions whose location is or contains a directory inside the root, the outermost first. */
  *containing(directory: Prefix): Generator<RegisteredPartition> {
    for (const index of this.index().containing(this.layout.root.relative(directory))) yield this.at(index);
  }

  private index(): PathIndex<number> {
    this.byPath ??= new PathIndex(
      [...this.paths.keys()].filter((index) => this.paths[index] !== undefined),
      (index) => this.paths[index] ?? "",
    );
    return this.byPath;
  }
}
