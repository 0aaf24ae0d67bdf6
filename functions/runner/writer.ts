/**
 * The only code that applies a plan. It carries out the steps kind by kind and in batches, and reports each step once
 * it is done. Any step can die or run twice, so the order is always the same: record the intent, remove the partition
 * from the catalog, then delete the data.
 */

import type { Aws } from "../aws/aws.js";
import { AwsError, isRetryable } from "../aws/aws-error.js";
import type { ItemFailure } from "../aws/batch.js";
import { containsAnything } from "../aws/listing.js";
import { createPartitions, deletePartitions, type Partition, updatePartitions } from "../aws/partitions.js";
import { inParallel } from "../core/concurrency.js";
import type { Size } from "../core/report.js";
import type { Tally } from "../core/tally.js";
import type { HoldCheck } from "../deletion/hold-guard.js";
import { checkHolds, obeyingHolds } from "../deletion/hold-guard.js";
import { carryOutPurges } from "../deletion/purge.js";
import { measurePurges } from "../deletion/purge-shares.js";
import { carryOutSweep } from "../deletion/sweep.js";
import { Lifecycle, stateOf } from "../drop-records/lifecycle.js";
import { recordId } from "../drop-records/record.js";
import { DropRecords, type VersionedRecord } from "../drop-records/store.js";
import { RecordSummary } from "../drop-records/summary.js";
import type { TableName } from "../table/table.js";
import { Account } from "./account.js";
import type { Run } from "./run.js";
import { type Applied, only, type Step, type Write } from "./steps.js";

const AT_ONCE = 48;

const withPartition = <Of extends { partition?: Partition }>(steps: Of[]): (Partition & { step: Of })[] =>
  steps.flatMap((step) => (step.partition ? [{ ...step.partition, step }] : []));

/** Whether Glue certainly did not apply an item. After a transient error on the item, that is not known. */
const isRefusal = (outcome: unknown): boolean => !(outcome instanceof AwsError && isRetryable(outcome.fault));

export interface Writing {
  /** Asked before each drop and each deletion. */
  holds: HoldCheck;
  /** The policy's rule that the history names. */
  policyRule?: string;
  /**
   * Whether the work holds the table's lease. Taking the lease invalidates the summary of the table's drop records, so
   * work without the lease must invalidate the summary itself.
   */
  isLeased?: boolean;
}

export class Writer {
  readonly applied: Applied = { done: new Set(), left: new Map(), records: new Map() };
  private readonly account: Account;

  constructor(
    private readonly run: Run,
    private readonly tally: Tally,
    private readonly name: TableName | undefined,
    private readonly writing: Writing,
  ) {
    this.account = new Account(run, tally, name, writing.policyRule);
  }

  /** Reports the steps that change nothing, and returns the others. */
  remark(steps: Step[]): Write[] {
    return steps.filter((step): step is Write => !this.account.remark(step));
  }

  /** For a dry run: reports the steps as done, without carrying them out. */
  describe(steps: Write[]): void {
    const sizes = new Map<Write, Size | undefined>(measurePurges(only(steps, "purge")));
    for (const step of steps) {
      const size = step.do === "sweep" ? step.measured : sizes.get(step);
      if (size) this.tally.countSize(size);
      if (step.do === "expire" || step.do === "schedule")
        this.applied.records.set(step, unstored(step, this.run.aws.now()));
      this.done(step, size);
    }
  }

  /** Steps that bring a partition back or keep its data run before steps that drop or delete. */
  async carryOut(aws: Aws, steps: Write[]): Promise<void> {
    try {
      await this.revive(aws, only(steps, "revive"));
      await this.move(aws, only(steps, "retire", "cancel", "schedule", "postpone", "relabel"));
      await this.register(aws, createPartitions, only(steps, "add"));
      await this.run.holds.carry(
        aws,
        only(steps, "update").flatMap(({ moves }) => moves ?? []),
      );
      await this.register(aws, updatePartitions, only(steps, "update"));
      await this.expire(aws, only(steps, "expire"));
      await this.drop(aws, only(steps, "drop"));
      await this.purge(aws, only(steps, "purge"));
      for (const step of only(steps, "sweep")) {
        const swept = await carryOutSweep({ ...this.run, aws, tally: this.tally }, step);
        if (typeof swept === "string") this.applied.left.set(step, swept);
        else this.done(step, swept);
      }
    } finally {
      await this.account.close();
    }
  }

