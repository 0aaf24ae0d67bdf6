/**
 * The words for each reason why a deletion waits or does not happen, and for the warnings about deletions. Each key of
 * `why` is a reason's code. A remedy that ends in a comma is completed by the call in its `invoke`.
 */

import { valuesKey } from "../aws/partitions.js";
import { describeDuration, isoTime } from "../core/duration.js";
import { messageOf, quoted } from "../core/errors.js";
import type { Reason } from "../core/reason.js";
import { because, reasons } from "../core/reason.js";
import type { Reference } from "../references/progress.js";
import type { Retention } from "../table/period.js";
import { describePeriod, periodSetting } from "../table/period.js";
import { fullName } from "../table/table.js";
import type { FormatSign } from "./table-formats.js";

const YOURSELF = "If the data should be deleted, delete it yourself.";
const PLACES = {
  nowhere: "The partition has no location",
  notInS3: "The partition's location is not in S3",
  bucket: "The partition's location is the root of a bucket",
  own: "The partition's location is the table's own location, or above it",
  outside: "The partition's location is outside the table's location",
};
const WHEN_A_TABLE_OVERLAPS = { purge: "Move or drop that table.", session: "Check TABLEKEEPER_SCRATCH_ROOTS." };

/** A session without a usable marker. `problem` is set if the marker exists, and says why it cannot be read. */
type NoMarker = { problem?: string };
const noMarker = ({ problem }: NoMarker): string =>
  problem === undefined ? "The session has no marker" : `The session's marker cannot be read (${problem})`;
const INCLUDE_IT = "To include the session, run without a holder.";
const CHECKED_LATER = "A later run checks again.";

