/**
 * The trials of `doctor --probe` that check conditional writes, batch deletions, objects' times and multipart uploads.
 */

import { hasStatus } from "../../../aws/aws-error.js";
import { deleteListed } from "../../../aws/deletion.js";
import type { StoredObject } from "../../../aws/listing.js";
import { swapObject } from "../../../aws/objects.js";
import { listUploads } from "../../../aws/uploads.js";
import { sleep } from "../../../core/clock.js";
import { together } from "../../../core/concurrency.js";
import { SECOND } from "../../../core/duration.js";
import { difference, type Folder, ok, rule, type Trial, untried, warn } from "./trial.js";

const CONTENDERS = 8;
/** S3's times are whole seconds, and come from more than one machine. */
const CLOCK_SLACK = 2 * SECOND;

export const WRITING_TRIALS: Trial[] = [
  rule({
    name: "races",
    expected: "Of several conditional writes at once, one wins.",
    otherwise: "Two jobs could hold one lease. Keep the state and scratch roots in another store.",
    guardsData: true,
    async differs({ aws, prefix }) {
      let etag: string | undefined;
      for (const condition of ["If-None-Match", "If-Match"]) {
        const write = () => swapObject(aws, prefix.object("a"), JSON.stringify(aws.clock.uuid()), etag);
        // Every write must have ended before the folder is cleared, even if one fails.
        const winners = (await together(...Array.from({ length: CONTENDERS }, write))).filter((swap) => swap.won);
        if (winners.length !== 1) return `${winners.length} of ${CONTENDERS} writes with one ${condition} won.`;
        etag = winners[0]?.etag;
      }
      return undefined;
    },
  }),
  rule({
    name: "batch-delete",
    expected: "One request deletes the objects whose ETags match, and leaves one that was rewritten.",
    otherwise:
      "A purge could delete new data, or never finish. Do not turn on purging or scratch cleaning for this store.",
    guardsData: true,
    async differs(folder) {
      await folder.putAll(["as-listed", "rewritten"]);
      const listed = await folder.objects();
      await folder.put("rewritten");
      await deleteListed(folder.aws, folder.prefix, listed);
      return difference("it leaves", await folder.names(), ["rewritten"]);
    },
  }),
  {
    name: "missing-key",
    refused: (message) => warn(`A purge that meets an object which is already gone would fail: ${message}`),
    async run(folder) {
      await folder.put("there");
      const [there] = await folder.objects();
      if (!there) return untried("The object that was written for this trial is not listed.");
      const missing = { ...there, key: folder.prefix.object("missing").key };
      const answer = await answerForMissing(folder, missing);
      await unlessMissing(deleteListed(folder.aws, folder.prefix, [missing, there]));
      if ((await folder.names()).length === 0)
        return ok(`In a batch, a key that is gone ${answer}. Purges handle that.`);
      return warn(`In a batch, a key that is gone ${answer}, and the others stay. Purges may take several runs.`);
    },
  },
  rule({
    name: "clock",
    expected: "An object's time agrees with the time of the store's replies.",
    otherwise: "Ages would be wrong, so a live lease could be taken for expired. Set the store's clocks.",
    guardsData: true,
    async differs(folder) {
      await folder.objects();
      const before = folder.aws.now();
      await folder.put("a");
      const [{ modified = before } = {}] = await folder.objects();
      const off = Math.max(before - modified, modified - folder.aws.now());
      return off > CLOCK_SLACK ? `a new object's time is off by ${Math.round(off / SECOND)} s.` : undefined;
    },
  }),
  rule({
    name: "uploads",
    expected: "An unfinished upload shows among the uploads, and not among the objects.",
    otherwise: "A directory whose job is still uploading could be taken for idle. Set no idle time for scratch here.",
    guardsData: true,
    async differs(folder) {
      const finish = await beginUpload(folder);
      const uploads = (await listUploads(folder.aws, folder.prefix)).map(({ key }) => folder.nameOf(key));
      const objects = await folder.names();
      // If the store does not list the upload, the clean-up cannot find and abort it. So the upload is finished here.
      if (uploads.length === 0) await finish();
      return difference("the uploads are", uploads, ["a"]) ?? difference("the objects are", objects, []);
    },
  }),
  {
    name: "upload-time",
    refused: untried,
    async run(folder) {
      const { aws } = folder;
      const finish = await beginUpload(folder);
      const began = aws.now();
      await sleep(aws.clock, CLOCK_SLACK);
      await finish();
      const [object] = await folder.objects();
      if (!object || aws.now() - began < CLOCK_SLACK) return untried("The store's clock did not move meanwhile.");
      if (object.modified > began)
        return ok("A multipart object has the time when its upload ended, unlike S3's. That is safer.");
      return ok("A multipart object has the time when its upload began, so keep idle times above your longest upload.");
    },
  },
];

/** AWS does not say what `DeleteObjects` answers for a key that is gone, when it is given an ETag for it. */
async function answerForMissing({ aws, prefix }: Folder, { key, etag }: StoredObject): Promise<string> {
  const input = { Bucket: prefix.bucket, Delete: { Objects: [{ Key: key, ETag: etag }] } };
  const reply = await unlessMissing(aws.call("DeleteObjects", input, { resource: prefix.uri }));
  if (!reply) return "fails the whole request with 404";
  const code = reply.output.Errors?.[0]?.Code;
  return code ? `gets ${code}` : "counts as deleted";
}

function unlessMissing<Result>(call: Promise<Result>): Promise<Result | undefined> {
  return call.catch((error) => (hasStatus(error, 404) ? undefined : Promise.reject(error)));
}

/** Begins a multipart upload of the object `a`, and returns a function that completes the upload. */
async function beginUpload({ aws, prefix }: Folder): Promise<() => Promise<unknown>> {
  const [object, call] = [{ Bucket: prefix.bucket, Key: prefix.object("a").key }, { resource: prefix.uri }];
  const upload = { ...object, UploadId: (await aws.call("CreateMultipartUpload", object, call)).output.UploadId };
  const { ETag } = (await aws.call("UploadPart", { ...upload, PartNumber: 1, Body: "probe" }, call)).output;
  const MultipartUpload = { Parts: [{ PartNumber: 1, ETag }] };
  return () => aws.call("CompleteMultipartUpload", { ...upload, MultipartUpload }, call);
}
