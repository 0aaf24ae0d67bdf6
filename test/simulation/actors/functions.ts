import { cleanScratch } from "../../../functions/runtime/clean-scratch.js";
import { discoverPartitions } from "../../../functions/runtime/discover-partitions.js";
import { expirePartitions } from "../../../functions/runtime/expire-partitions.js";
import { holdDeletions } from "../../../functions/runtime/hold-deletions.js";
import { registerObjects } from "../../../functions/runtime/register-objects.js";
import { restorePartitions } from "../../../functions/runtime/restore-partitions.js";
import { PROMISE } from "../oracle/promises.js";
import { checkNamedDiscovery, checkThrottling } from "../oracle/reports.js";
import { Process } from "../world/process.js";
import { MINUTE, SECOND } from "../world/timeline.js";

const FUNCTIONS = {
  discover: discoverPartitions,
  register: registerObjects,
  expire: expirePartitions,
  restore: restorePartitions,
  clean: cleanScratch,
  hold: holdDeletions,
};

/** The messages of JavaScript's own errors, and of the product's checks on itself. */
export const CRASH =
  /Cannot read prop|is not (a function|iterable|defined)|has not yet said|Refused to delete|A dry run tried/;

export function environment(settings, queueUrl?: string) {
  const { purgeUnder, purgeDelayMs, leaseTtlMs, attempts, idleMs, hasScratch, innerRoot, hasStaging } = settings;
  return {
    AWS_MAX_ATTEMPTS: String(attempts),
    TABLEKEEPER_STATE_LOCATION: "s3://state/tk/",
    TABLEKEEPER_PURGE_LOCATIONS: purgeUnder && `s3://b/${purgeUnder}`,
    TABLEKEEPER_PURGE_DELAY: `${purgeDelayMs}ms`,
    TABLEKEEPER_LEASE_TTL: `${leaseTtlMs}ms`,
    TABLEKEEPER_SCRATCH_ROOTS: hasScratch ? `s3://b/tmp${innerRoot ? `,s3://b/${innerRoot}` : ""}` : undefined,
    TABLEKEEPER_SCRATCH_MAX_IDLE: idleMs && `${idleMs}ms`,
    TABLEKEEPER_STAGING_LOCATIONS: hasStaging ? "s3://b/lake" : undefined,
    TABLEKEEPER_STAGING_MAX_IDLE: idleMs && `${idleMs}ms`,
    TABLEKEEPER_REFERENCES_IGNORE: settings.ignored?.join("|"),
    TABLEKEEPER_ERASABLE_TABLES: settings.erasable?.map((name) => `db.${name}`).join("|"),
    TABLEKEEPER_QUEUE_URL: queueUrl,
  };
}

/**
 * Plays Lambda: starts a function, and kills it at its timeout. `onEnd` hears of a report or an error, but not of a death.
 * With an `actor`, it is that person's command.
 */
export function invoke(world, kind: string, event, onEnd = (_report, _error, _process) => {}, actor?: string): Process {
  const { dice, settings, sandbox } = world;
  const process = new Process(world, kind, event.Records ? {} : event);
  const hasQueue = !actor && settings.hasQueues && ["discover", "expire", "clean"].includes(kind);
  const queueUrl = hasQueue ? sandbox.sqs.createQueue(kind, { visibilitySeconds: 120 }) : undefined;
  const remainingMs = world.strikes("short of time", 0.4) ? world.network.slowestMs * dice.between(4, 40) : 5 * MINUTE;
  process.isHurried = remainingMs < 5 * MINUTE;
  for (const { messageId } of event.Records ?? [])
    process.roundBeganAt = Math.min(process.roundBeganAt, world.rounds.get(messageId) ?? process.beganAt);
  world.count("totals", "invocations");
  world.trace(
    `${process.name} starts with ${remainingMs} ms: ${JSON.stringify(event.Records?.map((record) => record.body ?? record) ?? event)}`,
  );

  const stopTimeout = process.clock.after(remainingMs, () => {
    if (process.pausedUntil === 0) world.fail(PROMISE.ends, `${process.name} ran into its timeout`);
    process.kill();
  });
  const end = (report, error?) => {
    stopTimeout();
    if (process.state === "dead") return;
    process.state = "returned";
    const reasons = [...(report?.tables ?? []), ...(report?.roots ?? [])].map(
      ({ outcome, reason }) => reason ?? outcome,
    );
    const told = [error?.message, ...reasons].join(" ");
    world.trace(`${process.name} ends: ${told}`);
    if (CRASH.test(told)) world.fail(PROMISE.ends, `${process.name}: ${told}`);
    if (queueUrl) {
      for (const waitMs of waitsIn(world, queueUrl)) work(world, kind, queueUrl, waitMs + dice.between(0, SECOND));
    }
    if (report) world.oracle.counts.checkReport(process, report);
    checkThrottling(world, process, report);
    if (kind === "discover" && !error) checkNamedDiscovery(world, process);
    world.onEnd(process, report, error);
    onEnd(report, error, process);
  };
  const host = {
    env: environment(settings, queueUrl),
    sendAs: () => world.network.sendFor(process),
    clock: process.clock,
    log(level, message, fields) {
      if (fields?.code === "restoredInFlight") process.warnedOfFlight = true;
      if (level !== "info" || process.state === "dead" || event.dryRun || kind === "hold") return;
      world.count("changes", message);
      world.oracle.logged(process, message, fields);
    },
    runId: process.name,
    actor,
    remainingMs,
  };
  process.after(0, () => FUNCTIONS[kind](event, host).then(end, (error) => end(error.report, error)));
  return process;
}

/** Now, and how long each message that was sent with a delay has yet to wait. */
function waitsIn({ sandbox, timeline }, queueUrl: string): number[] {
  const messages = [...sandbox.sqs.queue(queueUrl).messages.values()];
  const delayed = messages.filter(({ receives, visibleFrom }) => receives === 0 && visibleFrom > timeline.now);
  return [0, ...delayed.map(({ visibleFrom }) => visibleFrom - timeline.now)];
}

/** Hands a function's waiting messages to a worker. Those of a worker that dies come back after a later invocation. */
function work(world, kind: string, queueUrl: string, delayMs: number): void {
  const { sqs } = world.sandbox;
  world.timeline.after(delayMs, () => {
    const Records = sqs.receive(queueUrl, world.dice.between(1, 3));
    if (Records.length === 0) return;
    invoke(world, kind, { Records }, (report) => {
      for (const { messageId } of Records) if (isSettled(report, messageId)) sqs.acknowledge(queueUrl, messageId);
    });
  });
}

export function isSettled(report, messageId: string): boolean {
  return report !== undefined && !report.batchItemFailures?.some(({ itemIdentifier }) => itemIdentifier === messageId);
}
