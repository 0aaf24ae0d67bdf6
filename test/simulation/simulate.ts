import { Command, InvalidArgumentError } from "commander";
import { inParallel } from "../../functions/core/concurrency.js";
import { catchMutant, MOST_SEEDS, MUTANTS } from "./mutants.js";
import { describeFailure, simulate } from "./simulator.js";

function whole(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Give a whole number from 1 to 999999999.");
  return Number(text);
}

const options = new Command("npm run simulate --")
  .description("Runs the real jobs through seeded stories of faults, on a virtual clock.")
  .option("--seeds <count>", "how many seeds to run", whole, 1000)
  .option("--from <seed>", "the first seed", whole, 1)
  .option("--jobs <count>", "how many threads to use", whole, 1)
  .option("--replay <seed>", "run one seed and print every step", whole)
  .option("--mutants", "take out the guards one at a time, and see that each is missed")
  .parse()
  .opts();

async function runSeeds({ replay, ...range }): Promise<boolean> {
  const began = performance.now();
  const onSeed = ({ seed, violation, lines = [] }) => {
    for (const line of lines) console.log(line);
    if (violation) console.log(describeFailure({ seed, ...violation }));
  };
  const { seeds, failures, counts } = await simulate({ ...(replay ? { from: replay, trace: true } : range), onSeed });
  for (const [group, figures] of replay ? [] : Object.entries(counts)) {
    const sorted = Object.entries(figures).sort(([, a], [, b]) => b - a);
    console.log(`${group}: ${sorted.map(([name, count]) => `${name} ${count.toLocaleString("en")}`).join("; ")}`);
  }
  console.log(`${failures.length} of ${seeds} seeds failed, in ${((performance.now() - began) / 1000).toFixed(1)} s.`);
  return failures.length === 0;
}

async function runMutants({ jobs }): Promise<boolean> {
  let caught = 0;
  await inParallel(MUTANTS, jobs, async (mutant) => {
    const failure = await catchMutant(mutant);
    if (failure) caught++;
    const verdict = failure ? `seed ${failure.seed} breaks "${failure.promise}"` : `NOT CAUGHT in ${MOST_SEEDS} seeds`;
    console.log(`Without the ${mutant.guard}: ${verdict}.`);
  });
  console.log(`${caught} of ${MUTANTS.length} mutants were caught.`);
  return caught === MUTANTS.length;
}

process.exitCode = (await (options.mutants ? runMutants(options) : runSeeds(options))) ? 0 : 1;
