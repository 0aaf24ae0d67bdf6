/** Keeps track of a table's newest partition with data, for `tablekeeper.freshness`. */

import { freshnessOf, lateFrom } from "../../assess/freshness.js";
import { firstWithData } from "../../assess/keep-newest.js";
import { chunks, inParallel } from "../../core/concurrency.js";
import type { Registered } from "../../partitions/registered.js";
import type { TableWork } from "../../runner/table-work.js";
import type { Table } from "../../table/table.js";

const AT_ONCE = 16;

/**
 * Only a partition that is newer than the remembered one is looked into, so an idle look makes no request. One that was
 * found empty is looked into again only when its data would keep the table from being late. `missing` have no folder.
 */
export async function noteNewest(
  work: TableWork,
  table: Table,
  registered: Registered,
  missing: () => number[],
): Promise<void> {
  if (!table.properties.freshnessMs) return void Object.assign(work.memory, { newest: undefined });
  const [{ aws }, { memory, tally }] = [work.run, work];
  const [now, before, gone] = [aws.now(), memory.newest, new Set(missing())];
  const timeOf = (index: number): number =>
    (gone.has(index) ? undefined : freshnessOf(table, registered.at(index), now)) ?? Number.NEGATIVE_INFINITY;
  const describe = (index: number) => {
    const { identity, values, location } = registered.at(index);
    return { identity, values, location, at: timeOf(index) };
  };
  const known = registered
    .indexesOf(before?.partition?.identity ?? "")
    .map(describe)
    .find(({ at }) => Number.isFinite(at));
  const isAtStake = now > (lateFrom(table, { partition: known }) ?? now);
  // If the remembered partition has left the catalog, the search starts afresh.
  const emptyThrough = (known || !before?.partition ? before?.emptyThrough : undefined) ?? Number.NEGATIVE_INFINITY;
  const candidates: { index: number; at: number }[] = [];
  for (let index = 0; index < registered.size; index++) {
    const at = timeOf(index);
    const mayMatter = at > emptyThrough || (isAtStake && at + (table.properties.freshnessMs ?? 0) >= now);
    if (mayMatter && at > (known?.at ?? Number.NEGATIVE_INFINITY)) candidates.push({ index, at });
  }
  candidates.sort((a, b) => b.at - a.at);

  const hasData = ({ index }: { index: number }): Promise<unknown> =>
    firstWithData(aws, [registered.at(index).location], undefined, (reason) => tally.warn(reason));
  let found: { index: number } | undefined;
  for (const chunk of candidates.length > 0 ? [candidates.slice(0, 1), ...chunks(candidates.slice(1), AT_ONCE)] : []) {
    found = chunk[(await inParallel(chunk, AT_ONCE, hasData)).findIndex(Boolean)];
    if (found) break;
  }
  // Retention may have expired all that a dead feed left, and the feed is no less dead for that.
  const partition = found ? describe(found.index) : (known ?? before?.partition);
  const through = Math.max(emptyThrough, candidates[0]?.at ?? emptyThrough);
  const newest = {
    partition,
    emptyThrough: through > (partition?.at ?? Number.NEGATIVE_INFINITY) ? through : undefined,
  };
  memory.newest = { ...newest, isLate: now > (lateFrom(table, newest) ?? now) || undefined };
}
