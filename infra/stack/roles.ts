/** Builds each function's IAM role from the rights in rights.ts and functions/runtime/grants.ts. */

import { InputError } from "../../functions/core/errors.js";
import { identitiesOf, lakeStatements, ownStatements, s3Arn } from "../../functions/runtime/grants.js";
import type { Deployment } from "./parameters.js";
import type { FunctionPlan } from "./plans.js";
import { RIGHTS, type Scope } from "./rights.js";
import { statePlace } from "./state-bucket.js";
import { ACCOUNT_ID, PARTITION, policyOf, type Resources, sub } from "./template.js";

const LONGEST_ROLE_POLICY = 10_240;

interface Statement {
  Effect: string;
  Action: string[];
  Resource: string[];
  Condition?: object;
}

export function role(deployment: Deployment, plan: FunctionPlan): Resources {
  const { name, region, settings, lake, parameters } = deployment;
  const scopes = scopesOf(deployment, plan);
  const statements = joined([
    ...RIGHTS.filter(({ to }) => to.includes(plan.name)).map(({ deny, actions, on, keys = [""], condition }) => ({
      Effect: deny ? "Deny" : "Allow",
      Action: actions,
      Resource: scopes[on].flatMap((start) => keys.map((key) => start + key.replace("FUNCTION", plan.name))),
      ...(condition && { Condition: condition }),
    })),
    ...ownStatements(plan.name, settings, lake, PARTITION),
  ]);
  // IAM's limit counts the deployed text, so the placeholders are filled in. Outside the standard partition,
  // `aws-us-gov` stands in as the longest name.
  const asDeployed = JSON.stringify(policyOf(statements))
    .replaceAll(PARTITION, /^(?:cn|eusc|us-gov|\w+-iso\w?)-/.test(region) ? "aws-us-gov" : "aws")
    .replaceAll(ACCOUNT_ID, "0".repeat(12));
  if (asDeployed.length > LONGEST_ROLE_POLICY) {
    throw new InputError(`The policy of ${plan.name} is over IAM's limit. Use fewer, wider locations and patterns.`);
  }
  const trust = { Effect: "Allow", Principal: { Service: "lambda.amazonaws.com" }, Action: ["sts:AssumeRole"] };
  const PolicyDocument = policyOf(statements.map((one) => ({ ...one, Resource: one.Resource.map(sub) })));
  const Properties = {
    // A fixed name, for trust policies and Lake Formation grants to refer to.
    RoleName: `${name}-${region}-${plan.name}`,
    AssumeRolePolicyDocument: policyOf([trust]),
    ...(parameters.PERMISSIONS_BOUNDARY && { PermissionsBoundary: parameters.PERMISSIONS_BOUNDARY }),
    Policies: [{ PolicyName: plan.name, PolicyDocument }],
  };
  return { [plan.roleId]: { Type: "AWS::IAM::Role", Properties } };
}

/**
 * Leaves out statements that apply to nothing, and joins those on the same resources, since a policy's size is limited.
 */
function joined(statements: Statement[]): Statement[] {
  const byTarget = new Map<string, Statement>();
  for (const statement of statements.filter(({ Resource }) => Resource.length > 0)) {
    const Resource = [...new Set(statement.Resource)];
    const target = JSON.stringify([statement.Effect, Resource, statement.Condition]);
    const Action = [...new Set([...(byTarget.get(target)?.Action ?? []), ...statement.Action])];
    byTarget.set(target, { ...statement, Action, Resource });
  }
  return [...byTarget.values()];
}

/** The ARNs that each scope stands for. infra/terraform/roles.tf works out the same. */
function scopesOf(deployment: Deployment, { name, deployedName, source }: FunctionPlan): Record<Scope, string[]> {
  const { region, settings, parameters } = deployment;
  const arn = (service: string, path: string, account = ACCOUNT_ID): string =>
    `arn:${PARTITION}:${service}:${region}:${account}:${path}`;
  const [owner, child] = settings.catalogId?.split(":") ?? [];
  const glue = (kind: string, ...path: string[]): string =>
    arn("glue", [kind, ...(child ? [child] : []), ...path].join("/"), owner);
  const inCatalog = (databases: string[], tables: string[]): string[] => [
    arn("glue", "catalog", owner),
    glue("catalog"),
    ...databases.flatMap((one) => [glue("database", one), ...tables.map((table) => glue("table", one, table))]),
  ];

  const isIdle = name === "clean-scratch" && settings.scratchRoots.length + settings.stagingLocations.length === 0;
  const state = statePlace(deployment);
  return {
    logs: [arn("logs", `log-group:/aws/lambda/${deployedName}:*`)],
    catalog: isIdle ? [] : inCatalog(["*"], ["*"]),
    managed: inCatalog(settings.databases.included, settings.tables.included),
    schemas: ["*"],
    stateBucket: [s3Arn(PARTITION, state.bucket)],
    state: [s3Arn(PARTITION, state.bucket, state.key)],
    roles: identitiesOf(name, settings)
      .filter(({ prefix }) => lakeStatements(name, settings, [prefix]).length > 0)
      .flatMap((identity) => identity.role?.arn ?? []),
    queue: source ? [arn("sqs", source.queue.name)] : [],
    outbox: source ? [arn("sqs", (source.kind === "work" ? source.queue : source.deadLetters).name)] : [],
    stateKeys: parameters.STATE_KMS_KEYS,
    markerKeys: settings.scratchRoots.length > 0 ? parameters.LAKE_KMS_KEYS : [],
    catalogKeys: parameters.CATALOG_KMS_KEYS,
    queueKey: source && parameters.QUEUE_KMS_KEY ? [parameters.QUEUE_KMS_KEY] : [],
    network: parameters.VPC_SUBNETS.length > 0 ? ["*"] : [],
  };
}
