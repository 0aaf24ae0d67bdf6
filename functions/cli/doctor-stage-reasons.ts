/** The messages of `doctor --stage`, which invokes each deployed function as a dry run. */

import type { Refuser } from "../aws/missing-right.js";
import { permissionIn } from "../aws/missing-right.js";
import { counted } from "../core/amounts.js";
import { reasons } from "../core/reason.js";
import type { TableName } from "../table/table.js";
import { fullName } from "../table/table.js";
import { shellWord } from "./printable.js";

/** With the default parameters, each of four queues has five workers, and there are three timers. */
export const DEFAULT_INVOCATIONS = 23;

export interface Refusal {
  /** The function's own message, which names the action and the resource. */
  message: string;
  role: string;
  /** The table whose partitions the function was to change. */
  table?: TableName;
}

/**
 * The command that grants the missing permissions. A table whose partitions the function changes needs more than
 * DESCRIBE.
 */
function grantCommand(role: string, table: TableName | undefined, asked = "DESCRIBE"): string {
  const named = table
    ? { DatabaseName: table.database, Name: table.name }
    : { DatabaseName: "DATABASE", TableWildcard: {} };
  const permissions = table ? "DESCRIBE SELECT INSERT DELETE ALTER" : asked;
  const principal = shellWord(`DataLakePrincipalIdentifier=${role}`);
  const resource = shellWord(JSON.stringify({ Table: named }));
  return `aws lakeformation grant-permissions --principal ${principal} --resource ${resource} --permissions ${permissions}`;
}

export const why = reasons({
  dryRunPassed: (done: number) => ({
    cause: `The function's dry run met no refusal. Tables and scratch roots tried: ${done}.`,
  }),
  dryRunUnfinished: () => ({
    cause: "The function's dry run ran out of time, so some tables were not tried.",
    remedy: "To try a particular table, name it.",
  }),
  dryRunFailed: ({ message }: { message: string }) => ({ cause: message }),
  noTableToTry: () => ({
    cause: "The function needs a table to try, and you can see none that has opted in.",
    remedy: "Name a table.",
  }),
  writesUntried: () => ({
    cause: "A dry run writes, deletes and queues nothing, so those rights are not tried.",
    remedy: "Watch the first real runs with tablekeeper status.",
  }),
  concurrencyTooLow: (limit: number) => ({
    cause: `The account can run ${counted(limit, "invocation")} at once, and with its default parameters the stack uses up to ${DEFAULT_INVOCATIONS}. Lambda may throttle a timer, or a pause sent to hold-deletions.`,
    remedy:
      "Raise Lambda's concurrent executions in Service Quotas, or lower WORKER_CONCURRENCY and EVENT_CONCURRENCY.",
  }),
  moreTrouble: (count: number) => ({
    cause: `The function has ${counted(count, "more fault")}.`,
    remedy: "Fix the others first, or name a table.",
  }),
  iamGrantMissing: ({ message, role }: Refusal) => ({
    cause: message,
    remedy: `That identity is ${role}. For a bucket, add it to LAKE_BUCKETS and deploy again. Otherwise allow the role in the bucket's or catalog's policy, its permissions boundary or your organization's policies.`,
  }),
  kmsGrantMissing: ({ message, role }: Refusal) => ({
    cause: message,
    remedy: `Add the key to STATE_KMS_KEYS, CATALOG_KMS_KEYS or LAKE_KMS_KEYS, by what it encrypts, and deploy again. The key must be enabled, and its own policy must allow ${role}.`,
  }),
  lakeFormationGrantMissing: ({ message, role, table }: Refusal) => ({
    cause: message,
    remedy: `Run: ${grantCommand(role, table, permissionIn(message))}`,
  }),
  tableUnseen: ({ role, table, count }: { role: string; table?: TableName; count: number }) => ({
    cause: `The function does not see ${counted(count, "table")} that you can see${table ? `, such as ${fullName(table)}` : ""}. Glue leaves out, with no error, what Lake Formation hides.`,
    remedy: `Run: ${grantCommand(role, table)}`,
  }),
});

export const WHY_REFUSED = {
  iam: why.iamGrantMissing,
  kms: why.kmsGrantMissing,
  lakeFormation: why.lakeFormationGrantMissing,
} satisfies Record<Refuser, unknown>;
