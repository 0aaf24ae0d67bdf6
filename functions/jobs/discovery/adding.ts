/**
 * The half of discovery that adds partitions: new folders, expired folders that were written to again, and second
 * folders for one partition.
 */
import type { Pass, RangePlan } from "../../assess/pass.js";
import { containsAnything } from "../../aws/listing.js";
import { getPartitions, valuesKey } from "../../aws/partitions.js";
import { chunks, inParallel, once } from "../../core/concurrency.js";
import { Prefix } from "../../core/prefix.js";
import { readContents } from "../../drop-records/contents.js";
import { Inventory } from "../../drop-records/inventory.js";
import { isAtRest, stateOf } from "../../drop-records/lifecycle.js";
import { type DropRecord, erasureOf } from "../../drop-records/record.js";
import { DropRecords, type VersionedRecord } from "../../drop-records/store.js";
import { readLocationKind } from "../../listing/location-kind.js";
import { withObjects } from "../../listing/shared-listing.js";
import type { Registered, RegisteredPartition } from "../../partitions/registered.js";
import { noteDuplicate, noteExpired, prefixOf, readyOnes, register } from "../../runner/registration.js";
import { move, revive } from "../../runner/steps.js";
import type { Work } from "../../runner/work.js";
import { stateAddress } from "../../state/addresses.js";
import type { PartitionDirectory } from "../../table/layout.js";
import { whyAbovePartitions } from "../../table/misfits.js";
import type { Table } from "../../table/table.js";
import { layoutOf } from "../../table/table.js";

/**
 * Registers the new directories that are ready, and adds them to `registered`. Returns the identities that Glue
 * refused.
 */
export async function addFresh(
  work: Work,
  table: Table,
  registered: Registered,
  fresh: PartitionDirectory[],
): Promise<string[]> {
  const { taken, failures } = await register(work, table, await readyOnes(work, table, fresh));
  for (const directory of taken) registered.add({ values: directory.values, location: prefixOf(table, directory).uri });
  return failures.map(({ directory }) => directory.identity);
}

/**
 * Expired directories stay out of the catalog, and their drop records are normally not fetched. A directory is revived,
 * which means registered again, in two cases: an earlier revival was left half done, or the directory has been written
 * to since its drop and `named` is true. Here `named` means that the run has a partition filter.
 */
export async function reconsiderExpired(
  work: Work,
  table: Table,
  registered: Registered,
  expired: RangePlan["expired"],
  named: boolean,
): Promise<void> {
  const { aws, settings } = work.run;
  const records = new DropRecords(settings.state, table);
  const [back, erased] = [new Set<string>(), new Map<string, DropRecord>()];
  const worthReading = expired.filter(({ stage }) => named || stage === "halfDone" || stage === "unknown");
  for (const chunk of chunks(worthReading, 32)) {
    const ids = chunk.map(({ id }) => id);
    const read = new Map((await records.readAll(aws, ids)).map((stored) => [stored.id, stored]));
    for (const { id, record } of read.values())
      if (erasureOf(record)) erased.set(id, { ...record, objects: undefined });
    const plan = [...read.values()].filter(({ record }) => stateOf(record) === "reviving");
    const dropped = chunk.flatMap(({ directory, id }) => {
      const stored = read.get(id);
      const recorded =
        named && stored && isAtRest(stored.record) && !erasureOf(stored.record) && Inventory.of(stored.record);
      return recorded ? [{ item: { ...directory, stored, recorded }, directory: prefixOf(table, directory) }] : [];
    });
    const rewritten: (PartitionDirectory & { stored: VersionedRecord })[] = [];
    for await (const batch of readContents(aws, settings, dropped)) {
      for (const [item, { inventory }] of batch)
        if (!inventory || item.recorded.compare(inventory).isWrittenTo) rewritten.push(item);
    }
    plan.push(...(await readyOnes(work, table, rewritten)).map(({ stored }) => stored));
    const steps = plan.map((stored) => revive(stored, table));
    const { left } = await work.apply(steps);
    for (const { stored, partition } of steps.filter((step) => !left.has(step))) {
      back.add(stored.id);
      if (partition) registered.add({ values: partition.values, location: partition.descriptor.Location });
    }
  }
  for (const { directory, id } of expired)
    if (!back.has(id)) noteExpired(work, prefixOf(table, directory), erased.get(id));
}

