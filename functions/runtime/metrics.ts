import { Metrics, MetricUnit } from "@aws-lambda-powertools/metrics";
import type { Report } from "../core/report.js";
import type { FunctionName } from "./grants.js";

export const METRIC_NAMESPACE = "Tablekeeper";
/** Powertools' name for the one dimension. */
export const METRIC_DIMENSION = "service";

/** Each metric costs money, so a function publishes only those that the dashboard and the alarms use. */
export const METRICS_OF: Record<FunctionName, MetricName[]> = {
  "discover-partitions": ["TimerRuns", "Failed", "Delayed", "Refused", "Added", "Dropped", "Requests"],
  "register-objects": ["Failed", "Delayed", "Added", "LagSeconds", "Requests"],
  "expire-partitions": [
    "TimerRuns",
    "Failed",
    "Delayed",
    "Refused",
    "Expired",
    "Purged",
    "DeletedBytes",
    "PurgeOverdueSeconds",
    "PausedSeconds",
    "TablesInTrouble",
    "LateTables",
    "Requests",
  ],
  "restore-partitions": ["Restored"],
  "clean-scratch": ["TimerRuns", "Failed", "Delayed", "Refused", "Removed", "DeletedBytes", "Requests"],
  "hold-deletions": [],
};

export type MetricName = keyof ReturnType<typeof measure>;

function measure(report: Report, isTimer: boolean) {
  // What a dry run would have changed did not change.
  const changed = (count = 0): number => (report.dryRun ? 0 : count);
  // Whoever asks for a preview reads its report, so its failures raise no alarm.
  const trouble = (count = 0): number => (report.dryRun && !isTimer && !report.events ? 0 : count);
  return {
    TimerRuns: isTimer ? 1 : undefined,
    // `notYet` counts the runs whose required partition has not arrived. Their callers get a failure, but no alarm.
    Failed: trouble((report.totals.failed ?? 0) - (report.notYet ?? 0)),
    Delayed: trouble(report.delayed),
    Refused: trouble(report.totals.refused),
    Added: changed(report.added),
    Dropped: changed(report.dropped),
    Expired: changed(report.expired),
    Purged: changed(report.purged),
    Restored: changed(report.restored),
    Removed: changed(report.removed),
    DeletedBytes: changed(report.bytes),
    PurgeOverdueSeconds: changed(report.purgeOverdueSeconds),
    PausedSeconds: isTimer ? (report.pausedSeconds ?? 0) : undefined,
    TablesInTrouble: report.tablesInTrouble,
    LateTables: report.lateTables,
    LagSeconds: report.events?.lagSeconds,
    Requests: Object.values(report.requests).reduce((sum, count) => sum + count, 0),
  };
}

/** Writes one log line that CloudWatch reads as metrics. Its only dimension is the deployed function's name. */
export function publishMetrics(name: FunctionName, deployedName: string, report: Report, isTimer: boolean): void {
  // Powertools logs a warning when it has nothing to publish.
  if (METRICS_OF[name].length === 0) return;
  const metrics = new Metrics({ namespace: METRIC_NAMESPACE, serviceName: deployedName });
  const values = measure(report, isTimer);
  for (const metric of METRICS_OF[name]) {
    const value = values[metric];
    const unit = metric.endsWith("Bytes")
      ? MetricUnit.Bytes
      : metric.endsWith("Seconds")
        ? MetricUnit.Seconds
        : MetricUnit.Count;
    if (value !== undefined) metrics.addMetric(metric, unit, value);
  }
  metrics.publishStoredMetrics();
}
