import { describeDuration, HOUR } from "../../core/duration.js";
import { messageOf } from "../../core/errors.js";
import { describeDollars } from "../../core/prices.js";
import { alias, because, type Reason, reasons } from "../../core/reason.js";
import { DISCOVER, FREQUENCY, PERIOD } from "../../table/properties.js";

const TURN_ON_EVENTS =
  "Turn on Amazon EventBridge under the bucket's Properties. With put-bucket-notification-configuration, send the present settings too: it replaces them all.";
export const PURGE_IS_IDLE = "The table asks for a purge, but its expired data is kept.";
export const PERIOD_IS_IDLE = `The table's ${PERIOD} does nothing.`;

export const why = reasons({
  looksAreDear: ({ lists, everyMs, dollars }: { lists: number; everyMs: number; dollars: number }) => ({
    cause:
      `Each discovery of the table takes ${lists} listings. At one discovery every ${describeDuration(everyMs)}, ` +
      `that costs about ${describeDollars(dollars)} a month.`,
    remedy: `Turn on events for its bucket, which add partitions within about 20 seconds, and set ${FREQUENCY} on the table to a longer time, such as ${describeDuration(Math.ceil((everyMs * dollars) / HOUR) * HOUR)}.`,
  }),
  settingsValid: (deletable: string[]) => ({
    cause: `The settings are valid, and allow deletion ${deletable.length > 0 ? `under ${deletable.join(", ")}` : "nowhere"}.`,
  }),
  noStateLocation: () => ({
    cause: "There is no state location, so only dry runs work.",
    remedy: "Set TABLEKEEPER_STATE_LOCATION.",
  }),
  scratchRootOverlapsState: (root: string) => ({
    cause: `The scratch root ${root} overlaps the state location, so it is refused.`,
    remedy: "Move one of the two.",
  }),
  deletionOverlapsState: (location: string) => ({
    cause: `Deletion is allowed in ${location}, which overlaps the state location.`,
    remedy: "Keep the state elsewhere.",
  }),
  nestedScratchRoots: ({ inner, outer }: { inner: string; outer: string }) => ({
    cause: `The scratch root ${inner} lies inside the root ${outer}.`,
    remedy: "Do not nest roots.",
  }),
  scratchRootOverlapsTable: ({ table, uri }: { table: string; uri: string }) => ({
    cause: `This scratch root overlaps the table ${table} at ${uri}. Sessions that overlap a table are never removed.`,
    remedy: "Check TABLEKEEPER_SCRATCH_ROOTS.",
  }),
  noPurgeDelay: () => ({
    cause: "Data is purged as it expires, so no mistake can be undone.",
    remedy: "Set TABLEKEEPER_PURGE_DELAY to 1d.",
  }),
  noTableTypes: () => ({
    cause: "No table is managed, since TABLEKEEPER_TABLE_TYPES is none.",
    remedy: "To manage tables, unset that setting.",
  }),
  alwaysDryRun: () => ({
    cause: "Every run is a dry run.",
    remedy: "Unset TABLEKEEPER_DRY_RUN to let runs make changes.",
  }),

  catalogReadable: (optedIn: number) => ({ cause: `The catalog can be read. Tables that have opted in: ${optedIn}.` }),
  definitionReadable: () => ({ cause: "The table's definition can be read." }),
  databaseUnread: alias,
  catalogWritesUntried: () => ({ cause: "Changing partitions is not tried, since that would write." }),
  noSuchTable: (table: string) => ({
    cause: `The catalog has no table ${table}.`,
    remedy: "Check the name, the region and the catalog.",
  }),
  noTableOptedIn: () => ({
    cause: "No table has opted in.",
    remedy: `Set ${DISCOVER}=true on a table, and check the region and the patterns.`,
  }),
  actionsAllowed: (actions: string[]) => ({ cause: `These actions are allowed: ${actions.join(", ")}.` }),
  actionsUntried: (actions: string[]) => ({
    cause: `These actions are needed too, and were not tried: ${actions.join(", ")}.`,
  }),

  noStoreToTry: () => ({ cause: "No state location is set." }),
  conditionsUntried: () => ({
    cause: "The state location can be listed. A dry run writes nothing, so conditional writes were not tried.",
  }),
  conditionsHonoured: () => ({ cause: "The store honours conditions on writes and deletions." }),
  writeConditionsBroken: (faults: string[]) => ({
    cause: `The store ${faults.join(", and ")}, so two jobs could hold one lease.`,
    remedy: "Keep the state and scratch roots in a store that honours conditions.",
  }),
  deleteConditionsBroken: (faults: string[]) => ({
    cause: `The store ${faults.join(", and ")}, so an object that is rewritten just before its deletion would be lost.`,
    remedy: "Do not turn on purging or scratch cleaning for this store.",
  }),
  probeLeft: ({ uri, error }: { uri: string; error: unknown }) => ({
    cause: `${uri} could not be deleted: ${messageOf(error)}`,
  }),

  eventsToEventBridge: () => ({ cause: "The bucket sends its events to EventBridge." }),
  eventsElsewhere: (targets: (string | undefined)[]) => ({
    cause:
      `The bucket announces new objects only to ${targets.join(", ")}. Unless that feeds register-objects, new ` +
      "partitions wait for the timer.",
    remedy: TURN_ON_EVENTS,
  }),
  noEvents: () => ({
    cause: "The bucket does not announce new objects, so new partitions wait for the timer.",
    remedy: TURN_ON_EVENTS,
  }),

  tableReadable: (settings: string) => ({ cause: `The table can be read. Its settings are: ${settings}.` }),
  tableInsideState: (state: string) => ({
    cause: `The table lies inside the state location ${state}, where the functions write and delete.`,
    remedy: "Give TABLEKEEPER_STATE_LOCATION a prefix of its own.",
  }),
  moved: ({ from, to, payload }: { from: string; to: string; payload: Record<string, unknown> }) => ({
    cause: `The table is at ${to}, but queries still read partitions from ${from}.`,
    remedy: "Once the files have been copied,",
    invoke: { job: "discover", payload },
  }),
  purgeNotAllowed: (reason: Reason) => because(PURGE_IS_IDLE, reason),
  purgePartlyKept: (reason: Reason) =>
    because("The table asks for a purge, but part of its expired data is kept.", reason),
  purgeInsideOtherTable: ({ table, uri }: { table: string; uri: string }) => ({
    cause: `${PURGE_IS_IDLE} The data lies inside the table ${table}, at ${uri}.`,
    remedy: "Move or drop that table.",
  }),
  emptyLocation: (root: string) => ({
    cause: `${root} is empty.`,
    remedy: "If the table has data, correct its location.",
  }),
});
