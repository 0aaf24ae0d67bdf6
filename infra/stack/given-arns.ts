/**
 * Turns the ARNs of resources outside the stack, such as keys and topics, into parameters of the CloudFormation
 * template.
 */
import { InputError } from "../../functions/core/errors.js";
import type { Deployment } from "./parameters.js";
import { digestOf, logicalId, ref, type Template, type Text } from "./template.js";

/** CloudFormation's quota. */
const MOST_PARAMETERS = 200;

/**
 * On an update, the AWS CLI and the CDK keep a parameter's previous value and ignore a new default. So the id follows
 * the ARN: another ARN is another parameter, which has no previous value.
 */
const parameterId = (arn: string): string => logicalId(arn.split(":")[2] ?? "", "arn") + digestOf(arn);

export const refToGiven = (arn: string): Text => ref(parameterId(arn));

/**
 * The values that a deployment must pass, by parameter. The ARN of a key or a policy is its parameter's default. A
 * topic's ARN must be passed, because AWS's validator counts a subscription's topic as hard-coded unless it comes from
 * outside the template.
 */
export function passedValues({ parameters }: Deployment): Record<string, string> {
  const topics = parameters.EVENT_TOPICS.concat(parameters.ALARM_TOPIC ?? []);
  return Object.fromEntries(topics.map((arn) => [parameterId(arn), arn]));
}

export function withArnParameters(template: Template, deployment: Deployment): Template {
  const passed = passedValues(deployment);
  const givenAs = new Map<string, string[]>();
  for (const [name, value] of Object.entries(deployment.parameters)) {
    for (const one of [value].flat()) {
      if (typeof one === "string" && one.startsWith("arn:")) givenAs.set(one, [...(givenAs.get(one) ?? []), name]);
    }
  }
  // Only the ARNs that the template uses are declared. For example, `LAKE_KMS_KEYS` is unused without a scratch root.
  const Parameters: Template["Parameters"] = {};
  const { Resources, Outputs, ...head }: Template = JSON.parse(JSON.stringify(template), (_, value) => {
    const names = givenAs.get(value);
    if (!names) return value;
    const [, , service, region] = value.split(":");
    const id = parameterId(value);
    Parameters[id] = {
      Type: "String",
      Description: `Given as ${names.join(" and ")}: ${value}`,
      ...(!passed[id] && { Default: value }),
      // The region has been checked against the stack's, and a subscription names its topic's.
      AllowedPattern: `^arn:[\\w-]+:${service}:${region}:.+$`,
    };
    return ref(id);
  });
  const count = Object.keys(Parameters).length;
  if (count > MOST_PARAMETERS) {
    throw new InputError(`A template can take ${MOST_PARAMETERS} keys and topics, but ${count} are given. Give fewer.`);
  }
  return { ...head, ...(count > 0 && { Parameters }), Resources, Outputs };
}
