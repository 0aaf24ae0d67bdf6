/**
 * Walks the whole catalog and the drop records, and collects every place that they point at. The walk is a list of
 * tasks, each with the page that it has reached. So it can stop after any page, and another invocation can resume it. A
 * part that cannot be read is recorded as a gap, and a scan with a gap cannot prove that data is unused.
 */

import type { Aws } from "../aws/aws.js";
import { AwsError, hasCode, isRetryable } from "../aws/aws-error.js";
import { gluePages, isTokenRefused } from "../aws/glue-pages.js";
import { partitionPages } from "../aws/partition-scan.js";
import type { Output } from "../aws/send.js";
import { getDatabase, getTable, isInSameCatalog, NOT_FOUND } from "../aws/tables.js";
import { chunks, inParallel } from "../core/concurrency.js";
import { DamagedState } from "../core/errors.js";
import { detached } from "../core/key-order.js";
import { Prefix } from "../core/prefix.js";
import { hasOtherInterpretations, interpretationsOf } from "../core/resolved-location.js";
import { deletablePrefixes, type Settings } from "../core/settings.js";
import { endOfDelay, erasureOf } from "../drop-records/record.js";
import type { ListedRecord } from "../drop-records/record-listing.js";
import type { RecordsHome } from "../drop-records/records-home.js";
import { readRecordsHome } from "../drop-records/records-home.js";
import { DropRecords, listAllRecords } from "../drop-records/store.js";
import { extraLocationsOf, locationsOf, readsHiddenFolders } from "../table/locations.js";
import { type Descriptor, fullName, type TableDefinition, type TableName } from "../table/table.js";
import { PACKED_FROM, pack } from "./packed.js";
import { PHASES, type Progress, type Reference, type WalkTask } from "./progress.js";

export interface Walk {
  /** If given, only references that overlap these are kept. */
  places?: Prefix[];
  /** Stop once every table's definition is read. */
  tablesOnly?: boolean;
  /** Pack a table's references once there are many. Their places can then be looked up, but not listed. */
  packs?: boolean;
  /** For a command: the tables that the deployed functions see. Each table that the command cannot see is a gap. */
  expected?: TableName[];
  /** Called for each table, and for each page of a table's partitions. */
  onTable?(table: TableName, definition: TableDefinition): void;
  onPartitions?(task: WalkTask, page: Output<"GetPartitions">): Promise<void>;
  /**
   * Stop after this time on the monotonic clock. A transient fault then stops the walk too, and is not recorded as a
   * gap.
   */
  until?: number;
}

const TASKS_AT_ONCE = 8;
const RECORDS_AT_ONCE = 16;

/** Advances `progress` as far as it can. Even if `run` throws, `progress` is fit to be stored and resumed. */
export class ReferenceWalk {
  private readonly seen = new Set<string>();
  /** The table and extra locations of the last partition, so that a repeat of them is not added again. */
  private lastExtra = "";
  private packAt = PACKED_FROM;

  constructor(
    private readonly aws: Aws,
    private readonly settings: Settings,
    private readonly progress: Progress,
    private readonly walk: Walk,
  ) {}

  async run(): Promise<void> {
    const { progress, walk } = this;
    for (const phase of walk.tablesOnly ? PHASES.slice(0, 2) : PHASES) {
      if (phase === "vanished") this.addVanished();
      const finished = new Set<WalkTask>();
      const tasks = progress.todo.filter((task) => task.phase === phase);
      try {
        await inParallel(tasks, TASKS_AT_ONCE, async (task) => {
          if (!this.isLate() && (await this.attempt(task))) finished.add(task);
        });
      } finally {
        progress.todo = progress.todo.filter((task) => !finished.has(task));
        // `isMet` means that this scan has seen the reference's table, so the earlier scan's copy is not needed.
        for (const reference of progress.earlier) if (this.seen.has(fullName(reference))) reference.isMet = true;
        if (progress.todo.length === 0) progress.earlier = progress.earlier.filter(({ isMet }) => !isMet);
      }
      if (finished.size < tasks.length) return;
    }
  }

