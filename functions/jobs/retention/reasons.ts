/**
 * The words for what expiry, erasure and restore report. Each key of `why` is a reason's code. A remedy that ends in
 * mid-sentence is completed by the call in its `invoke`.
 */

import { counted } from "../../core/amounts.js";
import { describeDuration, isoTime } from "../../core/duration.js";
import { messageOf, quoted } from "../../core/errors.js";
import { because, type Reason, reasons } from "../../core/reason.js";
import type { Size } from "../../core/report.js";
import { describeFilter, type PartitionFilter } from "../../table/partition-filter.js";
import type { Retention } from "../../table/period.js";
import { periodSetting } from "../../table/period.js";
import { PERIOD, READY_MARKER, TIMESTAMP } from "../../table/properties.js";
import type { Table } from "../../table/table.js";
import { fullName, payloadFor, type TableName } from "../../table/table.js";

const ONLY_A_BACKUP = "Only a backup, or old versions in the bucket, can still have the data.";

const restoreSince = ({ table, since }: { table: TableName; since: number }) => ({
  job: "restore" as const,
  payload: payloadFor(table, { since: isoTime(since) }),
});

/** How much of an expired partition's data is gone, of how much. */
interface Loss {
  gone: Size;
  recorded: Size;
}

const describeLoss = ({ gone, recorded }: Loss): string =>
  `The partition has lost ${counted(gone.objects, "object")}: ${gone.bytes} of its ${recorded.bytes} bytes.`;

