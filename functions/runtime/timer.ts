import { together } from "../core/concurrency.js";
import { describeDuration, MINUTE, SECOND } from "../core/duration.js";
import { KnownError } from "../core/errors.js";
import { type Reason, textOf } from "../core/reason.js";
import type { Report } from "../core/report.js";
import { followHolds } from "../jobs/holds/follow.js";
import type { Run } from "../runner/run.js";
import { keepSettings, type SettingTexts } from "../state/deployed-settings.js";
import type { FunctionName } from "./grants.js";
import { type Invoke, startRun } from "./host.js";
import { isTimerEvent } from "./payload.js";
import { why } from "./reasons.js";
import { requireState, sharedSettings } from "./settings.js";

/**
 * Adds what a deployed timer does once a round, whatever tables it has: it keeps its settings for the command line,
 * and says whether deletions are paused. Neither can fail or delay the round's own work. `prepare` comes before that
 * work, and gives warnings.
 */
export function withTimerDuties(name: FunctionName, invoke: Invoke, prepare?: (run: Run) => Promise<Reason[]>): Invoke {
  return async (event, host) => {
    if (!isTimerEvent(event)) return invoke(event, host);
    const run = startRun(name, host);
    const began = host.clock.monotonic();
    const unprepared = (await prepare?.(run)) ?? [];
    const remainingMs = host.remainingMs && host.remainingMs - (host.clock.monotonic() - began);
    const [report, pause, unkept] = await together(
      invoke(event, { ...host, remainingMs }),
      describePause(run),
      keep(run, name, sharedSettings(host.env)),
    );
    const warnings = [
      ...(pause.warnings ?? []),
      ...unkept,
      ...unprepared.map((reason) => textOf(reason)),
      ...(report.warnings ?? []),
    ];
    const requests = { ...report.requests };
    for (const [operation, count] of Object.entries(run.aws.requests)) {
      requests[operation] = (requests[operation] ?? 0) + count;
    }
    return { ...report, ...pause, ...(warnings.length > 0 && { warnings }), requests };
  };
}

/** What a timer that deletes records first: where held tables keep their data, and which tables its role can see. */
export async function prepareToDelete(run: Run): Promise<Reason[]> {
  // The job meets and reports the same fault, if it needs the references.
  await run.references.keepViewFresh().catch((error) => error instanceof KnownError || Promise.reject(error));
  return followHolds(run);
}

async function describePause(run: Run): Promise<Pick<Report, "pausedSeconds" | "warnings">> {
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
