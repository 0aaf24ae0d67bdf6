import * as z from "zod/mini";
import { compareKeys, detached } from "../core/key-order.js";
import type { Reason } from "../core/reason.js";
import type { Stage } from "../drop-records/labels.js";
import { recordIds } from "../drop-records/record.js";
import { positionAfter } from "../listing/steps.js";
import type { Registered } from "../partitions/registered.js";
import type { Layout, PartitionDirectory, Placement } from "../table/layout.js";

/**
 * A pass is one complete listing of a table by discovery, which may take several invocations. Folders are added as they
 * are found, but partitions are dropped only at the end. This checkpoint says how far a pass has come.
 */
export const passSchema = z.lazy(() =>
  z.object({
    /** A digest of the layout. If the layout changes, the pass starts again. */
    layout: z.string(),
    /** Everything up to this position has been listed and applied. */
    after: z.string(),
    /** Whether the listing has reached the end of the table. */
    listed: z.boolean(),
    /** Whether the listing has found anything at all under the table's root. */
    sawKeys: z.boolean(),
    /** How many partitions the table had when the pass began, for the mass-drop guard. */
    total: z.number(),
    /** The registered directories that the listing has gone past without finding. */
    missing: z.array(z.string()),
    /** The ids of the drop records whose directories the listing has not found so far. */
    unmet: z.array(z.string()),
  }),
);

export type PassCheckpoint = z.infer<typeof passSchema>;

/** What discovery must do about one range, which is a run of consecutive entries of the listing. */
export interface RangePlan {
  strays: { path: string; reason: Reason }[];
  /** New directories, which are neither registered nor expired. */
  fresh: PartitionDirectory[];
  /** Directories that have a drop record. `id` and `stage` are those of the record. */
  expired: { directory: PartitionDirectory; id: string; stage: Stage }[];
  /** Directories whose partition is registered somewhere else. */
  duplicateDirectories: PartitionDirectory[];
  /** Directories that are not added, because a partition with quite other values is registered at them. */
  taken: { directory: PartitionDirectory; by: string[] }[];
}

/** Compares a listing with the catalog and the drop records. It reads and writes nothing. */
export class Pass {
  /** By index in `registered`: 1 once this invocation's listing has found the partition's directory. */
  private readonly seen: Uint8Array;
  private readonly unmet: Set<string>;
  private customPaths?: Map<string | undefined, number>;
  private after: string;
  listed: boolean;
  sawKeys: boolean;

  constructor(
    private readonly layout: Layout,
    readonly registered: Registered,
    private readonly records: Map<string, Stage>,
    private readonly earlier: PassCheckpoint | undefined,
  ) {
    this.seen = new Uint8Array(registered.size);
    this.after = earlier?.after ?? "";
    this.listed = earlier?.listed ?? false;
    this.sawKeys = earlier?.sawKeys ?? false;
    // Discovery removes ("retires") such a drop record once the directory of the record is gone.
    const retirable = (id: string): boolean => ["kept", "awaitingPurge"].includes(records.get(id) ?? "");
    this.unmet = new Set((earlier?.unmet ?? [...records.keys()]).filter(retirable));
  }

  get total(): number {
    return this.earlier?.total ?? this.seen.length;
  }

  /** Whether a range has an unregistered directory. Only then does its plan depend on the drop records. */
  hasUnregistered(range: Placement[]): boolean {
    return range.some((placed) => placed.kind === "partition" && this.registeredAt(placed).length === 0);
  }

  private registeredAt({ identity, path }: PartitionDirectory): number[] {
    return this.registered.indexesOf(identity).filter((index) => this.registered.pathOf(index) === path);
  }

  /** Whether a folder or a file is already the location of some partition, and so is neither new nor a stray. */
  isTaken(path: string): boolean {
    // A file can be the location of the partition whose folder would have its name.
    const asFolder = path.endsWith("/") ? undefined : this.layout.classify(`${path}/`);
    return (
      this.takerOf(path) !== undefined || (asFolder?.kind === "partition" && this.registeredAt(asFolder).length > 0)
    );
  }

