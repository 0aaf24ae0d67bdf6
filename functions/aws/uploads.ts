import type { Prefix } from "../core/prefix.js";
import type { Aws } from "./aws.js";
import { badListing, hasCode } from "./aws-error.js";
import { decodeKey } from "./listing.js";
import type { Output } from "./send.js";

/** An unfinished multipart upload, which a listing of objects does not show. */
export interface Upload {
  key: string;
  uploadId: string;
  began: number;
}

export async function listUploads(aws: Aws, prefix: Prefix): Promise<Upload[]> {
  const uploads: Upload[] = [];
  const isWhole = (output: Output<"ListMultipartUploads">): boolean => typeof output.IsTruncated === "boolean";
  let from: { KeyMarker?: string; UploadIdMarker?: string } = {};
  // A stall is a page that does not move the markers on. After too many in a row, the listing fails.
  for (let stalls = 0; stalls < aws.attempts; ) {
    const input = { Bucket: prefix.bucket, Prefix: prefix.key, EncodingType: "url" as const, ...from };
    const { output, date } = await aws.call("ListMultipartUploads", input, { resource: prefix.uri, isWhole });
    for (const { Key, UploadId = "", Initiated } of output.Uploads ?? []) {
      const key = decodeKey(Key, output.EncodingType);
      if (key.startsWith(prefix.key)) uploads.push({ key, uploadId: UploadId, began: Initiated?.getTime() ?? date });
    }
    if (!output.IsTruncated) return uploads;
    const KeyMarker = decodeKey(output.NextKeyMarker, output.EncodingType) || from.KeyMarker;
    const UploadIdMarker = output.NextUploadIdMarker || from.UploadIdMarker;
    stalls = KeyMarker === from.KeyMarker && UploadIdMarker === from.UploadIdMarker ? stalls + 1 : 0;
    from = { KeyMarker, UploadIdMarker };
    aws.deadline.stopIfNear();
  }
  throw badListing("ListMultipartUploads", prefix.uri, "the store repeats its markers");
}

export async function abortUpload(aws: Aws, prefix: Prefix, { key, uploadId }: Upload): Promise<void> {
  try {
    const input = { Bucket: prefix.bucket, Key: key, UploadId: uploadId };
    await aws.call("AbortMultipartUpload", input, { resource: prefix.uri });
  } catch (error) {
    if (!hasCode(error, "NoSuchUpload")) throw error;
  }
}
