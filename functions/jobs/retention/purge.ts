/**
 * Gathers the facts for purges, and applies the plan. Safety depends on the order of the reads, from the slowest to the
 * most recent: first the catalog's references, which can take minutes; then each directory; and last, just before the
 * deletion, the table and its partitions.
 */

import type { CatalogLook } from "../../assess/purge-case.js";
import { Readiness } from "../../assess/readiness.js";
import { getPartitions, valuesKey } from "../../aws/partitions.js";
import { inParallel, together } from "../../core/concurrency.js";
import { known } from "../../core/fact.js";
import { addTo } from "../../core/group-by.js";
import type { Prefix } from "../../core/prefix.js";
import { NOT_READ } from "../../deletion/cases.js";
import { why as whyNot } from "../../deletion/reasons.js";
import { readFormatSigns } from "../../deletion/table-formats.js";
import type { Aged } from "../../drop-records/record.js";
import { agedOf, directoryOf, erasureOf, partitionToRegister, startOfDelay } from "../../drop-records/record.js";
import type { RecordEntry } from "../../drop-records/record-listing.js";
import type { VersionedRecord } from "../../drop-records/store.js";
import { pacedChunks } from "../../runner/paced-chunks.js";
import { changeOf, only, type Step, type Write } from "../../runner/steps.js";
import { identityOf } from "../../table/partition-key.js";
import { retireEmptyErasures } from "./abandoned-records.js";
import { type Placed, placed, withContents } from "./directories.js";
import { factsOf, type Retaining } from "./facts.js";
import { type DueRecord, type PurgeFacts, planPurges } from "./plan-purges.js";
import { why } from "./reasons.js";

type Item = DueRecord & Placed;

/** One run's purges of one table. */
export class Purges {
  /**
   * Once a deletion has failed, this run begins no more purges. Each could leave another partition with only part of
   * its data.
   */
  hasFailed = false;
  private readonly settled = new Set<string>();
  /**
   * Records that this run made and put off, because they must be purged together with others. A dry run has not stored
   * them.
   */
  private readonly putOff = new Map<string, VersionedRecord>();
  /** The earliest drop among the purges that this run cancelled. The warning suggests a restore from that time. */
  private keptSince = Number.POSITIVE_INFINITY;

  constructor(private readonly retaining: Retaining) {}

  /**
   * Purges records that were just made with no purge delay. A record is put off until `settlePutOff` if it shares its
   * directory, if a purge has failed, or if `mayBegin` is false.
   */
  async atOnce(scheduled: VersionedRecord[], mayBegin: boolean): Promise<void> {
    const isAlone = ({ record }: VersionedRecord): boolean =>
      mayBegin && !this.hasFailed && record.purge?.sharers.length === 0;
    for (const stored of scheduled) if (!isAlone(stored)) this.putOff.set(stored.id, stored);
    await this.settle(scheduled.filter(isAlone));
  }

  async settleAll(entries: RecordEntry[]): Promise<void> {
    const { work } = this.retaining;
    for await (const chunk of pacedChunks(work.run, entries, ({ size }) => size)) {
      const ids = chunk.map(({ id }) => id).filter((id) => !this.settled.has(id));
      if (this.hasFailed) work.tally.count("purgesWaiting", ids.length);
      else await this.settle(await this.fetch(ids));
    }
  }

  settlePutOff(): Promise<void> {
    return this.settleAll([...this.putOff.keys()].map((id) => ({ id, size: 0 })));
  }

  isSettled(id: string): boolean {
    return this.settled.has(id);
  }

  /** Warns if any purge was cancelled. This is called even when a run stops early. */
  close(): void {
    const { work, table } = this.retaining;
    if (Number.isFinite(this.keptSince)) work.tally.warn(why.purgesCancelled({ table, since: this.keptSince }));
  }

  /**
   * Plans the records up to three times, each time with more facts: with what is already known, with the scan of the
   * catalog, and with the directories' contents. A record that an early plan settles is spared the later reads.
   */
  private async settle(chunk: VersionedRecord[]): Promise<void> {
    if (chunk.length === 0) return;
    const { work, table, neighbours } = this.retaining;
    const { run, tally } = work;
    for (const { id } of chunk) this.settled.add(id);
    const due = await this.withNeighbours(await retireEmptyErasures(work, chunk));
    let plan = planPurges(await this.facts(due), due);
    const references = plan.firstDue && (await run.references.complete(plan.firstDue, () => tally.noteProgress()));
    const proof = { references: references ? known(references) : NOT_READ };
    if (references) plan = planPurges({ ...(await this.facts(due)), ...proof }, due);
    await this.apply(plan.steps);

    for await (const batch of withContents(run, this.retaining, plan.unsettled, ({ stored }) =>
      Boolean(stored.record.purge?.twin),
    )) {
      const directories = batch.flatMap(({ directory = [] }) => directory);
      const [, catalog, formats] = await together(
        work.confirmUnchanged(),
        this.lastLook(batch),
        references && readFormatSigns(run.aws, run.settings, table, directories),
      );
      for (const sign of formats ?? []) if (sign.onlyWarns) tally.warn(whyNot.streamingSink(sign));
      const current = batch.map((item) => ({ ...item, neighbours: neighbours.of(item.id, item.directory) }));
      const lastLook = { formats: formats ? known(formats) : NOT_READ, catalog: known(catalog) };
      await this.apply(planPurges({ ...(await this.facts(due)), ...proof, ...lastLook }, current).steps);
      if (this.hasFailed) return;
    }
  }

