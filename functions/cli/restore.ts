import type { Command } from "commander";
import { restorePartitions } from "../runtime/restore-partitions.js";
import { runJob } from "./job-command.js";
import { databaseOption, missingUnitWarnings, single, tableArgument, withExamples, withJobOptions } from "./options.js";
import { partitionOption } from "./partition-option.js";
import type { Terminal } from "./terminal.js";

export function addRestore(program: Command, terminal: Terminal): void {
  const command = program
    .command("restore")
    .description(
      "Bring back expired partitions, and cancel their deletion. To undo an erasure, name its values with " +
        "--partition.",
    )
    .argument("<table>", "The table, as database.table.", tableArgument)
    .addOption(databaseOption())
    .addOption(partitionOption())
    .option(
      "--since <when>",
      "Restore only the partitions that were dropped since an ISO time, or within a duration such as 2h.",
      single,
    )
    .option("--force", "Also restore partitions whose data is partly deleted.")
    .action(async (table, { database, partition, since, force, ...options }) => {
      if (!options.json && !options.log)
        terminal.tell(missingUnitWarnings("--since", since).map((it) => `warning: ${it}`));
      const payload = { table, database, partition, since, force };
      await runJob(terminal, options, { invoke: restorePartitions, payload });
    });
  withExamples(
    withJobOptions(command),
    "restore sales.orders --since 2h --dry-run",
    "restore sales.orders --partition dt=2026-12-01",
  );
}