export const why = reasons({
  nothingCanExpire: (cause: Reason) =>
    because("The table has partitions past its period, but nothing can expire.", cause),
  sparedAgainstRule: ({ rule = "", keepNewest }: Retention) => ({
    cause: `The table's tablekeeper.retention.keep-newest=${keepNewest} keeps partitions that the policy's rule ${quoted(rule)} has expired.`,
    remedy: "Put that property into the rule. Or remove it from the table, and then apply the policy again.",
  }),
  newestUnproved: ({ properties: { readyMarker } }: Table) => ({
    cause:
      "keep-newest keeps more timestamps than it asks for, because the newest partitions have no " +
      `data${readyMarker ? ` or lack ${readyMarker}` : ""}.`,
    remedy: `${readyMarker ? `Correct ${READY_MARKER}` : "Drop the empty partitions"}, or remove tablekeeper.retention.keep-newest.`,
  }),
  keepsReviving: ({ count, example, lastsMs }: { count: number; example: string; lastsMs: number }) => ({
    cause:
      `${counted(count, "expired partition")}, such as ${example}, came back more than once. Each time the purge ` +
      "delay starts again, so the data may never be deleted.",
    remedy:
      "Stop the crawler that registers expired partitions, or the job that writes to them. This warning ends once " +
      `no partition has come back for ${describeDuration(lastsMs)}.`,
  }),
  purgeNotDone: ({ table, location, reason }: { table: TableName; location: string; reason: string }) => ({
    cause: `The table asks for purges, but expired data was kept, such as ${location}. ${reason}`,
    remedy: "This warning lasts three days. To schedule the purges once the cause is fixed,",
    invoke: { job: "expire", payload: payloadFor(table, { purgeKept: true }) },
  }),
  protectionsNotKept: (error: unknown) => ({
    cause:
      "Could not record which properties keep each table's data. If a new or changed table lost such a property, " +
      `that could go unnoticed. ${messageOf(error)}`,
  }),
  trialIsMassDrop: ({ drops, total }: { drops: number; total: number }) => ({
    cause: `${drops} of ${total} partitions is more than tablekeeper.max-drop-percent allows.`,
    remedy: "The first real run would need force.",
  }),
  lastDropUnfinished: () => ({
    cause: "The partition's last drop is not finished.",
    remedy: "A later run will expire the partition.",
  }),
  writtenLately: (expired: { table: TableName; since: number }) => ({
    cause:
      "Some partitions expired by their creation time, although they were written to recently. To count age from " +
      `their values, set ${TIMESTAMP}.`,
    remedy: "To bring them back,",
    invoke: restoreSince(expired),
  }),
  backfillExpired: (expired: { table: TableName; since: number }) => ({
    cause:
      "Some partitions expired by their values although their files are new, as after a backfill. This table " +
      "purges what expires.",
    remedy: `If the data should stay, raise ${PERIOD} and, while the purge delay lasts,`,
    invoke: restoreSince(expired),
  }),
  purgesPostponed: (expired: { table: TableName; since: number }) => ({
    cause:
      "Some partitions expired whose values may not show the age of their data. Their purges wait until the " +
      "files are past the period too.",
    remedy: "If they should not have expired, correct their locations or the table's format, and",
    invoke: restoreSince(expired),
  }),
  purgesCancelled: (expired: { table: TableName; since: number }) => ({
    cause: "Some purges were cancelled, and their data is kept.",
    remedy: `To schedule the purges again once the cause is gone, expire ${fullName(expired.table)} with --purge-kept (purgeKept in a payload). To bring the partitions back,`,
    invoke: restoreSince(expired),
  }),
  tableGoneForNow: (retireAt: number) => ({
    cause:
      "The catalog no longer has the table. Unless the table returns, its drop records are removed at " +
      `${isoTime(retireAt)}.`,
  }),

  nothingToErase: ({ partition, near }: { partition: PartitionFilter; near: string[] }) => ({
    cause: `No partition, folder or expired data has ${describeFilter(partition)}.${near.length > 0 ? ` The nearest values are: ${near.join("; ")}.` : ""}`,
    remedy:
      "Check the values. If they were erased earlier, tablekeeper verify --partition shows whether anything is left.",
  }),
  erasedInPart: () => ({
    cause: "Some data with these values cannot be erased now. The rest is being erased.",
    remedy: "The notes say what stays, and why.",
  }),
  erasureMustWait: () => ({
    cause: "A purge or a restore of this partition is under way.",
    remedy: "Ask for the erasure again after the next run of expire.",
  }),
  erasureOvertaken: () => ({
    cause: "Something else changed this partition while the request was being carried out, so it was not erased.",
    remedy: "Ask for the erasure again.",
  }),
  erasesWhatIsRetained: (keeper: string) => ({
    cause: `This erases data that would otherwise be kept, under ${keeper}. A period does not stop an erasure.`,
  }),
  erasedButProjected: () => ({
    cause: "The table uses partition projection, so Athena goes on returning the erased rows until their purge.",
  }),
  furtherPlaceKept: () => ({
    cause: "An erased partition also reads this place, and a purge deletes only in a partition's own location.",
    remedy: "Delete that data yourself.",
  }),
  strayNotErased: () => ({
    cause:
      "This path is named for the values, but is not a partition's folder. A purge deletes only in the folders of " +
      "partitions.",
    remedy: "Delete that data yourself.",
  }),
  erasesLaterWrites: () => ({
    cause:
      "Objects were written since these values were last erased, as by a reload, and this request erases those too.",
  }),
  erasureHasNoUndo: () => ({
    cause: "TABLEKEEPER_PURGE_DELAY is 0, so the data is deleted at once, and cannot be restored.",
  }),
  erasedByOthersToo: (payload: Record<string, unknown>) => ({
    cause: "The partition was erased by more values than this restore names, so its data is still to be deleted.",
    remedy: "To restore that partition too,",
    invoke: { job: "restore", payload },
  }),
  takenBackInPart: () => ({
    cause: "Some partitions with these values stay erased.",
    remedy: "The notes say how to restore them.",
  }),
  staysErased: (payload: Record<string, unknown>) => ({
    cause: "The partition was erased, and only a restore that names the erased values takes that back.",
    remedy: "To do so,",
    invoke: { job: "restore", payload },
  }),

  nothingToRestore: () => ({
    cause: "No expired or erased partition matches, so no purge was cancelled.",
    remedy: "Check the partition's values and the time. Values must be spelled exactly.",
  }),
  allPastSaving: () => ({ cause: "None of the matching partitions can be restored.", remedy: "The notes say why." }),
  alreadyPurged: (purgedAt: number) => ({
    cause: `The partition was purged at ${isoTime(purgedAt)}.`,
    remedy: ONLY_A_BACKUP,
  }),
  dataGone: (loss: Loss) => ({ cause: `${describeLoss(loss)} No data is left.`, remedy: ONLY_A_BACKUP }),
  dataPartlyGone: ({ payload, purgeAt, ...loss }: Loss & { payload: Record<string, unknown>; purgeAt?: number }) => ({
    cause: describeLoss(loss),
    remedy: `To bring back what is left${purgeAt === undefined ? "" : ` before its purge at ${isoTime(purgeAt)}`},`,
    invoke: { job: "restore", payload },
  }),
  restoredInPart: ({ location, ...loss }: Loss & { location: string }) => ({
    cause: `${location} was restored without all its data. ${describeLoss(loss)}`,
  }),
  restoredInFlight: () => ({
    cause: "A purge of this data began less than 20 minutes ago, and a deletion that was sent then may still reach S3.",
    remedy: "Check the restored partitions' files once that time has passed.",
  }),
  restoreKeysChanged: () => ({
    cause: "The table's partition keys have changed.",
    remedy: "Register the partition yourself.",
  }),
  locationEmpty: () => ({
    cause: "The partition's location is empty.",
    remedy: "If the data returns, restore the partition then.",
  }),
  registeredElsewhere: () => ({
    cause: "The partition's values are now registered at another location.",
    remedy: "Drop the partition at that location, and then repeat the restore.",
  }),
  willExpireAgain: ({ timestamp, periodMs, keepNewest, rule }: Retention) => ({
    cause: `The ${rule ? "policy" : "table's properties"} will expire restored partitions again ${timestamp ? "on the next run" : `${describeDuration(periodMs)} from now`}${keepNewest > 0 ? ", except those that keep-newest spares" : ""}.`,
    remedy: `Raise or remove ${periodSetting({ rule })}.`,
  }),
  receiptsCut: (most: number) => ({
    cause: `Only the latest ${most} purges were checked, so more partitions may have been purged.`,
  }),
  receiptsUnread: () => ({
    cause: "There was no time left to list the purged partitions.",
    remedy: "Narrow the restore with since.",
  }),
});