/**
 * Makes a filter for purged directories. In a versioned bucket, a server may go on listing a folder that contains only
 * delete markers. So in a table that has had a purge, a directory is added only once an object has been seen in it.
 */
export function withoutPurged(
  { run }: Work,
  table: Table,
): (fresh: PartitionDirectory[]) => Promise<PartitionDirectory[]> {
  const { aws, settings } = run;
  const { state } = settings;
  const mayHavePurged = state !== undefined && (table.properties.hasPeriod || table.properties.purges);
  const hasPurged = once(async () => mayHavePurged && containsAnything(aws, stateAddress.receipts(state, table)));
  return async (fresh) => {
    if (fresh.length === 0 || !(await hasPurged())) return fresh;
    const directories = fresh.map((directory) => prefixOf(table, directory));
    const filled = await withObjects(aws, settings, directories);
    return fresh.filter((_, at) => filled.has(directories[at] as Prefix));
  };
}

type PlannedMove = PartitionDirectory & { from: RegisteredPartition };

/**
 * Handles a second directory with the values of a registered partition. It is reported as a duplicate, unless the
 * partition's own directory is gone. Then the partition is moved there, without ever leaving the catalog. Returns the
 * indexes of the partitions that have such a directory to move to, which must not be dropped.
 */
export async function settleDuplicates(
  work: Work,
  table: Table,
  pass: Pass,
  duplicateDirectories: PartitionDirectory[],
  named: boolean,
): Promise<number[]> {
  const { aws } = work.run;
  const { registered } = pass;
  const orphaned = await inParallel(duplicateDirectories, 32, async (duplicate): Promise<PlannedMove[]> => {
    const same = registered.indexesOf(duplicate.identity);
    const from = registered.at(same[0] ?? 0);
    // A partition with a custom location is moved only in a named run, which is a run for one table.
    const mayCheck = same.every((index) => pass.mayBeGone(index)) && (named || registered.isAtHome(from.index));
    const directory = prefixOf(table, duplicate);
    const isInside = from.directory !== undefined && directory.contains(from.directory);
    const kind = (mayCheck || isInside) && from.directory && (await readLocationKind(aws, from.directory));
    if (mayCheck && kind === "neither") return [{ ...duplicate, from }];
    // A partition that points at one file in its own folder, such as a manifest, was registered that way on purpose.
    if (isInside && kind === "file") return [];
    if (from.directory?.contains(directory) && layoutOf(table).isAbovePartitions(registered.pathOf(from.index) ?? ""))
      work.tally.note("duplicates", directory.uri, whyAbovePartitions(table, from.values, from.location));
    else noteDuplicate(work, directory, from.location);
    return [];
  });

  const moves = new Map<string, PlannedMove>();
  for (const move of await readyOnes(work, table, orphaned.flat())) {
    const first = moves.get(move.identity);
    if (first) noteDuplicate(work, prefixOf(table, move), prefixOf(table, first).location);
    else moves.set(move.identity, move);
  }
  const current = await getPartitions(
    aws,
    table,
    [...moves.values()].map(({ from }) => from.values),
  );
  const plan = [...moves.values()].flatMap(({ from, ...directory }) => {
    const partition = current.get(valuesKey(from.values));
    if (!partition || Prefix.parse(partition.descriptor.Location)?.location !== from.location) return [];
    return [move(table, partition, prefixOf(table, directory))];
  });
  await work.apply(plan);
  return orphaned.flat().map(({ from }) => from.index);
}