  private isLate(): boolean {
    // The deadline does not stop a scan before its first page.
    if (this.progress.calls > 0) this.aws.deadline.stopIfNear();
    return this.aws.clock.monotonic() > (this.walk.until ?? Number.POSITIVE_INFINITY);
  }

  private isIgnored(table: TableName): boolean {
    return this.settings.referencesIgnore?.matches(fullName(table)) === true;
  }

  /**
   * Adds a look-up for each table that an earlier scan saw and this scan has not listed. Lake Formation omits a table
   * whose grant was revoked, as if the table were dropped.
   */
  private addVanished(): void {
    const { earlier, todo, gaps } = this.progress;
    const known = new Set(todo.filter(({ phase }) => phase === "vanished").map(fullName));
    for (const reference of earlier) {
      const { database, name } = reference;
      const isInGap = gaps.some(({ part, isUnlisted }) => !isUnlisted && (part === "*.*" || part === `${database}.*`));
      if (reference.isMet || isInGap || known.has(fullName(reference))) continue;
      known.add(fullName(reference));
      todo.push({ phase: "vanished", database, name });
    }
    // A command must also find each table that the functions have seen, since any of them may have gained a partition.
    for (const table of this.walk.expected ?? []) {
      const isAsked = this.seen.has(fullName(table)) || known.has(fullName(table));
      if (isAsked || gaps.some(({ part }) => part === "*.*" || part === `${table.database}.*`)) continue;
      known.add(fullName(table));
      // `isUnlisted` means that only the deployed functions have seen the table.
      todo.push({ phase: "vanished", ...table, isUnlisted: true });
    }
  }

  /** Runs a task, and returns false if it is unfinished. A task that fails for good is recorded as a gap. */
  private async attempt(task: WalkTask): Promise<boolean> {
    try {
      for await (const token of this.pagesOf(task)) {
        this.progress.calls++;
        task.token = token;
        this.packIfMany();
        if (token && this.isLate()) return false;
      }
      return true;
    } catch (error) {
      if (task.token && isTokenRefused(error)) {
        [task.token, task.matched] = [undefined, undefined];
        return this.attempt(task);
      }
      if (!(error instanceof AwsError)) throw error;
      if (this.walk.until !== undefined && isRetryable(error.fault)) return false;
      if (!(hasCode(error, NOT_FOUND) && (await this.isGone(task))))
        this.progress.gaps.push({ part: fullName(task), problem: error.message, isUnlisted: task.isUnlisted });
      return true;
    }
  }

  private packIfMany(): void {
    const { progress } = this;
    if (!this.walk.packs || progress.references.length < this.packAt) return;
    progress.references = pack(progress.references);
    this.packAt = progress.references.length + PACKED_FROM;
  }

  /** A "not found" counts only if a second call agrees. */
  private async isGone(task: WalkTask): Promise<boolean> {
    try {
      if (task.phase === "tables") return !(await getDatabase(this.aws, task.database));
      return task.phase === "partitions" && !(await getTable(this.aws, task));
    } catch (error) {
      if (error instanceof AwsError) return false;
      throw error;
    }
  }

