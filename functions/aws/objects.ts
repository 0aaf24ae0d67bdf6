/** S3's calls for single small objects, with their conditions, and for a bucket's versioning. */
import { createHash } from "node:crypto";
import { Throttled } from "../core/errors.js";
import { type Address, uriOf } from "../core/prefix.js";
import type { Aws } from "./aws.js";
import { AwsError, hasCode, hasStatus, isRetryable } from "./aws-error.js";
import type { Output } from "./send.js";

/** A small object, as read. */
export interface Fetched {
  /** Absent if the object is larger than `maxBytes`. */
  body?: string;
  etag: string;
  modified: number;
  /** S3's time when it answered. */
  date: number;
}

export async function getObject(aws: Aws, address: Address, maxBytes: number): Promise<Fetched | undefined> {
  const isWhole = ({ ETag, LastModified }: Output<"GetObject">): boolean => Boolean(ETag && LastModified);
  try {
    const input = { Bucket: address.bucket, Key: address.key };
    const { output, date } = await aws.call("GetObject", input, { resource: uriOf(address), maxBytes, isWhole });
    const body = output.Body && new TextDecoder().decode(output.Body);
    return { body, etag: output.ETag ?? "", modified: Number(output.LastModified), date };
  } catch (error) {
    if (hasCode(error, "NoSuchKey")) return undefined;
    throw error;
  }
}

export type Condition = { IfMatch: string } | { IfNoneMatch: "*" };

/** Returns the new ETag. */
export async function putObject(aws: Aws, address: Address, body: string, condition?: Condition): Promise<string> {
  // A bucket with Object Lock refuses a PUT without a checksum, and every S3-compatible store knows MD5.
  const ContentMD5 = createHash("md5").update(body).digest("base64");
  const { bucket: Bucket, key: Key } = address;
  const input = { Bucket, Key, Body: body, ContentType: "application/json", ContentMD5, ...condition };
  const isWhole = ({ ETag }: Output<"PutObject">): boolean => Boolean(ETag);
  return (await aws.call("PutObject", input, { resource: uriOf(address), isWhole })).output.ETag ?? "";
}

/** After a lost swap, `current` is the object as it is now, and is absent if there is no object. */
export type Swap = { won: true; etag: string } | { won: false; current?: Fetched };

/**
 * Compare-and-swap: writes only if the object still has `etag` or, without an ETag, only if there is no object yet. A
 * write that seems to have failed may have been applied, and the object is read back to tell. So the body must differ
 * from that of any other writer.
 */
export async function swapObject(aws: Aws, address: Address, body: string, etag: string | undefined): Promise<Swap> {
  try {
    const condition: Condition = etag === undefined ? { IfNoneMatch: "*" } : { IfMatch: etag };
    return { won: true, etag: await putObject(aws, address, body, condition) };
  } catch (error) {
    const refused = hasStatus(error, 412) || hasCode(error, "NoSuchKey");
    const mayHaveLanded = error instanceof Throttled || (error instanceof AwsError && isRetryable(error.fault));
    if (!refused && !mayHaveLanded) throw error;
    // The limit leaves room for a rival's slightly longer body, which the caller gets as `current`.
    const current = await getObject(aws, address, Buffer.byteLength(body) + 1024);
    if (current?.body === body) return { won: true, etag: current.etag };
    if (refused || current?.etag !== etag) return { won: false, current };
    throw error;
  }
}

/** Deletes an object. With an ETag, an object that has changed is left alone. A missing object is not an error. */
export async function deleteObject(aws: Aws, address: Address, etag?: string): Promise<void> {
  if (address.key === "")
    throw new Error(
      "An empty key cannot be deleted, because the SDK would send that as a request to delete the bucket.",
    );
  try {
    await aws.call(
      "DeleteObject",
      { Bucket: address.bucket, Key: address.key, IfMatch: etag },
      { resource: uriOf(address) },
    );
  } catch (error) {
    if (!hasStatus(error, 412) && !hasCode(error, "NoSuchKey")) throw error;
  }
}

/** Whether a deletion here may free nothing until a lifecycle rule removes old versions. */
export async function keepsVersions(aws: Aws, address: Address): Promise<boolean> {
  return (await readVersioning(aws, address)) !== undefined;
}

/** Undefined for a bucket that has never kept versions. */
export async function readVersioning(aws: Aws, address: Address): Promise<"Enabled" | "Suspended" | undefined> {
  const { output } = await aws.call("GetBucketVersioning", { Bucket: address.bucket }, { resource: uriOf(address) });
  return output.Status;
}
