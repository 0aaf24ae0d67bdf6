/**
 * A warm function remembers the folders that it has recently seen registered, so that further events for them cost no
 * request.
 */

import { expiresAt } from "../../assess/expiry.js";
import type { TableRules } from "../../assess/rules.js";
import { MINUTE, SECOND } from "../../core/duration.js";
import { detached } from "../../core/key-order.js";
import { type Prefix, uriOf } from "../../core/prefix.js";
import type { Aged } from "../../drop-records/record.js";
import type { Run } from "../../runner/run.js";
import { placesOf, type TableName } from "../../table/table.js";
import type { Created } from "./event-shapes.js";

/**
 * A sighting says that Glue had a folder's partition at some time. For this long afterwards, the partition is assumed
 * to be still there, unless it may expire meanwhile.
 */
const TRUSTED_FOR = 30 * SECOND;
/** AWS gives its own time and that of an event in whole seconds. */
const ROUNDING = SECOND;
/** After `TRUSTED_FOR`, a sighting is still kept this long, to answer late events for writes that came before it. */
const KEPT_FOR = 15 * MINUTE;
export const MOST_SIGHTINGS = 10_000;

/** Called with a folder, and with the partitions that Glue has for the folder's values. */
export type OnSighted = (folder: Prefix, partitions: Aged[]) => void;

const keyOf = ({ database, name }: TableName, uri: string): string => JSON.stringify([database, name]) + uri;

/** Call this before Glue is asked for the partitions, since the sightings count from now. */
export function beginSighting(
  { aws, warm: { sightings }, dryRun }: Run,
  { name, table, policy }: TableRules,
): OnSighted {
  const [at, monotonic] = [aws.now(), aws.clock.monotonic()];
  const { retention } = table.properties;
  const expiresSoon = (partition: Aged): boolean =>
    ((retention && expiresAt(retention, partition)) ?? Number.POSITIVE_INFINITY) <= at + TRUSTED_FOR + ROUNDING;
  return (folder, partitions) => {
    // A sighting of the table's root would also skip the event of a ready marker there, which must never be skipped.
    if (dryRun || placesOf(table).some((root) => folder.contains(root))) return;
    const key = detached(keyOf(name, folder.uri));
    // Deleting first moves the key to the end of the map, so the oldest sightings always come first.
    sightings.delete(key);
    sightings.set(key, { at, monotonic, mayExpire: "unknown" in policy || partitions.some(expiresSoon) });
    for (const [oldest, sighting] of sightings) {
      if (sightings.size <= MOST_SIGHTINGS && sighting.at >= at - KEPT_FOR) break;
      sightings.delete(oldest);
    }
  };
}

/** Whether a sighting shows that an event has nothing to register in a table, however its key is spelled. */
export function isAlreadyRegistered(
  { aws, warm, dryRun }: Run,
  table: TableName,
  { bucket, key, otherKey, at }: Created,
): boolean {
  if (dryRun || at === undefined) return false;
  const isAnswered = (folder: string): boolean => {
    const seen = warm.sightings.get(keyOf(table, uriOf({ bucket, key: folder })));
    if (!seen) return false;
    // The object was written before Glue showed the partition, so the partition already has the object.
    if (at + ROUNDING <= seen.at) return true;
    // The monotonic clock may stop while Lambda freezes the instance, so the event's time counts too.
    return !seen.mayExpire && Math.max(at - seen.at, aws.clock.monotonic() - seen.monotonic) < TRUSTED_FOR;
  };
  return [key, otherKey].every(
    (spelling) =>
      spelling === undefined ||
      [...spelling.matchAll(/\//g)].some(({ index }) => isAnswered(spelling.slice(0, index + 1))),
  );
}
