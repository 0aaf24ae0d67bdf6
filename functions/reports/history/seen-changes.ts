/**
 * The expiries and purges that a table's history already has, in a few bytes each. The same change can be in the
 * journal, in a drop record and in a receipt, and must be shown once.
 */

import { valuesKey } from "../../aws/partitions.js";
import { SECOND } from "../../core/duration.js";
import { countdown } from "../../drop-records/receipt.js";
import { recordId } from "../../drop-records/record.js";
import type { ListedRecord } from "../../drop-records/record-listing.js";

interface PastDrop {
  values?: string[];
  location?: string;
  droppedAt?: number;
}

type Action = "expired" | "purged";

export class SeenChanges {
  private readonly changes = new FingerprintMap();
  private readonly lastExpirySecond = new FingerprintMap();

  /**
   * Notes a change, and returns false if the change has been seen before. `named` is its action, and `at` is when it
   * was recorded. Any action but an expiry, an erasure or a purge always counts as new.
   */
  add(named: string, { values, location, droppedAt }: PastDrop, at: number): boolean {
    const action = named === "erased" ? "expired" : named;
    if (droppedAt === undefined || (action !== "expired" && action !== "purged")) return true;
    // For values such as `01` on an integer key, this differs from the record's real id. The record is then fetched
    // needlessly, which does no harm.
    const id = recordId(valuesKey(values), location);
    if (action === "expired") this.lastExpirySecond.raise(leadingBits(id), Math.floor(at / SECOND));
    return this.changes.raise(fingerprintOfChange(action, countdown(droppedAt), id), 1);
  }

  /**
   * Whether this action has been seen for the purge that a receipt's name identifies. The name of a shared receipt,
   * which has several purges, gives false.
   */
  has(action: Action, receiptName: string): boolean {
    const [, drop, id] = /^(\d{10})-([0-9a-f]{32})\.json$/.exec(receiptName) ?? [];
    return drop !== undefined && id !== undefined && this.changes.get(fingerprintOfChange(action, drop, id)) > 0;
  }

  /** Whether the record's expiry has been seen, so that the record need not be fetched. */
  covers({ id, modified }: ListedRecord): boolean {
    const second = this.lastExpirySecond.get(leadingBits(id));
    return second > 0 && modified <= second * SECOND;
  }
}

/**
 * An id is already a hash, so its first 64 bits are enough. With a million ids, the chance that any two share those
 * bits is about one in thirty million.
 */
function leadingBits(id: string): bigint {
  return BigInt(`0x${id.slice(0, 16)}`);
}

function fingerprintOfChange(action: Action, dropCountdown: string, id: string): bigint {
  // A damaged entry's time can be so large that its countdown is no number.
  const drop = BigInt(Math.max(0, Number(dropCountdown) || 0));
  return leadingBits(id) ^ (2n * drop + (action === "purged" ? 1n : 0n));
}

/** A hash table from 64 bits to a positive number of 32 bits. A `Map` would take several times the memory. */
class FingerprintMap {
  private keys = new BigUint64Array(64);
  /** Zero marks a free slot. */
  private values = new Uint32Array(64);
  private size = 0;

  /** Zero if the key is absent. */
  get(key: bigint): number {
    return this.values[this.slotOf(key)] ?? 0;
  }

  /** Keeps the larger of the key's value and this one. Returns whether the key is new. */
  raise(key: bigint, value: number): boolean {
    const slot = this.slotOf(key);
    const before = this.values[slot] ?? 0;
    this.keys[slot] = key;
    this.values[slot] = Math.min(Math.max(before, value, 1), 2 ** 32 - 1);
    if (before === 0 && ++this.size > 0.8 * this.keys.length) this.grow();
    return before === 0;
  }

  private slotOf(key: bigint): number {
    const { keys, values } = this;
    let slot = Number(key % BigInt(keys.length));
    while (values[slot] !== 0 && keys[slot] !== key) slot = (slot + 1) % keys.length;
    return slot;
  }

  private grow(): void {
    const { keys, values } = this;
    const length = Math.ceil(1.5 * keys.length);
    [this.keys, this.values, this.size] = [new BigUint64Array(length), new Uint32Array(length), 0];
    for (const [slot, value] of values.entries()) if (value > 0) this.raise(keys[slot] ?? 0n, value);
  }
}
