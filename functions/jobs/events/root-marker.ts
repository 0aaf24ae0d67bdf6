/**
 * Handles the event of a ready marker at a table's root. That event names no partition, so the table is listed to find
 * the folders that the marker makes ready.
 */

import { Pass } from "../../assess/pass.js";
import { chunks } from "../../core/concurrency.js";
import { isStop } from "../../core/errors.js";
import { DropRecords } from "../../drop-records/store.js";
import { DirectoryListing } from "../../listing/directory-listing.js";
import { Registered } from "../../partitions/registered.js";
import type { Work } from "../../runner/work.js";
import { layoutOf, placesOf, type Table } from "../../table/table.js";
import type { Arrival } from "./arrivals.js";
import type { Created } from "./event-shapes.js";
import { why } from "./reasons.js";

const ARRIVALS_AT_ONCE = 1000;

export function isRootMarker(table: Table, { bucket, key, otherKey }: Created): boolean {
  const { rootMarker } = table.properties;
  if (!rootMarker) return false;
  return placesOf(table).some((root) => root.bucket === bucket && [key, otherKey].includes(root.key + rootMarker));
}

/** The folders that are neither registered nor expired, in batches. Each is then judged as if its own event had come. */
export async function foldersToVouchFor({ run, tally }: Work, table: Table): Promise<Arrival[][]> {
  const [{ aws, settings }, layout] = [run, layoutOf(table)];
  const arrivals: Arrival[] = [];
  const listing = new DirectoryListing(aws, layout, [], "");
  try {
    const registered = await Registered.read(aws, table, layout, undefined);
    const pass = new Pass(layout, registered, await new DropRecords(settings.state, table).stages(aws), undefined);
    for await (const range of listing.ranges())
      for (const folder of pass.plan(range).fresh) arrivals.push({ ...folder, events: new Map(), isGuess: false });
  } catch (error) {
    // Delivering the event again would get no further, while the timer can spread a table over several invocations.
    if (!isStop(error)) throw error;
    tally.warn(why.markerLeftToTimer());
    return [];
  } finally {
    await listing.close();
  }
  return [...chunks(arrivals, ARRIVALS_AT_ONCE)];
}
