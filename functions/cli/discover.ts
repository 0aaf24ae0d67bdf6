import type { Command } from "commander";
import { readDurationWithUnit } from "../core/duration.js";
import { InputError } from "../core/errors.js";
import { discoverPartitions } from "../runtime/discover-partitions.js";
import { runJob } from "./job-command.js";
import { databaseOption, single, tableArgument, withExamples, withJobOptions } from "./options.js";
import { partitionOption } from "./partition-option.js";
import type { Terminal } from "./terminal.js";
import { waitingUpTo } from "./wait.js";

const NO_STATE_WARNING =
  "With no state location, this run cannot see which partitions have expired, and shows them as partitions to " +
  "add. If retention runs here, pass --state.";

export function addDiscover(program: Command, terminal: Terminal): void {
  const command = program
    .command("discover")
    .description("Add the partitions that have files, and drop those that have none.")
    .argument("[table]", "One table, as database.table. The default is every table that has opted in.", tableArgument)
    .addOption(databaseOption())
    .addOption(partitionOption())
    .option(
      "--mode <mode>",
      "ADD, DROP or SYNC. The default is the table's own mode, or ADD if the table has not opted in.",
      single,
    )
    .option("--require", "Fail unless a matching partition is in the catalog afterwards, and is ready to be read.")
    .option("--wait <duration>", "Like --require, but keep checking for this long before failing, such as 2h.", single)
    .option("--force", "Override the mass-drop guard.")
    .action(async (table, { database, partition, mode, require, wait, force, ...options }) => {
      if (wait && table === undefined) throw new InputError("--wait needs a table. Name one, as database.table.");
      const payload = { table, database, partition, mode, require: wait ? true : require, force };
      const onWait = (message: string): void =>
        terminal.tell([options.json || options.log ? JSON.stringify({ level: "info", message }) : message]);
      const invoke = wait ? waitingUpTo(readDurationWithUnit(wait), discoverPartitions, onWait) : discoverPartitions;
      await runJob(terminal, options, { invoke, runs: "discover-partitions", payload, withoutState: NO_STATE_WARNING });
    });
  withExamples(
    withJobOptions(command),
    "discover sales.orders --dry-run",
    "discover sales.orders --partition year=2026 --partition month=12",
    "discover sales.orders --partition dt=2026-12-01 --require --wait 2h",
    "discover --database sales --state s3://my-state/tablekeeper/",
  );
}
