import { readSettings } from "../../../functions/runtime/settings.js";
import { ofType, resolveAll } from "../../stack/resolve.js";

const nameIn = (arn) => arn.split(/[:/]/).at(-1);
const byKey = (items, entryOf) => {
  const entries = items.map(entryOf);
  const all = Object.fromEntries(entries);
  if (Object.keys(all).length < entries.length)
    throw new Error(`Two resources are alike: ${entries.map(([key]) => key)}`);
  return all;
};
const tagsOf = ({ Tags }) => byKey(Tags, ({ Key, Value }) => [Key, Value]);
/** What the functions make of their variables, however those are spelt. */
const settingsOf = (variables) => JSON.parse(JSON.stringify(readSettings(variables)));
const sortedKeys = (_, value) =>
  value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value;

/** A line for each action on each resource, so that the order and grouping of statements do not count. */
const rightsOf = ({ Statement }) =>
  Statement.flatMap(({ Action, Resource = ["-"], ...rest }) =>
    Action.flatMap((action) => Resource.map((arn) => `${action} ${arn} ${JSON.stringify(rest, sortedKeys)}`)),
  ).sort();

/** All that a template deploys, in a form that `describePlan` gives too. */
export function describeTemplate(template, queueOrigin) {
  // The Serverless Framework's bucket for the code is the one thing that only its route has.
  const own = Object.fromEntries(Object.entries(template.Resources).filter(([id]) => !id.startsWith("Serverless")));
  const resources = resolveAll(own, template, queueOrigin);
  const all = (type) => ofType(resources, type);
  const rules = (field) => all("Events::Rule").filter((rule) => rule[field]);
  return {
    functions: byKey(all("Lambda::Function"), (one) => [
      one.FunctionName,
      {
        code: [nameIn(one.Code.S3Key ?? one.Code), one.Handler, one.Runtime, one.Architectures, one.Description],
        limits: [one.Timeout, one.MemorySize, one.RecursiveLoop],
        role: nameIn(one.Role),
        settings: settingsOf(one.Environment.Variables),
        deadLetters: one.DeadLetterConfig?.TargetArn,
        vpc: one.VpcConfig && [one.VpcConfig.SubnetIds, one.VpcConfig.SecurityGroupIds],
        tags: tagsOf(one),
      },
    ]),
    logs: byKey(all("Logs::LogGroup"), (one) => [one.LogGroupName, [one.RetentionInDays, one.KmsKeyId, tagsOf(one)]]),
    roles: byKey(all("IAM::Role"), (one) => [
      one.RoleName,
      {
        trust: rightsOf(one.AssumeRolePolicyDocument),
        rights: one.Policies.flatMap(({ PolicyDocument }) => rightsOf(PolicyDocument)),
        boundary: one.PermissionsBoundary,
        tags: tagsOf(one),
      },
    ]),
    schedules: byKey(rules("ScheduleExpression"), (one) => [
      nameIn(one.Targets[0].Arn),
      [one.ScheduleExpression, one.State, one.Targets[0].Input, tagsOf(one)],
    ]),
    invokers: byKey(all("Lambda::Permission"), (one) => [nameIn(one.FunctionName), [one.Principal, one.Action]]),
    retries: byKey(all("Lambda::EventInvokeConfig"), (one) => [
      one.FunctionName,
      [one.MaximumRetryAttempts, one.MaximumEventAgeInSeconds],
    ]),
    feeds: byKey(rules("EventPattern"), (one) => [
      one.Name,
      [one.EventPattern, one.Targets[0].Arn, one.Targets[0].DeadLetterConfig.Arn, tagsOf(one)],
    ]),
    readers: byKey(all("Lambda::EventSourceMapping"), (one) => [
      nameIn(one.FunctionName),
      {
        queue: [one.EventSourceArn, one.Enabled, one.FunctionResponseTypes],
        batch: [one.BatchSize, one.MaximumBatchingWindowInSeconds ?? 0, one.ScalingConfig.MaximumConcurrency],
        tags: tagsOf(one),
      },
    ]),
    queues: byKey(all("SQS::Queue"), (one) => [
      one.QueueName,
      {
        times: [one.MessageRetentionPeriod, one.VisibilityTimeout ?? 30],
        redrive: one.RedrivePolicy,
        key: one.KmsMasterKeyId ?? one.SqsManagedSseEnabled,
        policy: rightsOf(
          all("SQS::QueuePolicy").find(({ Queues }) => nameIn(Queues[0]) === one.QueueName).PolicyDocument,
        ),
        tags: tagsOf(one),
      },
    ]),
    topics: byKey(all("SNS::Topic"), (one) => [
      one.TopicName,
      [one.KmsMasterKeyId, rightsOf(all("SNS::TopicPolicy")[0].PolicyDocument), tagsOf(one)],
    ]),
    subscriptions: byKey(all("SNS::Subscription"), (one) => [
      `${one.TopicArn} ${one.Endpoint}`,
      [one.Protocol, one.Region ?? one.TopicArn.split(":")[3]],
    ]),
    alarms: byKey(all("CloudWatch::Alarm"), (one) => [
      one.AlarmName,
      {
        metric: [
          one.Namespace,
          one.MetricName,
          byKey(one.Dimensions, ({ Name, Value }) => [Name, Value]),
          one.Statistic,
        ],
        window: [one.Period, one.EvaluationPeriods, one.DatapointsToAlarm],
        condition: [one.ComparisonOperator, one.Threshold, one.TreatMissingData],
        says: [one.AlarmDescription, one.AlarmActions],
        tags: tagsOf(one),
      },
    ]),
    dashboards: byKey(all("CloudWatch::Dashboard"), (one) => [one.DashboardName, JSON.parse(one.DashboardBody)]),
    buckets: byKey(all("S3::Bucket"), (one) => {
      const [{ ServerSideEncryptionByDefault: encryption }] = one.BucketEncryption.ServerSideEncryptionConfiguration;
      return [
        one.BucketName,
        {
          versioning: one.VersioningConfiguration.Status,
          encryption: [encryption.SSEAlgorithm, encryption.KMSMasterKeyID],
          lifecycle: one.LifecycleConfiguration.Rules.map((rule) => [
            rule.NoncurrentVersionExpiration.NoncurrentDays,
            rule.ExpiredObjectDeleteMarker,
          ]),
          access: [
            one.OwnershipControls.Rules[0].ObjectOwnership,
            ...Object.values(one.PublicAccessBlockConfiguration),
          ],
          policy: rightsOf(all("S3::BucketPolicy")[0].PolicyDocument),
          tags: tagsOf(one),
        },
      ];
    }),
  };
}

