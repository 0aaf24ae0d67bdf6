/**
 * One table's history. A run can die between a change and its journal entry, and early releases kept no journal. So
 * each expiry and purge that the journal lacks is taken from its drop record or its receipt.
 */

import { hasCode } from "../../aws/aws-error.js";
import { listObjects } from "../../aws/listing.js";
import { getPartitions, valuesKey } from "../../aws/partitions.js";
import { NOT_FOUND } from "../../aws/tables.js";
import { chunks, inParallel } from "../../core/concurrency.js";
import { HOUR } from "../../core/duration.js";
import type { Prefix } from "../../core/prefix.js";
import {
  byFinish,
  countdown,
  type FinishedPurge,
  isSharedReceipt,
  purgesIn,
  RECEIPT_SPAN,
  receiptSchemaFor,
} from "../../drop-records/receipt.js";
import { ERASURE_RULE } from "../../drop-records/record.js";
import type { ListedRecord } from "../../drop-records/record-listing.js";
import { DropRecords } from "../../drop-records/store.js";
import { stateAddress } from "../../state/addresses.js";
import { batchSchema, type JournalBatch, listJournal } from "../../state/history.js";
import { fullName, type TableName } from "../../table/table.js";
import { PackedList } from "./packed-list.js";
import { SeenChanges } from "./seen-changes.js";
import type { Timeline } from "./timeline.js";

/**
 * A journal entry is written a little after its change, so near the edge of a span the two can lie on different sides.
 */
const ENTRY_LAG = HOUR;
const AT_ONCE = 16;
/** With more records than this written after the span, reading on in the journal is cheaper than fetching each. */
const FEW_RECORDS = 100;
/** As many as one call to Glue can ask about. */
const RECORDS_IN_MEMORY = 1000;

const actionOf = ({ rule }: { rule: string }): string => (rule.startsWith(ERASURE_RULE) ? "erased" : "expired");

export async function addTable(timeline: Timeline, table: TableName): Promise<void> {
  const seen = new SeenChanges();
  await timeline.tryTo(() => addJournal(timeline, table, seen));
  // Records are read before receipts, because a purge that ends meanwhile replaces its record with a receipt.
  await timeline.tryTo(() => addRecords(timeline, table, seen));
  await addReceipts(timeline, table, seen);
}

export async function addJournal(
  timeline: Timeline,
  table: TableName | undefined,
  seen = new SeenChanges(),
  [from, to] = [timeline.since - ENTRY_LAG, timeline.until + ENTRY_LAG],
): Promise<void> {
  const add = ({ entries, ...by }: JournalBatch): void => {
    const origin = { ...by, table: table && fullName(table), source: "journal" as const };
    for (const entry of entries) {
      seen.add(entry.action, entry, by.at);
      // Spreading both into a new object takes several times as long.
      timeline.add(Object.assign(entry, origin));
    }
  };
  for await (const keys of listJournal(timeline.aws, stateAddress.history(timeline.state, table), from, to))
    await inParallel(keys, AT_ONCE, (key) => timeline.open("journal entry", key, batchSchema, add));
}

async function addRecords(timeline: Timeline, table: TableName, seen: SeenChanges): Promise<void> {
  const { aws, state, since, until } = timeline;
  const records = new DropRecords(state, table);
  const listing = await records.list(aws);
  function* unseenSince(time: number): Generator<ListedRecord> {
    for (const listed of listing) if (listed.modified >= time && !seen.covers(listed)) yield listed;
  }
  // A record that was last written after the span may still be of a drop within the span, since records are rewritten.
  // If there are many such records, the later journal is read, so that `seen` rules most of them out without a fetch.
  const [later = []] = chunks(unseenSince(until), FEW_RECORDS + 1);
  if (later.length > FEW_RECORDS) {
    await addJournal(timeline, table, seen, [until + ENTRY_LAG, Math.max(until, aws.now()) + ENTRY_LAG]);
  }
  for (const unseen of chunks(unseenSince(since), RECORDS_IN_MEMORY)) await addDrops(timeline, records, unseen, seen);
}

async function addDrops(
  timeline: Timeline,
  records: DropRecords,
  unseen: ListedRecord[],
  seen: SeenChanges,
): Promise<void> {
  const [{ aws }, { table }] = [timeline, records];
  const fetched = await inParallel(unseen, AT_ONCE, async (listed) => {
    const record = (await timeline.tryTo(() => records.read(aws, listed.id)))?.record;
    if (!record || !timeline.spans(record.droppedAt)) return [];
    const { partition, droppedAt, rule, keys } = record;
    const { values, descriptor, createdAt } = partition;
    return [{ keys, values, location: descriptor.Location, droppedAt, rule, createdAt }];
  });
  const drops = fetched.flat().filter((drop) => seen.add("expired", drop, drop.droppedAt));

  // A record is written before its drop, and the drop may never have happened. So a partition that is still in the
  // catalog, with the same creation time, gets no entry.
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

/**
 * Adds the expiries and purges that only the receipts show. A receipt's name starts with a countdown of its latest
 * drop's time, so a smaller name means a later drop. No purge in a receipt is later than the receipt's write.
 */
async function addReceipts(timeline: Timeline, table: TableName, seen: SeenChanges): Promise<void> {
  const { aws, state, since, until } = timeline;
  const folder: Prefix = stateAddress.receipts(state, table);
  /** Takes the name of a receipt or of a purge. Only fetching a shared receipt shows which purges it has. */
  const mayBeUnseen = (name: string): boolean => {
    if (isSharedReceipt(name)) return true;
    // A partition that was dropped after the span was also purged after it. A span without an end lasts until the year
    // 9999, which has no countdown.
    if (until <= aws.now() && name < countdown(until)) return false;
    // A dot sorts after the hyphen in a receipt's name, so drops in the very second of `since` count.
    const isDroppedInSpan = name < `${countdown(since)}.`;
    return !seen.has("purged", name) || (isDroppedInSpan && !seen.has("expired", name));
  };
  const tell = (action: string, at: number, purge: FinishedPurge, size = {}): void => {
    const { purgedAt: _, objects: _objects, bytes: _bytes, ...drop } = purge;
    if (seen.add(action, drop, at)) timeline.add({ at, action, ...drop, ...size, source: "receipt" });
  };
  // A purge can be in two receipts. Which of them is the earlier is known only once all receipts have been read.
  const finishes = new PackedList(byFinish);
  const read = (name: string): Promise<void> =>
    timeline.open("receipt", folder.key + name, receiptSchemaFor(name), (receipt) => {
      for (const [own, purge] of purgesIn(name, receipt)) {
        if (!mayBeUnseen(own)) continue;
        tell(actionOf(purge), purge.droppedAt, purge);
        finishes.add(purge);
      }
    });
  await timeline.tryTo(async () => {
    // A shared receipt is named by its latest drop, and may also have drops from up to `RECEIPT_SPAN` earlier.
    const start = until > aws.now() ? "" : folder.key + countdown(until + RECEIPT_SPAN);
    for await (const page of listObjects(aws, folder, start)) {
      const names = page.filter(({ modified }) => modified >= since).map(({ key }) => key.slice(folder.key.length));
      await inParallel(names.filter(mayBeUnseen), AT_ONCE, read);
    }
  });
  for (const purge of finishes) tell("purged", purge.purgedAt, purge, { objects: purge.objects, bytes: purge.bytes });
}
