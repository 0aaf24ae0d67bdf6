/**
 * Expires or erases partitions, a chunk at a time. It reads each partition's definition, lists its directory, and
 * applies what the cause's planner makes of those facts.
 */

import { getPartitions, valuesKey } from "../../aws/partitions.js";
import { once, together } from "../../core/concurrency.js";
import { known } from "../../core/fact.js";
import { compareKeys } from "../../core/key-order.js";
import { readFormatSigns } from "../../deletion/table-formats.js";
import { stateOf } from "../../drop-records/lifecycle.js";
import { type Aged, locationOf, recordId } from "../../drop-records/record.js";
import type { RecordEntry } from "../../drop-records/record-listing.js";
import type { VersionedRecord } from "../../drop-records/store.js";
import { pacedChunks, readInChunks } from "../../runner/paced-chunks.js";
import type { Step } from "../../runner/steps.js";
import { type Placed, placed, withContents } from "./directories.js";
import { factsOf, type Retaining } from "./facts.js";
import { type Candidate, type ExpiryFacts, planExpiry, planPurgeKept } from "./plan-expiry.js";

/** What differs between an expiry and an erasure. */
export interface Cause {
  covers(partition: Aged): boolean;
  plan(facts: ExpiryFacts, candidates: Candidate[]): Step[];
  /** Whether the data may be deleted. If not, nothing is read that only a deletion needs. */
  mayPurge: boolean;
  /** Set if the plan reports when earlier purges are due. That depends on the holds that ended after this time. */
  holdsEndedSince?: number;
  /**
   * Called for a partition that is skipped because another job changed the partition, or its record, after it was read.
   */
  onOvertaken?(location: string): void;
}

export function byAge({ work, rule }: Retaining): Cause {
  return { covers: (it) => rule?.(it) === "expired", plan: planExpiry, mayPurge: work.rules.purge.on === true };
}

export class Expiry {
  private readonly since: number;

  /** `onScheduled` is called with each batch of records whose purge has just been scheduled. */
  constructor(
    private readonly retaining: Retaining,
    private readonly cause: Cause,
    private readonly countBytesFor: ExpiryFacts["countBytesFor"],
    private readonly onScheduled: (scheduled: VersionedRecord[]) => Promise<void>,
  ) {
    this.since = retaining.work.run.aws.now();
  }

  /** Drops the partitions at these indexes of `registered`, the table's partitions as they were read from Glue. */
  async expire(indexes: number[]): Promise<void> {
    const { work, registered } = this.retaining;
    // Glue gives partitions in no order. They are sorted, so that neighbouring directories can share a listing.
    const inOrder = indexes.toSorted((a, b) => compareKeys(registered.pathOf(a) ?? "", registered.pathOf(b) ?? ""));
    for await (const chunk of pacedChunks(work.run, inOrder)) {
      const around = this.cause.mayPurge && this.lookAround();
      const [, candidates] = await together(work.confirmUnchanged(), this.stillAsRead(chunk), around);
      await this.inBatches(candidates, this.cause.plan);
    }
  }

  /** For data that the catalog does not have, which only an erasure takes. */
  async takeUnregistered(candidates: (Omit<Candidate, "neighbours"> & Placed)[]): Promise<void> {
    await this.retaining.work.confirmUnchanged();
    await this.inBatches(candidates, this.cause.plan);
  }

  /** Schedules the purge of kept data. `onDone` is called with the id up to which the records have been dealt with. */
  async purgeKept(kept: RecordEntry[], onDone: (id: string) => void): Promise<void> {
    const { work, records } = this.retaining;
    for await (const chunk of readInChunks(work.run, records, kept)) {
      await work.confirmUnchanged();
      const still = chunk.filter(({ record }) => stateOf(record) === "kept");
      await this.inBatches(still.map(placed), planPurgeKept);
      onDone(chunk.at(-1)?.id ?? "");
    }
  }

