/**
 * The life of an expired partition. Its drop record is in one of four states, and this is the only code that writes or
 * removes one. Every write is on condition of the ETag that was read, so of two jobs that race, only the winner acts.
 * The diagram shows the main paths, and `TRANSITIONS` lists them all.
 *
 *               ┌─ cancel ─▶ kept ─ schedule ─┐
 *    drop ─▶ scheduled ◀──────────────────────┘
 *               │  ▲ rollBack
 *         begin ▼  │
 *             purging ─ finish ─▶ receipt          any ─ revive ─▶ reviving ─ retire ─▶ gone
 */

import type { Aws } from "../aws/aws.js";
import { deleteListed } from "../aws/deletion.js";
import { deleteObject, swapObject } from "../aws/objects.js";
import { plus } from "../core/amounts.js";
import { MINUTE } from "../core/duration.js";
import type { Size } from "../core/report.js";
import type { Inventory } from "./inventory.js";
import type { Label } from "./labels.js";
import { encodeWithLabel, labelFor } from "./labels.js";
import { saveReceipts } from "./receipt.js";
import type { State } from "./record.js";
import { type DropRecord, locationOf, recordId } from "./record.js";
import type { DropRecords, VersionedRecord } from "./store.js";

export type NewRecord = Omit<DropRecord, "writeId">;
type ScheduledPurge = NonNullable<DropRecord["purge"]>;

const TRANSITIONS = {
  /**
   * A partition expires or is erased. An expiry replaces an existing record only if Glue still shows the partition. An
   * erasure also replaces the record of a partition that has already been dropped.
   */
  drop: { from: ["none", "scheduled", "kept"], to: ["scheduled", "kept"] },
  /** Something has registered an erased partition again, and it is about to be dropped again. */
  dropAgain: { from: ["scheduled", "purging"], to: ["same"] },
  /** The owner no longer asks for the purge, or the data turned out to be in use. */
  cancel: { from: ["scheduled", "purging"], to: ["kept"] },
  /** The owner asked for kept data to be purged after all. */
  schedule: { from: ["kept"], to: ["scheduled"] },
  /** Written before each attempt's first deletion. From here on, no event brings the partition back. */
  begin: { from: ["scheduled", "purging"], to: ["purging"] },
  /** An attempt ended with part of the data gone, and says how much. */
  interrupt: { from: ["purging"], to: ["purging"] },
  /** Every request was refused, and a listing showed that nothing was deleted. */
  rollBack: { from: ["purging"], to: ["scheduled"] },
  /** The data is gone, and a receipt takes the record's place. */
  finish: { from: ["purging"], to: ["none"] },
  /** A restore or a new write. Written before the partition is registered, so that no purge can then begin. */
  revive: { from: ["scheduled", "kept", "purging"], to: ["reviving"] },
  /** The partition is back in the catalog, or its directory or its table is gone. The data is not touched. */
  retire: { from: ["scheduled", "kept", "reviving", "purging"], to: ["none"] },
  /** Since the drop, it has turned out that the partition's values may not show the age of its data, so the purge waits until the files are past the period too. */
  postpone: { from: ["scheduled"], to: ["scheduled"] },
  /** The state stays the same, but the record's label was wrong or has changed. */
  relabel: { from: ["scheduled", "kept", "reviving", "purging"], to: ["same"] },
} as const;

type Transition = keyof typeof TRANSITIONS;

export function stateOf({ state, purge }: Pick<DropRecord, "state" | "purge">): State {
  if (state === "dropped") return purge ? "scheduled" : "kept";
  return state === "purging" ? "purging" : "reviving";
}

/** Whether the partition is out of the catalog, and neither a purge nor a return has begun. */
export function isAtRest(record: DropRecord): boolean {
  return record.state === "dropped";
}

export function labelOf(record: DropRecord): Label {
  return labelFor(stateOf(record), record);
}

export function encodeRecord(record: DropRecord): string {
  return encodeWithLabel(stateOf(record), record);
}

/**
 * Longer than an invocation can last. After this time, no request of the invocation that wrote a record is on its way.
 */
const IN_FLIGHT_FOR = 20 * MINUTE;

/** Whether a deletion that an earlier attempt sent may still reach S3. */
export function mayBeInFlight({ record, modified }: VersionedRecord, now: number): boolean {
  return record.state === "purging" && now - modified < IN_FLIGHT_FOR;
}

function check(transition: Transition, before: NewRecord | undefined, after: NewRecord | undefined): void {
  const { from, to }: { from: readonly string[]; to: readonly string[] } = TRANSITIONS[transition];
  const [was, is] = [before ? stateOf(before) : "none", after ? stateOf(after) : "none"];
  if (from.includes(was) && (to.includes(is) || (to.includes("same") && was === is))) return;
  throw new Error(`A drop record cannot go from ${was} to ${is} by ${transition}.`);
}

