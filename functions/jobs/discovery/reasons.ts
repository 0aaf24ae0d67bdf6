import { messageOf, quoted } from "../../core/errors.js";
import { because, type Reason, reasons } from "../../core/reason.js";
import type { TableName } from "../../table/table.js";
import { payloadFor } from "../../table/table.js";

export const why = reasons({
  noMatchingDirectory: (cause: Reason | undefined) => {
    const lead = "No directory matches the partition that was asked for.";
    return cause
      ? because(lead, cause)
      : { cause: lead, remedy: "Check the partition's values, and that its data has been written." };
  },
  freshnessUndated: (problem: Reason) =>
    because("The table's freshness cannot be judged, because its partitions cannot be dated.", problem),
  nothingRegistered: (cause: Reason) =>
    because("The table has folders, but discovery can register none of them.", cause),
  vanishedEarly: ({ table, count }: { table: TableName; count: number }) => ({
    cause: `The files of ${count} partitions vanished from S3 within the table's period, and discovery dropped those partitions.`,
    remedy:
      "Look for a lifecycle rule or a job that deletes the files. This warning lasts three days. To end it sooner,",
    invoke: { job: "discover", payload: payloadFor(table, { force: true }) },
  }),
  indexNotStored: (error: unknown) => ({
    cause: `The location index, which routes events, was not stored: ${messageOf(error)}`,
  }),

  // A run with `require`, and the causes of its failure.
  noneRegistered: (cause: Reason) => because("A partition is required, but the catalog has none that matches.", cause),
  noneReady: (cause: Reason) =>
    because("A partition is required, and none of those that match is ready to be read.", cause),
  readinessUnknown: (location: string) => ({
    cause: `The location ${quoted(location)} cannot be listed, so nothing shows that it has data.`,
    remedy: "Allow s3:ListBucket there, or leave require out.",
  }),
  nothingWritten: () => ({
    cause: "No folder has these values.",
    remedy: "Check the values, and that the data has been written.",
  }),
  dropModeAddsNothing: () => ({ cause: "The mode is DROP, which adds nothing.", remedy: "Ask for the mode ADD." }),
  addedOnTrial: () => ({
    cause: "The partition would have been added, but TABLEKEEPER_DRY_RUN is set.",
    remedy: "Unset that setting, or register the partition another way.",
  }),

  unlistableLocation: (hasLocation: boolean) => ({
    cause: hasLocation ? "The partition's location cannot be listed as ordinary S3." : "The partition has no location.",
    remedy: "If its data is gone, drop the partition yourself.",
  }),
});
