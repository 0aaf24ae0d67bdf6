import type { Command } from "commander";
import { InputError } from "../core/errors.js";
import { cleanScratch } from "../runtime/clean-scratch.js";
import { runJob } from "./job-command.js";
import { single, withExamples, withJobOptions, yesOption } from "./options.js";
import type { Terminal } from "./terminal.js";

const WITHOUT_STATE = "With no state location this run cannot check that the roots are clear of it. Pass --state.";

export function addScratchClean(scratch: Command, terminal: Terminal): void {
  const command = scratch
    .command("clean")
    .description("remove dead sessions and abandoned staging directories")
    .option("--root <location>", "only this one of TABLEKEEPER_SCRATCH_ROOTS", single)
    .option("--holder <name>", "only this holder's sessions", single)
    .option("--force", "the holder is dead: remove its unexpired sessions too")
    .option("--verbose", "list each skipped session with its reason")
    .addOption(yesOption())
    .action(async ({ root, holder, force, verbose, ...options }) => {
      if (force && holder === undefined) throw new InputError("--force needs a --holder that you know to be dead.");
      const call = { invoke: cleanScratch, payload: { root, holder, force, verbose }, withoutState: WITHOUT_STATE };
      await runJob(terminal, options, { ...call, deletes: true });
    });
  withExamples(
    withJobOptions(command),
    "scratch clean --dry-run --verbose",
    "scratch clean --holder etl-3 --force --yes",
  );
}
