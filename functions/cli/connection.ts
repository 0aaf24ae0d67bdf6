/** Works out the account, the state location and the settings with which a command runs. */

import { hostname } from "node:os";
import { Aws } from "../aws/aws.js";
import { AwsError } from "../aws/aws-error.js";
import type { Environment } from "../aws/client-config.js";
import { OPERATIONS } from "../aws/operations.js";
import { readProfiles } from "../aws/profiles.js";
import type { Send } from "../aws/send.js";
import { Transport } from "../aws/transport.js";
import { counted } from "../core/amounts.js";
import { systemClock } from "../core/clock.js";
import { Deadline } from "../core/deadline.js";
import { SECOND } from "../core/duration.js";
import { InputError, KnownError, OutOfTime, quoted } from "../core/errors.js";
import type { Prefix } from "../core/prefix.js";
import { nearest } from "../core/typed-text.js";
import { userName } from "../core/user-name.js";
import type { FunctionName } from "../runtime/grants.js";
import type { Host } from "../runtime/host.js";
import { readSettings, SETTING_PREFIX } from "../runtime/settings.js";
import { checkCatalog, WrongCatalog } from "../state/catalog-binding.js";
import { COMMAND_VOICE } from "./advice.js";
import { type Deployment, findDeployment, type Reach, unlessBad } from "./deployment.js";
import type { AccountOptions, LakeOptions } from "./options.js";
import type { Terminal } from "./terminal.js";

const NEEDS_STATE =
  "This command needs a state location. Pass --stage to use a deployment's, pass --state s3://bucket/prefix/, or " +
  "set TABLEKEEPER_STATE_LOCATION.";

/** After a pause has been placed and reported, how long the command may go on checking for reasons to warn. */
const PAUSE_CHECKS_MS = 3 * SECOND;

/** The user's environment, with the account that the options choose. */
export async function accountEnvironment({ env }: Terminal, { profile, region }: AccountOptions): Promise<Environment> {
  const chosen = await findProfile((profile ?? env.AWS_PROFILE) || "default");
  // The SDK reads the profile from the process alone.
  if (profile) process.env.AWS_PROFILE = profile;
  // The AWS CLI knows AWS_DEFAULT_REGION, and the SDK does not.
  return {
    ...env,
    AWS_PROFILE: profile ?? env.AWS_PROFILE,
    AWS_REGION: region || env.AWS_REGION || env.AWS_DEFAULT_REGION || chosen?.region,
  };
}

/** The SDK ignores a profile that it cannot find, and would then act as the machine's own role. */
async function findProfile(profile: string): Promise<{ region?: string } | undefined> {
  const profiles = await readProfiles();
  if (profile === "default" || profiles.has(profile)) return profiles.get(profile);
  const known = [...profiles.keys()];
  const remedy = known.length > 0 ? `Did you mean ${nearest(profile, known)}?` : "Create it with: aws configure";
  throw new InputError(`There is no AWS profile ${quoted(profile)}. ${remedy}`);
}

export interface Purpose {
  /** The function that the command runs in this process, if it runs one. */
  runs?: FunctionName;
  /** A pause is placed without any check, so that it works whatever else is down. The checks come afterwards. */
  isPause?: boolean;
}

/**
 * Gives `action` a host with the user's own identity and the deployment's settings, and shows progress while requests
 * go out.
 */
