import { passSchema } from "../../assess/pass.js";
import type { Rules } from "../../assess/rules.js";
import { asksForDiscovery } from "../../assess/rules.js";
import { digest } from "../../core/digest.js";
import { type Reason, textOf } from "../../core/reason.js";
import { surveyCatalog } from "../../runner/catalog.js";
import { type Job, selectionOf, tableTarget } from "../../runner/job.js";
import { storeLocationIndex } from "../../runner/location-index.js";
import { runTable } from "../../runner/table-runner.js";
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
          checkpointSchema: passSchema,
          whySkipped,
          spacingMs: (table) => table.properties.frequencyMs,
          work: (work) => new TableDiscovery(work, work.rules.table as Table, request).run(),
        },
        tableTarget(target),
      ),
  };
}
