/** What is past its period and has no excuse, by the bucket, the catalog and what really happened to them. */

import { DAY, SECOND } from "../world/timeline.js";
import { isCurrent, overlap } from "./history.js";
import { waitsForFiles } from "./outcome.js";
import { endOfDay, withData } from "./table-rules.js";
import { termsNow } from "./terms.js";

/** S3 and Glue tell the time in whole seconds. */
const SLACK = SECOND;

const isData = ({ key, size }) => size > 0 && !key.endsWith("/_SUCCESS") && !key.includes("/_spark_metadata/");
const isIn = ({ key }, directory: string) => `${key}/`.startsWith(directory);

/** In words, one object that is overdue, if any is. */
export function firstOverdue(world): string | undefined {
  const { history } = world;
  if (history.policy.isUnreadable) return "the policy cannot be read";
  const objects = history.objects.filter((object) => isCurrent(object) && isData(object));
  for (const table of world.tables) {
    // A rule's period is what was promised, even where the table's own is longer.
    const definition = termsNow(world, table.name);
    if (!definition?.periodMs) continue;
    const claims = claimsOf(world, table, definition);
    for (const object of objects) {
      const around = claims.filter(({ directory }) => isIn(object, directory));
      if (around.length === 0 && !isIn(object, definition.root)) continue;
      const owners = nearest(around);
      const isOverdue = (owner?) =>
        isPast(world, definition, object, owner) && !(owner && isAmongNewest(world, definition, owner));
      // Data that several partitions share is as young as the youngest of them.
      if (!(owners.length > 0 ? owners.every(isOverdue) : isOverdue())) continue;
      if (isHeld(world, object) || owners.some((owner) => awaitsPurge(world, owner))) continue;
      return `${object.key} of ${table.name} is past its period, and has no excuse`;
    }
  }
  return undefined;
}

/** What can give an object its values, in the order of their say: the catalog, a drop record, a folder's own name. */
function claimsOf({ history, oracle }, { name, root, shape, slots }, definition) {
  const drops = [...oracle.records.standing.values()].filter(({ table }) => table === name);
  const namesFit = definition.root === root && (shape.template || definition.keys.join() === shape.keys.join());
  return [history.registered(name), drops, namesFit ? slots : []].flatMap((some, rank) =>
    some.map((source) => ({ values: source.values, directory: source.directory, rank, source })),
  );
}

function nearest(claims) {
  const [first] = claims.toSorted((a, b) => b.directory.length - a.directory.length || a.rank - b.rank);
  return claims.filter(({ directory, rank }) => directory === first.directory && rank === first.rank);
}

function isPast({ timeline }, { byValue, periodMs, root }, object, owner): boolean {
  // A partition at the table's root says nothing of the age of all that lies there.
  const byValues = byValue && owner && !root.startsWith(owner.directory) ? endOfDay(owner.values) : undefined;
  // Files are written shortly before their partition is registered, and that is when a period by creation starts.
  const { createdAt = 0 } = !byValue && owner?.rank === 0 && !root.startsWith(owner.directory) ? owner.source : {};
  const from =
    createdAt - object.modified <= Math.min(DAY, periodMs) ? Math.max(createdAt, object.modified) : object.modified;
  return timeline.now - (byValues ?? from) > periodMs + SLACK;
}

function isAmongNewest(world, { table, keepNewest, needsMarker }, { values }): boolean {
  const { history, timeline } = world;
  if (!keepNewest) return false;
  // A day counts once it has begun, but not while it is still going on and lacks the table's ready marker.
  const counts = ({ isReady }, end) => (needsMarker && !isReady ? end : end - DAY) <= timeline.now;
  const newer = withData(world, history.registered(table), history.tick()).filter(
    (other) => endOfDay(other.values) > endOfDay(values) && counts(other, endOfDay(other.values)),
  );
  // Days that share a folder have the data of one.
  const apart = newer.filter((one, at) => !newer.slice(0, at).some((other) => overlap(other.directory, one.directory)));
  return new Set(apart.map((other) => endOfDay(other.values))).size < keepNewest;
}

/** The directories that a hold keeps: its prefix, or wherever its tables or its partition have had their data. */
function placesOf({ history, tables }, hold): string[] {
  if (!hold.tables) return [hold.prefix];
  return tables
    .filter(({ name }) => hold.tables.includes(name))
    .flatMap(({ name, shape, slots }) => {
      const definitions = history.definitions.filter(({ table }) => table === name);
      const partitions = [...history.partitions.filter(({ table }) => table === name), ...slots];
      // A filter on a key that the table no longer has holds all of it.
      const isWhole = hold.values === undefined || history.definitionOf(name)?.keys.join() !== shape.keys.join();
      const held = partitions.filter(({ values }) => isWhole || values === hold.values);
      return [...held.map(({ directory }) => directory), ...(isWhole ? definitions.map(({ root }) => root) : [])];
    });
}

function isHeld(world, object): boolean {
  return world.oracle.holds.inForce().some((hold) => placesOf(world, hold).some((place) => isIn(object, place)));
}

/** The delay counts from the first expiry, from a later request to purge what was kept, or from the end of a hold. */
function awaitsPurge(world, { source: drop }): boolean {
  const { oracle, settings, timeline } = world;
  if (!drop.toPurge) return false;
  const holds = oracle.holds.ended().filter((hold) => placesOf(world, hold).some((at) => overlap(at, drop.directory)));
  const from = Math.max(firstExpiry(world, drop), drop.askedAt ?? 0, ...holds.map(({ endedAt }) => endedAt));
  const delayMs = Math.max(drop.by.settings.purgeDelayMs, settings.purgeDelayMs);
  return timeline.now <= from + delayMs + SLACK || waitsForFiles(world, drop);
}

/** A finished purge and a person's restore each start the count again. Coming back through a write does not. */
function firstExpiry({ history, oracle }, drop): number {
  const isSame = ({ table, directory }) => table === drop.table && directory === drop.directory;
  const restarts = oracle.records.drops
    .filter(isSame)
    // A restore may wait for the lease through a whole expiry, so the end of its record counts and not its start.
    .map((other) => {
      if (isCurrent(other)) return other.restoredBy?.began ?? 0;
      return other.restoredBy || other.state === "purging" ? other.until : 0;
    });
  const expired = history.partitions.filter(
    (partition) => isSame(partition) && partition.expiredAt && partition.until > Math.max(...restarts),
  );
  return expired.length > 0 ? Math.min(...expired.map(({ expiredAt }) => expiredAt)) : drop.droppedAt;
}
