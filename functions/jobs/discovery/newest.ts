/** Keeps track of a table's newest partition with data, for `tablekeeper.freshness`. */

import { freshnessOf, lateFrom } from "../../assess/freshness.js";
import { firstWithData } from "../../assess/keep-newest.js";
import { chunks, inParallel } from "../../core/concurrency.js";
import type { Registered } from "../../partitions/registered.js";
import type { TableWork } from "../../runner/table-work.js";
import type { Table } from "../../table/table.js";
import { whyUndated } from "../../table/undated.js";
import { endOfSpan } from "../../table/value-time.js";
import { why } from "./reasons.js";

const AT_ONCE = 16;

/**
 * Updates the newest partition with data in the table's memory. Only partitions that are newer than the remembered one
 * are listed, so an idle run makes no request. A partition that was found empty is listed again only when data in it
 * would keep the table from being late. `missing` gives the partitions that have no folder. A run that saw only part of
 * the table has no such list, and never marks the table late.
 */
export async function noteNewest(
  work: TableWork,
  table: Table,
  registered: Registered,
  missing: () => number[] | undefined,
): Promise<void> {
  if (!table.properties.freshnessMs) return void Object.assign(work.memory, { newest: undefined });
  const [{ aws }, { memory, tally }] = [work.run, work];
  const [now, before, folderless] = [aws.now(), memory.newest, missing()];
  const gone = new Set(folderless);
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
  // True if the table is late unless a newer partition with data is found.
  const isAtStake = now > (lateFrom(table, { partition: known }) ?? now);
  // The partitions up to the time `emptyThrough` were found empty by earlier runs. If the remembered partition has left
  // the catalog, the search starts afresh.
  const emptyThrough = (known || !before?.partition ? before?.emptyThrough : undefined) ?? Number.NEGATIVE_INFINITY;
  const candidates: { index: number; at: number }[] = [];
  for (let index = 0; index < registered.size; index++) {
    const at = timeOf(index);
    const mayMatter = at > emptyThrough || (isAtStake && at + (table.properties.freshnessMs ?? 0) >= now);
    if (mayMatter && at > (known?.at ?? Number.NEGATIVE_INFINITY)) candidates.push({ index, at });
  }
  candidates.sort((a, b) => b.at - a.at);

  // A day that is registered at an earlier day's folder, or above that folder, has brought no new data.
  const isCarriedForward = (index: number, at: number): boolean => {
    const { directory } = registered.at(index);
    if (!directory) return false;
    return [...registered.overlapping(directory)].some((other) => {
      const otherAt = timeOf(other.index);
      return Number.isFinite(otherAt) && otherAt < at && directory.contains(other.directory ?? directory);
    });
  };
  const hasData = async ({ index, at }: { index: number; at: number }): Promise<unknown> =>
    !isCarriedForward(index, at) &&
    firstWithData(aws, [registered.at(index).location], table.properties.readyMarker, (reason) => tally.warn(reason));
  let found: { index: number } | undefined;
  // The newest candidate is listed alone first. If it has data, no other candidate needs a request.
  for (const chunk of candidates.length > 0 ? [candidates.slice(0, 1), ...chunks(candidates.slice(1), AT_ONCE)] : []) {
    found = chunk[(await inParallel(chunk, AT_ONCE, hasData)).findIndex(Boolean)];
    if (found) break;
  }
  // The remembered partition still counts if retention has expired it, since it remains the feed's last delivery.
  const [partition] = [found && describe(found.index), known ?? before?.partition]
    .filter((it) => it !== undefined)
    .sort((a, b) => b.at - a.at);
  const through = Math.max(emptyThrough, candidates[0]?.at ?? emptyThrough);
  const newest = {
    partition,
    emptyThrough: through > (partition?.at ?? Number.NEGATIVE_INFINITY) ? through : undefined,
  };
  const isLate = now > (lateFrom(table, newest) ?? now) || undefined;
  if (folderless || !isLate) memory.newest = { ...newest, isLate };
  const { timestamp } = table.properties;
  if (!timestamp || partition || registered.size === 0) return;
  const { values, location } = registered.at(0);
  if (endOfSpan(timestamp, values, location) === undefined)
    work.concern(why.freshnessUndated(whyUndated(timestamp, values)));
}
