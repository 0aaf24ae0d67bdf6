import fc from "fast-check";
import { expect } from "vitest";
import { openCommand } from "../cli/command.js";

export async function openQuickLake(settings = {}) {
  const lake = await openCommand(settings);
  lake.skipHttp();
  return lake;
}

/**
 * Checks generated lakes, and then that `check` has seen each of `outcomes`, so that no comparison is vacuous. The seed
 * is fixed for that reason. AGREEMENT_SEED and AGREEMENT_RUNS try other lakes, and more.
 */
export async function checkLakes(lakes, check, { runs, outcomes, examples = [] }) {
  const seen = new Set();
  const { AGREEMENT_SEED = 1, AGREEMENT_RUNS = runs } = process.env;
  const see = (outcome, isSo = true) => isSo && seen.add(outcome);
  await fc.assert(
    fc.asyncProperty(lakes, (lake) => check(lake, see)),
    {
      seed: Number(AGREEMENT_SEED),
      numRuns: Number(AGREEMENT_RUNS),
      examples: examples.map((lake) => [lake]),
      // Left to itself, fast-check favours lakes with next to nothing in them.
      unbiased: true,
    },
  );
  expect(outcomes.filter((outcome) => !seen.has(outcome))).toEqual([]);
}
