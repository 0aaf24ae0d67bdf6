import type { Aws } from "../../aws/aws.js";
import { AwsError } from "../../aws/aws-error.js";
import { containsAnything } from "../../aws/listing.js";
import { partitionPages } from "../../aws/partition-scan.js";
import { getPartitions } from "../../aws/partitions.js";
import { inParallel, once } from "../../core/concurrency.js";
import { DamagedState } from "../../core/errors.js";
import { groupBy } from "../../core/group-by.js";
import { Prefix } from "../../core/prefix.js";
import { stateOf } from "../../drop-records/lifecycle.js";
import { type Aged, canReturnTo, erasureOf, recordIds } from "../../drop-records/record.js";
import { DropRecords, type VersionedRecord } from "../../drop-records/store.js";
import { noteExpired, prefixOf, readyOnes, register } from "../../runner/registration.js";
import { revive } from "../../runner/steps.js";
import type { Work } from "../../runner/work.js";
import { stateAddress } from "../../state/addresses.js";
import { readLastRun } from "../../state/last-run.js";
import { identityOf } from "../../table/partition-key.js";
import { spellingsOf } from "../../table/spellings.js";
import type { Table } from "../../table/table.js";
import type { Arrival } from "./arrivals.js";
import { containsNamed, noveltyOf } from "./arrivals.js";
import { why } from "./reasons.js";
import type { OnSighted } from "./sightings.js";

/**
 * What became of an arrival, which is a partition's directory that events say was written to.
 * - `registered`: this run added the partition. `present`: the catalog already had the partition or its folder.
 * - `expired`: the partition has expired or been erased, and stays out of the catalog.
 * - `unready`: the directory does not meet the table's readiness rule yet.
 * - `nothing`: the objects are gone.
 * - `later`: a retry may succeed. `never`: no retry can succeed.
 */
export type Fate = "registered" | "present" | "expired" | "unready" | "nothing" | "later" | "never";

type Fates = Map<Arrival, Fate>;
/** A final fate, `fresh` for a directory to add, or the drop record of an expired partition to register again. */
type Examined = Fate | "fresh" | VersionedRecord;

/**
 * Registers the arrivals that should be partitions and are not yet. This takes no lease, since each step is safe beside
 * any job.
 */
export async function registerArrivals(
  work: Work,
  table: Table,
  arrivals: Arrival[],
  onSighted: OnSighted = () => {},
): Promise<Fates> {
  // Every arrival starts as `later`, so a failure retries exactly those that were not settled before it.
  const fates: Fates = new Map(arrivals.map((arrival) => [arrival, "later"]));
  try {
    await settle(work, table, arrivals, fates, onSighted);
  } catch (error) {
    work.tally.fail(error);
  }
  return fates;
}

async function settle(
  work: Work,
  table: Table,
  arrivals: Arrival[],
  fates: Fates,
  onSighted: OnSighted,
): Promise<void> {
  const createdAt = work.run.aws.now();
  const shown = await registeredAmong(work.run.aws, table, arrivals);
  for (const arrival of arrivals) {
    const partitions = shown.get(arrival.identity);
    if (partitions) onSighted(prefixOf(table, arrival), partitions);
  }
  const present = new Set(shown.keys());
  const fresh = new Set<Arrival>();
  const returning = new Map<Arrival, VersionedRecord>();
  await inParallel(arrivals, 32, async (arrival) => {
    try {
      const finding = present.has(arrival.identity) ? "present" : await examine(work, table, arrival);
      if (finding === "fresh") fresh.add(arrival);
      else if (typeof finding === "object") returning.set(arrival, finding);
      else fates.set(arrival, finding);
    } catch (error) {
      if (!(error instanceof AwsError || error instanceof DamagedState)) throw error;
      work.tally.fail(error);
    }
  });

  const steps = [...returning.values()].map((stored) => revive(stored, table));
  const { left } = await work.apply(steps);
  const stuck = new Set(steps.filter((step) => left.has(step)).map(({ stored }) => stored.id));
  // A purge may have claimed and removed a drop record just before its revival. `left` does not show that, so Glue is
  // asked whether the partition is back.
  const back = work.run.dryRun ? undefined : await registeredAmong(work.run.aws, table, [...returning.keys()]);
  for (const [arrival, { id, record }] of returning) {
    if (stuck.has(id)) continue;
    if (!canReturnTo(table, record)) fresh.add(arrival);
    else if (back?.has(arrival.identity) ?? true) {
      fates.set(arrival, "registered");
      present.add(arrival.identity);
    }
  }

  const unregistered = arrivals.filter((arrival) => fresh.has(arrival) && !present.has(arrival.identity));
  const taken = await takenAmong(
    work,
    table,
    unregistered.map((arrival) => prefixOf(table, arrival)),
  );
  const plan = new Set(unregistered.filter((arrival) => !taken.has(prefixOf(table, arrival).uri)));
  const { taken: sent, failures } = await register(work, table, [...plan]);
  for (const arrival of fresh) fates.set(arrival, plan.has(arrival) ? "registered" : "present");
  for (const { directory, error } of failures) fates.set(directory, error.isInvalidInput ? "never" : "later");
  for (const arrival of sent) {
    const [folder, { values }] = [prefixOf(table, arrival), arrival];
    if (fates.get(arrival) === "registered") onSighted(folder, [{ values, location: folder.location, createdAt }]);
  }
}

