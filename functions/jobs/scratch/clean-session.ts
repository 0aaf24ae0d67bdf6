/**
 * Gathers the facts about one scratch session: first its marker and, if it has no usable marker, how long it has been
 * idle.
 */

import type { Aws } from "../../aws/aws.js";
import { containsAnything } from "../../aws/listing.js";
import { listUploads } from "../../aws/uploads.js";
import { describeDuration } from "../../core/duration.js";
import { OutOfTime, reasonOf } from "../../core/errors.js";
import { known } from "../../core/fact.js";
import { type Prefix, uriOf } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import { NOT_READ } from "../../deletion/cases.js";
import { HeldMeanwhile } from "../../deletion/hold-guard.js";
import type { SessionRequest } from "../../deletion/session-verdict.js";
import { judgeSession } from "../../deletion/session-verdict.js";
import { readMarker } from "../../lease/marker.js";
import type { Work } from "../../runner/work.js";
import { isLive } from "../../session/nested.js";
import { MARKER_NAME } from "../../session/session.js";
import { measure, measureIfIdle, type Scan } from "./idleness.js";
import { why } from "./reasons.js";
import type { SweepCandidate } from "./sweep.js";
import { noteObjection, sweepIfAbandoned } from "./sweep.js";

export interface CleanRequest extends SessionRequest {
  root?: Prefix;
  verbose?: boolean;
}

/** Looks at one session, and removes it if its owner is dead. A failure is reported, and stops no other session. */
export async function cleanSession(work: Work, session: Prefix, request: CleanRequest, scan: Scan): Promise<void> {
  const { tally } = work;
  try {
    await removeIfDead(work, session, request, scan);
  } catch (error) {
    if (error instanceof OutOfTime) throw error;
    if (!(error instanceof HeldMeanwhile)) tally.fail(error);
    tally.count("skipped");
    tally.note(error instanceof HeldMeanwhile ? "held" : "kept", session.uri, reasonOf(error));
  }
}

async function removeIfDead(work: Work, directory: Prefix, request: CleanRequest, scan: Scan): Promise<void> {
  const { run, tally } = work;
  const { aws, settings } = run;
  const marker = directory.object(MARKER_NAME);
  const skip = (reason: Reason): undefined =>
    void (request.verbose ? tally.note("skipped", directory.uri, reason) : tally.count("skipped"));
  const { scanned } = scan;

  const look = async (): Promise<SweepCandidate | undefined> => {
    const seen = await readMarker(aws, marker);
    const session = {
      kind: "session" as const,
      directory,
      marker: seen,
      request,
      subjects: [{ location: directory.uri }],
      isIdle: NOT_READ,
      sessionAround: NOT_READ,
    };
    const owner = judgeSession({ location: directory.uri, marker: seen, request, settings });
    if (owner.kind !== "ifIdle") {
      const isMeasured = run.dryRun && owner.kind === "dead";
      const measured = isMeasured ? await measure(aws, directory, marker.key) : undefined;
      if (isMeasured && !measured) return skip(why.sessionInUseInside());
      if (seen.kind === "free") return { ...session, measured, since: seen.freeFrom, rule: "its lease had ended" };
      return { ...session, measured, rule: "force: its holder is said to be dead" };
    }

    const { scratchMaxIdleMs = 0 } = settings;
    const [idleBefore, rule] = [aws.now() - scratchMaxIdleMs, `SCRATCH_MAX_IDLE=${describeDuration(scratchMaxIdleMs)}`];
    // `look` may run twice. The second check must start where the first did, or it would miss new writes.
    scan.scanned = scanned;
    const idle = await measureIfIdle(aws, directory, {
      idleBefore,
      scan,
      marker: { key: marker.key, isCleaners: "marker" in seen },
    });
    if (!idle) return { ...session, rule, isIdle: known(false) };
    if (idle.size.objects === 0 && (await isGone(aws, directory))) return undefined;
    return {
      ...session,
      idleBefore,
      rule,
      isIdle: known(true),
      sessionAround: known(await liveSessionAround(aws, directory)),
      measured: idle.size,
      since: idle.lastWrite + scratchMaxIdleMs,
    };
  };

  const outcome = await sweepIfAbandoned(work, look);
  if (typeof outcome === "string") return skip(outcome === "taken" ? why.sessionTaken() : why.sessionInUseInside());
  if (!outcome) return;
  if (outcome.verdict === "inUse") return tally.count("inUse");
  if (outcome.verdict === "notAbandoned") return skip(outcome.reason);
  // Unlike a routine skip, this needs someone's attention, so every report shows it.
  tally.count("skipped");
  noteObjection(work, directory, outcome);
}

/** Whether the session has gone. Its holder or another cleaner may have removed it since it was listed. */
async function isGone(aws: Aws, session: Prefix): Promise<boolean> {
  return !(await containsAnything(aws, session)) && (await listUploads(aws, session)).length === 0;
}

/**
 * The URI of a live session that contains this session. A job can give a child job its own folder as a scratch root, so
 * the folders one and two levels up are checked.
 */
async function liveSessionAround(aws: Aws, { bucket, key }: Prefix): Promise<string | undefined> {
  const folders = key.split("/").slice(0, -1);
  for (const levelsUp of [1, 2]) {
    const outer = [...folders.slice(0, -levelsUp), ""].join("/");
    if (await isLive(aws, { bucket, key: outer + MARKER_NAME })) return uriOf({ bucket, key: outer });
  }
  return undefined;
}
