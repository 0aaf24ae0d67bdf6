import { isDeepStrictEqual } from "node:util";
import { Logger, LogLevelThreshold } from "@aws-lambda-powertools/logger";
import middy from "@middy/core";
import type { Context } from "aws-lambda";
import { Transport } from "../aws/transport.js";
import { systemClock } from "../core/clock.js";
import { KnownError, messageOf, stackOf } from "../core/errors.js";
import type { Log } from "../core/log.js";
import { type Report, RunFailed, summarise } from "../core/report.js";
import { Warm } from "../runner/run.js";
import { checkCatalog } from "../state/catalog-binding.js";
import type { FunctionName } from "./grants.js";
import type { Host, Invoke } from "./host.js";
import { startRun } from "./host.js";
import { publishMetrics } from "./metrics.js";
import { isTimerEvent, KEEP_ACTIVE } from "./payload.js";
import { requireState } from "./settings.js";

type Handler = (event: unknown, context?: Partial<Context>) => Promise<Report>;

/**
 * Every change logs an info line. Through the logger, those lines would take a quarter of the time of a table's first
 * sync, so they are written directly.
 */
function logThrough(logger: Logger, service: string): Log {
  return (level, message, fields) => {
    if (level !== "info") logger[level](message, fields);
    else if (logger.level <= LogLevelThreshold.INFO) {
      const line = { level: "INFO", message, timestamp: new Date().toISOString(), service, ...fields };
      process.stdout.write(`${JSON.stringify(line)}\n`);
    }
  };
}

/**
 * Wraps a function as a Lambda handler, with logging and metrics. Only the transport, the logger and `Warm` outlive a
 * call.
 */
export function lambdaHandler(name: FunctionName, invoke: Invoke): Handler {
  const transport = new Transport(process.env);
  const logger = new Logger({ serviceName: name });
  const warm = new Warm();
  // A pause must work whatever else is wrong, so `hold-deletions` does not check the catalog. Its role could not do
  // that anyway.
  const checked = name === "hold-deletions" ? invoke : inOwnCatalog(name, invoke);
  const hostOf = (context: Partial<Context>): Host => ({
    env: process.env,
    sendAs: (identities) => transport.sendAs(identities),
    clock: systemClock,
    warm,
    log: logThrough(logger, name),
    runId: context.awsRequestId,
    account: context.invokedFunctionArn?.split(":")[4],
    remainingMs: context.getRemainingTimeInMillis?.(),
  });
  const publish = (event: unknown, context: Partial<Context>, report: Report): void => {
    logger.info("report", { runId: report.runId, report });
    publishMetrics(name, context.functionName ?? name, report, isTimerEvent(event));
  };
  // Middy's early timeout would abandon a run in mid-step. Jobs watch their own deadline instead.
  const handler = middy<unknown, Report, Error, Context>({ timeoutEarlyInMillis: 0 })
    .after(({ event, context, response }) => {
      if (response) publish(event, context, response);
    })
    .onError(({ event, context, error }) => {
      if (error instanceof RunFailed) publish(event, context, error.report);
      else logger.error("failed", { runId: context.awsRequestId, reason: messageOf(error), ...stackOf(error) });
    })
    .handler((event, context) => checked(event, hostOf(context)));
  return async (event, context = {}) =>
    isDeepStrictEqual(event, KEEP_ACTIVE) ? idleReport(context) : handler(event, context as Context);
}

function idleReport({ awsRequestId = "" }: Partial<Context>): Report {
  return { runId: awsRequestId, dryRun: true, ...summarise([]), requests: {} };
}

/**
 * Refuses to run a deployed function on a state location that belongs to another catalog. If the state location names
 * no catalog yet, the function's catalog is recorded there after the run. That record is the binding.
 */
export function inOwnCatalog(name: FunctionName, invoke: Invoke): Invoke {
  return async (event, host) => {
    if (host.warm?.isCatalogChecked) return invoke(event, host);
    const began = host.clock.monotonic();
    const run = startRun(name, host);
    const { bind, isBound } = await checkCatalog(run.aws, requireState(run.settings), {
      isFunction: true,
      account: host.account,
    });
    const remainingMs = host.remainingMs && host.remainingMs - (host.clock.monotonic() - began);
    const report = await invoke(event, { ...host, remainingMs });
    // register-objects has no right to write the binding, and waits for a timer to do that.
    const mayBind = name !== "register-objects";
    if (!mayBind && host.warm) host.warm.isCatalogChecked = isBound === true;
    if (report.dryRun || !mayBind) return report;
    // The work is done whether or not this succeeds, and the next run tries again.
    await bind(run.aws.with({ closing: true, attempts: 2 })).then(
      () => Object.assign(host.warm ?? {}, { isCatalogChecked: true }),
      (error) => error instanceof KnownError || Promise.reject(error),
    );
    return report;
  };
}
