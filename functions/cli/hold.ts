import { type Command, Option } from "commander";
import { SECOND } from "../core/duration.js";
import { InputError } from "../core/errors.js";
import type { Report } from "../core/report.js";
import { HOLD_BOUND_MS } from "../holds/holds.js";
import { holdDeletions } from "../runtime/hold-deletions.js";
import type { Host } from "../runtime/host.js";
import { readSettings } from "../runtime/settings.js";
import { connected, demandState } from "./connection.js";
import { lifecycleWarnings } from "./hold-risks.js";
import { holdLines, scopeOf } from "./holds-text.js";
import { checkPayload, givenFields } from "./job-command.js";
import {
  dryRunOption,
  type JobOptions,
  sameDeployment,
  single,
  tableArgument,
  withExamples,
  withLakeOptions,
} from "./options.js";
import { partitionOption } from "./partition-option.js";
import { shellWord } from "./printable.js";
import { WAS_DRY_RUN } from "./report-text.js";
import { EXIT, type Terminal } from "./terminal.js";

const NEEDS_REASON = "A hold needs a reason, for whoever later has to decide on releasing it. Add --reason.";

export function withHoldOptions(command: Command): Command {
  return withLakeOptions(command.addOption(dryRunOption()));
}

const reasonOption = (): Option =>
  new Option("--reason <text>", "Why the hold is needed, such as a case number. This is required.").argParser(single);
const untilOption = (): Option =>
  new Option("--until <when>", "When the hold ends by itself: an ISO time, or a duration from now.").argParser(single);

export function addHold(program: Command, terminal: Terminal): void {
  const command = program
    .command("hold")
    .description(
      "Forbid every drop and deletion in a table, a database or a location. With no arguments, list the holds.",
    )
    .argument("[table]", "The table to hold, as database.table.", tableArgument)
    .option("--database <name>", "Hold every table of this database.", single)
    .addOption(partitionOption())
    .option("--location <prefix>", "Hold whatever is stored under s3://bucket/prefix/.", single)
    .addOption(reasonOption())
    .addOption(untilOption())
    .action((table, { database, partition, location, reason, until, ...options }) => {
      if (table?.includes("://")) throw new InputError(`That is a location. Write --location ${shellWord(table)}.`);
      if (table?.trim() && !table.includes(".") && database === undefined)
        throw new InputError(
          `Write a table as database.name. For a whole database, write --database ${shellWord(table)}.`,
        );
      if (partition && table === undefined)
        throw new InputError("--partition needs a table. Name one, as database.table.");
      if ((table ?? database ?? location) !== undefined) {
        return place(terminal, options, { table, database, partition, location, reason, until });
      }
      if (reason === undefined && until === undefined) return list(terminal, options);
      throw new InputError("Name a table, a --database or a --location. To hold everything, use tablekeeper pause.");
    });
  withExamples(
    withHoldOptions(command),
    "hold sales.orders --partition year=2024 --reason 'Case 4711'",
    "hold --location s3://lake/exports/ --reason 'Audit' --until 2027-06-30",
    "hold --json",
  );
}

export function addPause(program: Command, terminal: Terminal): void {
  const command = program
    .command("pause")
    .description("Stop every drop and deletion, everywhere.")
    .showHelpAfterError(
      "A pause applies to everything. To protect one table, use tablekeeper hold. Add --help for examples.",
    )
    .addOption(reasonOption())
    .addOption(untilOption())
    .action(({ reason, until, ...options }) => place(terminal, options, { all: true, reason, until }));
  withExamples(withHoldOptions(command), "pause --stage prod --reason 'Orders are missing'");
}

/** Runs hold-deletions in this process. */
export function askHolds(host: Host, payload: Record<string, unknown>): Promise<Report> {
  demandState(readSettings(host.env).state);
  return holdDeletions(givenFields(payload), host);
}

export function printHolds(terminal: Terminal, { json, dryRun }: JobOptions, report: Report, lines: string[]): void {
  const warnings = (report.warnings ?? []).map((warning) => `warning: ${warning}`);
  if (json) terminal.printJson(report);
  else terminal.print([...lines, ...warnings, ...(report.dryRun ? [WAS_DRY_RUN] : [])]);
  // If DRY_RUN kept the hold from being placed, the command fails, so that nobody believes the data is held.
  if (report.dryRun && !dryRun) terminal.exitCode = EXIT.failed;
}

async function place(terminal: Terminal, options: JobOptions, payload: Record<string, unknown>): Promise<void> {
  if (payload.reason === undefined) throw new InputError(NEEDS_REASON);
  checkPayload(payload);
  const ask = async (host: Host): Promise<void> => {
    const placed = await askHolds(host, { ...payload, dryRun: options.dryRun });
    const [hold] = placed.holds ?? [];
    const risks = hold && !hold.all ? await lifecycleWarnings(host, hold) : [];
    const report = risks.length > 0 ? { ...placed, warnings: [...(placed.warnings ?? []), ...risks] } : placed;
    printPlaced(terminal, options, report);
  };
  await connected(terminal, options, ask, { runs: "hold-deletions", isPause: payload.all === true });
}

function printPlaced(terminal: Terminal, options: JobOptions, report: Report): void {
  const lines = (report.holds ?? []).flatMap((hold) => {
    const what = `${scopeOf(hold)}${hold.until ? ` until ${hold.until}` : ""}`;
    if (report.dryRun) return [`This would hold ${what}.`];
    return [
      `${hold.all ? "Paused" : "Held"}: the hold ${hold.id} stops drops and deletions for ${what}.`,
      `New runs obey the hold now. Runs that have already started obey it within ${HOLD_BOUND_MS / SECOND} ` +
        `seconds, by ${hold.effectiveAt}.`,
      `To end it, run: tablekeeper ${hold.all ? "resume" : `release ${hold.id}`}${sameDeployment(options)}`,
    ];
  });
  printHolds(terminal, options, report, lines);
}

async function list(terminal: Terminal, options: JobOptions): Promise<void> {
  const report = await connected(terminal, options, (host) => askHolds(host, {}), { runs: "hold-deletions" });
  const lines = report.holds?.length ? holdLines(report.holds) : ["No hold is in force."];
  // A listing changes nothing, so under DRY_RUN it must not fail or call itself a dry run.
  printHolds(terminal, options, { ...report, dryRun: false }, lines);
}
