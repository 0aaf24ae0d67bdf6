import { FEW_DROPS, whyDropsRefused } from "../../assess/assess.js";
import { expiresAt } from "../../assess/expiry.js";
import { Pass, type PassCheckpoint } from "../../assess/pass.js";
import { why as whyNot } from "../../assess/reasons.js";
import type { Rules } from "../../assess/rules.js";
import { once } from "../../core/concurrency.js";
import { digest } from "../../core/digest.js";
import type { Reason } from "../../core/reason.js";
import type { Stage } from "../../drop-records/labels.js";
import { DropRecords } from "../../drop-records/store.js";
import { DirectoryListing } from "../../listing/directory-listing.js";
import { A_LONG_WEEKEND } from "../../runner/table-memory.js";
import type { TableWork } from "../../runner/table-work.js";
import { withoutHeld } from "../../runner/table-work.js";
import type { Layout, Wanted } from "../../table/layout.js";
import { whyAbovePartitions } from "../../table/misfits.js";
import { isWanted, type PartitionFilter, readFilter } from "../../table/partition-filter.js";
import type { Mode } from "../../table/properties.js";
import type { Table } from "../../table/table.js";
import { layoutOf } from "../../table/table.js";
import { addFresh, reconsiderExpired, settleDuplicates, withoutPurged } from "./adding.js";
import { dropPartitions, emptyOnes, retireRecords } from "./dropping.js";
import { Findings } from "./findings.js";
import { noteNewest } from "./newest.js";
import { countReady, ENDS_BY_ITSELF } from "./ready.js";
import { why } from "./reasons.js";
import { followColumns } from "./repair.js";

export interface DiscoverRequest {
  /** True if the caller named one table. False for a run over many tables, such as the timer's. */
  named: boolean;
  partition?: PartitionFilter;
  mode?: Mode;
  force?: boolean;
  /** The run fails unless a matching partition is in the catalog afterwards, and is ready to be read. */
  require?: boolean;
  /** Whether the caller asked for a dry run. The settings can make a run dry too. */
  dryRun?: boolean;
}

/** How many leftover partitions get a warning. Each warning contains a command, so a report has room for only a few. */
const MOST_NAMED = 5;

export function modeOf({ table, isOptedIn }: Rules, { mode }: DiscoverRequest): Mode {
  return mode ?? table?.properties.mode ?? (isOptedIn ? "SYNC" : "ADD");
}

/**
 * Makes one table's partitions match its directories. Partitions are added as the listing goes, and dropped only at its
 * end.
 */
export class TableDiscovery {
  private readonly layout: Layout;
  private readonly wanted: Wanted;
  private readonly mode: Mode;
  private readonly findings: Findings;
  /** The identities of the partitions that this run tried to add, and that Glue refused. */
  private readonly refused = new Set<string>();
  private dropped = 0;
  /** Partitions whose directory is gone, but that have another directory to move to. */
  private readonly rehomed = new Set<number>();
  private readonly stages = new Map<string, Stage>();

  constructor(
    private readonly work: TableWork<PassCheckpoint>,
    private readonly table: Table,
    private readonly request: DiscoverRequest,
  ) {
    this.layout = layoutOf(table);
    this.wanted = readFilter(table, request.partition);
    this.mode = modeOf(work.rules, request);
    this.findings = new Findings(this.layout, this.wanted, !work.checkpoint);
  }

  async run(): Promise<void> {
    const { work, table, layout } = this;
    const signature = digest(layout.signature, this.mode);
    const earlier = work.checkpoint?.layout === signature ? work.checkpoint : undefined;
    const listing = earlier?.listed
      ? undefined
      : new DirectoryListing(work.run.aws, layout, this.wanted, earlier?.after ?? "", work.memory.look);
    let pass: Pass | undefined;
    const steps = async (): Promise<void> => {
      pass = await this.beginPass(earlier);
      if (listing) await this.followListing(pass, listing);
      const refusal = this.mode === "ADD" ? undefined : await this.drop(pass);
      this.warnOfLeftAbove(pass);
      if (this.wanted.length === 0) await retireRecords(work, table, pass.unmetRecords());
      if (table.properties.followsColumns && !this.request.named) await followColumns(work, table, pass.registered);
      await noteNewest(work, table, pass.registered, () => (this.wanted.length === 0 ? pass?.missing() : undefined));
      if (this.request.named) await this.answerCaller(pass);
      // The refusal is recorded last, so that a pipeline whose partitions were registered ahead of their data is told
      // "not yet".
      if (refusal) work.tally.end("refused", refusal);
    };
    await work
      .resumably(steps, () => pass?.checkpoint(signature, (index) => this.mayDrop(pass as Pass, index)))
      .finally(() => listing?.close());
  }

