/**
 * Finds the timestamps that `keep-newest` keeps from expiring. Only a timestamp with data counts, since a scheduler may
 * go on creating empty partitions after its feed has stopped.
 */

import { why } from "../assess/reasons.js";
import type { Aws } from "../aws/aws.js";
import { AwsError } from "../aws/aws-error.js";
import { findObject, listObjects } from "../aws/listing.js";
import { inParallel } from "../core/concurrency.js";
import { Prefix } from "../core/prefix.js";
import type { Reason } from "../core/reason.js";
import type { Aged } from "../drop-records/record.js";
import { readLocationKind } from "../listing/location-kind.js";
import { isDataFile } from "../table/data-file.js";
import type { Retention } from "../table/period.js";
import type { Properties } from "../table/properties.js";
import { startOfSpan } from "../table/value-time.js";
import { ageCountsFrom, type ExpiryRule, expiryRule } from "./expiry.js";

const LISTED_AT_ONCE = 16;

/**
 * The table's expiry rule, with `keep-newest` applied. `partitions` must be all of them, and is iterated several times.
 */
export async function readExpiryRule(
  aws: Aws,
  { retention, readyMarker }: Pick<Properties, "readyMarker"> & { retention: Retention },
  partitions: Iterable<Aged>,
  warn: (reason: Reason) => void,
): Promise<ExpiryRule> {
  const { keepNewest, timestamp } = retention;
  const now = aws.now();
  if (keepNewest === 0) return expiryRule(retention, now);
  // `times` is in the order of `partitions`. NaN marks a partition that cannot be one of the newest.
  const times = Float64Array.from(partitions, (partition) => {
    const from = ageCountsFrom(retention, partition) ?? Number.NaN;
    // A placeholder such as 9999-12-31, or a day made ahead of its data, is not one of the newest.
    return from > now && timestamp && (startOfSpan(timestamp, partition.values) ?? 0) > now ? Number.NaN : from;
  });
  const newestFirst = Float64Array.from(new Set(times.filter((time) => !Number.isNaN(time))))
    .sort()
    .reverse();

  const counted: Prefix[] = [];
  // Each round lists as many timestamps as are still needed, or more if many have turned out to be empty.
  for (let [looked, wanted] = [0, keepNewest]; looked + wanted <= newestFirst.length; ) {
    const round = [...newestFirst.subarray(looked, looked + Math.max(wanted, looked - keepNewest))];
    const locations = new Map(round.map((time): [number, Aged["location"][]] => [time, []]));
    let at = 0;
    for (const { location } of partitions) locations.get(times[at++] as number)?.push(location);
    const found = await inParallel([...locations.values()], LISTED_AT_ONCE, (some) =>
      firstWithData(aws, some, readyMarker, warn),
    );
    // Several days that point at the same folder count as one day with data.
    const isCounted = (place: Prefix | undefined): unknown =>
      place && !counted.some((other) => other.overlaps(place)) && counted.push(place);
    const filled = round.filter((_, position) => isCounted(found[position]));
    if (filled.length >= wanted) return expiryRule(retention, now, filled[wanted - 1]);
    [looked, wanted] = [looked + round.length, wanted - filled.length];
  }
  // Fewer than `keepNewest` timestamps have data, so no partition may expire.
  return Object.assign(expiryRule(retention, now, Number.NEGATIVE_INFINITY), { sparesAll: true });
}

/** The first location that has data. If the table has a ready marker, a folder without that marker does not count. */
export async function firstWithData(
  aws: Aws,
  locations: Aged["location"][],
  readyMarker: Properties["readyMarker"],
  warn: (reason: Reason) => void,
): Promise<Prefix | undefined> {
  const isData = (key: string, name: string): boolean => name !== readyMarker && isDataFile(key, name);
  for (const directory of locations.flatMap((location) => Prefix.parse(location) ?? [])) {
    aws.deadline.stopIfNear();
    try {
      if (readyMarker && !(await findObject(aws, directory.object(readyMarker)))) continue;
      let hasObjects = false;
      for await (const page of listObjects(aws, directory)) {
        if (page.some(({ key, size }) => size > 0 && isData(key, key.slice(directory.key.length)))) return directory;
        hasObjects = true;
      }
      if ((await readLocationKind(aws, directory, hasObjects)) === "file") return directory;
    } catch (error) {
      if (!(error instanceof AwsError && (error.isDenial || error.code === "NoSuchBucket"))) throw error;
      warn(why.newestUnseen(directory.bucket));
    }
  }
  return undefined;
}