  private async register(
    aws: Aws,
    send: typeof updatePartitions,
    steps: (Write & { partition?: Partition })[],
  ): Promise<void> {
    if (steps.length > 0) this.failed(await send(aws, this.table, withPartition(steps), ({ step }) => this.done(step)));
  }

  /**
   * Brings expired partitions back. Each record says `reviving` before its partition is registered, so that no purge
   * can begin in between.
   */
  private async revive(aws: Aws, steps: Write<"revive">[]): Promise<void> {
    const { state } = this.run.settings;
    try {
      await this.bringBack(aws, steps);
    } finally {
      if (steps.length > 0 && state && !this.writing.isLeased)
        await new RecordSummary(state, this.table).outdate(aws.with({ closing: true }));
    }
  }

  /** Marks each drop record `reviving`, registers its partition, and then removes the record. */
  private async bringBack(aws: Aws, steps: Write<"revive">[]): Promise<void> {
    const claimed = new Map<Write<"revive">, VersionedRecord>();
    await inParallel(steps, AT_ONCE, async (step) => {
      const { stored } = step;
      const won = stateOf(stored.record) === "reviving" ? stored : await this.lifecycle(aws).revive(stored);
      if (won && won !== stored) this.tally.progressed = true;
      const current = won ?? (await this.records.read(aws, stored.id));
      if (current && stateOf(current.record) === "reviving") claimed.set(step, current);
      else if (current) this.applied.left.set(step, undefined);
    });
    await this.register(
      aws,
      createPartitions,
      steps.filter((step) => claimed.has(step)),
    );
    await inParallel(claimed, AT_ONCE, async ([step, stored]) => {
      if (this.applied.left.has(step)) return;
      await this.lifecycle(aws).retire(stored);
      if (!step.partition) this.done(step);
    });
  }

  /**
   * Applies the steps that change only a drop record. They run in parallel, but are reported in the plan's order, so
   * that the report is the same every time.
   */
  private async move(
    aws: Aws,
    steps: Write<"retire" | "cancel" | "schedule" | "postpone" | "relabel">[],
  ): Promise<void> {
    const { records, left } = this.applied;
    await inParallel(steps, AT_ONCE, async (step) => {
      const moved = await transition(this.lifecycle(aws), step);
      if (moved) records.set(step, moved);
      else left.set(step, undefined);
    }).finally(() => {
      for (const step of steps) if (records.has(step)) this.done(step);
    });
  }

  /** The record is stored before the drop, or discovery would add the partition again and no restore could find it. */
  private async expire(aws: Aws, steps: Write<"expire">[]): Promise<void> {
    if (steps.length === 0) return;
    const { records, left } = this.applied;
    await checkHolds(this.writing.holds, steps);
    try {
      await inParallel(steps, AT_ONCE, async (step) => {
        // The deadline counts only once a record has been written, so that even a short invocation makes progress.
        if (records.size > 0) this.run.deadline.stopIfNear();
        const transition = step.inCatalog === "again" ? "dropAgain" : "drop";
        const stored = await this.lifecycle(aws)[transition](step.record, step.replaces);
        if (!stored) return void left.set(step, undefined);
        records.set(step, stored);
        if (step.inCatalog === "no") this.done(step);
      });
    } finally {
      await this.dropRecorded(
        aws,
        steps.filter((step) => records.has(step) && step.inCatalog !== "no"),
      );
    }
  }

  /**
   * Drops the partitions whose records were written, even if time is short. Otherwise those records would have to be
   * made again.
   */
  private async dropRecorded(aws: Aws, steps: Write<"expire">[]): Promise<void> {
    const { records, done, left } = this.applied;
    let isInDoubt = false;
    const writer = obeyingHolds(aws, this.writing.holds, steps).with({
      closing: true,
      onUnanswered: () => (isInDoubt = true),
    });
    try {
      const aliases = steps.flatMap((step) => step.aliases.map((values) => ({ values, step })));
      this.failed(await deletePartitions(writer, this.table, aliases));
      const drops = steps.map((step) => ({ values: step.record.partition.values, step }));
      this.failed(await deletePartitions(writer, this.table, drops, ({ step }) => this.done(step)));
    } finally {
      // If a drop was clearly refused, its record is removed, or the purge delay would run while the partition is still
      // live. If that fails too, a later run finds the record. After an unanswered request (`isInDoubt`), any drop may
      // have been applied, so every record stays.
      const refused = steps.filter(
        (step) => !isInDoubt && !done.has(step) && !step.replaces && isRefusal(left.get(step)),
      );
      const lifecycle = this.lifecycle(aws.with({ closing: true }));
      await inParallel(refused, AT_ONCE, (step) => lifecycle.retire(records.get(step) as VersionedRecord)).catch(
        () => {},
      );
    }
  }

