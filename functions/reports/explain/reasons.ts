import { isoTime } from "../../core/duration.js";
import { because, type Reason, reasons } from "../../core/reason.js";
import { FOLDER_MARKER } from "../../table/layout.js";

interface Drop {
  droppedAt: number;
  rule: string;
}
type Payload = Record<string, unknown>;

const dropped = ({ droppedAt, rule }: Drop): string => `Retention dropped it at ${isoTime(droppedAt)} (${rule}).`;
const restoring = (payload: Payload) => ({ remedy: "To bring it back,", invoke: { job: "restore" as const, payload } });
const adding = (payload: Payload) => ({ remedy: "To add it now,", invoke: { job: "discover" as const, payload } });
const inSession = (session: string): string => `It is in the scratch session ${session}`;

export const why = reasons({
  notInS3: () => ({ cause: "It has no location in S3." }),
  registered: () => ({ cause: "The partition is in the catalog." }),
  registeredButHidden: () => ({
    cause: "The partition is in the catalog. Queries skip names that start with _ or a dot.",
  }),
  registeredElsewhere: (location: string) => ({
    cause: `Its partition is registered at ${location}, so queries miss it.`,
    remedy: "Merge the two.",
  }),
  outsideRoot: ({ root, isTemplate }: { root: string; isTemplate: boolean }) => ({
    cause: `It is not under ${root}, ${isTemplate ? "where storage.location.template starts, " : ""}nor in a partition registered elsewhere.`,
    remedy: isTemplate ? "If it is the table's data, correct the template." : undefined,
  }),
  abovePartitions: (folder: string) => ({ cause: `${folder} is a folder above the partitions.` }),
  hiddenName: (at: string) => ({
    cause: `${at} is hidden: its name starts with _ or a dot, or ends in ${FOLDER_MARKER}.`,
  }),
  emptyDirectory: (directory: string) => ({ cause: `${directory} is empty, so it is no partition.` }),
  awaitsReadyMarker: (marker: string) => ({ cause: `It is added once ${marker} exists.` }),
  modeAddsNothing: () => ({ cause: "The table's tablekeeper.discover.mode is DROP, which adds nothing." }),
  awaitsTimer: (payload: Payload) => ({ cause: "The next timer run adds it.", ...adding(payload) }),
  noTimer: ({ notOptedIn, payload }: { notOptedIn: Reason; payload: Payload }) => {
    const { cause, remedy } = because("No timer takes this table.", notOptedIn);
    const now = adding(payload);
    return { cause, ...now, remedy: [remedy, now.remedy].filter(Boolean).join(" ") };
  },

  expiredAndKept: ({ payload, kept, ...drop }: Drop & { payload: Payload; kept?: string }) => ({
    cause: `${dropped(drop)} Its data is kept.${kept ? ` ${kept}` : ""}`,
    ...restoring(payload),
  }),
  awaitsPurge: ({ payload, dueAt, hold, ...drop }: Drop & { payload: Payload; dueAt: number; hold?: Reason }) => ({
    cause: `${dropped(drop)} ${hold?.wording().cause ?? `Its data may be deleted from ${isoTime(dueAt)}.`}`,
    ...restoring(payload),
  }),
  beingPurged: (drop: Drop) => ({ cause: `${dropped(drop)} Its data is being deleted.` }),
  beingRevived: (drop: Drop) => ({ cause: `${dropped(drop)} It is on its way back, and the next run registers it.` }),
  purged: ({ purgedAt, rule }: { purgedAt: number; rule: string }) => ({
    cause: `Retention deleted its data at ${isoTime(purgedAt)} (${rule}).`,
  }),

  inNoTable: () => ({
    cause: "No table's location holds it.",
    remedy: "Check the region and the catalog. For a partition located outside its table, pass --table.",
  }),
  inStateLocation: () => ({ cause: "It is part of tablekeeper's own state." }),
  inNoSession: (root: string) => ({
    cause: `It is under the scratch root ${root} but in no session, so it is never removed.`,
  }),
  inUnmarkedSession: (session: string) => ({
    cause: `${inSession(session)}, which has no usable marker.`,
    remedy: "Only TABLEKEEPER_SCRATCH_MAX_IDLE removes those.",
  }),
  inLiveSession: ({ session, holder }: { session: string; holder: string }) => ({
    cause: `${inSession(session)}, which ${holder} is using.`,
  }),
  inEndedSession: (session: string) => ({
    cause: `${inSession(session)}, which has ended and is the cleaner's to remove.`,
  }),
});