  /** Fetches the whole definitions, and leaves out any partition that has been replaced since it was judged. */
  private async stillAsRead(indexes: number[]): Promise<(Omit<Candidate, "neighbours"> & Placed)[]> {
    const { work, table, registered, records, survey } = this.retaining;
    const entries = indexes.map((index) => registered.at(index));
    const current = await getPartitions(
      work.run.aws,
      table,
      entries.map(({ values }) => values),
    );
    const candidates = new Map<string, Omit<Candidate, "neighbours"> & Placed>();
    for (const { index, values, identity, location, directory } of entries) {
      const [partition, id] = [current.get(valuesKey(values)), recordId(identity, location)];
      const isAsRead = partition && recordId(identity, partition.descriptor.Location) === id;
      if (!isAsRead) this.cause.onOvertaken?.(location);
      if (!isAsRead || candidates.has(id)) continue;
      const same = registered.indexesOf(identity).map((other) => registered.at(other));
      const aliases = same.filter((other) => other.index !== index && other.location === location);
      // All spellings of the values, such as `1` and `01`, must expire together. A spelling that stayed would look like
      // the same partition registered again.
      const aged = { ...partition, location };
      if (![aged, ...aliases].every(this.cause.covers)) continue;
      const listed = registered.isAtHome(index);
      candidates.set(id, {
        id,
        aged,
        directory,
        partition,
        identity,
        listed,
        aliases: aliases.map((alias) => alias.values),
      });
    }
    const earlier = await records.readAll(
      work.run.aws,
      [...candidates.keys()].filter((id) => survey.entryOf(id)),
    );
    return [...candidates.values()].map((candidate) => ({
      ...candidate,
      earlier: earlier.find(({ id }) => id === candidate.id),
    }));
  }

  private async inBatches<Item extends Placed>(
    items: Item[],
    plan: (facts: ExpiryFacts, batch: (Item & Pick<Candidate, "contents" | "neighbours">)[]) => Step[],
  ): Promise<void> {
    const { work, table, neighbours, survey } = this.retaining;
    const { since, countBytesFor } = this;
    const { mayPurge } = this.cause;
    // The catalog is read before the directories, so that no long wait comes between a listing and the record made from
    // it.
    const [around] = mayPurge && items.length > 0 ? await together(this.lookAround(), neighbours.prepare(items)) : [];
    for await (const batch of withContents(work.run, this.retaining, items, () => mayPurge)) {
      const facts = { ...(await factsOf(this.retaining, this.cause.holdsEndedSince)), ...around, since, countBytesFor };
      const needsNeighbours = mayPurge || table.properties.purges || countBytesFor === "all";
      const withNeighbours = batch.map((item) => ({
        ...item,
        neighbours: needsNeighbours ? neighbours.of(item.id, item.directory) : [],
      }));
      const applied = await work.apply(plan(facts, withNeighbours));
      neighbours.follow(applied);
      // A step that is left with no record lost the race to write that record.
      for (const step of applied.left.keys())
        if (step.do === "expire" && !applied.records.has(step)) this.cause.onOvertaken?.(locationOf(step.record));
      const written = [...applied.records].flatMap(([step, stored]) => (applied.done.has(step) ? [stored] : []));
      for (const { id } of applied.records.values()) survey.forget(id);
      await this.onScheduled(written.filter(({ record }) => record.purge));
    }
  }

  /**
   * A quick check for other tables and table formats, so that most kept data is known at the drop. The purge checks in
   * full.
   */
  private readonly lookAround = once(async (): Promise<Pick<ExpiryFacts, "references" | "formats">> => {
    const { work, table } = this.retaining;
    const { aws, settings, references } = work.run;
    const [scanned, formats] = await together(
      references.bestEffortScan({ tablesOnly: true }),
      readFormatSigns(aws, settings, table),
    );
    return { references: known(scanned), formats: known(formats) };
  });
}
