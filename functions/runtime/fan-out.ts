/**
 * A timer hands its tables or scratch roots to workers through a queue, or works through them itself if there is no
 * queue. A round is one timer run with all the workers that it starts.
 */
import { countWaiting, sendMessages } from "../aws/queue.js";
import { InputError, messageOf } from "../core/errors.js";
import { fieldsOf } from "../core/reason.js";
import type { Entry, Report } from "../core/report.js";
import type { Job } from "../runner/job.js";
import type { Run } from "../runner/run.js";
import type { SurveyPart } from "../runner/survey-part.js";
import { entryOf, isStuck, nameOf, performAll, runInline } from "./dispatch.js";
import { reportOf } from "./host.js";
import { why } from "./reasons.js";
import { isUnscoped, partFor, selectPart } from "./selecting.js";
import { decodeTask, encodeTask, type Task } from "./work-message.js";

/**
 * How often unfinished work is queued again. The stack turns off Lambda's own loop detection, so this limit is what
 * ends a chain of messages. The next timer run starts a new chain.
 */
const MOST_CONTINUATIONS = 500;

const FIRST_DELAY_SECONDS = 30;
/** SQS's limit. */
const LONGEST_DELAY_SECONDS = 900;

type Received = Task & { messageId: string };

/** What one invocation queued of the catalog, and the task that is to go on with the rest. */
interface Queued {
  entries: Entry[];
  warnings: string[];
  rest?: Task;
}

/**
 * Runs everything that is due: through the queue if there is one, and otherwise inline. A dry run is inline, so that
 * its report has the results. `scope` has the payload's fields that narrow the run, such as a database.
 */
export async function runDue(run: Run, job: Job, scope: unknown): Promise<Report> {
  const { queueUrl } = run.settings;
  if (!queueUrl || run.dryRun) return runInline(run, job, scope);
  const first: Task = { target: "catalog", continuations: 0 };
  const { entries, warnings, rest } = await queuePart(run, job, queueUrl, partFor(run, job, scope), first);
  // A message cannot carry a database, so a run for one database resumes only when it is asked for again.
  if (rest && isUnscoped(scope)) await queueAgain(run, job, [rest]);
  return reportOf(run, entries, { warnings });
}

/**
 * Queues one part of the catalog. Nothing is queued while a whole round still waits, so the backlog stays under two
 * rounds.
 */
async function queuePart(run: Run, job: Job, queueUrl: string, part: SurveyPart, task: Task): Promise<Queued> {
  const { targets, settled, warnings } = await selectPart(run, job, part);
  const waiting = targets.length === 0 && !part.stoppedBy ? 0 : await countWaiting(run.aws, queueUrl);
  // A later part of a round is queued in any case, since the waiting messages are that round's own.
  if (task.continuations === 0 && waiting >= Math.max(1, targets.length)) {
    warnings.push(
      `${waiting} messages still wait from earlier runs, so none was added. Raise the workers' concurrency, or run the timer less often.`,
    );
    const entries = targets.map((target) => entryOf(target, { outcome: "queued" }));
    return { entries: [...settled, ...entries], warnings: [...warnings, ...part.warnings] };
  }
  // A round needs AWS's time, which only a reply gives. A selection that found nothing may have made no call.
  const round = task.round ?? (targets.length > 0 || part.progressed ? { id: run.id, at: run.aws.now() } : undefined);
  const tasks = targets.map((target) => ({ target, continuations: 0, round }));
  const unsent = await sendMessages(run.aws, queueUrl, tasks, (each) => encodeTask(job.name, each));
  const failures = new Map(unsent.map(({ item, error }) => [item, error]));
  const entries = tasks.map((each) => {
    const reason = failures.get(each)?.reason;
    return entryOf(each.target, reason ? { outcome: "failed", ...fieldsOf(reason) } : { outcome: "queued" });
  });
  const isSaved = await part.save();
  const goesOn = isSaved && part.stoppedBy && (part.progressed || run.aws.wasSlowed);
  const rest =
    goesOn && task.continuations < MOST_CONTINUATIONS ? following({ ...task, round }, run.aws.wasSlowed) : undefined;
  return { entries: [...settled, ...entries], warnings: [...warnings, ...part.warnings], rest };
}

