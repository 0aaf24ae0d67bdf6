/** The job of `expire-partitions`: which tables it takes, and what it does before and after working on each. */
import type { Rules, TableRules } from "../../assess/rules.js";
import { OPT_IN, supposing, whyOutsidePatterns } from "../../assess/rules.js";
import { digest } from "../../core/digest.js";
import { InputError, KnownError } from "../../core/errors.js";
import type { Fact } from "../../core/fact.js";
import { valueIfKnown } from "../../core/fact.js";
import { textOf } from "../../core/reason.js";
import { tablesWithRecords } from "../../drop-records/store.js";
import type { Policy } from "../../policy/policies.js";
import type { Protection } from "../../policy/protection.js";
import { extendMemory } from "../../policy/store.js";
import { hasTable } from "../../runner/catalog.js";
import { type Job, selectionOf, tableTarget } from "../../runner/job.js";
import type { Run } from "../../runner/run.js";
import { surveyCatalog } from "../../runner/survey.js";
import { runTable } from "../../runner/table-runner.js";
import { nextSchema } from "../../state/cursor.js";
import { PERIOD, TIMESTAMP } from "../../table/properties.js";
import { fullName } from "../../table/table.js";
import { why } from "./reasons.js";
import { TableRetention } from "./retain-table.js";

export interface ExpireRequest {
  /** Whether the request names one table. Otherwise the job selects the tables itself. */
  named: boolean;
  database?: string;
  /** Skips the mass-drop guard, which refuses to expire too large a share of a table at once. */
  force?: boolean;
  /** Also schedules the purge of expired data that was kept. */
  purgeKept?: boolean;
  /** A period and a timestamp to try in a dry run, in place of the table's own properties. */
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
      const seen: Protection[] = [];
      const wanted = ({ table, protections = [] }: TableRules): boolean => {
        seen.push(...protections);
        return recorded.has(fullName(table)) || (period ? !table.unmanaged : table.properties.hasPeriod);
      };
      const policy = await readWithMemory(run);
      const survey = await surveyCatalog(run, { database, wanted, part });
      const selection = selectionOf(run, survey, (rules) =>
        recorded.has(fullName(rules.name)) ? undefined : period ? rules.skipped : rules.periodIdle,
      );
      for (const { table } of survey.found) recorded.delete(fullName(table));
      // The tables that are left in `recorded` may have left the catalog. They are added only if the survey has reached
      // the catalog's end. With no table types set, the survey reads nothing.
      if (run.settings.tableTypes.length > 0 && !part?.stoppedBy)
        selection.targets.push(...[...recorded.values()].map((table) => ({ table })));
      return { ...selection, warnings: await remember(run, policy, seen) };
    },
    perform: (run, target) =>
      runTable(
        run,
        {
          name: "expire",
          counts: ["expired", "purged", "objects", "bytes"],
          request: named ? digest(force, ...(purgeKept ? [purgeKept] : [])) : undefined,
          checkpointSchema: purgeKept ? nextSchema : undefined,
          isForced: force || purgeKept,
          isRoutine: true,
          waitsForLease: true,
          // Even a table that is no longer managed may have purges that wait.
          whySkipped: () => undefined,
          work(work) {
            const trial = trialOf(work.rules, request);
            for (const warning of trial?.table.properties.warnings ?? []) work.tally.warn(warning);
            return new TableRetention(work, { force, purgeKept, trial }).run();
          },
        },
        tableTarget(target),
      ),
  };
}

/**
 * Reads the policy with its memory, which lists the properties that keep each table's data, so that the loss of such a
 * property is noticed. The timer sees every table, so the timer keeps that memory up to date.
 */
async function readWithMemory({ policies }: Run): Promise<Fact<Policy>> {
  const policy = await policies.current();
  return valueIfKnown(policy)?.rules.length ? policies.confirmed() : policy;
}

/** Adds the tables that the timer has seen to the policy's memory. Returns warnings. */
async function remember({ aws, settings, dryRun }: Run, policy: Fact<Policy>, seen: Protection[]): Promise<string[]> {
  if ("unknown" in policy) return [textOf(policy.unknown)];
  const { id, memory } = policy.known;
  if (dryRun || !settings.state || !id || !memory?.protections.with(seen, aws.now())) return [];
  try {
    await extendMemory(aws.with({ closing: true }), settings.state, id, seen);
    return [];
  } catch (error) {
    if (!(error instanceof KnownError)) throw error;
    return [textOf(why.protectionsNotKept(error))];
  }
}

/** The rules as they would be if the table had opted in with the properties that are being tried. */
function trialOf(rules: Rules, { period, timestamp }: ExpireRequest): TableRules | undefined {
  const tried = Object.entries({ [PERIOD]: period, [TIMESTAMP]: timestamp }).filter(([, value]) => value !== undefined);
  if (tried.length === 0 || !hasTable(rules)) return undefined;
  const trial = supposing(rules, { ...OPT_IN, ...Object.fromEntries(tried) });
  const bad = tried.map(([property]) => trial.table.properties.bad.get(property)).find(Boolean);
  if (bad) throw new InputError(bad);
  return trial;
}
