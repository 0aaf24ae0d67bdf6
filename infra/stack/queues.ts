/** Each function's queue and dead-letter queue, and the rule and subscriptions that bring S3's events to a queue. */

import { DAY, SECOND } from "../../functions/core/duration.js";
import { InputError } from "../../functions/core/errors.js";
import type { Prefix } from "../../functions/core/prefix.js";
import type { Deployment } from "./parameters.js";
import type { FunctionPlan, Queue } from "./plans.js";
import { subscription } from "./subscriptions.js";
import {
  ACCOUNT_ID,
  arnOf,
  denyWithoutTls,
  PARTITION,
  policyOf,
  type Resources,
  ref,
  sub,
  type Text,
} from "./template.js";

type Source = NonNullable<FunctionPlan["source"]>;

const RULE = "ObjectCreatedRule";
/** EventBridge's default quota. */
const LONGEST_PATTERN = 2048;

/** For each AWS service that may send to a queue, the IAM condition on its messages. `events` is EventBridge. */
type Senders = Record<string, object>;

export function queues(deployment: Deployment, { source }: FunctionPlan): Resources {
  if (!source) return {};
  const { queue, deadLetters, kind, visibilitySeconds } = source;
  const senders = kind === "events" ? eventSenders(deployment) : {};
  return {
    ...queueOf(deployment, queue, senders, {
      MessageRetentionPeriod: (4 * DAY) / SECOND,
      VisibilityTimeout: visibilitySeconds,
      RedrivePolicy: { deadLetterTargetArn: arnOf(deadLetters.id), maxReceiveCount: 5 },
    }),
    ...queueOf(deployment, deadLetters, senders.events ? { events: senders.events } : {}, {
      MessageRetentionPeriod: (14 * DAY) / SECOND,
    }),
    ...(kind === "events" && eventFeed(deployment, source)),
  };
}

function queueOf({ parameters }: Deployment, { id, name }: Queue, senders: Senders, more: object): Resources {
  const key = parameters.QUEUE_KMS_KEY;
  const encryption = key ? { KmsMasterKeyId: key, SqsManagedSseEnabled: false } : { SqsManagedSseEnabled: true };
  const statements = Object.entries(senders).map(([service, Condition]) => ({
    Sid: service,
    Effect: "Allow",
    Principal: { Service: `${service}.amazonaws.com` },
    Action: ["sqs:SendMessage"],
    Resource: [arnOf(id)],
    Condition,
  }));
  const PolicyDocument = policyOf([...statements, denyWithoutTls("sqs:*", [arnOf(id)])]);
  return {
    [id]: { Type: "AWS::SQS::Queue", Properties: { QueueName: name, ...encryption, ...more } },
    [`${id}Policy`]: { Type: "AWS::SQS::QueuePolicy", Properties: { Queues: [ref(id)], PolicyDocument } },
  };
}

function eventSenders({ lake, parameters }: Deployment): Senders {
  const watched = parameters.EVENT_BUCKETS ?? lake;
  const buckets = [...new Set([...lake, ...watched].map(({ bucket }) => `arn:${PARTITION}:s3:::${bucket}`))];
  const from = (sources: Text[]): object => ({ ArnEquals: { "aws:SourceArn": sources } });
  // A bucket's ARN names no account, and anyone may take the name of a bucket that was deleted.
  const owners = { StringEquals: { "aws:SourceAccount": [sub(ACCOUNT_ID), ...parameters.EVENT_ACCOUNTS] } };
  return {
    ...(watched.length > 0 && { events: from([arnOf(RULE)]) }),
    ...(buckets.length > 0 && { s3: { ...from(buckets.map(sub)), ...owners } }),
    ...(parameters.EVENT_TOPICS.length > 0 && { sns: from(parameters.EVENT_TOPICS) }),
  };
}

/**
 * The rule and the subscriptions that fill the event queue. The stack changes no bucket: each bucket's owner turns its
 * events on.
 */
function eventFeed({ name, lake, parameters }: Deployment, { queue, deadLetters }: Source): Resources {
  const watched = parameters.EVENT_BUCKETS ?? lake;
  const resources: Resources = {};
  if (watched.length > 0) {
    resources[RULE] = {
      Type: "AWS::Events::Rule",
      Properties: {
        Name: `${name}-object-created`,
        EventPattern: patternOf(watched),
        Targets: [{ Id: "queue", Arn: arnOf(queue.id), DeadLetterConfig: { Arn: arnOf(deadLetters.id) } }],
      },
    };
  }
  for (const TopicArn of parameters.EVENT_TOPICS) {
    const Properties = { TopicArn, Region: TopicArn.split(":")[3], Protocol: "sqs", Endpoint: arnOf(queue.id) };
    const DependsOn = [`${queue.id}Policy`];
    Object.assign(resources, subscription("EventSubscription", TopicArn, { DependsOn, Properties }));
  }
  return resources;
}

/** The pattern names no account, so events that another account forwards match too. */
function patternOf(watched: Prefix[]): object {
  const whole = [...new Set(watched.filter(({ key }) => key === "").map(({ bucket }) => bucket))];
  const choices = [
    ...(whole.length > 0 ? [{ bucket: { name: whole } }] : []),
    ...watched
      .filter(({ bucket }) => !whole.includes(bucket))
      .map(({ bucket, key }) => ({ bucket: { name: [bucket] }, object: { key: [{ prefix: key }] } })),
  ];
  const detail = choices.length === 1 ? choices[0] : { $or: choices };
  const pattern = { source: ["aws.s3"], "detail-type": ["Object Created"], detail };
  if (JSON.stringify(pattern).length <= LONGEST_PATTERN) return pattern;
  throw new InputError(
    "EVENT_BUCKETS names more places than fit in an EventBridge rule. Name fewer places, or whole buckets.",
  );
}
