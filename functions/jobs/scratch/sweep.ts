/**
 * Takes a dead session or an abandoned staging directory through the vetoes to its deletion. `deletion/sweep.ts` then
 * deletes it.
 */

import { SECOND } from "../../core/duration.js";
import type { Fact } from "../../core/fact.js";
import { known } from "../../core/fact.js";
import type { Prefix } from "../../core/prefix.js";
import type { Size } from "../../core/report.js";
import { heldAmong, NOT_READ, type SweepCase } from "../../deletion/cases.js";
import { decide, type Objection } from "../../deletion/vetoes.js";
import type { Held } from "../../holds/holds.js";
import type { HoldSubject } from "../../holds/matching.js";
import type { ReferenceSet } from "../../references/reference-set.js";
import type { Write } from "../../runner/steps.js";
import type { Work } from "../../runner/work.js";

type FactsOf<Case> = Case extends SweepCase ? Omit<Case, keyof SweepFacts | "location" | "held" | "due"> : never;

/** What a check of a session or a staging directory has found. */
export type SweepCandidate = FactsOf<SweepCase> & {
  directory: Prefix;
  /** Set if only idleness shows that the directory is abandoned. Any object newer than this time stops the sweep. */
  idleBefore?: number;
  /** When the directory became abandoned. Absent if the caller has declared its owner dead. */
  since?: number;
  /** Why the directory counts as abandoned, in words, such as `its lease had ended`. */
  rule: string;
  measured?: Size;
};

export interface SweepFacts extends Pick<SweepCase, "settings" | "now" | "references"> {
  holds(subject: HoldSubject): Held;
}

/** The step that deletes the candidate, or the first objection. This function is pure. */
export function planSweep({ holds, ...facts }: SweepFacts, candidate: SweepCandidate): Write<"sweep"> | Objection {
  const { directory, subjects, idleBefore, rule, measured } = candidate;
  const held = heldAmong(subjects, holds);
  const decision = decide({
    ...facts,
    ...candidate,
    location: directory.uri,
    held,
    due: dueOfSweep(candidate, facts.now),
  });
  if (decision.verdict !== "delete") return decision;
  const seen = candidate.kind === "session" ? candidate.marker : undefined;
  const change = { action: "removed" as const, location: directory.uri };
  return { do: "sweep", permit: decision.permit, seen, idleBefore, rule, measured, change };
}

/**
 * When the sweep fell due, which decides how recent the scan of the catalog must be. S3 rounds times down to whole
 * seconds, so the directory may have been in use for up to a second after `since`.
 */
function dueOfSweep({ since }: SweepCandidate, now: number): SweepCase["due"] {
  return since === undefined ? { at: now, orInThisRound: true } : { at: Math.min(since + SECOND, now), isUrgent: true };
}

/** If scanning the catalog takes longer than this, the directory is checked again. */
const LOOK_LASTS = 10 * SECOND;

/**
 * Checks a directory with `look`, and scans the catalog only if no cheaper fact objects. Returns why the directory
 * stays; undefined if it was removed, or if there was nothing to remove.
 */
export async function sweepIfAbandoned(
  work: Work,
  look: () => Promise<SweepCandidate | undefined>,
  beforeSweep?: () => Promise<void>,
): Promise<Objection | "inUse" | "taken" | undefined> {
  const { aws, settings, holds, references } = work.run;
  const plan = async (candidate: SweepCandidate, read: Fact<ReferenceSet>): Promise<Write<"sweep"> | Objection> =>
    planSweep({ holds: await holds.current(work.name), settings, now: aws.now(), references: read }, candidate);
  let candidate = await look();
  let step = candidate && (await plan(candidate, NOT_READ));
  // `unproved` means that a veto needs a fact that has not been read: here, which places the catalog refers to.
  if (candidate && step && "verdict" in step && step.verdict === "unproved") {
    const began = aws.clock.monotonic();
    const read = await references.complete(dueOfSweep(candidate, aws.now()), () => work.tally.noteProgress());
    if (aws.clock.monotonic() - began > LOOK_LASTS) candidate = await look();
    step = candidate && (await plan(candidate, known(read)));
  }
  if (!step || "verdict" in step) return step;
  await beforeSweep?.();
  const left = (await work.apply([step])).left.get(step);
  return typeof left === "string" ? left : undefined;
}

/**
 * Reports why a directory stays. An unreadable part of the catalog is a failure, since no later run would get further.
 */
export function noteObjection({ tally }: Work, directory: Prefix, { verdict, reason }: Objection): void {
  tally.note(verdict === "keep" ? "kept" : verdict === "held" ? "held" : "purgesWaiting", directory.uri, reason);
  if (reason.code === "referencesIncomplete") tally.end("failed", reason);
}
