/** Finds a deployment and takes its settings, so that a command does what the deployment's functions would. */

import { Aws } from "../aws/aws.js";
import type { Environment } from "../aws/client-config.js";
import { variablesOf } from "../aws/lambda-api.js";
import { listPage } from "../aws/listing.js";
import { together } from "../core/concurrency.js";
import type { Deadline } from "../core/deadline.js";
import { InputError, KnownError, messageOf, quoted } from "../core/errors.js";
import { Prefix } from "../core/prefix.js";
import type { FunctionName } from "../runtime/grants.js";
import { deployedName } from "../runtime/grants.js";
import type { Host } from "../runtime/host.js";
import { givenSettings, readSettings, SETTING_NAMES, SETTING_PREFIX, sharedSettings } from "../runtime/settings.js";
import { stateAddress } from "../state/addresses.js";
import { readKeptSettings, type SettingTexts, settingsAddress } from "../state/deployed-settings.js";
import type { LakeOptions } from "./options.js";

/**
 * The functions that run on a schedule. Each saves its settings in the state location. A command that runs none of them
 * combines the settings of all three. Where those differ, the function that is later in this list wins.
 */
const TIMERS: FunctionName[] = ["clean-scratch", "discover-partitions", "expire-partitions"];
/** The folders that only a job creates. Holds, probes and history can also appear in a mistyped state location. */
const LEFT_BY_JOBS = /^(?:runs|leases|records|receipts|cursors|references)\/$/;

export interface Deployment {
  env: Environment;
  /** The settings in `env` whose values, or defaults, are the deployment's. */
  parameters?: string[];
  notices: { level: "info" | "warn"; message: string }[];
}

interface FoundDeployment {
  settings?: SettingTexts;
  /** Where the settings come from, in words. */
  source?: string;
  warning?: string;
}

/** A way to AWS before any run has begun. */
export type Reach = Pick<Host, "env" | "sendAs" | "clock"> & { deadline?: Deadline };

/**
 * `host.env` is the shell's environment. `name` is the function that the command runs, if any. With `skipsState`,
 * nothing is read from the state location, so settings can come only from `--stage`.
 */
export async function findDeployment(
  host: Reach,
  options: LakeOptions,
  name?: FunctionName,
  skipsState = false,
): Promise<Deployment> {
  const { stage } = options;
  // A stack gives its timers the same settings, so expire-partitions stands for the whole stage.
  const functionName = stage && deployedName(stage, "expire-partitions");
  const deployed = functionName ? await variablesOf(host.env, functionName) : undefined;
  const notices: Deployment["notices"] = [];
  const state = chooseState(host.env, options, deployed, notices);
  const env = { ...withoutVariables(host.env, state !== undefined), ...asVariables({ STATE_LOCATION: state?.uri }) };
  const shell = unlessBad(() => ({ ...readSettings(env), texts: sharedSettings(env) }));
  // A bad setting is reported by the command itself, which may have more to say.
  if (!shell?.state || (skipsState && !deployed)) return { env, notices };

  const { clock, deadline } = host;
  const aws = new Aws({ send: host.sendAs([]), clock, deadline, attempts: shell.attempts ?? 3, readOnly: true });
  const found: FoundDeployment = deployed
    ? { settings: sharedSettings(deployed), source: `the function ${functionName}` }
    : await readKept(aws, shell.state, name);
  if (found.warning) notices.push({ level: "warn", message: found.warning });
  if (!found.settings) return { env, notices };

  const { DRY_RUN, ...settings } = found.settings;
  // A deployment with DRY_RUN deletes nothing, but a hold that is placed now must be real, since it will matter later.
  const taken = name === "hold-deletions" || DRY_RUN === undefined ? settings : found.settings;
  notices.push({ level: "info", message: `Using the deployment's settings, from ${found.source}.` });
  notices.push(...differences(shell.texts, found.settings).map((message) => ({ level: "warn" as const, message })));
  const unset = Object.entries(taken).filter(([setting]) => !(setting in shell.texts));
  const merged = { ...env, ...asVariables(Object.fromEntries(unset)) };
  const parameters = SETTING_NAMES.filter((setting) => [undefined, taken[setting]].includes(shell.texts[setting]));
  return { env: merged, parameters, notices };
}

