import { accessSync, constants, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { type Command, Option } from "commander";
import { InputError, messageOf, quoted } from "../../core/errors.js";
import { Prefix } from "../../core/prefix.js";
import { audit } from "../../reports/audit/audit.js";
import { demandDatabase } from "../../runner/catalog.js";
import { inspect, readNames } from "../inspection.js";
import { single, withExamples, withLakeOptions } from "../options.js";
import { ownerOption, readPattern, warnOfUnmet, withScope } from "../scope-option.js";
import type { Terminal } from "../terminal.js";
import { auditCsv } from "./audit-csv.js";
import { auditLines } from "./audit-text.js";
import { type Aims, aimsOf } from "./commands.js";
import { verdictOf } from "./figures.js";
import { auditPage } from "./page.js";
import { readRetain, startLooking, tableProgress } from "./shared-options.js";

export function addAudit(program: Command, terminal: Terminal): void {
  const command = withScope(program.command("audit"), "every table")
    .addOption(ownerOption())
    .description("Show what is wrong in each table, what the table needs, and what it costs. This changes nothing.")

    .option("--orphans <location>", "Also list the data under s3://bucket/prefix/ that belongs to no table.", single)
    .option("--retain <period>", "Show what would expire if every table had this period.", single)
    .addOption(new Option("--csv", "Print a CSV row for each table and orphan.").conflicts("json"))
    .option("--html <file>", "Also write the audit to this file, as one web page.", single)
    .option("--verbose", "Print every suggestion, and the cost of every database and owner.")
    .action(async (typed, { database, owner, orphans, retain, csv, html, verbose, ...options }) => {
      const request = { pattern: readPattern(typed, database), owner, orphans: orphans && Prefix.read(orphans) };
      if (html) demandWritable(html);
      let aims = undefined as Aims | undefined;
      const result = await inspect(
        terminal,
        options,
        async (host) => {
          const run = startLooking(host);
          aims = aimsOf(options, host.env, run.settings);
          if (database !== undefined) await demandDatabase(run, readNames(undefined, database).database as string);
          const period = retain && readRetain(retain, run.settings);
          return audit(run, { ...request, period, onProgress: tableProgress(terminal) });
        },
        (seen) => (csv ? auditCsv(seen) : auditLines(seen, { aim: (aims as Aims).here, owner, verbose })),
      );
      if (result && result.tables.length > 0) warnOfUnmet(terminal, request.pattern);
      if (result && csv && result.tables.length === 0) terminal.tell([`warning: ${verdictOf(result)}`]);
      else if (result && csv && !result.complete)
        terminal.tell(["warning: The audit is incomplete. The findings say why."]);
      if (!html) return;
      if (!result || !aims)
        return terminal.tell([`The audit was interrupted before any table, so ${html} was not written.`]);
      writeFileSync(html, auditPage(result, { aim: aims.anywhere, owner }));
      terminal.tell([`The page is in ${html}.`]);
    });
  withExamples(
    withLakeOptions(command),
    "audit --html audit.html",
    "audit 'sales.*' --retain 90d",
    "audit --orphans s3://lake/ --csv",
  );
}

/**
 * This is checked first, so that an hour's listing is not lost to a mistyped folder, and no other file is overwritten.
 */
function demandWritable(file: string): void {
  try {
    const existing = statSync(file, { throwIfNoEntry: false });
    if (existing?.isDirectory() || file.endsWith("/")) throw new Error("it is a folder");
    accessSync(existing ? file : dirname(resolve(file)), constants.W_OK);
    if (existing?.isFile() && existing.size > 0 && !/^\s*<!doctype html/i.test(readFileSync(file, "utf8")))
      throw new Error("it exists, and is not a web page");
  } catch (error) {
    throw new InputError(
      `--html ${quoted(file)} cannot be written (${messageOf(error)}). Name a new file in a folder that exists.`,
    );
  }
}
