import { containsAnything, findObject } from "../../aws/listing.js";
import { chunks } from "../../core/concurrency.js";
import { type Address, Prefix, uriOf } from "../../core/prefix.js";
import { fieldsOf, type Reason } from "../../core/reason.js";
import { stateOf } from "../../drop-records/lifecycle.js";
import { latestReceipts } from "../../drop-records/receipt.js";
import { agedOf, type DropRecord, directoryOf, dueAt, locationOf, recordIds } from "../../drop-records/record.js";
import type { RecordEntry } from "../../drop-records/record-listing.js";
import { DropRecords } from "../../drop-records/store.js";
import { Registered } from "../../partitions/registered.js";
import { rulesOf } from "../../runner/rules.js";
import type { Run } from "../../runner/run.js";
import { type Found, layoutOf } from "../../runner/selection.js";
import type { Placement } from "../../table/layout.js";
import { isHiddenName, type PartitionDirectory } from "../../table/layout.js";
import { filterFor } from "../../table/partition-filter.js";
import { READY_MARKER } from "../../table/properties.js";
import { fullName, payloadFor, type Table } from "../../table/table.js";
import { framed } from "../doctor/finding.js";
import { why } from "./reasons.js";

export type Standing =
  | "registered"
  | "unregistered"
  | "notReady"
  | "duplicate"
  | "expired"
  | "purged"
  | "stray"
  | "hidden"
  | "outside"
  | "unmanaged";

/** What one table makes of an object. */
export interface Membership {
  table: string;
  standing: Standing;
  partition?: Record<string, string>;
  /** The partition's directory. */
  location?: string;
  reason: string;
  code: string;
}

type Answer = Omit<Membership, "table" | "reason" | "code"> & { reason: Reason };

export async function explainInTable(run: Run, found: Found & { table: Table }, address: Address): Promise<Membership> {
  const { reason, ...standing } = await answer(run, found, address);
  return { table: fullName(found.table), ...standing, ...fieldsOf(reason, run.voice) };
}

async function answer(run: Run, found: Found & { table: Table }, address: Address): Promise<Answer> {
  const { table } = found;
  const { layout } = table;
  // A Hudi table's partitions are in the catalog like any other's, though only a named run puts them there.
  const unreadable = (table.unmanaged?.code === "hudiTable" ? undefined : table.unmanaged) ?? table.layoutError;
  if (unreadable || !layout) return { standing: "unmanaged", reason: unreadable ?? why.notInS3() };

  // The catalog has the last word, since a partition can be registered at any location.
  const registered = await Registered.read(run.aws, table, layout, undefined);
  for (const { values, directory } of registered) {
    if (!directory?.contains(address)) continue;
    const isHidden = directory.relative(address).split("/").some(isHiddenName);
    const reason = isHidden ? why.registeredButHidden() : why.registered();
    return { standing: "registered", partition: filterFor(table, values), location: directory.location, reason };
  }

  const { root } = layout;
  const placed = root.contains(address) ? layout.classify(root.relative(address)) : undefined;
  const record = await recordAround(run, table, address, placed);
  if (record) {
    const where = { partition: filterFor(table, record.partition.values), location: locationOf(record) };
    return { standing: "expired", ...where, reason: await whyRecorded(run, table, record) };
  }
  if (!placed)
    return { standing: "outside", reason: why.outsideRoot({ root: root.uri, isTemplate: layout.isTemplate }) };

  const at = root.uriOf(placed.path);
  if (placed.kind === "stray") return { standing: "stray", reason: framed(`${at}:`, placed.reason) };
  if (placed.kind === "hidden")
    return {
      standing: "hidden",
      reason: why.hiddenName(at),
    };
  if (placed.kind !== "partition") return { standing: "outside", reason: why.abovePartitions(at) };

  const directory = root.child(placed.path);
  const where = { partition: filterFor(table, placed.values), location: directory.location };
  const [duplicate] = registered.indexesOf(placed.identity);
  if (duplicate === undefined) return { ...where, ...(await whyUnregistered(run, found, placed, directory)) };
  const reason = why.registeredElsewhere(registered.at(duplicate).location);
  return { standing: "duplicate", ...where, reason };
}

async function whyUnregistered(
  { aws, settings }: Run,
  found: Found & { table: Table },
  placed: PartitionDirectory,
  directory: Prefix,
): Promise<Answer> {
  const { table } = found;
  const payload = payloadFor(table, { partition: filterFor(table, placed.values) });

  if (!(await containsAnything(aws, directory))) {
    const receipts = settings.state ? await latestReceipts(aws, settings.state, table) : [];
    const receipt = receipts.find(({ location }) => [directory.location, directory.uri].includes(location));
    if (!receipt) return { standing: "unregistered", reason: why.emptyDirectory(directory.uri) };
    return {
      standing: "purged",
      reason: why.purged(receipt),
    };
  }

  const { skipped, offTimer: notOptedIn } = rulesOf(settings, table, found);
  if (skipped) return { standing: "unregistered", reason: framed("The table is skipped.", skipped) };
  const { readyMarker, bad, mode } = table.properties;
  const badMarker = bad.get(READY_MARKER);
  if (badMarker) return { standing: "notReady", reason: badMarker };
  if (readyMarker && !(await findObject(aws, directory.object(readyMarker))))
    return { standing: "notReady", reason: why.awaitsReadyMarker(uriOf(directory.object(readyMarker))) };
  if (mode === "DROP") return { standing: "unregistered", reason: why.modeAddsNothing() };

  return {
    standing: "unregistered",
    reason: notOptedIn ? why.noTimer({ notOptedIn, payload }) : why.awaitsTimer(payload),
  };
}

/** The drop record of the partition whose folder it is, or else of one that had a custom location around it. */
async function recordAround(
  { aws, settings }: Run,
  table: Table,
  address: Address,
  placed?: Placement,
): Promise<DropRecord | undefined> {
  const records = new DropRecords(settings.state, table);
  const ownIds = placed?.kind === "partition" ? recordIds(placed, layoutOf(table).root.child(placed.path)) : [];
  const [own] = await records.readAll(aws, ownIds);
  if (own) return own.record;
  const custom: RecordEntry[] = [];
  await records.scan(aws, (entry) => entry.mayOverlap && entry.stage !== "unknown" && custom.push(entry));
  const asFolder = Prefix.bucket(address.bucket).child(address.key);
  for (const chunk of chunks(
    custom.map(({ id }) => id),
    100,
  )) {
    const found = (await records.readAll(aws, chunk)).find(({ record }) => directoryOf(record)?.contains(asFolder));
    if (found) return found.record;
  }
  return undefined;
}

async function whyRecorded({ holds }: Run, table: Table, record: DropRecord): Promise<Reason> {
  const drop = { droppedAt: record.droppedAt, rule: record.rule };
  if (stateOf(record) === "purging") return why.beingPurged(drop);
  if (stateOf(record) === "reviving") return why.beingRevived(drop);
  const payload = payloadFor(table, { partition: filterFor(table, record.partition.values) });
  if (!record.purge) return why.expiredAndKept({ ...drop, payload, kept: record.kept });
  const { reason: hold, endedAt } = (await holds.current(table))({ table, ...agedOf(record) });
  return why.awaitsPurge({ ...drop, payload, hold, dueAt: dueAt(record, 0, table, endedAt) });
}
