/** What a versioned bucket still holds of deleted and overwritten objects, and what the bucket will do about it. */
import { DAY } from "../core/duration.js";
import { compareKeys } from "../core/key-order.js";
import { type Address, uriOf } from "../core/prefix.js";
import type { Aws } from "./aws.js";
import { badListing, hasCode } from "./aws-error.js";
import { decodeKey } from "./listing.js";
import type { Output } from "./send.js";

/** A version of an object that is not its current one. */
export interface OldVersion {
  key: string;
  size: number;
  modified: number;
  storageClass?: string;
  /** When it was overwritten or deleted, which is when a lifecycle rule starts counting. */
  replacedAt: number;
  /** How many old versions of its key are newer. Delete markers are not counted. */
  newer: number;
}

export type LifecycleRule = NonNullable<Output<"GetBucketLifecycleConfiguration">["Rules"]>[number];

/** Every old version whose key starts with `start.key`, a page at a time. */
export async function* listOldVersions(aws: Aws, start: Address): AsyncGenerator<OldVersion[]> {
  const resource = uriOf(start);
  let from: { KeyMarker?: string; VersionIdMarker?: string } = {};
  // A key's versions can straddle pages.
  let previous: { key: string; modified: number; old: number } | undefined;
  for (;;) {
    const input = { Bucket: start.bucket, Prefix: start.key, EncodingType: "url" as const, ...from };
    const { output, date } = await aws.call("ListObjectVersions", input, { resource, isWhole });
    const page: OldVersion[] = [];
    for (const { key, size, modified, storageClass, isLatest } of newestFirst(output)) {
      // Entries come newest first, so the previous entry of the same key is the one that replaced this version.
      const successor = previous?.key === key ? previous : undefined;
      const isOld = !isLatest && size !== undefined;
      const newer = successor?.old ?? 0;
      if (isOld) page.push({ key, size, modified, storageClass, replacedAt: successor?.modified ?? date, newer });
      previous = { key, modified, old: newer + Number(isOld) };
    }
    yield page;
    if (!output.IsTruncated) return;
    const KeyMarker = decodeKey(output.NextKeyMarker, output.EncodingType);
    const VersionIdMarker = output.NextVersionIdMarker || undefined;
    const order = compareKeys(KeyMarker, from.KeyMarker ?? "");
    if (order < 0 || (order === 0 && VersionIdMarker === from.VersionIdMarker)) {
      throw badListing("ListObjectVersions", resource, "the store repeats its markers, or gives none");
    }
    from = { KeyMarker, VersionIdMarker };
    aws.deadline.stopIfNear();
  }
}

function isWhole({ IsTruncated, Versions = [] }: Output<"ListObjectVersions">): boolean {
  return typeof IsTruncated === "boolean" && Versions.every(({ Key, LastModified }) => Key && LastModified);
}

/** The SDK gives versions and delete markers in two lists. A marker has no size. */
function newestFirst({ Versions = [], DeleteMarkers = [], EncodingType }: Output<"ListObjectVersions">) {
  const markers = DeleteMarkers.map((marker) => ({ ...marker, Size: undefined, StorageClass: undefined }));
  return [...markers, ...Versions.map((version) => ({ ...version, Size: version.Size ?? 0 }))]
    .map(({ Key, Size, LastModified, StorageClass, IsLatest }) => ({
      key: decodeKey(Key, EncodingType),
      size: Size,
      storageClass: StorageClass,
      modified: Number(LastModified),
      isLatest: IsLatest === true,
    }))
    .sort((a, b) => compareKeys(a.key, b.key) || Number(b.isLatest) - Number(a.isLatest) || b.modified - a.modified);
}

export async function readLifecycleRules(aws: Aws, at: Address): Promise<LifecycleRule[]> {
  try {
    const { output } = await aws.call(
      "GetBucketLifecycleConfiguration",
      { Bucket: at.bucket },
      { resource: uriOf(at) },
    );
    return output.Rules ?? [];
  } catch (error) {
    if (hasCode(error, "NoSuchLifecycleConfiguration")) return [];
    throw error;
  }
}

/** For how long Object Lock protects a new version by default: undefined without Object Lock, 0 with no default. */
export async function readDefaultLock(aws: Aws, at: Address): Promise<number | undefined> {
  try {
    const { output } = await aws.call("GetObjectLockConfiguration", { Bucket: at.bucket }, { resource: uriOf(at) });
    const { ObjectLockEnabled, Rule } = output.ObjectLockConfiguration ?? {};
    const { Days, Years = 0 } = Rule?.DefaultRetention ?? {};
    return ObjectLockEnabled ? (Days || Math.ceil(Years * 365.25)) * DAY : undefined;
  } catch (error) {
    if (hasCode(error, "ObjectLockConfigurationNotFoundError")) return undefined;
    throw error;
  }
}
