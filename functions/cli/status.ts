import type { Command } from "commander";
import { counted } from "../core/amounts.js";
import { readDuration, roughly } from "../core/duration.js";
import { JOBS } from "../reports/select-tables.js";
import { DRY_RUN_DEPLOYMENT } from "../reports/status/reasons.js";
import { readStatus, type Status } from "../reports/status/status.js";
import type { TableStatus } from "../reports/status/table-status.js";
import { describeSettings } from "../reports/table-settings.js";
import { startRun } from "../runtime/host.js";
import { isGiven } from "../table/scope.js";
import { demandState } from "./connection.js";
import { holdLines } from "./holds-text.js";
import { inspect } from "./inspection.js";
import { single, withExamples, withLakeOptions } from "./options.js";
import { columns } from "./printable.js";
import { ownerOption, readScope, warnOfUnmet, withScope } from "./scope-option.js";
import { EXIT, type Terminal } from "./terminal.js";

export function addStatus(program: Command, terminal: Terminal): void {
  const command = withScope(program.command("status"), "every managed table")
    .addOption(ownerOption())
    .description("Show each managed table's settings, last runs and pending deletions, and the holds.")

    .option("--failing", "Show only the tables in trouble, and exit with 1 if there are any.")
    .option(
      "--stale-after <duration>",
      "How late a timer or a purge may be before that is trouble. The default is 3h.",
      single,
    )
    .action(async (typed, { database, owner, failing, staleAfter = "3h", ...options }) => {
      const request = { ...readScope(typed, database), owner, failing, staleAfterMs: readDuration(staleAfter) };
      const status = await inspect(
        terminal,
        options,
        (host) => {
          const run = startRun("discover-partitions", host, true);
          // Only the deployment's own DRY_RUN excuses missing runs. A DRY_RUN that is set only in this shell must not
          // hide that the timers have stopped.
          const isDryRunDeployment = run.settings.dryRun && host.parameters?.includes("DRY_RUN");
          return readStatus(run, demandState(run.settings.state), { ...request, isDryRunDeployment });
        },
        (read) => [
          ...statusLines(read, isGiven(request) || owner !== undefined),
          ...(read.deploymentIsDryRun ? [DRY_RUN_DEPLOYMENT] : []),
          ...heldLines(read),
        ],
      );
      if (status) warnOfUnmet(terminal, request.pattern);
      // A pattern that matches no table must fail `--failing`, or a typing mistake would pass for good health.
      const isMistyped = request.pattern?.included.every((it) => request.pattern?.unmet.has(it));
      if (failing && status && (status.totals.inTrouble || status.holdsError || isMistyped))
        terminal.exitCode = EXIT.failed;
    });
  withExamples(withLakeOptions(command), "status --failing", "status sales.orders --json");
}

function statusLines({ at, totals, tables }: Status, isScoped: boolean): string[] {
  if (totals.tables === 0)
    return [`No table ${isScoped ? "in this scope " : ""}is managed. To see what is set up, run: tablekeeper doctor`];
  const jobs = JOBS.filter((job) => job === "discover" || tables.some(({ lastRuns }) => lastRuns[job]));
  const isAttributed = tables.some(({ policyRule, owner }) => policyRule ?? owner);
  const [header = "", ...rows] = columns([
    [
      "TABLE",
      ...(isAttributed ? ["RULE", "OWNER"] : []),
      "SETTINGS",
      ...jobs.map((job) => job.toUpperCase()),
      "LEASE",
      "PENDING PURGES",
    ],
    ...tables.map((status) => [
      status.table,
      ...(isAttributed ? [status.policyRule ?? "-", status.owner ?? "-"] : []),
      status.skipped ? "skipped" : status.settings ? describeSettings(status.settings) : "?",
      ...jobs.map((job) => describeRun(status.lastRuns[job], at)),
      status.lease?.holder ?? "-",
      describePurges(status),
    ]),
  ]);
  const lines = tables.flatMap(({ skipped, trouble, purges }, index) => [
    rows[index] ?? "",
    ...[skipped, trouble.length === 0 && purges?.waiting?.reason, ...trouble.map((why) => `! ${why}`)].flatMap((why) =>
      why ? `    ${why}` : [],
    ),
  ]);
  const summary = `${counted(totals.tables, "table")}, ${totals.inTrouble || "none"} in trouble.`;
  return tables.length > 0 ? [header, ...lines, summary] : [summary];
}

function heldLines({ at, holds, pausedSince, holdsError }: Status): string[] {
  const paused =
    pausedSince && `! Every drop and deletion has been paused for ${ageOf(pausedSince, at)}, since ${pausedSince}.`;
  const lines = [...(holds.length > 0 ? holdLines(holds) : []), holdsError ? `! ${holdsError}` : paused];
  return holds.length > 0 || holdsError ? ["", ...lines.filter((line) => line !== undefined)] : [];
}

function ageOf(then: string, now: string): string {
  return roughly(Date.parse(now) - Date.parse(then));
}

function describeRun(run: TableStatus["lastRuns"]["discover"], now: string): string {
  return run ? `${run.outcome === "queued" ? "unfinished" : run.outcome} ${ageOf(run.at, now)} ago` : "-";
}

function describePurges({ purges }: TableStatus): string {
  if (!purges) return "?";
  const { pending, nextAt, halfDone } = purges;
  const parts = [
    pending && `${pending}${nextAt ? `, from ${nextAt}` : ""}`,
    halfDone && `${halfDone} half-done`,
    purges.held && "held",
    purges.waiting && "blocked",
  ];
  return parts.filter(Boolean).join("; ") || "-";
}
