/** The job of `clean-scratch`: it takes each scratch root, and each table under `STAGING_LOCATIONS`. */
import type { Rules } from "../../assess/rules.js";
import { DAY } from "../../core/duration.js";
import { InputError } from "../../core/errors.js";
import { type Reason, textOf } from "../../core/reason.js";
import type { Settings } from "../../core/settings.js";
import { type Job, type Selection, selectionOf } from "../../runner/job.js";
import { surveyCatalog } from "../../runner/survey.js";
import { runTable } from "../../runner/table-runner.js";
import { placesOf, type Table } from "../../table/table.js";
import { checkpointSchema } from "./checkpoint.js";
import { cleanRoot, LISTED_EXAMPLES, whyNotARoot } from "./clean-root.js";
import type { CleanRequest } from "./clean-session.js";
import { StagingCleanup } from "./clean-staging.js";
import { why } from "./reasons.js";

function isUnderStaging({ stagingLocations }: Settings, table: Table): boolean {
  return placesOf(table).some((place) => stagingLocations.some((prefix) => prefix.contains(place)));
}

function whyStagingSkipped({ settings, table, offLimits, skipped }: Rules): Reason | undefined {
  if (!table) return skipped;
  return offLimits ?? table.foreign ?? (isUnderStaging(settings, table) ? undefined : why.outsideStagingLocations());
}

const NO_ROOTS = "There is no scratch root to clean. Set TABLEKEEPER_SCRATCH_ROOTS.";

/** With `root` or `holder`, the job cleans only scratch sessions, and no staging directories. */
export function scratchJob(request: CleanRequest): Job {
  return {
    name: "scratch",
    async select(run, part) {
      const { settings } = run;
      const refusal = request.root && whyNotARoot(settings, request.root);
      if (refusal) throw new InputError(`${request.root?.uri} is refused. ${textOf(refusal)}`);
      const roots = request.root ? [request.root] : settings.scratchRoots;
      let selection: Selection = { targets: [], settled: [] };
      if (settings.stagingLocations.length > 0 && !request.root && request.holder === undefined) {
        const survey = await surveyCatalog(run, { wanted: ({ table }) => isUnderStaging(settings, table), part });
        selection = selectionOf(run, survey, whyStagingSkipped);
      } else if (roots.length === 0) selection.warnings = [NO_ROOTS];
      return { ...selection, targets: [...roots.map((root) => ({ root })), ...selection.targets] };
    },
    perform(run, target) {
      if ("root" in target) return cleanRoot(run, target.root, request);
      return runTable(
        run,
        {
          name: "scratch",
          counts: ["removed", "objects", "bytes"],
          checkpointSchema,
          examples: run.dryRun ? LISTED_EXAMPLES / 10 : undefined,
          whySkipped: whyStagingSkipped,
          spacingMs: () => DAY,
          work: (work) => new StagingCleanup(work, work.rules.table as Table).run(),
        },
        target,
      );
    },
  };
}
