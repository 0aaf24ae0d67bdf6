import { InputError } from "../core/errors.js";
import { sqsMessages } from "../jobs/events/event-shapes.js";
import { retentionJob } from "../jobs/retention/retention-job.js";
import { reportNamed } from "./dispatch.js";
import { eraseInScope, readErasure } from "./erasure.js";
import { runDue, runQueued } from "./fan-out.js";
import { type Invoke, startRun, triggerOf } from "./host.js";
import { namedTable, readPayload } from "./payload.js";
import { countTrouble, prepareToDelete, withTimerDuties } from "./timer.js";

export const expirePartitions: Invoke = async (event, host) => {
  const messages = sqsMessages(event);
  const payload = readPayload(messages ? {} : event, [
    "database",
    "table",
    "dryRun",
    "force",
    "purgeKept",
    "period",
    "timestamp",
    "erase",
    "partition",
    "reason",
  ]);
  const erasure = readErasure(payload);
  const table = namedTable(payload);
  const tried = (["period", "timestamp"] as const).find((field) => payload[field] !== undefined);
  if (tried && !payload.dryRun) {
    throw new InputError(`${tried} is only for a preview. Add "dryRun": true, or set the table's property.`);
  }
  const run = startRun("expire-partitions", host, payload.dryRun, triggerOf(event));
  if (erasure) return eraseInScope(run, { table }, erasure);
  const job = retentionJob({ ...payload, named: table !== undefined });
  if (messages) return runQueued(run, job, messages);
  return table ? reportNamed(run, table, await job.perform(run, { table })) : runDue(run, job, payload.database);
};

/** The function as it is deployed. */
export const expireWithTimerDuties = withTimerDuties("expire-partitions", expirePartitions, {
  prepare: prepareToDelete,
  conclude: countTrouble,
});
