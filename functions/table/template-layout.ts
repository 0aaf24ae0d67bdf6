import { InputError, quoted } from "../core/errors.js";
import { Prefix } from "../core/prefix.js";
import type { Reason } from "../core/reason.js";
import type { FolderPattern } from "./folder-pattern.js";
import { templateFolders, Unknowable } from "./folder-pattern.js";
import type { PartitionKey } from "./partition-key.js";
import type { Projection } from "./projection.js";
import { why } from "./reasons.js";
import { Root } from "./root.js";
import { readTemplate } from "./template.js";
import { hasBucketPlaceholder, templateRoots } from "./template-roots.js";

const NAMES_BUCKET = /^\w+:\/\/(?![._-])[\w.-]+(?<![._-])(?:\/|$)/;

/**
 * Splits `storage.location.template` into the root where it starts, and the patterns of the folders below that root.
 * `gap` says why the table may have partitions in buckets that the root leaves out.
 */
export function layOutTemplate(
  template: string,
  keys: PartitionKey[],
  projections: Projection[],
  location: Prefix | undefined,
): { root: Root; folders: FolderPattern[]; gap?: Reason } {
  const pieces = readTemplate(template, keys);
  const missing = keys.find((_, at) => !pieces.includes(at));
  if (missing) throw new InputError(`The template lacks \${${missing.name}}. Every partition key must be in it.`);
  const start = String(pieces[0]);
  const projectionOf = (name: string): Projection => projections[keys.findIndex((key) => key.name === name)] ?? {};
  const { roots, openKey } = templateRoots(template, projectionOf, location ? [location.bucket] : []);
  const spansBuckets = /^s3[an]?:/i.test(start) && hasBucketPlaceholder(template);
  // Without a projection, Athena could not read such a table either. More likely, the bucket's name was left out.
  if (spansBuckets && openKey && !projectionOf(openKey).type)
    throw new InputError(why.bucketsUnknown({ key: openKey }));
  const misnamed = spansBuckets ? roots.find((text) => !NAMES_BUCKET.test(text)) : undefined;
  const named = roots.flatMap((text) => (spansBuckets && !NAMES_BUCKET.test(text) ? [] : (Prefix.parse(text) ?? [])));
  // With an `openKey`, nothing lists the buckets, so only the table's own location is searched.
  const places = openKey ? named.flatMap((place) => sharedPart(place, location)) : named;
  const [first] = places;
  if (!first && spansBuckets && openKey) throw new Unknowable(why.bucketsUnknown({ key: openKey }));
  if (!first && misnamed) throw new InputError(why.noBucketName(misnamed));
  if (!first) throw new InputError(`${quoted(template)} must start with s3://bucket/.`);

  const folders = templateFolders([start.slice(start.lastIndexOf("/") + 1), ...pieces.slice(1)], keys, projections);
  while (folders.at(-1)?.parts.length === 0) folders.pop();
  if (folders.some((folder) => folder.parts.length === 0) || start.includes(`${first.bucket}/${first.key}/`)) {
    throw new InputError(`${quoted(template)} has two slashes in a row. Remove one of them.`);
  }
  if (!spansBuckets) return { root: Root.at(first), folders };
  const root = Root.across(places, /^\w+:\/\/[^/]*(?:[^$]*\/)?/.exec(template)?.[0] ?? template);
  if (openKey) return { root, folders, gap: why.bucketsUnknown({ key: openKey, known: first.uri }) };
  return { root, folders, gap: misnamed ? why.noBucketName(misnamed) : undefined };
}

/** The part of a place that lies in the table's own location. A bucket whose name merely fits may be someone else's. */
function sharedPart(place: Prefix, location: Prefix | undefined): Prefix[] {
  if (!location?.overlaps(place)) return [];
  return [location.contains(place) ? place : location];
}
