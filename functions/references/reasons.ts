import { isoTime } from "../core/duration.js";
import { reasons } from "../core/reason.js";

export const why = reasons({
  narrowerView: (part: string) => ({
    cause: `The deployed functions can see ${part} and this identity cannot, so this data may be in use there.`,
    remedy: `Leave the deletion to the timer. To delete without that check, add ${part} to TABLEKEEPER_REFERENCES_IGNORE.`,
  }),
  referencesIncomplete: ({ part, problem }: { part: string; problem: string }) => ({
    cause: `The locations of ${part} could not be read from the catalog, so this data may be in use there. ${problem}`,
    remedy: `Fix that error. To delete without that check, add ${part} to TABLEKEEPER_REFERENCES_IGNORE.`,
  }),
  referencesNotYetRead: (nextAt: number | undefined) => ({
    cause: "The catalog has not been checked for other users of this data since the deletion fell due.",
    remedy: nextAt
      ? `A catalog of this size is checked every four hours, and next after ${isoTime(nextAt)}.`
      : "The next run checks it.",
  }),
});
