import { messageOf } from "../../core/errors.js";
import { reasons } from "../../core/reason.js";

export const why = reasons({
  foldersUnchecked: (error: unknown) => ({
    cause: `New folders were added without checking that no other partition is registered at them. ${messageOf(error)}`,
  }),
  markerLeftToTimer: () => ({
    cause:
      "The table is too large to list within this function's timeout, so the timer will add the folders that its " +
      "root marker covers.",
  }),
  beingPurged: () => ({
    cause: "The partition is being purged.",
    remedy: "Files that were written since are registered after the purge.",
  }),
});
