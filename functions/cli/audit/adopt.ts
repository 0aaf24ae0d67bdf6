import { type Command, Option } from "commander";
import { Aws } from "../../aws/aws.js";
import { counted } from "../../core/amounts.js";
import { InputError, OutOfTime } from "../../core/errors.js";
import { applyAdoptions, type PlannedAdoption, planAdoptions } from "../../jobs/adopt/adopt.js";
import { why } from "../../jobs/adopt/reasons.js";
import type { Host } from "../../runtime/host.js";
import { connected } from "../connection.js";
import { interruptibly } from "../interrupt.js";
import { dryRunOption, type JobOptions, single, withExamples, withLakeOptions, yesOption } from "../options.js";
import { WAS_DRY_RUN } from "../report-text.js";
import { readPattern, warnOfUnmet, withScope } from "../scope-option.js";
import { EXIT, type Terminal } from "../terminal.js";
import { adoptionLines, adoptionSql, adoptionSummary } from "./adopt-text.js";
import { readRetain, startLooking, tableProgress } from "./shared-options.js";

interface AdoptOptions extends JobOptions {
  database?: string;
  retain?: string;
  purge?: boolean;
  sql?: boolean;
}

export function addAdopt(program: Command, terminal: Terminal): void {
  const command: Command = withScope(program.command("adopt"))
    .description("Opt tables in, with the properties that the audit suggests.")

    .option("--retain <period>", "Expire partitions after this long, such as 90d.", single)
    .option("--purge", "Delete the data of the partitions that expire.")
    .addOption(new Option("--sql", "Print ALTER TABLE statements, and change nothing.").conflicts("json"))
    .addOption(dryRunOption())
    .addOption(yesOption())
    .action((typed: string | undefined, options: AdoptOptions) =>
      interruptibly(terminal, async (interrupt) => {
        if (typed === undefined && options.database === undefined)
          command.error("error: missing required argument 'pattern'");
        try {
          await connected(terminal, options, (host) => adopt(terminal, { ...host, interrupt }, typed, options));
        } catch (error) {
          if (!(error instanceof OutOfTime && interrupt.aborted)) throw error;
        }
        if (!interrupt.aborted) return;
        terminal.tell(["Interrupted. Run the same command again to finish."]);
        terminal.exitCode = interrupt.reason;
      }),
    );
  withExamples(
    withLakeOptions(command),
    "adopt 'sales.*' --dry-run",
    "adopt logs.clicks --retain 90d",
    "adopt 'sales.*' --sql",
  );
}

async function adopt(
  terminal: Terminal,
  host: Host & { interrupt: AbortSignal },
  typed: string | undefined,
  options: AdoptOptions,
): Promise<void> {
  const run = startLooking(host);
  const { catalogId, attempts } = run.settings;
  const retain = options.retain && readRetain(options.retain, run.settings);
  const pattern = readPattern(typed, options.database);
  const wishes = { retain, purge: options.purge, isNamedAlone: !/[*|]/.test(pattern.text) };
  const plans = await planAdoptions(run, pattern, wishes, tableProgress(terminal));
  if (plans.length === 0) throw new InputError(why.noMatch({ pattern: pattern.text, region: host.env.AWS_REGION }));
  warnOfUnmet(terminal, pattern);
  const dryRun = Boolean(options.dryRun || options.sql || run.settings.dryRun);
  const hasWork = !dryRun && plans.some(({ target }) => target);
  const mustAsk = hasWork && !options.yes;
  const agreed = !mustAsk || (await seekConsent(terminal, plans, host.interrupt));
  // `run` can only read, so the changes are made through a client of their own.
  if (hasWork && agreed)
    await applyAdoptions(run, new Aws({ send: host.sendAs([]), clock: host.clock, catalogId, attempts }), plans);

  const tables = plans.map(({ entry }) => entry);
  if (options.json) terminal.printJson({ dryRun, tables });
  else if (options.sql) {
    terminal.print(adoptionSql(plans));
    terminal.tell(adoptionLines(tables.filter(({ reason, warnings }) => reason ?? warnings)));
  } else if (agreed) {
    // A user who was asked has just read the whole plan, so only the failures are printed again.
    const shown = mustAsk ? tables.filter(({ outcome }) => outcome === "failed") : tables;
    terminal.print([...adoptionLines(shown), adoptionSummary(tables), ...(dryRun ? [WAS_DRY_RUN] : [])]);
  }
  if (!agreed) terminal.tell(["error: Not confirmed, so nothing was changed."]);
  if (!agreed || tables.some(({ outcome }) => outcome === "failed")) terminal.exitCode = EXIT.failed;
}

function seekConsent(terminal: Terminal, plans: PlannedAdoption[], interrupt: AbortSignal): Promise<boolean> {
  const tables = plans.map(({ entry }) => entry);
  terminal.tell([...adoptionLines(tables), adoptionSummary(tables), "Nothing has been changed yet."]);
  if (!terminal.canAsk) throw new InputError("There is no terminal to ask on. Pass --yes, --dry-run or --sql.");
  return terminal.confirm(
    `Change the properties of ${counted(plans.filter(({ target }) => target).length, "table")}?`,
    interrupt,
  );
}
