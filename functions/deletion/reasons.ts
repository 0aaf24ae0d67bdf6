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

const YOURSELF = "Delete that data yourself if it should go.";
const PLACES = {
  nowhere: "The partition has no location",
  notInS3: "Its location is not in S3",
  bucket: "Its location is the root of a bucket",
  own: "Its location is the table's own, or above it",
  outside: "Its location is outside the table's",
};
const WHEN_A_TABLE_OVERLAPS = { purge: "Move or drop that table.", session: "Check TABLEKEEPER_SCRATCH_ROOTS." };

/** `problem` says why a marker that is there cannot be read. */
type Lack = { problem?: string };

const lack = ({ problem }: Lack): string =>
  problem === undefined ? "It has no marker" : `Its marker cannot be read (${problem})`;
const INCLUDE_IT = "Run without holder to include it.";

export const why = reasons({
  // Sessions and staging directories.
  sessionAlive: () => ({ cause: "The session's holder is still renewing its lease." }),
  markerNewer: (problem: string) => ({
    cause: `Its marker cannot be read: ${problem}.`,
    remedy: "Deploy that release.",
  }),
  otherHolder: () => ({ cause: "It belongs to another holder.", remedy: INCLUDE_IT }),
  holderSpelledOtherwise: (holder: string) => ({
    cause: `Its holder is spelled ${quoted(holder)}.`,
    remedy: "Force it by that.",
  }),
  noHolder: (marker: Lack) => ({ cause: `${lack(marker)}, so it has no holder.`, remedy: INCLUDE_IT }),
  beingReaped: () => ({ cause: "Another cleaner is removing it." }),
  idleRuleOff: (marker: Lack) => ({
    cause: `${lack(marker)}.`,
    remedy: "To remove such sessions once idle, set TABLEKEEPER_SCRATCH_MAX_IDLE.",
  }),
  idleRuleTurnedOff: () => ({
    cause: "It was claimed for being idle.",
    remedy: "To finish removing it, set TABLEKEEPER_SCRATCH_MAX_IDLE again.",
  }),
  notASession: () => ({
    cause: "It has no marker and is not named by a UUID, so it may not be scratch data.",
    remedy: "Delete it yourself if it is.",
  }),
  sessionNotIdle: () => ({
    cause: "It has no usable marker, and has been written to within TABLEKEEPER_SCRATCH_MAX_IDLE.",
  }),
  stagingNotIdle: () => ({ cause: "The directory has been written to within TABLEKEEPER_STAGING_MAX_IDLE." }),

  // Purges.
  belowMinRetention: ({ floorMs, ...retention }: Retention & { floorMs: number }) => ({
    cause: `Its period, ${describePeriod(retention)}, is shorter than TABLEKEEPER_MIN_RETENTION (${describeDuration(floorMs)}). Nothing was expired or purged.`,
    remedy: `Raise ${periodSetting(retention)}.`,
  }),
  writtenSinceDrop: () => ({
    cause: "It has been written to since it expired.",
    remedy: "Restore it, and it expires again if it is still too old.",
  }),
  singleFile: () => ({
    cause: "The partition's location is a single file or a pattern, and a purge deletes only folders.",
    remedy: "Delete that data yourself if it should go.",
  }),
  filesWithinPeriod: ({ doubt, dueAt }: { doubt: Reason; dueAt: number }) => ({
    ...because(`The purge waits until ${isoTime(dueAt)}, when the files are past the period too.`, doubt),
    remedy: "If the partition should not have expired,",
    invoke: { job: "restore" },
  }),
  notOwnFolder: () => ({
    cause: "The location is not the folder that these values name, or is shared, so the values may not tell its age.",
  }),
  formatContradicted: (example: string) => ({
    cause: `The table also has ${quoted(example)}, which names no date in its format, so the format may be wrong.`,
  }),
  formatUnchecked: () => ({
    cause:
      "The files are younger than the values say, and the table has too many folders to check them all against its format.",
  }),
  doubtedEarlier: () => ({
    cause: "An earlier run found that the partition's values may not tell the age of its data.",
  }),
  purgeNotDue: (dueAt: number) => ({ cause: `Its data may be deleted from ${isoTime(dueAt)}.` }),
  purgeNotAsked: () => ({
    cause: "The table does not ask for its data to be deleted.",
    remedy: "To ask, set external.table.purge=true.",
  }),
  keysChanged: () => ({ cause: "The table's partition keys have changed.", remedy: YOURSELF }),
  notInsideTable: (place: keyof typeof PLACES) => ({
    cause: `${PLACES[place]}. Only a directory strictly inside the table is purged.`,
    remedy: YOURSELF,
  }),
  abovePartitions: () => ({ cause: "Its location is a folder above the partitions' own.", remedy: YOURSELF }),
  holdsPartitionFolder: (folder: string) => ({
    cause: `Its location holds ${folder}, which looks like the folder of another partition.`,
    remedy: YOURSELF,
  }),
  containsSession: (marker: string) => ({
    cause: `Its location holds ${marker}, the marker of a scratch session that may be in use.`,
    remedy: "Keep scratch roots outside tables. Once the session has gone, the kept data can be purged.",
  }),
  noLongerExpired: () => ({
    cause: "The table's rules no longer expire it.",
    remedy: "To bring it back,",
    invoke: { job: "restore" },
  }),
  folderOfAnother: (values: string[]) => ({
    cause: `The partition's location is named for ${valuesKey(values)}, and the data of those values is to stay.`,
    remedy: "If it was registered under the wrong values, discovery adds the right ones.",
  }),
  registeredAgain: (values: string[]) => ({
    cause: `The partition ${valuesKey(values)} has been registered again.`,
    remedy: "Delete the old data yourself if it should go.",
  }),
  stillRegistered: (values: string[]) => ({
    cause: `Glue still shows the partition ${valuesKey(values)}, which may only be its lag.`,
    remedy: "A later run looks again.",
  }),
  livePartition: (location: string) => ({
    cause: `The live partition at ${location} has data in it.`,
    remedy: "Give each partition a directory of its own.",
  }),
  keptPartition: (location: string) => ({
    cause: `The expired partition at ${location} is kept, and a restore of it would need this data.`,
    remedy: "If both should go, expire the table with purgeKept.",
  }),
  waitsForNeighbour: (location: string) => ({
    cause: `The partition at ${location} has data in it too, and may not be purged yet.`,
    remedy: "The two go together, once it may.",
  }),
  tooManyColocated: (most: number) => ({
    cause: `More than ${most} other partitions have data in it.`,
    remedy: YOURSELF,
  }),
  tooManyObjects: (most: number) => ({
    cause: `It holds too many objects to record (over ${most.toLocaleString("en-US")}).`,
    remedy: "Delete them with a lifecycle rule.",
  }),
  partitionInside: (uri: string) => ({ cause: `A partition is registered at ${uri}.`, remedy: "Move or drop it." }),
  insideLiveSession: (uri: string) => ({
    cause: `It is a part of the live session ${uri}.`,
    remedy: "Set TABLEKEEPER_SCRATCH_ROOTS higher up.",
  }),
  holdsScratchRoot: ({ uri, isSession }: { uri: string; isSession: boolean }) => ({
    cause: `It holds the scratch root ${uri}.`,
    remedy: isSession ? "Do not nest roots." : "Move that root.",
  }),
  overlapsState: () => ({ cause: "It overlaps TABLEKEEPER_STATE_LOCATION.", remedy: "Move the state elsewhere." }),
  notAllowedHere: ({ setting, place }: { setting: string; place?: string }) => ({
    cause: `The data is not inside ${setting}.`,
    remedy: `Add ${place ?? "its location"} to that setting.`,
  }),

  ownedByFormat: ({ format, uri }: FormatSign) => ({
    cause: `${uri} is ${format} metadata, which may list these files whatever Glue says.`,
    remedy: "Expire the data with the tool that wrote it, or remove that folder if nothing reads it.",
  }),
  streamingSink: ({ uri }: FormatSign) => ({
    cause: `${uri} is a streaming sink's log. Spark jobs that read the folder by its path go by that log, and fail on purged files.`,
    remedy: "Set the sink's retention option no longer than the table's period.",
  }),
  referenced: ({ reference, kind }: { reference: Reference; kind: "purge" | "session" | "staging" }) => {
    const [table, { uri, via }] = [fullName(reference), reference];
    if (via === "partition")
      return {
        cause: `The table ${table} has a partition at ${uri}, which overlaps it.`,
        remedy: "Move or drop that partition.",
      };
    if (via === "extra")
      return { cause: `The table ${table} also reads ${uri}, which overlaps it.`, remedy: "Move what it reads there." };
    if (via === "record")
      return {
        cause: `The table ${table} has an expired partition at ${uri}, whose restore would need this data.`,
        remedy: "Restore that partition and move it, or leave the data.",
      };
    if (kind === "staging")
      return { cause: `The table ${table} is located in it, at ${uri}.`, remedy: "Move or drop that table." };
    return {
      cause: `The table ${table} is located at ${uri}, which overlaps it.`,
      remedy: WHEN_A_TABLE_OVERLAPS[kind],
    };
  },
  referenceHidden: (reference: Reference) => ({
    cause: `The table ${fullName(reference)} had data at ${reference.uri}, and Glue refuses to tell this identity whether it exists.`,
    remedy: `Grant the right to describe it or, if it was dropped, add ${fullName(reference)} to TABLEKEEPER_REFERENCES_IGNORE.`,
  }),
  referencedByGoneTable: (reference: Reference) => ({
    cause: `The table ${fullName(reference)} has left the catalog, and could still have an expired partition at ${reference.uri} restored.`,
    remedy: "Unless that table returns or is held, its drop records go a week after it did, and this deletion follows.",
  }),
  partitionsReadLongAgo: () => ({
    cause:
      "The reading of the table's partitions began over two hours ago, so one may have been registered there since.",
    remedy: "The next run reads them again. If that takes as long, set TABLEKEEPER_QUEUE_URL or raise the timeout.",
  }),
  notLookedAt: () => ({ cause: "It has not been looked at yet.", remedy: "The next run does that." }),

  erasureUnrecorded: () => ({
    cause: "The request recorded no objects, because the folder was outside the table at the time or held too many.",
    remedy: "Ask for the erasure again.",
  }),
  erasureVetoed: (veto: Reason) => because("An erasure cannot be carried out as things stand.", veto),
  deletionInFlight: () => ({
    cause: "Its purge began less than 20 minutes ago, and a deletion that was sent then may still land.",
    remedy: "A later run looks again.",
  }),
  deletionRefused: () => ({
    cause: "S3 refused to delete objects by their ETags, though it lists them unchanged.",
    remedy: "Check the store with: tablekeeper doctor --probe",
  }),
  historyNotWritten: (error: unknown) => ({
    cause: `These changes are in the log, but not in the history: ${messageOf(error)}`,
  }),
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
