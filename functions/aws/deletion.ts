/**
 * The requests that delete listed objects, and everything under a prefix. The Lambda functions delete lake data only
 * through `deletion/`, after every safety check there has passed. Other callers delete only what is their own: drop
 * records, the test objects of `doctor`, or a scratch session.
 */
import { inParallel } from "../core/concurrency.js";
import { KnownError, OutOfTime } from "../core/errors.js";
import { PathIndex } from "../core/path-index.js";
import { type Prefix, uriOf } from "../core/prefix.js";
import { FOLDER_MARKER } from "../table/layout.js";
import type { Aws } from "./aws.js";
import { AwsError, type Fault, hasCode, hasStatus } from "./aws-error.js";
import { inBatches, throwFirst } from "./batch.js";
import { listObjects, PAGE_SIZE, type StoredObject } from "./listing.js";
import type { Output } from "./send.js";
import { abortUpload, listUploads } from "./uploads.js";

type Listed = Pick<StoredObject, "key" | "etag">;
type Faults<Item> = Map<Item, Fault>;

/** XML cannot carry these characters unchanged, so a key that has one cannot go into a `DeleteObjects` request. */
const UNFIT_FOR_XML = /[\p{Cc}\u2028\ufffe\uffff]/u;
const [GONE, REWRITTEN] = ["NoSuchKey", "PreconditionFailed"];

/**
 * Deletes listed objects from directories of one bucket. Each object is deleted only if its ETag is still the listed
 * one. Every object is tried before a failure is thrown. `onDeleted` is called for each deletion that S3 confirms, and
 * for a key that a retried batch reports as missing, since the earlier attempt may have deleted that key.
 */
export async function deleteListed<Item extends Listed>(
  aws: Aws,
  within: Prefix | Prefix[],
  objects: Item[],
  onDeleted: (object: Item) => void = () => {},
): Promise<void> {
  const directories = [within].flat();
  const [place] = directories;
  if (!place) return;
  refuseOutsiders(place.bucket, directories, objects);
  const batch = {
    operation: "DeleteObjects" as const,
    resourceOf: ({ key }: Item) => uriOf({ bucket: place.bucket, key }),
  };
  const plain = objects.filter(({ key }) => !UNFIT_FOR_XML.test(key));
  const awkward = objects.filter(({ key }) => UNFIT_FOR_XML.test(key));
  const send = (how: typeof deleteMany) => (group: Item[]) => how(aws, place, group, onDeleted);
  throwFirst([
    ...(await inBatches(aws, plain, { ...batch, size: PAGE_SIZE, send: send(deleteMany) })),
    ...(await inBatches(aws, awkward, { ...batch, size: 1, send: send(deleteSingly) })),
  ]);
}

/**
 * A last check against a bug in the caller. Each object must have an ETag, and must lie in one of the directories or be
 * its folder marker, as `day=1_$folder$` is for `day=1/`.
 */
function refuseOutsiders(bucket: string, directories: Prefix[], objects: Listed[]): void {
  const index = new PathIndex(directories, ({ key }) => key);
  const markers = new Set(directories.map(({ key }) => key.slice(0, -1) + FOLDER_MARKER));
  const outsider = objects.find(({ key, etag }) => !etag || (index.containing(key).next().done && !markers.has(key)));
  if (outsider || directories.some((directory) => directory.key === "" || directory.bucket !== bucket)) {
    throw new Error(`Refused to delete ${outsider?.key ?? "a whole bucket"} as a part of ${directories[0]?.uri}.`);
  }
}

