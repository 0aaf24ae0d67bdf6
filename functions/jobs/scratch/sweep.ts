/** The way to a deletion that dead sessions and abandoned staging directories share. */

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

/** What one look at a session or a staging directory has found. */
export type SweepCandidate = FactsOf<SweepCase> & {
  directory: Prefix;
  /** Set where only its age shows it abandoned. Anything newer than this stops the sweep. */
  idleBefore?: number;
  /** When it became abandoned. Absent if someone has just vouched that its owner is dead. */
  since?: number;
  rule: string;
  measured?: Size;
};

export interface SweepFacts extends Pick<SweepCase, "settings" | "now" | "references"> {
  holds(subject: HoldSubject): Held;
}

/** Pure. */
export function planSweep({ holds, ...facts }: SweepFacts, candidate: SweepCandidate): Write<"sweep"> | Objection {
  const { directory, subjects, idleBefore, rule, measured } = candidate;
  const held = heldAmong(subjects, holds);
  const decision = decide({ ...facts, ...candidate, location: directory.uri, held, due: dueOf(candidate, facts.now) });
  if (decision.verdict !== "delete") return decision;
  const seen = candidate.kind === "session" ? candidate.marker : undefined;
  const change = { action: "removed" as const, location: directory.uri };
  return { do: "sweep", permit: decision.permit, seen, idleBefore, rule, measured, change };
}

/** S3's times are cut to whole seconds, so it may have been in use for up to a second longer. */
function dueOf({ since }: SweepCandidate, now: number): SweepCase["due"] {
  return since === undefined ? { at: now, orInThisRound: true } : { at: Math.min(since + SECOND, now), isUrgent: true };
}

/** A look that is older than this when the catalog has been read is made again. */
const LOOK_LASTS = 10 * SECOND;

/** Undefined if it was removed, or `look` found nothing to remove. */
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
  if (candidate && step && "verdict" in step && step.verdict === "unproved") {
    const began = aws.clock.monotonic();
    const read = await references.complete(dueOf(candidate, aws.now()), () => work.tally.noteProgress());
    if (aws.clock.monotonic() - began > LOOK_LASTS) candidate = await look();
    step = candidate && (await plan(candidate, known(read)));
  }
  if (!step || "verdict" in step) return step;
  await beforeSweep?.();
  const left = (await work.apply([step])).left.get(step);
  return typeof left === "string" ? left : undefined;
}

/** Says why it stays. A part of the catalog that cannot be read is a failure, since no later run would get further. */
export function noteObjection({ tally }: Work, directory: Prefix, { verdict, reason }: Objection): void {
  tally.note(verdict === "keep" ? "kept" : verdict === "held" ? "held" : "purgesWaiting", directory.uri, reason);
  if (reason.code === "referencesIncomplete") tally.end("failed", reason);
}