  /** Reads a task's pages, and after each yields where to go on from. */
  private async *pagesOf(task: WalkTask): AsyncGenerator<string | undefined> {
    const { aws } = this;
    const { phase, database, token: NextToken } = task;
    if (phase === "databases") {
      for await (const page of gluePages(aws, "GetDatabases", { MaxResults: 100, NextToken }, "the catalog")) {
        for (const { Name = "", CatalogId, TargetDatabase, FederatedDatabase } of page.DatabaseList ?? []) {
          // A link within this catalog shows each table under a second name, and each would seem to overlap the other.
          // A link to another account or region is the only way to see those tables, so it is read like any database.
          // A federated database is skipped, so its tables protect nothing.
          const isSkipped = isInSameCatalog(aws, { CatalogId }, TargetDatabase) || FederatedDatabase;
          if (isSkipped || this.settings.referencesIgnore?.coversDatabase(Name)) continue;
          this.addDatabase(Name);
        }
        yield page.NextToken;
      }
    } else if (phase === "tables") {
      const input = { DatabaseName: database, MaxResults: 100, NextToken };
      for await (const page of gluePages(aws, "GetTables", input, `database ${database}`)) {
        for (const definition of page.TableList ?? []) this.addTable(database, definition);
        yield page.NextToken;
      }
    } else if (phase === "partitions") {
      for await (const page of partitionPages(aws, task, { NextToken })) {
        for (const { StorageDescriptor = {}, Parameters } of page.Partitions ?? [])
          this.addPartition(task, StorageDescriptor, Parameters);
        await this.walk.onPartitions?.(task, page);
        yield page.NextToken;
      }
    } else if (phase === "vanished") {
      await this.lookForVanished(task);
      yield undefined;
    } else yield* this.readRecords(task);
  }

  private addDatabase(database: string): void {
    const { progress } = this;
    progress.databases ??= [];
    progress.databases.push(database);
    const expected = progress.todo.find((task) => task.isUnlisted && task.database === database);
    if (expected) expected.isUnlisted = undefined;
    else progress.todo.push({ phase: "tables", database, name: "*" });
  }

  private addTable(database: string, definition: TableDefinition): void {
    const { Name = "", FederatedTable, PartitionKeys, StorageDescriptor = {}, Parameters } = definition;
    // A link to a table in this catalog counts under its target's name, and its partitions are read only there.
    const TargetTable = isInSameCatalog(this.aws, definition, definition.TargetTable)
      ? definition.TargetTable
      : undefined;
    const table = { database: TargetTable?.DatabaseName ?? database, name: TargetTable?.Name ?? Name };
    if (!TargetTable) this.seen.add(fullName(table));
    if (this.isIgnored(table)) return;
    if (!TargetTable) this.walk.onTable?.(table, definition);
    const places = locationsOf(definition, this.walk.places);
    const reach = { readsHidden: readsHiddenFolders(definition) || undefined };
    this.add(table, "table", places, reach);
    this.add(table, "extra", extraLocationsOf(StorageDescriptor, Parameters, "table"), reach);
    if (places.length > 0 && !TargetTable) this.progress.tables?.push(table);
    if (!PartitionKeys?.length || TargetTable || FederatedTable) return;
    this.progress.todo.push({ phase: "partitions", ...table, own: places.map(({ uri }) => uri) });
  }

