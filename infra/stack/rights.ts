/**
 * Every right that a role has outside the lake, with its reason. The rights inside the lake are in
 * functions/runtime/grants.ts. The template, the Terraform module and docs/reference/roles.md are all made from the two
 * lists.
 */
import type { FunctionName } from "../../functions/runtime/grants.js";
import { OLD_VERSION_DAYS } from "./state-bucket.js";

/** What a right applies to, as the manual words it. A right whose scope is empty in a deployment is left out. */
export const SCOPES = {
  logs: "its own log group",
  catalog: "every database and table of the catalog",
  managed: "the tables inside the patterns",
  schemas: "any resource, since a schema's version has no ARN",
  stateBucket: "the state's bucket",
  state: "the state location",
  roles: "the roles of `ROLES` in whose prefixes it has work",
  queue: "its own queue",
  outbox: "its own work queue; for `register-objects`, its dead-letter queue",
  stateKeys: "`STATE_KMS_KEYS`",
  markerKeys: "`LAKE_KMS_KEYS`, with `SCRATCH_ROOTS`",
  catalogKeys: "`CATALOG_KMS_KEYS`",
  queueKey: "`QUEUE_KMS_KEY`",
  network: "any resource, with `VPC_SUBNETS`",
};

export type Scope = keyof typeof SCOPES;

export interface Right {
  to: FunctionName[];
  /** An explicit denial, which no other policy can override. */
  deny?: true;
  actions: string[];
  on: Scope;
  /** The keys within the state location to which the right applies. `FUNCTION` stands for the function's name. */
  keys?: string[];
  /** By operator, then by key. */
  condition?: Record<string, Record<string, string>>;
  why: string;
}

const DISCOVER = "discover-partitions";
const REGISTER = "register-objects";
const EXPIRE = "expire-partitions";
const RESTORE = "restore-partitions";
const CLEAN = "clean-scratch";
const HOLD = "hold-deletions";
const TIMERS: FunctionName[] = [DISCOVER, EXPIRE, CLEAN];
/** The functions that can add a partition to the catalog. */
const REGISTRARS: FunctionName[] = [DISCOVER, REGISTER, EXPIRE, RESTORE];
const JOBS: FunctionName[] = [...REGISTRARS, CLEAN];
const ALL: FunctionName[] = [...JOBS, HOLD];

const GET = "s3:GetObject";
const PUT = "s3:PutObject";
const DELETE = "s3:DeleteObject";
const USE_KEY = ["kms:Decrypt", "kms:GenerateDataKey"];
const INTERFACES = [
  "ec2:CreateNetworkInterface",
  "ec2:DescribeNetworkInterfaces",
  "ec2:DescribeSubnets",
  "ec2:DeleteNetworkInterface",
  "ec2:AssignPrivateIpAddresses",
  "ec2:UnassignPrivateIpAddresses",
];

const right = (to: FunctionName[], actions: string[], on: Scope, why: string, more?: Partial<Right>): Right => ({
  to,
  actions,
  on,
  why,
  ...more,
});
const inState = (to: FunctionName[], actions: string[], keys: string[], why: string, more?: Partial<Right>): Right =>
  right(to, actions, "state", why, { keys, ...more });
/** AWS does not say whether a batch call needs the singular action too, so both are given. */
const partitions = (verb: string): string[] => [`glue:Batch${verb}Partition`, `glue:${verb}Partition`];
/** Allows a key to be used only through this AWS service, and not directly. */
const via = (service: string): Partial<Right> => ({ condition: { StringLike: { "kms:ViaService": `${service}.*` } } });

