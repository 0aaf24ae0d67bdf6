import { describeDuration, isoTime } from "../core/duration.js";
import { messageOf } from "../core/errors.js";
import { reasons } from "../core/reason.js";

export const why = reasons({
  databaseTooSlow: () => ({ cause: "Reading its tables took the whole invocation.", remedy: "Raise the timeout." }),
  notDueYet: ({ spacingMs, dueAt }: { spacingMs: number; dueAt: number }) => ({
    cause: `It is looked at once in ${describeDuration(spacingMs)}, and is next due at ${isoTime(dueAt)}.`,
  }),
  periodRemoved: () => ({
    cause: "The table had a partition.retention.period at the last run, and has none now, so nothing of it expires.",
    remedy: "If that is not meant, set the period again.",
  }),
  closingFailed: (error: unknown) => ({ cause: `Closing the run on this table failed: ${messageOf(error)}` }),
});
