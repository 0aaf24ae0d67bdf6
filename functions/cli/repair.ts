import type { Command } from "commander";
import { InputError } from "../core/errors.js";
import { discoverPartitions } from "../runtime/discover-partitions.js";
import { runJob } from "./job-command.js";
import { databaseOption, tableArgument, withExamples, withJobOptions, yesOption } from "./options.js";
import { partitionOption } from "./partition-option.js";
import type { Terminal } from "./terminal.js";

const NO_STATE_WARNING =
  "With no state location this run cannot see which folders retention has expired. A real run needs one: pass --state.";

export function addRepair(program: Command, terminal: Terminal): void {
  const command = program
    .command("repair")
    .description("Give partitions their table's new location or columns. This adds, drops and deletes nothing.")
    .argument("<table>", "The table, as database.table.", tableArgument)
    .option("--relocate", "Point each partition at its folder under the table's location, if that folder has its data.")
    .option("--columns", "Give each partition the table's columns, if its files can be read with them.")
    .addOption(databaseOption())
    .addOption(partitionOption())
    .option("--force", "With --relocate, accept a new folder whose files differ from those in the old folder.")
    .addOption(yesOption())
    .action(async (table, { relocate, columns, database, partition, force, ...options }) => {
      if (!relocate && !columns) throw new InputError("Say what to repair: --relocate, --columns or both.");
      const payload = { table, database, partition, relocate, columns, force };
      await runJob(terminal, options, {
        invoke: discoverPartitions,
        payload,
        rewrites: true,
        withoutState: NO_STATE_WARNING,
      });
    });
  withExamples(
    withJobOptions(command),
    "repair sales.orders --relocate --dry-run",
    "repair sales.orders --columns --yes",
  );
}
