import type { Reason } from "../../../core/reason.js";
import { type DoctorFinding, examine as examineCheck, judged, type Seen, type Verdict } from "../finding.js";

/** How a trial ended, in the words that stand beside the trial. */
export interface Outcome {
  verdict: Verdict;
  words: string;
}

const ending =
  (verdict: Verdict) =>
  (words: string): Outcome => ({ verdict, words });
export const [ok, untried, warn, fail] = [ending("ok"), ending("untried"), ending("warn"), ending("fail")];

/** Runs a trial. Its name is its code, so that `missing-key` gives `probeMissingKey` whatever its verdict. */
export function examine(name: string, look: () => Outcome[] | Promise<Outcome[]>): Promise<DoctorFinding[]> {
  const code = `probe-${name}`.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
  const reasonOf = (words: string): Reason => ({ code, evidence: words, wording: () => ({ cause: words }) });
  const seenOf = ({ verdict, words }: Outcome): Seen => judged(verdict)(reasonOf(words));
  return examineCheck("probe", name, async () => (await look()).map(seenOf));
}