  /**
   * Adds a partition's places, unless its table's reference covers them. A partition in a hidden folder is always
   * added, because that folder could be mistaken for a staging directory.
   */
  private addPartition(task: WalkTask, descriptor: Descriptor, parameters?: Record<string, string>): void {
    const { Location: location = "" } = descriptor;
    // Partitions often repeat their table's schema file or former path.
    const extra = extraLocationsOf(descriptor, parameters);
    const isPlain = extra.length === 0 && !hasOtherInterpretations(location);
    const readsHidden = (!isPlain && readsHiddenFolders({ StorageDescriptor: descriptor })) || undefined;
    const signature = `${fullName(task)} ${extra.map(({ uri }) => uri)}`;
    if (signature !== this.lastExtra) this.add(task, "extra", extra, { readsHidden });
    this.lastExtra = signature;
    const isCovered = (uri: string): boolean =>
      task.own?.some((own) => uri.startsWith(own) && !/\/[_.][^/=]*\//.test(uri.slice(own.length - 1))) === true;
    if (!hasOtherInterpretations(location) && isCovered(`${location}/`)) return;
    const outside = interpretationsOf(location).filter(({ uri }) => readsHidden || !isCovered(uri));
    this.add(task, "partition", outside, { readsHidden });
  }

  private async lookForVanished(table: WalkTask): Promise<void> {
    const { progress } = this;
    try {
      const definition = this.isIgnored(table) ? undefined : await getTable(this.aws, table);
      if (definition) this.addTable(table.database, definition);
    } catch (error) {
      if (!(error instanceof AwsError && error.isDenial) || table.isUnlisted) throw error;
      // Glue will not say whether the table exists, so the places that it had in earlier scans still count as used.
      for (const reference of progress.earlier)
        if (fullName(reference) === fullName(table)) progress.references.push({ ...reference, isDoubtful: true });
    }
    this.seen.add(fullName(table));
  }

  /** Adds the data that a restore would need. A record is skipped only if it is known to lie inside its table. */
  private async *readRecords({ phase, token }: WalkTask): AsyncGenerator<string> {
    const { aws, progress } = this;
    const { state } = this.settings;
    if (!state) return;
    const since = phase === "newRecords" ? progress.began : 0;
    const homes = new Map<string, RecordsHome>();
    for await (const { listed, end } of listAllRecords(aws, state, token)) {
      const recent = listed.filter(({ modified }) => modified >= since);
      const tables = new Map(recent.map(({ table }) => [fullName(table), table]));
      await inParallel(tables, RECORDS_AT_ONCE, async ([name, table]) => {
        if (!homes.has(name)) homes.set(name, await readRecordsHome(aws, state, table));
      });
      const homeOf = (table: TableName): RecordsHome => homes.get(fullName(table)) as RecordsHome;
      // An ignored table has no reference of its own that would cover its records.
      const wanted = recent.filter((it) => this.isIgnored(it.table) || !homeOf(it.table).contains(it));
      for (const chunk of chunks(wanted, RECORDS_AT_ONCE)) {
        await inParallel(chunk, chunk.length, (entry) => this.addRecord(state, entry, homeOf(entry.table)));
        progress.calls += chunk.length - 1;
        yield chunk.at(-1)?.key ?? end;
      }
      yield end;
    }
  }

  private async addRecord(state: Prefix, entry: ListedRecord & { table: TableName }, home: RecordsHome): Promise<void> {
    const { table, id, stage } = entry;
    try {
      const stored = await new DropRecords(state, table).read(this.aws, id);
      const descriptor = stored?.record.partition.descriptor ?? {};
      const places = [...interpretationsOf(descriptor.Location), ...extraLocationsOf(descriptor)];
      const isErased =
        stored && erasureOf(stored.record) && endOfDelay(stored.record, this.settings.purgeDelayMs) <= this.aws.now();
      this.add(table, "record", places, {
        isOfGoneTable: home.isTableGone || undefined,
        isErased: isErased || undefined,
      });
    } catch (error) {
      if (!(error instanceof DamagedState)) throw error;
      // A damaged record fails its own table in any case. It is also a gap, which blocks other tables, because it may
      // lie outside its table. The exception is a record whose length gives no valid label, as when the object is not a
      // drop record at all.
      if (stage !== "unknown" && !this.isIgnored(table))
        this.progress.gaps.push({ part: fullName(table), problem: error.message });
    }
  }

  /** An access point may lead to any bucket, so its keys count as used in every bucket where data is deleted. */
  private behindAccessPoint(place: Prefix): Prefix[] {
    if (!place.isThroughAccessPoint) return [place];
    const buckets = new Set(deletablePrefixes(this.settings).map(({ bucket }) => bucket));
    return [place, ...[...buckets].map((bucket) => Prefix.bucket(bucket).child(place.key))];
  }

  private add(
    { database, name }: TableName,
    via: Reference["via"],
    places: Prefix[],
    more: Partial<Reference> = {},
  ): void {
    for (const place of places.flatMap((it) => this.behindAccessPoint(it))) {
      if (this.walk.places?.some((kept) => kept.overlaps(place)) ?? true)
        this.progress.references.push({ uri: detached(place.uri), database, name, via, ...more });
    }
  }
}
