import { Aws } from "../aws/aws.js";
import type { Environment } from "../aws/client-config.js";
import type { Identity } from "../aws/identity.js";
import type { Send } from "../aws/send.js";
import type { Clock } from "../core/clock.js";
import { Turns } from "../core/concurrency.js";
import { Deadline } from "../core/deadline.js";
import type { Log } from "../core/log.js";
import { LAMBDA_VOICE, textOf, type Voice } from "../core/reason.js";
import { type Entry, type Report, summarise } from "../core/report.js";
import { Holds } from "../holds/holds.js";
import { sqsMessages } from "../jobs/events/event-shapes.js";
import { Policies } from "../policy/policies.js";
import { References } from "../references/references.js";
import type { Run } from "../runner/run.js";
import { Warm } from "../runner/run.js";
import { type FunctionName, identitiesOf } from "./grants.js";
import { isTimerEvent } from "./payload.js";
import { readSettings, requireState } from "./settings.js";

/** What one invocation is given by whatever runs it: Lambda, the command line or a test. */
export interface Host {
  env: Environment;
  /** For a command: the names of the settings that come from a deployment, and that only deploying again can change. */
  parameters?: string[];
  sendAs(identities: Identity[]): Send;
  clock: Clock;
  log: Log;
  /** By default, remedies are payloads for Lambda. */
  voice?: Voice;
  /** Lambda's request id, where there is one. */
  runId?: string;
  /** The account that the function runs in, which Lambda tells it. */
  account?: string;
  /** The person who runs a command. Absent for a function: the history then gives its name and what started it. */
  actor?: string;
  /** Absent when there is no time limit. */
  remainingMs?: number;
  /** Stops the run as its deadline would: cleanly, with its place saved and its leases released. */
  interrupt?: AbortSignal;
  /** Given by a host that outlives its invocations. */
  warm?: Warm;
  /** Given where one invocation makes several runs, which then read the policy once. */
  policies?: Policies;
  /** Lets a dry run do without a state location. */
  stateOptional?: boolean;
  /** Ids of holds that a dry run takes as just ended, to show what their release would do. */
  ignoredHolds?: string[];
}

/** One of the functions. */
export type Invoke = (event: unknown, host: Host) => Promise<Report>;

/**
 * What started a run, for the history. An empty payload counts as `timer`. So does every queued message, since a worker
 * cannot tell whether the schedule or a person started the round.
 */
export type Trigger = "timer" | "invoked" | "event";

export const triggerOf = (event: unknown): Trigger => (sqsMessages(event) || isTimerEvent(event) ? "timer" : "invoked");

export function startRun(name: FunctionName, host: Host, askedDry = false, startedBy: Trigger = "invoked"): Run {
  const { clock, env, warm = new Warm() } = host;
  const settings = readSettings(env);
  const dryRun = askedDry || settings.dryRun;
  if (!(dryRun && host.stateOptional)) requireState(settings);
  const id = host.runId ?? clock.uuid();
  const deadline = new Deadline(clock, host.remainingMs, host.interrupt);
  const { catalogId, attempts } = settings;
  const aws = new Aws({
    send: host.sendAs(identitiesOf(name, settings)),
    clock,
    deadline,
    catalogId,
    region: env.AWS_REGION || undefined,
    attempts,
    glueRate: warm.glueRate,
    readOnly: dryRun,
  });
  const log: Log = (level, message, fields) =>
    host.log(level, message, { runId: id, ...(dryRun && { dryRun }), ...fields });
  const holds = new Holds(aws, settings.state, dryRun ? host.ignoredHolds : []);
  return {
    id,
    holder: `${name} ${id}`,
    actor: host.actor ?? `${name} (${startedBy})`,
    dryRun,
    settings,
    aws,
    deadline,
    warm,
    log,
    voice: host.voice ?? LAMBDA_VOICE,
    holds,
    policies: host.policies ?? new Policies(aws, settings.state, !host.actor),
    references: new References(aws, settings, { name, runId: id, isFunction: !host.actor, mayStore: !dryRun }, holds),
    heavyWork: new Turns(),
  };
}

export function reportOf(run: Run, entries: Entry[], { warnings: own = [], ...more }: Partial<Report> = {}): Report {
  const warnings = [...run.settings.warnings.map((warning) => textOf(warning)), ...own];
  const warned = warnings.length > 0 && { warnings };
  return { runId: run.id, dryRun: run.dryRun, ...summarise(entries), ...more, ...warned, requests: run.aws.requests };
}
