import { isErased } from "./erasures.js";
import { atSomeTime, isCurrent, overlap, throughout } from "./history.js";
import { PROMISE } from "./promises.js";

/** An event that is not to be tried again must have led to a partition, unless a drop record holds its object. */
export function checkEventSettled(world, process, written): void {
  const { key } = written;
  const objects = world.history.objects.filter((object) => object.key === key);
  const table = world.tables.find(({ root }) => key.startsWith(root));
  if (!table) return;
  // Events are routed by an index, which may rightly lack a table that has not always been there.
  const definitions = world.history.definitions.filter((definition) => definition.table === table.name);
  if (!definitions.every((one, at) => isPlain(one) && (isCurrent(one) || one.until === definitions[at + 1]?.from)))
    return;
  if (world.processes[0].began < definitions[0].from) return;
  for (const slot of table.slots.filter(({ directory }) => key.startsWith(directory))) {
    const drops = dropsOf(world, table, slot);
    // What is written to an erased partition is registered after the purge.
    if (drops.some((drop) => atSomeTime(drop, process.began) && isErased(drop, process.began))) continue;
    const isNew = (object) => !drops.some((drop) => world.oracle.records.wasThere(drop, object));
    // A later version has an event of its own.
    if (isNew(written)) checkRegistered(world, process, table, slot, objects.filter(isNew));
  }
}

/** A named discovery returns when the catalog is right. One that goes on from an earlier call answers only for the rest. */
export function checkNamedDiscovery(world, process): void {
  const { table: name, partition, dryRun } = process.payload;
  const table = world.tables.find((other) => `db.${other.name}` === name);
  const isRepeat = (other) =>
    other !== process && other.kind === "discover" && JSON.stringify(other.payload) === JSON.stringify(process.payload);
  if (!table || dryRun || world.processes.some(isRepeat)) return;
  const definition = world.history.definitionOf(table.name);
  if (!definition || !throughout(definition, process.sees) || !isPlain(definition)) return;
  for (const slot of table.slots) {
    const isAsked = !partition || Object.values(partition).join() === slot.values;
    if (isAsked && !dropsOf(world, table, slot).some((drop) => atSomeTime(drop, process.began)))
      checkRegistered(world, process, table, slot, world.history.under(slot.directory));
  }
}

/** Throttling may make a table late, and nothing worse. */
export function checkThrottling(world, process, report): void {
  const entries = [...(report?.tables ?? []), ...(report?.roots ?? [])];
  const blamesGlue = ({ reason, code }) =>
    /ThrottlingException/.test(reason) || (code === "noProgress" && process.wasThrottled && !process.isHurried);
  const failed = entries.find((entry) => entry.outcome === "failed" && blamesGlue(entry));
  if (failed) world.fail(PROMISE.throttling, `${process.name} failed ${failed.table ?? failed.root}: ${failed.reason}`);
}

/** The expired partitions that a restore of their table must bring back: every file is there, and nothing is in the way. */
export function restorableIn({ history, oracle }, { name, root, shape }) {
  const definition = history.definitionOf(name);
  if (definition?.root !== root || definition.keys.join() !== shape.keys.join()) return [];
  const drops = [...oracle.records.standing.values()].filter(({ table }) => table === name);
  return drops.filter((drop) => {
    const objects = history.under(drop.directory).filter((object) => atSomeTime(object, drop.firstBy.began));
    const isRival = (other) => other !== drop && other.values === drop.values;
    return (
      !isErased(drop) &&
      drop.keys === shape.keys.join() &&
      objects.length > 0 &&
      objects.every(isCurrent) &&
      ![...drops, ...history.registered(name)].some(isRival) &&
      !drops.some((other) => other.deleted > 0 && overlap(other.directory, drop.directory))
    );
  });
}

function isPlain({ optedIn, isAltered, needsMarker }): boolean {
  return optedIn && !isAltered && !needsMarker;
}

function dropsOf({ oracle }, { name }, { directory }) {
  return oracle.records.drops.filter((drop) => drop.table === name && drop.directory === directory);
}

function checkRegistered(world, process, { name }, { values, directory }, objects): void {
  const data = objects.find((object) => throughout(object, process.began));
  const isIt = (other) =>
    other.table === name &&
    (other.values === values || other.directory === directory) &&
    atSomeTime(other, process.sees);
  if (data && !world.history.partitions.some(isIt))
    world.fail(PROMISE.registered, `${process.name} is done, but ${data.key} is in no partition`);
}