export const RIGHTS: Right[] = [
  right(ALL, ["logs:CreateLogStream", "logs:PutLogEvents"], "logs", "Its log, which also carries its metrics."),

  right(
    ALL,
    ["glue:GetDatabase", "glue:GetDatabases", "glue:GetTable", "glue:GetTables"],
    "catalog",
    "To find tables. The patterns do not narrow this, since a table outside them may use the same data.",
  ),
  right(
    [EXPIRE, CLEAN],
    ["glue:GetPartitions"],
    "catalog",
    "To check that no partition of any table uses the data that is to be deleted.",
  ),
  right(
    [HOLD],
    ["glue:GetPartitions"],
    "catalog",
    "To check a hold's filter, and to find partitions outside their table.",
  ),
  right([DISCOVER, REGISTER, RESTORE], ["glue:GetPartitions"], "managed", "To list what is registered."),
  right(REGISTRARS, partitions("Get"), "managed", "To read a partition before changing it."),
  right(REGISTRARS, partitions("Create"), "managed", "To add a partition, or to put an expired one back."),
  right([DISCOVER], partitions("Update"), "managed", "To correct a partition's location or columns."),
  right([DISCOVER, EXPIRE], partitions("Delete"), "managed", "To drop a partition that is gone or has expired."),
  right(ALL, ["glue:GetSchemaVersion"], "schemas", "Glue asks for it where a table's schema is in a registry."),

  right(
    ALL,
    ["s3:ListBucket"],
    "stateBucket",
    "To list the state. With a condition on the prefix, S3 would report a missing object as a denial.",
  ),
  inState(
    JOBS,
    [GET],
    ["*"],
    "To read the state: the policy, holds, every table's drop records, last runs, leases and history, receipts and its own progress.",
  ),
  inState([...TIMERS, RESTORE], [PUT], ["leases/*", "runs/*"], "To take a table's lease, and to record a run."),
  inState([...TIMERS, RESTORE], [PUT, DELETE], ["cursors/*"], "To save progress for the next invocation."),
  inState(
    [DISCOVER, REGISTER, EXPIRE],
    [PUT],
    ["summaries/*"],
    "To keep the summary of a table's drop records, which idle runs read.",
  ),
  inState(
    REGISTRARS,
    [PUT, DELETE],
    ["records/*"],
    "To record an expiry, and to delete the record when the partition is registered again.",
  ),
  inState([DISCOVER, REGISTER], [PUT], ["index/*"], "To keep the index by which an event finds its table."),
  inState([EXPIRE], [PUT], ["receipts/*"], "To record what a purge deleted."),
  inState(
    [EXPIRE, CLEAN],
    [PUT],
    ["references/FUNCTION.*"],
    "To share one scan of the catalog among the function's workers.",
  ),
  inState(
    JOBS,
    [PUT],
    ["history/*"],
    "To record what the function did. No role may delete an entry, but these roles can overwrite an entry. Only " +
      `a versioned bucket keeps the earlier version, as the stack's own bucket does for ${OLD_VERSION_DAYS} days.`,
  ),
  inState(TIMERS, [PUT], ["settings/FUNCTION.json"], "To save the function's settings for the command line."),
  ...TIMERS.map((owner) => {
    const others = JOBS.filter((name) => name !== owner);
    return inState(others, [GET], [`settings/${owner}.json`], "A function reads only its own settings.", {
      deny: true,
    });
  }),
  inState(
    [HOLD],
    [GET, PUT],
    ["holds/*"],
    "To place and release holds. A release adds a second object and deletes nothing.",
  ),
  inState(
    [...TIMERS, HOLD],
    [GET, PUT],
    ["references/held.json"],
    "To record where held data is, and where it is moved to.",
  ),
  inState(JOBS, [PUT, DELETE], ["holds/*"], "No function that must obey a hold can release the hold.", { deny: true }),

  inState(
    [EXPIRE],
    [PUT],
    ["policy-memory/*"],
    "To remember each table's retention, so that losing a property by accident does not delete data sooner.",
  ),
  inState(ALL, [PUT, DELETE], ["policy/*"], "No function can change the policy that it follows.", { deny: true }),
  right(JOBS, ["sts:AssumeRole"], "roles", "To act in another owner's prefix as that owner's role."),
  right(JOBS, ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"], "queue", "To take its messages."),
  right(
    JOBS,
    ["sqs:SendMessage"],
    "outbox",
    "To queue work. Lambda also uses this right to send a failed invocation to the dead-letter queue.",
  ),

  right(ALL, USE_KEY, "stateKeys", "To read and write encrypted state.", via("s3")),
  right([CLEAN], USE_KEY, "markerKeys", "For scratch markers. Listing and deleting data need no key.", via("s3")),
  right(
    ALL,
    [...USE_KEY, "kms:Encrypt", "kms:DescribeKey"],
    "catalogKeys",
    "To use an encrypted catalog.",
    via("glue"),
  ),
  right(
    ALL,
    ["kms:CreateGrant"],
    "catalogKeys",
    "In case Glue asks for a grant on the key in the caller's name, which has not been tried on AWS. The function cannot create a grant itself.",
    via("glue"),
  ),
  right(JOBS, USE_KEY, "queueKey", "To read and write encrypted messages.", via("sqs")),

  right(ALL, INTERFACES, "network", "Lambda uses these rights to attach the function to the VPC."),
  right(
    ALL,
    INTERFACES,
    "network",
    "The function's own code may not use these rights. Only the code's calls carry the condition's key, so Lambda's calls are still allowed.",
    {
      deny: true,
      condition: { Null: { "lambda:SourceFunctionArn": "false" } },
    },
  ),
];
