import { createHash } from "node:crypto";
import { ServiceError } from "../errors.js";
import { wholeSeconds } from "../operation.js";
import { SortedMap } from "../sorted-map.js";
import { checkKey, sortable } from "./keys.js";
import type { Attributes, Body, Bucket, BucketOptions, Change, Content, StoredObject, Upload } from "./model.js";
import { checkUnlocked, retainUntil } from "./object-lock.js";
import { type DeleteMarker, idOf, isObject, setVersions, type Version, versionsOf } from "./versions.js";

const md5 = (bytes: Uint8Array) => createHash("md5").update(bytes).digest("hex");

type PutOptions = Partial<Pick<StoredObject, "lastModified" | "storageClass" | "listedSize">>;

/** The buckets of the sandbox, with direct ways for a test to fill and inspect them. */
export class S3 {
  readonly buckets = new Map<string, Bucket>();
  /** A listing with a delimiter shows a folder that holds only delete markers, as moto, MinIO and SeaweedFS do. */
  listsMarkedFolders = false;
  /** A missing key with an ETag fails the whole of `DeleteObjects` with 404, and nothing is deleted. */
  missingKeyFailsBatch = false;
  private readonly listeners = new Set<(change: Change) => void>();
  private uploadsStarted = 0;
  private versionsMade = 0;
  private lastText?: { text: string; content: Content };

  constructor(private readonly now: () => number) {}

  /** On a bucket that exists, this changes the options given and keeps the objects. */
  createBucket(name: string, { versioned, lockDays, lifecycle, region, eventBridge }: BucketOptions = {}): Bucket {
    const bucket: Bucket = this.buckets.get(name) ?? {
      name,
      created: wholeSeconds(this.now()),
      eventBridge: false,
      objects: new SortedMap(),
      history: new SortedMap(),
      uploads: new Map(),
    };
    if (versioned !== undefined) bucket.versioning = versioned ? "Enabled" : undefined;
    if (versioned === "suspended") bucket.versioning = "Suspended";
    if (lockDays !== undefined) {
      const DefaultRetention = { Mode: "COMPLIANCE", Days: lockDays } as const;
      bucket.objectLock = { ObjectLockEnabled: "Enabled", Rule: { DefaultRetention } };
      bucket.versioning = "Enabled";
    }
    bucket.lifecycle = lifecycle ?? bucket.lifecycle;
    bucket.region = region ?? bucket.region;
    bucket.eventBridge = eventBridge ?? bucket.eventBridge;
    this.buckets.set(name, bucket);
    return bucket;
  }

  put(bucket: string, key: string, body: Body = "x", { lastModified = this.now(), ...listed }: PutOptions = {}): void {
    this.store(this.createBucket(bucket), { key: checkKey(key), content: this.content(body), lastModified, ...listed });
  }

  text(bucket: string, key: string): string | undefined {
    const object = this.buckets.get(bucket)?.objects.get(sortable(key));
    return object && Buffer.from(object.content.bytes).toString();
  }

  /** A plain delete. Where the bucket has versions it adds a marker, even to a key that is not there. */
  remove(name: string, key: string): DeleteMarker | undefined {
    const bucket = this.buckets.get(name);
    const object = bucket?.objects.get(sortable(key));
    const marker = bucket?.versioning && { key, lastModified: wholeSeconds(this.now()) };
    if (bucket && marker) this.addVersion(bucket, marker);
    else bucket?.objects.delete(sortable(key));
    if (object) this.announce("deleted", name, object);
    return marker;
  }

  /** Destroys one version or delete marker, and returns it. The next older version may become current. */
  removeVersion(name: string, key: string, versionId: string): Version | undefined {
    const bucket = this.bucket(name);
    const versions = versionsOf(bucket, key);
    const version = versions.find((other) => idOf(other) === versionId);
    if (!version) return undefined;
    checkUnlocked(version, this.now());
    setVersions(
      bucket,
      key,
      versions.filter((other) => other !== version),
    );
    if (version === versions[0] && isObject(version)) this.announce("deleted", name, version);
    return version;
  }

