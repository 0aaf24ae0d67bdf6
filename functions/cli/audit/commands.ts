/** Turns a finding's remedy into sentences and commands that run as they are shown. */

import { InvalidArgumentError } from "commander";
import type { Environment } from "../../aws/client-config.js";
import { InputError } from "../../core/errors.js";
import { readTablePattern } from "../../core/name-pattern.js";
import type { Invocation } from "../../core/reason.js";
import type { Settings } from "../../core/settings.js";
import type { FollowUpStep } from "../../reports/audit/follow-up.js";
import type { AuditFinding } from "../../reports/audit/table-result.js";
import { FOR_PEOPLE } from "../../reports/audit/table-result.js";
import { SETTING_PREFIX } from "../../runtime/settings.js";
import { fullName, payloadFor } from "../../table/table.js";
import { commandFor, tableArgumentFor } from "../advice.js";
import { readNames } from "../inspection.js";
import { type LakeOptions, tableArgument } from "../options.js";
import { shellWord } from "../printable.js";

/** The options and `TABLEKEEPER_` variables that point a suggested command at the lake that was audited. */
export interface Aim {
  options: Pick<LakeOptions, "profile" | "region" | "stage" | "state">;
  settings: Record<string, string>;
  hasState: boolean;
}

/**
 * Commands in the terminal run `here`, in the audit's own shell. Commands on the page must run `anywhere`, without that
 * shell's variables.
 */
export type Aims = Record<"here" | "anywhere", Aim>;

export function aimsOf({ profile, region, stage, state }: LakeOptions, env: Environment, settings: Settings): Aims {
  const hasState = settings.state !== undefined;
  const whole = {
    profile: env.AWS_PROFILE,
    region: env.AWS_REGION,
    stage,
    state: stage ? undefined : settings.state?.uri,
  };
  return {
    here: { options: { profile, region, stage, state }, settings: {}, hasState },
    anywhere: { options: whole, settings: settings.catalogId ? { CATALOG_ID: settings.catalogId } : {}, hasState },
  };
}

/**
 * A sentence, and the command that ends it. `isGuard` marks a caveat, such as that a guard would refuse the command.
 */
export interface Advice {
  text: string;
  command?: string;
  isGuard?: boolean;
}

export const NO_STATE_WARNING =
  "This audit had no state location, so the commands that need one end in --dry-run. To make the change for " +
  "real, replace --dry-run with --state s3://BUCKET/PREFIX/.";
const UNNAMEABLE = "No command can take this table's name. Make the change in Glue, or rename the table.";
const UNADOPTABLE =
  "Adopt cannot take this table's name. Set the properties yourself: discover.partitions=true opts a table in.";
export function adviceOn(finding: AuditFinding, aim: Aim): Advice[] {
  const { steps, guards, replacesRemedy } = finding[FOR_PEOPLE];
  return [
    ...(replacesRemedy ? [] : remedyOf(finding, aim)),
    ...steps.map((step) => stepOf(step, aim)),
    ...guards.map((text) => ({ text, isGuard: true })),
  ];
}

function remedyOf({ remedy, invoke, advice = "" }: AuditFinding, aim: Aim): Advice[] {
  if (invoke?.payload) return [calling(advice, invoke, aim)];
  return remedy ? [{ text: remedy }] : [];
}
function stepOf({ advice, command, table, words = [], settings }: FollowUpStep, aim: Aim): Advice {
  if (table && command === "restore") return calling(advice, { job: command, payload: payloadFor(table) }, aim);
  const name = table ? [fullName(table)] : [];
  if (!name.every(isPatternOfOne)) return { text: UNADOPTABLE, isGuard: true };
  const line = ["tablekeeper", command, ...[...name, ...words].map(shellWord)].join(" ");
  return running(advice, line, { ...aim, settings: { ...aim.settings, ...settings } }, command === "scratch clean");
}

function calling(advice: string, invoke: Invocation, aim: Aim): Advice {
  const payload = invoke.payload as { database: string; table: string };
  return isTableArgument(tableArgumentFor(payload), payload.database)
    ? running(advice, commandFor(invoke), aim, true)
    : { text: UNNAMEABLE, isGuard: true };
}

function running(advice: string, line: string, { options, settings, hasState }: Aim, needsState = false): Advice {
  const words = [
    ...Object.entries(settings).map(([name, value]) => `${SETTING_PREFIX}${name}=${shellWord(value)}`),
    line,
    ...Object.entries(options).flatMap(([name, value]) => (value ? `--${name} ${shellWord(value)}` : [])),
    ...(needsState && !hasState ? ["--dry-run"] : []),
  ];
  return { text: `${advice} run:`.trimStart(), command: words.join(" ") };
}

/** Whether a command would read this name as this very table. Commands trim names, and refuse some characters. */
function isTableArgument(name: string, database: string): boolean {
  return isRead(name, () => {
    const { table } = readNames(tableArgument(name), database);
    return table !== undefined && fullName(table) === name.toLowerCase();
  });
}

/** Whether `adopt`, which takes a pattern, would read this name as exactly this one table. */
function isPatternOfOne(name: string): boolean {
  return isRead(name, () => !/[*|]/.test(name) && readTablePattern(name).text === name.toLowerCase());
}

/** The answer of `read`, or false if a command would refuse the name or take it for an option. */
function isRead(name: string, read: () => boolean): boolean {
  try {
    return !name.startsWith("-") && read();
  } catch (error) {
    if (error instanceof InputError || error instanceof InvalidArgumentError) return false;
    throw error;
  }
}
