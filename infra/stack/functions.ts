import { KEEP_ACTIVE } from "../../functions/runtime/payload.js";
import { SETTING_PREFIX } from "../../functions/runtime/settings.js";
import type { Deployment } from "./parameters.js";
import { type FunctionPlan, KEEP_ACTIVE_SCHEDULE, REGIONS_WITHOUT_RECURSION_SETTING } from "./plans.js";
import { statePlace } from "./state-bucket.js";
import { arnOf, logicalId, type Resources, ref, sub } from "./template.js";

/**
 * A logical id as the Serverless Framework spells it. Deployed stacks use these ids, and CloudFormation replaces a
 * resource whose id changes.
 */
const idOf = ({ name }: FunctionPlan, part: string): string => logicalId(name.replaceAll("-", "Dash")) + part;

export const functionId = (plan: FunctionPlan): string => idOf(plan, "LambdaFunction");

/** A function with its log group and its triggers. Its `Code` is the path of its zip file, beside the template. */
export function lambdaFunction(deployment: Deployment, plan: FunctionPlan): Resources {
  const { parameters, settings, variables } = deployment;
  const { name, deployedName, source } = plan;
  const isWorker = source?.kind === "work";
  // Users place holds while the deployment is still a dry run, so `DRY_RUN` does not apply to the function that places
  // holds.
  const given = Object.entries(variables).filter(
    ([key]) => name !== "hold-deletions" || key !== `${SETTING_PREFIX}DRY_RUN`,
  );
  const logGroup = idOf(plan, "LogGroup");
  const network = { SubnetIds: parameters.VPC_SUBNETS, SecurityGroupIds: parameters.VPC_SECURITY_GROUPS };
  return {
    [logGroup]: {
      Type: "AWS::Logs::LogGroup",
      Properties: {
        LogGroupName: `/aws/lambda/${deployedName}`,
        RetentionInDays: parameters.LOG_RETENTION_DAYS,
        ...(parameters.LOG_KMS_KEY && { KmsKeyId: parameters.LOG_KMS_KEY }),
      },
    },
    [functionId(plan)]: {
      Type: "AWS::Lambda::Function",
      DependsOn: [logGroup, ...(settings.state ? [] : ["StateBucket"])],
      Properties: {
        FunctionName: deployedName,
        Description: plan.description,
        Code: `${name}.zip`,
        Handler: `${name}.handler`,
        Runtime: "nodejs24.x",
        Architectures: ["arm64"],
        Role: arnOf(plan.roleId),
        Timeout: plan.timeoutSeconds,
        MemorySize: parameters.MEMORY_MB,
        Environment: {
          Variables: {
            ...Object.fromEntries(given),
            [`${SETTING_PREFIX}STATE_LOCATION`]: sub(statePlace(deployment).uri),
            ...(isWorker && { [`${SETTING_PREFIX}QUEUE_URL`]: ref(source.queue.id) }),
          },
        },
        // Work on a large table is queued again more often than Lambda's loop detection allows. The workers limit such
        // chains themselves.
        ...(isWorker && !REGIONS_WITHOUT_RECURSION_SETTING.test(deployment.region) && { RecursiveLoop: "Allow" }),
        ...(source?.kind === "events" && { DeadLetterConfig: { TargetArn: arnOf(source.deadLetters.id) } }),
        ...(network.SubnetIds.length > 0 && { VpcConfig: network }),
      },
    },
    ...timer(plan),
    // Lambda deactivates a function in a VPC that has been idle for 14 days.
    ...(network.SubnetIds.length > 0 &&
      !plan.schedule &&
      scheduleRule(plan, "KeepActive", KEEP_ACTIVE_SCHEDULE, KEEP_ACTIVE)),
    ...queueReader(deployment, plan),
  };
}

/** A rule that invokes the function on a schedule. With no `input`, the function gets EventBridge's scheduled event. */
function scheduleRule(plan: FunctionPlan, ruleName: string, ScheduleExpression: string, input?: object): Resources {
  const rule = idOf(plan, `EventsRule${ruleName}`);
  const target = arnOf(functionId(plan));
  return {
    [rule]: {
      Type: "AWS::Events::Rule",
      Properties: {
        ScheduleExpression,
        State: "ENABLED",
        Targets: [{ Arn: target, Id: `${plan.name}Schedule`, ...(input && { Input: JSON.stringify(input) }) }],
      },
    },
    [idOf(plan, `LambdaPermissionEventsRule${ruleName}`)]: {
      Type: "AWS::Lambda::Permission",
      Properties: {
        FunctionName: target,
        Action: "lambda:InvokeFunction",
        Principal: "events.amazonaws.com",
        SourceArn: arnOf(rule),
      },
    },
  };
}

function timer(plan: FunctionPlan): Resources {
  if (!plan.schedule) return {};
  return {
    ...scheduleRule(plan, "Schedule1", plan.schedule.expression),
    [idOf(plan, "LambdaEvConf")]: {
      Type: "AWS::Lambda::EventInvokeConfig",
      Properties: {
        FunctionName: ref(functionId(plan)),
        Qualifier: "$LATEST",
        // The next scheduled run is the retry. Events that piled up while the function was stopped must not all run
        // afterwards.
        MaximumRetryAttempts: 0,
        MaximumEventAgeInSeconds: 300,
      },
    },
  };
}

function queueReader({ parameters, settings }: Deployment, plan: FunctionPlan): Resources {
  const { source } = plan;
  if (!source) return {};
  const isWorker = source.kind === "work";
  const Properties = {
    EventSourceArn: arnOf(source.queue.id),
    FunctionName: arnOf(functionId(plan)),
    Enabled: true,
    FunctionResponseTypes: ["ReportBatchItemFailures"],
    ...(isWorker
      ? { BatchSize: Math.min(10, settings.tableConcurrency) }
      : { BatchSize: 1000, MaximumBatchingWindowInSeconds: 1 }),
    ScalingConfig: { MaximumConcurrency: isWorker ? parameters.WORKER_CONCURRENCY : parameters.EVENT_CONCURRENCY },
  };
  const id = idOf(plan, `EventSourceMappingSQS${source.queue.id}`);
  return { [id]: { Type: "AWS::Lambda::EventSourceMapping", Properties } };
}
