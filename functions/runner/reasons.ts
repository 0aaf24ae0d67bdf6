import { describeDuration, isoTime } from "../core/duration.js";
import { messageOf } from "../core/errors.js";
import { reasons } from "../core/reason.js";
import { DISCOVER } from "../table/properties.js";

export const why = reasons({
  outsideDatabasePattern: (pattern: string) => ({
    cause: `Its database is outside TABLEKEEPER_DATABASE_PATTERN (${pattern}).`,
    remedy: "Widen that.",
  }),
  outsideTablePattern: (pattern: string) => ({
    cause: `It is outside TABLEKEEPER_TABLE_PATTERN (${pattern}).`,
    remedy: "Widen that.",
  }),
  outsideTableTypes: (type: string) => ({
    cause: `Its type, ${type}, is not in TABLEKEEPER_TABLE_TYPES.`,
    remedy: "Add it there.",
  }),
  foreignDatabase: (name: string) => ({
    cause: `The database ${name} is a resource link or federated.`,
    remedy: "Manage it in the catalog that owns it.",
  }),
  databaseFailingOver: ({ name, endpoint }: { name: string; endpoint: string }) => ({
    cause: `The database ${name} is failing over (repl.failover.endpoint=${endpoint}).`,
    remedy: "Run again when that has ended.",
  }),
  replicationTarget: (name: string) => ({
    cause: `The database ${name} is a replication target (repl.target.for).`,
    remedy: "Set repl.background.enable to manage it.",
  }),
  notOptedIn: () => ({ cause: "It has not opted in.", remedy: `Set ${DISCOVER}=true.` }),
  tableGone: () => ({ cause: "The catalog no longer has it." }),
  tableHidden: () => ({
    cause: "Lake Formation does not show it: it was dropped, or is not granted. Any drop records and data are kept.",
    remedy: "If it exists, grant DESCRIBE on it to the identity that runs tablekeeper.",
  }),
  noLocation: () => ({ cause: "It has no location in S3.", remedy: "Set one." }),
  databaseTooSlow: () => ({ cause: "Reading its tables took the whole invocation.", remedy: "Raise the timeout." }),
  notDueYet: ({ spacingMs, dueAt }: { spacingMs: number; dueAt: number }) => ({
    cause: `It is looked at once in ${describeDuration(spacingMs)}, and is next due at ${isoTime(dueAt)}.`,
  }),
  periodRemoved: () => ({
    cause: "The table had a partition.retention.period at the last run, and has none now, so nothing of it expires.",
    remedy: "If that is not meant, set the period again.",
  }),
  closingFailed: (error: unknown) => ({ cause: `Closing the run on this table failed: ${messageOf(error)}` }),
});
