/** The table `sales.orders` in the sandbox, on which the demo shows discovery, retention and holds. */

import type { TableInput } from "@aws-sdk/client-glue";
import type { Sandbox } from "../sandbox/sandbox.js";

export const BUCKET = "lake";
export const TABLE = "sales.orders";
export const SCRATCH_ROOT = `s3://${BUCKET}/tmp/`;

export const SETTINGS = {
  TABLEKEEPER_STATE_LOCATION: "s3://tablekeeper-state/",
  TABLEKEEPER_PURGE_LOCATIONS: `s3://${BUCKET}/orders/`,
  TABLEKEEPER_SCRATCH_ROOTS: SCRATCH_ROOT,
};

const target = { DatabaseName: "sales", TableName: "orders" };
const LOCATION = `s3://${BUCKET}/orders`;

function orders(properties: Record<string, string>): TableInput {
  return {
    Name: target.TableName,
    TableType: "EXTERNAL_TABLE",
    Parameters: { "discover.partitions": "true", ...properties },
    PartitionKeys: [
      { Name: "day", Type: "date" },
      { Name: "city", Type: "string" },
    ],
    StorageDescriptor: { Location: LOCATION, Columns: [{ Name: "amount", Type: "double" }] },
  };
}

/** One table whose catalog has fallen behind: two folders are not registered, and one partition's folder is gone. */
export function createSampleLake(sandbox: Sandbox): void {
  sandbox.s3.createBucket("tablekeeper-state");
  sandbox.call("CreateDatabase", { DatabaseInput: { Name: target.DatabaseName } });
  sandbox.call("CreateTable", { DatabaseName: target.DatabaseName, TableInput: orders({}) });
  // December has no day 32, so discovery leaves that folder out.
  for (const directory of ["01/city=Oslo", "02/city=Oslo", "02/city=Biel%2FBienne", "32/city=Oslo"]) {
    sandbox.s3.put(BUCKET, `orders/day=2026-12-${directory}/part-0.parquet`, "sample rows");
  }
  for (const day of ["2026-11-30", "2026-12-01"]) {
    const StorageDescriptor = { ...orders({}).StorageDescriptor, Location: `${LOCATION}/day=${day}/city=Oslo` };
    sandbox.call("CreatePartition", { ...target, PartitionInput: { Values: [day, "Oslo"], StorageDescriptor } });
  }
}

export function setProperties(sandbox: Sandbox, properties: Record<string, string>): void {
  sandbox.call("UpdateTable", { DatabaseName: target.DatabaseName, TableInput: orders(properties) });
}

export function describeCatalog(sandbox: Sandbox): string {
  const { Partitions = [] } = sandbox.call("GetPartitions", target);
  const partitions = Partitions.map(({ Values = [] }) => `[${Values.join(" ")}]`);
  return partitions.sort().join(" ") || "no partitions";
}
