import { shellWord } from "../../functions/cli/printable.js";
import { DAY, HOUR, MINUTE, SECOND } from "../../functions/core/duration.js";
import { METRIC_DIMENSION, METRIC_NAMESPACE, METRICS_OF, type MetricName } from "../../functions/runtime/metrics.js";
import { dashboardName } from "./dashboard.js";
import type { Deployment } from "./parameters.js";
import type { FunctionPlan } from "./plans.js";
import { statePlace } from "./state-bucket.js";
import { subscription } from "./subscriptions.js";
import {
  ACCOUNT_ID,
  denyWithoutTls,
  logicalId,
  PARTITION,
  policyOf,
  type Resources,
  ref,
  sub,
  type Text,
} from "./template.js";

/**
 * One kind of alarm. A function gets the alarm if the function publishes the metric, or reads the queue that the metric
 * is about.
 */
interface AlarmRule {
  /** The end of the alarm's name, and its heading in the runbook. */
  kind: string;
  /** What happened, how urgent that is, and what to do. It must be of use to someone who has only a phone. */
  meaning: string;
  metric: MetricName | "ApproximateAgeOfOldestMessage" | "ApproximateNumberOfMessagesVisible";
  /** For a metric of SQS, the queue that is measured. */
  of?: "queue" | "deadLetters";
  /**
   * The command that the alarm's description gives for finding the cause. `status` is `tablekeeper status --state …`,
   * and `stage` is `tablekeeper status --stage …`. Any other value is a filter for a search of the function's log.
   */
  shownBy: "status" | "stage" | typeof ERRORS | "?REPORT ?ERROR";
  /**
   * The alarm fires when the metric exceeds the longest of three times: `seconds`, `gaps` times the time between two
   * runs, and `deliveries` times the time for which a received message stays hidden. If all three are absent, the alarm
   * fires above zero. If `above` itself is absent, the alarm fires when the metric has no value at all.
   */
  above?: { seconds?: number; gaps?: number; deliveries?: number };
  /** The metric is a state and not an event, so the alarm stays as it is until the next value, however late that is. */
  isState?: true;
}

/** A filter of CloudWatch Logs, which matches a line that has any of these words. */
const ERRORS = "?ERROR ?Error ?timeout";

export const ALARM_RULES: AlarmRule[] = [
  {
    kind: "failed",
    meaning:
      "Work on a table or a scratch root failed. Other work went on, and the next run tries again. If this alarm stays on, look for a missing right.",
    metric: "Failed",
    shownBy: "status",
    above: {},
  },
  {
    kind: "refused",
    meaning:
      "A change looked like a mistake, such as dropping most of a table, so it was not made. Nothing was lost. It is refused until someone fixes the cause or forces the change.",
    metric: "Refused",
    shownBy: "status",
    above: {},
  },
  {
    kind: "purge-overdue",
    meaning:
      "Expired data is still in S3 hours after it should have been deleted. No data is at risk, but a deadline for deletion may be missed.",
    metric: "PurgeOverdueSeconds",
    shownBy: "status",
    above: { seconds: (6 * HOUR) / SECOND, gaps: 2 },
  },
  {
    kind: "paused",
    meaning:
      "All deletion has been paused for over a day, so data outlives its retention period. Ask whoever paused it to run tablekeeper resume.",
    metric: "PausedSeconds",
    shownBy: "status",
    above: { seconds: DAY / SECOND },
  },
  {
    kind: "tables-in-trouble",
    meaning:
      "A table has a lasting fault, or the holds cannot be read. Queries may miss new partitions, and old data may not expire.",
    metric: "TablesInTrouble",
    shownBy: "stage",
    above: {},
    isState: true,
  },
  {
    kind: "late-tables",
    meaning:
      "A table has had no new data for longer than its tablekeeper.freshness allows. Check the job that writes the table.",
    metric: "LateTables",
    shownBy: "stage",
    above: {},
    isState: true,
  },
  {
    kind: "timer",
    meaning:
      "No scheduled run has finished lately. This is normal after a first deployment. Otherwise check that the function's EventBridge rule is enabled and its reserved concurrency is not 0. The next run catches up.",
    metric: "TimerRuns",
    shownBy: ERRORS,
  },
  {
    kind: "backlog",
    meaning:
      "Work waits too long in the queue, but is not lost. Check that the function's SQS trigger is enabled, or raise WORKER_CONCURRENCY or EVENT_CONCURRENCY.",
    metric: "ApproximateAgeOfOldestMessage",
    of: "queue",
    shownBy: "?REPORT ?ERROR",
    // One retry of a message is no backlog.
    above: { deliveries: 2.5 },
  },
  {
    kind: "dead-letters",
    meaning:
      "Messages failed five times, and are now in the queue FUNCTION-dead. The timers repeat that work. Fix the cause, and then purge the queue to clear this alarm.",
    metric: "ApproximateNumberOfMessagesVisible",
    of: "deadLetters",
    shownBy: ERRORS,
    above: {},
  },
];

