import type { Aws } from "../aws/aws.js";
import { AwsError } from "../aws/aws-error.js";
import { getTable } from "../aws/tables.js";
import { together } from "../core/concurrency.js";
import type { Prefix } from "../core/prefix.js";
import { stateAddress } from "../state/addresses.js";
import { readLastRun } from "../state/last-run.js";
import type { TableName } from "../table/table.js";
import { describeTable } from "../table/table.js";
import { saysInsideTable } from "./labels.js";
import type { ListedRecord } from "./record-listing.js";

/**
 * Tells, without fetching them, which of a table's drop records lie inside the table. The scan of the catalog notes
 * each place that is in use as a "reference", which stops other deletions there. A record inside its table needs no
 * reference of its own, because the table's reference already protects its data.
 */
export interface RecordsHome {
  isTableGone: boolean;
  contains(record: ListedRecord): boolean;
}

/**
 * A record's label says that its directory lay inside the table when the record was written. That is still true only if
 * the table has not moved since retention last ran, and retention has written or checked the record there.
 */
export async function readRecordsHome(aws: Aws, state: Prefix, name: TableName): Promise<RecordsHome> {
  const [definition, lastRun] = await together(
    // Null means that Glue denied the request. Only undefined shows that the table is gone.
    getTable(aws, name).catch((error) => (error instanceof AwsError && error.isDenial ? null : Promise.reject(error))),
    readLastRun(aws, stateAddress.lastRun(state, "expire", name)),
  );
  const root = definition ? describeTable(name.database, definition).layout?.root : undefined;
  const { recordsRoot, recordsCheckedAt = 0, recordsLabelledFrom = Number.POSITIVE_INFINITY } = lastRun ?? {};
  const hasNotMoved = root !== undefined && root.id === recordsRoot;
  return {
    isTableGone: definition === undefined,
    contains: (record) =>
      hasNotMoved &&
      saysInsideTable(record) &&
      (record.modified < recordsCheckedAt || record.modified >= recordsLabelledFrom),
  };
}
