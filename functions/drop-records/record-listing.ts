import type { Aws } from "../aws/aws.js";
import { listPage, type StoredObject } from "../aws/listing.js";
import { inParallel } from "../core/concurrency.js";
import type { Prefix } from "../core/prefix.js";
import type { Label } from "./labels.js";
import { labelOfLength } from "./labels.js";

/** Enough to fetch a record, and to know how much memory that takes. */
export interface RecordEntry {
  id: string;
  size: number;
}

/** A record as a listing shows it. */
export interface ListedRecord extends RecordEntry, Label {
  /** When the record was last written, which is never before the drop. */
  modified: number;
}

/**
 * A packed entry has 16 bytes for the id, and 6 each for the size and the time. As JavaScript objects, a million
 * entries would take 100 MB.
 */
const [ID_BYTES, NUMBER_BYTES, ENTRY_BYTES] = [16, 6, 28];
const DIGITS = [..."0123456789abcdef"];

export function idOfName(name: string): string | undefined {
  return /^([0-9a-f]{32})\.json$/.exec(name)?.[1];
}

/**
 * A listing of all drop records of one table, packed into buffers. If it is stopped, a new listing can resume from its
 * `position`.
 */
export class RecordListing implements Iterable<ListedRecord> {
  /** How many pages this listing has read. */
  pages = 0;
  private readonly packed: Buffer[] = [];

  /**
   * The listing runs in one lane, or in 16 parallel lanes, one for each first digit of a name. `position` has the last
   * name that each lane has read, or null for a finished lane.
   */
  constructor(
    private readonly folder: Prefix | undefined,
    public position: (string | null)[] = [""],
    /** When the listing began, by AWS's clock. A record that was written since then may be missing or out of date. */
    readonly beganAt = 0,
  ) {}

  async run(aws: Aws): Promise<this> {
    const { folder, position } = this;
    if (!folder) return this;
    await inParallel(position.keys(), position.length, async (lane) => {
      const start = folder.object(position.length > 1 ? (DIGITS[lane] ?? "") : "");
      for (let after = position[lane]; typeof after === "string"; after = position[lane]) {
        if (this.pages > 0) aws.deadline.stopIfNear();
        const { objects, more } = await listPage(aws, start, { after: folder.key + after });
        const last = objects.at(-1)?.key.slice(folder.key.length) ?? after;
        this.pack(folder, objects);
        this.pages++;
        position[lane] = more ? last : null;
        // Names are evenly spread hashes, so a first page that ends below 08… covers under 1/32 of them. Such a long
        // listing is divided into 16 lanes.
        if (more && after === "" && position.length === 1 && last < "08") {
          this.position = DIGITS.map(() => last);
          return;
        }
      }
    });
    // `position` was replaced if the listing has just been divided. The new lanes are still to be run.
    return this.position === position ? this : this.run(aws);
  }

  /** The records, in no particular order. */
  *[Symbol.iterator](): Iterator<ListedRecord> {
    for (const page of this.packed) {
      for (let at = 0; at + ENTRY_BYTES <= page.length; at += ENTRY_BYTES) {
        const size = page.readUIntBE(at + ID_BYTES, NUMBER_BYTES);
        const modified = page.readUIntBE(at + ID_BYTES + NUMBER_BYTES, NUMBER_BYTES);
        yield { id: page.toString("hex", at, at + ID_BYTES), ...labelOfLength(size), size, modified };
      }
    }
  }

  get largestSize(): number {
    let largest = 0;
    for (const { size } of this) largest = Math.max(largest, size);
    return largest;
  }

  /** The number of rows. A row is one page as text, which can be stored and added to another listing. */
  get rowCount(): number {
    return this.packed.length;
  }

  rowsFrom(first: number): string[] {
    return this.packed.slice(first).map((page) => page.toString("base64"));
  }

  /** Every entry, in the order of their ids. Two listings that show the same records give the same bytes. */
  toBytes(): Buffer {
    return Buffer.concat(this.packed.toSorted(Buffer.compare));
  }

  addRow(row: string): void {
    this.packed.push(Buffer.from(row, "base64"));
  }

  private pack(folder: Prefix, objects: StoredObject[]): void {
    const page = Buffer.alloc(ENTRY_BYTES * objects.length);
    let at = 0;
    for (const { key, size, modified } of objects) {
      const id = idOfName(key.slice(folder.key.length));
      if (id === undefined) continue;
      at += page.write(id, at, "hex");
      at = page.writeUIntBE(modified, page.writeUIntBE(size, at, NUMBER_BYTES), NUMBER_BYTES);
    }
    this.packed.push(page.subarray(0, at));
  }
}
