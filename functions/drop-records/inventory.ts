/**
 * The objects that a partition's directory contained when the partition expired. A purge deletes exactly those objects,
 * and no others.
 */

import type { StoredObject } from "../aws/listing.js";
import { minus } from "../core/amounts.js";
import { Fingerprints, fingerprintOf } from "../core/fingerprints.js";
import { detached } from "../core/key-order.js";
import type { Size } from "../core/report.js";
import { isDataFile } from "../table/data-file.js";
import type { DropRecord, RecordedObject } from "./record.js";

type StoredInventory = Pick<DropRecord, "objects" | "fingerprints">;

/**
 * A drop record lists its objects by name up to this length, which is about 8,000 objects. A larger directory gets a
 * fingerprint for each object instead: an eight-byte hash, which takes 11 bytes in base64.
 */
const MOST_NAMED_BYTES = 1024 * 1024;
/** Roughly what an object's ETag, time, size and punctuation add to a record. */
const BYTES_BESIDE_NAME = 70;
/** A directory with more objects gets no inventory, and so is never purged. */
export const MOST_OBJECTS = 2_000_000;

export function recordObject(name: string, { etag, modified, size }: StoredObject): RecordedObject {
  return [name, etag, modified, size];
}

/**
 * Whether two objects have the same name, ETag and time. "Older than the drop" would prove nothing, because a multipart
 * object has the time at which its upload began.
 */
export function isSameObject(a: RecordedObject | undefined, b: RecordedObject | undefined): boolean {
  return a !== undefined && b !== undefined && a[0] === b[0] && a[1] === b[1] && a[2] === b[2];
}

function fingerprintOfObject([name, etag, modified]: RecordedObject): bigint {
  return fingerprintOf(JSON.stringify([name, etag, modified]));
}

/** The directory's own marker has the empty name. */
function isData(name: string): boolean {
  return name !== "" && isDataFile(name, name);
}

/** How a directory differs from its record. */
export interface Difference {
  /** Whether the directory has a new or changed object. */
  isWrittenTo: boolean;
  /** How many recorded objects are still there, unchanged. */
  unchanged: number;
  /** The recorded objects that are gone, and those of them that were data. */
  gone: Size;
  goneData: Size;
}

export class Inventory {
  private byName?: Map<string, RecordedObject>;

  constructor(
    readonly size: Size,
    /** Absent if the inventory has only fingerprints. */
    readonly named?: RecordedObject[],
    private readonly fingerprints = Fingerprints.of(new BigUint64Array()),
  ) {}

  /**
   * A drop record's inventory. Undefined if the directory had too many objects, or was not strictly inside its table
   * and so was never listed.
   */
  static of({ objects, fingerprints }: StoredInventory): Inventory | undefined {
    if (objects) return new Inventory(sizeOf(objects), objects);
    if (!fingerprints) return undefined;
    const set = Fingerprints.fromBase64(fingerprints.sorted);
    return new Inventory({ objects: set.sorted.length, bytes: fingerprints.bytes }, undefined, set);
  }

  toStored(): StoredInventory {
    if (this.named) return { objects: this.named, fingerprints: undefined };
    return { objects: undefined, fingerprints: { bytes: this.size.bytes, sorted: this.fingerprints.toBase64() } };
  }

  /** The time of the newest object. Undefined for fingerprints, which keep no times. */
  get lastWrite(): number | undefined {
    return this.named?.reduce((latest, [, , modified]) => Math.max(latest, modified), 0);
  }

  get hasDataFile(): boolean {
    return this.named?.some(([name]) => isData(name)) ?? this.size.objects > 0;
  }

  has(object: RecordedObject): boolean {
    return this.named ? isSameObject(this.find(object[0]), object) : this.fingerprints.has(fingerprintOfObject(object));
  }

  /**
   * Compares this inventory with what the directory contains now. With fingerprints, only a smaller count shows a loss.
   */
  compare(present: Inventory): Difference {
    if (this.named && present.named) {
      const unchanged = present.named.filter((object) => this.has(object)).length;
      const gone = this.named.filter(([name]) => !present.find(name));
      const goneData = sizeOf(gone.filter(([name]) => isData(name)));
      return { isWrittenTo: unchanged < present.size.objects, unchanged, gone: sizeOf(gone), goneData };
    }
    const [hashed, other] = this.named ? [present, this] : [this, present];
    let unchanged = 0;
    for (const object of other.named ?? other.fingerprints.sorted) {
      if (hashed.fingerprints.has(typeof object === "bigint" ? object : fingerprintOfObject(object))) unchanged++;
    }
    const gone = minus(this.size, present.size);
    return { isWrittenTo: unchanged < present.size.objects, unchanged, gone, goneData: gone };
  }

  find(name: string): RecordedObject | undefined {
    this.byName ??= new Map(this.named?.map((object) => [object[0], object]));
    return this.byName.get(name);
  }
}

export function sizeOf(objects: RecordedObject[]): Size {
  return { objects: objects.length, bytes: objects.reduce((sum, [, , , size]) => sum + size, 0) };
}

/** Builds an inventory from a listing. It keeps names until they take too much room, and fingerprints after that. */
export class InventoryBuilder {
  private readonly size = { objects: 0, bytes: 0 };
  private named: RecordedObject[] | undefined = [];
  private fingerprints = new BigUint64Array();
  /** The rough length of the drop record that would store this inventory. */
  storedBytes = 0;
  /** The time of the newest object. */
  lastWrite = 0;

  get isTooLarge(): boolean {
    return this.size.objects > MOST_OBJECTS;
  }

  add(name: string, { etag, modified, size }: StoredObject): void {
    const at = this.size.objects++;
    this.size.bytes += size;
    this.lastWrite = Math.max(this.lastWrite, modified);
    this.storedBytes += this.named ? Buffer.byteLength(name) + BYTES_BESIDE_NAME : 11;
    if (this.named) {
      this.named.push([detached(name), etag, modified, size]);
      if (this.storedBytes <= MOST_NAMED_BYTES) return;
      [this.fingerprints, this.named] = [BigUint64Array.from(this.named, fingerprintOfObject), undefined];
    } else if (!this.isTooLarge) {
      if (at === this.fingerprints.length) {
        const grown = new BigUint64Array(2 * at);
        grown.set(this.fingerprints);
        this.fingerprints = grown;
      }
      this.fingerprints[at] = fingerprintOfObject([name, etag, modified, size]);
    }
  }

  /** Undefined if the directory has too many objects to record. */
  build(): Inventory | undefined {
    if (this.isTooLarge) return undefined;
    return new Inventory(this.size, this.named, Fingerprints.of(this.fingerprints.subarray(0, this.size.objects)));
  }
}
