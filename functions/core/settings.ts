import type { NamePattern, TablePattern } from "./name-pattern.js";
import type { Prefix } from "./prefix.js";
import type { Reason } from "./reason.js";

/** The types of table that a job can take. */
export const TABLE_TYPES = ["MANAGED_TABLE", "EXTERNAL_TABLE"];

/** The values of the `TABLEKEEPER_…` environment variables. `runtime/settings.ts` reads them. */
export interface Settings {
  /** Absent only in a dry run from the command line. */
  state?: Prefix;
  catalogId?: string;
  databases: NamePattern;
  tables: NamePattern;
  tableTypes: string[];
  discoverByDefault: boolean;
  tableConcurrency: number;
  purgeLocations: Prefix[];
  purgeDelayMs: number;
  minRetentionMs?: number;
  /** Tables, as `database.table`, that are left out of the check for whether a table still uses data to be deleted. */
  referencesIgnore?: TablePattern;
  /** The only tables, as `database.table`, in which partitions can be erased. */
  erasableTables?: TablePattern;
  scratchRoots: Prefix[];
  scratchMaxIdleMs?: number;
  stagingLocations: Prefix[];
  stagingMaxIdleMs: number;
  /** Names of staging directories beside the built-in ones. */
  stagingNames: string[];
  leaseTtlMs: number;
  /** The IAM role to assume for the data under each prefix. */
  roles: { prefix: Prefix; arn: string }[];
  dryRun: boolean;
  queueUrl?: string;
  attempts?: number;
  /** Warnings about settings that are valid, but may not mean what their author intended. */
  warnings: Reason[];
}

/** The only places in which lake data is ever deleted. */
export function deletablePrefixes({ purgeLocations, scratchRoots, stagingLocations }: Settings): Prefix[] {
  return [...purgeLocations, ...scratchRoots, ...stagingLocations];
}