  /** The index of the partition that has this path as its custom location. */
  private takerOf(path: string): number | undefined {
    this.customPaths ??= new Map(this.custom().map((index) => [this.registered.pathOf(index), index]));
    return this.customPaths.get(path.endsWith("/") ? path : `${path}/`);
  }

  plan(range: Iterable<Placement>): RangePlan {
    const plan: RangePlan = { strays: [], fresh: [], expired: [], duplicateDirectories: [], taken: [] };
    for (const placed of range) {
      this.sawKeys = true;
      if (placed.kind === "stray" && !this.isTaken(placed.path)) plan.strays.push(placed);
      if (placed.kind !== "partition") continue;
      const ids = this.records.size > 0 ? recordIds(placed, this.layout.root.child(placed.path)) : [];
      for (const each of ids) this.unmet.delete(each);
      const id = ids.find((each) => this.records.has(each)) ?? "";
      const same = this.registered.indexesOf(placed.identity);
      const here = this.registeredAt(placed);
      const stage = this.records.get(id);
      for (const index of here) this.seen[index] = 1;
      if (here.length > 0) continue;
      const taker = this.takerOf(placed.path);
      if (taker !== undefined) {
        const { values } = this.registered.at(taker);
        // `[2026-09-01]` at `sold=2026-09` is only a longer spelling. Any other values hide the folder's own values
        // from queries.
        const isSpelledOut = placed.spelled.every((text, at) => values[at]?.startsWith(text));
        if (!isSpelledOut && same.length === 0 && !stage) plan.taken.push({ directory: placed, by: values });
      } else if (stage) plan.expired.push({ directory: placed, id, stage });
      else (same.length > 0 ? plan.duplicateDirectories : plan.fresh).push(placed);
    }
    return plan;
  }

  /** Called once a range's plan has been applied. */
  advancePast(range: Placement[]): void {
    const last = range.at(-1);
    if (last) this.after = detached(positionAfter(last));
  }

  /** False if the listing found the partition's directory, or if this run added the partition. */
  mayBeGone(index: number): boolean {
    return this.seen[index] === 0;
  }

  wasAdded(index: number): boolean {
    return index >= this.seen.length;
  }

  /** The partitions with a custom location, which no listing of the table can show. */
  custom(): number[] {
    return [...this.seen.keys()].filter((index) => this.mayBeGone(index) && !this.registered.isAtHome(index));
  }

  /** The partitions that an earlier template left behind, such as one at a folder above the real partitions. */
  leftOver(): number[] {
    return [...this.seen.keys()].filter((index) => this.mayBeGone(index) && this.registered.isLeftOver(index));
  }

  /** The partitions at their usual location whose directories the pass has gone past without finding. */
  missing(): number[] {
    const [start, before] = [this.earlier?.after ?? "", new Set(this.earlier?.missing)];
    const indexes: number[] = [];
    for (let index = 0; index < this.seen.length; index++) {
      const path = this.registered.pathOf(index);
      if (!this.mayBeGone(index) || !path) continue;
      // `seen` covers only this invocation. For a path that an earlier invocation passed, the checkpoint decides.
      const isEarlier = this.earlier?.listed || compareKeys(path, start) <= 0;
      const isPassed = isEarlier ? before.has(path) : this.listed || compareKeys(path, this.after) <= 0;
      if (isPassed && this.registered.isAtHome(index)) indexes.push(index);
    }
    return indexes;
  }

  unmetRecords(): string[] {
    return [...this.unmet];
  }

  /** Undefined if the pass has got no further than its earlier checkpoint. */
  checkpoint(layout: string, wanted: (index: number) => boolean): PassCheckpoint | undefined {
    const { after, listed, sawKeys, total, earlier } = this;
    if (after === (earlier?.after ?? "") && listed === (earlier?.listed ?? false)) return undefined;
    const missing = this.missing()
      .filter(wanted)
      .map((index) => this.registered.pathOf(index) ?? "");
    return { layout, after, listed, sawKeys, total, missing, unmet: this.unmetRecords() };
  }
}
