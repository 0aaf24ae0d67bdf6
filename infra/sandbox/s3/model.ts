/** What the sandbox's S3 holds. */
import type * as Aws from "@aws-sdk/client-s3";
import type { SortedMap } from "../sorted-map.js";
import type { Version } from "./versions.js";

export type Body = string | Uint8Array;

export type WithBody<Request> = Omit<Request, "Body"> & { Body?: Body };

export interface Content {
  bytes: Uint8Array;
  /** In double quotes, as S3 sends it. */
  etag: string;
}

export interface Attributes {
  ContentType?: string;
  Metadata?: Record<string, string>;
}

export interface StoredObject {
  key: string;
  content: Content;
  lastModified: number;
  attributes?: Attributes;
  /** Absent from the `null` version. */
  versionId?: string;
  retainUntil?: number;
  /** Only a test's own `put` sets these. `listedSize` lets a listing show a large object that takes no memory. */
  storageClass?: Aws.ObjectStorageClass;
  listedSize?: number;
}

export interface Upload {
  key: string;
  uploadId: string;
  initiated: number;
  attributes?: Attributes;
  parts: Map<number, Content>;
}

export interface BucketOptions {
  versioned?: boolean | "suspended";
  /** Turns on Object Lock, and so versioning, with a default retention of so many days. */
  lockDays?: number;
  /** They are reported, and never applied. */
  lifecycle?: Aws.LifecycleRule[];
  /** A bucket without one answers in every region. */
  region?: string;
  eventBridge?: boolean;
}

export interface Bucket {
  name: string;
  created: number;
  region?: string;
  versioning?: "Enabled" | "Suspended";
  eventBridge: boolean;
  objectLock?: Aws.ObjectLockConfiguration;
  lifecycle?: Aws.LifecycleRule[];
  /** The current objects, by `sortable(key)`. */
  objects: SortedMap<StoredObject>;
  /** Old versions and delete markers, newest first, by `sortable(key)`. */
  history: SortedMap<Version[]>;
  uploads: Map<string, Upload>;
}

export interface Change {
  kind: "created" | "deleted";
  bucket: string;
  key: string;
  etag: string;
  size: number;
  lastModified: number;
}

export function attributesOf({ ContentType, Metadata }: Attributes): Attributes {
  return { ContentType, Metadata: { ...Metadata } };
}
