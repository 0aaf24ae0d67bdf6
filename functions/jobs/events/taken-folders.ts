import { AwsError } from "../../aws/aws-error.js";
import { partitionPages } from "../../aws/partition-scan.js";
import { once } from "../../core/concurrency.js";
import { Prefix } from "../../core/prefix.js";
import type { Work } from "../../runner/work.js";
import { stateAddress } from "../../state/addresses.js";
import { readLastRun } from "../../state/last-run.js";
import type { Table } from "../../table/table.js";
import { why } from "./reasons.js";

/**
 * Those of some new folders at which a partition with other values is registered. Glue finds partitions only by their
 * values, so this reads them all. It stops after the first page if the timer has seen no such partition in the table.
 */
export async function takenAmong({ run, tally }: Work, table: Table, folders: Prefix[]): Promise<Set<string>> {
  const { aws, settings } = run;
  const [wanted, taken] = [new Set(folders.map(({ uri }) => uri)), new Set<string>()];
  const mustReadOn = once(async (): Promise<boolean> => {
    const lastRun = settings.state && (await readLastRun(aws, stateAddress.lastRun(settings.state, "discover", table)));
    return lastRun?.usesOthersFolders !== false;
  });
  try {
    for await (const { Partitions = [], NextToken } of wanted.size > 0 ? partitionPages(aws, table) : []) {
      for (const { StorageDescriptor } of Partitions) {
        const uri = Prefix.parse(StorageDescriptor?.Location)?.uri ?? "";
        if (wanted.has(uri)) taken.add(uri);
      }
      if (NextToken && !(await mustReadOn())) break;
    }
  } catch (error) {
    // A role that was made for an earlier release lacks this right, and must go on registering.
    if (!(error instanceof AwsError && error.isDenial)) throw error;
    tally.warn(why.foldersUnchecked(error));
  }
  return taken;
}
