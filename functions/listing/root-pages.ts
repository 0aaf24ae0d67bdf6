/**
 * Lists pages under a table's root. A template such as `s3://logs-${region}/` gives the root a folder in several
 * buckets. Each such folder is a *scope*, written as `bucket/prefix/`, and a root of one folder has the single scope
 * "". Keys and positions here are relative to the root, so in a root with several scopes they start with their scope.
 */
import type { Aws } from "../aws/aws.js";
import { hasCode } from "../aws/aws-error.js";
import { type ListRequest, listPage, type Page } from "../aws/listing.js";
import { compareKeys, laterKey, past } from "../core/key-order.js";
import type { Root } from "../table/root.js";

/** The scopes that could have keys after the position `after`. */
export function scopesAfter(root: Root, after: string): string[] {
  return root.scopes.filter((scope) => scope === "" || compareKeys(past(scope), after) > 0);
}

export async function pageUnder(aws: Aws, root: Root, scope: string, request: ListRequest = {}): Promise<Page> {
  const start = root.object(scope);
  const { after } = request;
  // If `after` lies in an earlier scope, the listing starts at the beginning of this scope.
  const position = after === undefined ? undefined : root.object(root.spansBuckets ? laterKey(after, scope) : after);
  const pathOf = (key: string): string => root.relative({ bucket: start.bucket, key });
  try {
    const { objects, prefixes, more } = await listPage(aws, start, { ...request, after: position?.key });
    for (const object of objects) object.key = pathOf(object.key);
    return { objects, prefixes: prefixes.map(pathOf), more };
  } catch (error) {
    // The buckets' names come from the table's template, so some of the buckets may not exist yet.
    if (root.spansBuckets && hasCode(error, "NoSuchBucket")) return { objects: [], prefixes: [], more: false };
    throw error;
  }
}

/** The next objects after a position, from whichever scope has them. */
export async function nextObjects(aws: Aws, root: Root, after: string): Promise<Omit<Page, "prefixes">> {
  const scopes = scopesAfter(root, after);
  for (const scope of scopes) {
    const { objects, more } = await pageUnder(aws, root, scope, { after });
    if (objects.length > 0) return { objects, more: more || scope !== scopes.at(-1) };
  }
  return { objects: [], more: false };
}
