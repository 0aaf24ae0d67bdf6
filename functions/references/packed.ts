import { Fingerprints, fingerprintOf } from "../core/fingerprints.js";
import { groupBy } from "../core/group-by.js";
import { sharedLength } from "../core/key-order.js";
import type { Prefix } from "../core/prefix.js";
import type { Reference } from "./progress.js";

/**
 * Packs many references of one table into a single reference. A table can have a million partitions outside its
 * location, and their paths would not fit in a function's memory. A packed reference keeps a fingerprint of each place
 * and of each folder above a place. That is enough to tell whether any of the places overlaps a directory.
 */

/** Fewer references of one table than this keep their names. */
const FEWEST_PACKED = 8;

/**
 * A scan with fewer references than this is not packed at all, and so keeps the form that earlier releases can read.
 */
export const PACKED_FROM = 20_000;

const asPlace = (uri: string): bigint => fingerprintOf(`at ${uri}`);
const asFolderAbove = (uri: string): bigint => fingerprintOf(`above ${uri}`);

/** Merges the references of each table, kind and bucket that has many. The other references are returned unchanged. */
export function pack(references: Reference[]): Reference[] {
  // A packed reference has one set of flags, so only references that agree in every field but their place are merged.
  const groups = groupBy(references, ({ uri, fingerprints: _, ...rest }) =>
    JSON.stringify([
      uri.split("/")[2],
      Object.entries(rest)
        .filter(([, value]) => value)
        .sort(),
    ]),
  );
  return [...groups.values()].flatMap((group) => {
    const isFew = group.length < FEWEST_PACKED && !group.some(({ fingerprints }) => fingerprints);
    return isFew || group.length === 1 || group[0]?.via === "table" ? group : merged(group);
  });
}

function merged(group: Reference[]): Reference {
  const first = group[0] as Reference;
  const places = group.filter(({ fingerprints }) => !fingerprints).map(({ uri }) => uri);
  const above = new Set(places.flatMap((uri) => pathsAbove(uri)));
  const parts = [
    BigUint64Array.from(places, asPlace),
    BigUint64Array.from(above, asFolderAbove),
    ...group.flatMap(({ fingerprints }) => (fingerprints ? [Fingerprints.fromBase64(fingerprints).sorted] : [])),
  ];
  const shared = group.reduce((length, { uri }) => Math.min(length, sharedLength(first.uri, uri)), first.uri.length);
  const uri = first.uri.slice(0, first.uri.lastIndexOf("/", shared - 1) + 1);
  return { ...first, uri, fingerprints: Fingerprints.union(parts).toBase64() };
}

/** The folders above a folder's URI, from its bucket down. */
function pathsAbove(uri: string): string[] {
  const paths: string[] = [];
  for (let end = uri.indexOf("/", "s3://".length) + 1; end < uri.length; end = uri.indexOf("/", end) + 1)
    paths.push(uri.slice(0, end));
  return paths;
}

/** Looks up the places of a packed reference. */
export class PackedReference {
  private readonly places: Fingerprints;

  constructor(private readonly reference: Reference) {
    this.places = Fingerprints.fromBase64(reference.fingerprints ?? "");
  }

  /** The places that lie above a directory. */
  above({ uri }: Prefix): Reference[] {
    return this.at(pathsAbove(uri));
  }

  /** The place at a directory, and one stand-in for all places inside the directory, whose names are not known. */
  within({ uri }: Prefix): Reference[] {
    const inside = this.places.has(asFolderAbove(uri)) ? [{ ...this.reference, uri: `${uri}…` }] : [];
    return [...this.at([uri]), ...inside];
  }

  private at(uris: string[]): Reference[] {
    return uris.filter((uri) => this.places.has(asPlace(uri))).map((uri) => ({ ...this.reference, uri }));
  }
}
