/** What retention knows of a table in one run. */

import type { Contradictions } from "../../assess/contradictions.js";
import type { ExpiryRule } from "../../assess/expiry.js";
import type { TableFacts } from "../../assess/purge-case.js";
import type { TableCase } from "../../deletion/cases.js";
import { NOT_READ } from "../../deletion/cases.js";
import type { DropRecords } from "../../drop-records/store.js";
import type { RecordSurvey } from "../../drop-records/survey.js";
import type { Registered } from "../../partitions/registered.js";
import type { TableWork } from "../../runner/table-work.js";
import type { Neighbours } from "./neighbours.js";

export interface Retaining extends Pick<TableCase, "table" | "retention"> {
  work: TableWork;
  /** Tells whether a partition has expired. Absent if the table has no retention, or a veto objects to the table. */
  rule?: ExpiryRule;
  /** Values and folders that do not fit the table's date format, and so put the partitions' ages in doubt. */
  contradictions: Contradictions;
  registered: Registered;
  records: DropRecords;
  /** The table's drop records, sorted by the work that they need. */
  survey: RecordSurvey;
  neighbours: Neighbours;
}

/**
 * The table's facts for the vetoes. A hold that ends during a purge's delay restarts that delay. So to judge purges,
 * pass the earliest start of their delays as `endsSince`, and the holds that have ended since then are read too.
 */
export async function factsOf(
  { work, table, retention, rule, contradictions }: Retaining,
  endsSince?: number,
): Promise<TableFacts> {
  const { run, rules } = work;
  const holds = await run.holds.current(table, endsSince);
  const ofRun = { settings: run.settings, now: run.aws.now(), references: NOT_READ, formats: NOT_READ };
  return {
    ...ofRun,
    table,
    offLimits: rules.offLimits,
    notErasable: rules.erasure.off,
    retention,
    rule,
    contradictions,
    holds,
  };
}
