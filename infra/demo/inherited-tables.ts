import type { TableInput } from "@aws-sdk/client-glue";
import { DAY } from "../../functions/core/duration.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import { BUCKET } from "./sample-lake.js";

const COLUMNS = [
  { Name: "id", Type: "bigint" },
  { Name: "amount", Type: "double" },
];

const ownedBy = (owner: string): Partial<TableInput> => ({ Parameters: { "tablekeeper.owner": owner } });

/** Tables of the kind that a team inherits. None has opted in, and each has a different fault. */
export function createInheritedTables(sandbox: Sandbox, now = Date.now()): void {
  const dayOf = (ago: number): string => new Date(now - ago * DAY).toISOString().slice(0, 10);
  const daysBack = (count: number): number[] => Array.from({ length: count }, (_, at) => at + 1);
  // Only the listing shows these sizes, so that the audit has real costs to show and the sandbox stays small.
  const put = (key: string, gibibytes: number, ago: number): void =>
    sandbox.s3.put(BUCKET, key, "x", { listedSize: gibibytes * 2 ** 30, lastModified: now - ago * DAY });
  const create = (database: string, Name: string, key: string | undefined, more: Partial<TableInput> = {}) => {
    const descriptor = { Location: `s3://${BUCKET}/${Name}`, Columns: COLUMNS };
    const PartitionKeys = key ? [{ Name: key, Type: "string" }] : [];
    const TableInput = { Name, TableType: "EXTERNAL_TABLE", PartitionKeys, StorageDescriptor: descriptor, ...more };
    sandbox.call("CreateTable", { DatabaseName: database, TableInput });
    return (value: string, folder: string, Columns = COLUMNS): void => {
      const PartitionInput = { Values: [value], StorageDescriptor: { Location: `s3://${BUCKET}/${folder}`, Columns } };
      sandbox.call("CreatePartition", { DatabaseName: database, TableName: Name, PartitionInput });
    };
  };
  sandbox.call("CreateDatabase", { DatabaseInput: { Name: "logs" } });

  // The table's crawler stopped twelve days ago, its producer was down for three days, and someone deleted two more
  // days.
  const addClicks = create("logs", "clicks", "dt", ownedBy("web"));
  for (const ago of daysBack(130).filter((day) => day < 40 || day > 42)) {
    const folder = `clicks/dt=${dayOf(ago)}`;
    if (ago !== 66 && ago !== 67) put(`${folder}/part-0.parquet`, 96, ago);
    if (ago > 12) addClicks(dayOf(ago), folder);
  }
  put("clicks/_temporary/0/task_0007/part-0.parquet", 1500, 41);

  // Firehose names no key in its folders.
  create("logs", "requests", "dt", ownedBy("web"));
  for (const ago of daysBack(30)) put(`requests/${dayOf(ago).replaceAll("-", "/")}/events.gz`, 32, ago);

  // The table was copied and given a new location, but its partitions still point to the old location.
  const addRefunds = create("sales", "refunds", "dt", ownedBy("finance"));
  for (const ago of daysBack(20)) {
    for (const root of ["refunds", "old/refunds"]) put(`${root}/dt=${dayOf(ago)}/part-0.parquet`, 16, ago);
    addRefunds(dayOf(ago), `old/refunds/dt=${dayOf(ago)}`);
  }

  // A column was added without CASCADE.
  const addStores = create("sales", "stores", "country");
  for (const country of ["ch", "no", "pe"]) {
    put(`stores/country=${country}/part-0.parquet`, 8, 200);
    addStores(country, `stores/country=${country}`, country === "pe" ? COLUMNS : COLUMNS.slice(0, 1));
  }

  create("sales", "ledger", undefined, { Parameters: { table_type: "ICEBERG" } });
  put("ledger/data/00000-0.parquet", 640, 2);
  put("exports/2023/customers.csv", 2200, 900);
}
