/**
 * Finds a partition's neighbours: other partitions of the table whose locations overlap its directory. A neighbour may
 * be live, or expired and still restorable. Purging the directory would delete its data too.
 */

import type { ExpiryRule } from "../../assess/expiry.js";
import { valuesKey } from "../../aws/partitions.js";
import { once } from "../../core/concurrency.js";
import { PathIndex } from "../../core/path-index.js";
import { Prefix } from "../../core/prefix.js";
import { hasOtherInterpretations, interpretationsOf } from "../../core/resolved-location.js";
import type { Neighbour } from "../../deletion/cases.js";
import { MOST_COLOCATED } from "../../deletion/vetoes.js";
import { stateOf } from "../../drop-records/lifecycle.js";
import type { State } from "../../drop-records/record.js";
import { type Aged, agedOf, recordId, recordIds } from "../../drop-records/record.js";
import type { DropRecords, VersionedRecord } from "../../drop-records/store.js";
import type { RecordSurvey } from "../../drop-records/survey.js";
import type { Registered, RegisteredPartition } from "../../partitions/registered.js";
import { readInChunks } from "../../runner/paced-chunks.js";
import type { Run } from "../../runner/run.js";
import type { Applied } from "../../runner/steps.js";
import type { Layout } from "../../table/layout.js";
import { identityOf } from "../../table/partition-key.js";
import { spellingsOf } from "../../table/spellings.js";

/**
 * How a neighbour stands: `live`, `kept`, `waiting` or `going` as in `Neighbour`, or `gone` once it has been purged.
 */
type Standing = Neighbour["standing"] | "gone";
type Recorded = Omit<Neighbour, "standing"> & { standing: Standing };

const STANDINGS: Record<State, Standing> = { scheduled: "waiting", purging: "waiting", kept: "kept", reviving: "live" };

/** Tracks the table's partitions as this run changes them. */
export class Neighbours {
  /** By index, the new standing of each registered partition that this run has changed. */
  private readonly changed: (Standing | undefined)[] = [];
  /** By id, the drop records of earlier runs that may be neighbours. */
  private readonly recorded = new Map<string, Recorded>();
  /** The records in `recorded`, by every directory that their locations can mean. Built again after an addition. */
  private byPlace?: PathIndex<{ uri: string; id: string }>;
  /** The registered partitions whose locations an engine may read as another directory, by those directories. */
  private respelled?: PathIndex<{ uri: string; index: number }>;

  constructor(
    private readonly run: Run,
    private readonly layout: Layout,
    private readonly registered: Registered,
    private readonly rule: ExpiryRule | undefined,
    private readonly stored: { records: DropRecords; survey: RecordSurvey },
  ) {}

  /**
   * Fetches the drop records that the method `of` needs for these directories. The id of a record at its usual folder
   * follows from that folder. Every other record is labelled as one that may overlap, and all of those are fetched.
   */
  async prepare(some: { id: string; directory: Prefix | undefined }[]): Promise<void> {
    await this.readOverlapping();
    const { root } = this.layout;
    const ids = some.flatMap(({ id, directory }) => {
      const home = this.layout.partitionAt(directory);
      return home ? recordIds(home, root.child(home.path)).filter((other) => other !== id) : [];
    });
    await this.fetch(new Set(ids));
  }

  /**
   * A directory's neighbours, apart from the partition with this `id`. The search stops once it has more than
   * `MOST_COLOCATED`, since a veto then keeps the data in any case.
   */
  of(id: string, directory: Prefix | undefined): Neighbour[] {
    const found = new Map<string | undefined, Neighbour>();
    for (const other of directory ? this.overlapping(directory) : []) {
      if (other.id === id || other.standing === "gone" || found.has(other.id)) continue;
      found.set(other.id, other as Neighbour);
      if (found.size > MOST_COLOCATED) break;
    }
    return [...found.values()];
  }

