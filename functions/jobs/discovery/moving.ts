import type { Pass } from "../../assess/pass.js";
import { getPartitions, valuesKey } from "../../aws/partitions.js";
import { inParallel } from "../../core/concurrency.js";
import { Prefix } from "../../core/prefix.js";
import { readLocationKind } from "../../listing/location-kind.js";
import type { RegisteredPartition } from "../../partitions/registered.js";
import { noteDuplicate, prefixOf, readyOnes } from "../../runner/registration.js";
import { move } from "../../runner/steps.js";
import type { Work } from "../../runner/work.js";
import type { PartitionDirectory } from "../../table/layout.js";
import { whyAbovePartitions } from "../../table/misfits.js";
import type { Table } from "../../table/table.js";
import { layoutOf } from "../../table/table.js";

type Move = PartitionDirectory & { from: RegisteredPartition };

/**
 * A second directory for a registered partition is reported, unless the partition's own is gone: then it moves there,
 * and is never absent meanwhile. Returns the partitions that have such a place to go, which must not be dropped.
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
  const orphaned = await inParallel(duplicateDirectories, 32, async (duplicate): Promise<Move[]> => {
    const same = registered.indexesOf(duplicate.identity);
    const from = registered.at(same[0] ?? 0);
    const mayCheck = same.every((index) => pass.mayBeGone(index)) && (named || registered.isAtHome(from.index));
    const directory = prefixOf(table, duplicate);
    const isInside = from.directory !== undefined && directory.contains(from.directory);
    const kind = (mayCheck || isInside) && from.directory && (await readLocationKind(aws, from.directory));
    if (mayCheck && kind === "neither") return [{ ...duplicate, from }];
    // A partition that is one file of its own folder, such as a manifest, was registered so on purpose.
    if (isInside && kind === "file") return [];
    if (from.directory?.contains(directory) && layoutOf(table).isAbovePartitions(registered.pathOf(from.index) ?? ""))
      work.tally.note("duplicates", directory.uri, whyAbovePartitions(table, from.values, from.location));
    else noteDuplicate(work, directory, from.location);
    return [];
  });

  const moves = new Map<string, Move>();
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
