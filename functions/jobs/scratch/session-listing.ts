import type { Aws } from "../../aws/aws.js";
import { AwsError } from "../../aws/aws-error.js";
import { listPages, type Page } from "../../aws/listing.js";
import { listUploads } from "../../aws/uploads.js";
import { compareKeys, past } from "../../core/key-order.js";
import { type Prefix, uriOf } from "../../core/prefix.js";
import type { Work } from "../../runner/work.js";
import { UUID } from "../../session/nested.js";
import { MARKER_NAME } from "../../session/session.js";
import { why } from "./reasons.js";

/**
 * A step of the walk through a root: a session, or only a position to resume from. `end` is the last key that it
 * covers.
 */
export interface ListingStep {
  session?: Prefix;
  end: string;
}

/** `<user>/<session>/`, at the start of a path under a root. */
export const SESSION_PATH = /^[^/]+\/[^/]+\//;

/**
 * The sessions after a position, in S3's order, listed only as they are needed. `withUploads` adds the sessions that
 * contain nothing but unfinished uploads, which no listing of objects shows.
 */
export async function* stepsThrough(
  work: Work,
  root: Prefix,
  after: string,
  withUploads: boolean,
): AsyncGenerator<ListingStep> {
  const uploads = withUploads ? await listUploads(work.run.aws, root) : [];
  const paths = new Set(uploads.flatMap(({ key }) => SESSION_PATH.exec(key.slice(root.key.length)) ?? []));
  const unlisted = [...paths]
    .sort(compareKeys)
    .map((path) => stepAt(root.child(path)))
    .filter(({ end }) => compareKeys(end, after) > 0);
  // Merges the two sorted sequences. A session that has both objects and uploads is given once.
  for await (const step of listedSteps(work, root, after)) {
    for (let first = unlisted[0]; first && compareKeys(first.end, step.end) <= 0; first = unlisted[0]) {
      unlisted.shift();
      if (first.end !== step.end) yield first;
    }
    yield step;
  }
  yield* unlisted;
}

function stepAt(session: Prefix): ListingStep {
  return { session, end: past(session.key) };
}

async function* listedSteps(work: Work, root: Prefix, after: string): AsyncGenerator<ListingStep> {
  // S3's listing leaves out the user's folder that `after` lies in, so the rest of that folder is listed first.
  const inside = root.child(/^[^/]*\//.exec(after.slice(root.key.length))?.[0] ?? "");
  if (inside.key !== root.key && after !== past(inside.key)) yield* stepsOfUser(work, inside, after);
  for await (const { folder, end } of entriesAfter(work.run.aws, root, after)) {
    if (folder) yield* stepsOfUser(work, folder, "");
    else yield { end };
  }
}

/** One user's folder that cannot be listed does not stop the others. */
async function* stepsOfUser(work: Work, user: Prefix, after: string): AsyncGenerator<ListingStep> {
  try {
    const look = (page: Page): void => {
      if (looksLikeSession(user, page)) work.tally.warn(why.rootTooDeep(rootAbove(user)));
    };
    for await (const { folder, end } of entriesAfter(work.run.aws, user, after, look)) yield { session: folder, end };
  } catch (error) {
    if (!(error instanceof AwsError)) throw error;
    work.tally.fail(error);
  }
  yield { end: past(user.key) };
}

/**
 * Whether a folder that should be a user's is itself a session. A user may be named by a UUID too, but then contains
 * sessions.
 */
function looksLikeSession(user: Prefix, { objects, prefixes }: Page): boolean {
  const isUuid = (folder: string): boolean => UUID.test(folder.split("/").at(-2) ?? "");
  if (objects.some(({ key }) => key === user.key + MARKER_NAME)) return true;
  const holdsData = prefixes.length > 0 || objects.some(({ key }) => key !== user.key);
  return isUuid(user.key) && holdsData && !prefixes.some(isUuid);
}

/** The root that a session at this place belongs to, unless the bucket has no room for one. */
function rootAbove({ bucket, key }: Prefix): string | undefined {
  const folders = key.split("/").slice(0, -1);
  return folders.length < 2 ? undefined : uriOf({ bucket, key: [...folders.slice(0, -2), ""].join("/") });
}

/**
 * The folders in a parent. A page that ends in a file gives a position too, since listing loose files can outlast an
 * invocation.
 */
async function* entriesAfter(
  aws: Aws,
  parent: Prefix,
  after: string,
  onPage?: (page: Page) => void,
): AsyncGenerator<{ folder?: Prefix; end: string }> {
  for await (const page of listPages(aws, parent, { after, delimiter: "/" })) {
    onPage?.(page);
    for (const key of page.prefixes) {
      const name = key.slice(parent.key.length);
      // A doubled slash names no folder.
      if (name !== "/") yield { folder: parent.child(name), end: past(key) };
    }
    const lastFile = page.objects.at(-1)?.key ?? "";
    if (page.more && compareKeys(lastFile, page.prefixes.at(-1) ?? "") >= 0) yield { end: lastFile };
  }
}
