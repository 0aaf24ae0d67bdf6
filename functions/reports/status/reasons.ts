import { describeDuration, isoTime, roughly } from "../../core/duration.js";
import type { Reason } from "../../core/reason.js";
import { because, reasons } from "../../core/reason.js";
import type { Newest } from "../../state/last-run.js";
import { describeFilter, filterFor } from "../../table/partition-filter.js";
import { DISCOVER, FRESHNESS, PERIOD } from "../../table/properties.js";
import type { Table } from "../../table/table.js";

const checkTimer = (job: string): string =>
  `Check that the timer of ${job}-partitions is on, that its queue drains, and that the deployment is not a dry run.`;
export const DRY_RUN_DEPLOYMENT =
  "The deployment is a dry run, which changes nothing and records no run. Deploy without the parameter DRY_RUN to let runs make changes.";
const DRY_RUN = "A dry run of expire on this table shows what blocks it.";

export const why = reasons({
  neverRun: (job: string) => ({
    cause: `No ${job} run is recorded. That is normal only if the table has just opted in.`,
    remedy: checkTimer(job),
  }),
  timerLate: ({ job, at, isDryRunDeployment }: { job: string; at: string; isDryRunDeployment?: boolean }) => ({
    cause: `No ${job} run over the whole table is recorded since ${at}.`,
    remedy: isDryRunDeployment ? DRY_RUN_DEPLOYMENT : checkTimer(job),
  }),
  lastRunWentWrong: (run: { job: string; outcome: string; at: string; runId: string; reason?: string }) => ({
    cause: `${run.job} ${run.outcome} at ${run.at} (run ${run.runId})${run.reason ? `: ${run.reason}` : ", for the reason above."}`,
  }),
  optInVanished: (hadPeriod: boolean) => ({
    cause: `The table had ${DISCOVER}=true, and that property is gone, so the timers skip the table${hadPeriod ? " and its partitions no longer expire" : ""}. A tool such as Terraform may have replaced its properties.`,
    remedy: `Put the table's properties back${hadPeriod ? ", and schedule any purges that were cancelled meanwhile with expire --purge-kept" : ""}. If the change is intended, set ${DISCOVER}=false.`,
  }),
  periodVanished: () => ({
    cause: `The table had a ${PERIOD}, and that property is gone, so its partitions no longer expire. A tool such as Terraform may have replaced its properties.`,
    remedy: `Put the table's properties back. If the change is intended, set ${DISCOVER}=true.`,
  }),
  noLongerManaged: (obstacle: Reason) => ({
    cause: `The table still has a period, but its partitions no longer expire. ${obstacle.wording().cause}`,
    remedy: `If the change is intended, remove ${PERIOD}.`,
  }),
  late: ({ table, partition, lateMs, owner }: { table: Table; lateMs: number; owner?: string } & Newest) => {
    const { timestamp, freshnessMs = 0 } = table.properties;
    const newest = partition
      ? `Its newest partition with data, ${describeFilter(filterFor(table, partition.values))}, ${timestamp ? "ended" : "was created"} at ${isoTime(partition.at)}`
      : "It has never had a partition with data";
    return {
      cause: `The table is ${roughly(lateMs)} late. ${newest}, and ${FRESHNESS} is ${describeDuration(freshnessMs)}.`,
      remedy: `${owner ? `Ask its owner, ${owner}, to check` : "Check"} the job that writes the table.`,
    };
  },
  freshnessUnwatched: (off: Reason) => because(`The table has ${FRESHNESS}, but the timer skips the table.`, off),
  purgeOverdue: (at: string) => ({ cause: `A purge has been due since ${at}.`, remedy: DRY_RUN }),
  purgeWaiting: ({ at, reason }: { at: string; reason: string }) => ({
    cause: `A purge has been due since ${at}, and waits. ${reason}`,
  }),
  halfDone: (at: string) => ({ cause: `A purge or restore has been half-done since ${at}.`, remedy: DRY_RUN }),
});
