/**
 * Explains, once a table's listing is done, why nothing was added: no folder fits the layout, or none matches the
 * filter.
 */

import { DAY } from "../../core/duration.js";
import type { Reason } from "../../core/reason.js";
import type { Tally } from "../../core/tally.js";
import type { Work } from "../../runner/work.js";
import type { Layout, Placement, Wanted } from "../../table/layout.js";
import { moreTelling, type Stray, whyMisspelled, whyNothingFits } from "../../table/misfits.js";
import type { Table } from "../../table/table.js";
import { why } from "./reasons.js";

export class Findings {
  /**
   * Set if a folder was not added because a partition with other values is registered at it. The first case is kept.
   */
  taken?: Reason;
  /** Of the paths that fit no partition, the path that best shows what is wrong. */
  private stray?: Stray;
  private sawPartition = false;
  private sawWanted = false;

  constructor(
    private readonly layout: Layout,
    private readonly wanted: Wanted,
    /** Whether this invocation sees the listing from its start. If not, finding nothing proves nothing. */
    private readonly isWhole: boolean,
  ) {}

  see(range: Placement[], isRegistered: (path: string) => boolean): void {
    for (const placed of range) {
      if (placed.kind === "stray" && isRegistered(placed.path)) this.sawPartition = true;
      else if (placed.kind === "stray") this.stray = moreTelling(this.stray, placed);
      this.sawWanted ||= placed.kind === "partition";
      this.sawPartition ||= this.sawWanted || placed.kind === "unwanted";
    }
  }

  /** `expectsDirectory` is false for a run that was asked to drop the partitions that it names. */
  warnings(expectsDirectory: boolean): Reason[] {
    const isUnmet = this.isWhole && this.wanted.length > 0 && !this.sawWanted && expectsDirectory;
    const noMatch = isUnmet ? why.noMatchingDirectory(whyMisspelled(this.layout, this.wanted)) : undefined;
    return [this.misfit(), noMatch].filter((reason) => reason !== undefined);
  }

  /** Why a run that adds left no matching partition in the catalog. */
  whyNoneAdded(tally: Tally): Reason {
    const keptOut = tally.firstReason("notReady") ?? tally.firstReason("stayedExpired");
    if (keptOut) return keptOut;
    return this.taken ?? this.misfit() ?? whyMisspelled(this.layout, this.wanted) ?? why.nothingWritten();
  }

  /** Why a table has no partition although it has had folders for some time. A first load may still be under way. */
  whyNothingRegistered(table: Table, { run, tally }: Work, partitions: number): Reason | undefined {
    if (partitions > 0 || run.aws.now() - (table.createdAt ?? 0) < DAY) return undefined;
    // Folders that only wait for their quiet time become ready by themselves.
    const notReady = tally.countOf("notReady") > 1 ? tally.firstReason("notReady") : undefined;
    if (notReady && !["spanNotOver", "notQuietYet"].includes(notReady.code)) return notReady;
    return this.stray && this.misfit();
  }

  /**
   * Why no folder fits the table's layout. Undefined if a folder fits, or if this listing cannot show that none does.
   */
  private misfit(): Reason | undefined {
    const { layout, wanted } = this;
    if (!this.isWhole || this.sawPartition) return undefined;
    // A bucket that the filter rules out is not listed, and may be full of partitions.
    if (layout.root.scopes.some((scope) => layout.classify(scope, wanted).kind === "unwanted")) return undefined;
    return whyNothingFits(layout, this.stray);
  }
}
