import { InputError } from "../core/errors.js";
import type { Report } from "../core/report.js";
import { sqsMessages } from "../jobs/events/event-shapes.js";
import { scratchJob } from "../jobs/scratch/scratch-job.js";
import { runInline } from "./dispatch.js";
import { runDue, runQueued } from "./fan-out.js";
import { type Invoke, startRun, triggerOf } from "./host.js";
import { readPayload } from "./payload.js";
import { prepareToDelete, withTimerDuties } from "./timer.js";

export const cleanScratch: Invoke = async (event, host) => {
  const messages = sqsMessages(event);
  const payload = readPayload(messages ? {} : event, ["root", "holder", "force", "dryRun", "verbose"]);
  const { root, holder, force, verbose } = payload;
  if (force && holder === undefined)
    throw new InputError('force needs the name of a holder that you know to be dead. Add "holder".');
  const run = startRun("clean-scratch", host, payload.dryRun, triggerOf(event));
  const job = scratchJob(payload);
  if (messages) return withSessions(await runQueued(run, job, messages));
  // A caller who passes `root`, `holder` or `verbose` is waiting for the report, so such a run is not queued.
  return withSessions(
    await (root || holder !== undefined || verbose ? runInline : runDue)(run, job, [root?.uri, holder]),
  );
};

/**
 * Gives the report the cleaner's form. `sessions` counts what happened under the scratch roots. The top-level `inUse`
 * and `skipped` are left out, since they would mix sessions with the tables' staging directories.
 */
function withSessions({ inUse: _inUse, skipped: _skipped, removed, ...report }: Report): Report {
  const { sessions = { inUse: 0, skipped: 0, removed: 0 } } = report;
  return { objects: 0, bytes: 0, ...report, removed: removed ?? 0, sessions };
}

/** The function as it is deployed. */
export const deployedCleaner = withTimerDuties("clean-scratch", cleanScratch, { prepare: prepareToDelete });
