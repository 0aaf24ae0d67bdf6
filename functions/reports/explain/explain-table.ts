/**
 * For `explain`: says what one object or folder is to one table, such as part of a registered partition, expired data
 * or a stray.
 */

import type { Attribution, TableRules } from "../../assess/rules.js";
import { attributionOf } from "../../assess/rules.js";
import { containsAnything } from "../../aws/listing.js";
import { type Address, Prefix } from "../../core/prefix.js";
import { fieldsOf, framed, type Reason } from "../../core/reason.js";
import { stateOf } from "../../drop-records/lifecycle.js";
import { type FinishedPurge, latestReceipts } from "../../drop-records/receipt.js";
import { directoryOf, locationOf, recordIds } from "../../drop-records/record.js";
import type { VersionedRecord } from "../../drop-records/store.js";
import { readInChunks } from "../../runner/paced-chunks.js";
import type { Run } from "../../runner/run.js";
import type { Placement } from "../../table/layout.js";
import { isHiddenName, type PartitionDirectory } from "../../table/layout.js";
import { filterFor } from "../../table/partition-filter.js";
import { fullName, payloadFor } from "../../table/table.js";
import { TableView } from "../table-view.js";
import { why } from "./reasons.js";

export type ObjectStanding =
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

/** What an object is to one table. */
export interface Membership extends Attribution {
  table: string;
  standing: ObjectStanding;
  partition?: Record<string, string>;
  /** The partition's directory. */
  location?: string;
  reason: string;
  code: string;
}

type Answer = Omit<Membership, "table" | "reason" | "code"> & { reason: Reason };

export async function explainInTable(run: Run, rules: TableRules, address: Address): Promise<Membership> {
  const { reason, ...standing } = await answer(run, rules, address);
  return {
    table: fullName(rules.name),
    ...attributionOf(rules),
    ...standing,
    ...fieldsOf(reason, run.voice, fullName(rules.name)),
  };
}

async function answer(run: Run, rules: TableRules, address: Address): Promise<Answer> {
  const { table } = rules;
  const { layout } = table;
  // A Hudi table is unmanaged but can still be explained. Its partitions are in the catalog like any other table's,
  // though only a named run puts them there.
  const unreadable = (table.unmanaged?.code === "hudiTable" ? undefined : table.unmanaged) ?? table.layoutError;
  if (unreadable || !layout) return { standing: "unmanaged", reason: unreadable ?? why.notInS3() };
  const view = await TableView.open(run, rules);

  const folder = asFolder(address);
  // Registered partitions are checked first, since a partition can be registered at any location.
  for (const partition of view.registered) {
    const { values, directory } = partition;

    if (!directory?.contains(folder)) continue;
    const isHidden = directory.relative(folder).split("/").some(isHiddenName);
    const assessment =
      table.properties.hasPeriod || rules.policyRule?.retain
        ? view.assess({ is: "registered", ...partition })
        : undefined;
    const reason = (isHidden ? why.registeredButHidden : why.registered)(assessment);
    return { standing: "registered", partition: filterFor(table, values), location: directory.location, reason };
  }

  const { root } = layout;
  const placed = root.contains(address) ? layout.classify(root.relative(address)) : undefined;
  const stored = await recordAround(run, view, address, placed);
  if (stored) {
    const { record } = stored;
    const partition = filterFor(table, record.partition.values);
    const assessment = await view.assessRecord(stored);
    const reason = WHY_RECORDED[stateOf(record)]({ record, assessment, payload: payloadFor(table, { partition }) });
    return { standing: "expired", partition, location: locationOf(record), reason };
  }
  if (!placed)
    return { standing: "outside", reason: why.outsideRoot({ root: root.uri, isTemplate: layout.isTemplate }) };
  const at = root.uriOf(placed.path);
  if (placed.kind === "stray") return { standing: "stray", reason: framed(`${at}:`, placed.reason) };
  if (placed.kind === "hidden") return { standing: "hidden", reason: why.hiddenName(at) };
  if (placed.kind !== "partition") return { standing: "outside", reason: why.abovePartitions(at) };
  const where = { partition: filterFor(table, placed.values), location: root.child(placed.path).location };
  return { ...where, ...(await answerForFolder(run, view, placed)) };
}

const WHY_RECORDED = {
  kept: why.expiredAndKept,
  scheduled: why.awaitsPurge,
  purging: why.beingPurged,
  reviving: why.beingRevived,
};

async function answerForFolder({ aws, settings }: Run, view: TableView, placed: PartitionDirectory): Promise<Answer> {
  const { table, rules, layout } = view;
  const directory = layout.root.child(placed.path);
  const { state, blockers } = await view.assessFolder(placed);
  const blocker = blockers[0]?.reason as Reason;
  if (state === "duplicate") return { standing: state, reason: why.registeredElsewhere(blocker) };
  if (!(await containsAnything(aws, directory))) {
    const isWanted = ({ location }: FinishedPurge): boolean => [directory.location, directory.uri].includes(location);
    const [receipt] = settings.state ? await latestReceipts(aws, settings.state, table, { isWanted }) : [];
    if (receipt) return { standing: "purged", reason: why.purged(receipt) };
    return { standing: "unregistered", reason: why.emptyDirectory(directory.uri) };
  }
  if (state === "notReady")
    return { standing: state, reason: blocker.code === "notReady" ? why.awaitsReadyMarker(blocker) : blocker };
  const payload = payloadFor(table, { partition: filterFor(table, placed.values) });
  const whyUnregistered = (): Reason => {
    if (rules.skipped) return framed("The table is skipped.", blocker);
    if (rules.discovery.off) return why.noTimer({ notOptedIn: blocker, payload });
    return blocker ? why.modeAddsNothing(blocker) : why.awaitsTimer(payload);
  };
  return { standing: "unregistered", reason: whyUnregistered() };
}

/**
 * The drop record of the expired partition that contains the object. The record of the folder that the layout gives is
 * tried first, and then the records that may have a custom location.
 */
async function recordAround(
  run: Run,
  { records, layout, survey }: TableView,
  address: Address,
  placed?: Placement,
): Promise<VersionedRecord | undefined> {
  const ownIds = placed?.kind === "partition" ? recordIds(placed, layout.root.child(placed.path)) : [];
  const [own] = await records.readAll(run.aws, ownIds);
  if (own) return own;

  const folder = asFolder(address);
  for await (const chunk of readInChunks(run, records, (await survey()).overlapping.values())) {
    const found = chunk.find(({ record }) => directoryOf(record)?.contains(folder));
    if (found) return found;
  }
  return undefined;
}

/** An address as a folder, so that a partition which is located at a single file contains that file. */
function asFolder({ bucket, key }: Address): Prefix {
  return Prefix.bucket(bucket).child(key);
}
