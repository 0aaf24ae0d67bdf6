/**
 * The whole stack, as a pure function of its parameters. `tablekeeper stack` writes this template as it is, and
 * serverless.yml deploys it through framework.ts. The Terraform module makes the same resources from blueprint.ts.
 */

import { InputError } from "../../functions/core/errors.js";
import { alarms, alarmTopic } from "./alarms.js";
import { dashboard, dashboardName } from "./dashboard.js";
import { lambdaFunction } from "./functions.js";
import { withArnParameters } from "./given-arns.js";
import type { Deployment } from "./parameters.js";
import { planFunctions, REGIONS_WITHOUT_MAPPING_TAGS } from "./plans.js";
import { queues } from "./queues.js";
import { role } from "./roles.js";
import { stateBucket, statePlace } from "./state-bucket.js";
import { arnOf, logicalId, sub, type Template, type Text } from "./template.js";

/** Lambda's 4 KB, less the state location and the queue's URL that the stack adds. */
const MOST_VARIABLE_BYTES = 4096 - 300;

/**
 * The types of resource that the template does not tag. CloudFormation accepts tags for none of them except the
 * dashboard, whose `Tags` property cfn-lint 1.47 still refuses. The dashboard inherits the stack's own tags.
 */
const UNTAGGED = /Policy$|Permission$|EventInvokeConfig$|Subscription$|Dashboard$/;

export function templateOf(deployment: Deployment): Template {
  if (Buffer.byteLength(JSON.stringify(deployment.variables)) > MOST_VARIABLE_BYTES) {
    throw new InputError("The settings are over Lambda's limit of 4 KB. Use fewer, wider prefixes and patterns.");
  }
  const plans = planFunctions(deployment);
  const outputs: Record<string, Text> = {
    StateLocation: sub(statePlace(deployment).uri),
    AlarmTopic: alarmTopic(deployment),
    Dashboard: dashboardName(deployment),
  };
  const Resources = { ...stateBucket(deployment), ...alarms(deployment, plans), ...dashboard(deployment, plans) };
  for (const plan of plans) {
    Object.assign(Resources, role(deployment, plan), queues(deployment, plan), lambdaFunction(deployment, plan));
    outputs[logicalId(plan.name, "role-arn")] = arnOf(plan.roleId);
    if (plan.source?.kind === "events") outputs.EventQueueArn = arnOf(plan.source.queue.id);
  }
  const whole = {
    AWSTemplateFormatVersion: "2010-09-09",
    Description: "tablekeeper: partition discovery, retention and scratch cleanup for S3 and Glue",
    Resources,
    Outputs: Object.fromEntries(Object.entries(outputs).map(([name, Value]) => [name, { Value }])),
  };
  const template = withArnParameters(whole, deployment);
  for (const { Type, Properties } of Object.values(template.Resources)) {
    if (Type.endsWith("EventSourceMapping") && REGIONS_WITHOUT_MAPPING_TAGS.test(deployment.region)) continue;
    if (!UNTAGGED.test(Type)) Properties.Tags = Object.entries(deployment.tags).map(([Key, Value]) => ({ Key, Value }));
  }
  return template;
}
