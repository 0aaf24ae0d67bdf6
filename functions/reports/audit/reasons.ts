import { counted, describeBytes, describeSize } from "../../core/amounts.js";
import { DOLLARS_PER_GET, describeDollars } from "../../core/prices.js";
import { because, type Invocation, type Reason, reasons } from "../../core/reason.js";
import type { Size } from "../../core/report.js";
import { periodSetting } from "../../table/period.js";
import type { Rhythm } from "./rhythm.js";

/** So many of something, the first of them, and the call that fixes them. */
export interface Some {
  count: number;
  example: string;
  bytes?: number;
  monthlyCost?: number;
  fix?: Invocation;
}

const sized = ({ count, bytes }: Some, noun: string): string =>
  `${counted(count, noun)}${bytes === undefined ? "" : ` (${describeBytes(bytes)})`}`;
const such = ({ count, example }: Some): string => `${count === 1 ? "It is" : "The first is"} ${example}`;
const costing = ({ monthlyCost = 0 }: { monthlyCost?: number }): string =>
  monthlyCost >= 0.005 ? ` That is about ${describeDollars(monthlyCost)} a month.` : "";

/** The findings whose `monthlyCost` is money that their remedy saves. */
export const SAVINGS = ["abandonedStaging", "oldVersions", "expiredData", "wouldExpire"];

