/** Lists S3 page by page, and checks each page, so that an odd reply is never taken for an empty folder. */
import { compareKeys, laterKey } from "../core/key-order.js";
import { type Address, type Prefix, uriOf } from "../core/prefix.js";
import type { Aws } from "./aws.js";
import { badListing } from "./aws-error.js";
import type { Output } from "./send.js";

export interface StoredObject {
  key: string;
  etag: string;
  /** Epoch milliseconds. For a multipart object, when its upload began. */
  modified: number;
  size: number;
  storageClass?: string;
}

export interface ListRequest {
  after?: string;
  delimiter?: string;
  limit?: number;
}

/** Both lists are in S3's order and lie after the request's `after`. If `more` is true, they are not both empty. */
export interface Page {
  objects: StoredObject[];
  prefixes: string[];
  more: boolean;
}

export const PAGE_SIZE = 1000;

/**
 * One page of the keys that start with `start.key`. If S3 returns empty pages, they are followed until one has entries.
 */
export async function listPage(
  aws: Aws,
  start: Address,
  { after = "", delimiter, limit }: ListRequest = {},
): Promise<Page> {
  const resource = uriOf(start);
  const refuse = (detail: string): never => {
    throw badListing("ListObjectsV2", resource, detail);
  };
  const tokens = new Set<string>();
  for (let token: string | undefined; ; ) {
    const input = {
      Bucket: start.bucket,
      Prefix: start.key,
      Delimiter: delimiter,
      // Some stores refuse a position outside the prefix.
      StartAfter: after.length > start.key.length && after.startsWith(start.key) ? after : undefined,
      MaxKeys: limit,
      ContinuationToken: token,
      // The SDK's XML parser alters carriage returns, and XML cannot carry other control characters at all.
      EncodingType: "url" as const,
    };
    const { output } = await aws.call("ListObjectsV2", input, { resource, isWhole: isWholeListing });
    const { objects, prefixes } = decodePage(output);
    for (const keys of [objects.map((object) => object.key), prefixes]) {
      if (keys.some((key) => !key.startsWith(start.key))) refuse("the store listed a key outside the prefix");
      if (keys.some((key, at) => compareKeys(keys[at - 1] ?? key, key) > 0)) refuse("the store lists out of order");
    }
    const page = {
      objects: objects.filter((object) => compareKeys(object.key, after) > 0),
      prefixes: prefixes.filter((prefix) => compareKeys(prefix, after) > 0),
      more: output.IsTruncated === true,
    };
    if (!page.more || page.objects.length + page.prefixes.length > 0) return page;
    token = output.NextContinuationToken;
    if (!token || tokens.has(token)) return refuse("the store repeats its continuation token, or gives none");
    tokens.add(token);
  }
}

function isWholeListing({ IsTruncated, Contents = [] }: Output<"ListObjectsV2">): boolean {
  return typeof IsTruncated === "boolean" && Contents.every((object) => object.Key && object.LastModified);
}

function decodePage(output: Output<"ListObjectsV2">): Omit<Page, "more"> {
  const objects = (output.Contents ?? []).map((object) => ({
    key: decodeKey(object.Key, output.EncodingType),
    etag: object.ETag ?? "",
    modified: Number(object.LastModified),
    size: object.Size ?? 0,
    storageClass: object.StorageClass,
  }));
  return {
    objects,
    prefixes: (output.CommonPrefixes ?? []).map((entry) => decodeKey(entry.Prefix, output.EncodingType)),
  };
}

/** S3 form-encodes keys, in listings that ask for it and in bucket notifications: `+` is a space. */
export function formDecode(key: string): string {
  return /[%+]/.test(key) ? decodeURIComponent(key.replaceAll("+", " ")) : key;
}

export function decodeKey(key: string | undefined, encoding: string | undefined): string {
  return encoding === "url" ? formDecode(key ?? "") : (key ?? "");
}

/** Every page after `request.after`. This ignores the deadline, so the caller must decide when to stop. */
export async function* listPages(aws: Aws, start: Address, request: ListRequest = {}): AsyncGenerator<Page> {
  for (let { after } = request; ; ) {
    const page = await listPage(aws, start, { ...request, after });
    yield page;
    if (!page.more) return;
    after = laterKey(page.objects.at(-1)?.key ?? "", page.prefixes.at(-1) ?? "");
  }
}

/** Every object whose key starts with `start.key`, a page at a time. */
export async function* listObjects(aws: Aws, start: Address, after = ""): AsyncGenerator<StoredObject[]> {
  for await (const { objects, more } of listPages(aws, start, { after })) {
    if (objects.length > 0) yield objects;
    if (more) aws.deadline.stopIfNear();
  }
}

/** The folders directly under a prefix. Files there are passed over. */
export async function listFolders(aws: Aws, prefix: Prefix): Promise<Prefix[]> {
  const folders: Prefix[] = [];
  for await (const { prefixes, more } of listPages(aws, prefix, { delimiter: "/" })) {
    for (const key of prefixes) folders.push(prefix.child(key.slice(prefix.key.length)));
    if (more) aws.deadline.stopIfNear();
  }
  return folders;
}

/** A listing that fails throws, so false always means that S3 has just shown the prefix empty. */
export async function containsAnything(aws: Aws, prefix: Prefix): Promise<boolean> {
  return (await listPage(aws, prefix, { limit: 1 })).objects.length > 0;
}

/** Looks an object up by listing, which needs no right to read it. */
export async function findObject(aws: Aws, address: Address): Promise<StoredObject | undefined> {
  const [first] = (await listPage(aws, address, { limit: 1 })).objects;
  return first?.key === address.key ? first : undefined;
}
