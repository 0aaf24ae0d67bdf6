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

const ONLY_A_BACKUP = "Only a backup or old versions have its data.";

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
  `${gone.objects} of its objects are gone: ${gone.bytes} of ${recorded.bytes} bytes.`;

export const why = reasons({
  nothingCanExpire: (cause: Reason) =>
    because("The table has partitions past its period, but nothing can expire.", cause),
  sparedAgainstRule: ({ rule = "", keepNewest }: Retention) => ({
    cause: `The table's tablekeeper.retention.keep-newest=${keepNewest} keeps partitions that the policy's rule ${quoted(rule)} has expired.`,
    remedy: "Put that property into the rule. Or remove it from the table, and then apply the policy again.",
  }),
  newestUnproved: ({ properties: { readyMarker } }: Table) => ({
    cause: `keep-newest spares more timestamps than it names, because the newest partitions have no data${readyMarker ? ` or lack ${readyMarker}` : ""}.`,
    remedy: `${readyMarker ? `Correct ${READY_MARKER}` : "Drop the empty partitions"}, or remove tablekeeper.retention.keep-newest.`,
  }),
  keepsReviving: ({ count, example, lastsMs }: { count: number; example: string; lastsMs: number }) => ({
    cause: `${counted(count, "expired partition")}, such as ${example}, came back more than once. Each time the purge delay starts again, so the data may never go.`,
    remedy: `Stop the crawler that registers expired partitions, or the job that writes to them. This is trouble until none has come back for ${describeDuration(lastsMs)}.`,
  }),
  purgeNotDone: ({ table, location, reason }: { table: TableName; location: string; reason: string }) => ({
    cause: `The table asks for purges, but expired data was kept, such as ${location}. ${reason}`,
    remedy: "This is trouble for three days. Once the cause is gone, to schedule the purges,",
    invoke: { job: "expire", payload: payloadFor(table, { purgeKept: true }) },
  }),
  protectionsNotKept: (error: unknown) => ({
    cause: `Could not record what keeps each table's data, so a table that is new or has changed could lose that unnoticed. ${messageOf(error)}`,
  }),
  trialIsMassDrop: ({ drops, total }: { drops: number; total: number }) => ({
    cause: `${drops} of ${total} partitions is more than tablekeeper.max-drop-percent allows.`,
    remedy: "The first real run would need force.",
  }),
  lastDropUnfinished: () => ({ cause: "Its last drop is not finished.", remedy: "A later run will expire it." }),
  writtenLately: (expired: { table: TableName; since: number }) => ({
    cause: `Partitions expired by their creation time although they were written to lately. To go by their values, set ${TIMESTAMP}.`,
    remedy: "To bring them back,",
    invoke: restoreSince(expired),
  }),
  backfillExpired: (expired: { table: TableName; since: number }) => ({
    cause: `Partitions expired by their values although their files are new, as after a backfill. The table purges what expires.`,
    remedy: `If the data should stay, raise ${PERIOD} and, while the purge delay lasts,`,
    invoke: restoreSince(expired),
  }),
  purgesPostponed: (expired: { table: TableName; since: number }) => ({
    cause:
      "Partitions expired whose values may not tell the age of their data, so their purges wait until the files are past the period too.",
    remedy: "If they should not have expired, correct their locations or the table's format, and",
    invoke: restoreSince(expired),
  }),
  purgesCancelled: (expired: { table: TableName; since: number }) => ({
    cause: "Purges were cancelled and their data kept.",
    remedy: `To schedule the purges again once the cause is gone, expire ${fullName(expired.table)} with --purge-kept (purgeKept in a payload). To bring the partitions back,`,
    invoke: restoreSince(expired),
  }),
  tableGoneForNow: (retireAt: number) => ({
    cause: `The catalog no longer has it. Unless it returns, its drop records go at ${isoTime(retireAt)}.`,
  }),

  nothingToErase: ({ partition, near }: { partition: PartitionFilter; near: string[] }) => ({
    cause: `No partition, folder or expired data has ${describeFilter(partition)}.${near.length > 0 ? ` The nearest values are: ${near.join("; ")}.` : ""}`,
    remedy:
      "Check the values. If they were erased earlier, tablekeeper verify --partition shows whether anything is left.",
  }),
  erasedInPart: () => ({
    cause: "Some data with these values cannot be erased as things stand. The rest is being erased.",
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
    cause: "This path is named for the values, but is no partition's folder, and a purge deletes only in those.",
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
    remedy: "To take that back too,",
    invoke: { job: "restore", payload },
  }),
  takenBackInPart: () => ({
    cause: "Some partitions with these values stay erased.",
    remedy: "The notes say how to take those back.",
  }),
  staysErased: (payload: Record<string, unknown>) => ({
    cause: "The partition was erased, and only a restore that names the erased values takes that back.",
    remedy: "To do so,",
    invoke: { job: "restore", payload },
  }),

  nothingToRestore: () => ({
    cause: "No expired or erased partition matches, so no purge was called off.",
    remedy: "Check partition and since. Values must be spelled exactly.",
  }),
  allPastSaving: () => ({ cause: "Every partition that matches is past saving.", remedy: "The notes say why." }),
  alreadyPurged: (purgedAt: number) => ({ cause: `It was purged at ${isoTime(purgedAt)}.`, remedy: ONLY_A_BACKUP }),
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
    cause: "A purge of this data began less than 20 minutes ago, and a deletion that was sent then may still land.",
    remedy: "Check the restored partitions' files after that.",
  }),
  restoreKeysChanged: () => ({ cause: "The table's partition keys have changed.", remedy: "Register it yourself." }),
  locationEmpty: () => ({ cause: "Its location is empty.", remedy: "If the data returns, restore it then." }),
  registeredElsewhere: () => ({
    cause: "Its values are registered at another location.",
    remedy: "Drop that partition, then restore this one.",
  }),
  willExpireAgain: ({ timestamp, periodMs, keepNewest, rule }: Retention) => ({
    cause: `The ${rule ? "policy" : "table's properties"} will expire restored partitions again ${timestamp ? "on the next run" : `${describeDuration(periodMs)} from now`}${keepNewest > 0 ? ", except those that keep-newest spares" : ""}.`,
    remedy: `Raise or remove ${periodSetting({ rule })}.`,
  }),
  receiptsCut: (most: number) => ({
    cause: `Only the latest ${most} purges were looked at, so more may be past saving.`,
  }),
  receiptsUnread: () => ({
    cause: "There was no time left to list the purged partitions.",
    remedy: "Narrow the restore with since.",
  }),
});
