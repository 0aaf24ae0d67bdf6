/**
 * Runs a job on its tables or scratch roots within one invocation, and turns each result into an entry of the report.
 */
import { inParallel } from "../core/concurrency.js";
import { digest } from "../core/digest.js";
import { messageOf } from "../core/errors.js";
import { textOf } from "../core/reason.js";
import { type Entry, type Report, type Result, RunFailed } from "../core/report.js";
import type { Tally } from "../core/tally.js";
import type { Job, Target } from "../runner/job.js";
import type { Run } from "../runner/run.js";
import { stateAddress } from "../state/addresses.js";
import { Cursor, type NextCheckpoint, nextSchema } from "../state/cursor.js";
import { fullName, type TableName } from "../table/table.js";
import { reportOf } from "./host.js";
import { why } from "./reasons.js";
import { partFor, selectPart } from "./selecting.js";

export function nameOf(target: Target): string {
  return "root" in target ? target.root.uri : fullName(target.table);
}

export function entryOf(target: Target, result: Result): Entry {
  return "root" in target ? { root: nameOf(target), ...result } : { table: nameOf(target), ...result };
}

/**
 * The report of a named run. It throws `RunFailed` unless the run is done, so that a pipeline does not start its next
 * step.
 */
export function reportNamed(run: Run, table: TableName, tally: Tally): Report {
  noteDelay(run, tally);
  const result = tally.result();
  const report = reportOf(run, [entryOf({ table }, result)], tally.unfinished ? { complete: false } : {});
  if (result.outcome === "done") return report;
  const resumes = tally.progressed && !run.dryRun;
  const advice = resumes ? "Repeat the call, and it goes on from where it stopped." : textOf(why.noProgress());
  const unfinished = result.delayed
    ? `delayed. ${result.reason} Repeat the call later.`
    : `not finished in time. ${advice}`;
  throw new RunFailed(
    `${fullName(table)}: ${result.outcome === "queued" ? unfinished : `${result.outcome}. ${result.reason}`}`,
    report,
  );
}

/**
 * Works on targets in parallel until time is short. The first target is always started. A target that was not started
 * has no tally.
 */
export function performAll(run: Run, job: Job, targets: Target[]): Promise<(Tally | undefined)[]> {
  return inParallel(targets, run.settings.tableConcurrency, async (target, at) => {
    if (at > 0 && run.deadline.isNear()) return undefined;
    const tally = await job.perform(run, target);
    noteDelay(run, tally);
    return tally;
  });
}

/** If a run was slowed by throttling, its unfinished work counts as delayed. */
function noteDelay({ aws }: Run, tally: Tally): void {
  if (tally.unfinished && aws.wasSlowed) tally.delay(why.throttled());
}

/** Whether another invocation would get no further either. */
export function isStuck(tally: Tally): boolean {
  return tally.unfinished && !tally.progressed && tally.countOf("delayed") === 0;
}

/**
 * Works through everything in this invocation. If time runs out, the next invocation starts with the targets that were
 * left, so that no table waits for ever behind a large one.
 */
export async function runInline(run: Run, job: Job, scope: unknown): Promise<Report> {
  const part = partFor(run, job, scope);
  const { targets, settled, warnings } = await selectPart(run, job, part);
  const cursor = await readRotation(run, job, targets.length > 1 ? digest(scope) : undefined, warnings);
  const next = cursor.checkpoint?.next ?? "";
  const sorted = targets.toSorted((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
  const order = [
    ...sorted.filter((target) => nameOf(target) >= next),
    ...sorted.filter((target) => nameOf(target) < next),
  ];
  const tallies = await performAll(run, job, order);

  const [first] = tallies;
  if (first && isStuck(first) && !run.dryRun && !run.deadline.wasInterrupted) first.end("failed", why.noProgress());
  const left = order.filter((_, at) => tallies[at]?.unfinished ?? true);
  // The first target has just had a whole invocation, so the next invocation starts with another.
  const resume = left.find((target) => target !== order[0]) ?? (left.length > 0 ? order[1] : undefined);
  await (resume ? cursor.save(run.aws, { next: nameOf(resume) }) : cursor.clear(run.aws)).catch((error) =>
    warnings.push(messageOf(error)),
  );
  // Starting at `next` is fair only if every run reads the whole catalog. A run that read only a part saves the names
  // of the tables that it did not start, and the next run takes those first.
  const unstarted = order.flatMap((target, at) => (tallies[at] || "root" in target ? [] : [target.table]));
  await part.save(part.isWhole ? [] : unstarted);
  warnings.push(...part.warnings);

  const entries = order.map((target, at) => entryOf(target, tallies[at]?.result() ?? { outcome: "queued" }));
  return reportOf(run, [...settled, ...entries], {
    complete: left.length === 0 && !part.stoppedBy,
    warnings,
  });
}

/** Reads where the last run stopped. The order of tables guards nothing, so a damaged cursor is only a warning. */
async function readRotation(
  run: Run,
  job: Job,
  scope: string | undefined,
  warnings: string[],
): Promise<Cursor<NextCheckpoint>> {
  const { state } = run.settings;
  try {
    const address = state && scope && !run.dryRun ? stateAddress.runCursor(state, job.name, `run-${scope}`) : undefined;
    return await Cursor.read(run.aws, address, nextSchema);
  } catch (error) {
    warnings.push(messageOf(error));
    return Cursor.absent(undefined);
  }
}
