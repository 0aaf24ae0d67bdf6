import type { Command } from "commander";
import { InputError } from "../core/errors.js";
import { discoverPartitions } from "../runtime/discover-partitions.js";
import { runJob } from "./job-command.js";
import { databaseOption, tableArgument, withExamples, withJobOptions } from "./options.js";
import { partitionOption } from "./partition-option.js";
import type { Terminal } from "./terminal.js";

const WITHOUT_STATE =
  "With no state location this run cannot see which folders retention has expired. A real run needs one: pass --state.";

export function addRepair(program: Command, terminal: Terminal): void {
  const command = program
    .command("repair")
    .description("give partitions their table's new location or columns; deletes nothing")
    .argument("<table>", "database.table", tableArgument)
    .option("--relocate", "point each partition at its folder under the table's location, if that holds its data")
    .option("--columns", "give each partition the table's columns, if its files can be read with them")
    .addOption(databaseOption())
    .addOption(partitionOption())
    .option("--force", "with --relocate: take a new folder whose files differ from the old one's")
    .option("-y, --yes", "change the partitions without asking")
    .action(async (table, { relocate, columns, database, partition, force, ...options }) => {
      if (!relocate && !columns) throw new InputError("Say what to repair: --relocate, --columns or both.");
      const payload = { table, database, partition, relocate, columns, force };
      await runJob(terminal, options, {
        invoke: discoverPartitions,
        payload,
        rewrites: true,
        withoutState: WITHOUT_STATE,
      });
    });
  withExamples(
    withJobOptions(command),
    "repair sales.orders --relocate --dry-run",
    "repair sales.orders --columns --yes",
  );
}
