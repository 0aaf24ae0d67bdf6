/** Selects the tables that a report covers, including tables that have left the catalog but still have expired data. */

import type { Rules, TableRules } from "../assess/rules.js";
import { attributionOf, looksWiped, whyOutsidePatterns } from "../assess/rules.js";
import type { Aws } from "../aws/aws.js";
import { listObjects } from "../aws/listing.js";
import { inParallel } from "../core/concurrency.js";
import { DAY } from "../core/duration.js";
import { InputError, quoted } from "../core/errors.js";
import type { Prefix } from "../core/prefix.js";
import { tablesWithRecords } from "../drop-records/store.js";
import { isOwnedBy, lookUp, noSuchTable } from "../runner/catalog.js";
import type { Run } from "../runner/run.js";
import type { Survey, SurveyTerms } from "../runner/survey.js";
import { surveyCatalog } from "../runner/survey.js";
import type { JobName } from "../state/addresses.js";
import { stateAddress, tableOfFolder } from "../state/addresses.js";
import { readLastRun } from "../state/last-run.js";
import { isInScope } from "../table/scope.js";
import type { TableName } from "../table/table.js";
import { fullName } from "../table/table.js";
import { whyManagementLapsed } from "./lapses.js";

export interface Selected {
  tables: Rules[];
  unread: Survey["unread"];
  traces: Traces;
}

/** What the state location shows that jobs have done with each table, from two listings. */
export interface Traces {
  hasRecords(name: TableName): boolean;
  /**
   * The jobs that have run on a table since a time. If the request names one table, the last runs are not listed, and
   * this gives every job.
   */
  jobsSince(name: TableName, since: number): JobName[];
}

export const JOBS: JobName[] = ["discover", "expire", "restore", "scratch"];
/** For this long after retention last ran on it, a table that the catalog does not list is still looked up by name. */
const REMEMBERED = 7 * DAY;

/**
 * The tables that a survey finds, and further tables in its scope: those that have left the catalog but still have drop
 * records, those that retention managed until Lake Formation hid them, and those that had `terms.owner` as their owner
 * until their properties were wiped.
 */
export async function selectTables(
  run: Run,
  terms: Omit<SurveyTerms, "wanted">,
  wanted: (rules: TableRules, traces: Traces) => boolean,
): Promise<Selected> {
  const { aws, settings } = run;
  const { state } = settings;
  await run.policies.confirmed();
  const withRecords = new Map((await tablesWithRecords(aws, state)).map((name) => [fullName(name), name]));
  const hasRecords = (name: TableName): boolean => withRecords.has(fullName(name));
  if (terms.table) {
    const rules = await lookUp(run, terms.table);
    if (!rules.table && !hasRecords(rules.name)) throw noSuchTable(rules.name);
    if (!isOwnedBy(rules, terms.owner))
      throw new InputError(
        `${fullName(rules.name)} does not have the owner ${quoted(terms.owner ?? "")}. Leave out --owner.`,
      );
    return { tables: [rules], unread: [], traces: { hasRecords, jobsSince: () => JOBS } };
  }

  const runs = state ? await listLastRuns(aws, state) : new Map<string, ListedRuns>();
  const jobsSince = (name: TableName, since: number): JobName[] =>
    JOBS.filter((job) => (runs.get(fullName(name))?.savedAt[job] ?? -1) >= since);
  const traces = { hasRecords, jobsSince };
  // These are the tables that the state knows of. The survey removes each table that it meets, and the rest are looked
  // up by name.
  const expected = new Map(withRecords);
  for (const [key, { name }] of runs)
    if (jobsSince(name, aws.now() - REMEMBERED).includes("expire")) expected.set(key, name);
  const wiped: TableName[] = [];
  const { found, unread } = await surveyCatalog(run, {
    ...terms,
    withRetained: true,
    wanted(rules) {
      expected.delete(fullName(rules.name));
      if (
        terms.owner &&
        !attributionOf(rules).owner &&
        jobsSince(rules.name, 0).includes("discover") &&
        looksWiped(rules)
      )
        wiped.push(rules.name);
      return wanted(rules, traces);
    },
  });
  run.deadline.stopIfNear();
  const isUnread = (name: TableName): boolean => unread.some(({ table }) => table === fullName({ ...name, name: "*" }));
  const isInReach = (name: TableName): boolean => terms.beyond === "databases" || !whyOutsidePatterns(settings, name);
  const unseen = [...expected.values()].filter((it) => isInScope(terms, it) && isInReach(it) && !isUnread(it));
  const asked = await inParallel(unseen, 16, (name) => lookUp(run, name));
  const gone = asked.filter((rules) => (rules.isHidden || hasRecords(rules.name)) && isOwnedBy(rules, terms.owner));
  const formerlyOwned = await inParallel(wiped, 16, (name) => ifFormerlyOwned(run, name, terms.owner));
  return { tables: [...found, ...gone, ...formerlyOwned.flat()], unread, traces };
}

/** A tool that wipes a table's properties wipes its owner too, and the former owner must still be told. */
async function ifFormerlyOwned(run: Run, name: TableName, owner: string | undefined): Promise<Rules[]> {
  const last = await readLastRun(run.aws, stateAddress.lastRun(run.settings.state as Prefix, "discover", name));
  if (last?.owner?.toLowerCase() !== owner) return [];
  const rules = await lookUp(run, name);
  return whyManagementLapsed(rules, last) ? [rules] : [];
}

interface ListedRuns {
  name: TableName;
  savedAt: { [Job in JobName]?: number };
}

/**
 * When each job last saved a run, by the table's full name. One listing spares a GET for every job that never ran on a
 * table.
 */
async function listLastRuns(aws: Aws, state: Prefix): Promise<Map<string, ListedRuns>> {
  const [folder, runs] = [stateAddress.allRuns(state), new Map<string, ListedRuns>()];
  for await (const page of listObjects(aws, folder)) {
    for (const { key, modified } of page) {
      const [job = "", file = ""] = key.slice(folder.key.length).split("/");
      const name = tableOfFolder(file.replace(/\.json$/, ""));
      if (name) runs.set(fullName(name), { name, savedAt: { ...runs.get(fullName(name))?.savedAt, [job]: modified } });
    }
  }
  return runs;
}
