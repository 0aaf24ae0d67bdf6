import { type Command, Option } from "commander";
import { describeSize } from "../core/amounts.js";
import { quoted } from "../core/errors.js";
import { type History, readHistory } from "../reports/history/history.js";
import { startRun } from "../runtime/host.js";
import { readSince } from "../runtime/payload.js";
import { demandState } from "./connection.js";
import { inspect } from "./inspection.js";
import { single, warningsOfSeconds, withExamples, withLakeOptions } from "./options.js";
import { partitionOption, readPartitionOption } from "./partition-option.js";
import { columns, csvLines } from "./printable.js";
import { inWords } from "./report-text.js";
import { readScope, warnOfUnmet, withScope } from "./scope-option.js";
import { EXIT, type Terminal } from "./terminal.js";

const CSV_COLUMNS = [
  ...(["at", "action", "table", "values", "location", "objects", "bytes", "rule", "runId", "actor"] as const),
  ...(["hold", "scope", "source", "policyRule"] as const),
];

export function addHistory(program: Command, terminal: Terminal): void {
  const command = withScope(program.command("history"), "every table and scratch root")
    .description("list what expired, was erased, purged, restored or swept, and each change of a hold or of the policy")
    .addOption(partitionOption())
    .option("--since <time>", "from this time, such as 2026-12-01 or 7d (default: the beginning)", single)
    .option("--until <time>", "up to this time; a date means its start, in UTC (default: now)", single)
    .addOption(new Option("--csv", "print the entries as CSV").conflicts("json"))
    .action(async (typed, { since, until, csv, database, partition, ...options }) => {
      const request = {
        ...readScope(typed, database),
        partition: readPartitionOption(partition),
        since: since && readSince(since),
        until: until && readSince(until),
      };
      const history = await inspect(
        terminal,
        options,
        async (host) => {
          const run = startRun("discover-partitions", host, true);
          const read = await readHistory(run, demandState(run.settings.state), request);
          const unclear = [...warningsOfSeconds("--since", since), ...warningsOfSeconds("--until", until)];
          return { ...read, warnings: [...unclear, ...read.warnings] };
        },
        csv ? historyCsv : historyLines,
      );
      if (history && !options.json) terminal.tell(history.warnings.map((warning) => `warning: ${warning}`));
      if (history) warnOfUnmet(terminal, request.pattern);
      if (history?.complete === false) terminal.exitCode = EXIT.failed;
    });
  withExamples(
    withLakeOptions(command),
    "history --since 7d",
    "history sales.orders --since 2026-01-01 --until 2026-04-01 --csv",
  );
}

/** Values go as a JSON list, in which a spreadsheet leaves `01` and `2026-12-01` as they are. */
function historyCsv({ entries }: History): string[] {
  return csvLines(
    CSV_COLUMNS,
    entries.map((entry) => ({ ...entry, values: entry.values && JSON.stringify(entry.values) })),
  );
}

/** Each run's entries stand under a line that says who made them, and by which rule. */
function historyLines({ entries }: History): string[] {
  if (entries.length === 0) return ["Nothing is on record for this span."];
  const rows = columns(
    entries.map(({ at, action, table, location, objects, bytes, hold, scope }) => [
      `  ${at}`,
      inWords(action),
      hold ?? table ?? "-",
      [scope ?? location, objects !== undefined && `(${describeSize({ objects, bytes })})`].filter(Boolean).join("  "),
    ]),
  );
  const headings = entries.map(({ actor, runId, rule, policyRule, source }) => {
    const by = actor ? `${actor}, run ${runId}` : source === "hold" ? "By itself" : `From its ${source}, run unknown`;
    const named = policyRule && !rule?.includes(quoted(policyRule)) ? ` (policy rule: ${policyRule})` : "";
    return (rule ? `${by}: ${rule}` : by) + named;
  });
  return rows.flatMap((row, at) => (headings[at] === headings[at - 1] ? [row] : [headings[at] ?? "", row]));
}
