import { digest } from "../../core/digest.js";
import { type Reason, textOf } from "../../core/reason.js";
import { type Job, selectionOf, tableTarget } from "../../runner/job.js";
import { storeLocationIndex } from "../../runner/location-index.js";
import type { Run } from "../../runner/run.js";
import { asksForDiscovery, type Found, surveyCatalog, whyNotOptedIn, whyUnmanaged } from "../../runner/selection.js";
import { runTable } from "../../runner/table-runner.js";
import type { Table } from "../../table/table.js";
import { type DiscoverRequest, modeOf, TableDiscovery } from "./discover-table.js";
import { passSchema } from "./pass.js";
import { why } from "./reasons.js";

export function discoveryJob(request: DiscoverRequest & { database?: string }): Job {
  const { named, partition, mode, force, database } = request;
  const whySkipped = (run: Run, found: Found): Reason | undefined => {
    const [unmanaged, table] = [whyUnmanaged(found), found.table as Table];
    if (!named) return unmanaged ?? whyNotOptedIn(run.settings, table);
    // Hudi owns its files, but Athena reads its partitions from the catalog, and adding one there harms nothing.
    return unmanaged?.code === "hudiTable" && modeOf(run.settings, table, request) === "ADD" ? undefined : unmanaged;
  };
  return {
    name: "discover",
    async select(run, part) {
      const survey = await surveyCatalog(run, { database }, (table) => asksForDiscovery(run.settings, table), part);
      const selection = selectionOf(run, survey, (found) => whySkipped(run, found));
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
          checkpointSchema: passSchema,
          whySkipped: (found) => whySkipped(run, found),
          spacingMs: (table) => table.properties.frequencyMs,
          work: (work) => new TableDiscovery(work, work.found.table as Table, request).run(),
        },
        tableTarget(target),
      ),
  };
}
