import { digest } from "../../core/digest.js";
import type { Tally } from "../../core/tally.js";
import type { Run } from "../../runner/run.js";
import { runTable } from "../../runner/table-runner.js";
import type { Table, TableName } from "../../table/table.js";
import { type RestoreRequest, restoreCheckpointSchema, TableRestore } from "./restore-table.js";

export function restoreTable(run: Run, table: TableName, request: RestoreRequest): Promise<Tally> {
  return runTable(
    run,
    {
      name: "restore",
      counts: ["restored"],
      request: digest(request.partition, request.since, ...(request.force ? [true] : [])),
      checkpointSchema: restoreCheckpointSchema,
      whySkipped: ({ skipped }) => skipped,
      work: (work) => new TableRestore(work, work.rules.table as Table, request).run(),
    },
    { table },
  );
}