export const why = reasons({
  // Sessions and staging directories.
  sessionAlive: () => ({ cause: "The session's holder is still renewing its lease." }),
  markerNewer: (problem: string) => ({ cause: `${noMarker({ problem })}.`, remedy: "Deploy that release." }),
  otherHolder: () => ({ cause: "The session belongs to another holder.", remedy: INCLUDE_IT }),
  holderSpelledOtherwise: (holder: string) => ({
    cause: `The session's holder is spelled ${quoted(holder)}.`,
    remedy: "To force its removal, give exactly that spelling.",
  }),
  noHolder: (marker: NoMarker) => ({ cause: `${noMarker(marker)}, so it has no holder.`, remedy: INCLUDE_IT }),
  beingReaped: () => ({ cause: "Another cleaner is removing the session." }),
  idleRuleOff: (marker: NoMarker) => ({
    cause: `${noMarker(marker)}.`,
    remedy: "To remove such sessions once they are idle, set TABLEKEEPER_SCRATCH_MAX_IDLE.",
  }),
  idleRuleTurnedOff: () => ({
    cause: "A cleaner began to remove the session because it was idle.",
    remedy: "To finish removing it, set TABLEKEEPER_SCRATCH_MAX_IDLE again.",
  }),
  notASession: () => ({
    cause: "The folder has no marker and is not named by a UUID, so it may not be scratch data.",
    remedy: YOURSELF,
  }),
  sessionNotIdle: () => ({
    cause: "The session has no usable marker, and has been written to within TABLEKEEPER_SCRATCH_MAX_IDLE.",
  }),
  stagingNotIdle: () => ({ cause: "The directory has been written to within TABLEKEEPER_STAGING_MAX_IDLE." }),
  partitionInside: (uri: string) => ({
    cause: `A partition is registered at ${uri}.`,
    remedy: "Move or drop that partition.",
  }),
  insideLiveSession: (uri: string) => ({
    cause: `The folder is a part of the live session ${uri}.`,
    remedy: "Set TABLEKEEPER_SCRATCH_ROOTS to a folder higher up.",
  }),
  holdsScratchRoot: ({ uri, isSession }: { uri: string; isSession: boolean }) => ({
    cause: `The folder contains the scratch root ${uri}.`,
    remedy: isSession ? "Do not put one scratch root inside another." : "Move that scratch root.",
  }),

  // Purges that are not asked for, or not yet due.
  belowMinRetention: ({ floorMs, ...retention }: Retention & { floorMs: number }) => ({
    cause: `The table's period, ${describePeriod(retention)}, is shorter than TABLEKEEPER_MIN_RETENTION (${describeDuration(floorMs)}). Nothing was expired or purged.`,
    remedy: `Raise ${periodSetting(retention)}.`,
  }),
  purgeNotDue: (dueAt: number) => ({ cause: `The partition's data may be deleted from ${isoTime(dueAt)}.` }),
  purgeNotAsked: () => ({
    cause: "The table does not ask for its data to be deleted.",
    remedy: "To have the data deleted, set external.table.purge=true.",
  }),
  noLongerExpired: () => ({
    cause: "Under the table's current rules, the partition would not have expired.",
    remedy: "To bring it back,",
    invoke: { job: "restore" },
  }),
  writtenSinceDrop: () => ({
    cause: "The partition's folder has been written to since the partition expired.",
    remedy: "Restore the partition. It expires again if it is still too old.",
  }),

  // Purges of partitions whose values may not show the age of their data.
  filesWithinPeriod: ({ doubt, dueAt }: { doubt: Reason; dueAt: number }) => ({
    ...because(`The purge waits until ${isoTime(dueAt)}, when the files are past the period too.`, doubt),
    remedy: "If the partition should not have expired,",
    invoke: { job: "restore" },
  }),
  notOwnFolder: () => ({
    cause:
      "The partition's location is shared, or is not the folder that its values name. So the values may not show the age of its data.",
  }),
  formatContradicted: (example: string) => ({
    cause: `The table also has ${quoted(example)}, which is not a date in the table's format, so the format may be wrong.`,
  }),
  formatUnchecked: () => ({
    cause:
      "The files are newer than the partition's values say, and the table has too many folders to check them all against its format.",
  }),
  doubtedEarlier: () => ({
    cause: "An earlier run found that the partition's values may not show the age of its data.",
  }),

  // Purges of a location that is not the partition's alone.
  singleFile: () => ({
    cause: "The partition's location is a single file or a pattern, and a purge deletes only folders.",
    remedy: YOURSELF,
  }),
  keysChanged: () => ({ cause: "The table's partition keys have changed.", remedy: YOURSELF }),
  notInsideTable: (place: keyof typeof PLACES) => ({
    cause: `${PLACES[place]}. Only a directory strictly inside the table is purged.`,
    remedy: YOURSELF,
  }),
  abovePartitions: () => ({
    cause: "The partition's location is a folder above the folders of the table's partitions.",
    remedy: YOURSELF,
  }),
  holdsPartitionFolder: (folder: string) => ({
    cause: `The partition's location contains ${folder}, which looks like the folder of another partition.`,
    remedy: YOURSELF,
  }),
  containsSession: (marker: string) => ({
    cause: `The partition's location contains ${marker}, the marker of a scratch session that may be in use.`,
    remedy: "Keep scratch roots outside tables. Once the session has gone, the kept data can be purged.",
  }),
  folderOfAnother: (values: string[]) => ({
    cause: `The partition's location is named for ${valuesKey(values)}, and the data of those values must stay.`,
    remedy: "If the folder was registered under the wrong values, discovery now adds it under the right ones.",
  }),
  registeredAgain: (values: string[]) => ({
    cause: `The partition ${valuesKey(values)} has been registered again.`,
    remedy: "If the old data should be deleted, delete it yourself.",
  }),
  stillRegistered: (values: string[]) => ({
    cause: `Glue still shows the partition ${valuesKey(values)}, perhaps only because the drop is recent.`,
    remedy: CHECKED_LATER,
  }),
  livePartition: (location: string) => ({
    cause: `The live partition at ${location} has data in this directory.`,
    remedy: "Give each partition a directory of its own.",
  }),
  keptPartition: (location: string) => ({
    cause: `The data of the expired partition at ${location} is kept, and a restore of that partition would need this data.`,
    remedy: "To delete both, expire the table with purgeKept.",
  }),
  waitsForNeighbour: (location: string) => ({
    cause: `The partition at ${location} has data in this directory too, and may not be purged yet.`,
    remedy: "Both partitions are purged together, once both may be.",
  }),
  tooManyColocated: (most: number) => ({
    cause: `More than ${most} other partitions have data in this directory.`,
    remedy: YOURSELF,
  }),
  tooManyObjects: (most: number) => ({
    cause: `The directory contains too many objects to record (over ${most.toLocaleString("en-US")}).`,
    remedy: "Delete them with a lifecycle rule.",
  }),
  ownedByFormat: ({ format, uri }: FormatSign) => ({
    cause: `${uri} is ${format} metadata, which may list these files whatever Glue says.`,
    remedy: "Expire the data with the tool that wrote it, or remove that folder if nothing reads it.",
  }),
  streamingSink: ({ uri }: FormatSign) => ({
    cause: `${uri} is a streaming sink's log. Spark jobs that read the folder by its path use that log, and fail on purged files.`,
    remedy: "Set the sink's retention option to no more than the table's period.",
  }),

  // Any deletion.
  overlapsState: () => ({
    cause: "The data overlaps TABLEKEEPER_STATE_LOCATION.",
    remedy: "Move the state location elsewhere.",
  }),
  notAllowedHere: ({ setting, place }: { setting: string; place?: string }) => ({
    cause: `The data is not inside ${setting}.`,
    remedy: `Add ${place ?? "its location"} to that setting.`,
  }),
  referenced: ({ reference, kind }: { reference: Reference; kind: "purge" | "session" | "staging" }) => {
    const [table, { uri, via }] = [fullName(reference), reference];
    if (via === "partition")
      return {
        cause: `The table ${table} has a partition at ${uri}, which overlaps this data.`,
        remedy: "Move or drop that partition.",
      };
    if (via === "extra")
      return {
        cause: `The table ${table} also reads ${uri}, which overlaps this data.`,
        remedy: "Move what that table reads to another place.",
      };
    if (via === "record")
      return {
        cause: `The table ${table} has an expired partition at ${uri}, whose restore would need this data.`,
        remedy: "Restore that partition and move it, or leave the data.",
      };
    if (kind === "staging")
      return {
        cause: `The table ${table} is located inside this directory, at ${uri}.`,
        remedy: "Move or drop that table.",
      };
    return {
      cause: `The table ${table} is located at ${uri}, which overlaps this data.`,
      remedy: WHEN_A_TABLE_OVERLAPS[kind],
    };
  },
  referenceHidden: (reference: Reference) => ({
    cause: `The table ${fullName(reference)} had data at ${reference.uri}, and Glue refuses to tell this identity whether the table still exists.`,
    remedy: `Grant the right to describe that table. If it was dropped, add ${fullName(reference)} to TABLEKEEPER_REFERENCES_IGNORE.`,
  }),
  referencedByGoneTable: (reference: Reference) => ({
    cause: `The table ${fullName(reference)} has left the catalog, but its expired partition at ${reference.uri} could still be restored.`,
    remedy: "This deletion goes ahead a week after that table left, unless the table returns or is held.",
  }),
  partitionsReadLongAgo: () => ({
    cause:
      "Reading the table's partitions began over two hours ago, so a partition may have been registered in this directory since.",
    remedy: "The next run reads them again. If that takes as long, set TABLEKEEPER_QUEUE_URL or raise the timeout.",
  }),
  notLookedAt: () => ({ cause: "This deletion has not been checked yet.", remedy: "The next run checks it." }),

  // Erasures, and purges that have begun.
  erasureUnrecorded: () => ({
    cause:
      "The request recorded no objects, because the folder was outside the table at the time or contained too many objects.",
    remedy: "Ask for the erasure again.",
  }),
  erasureVetoed: (veto: Reason) => because("An erasure is blocked.", veto),
  deletionInFlight: () => ({
    cause: "The purge began less than 20 minutes ago, and a deletion that was sent then may still reach S3.",
    remedy: CHECKED_LATER,
  }),
  deletionRefused: () => ({
    cause: "S3 refused to delete objects by their ETags, although it lists them unchanged.",
    remedy: "Check the store with: tablekeeper doctor --probe",
  }),
  historyNotWritten: (error: unknown) => ({
    cause: `These changes are in the log, but could not be written to the history: ${messageOf(error)}`,
  }),

  // What a deletion frees.
  bucketVersioned: (bucket: string) => ({
    cause: `The bucket ${bucket} is versioned: deleted bytes stay until a lifecycle rule removes old versions.`,
  }),
  bucketSuspended: (bucket: string) => ({
    cause: `Versioning is suspended on the bucket ${bucket}: what was written since then is deleted for good, and older versions stay until a lifecycle rule removes them.`,
  }),
  bucketLocked: (bucket: string) => ({
    cause: `The bucket ${bucket} is versioned and has Object Lock: a deletion only adds a marker, and no lifecycle rule removes a version while it is locked.`,
  }),
  versioningUnknown: (error: unknown) => ({
    cause: `Versioning may be keeping the deleted bytes: ${messageOf(error)}`,
  }),
});
