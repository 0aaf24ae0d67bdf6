import { describeDuration, isoTime } from "../core/duration.js";
import { messageOf } from "../core/errors.js";
import { reasons } from "../core/reason.js";

export const why = reasons({
  databaseTooSlow: () => ({
    cause: "Reading the database's tables took the whole invocation.",
    remedy: "Raise the function's timeout.",
  }),
  notDueYet: ({ spacingMs, dueAt }: { spacingMs: number; dueAt: number }) => ({
    cause: `The table is checked once every ${describeDuration(spacingMs)}, and is next due at ${isoTime(dueAt)}.`,
  }),
  periodRemoved: () => ({
    cause:
      "The table had a partition.retention.period at the last run, and has none now, so its partitions no longer " +
      "expire.",
    remedy: "If that was an accident, set the period again.",
  }),
  closingFailed: (error: unknown) => ({
    cause: `Saving the run's outcome or releasing the table's lease failed: ${messageOf(error)}`,
  }),
});