async function deleteMany<Item extends Listed>(
  aws: Aws,
  place: Prefix,
  group: Item[],
  onDeleted: (object: Item) => void,
): Promise<Faults<Item>> {
  const input = { Bucket: place.bucket, Delete: { Objects: group.map(({ key, etag }) => ({ Key: key, ETag: etag })) } };
  const keys = new Set(group.map(({ key }) => key));
  // The reply must account for every object, or an empty reply would pass for success.
  const isWhole = ({ Deleted = [], Errors = [] }: Output<"DeleteObjects">): boolean =>
    Deleted.length + Errors.length === group.length && Errors.every(({ Key = "" }) => keys.has(Key));
  let attempts = 0;
  // `beforeWrite` runs once for each attempt, so it can count the retries that `call` hides.
  const sender = aws.with({ beforeWrite: () => attempts++ });
  let output: Output<"DeleteObjects">;
  try {
    ({ output } = await sender.call("DeleteObjects", input, { resource: place.uri, isWhole }));
  } catch (error) {
    // S3 may refuse a whole conditional call for one key that is missing.
    if (hasCode(error, GONE)) return deleteSingly(aws, place, group, onDeleted);
    throw error;
  }
  const errors = new Map(
    output.Errors?.map(({ Key, Code = "", Message = "" }) => [Key, { code: Code, detail: Message }]),
  );
  const faults: Faults<Item> = new Map();
  for (const object of group) {
    const fault = errors.get(object.key);
    // If an earlier attempt's reply was lost, a missing key was deleted by that attempt.
    if (!fault || (fault.code === GONE && attempts > 1)) onDeleted(object);
    else if (fault.code !== GONE && fault.code !== REWRITTEN) faults.set(object, fault);
  }
  return faults;
}

async function deleteSingly<Item extends Listed>(
  aws: Aws,
  { bucket }: Prefix,
  group: Item[],
  onDeleted: (object: Item) => void,
): Promise<Faults<Item>> {
  const faults: Faults<Item> = new Map();
  await inParallel(group, 16, async (object) => {
    const { key, etag } = object;
    try {
      await aws.call("DeleteObject", { Bucket: bucket, Key: key, IfMatch: etag }, { resource: uriOf({ bucket, key }) });
      onDeleted(object);
    } catch (error) {
      if (error instanceof AwsError && error.isDenial) faults.set(object, error.fault);
      else if (!hasStatus(error, 412) && !hasCode(error, GONE)) throw error;
    }
  });
  return faults;
}

export interface Emptying {
  /** A key that must not be deleted: the session's marker, which the caller removes last. */
  spare?: string;
  /** Anything written or begun since this time shows that the prefix is in use after all. */
  idleBefore?: number;
  /** Called with each page before any of its objects is deleted. True stops the deletion. */
  isInUse?(page: StoredObject[]): Promise<boolean>;
  onDeleted?(object: StoredObject): void;
}

const MOST_ROUNDS = 10;

/**
 * Deletes everything under a prefix and aborts its unfinished uploads, until a listing shows nothing left. It stops and
 * returns false as soon as it finds the prefix in use: by an object or upload since `idleBefore`, or by `isInUse`.
 */
export async function emptyPrefix(aws: Aws, prefix: Prefix, emptying: Emptying): Promise<boolean> {
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const found = await emptyOnce(aws, prefix, emptying);
    if (found !== "something") return found === "nothing";
  }
  throw new KeptWriting(
    `${prefix.uri} is still being written to after ${MOST_ROUNDS} rounds of deletion. Stop the job that writes ` +
      "there.",
  );
}

class KeptWriting extends KnownError {
  protected readonly kind = "stillBeingWritten";
}

async function emptyOnce(aws: Aws, prefix: Prefix, emptying: Emptying): Promise<"nothing" | "something" | "inUse"> {
  const { spare, idleBefore = Number.POSITIVE_INFINITY, isInUse, onDeleted } = emptying;
  const uploads = await listUploads(aws, prefix);
  if (uploads.some((upload) => upload.began >= idleBefore)) return "inUse";
  let [found, deleted] = [uploads.length, 0];
  let denial: AwsError | undefined;
  const count = (object: StoredObject): void => {
    deleted++;
    onDeleted?.(object);
  };
  try {
    for await (const page of listObjects(aws, prefix)) {
      const objects = page.filter((object) => object.key !== spare);
      if (objects.some((object) => object.modified >= idleBefore) || (await isInUse?.(page))) return "inUse";
      found += objects.length;
      await deleteListed(aws, prefix, objects, count).catch((error) => {
        // If one key may not be deleted, the later pages are still tried.
        if (!(error instanceof AwsError && error.isDenial)) throw error;
        denial ??= error;
      });
    }
  } catch (error) {
    // If every deletion was denied, the denial is the real cause, and more time would not help.
    throw error instanceof OutOfTime && deleted === 0 ? (denial ?? error) : error;
  }
  await inParallel(uploads, 8, (upload) => abortUpload(aws, prefix, upload));
  if (denial) throw denial;
  return found === 0 ? "nothing" : "something";
}
