import { InputError, quoted } from "./errors.js";
import { tidy } from "./typed-text.js";

/** S3's limit on the length of a key. */
export const MOST_KEY_BYTES = 1024;
/** S3's limit on a bucket's name. Only the oldest buckets can have names this long. */
const LONGEST_BUCKET = 255;

/** One object. */
export interface Address {
  bucket: string;
  key: string;
}

export function uriOf({ bucket, key }: Address): string {
  return `s3://${bucket}/${key}`;
}

/** Splits by hand, because a URL parser rewrites `//`, `.`, `..`, `#` and `?`, all ordinary in a key. */
export function parseAddress(uri: string): Address | undefined {
  const [, bucket, key = ""] = /^s3[an]?:\/\/([\w.-]+)(?:\/(.*))?$/is.exec(uri) ?? [];
  return bucket === undefined ? undefined : { bucket, key };
}

/** A directory in S3. Its key is empty or ends in a slash, so `day=1` can never match `day=10`. */
export class Prefix implements Address {
  private constructor(
    readonly bucket: string,
    readonly key: string,
  ) {}

  /**
   * Parses a location from the catalog; undefined if it is not in S3. As in Hadoop, extra final slashes are ignored.
   */
  static parse(location: string | undefined): Prefix | undefined {
    const address = parseAddress(location ?? "");
    if (!address) return undefined;
    let end = address.key.length;
    while (address.key[end - 1] === "/") end--;
    return new Prefix(address.bucket, end === 0 ? "" : `${address.key.slice(0, end)}/`);
  }

  static bucket(name: string): Prefix {
    return new Prefix(name, "");
  }

  /** Reads a location that a person typed, and refuses what is probably a typing mistake. */
  static read(text: string): Prefix {
    const prefix = Prefix.parse(tidy(text));
    if (!prefix) throw new InputError(`${quoted(text)} is not an S3 location. Write it as s3://bucket/prefix/.`);
    if (prefix.bucket.length > LONGEST_BUCKET || Buffer.byteLength(prefix.key) > MOST_KEY_BYTES) {
      throw new InputError(
        `${quoted(text)} is longer than S3 allows: ${LONGEST_BUCKET} characters for a bucket, and ${MOST_KEY_BYTES} bytes after it. Check what was pasted.`,
      );
    }
    // In an IAM statement these would be wildcards, and a second location inside the first is a missing comma.
    if (/[*?\p{Cc}]|s3[an]?:\/\//iu.test(prefix.key)) {
      throw new InputError(`${quoted(text)} is not one plain prefix. Use no wildcards, and commas between prefixes.`);
    }
    // Each of these would silently turn the location into another prefix than the one that was meant.
    if (/["\\“”\p{Cf}]|\$\{|\s#|['`’]\/$/u.test(prefix.key)) {
      throw new InputError(
        `${quoted(text)} contains a stray quote, a backslash, a variable, a comment or an invisible character. ` +
          "Remove it.",
      );
    }
    if (prefix.isInDirectoryBucket) {
      throw new InputError(`${quoted(text)} is in a directory bucket. Use a general purpose bucket.`);
    }
    if (prefix.isThroughAccessPoint) {
      throw new InputError(`${quoted(text)} names an access point's alias. Use the name of the bucket behind it.`);
    }
    return prefix;
  }

  get uri(): string {
    return uriOf(this);
  }

  /** As Hive writes a location: without the final slash. */
  get location(): string {
    return this.uri.slice(0, -1);
  }

  get isInDirectoryBucket(): boolean {
    return this.bucket.endsWith("--x-s3");
  }

  /**
   * An access point's alias can replace a bucket's name in a location. The alias does not show which bucket it leads
   * to.
   */
  get isThroughAccessPoint(): boolean {
    return /(?:-s3alias|--ol-s3|\.mrap)$/.test(this.bucket);
  }

  child(path: string): Prefix {
    return new Prefix(this.bucket, this.key + (path === "" || path.endsWith("/") ? path : `${path}/`));
  }

  object(name: string): Address {
    return { bucket: this.bucket, key: this.key + name };
  }

  /** True for this prefix itself and for everything under it. */
  contains(other: Address): boolean {
    return this.bucket === other.bucket && other.key.startsWith(this.key);
  }

  strictlyContains(other: Prefix): boolean {
    return this.contains(other) && other.key !== this.key;
  }

  overlaps(other: Prefix): boolean {
    return this.contains(other) || other.contains(this);
  }

  relative(inside: Address): string {
    return inside.key.slice(this.key.length);
  }
}
