import type { Command } from "commander";
import { InputError } from "../core/errors.js";
import { expirePartitions } from "../runtime/expire-partitions.js";
import { PERIOD } from "../table/properties.js";
import { runJob } from "./job-command.js";
import { databaseOption, single, tableArgument, withExamples, withJobOptions, yesOption } from "./options.js";
import type { Terminal } from "./terminal.js";

const NO_STATE_WARNING =
  "With no state location, this run cannot see which partitions have already expired, and so does not show their " +
  "purges. If retention runs here, pass --state.";

export function addExpire(program: Command, terminal: Terminal): void {
  const command = program
    .command("expire")
    .description("Drop the partitions that are past their retention period, and delete the data that is due.")
    .argument("[table]", "One table, as database.table. The default is every table with retention.", tableArgument)
    .addOption(databaseOption())
    .option("--force", "Override the mass-drop guard.")
    .option("--purge-kept", "Also schedule the deletion of expired data that was kept.")
    .option("--period <duration>", "With --dry-run, try this period, even on a table that has not opted in.", single)
    .option(
      "--timestamp <template>",
      "With --period, take each partition's age from its values, such as '${day}'.",
      single,
    )
    .addOption(yesOption())
    .action(async (table, { database, force, purgeKept, period, timestamp, ...options }) => {
      if (timestamp !== undefined && period === undefined) throw new InputError("--timestamp needs a --period to try.");
      if (period !== undefined && !options.dryRun) {
        throw new InputError(
          `--period only shows what would expire, so add --dry-run. To apply the period, set the table's ${PERIOD}.`,
        );
      }
      const payload = { table, database, force, purgeKept, period, timestamp };
      await runJob(terminal, options, {
        invoke: expirePartitions,
        payload,
        withoutState: NO_STATE_WARNING,
        deletes: true,
      });
    });
  withExamples(
    withJobOptions(command),
    "expire sales.orders --dry-run",
    "expire sales.orders --dry-run --period 90d --timestamp '${day}'",
    "expire sales.orders --yes --json",
  );
}
