/** The job of `discover-partitions`: which tables it takes, and when a table is due. */
import { lateFrom } from "../../assess/freshness.js";
import { passSchema } from "../../assess/pass.js";
import type { Rules } from "../../assess/rules.js";
import { asksForDiscovery } from "../../assess/rules.js";
import { digest } from "../../core/digest.js";
import { HOUR } from "../../core/duration.js";
import { type Reason, textOf } from "../../core/reason.js";
import { type Job, selectionOf, tableTarget } from "../../runner/job.js";
import { storeLocationIndex } from "../../runner/location-index.js";
import { surveyCatalog } from "../../runner/survey.js";
import { runTable } from "../../runner/table-runner.js";
import type { Newest } from "../../state/last-run.js";
import type { Table } from "../../table/table.js";
import { type DiscoverRequest, modeOf, TableDiscovery } from "./discover-table.js";
import { why } from "./reasons.js";

export function discoveryJob(request: DiscoverRequest & { database?: string }): Job {
  const { named, partition, mode, force, database } = request;
  const whySkipped = (rules: Rules): Reason | undefined => {
    if (!named) return rules.discovery.off;
    // Hudi owns its files, but Athena reads its partitions from the catalog, and adding one there harms nothing.
    return rules.skipped?.code === "hudiTable" && modeOf(rules, request) === "ADD" ? undefined : rules.skipped;
  };
  return {
    name: "discover",
    async select(run, part) {
      const survey = await surveyCatalog(run, { database, wanted: asksForDiscovery, part });
      const selection = selectionOf(run, survey, whySkipped);
      try {
        // The index routes S3 events to the tables of every database, so a survey of one database must not replace it.
        if (database === undefined) await storeLocationIndex(run, survey);
      } catch (error) {
        selection.warnings = [textOf(why.indexNotStored(error))];
      }
      return selection;
    },
    perform: (run, target) =>
      runTable(
        run,
        {
          name: "discover",
          counts: ["added", "dropped"],
          request: named ? digest(partition, mode, force) : undefined,
          isNarrow: partition !== undefined || mode === "ADD",
          isForced: force,
          isRoutine: true,
          checkpointSchema: passSchema,
          whySkipped,
          spacingMs: (table, lastRun) => spacingOf(table, lastRun?.newest, run.aws.now()),
          work: (work) => new TableDiscovery(work, work.rules.table as Table, request).run(),
        },
        tableTarget(target),
      ),
  };
}

/**
 * The least time between two looks at a table. A table that seems late is looked at sooner, since events may have added
 * partitions.
 */
function spacingOf(table: Table, newest: Newest | undefined, now: number): number | undefined {
  const { frequencyMs } = table.properties;
  if (frequencyMs === undefined || now <= (lateFrom(table, newest) ?? now)) return frequencyMs;
  return newest?.isLate ? Math.min(frequencyMs, HOUR) : 0;
}
