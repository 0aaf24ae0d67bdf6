import { messageOf } from "../../core/errors.js";
import { reasons } from "../../core/reason.js";

export const why = reasons({
  foldersUnchecked: (error: unknown) => ({
    cause: `New folders were added without checking that no other partition is registered at them. ${messageOf(error)}`,
  }),
  markerLeftToTimer: () => ({
    cause:
      "The table is too large to list within this function's timeout, so the timer adds the folders of its root marker.",
  }),
  beingPurged: () => ({ cause: "It is being purged.", remedy: "What was written since is registered afterwards." }),
});
