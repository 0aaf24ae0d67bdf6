import { expect, test } from "vitest";
import { MUTANTS } from "./mutants.js";
import { describeFailure, patched, simulate } from "./simulator.js";
import { FAULTS } from "./world/network.js";

/** About twenty seconds' worth, on one core. */
const SEEDS = 260;

test(`${SEEDS} seeds, with every kind of fault and of change, break no promise`, { timeout: 300_000 }, async () => {
  const { seeds, failures, counts } = await simulate({ seeds: SEEDS });
  expect(failures.map(describeFailure)).toEqual([]);
  expect(seeds).toEqual(SEEDS);
  expect(Object.keys(counts.faults).sort()).toEqual(FAULTS.toSorted());
  for (const change of ["added", "dropped", "expired", "purged", "revived", "restored", "removed", "holds lifted"])
    expect(counts.changes[change], change).toBeGreaterThan(20);
  expect(counts.changes["erasures finished"]).toBeGreaterThan(20);
  for (const verdict of ["passed", "failed", "absence proved"])
    expect(counts.verify[verdict], verdict).toBeGreaterThan(20);
});

test("a seed tells the same story alone as it does after others", async () => {
  const [alone, last] = [await simulate({ from: 8, trace: true }), await simulate({ seeds: 8, trace: true })];
  expect(alone.lines.length).toBeGreaterThan(50);
  expect(last.lines.slice(-alone.lines.length)).toEqual(alone.lines);
});

test("every mutant's patch still fits the product", () => {
  for (const { guard, patches } of MUTANTS) expect.soft(() => patched(patches), guard).not.toThrow();
});
