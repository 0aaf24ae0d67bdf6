/**
 * A drop has an `erasure` from the first request that records it. That has the `requests`, each a process that `erases`
 * some values by key, and lasts `until` the step at which a restore takes it back.
 */

import { atSomeTime, isCurrent, overlap, throughout } from "./history.js";
import { mayBeInUse } from "./in-use.js";
import { PROMISE } from "./promises.js";
import { definitionsFor, isAtOwnFolder, isDeclared, mayPurgeIn, valuesOfFolder } from "./table-rules.js";
import { policiesSince, termsNow, termsOf } from "./terms.js";

/** Whether a drop is being erased, or was at some step from `since` on. */
export function isErased(drop, since = Number.POSITIVE_INFINITY): boolean {
  return drop?.erasure !== undefined && atSomeTime(drop.erasure, since);
}

/** Whether a partition has the values that `named` gives by key. */
export function hasValues({ tables }, { table, values }, named): boolean {
  const { keys } = tables.find(({ name }) => name === table).shape;
  return Object.entries(named).every(([key, value]) => values.split(",")[keys.indexOf(key)] === value);
}

/** Why the sender of a request may not drop a partition for its erasure, or delete its data, if it may not. */
export function whyNoErasure(world, request, drop, { isDeleting = false, since = request.process.began } = {}) {
  const { settings } = request.process;
  const { table, directory, erasure } = drop;
  if (!settings.erasable?.includes(table)) return "its table is not in ERASABLE_TABLES";
  const policies = policiesSince(world, since);
  const terms = definitionsFor(world, request, table).flatMap((one) => policies.map((policy) => termsOf(one, policy)));
  const allowing = terms.filter(({ frozen, isForever }) => !frozen && !isForever);
  if (allowing.length === 0) return "its table is retained forever, or has a bad property";
  const values = isDeleting ? valuesOfFolder(world, drop) : drop.values;
  if (!erasure.requests.some(({ erases }) => hasValues(world, { table, values }, erases)))
    return `nobody has asked to erase ${values}`;
  if (!isDeleting) return undefined;
  if (!allowing.some((one) => directory.startsWith(one.root) && directory !== one.root && isDeclared(one, drop)))
    return "its directory is not the table's own";
  return mayPurgeIn(settings, directory) ? undefined : "it is outside PURGE_LOCATIONS";
}

/** Whether the sender of a request knows of an erasure that lets it drop a partition. */
export function mayDropAsErased(world, request, { table, values }, since = request.process.began): boolean {
  return [...request.knew.records.values()].some(
    ({ drop }) =>
      drop.table === table &&
      drop.values === values &&
      isErased(drop, request.process.began) &&
      !whyNoErasure(world, request, drop, { since }),
  );
}

/** A drop's record has been written so that it no longer asks for the erasure. */
export function takeBack(world, process, drop): void {
  const { partition: named = {} } = process.payload;
  const isNamed = ({ erases }) => Object.keys(erases).every((key) => key in named);
  if (process.kind !== "restore" || !hasValues(world, drop, named) || !drop.erasure.requests.every(isNamed))
    world.fail(PROMISE.staysErased, `${process.name} took back the erasure of ${drop.directory}`);
  drop.erasure.until = world.history.tick();
  world.count("changes", "erasures taken back");
}

/** An erasure's record goes only after its data, unless the request withdraws it because Glue refused the drop. */
export function checkErasureEnded(world, process, drop): void {
  const { began } = drop.erasure.requests.at(-1);
  const left = world.history.under(drop.directory).find((object) => throughout(object, began));
  const isWithdrawn = process === drop.firstBy && drop.state === "dropped";
  if (!left) world.count("changes", "erasures finished");
  else if (!isWithdrawn)
    world.fail(PROMISE.staysErased, `${process.name} ended the erasure of ${drop.directory}, but ${left.key} is left`);
}

/** The objects in the folders of some values, unless the table has been away from those folders since a step. */
export function objectsWith(world, { name, slots }, named, since: number) {
  const definition = world.history.definitionOf(name);
  if (!definition || !throughout(definition, since) || definition.isAltered) return [];
  const matching = slots.filter(({ values }) => hasValues(world, { table: name, values }, named));
  return matching.flatMap(({ directory }) => world.history.under(directory));
}

/** A request that reports success has put all the data of its values on record. */
export function checkAccepted(world, process, table): void {
  const drops = world.oracle.records.drops.filter(
    (drop) => drop.table === table.name && atSomeTime(drop, process.began) && isErased(drop, process.began),
  );
  const isRecorded = (object) =>
    drops.some((drop) => object.key.startsWith(drop.directory) && object.from < drop.written);
  const missed = objectsWith(world, table, process.erases, process.sees).find(
    (object) => throughout(object, process.began) && !isRecorded(object),
  );
  world.count("changes", "erasures accepted");
  if (missed) world.fail(PROMISE.erased, `${process.name} is done, but has not recorded ${missed.key}`);
}

/** False only if nothing at all speaks against the erasure now. */
export function mayBeVetoed(world, drop): boolean {
  const { history, oracle, settings } = world;
  const terms = termsNow(world, drop.table);
  const isRival = (other) =>
    other.table === drop.table && other.values !== drop.values && overlap(other.directory, drop.directory);
  // A request records no objects outside the table, so it has to be made again once the table is back.
  const wasAway = (one) =>
    one.table === drop.table && one.isAltered && one.from < drop.written && atSomeTime(one, drop.by.sees);
  return (
    history.definitions.some(wasAway) ||
    !terms ||
    terms.isForever ||
    !isDeclared(terms, drop) ||
    !settings.erasable.includes(drop.table) ||
    !isAtOwnFolder(world, drop) ||
    [...history.partitions, ...oracle.records.drops].filter(isCurrent).some(isRival) ||
    mayBeInUse(world, drop)
  );
}
