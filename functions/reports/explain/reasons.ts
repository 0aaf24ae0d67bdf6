import type { Assessment } from "../../assess/assess.js";
import { holdAmong } from "../../assess/assess.js";
import { isoTime } from "../../core/duration.js";
import type { Wording } from "../../core/reason.js";
import { alias, because, type Reason, reasons } from "../../core/reason.js";
import { type DropRecord, erasureOf } from "../../drop-records/record.js";
import { FOLDER_MARKER } from "../../table/layout.js";

type Payload = Record<string, unknown>;

interface Recorded {
  record: DropRecord;
  assessment: Assessment;
  /** The payload that names the partition, for a remedy that restores it. */
  payload: Payload;
}

const dropped = ({ droppedAt, rule }: DropRecord): string =>
  `The partition was dropped at ${isoTime(droppedAt)} (${rule}).`;

/** A hold comes first, since nothing else matters while it lasts. */
const blockerOf = ({ blockers }: Assessment): Reason | undefined => holdAmong(blockers) ?? blockers[0]?.reason;

/** The assessment is absent if the table has no period. */
function inCatalog(lead: string, assessment: Assessment | undefined): Wording {
  const [blocker, at] = [assessment && blockerOf(assessment), assessment?.next?.at];
  if (blocker) return because(`${lead} At present it cannot expire.`, blocker);
  return { cause: at === undefined ? lead : `${lead} It expires at the first run after ${isoTime(at)}.` };
}

const restoring = (payload: Payload) => ({ remedy: "To bring it back,", invoke: { job: "restore" as const, payload } });
const adding = (payload: Payload) => ({ remedy: "To add it now,", invoke: { job: "discover" as const, payload } });
const inSession = (session: string): string => `This path is in the scratch session ${session}`;

export const why = reasons({
  notInS3: () => ({ cause: "The table has no location in S3." }),
  registered: (assessment?: Assessment) => inCatalog("The partition is in the catalog.", assessment),
  registeredButHidden: (assessment?: Assessment) =>
    inCatalog("Queries skip names that start with _ or a dot. The partition is in the catalog.", assessment),
  registeredElsewhere: alias,
  outsideRoot: ({ root, isTemplate }: { root: string; isTemplate: boolean }) => ({
    cause: `This path is not under ${root}, ${isTemplate ? "where storage.location.template starts, " : ""}nor in a partition registered elsewhere.`,
    remedy: isTemplate ? "If this is the table's data, correct the template." : undefined,
  }),
  abovePartitions: (folder: string) => ({ cause: `${folder} is a folder above the partitions.` }),
  hiddenName: (at: string) => ({
    cause: `${at} is hidden: its name starts with _ or a dot, or ends in ${FOLDER_MARKER}.`,
  }),
  emptyDirectory: (directory: string) => ({ cause: `${directory} is empty, so it is not a partition.` }),
  awaitsReadyMarker: alias,
  modeAddsNothing: alias,
  awaitsTimer: (payload: Payload) => ({ cause: "The next timer run adds the partition.", ...adding(payload) }),
  noTimer: ({ notOptedIn, payload }: { notOptedIn: Reason; payload: Payload }) => {
    const { cause, remedy } = because("The timer skips this table.", notOptedIn);
    const now = adding(payload);
    return { cause, ...now, remedy: [remedy, now.remedy].filter(Boolean).join(" ") };
  },

  expiredAndKept: ({ record, assessment, payload }: Recorded) => ({
    cause: `${dropped(record)} Its data is kept. ${blockerOf(assessment)?.wording().cause ?? "Nothing stands in the way of a purge now, but none is scheduled. To schedule a purge, run tablekeeper expire TABLE --purge-kept."}`,
    ...restoring(payload),
  }),
  awaitsPurge: ({ record, assessment, payload }: Recorded) => {
    const blocker = blockerOf(assessment)?.wording().cause;
    const fate = blocker
      ? `At present its data cannot be purged. ${blocker}`
      : `Its data may be deleted from ${isoTime(assessment.next?.earliest ?? 0)}.`;
    const later = erasureOf(record) ? " Files that were written since then stay, and are registered afterwards." : "";
    return { cause: `${dropped(record)} ${fate}${later}`, ...restoring(payload) };
  },
  beingPurged: ({ record }: Recorded) => ({ cause: `${dropped(record)} Its data is being deleted.` }),
  beingRevived: ({ record }: Recorded) => ({
    cause: `${dropped(record)} It is being brought back, and the next run registers it.`,
  }),
  purged: ({ purgedAt, rule }: { purgedAt: number; rule: string }) => ({
    cause: `The partition's data was deleted at ${isoTime(purgedAt)} (${rule}).`,
  }),

  inNoTable: () => ({
    cause: "No table's location contains this path.",
    remedy: "Check the region and the catalog. For a partition located outside its table, pass --table.",
  }),
  inStateLocation: () => ({ cause: "This path is part of tablekeeper's own state." }),
  inNoSession: (root: string) => ({
    cause: `This path is under the scratch root ${root} but in no session, so it is never removed.`,
  }),
  inUnmarkedSession: (session: string) => ({
    cause: `${inSession(session)}, which has no usable marker.`,
    remedy: "Such a session is removed only if TABLEKEEPER_SCRATCH_MAX_IDLE is set.",
  }),
  inLiveSession: ({ session, holder }: { session: string; holder: string }) => ({
    cause: `${inSession(session)}, which ${holder} is using.`,
  }),
  inEndedSession: (session: string) => ({
    cause: `${inSession(session)}, which has ended. The cleaner will remove it.`,
  }),
});
