import { AwsError } from "../../aws/aws-error.js";
import { once } from "../../core/concurrency.js";
import { describeDuration } from "../../core/duration.js";
import { OutOfTime } from "../../core/errors.js";
import { known } from "../../core/fact.js";
import { compareKeys, laterKey, past } from "../../core/key-order.js";
import type { Prefix } from "../../core/prefix.js";
import { NOT_READ } from "../../deletion/cases.js";
import { nextObjects } from "../../listing/root-pages.js";
import { Registered } from "../../partitions/registered.js";
import { warnOfVersions } from "../../runner/account.js";
import type { TableWork } from "../../runner/table-work.js";
import type { Layout } from "../../table/layout.js";
import { firstHiddenFolder, isInLayout, isStagingName, suggestedPattern } from "../../table/staging-names.js";
import type { Table } from "../../table/table.js";
import { layoutOf } from "../../table/table.js";
import { type Checkpoint, checkpointToSave, type Stop } from "./checkpoint.js";
import { measureIfIdle, type Scan } from "./idleness.js";
import { why } from "./reasons.js";
import type { SweepCandidate } from "./sweep.js";
import { noteObjection, sweepIfAbandoned } from "./sweep.js";

/** Clears a table's abandoned staging directories. */
export class StagingCleanup {
  private readonly layout: Layout;
  /** Read only if there is a staging directory to judge. */
  private readonly registered: () => Promise<Registered>;

  constructor(
    private readonly work: TableWork<Checkpoint>,
    private readonly table: Table,
  ) {
    this.layout = layoutOf(table);
    this.registered = once(async () =>
      table.keys.length > 0 ? work.readRegistered(this.layout) : new Registered(this.layout),
    );
  }

  async run(): Promise<void> {
    const { work, layout } = this;
    const { root } = layout;
    if (this.table.properties.deletionBlockedBy)
      return work.tally.end("refused", this.table.properties.deletionBlockedBy);
    const began = work.checkpoint?.next.startsWith(root.key) ? work.checkpoint : { next: root.key };
    let stop: Stop = { after: began.next };
    const moveTo = (key: string): void => {
      stop = { after: laterKey(stop.after, key) };
    };
    try {
      for (let more = true; more; ) {
        if (stop.after !== began.next) work.run.deadline.stopIfNear();
        const page = await nextObjects(work.run.aws, root, stop.after.slice(root.key.length));
        for (const { key: path } of page.objects) {
          const key = root.key + path;
          if (compareKeys(key, stop.after) <= 0) continue;
          const staging = firstHiddenFolder(layout, path);
          const isKnown = staging && isStagingName(staging.name, work.run.settings.stagingNames);
          const suggested = staging && !isKnown ? suggestedPattern(staging.name) : undefined;
          if (staging && (isKnown || suggested)) {
            if (stop.after !== began.next) work.run.deadline.stopIfNear();
            const [directory, scan] = [root.child(staging.path), { scanned: began.scanned }];
            const beyond = past(root.key + staging.path);
            stop = { after: stop.after, directory, beyond, scan };
            if (await this.isStagedIn(staging.parent, directory))
              await (suggested
                ? this.reportIfIdle(directory, scan, suggested)
                : this.consider(staging.parent, directory, scan));
            moveTo(beyond);
          }
          moveTo(key);
        }
        more = page.more;
        moveTo(root.key + this.skipAhead(stop.after.slice(root.key.length)));
      }
    } catch (error) {
      const place = error instanceof OutOfTime && checkpointToSave(work.tally, began, stop);
      if (place) {
        // Saving takes the lease, which must be unchanged since it was read. Another job may have used it, so it is
        // read again.
        await work.lookAgain().catch(() => {});
        await work.saveCheckpoint(place);
      }
      throw error;
    } finally {
      if (work.tally.countOf("objects") > 0) for (const place of root.places) await warnOfVersions(work, place);
    }
  }

  /**
   * Where the listing can jump to. Staging names start with `.` or `_`, so most of a large partition need not be
   * listed.
   */
  private skipAhead(key: string): string {
    const hidden = firstHiddenFolder(this.layout, key);
    if (hidden) return past(hidden.path);
    const { kind, path } = this.layout.classify(key);
    if (kind !== "partition") return key;
    const first = key.charAt(path.length);
    // Keys are listed in order, and `.` sorts before `_`. So a name after `_` ends the search in this partition, and a
    // name between the two jumps to `_`.
    return first > "_" ? past(path) : first > "." ? `${path}_` : key;
  }

  /** Whether engines stage in this parent: a folder of the layout's, or a partition's custom location. */
  private async isStagedIn(parent: string, directory: Prefix): Promise<boolean> {
    if (isInLayout(this.layout, parent)) return true;
    const { uri } = this.layout.root.child(parent);
    return [...(await this.registered()).overlapping(directory)].some((found) => found.directory?.uri === uri);
  }

  private async reportIfIdle(directory: Prefix, scan: Scan, suggested: string): Promise<void> {
    const { run, tally } = this.work;
    const idleBefore = run.aws.now() - run.settings.stagingMaxIdleMs;
    if (await measureIfIdle(run.aws, directory, { idleBefore, scan }))
      tally.note("kept", directory.uri, why.unknownStagingName(suggested));
  }

  private async consider(parent: string, directory: Prefix, scan: Scan): Promise<void> {
    const { work, layout } = this;
    const { run, tally } = work;
    const { scanned } = scan;
    const look = async (): Promise<SweepCandidate> => {
      const { stagingMaxIdleMs } = run.settings;
      const idleBefore = run.aws.now() - stagingMaxIdleMs;
      const rule = `STAGING_MAX_IDLE=${describeDuration(stagingMaxIdleMs)}`;
      const staging = { kind: "staging" as const, directory, idleBefore, rule };
      // `look` may run twice. The second check must start where the first did, or it would miss new writes.
      scan.scanned = scanned;
      const idle = await measureIfIdle(run.aws, directory, { idleBefore, scan });
      if (!idle) return { ...staging, subjects: [], isIdle: known(false), partitionInside: NOT_READ };
      const around = [...(await this.registered()).overlapping(directory)];
      const home = layout.classify(parent);
      const owners = [...around.map(({ values }) => values), home.kind === "partition" ? home.values : undefined];
      // A folder above the partitions has only some of their values. An empty list of values makes every hold with a
      // filter cover the directory.
      if (layout.isAbovePartitions(parent)) owners.push([]);
      const inside = around.find((found) => found.directory && directory.contains(found.directory));
      return {
        ...staging,
        isIdle: known(true),
        since: idle.lastWrite + stagingMaxIdleMs,
        measured: idle.size,
        subjects: owners.map((values) => ({ table: this.table, values, location: directory.uri })),
        partitionInside: known(inside?.directory?.uri),
      };
    };
    try {
      // The lease is read again: the listing may have taken minutes, and what other jobs did meanwhile does not matter
      // here.
      const outcome = await sweepIfAbandoned(work, look, () => work.lookAgain());
      if (!outcome) return;
      if (typeof outcome === "string" || outcome.verdict === "inUse") return tally.count("inUse");
      noteObjection(work, directory, outcome);
      // Staging is looked for once a day. Ending as skipped lets the next timer run try again.
      if (outcome.verdict === "wait") tally.end("skipped", outcome.reason);
    } catch (error) {
      if (!(error instanceof AwsError)) throw error;
      work.tally.fail(error);
      tally.note("kept", directory.uri, error.reason);
    }
  }
}
