import { type Command, InvalidArgumentError, Option } from "commander";
import { tidy } from "../core/typed-text.js";
import { shellWord } from "./printable.js";

export interface AccountOptions {
  profile?: string;
  region?: string;
}

export interface LakeOptions extends AccountOptions {
  stage?: string;
  state?: string;
  json?: boolean;
  log?: boolean;
}

export interface JobOptions extends LakeOptions {
  dryRun?: boolean;
  yes?: boolean;
}

/** An unset variable in a script must not widen a run or switch its account, and nor must a repeated option. */
export function single(value: string, previous?: string): string {
  if (tidy(value) === "") throw new InvalidArgumentError("It is empty. Give a value, or leave it out.");
  // Else `--holder $UNSET --dry-run` would run for real.
  if (value.startsWith("--")) throw new InvalidArgumentError("That is another option. Give a value before it.");
  if (previous !== undefined) throw new InvalidArgumentError("The option is given twice. Give it once.");
  return value;
}

export function withAccountOptions(command: Command): Command {
  return command
    .option("--profile <name>", "AWS profile (default: AWS_PROFILE)", single)
    .option("--region <name>", "AWS region (default: AWS_REGION, or the profile's)", single);
}

export function withLakeOptions(command: Command): Command {
  return withAccountOptions(
    command
      .option("--json", "print the report as JSON")
      .option("--stage <name>", "the deployment whose state location and settings to use", single)
      .option("--state <location>", "s3://bucket/prefix/ (default: TABLEKEEPER_STATE_LOCATION)", single),
  );
}

export function withJobOptions(command: Command): Command {
  return withLakeOptions(
    command.addOption(dryRunOption()).option("--log", "write the log to stderr as JSON lines (--json does too)"),
  );
}

export const databaseOption = (): Option => new Option("--database <name>", "only this database").argParser(single);
export const dryRunOption = (): Option => new Option("--dry-run", "show what would change, and write nothing");

export const yesOption = (): Option => new Option("-y, --yes", "delete data without asking");

export function tableArgument(name: string): string {
  if (!/[*|,]/.test(name)) return single(name);
  throw new InvalidArgumentError("Name one table, and repeat the command for each further table.");
}

export function withExamples(command: Command, ...examples: string[]): Command {
  return command.addHelpText("after", `\nExamples:\n${examples.map((line) => `  tablekeeper ${line}`).join("\n")}`);
}

/** A bare `7` is seconds, as in Hive, though a person may mean a week. */
export function warningsOfSeconds(flag: string, typed = ""): string[] {
  return /^\d{1,3}$/.test(tidy(typed))
    ? [`${flag} ${tidy(typed)} means ${tidy(typed)} seconds. For days, write ${tidy(typed)}d.`]
    : [];
}

/** The options that aim a further command at the same deployment. */
export function sameDeployment({ stage, state, profile, region }: JobOptions): string {
  const given = Object.entries({ stage, state, profile, region });
  return given.map(([name, value]) => (value ? ` --${name} ${shellWord(value)}` : "")).join("");
}
