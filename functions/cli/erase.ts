import type { Command } from "commander";
import { InputError, quoted } from "../core/errors.js";
import { type AskedErasure, eraseInScope, readErasure } from "../runtime/erasure.js";
import { type Invoke, startRun } from "../runtime/host.js";
import { readPayload } from "../runtime/payload.js";
import { runJob } from "./job-command.js";
import { databaseOption, single, withExamples, withJobOptions, yesOption } from "./options.js";
import { partitionOption } from "./partition-option.js";
import { readScope, type WatchedPattern } from "./scope-option.js";
import type { Terminal } from "./terminal.js";

export function addErase(program: Command, terminal: Terminal): void {
  const command = program
    .command("erase")
    .description("drop the partitions that have some values, and delete their data after the purge delay")
    .argument("<pattern>", "database.table, or a pattern with *, | and !", single)
    .addOption(databaseOption())
    .addOption(partitionOption("the values to erase; repeat it for more keys"))
    .option("--reason <text>", "why, such as a ticket number; the history keeps it", single)
    .option("--force", "override the mass-drop guard")
    .addOption(yesOption())
    .action(async (typed, { database, partition, reason, force, ...options }) => {
      if (!partition) throw new InputError("An erasure needs the values to erase. Add --partition key=value.");
      if (!reason) throw new InputError("An erasure needs a reason, for the history. Add --reason.");
      const scope = readScope(typed, database);
      const invoke: Invoke = (event, host) => {
        const payload = readPayload(event, ["erase", "partition", "reason", "force", "dryRun"]);
        const run = startRun("expire-partitions", host, payload.dryRun);
        return eraseInScope(run, scope, readErasure(payload) as AskedErasure, () => demandMet(scope.pattern));
      };
      const payload = { erase: true, partition, reason, force };
      await runJob(terminal, options, { invoke, runs: "expire-partitions", payload, deletes: true });
    });
  withExamples(
    withJobOptions(command),
    "erase 'pii.*' --partition customer=acme --reason 'Ticket 4711' --dry-run",
    "erase sales.orders --partition dt=2026-12-01 --reason 'Loaded twice'",
  );
}

/** Elsewhere this is a warning. Here a mistyped exclusion would erase the table that it was meant to protect. */
function demandMet(pattern: WatchedPattern | undefined): void {
  const [unmet] = pattern?.unmet ?? [];
  if (unmet !== undefined)
    throw new InputError(
      `${quoted(unmet)} matches no table, so nothing was erased. Check its spelling and the region.`,
    );
}
