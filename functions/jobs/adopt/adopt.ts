/** The `adopt` command: plans the properties that opt each table in, and writes them to the catalog. */

import type { TableRules } from "../../assess/rules.js";
import { supposing } from "../../assess/rules.js";
import type { Aws } from "../../aws/aws.js";
import { AwsError, isRetryable } from "../../aws/aws-error.js";
import { replaceTable } from "../../aws/tables.js";
import { inParallel } from "../../core/concurrency.js";
import { digest } from "../../core/digest.js";
import { reasonUnlessStopped } from "../../core/errors.js";
import type { TablePattern } from "../../core/name-pattern.js";
import type { PathIndex } from "../../core/path-index.js";
import { fieldsOf, type Reason, textOf } from "../../core/reason.js";
import type { Listed } from "../../runner/catalog.js";
import { hasTable, lookUp, unabridged } from "../../runner/catalog.js";
import type { Run } from "../../runner/run.js";
import type { PropertyValues } from "../../table/parameters.js";
import { propertyFindings } from "../../table/property-problems.js";
import { describeTable, fullName, ownProperty, type TableName, TEMPLATE, withProperties } from "../../table/table.js";
import { planAdoption, type Wishes, whyNotAdopted } from "./adoption.js";
import { readRegistered } from "./comparison.js";
import { examine, templateFinding } from "./examination.js";
import { forecast } from "./forecast.js";
import { newBareValues } from "./new-values.js";
import { readOverview, TABLES_AT_ONCE } from "./overview.js";
import { needs, why } from "./reasons.js";
import { whyCoarse } from "./timestamp-fitness.js";

export const ADOPT_OUTCOMES = ["failed", "skipped", "planned", "adopted", "unchanged"] as const;

export interface AdoptEntry {
  table: string;
  /** `planned` has properties to set that have not been set. */
  outcome: (typeof ADOPT_OUTCOMES)[number];
  /** The properties that change. */
  properties: PropertyValues;
  /** The earlier values of those properties, where they had one. */
  replaces?: PropertyValues;
  /** What the timers would then do, and whether the data of what expires would be deleted. */
  firstRun?: { add: number; drop: number; expire: number; purges: boolean };
  /** If any would expire: how many partitions the table would have until then. */
  partitions?: number;
  reason?: string;
  code?: string;
  warnings?: string[];
}

export interface PlannedAdoption {
  entry: AdoptEntry;
  /** Set for a table with properties to set. `basis` is a digest of everything that the preview depended on. */
  target?: TableName & { basis: string };
}

export async function planAdoptions(
  run: Run,
  pattern: TablePattern,
  wishes: Wishes,
  onProgress: (done: number, total: number) => void,
): Promise<PlannedAdoption[]> {
  const { tables, unread, locations } = await readOverview(run, pattern);
  let done = 0;
  const plans = await inParallel(tables, TABLES_AT_ONCE, async (listed) => {
    run.deadline.stopIfNear();
    try {
      return await planTable(run, listed, locations, wishes);
    } catch (error) {
      return { entry: ended(run, fullName(listed.name), "failed", reasonUnlessStopped(error)) };
    } finally {
      onProgress(++done, tables.length);
    }
  });
  const databases = unread.map(({ table, reason, hasFailed }) => ({
    entry: ended(run, table, hasFailed ? "failed" : "skipped", reason),
  }));
  return [...plans, ...databases];
}

function ended({ voice }: Run, table: string, outcome: "failed" | "skipped", reason: Reason): AdoptEntry {
  return { table, outcome, properties: {}, ...fieldsOf(reason, voice, table) };
}