/** The record after a transition; undefined if another job changed the record first. */
type Moved = Promise<VersionedRecord | undefined>;

/** The transitions of one table's records. */
export class Lifecycle {
  constructor(
    private readonly aws: Aws,
    private readonly records: DropRecords,
  ) {}

  drop(record: NewRecord, replaces?: VersionedRecord): Moved {
    return this.write("drop", replaces, record);
  }

  dropAgain(record: NewRecord, replaces?: VersionedRecord): Moved {
    return this.write("dropAgain", replaces, record);
  }

  /**
   * `kept` says why the data stays. If the purge had begun, `lost` is added to the record's `deleted`. A restore then
   * knows that the missing files were purged, not overwritten.
   */
  cancel(stored: VersionedRecord, kept: string, lost?: Size): Moved {
    const { state, deleted } = stored.record;
    const change = { purge: undefined, kept, deleted: state === "purging" ? plus(deleted, lost) : deleted };
    return this.move("cancel", stored, { state: "dropped", ...change });
  }

  schedule(stored: VersionedRecord, purge: ScheduledPurge, inventory: Inventory): Moved {
    return this.move("schedule", stored, { purge, kept: undefined, ...inventory.toStored() });
  }

  /** Stores `present`, the objects that are about to be deleted. A resumed purge goes by that inventory. */
  begin(stored: VersionedRecord, present: Inventory): Moved {
    // `plus` copies only the counts. `isAll` is left out, because this attempt may delete more and then die.
    const deleted = stored.record.deleted && plus(stored.record.deleted);
    return this.move("begin", stored, { state: "purging", deleted, ...present.toStored() });
  }

  interrupt(stored: VersionedRecord, size: Size, isAll: boolean): Moved {
    return this.move("interrupt", stored, { deleted: { ...plus(stored.record.deleted, size), isAll } });
  }

  /** `inventory` is the inventory from before the purge began. */
  rollBack(stored: VersionedRecord, inventory: Inventory): Moved {
    const purge = stored.record.purge && { ...stored.record.purge, recheck: true };
    return this.move("rollBack", stored, { state: "dropped", purge, ...inventory.toStored() });
  }

  /**
   * Replaces records by receipts. All receipts are written before any record is removed, so no receipt is lost if the
   * run dies here. The next run then finishes those purges again.
   */
  async finish(purged: { stored: VersionedRecord; size: Size }[]): Promise<void> {
    const { aws, records } = this;
    const { state, folder } = records;
    if (!state || !folder) throw new Error("Drop records need a state location.");
    const finished = purged.map(({ stored: { id, record }, size }) => {
      check("finish", record, undefined);
      const { table, partition, rule, droppedAt } = record;
      const place = { table, values: partition.values, location: locationOf(record) };
      return { id, ...place, rule, ...plus(record.deleted, size), droppedAt, purgedAt: aws.now() };
    });
    await saveReceipts(aws, state, records.table, finished);
    const objects = purged.map(({ stored: { id, etag } }) => ({ key: records.addressOf(id).key, etag }));
    await deleteListed(aws, folder, objects);
  }

  revive(stored: VersionedRecord): Moved {
    const noData = { objects: undefined, fingerprints: undefined, purge: undefined };
    return this.move("revive", stored, { state: "revived", ...noData });
  }

  retire({ id, etag, record }: VersionedRecord): Promise<void> {
    check("retire", record, undefined);
    return deleteObject(this.aws, this.records.addressOf(id), etag);
  }

  postpone(stored: VersionedRecord, lastWrite: number, periodMs?: number): Moved {
    return this.move("postpone", stored, {
      purge: stored.record.purge && { ...stored.record.purge, lastWrite, periodMs, recheck: true },
    });
  }

  relabel(stored: VersionedRecord, listed: boolean): Moved {
    const purge = stored.record.purge && { ...stored.record.purge, recheck: true };
    return this.move("relabel", stored, { listed, purge });
  }

  private move(transition: Transition, stored: VersionedRecord, change: Partial<DropRecord>): Moved {
    return this.write(transition, stored, { ...stored.record, ...change });
  }

  private async write(transition: Transition, before: VersionedRecord | undefined, after: NewRecord): Moved {
    check(transition, before?.record, after);
    const id = recordId(after.identity, after.partition.descriptor.Location);
    const record = { ...after, writeId: this.aws.clock.uuid() };
    const swap = await swapObject(this.aws, this.records.addressOf(id), encodeRecord(record), before?.etag);
    return swap.won ? { id, etag: swap.etag, modified: this.aws.now(), record } : undefined;
  }
}
