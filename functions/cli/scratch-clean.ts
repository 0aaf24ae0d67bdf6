import type { Command } from "commander";
import { InputError } from "../core/errors.js";
import { cleanScratch } from "../runtime/clean-scratch.js";
import { runJob } from "./job-command.js";
import { single, withExamples, withJobOptions, yesOption } from "./options.js";
import type { Terminal } from "./terminal.js";

/** Shown after a dry run without a state location. A real run needs a state location. */
const NO_STATE_WARNING =
  "With no state location, this run cannot check that the scratch roots lie apart from the state. Pass --state.";

export function addScratchClean(scratch: Command, terminal: Terminal): void {
  const command = scratch
    .command("clean")
    .description("Remove dead sessions and abandoned staging directories.")
    .option("--root <location>", "Clean only this one of TABLEKEEPER_SCRATCH_ROOTS.", single)
    .option("--holder <name>", "Clean only the sessions of this holder.", single)
    .option(
      "--force",
      "With --holder, declare that holder dead, and remove its sessions even if their leases have not expired.",
    )
    .option("--verbose", "List each skipped session with its reason.")
    .addOption(yesOption())
    .action(async ({ root, holder, force, verbose, ...options }) => {
      if (force && holder === undefined) throw new InputError("--force needs a --holder that you know to be dead.");
      const call = { invoke: cleanScratch, payload: { root, holder, force, verbose }, withoutState: NO_STATE_WARNING };
      await runJob(terminal, options, { ...call, deletes: true });
    });
  withExamples(
    withJobOptions(command),
    "scratch clean --dry-run --verbose",
    "scratch clean --holder etl-3 --force --yes",
  );
}