interface Alarm {
  kind: string;
  description: string;
  metric: { Namespace: string; MetricName: string; Dimensions: { Name: string; Value: string }[] };
  /** How far back the alarm looks. */
  windowMs: number;
  /**
   * The alarm fires when any value in the window exceeds this number. If the number is absent, the alarm fires when the
   * window has no value.
   */
  above?: number;
  isState?: true;
}

/** The alarms of one function. infra/terraform/alarms.tf computes the same alarms, and a test compares the two. */
export function alarmsOf(deployment: Deployment, { name, deployedName, schedule, source }: FunctionPlan): Alarm[] {
  const { region, stage, settings } = deployment;
  const published: string[] = METRICS_OF[name];
  const gapMs = schedule?.gapMs ?? 5 * MINUTE;
  // The window is longer than the time between runs, so that lasting trouble is one alarm and not one for each run. A
  // table's staging directories are checked only once a day.
  const ofRunsMs = Math.max(2 * gapMs, name === "clean-scratch" && settings.stagingLocations.length > 0 ? DAY : 0);
  // Events and scratch roots leave no last run for `status` to show.
  const hasStatus = name !== "register-objects" && name !== "clean-scratch";
  const commandOf = (shownBy: string): string => {
    if (shownBy === "stage") return `tablekeeper status --failing --stage ${stage} --region ${region}`;
    return shownBy === "status" && hasStatus
      ? statusCommand(deployment)
      : `aws logs tail /aws/lambda/${deployedName} --region ${region} --since 1d --filter-pattern '${shownBy === "status" ? ERRORS : shownBy}'`;
  };

  const applies = ({ of, metric, above }: AlarmRule): boolean =>
    of ? source !== undefined : published.includes(metric) && (above !== undefined || schedule !== undefined);
  return ALARM_RULES.filter(applies).map(({ kind, meaning, metric: MetricName, of, shownBy, above, isState }) => {
    const queue = of && source?.[of];
    const { seconds = 0, gaps = 0, deliveries = 0 } = above ?? {};
    const cause = `See the CloudWatch dashboard ${dashboardName(deployment)}. For the cause, run: ${commandOf(shownBy)}`;
    return {
      kind,
      description: `${name}: ${meaning.replace("FUNCTION", deployedName)} ${cause}`,
      metric: queue
        ? { Namespace: "AWS/SQS", MetricName, Dimensions: [{ Name: "QueueName", Value: queue.name }] }
        : { Namespace: METRIC_NAMESPACE, MetricName, Dimensions: [{ Name: METRIC_DIMENSION, Value: deployedName }] },
      windowMs: queue ? 5 * MINUTE : above ? ofRunsMs : Math.max(3 * gapMs, 30 * MINUTE),
      above: above && Math.max(seconds, (gaps * gapMs) / SECOND, deliveries * (source?.visibilitySeconds ?? 0)),
      isState,
    };
  });
}

