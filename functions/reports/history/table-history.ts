/**
 * One table's history. A run can die between a change and its journal entry, and early releases kept no journal. So
 * each expiry and purge that the journal lacks is taken from its drop record or its receipt.
 */

import { hasCode } from "../../aws/aws-error.js";
import { listObjects } from "../../aws/listing.js";
import { getPartitions, valuesKey } from "../../aws/partitions.js";
import { NOT_FOUND } from "../../aws/tables.js";
import { inParallel } from "../../core/concurrency.js";
import { HOUR } from "../../core/duration.js";
import type { Prefix } from "../../core/prefix.js";
import { countdown, receiptSchema } from "../../drop-records/receipt.js";
import { ERASURE_RULE, recordId } from "../../drop-records/record.js";
import { DropRecords, type ListedRecord } from "../../drop-records/store.js";
import { stateAddress } from "../../state/addresses.js";
import { batchSchema, type JournalBatch, listJournal } from "../../state/history.js";
import { fullName, type TableName } from "../../table/table.js";
import type { Timeline } from "./timeline.js";

/** An entry is written a little after its change, so near the edge of a span the two can lie on either side. */
const ENTRY_LAG = HOUR;
const AT_ONCE = 16;
/** With more records than this written after the span, reading on in the journal is cheaper than fetching each. */
const FEW_RECORDS = 100;

interface PastDrop {
  values?: string[];
  location?: string;
  droppedAt?: number;
}

/** The expiries and purges that are already told, under the names that receipts and records are listed by. */
class Told {
  private readonly names = new Set<string>();
  private readonly lastExpiry = new Map<string, number>();

  /** False if it was told before. */
  add(told: string, { values, location, droppedAt }: PastDrop, at: number): boolean {
    const action = told === "erased" ? "expired" : told;
    if (droppedAt === undefined || (action !== "expired" && action !== "purged")) return true;
    // For values such as `01` on an integer key this is not the record's id. That only costs a fetch.
    const id = recordId(valuesKey(values), location);
    if (action === "expired") this.lastExpiry.set(id, Math.max(at, this.lastExpiry.get(id) ?? 0));
    const name = `${countdown(droppedAt)}-${id}.json`;
    return !this.has(action, name) && Boolean(this.names.add(action + name));
  }

  has(action: "expired" | "purged", receiptName: string): boolean {
    return this.names.has(action + receiptName);
  }

  covers({ id, modified }: ListedRecord): boolean {
    return modified <= (this.lastExpiry.get(id) ?? -1);
  }
}

const actionOf = ({ rule }: { rule: string }): string => (rule.startsWith(ERASURE_RULE) ? "erased" : "expired");

export async function addTable(timeline: Timeline, table: TableName): Promise<void> {
  const told = new Told();
  await timeline.tryTo(() => addJournal(timeline, table, told));
  // Records go before receipts, because a purge that ends meanwhile turns the one into the other.
  await timeline.tryTo(() => addRecords(timeline, table, told));
  await timeline.tryTo(() => addReceipts(timeline, table, told));
}

export async function addJournal(
  timeline: Timeline,
  table: TableName | undefined,
  told = new Told(),
  [from, to] = [timeline.since - ENTRY_LAG, timeline.until + ENTRY_LAG],
): Promise<void> {
  const add = ({ entries, ...by }: JournalBatch): void => {
    for (const entry of entries) {
      told.add(entry.action, entry, by.at);
      timeline.add({ ...entry, ...by, table: table && fullName(table), source: "journal" });
    }
  };
  for await (const keys of listJournal(timeline.aws, stateAddress.history(timeline.state, table), from, to))
    await inParallel(keys, AT_ONCE, (key) => timeline.open("journal entry", key, batchSchema, add));
}

async function addRecords(timeline: Timeline, table: TableName, told: Told): Promise<void> {
  const { aws, state, since, until } = timeline;
  const records = new DropRecords(state, table);
  const untold = [...(await records.list(aws))].filter((listed) => listed.modified >= since && !told.covers(listed));
  // A record that was written after the span may have been rewritten, and so still be of a drop within it.
  if (untold.filter(({ modified }) => modified >= until).length > FEW_RECORDS) {
    await addJournal(timeline, table, told, [until + ENTRY_LAG, Math.max(until, aws.now()) + ENTRY_LAG]);
  }
  const fetched = await inParallel(untold, AT_ONCE, async (listed) => {
    const record = told.covers(listed) ? undefined : (await timeline.tryTo(() => records.read(aws, listed.id)))?.record;
    if (!record || !timeline.spans(record.droppedAt)) return [];
    const { partition, droppedAt, rule, keys } = record;
    const { values, descriptor, createdAt } = partition;
    return [{ keys, values, location: descriptor.Location, droppedAt, rule, createdAt }];
  });
  const drops = fetched.flat().filter((drop) => told.add("expired", drop, drop.droppedAt));

  // A record is written before its drop, which may never have followed.
  const wanted = drops.map(({ values }) => values);
  const registered = await timeline.tryTo(() =>
    getPartitions(aws, table, wanted).catch((error) => (hasCode(error, NOT_FOUND) ? undefined : Promise.reject(error))),
  );
  for (const { createdAt, ...drop } of drops) {
    const partition = registered?.get(valuesKey(drop.values));
    if (partition && partition.createdAt === createdAt) continue;
    timeline.add({ at: drop.droppedAt, action: actionOf(drop), table: fullName(table), ...drop, source: "record" });
  }
}

/** Their keys count down by the time of the drop. A purge can follow at any later time, which a listing shows. */
async function addReceipts(timeline: Timeline, table: TableName, told: Told): Promise<void> {
  const { aws, state, since, until } = timeline;
  const folder: Prefix = stateAddress.receipts(state, table);
  const start = until > aws.now() ? "" : folder.key + countdown(until);
  for await (const page of listObjects(aws, folder, start)) {
    const untold = page.filter(({ key, modified }) => {
      const name = key.slice(folder.key.length);
      const isDroppedInSpan = name < `${countdown(since)}.`;
      return modified >= since && (!told.has("purged", name) || (isDroppedInSpan && !told.has("expired", name)));
    });
    await inParallel(untold, AT_ONCE, ({ key }) =>
      timeline.open("receipt", key, receiptSchema, ({ purgedAt, objects, bytes, ...drop }) => {
        const tell = (action: string, at: number, size = {}): void => {
          if (told.add(action, drop, at)) timeline.add({ at, action, ...drop, ...size, source: "receipt" });
        };
        tell(actionOf(drop), drop.droppedAt);
        tell("purged", purgedAt, { objects, bytes });
      }),
    );
  }
}
