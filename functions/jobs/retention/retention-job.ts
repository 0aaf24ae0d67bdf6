import { getTable } from "../../aws/tables.js";
import { digest } from "../../core/digest.js";
import { InputError } from "../../core/errors.js";
import { tablesWithRecords } from "../../drop-records/store.js";
import { type Job, selectionOf, tableTarget } from "../../runner/job.js";
import { surveyCatalog, whyOutsidePatterns, whyUnmanaged } from "../../runner/selection.js";
import { runTable } from "../../runner/table-runner.js";
import type { TableWork } from "../../runner/table-work.js";
import { nextSchema } from "../../state/cursor.js";
import { overridden } from "../../table/parameters.js";
import { PERIOD, TIMESTAMP } from "../../table/properties.js";
import { describeTable, fullName, type Table } from "../../table/table.js";
import { TableRetention, whyPeriodIdle } from "./retain-table.js";

export interface ExpireRequest {
  named: boolean;
  database?: string;
  force?: boolean;
  purgeKept?: boolean;
  /** Tried in a dry run, in place of the table's own properties. */
  period?: string;
  timestamp?: string;
}

export function retentionJob(request: ExpireRequest): Job {
  const { named, database, force = false, purgeKept, period } = request;
  return {
    name: "expire",
    /** Tables with a period, and tables with drop records, which may have lost their period or left the catalog. */
    async select(run, part) {
      const inScope = (await tablesWithRecords(run.aws, run.settings.state)).filter(
        (table) => (database ?? table.database) === table.database && !whyOutsidePatterns(run.settings, table),
      );
      const recorded = new Map(inScope.map((table) => [fullName(table), table]));
      const hasPeriod = (table: Table): boolean => (period ? !table.unmanaged : table.properties.hasPeriod);
      const survey = await surveyCatalog(
        run,
        { database },
        (table) => hasPeriod(table) || recorded.has(fullName(table)),
        part,
      );
      const selection = selectionOf(run, survey, (found) =>
        recorded.has(fullName(found.table as Table))
          ? undefined
          : (whyUnmanaged(found) ?? (period ? undefined : whyPeriodIdle(run, found.table as Table))),
      );
      for (const { table } of survey.found) recorded.delete(fullName(table));
      if (run.settings.tableTypes.length > 0 && !part?.stoppedBy)
        selection.targets.push(...[...recorded.values()].map((table) => ({ table })));
      return selection;
    },
    perform: (run, target) =>
      runTable(
        run,
        {
          name: "expire",
          counts: ["expired", "purged", "objects", "bytes"],
          request: named ? digest(force, ...(purgeKept ? [purgeKept] : [])) : undefined,
          checkpointSchema: purgeKept ? nextSchema : undefined,
          waitsForLease: true,
          // Even a table that is no longer managed may have purges that wait.
          whySkipped: () => undefined,
          work: async (work) =>
            new TableRetention(work, { force, purgeKept, trial: await trialOf(work, request) }).run(),
        },
        tableTarget(target),
      ),
  };
}

/** The table as it would be with the properties that are being tried, read by the same code as real ones. */
async function trialOf({ run, name }: TableWork, { period, timestamp }: ExpireRequest): Promise<Table | undefined> {
  const tried = Object.entries({ [PERIOD]: period, [TIMESTAMP]: timestamp }).filter(([, value]) => value !== undefined);
  const definition = tried.length > 0 ? await getTable(run.aws, name) : undefined;
  if (!definition) return undefined;
  const Parameters = overridden(definition.Parameters, Object.fromEntries(tried));
  const table = describeTable(name.database, { ...definition, Parameters });
  const bad = tried.map(([property]) => table.properties.bad.get(property)).find(Boolean);
  if (bad) throw new InputError(bad);
  return table;
}
