import { isoTime } from "../../core/duration.js";
import { quoted } from "../../core/errors.js";
import { because, type Reason, reasons, type Wording } from "../../core/reason.js";
import { periodSetting } from "../../table/period.js";
import { DISCOVER, PERIOD, READY_MARKER, TIMESTAMP } from "../../table/properties.js";
import { payloadFor, type TableName } from "../../table/table.js";
import type { Miss } from "./version-removal.js";

/** `obstacle` says why no run would remove the data at present. */
interface Obstructed {
  table: TableName;
  obstacle?: Reason;
}

const ERASE_THEM = "Erase the data with tablekeeper erase.";
const BY_HAND = "Check with tablekeeper explain that no table uses the data, then delete it yourself.";

/** A remedy that ends in a run of a job, once what stands in its way is fixed. */
function running(cause: string, { table, obstacle }: Obstructed, aim: string, more = {}, job = "expire"): Wording {
  const first = obstacle?.wording();
  return {
    cause: [cause, first?.cause].filter(Boolean).join(" "),
    remedy: first?.remedy ? `${first.remedy} Then, to ${aim},` : `To ${aim},`,
    invoke: { job: job === "expire" ? "expire" : "discover", payload: payloadFor(table, more) },
  };
}

const MISSES: Record<Miss, string> = {
  disabled: "is disabled",
  prefix: "is for another prefix",
  size: "is for other sizes",
  newest: "keeps the newest versions of each key (NewerNoncurrentVersions)",
  tags: "is only for tagged objects, and a listing does not show tags",
};

