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

/**
 * Reads an option's value. An empty value, as from an unset variable, or a repeated option must not widen or redirect a
 * run.
 */
export function single(value: string, previous?: string): string {
  if (tidy(value) === "") throw new InvalidArgumentError("The value is empty. Give a value, or leave the option out.");
  // Else `--holder $UNSET --dry-run` would run for real.
  if (value.startsWith("--")) throw new InvalidArgumentError("That is another option. Give a value before it.");
  if (previous !== undefined) throw new InvalidArgumentError("The option is given twice. Give it once.");
  return value;
}

export function withAccountOptions(command: Command): Command {
  return command
    .option("--profile <name>", "The AWS profile. The default is AWS_PROFILE.", single)
    .option("--region <name>", "The AWS region. The default is AWS_REGION, or the profile's region.", single);
}

export function withLakeOptions(command: Command): Command {
  return withAccountOptions(
    command
      .option("--json", "Print the report as JSON.")
      .option("--stage <name>", "Use the state location and the settings of this deployment.", single)
      .option(
        "--state <location>",
        "The state location, as s3://bucket/prefix/. The default is TABLEKEEPER_STATE_LOCATION.",
        single,
      ),
  );
}

export function withJobOptions(command: Command): Command {
  return withLakeOptions(
    command.addOption(dryRunOption()).option("--log", "Write the log to stderr as JSON lines, as --json does too."),
  );
}

export const databaseOption = (): Option =>
  new Option("--database <name>", "Take only the tables of this database.").argParser(single);
export const dryRunOption = (): Option => new Option("--dry-run", "Show what would change, and change nothing.");

export const yesOption = (): Option => new Option("-y, --yes", "Go ahead without asking for confirmation.");

export function tableArgument(name: string): string {
  if (!/[*|,]/.test(name)) return single(name);
  throw new InvalidArgumentError("Name one table, and repeat the command for each further table.");
}

export function withExamples(command: Command, ...examples: string[]): Command {
  return command.addHelpText("after", `\nExamples:\n${examples.map((line) => `  tablekeeper ${line}`).join("\n")}`);
}

/** A bare `7` is seconds, as in Hive, though a person may mean a week. */
export function missingUnitWarnings(flag: string, typed = ""): string[] {
  return /^\d{1,3}$/.test(tidy(typed))
    ? [`${flag} ${tidy(typed)} means ${tidy(typed)} seconds. For days, write ${tidy(typed)}d.`]
    : [];
}

/** The options that aim a further command at the same deployment. */
export function sameDeployment({ stage, state, profile, region }: JobOptions): string {
  const given = Object.entries({ stage, state, profile, region });
  return given.map(([name, value]) => (value ? ` --${name} ${shellWord(value)}` : "")).join("");
}