  /**
   * Drops partitions that have no data, and then lists each directory again. A file may have arrived during the drop,
   * and its event would have found the partition still registered. If there is a file, or the listing fails, the
   * partition is registered again. That needs no lease.
   */
  private async drop(aws: Aws, steps: Write<"drop">[]): Promise<void> {
    if (steps.length === 0) return;
    const [sent, dropped] = [new Set<Write<"drop">>(), new Set<Write<"drop">>()];
    try {
      const writer = obeyingHolds(aws, this.writing.holds, steps);
      const drops = withPartition(steps);
      this.failed(
        await deletePartitions(
          writer,
          this.table,
          drops,
          ({ step }) => dropped.add(step),
          ({ step }) => sent.add(step),
        ),
      );
    } finally {
      const closing = this.run.aws.with({ closing: true });
      const refilled = await inParallel(
        sent,
        32,
        async (step) =>
          !step.isLeftAbove &&
          containsAnything(closing, step.directory).catch((error: Error) => {
            this.tally.fail(error);
            return true;
          }),
      );
      const back = new Set([...sent].filter((_, at) => refilled[at]));
      for (const step of steps) if (dropped.has(step) && !back.has(step)) this.done(step);
      this.failed(await createPartitions(closing, this.table, withPartition([...back])));
    }
  }

  private async purge(aws: Aws, steps: Write<"purge">[]): Promise<void> {
    if (steps.length === 0) return;
    const context = {
      ...this.run,
      holds: this.writing.holds,
      aws,
      tally: this.tally,
      lifecycle: (writer: Aws) => this.lifecycle(writer),
      done: (step: Write, size: Size) => this.done(step, size),
      interrupted: (step: Write<"purge">, size: Size) => this.account.partlyPurged(step.stored, size),
      stuck: (step: Write) => this.applied.left.set(step, undefined),
    };
    await carryOutPurges<Write<"purge">>(context, steps);
  }

  private done(step: Write, size?: Size): void {
    this.applied.done.add(step);
    this.account.done(step, size);
  }

  private failed(failures: ItemFailure<{ step: Write }>[]): void {
    for (const { item, error } of failures) {
      this.applied.left.set(item.step, error);
      this.tally.fail(error);
    }
  }

  private get table(): TableName {
    if (!this.name) throw new Error("Only work on a table has partitions.");
    return this.name;
  }

  private get records(): DropRecords {
    return new DropRecords(this.run.settings.state, this.table);
  }

  private lifecycle(aws: Aws): Lifecycle {
    return new Lifecycle(aws, this.records);
  }
}

/** Applies a step that changes only a drop record. Undefined if another job changed the record first. */
function transition(
  lifecycle: Lifecycle,
  step: Write<"retire" | "cancel" | "schedule" | "postpone" | "relabel">,
): Promise<VersionedRecord | undefined> {
  if (step.do === "retire") return lifecycle.retire(step.stored).then(() => step.stored);
  if (step.do === "cancel") return lifecycle.cancel(step.stored, step.kept, step.lost);
  if (step.do === "schedule") return lifecycle.schedule(step.stored, step.purge, step.inventory);
  if (step.do === "postpone") return lifecycle.postpone(step.stored, step.lastWrite, step.periodMs);
  return lifecycle.relabel(step.stored, step.listed);
}

/** The record that a step would have left, for the rest of a dry run to plan from. */
function unstored(step: Write<"expire" | "schedule">, now: number): VersionedRecord {
  const record =
    step.do === "expire" ? step.record : { ...step.stored.record, purge: step.purge, ...step.inventory.toStored() };
  const id = recordId(record.identity, record.partition.descriptor.Location);
  return { id, etag: "", modified: now, record: { ...record, writeId: "" } };
}
