import { counted, describeBytes } from "../../core/amounts.js";
import { because, type Invocation, type Reason, reasons } from "../../core/reason.js";
import { periodSetting } from "../../table/period.js";

/** So many of something, the first of them, and the call that fixes them. */
interface Some {
  count: number;
  example: string;
  bytes?: number;
  fix?: Invocation;
}

const sized = ({ count, bytes }: Some, noun: string): string =>
  `${counted(count, noun)}${bytes === undefined ? "" : ` (${describeBytes(bytes)})`}`;
const such = ({ count, example }: Some): string => `${count === 1 ? "It is" : "The first is"} ${example}`;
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
      : "Opt the table in with tablekeeper adopt or, just this once,",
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
    cause: `Jobs that did not finish have left ${sized(some, "staging folder")}. ${such(some)}`,
    remedy: "Add the table's location to TABLEKEEPER_STAGING_LOCATIONS, and clean-scratch removes them.",
  }),
  gaps: (some: Some) => ({
    cause: `It has no folder and no partition for ${sized(some, "day")} between its first and its last. ${such(some)}.`,
    remedy: "If data is due every day, run its producer for those.",
  }),
  wouldExpire: ({
    count,
    purges,
    period,
    rule,
  }: {
    count: number;
    purges: boolean;
    period?: string;
    rule?: string;
  }) => ({
    cause: `${period ? `A period of ${period}` : "Its period"} would expire ${counted(count, "partition")}. The table ${purges ? "asks for their data to be deleted" : "keeps their data"}.`,
    remedy: `If that is not meant, ${period ? "choose a longer one" : `raise ${periodSetting({ rule })}`}.`,
  }),
  expiredData: (some: Some) => ({
    cause: `Retention has dropped ${sized(some, "folder")} whose data is still there. ${such(some)}`,
    remedy: "tablekeeper status shows what is to be purged. tablekeeper restore brings them back.",
  }),
  awaitingMarker: (some: Some) => ({
    cause: `The table's ready marker or quiet time still keeps out ${sized(some, "folder")}. ${such(some)}`,
    remedy: "tablekeeper explain, given a folder, says what that folder waits for.",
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
