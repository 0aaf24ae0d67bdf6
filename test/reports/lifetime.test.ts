import fc from "fast-check";
import { test } from "vitest";
import { checkLakes } from "./generated.js";
import { checkStory, DAYS } from "./story.js";

const mostly = (usual, ...others) => fc.constantFrom(usual, usual, usual, ...others);
const dayAt = (index) =>
  fc.record({
    files: fc.constantFrom(["f"], ["f"], ["f", "_SUCCESS"], ["f", "_SUCCESS"], []),
    at: fc.constantFrom(index, index, index, index, undefined, undefined, 0),
  });
const holds = fc.record({
  on: fc.constantFrom("partition", "partition", "location", "table", "all"),
  day: fc.constantFrom(...DAYS.slice(0, 2)),
  isEarly: mostly(false, true, true),
});
const stories = fc
  .record({
    days: fc.tuple(...DAYS.map((_, index) => dayAt(index))),
    isOptedIn: mostly(true, true, false),
    asksForPurge: mostly(true, true, true, false),
    allowsPurge: mostly(true, true, true, false),
    isDotted: fc.boolean(),
    isBackfilled: mostly(false, true),
    floor: mostly(undefined, "7d", "60d"),
    keepNewest: mostly(undefined, "1", "2"),
    marker: mostly(undefined, "_SUCCESS"),
    mode: mostly(undefined, "ADD", "DROP"),
    otherTable: mostly(undefined, undefined, undefined, "inside", "around"),
    hold: fc.option(holds, { nil: undefined, freq: 2 }),
  })
  .filter(
    // A hold can make partitions that share a folder expire apart. The first date is then only the earliest possible.
    ({ days, hold }) => !hold || days.slice(1, 3).every(({ at }) => at !== 0),
  );

/** What few generated lakes have. */
const examples = [
  { isDotted: true, hold: { on: "partition", day: DAYS[0] } },
  {
    days: [
      { files: ["f"], at: 0 },
      { files: ["f"], at: 0 },
      { files: ["f"], at: 2 },
    ],
    isBackfilled: true,
  },
  { otherTable: "inside" },
];

const outcomes = [
  ...[
    "awaitsTimer",
    "noTimer",
    "awaitsReadyMarker",
    "modeAddsNothing",
    "registered",
    "awaitsPurge",
    "expiredAndKept",
  ].map((code) => `explain ${code}`),
  ...["held", "paused", "keptNewest", "keptData", "keptInUse", "unregisteredFolders"].map((code) => `verify ${code}`),
  "dropped",
  "expired",
  "purged",
  "purged at a second date",
  "purged after a release",
  "explain gives no date under a hold",
  "a hold matches through the format",
  "status has only held purges",
  "status finds no trouble",
  "status timerLate",
  "verify names MIN_RETENTION",
  "verify names discover.partitions=true",
  "verify passes",
  "verify fails",
  "doctor warns",
  "doctor is silent",
];

test("on generated lakes the five reports say what the jobs then do, from discovery to the last purge", async () => {
  await checkLakes(stories, checkStory, { runs: 24, outcomes, examples });
});