/** The task for the next invocation on the same target. `isDelayed` means that this invocation was throttled. */
function following<Some extends Task>(task: Some, isDelayed: boolean): Some {
  return { ...task, continuations: task.continuations + 1, delays: isDelayed ? (task.delays ?? 0) + 1 : undefined };
}

/**
 * A worker's invocation. A target that fails is reported, and its message is deleted, since the timer will queue it
 * again. A message returns to the queue only if it is unreadable, or if its unfinished work could not be queued again.
 */
export async function runQueued(run: Run, job: Job, messages: { messageId: string; body: string }[]): Promise<Report> {
  const failed: string[] = [];
  const tasks = messages.flatMap(({ messageId, body }) => {
    try {
      return [{ ...decodeTask(job.name, body), messageId }];
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      run.log("error", "unreadable message", { messageId, reason: error.message });
      failed.push(messageId);
      return [];
    }
  });
  // The workers of a round share one scan of the references. A batch from several rounds joins the newest round.
  const rounds = tasks.flatMap(({ round }) => round ?? []);
  run.references.round = rounds.toSorted((a, b) => b.at - a.at)[0] ?? run.references.round;
  const work = tasks.flatMap((task) => (task.target === "catalog" ? [] : [{ ...task, target: task.target }]));
  const unique = [...new Map(work.map((task) => [nameOf(task.target), task])).values()];
  const tallies = await performAll(
    run,
    job,
    unique.map(({ target }) => target),
  );
  const onward = unique.flatMap((task, at): Received[] => {
    const tally = tallies[at];
    if (tally && !tally.unfinished) return [];
    const isDelayed = tally !== undefined && tally.countOf("delayed") > 0;
    // A target that had to wait for its turn has not had a whole invocation yet, and so is not stuck.
    if (tally && isStuck(tally) && at < run.settings.tableConcurrency) tally.end("failed", why.noProgress());
    else if (task.continuations < MOST_CONTINUATIONS) {
      // The delay grows only while the work stands still.
      return [following(tally?.progressed ? { ...task, delays: 0 } : task, isDelayed)];
    } else if (!isDelayed) tally?.end("failed", why.tooManyContinuations(MOST_CONTINUATIONS));
    return [];
  });
  failed.push(...(await queueAgain(run, job, onward)).map(({ messageId }) => messageId));
  const entries = unique.map(({ target }, at) => entryOf(target, tallies[at]?.result() ?? { outcome: "queued" }));

  const reading = tasks.find(({ target }) => target === "catalog");
  const { entries: queued = [], warnings = [], rest } = (reading && (await resumeCatalog(run, job, reading))) ?? {};
  if (reading && rest && (await queueAgain(run, job, [rest])).length > 0) failed.push(reading.messageId);
  return reportOf(run, [...entries, ...queued], {
    complete: queued.length === 0 && tallies.every((tally) => tally && !tally.unfinished),
    warnings,
    batchItemFailures: failed.map((itemIdentifier) => ({ itemIdentifier })),
  });
}

/**
 * Resumes the timer's pass over the catalog. If a timer run has finished that pass meanwhile, there is nothing to do.
 */
async function resumeCatalog(run: Run, job: Job, task: Task): Promise<Queued | undefined> {
  const { queueUrl } = run.settings;
  const part = partFor(run, job, undefined);
  await part.begin();
  return queueUrl && part.isResumed ? queuePart(run, job, queueUrl, part, task) : undefined;
}

/**
 * Queues unfinished tasks again, and returns those that could not be sent. A throttled task is delayed longer each
 * time.
 */
async function queueAgain<Some extends Task>(run: Run, job: Job, tasks: Some[]): Promise<Some[]> {
  const { aws, settings } = run;
  if (!settings.queueUrl || run.dryRun) return [];
  const delayOf = ({ delays }: Task): number | undefined => {
    const most = Math.min(LONGEST_DELAY_SECONDS, FIRST_DELAY_SECONDS * 2 ** ((delays ?? 0) - 1));
    return delays ? Math.ceil(most * (0.5 + aws.clock.random() / 2)) : undefined;
  };
  try {
    const bodyOf = (task: Task): string => encodeTask(job.name, task);
    const failures = await sendMessages(aws.with({ urgent: true }), settings.queueUrl, tasks, bodyOf, delayOf);
    return failures.map(({ item }) => item);
  } catch (error) {
    run.log("error", "not queued", { reason: messageOf(error) });
    return tasks;
  }
}
