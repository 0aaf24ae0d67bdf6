import { together } from "../../core/concurrency.js";
import { digest } from "../../core/digest.js";
import { HOUR } from "../../core/duration.js";
import { OutOfTime } from "../../core/errors.js";
import type { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import type { Settings } from "../../core/settings.js";
import { Tally } from "../../core/tally.js";
import { warnOfVersions } from "../../runner/account.js";
import type { Run } from "../../runner/run.js";
import { Work } from "../../runner/work.js";
import { stateAddress } from "../../state/addresses.js";
import { Cursor } from "../../state/cursor.js";
import { type Checkpoint, checkpointSchema, checkpointToSave, type Stop } from "./checkpoint.js";
import type { CleanRequest } from "./clean-session.js";
import { cleanSession } from "./clean-session.js";
import { why } from "./reasons.js";
import { stepsThrough } from "./session-listing.js";

const SESSIONS_AT_ONCE = 8;
/** A dry or verbose run lists this many sessions. The reply still stays far below Lambda's limit. */
export const LISTED_EXAMPLES = 1000;

export function whyNotARoot({ scratchRoots }: Settings, root: Prefix): Reason | undefined {
  const known = scratchRoots.map(({ uri }) => uri);
  return known.includes(root.uri) ? undefined : why.notAScratchRoot(known);
}

/** Cleans every `<user>/<session>/` under a root. It never throws: the tally tells what happened. */
export async function cleanRoot(run: Run, root: Prefix, request: CleanRequest): Promise<Tally> {
  const examples = run.dryRun || request.verbose ? LISTED_EXAMPLES : undefined;
  const tally = new Tally(run, { root: root.uri }, ["inUse", "skipped", "removed", "objects", "bytes"], examples);
  const work = new Work(run, tally, undefined);
  try {
    await cleanSessions(work, root, request);
  } catch (error) {
    if (error instanceof OutOfTime) tally.unfinished = true;
    else tally.fail(error);
  }
  if (tally.countOf("objects") > 0) await warnOfVersions(work, root);
  return tally;
}

async function cleanSessions(work: Work, root: Prefix, request: CleanRequest): Promise<void> {
  const { run, tally } = work;
  const { aws, settings } = run;
  // The root may have been removed from the settings since it was queued.
  const unknown = whyNotARoot(settings, root);
  if (unknown) return tally.end("refused", unknown);
  if (settings.state?.overlaps(root)) return tally.end("refused", why.rootOverlapsState(settings.state.uri));
  // A caller who waits for a report expects it to cover the whole root, so such a run has a cursor apart from the
  // timer's.
  const isAwaited = Boolean(request.root || request.holder !== undefined || request.verbose);
  const scope = `root-${isAwaited ? digest(root.uri, request.holder, request.force ?? false) : digest(root.uri)}`;
  const address = run.dryRun ? undefined : settings.state && stateAddress.runCursor(settings.state, "scratch", scope);
  const cursor = await Cursor.read(aws, address, checkpointSchema, isAwaited ? HOUR : undefined);
  const began = cursor.checkpoint?.next.startsWith(root.key) ? cursor.checkpoint : { next: root.key };
  const stop = await cleanFrom(work, root, began, request);
  if (!stop) return cursor.clear(aws);
  const place = checkpointToSave(tally, began, stop);
  if (place && (await cursor.save(aws, place))) tally.progressed = true;
  throw new OutOfTime();
}

/** Returns where time ran out, if it did. */
async function cleanFrom(
  work: Work,
  root: Prefix,
  began: Checkpoint,
  request: CleanRequest,
): Promise<Stop | undefined> {
  const { run } = work;
  // A session that has only unfinished uploads has no marker. Only the idle rule can remove such a session, and that
  // rule does not remove it in a run for a named holder.
  const withUploads = run.settings.scratchMaxIdleMs !== undefined && request.holder === undefined;
  const steps = stepsThrough(work, root, began.next, withUploads);
  const unfinished = new Set<Stop>();
  let after = began.next;
  // The lanes share one listing, so each step goes to exactly one lane.
  const lane = async (): Promise<void> => {
    for await (const { session, end } of steps) {
      // `scanned` is a key, so only the session that contains that key resumes from it.
      const stop = { after, directory: session, scan: { scanned: began.scanned } };
      unfinished.add(stop);
      after = end;
      // The first step is always tried, so that each invocation can make progress.
      if (stop.after !== began.next) run.deadline.stopIfNear();
      if (session) await cleanSession(work, session, request, stop.scan);
      unfinished.delete(stop);
    }
  };
  try {
    // After an invocation that made no progress, the sessions are taken one at a time.
    await together(...Array.from({ length: began.stalled ? 1 : SESSIONS_AT_ONCE }, lane));
    return undefined;
  } catch (error) {
    if (!(error instanceof OutOfTime)) throw error;
    // The next invocation resumes at the earliest unfinished step, even if later steps are done.
    const [first = { after }] = unfinished;
    return first;
  }
}
