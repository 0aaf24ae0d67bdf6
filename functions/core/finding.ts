import { type Reason, remedyOf, type Voice } from "./reason.js";

/** Something that `doctor`, `verify` or `audit` saw. */
export interface Finding {
  /** Stable across releases, for programs to match on. */
  code: string;
  text: string;
  /** Absent if there is nothing to fix, or if `text` is an error's message, which ends in its own remedy. */
  remedy?: string;
}

/**
 * Puts a reason into words. `voice` and `table` decide whether a call in the remedy is written as a command or as a
 * Lambda payload.
 */
export function findingOf(reason: Reason, voice?: Voice, table?: string): Finding {
  const wording = reason.wording();
  const remedy = remedyOf(wording, voice, table);
  return { code: reason.code, text: wording.cause, ...(remedy && { remedy }) };
}

/** A finding before it is put into words. Each report has its own scale of grades. */
export interface Graded<Grade> {
  grade: Grade;
  reason: Reason;
}

/** Gives each reason the grade. `false` and `undefined` are left out, so a caller can pass `isBad && reason`. */
export function graded<Grade extends string>(
  grade: Grade,
  ...reasons: (Reason | undefined | false)[]
): Graded<Grade>[] {
  return reasons.flatMap((reason) => (reason ? { grade, reason } : []));
}
