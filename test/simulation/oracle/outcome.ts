import { isErased, mayBeVetoed } from "./erasures.js";
import { isCurrent, overlap } from "./history.js";
import { protects, referencesBeside } from "./in-use.js";
import { PROMISE } from "./promises.js";
import { belongsTo } from "./record-watch.js";
import { expires, isAtOwnFolder, withData } from "./table-rules.js";
import { longestPeriod, termsNow, termsSince } from "./terms.js";

/** What is still wrong once faults have stopped, as `[promise, detail]`. */
export function* whatIsLeft(world) {
  for (const table of world.tables) yield* leftInCatalog(world, table);
  yield* leftOfPurges(world);
  const { s3 } = world.sandbox;
  for (const { prefix, rule, isOrphaned } of world.removable) {
    // What a job writes after it has lost its marker can only be judged by age.
    if ((rule === "idle" || isOrphaned) && world.settings.idleMs === undefined) continue;
    const [left] = [...s3.keys("b", prefix), ...s3.uploads("b").map(({ key }) => key)].filter((key) =>
      key.startsWith(prefix),
    );
    // Staging directories are found by listing objects, so one with nothing but an upload is not.
    const isSeen = prefix.startsWith("tmp/") || s3.keys("b", prefix).length > 0;
    const isLookedAt =
      prefix.startsWith("tmp/") ||
      world.tables.some(({ name, root }) => prefix.startsWith(root) && termsNow(world, name)?.discovers);
    // Only a table's own partitions may lie above its staging directories.
    const own = world.tables.find(({ root }) => prefix.startsWith(root))?.name;
    const isInUse = referencesBeside(world, own).some((other) => isCurrent(other) && protects(other, prefix));
    if (left && isSeen && isLookedAt && !isInUse) yield [PROMISE.cleaned, `${left} is still there`];
  }
}

function* leftInCatalog(world, { name, slots }) {
  const { history, sandbox, oracle } = world;
  const definition = termsNow(world, name);
  if (!definition?.discovers) return;
  const registered = history.registered(name);
  const holds = (prefix) => sandbox.s3.keys("b", prefix).length > 0;
  for (const { values, directory } of slots) {
    const partition = registered.find((other) => other.values === values);
    // A listing that shows a folder of delete markers does not tell that its partition is empty.
    const looksFull = sandbox.s3.listsMarkedFolders && sandbox.s3.bucket("b").versioning;
    if (!looksFull && partition?.directory === directory && !holds(directory) && holds(definition.root)) {
      // With a ready marker, a partition waits to move to its other directory.
      const isWaiting =
        definition.needsMarker && slots.some((other) => other.values === values && holds(other.directory));
      if (!isWaiting) yield [PROMISE.catalog, `${values} is registered, but ${directory} is empty`];
    }
    const isReady = holds(definition.needsMarker ? `${directory}_SUCCESS` : directory);
    // No second partition is registered at a folder.
    const isTaken = registered.some((other) => other.directory === directory);
    if (!partition && !isTaken && isReady && !oracle.records.find(name, values, directory))
      yield [PROMISE.catalog, `${directory} has data and has not expired, but is not registered`];
  }
  const filled = withData(world, registered, history.tick());
  for (const partition of registered) {
    // Nothing expires in the place of an erasure that waits.
    if (isErased(oracle.records.find(name, partition.values, partition.directory))) continue;
    if (expires(definition, partition, world.timeline.now, filled))
      yield [PROMISE.catalog, `${partition.values} has expired, but is registered`];
  }
}

/**
 * A purge is not due while it has files within the period and its values are in doubt: it, or one that shared its data,
 * is at another's folder, or its age comes from a rule's timestamp that nobody has vouched for, or the run that expired it
 * was too short of time to check the table's other folders.
 */
export function waitsForFiles(world, drop): boolean {
  // A period that is shortened after the drop brings no purge forward.
  const since = world.history.definitions.filter(({ table, until }) => table === drop.table && until > drop.by.began);
  const terms = since.flatMap((definition) => termsSince(world, definition, drop.by.began));
  const periodMs = Math.max(...terms.map(longestPeriod));
  const sharing = world.history.partitions.filter(
    ({ table, directory }) => table === drop.table && overlap(directory, drop.directory),
  );
  const objects = sharing.flatMap(({ directory }) => world.history.under(directory));
  return (
    (drop.by.isHurried ||
      terms.some(({ isUnchecked }) => isUnchecked) ||
      sharing.some((partition) => !isAtOwnFolder(world, partition))) &&
    objects.some(({ modified }) => world.timeline.now - modified < periodMs)
  );
}

const isWaitingErasure = (drop) => isCurrent(drop) && isErased(drop);

function* leftOfPurges(world) {
  const { oracle, history, sandbox } = world;
  for (const drop of oracle.records.standing.values()) {
    const { table, directory, state, toPurge } = drop;
    if (isErased(drop)) {
      if (!mayBeVetoed(world, drop)) yield [PROMISE.erased, `the erasure of ${directory} is still waiting`];
      continue;
    }
    // Partitions that share data go together, so an erasure that waits holds up its neighbours.
    if (oracle.records.drops.some((other) => isWaitingErasure(other) && overlap(other.directory, directory))) continue;
    if (state === "dropped" && waitsForFiles(world, drop)) continue;
    // Under Lake Formation nothing shows that a table is gone, so its records stay.
    if (sandbox.glue.lakeFormation && !history.definitionOf(table)) continue;
    if (state !== "dropped" || toPurge) yield [PROMISE.purged, `the record of ${directory} is still ${state}`];
  }
  for (const drop of oracle.records.drops) {
    const { directory, firstBy, state, deleted } = drop;
    if (state !== "purging" || isWaitingErasure(drop)) continue;
    const left = history.objects.find(
      (object) => isCurrent(object) && object.from < firstBy.began && belongsTo(directory, object.key),
    );
    if (left) yield [PROMISE.purged, `${left.key} outlived its purge`];
    if (deleted > 0 && !oracle.counts.hasReceipt(directory))
      yield [PROMISE.purged, `the purge of ${directory} left no receipt`];
  }
}
