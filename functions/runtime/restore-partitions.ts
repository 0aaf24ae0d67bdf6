import { InputError } from "../core/errors.js";
import { restoreTable } from "../jobs/retention/restore-table.js";
import { reportNamed } from "./dispatch.js";
import { type Invoke, startRun } from "./host.js";
import { namedTable, readPayload } from "./payload.js";
import { requireState } from "./settings.js";

export const restorePartitions: Invoke = async (event, host) => {
  const payload = readPayload(event, ["database", "table", "partition", "since", "dryRun", "force"]);
  const table = namedTable(payload);
  if (!table) throw new InputError('A restore needs a table. Add "table": "database.name".');
  const run = startRun("restore-partitions", host, payload.dryRun);
  requireState(run.settings);
  return reportNamed(run, table, await restoreTable(run, table, payload));
};