export async function connected<Result>(
  terminal: Terminal,
  options: LakeOptions,
  action: (host: Host) => Promise<Result>,
  { runs, isPause }: Purpose = {},
): Promise<Result> {
  const shell = await accountEnvironment(terminal, options);
  const transport = new Transport(shell);
  const clock = systemClock;
  const start = clock.monotonic();
  let [requests, shownAt] = [0, Number.NEGATIVE_INFINITY];
  let hasWritten = false;
  const withProgress =
    (send: Send): Send =>
    (operation, input, how) => {
      requests++;
      hasWritten ||= OPERATIONS[operation].writes === true;
      if (clock.monotonic() - shownAt >= SECOND / 10) {
        shownAt = clock.monotonic();
        const seconds = Math.floor((shownAt - start) / SECOND);
        terminal.progress(`${seconds}s, ${counted(requests, "request")}: ${operation} ${how?.location ?? ""}`);
      }
      return send(operation, input, how);
    };
  try {
    const sendAs: Host["sendAs"] = (identities) => withProgress(transport.sendAs(identities));
    const { env, parameters, notices } = await findDeployment({ env: shell, sendAs, clock }, options, runs, isPause);
    tellNotices(terminal, options, notices);
    // JSON is for programs, which get the same words as from the functions.
    const voice = options.json ? undefined : COMMAND_VOICE;
    const catalog = isPause ? undefined : await checkAim({ env, sendAs, clock }, runs !== undefined);
    const result = await action({
      env: catalog?.catalogToName ? { ...env, [`${SETTING_PREFIX}CATALOG_ID`]: catalog.catalogToName } : env,
      parameters,
      sendAs,
      clock,
      log: () => {},
      voice,
      actor: personAt(env),
      stateOptional: true,
    });
    // Binding records which catalog the state location belongs to. A deployment's state (`parameters` is set) is left
    // for its functions to bind, since this command may use the wrong account.
    if (runs && hasWritten && !parameters) await catalog?.bind();
    if (isPause) tellNotices(terminal, options, await checkPause({ env, sendAs, clock }, options));
    return result;
  } finally {
    terminal.clearProgress();
    transport.close();
  }
}

function tellNotices(terminal: Terminal, { json, log }: LakeOptions, notices: Deployment["notices"]): void {
  for (const notice of notices) {
    const inWords = `${notice.level === "warn" ? "warning: " : ""}${notice.message}`;
    terminal.tell([json || log ? JSON.stringify(notice) : inWords]);
  }
}

/**
 * Refuses a command that is aimed at another catalog than the one that its state location belongs to. If AWS fails the
 * check itself, the command fails only if it `acts`, which means that it runs a function. `catalogToName` is set if
 * Glue showed no database: each call must then name that catalog, so that it cannot reach another.
 */
async function checkAim(
  { env, sendAs, clock, deadline }: Reach,
  acts: boolean,
): Promise<{ catalogToName?: string; bind(): Promise<void> } | undefined> {
  const { state, catalogId, attempts = 3 } = unlessBad(() => readSettings(env)) ?? {};
  if (!state) return undefined;
  const aws = new Aws({ send: sendAs([]), clock, deadline, catalogId, region: env.AWS_REGION || undefined, attempts });
  try {
    const { catalogToName, bind } = await checkCatalog(aws, state, { isFunction: false });
    return {
      catalogToName,
      bind: () => bind(aws).catch((error) => (error instanceof AwsError ? undefined : Promise.reject(error))),
    };
  } catch (error) {
    if (acts || !(error instanceof AwsError)) throw error;
    return undefined;
  }
}

/**
 * Warns if the pause may be in the wrong state location. The pause is already in force, so nothing here can delay it.
 */
async function checkPause(host: Reach, options: LakeOptions): Promise<Deployment["notices"]> {
  const reach = { ...host, deadline: new Deadline(host.clock, PAUSE_CHECKS_MS) };
  const warning = (message: string): Deployment["notices"] => [{ level: "warn", message }];
  const { env, notices } = options.stage
    ? { ...host, notices: [] }
    : await findDeployment(reach, options, "hold-deletions");
  const warnings = notices.filter(({ level }) => level === "warn");
  try {
    await checkAim({ ...reach, env }, true);
  } catch (error) {
    if (!(error instanceof KnownError)) throw error;
    if (error instanceof OutOfTime)
      return warning(
        "AWS did not answer in time, so the state location was not checked. Make sure that it is the deployment's.",
      );
    if (error instanceof WrongCatalog)
      warnings.push(
        ...warning(
          "The pause applies only to this state location, and resume must be aimed at that location's catalog. " +
            `${error.message}`,
        ),
      );
  }
  return warnings;
}

export function demandState(state: Prefix | undefined): Prefix {
  if (!state) throw new InputError(NEEDS_STATE);
  return state;
}

/** Who is at this terminal, for the history. The name comes from this machine, and AWS has not checked it. */
export function personAt(env: Environment): string {
  const profile = env.AWS_PROFILE ? `, profile ${env.AWS_PROFILE}` : "";
  return `${env.SUDO_USER || userName() || `uid ${process.getuid?.()}`}@${hostname()} (command line${profile})`;
}