  private async beginPass(earlier: PassCheckpoint | undefined): Promise<Pass> {
    const registered = await this.work.readRegistered(this.layout);
    if (!this.work.memory.hadNoRecords) await this.readRecords();
    return new Pass(this.layout, registered, this.stages, earlier);
  }

  /**
   * Drop records are listed after the partitions. A record is written before its drop, so no expired partition is
   * missed by both.
   */
  private readonly readRecords = once(async (): Promise<void> => {
    const { run, memory } = this.work;
    const records = new DropRecords(run.settings.state, this.table);
    const odd: string[] = [];
    for (const { id, stage } of await this.work.listRecords()) {
      this.stages.set(id, stage);
      if (stage === "unknown") odd.push(id);
    }
    memory.noteRecords(this.stages.size);
    await records.readAll(run.aws, odd);
  });

  private async followListing(pass: Pass, listing: DirectoryListing): Promise<void> {
    const { work, table, layout } = this;
    const stillThere = withoutPurged(work, table);
    for await (const range of listing.ranges()) {
      if (pass.hasUnregistered(range)) await this.readRecords();
      const plan = pass.plan(range);
      for (const { path, reason } of plan.strays) work.tally.note("strays", layout.root.uriOf(path), reason);
      for (const { directory, by } of plan.taken) {
        const reason = whyNot.folderTaken({ named: directory.values, by });
        work.tally.note("duplicates", layout.root.uriOf(directory.path), reason);
        this.findings.taken ??= reason;
      }
      this.findings.see(range, (path) => pass.isTaken(path));
      if (this.mode !== "DROP") {
        for (const identity of await addFresh(work, table, pass.registered, await stillThere(plan.fresh)))
          this.refused.add(identity);
        await reconsiderExpired(work, table, pass.registered, plan.expired, this.wanted.length > 0);
      }
      for (const index of await settleDuplicates(work, table, pass, plan.duplicateDirectories, this.request.named))
        this.rehomed.add(index);
      pass.advancePast(range);
      if (!listing.isFinished) work.run.deadline.stopIfNear();
    }
    pass.listed = true;
    if (!work.checkpoint && this.wanted.length === 0) {
      // Landmarks are paths at which the next listing is divided. They save requests, but are slower than guessing
      // where to divide. So they are kept only for a table with more drop records than partitions.
      const { lists, landmarks } = listing.look;
      work.memory.look = { lists, landmarks: this.stages.size > pass.registered.size ? landmarks : undefined };
    }
    work.memory.partitions = pass.registered.size;
    work.memory.usesOthersFolders = pass.custom().some((index) => pass.registered.isAtOthersFolder(index));
    for (const warning of this.findings.warnings(!this.asksToDropRegistered(pass))) work.tally.warn(warning);
    const partitions = pass.registered.size + this.stages.size;
    const idle = this.wanted.length === 0 && this.findings.whyNothingRegistered(table, work, partitions);
    if (idle) work.memory.noteConcern(why.nothingRegistered(idle));
  }

  private asksToDropRegistered(pass: Pass): boolean {
    if (this.mode !== "DROP") return false;
    for (let index = 0; index < pass.registered.size; index++) if (this.isWanted(pass, index)) return true;
    return false;
  }

  private isWanted({ registered }: Pass, index: number): boolean {
    return this.wanted.length === 0 || isWanted(this.table, this.wanted, registered.at(index).values);
  }

  private mayDrop(pass: Pass, index: number): boolean {
    return !this.rehomed.has(index) && this.isWanted(pass, index);
  }

