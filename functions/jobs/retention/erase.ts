/**
 * Erases some values from one table. It finds their registered partitions, unregistered folders and expired data, and
 * hands them all to `Expiry`, which drops them and schedules their purges.
 */

import { whyMassDrop } from "../../assess/assess.js";
import { listObjects } from "../../aws/listing.js";
import { inParallel } from "../../core/concurrency.js";
import type { Reason } from "../../core/reason.js";
import {
  agedOf,
  directoryOf,
  ERASURE_RULE,
  erasureOf,
  fitsTable,
  locationOf,
  recordId,
  recordIds,
} from "../../drop-records/record.js";
import type { VersionedRecord } from "../../drop-records/store.js";
import { DirectoryListing } from "../../listing/directory-listing.js";
import { pacedChunks, readInChunks } from "../../runner/paced-chunks.js";
import { FOLDER_MARKER, type PartitionDirectory } from "../../table/layout.js";
import { describeFilter, type PartitionFilter } from "../../table/partition-filter.js";
import { layoutOf, payloadFor } from "../../table/table.js";
import { type NearValues, ValueSearch } from "../../table/value-search.js";
import type { Placed } from "./directories.js";
import type { Cause, Expiry } from "./expire.js";
import type { Retaining } from "./facts.js";
import { planErasure } from "./plan-erasure.js";
import type { Candidate } from "./plan-expiry.js";
import { why } from "./reasons.js";

export interface ErasureRequest {
  partition: PartitionFilter;
  reason: string;
  force?: boolean;
  /** Called with whether the table has any data with the values, and with the nearest other values. */
  onSearched(hasMatch: boolean, near: NearValues[]): void;
}

/** Data that the catalog does not have: a folder that is not registered, or a partition that has been dropped. */
type Unregistered = Omit<Candidate, "neighbours"> & Placed;

export class TableErasure {
  readonly cause: Cause;
  private readonly search: ValueSearch;
  /** How many folders of partitions the table has, with any values. */
  private folders = 0;

  constructor(
    private readonly retaining: Retaining,
    private readonly request: ErasureRequest,
  ) {
    const { table, work } = retaining;
    const search = new ValueSearch(table.keys, request.partition);
    const rule = `${ERASURE_RULE}${describeFilter(request.partition)}, asked for by ${work.run.actor}: ${request.reason}`;
    const { policyRule } = work.rules;
    const terms = { search, rule, retainingRule: policyRule?.retain && policyRule.name };
    this.search = search;
    this.cause = {
      covers: ({ values }) => search.matches(values),
      plan: (facts, candidates) => candidates.flatMap((candidate) => planErasure(facts, terms, candidate)),
      mayPurge: true,
      holdsEndedSince: 0,
      onOvertaken: (location) => work.tally.note("skipped", location, why.erasureOvertaken()),
    };
  }

  /**
   * `dropped` has the indexes of partitions that were read from the catalog, but have since turned out to be dropped.
   */
  async run(expiry: Expiry, dropped: Set<number>): Promise<void> {
    const { work, table, registered } = this.retaining;
    const { tally } = work;
    const [indexes, inCatalog] = [[] as number[], new Set<string>()];
    for (const { index, identity, location, values } of registered) {
      if (dropped.has(index) || !this.search.matches(values)) continue;
      indexes.push(index);
      inCatalog.add(recordId(identity, location));
    }
    const others = (await this.findUnregistered()).filter(({ id }) => !inCatalog.has(id));
    this.request.onSearched(indexes.length + others.length + tally.countOf("strays") > 0, this.search.near);
    if (this.search.lookalikes) tally.warn(this.search.lookalikes);
    const refusal = this.whyTooMany(indexes.length, others);
    if (refusal) return tally.end("refused", refusal);

    await expiry.expire(indexes);
    for await (const chunk of pacedChunks(work.run, others)) await expiry.takeUnregistered(await this.current(chunk));
    if (work.run.settings.purgeDelayMs === 0 && tally.countOf("erased") > 0) tally.warn(why.erasureHasNoUndo());
    if (table.isProjected && tally.countOf("erased") > 0) tally.warn(why.erasedButProjected());
    const missed = (["held", "kept", "skipped", "strays"] as const).some((kind) => tally.countOf(kind) > 0);
    if (missed) tally.end("refused", why.erasedInPart());
  }

  /**
   * The mass-drop guard refuses to take too large a share of a table. The guard is applied twice: to the partitions
   * that queries would lose, and to all folders that would be deleted.
   */
  private whyTooMany(inCatalog: number, others: Unregistered[]): Reason | undefined {
    const [{ table, registered }, { partition, reason, force }] = [this.retaining, this.request];
    if (force) return undefined;
    const forced = {
      job: "expire" as const,
      payload: payloadFor(table, { erase: true, partition, reason, force: true }),
    };
    const all = inCatalog + others.filter(({ earlier }) => !earlier || !erasureOf(earlier.record)).length;
    return (
      whyMassDrop(table, inCatalog, registered.size, forced) ??
      whyMassDrop(table, all, Math.max(all, this.folders, registered.size), forced)
    );
  }

