/**
 * Restores one table's partitions. It finds the requested drop records, lists what their directories still contain, and
 * applies the plan from `plan-restore.ts`.
 */

import * as z from "zod/mini";
import { AwsError } from "../../aws/aws-error.js";
import { inParallel, together } from "../../core/concurrency.js";
import { digest } from "../../core/digest.js";
import { type Moment, SECOND } from "../../core/duration.js";
import { OutOfTime } from "../../core/errors.js";
import type { Prefix } from "../../core/prefix.js";
import type { Tally } from "../../core/tally.js";
import { readContents } from "../../drop-records/contents.js";
import { mayBeInFlight, stateOf } from "../../drop-records/lifecycle.js";
import { latestReceipts, MOST_RECEIPTS } from "../../drop-records/receipt.js";
import { type DropRecord, directoryOf, locationOf, recordIds } from "../../drop-records/record.js";
import type { RecordEntry } from "../../drop-records/record-listing.js";
import { DropRecords, type VersionedRecord } from "../../drop-records/store.js";
import { RecordSurvey } from "../../drop-records/survey.js";
import { hasData } from "../../listing/location-kind.js";
import type { Registered } from "../../partitions/registered.js";
import { readInChunks } from "../../runner/paced-chunks.js";
import type { Run } from "../../runner/run.js";
import { runTable } from "../../runner/table-runner.js";
import type { TableWork } from "../../runner/table-work.js";
import type { Wanted } from "../../table/layout.js";
import { isWanted, type PartitionFilter, readFilter } from "../../table/partition-filter.js";
import type { Table, TableName } from "../../table/table.js";
import { layoutOf } from "../../table/table.js";
import { planRestore, type RestoreCandidate, type RestoreFacts } from "./plan-restore.js";
import { why } from "./reasons.js";

export interface RestoreRequest {
  partition?: PartitionFilter;
  since?: Moment;
  force?: boolean;
}

/**
 * Where an unfinished restore goes on. `after` is the id of the last record that was dealt with. `since` is kept as a
 * time, so that "the last hour" does not slide between invocations. `noneSaved` is true while no partition has been
 * restored and no data has been kept.
 */
export const restoreCheckpointSchema = z.object({
  after: z.string(),
  since: z.number(),
  noneSaved: z.optional(z.boolean()),
});
type RestoreCheckpoint = z.infer<typeof restoreCheckpointSchema>;

/** Registers expired partitions again, as they were, and so cancels their purges. */
export class TableRestore {
  private readonly wanted: Wanted;
  private readonly since: number;
  private readonly records: DropRecords;
  /**
   * The unfinished purges that were already reported from their records. After a crash, such a purge may have a receipt
   * too.
   */
  private readonly begun = new Set<string>();

  constructor(
    private readonly work: TableWork<RestoreCheckpoint>,
    private readonly table: Table,
    private readonly request: RestoreRequest,
  ) {
    const { partition, since = { at: 0 } } = request;
    this.records = new DropRecords(work.run.settings.state, table);
    this.wanted = readFilter(table, partition);
    const asked = "at" in since ? since.at : work.run.aws.now() - since.agoMs;
    // Drop times are in whole seconds.
    this.since = work.checkpoint?.since ?? Math.floor(asked / SECOND) * SECOND;
  }

  async run(): Promise<void> {
    const { work, table, since, records } = this;
    const { run, tally, checkpoint } = work;
    const [registered, survey] = await together(
      work.readRegistered(layoutOf(table)),
      work.listRecords().then((listing) => new RecordSurvey(listing)),
    );
    const [inFlight, named] = await together(this.findInFlight(survey), this.findByName(survey));
    const noneSaved = (): boolean =>
      (!checkpoint || checkpoint.noneSaved === true) && tally.countOf("restored") + tally.countOf("kept") === 0;
    let after = checkpoint?.after;
    let noneLeft = true;
    const steps = async (): Promise<void> => {
      const entries = named?.filter(({ id }) => id > (after ?? "")) ?? records.inOrder(run.aws, after, since);
      for await (const chunk of readInChunks(run, records, entries)) {
        const asked = chunk.filter(({ record }) => this.isAsked(record));
        for (const { record } of asked)
          if (stateOf(record) === "purging") this.begun.add(`${record.droppedAt} ${locationOf(record)}`);
        // The next call must come back to a partition that could not be registered.
        noneLeft = (await this.restore(asked, registered, inFlight)) && noneLeft;
        if (noneLeft) after = chunk.at(-1)?.id ?? after;
      }
    };
    await work.resumably(steps, () =>
      after && after !== checkpoint?.after ? { after, since, noneSaved: noneSaved() } : undefined,
    );
    if (!named) await this.notePurged();
    // Someone who named an erased value must be told if a part of that data is still to be deleted.
    if (tally.result().notes?.some(({ code }) => code === "erasedByOthersToo"))
      tally.end("refused", why.takenBackInPart());
    if (!noneSaved()) return;
    if (tally.countOf("pastSaving") > 0) tally.end("failed", why.allPastSaving());
    else if (!checkpoint && !tally.changed && tally.countOf("skipped") === 0) tally.warn(why.nothingToRestore());
  }

