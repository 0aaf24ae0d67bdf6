/** Registers directories as partitions. Discovery and events share these steps. */
import { hasReadinessRule, Readiness } from "../assess/readiness.js";
import { why } from "../assess/reasons.js";
import { AwsError } from "../aws/aws-error.js";
import { inParallel } from "../core/concurrency.js";
import type { Prefix } from "../core/prefix.js";
import { type DropRecord, endOfDelay, erasureOf } from "../drop-records/record.js";
import type { PartitionDirectory } from "../table/layout.js";
import type { Table } from "../table/table.js";
import { layoutOf } from "../table/table.js";
import type { Step } from "./steps.js";
import type { Work } from "./work.js";

export function prefixOf(table: Table, directory: PartitionDirectory): Prefix {
  return layoutOf(table).root.child(directory.path);
}

/** The directories that are ready to be added. Each of the others gets a note. */
export async function readyOnes<Directory extends PartitionDirectory>(
  { run, tally }: Work,
  table: Table,
  directories: Directory[],
): Promise<Directory[]> {
  if (!hasReadinessRule(table)) return directories;
  const readiness = new Readiness(run.aws, run.settings, table);
  const blockers = await inParallel(directories, 32, (directory) =>
    readiness.whyNotReady(prefixOf(table, directory), directory.values),
  );
  return directories.filter((directory, at) => {
    if (blockers[at]) tally.note("notReady", prefixOf(table, directory).uri, blockers[at]);
    return !blockers[at];
  });
}

/**
 * Registers new directories. They must be in S3's order: if two spell the same values, the first is registered and the
 * second is noted as a duplicate. Returns the directories that were tried, and the failures among them.
 */
export async function register<Directory extends PartitionDirectory>(
  work: Work,
  table: Table,
  directories: Directory[],
): Promise<{ taken: Directory[]; failures: { directory: Directory; error: AwsError }[] }> {
  const taken = new Map<string, Directory>();
  for (const directory of directories) {
    const duplicate = taken.get(directory.identity);
    if (duplicate) noteDuplicate(work, prefixOf(table, directory), prefixOf(table, duplicate).location);
    else taken.set(directory.identity, directory);
  }
  const plan = [...taken.values()].map((directory): [Step, Directory] => {
    const descriptor = { ...table.descriptor, Location: prefixOf(table, directory).location };
    const partition = { values: directory.values, descriptor };
    return [
      { do: "add", partition, change: { action: "added", values: directory.values, location: descriptor.Location } },
      directory,
    ];
  });
  const { left } = await work.apply(plan.map(([step]) => step));
  const failures = plan.flatMap(([step, directory]) => {
    const error = left.get(step);
    return error instanceof AwsError ? [{ directory, error }] : [];
  });
  return { taken: [...taken.values()], failures };
}

export function noteDuplicate({ tally }: Work, directory: Prefix, registeredAt: string): void {
  tally.note("duplicates", directory.uri, why.duplicateDirectory(registeredAt));
}

/**
 * Notes a directory that is not added because it has a drop record. The timer does not fetch the `record`, and so
 * cannot tell an erasure from an expiry.
 */
export function noteExpired({ run, tally }: Work, directory: Prefix, record?: DropRecord): void {
  const reason =
    record && erasureOf(record)
      ? why.awaitsErasure(endOfDelay(record, run.settings.purgeDelayMs))
      : why.stayedExpired();
  tally.note("stayedExpired", directory.uri, reason);
}
