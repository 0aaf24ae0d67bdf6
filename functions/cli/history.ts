import { type Command, Option } from "commander";
import { describeSize } from "../core/amounts.js";
import { chunks } from "../core/concurrency.js";
import { quoted } from "../core/errors.js";
import { type History, readHistory } from "../reports/history/history.js";
import type { TimelineEntry } from "../reports/history/timeline.js";
import { startRun } from "../runtime/host.js";
import { readSince } from "../runtime/payload.js";
import { demandState } from "./connection.js";
import { inspectAndPrint } from "./inspection.js";
import { missingUnitWarnings, single, withExamples, withLakeOptions } from "./options.js";
import { partitionOption, readPartitionOption } from "./partition-option.js";
import { columns, csvLines, printable } from "./printable.js";
import { inWords } from "./report-text.js";
import { readScope, warnOfUnmet, withScope } from "./scope-option.js";
import { EXIT, type Terminal } from "./terminal.js";

const CSV_COLUMNS = [
  ...(["at", "action", "table", "values", "location", "objects", "bytes", "rule", "runId", "actor"] as const),
  ...(["hold", "scope", "source", "policyRule"] as const),
];
/** The history is printed in pieces, so that the text of a long history is never in memory all at once. */
const ENTRIES_IN_A_PIECE = 128;

export function addHistory(program: Command, terminal: Terminal): void {
  const command = withScope(program.command("history"), "every table and scratch root")
    .description("List what was expired, erased, deleted or restored, and each change of a hold or of the policy.")
    .addOption(partitionOption())
    .option(
      "--since <time>",
      "Start at this time, such as 2026-12-01, or 7d for a week ago. The default is the beginning.",
      single,
    )
    .option("--until <time>", "End at this time. A date means its start, in UTC. The default is now.", single)
    .addOption(new Option("--csv", "Print the entries as CSV.").conflicts("json"))
    .action(async (typed, { since, until, csv, database, partition, ...options }) => {
      const request = {
        ...readScope(typed, database),
        partition: readPartitionOption(partition),
        since: since && readSince(since),
        until: until && readSince(until),
      };
      const piecesOf = options.json ? historyJson : csv ? historyCsv : historyText;
      const history = await inspectAndPrint(
        terminal,
        options,
        async (host) => {
          const run = startRun("discover-partitions", host, true);
          const read = await readHistory(run, demandState(run.settings.state), request);
          const unclear = [...missingUnitWarnings("--since", since), ...missingUnitWarnings("--until", until)];
          return { ...read, warnings: [...unclear, ...read.warnings] };
        },
        (read, interrupt) => terminal.printPieces(piecesOf(read), interrupt),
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

/** The same lines as `printJson` would give for the whole history. */
function* historyJson({ entries, ...rest }: History): Generator<string[]> {
  const linesOf = (value: object): string[] => JSON.stringify(value, undefined, 2).split("\n");
  // Each piece is held back until the next piece is known, because every piece but the last must end in a comma.
  let waiting: string[] | undefined;
  for (const some of chunks(entries, ENTRIES_IN_A_PIECE)) {
    yield waiting ? waiting.with(-1, `${waiting.at(-1)},`) : ["{", '  "entries": ['];
    // The slice keeps the entries' own lines, and cuts the two lines of brackets at each end.
    waiting = linesOf({ entries: some }).slice(2, -2);
  }
  yield waiting ? [...waiting, "  ],", ...linesOf(rest).slice(1)] : linesOf({ entries: [], ...rest });
}

/** Values go as a JSON list, in which a spreadsheet leaves `01` and `2026-12-01` as they are. */
function* historyCsv({ entries }: History): Generator<string[]> {
  yield csvLines(CSV_COLUMNS, []);
  for (const some of chunks(entries, ENTRIES_IN_A_PIECE)) {
    const rows = some.map((entry) => ({ ...entry, values: entry.values && JSON.stringify(entry.values) }));
    yield csvLines(CSV_COLUMNS, rows).slice(1);
  }
}

/** Each run's entries stand under a line that says who made them, and by which rule. */
function* historyText({ entries }: History): Generator<string[]> {
  const widest = widestCells(entries);
  if (widest.length === 0) yield ["Nothing is on record for this span."];
  let heading: string | undefined;
  for (const some of chunks(entries, ENTRIES_IN_A_PIECE)) {
    const rows = columns([widest, ...some.map(cellsOf)]).slice(1);
    const headings = [heading, ...some.map(headingOf)];
    yield rows.flatMap((row, at) => (headings[at + 1] === headings[at] ? [row] : [headings[at + 1] ?? "", row]));
    heading = headings.at(-1);
  }
}

/** A row that makes the columns of every piece as wide as those of the whole history. */
function widestCells(entries: Iterable<TimelineEntry>): string[] {
  const widest: string[] = [];
  for (const entry of entries)
    for (const [at, cell] of cellsOf(entry).map(printable).entries())
      if (cell.length >= (widest[at]?.length ?? 0)) widest[at] = cell;
  return widest;
}

function cellsOf({ at, action, table, location, objects, bytes, hold, scope }: TimelineEntry): string[] {
  return [
    `  ${at}`,
    inWords(action),
    hold ?? table ?? "-",
    [
      action === "moved" ? `from ${location}` : (scope ?? location),
      objects !== undefined && `(${describeSize({ objects, bytes })})`,
    ]
      .filter(Boolean)
      .join("  "),
  ];
}

function headingOf({ actor, runId, rule, policyRule, source }: TimelineEntry): string {
  // A hold that reached its end time was ended by no run.
  const by = actor
    ? `${actor}, run ${runId}`
    : source === "hold"
      ? "Without a run"
      : `Run unknown; taken from the ${source}`;
  const named = policyRule && !rule?.includes(quoted(policyRule)) ? ` (policy rule: ${policyRule})` : "";
  return (rule ? `${by}: ${rule}` : by) + named;
}
