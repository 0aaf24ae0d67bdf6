import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Command } from "commander";
import { single, withExamples } from "../../functions/cli/options.js";
import { shellWord } from "../../functions/cli/printable.js";
import type { Terminal } from "../../functions/cli/terminal.js";
import { InputError, messageOf, quoted } from "../../functions/core/errors.js";
import { tidy } from "../../functions/core/typed-text.js";
import { gatherParameters } from "../stack/given.js";
import { passedValues } from "../stack/given-arns.js";
import { type Deployment, NO_LAKE, PARAMETER_NAMES, readDeployment } from "../stack/parameters.js";
import { templateOf } from "../stack/stack.js";
import { settingWarnings } from "../stack/warnings.js";
import { summaryOf } from "./summary.js";

/**
 * The file that `aws cloudformation package` writes, and `deploy` reads. It holds JSON (`--use-json`), which is also
 * YAML. When version 1 of the AWS CLI writes YAML, it drops the quotes around an id such as 012345678901, which is then
 * read as a number.
 */
const PACKAGED = "packaged.yaml";

interface StackOptions {
  out: string;
  stage?: string;
  region?: string;
  param?: string[];
  dryRun?: boolean;
  json?: boolean;
}

/** `built` is the folder that holds the functions' zip files. */
export function addStack(program: Command, terminal: Terminal, built: string): void {
  const command = program
    .command("stack")
    .description("Write a CloudFormation template and the functions' zip files. Nothing is sent to AWS.")
    .requiredOption("--out <folder>", "The folder to write the files to.", single)
    .option("--stage <name>", "The name of the deployment. The default is dev.", single)
    .option("--region <name>", "The region of the catalog. The default is AWS_REGION, or else us-east-1.", single)
    .option(
      "--param <NAME=value>",
      "Set a parameter of the stack. Repeat the option for each parameter.",
      (value, all: string[] = []) => [...all, value],
    )
    .option("--dry-run", "Check the parameters, and write nothing.")
    .option("--json", "Print the paths of the files, and the parameters and tags to deploy with, as JSON.")
    .action(async (options: StackOptions) => {
      const { deployment, given } = deploymentOf(terminal, options);
      const files = await filesOf(deployment, built);
      if (!options.dryRun) await writeAll(options.out, files);
      const paths = [...files.keys()].map((name) => join(options.out, name));
      const written = [...paths, "", ...summaryOf(deployment, given), ""];
      if (options.json)
        terminal.printJson({ files: paths, parameters: passedValues(deployment), tags: deployment.tags });
      else if (options.dryRun) terminal.print([...written, "Nothing was written, because of --dry-run."]);
      else terminal.print([...written, ...nextCommands(deployment, options.out)]);
      if (!options.dryRun) warnOfStalePackage(terminal, join(options.out, PACKAGED));
    });
  command.addHelpText("after", `\n${command.createHelp().boxWrap(`Parameters: ${PARAMETER_NAMES.join(", ")}`, 100)}`);
  withExamples(command, "stack --stage prod --region eu-west-1 --param LAKE_BUCKETS=acme-lake --out build");
}

function deploymentOf(
  terminal: Terminal,
  options: StackOptions,
): { deployment: Deployment; given: Record<string, string> } {
  const { env } = terminal;
  const stage = tidy(options.stage ?? "dev");
  const region = tidy(options.region ?? (env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1")).toLowerCase();

  const { given, warnings } = gatherParameters(options.param, undefined, stage, env);
  const deployment = readDeployment(given, { service: "tablekeeper", stage, region });
  if (deployment.lake.length === 0) throw new InputError(NO_LAKE);
  terminal.tell([...warnings, ...settingWarnings(deployment)].map((warning) => `warning: ${warning}`));
  return { deployment, given };
}

function warnOfStalePackage(terminal: Terminal, path: string): void {
  if (!existsSync(path)) return;
  const remedy = "Run aws cloudformation package again, or deploy will send the earlier stack.";
  terminal.tell([`warning: ${path} is stale: it was made before this template. ${remedy}`]);
}

/** Reads every file before any is written, so that a mistake leaves the files of an earlier stack as they were. */
async function filesOf(deployment: Deployment, built: string): Promise<Map<string, string | Buffer>> {
  const template = templateOf(deployment);
  const files = new Map<string, string | Buffer>([["template.json", `${JSON.stringify(template, undefined, 2)}\n`]]);
  for (const { Type, Properties } of Object.values(template.Resources)) {
    if (Type !== "AWS::Lambda::Function") continue;
    const name = String(Properties.Code);
    const zip = await readFile(join(built, name)).catch((error) => {
      const remedy = "Install the whole package, or in a checkout run npm run build";
      throw new InputError(`${name} must be beside the command (${messageOf(error)}). ${remedy}.`);
    });
    files.set(name, zip);
  }
  return files;
}

async function writeAll(folder: string, files: Map<string, string | Buffer>): Promise<void> {
  try {
    await mkdir(folder, { recursive: true });
    for (const [name, contents] of files) await writeFile(join(folder, name), contents);
  } catch (error) {
    throw new InputError(
      `${quoted(folder)} cannot be written (${messageOf(error)}). Choose another folder with --out.`,
    );
  }
}

/**
 * The commands that deploy the stack. The template is too long to be sent in a request, so `deploy` needs the bucket
 * too. `--tags` is for the dashboard, which the template cannot tag.
 */
function nextCommands(deployment: Deployment, out: string): string[] {
  const { name, stage, region, tags } = deployment;
  const path = (file: string): string => shellWord(join(out, file).replace(/^-/, "./-"));
  const [template, packaged] = [path("template.json"), path(PACKAGED)];
  const pairs = (values: object): string =>
    Object.entries(values)
      .map((pair) => shellWord(pair.join("=")))
      .join(" ");
  const passed = pairs(passedValues(deployment));
  return [
    `To deploy, set BUCKET to the name (without s3://) of a bucket in ${region} that can store the code. Then run:`,
    `  aws cloudformation package --region ${region} --s3-bucket "$BUCKET" --use-json \\`,
    `    --template-file ${template} --output-template-file ${packaged}`,
    `  aws cloudformation deploy --region ${region} --s3-bucket "$BUCKET" \\`,
    `    --template-file ${packaged} --stack-name ${name} --capabilities CAPABILITY_NAMED_IAM \\`,
    ...(passed ? [`    --parameter-overrides ${passed} \\`] : []),
    `    --tags ${pairs(tags)}`,
    `  tablekeeper doctor --stage ${stage} --region ${region}`,
  ];
}