  /** The bodies of a key's versions, newest first, with `undefined` for a delete marker. */
  versions(bucket: string, key: string): (string | undefined)[] {
    return versionsOf(this.bucket(bucket), key).map((version) =>
      isObject(version) ? Buffer.from(version.content.bytes).toString() : undefined,
    );
  }

  keys(bucket: string, prefix = ""): string[] {
    const start = sortable(prefix);
    const keys: string[] = [];
    for (const [, { key }] of this.buckets.get(bucket)?.objects.from((other) => other >= start) ?? []) {
      if (!key.startsWith(prefix)) break;
      keys.push(key);
    }
    return keys;
  }

  startUpload(bucket: string, key: string, options: { initiated?: number; attributes?: Attributes } = {}): string {
    // Ids of one width sort in the order the uploads began, which is how S3 lists those of one key.
    const uploadId = `upload-${String(++this.uploadsStarted).padStart(10, "0")}`;
    this.createBucket(bucket).uploads.set(uploadId, {
      key: checkKey(key),
      uploadId,
      initiated: wholeSeconds(options.initiated ?? this.now()),
      attributes: options.attributes,
      parts: new Map(),
    });
    return uploadId;
  }

  finishUpload(bucket: string, key: string, uploadId: string, body: Body = "x"): void {
    this.assemble(this.bucket(bucket), this.upload(bucket, key, uploadId), [this.content(body)]);
  }

  uploads(bucket: string): { key: string; uploadId: string }[] {
    return [...(this.buckets.get(bucket)?.uploads.values() ?? [])].map(({ key, uploadId }) => ({ key, uploadId }));
  }

  onChange(listener: (change: Change) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  bucket(name: string | undefined): Bucket {
    const bucket = this.buckets.get(name ?? "");
    if (!bucket) throw new ServiceError("NoSuchBucket", 404, `There is no bucket ${name}`);
    return bucket;
  }

  upload(bucket: string | undefined, key: string | undefined, uploadId: string | undefined): Upload {
    const upload = this.bucket(bucket).uploads.get(uploadId ?? "");
    if (!upload || upload.key !== key) throw new ServiceError("NoSuchUpload", 404, `There is no upload ${uploadId}`);
    return upload;
  }

  /** A run of equal text bodies shares one copy and one hash, which keeps a million keys small and quick to put. */
  content(body: Body): Content {
    if (this.lastText?.text === body) return this.lastText.content;
    const bytes = typeof body === "string" ? new TextEncoder().encode(body) : new Uint8Array(body);
    const content = { bytes, etag: `"${md5(bytes)}"` };
    if (typeof body === "string") this.lastText = { text: body, content };
    return content;
  }

  store(bucket: Bucket, object: StoredObject): void {
    object.lastModified = wholeSeconds(object.lastModified);
    if (bucket.objectLock) object.retainUntil = retainUntil(bucket, this.now());
    if (bucket.versioning) this.addVersion(bucket, object);
    else bucket.objects.set(sortable(object.key), object);
    this.announce("created", bucket.name, object);
  }

  /** Ends an upload. The object bears the time at which the upload began. */
  assemble(bucket: Bucket, { key, uploadId, initiated, attributes }: Upload, parts: Content[]): Content {
    const digests = Buffer.from(parts.map(({ etag }) => etag.slice(1, -1)).join(""), "hex");
    const content = {
      bytes: Buffer.concat(parts.map(({ bytes }) => bytes)),
      etag: `"${md5(digests)}-${parts.length}"`,
    };
    bucket.uploads.delete(uploadId);
    this.store(bucket, { key, content, lastModified: initiated, attributes });
    return content;
  }

  /** While versioning is suspended, the new version has the id `null`, and destroys the version that had that id. */
  private addVersion(bucket: Bucket, version: Version): void {
    if (bucket.versioning === "Enabled") version.versionId = `version-${String(++this.versionsMade).padStart(10, "0")}`;
    const older = versionsOf(bucket, version.key).filter(({ versionId }) => versionId !== version.versionId);
    setVersions(bucket, version.key, [version, ...older]);
  }

  private announce(kind: Change["kind"], bucket: string, { key, content, lastModified }: StoredObject): void {
    for (const listener of this.listeners) {
      listener({ kind, bucket, key, etag: content.etag, size: content.bytes.length, lastModified });
    }
  }
}