export const why = reasons({
  overduePartitions: ({ force, ...about }: Obstructed & { force: boolean }) =>
    running("Partitions past the period are still in the catalog.", about, "expire them", force ? { force } : {}),
  overduePurges: (about: Obstructed) =>
    running("Purges are due, and their data is still there.", about, "purge the data or see what it waits for"),
  keptData: (about: Obstructed) =>
    running("Partitions expired, and their data was kept.", about, "schedule its purge", { purgeKept: true }),
  keptInUse: (veto: Reason) => because("Partitions expired, and their data may not be purged.", veto),
  expiredAgain: () => ({
    cause: "Partitions came back after they expired, and expired again, so their data has outlasted its purge delay.",
    remedy:
      "Stop the crawler that registers them, or the job that writes to them. tablekeeper history shows each return.",
  }),
  oldFilesInNewPartitions: () => ({
    cause: "Objects that were written before the period lie in partitions that were registered within it.",
    remedy: `The period counts from each partition's registration. To count it from the values, set ${TIMESTAMP}.`,
  }),
  sparedBeyondNewest: (readyMarker: string | null | undefined) => ({
    cause:
      "Partitions past the period are kept although they are not among the newest with " +
      `data${readyMarker ? `, since newer folders lack ${readyMarker}` : ""}.`,
    remedy: `Correct ${READY_MARKER}, or remove tablekeeper.retention.keep-newest.`,
  }),
  holdsNoData: (skipped: Reason) => ({ cause: `There is no data to check. ${skipped.wording().cause}` }),
  keptOutsideTable: () => ({
    cause:
      "Partitions expired, and their data lies outside the table's location. A purge deletes only inside that " +
      "location.",
    remedy: BY_HAND,
  }),
  keptOfDroppedTable: () => ({
    cause: "Partitions expired, and their data is still there, but the catalog no longer has the table.",
    remedy: BY_HAND,
  }),
  unregisteredFolders: ({ isDiscoverable, ...about }: Obstructed & { isDiscoverable: boolean }) => {
    const cause = "Folders past the period are not in the catalog, so retention does not see them.";
    if (!isDiscoverable) return { cause: `${cause} Registering them would not make them expire.`, remedy: BY_HAND };
    return running(cause, about, "register them for the next expiry", {}, "discover");
  },
  strayData: () => ({
    cause: "Objects that were written before the period lie in the table's location, but in no partition.",
    remedy: BY_HAND,
  }),
  dataBesideTemplate: () => ({
    cause:
      "Objects that were written before the period lie at the table's location, but its template points elsewhere.",
    remedy:
      "If the table has moved, correct storage.location.template. Otherwise check the objects, and delete them " +
      "yourself.",
  }),
  oldVersions: ({ root, rule, miss, isLocked }: { root: string; rule?: string; miss?: Miss; isLocked: boolean }) => ({
    cause: [
      "Old versions of data past the period are still there, and no lifecycle rule will remove them.",
      miss && `The rule ${quoted(rule ?? "")} ${MISSES[miss]}.`,
      isLocked && "The bucket has Object Lock, so no rule removes a version while it is locked.",
    ]
      .filter(Boolean)
      .join(" "),
    remedy: `Add an enabled lifecycle rule with NoncurrentVersionExpiration for ${root}, with no other filter and no NewerNoncurrentVersions.`,
  }),
  versionsPastLifecycle: () => ({
    cause: "A lifecycle rule should have removed old versions days ago, and they are still there.",
    remedy:
      "If the rule is new, give S3 two days. Otherwise look for an Object Lock retention or legal hold on the " +
      "versions, or for replication that is pending or failed.",
  }),

  purgeWithinDelay: (last: number) => ({
    cause: `Partitions expired, and their purges are within their delay. The last is due at ${isoTime(last)}.`,
  }),
  versionsAwaitLifecycle: (last: number) => ({
    cause: `Old versions wait for a lifecycle rule. The last is due at ${isoTime(last)}.`,
  }),
  versionsLocked: (last: number) => ({
    cause: `Old versions are under Object Lock's default retention. A lifecycle rule removes the last from ${isoTime(last)}.`,
  }),

  undatedPartitions: () => ({
    cause: "The values of some partitions name no real date, so their age is unknown and they never expire.",
    remedy: "Check tablekeeper.retention.timestamp and .format, or drop and delete those partitions yourself.",
  }),
  noPeriod: () => ({
    cause: "The table has no period to check against.",
    remedy: `Set ${PERIOD}, or pass --older-than.`,
  }),
  retentionEnded: () => ({ cause: "The table has no period now, so it was not checked." }),
  expiredWithoutPeriod: () => ({
    cause: "Partitions of this table have expired, and the table no longer has a period to check their data against.",
    remedy: `Set ${PERIOD} again. If their data is meant to stay, restore the partitions, or set ${DISCOVER}=false.`,
  }),
  interrupted: () => ({
    cause: "The command was interrupted before this table was done.",
    remedy: "Run the command again.",
  }),
  nothingToVerify: () => ({
    cause: `No table has a ${PERIOD}, so nothing was checked.`,
    remedy: "Check the region and the patterns, or name tables and pass --older-than.",
  }),
  stateUnknown: () => ({
    cause: "With no state location, held data and purges within their delay show as overdue.",
    remedy: "Pass --state or --stage.",
  }),

  // What is left of some values.
  valuesRegistered: () => ({ cause: "The catalog has partitions with these values.", remedy: ERASE_THEM }),
  valuesStored: () => ({
    cause: "Objects lie in folders of partitions with these values, and no erasure is due to delete them.",
    remedy: ERASE_THEM,
  }),
  valuesAwaitPurge: (last: number) => ({
    cause: `The data of partitions with these values waits for its purge. The last is due at ${isoTime(last)}.`,
    remedy:
      "Check again after the first run of expire after that time. If the data is still there, tablekeeper status " +
      "says why.",
  }),
  valuesOutsidePartitions: () => ({
    cause: "Objects of these values lie where no erasure reaches, such as in a staging folder or at a former location.",
    remedy: BY_HAND,
  }),
  valuesInOldVersions: (last: number | undefined) => ({
    cause: `Old versions of objects with these values are still there. ${last === undefined ? "No lifecycle rule will remove them." : `A lifecycle rule removes the last from ${isoTime(last)}.`}`,
    remedy:
      last === undefined
        ? "Add a lifecycle rule with NoncurrentVersionExpiration and no other filter than a prefix, or delete the versions yourself."
        : "Check again two days after that, or delete the versions yourself.",
  }),
  valuesInUploads: () => ({
    cause: "Unfinished multipart uploads have these values in their keys.",
    remedy: "Stop their writer, and abort the uploads.",
  }),
  valuesUnknown: () => ({
    cause:
      "Objects, or old versions or uploads of them, lie in the table but in no partition, so they may have these values.",
    remedy: "If a writer is running, check again when it has ended. Otherwise look at them, and delete or move them.",
  }),
  historyUnread: (problem: string) => ({
    cause: `Part of the history cannot be read, and may name a further place of these values. ${problem}`,
  }),
  onlyKnownPlaces: () => ({
    cause: "The catalog no longer has the table, so only the locations in its history were checked.",
  }),
  neverErased: () => ({
    cause: "No erasure of these values is on record in these tables.",
    remedy: "Check the spelling, since values that never existed pass too.",
  }),
  noTableSearched: () => ({
    cause: "No table with data was checked.",
    remedy: "Check the pattern and the region.",
  }),
  limitsOfProof: () => ({
    cause:
      "The state location and the logs still name these values. Copies elsewhere were not checked: replicas, backups, query results, and rows that lie in partitions with other values.",
  }),

  periodLonger: (retention: { rule?: string }) => ({
    cause: "The table's period does not expire these partitions.",
    remedy: `Set a shorter ${periodSetting(retention)}.`,
  }),
});
