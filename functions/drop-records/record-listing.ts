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
  /** Never before the drop. */
  modified: number;
}

/** A record takes 16 bytes for its id, and 6 each for its size and its time. As objects, a million would take 100 MB. */
const [ID_BYTES, NUMBER_BYTES, ENTRY_BYTES] = [16, 6, 28];
const DIGITS = [..."0123456789abcdef"];

export function idOfName(name: string): string | undefined {
  return /^([0-9a-f]{32})\.json$/.exec(name)?.[1];
}

/** A listing of all one table's records. If it is stopped, another can go on from its position. */
export class RecordListing implements Iterable<ListedRecord> {
  /** How many pages this one has read. */
  pages = 0;
  private readonly packed: Buffer[] = [];

  /** `position` has the last name read in each lane, or null at its end. There is one lane, or one for each first digit. */
  constructor(
    private readonly folder: Prefix | undefined,
    public position: (string | null)[] = [""],
    /** By AWS's clock. A record that was written since may be missing from it, or look as it did before. */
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
        // Names are hashes, so how far the first page got shows how many there are: below 08…, more than 32 pages.
        if (more && after === "" && position.length === 1 && last < "08") {
          this.position = DIGITS.map(() => last);
          return;
        }
      }
    });
    return this.position === position ? this : this.run(aws);
  }

  /** In no order. */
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

  /** How many rows it has. A row is a page as text, to be stored and added to another listing. */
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
