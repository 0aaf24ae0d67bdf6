import { counted, describeBytes, describeSize } from "../../core/amounts.js";
import { DOLLARS_PER_GET, describeDollars } from "../../core/prices.js";
import { because, detailed, type Invocation, type Reason, reasons } from "../../core/reason.js";
import type { Size } from "../../core/report.js";
import { periodSetting } from "../../table/period.js";
import type { Rhythm } from "./rhythm.js";

/** How many things a finding is about, the first of them, and the call that fixes them. */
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
  monthlyCost >= 0.005 ? `That is about ${describeDollars(monthlyCost)} a month.` : "";
/** The findings whose `monthlyCost` is money that their remedy saves. */
export const SAVINGS = ["abandonedStaging", "oldVersions", "expiredData", "wouldExpire"];

/** What an audit can find. */
export const found = reasons({
  unreadable: (failure: Reason) => ({
    remedy: "Fix that error, and audit again.",
    ...because("The table could not be read in full, so its counts are missing or too low.", failure),
  }),
  moved: (some: Some & { root: string; isProjected: boolean }) => ({
    ...detailed(
      `The table is at ${some.root}, but queries${some.isProjected ? " outside Athena" : ""} still read ${sized(some, "partition")} from another place.`,
      such(some),
    ),
    remedy: "Once the files have been copied,",
    invoke: some.fix,
  }),
  unregistered: (some: Some & { isOptedIn: boolean; isProjected: boolean }) => ({
    ...detailed(
      `${some.isProjected ? "Athena reads what its projection covers, but engines that go by the catalog" : "Queries"} miss ${sized(some, "folder")} with no partition in the catalog.`,
      such(some),
    ),
    remedy: some.isOptedIn
      ? "Wait for the timer or, to add the folders now,"
      : "Opt the table in or, to add the folders just this once,",
    invoke: some.fix,
  }),
  duplicates: (some: Some) => ({
    ...detailed(`Queries miss ${sized(some, "folder")} whose partition is registered at another location.`, such(some)),
    remedy: "Merge each such folder with its partition's folder.",
  }),
  foldersTaken: (some: Some & { reason: Reason }) =>
    because(
      `Queries find ${sized(some, "folder")} under other values than their names give. At ${some.example}:`,
      some.reason,
    ),
  drifted: (some: Some) => ({
    ...detailed(`The table's columns differ from those of ${sized(some, "partition")}.`, such(some)),
    remedy: "To give those partitions the table's columns,",
    invoke: some.fix,
  }),
  driftedForGood: (some: Some & { reason: Reason }) =>
    because(
      `The table's columns cannot be given to ${sized(some, "partition")} whose columns differ, such as ` +
        `${some.example}.`,
      some.reason,
    ),
  empty: (some: Some) => ({
    ...detailed(`There is no data at the location of ${sized(some, "partition")}.`, such(some)),
    remedy: "If the data is gone for good,",
    invoke: some.fix,
  }),
  onlyMarkers: (some: Some) => ({
    ...detailed(`There are only markers and hidden files in ${sized(some, "partition")}.`, such(some)),
    remedy: "Write the data again, or remove those files so that discovery drops the partition.",
  }),
  strays: (some: Some & { reason: Reason }) =>
    because(`Queries miss ${sized(some, "file")} outside every partition. At ${some.example}:`, some.reason),
  abandonedStaging: (some: Some) => ({
    ...detailed(`Jobs that did not finish have left ${sized(some, "staging folder")}.`, costing(some), such(some)),
    remedy:
      "To have a deployment's timer remove such folders, add the table's location to TABLEKEEPER_STAGING_LOCATIONS.",
  }),
  gaps: (some: Some & { noun: string }) => ({
    ...detailed(
      `The table has no folder and no partition for ${sized(some, some.noun)} when data usually arrives.`,
      `${such(some)}.`,
    ),
    remedy: "If data was due then, run the table's producer for those times.",
  }),
  stopped: ({ unit, step, last }: Rhythm & { last: string }) => ({
    cause:
      `The table used to get a partition every ${step === 1 ? unit : counted(step, unit)}, and its last partition ` +
      `is for ${last}.`,
    remedy: "If the feed should still run, check its job, and set tablekeeper.freshness to be told sooner next time.",
  }),
  outsideProjection: (some: Some & { keys: string[] }) => ({
    ...detailed(
      `Athena returns no rows, and no error, for ${sized(some, "file")} in folders whose ${some.keys.join(" or ")} the table's projection does not produce.`,
      such(some),
    ),
    remedy: `Correct the values, the range or the digits in ${some.keys.map((key) => `projection.${key}.*`).join(" and ")}.`,
  }),
  archived: (some: Some) => ({
    ...detailed(
      `Athena skips ${sized(some, "file")} in the storage class GLACIER or DEEP_ARCHIVE, with no error.`,
      such(some),
    ),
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
    ...detailed(
      `No lifecycle rule removes ${sized(some, "old version")} of deleted or overwritten files.`,
      costing(some),
      such(some),
    ),
    remedy: "Add a lifecycle rule with NoncurrentVersionExpiration for the table's location.",
  }),
  staleUploads: (some: Some) => ({
    ...detailed(
      `Writers began ${sized(some, "multipart upload")} over a week ago and never finished. S3 bills their parts, whose size no listing shows.`,
      such(some),
    ),
    remedy: "Add a lifecycle rule with AbortIncompleteMultipartUpload to the bucket.",
  }),
  wasteUnknown: ({ what, bucket, error }: { what: string; bucket: string; error: Error }) => ({
    cause: `The ${what} in the bucket ${bucket} could not be counted. ${error.message}`,
  }),
  auditInterrupted: (left: number) => ({
    cause: `The audit was interrupted, and leaves out ${counted(left, "table")}.`,
    remedy: "Run the audit again for those tables.",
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
    ...detailed(
      `${period ? `A period of ${period}` : "The table's period"} would expire ${counted(count, "partition")} (${stock.bytes === undefined ? "of unknown size" : describeBytes(stock.bytes)}). The table ${purges ? "asks for their data to be deleted" : "keeps their data"}.`,
      costing(stock),
    ),
    remedy: `If that is not intended, ${period ? "choose a longer period" : `raise ${periodSetting({ rule })}`}.`,
  }),
  expiredData: (some: Some) => ({
    ...detailed(`Retention has dropped ${sized(some, "folder")} whose data is still there.`, costing(some), such(some)),
    remedy:
      "The data costs money until it is purged, and can be restored until then. If no purge is scheduled, run tablekeeper expire TABLE --purge-kept.",
  }),
  nothingToSearch: (location: string) => ({
    cause: `There is no object at all under ${location}.`,
    remedy: "Check the location's spelling.",
  }),
  awaitingMarker: (some: Some) => ({
    ...detailed(`The table's ready marker or quiet time still keeps out ${sized(some, "folder")}.`, such(some)),
    remedy: "Wait until the folders are ready, or check the job that writes them.",
  }),
  referencesUnread: ({ part, problem }: { part: string; problem: string }) => ({
    cause:
      `A prefix that is listed here may be in use, since the locations of ${part} could not be read from the ` +
      `catalog. ${problem}`,
    remedy: "Fix that error, and audit again.",
  }),
  referencesIgnored: (pattern: string) => ({
    cause:
      `A prefix that is listed here may be in use by a table that matches ${pattern}, since those tables were not ` +
      "read.",
    remedy: "To read them too, unset TABLEKEEPER_REFERENCES_IGNORE.",
  }),
  listingFailed: (failure: Reason) => ({
    remedy: "Fix that error, and audit again.",
    ...because("Part of the location could not be read, so the list may be incomplete.", failure),
  }),
});
