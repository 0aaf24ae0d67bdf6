/** The function that registers the partitions of new objects, from one S3 event or from a batch of queued events. */
import { SECOND } from "../core/duration.js";
import { InputError } from "../core/errors.js";
import { RunFailed } from "../core/report.js";
import { type EventContents, readEvent, sqsMessages } from "../jobs/events/event-shapes.js";
import type { Fate } from "../jobs/events/register-arrivals.js";
import { registerCreated } from "../jobs/events/register-created.js";
import type { Run } from "../runner/run.js";
import { type Invoke, reportOf, startRun } from "./host.js";
import { readPayload } from "./payload.js";

export const registerObjects: Invoke = async (given, host) => {
  const { event, dryRun } = readPreview(given);
  const run = startRun("register-objects", host, dryRun, "event");
  const messages = sqsMessages(event);
  const read = messages ? messages.map((message) => readMessage(run, message)) : [readEvent(event)];
  const created = read.flatMap((contents) => contents?.created ?? []);
  const { tables, warnings, fates } = await registerCreated(run, created);

  // The objects that met a fate. `later` is a failure that a retry may cure, and `never` a failure that it cannot.
  const met = (fate: Fate): typeof created => created.filter((object) => fates.get(object)?.has(fate));
  const ignored = read.reduce((sum, contents) => sum + (contents?.ignored ?? 0), 0);
  const failed = new Set([...met("later"), ...met("never")]).size;
  const earliest = met("registered").reduce((least, { at = least }) => Math.min(least, at), Number.POSITIVE_INFINITY);
  const events = {
    received: created.length + ignored,
    ignored: ignored + created.length - fates.size,
    unreadable: read.filter((contents) => !contents).length,
    failed,
    ...(Number.isFinite(earliest) && { lagSeconds: Math.max(0, (run.aws.now() - earliest) / SECOND) }),
  };
  // A message returns to the queue if it is unreadable, or if one of its objects may succeed later.
  const retried = messages?.filter(
    (_, at) => read[at]?.created.some((object) => fates.get(object)?.has("later")) ?? true,
  );
  const batchItemFailures = retried?.map(({ messageId }) => ({ itemIdentifier: messageId }));
  const report = reportOf(run, tables, {
    complete: met("later").length === 0,
    events,
    warnings,
    ...(batchItemFailures && { batchItemFailures }),
  });
  // A queue learns of failures from `batchItemFailures`. A direct caller learns of them only from an error.
  if (messages || failed === 0) return report;
  const cause = report.tables.find((entry) => entry.outcome === "failed");
  throw new RunFailed(
    cause ? `${cause.table}: ${cause.reason}` : "The object's partition is being purged. Try again later.",
    report,
  );
};

/** `{ dryRun, event }` previews an event. A `dryRun` that was added to the event itself is obeyed too. */
function readPreview(given: unknown): { event: unknown; dryRun?: boolean } {
  if (typeof given !== "object" || given === null || !("dryRun" in given)) return { event: given };
  const { dryRun } = readPayload({ dryRun: given.dryRun }, ["dryRun"]);
  return { event: "event" in given ? given.event : given, dryRun };
}

/** An unreadable message fails alone, and so reaches the dead-letter queue without holding up its batch. */
function readMessage(run: Run, { messageId, body }: { messageId: string; body: string }): EventContents | undefined {
  try {
    return readEvent(body);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    run.log("error", "unreadable message", { messageId, reason: error.message });
    return undefined;
  }
}
