import type * as Aws from "@aws-sdk/client-s3";
import { notImplemented, ServiceError } from "../errors.js";
import { operation } from "../operation.js";
import { nextToken, pageLimit, readToken } from "../paging.js";
import { encoderFor, maximum, sortable } from "./keys.js";
import type { Bucket, StoredObject } from "./model.js";
import { everyKey } from "./versions.js";

/** A key with its object, or a common prefix without one. */
interface Entry {
  name: string;
  object?: StoredObject;
}

function* entries(bucket: Bucket, prefix: string, delimiter: string, startAfter: string): Generator<Entry> {
  const start = sortable(prefix);
  const after = sortable(startAfter);
  let rest = bucket.objects.from((key) => key >= start && key > after);
  for (let next = rest.next(); !next.done; next = rest.next()) {
    const object = next.value[1];
    if (!object.key.startsWith(prefix)) return;
    const at = delimiter ? object.key.indexOf(delimiter, prefix.length) : -1;
    if (at < 0) {
      yield { name: object.key, object };
      continue;
    }
    const name = object.key.slice(0, at + delimiter.length);
    const common = sortable(name);
    if (common > after) yield { name };
    rest = bucket.objects.from((key) => key > common && !key.startsWith(common));
  }
}

/** As `entries`, with the common prefixes under which every key has been deleted and only its versions remain. */
function* withMarkedFolders(bucket: Bucket, prefix: string, delimiter: string, startAfter: string): Generator<Entry> {
  const start = sortable(prefix);
  let last = sortable(startAfter);
  for (const key of everyKey(bucket, (order) => order >= start && order > sortable(startAfter))) {
    if (!key.startsWith(prefix)) return;
    const at = delimiter ? key.indexOf(delimiter, prefix.length) : -1;
    const name = at < 0 ? key : key.slice(0, at + delimiter.length);
    const object = at < 0 ? bucket.objects.get(sortable(key)) : undefined;
    if (sortable(name) <= last || (at < 0 && !object)) continue;
    last = sortable(name);
    yield { name, object };
  }
}

export const ListObjectsV2 = operation<Aws.ListObjectsV2Request, Aws.ListObjectsV2Output>(
  ["Bucket", "Prefix", "Delimiter", "StartAfter", "ContinuationToken", "MaxKeys", "EncodingType"],
  (model, { Bucket, Prefix = "", Delimiter = "", StartAfter = "", ContinuationToken, MaxKeys, EncodingType }) => {
    const bucket = model.s3.bucket(Bucket);
    const isDirectoryBucket = bucket.name.endsWith("--x-s3");
    if (isDirectoryBucket && StartAfter) throw notImplemented("StartAfter in a directory bucket, and nor does S3");
    const encode = encoderFor(EncodingType);
    const position = ContinuationToken === undefined ? { page: 0, after: StartAfter } : readToken(ContinuationToken);
    if (!position) throw new ServiceError("InvalidArgument", 400, "The continuation token is not valid");
    const max = maximum(MaxKeys);
    const limit = pageLimit(model, "ListObjectsV2", max);

    const page: Entry[] = [];
    let IsTruncated = false;
    const list = model.s3.listsMarkedFolders ? withMarkedFolders : entries;
    for (const entry of max > 0 ? list(bucket, Prefix, Delimiter, position.after) : []) {
      IsTruncated = page.length >= limit;
      if (IsTruncated) break;
      page.push(entry);
    }

    const output: Aws.ListObjectsV2Output = {
      Name: bucket.name,
      Prefix: encode(Prefix),
      MaxKeys: max,
      KeyCount: page.length,
      IsTruncated,
    };
    if (IsTruncated) output.NextContinuationToken = nextToken(position, page.at(-1)?.name);
    if (ContinuationToken) output.ContinuationToken = ContinuationToken;
    else if (StartAfter) output.StartAfter = encode(StartAfter);
    if (Delimiter) output.Delimiter = encode(Delimiter);
    if (EncodingType) output.EncodingType = EncodingType;
    for (const { name, object } of isDirectoryBucket ? page.reverse() : page) {
      if (object) {
        output.Contents ??= [];
        output.Contents.push({
          Key: encode(name),
          LastModified: new Date(object.lastModified),
          ETag: object.content.etag,
          Size: object.listedSize ?? object.content.bytes.length,
          StorageClass: object.storageClass ?? "STANDARD",
        });
      } else {
        output.CommonPrefixes ??= [];
        output.CommonPrefixes.push({ Prefix: encode(name) });
      }
    }
    return output;
  },
);

export const ListMultipartUploads = operation<Aws.ListMultipartUploadsRequest, Aws.ListMultipartUploadsOutput>(
  ["Bucket", "Prefix", "KeyMarker", "UploadIdMarker", "MaxUploads", "EncodingType"],
  (model, { Bucket, Prefix = "", KeyMarker = "", UploadIdMarker = "", MaxUploads, EncodingType }) => {
    const encode = encoderFor(EncodingType);
    const max = maximum(MaxUploads);
    const marker = sortable(KeyMarker);
    const rest = [...model.s3.bucket(Bucket).uploads.values()]
      .map((upload) => ({ ...upload, order: sortable(upload.key) }))
      .filter(({ key }) => key.startsWith(Prefix))
      .filter(
        ({ order, uploadId }) => order > marker || (order === marker && UploadIdMarker && uploadId > UploadIdMarker),
      )
      .sort((a, b) => Number(a.order > b.order) - Number(a.order < b.order));
    const page = rest.slice(0, pageLimit(model, "ListMultipartUploads", max));
    const following = rest[page.length];

    const output: Aws.ListMultipartUploadsOutput = {
      Bucket,
      Prefix: encode(Prefix),
      KeyMarker: encode(KeyMarker),
      UploadIdMarker,
      MaxUploads: max,
      IsTruncated: following !== undefined,
    };
    if (EncodingType) output.EncodingType = EncodingType;
    if (following) {
      // After an empty page the markers move, but to a place just short of the next upload.
      const { key } = following;
      const last = page.at(-1) ?? { key, uploadId: `${key === KeyMarker ? UploadIdMarker : ""}0` };
      output.NextKeyMarker = encode(last.key);
      output.NextUploadIdMarker = last.uploadId;
    }
    if (page.length > 0) {
      output.Uploads = page.map(({ key, uploadId, initiated }) => ({
        Key: encode(key),
        UploadId: uploadId,
        Initiated: new Date(initiated),
        StorageClass: "STANDARD",
      }));
    }
    return output;
  },
);
