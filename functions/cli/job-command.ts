import { counted } from "../core/amounts.js";
import { InputError } from "../core/errors.js";
import type { Log } from "../core/log.js";
import { textOf } from "../core/reason.js";
import { type Report, RunFailed } from "../core/report.js";
import { followHolds } from "../jobs/holds/follow.js";
import { cleanScratch } from "../runtime/clean-scratch.js";
import { discoverPartitions } from "../runtime/discover-partitions.js";
import { expirePartitions } from "../runtime/expire-partitions.js";
import type { FunctionName } from "../runtime/grants.js";
import type { Host, Invoke } from "../runtime/host.js";
import { startRun } from "../runtime/host.js";
import { FIELDS, NEED_TABLE, namedTable, readPayload } from "../runtime/payload.js";
import { restorePartitions } from "../runtime/restore-partitions.js";
import { readSettings } from "../runtime/settings.js";
import { flagOf } from "./advice.js";
import { connected, demandState } from "./connection.js";
import { interruptibly } from "./interrupt.js";
import type { JobOptions } from "./options.js";
import { diffLines, reportLines } from "./report-text.js";
import { EXIT, type Terminal } from "./terminal.js";

export interface JobCall {
  invoke: Invoke;
  /** The function whose settings to take, where `invoke` is not itself one of the functions. */
  runs?: FunctionName;
  payload: Record<string, unknown>;
  /** Whether the job can delete data, and so must be previewed and agreed to. */
  deletes?: boolean;
  /** Whether the job rewrites partitions, which must be agreed to as well. */
  rewrites?: boolean;
  /**
   * The warning for a dry run without a state location. If there is no such warning, even a dry run needs a state
   * location.
   */
  withoutState?: string;
}

/** The name of each function, by which a command finds the settings that the deployed function has saved. */
const FUNCTION_OF = new Map<Invoke, FunctionName>([
  [discoverPartitions, "discover-partitions"],
  [expirePartitions, "expire-partitions"],
  [cleanScratch, "clean-scratch"],
  [restorePartitions, "restore-partitions"],
]);

interface Ending {
  report: Report;
  /** Why the run failed as a whole: the one table that it named did not end `done`, or the user did not confirm. */
  failure?: string;
}

/** Runs one of the functions in this process, and prints its diff and its report. */
export function runJob(terminal: Terminal, options: JobOptions, call: JobCall): Promise<Report> {
  // Only a command that takes one table has the key `table`. Others, such as `scratch clean --force`, need none.
  for (const name of NEED_TABLE) {
    if ("table" in call.payload && call.payload.table === undefined && call.payload[name])
      throw new InputError(`${flagOf(name)} needs a table. Name one, as database.table.`);
  }
  // Misuse is reported at once, before the deployment is looked up.
  checkPayload(call.payload);
  return interruptibly(terminal, (interrupt) =>
    connected(
      terminal,
      options,
      async (connection) => {
        const host = { ...connection, interrupt };
        const settings = readSettings(host.env);
        const dryRun = options.dryRun || settings.dryRun;
        if (!dryRun || !call.withoutState) demandState(settings.state);
        const mustAsk = (call.deletes || call.rewrites) && !dryRun && !options.yes;
        const stopped = mustAsk ? await seekConsent(terminal, call, host) : undefined;
        // Following a hold records where its tables keep their data, so that the data stays held after a rename. Timers
        // do that, but a lake may have no timer. `unfollowed` has the warnings.
        const unfollowed =
          call.deletes && !dryRun && !stopped ? await followHolds(startRun("expire-partitions", host)) : [];
        const { report, failure } =
          stopped ?? (await settle(call, Boolean(options.dryRun), { ...host, log: logTo(terminal, options) }));
        if (unfollowed.length > 0)
          report.warnings = [...unfollowed.map((it) => textOf(it)), ...(report.warnings ?? [])];
        if (!settings.state && call.withoutState) report.warnings = [...(report.warnings ?? []), call.withoutState];

        if (options.json) terminal.printJson(report);
        else if (!stopped) terminal.print(reportLines(report));
        const { failed = 0, refused = 0 } = report.totals;
        if (interrupt.aborted && (stopped || !report.complete)) {
          terminal.tell(["Interrupted. Run the same command again to finish."]);
          terminal.exitCode = interrupt.reason;
        } else if (failure || failed + refused > 0 || !report.complete) {
          const why =
            failure ??
            (failed + refused > 0
              ? `Some of the work was not done: ${failed} failed, and ${refused} refused.`
              : "The run is not finished. Run the command again.");
          // A script's log needs the cause on stderr. A person has just read it in the table.
          if (stopped || options.json || !terminal.process.stdout.isTTY) terminal.tell([`error: ${why}`]);
          terminal.exitCode = EXIT.failed;
        }
        return stopped ? { ...report, dryRun: true } : report;
      },
      { runs: call.runs ?? FUNCTION_OF.get(call.invoke) },
    ),
  );
}

