import type { Attribution } from "../../assess/rules.js";
import { isStop, KnownError } from "../../core/errors.js";
import { type Finding, findingOf } from "../../core/finding.js";
import { compareKeys, detached } from "../../core/key-order.js";
import { type Reason, textOf, type Voice } from "../../core/reason.js";
import type { Size } from "../../core/report.js";
import { why } from "./reasons.js";

/**
 * `overdue` is data that should be gone, and `unchecked` is what could not be judged. Both fail the table. An `excused`
 * finding, such as held data, is reported but does not fail the table.
 */
type Standing = "overdue" | "unchecked" | "excused";

export interface CountedFinding extends Finding, Partial<Size> {
  standing: Standing;
  /** How many partitions, folders or versions. */
  count: number;
  /** The first few of their locations. */
  examples: string[];
}

export interface TableVerdict extends Attribution {
  table: string;
  /** What "past the period" meant. */
  rule?: string;
  overdue: number;
  unchecked: number;
  findings: CountedFinding[];
  excused: CountedFinding[];
}

interface Line extends Partial<Size> {
  standing: Standing;
  reason: Reason;
  count: number;
  examples: string[];
}

const EXAMPLES = 5;
/** Beyond this many lines, reasons with the same code share a line, so that a million errors take little memory. */
const MOST_LINES = 100;

/** What was found in one table: a count and a few examples for each reason, however much there is. */
export class Ledger {
  attribution?: Attribution;
  rule?: string;
  private readonly lines = new Map<string, Line>();

  constructor(
    private readonly table: string,
    private readonly voice: Voice,
  ) {}

  get hasLines(): boolean {
    return this.lines.size > 0;
  }

  add(standing: Standing, reason: Reason, location?: string, size?: Size): void {
    // Reasons that have the same code and differ only in a time share one line, which shows the latest time.
    const time = typeof reason.evidence === "number" ? reason.evidence : undefined;
    const words = time === undefined ? textOf(reason) : "";
    const key = this.lines.size < MOST_LINES || this.lines.has(reason.code + words) ? reason.code + words : reason.code;
    const line: Line = this.lines.get(key) ?? { standing, reason, count: 0, examples: [] };
    this.lines.set(key, line);
    line.count++;
    if (time !== undefined && time > Number(line.reason.evidence)) line.reason = reason;
    if (size) [line.objects, line.bytes] = [(line.objects ?? 0) + size.objects, (line.bytes ?? 0) + size.bytes];
    if (location === undefined || line.examples.includes(location)) return;
    line.examples = [...line.examples, detached(location)].sort(compareKeys).slice(0, EXAMPLES);
  }

  /** Runs a check. What cannot be read never counts as gone: it becomes a finding, and the other checks go on. */
  async tryTo<Result>(check: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await check();
    } catch (error) {
      if (isStop(error) || !(error instanceof KnownError)) throw error;
      this.add("unchecked", error.reason);
      return undefined;
    }
  }

  /**
   * Like `tryTo`, for the check of a whole table. After an interruption the table is named as not checked, and the
   * other tables' verdicts stand.
   */
  async tryUntilStopped(check: () => Promise<void>): Promise<void> {
    await this.tryTo(check).catch((error) =>
      isStop(error) ? this.add("unchecked", why.interrupted()) : Promise.reject(error),
    );
  }

  verdict(): TableVerdict {
    const { table, rule, voice } = this;
    const lines = [...this.lines].sort(([a], [b]) => compareKeys(a, b));
    const all = lines.map(([, { reason, ...line }]) => ({ ...findingOf(reason, voice, table), ...line }));
    const those = (standing: Standing): CountedFinding[] => all.filter((finding) => finding.standing === standing);
    const total = (standing: Standing): number => those(standing).reduce((sum, { count }) => sum + count, 0);
    const findings = [...those("overdue"), ...those("unchecked")];
    return {
      table,
      ...this.attribution,
      rule,
      overdue: total("overdue"),
      unchecked: total("unchecked"),
      findings,
      excused: those("excused"),
    };
  }
}