async function planTable(
  run: Run,
  listed: Listed,
  locations: PathIndex<string>,
  wishes: Wishes,
): Promise<PlannedAdoption> {
  const table = fullName(listed.name);
  const rules = await unabridged(run, listed);
  const left = hasTable(rules) ? whyNotAdopted(rules) : rules.skipped;
  if (left || !hasTable(rules)) return { entry: ended(run, table, "skipped", left as Reason) };

  const examination = await examine(run, rules.table, await readRegistered(run, rules.table), locations);
  const { template, timestamp, prospect, comparison } = examination;
  const adoption = planAdoption(rules, examination, wishes);
  if ("skipped" in adoption) return { entry: ended(run, table, "skipped", adoption.skipped) };

  const { changes } = adoption;
  const adopted = supposing(rules, changes);
  const after = adopted.table;
  const { add, drop, expire, partitions, refusals, held } = await forecast(
    run,
    adopted,
    TEMPLATE in changes ? prospect : comparison,
  );
  const warnings = [
    ...adoption.warnings,
    !template?.properties && templateFinding(rules.table, examination),
    timestamp.rivals &&
      !adoption.warnings.some(({ code }) => code === "guessWithheld") &&
      needs.unclearTimestamp(timestamp.rivals),
    ...newBareValues(after, TEMPLATE in changes ? prospect : comparison),
    whyCoarse(after.properties.timestamp, prospect),
    after.stillReadByAthena,
    ...propertyFindings(after),
    ...refusals.map(why.firstRunRefused),
    held && why.heldForNow(held),
  ].flatMap((warning) => (warning ? [textOf(warning, run.voice, table)] : []));
  const replaces = Object.keys(changes).flatMap((name) => {
    const value = ownProperty(rules.table, name);
    return value === undefined ? [] : [[name, value]];
  });
  const isChanged = Object.keys(changes).length > 0;
  const entry: AdoptEntry = {
    table,
    outcome: isChanged ? "planned" : "unchanged",
    properties: changes,
    ...(replaces.length > 0 && { replaces: Object.fromEntries(replaces) }),
    firstRun: { add, drop, expire, purges: after.properties.purges && after.properties.hasPeriod },
    ...(expire > 0 && { partitions }),
    ...(warnings.length > 0 && { warnings }),
  };

  return { entry, target: isChanged ? { ...rules.name, basis: basisOf(rules) } : undefined };
}

/**
 * A digest of what the preview depends on: the properties that jobs act on, the keys and the location, but not the
 * columns.
 */
function basisOf({ table, skipped }: TableRules): string {
  const { fingerprint } = describeTable(table.database, { ...table.definition, StorageDescriptor: undefined });
  return digest(fingerprint, table.location?.uri, skipped?.code);
}

/** Sets the planned properties, and changes each entry's outcome. After an interruption the rest stay `planned`. */
export async function applyAdoptions(run: Run, writer: Aws, plans: PlannedAdoption[]): Promise<void> {
  await inParallel(plans, TABLES_AT_ONCE, async (plan) => {
    const { entry, target } = plan;
    if (!target || run.deadline.isNear()) return;
    try {
      const left = await setProperties(run, writer, target, entry.properties);
      plan.entry = left ? ended(run, entry.table, "failed", left) : { ...entry, outcome: "adopted" };
    } catch (error) {
      plan.entry = ended(run, entry.table, "failed", reasonUnlessStopped(error));
    }
  });
}

async function setProperties(
  run: Run,
  writer: Aws,
  { basis, ...name }: NonNullable<PlannedAdoption["target"]>,
  changes: PropertyValues,
): Promise<Reason | undefined> {
  for (let attempt = 1; ; attempt++) {
    const rules = await lookUp(run, name);
    if (!hasTable(rules)) return rules.skipped;
    const parameters = rules.table.definition.Parameters ?? {};
    // An earlier attempt may have got through although its reply did not.
    if (Object.entries(changes).every(([name, value]) => parameters[name] === value)) return undefined;
    if (basisOf(rules) !== basis) return why.changedMeanwhile();
    try {
      await replaceTable(writer, name.database, withProperties(rules.table, changes).definition);
      return undefined;
    } catch (error) {
      if (!(error instanceof AwsError && isRetryable(error.fault)) || attempt >= writer.attempts) throw error;
      await writer.backOff(attempt);
    }
  }
}
