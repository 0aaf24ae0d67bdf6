import { METRIC_DIMENSION, METRIC_NAMESPACE, METRICS_OF, type MetricName } from "../../functions/runtime/metrics.js";
import { alarmsOf } from "./alarms.js";
import type { Deployment } from "./parameters.js";
import type { FunctionPlan } from "./plans.js";
import { ACCOUNT_ID, PARTITION, type Resources, sub } from "./template.js";

type Line = [namespace: string, metric: string, dimension: string, value: string, options: { label: string }];

interface Graph {
  title: string;
  stat: "Sum" | "Maximum";
  /** A line for each function that publishes one of these. */
  own?: MetricName[];
  /** A line for each function. */
  lambda?: string;
  /** A line for each queue. */
  sqs?: string;
}

export const GRAPHS: Graph[] = [
  { title: "Changes", stat: "Sum", own: ["Added", "Dropped", "Expired", "Purged", "Restored", "Removed"] },
  { title: "Bytes purged and cleaned", stat: "Sum", own: ["DeletedBytes"] },
  { title: "From event to partition (seconds)", stat: "Maximum", own: ["LagSeconds"] },
  { title: "Durations (ms)", stat: "Maximum", lambda: "Duration" },
  { title: "Requests to AWS", stat: "Sum", own: ["Requests"] },
  { title: "Oldest waiting message (seconds)", stat: "Maximum", sqs: "ApproximateAgeOfOldestMessage" },
  { title: "Failed, refused and delayed", stat: "Sum", own: ["Failed", "Refused", "Delayed"] },
  { title: "Failed invocations", stat: "Sum", lambda: "Errors" },
  { title: "Most overdue purge (seconds)", stat: "Maximum", own: ["PurgeOverdueSeconds"] },
  { title: "Paused for (seconds)", stat: "Maximum", own: ["PausedSeconds"] },
  { title: "Tables in trouble, and late tables", stat: "Maximum", own: ["TablesInTrouble", "LateTables"] },
];

/**
 * Counts trouble by table from the logs. Unlike a metric for each table, the query costs money only when someone looks.
 */
export const TROUBLE_QUERY = [
  'filter message in ["failed", "refused"]',
  "stats count(*) as runs, latest(reason) as why by table, root, message",
  "sort runs desc",
];

export const dashboardName = ({ name, region }: Deployment): string => `${name}-${region}`;

function linesOf({ own = [], lambda, sqs }: Graph, plans: FunctionPlan[]): Line[] {
  if (lambda)
    return plans.map(({ name, deployedName }) => ["AWS/Lambda", lambda, "FunctionName", deployedName, { label: name }]);
  if (sqs) {
    return plans.flatMap(({ name, source }): Line[] =>
      source ? [["AWS/SQS", sqs, "QueueName", source.queue.name, { label: name }]] : [],
    );
  }
  return own.flatMap((metric) =>
    plans
      .filter(({ name }) => METRICS_OF[name].includes(metric))
      .map(
        ({ name, deployedName }): Line => [
          METRIC_NAMESPACE,
          metric,
          METRIC_DIMENSION,
          deployedName,
          { label: `${metric}: ${name}` },
        ],
      ),
  );
}

export function dashboard(deployment: Deployment, plans: FunctionPlan[]): Resources {
  const { region } = deployment;
  const graphs = GRAPHS.map((graph) => ({
    type: "metric",
    width: 8,
    height: 6,
    properties: {
      title: graph.title,
      region,
      stat: graph.stat,
      period: 300,
      view: "timeSeries",
      metrics: linesOf(graph, plans),
    },
  }));
  const alarms = plans.flatMap((plan) =>
    alarmsOf(deployment, plan).map(
      ({ kind }) => `arn:${PARTITION}:cloudwatch:${region}:${ACCOUNT_ID}:alarm:${plan.deployedName}-${kind}`,
    ),
  );
  const sources = plans.map(({ deployedName }) => `SOURCE '/aws/lambda/${deployedName}'`);
  const query = [...sources, ...TROUBLE_QUERY].join(" | ");
  const widgets = [
    { type: "alarm", width: 24, height: 4, properties: { title: "Alarms", alarms } },
    ...graphs,
    { type: "log", width: 24, height: 6, properties: { title: "Tables in trouble", region, view: "table", query } },
  ];
  const Properties = {
    DashboardName: dashboardName(deployment),
    DashboardBody: sub(JSON.stringify({ widgets })),
  };
  return { Dashboard: { Type: "AWS::CloudWatch::Dashboard", Properties } };
}