  /**
   * Counts the matching partitions, and enforces `require`. It goes by what this run read and wrote: reading Glue again
   * would double the cost, and might not show the run's own writes yet.
   */
  private async answerCaller(pass: Pass): Promise<void> {
    const { work, table, request, mode } = this;
    const { registered } = pass;
    const matching: number[] = [];
    for (let index = 0; index < registered.size; index++) if (this.isWanted(pass, index)) matching.push(index);
    const count = matching.length - this.refused.size - this.dropped;
    work.tally.count("registered", count);
    if (!request.require && (this.wanted.length === 0 || mode === "DROP")) return;

    // If only the settings make this a dry run, the pipeline does not know that. It must not be told that these were
    // added.
    const notReallyAdded = new Set(
      work.run.dryRun && !request.dryRun ? matching.filter((index) => pass.wasAdded(index)) : [],
    );
    const missing = new Set(pass.missing());
    const isThere = (index: number): boolean =>
      !notReallyAdded.has(index) && !missing.has(index) && !this.refused.has(registered.at(index).identity);
    const unready = await countReady(work, table, registered, matching.filter(isThere));
    if (!request.require || work.tally.countOf("ready") > 0) return;
    const isRegistered = count > notReallyAdded.size;
    const cause =
      notReallyAdded.size > 0
        ? why.addedOnTrial()
        : isRegistered
          ? (unready ?? whyNot.noOutput())
          : this.whyNoneAdded();
    const failure = isRegistered ? why.noneReady(cause) : why.noneRegistered(cause);
    if (ENDS_BY_ITSELF.includes(cause.code)) work.tally.endNotYet(failure);
    else work.tally.end("failed", failure);
  }

  private whyNoneAdded(): Reason {
    return this.mode === "DROP" ? why.dropModeAddsNothing() : this.findings.whyNoneAdded(this.work.tally);
  }

  /**
   * Whether to drop a partition that an earlier template left above the real partitions. Such a partition has files
   * under it, so it is dropped only by the command in its warning: force, the mode DROP, and a value for every key.
   */
  private get dropsLeftAbove(): boolean {
    const { force, mode } = this.request;
    return force === true && mode === "DROP" && this.table.keys.every((_, at) => this.wanted[at] !== undefined);
  }

  private warnOfLeftAbove(pass: Pass): void {
    if (this.dropsLeftAbove) return;
    const { registered } = pass;
    const above = pass
      .leftOver()
      .filter(
        (index) => this.isWanted(pass, index) && (registered.isMisread(index) || registered.containsOthers(index)),
      );
    for (const { values, location } of above.slice(0, MOST_NAMED).map((index) => registered.at(index)))
      this.work.tally.warn(whyAbovePartitions(this.table, values, location));
  }

  /** Returns why a guard refuses the drops, if it does. */
  private async drop(pass: Pass): Promise<Reason | undefined> {
    const { work, table, request } = this;
    const { registered } = pass;
    // A partition with a custom location could not be discovered again, so only a named run may drop it.
    const custom = request.named ? pass.custom().filter((index) => this.mayDrop(pass, index)) : [];
    const above = this.dropsLeftAbove ? pass.leftOver().filter((index) => this.mayDrop(pass, index)) : [];
    const candidates = new Set([
      ...pass.missing().filter((index) => this.mayDrop(pass, index)),
      ...(await emptyOnes(work, registered, custom)),
      ...above,
    ]);
    if (candidates.size === 0) return undefined;
    const drops = await withoutHeld(work, table, registered, [...candidates]);
    if (drops.length === 0) return undefined;
    const refusal = whyDropsRefused(table, { drops: drops.length, total: pass.total, sawKeys: pass.sawKeys }, request);
    if (refusal) return refusal;
    this.dropped += await dropPartitions(work, table, registered, drops, above);
    const { retention } = table.properties;
    // Files that vanish before their retention period ends suggest that something else is deleting them.
    const isYoung = (index: number): boolean =>
      (retention ? (expiresAt(retention, registered.at(index)) ?? 0) : 0) > work.run.aws.now();
    const young = request.named ? 0 : Math.min(drops.filter(isYoung).length, work.tally.countOf("dropped"));
    if (young > FEW_DROPS) work.concern(why.vanishedEarly({ table, count: young }), A_LONG_WEEKEND);
    return undefined;
  }
}
