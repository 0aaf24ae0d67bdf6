/** What a pipeline asks of a named run: whether the partitions that it names can be read. */

import { Readiness } from "../../assess/readiness.js";
import { AwsError } from "../../aws/aws-error.js";
import { chunks, inParallel } from "../../core/concurrency.js";
import type { Reason } from "../../core/reason.js";
import type { Registered } from "../../partitions/registered.js";
import type { Work } from "../../runner/work.js";
import type { Table } from "../../table/table.js";
import { why } from "./reasons.js";

/** Each partition takes a listing, and a caller that names a whole year wants to know little more than "any". */
const MOST_READY = 1000;
const AT_ONCE = 40;

/** The causes that a writer ends by doing its work. Any other cause needs a person, and waiting would not help. */
export const MAY_PASS = [
  "nothingWritten",
  "noOutput",
  "notReady",
  "awaitsRootMarker",
  "spanNotOver",
  "notQuietYet",
  "stagingInUse",
  "awaitsErasure",
];

/** Counts the ready partitions as `ready`, and returns why the first of the others is not. */
export async function countReady(
  { run, tally }: Work,
  table: Table,
  registered: Registered,
  indexes: number[],
): Promise<Reason | undefined> {
  const readiness = new Readiness(run.aws, run.settings, table);
  const whyNotReadable = async (index: number): Promise<Reason | undefined> => {
    const { directory, location, values } = registered.at(index);
    if (!directory || directory.isInDirectoryBucket) return why.readinessUnknown(location);
    // A partition may lie in a bucket that this identity cannot list, and the catalog is right all the same.
    return readiness.whyNotReadable(directory, values).catch((error) => {
      if (!(error instanceof AwsError && (error.isDenial || error.code === "NoSuchBucket"))) throw error;
      return why.readinessUnknown(location);
    });
  };
  let [ready, first] = [0, undefined as Reason | undefined];
  for (const chunk of chunks(indexes, AT_ONCE)) {
    if (ready >= MOST_READY) break;
    const reasons = await inParallel(chunk, AT_ONCE, whyNotReadable);
    ready += reasons.filter((reason) => !reason).length;
    first ??= reasons.find(Boolean);
  }
  tally.count("ready", Math.min(ready, MOST_READY));
  return first;
}
