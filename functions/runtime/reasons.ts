import { describeDuration } from "../core/duration.js";
import { messageOf, quoted } from "../core/errors.js";
import { reasons } from "../core/reason.js";

const firstOf = (names: string[]): string =>
  `${names.slice(0, 5).join(", ")}${names.length > 5 ? `, and ${names.length - 5} more` : ""}`;

export const why = reasons({
  ambiguousSetting: ({ name, typed, ms }: { name: string; typed: string; ms: number }) => ({
    cause: `${name} is ${quoted(typed)}, which means ${describeDuration(ms).replace(/s$/, " sec").replace(/m$/, " min")}.`,
    remedy: `Spell out the unit that you mean: ${Number.parseInt(typed, 10)}sec, min, hours or days.`,
  }),
  settingsNotKept: (error: unknown) => ({
    cause: `The settings could not be left for the command line, which may act on older ones. ${messageOf(error)}`,
  }),
  pauseUnknown: (error: unknown) => ({ cause: `Whether deletions are paused is not known. ${messageOf(error)}` }),
  tablesInTrouble: (names: string[]) => ({
    cause: `In trouble: ${firstOf(names)}.`,
    remedy: "To see why, run tablekeeper status --failing.",
  }),
  lateTables: (names: string[]) => ({
    cause: `Late: ${firstOf(names)}.`,
    remedy: "To see their newest partitions and their owners, run tablekeeper status --failing.",
  }),
  troubleUnknown: (error: unknown) => ({ cause: `The tables could not be checked for trouble. ${messageOf(error)}` }),
  noProgress: () => ({
    cause: "A whole invocation got no further with it.",
    remedy: "Raise the function's timeout or memory, or run it from the command line.",
  }),
  throttled: () => ({
    cause: "AWS is throttling its calls, so the work is late.",
    remedy: "If that lasts, lower WORKER_CONCURRENCY or ask AWS for a higher rate.",
  }),
  moreOfCatalog: () => ({ cause: "Part of the catalog is still to be read. The next run goes on with it." }),
  tooManyContinuations: (most: number) => ({
    cause: `It is not finished after ${most} invocations in a row.`,
    remedy: "The timer will go on with it.",
  }),
});