  /**
   * Finds the matching folders and drop records. The id of a record at its usual folder follows from that folder. Every
   * other record is labelled as one that may overlap, so all records with that label are read.
   */
  private async findUnregistered(): Promise<Unregistered[]> {
    const { work, table, records, survey } = this.retaining;
    const { root } = layoutOf(table);
    const found = new Map<string, Unregistered>();
    const toRead = new Set(survey.overlapping.keys());
    for (const { path, values, identity, formerIdentity } of await this.findFolders()) {
      const directory = root.child(path);
      const id = recordId(identity, directory);
      const partition = { values, descriptor: { ...table.descriptor, Location: directory.location } };
      const place = { id, aged: { values, location: directory.location }, directory };
      found.set(id, { ...place, partition, identity, aliases: [], listed: true, isOutOfCatalog: true });
      for (const known of recordIds({ identity, formerIdentity }, directory)) toRead.add(known);
    }
    const entries = [...toRead].flatMap((id) => survey.entryOf(id) ?? []);
    for await (const chunk of readInChunks(work.run, records, entries)) {
      for (const stored of chunk) {
        const { keys, partition } = stored.record;
        const hasValues = fitsTable(stored.record, table)
          ? this.search.matches(partition.values)
          : this.search.matchesNamed(keys, partition.values);
        if (found.has(stored.id) || hasValues) found.set(stored.id, asCandidate(withoutObjects(stored)));
      }
    }
    return [...found.values()];
  }

  private async findFolders(): Promise<PartitionDirectory[]> {
    const { work, table } = this.retaining;
    const layout = layoutOf(table);
    const [matching, elsewhere]: [PartitionDirectory[], string[]] = [[], []];
    for await (const range of new DirectoryListing(work.run.aws, layout, [], "").ranges()) {
      for (const placed of range) {
        if (placed.kind === "partition") this.folders++;
        if (placed.kind === "partition" && this.search.matches(placed.values)) matching.push(placed);
        const isNoPartition = placed.kind === "stray" || placed.kind === "hidden";
        if (isNoPartition && this.search.inPath(layout, placed.path) !== "others") elsewhere.push(placed.path);
      }
    }
    await inParallel(elsewhere, 16, (path) => this.noteIfNamed(path));
    if (layout.gap) work.tally.note("skipped", layout.root.uri, layout.gap);
    return matching;
  }

  /**
   * Reports a staging folder or a stray path that is named for the values. No purge deletes those, so the user must be
   * told.
   */
  private async noteIfNamed(path: string): Promise<void> {
    const { work, table, registered } = this.retaining;
    const layout = layoutOf(table);
    const { root } = layout;
    // A file is left behind if its path has the values, and no partition that is being erased contains the file.
    const isLeft = (key: string): boolean =>
      !key.endsWith("/") &&
      !key.endsWith(FOLDER_MARKER) &&
      this.search.inPath(layout, key) === "these" &&
      ![...registered.containing(root.child(key))].some(({ values }) => this.search.matches(values));
    const note = (key: string): void => work.tally.note("strays", root.uriOf(key), why.strayNotErased());
    if (!path.endsWith("/")) return isLeft(path) ? note(path) : undefined;
    for await (const page of listObjects(work.run.aws, root.child(path))) {
      const left = page.map(({ key }) => root.relative({ bucket: root.child(path).bucket, key })).find(isLeft);
      if (left !== undefined) return note(left);
    }
  }

  /**
   * Reads the chunk's drop records again. The search did not keep their inventories, which together might not fit in
   * memory.
   */
  private async current(chunk: Unregistered[]): Promise<Unregistered[]> {
    const { work, records } = this.retaining;
    const ids = chunk.flatMap(({ earlier }) => earlier?.id ?? []);
    const stored = await records.readAll(work.run.aws, ids);
    for (const { earlier } of chunk)
      if (earlier && !stored.some(({ id }) => id === earlier.id)) this.cause.onOvertaken?.(locationOf(earlier.record));
    return [...chunk.filter(({ earlier }) => !earlier), ...stored.map(asCandidate)];
  }
}

function withoutObjects(stored: VersionedRecord): VersionedRecord {
  return { ...stored, record: { ...stored.record, objects: undefined, fingerprints: undefined } };
}

function asCandidate(earlier: VersionedRecord): Unregistered {
  const { partition, identity, listed } = earlier.record;
  const place = { id: earlier.id, aged: agedOf(earlier.record), directory: directoryOf(earlier.record) };
  return { ...place, partition, identity, listed, earlier, aliases: [], isOutOfCatalog: true };
}
