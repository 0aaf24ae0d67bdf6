import { AwsError, hasCode } from "../aws/aws-error.js";
import { readVersioning } from "../aws/objects.js";
import { readDefaultLock } from "../aws/versions.js";
import { OutOfTime } from "../core/errors.js";
import type { Prefix } from "../core/prefix.js";
import type { Size } from "../core/report.js";
import type { Tally } from "../core/tally.js";
import { why } from "../deletion/reasons.js";
import type { VersionedRecord } from "../drop-records/store.js";
import type { HoldSubject } from "../holds/matching.js";
import { appendHistory, type HistoryEntry } from "../state/history.js";
import type { TableName } from "../table/table.js";
import type { Run } from "./run.js";
import { changeOf, type Step, type Write } from "./steps.js";

/** Records what one plan has done. Each step goes into the report at once, and into the history when the plan ends. */
export class Account {
  private readonly entries: HistoryEntry[] = [];

  constructor(
    private readonly run: Run,
    private readonly tally: Tally,
    private readonly table: TableName | undefined,
    private readonly policyRule?: string,
  ) {}

  /** Reports a step that changes nothing. Returns false for any other step, which is reported only once it is done. */
  remark(step: Step): boolean {
    if (step.do === "note") this.tally.note(step.kind, step.location, step.reason);
    else if (step.do === "warn") this.tally.warn(step.reason);
    else if (step.do === "count") this.tally.count(step.name, step.amount);
    else if (step.do === "overdue") this.tally.overdue(step.ms);
    else return false;
    return true;
  }

  /** `size` is what S3 confirmed as deleted. */
  done(step: Write, size?: Size): void {
    for (const remark of step.remarks ?? []) this.remark(remark);
    if (!step.change) return;
    const change = { ...step.change, ...size };
    this.tally.change(change);
    // The data at a moved partition's old location stays there, and `verify` must be able to find it after an erasure.
    if (step.do === "update" && step.moves)
      this.entries.push({ ...change, location: step.moves.from.location, keys: keysOf(step.moves.from) });
    // The history has no entries for additions, or for updates other than the move above.
    if (step.do === "add" || step.do === "update") return;
    const {
      rule,
      droppedAt,
      keys = step.do === "drop" ? keysOf(step.subjects[0]) : undefined,
    } = "stored" in step ? step.stored.record : "record" in step ? step.record : ({} as HistoryEntry);
    if ("lost" in step && step.lost) this.partlyPurged(step.stored, step.lost);
    this.entries.push({ ...change, keys, rule: ruleOf(step, rule), droppedAt });
    for (const location of (step.do === "expire" && step.keptAt) || [])
      this.entries.push({ action: "kept", keys, values: change.values, location, rule });
  }

  partlyPurged({ record }: VersionedRecord, size: Size): void {
    const { rule, droppedAt, keys } = record;
    if (size.objects > 0)
      this.entries.push({ ...changeOf("purged", record), action: "partlyPurged", ...size, keys, rule, droppedAt });
  }

  /** Writes the history. The changes have been made in any case, so a failure here is reported and not thrown. */
  async close(): Promise<void> {
    const { aws, settings, id: runId, actor } = this.run;
    if (!settings.state) return;
    const entries = this.entries.map((entry) => ({ ...entry, policyRule: this.policyRule }));
    await appendHistory(aws, settings.state, { runId, actor }, this.table, entries).catch((error) =>
      error instanceof OutOfTime ? this.tally.warn(why.historyNotWritten(error)) : this.tally.fail(error),
    );
  }
}

const keysOf = (subject: HoldSubject | undefined): string[] | undefined => subject?.table?.keys.map(({ name }) => name);

/**
 * The cause that the history gives for a step. `expiredBy` is the rule in the drop record. That rule explains the
 * partition's expiry, but not its return or a cancelled purge.
 */
function ruleOf(step: Write, expiredBy: string | undefined): string | undefined {
  if ("rule" in step) return step.rule;
  if (step.do === "cancel") return step.kept;
  return step.do === "revive" || step.do === "retire" ? undefined : expiredBy;
}

/**
 * Warns if the bucket is versioned, since a deletion there frees nothing until a lifecycle rule removes the old
 * versions.
 */
export async function warnOfVersions(
  { run: { aws }, tally }: { run: Run; tally: Tally },
  place: Prefix,
): Promise<void> {
  try {
    const versioning = await readVersioning(aws, place);
    if (versioning === "Suspended") tally.warn(why.bucketSuspended(place.bucket));
    if (versioning !== "Enabled") return;
    // A role from an earlier release may not read Object Lock's settings. The warning about versions is true in any
    // case.
    const lock = await readDefaultLock(aws, place).catch(() => undefined);
    tally.warn((lock === undefined ? why.bucketVersioned : why.bucketLocked)(place.bucket));
  } catch (error) {
    // A template may name a bucket that is yet to be made.
    if (hasCode(error, "NoSuchBucket")) return;
    if (error instanceof AwsError) tally.warn(why.versioningUnknown(error));
    else if (!(error instanceof OutOfTime)) throw error;
  }
}
