import type { TableRules } from "../assess/rules.js";
import { InputError } from "../core/errors.js";
import type { Prefix } from "../core/prefix.js";
import { fieldsOf, type Reason } from "../core/reason.js";
import type { Entry } from "../core/report.js";
import type { Tally } from "../core/tally.js";
import type { JobName } from "../state/addresses.js";
import { fullName } from "../table/table.js";
import type { Run } from "./run.js";
import type { Survey } from "./survey.js";
import type { SurveyPart } from "./survey-part.js";
import type { TableTarget } from "./table-runner.js";

/** One unit of work, which is also one message on a queue. */
export type Target = TableTarget | { root: Prefix };

export interface Selection {
  targets: Target[];
  /** The entries of tables whose outcome is known without working on them, such as skipped tables. */
  settled: Entry[];
  warnings?: string[];
}

/** What the runtime needs of a job to run it inline or through a queue. */
export interface Job {
  name: JobName;
  /** Selects what a timer run works on. With `part`, only one invocation's share of the catalog is read. */
  select(run: Run, part?: SurveyPart): Promise<Selection>;
  perform(run: Run, target: Target): Promise<Tally>;
}

/** Sorts a survey's tables into those to work on and those whose outcome is already known. */
export function selectionOf(
  { voice }: Run,
  { found, unread }: Survey,
  whySkipped: (rules: TableRules) => Reason | undefined,
): Selection {
  const settled = unread.map(
    ({ table, reason, hasFailed }): Entry => ({
      table,
      outcome: hasFailed ? "failed" : "skipped",
      ...fieldsOf(reason),
    }),
  );
  const targets: Target[] = [];
  for (const rules of found) {
    const reason = whySkipped(rules);
    if (reason) settled.push({ table: fullName(rules.name), outcome: "skipped", ...fieldsOf(reason, voice) });
    else targets.push({ table: rules.name, rules });
  }
  return { targets, settled };
}

export function tableTarget(target: Target): TableTarget {
  if ("root" in target)
    throw new InputError("This function works on tables, not scratch roots. Give each function its own queue.");
  return target;
}
