/** What a pipeline asks of a named run: whether the partitions that it names can be read. */

import { Readiness } from "../../assess/readiness.js";
import { AwsError } from "../../aws/aws-error.js";
import { chunks, inParallel } from "../../core/concurrency.js";
import type { Reason } from "../../core/reason.js";
import type { Registered } from "../../partitions/registered.js";
import type { Work } from "../../runner/work.js";
import type { Table } from "../../table/table.js";
import { why } from "./reasons.js";

/**
 * The most ready partitions that are counted. Each takes a listing, and a caller mostly wants to know whether there is
 * any.
 */
const MOST_READY = 1000;
const AT_ONCE = 40;

/** The causes that end when a writer finishes its work. Any other cause needs a person, so waiting would not help. */
export const ENDS_BY_ITSELF = [
  "nothingWritten",
  "noOutput",
  "notReady",
  "awaitsRootMarker",
  "spanNotOver",
  "notQuietYet",
  "stagingInUse",
  "awaitsErasure",
];

/** Counts the ready partitions in the tally's `ready`. Returns the reason of the first partition that is not ready. */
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
    // A partition may lie in a bucket that this identity cannot list. That does not fail the run, since the catalog is
    // right.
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