/** Leaves out the options that were not given. */
export function givenFields(payload: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(Object.entries(payload).filter(([, value]) => value !== undefined));
}

export function checkPayload(payload: Record<string, unknown>): void {
  const read = readPayload(givenFields(payload), Object.keys(FIELDS) as (keyof typeof FIELDS)[]);
  if (read.table !== undefined) namedTable(read);
}

/** Invokes the job. A failed run still has a report, so the failure is returned with that report and not thrown. */
export async function settle({ invoke, payload }: JobCall, dryRun: boolean, host: Host): Promise<Ending> {
  try {
    return { report: await invoke(givenFields({ ...payload, dryRun }), host) };
  } catch (error) {
    if (!(error instanceof RunFailed)) throw error;
    return { report: error.report, failure: error.message };
  }
}

/** A report has only the first few changes, so the full list of changes is printed from the log. */
function logTo(terminal: Terminal, { json, log }: JobOptions): Log {
  return (level, message, fields) => {
    if (json || log) terminal.tell([JSON.stringify({ level, message, ...fields })]);
    else if (typeof fields.stack === "string") terminal.tell(fields.stack.split("\n"));
    if (!json) terminal.print(diffLines(fields));
  };
}

/**
 * Makes a dry run, and asks before anything that cannot be undone. Returns the dry run's result if the real run must
 * not start.
 */
async function seekConsent(
  terminal: Terminal,
  call: JobCall,
  host: Host & { interrupt: AbortSignal },
): Promise<Ending | undefined> {
  const preview = await settle(call, true, host);
  const { report } = preview;
  const { purged = 0, purgesScheduled = 0, purgesCancelled = 0, removed = 0, totals } = report;
  if (host.interrupt.aborted || (preview.failure && totals.failed)) return preview;
  // What a failed table would lose is unknown, which is not the same as nothing.
  const deletes = purged + purgesScheduled + removed > 0 || Boolean(totals.failed);
  const rewritten = (report.moved ?? 0) + (report.updated ?? 0);
  if (!deletes && purgesCancelled + rewritten === 0) return undefined;
  const effect = deletes ? "delete data" : rewritten > 0 ? "change partitions" : "cancel purges for good";

  const examples = [...report.tables, ...(report.roots ?? [])].flatMap((entry) =>
    (entry.changes ?? []).flatMap((change) => diffLines({ ...entry, ...change })),
  );
  const changes = (report.expired ?? 0) + (report.erased ?? 0) + purged + purgesCancelled + removed + rewritten;
  const more = changes > examples.length ? [`… and more. --dry-run lists all ${counted(changes, "change")}.`] : [];
  const lines = [...examples, ...more, ...reportLines({ ...report, dryRun: false })];
  terminal.tell(["This is what the run would do:", ...lines, "Nothing has been changed yet."]);
  if (!terminal.canAsk) {
    throw new InputError(`This run may ${effect}, and there is no terminal to ask on. Pass --yes, or --dry-run.`);
  }
  if (await terminal.confirm(`Go ahead, and ${effect}?`, host.interrupt)) return undefined;
  return { report, failure: "Not confirmed, so nothing was changed." };
}
