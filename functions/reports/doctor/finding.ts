import { reasonUnlessStopped } from "../../core/errors.js";
import type { Graded } from "../../core/finding.js";
import { type Finding, findingOf } from "../../core/finding.js";
import { type Reason, textOf, type Voice } from "../../core/reason.js";

/** `fail` stops a job or makes it unsafe; `warn` is probably not what was meant; `untried` was not checked. */
export type Verdict = "ok" | "untried" | "warn" | "fail";

/** The subject of a finding about the settings as a whole. */
export const ALL_SETTINGS = "TABLEKEEPER_…";

export interface DoctorFinding extends Finding {
  check: "settings" | "permissions" | "events" | "table" | "store" | "probe" | "function";
  subject: string;
  verdict: Verdict;
  /** The text and the remedy in one. */
  detail: string;
}

export type CheckResult = Graded<Verdict>;

const judged =
  (grade: Verdict) =>
  (reason: Reason): CheckResult => ({ grade, reason });

export const [ok, untried, warn, fail] = [judged("ok"), judged("untried"), judged("warn"), judged("fail")];

/** Runs one check. An error becomes the check's finding, so that the other checks go on. */
export async function runCheck(
  check: DoctorFinding["check"],
  subject: string,
  look: () => CheckResult[] | Promise<CheckResult[]>,
  { onError = fail, voice }: { onError?: (reason: Reason) => CheckResult; voice?: Voice } = {},
): Promise<DoctorFinding[]> {
  const seen = await (async () => look())().catch((error) => [onError(reasonUnlessStopped(error))]);
  return seen.map(({ grade, reason }) => ({
    check,
    subject,
    verdict: grade,
    detail: textOf(reason, voice),
    ...findingOf(reason, voice),
  }));
}
