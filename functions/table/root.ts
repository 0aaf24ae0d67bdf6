import { digest } from "../core/digest.js";
import { compareKeys } from "../core/key-order.js";
import { type Address, Prefix, uriOf } from "../core/prefix.js";

/**
 * What a layout's paths are relative to. That is one folder, unless the template has a placeholder in its bucket's
 * name: then there is a folder in each bucket, and a path is a bucket's name, a slash and a key.
 */
export class Root {
  /** The path at which the listing of each place starts, in S3's order. For a root of one folder, that is `[""]`. */
  readonly scopes: string[];

  private constructor(
    /** The root's folders. No folder contains another. */
    readonly places: Prefix[],
    /** The root as people read it. Use `uriOf` for the address of a path. */
    readonly uri: string,
    /** The root's single folder. Undefined if the root spans buckets. */
    private readonly only: Prefix | undefined,
  ) {
    this.scopes = places.map((place) => this.relative(place));
  }

  static at(folder: Prefix): Root {
    return new Root([folder], folder.uri, folder);
  }

  static across(folders: Prefix[], uri: string): Root {
    const places: Prefix[] = [];
    for (const folder of folders.toSorted((a, b) => compareKeys(a.uri, b.uri))) {
      if (!places.at(-1)?.contains(folder)) places.push(folder);
    }
    return new Root(places, uri, undefined);
  }

  get spansBuckets(): boolean {
    return this.only === undefined;
  }

  /** A text that is equal for two roots if they contain the same keys. */
  get id(): string {
    return this.only?.uri ?? digest(this.scopes);
  }

  /** The part of an object's key that comes before its path. */
  get key(): string {
    return this.only?.key ?? "";
  }

  child(path: string): Prefix {
    if (this.only) return this.only.child(path);
    const { bucket, key } = this.object(path);
    return Prefix.bucket(bucket).child(key);
  }

  object(path: string): Address {
    if (this.only) return this.only.object(path);
    const [bucket = ""] = path.split("/", 1);
    return { bucket, key: path.slice(bucket.length + 1) };
  }

  uriOf(path: string): string {
    return uriOf(this.object(path));
  }

  relative(inside: Address): string {
    return this.only ? this.only.relative(inside) : `${inside.bucket}/${inside.key}`;
  }

  contains(other: Address): boolean {
    return this.places.some((place) => place.contains(other));
  }

  strictlyContains(other: Prefix): boolean {
    return this.places.some((place) => place.strictlyContains(other));
  }

  overlaps(other: Prefix): boolean {
    return this.places.some((place) => place.overlaps(other));
  }

  /** Whether a directory is one of the root's folders, or lies above one. */
  reachesInto(directory: Prefix | undefined): boolean {
    return this.places.some((place) => directory?.contains(place));
  }
}