/**
 * The command names the stack's catalog and state location, because with any others it would find nothing in trouble.
 */
function statusCommand(deployment: Deployment): string {
  const { catalogId, state } = deployment.settings;
  const catalog = catalogId ? `TABLEKEEPER_CATALOG_ID=${catalogId} ` : "";
  const place = state ? shellWord(state.uri) : statePlace(deployment).uri;
  return `${catalog}tablekeeper status --failing --region ${deployment.region} --state ${place}`;
}

export const alarmTopic = ({ parameters }: Deployment): Text => parameters.ALARM_TOPIC ?? ref("AlarmTopic");

/**
 * The topic for alarms. The stack creates no topic if `ALARM_TOPIC` is given, and leaves that topic's policy and key to
 * its owner.
 */
function ownTopic({ name, region, parameters }: Deployment): Resources {
  if (parameters.ALARM_TOPIC) return {};
  const topic = ref("AlarmTopic");
  const fromAlarms = {
    Sid: "OwnAlarms",
    Effect: "Allow",
    Principal: { Service: "cloudwatch.amazonaws.com" },
    Action: ["sns:Publish"],
    Resource: [topic],
    // Any alarm of the account may publish, so that users can send their own alarms to this topic.
    Condition: {
      ArnLike: { "aws:SourceArn": [sub(`arn:${PARTITION}:cloudwatch:${region}:${ACCOUNT_ID}:alarm:*`)] },
      StringEquals: { "aws:SourceAccount": [sub(ACCOUNT_ID)] },
    },
  };
  const key = parameters.TOPIC_KMS_KEY;
  return {
    AlarmTopic: {
      Type: "AWS::SNS::Topic",
      Properties: { TopicName: `${name}-alarms`, ...(key && { KmsMasterKeyId: key }) },
    },
    AlarmTopicPolicy: {
      Type: "AWS::SNS::TopicPolicy",
      Properties: { Topics: [topic], PolicyDocument: policyOf([fromAlarms, denyWithoutTls("sns:Publish", [topic])]) },
    },
  };
}

export function alarms(deployment: Deployment, plans: FunctionPlan[]): Resources {
  const TopicArn = alarmTopic(deployment);
  const resources = ownTopic(deployment);
  for (const Endpoint of deployment.parameters.ALARM_EMAIL) {
    const Properties = { TopicArn, Protocol: "email", Endpoint };
    Object.assign(resources, subscription("AlarmEmail", Endpoint, { Properties }));
  }
  for (const plan of plans) {
    for (const alarm of alarmsOf(deployment, plan)) {
      const { kind, description, metric } = alarm;
      resources[logicalId(plan.name, kind, "alarm")] = {
        Type: "AWS::CloudWatch::Alarm",
        Properties: {
          AlarmName: `${plan.deployedName}-${kind}`,
          AlarmDescription: sub(description),
          ...metric,
          ...conditionOf(alarm),
          AlarmActions: [TopicArn],
        },
      };
    }
  }
  return resources;
}

/** CloudWatch looks back a day at most in periods under an hour, and a week at most in any. */
function conditionOf({ windowMs, above, isState }: Alarm): object {
  const periodMs = windowMs > 6 * HOUR ? HOUR : 5 * MINUTE;
  const periods = Math.ceil(Math.min(windowMs, 7 * DAY) / periodMs);
  const isSilence = above === undefined;
  return {
    Statistic: "Maximum",
    Period: periodMs / SECOND,
    EvaluationPeriods: periods,
    DatapointsToAlarm: isSilence ? periods : 1,
    ComparisonOperator: isSilence ? "LessThanThreshold" : "GreaterThanThreshold",
    Threshold: above ?? 1,
    TreatMissingData: isSilence ? "breaching" : isState ? "ignore" : "notBreaching",
  };
}