export const resourcesIn = ({ resources = [], child_modules = [] }) => [
  ...resources,
  ...child_modules.flatMap(resourcesIn),
];

/** The same, from `tofu show -json`. A kind of resource that it does not compare is an error. */
export function describePlan({ planned_values }) {
  const resources = resourcesIn(planned_values.root_module).filter(({ type }) => type.startsWith("aws_"));
  const unread = new Set(resources.map(({ type }) => type));
  function all(type) {
    unread.delete(`aws_${type}`);
    return resources
      .filter((resource) => resource.type === `aws_${type}`)
      .map(({ index, values }) => ({ index, ...JSON.parse(JSON.stringify(values), (_, value) => value ?? undefined) }));
  }
  const policyOf = (text) => rightsOf(JSON.parse(text));
  const rules = (field) => all("cloudwatch_event_rule").filter((rule) => rule[field]);
  const targetOf = ({ name }) => all("cloudwatch_event_target").find(({ rule }) => rule === name);
  const ofBucket = (part) => all(`s3_bucket_${part}`)[0];
  const description = {
    functions: byKey(all("lambda_function"), (one) => [
      one.function_name,
      {
        code: [nameIn(one.filename), one.handler, one.runtime, one.architectures, one.description],
        limits: [
          one.timeout,
          one.memory_size,
          all("lambda_function_recursion_config").find(({ function_name }) => function_name === one.function_name)
            ?.recursive_loop,
        ],
        role: nameIn(one.role),
        settings: settingsOf(one.environment[0].variables),
        deadLetters: one.dead_letter_config[0]?.target_arn,
        vpc: one.vpc_config[0] && [one.vpc_config[0].subnet_ids, one.vpc_config[0].security_group_ids],
        tags: one.tags,
      },
    ]),
    logs: byKey(all("cloudwatch_log_group"), (one) => [one.name, [one.retention_in_days, one.kms_key_id, one.tags]]),
    roles: byKey(all("iam_role"), (one) => [
      one.name,
      {
        trust: policyOf(one.assume_role_policy),
        rights: all("iam_role_policy").flatMap(({ role, policy }) => (role === one.name ? policyOf(policy) : [])),
        boundary: one.permissions_boundary,
        tags: one.tags,
      },
    ]),
    schedules: byKey(rules("schedule_expression"), (one) => [
      nameIn(targetOf(one).arn),
      [one.schedule_expression, one.state ?? "ENABLED", targetOf(one).input, one.tags],
    ]),
    invokers: byKey(all("lambda_permission"), (one) => [
      targetOf({ name: nameIn(one.source_arn) }).arn.endsWith(one.function_name) && one.function_name,
      [one.principal, one.action],
    ]),
    retries: byKey(all("lambda_function_event_invoke_config"), (one) => [
      one.function_name,
      [one.maximum_retry_attempts, one.maximum_event_age_in_seconds],
    ]),
    feeds: byKey(rules("event_pattern"), (one) => [
      one.name,
      [JSON.parse(one.event_pattern), targetOf(one).arn, targetOf(one).dead_letter_config[0].arn, one.tags],
    ]),
    readers: byKey(all("lambda_event_source_mapping"), (one) => [
      one.function_name,
      {
        queue: [one.event_source_arn, one.enabled, one.function_response_types],
        batch: [one.batch_size, one.maximum_batching_window_in_seconds, one.scaling_config[0].maximum_concurrency],
        tags: one.tags,
      },
    ]),
    queues: byKey(all("sqs_queue"), (one) => [
      one.name,
      {
        times: [one.message_retention_seconds, one.visibility_timeout_seconds],
        redrive: one.redrive_policy && JSON.parse(one.redrive_policy),
        key: one.kms_master_key_id ?? one.sqs_managed_sse_enabled,
        policy: policyOf(all("sqs_queue_policy").find(({ index }) => index === one.name).policy),
        tags: one.tags,
      },
    ]),
    topics: byKey(all("sns_topic"), (one) => [one.name, [one.kms_master_key_id, policyOf(one.policy), one.tags]]),
    subscriptions: byKey(all("sns_topic_subscription"), (one) => [
      `${one.topic_arn} ${one.endpoint}`,
      [one.protocol, one.region],
    ]),
    alarms: byKey(all("cloudwatch_metric_alarm"), (one) => [
      one.alarm_name,
      {
        metric: [one.namespace, one.metric_name, one.dimensions, one.statistic],
        window: [one.period, one.evaluation_periods, one.datapoints_to_alarm],
        condition: [one.comparison_operator, one.threshold, one.treat_missing_data],
        says: [one.alarm_description, one.alarm_actions],
        tags: one.tags,
      },
    ]),
    dashboards: byKey(all("cloudwatch_dashboard"), (one) => [one.dashboard_name, JSON.parse(one.dashboard_body)]),
    buckets: byKey(all("s3_bucket"), (one) => {
      const [encryption] = ofBucket("server_side_encryption_configuration").rule[0]
        .apply_server_side_encryption_by_default;
      const blocks = Object.entries(ofBucket("public_access_block")).filter(([name]) => name.includes("public"));
      return [
        one.bucket,
        {
          versioning: ofBucket("versioning").versioning_configuration[0].status,
          encryption: [encryption.sse_algorithm, encryption.kms_master_key_id || undefined],
          lifecycle: ofBucket("lifecycle_configuration").rule.map((rule) => [
            rule.noncurrent_version_expiration[0].noncurrent_days,
            rule.expiration[0].expired_object_delete_marker,
          ]),
          access: [ofBucket("ownership_controls").rule[0].object_ownership, ...blocks.map(([, value]) => value)],
          policy: policyOf(ofBucket("policy").policy),
          tags: one.tags,
        },
      ];
    }),
  };
  if (unread.size > 0) throw new Error(`The module makes what no test compares: ${[...unread]}`);
  return description;
}

const LISTS = /(?:BUCKETS|LOCATIONS|ROOTS|KEYS|TOPICS|ACCOUNTS|SUBNETS|GROUPS|EMAIL|NAMES|TYPES)$/;

/** Parameters as the module's variables. */
export function variablesOf(parameters) {
  const typed = (name, text) => {
    const items = text === "none" ? [] : text.split(",");
    if (name === "ROLES") return Object.fromEntries(items.map((pair) => pair.split(/=(?=arn:)/)));
    if (name === "TAGS") return Object.fromEntries(items.map((pair) => pair.split("=")));
    return LISTS.test(name) ? items : text;
  };
  const entries = Object.entries(parameters).map(([name, text]) => [name.toLowerCase(), typed(name, text)]);
  return { stage: "prod", ...Object.fromEntries(entries) };
}
