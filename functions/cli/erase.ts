import type { Command } from "commander";
import { InputError } from "../core/errors.js";
import type { Report } from "../core/report.js";
import { type AskedErasure, eraseInScope, readErasure } from "../runtime/erasure.js";
import { type Invoke, startRun } from "../runtime/host.js";
import { readPayload } from "../runtime/payload.js";
import type { PartitionFilter } from "../table/partition-filter.js";
import { commandFor } from "./advice.js";
import { runJob } from "./job-command.js";
import { databaseOption, sameDeployment, single, withExamples, withJobOptions, yesOption } from "./options.js";
import { partitionOption, readPartitionOption } from "./partition-option.js";
import { demandMet, readScope } from "./scope-option.js";
import type { Terminal } from "./terminal.js";

export function addErase(program: Command, terminal: Terminal): void {
  const command = program
    .command("erase")
    .description("Drop the partitions that have some values, and delete their data after the purge delay.")
    .argument("<pattern>", "One table as database.table, or a pattern with *, | and !.", single)
    .addOption(databaseOption())
    .addOption(partitionOption("The values to erase. Repeat the option for more keys."))
    .option("--reason <text>", "Why the data is erased, such as a ticket number. The history keeps this text.", single)
    .option("--force", "Override the mass-drop guard.")
    .addOption(yesOption())
    .action(async (typed, { database, partition, reason, force, ...options }) => {
      if (!partition) throw new InputError("An erasure needs the values to erase. Add --partition key=value.");
      if (!reason) throw new InputError("An erasure needs a reason, for the history. Add --reason.");
      const scope = readScope(typed, database);
      // The payload of expire-partitions names only one table. So that a pattern works too, the command calls the
      // erasure itself.
      const invoke: Invoke = (event, host) => {
        const payload = readPayload(event, ["erase", "partition", "reason", "force", "dryRun"]);
        const run = startRun("expire-partitions", host, payload.dryRun);
        return eraseInScope(run, scope, readErasure(payload) as AskedErasure, () =>
          demandMet(scope.pattern, "nothing was erased"),
        );
      };
      const payload = { erase: true, partition, reason, force };
      const report = await runJob(terminal, options, { invoke, runs: "expire-partitions", payload, deletes: true });
      if (!options.json)
        terminal.print(
          undoLines(report, database, readPartitionOption(partition)).map((line, at) =>
            at > 0 ? line + sameDeployment(options) : line,
          ),
        );
    });
  withExamples(
    withJobOptions(command),
    "erase 'pii.*' --partition customer=acme --reason 'Ticket 4711' --dry-run",
    "erase sales.orders --partition dt=2026-12-01 --reason 'Loaded twice'",
  );
}

function undoLines({ tables, dryRun }: Report, database: string | undefined, partition?: PartitionFilter): string[] {
  const undoable = dryRun ? [] : tables.filter(({ erased = 0, purged = 0 }) => erased > purged);
  const lines = undoable.map(({ table }) => {
    const payload = { database: database ?? table.split(".")[0], table, partition };
    return `  ${commandFor({ job: "restore", payload })}`;
  });
  return lines.length > 0 ? ["Until the data is deleted, you can cancel the erasure with:", ...lines] : [];
}
