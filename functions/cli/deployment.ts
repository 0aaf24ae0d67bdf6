/** Finds a deployment and takes its settings, so that a command does what the deployment's functions would. */
import { Aws } from "../aws/aws.js";
import { variablesOf } from "../aws/lambda-api.js";
import { listPage } from "../aws/listing.js";
import type { Environment } from "../aws/transport.js";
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

/** Where their settings differ, the later one's stand: those of retention matter most to what is shown. */
const TIMERS: FunctionName[] = ["clean-scratch", "discover-partitions", "expire-partitions"];
/** What only a job leaves. Holds, probes and history also gather in a mistyped state location. */
const LEFT_BY_JOBS = /^(?:runs|leases|records|receipts|cursors|references)\/$/;

export interface Deployment {
  env: Environment;
  /** The settings in `env` whose values, or defaults, are the deployment's. */
  parameters?: string[];
  notices: { level: "info" | "warn"; message: string }[];
}

interface FoundDeployment {
  settings?: SettingTexts;
  /** In words, where they are from. */
  source?: string;
  warning?: string;
}

/** A way to AWS before any run has begun. */
export type Reach = Pick<Host, "env" | "sendAs" | "clock"> & { deadline?: Deadline };

/**
 * `host.env` is the shell's. `name` is the function that the command runs, if it runs one. With `leavesState`, nothing is
 * read from the state location, so only a stage has settings to give.
 */
export async function findDeployment(
  host: Reach,
  options: LakeOptions,
  name?: FunctionName,
  leavesState = false,
): Promise<Deployment> {
  const { stage } = options;
  const functionName = stage && deployedName(stage, "expire-partitions");
  const deployed = functionName ? await variablesOf(host.env, functionName) : undefined;
  const notices: Deployment["notices"] = [];
  const state = chooseState(host.env, options, deployed, notices);
  const env = { ...withoutVariables(host.env, state !== undefined), ...asVariables({ STATE_LOCATION: state?.uri }) };
  const shell = unlessBad(() => ({ ...readSettings(env), texts: sharedSettings(env) }));
  // A bad setting is reported by the command itself, which may have more to say.
  if (!shell?.state || (leavesState && !deployed)) return { env, notices };

  const { clock, deadline } = host;
  const aws = new Aws({ send: host.sendAs([]), clock, deadline, attempts: shell.attempts ?? 3, readOnly: true });
  const found: FoundDeployment = deployed
    ? { settings: sharedSettings(deployed), source: `the function ${functionName}` }
    : await readKept(aws, shell.state, name);
  if (found.warning) notices.push({ level: "warn", message: found.warning });
  if (!found.settings) return { env, notices };

  const { DRY_RUN, ...settings } = found.settings;
  // A deployment on trial deletes nothing, but the holds that are to bind it later must be real.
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
  // As with --state, an option outranks the shell: else a pause meant for one stage would go to another.
  const inShell = unlessBad(() => readSettings(shell))?.state;
  if (inShell && inShell.uri !== own.uri) {
    const message = `This shell's ${SETTING_PREFIX}STATE_LOCATION is ${inShell.uri}. The stage's, ${own.uri}, is used.`;
    notices.push({ level: "warn", message });
  }
  return own;
}

/** The command does its own work, even in a shell that has a function's variables. */
function withoutVariables(env: Environment, hasState: boolean): Environment {
  const overridden = hasState ? /^TABLEKEEPER_(?:QUEUE_URL|STATE_LOCATION)$/i : /^TABLEKEEPER_QUEUE_URL$/i;
  return Object.fromEntries(Object.entries(env).filter(([variable]) => !overridden.test(variable)));
}

function asVariables(settings: Environment): Environment {
  const set = Object.entries(settings).filter(([, text]) => text !== undefined);
  return Object.fromEntries(set.map(([setting, text]) => [SETTING_PREFIX + setting, text]));
}

export function unlessBad<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** A timer's job takes only its own function's settings, and does not run if they are there and cannot be read. */
async function readKept(aws: Aws, state: Prefix, name: FunctionName | undefined): Promise<FoundDeployment> {
  const isTimer = name !== undefined && TIMERS.includes(name);
  try {
    const keys = (await listPage(aws, stateAddress.settings(state))).objects.map(({ key }) => key);
    const kept = TIMERS.filter((timer) => keys.includes(settingsAddress(state, timer).key));
    if (kept.length === 0) return { warning: (await isUnused(aws, state)) ? emptyState(state) : undefined };
    if (isTimer && !kept.includes(name)) {
      return { warning: `No timer run of ${name} has left its settings, so this shell's are used. Pass --stage.` };
    }
    const all = await together(...(isTimer ? [name] : kept).map((timer) => readKeptSettings(aws, state, timer)));
    const settings: SettingTexts = Object.assign({}, ...all);
    const unknown = Object.keys(settings).find((setting) => !SETTING_NAMES.includes(setting));
    // It may be one that forbids what this release would do.
    if (unknown)
      throw new InputError(`The deployment sets ${quoted(unknown)}, which is newer than this command. Upgrade.`);
    readSettings(asVariables(settings));
    return { settings, source: stateAddress.settings(state).uri };
  } catch (error) {
    if (isTimer || !(error instanceof KnownError)) throw error;
    return { warning: `The deployment's settings cannot be used, so this shell's are. ${messageOf(error)}` };
  }
}

async function isUnused(aws: Aws, state: Prefix): Promise<boolean> {
  const { prefixes } = await listPage(aws, state, { delimiter: "/" });
  return !prefixes.some((key) => LEFT_BY_JOBS.test(key.slice(state.key.length)));
}

function emptyState({ uri }: Prefix): string {
  return `The state location ${uri} is empty of state: no job has run with it. Unless it is new, check its spelling, or pass --stage.`;
}

/** By meaning, so that `24h` is no different from `1d`, nor a default from no value. */
function differences(shell: SettingTexts, deployed: SettingTexts): string[] {
  const meaning = (setting: string, text: string | undefined): string | undefined =>
    unlessBad(() => JSON.stringify({ ...readSettings(asVariables({ [setting]: text })), warnings: undefined }));
  return Object.entries(shell)
    .filter(([setting, text]) => meaning(setting, text) !== meaning(setting, deployed[setting]))
    .map(([setting, text]) => {
      const theirs = deployed[setting] === undefined ? "the default" : quoted(deployed[setting]);
      return `${SETTING_PREFIX}${setting} is ${quoted(text)} in this shell and ${theirs} in the deployment. The shell's is used.`;
    });
}
