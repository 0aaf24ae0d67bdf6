import { DAY } from "../world/timeline.js";
import { atSomeTime, overlap, throughout } from "./history.js";
import { mayBeInUse } from "./in-use.js";

/** The midnight after the day that a partition's last value names. */
export function endOfDay(values: string): number | undefined {
  const [, year, month, day] = /(\d{4})-(\d+)-(\d+)$/.exec(values) ?? [];
  return year ? Date.UTC(Number(year), Number(month) - 1, Number(day)) + DAY : undefined;
}

/** Those of some partitions in which a query would have found data at some step from `since` on. */
export function withData({ history }, partitions, since: number) {
  return partitions.flatMap((partition) => {
    const versions = [...history.under(partition.directory), ...history.fileAt(partition.directory)];
    const objects = versions.filter((object) => atSomeTime(object, since));
    const names = objects.map(({ key }) => key.slice(partition.directory.length));
    return names.some((name) => !/(?:^|\/)[_.]|\$$/.test(name))
      ? { ...partition, isReady: names.includes("_SUCCESS") }
      : [];
  });
}

/** Whether a definition expires a partition at a time, beside the `others` that the table has data in. */
export function expires(definition, partition, now: number, others): boolean {
  const { optedIn, frozen, periodMs, byValue, keepNewest, needsMarker } = definition;
  const from = byValue ? endOfDay(partition.values) : partition.createdAt;
  if (!optedIn || frozen || !periodMs || from === undefined || now - from <= periodMs) return false;
  // A day that has not yet begun is not one of the newest.
  const isNewer = (end) => end > from && end - DAY <= now;
  const newer = others.filter(({ values, isReady }) => isNewer(endOfDay(values)) && (isReady || !needsMarker));
  return ["values", "directory"].every((field) => new Set(newer.map((other) => other[field])).size >= keepNewest);
}

/** The definitions that a request's sender may be acting on: none older than the last that it read. */
export function definitionsFor({ history }, { process, knew }, table: string) {
  const since = knew.readAt.get(table) ?? process.sees;
  return history.definitions.filter((definition) => definition.table === table && atSomeTime(definition, since));
}

/** The partitions that a process may have seen. */
export function partitionsFor({ history }, process, table: string) {
  return history.partitions.filter((partition) => partition.table === table && atSomeTime(partition, process.sees));
}

export function mayPurgeIn({ purgeUnder }, directory: string): boolean {
  return purgeUnder !== undefined && directory.startsWith(purgeUnder);
}

function asksToPurge({ purges, declared }, { values }): boolean {
  return purges && (!declared || declared.includes(values.split(",").at(-1)));
}

/** Why the sender of a request may not mark a partition's data for deletion, if it may not. */
export function whyNoPurge(world, request, partition, { isDeleting = false } = {}): string | undefined {
  const { process } = request;
  const { table, directory } = partition;
  const others = withData(world, partitionsFor(world, process, table), process.sees);
  // Whatever values a folder is registered under, it is as young as its own name says.
  const slots = world.tables.find(({ name }) => name === table).slots;
  const { values } = slots.find((slot) => directory.startsWith(slot.directory)) ?? partition;
  const allows = (definition) =>
    expires(definition, { ...partition, values }, world.timeline.now, others) &&
    asksToPurge(definition, partition) &&
    !definition.isGarbled &&
    !(isDeleting && definition.isVague) &&
    directory.startsWith(definition.root) &&
    directory !== definition.root &&
    expires(definition, partition, world.timeline.now, others);
  if (!definitionsFor(world, request, table).some(allows)) return "its table's rules do not ask for that";
  return mayPurgeIn(process.settings, directory) ? undefined : "it is outside PURGE_LOCATIONS";
}

/**
 * True only if nothing at all, during the life of a process, spoke against a purge. A slip of the pen is no request for
 * one, but nor does it take back one that `isScheduled`.
 */
export function mustPurge(world, { process }, partition, isScheduled: boolean): boolean {
  const { history } = world;
  const { table, values, directory } = partition;
  const recent = (span) => atSomeTime(span, process.sees);
  const definitions = history.definitions.filter((other) => recent(other) && other.table === table);
  const asks = (definition) =>
    throughout(definition, process.sees) &&
    asksToPurge(definition, partition) &&
    (isScheduled || !definition.isGarbled) &&
    !definition.isAltered &&
    definition.keepNewest === 0 &&
    expires(definition, partition, process.beganAt - 1000, []);
  const isRival = (other) =>
    other.table === table &&
    (other.values === values ? other.directory !== directory : overlap(other.directory, directory));
  return (
    definitions.some(asks) &&
    isAtOwnFolder(world, partition) &&
    (isScheduled || mayPurgeIn(process.settings, directory)) &&
    !history.partitions.some(isRival) &&
    !mayBeInUse(world, partition)
  );
}

export function isAtOwnFolder({ tables }, { table, values, directory }): boolean {
  const { slots } = tables.find(({ name }) => name === table);
  return slots.some((slot) => slot.directory === directory && slot.values === values);
}
