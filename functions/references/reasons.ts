import { isoTime } from "../core/duration.js";
import { reasons } from "../core/reason.js";

export const why = reasons({
  narrowerView: (part: string) => ({
    cause: `The deployed functions can see ${part} and this identity cannot, so this data may be in use there.`,
    remedy: `Leave the deletion to the timer or, to delete without knowing, add ${part} to TABLEKEEPER_REFERENCES_IGNORE.`,
  }),
  referencesIncomplete: ({ part, problem }: { part: string; problem: string }) => ({
    cause: `The references of ${part} could not be read, so it may be in use. ${problem}`,
    remedy: `Fix that or, to delete without knowing, add ${part} to TABLEKEEPER_REFERENCES_IGNORE.`,
  }),
  referencesNotYetRead: (nextAt: number | undefined) => ({
    cause: "The catalog's references have not been read since it fell due.",
    remedy: nextAt
      ? `A catalog of this size is read every four hours, next from ${isoTime(nextAt)}.`
      : "The next run reads them.",
  }),
});
