import type { Address, Prefix } from "../core/prefix.js";
import type { TableName } from "../table/table.js";

/** The jobs that keep their own last run and cursors. */
export type JobName = "discover" | "expire" | "restore" | "scratch";

/** `db.table`, with every character that could be mistaken escaped, so that a folder name reads back as one table. */
function folderOf({ database, name }: TableName): string {
  return [database, name].map((part) => encodeURIComponent(part).replaceAll(".", "%2E")).join(".");
}

export function tableOfFolder(folder: string): TableName | undefined {
  try {
    const [database, name] = folder.split(".").map(decodeURIComponent);
    return database && name && folderOf({ database, name }) === folder ? { database, name } : undefined;
  } catch {
    return undefined;
  }
}

/** Where everything is under the state location. Releases read each other's state, so none of this may move. */
export const stateAddress = {
  lease: (state: Prefix, table: TableName): Address => state.object(`leases/${folderOf(table)}.json`),
  allRuns: (state: Prefix): Prefix => state.child("runs"),
  lastRun: (state: Prefix, job: JobName, table: TableName): Address =>
    state.object(`runs/${job}/${folderOf(table)}.json`),
  tableCursor: (state: Prefix, job: JobName, table: TableName, scope: string): Address =>
    state.object(`cursors/${job}/${folderOf(table)}/${scope}.json`),
  reading: (state: Prefix, job: JobName, table: TableName): Prefix =>
    state.child(`cursors/${job}/${folderOf(table)}/reading`),
  runCursor: (state: Prefix, job: JobName, scope: string): Address => state.object(`cursors/${job}/${scope}.json`),
  allRecords: (state: Prefix): Prefix => state.child("records"),
  records: (state: Prefix, table: TableName): Prefix => state.child(`records/${folderOf(table)}`),
  summary: (state: Prefix, table: TableName): Address => state.object(`summaries/${folderOf(table)}.json`),
  allReceipts: (state: Prefix): Prefix => state.child("receipts"),
  allHistory: (state: Prefix): Prefix => state.child("history"),
  history: (state: Prefix, table: TableName | undefined): Prefix =>
    state.child(`history/${table ? folderOf(table) : "lake"}`),
  receipts: (state: Prefix, table: TableName): Prefix => state.child(`receipts/${folderOf(table)}`),
  locationIndex: (state: Prefix): Address => state.object("index/locations.json"),
  /** `reader` is the name of the function that made the scan. */
  references: (state: Prefix, reader: string): Address => state.object(`references/${reader}.json`),
  /** Under `runs/`, where the roles of every earlier release may write. */
  catalog: (state: Prefix): Address => state.object("runs/catalog.json"),
  holds: (state: Prefix): Prefix => state.child("holds"),
  heldPlaces: (state: Prefix): Address => state.object("references/held.json"),
  allPolicies: (state: Prefix): Prefix => state.child("policy"),
  /**
   * The common start of the keys under `policy/` and `policy-memory/`, so that one listing finds any trace of a policy.
   */
  policyTraces: (state: Prefix): Address => state.object("policy"),
  policy: (state: Prefix): Address => state.object("policy/current.json"),
  policyVersions: (state: Prefix): Prefix => state.child("policy/versions"),
  policyVersion: (state: Prefix, number: number): Address =>
    state.object(`policy/versions/${String(number).padStart(6, "0")}.json`),
  policyMemory: (state: Prefix, id: string): Address => state.object(`policy-memory/${id}.json`),
  settings: (state: Prefix): Prefix => state.child("settings"),
  /** The throw-away objects of `tablekeeper doctor`. */
  probes: (state: Prefix): Prefix => state.child("probes"),
};