  /** What Glue shows, at this moment, of the partitions that have data in these directories. */
  private async lastLook(batch: Item[]): Promise<CatalogLook> {
    const { work, table, neighbours } = this.retaining;
    const owners = batch.flatMap(({ stored: { record }, neighbours }) => [
      agedOf(record),
      ...(record.purge?.sharers ?? []),
      ...neighbours,
    ]);
    const found = await getPartitions(
      work.run.aws,
      table,
      owners.flatMap((owner) => neighbours.spellingsOf(owner)),
    );
    const shown = new Map<string, Aged[]>();
    for (const partition of found.values()) {
      // A dry run's own drops are still in the catalog.
      if (!(work.run.dryRun && neighbours.wasDropped(partition)))
        addTo(shown, identityOf(table.keys, partition.values), {
          ...partition,
          location: partition.descriptor.Location,
        });
    }
    return (identity) => shown.get(identity) ?? [];
  }

  private async apply(steps: Step[]): Promise<void> {
    const applied = await this.retaining.work.apply(steps);
    this.retaining.neighbours.follow(applied);
    this.hasFailed ||= [...applied.left.keys()].some((step) => step.do === "purge");
    for (const step of applied.done)
      if (step.do === "cancel") this.keptSince = Math.min(this.keptSince, step.stored.record.droppedAt);
    await this.registerLaterWrites(
      only(
        steps.filter((step): step is Write => applied.done.has(step)),
        "purge",
      ),
    );
  }

  /**
   * Registers an erased partition again after its purge, if files were written to it after the request. The table may
   * have no discovery timer that would do so.
   */
  private async registerLaterWrites(purged: Write<"purge">[]): Promise<void> {
    const { work, table } = this.retaining;
    const written = purged.filter(({ stored: { record }, permit, present }) => {
      const erasure = erasureOf(record);
      return erasure && !erasure.wasUnregistered && permit.inventory.compare(present.inventory).isWrittenTo;
    });
    const partitions = written.map(({ stored }) => partitionToRegister(stored.record, table, true));
    const shown = await getPartitions(
      work.run.aws,
      table,
      partitions.map(({ values }) => values),
    );
    const readiness = new Readiness(work.run.aws, work.run.settings, table);
    const steps = await inParallel(partitions, 32, async (partition): Promise<Step[]> => {
      if (shown.has(valuesKey(partition.values))) return [];
      const notReady = await readiness.whyNotReady(directoryOf({ partition }) as Prefix, partition.values);
      return notReady ? [] : [{ do: "add", partition, change: changeOf("added", { partition }) }];
    });
    await work.apply(steps.flat());
  }

  private async facts(due: Item[]): Promise<PurgeFacts> {
    const began = due.reduce(
      (first, { stored }) => Math.min(first, startOfDelay(stored.record)),
      Number.POSITIVE_INFINITY,
    );
    const { beganAt, wasResumed } = this.retaining.registered;
    return { ...(await factsOf(this.retaining, began)), readAt: beganAt, wasResumed, catalog: NOT_READ };
  }

  /**
   * Adds the scheduled records that share data with the chunk's records, and those that share data with them in turn.
   */
  private async withNeighbours(chunk: VersionedRecord[]): Promise<Item[]> {
    const { neighbours, survey } = this.retaining;
    const items: Item[] = [];
    for (let more = chunk; more.length > 0; ) {
      const some = more.map(placed);
      for (const { id } of some) this.settled.add(id);
      await neighbours.prepare(some);
      const found = some.map((item) => ({ ...item, neighbours: neighbours.of(item.id, item.directory) }));
      items.push(...found);
      const waiting = found.flatMap((item) => item.neighbours.filter(({ standing }) => standing === "waiting"));
      const ids = new Set(waiting.flatMap(({ id = [] }) => id));
      more = await this.fetch(
        [...ids].filter((id) => !this.settled.has(id) && (this.putOff.has(id) || survey.entryOf(id))),
      );
    }
    return items;
  }

  private async fetch(ids: string[]): Promise<VersionedRecord[]> {
    const { work, records } = this.retaining;
    const stored = await records.readAll(
      work.run.aws,
      ids.filter((id) => !this.putOff.has(id)),
    );
    return [...ids.flatMap((id) => this.putOff.get(id) ?? []), ...stored].filter(({ record }) => record.purge);
  }
}
