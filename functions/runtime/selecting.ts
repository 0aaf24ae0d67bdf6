/** Selects a job's tables and scratch roots from the part of the catalog that one invocation has time to read. */
import { digest } from "../core/digest.js";
import { OutOfTime, Throttled } from "../core/errors.js";
import { fieldsOf } from "../core/reason.js";
import type { Entry } from "../core/report.js";
import type { Job, Selection } from "../runner/job.js";
import type { Run } from "../runner/run.js";
import { SurveyPart } from "../runner/survey-part.js";
import { why } from "./reasons.js";

/** Whether a run covers everything that its timer would. `scope` has the payload's fields that narrow the run. */
export function isUnscoped(scope: unknown): boolean {
  return [scope].flat().every((narrowing) => narrowing === undefined);
}

/** Each scope has its own cursor, so that a run for one database does not move the timer's place in the catalog. */
export function partFor(run: Run, job: Job, scope: unknown): SurveyPart {
  return new SurveyPart(run, job.name, isUnscoped(scope) ? "timer" : digest(scope));
}

/** What a job finds in one part of the catalog. If there is more to read, an entry for `*` says so. */
export async function selectPart(run: Run, job: Job, part: SurveyPart): Promise<Required<Selection>> {
  const {
    targets,
    settled,
    warnings = [],
  } = await job.select(run, part).catch((error): Selection => {
    if (!(error instanceof OutOfTime)) throw error;
    // Whatever this part found is lost, so the stored cursor must stay where it was.
    part.abandon(error);
    return { targets: [], settled: [] };
  });
  const pending = part.pending.map((table) => ({ table }));
  return {
    // While tables are left over from the last part, only those tables and the scratch roots are selected.
    targets: pending.length > 0 ? [...targets.filter((target) => "root" in target), ...pending] : targets,
    settled: [...settled, ...restOfCatalog(run, part)],
    warnings,
  };
}

function restOfCatalog({ aws, deadline, log }: Run, { stoppedBy, progressed, pending }: SurveyPart): Entry[] {
  if (!stoppedBy) return [];
  const table = "*";
  if (aws.wasSlowed) {
    const reason = fieldsOf(stoppedBy instanceof Throttled ? stoppedBy.reason : why.throttled());
    log("warn", "delayed", { table, ...reason });
    return [{ table, outcome: "queued", delayed: 1, ...reason }];
  }
  if (progressed || pending.length > 0 || deadline.wasInterrupted) {
    return [{ table, outcome: "queued", ...fieldsOf(why.moreOfCatalog()) }];
  }
  log("error", "failed", { table, ...fieldsOf(why.noProgress()) });
  return [{ table, outcome: "failed", ...fieldsOf(why.noProgress()) }];
}
