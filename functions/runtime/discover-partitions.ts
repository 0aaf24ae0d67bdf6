import { InputError } from "../core/errors.js";
import { discoveryJob } from "../jobs/discovery/discovery-job.js";
import { repairTable } from "../jobs/discovery/repair.js";
import { sqsMessages } from "../jobs/events/event-shapes.js";
import { reportNamed, runInline } from "./dispatch.js";
import { runDue, runQueued } from "./fan-out.js";
import { type Invoke, startRun, triggerOf } from "./host.js";
import { namedTable, type Payload, readPayload } from "./payload.js";

export const discoverPartitions: Invoke = async (event, host) => {
  const messages = sqsMessages(event);
  const payload = readPayload(messages ? {} : event, [
    "database",
    "table",
    "partition",
    "mode",
    "relocate",
    "columns",
    "require",
    "dryRun",
    "force",
  ]);
  const table = namedTable(payload);
  const repairs = asksForRepair(payload);
  const run = startRun("discover-partitions", host, payload.dryRun, triggerOf(event));
  if (table && repairs) return reportNamed(run, table, await repairTable(run, table, payload));
  const job = discoveryJob({ ...payload, named: table !== undefined });
  if (messages) return runQueued(run, job, messages);
  if (table) return reportNamed(run, table, await job.perform(run, { table }));
  // A queued message cannot carry a mode, so a run that asks for a mode does the work itself.
  return payload.mode ? runInline(run, job, [payload.database, payload.mode]) : runDue(run, job, payload.database);
};

/** A repair replaces discovery, so a field that only discovery uses is refused. */
function asksForRepair({ relocate, columns, table, mode, require, force }: Payload): boolean {
  if (!relocate && !columns) return false;
  const field = relocate ? "relocate" : "columns";
  if (table === undefined) throw new InputError(`${field} needs a table. Add "table": "database.name".`);
  if (mode || require)
    throw new InputError(
      `${field} adds and drops nothing, so it takes no ${mode ? "mode" : "require"}. Make two calls.`,
    );
  if (force && !relocate)
    throw new InputError(
      "force does not apply to columns: a partition is never given columns under which its files would be misread. " +
        "Leave force out.",
    );
  return true;
}