  /** Every way in which the catalog might have a partition with these values, such as `01` beside `1`. */
  spellingsOf({ values, location }: Aged): string[][] {
    const { registered, layout } = this;
    if (values.length !== layout.keys.length) return [];
    const spelled = layout.partitionAt(Prefix.parse(location))?.spelled ?? values;
    const known = registered.indexesOf(identityOf(layout.keys, values)).map((index) => registered.at(index).values);
    return [...known, ...spellingsOf(layout.keys, { values, spelled })];
  }

  wasDropped({ values }: Aged): boolean {
    const indexes = this.registered.indexesOf(identityOf(this.layout.keys, values));
    const index = indexes.find((other) => valuesKey(this.registered.at(other).values) === valuesKey(values));
    return index !== undefined && (this.changed[index] ?? "live") !== "live";
  }

  /** Updates the standings after a plan has been applied. */
  follow({ done, left, records }: Applied): void {
    for (const step of [...done, ...left.keys()]) {
      const stored = records.get(step) ?? ("stored" in step ? step.stored : undefined);
      // A partition that is to be revived counts as live even if the step failed, so that no neighbour purges its data.
      if (step.do === "revive" && stored) this.note(stored, "live");
      else if (!stored || !done.has(step)) continue;
      else if (step.do === "retire") this.note(stored, "live");
      else this.note(stored, step.do === "purge" ? "gone" : undefined);
    }
  }

  /** Sets the standing of a record's partition, by default from the record's state. */
  note(stored: VersionedRecord, standing = STANDINGS[stateOf(stored.record)]): void {
    const [{ id, record }, own] = [stored, this.indexesOf(stored)];
    for (const index of own) this.changed[index] = standing;
    if (own.length > 0 || (standing === "gone" && !this.recorded.has(id))) return;
    if (!this.recorded.has(id)) this.byPlace = undefined;
    this.recorded.set(id, { id, ...agedOf(record), standing });
  }

  private *overlapping(directory: Prefix): Generator<Recorded> {
    const { registered, layout } = this;
    if (!layout.root.contains(directory)) return;
    for (const partition of registered.overlapping(directory)) yield this.describe(partition);
    this.respelled ??= new PathIndex(this.otherInterpretations(), ({ uri }) => uri);
    for (const { index } of this.respelled.overlapping(directory.uri)) yield this.describe(registered.at(index));
    this.byPlace ??= new PathIndex(
      [...this.recorded].flatMap(([id, { location }]) => interpretationsOf(location).map(({ uri }) => ({ uri, id }))),
      ({ uri }) => uri,
    );
    for (const { id } of this.byPlace.overlapping(directory.uri)) yield this.recorded.get(id) as Recorded;
  }

  private describe(partition: RegisteredPartition): Recorded {
    const { index, identity, values, createdAt, location } = partition;
    const standing = this.changed[index] ?? (this.rule?.(partition) === "expired" ? "waiting" : "live");
    return { id: recordId(identity, location), values, createdAt, location, standing };
  }

  /** An engine reads `s3://b/t//day=1` as `s3://b/t/day=1`, though the two do not overlap as text. */
  private *otherInterpretations(): Generator<{ uri: string; index: number }> {
    for (const { index, location } of this.registered) {
      if (!hasOtherInterpretations(location) || this.registered.isAtHome(index)) continue;
      for (const { uri } of interpretationsOf(location)) yield { uri, index };
    }
  }

  private readonly readOverlapping = once(() => this.fetch(this.stored.survey.overlapping.keys()));

  private async fetch(ids: Iterable<string>): Promise<void> {
    const { records, survey } = this.stored;
    const entries = [...ids].flatMap((id) => (this.recorded.has(id) ? [] : (survey.entryOf(id) ?? [])));
    for await (const chunk of readInChunks(this.run, records, entries)) {
      // If a record's partition is registered too, `reconcile` has already decided its standing.
      for (const stored of chunk) if (this.indexesOf(stored).length === 0) this.note(stored);
    }
  }

  /** The indexes of the registered partitions that a record stands for. */
  private indexesOf({ id, record: { identity } }: VersionedRecord): number[] {
    return this.registered
      .indexesOf(identity)
      .filter((index) => recordId(identity, this.registered.at(index).location) === id);
  }
}
