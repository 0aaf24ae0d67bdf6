/**
 * The steps of the Serverless Framework plugin, which deploys the same stack as `tablekeeper stack` writes. plugin.mjs
 * calls each exported function from one of the framework's hooks.
 */

import { createRequire } from "node:module";
import { join } from "node:path";
import { InputError } from "../../functions/core/errors.js";
import { FUNCTIONS, packFunctions } from "../bundle.js";
import { functionId } from "./functions.js";
import { gatherParameters, type StageParameters } from "./given.js";
import { passedValues } from "./given-arns.js";
import { type Deployment, NO_LAKE, readDeployment } from "./parameters.js";
import { planFunctions } from "./plans.js";
import { templateOf } from "./stack.js";
import { hasSubscriptions, keepSubscriptionIds } from "./subscriptions.js";
import type { Resource, Template } from "./template.js";
import { settingWarnings } from "./warnings.js";

/** The part of the Serverless Framework's interface that this plugin uses. */
interface Framework {
  serviceDir: string;
  classes: { Error: new (message: string, code: string) => Error };
  configurationInput: { params?: StageParameters };
  processedInput: { commands: string[] };
  getProvider(name: "aws"): {
    getStage(): string;
    getRegion(): string;
    naming: { getStackName(): string };
    getCloudFormationClient(): Promise<{ send(command: object): Promise<{ TemplateBody?: string }> }>;
  };
  service: {
    service: string;
    functions: Record<string, object>;
    provider: { stackTags?: object; stackParameters?: object[]; compiledCloudFormationTemplate: Template };
  };
}

interface Options {
  param?: string[];
}

function readStack(
  framework: Framework,
  options: Options,
): { deployment: Deployment; template: Template; warnings: string[] } {
  const { service, configurationInput, processedInput } = framework;
  const provider = framework.getProvider("aws");
  const target = { service: service.service, stage: provider.getStage(), region: provider.getRegion() };
  try {
    const { given, warnings } = gatherParameters(options.param, configurationInput.params, target.stage, process.env);
    const deployment = readDeployment(given, target);
    if (deployment.lake.length === 0) {
      if (processedInput.commands[0] === "deploy") throw new InputError(NO_LAKE);
      warnings.push(`${NO_LAKE}. This package can reach none.`);
    }
    return { deployment, template: templateOf(deployment), warnings: [...warnings, ...settingWarnings(deployment)] };
  } catch (error) {
    // The framework prints a stack trace for any error but its own.
    throw error instanceof InputError ? new framework.classes.Error(error.message, "TABLEKEEPER_PARAMETER") : error;
  }
}

/** Checks the parameters, and tells the framework just enough for it to upload each function's code. */
export function configure(framework: Framework, options: Options, log: { warning(message: string): void }): void {
  const { service } = framework;
  const { deployment, warnings } = readStack(framework, options);
  for (const { name, deployedName, roleId } of planFunctions(deployment)) {
    // Without a role, the framework would create a role of its own.
    const own = { name: deployedName, handler: `${name}.handler`, role: roleId, events: [] };
    service.functions[name] = { ...service.functions[name], ...own };
  }
  // The stack's tags reach the dashboard, and the bucket in which the framework stores the code.
  service.provider.stackTags = { ...service.provider.stackTags, ...deployment.tags };
  const passed = Object.entries(passedValues(deployment)).map(([ParameterKey, ParameterValue]) => ({
    ParameterKey,
    ParameterValue,
  }));
  service.provider.stackParameters = [...(service.provider.stackParameters ?? []), ...passed];
  for (const warning of warnings) log.warning(warning);
}

/**
 * Adds the stack to the template that the framework has compiled. The framework then merges `resources` of
 * serverless.yml on top.
 */
export function addStack(framework: Framework, options: Options): void {
  const { deployment, template } = readStack(framework, options);
  const compiled = framework.service.provider.compiledCloudFormationTemplate;
  const functions = planFunctions(deployment).map(functionId);
  for (const [id, resource] of Object.entries(template.Resources)) {
    const theirs = compiled.Resources[id]?.Properties;
    if (theirs && functions.includes(id)) Object.assign(resource.Properties, ofBoth(theirs, resource.Properties));
    compiled.Resources[id] = { ...resource, Properties: { ...theirs, ...resource.Properties } };
  }
  if (template.Parameters) compiled.Parameters = { ...compiled.Parameters, ...template.Parameters };
  Object.assign(compiled.Outputs, template.Outputs);
}

/**
 * Merges a function's properties from the framework (first) and from the stack (second). The code is the framework's
 * upload. Variables and tags come from both, and the stack's win.
 */
function ofBoth(...both: Resource["Properties"][]): Resource["Properties"] {
  const parts = both as { Code: unknown; Environment?: { Variables: object }; Tags?: { Key: string }[] }[];
  return {
    Code: parts[0]?.Code,
    Environment: { Variables: Object.assign({}, ...parts.map(({ Environment }) => Environment?.Variables)) },
    Tags: [...new Map(parts.flatMap(({ Tags = [] }) => Tags.map((tag) => [tag.Key, tag] as const))).values()],
  };
}

/** Keeps the logical ids of deployed subscriptions. The hook runs once the stack exists, for `deploy --package` too. */
export async function keepSubscriptions(framework: Framework): Promise<void> {
  const compiled = framework.service.provider.compiledCloudFormationTemplate;
  if (!hasSubscriptions(compiled.Resources)) return;
  const provider = framework.getProvider("aws");
  // The command must come from the framework's own copy of the SDK, as its client does.
  const fromFramework = createRequire(createRequire(import.meta.url).resolve("osls"));
  const { GetTemplateCommand } = fromFramework("@aws-sdk/client-cloudformation") as {
    GetTemplateCommand: new (input: object) => object;
  };
  const client = await provider.getCloudFormationClient();
  const { TemplateBody = "" } = await client.send(
    new GetTemplateCommand({ StackName: provider.naming.getStackName() }),
  );
  compiled.Resources = keepSubscriptionIds(compiled.Resources, (JSON.parse(TemplateBody) as Template).Resources);
}

/**
 * Builds the same zip files that CloudFormation and Terraform deploy. By default the framework would pack all of
 * node_modules.
 */
export async function zipFunctions({ serviceDir, service }: Framework): Promise<void> {
  await packFunctions(join(serviceDir, ".serverless"));
  for (const name of FUNCTIONS) service.functions[name] = { ...service.functions[name], package: { disable: true } };
}

export function refuseOneFunction(framework: Framework): never {
  throw new framework.classes.Error(
    "A function's settings and its role must change together. Deploy the whole stack with npm run deploy.",
    "TABLEKEEPER_WHOLE_STACK",
  );
}
