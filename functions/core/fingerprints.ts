import { hash } from "node:crypto";

/** The first 64 bits of a text's SHA-256. A text is mistaken for one of two million others once in 10^13 times. */
export function fingerprintOf(text: string): bigint {
  return BigInt(`0x${hash("sha256", text).slice(0, 16)}`);
}

/** A set that stores only the fingerprint of each text. It can say whether it has a text, but cannot list its texts. */
export class Fingerprints {
  private constructor(readonly sorted: BigUint64Array) {}

  /** Takes over the array, and sorts it in place. */
  static of(values: BigUint64Array): Fingerprints {
    return new Fingerprints(values.sort());
  }

  static union(parts: BigUint64Array[]): Fingerprints {
    const all = new BigUint64Array(parts.reduce((length, part) => length + part.length, 0));
    let end = 0;
    for (const part of parts) {
      all.set(part, end);
      end += part.length;
    }
    end = 0;
    for (const value of all.sort()) if (end === 0 || value !== all[end - 1]) all[end++] = value;
    return new Fingerprints(all.subarray(0, end));
  }

  static fromBase64(text: string): Fingerprints {
    const bytes = Buffer.from(text, "base64");
    const sorted = new BigUint64Array(bytes.length >> 3);
    for (let at = 0; at < sorted.length; at++) sorted[at] = bytes.readBigUInt64BE(8 * at);
    return new Fingerprints(sorted);
  }

  toBase64(): string {
    const bytes = Buffer.alloc(8 * this.sorted.length);
    for (let at = 0; at < this.sorted.length; at++) bytes.writeBigUInt64BE(this.sorted[at] as bigint, 8 * at);
    return bytes.toString("base64");
  }

  has(wanted: bigint): boolean {
    let [low, high] = [0, this.sorted.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.sorted[middle] as bigint) < wanted) low = middle + 1;
      else high = middle;
    }
    return this.sorted[low] === wanted;
  }
}
