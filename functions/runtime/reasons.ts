import { firstFew } from "../core/amounts.js";
import { describeDuration } from "../core/duration.js";
import { messageOf, quoted } from "../core/errors.js";
import { reasons } from "../core/reason.js";

export const why = reasons({
  ambiguousSetting: ({ name, typed, ms }: { name: string; typed: string; ms: number }) => ({
    cause: `${name} is ${quoted(typed)}, which means ${describeDuration(ms).replace(/s$/, " sec").replace(/m$/, " min")}.`,
    remedy:
      "Spell out the unit that you mean: " +
      `${["sec", "min", "hours", "days"].map((unit) => Number.parseInt(typed, 10) + unit).join(", ")}.`,
  }),
  settingsNotKept: (error: unknown) => ({
    cause:
      "Could not save this function's settings to the state location. Commands may use outdated settings. " +
      `${messageOf(error)}`,
  }),
  pauseUnknown: (error: unknown) => ({ cause: `Could not check whether deletions are paused. ${messageOf(error)}` }),
  tablesInTrouble: (names: string[]) => ({
    cause: `These tables are in trouble: ${firstFew(names)}.`,
    remedy: "To see why, run tablekeeper status --failing.",
  }),
  lateTables: (names: string[]) => ({
    cause: `These tables have had no new data for longer than their tablekeeper.freshness allows: ${firstFew(names)}.`,
    remedy: "To see their newest partitions and their owners, run tablekeeper status --failing.",
  }),
  troubleUnknown: (error: unknown) => ({ cause: `The tables could not be checked for trouble. ${messageOf(error)}` }),
  noProgress: () => ({
    cause: "A whole invocation made no progress.",
    remedy: "Raise the function's timeout or memory, or run the job from the command line.",
  }),
  throttled: () => ({
    cause: "AWS is throttling the calls, so the work is late.",
    remedy: "If that lasts, lower WORKER_CONCURRENCY or ask AWS for a higher rate.",
  }),
  moreOfCatalog: () => ({ cause: "Part of the catalog is still to be read. The next run reads that part." }),
  tooManyContinuations: (most: number) => ({
    cause: `The work is not finished after ${most} invocations in a row.`,
    remedy: "The next timer run will go on with it.",
  }),
});
