/** A hold stops only tablekeeper, so whoever places a hold is warned of lifecycle rules that delete the same data. */

import { reasonOf } from "../core/errors.js";
import { Prefix } from "../core/prefix.js";
import { textOf } from "../core/reason.js";
import type { HoldEntry } from "../core/report.js";
import { BucketRules, HELD } from "../reports/bucket-rules.js";
import { lookUp } from "../runner/catalog.js";
import type { Run } from "../runner/run.js";
import { surveyCatalog } from "../runner/survey.js";
import { type Host, startRun } from "../runtime/host.js";
import { placesOf } from "../table/table.js";
import { readNames } from "./inspection.js";
import { listingOnly } from "./listing-only.js";

/** The hold is already placed, so a failure here is only a warning. */
export async function lifecycleWarnings(host: Host, hold: HoldEntry): Promise<string[]> {
  const run = startRun("discover-partitions", listingOnly(host), true);
  try {
    const conflicts = await new BucketRules(run.aws.with({ attempts: 2 })).conflictsAt(
      await placesHeld(run, hold),
      HELD,
    );
    return [...new Set(conflicts.map(({ reason }) => textOf(reason)))];
  } catch (error) {
    return [`The held data was not checked against lifecycle rules. ${textOf(reasonOf(error))}`];
  }
}

async function placesHeld(run: Run, { location, database, table }: HoldEntry): Promise<Prefix[]> {
  if (location) return [Prefix.read(location)];
  const scope = readNames(table, database);
  const found = scope.table
    ? [await lookUp(run, scope.table)]
    : (await surveyCatalog(run, { database, wanted: () => true, beyond: "databases" })).found;
  return found.flatMap((rules) => (rules.table ? placesOf(rules.table) : []));
}