/** What an audit can find. */
export const found = reasons({
  unreadable: (failure: Reason) => ({
    remedy: "Fix that, and audit again.",
    ...because("It could not be read in full, so its counts are missing or too low.", failure),
  }),
  moved: (some: Some & { root: string; isProjected: boolean }) => ({
    cause: `The table is at ${some.root}, but queries${some.isProjected ? " outside Athena" : ""} still read ${sized(some, "partition")} from another place. ${such(some)}`,
    remedy: "Once the files have been copied,",
    invoke: some.fix,
  }),
  unregistered: (some: Some & { isOptedIn: boolean; isProjected: boolean }) => ({
    cause: `${some.isProjected ? "Athena reads what its projection covers, but engines that go by the catalog" : "Queries"} miss ${sized(some, "folder")} with no partition in the catalog. ${such(some)}`,
    remedy: some.isOptedIn
      ? "Wait for the timer or, to add them now,"
      : "Opt the table in or, to add them just this once,",
    invoke: some.fix,
  }),
  duplicates: (some: Some) => ({
    cause: `Queries miss ${sized(some, "folder")} whose partition is registered at another. ${such(some)}`,
    remedy: "Merge each with its partition's folder.",
  }),
  foldersTaken: (some: Some & { reason: Reason }) =>
    because(
      `Queries find ${sized(some, "folder")} under other values than their names give. At ${some.example}:`,
      some.reason,
    ),
  drifted: (some: Some) => ({
    cause: `The table's columns differ from those of ${sized(some, "partition")}. ${such(some)}`,
    remedy: "To give them the table's,",
    invoke: some.fix,
  }),
  driftedForGood: (some: Some & { reason: Reason }) =>
    because(
      `The table's columns cannot be given to ${sized(some, "partition")} with others, such as ${some.example}.`,
      some.reason,
    ),
  empty: (some: Some) => ({
    cause: `There is no data at the location of ${sized(some, "partition")}. ${such(some)}`,
    remedy: "If the data is gone for good,",
    invoke: some.fix,
  }),
  onlyMarkers: (some: Some) => ({
    cause: `There are only markers and hidden files in ${sized(some, "partition")}. ${such(some)}`,
    remedy: "Write the data again, or remove those files so that discovery drops the partition.",
  }),
  strays: (some: Some & { reason: Reason }) =>
    because(`Queries miss ${sized(some, "file")} outside every partition. At ${some.example}:`, some.reason),
  abandonedStaging: (some: Some) => ({
    cause: `Jobs that did not finish have left ${sized(some, "staging folder")}.${costing(some)} ${such(some)}`,
    remedy: "Add the table's location to TABLEKEEPER_STAGING_LOCATIONS, and a deployment's timer removes them.",
  }),
  gaps: (some: Some & { noun: string }) => ({
    cause: `Against its usual rhythm, the table has no folder and no partition for ${sized(some, some.noun)}. ${such(some)}.`,
    remedy: "If data was due then, run the table's producer for those times.",
  }),
  stopped: ({ unit, step, last }: Rhythm & { last: string }) => ({
    cause: `The table used to get a partition every ${step === 1 ? unit : counted(step, unit)}, and its last is of ${last}.`,
    remedy: "If the feed should still run, check its job, and set tablekeeper.freshness to be told sooner next time.",
  }),
  outsideProjection: (some: Some & { keys: string[] }) => ({
    cause: `Athena returns no rows, and no error, for ${sized(some, "file")} in folders whose ${some.keys.join(" or ")} the table's projection does not produce. ${such(some)}`,
    remedy: `Correct the values, the range or the digits in ${some.keys.map((key) => `projection.${key}.*`).join(" and ")}.`,
  }),
  archived: (some: Some) => ({
    cause: `Athena skips ${sized(some, "file")} in the storage class GLACIER or DEEP_ARCHIVE, with no error. ${such(some)}`,
    remedy:
      "If queries need those rows, restore the files and copy them to another class. Glacier Instant Retrieval can be queried.",
  }),
  smallFiles: (some: Some) => ({
    cause: `The table has ${sized(some, "file")} of under 8 MiB. A thousand scans of the table cost at least ${describeDollars(1000 * some.count * DOLLARS_PER_GET)} in S3's requests alone, and each file slows a query.`,
    remedy: "Have the writer make fewer and larger files, or compact them.",
  }),
  otherPath: ({ path, location, size }: { path: string; location: string; size: Size | undefined }) => ({
    cause: `Athena reads the table at ${location}, but Spark goes by the serde's path, ${path}, which ${size ? (size.objects > 0 ? `contains ${describeSize(size)}` : "is empty") : "could not be listed"}.`,
    remedy: "Set the serde's path to the table's location, with ALTER TABLE … SET SERDEPROPERTIES in Spark.",
  }),
  oldVersions: (some: Some) => ({
    cause: `No lifecycle rule removes ${sized(some, "old version")} of deleted or overwritten files.${costing(some)} ${such(some)}`,
    remedy: "Add a lifecycle rule with NoncurrentVersionExpiration for the table's location.",
  }),
  staleUploads: (some: Some) => ({
    cause: `Writers began ${sized(some, "multipart upload")} over a week ago and never finished. S3 bills their parts, whose size no listing shows. ${such(some)}`,
    remedy: "Add a lifecycle rule with AbortIncompleteMultipartUpload to the bucket.",
  }),
  wasteUnknown: ({ what, bucket, error }: { what: string; bucket: string; error: Error }) => ({
    cause: `The ${what} in the bucket ${bucket} could not be counted. ${error.message}`,
  }),
  auditInterrupted: (left: number) => ({
    cause: `The audit was interrupted, and leaves out ${counted(left, "table")}.`,
    remedy: "Run it again for those.",
  }),
  wouldExpire: ({
    count,
    purges,
    period,
    rule,
    ...stock
  }: {
    bytes?: number;
    monthlyCost?: number;
    count: number;
    purges: boolean;
    period?: string;
    rule?: string;
  }) => ({
    cause: `${period ? `A period of ${period}` : "Its period"} would expire ${counted(count, "partition")} (${stock.bytes === undefined ? "of unknown size" : describeBytes(stock.bytes)}).${costing(stock)} The table ${purges ? "asks for their data to be deleted" : "keeps their data"}.`,
    remedy: `If that is not meant, ${period ? "choose a longer one" : `raise ${periodSetting({ rule })}`}.`,
  }),
  expiredData: (some: Some) => ({
    cause: `Retention has dropped ${sized(some, "folder")} whose data is still there.${costing(some)} ${such(some)}`,
    remedy:
      "The data costs money until it is purged, and can be restored until then. If no purge is scheduled, run tablekeeper expire TABLE --purge-kept.",
  }),
  nothingToSearch: (location: string) => ({
    cause: `There is no object at all under ${location}.`,
    remedy: "Check its spelling.",
  }),
  awaitingMarker: (some: Some) => ({
    cause: `The table's ready marker or quiet time still keeps out ${sized(some, "folder")}. ${such(some)}`,
    remedy: "Wait until the folders are ready, or check the job that writes them.",
  }),
  referencesUnread: ({ part, problem }: { part: string; problem: string }) => ({
    cause: `A prefix that is listed here may be in use, since the references of ${part} could not be read. ${problem}`,
    remedy: "Fix that, and audit again.",
  }),
  referencesIgnored: (pattern: string) => ({
    cause: `A prefix that is listed here may be in use by a table that matches ${pattern}, since those were not read.`,
    remedy: "To read them too, unset TABLEKEEPER_REFERENCES_IGNORE.",
  }),
  listingFailed: (failure: Reason) => ({
    remedy: "Fix that, and audit again.",
    ...because("Part of the location could not be read, so the list lacks it.", failure),
  }),
});
