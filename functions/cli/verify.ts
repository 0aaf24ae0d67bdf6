import type { Command } from "commander";
import { counted, describeSize } from "../core/amounts.js";
import { isAmbiguousDuration, readDuration } from "../core/duration.js";
import { InputError, quoted } from "../core/errors.js";
import { tidy } from "../core/typed-text.js";
import { verifyAbsence } from "../reports/verify/absence.js";
import type { CountedFinding, TableVerdict } from "../reports/verify/ledger.js";
import { isOnlyNamed, type Verification, verify } from "../reports/verify/verify.js";
import { type Host, startRun } from "../runtime/host.js";
import { demandState } from "./connection.js";
import { inspect } from "./inspection.js";
import { listingOnly } from "./listing-only.js";
import { single, withExamples, withLakeOptions } from "./options.js";
import { partitionOption, readPartitionOption } from "./partition-option.js";
import { attributionLines, demandMet, ownerOption, readScope, warnOfUnmet, withScope } from "./scope-option.js";
import { EXIT, type Terminal } from "./terminal.js";

/** The words for the two checks: that no data is past its period, and that no data has the values of `--partition`. */
const OF_AGE = { label: "OVERDUE", clear: "Nothing is overdue.", total: "with overdue data" };
const OF_VALUES = { label: "STILL THERE", clear: "Nothing is left.", total: "with data left" };
type Words = typeof OF_AGE;

export function addVerify(program: Command, terminal: Terminal): void {
  const command = withScope(program.command("verify"), "every table with a period or, with --partition, every table")
    .addOption(ownerOption())
    .description("Check in the bucket and the catalog that no data is left past its period, or with some values.")
    .addOption(partitionOption("Check that no data with these values is left, at any age.").conflicts("olderThan"))
    .option("--older-than <duration>", "Check against this period, such as 90d, in place of each table's own.", single)
    .action(async (typed, { olderThan, database, owner, partition: values, ...options }) => {
      const request = { ...readScope(typed, database), owner, olderThanMs: olderThan && readAge(olderThan) };
      const partition = readPartitionOption(values);
      const look = async (host: Host): Promise<Verification> => {
        const run = startRun("discover-partitions", listingOnly(host, "tablekeeper-verify"), true);
        if (!partition) return verify(run, request);
        const proof = await verifyAbsence(run, demandState(run.settings.state), request, partition);
        if (proof.passed) demandMet(request.pattern, "nothing is proved");
        return proof;
      };
      const words = partition ? OF_VALUES : OF_AGE;
      const verification = await inspect(terminal, options, look, (result) => verificationLines(result, words));
      if (verification) warnOfUnmet(terminal, request.pattern);
      if (verification?.passed === false) terminal.exitCode ||= EXIT.failed;
    });
  withExamples(
    withLakeOptions(command),
    "verify",
    "verify 'pii.*|!pii.countries' --older-than 30d --json",
    "verify 'pii.*' --partition customer=acme",
  );
}

function readAge(typed: string): number {
  const ms = readDuration(typed);
  if (ms > 0 && !isAmbiguousDuration(tidy(typed), ms)) return ms;
  throw new InputError(
    `${quoted(typed)} is not a clear period. Give a number above zero and its unit, such as 90d. The unit m ` +
      "means minutes.",
  );
}

function findingLines(
  { standing, count, objects, bytes, text, remedy, examples }: CountedFinding,
  words: Words,
): string[] {
  const size = objects === undefined ? "" : ` (${describeSize({ objects, bytes })})`;
  const label = { overdue: words.label, unchecked: "NOT CHECKED", excused: "excused" }[standing];
  const more = examples.length > 0 && count > examples.length ? ["and more"] : [];
  const details = [...examples, ...more, ...(remedy ? [remedy] : [])];
  const amount = examples.length > 0 ? ` ${count.toLocaleString("en-US")}${size}` : "";
  return [`  ${label}${amount}: ${text}`, ...details.map((detail) => `      ${detail}`)];
}

function tableLines(verdict: TableVerdict, words: Words): string[] {
  const { table, rule, findings, excused } = verdict;
  // `isOnlyNamed` means that the table had nothing to check, so the report must not call the table clear.
  const isClear = findings.length === 0 && !isOnlyNamed(verdict);
  return [
    rule ? `${table} (${rule})` : table,
    ...attributionLines(verdict).map((line) => `  ${line}`),
    ...(isClear ? [`  ${words.clear}`] : []),
    ...[...findings, ...excused].flatMap((finding) => findingLines(finding, words)),
  ];
}

function verificationLines({ at, passed, tables, warnings }: Verification, words: Words): string[] {
  const having = (name: "overdue" | "unchecked"): number => tables.filter((table) => table[name] > 0).length;
  const totals = `${having("overdue")} ${words.total}, ${having("unchecked")} not fully checked`;
  return [
    ...tables.flatMap((table) => tableLines(table, words)),
    ...warnings.map(({ text, remedy = "" }) => `warning: ${text} ${remedy}`.trimEnd()),
    `${passed ? "Passed" : "FAILED"} at ${at}: ${counted(tables.length, "table")}, ${totals}.`,
  ];
}
