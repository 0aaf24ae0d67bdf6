import type { Reason } from "../../core/reason.js";
import { planColumns } from "../../jobs/discovery/plan-repair.js";
import { eachDefinitions } from "../../partitions/definitions.js";
import type { Registered } from "../../partitions/registered.js";
import type { Run } from "../../runner/run.js";
import type { Table } from "../../table/table.js";

/** The partitions whose columns differ from the table's, by location: those that a repair would mend, and the others. */
export interface Drift {
  mendable: string[];
  lasting: { location: string; reason: Reason }[];
}

export async function readDrift({ aws, deadline }: Run, table: Table, registered: Registered): Promise<Drift> {
  const drift: Drift = { mendable: [], lasting: [] };
  for await (const { found } of eachDefinitions(aws, table, registered)) {
    for (const step of planColumns(table.definition, found.values())) {
      if (step.do === "note") drift.lasting.push(step);
      if (step.do === "update") drift.mendable.push(step.change?.location ?? "");
    }
    deadline.stopIfNear();
  }
  return drift;
}
