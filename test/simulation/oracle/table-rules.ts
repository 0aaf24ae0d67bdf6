import { DAY } from "../world/timeline.js";
import { atSomeTime, overlap, throughout } from "./history.js";
import { mayBeInUse } from "./in-use.js";
import { longestPeriod, policiesSince, termsOf, termsSince } from "./terms.js";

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

/** Whether a table's terms expire a partition at a time, beside the `others` that the table has data in. */
export function expires(terms, partition, now: number, others): boolean {
  const { optedIn, frozen, periodMs, byValue, keepNewest, needsMarker, also } = terms;
  if (!also.every((further) => expires(further, partition, now, others))) return false;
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

/** Those definitions under each policy that could be read at some step from `since` on. */
function termsFor(world, request, table: string, since: number) {
  const policies = policiesSince(world, since).filter(({ isUnreadable }) => !isUnreadable);
  return definitionsFor(world, request, table).flatMap((one) => policies.map((policy) => termsOf(one, policy)));
}

/** Whether some partition with these values has expired, by anything that the sender of a request may be acting on. */
export function hasExpired(world, request, { table, values }, since = request.process.began): boolean {
  const seen = partitionsFor(world, request.process, table);
  const others = withData(world, seen, request.process.sees);
  const meant = seen.filter((partition) => partition.values === values);
  return termsFor(world, request, table, since).some((terms) =>
    meant.some((partition) => expires(terms, partition, world.timeline.now, others)),
  );
}

/** The partitions that a process may have seen. */
export function partitionsFor({ history }, process, table: string) {
  return history.partitions.filter((partition) => partition.table === table && atSomeTime(partition, process.sees));
}

export function mayPurgeIn({ purgeUnder }, directory: string): boolean {
  return purgeUnder !== undefined && directory.startsWith(purgeUnder);
}

export function isDeclared({ declared }, { values }): boolean {
  return !declared || declared.includes(values.split(",").at(-1));
}

const asksToPurge = (definition, partition) => definition.purges && isDeclared(definition, partition);

/** The values that a partition's directory is named for, or else its own. */
export function valuesOfFolder({ tables }, partition): string {
  const { slots } = tables.find(({ name }) => name === partition.table);
  return (slots.find((slot) => partition.directory.startsWith(slot.directory)) ?? partition).values;
}

/** A file that is within the period, where a drop's values are in doubt and its files must therefore be old too. */
function youngFileOf(world, terms, drop) {
  if (!terms.isUnchecked && isAtOwnFolder(world, drop)) return undefined;
  const isYoung = ({ modified }) => world.timeline.now - modified < longestPeriod(terms);
  return world.history.under(drop.directory).find((it) => throughout(it, drop.firstBy.began) && isYoung(it));
}

/** Why the sender of a request may not mark a partition's data for deletion, or delete it, if it may not. */
export function whyNoPurge(world, request, partition, { isDeleting = false, since = request.process.began } = {}) {
  const { process } = request;
  const { table, directory } = partition;
  const others = withData(world, partitionsFor(world, process, table), process.sees);
  // Whatever values a folder is registered under, it is as young as its own name says. A folder that is named after a
  // table's former keys says nothing about the table's present values.
  const { shape } = world.tables.find(({ name }) => name === table);
  const valuesUnder = ({ keys }) =>
    shape.template || keys.join() === shape.keys.join() ? valuesOfFolder(world, partition) : partition.values;
  const allows = (definition) =>
    expires(definition, { ...partition, values: valuesUnder(definition) }, world.timeline.now, others) &&
    asksToPurge(definition, partition) &&
    !definition.isGarbled &&
    !(isDeleting && definition.isVague) &&
    directory.startsWith(definition.root) &&
    directory !== definition.root &&
    expires(definition, partition, world.timeline.now, others);
  const allowing = termsFor(world, request, table, since).filter(allows);
  if (allowing.length === 0) return "its table's rules do not ask for that";
  const young = allowing.map((terms) => isDeleting && youngFileOf(world, terms, partition));
  if (young.every(Boolean)) return `its values are in doubt, and ${young[0].key} is within the period`;
  return mayPurgeIn(process.settings, directory) ? undefined : "it is outside PURGE_LOCATIONS";
}

/**
 * True only if nothing at all, during the life of a process, spoke against a purge. A slip of the pen is no request for
 * one, but nor does it take back one that `isScheduled`.
 */
export function mustPurge(world, { process }, partition, isScheduled: boolean): boolean {
  const { history } = world;
  const { table, values, directory } = partition;
  const own = history.definitionOf(table);
  if (!own || !throughout(own, process.sees)) return false;
  const asks = (definition) =>
    asksToPurge(definition, partition) &&
    (isScheduled || !definition.isGarbled) &&
    !definition.isAltered &&
    definition.keepNewest === 0 &&
    expires(definition, partition, process.beganAt - 1000, []);
  const isRival = (other) =>
    other.table === table &&
    (other.values === values ? other.directory !== directory : overlap(other.directory, directory));
  return (
    termsSince(world, own, process.began).every(asks) &&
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