function chooseState(
  shell: Environment,
  { state, stage }: LakeOptions,
  deployed: Environment | undefined,
  notices: Deployment["notices"],
): Prefix | undefined {
  const typed = state ? Prefix.read(state) : undefined;
  if (!deployed) return typed;
  const own = Prefix.parse(givenSettings(deployed).STATE_LOCATION);
  if (!own) throw new InputError(`The stage ${stage} has no ${SETTING_PREFIX}STATE_LOCATION. Deploy it again.`);
  if (typed && typed.uri !== own.uri) {
    throw new InputError(
      `The stage ${stage} keeps its state in ${own.uri}, not ${typed.uri}. Give --stage or --state.`,
    );
  }
  // An option outranks the shell's variable. Otherwise a pause that is meant for one stage could go to another.
  const inShell = unlessBad(() => readSettings(shell))?.state;
  if (inShell && inShell.uri !== own.uri) {
    const message =
      `This shell's ${SETTING_PREFIX}STATE_LOCATION is ${inShell.uri}, but the stage's state location, ${own.uri}, ` +
      "is used.";
    notices.push({ level: "warn", message });
  }
  return own;
}

/**
 * Removes `QUEUE_URL`, so that the command does its own work and queues none. With `hasState`, an option has chosen the
 * state location, so the shell's `STATE_LOCATION` is removed too.
 */
function withoutVariables(env: Environment, hasState: boolean): Environment {
  const overridden = hasState ? /^TABLEKEEPER_(?:QUEUE_URL|STATE_LOCATION)$/i : /^TABLEKEEPER_QUEUE_URL$/i;
  return Object.fromEntries(Object.entries(env).filter(([variable]) => !overridden.test(variable)));
}

function asVariables(settings: Environment): Environment {
  const set = Object.entries(settings).filter(([, text]) => text !== undefined);
  return Object.fromEntries(set.map(([setting, text]) => [SETTING_PREFIX + setting, text]));
}

/** The result of `read`, or undefined if `read` refuses its input. */
export function unlessBad<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/**
 * Reads the settings that the timers saved. A timer's job uses only its own function's, and fails if those cannot be
 * read.
 */
async function readKept(aws: Aws, state: Prefix, name: FunctionName | undefined): Promise<FoundDeployment> {
  const isTimer = name !== undefined && TIMERS.includes(name);
  try {
    const keys = (await listPage(aws, stateAddress.settings(state))).objects.map(({ key }) => key);
    const kept = TIMERS.filter((timer) => keys.includes(settingsAddress(state, timer).key));
    if (kept.length === 0) return { warning: (await isUnused(aws, state)) ? emptyState(state) : undefined };
    if (isTimer && !kept.includes(name)) {
      return {
        warning: `No timer run of ${name} has saved its settings yet, so this shell's settings are used. Pass --stage.`,
      };
    }
    const all = await together(...(isTimer ? [name] : kept).map((timer) => readKeptSettings(aws, state, timer)));
    const settings: SettingTexts = Object.assign({}, ...all);
    const unknown = Object.keys(settings).find((setting) => !SETTING_NAMES.includes(setting));
    // An unknown setting may forbid something that this release would do.
    if (unknown)
      throw new InputError(
        `The deployment sets ${quoted(unknown)}, which this version of the command does not know. Upgrade the command.`,
      );
    readSettings(asVariables(settings));
    return { settings, source: stateAddress.settings(state).uri };
  } catch (error) {
    if (isTimer || !(error instanceof KnownError)) throw error;
    return {
      warning: `The deployment's settings cannot be used, so this shell's settings are used. ${messageOf(error)}`,
    };
  }
}

async function isUnused(aws: Aws, state: Prefix): Promise<boolean> {
  const { prefixes } = await listPage(aws, state, { delimiter: "/" });
  return !prefixes.some((key) => LEFT_BY_JOBS.test(key.slice(state.key.length)));
}

function emptyState({ uri }: Prefix): string {
  return `No job has used the state location ${uri} yet. Unless it is new, check its spelling, or pass --stage.`;
}

/** The settings that differ in meaning. `24h` is the same as `1d`, and a default is the same as no value. */
function differences(shell: SettingTexts, deployed: SettingTexts): string[] {
  const meaning = (setting: string, text: string | undefined): string | undefined =>
    unlessBad(() => JSON.stringify({ ...readSettings(asVariables({ [setting]: text })), warnings: undefined }));
  return Object.entries(shell)
    .filter(([setting, text]) => meaning(setting, text) !== meaning(setting, deployed[setting]))
    .map(([setting, text]) => {
      const theirs = deployed[setting] === undefined ? "the default" : quoted(deployed[setting]);
      return (
        `${SETTING_PREFIX}${setting} is ${quoted(text)} in this shell and ${theirs} in the deployment. The shell's ` +
        "value is used."
      );
    });
}
