import type * as Aws from "@aws-sdk/client-s3";
import { ServiceError } from "../errors.js";
import { operation } from "../operation.js";
import { pageLimit } from "../paging.js";
import { encoderFor, maximum, sortable } from "./keys.js";
import type { Bucket, StoredObject } from "./model.js";

/** The id of a version that was written while versioning was off or suspended. A key has at most one. */
export const NULL_VERSION = "null";

export interface DeleteMarker {
  key: string;
  lastModified: number;
  versionId?: string;
}

export type Version = StoredObject | DeleteMarker;

export const isObject = (version: Version): version is StoredObject => "content" in version;
export const idOf = (version: Version) => version.versionId ?? NULL_VERSION;

/** Newest first. */
export function versionsOf(bucket: Bucket, key: string): Version[] {
  const current = bucket.objects.get(sortable(key));
  return [...(current ? [current] : []), ...(bucket.history.get(sortable(key)) ?? [])];
}

export function setVersions(bucket: Bucket, key: string, versions: Version[]): void {
  const [newest, ...older] = versions;
  const current = newest && isObject(newest) ? newest : undefined;
  const history = current ? older : versions;
  if (current) bucket.objects.set(sortable(key), current);
  else bucket.objects.delete(sortable(key));
  if (history.length > 0) bucket.history.set(sortable(key), history);
  else bucket.history.delete(sortable(key));
}

/** In key order, the keys that have any version, from the first whose sortable form passes `reached`. */
export function* everyKey(bucket: Bucket, reached: (key: string) => boolean): Generator<string> {
  const [current, past] = [bucket.objects.from(reached), bucket.history.from(reached)];
  let [object, history] = [current.next().value, past.next().value];
  while (object || history) {
    const order: string = object && (!history || object[0] <= history[0]) ? object[0] : history[0];
    yield object?.[0] === order ? object[1].key : history[1][0].key;
    if (object?.[0] === order) object = current.next().value;
    if (history?.[0] === order) history = past.next().value;
  }
}

/** A version of a key, or a common prefix without one. */
interface Entry {
  name: string;
  version?: Version;
  isLatest?: boolean;
}

function* entries(bucket: Bucket, request: Aws.ListObjectVersionsRequest): Generator<Entry> {
  const { Prefix = "", Delimiter = "", KeyMarker = "", VersionIdMarker } = request;
  const [start, marker] = [sortable(Prefix), sortable(KeyMarker)];
  let lastPrefix = KeyMarker;
  for (const key of everyKey(bucket, (order) => order >= start && order >= marker)) {
    if (!key.startsWith(Prefix)) return;
    const at = Delimiter ? key.indexOf(Delimiter, Prefix.length) : -1;
    if (at >= 0) {
      const name = key.slice(0, at + Delimiter.length);
      if (sortable(name) > sortable(lastPrefix)) yield { name };
      lastPrefix = name;
      continue;
    }
    const versions = versionsOf(bucket, key);
    const first = key === KeyMarker ? firstAfter(versions, VersionIdMarker) : 0;
    for (const version of versions.slice(first)) yield { name: key, version, isLatest: version === versions[0] };
  }
}

/** Ids grow with time, so a marker still has its place after its version is deleted. */
function firstAfter(versions: Version[], marker: string | undefined): number {
  if (!marker) return versions.length;
  const at = versions.findIndex((version) => idOf(version) === marker);
  if (at >= 0) return at + 1;
  const older = versions.findIndex(({ versionId = "" }) => versionId < marker);
  return older < 0 ? versions.length : older;
}

export const ListObjectVersions = operation<Aws.ListObjectVersionsRequest, Aws.ListObjectVersionsOutput>(
  ["Bucket", "Prefix", "Delimiter", "KeyMarker", "VersionIdMarker", "MaxKeys", "EncodingType"],
  (model, input) => {
    const { Prefix = "", Delimiter, KeyMarker = "", VersionIdMarker = "", EncodingType } = input;
    if (VersionIdMarker && !KeyMarker) {
      throw new ServiceError("InvalidArgument", 400, "A version-id marker cannot be specified without a key marker");
    }
    const bucket = model.s3.bucket(input.Bucket);
    const encode = encoderFor(EncodingType);
    const MaxKeys = maximum(input.MaxKeys);
    // The markers name the last entry of a page, so a page that has a successor cannot be empty.
    const limit = Math.max(1, pageLimit(model, "ListObjectVersions", MaxKeys));
    const output: Aws.ListObjectVersionsOutput = {
      Name: bucket.name,
      Prefix: encode(Prefix),
      KeyMarker: encode(KeyMarker),
      VersionIdMarker,
      MaxKeys,
      IsTruncated: false,
      ...(Delimiter && { Delimiter: encode(Delimiter) }),
      ...(EncodingType && { EncodingType }),
    };
    const page: Entry[] = [];
    for (const entry of MaxKeys > 0 ? entries(bucket, input) : []) {
      const last = page[limit - 1];
      if (last) {
        output.IsTruncated = true;
        output.NextKeyMarker = encode(last.name);
        if (last.version) output.NextVersionIdMarker = idOf(last.version);
        break;
      }
      page.push(entry);
    }
    for (const { name, version, isLatest } of page) {
      if (!version) {
        output.CommonPrefixes ??= [];
        output.CommonPrefixes.push({ Prefix: encode(name) });
        continue;
      }
      const LastModified = new Date(version.lastModified);
      const common = { Key: encode(name), VersionId: idOf(version), IsLatest: isLatest, LastModified };
      if (isObject(version)) {
        const { etag, bytes } = version.content;
        output.Versions ??= [];
        output.Versions.push({
          ...common,
          ETag: etag,
          Size: version.listedSize ?? bytes.length,
          StorageClass: "STANDARD",
        });
      } else {
        output.DeleteMarkers ??= [];
        output.DeleteMarkers.push(common);
      }
    }
    return output;
  },
);
