import { together } from "../core/concurrency.js";
import { DAY, describeDuration, MINUTE, SECOND } from "../core/duration.js";
import { KnownError, OutOfTime } from "../core/errors.js";
import { type Reason, textOf } from "../core/reason.js";
import type { Report } from "../core/report.js";
import { followHolds } from "../jobs/holds/follow.js";
import { readStatus } from "../reports/status/status.js";
import type { Run } from "../runner/run.js";
import { keepSettings, type SettingTexts } from "../state/deployed-settings.js";
import type { FunctionName } from "./grants.js";
import { type Invoke, startRun } from "./host.js";
import { isTimerEvent } from "./payload.js";
import { why } from "./reasons.js";
import { requireState, sharedSettings } from "./settings.js";

type Addition = Pick<Report, "pausedSeconds" | "tablesInTrouble" | "lateTables" | "warnings">;

interface Duties {
  /** Comes before the round's work, and gives warnings. */
  prepare?(run: Run): Promise<Reason[]>;
  /** Comes after the round's work, in the time that is left. */
  conclude?(run: Run): Promise<Addition>;
}

/**
 * Adds what a deployed timer does once in each round: it saves its settings for the command line, and reports whether
 * deletions are paused. Neither can fail or delay the round's own work.
 */
export function withTimerDuties(name: FunctionName, invoke: Invoke, { prepare, conclude }: Duties = {}): Invoke {
  return async (event, host) => {
    if (!isTimerEvent(event)) return invoke(event, host);
    const run = startRun(name, host);
    const began = host.clock.monotonic();
    const unprepared = (await prepare?.(run)) ?? [];
    const remainingMs = host.remainingMs && host.remainingMs - (host.clock.monotonic() - began);
    const [report, pause, unkept] = await together(
      invoke(event, { ...host, remainingMs, policies: run.policies }),
      describePause(run),
      keep(run, name, sharedSettings(host.env)),
    );
    const conclusion = await conclude?.(run);
    const warnings = [
      ...(pause.warnings ?? []),
      ...unkept,
      ...unprepared.map((reason) => textOf(reason)),
      ...(conclusion?.warnings ?? []),
      ...(report.warnings ?? []),
    ];
    const requests = { ...report.requests };
    for (const [operation, count] of Object.entries(run.aws.requests)) {
      requests[operation] = (requests[operation] ?? 0) + count;
    }
    return { ...report, ...pause, ...conclusion, warnings: warnings.length > 0 ? warnings : undefined, requests };
  };
}

/** Before a timer deletes, it records which tables its role can see, and where held tables keep their data. */
export async function prepareToDelete(run: Run): Promise<Reason[]> {
  // A failure is ignored here. If the job needs the references, it meets the same failure and reports it.
  await run.references.keepViewFresh().catch((error) => error instanceof KnownError || Promise.reject(error));
  return followHolds(run);
}

/**
 * Counts the tables in trouble. A table's last run counts as stale only after a week. This function does not know the
 * timers' schedules, which may leave six days between runs, and a timer that has stopped has an alarm of its own.
 */
export async function countTrouble(run: Run): Promise<Addition> {
  const expectations = { staleAfterMs: 7 * DAY, isDryRunDeployment: run.dryRun, excusesNewTables: true };
  try {
    const { tables, holdsError } = await readStatus(run, requireState(run.settings), {
      ...expectations,
      failing: true,
    });
    // A late table has an alarm of its own, which goes to those who run the feeds.
    const names = tables
      .filter(({ troubleCodes }) => troubleCodes.some((code) => code !== "late"))
      .map(({ table }) => table);
    const late = tables.filter((status) => status.late).map(({ table }) => table);
    const warnings = [
      ...(names.length > 0 ? [textOf(why.tablesInTrouble(names))] : []),
      ...(late.length > 0 ? [textOf(why.lateTables(late))] : []),
      ...(holdsError ? [holdsError] : []),
    ];
    return { tablesInTrouble: names.length + (holdsError ? 1 : 0), lateTables: late.length, warnings };
  } catch (error) {
    // An unknown count must not be published as zero. Running out of time has alarms of its own.
    return {
      tablesInTrouble: error instanceof OutOfTime ? undefined : 1,
      warnings: [textOf(why.troubleUnknown(error))],
    };
  }
}

async function describePause(run: Run): Promise<Addition> {
  try {
    const pause = await run.holds.pause();
    if (!pause) return {};
    const lasted = describeDuration(Math.max(1, Math.floor(pause.lastedMs / MINUTE)) * MINUTE);
    const warning = `Nothing has been dropped or deleted for ${lasted}. ${textOf(pause.reason)}`;
    return { pausedSeconds: Math.floor(pause.lastedMs / SECOND), warnings: [warning] };
  } catch (error) {
    return { warnings: [textOf(why.pauseUnknown(error))] };
  }
}

async function keep(run: Run, name: FunctionName, settings: SettingTexts): Promise<string[]> {
  try {
    if (!run.dryRun) await keepSettings(run.aws, requireState(run.settings), name, settings);
    return [];
  } catch (error) {
    return [textOf(why.settingsNotKept(error))];
  }
}
