import * as z from "zod/mini";
import { PartitionScan } from "../aws/partition-scan.js";
import { together } from "../core/concurrency.js";
import { DAY } from "../core/duration.js";
import type { Prefix } from "../core/prefix.js";
import { RecordListing } from "../drop-records/record-listing.js";
import { DropRecords } from "../drop-records/store.js";
import { RecordSummary } from "../drop-records/summary.js";
import { Registered } from "../partitions/registered.js";
import type { LastRun } from "../state/last-run.js";
import type { Layout } from "../table/layout.js";
import type { TableName } from "../table/table.js";
import { ResumableReading } from "./resumable-reading.js";
import type { Run } from "./run.js";
import type { TableLock } from "./table-lock.js";

export interface TableTerms {
  table: TableName;
  lock: TableLock;
  /** Where the readings' pieces go. Absent in a dry run. */
  folder?: Prefix;
  /** A digest of the table's definition and of what was asked. */
  scope: string;
  /** A saved reading that began longer ago is thrown away. By default, a day. */
  lifeMs?: number;
  /**
   * Whether the summary, a stored copy of the listing of the drop records, may replace a new listing until the run has
   * something to change.
   */
  trustsSummary: boolean;
}

/** Values, location and time of creation. */
const partitionRow = z.tuple([z.array(z.string()), z.string(), z.nullable(z.number())]);
type PartitionRow = z.infer<typeof partitionRow>;

/** Reads a table's partitions and lists its drop records for a job. Either may take several invocations. */
export class TableReadings {
  private readonly partitions: ResumableReading<PartitionRow>;
  private readonly records: ResumableReading<string>;
  private readonly summary?: RecordSummary;
  /** The summary that this run has used, until a listing has confirmed it. */
  private unconfirmed?: RecordListing;
  /** The listing that this run made, and the lease's last holder at that time. `saveSummary` stores both. */
  private listed?: { listing: RecordListing; lastHolder: string };
  /** Whether the table had any drop record when they were last read. Only then is there a summary to look for. */
  private hasRecords?: boolean;

  constructor(
    private readonly run: Run,
    private readonly terms: TableTerms,
    lastRun: LastRun | undefined,
  ) {
    const { folder, lock, scope, lifeMs: own = DAY } = terms;
    this.summary = folder && run.settings.state && new RecordSummary(run.settings.state, terms.table);
    this.hasRecords = lastRun?.hasRecords;
    this.partitions = new ResumableReading(
      run.aws,
      { rowSchema: partitionRow, folder: folder?.child("partitions"), scope: () => scope, lifeMs: { own, other: DAY } },
      lastRun?.reading,
    );
    // A listing must miss no record. Records are created only under the lease, so a saved listing is valid until the
    // holder changes.
    this.records = new ResumableReading(
      run.aws,
      {
        rowSchema: z.string(),
        folder: folder?.child("records"),
        scope: () => lock.tenure,
        lifeMs: { own, other: 0 },
      },
      lastRun?.recordListing,
    );
  }

  /** `expected` is how many partitions the table had at the last run, which sets the number of parallel segments. */
  async readRegistered(layout: Layout, expected: number | undefined): Promise<Registered> {
    const { registered } = await this.partitions.read((from) => {
      const registered = new Registered(layout, from?.beganAt ?? this.run.aws.now(), from !== undefined);
      const scan = from ? new PartitionScan([...from.position]) : PartitionScan.expecting(expected);
      return new PartitionReader(this.terms.table, registered, scan);
    });
    return registered;
  }

  async listRecords(): Promise<RecordListing> {
    const { lock, trustsSummary } = this.terms;
    const { lastHolder } = lock;
    const stored =
      this.hasRecords && !lock.isTaken && lastHolder !== undefined
        ? await this.summary?.read(this.run.aws, lastHolder)
        : undefined;
    if (trustsSummary) this.unconfirmed = stored;
    return this.unconfirmed ?? this.listAfresh();
  }

  /**
   * Lists the records before the run's first write. Returns false if they differ from the summary that the run has
   * used.
   */
  async confirmSummary(): Promise<boolean> {
    const summary = this.unconfirmed;
    this.unconfirmed = undefined;
    return !summary || (await this.listAfresh()).toBytes().equals(summary.toBytes());
  }

  /** Saves the listing as a summary, unless the run took the lease and so may have changed the records since. */
  async saveSummary(): Promise<void> {
    const { listed } = this;
    if (listed && this.hasRecords && !this.terms.lock.isTaken)
      await this.summary?.save(this.run.aws, listed.lastHolder, listed.listing);
  }

  private async listAfresh(): Promise<RecordListing> {
    const { folder } = new DropRecords(this.run.settings.state, this.terms.table);
    const { lastHolder } = this.terms.lock;
    const listing = await this.records.read(
      (from) => new RecordListing(folder, from && [...from.position], from?.beganAt ?? this.run.aws.now()),
    );
    this.hasRecords = listing.largestSize > 0 || undefined;
    this.listed = lastHolder === undefined ? undefined : { listing, lastHolder };
    return listing;
  }

  async outdate(): Promise<void> {
    await together(this.partitions.outdate(), this.records.outdate());
  }

  /** Saves both readings. True if this invocation took either of them further. */
  async save(): Promise<boolean> {
    return (await together(this.partitions.save(), this.records.save())).includes(true);
  }

  toStore(): Pick<LastRun, "reading" | "recordListing" | "hasRecords"> {
    return { reading: this.partitions.saved, recordListing: this.records.saved, hasRecords: this.hasRecords };
  }
}

/** Presents a scan of a table's partitions as a `RowReader`, so that the scan can be saved and resumed. */
class PartitionReader {
  constructor(
    private readonly table: TableName,
    readonly registered: Registered,
    private readonly scan: PartitionScan,
  ) {}

  get position(): PartitionScan["position"] {
    return this.scan.position;
  }

  get pages(): number {
    return this.scan.pages;
  }

  get rowCount(): number {
    return this.registered.size;
  }

  addRow([values, location, createdAt]: PartitionRow): void {
    this.registered.add({ values, location, createdAt: createdAt ?? undefined });
  }

  *rowsFrom(first: number): Generator<PartitionRow> {
    for (const { values, location = "", createdAt = null } of this.registered.entriesFrom(first))
      yield [values, location, createdAt];
  }

  run(aws: Run["aws"]): Promise<void> {
    return this.scan.run(aws, this.table, (entry) => this.registered.add(entry));
  }
}