  /**
   * The directories of purges whose deletions may still reach S3. Such a deletion can also take the data of a restored
   * partition that shares the directory.
   */
  private async findInFlight({ halfDone, odd }: RecordSurvey): Promise<Prefix[]> {
    const { run } = this.work;
    const directories: Prefix[] = [];
    for await (const chunk of readInChunks(run, this.records, [...halfDone.values(), ...odd])) {
      directories.push(
        ...chunk.flatMap((stored) => (mayBeInFlight(stored, run.aws.now()) && directoryOf(stored.record)) || []),
      );
    }
    return directories;
  }

  /**
   * A shortcut for a request that gives a value for every key. Returns the record at the usual folder of those values,
   * and the records that may lie elsewhere. Undefined if all records must be read.
   */
  private async findByName(survey: RecordSurvey): Promise<RecordEntry[] | undefined> {
    const { table, wanted } = this;
    const layout = layoutOf(table);
    const values = table.keys.map((_, at) => wanted[at]);
    if (!values.every((value) => value !== undefined)) return undefined;
    const ids = layout.usualPathsOf(values).flatMap((path) => {
      const home = layout.classify(path);
      return home.kind === "partition"
        ? recordIds(home, layout.root.child(path)).filter((id) => survey.entryOf(id))
        : [];
    });
    if (!(await this.records.readAll(this.work.run.aws, ids)).some(({ record }) => this.isAsked(record)))
      return undefined;
    return [...new Set([...ids, ...survey.overlapping.keys()])].sort().flatMap((id) => survey.entryOf(id) ?? []);
  }

  private isAsked({ droppedAt, partition }: DropRecord): boolean {
    return droppedAt >= this.since && isWanted(this.table, this.wanted, partition.values);
  }

  /** Returns false if any partition could not be registered. */
  private async restore(asked: VersionedRecord[], registered: Registered, inFlight: Prefix[]): Promise<boolean> {
    const { work, table } = this;
    const { aws, settings } = work.run;
    const facts: RestoreFacts = {
      table,
      now: aws.now(),
      purgeDelayMs: settings.purgeDelayMs,
      force: this.request.force,
      namedKeys: table.keys.filter((_, at) => this.wanted[at] !== undefined).map(({ name }) => name),
      retention: work.rules.retention.on,
      inFlight,
      locationsOf: (identity) => registered.indexesOf(identity).map((index) => registered.at(index).location),
    };
    const steps = planRestore(facts, await this.lookAt(asked));
    // Later chunks must see these partitions, so that they do not register the same values again.
    for (const step of steps) {
      if (step.do === "revive" && step.partition)
        registered.add({ values: step.partition.values, location: step.partition.descriptor.Location });
    }
    return (await work.apply(steps)).left.size === 0;
  }

  private async lookAt(asked: VersionedRecord[]): Promise<RestoreCandidate[]> {
    const { aws, settings } = this.work.run;
    const items = asked.map((stored): RestoreCandidate => ({ stored }));
    const placed = items.flatMap((item) => {
      const { record } = item.stored;
      const directory = stateOf(record) !== "reviving" && directoryOf(record);
      return directory ? [{ item, directory, isRecorded: Boolean(record.objects ?? record.fingerprints) }] : [];
    });
    for await (const batch of readContents(
      aws,
      settings,
      placed.filter(({ isRecorded }) => isRecorded),
    )) {
      for (const [item, contents] of batch) item.contents = contents;
    }
    await inParallel(
      placed.filter(({ isRecorded }) => !isRecorded),
      32,
      async ({ item, directory }) => {
        // This identity may be unable to list a location outside the table. Registering the partition anyway does no
        // harm.
        item.isEmpty = !(await hasData(aws, directory).catch(
          (error) => error instanceof AwsError || Promise.reject(error),
        ));
      },
    );
    return items;
  }

  /**
   * Reports the matching partitions that are already purged. The restore is done by now, so lack of time only shortens
   * the report.
   */
  private async notePurged(): Promise<void> {
    const { run, tally } = this.work;
    if (!run.settings.state) return;
    try {
      const receipts = await latestReceipts(run.aws, run.settings.state, this.table, {
        since: this.since,
        isWanted: ({ values, location, droppedAt }) =>
          isWanted(this.table, this.wanted, values) && !this.begun.has(`${droppedAt} ${location}`),
        onCut: () => tally.warn(why.receiptsCut(MOST_RECEIPTS)),
      });
      for (const { location, purgedAt } of receipts) tally.note("pastSaving", location, why.alreadyPurged(purgedAt));
    } catch (error) {
      if (!(error instanceof OutOfTime)) throw error;
      tally.warn(why.receiptsUnread());
    }
  }
}

export function restoreTable(run: Run, table: TableName, request: RestoreRequest): Promise<Tally> {
  return runTable(
    run,
    {
      name: "restore",
      counts: ["restored"],
      request: digest(request.partition, request.since, ...(request.force ? [true] : [])),
      checkpointSchema: restoreCheckpointSchema,
      whySkipped: ({ skipped }) => skipped,
      work: (work) => new TableRestore(work, work.rules.table as Table, request).run(),
    },
    { table },
  );
}