/** The partitions that the catalog has for the arrivals, by identity. */
async function registeredAmong(aws: Aws, table: Table, arrivals: Arrival[]): Promise<Map<string, Aged[]>> {
  const spellings = arrivals.flatMap((arrival) => spellingsOf(table.keys, arrival));
  const found = await getPartitions(aws, table, spellings);
  const partitions = [...found.values()].map((it): Aged => ({ ...it, location: it.descriptor.Location }));
  return groupBy(partitions, ({ values }) => identityOf(table.keys, values));
}

/**
 * The drop record is read before the directory is listed. So if a purge ends in between, the listing finds nothing to
 * register.
 */
async function examine(work: Work, table: Table, arrival: Arrival): Promise<Examined> {
  const { aws, settings } = work.run;
  const directory = prefixOf(table, arrival);
  const [stored] = await new DropRecords(settings.state, table).readAll(aws, recordIds(arrival, directory));
  const state = stored && stateOf(stored.record);
  if (stored && state === "reviving") return (await containsAnything(aws, directory)) ? stored : "nothing";
  if (state === "purging") {
    work.tally.note("stayedExpired", directory.uri, why.beingPurged());
    return "later";
  }
  if (stored) {
    const novelty = await noveltyOf(aws, directory, arrival, stored.record);
    if (novelty === "gone") return "nothing";
    // A new write does not cancel an erasure. The new files are registered after the purge.
    if (novelty === "old" || erasureOf(stored.record)) {
      noteExpired(work, directory, stored.record);
      return "expired";
    }
  } else if (table.properties.readyMarker === undefined) {
    // Where there is a ready marker, finding it shows that the directory is there.
    const isThere = arrival.isGuess ? containsNamed(aws, directory, arrival) : containsAnything(aws, directory);
    if (!(await isThere)) return "nothing";
  }
  return (await readyOnes(work, table, [arrival])).length === 0 ? "unready" : (stored ?? "fresh");
}

/**
 * The URIs of the folders at which a partition with other values is registered. Glue finds partitions only by their
 * values, so this reads all partitions. The reading stops after the first page if the last discovery of the table saw
 * no partition at the folder of other values.
 */
export async function takenAmong({ run, tally }: Work, table: Table, folders: Prefix[]): Promise<Set<string>> {
  const { aws, settings } = run;
  const [wanted, taken] = [new Set(folders.map(({ uri }) => uri)), new Set<string>()];
  const mustReadOn = once(async (): Promise<boolean> => {
    const lastRun = settings.state && (await readLastRun(aws, stateAddress.lastRun(settings.state, "discover", table)));
    return lastRun?.usesOthersFolders !== false;
  });
  try {
    for await (const { Partitions = [], NextToken } of wanted.size > 0 ? partitionPages(aws, table) : []) {
      for (const { StorageDescriptor } of Partitions) {
        const uri = Prefix.parse(StorageDescriptor?.Location)?.uri ?? "";
        if (wanted.has(uri)) taken.add(uri);
      }
      if (NextToken && !(await mustReadOn())) break;
    }
  } catch (error) {
    // A role that was made for an earlier release lacks this right, and must go on registering.
    if (!(error instanceof AwsError && error.isDenial)) throw error;
    tally.warn(why.foldersUnchecked(error));
  }
  return taken;
}
