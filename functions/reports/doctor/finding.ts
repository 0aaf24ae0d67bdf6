import { OutOfTime, reasonOf } from "../../core/errors.js";
import { type Finding, findingOf } from "../../core/finding.js";
import { because, type Reason, textOf, type Voice } from "../../core/reason.js";

/** `fail` stops a job or makes it unsafe; `warn` is probably not what was meant; `untried` was not checked. */
export type Verdict = "ok" | "untried" | "warn" | "fail";

export interface DoctorFinding extends Finding {
  check: "settings" | "permissions" | "events" | "table" | "store" | "probe" | "function";
  subject: string;
  verdict: Verdict;
  /** The text and the remedy in one. */
  detail: string;
}

export type Seen = Omit<DoctorFinding, "check" | "subject">;

export const judged =
  (verdict: Verdict) =>
  (reason: Reason, voice?: Voice): Seen => ({ verdict, detail: textOf(reason, voice), ...findingOf(reason, voice) });
export const [ok, untried, warn, fail] = [judged("ok"), judged("untried"), judged("warn"), judged("fail")];

/** A job's own reason under its own code, with words before its cause. */
export function framed(lead: string, reason: Reason): Reason {
  return { ...reason, wording: () => because(lead, reason) };
}

/** Runs one check. If it throws, that is its finding, and the other checks go on. */
export async function examine(
  check: DoctorFinding["check"],
  subject: string,
  look: () => Seen[] | Promise<Seen[]>,
  onError: (reason: Reason) => Seen = fail,
): Promise<DoctorFinding[]> {
  let seen: Seen[];
  try {
    seen = await look();
  } catch (error) {
    if (error instanceof OutOfTime) throw error;
    seen = [onError(reasonOf(error))];
  }
  return seen.map((each) => ({ check, subject, ...each }));
}
