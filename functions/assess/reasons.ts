/** The wording of each reason why a job is off for a table, or why a partition is not added, dropped or expired. */

import { describeDuration, isoTime } from "../core/duration.js";
import type { Invocation, Reason } from "../core/reason.js";
import { because, detailed, reasons } from "../core/reason.js";
import { DISCOVER, PERIOD, TIMESTAMP } from "../table/properties.js";

const NOTHING_DROPPED = "Nothing was dropped.";

export const why = reasons({
  // Why discovery, retention or erasure is off for a table.
  outsideDatabasePattern: (pattern: string) => ({
    cause: `The table's database is outside TABLEKEEPER_DATABASE_PATTERN (${pattern}).`,
    remedy: "Widen that pattern to include it.",
  }),
  outsideTablePattern: (pattern: string) => ({
    cause: `The table is outside TABLEKEEPER_TABLE_PATTERN (${pattern}).`,
    remedy: "Widen that pattern to include it.",
  }),
  outsideTableTypes: (type: string) => ({
    cause: `The table's type, ${type}, is not in TABLEKEEPER_TABLE_TYPES.`,
    remedy: "Add the type to that setting.",
  }),
  foreignDatabase: (name: string) => ({
    cause: `The database ${name} is a resource link or federated.`,
    remedy: "Manage it in the catalog that owns it.",
  }),
  databaseFailingOver: ({ name, endpoint }: { name: string; endpoint: string }) => ({
    cause: `The database ${name} is failing over (repl.failover.endpoint=${endpoint}).`,
    remedy: "Run again when the failover has ended.",
  }),
  replicationTarget: (name: string) => ({
    cause: `The database ${name} is a replication target (repl.target.for).`,
    remedy: "To manage the database, set repl.background.enable on it.",
  }),
  notOptedIn: () => ({ cause: "The table has not opted in.", remedy: `Set ${DISCOVER}=true.` }),
  periodIdle: (notOptedIn: Reason) => because(`The table's ${PERIOD} does nothing.`, notOptedIn),
  tableGone: () => ({ cause: "The catalog no longer has the table." }),
  tableHidden: () => ({
    cause:
      "Lake Formation does not show the table: it was dropped, or this identity has no grant on it. Any drop " +
      "records and data are kept.",
    remedy: "If the table exists, grant DESCRIBE on it to the identity that runs tablekeeper.",
  }),
  noPeriod: () => ({ cause: `The table has no ${PERIOD}, so nothing expires.`, remedy: `Set ${PERIOD}.` }),
  notErasable: (table: string) => ({
    cause: "The table is not in TABLEKEEPER_ERASABLE_TABLES, so none of its partitions can be erased.",
    remedy: `To allow erasure, add ${table} to that setting of the deployment.`,
  }),
  addsNothing: () => ({ cause: "The table's tablekeeper.discover.mode is DROP, which adds nothing." }),
  dropsNothing: () => ({ cause: "The table's tablekeeper.discover.mode is ADD, which drops nothing." }),

  // What blocks one partition.
  notReady: (marker: string) => ({
    cause: `The folder is added once it contains its ready marker, ${marker}.`,
    remedy: `If the marker is at the table's root, write it as /${marker} in the property.`,
  }),
  awaitsRootMarker: (marker: string) => ({
    cause: `The folder is ready once the table's root has a ${marker} that is no older than the folder's newest file.`,
  }),
  spanNotOver: ({ spanEnd, quietMs }: { spanEnd: number; quietMs: number }) => ({
    cause: `The partition's time span ends at ${isoTime(spanEnd)}, and the folder is ready ${describeDuration(quietMs)} after that at the earliest.`,
  }),
  notQuietYet: ({ lastWrite, quietMs }: { lastWrite: number; quietMs: number }) => ({
    cause: `The folder was written to at ${isoTime(lastWrite)}, and is ready once it has been quiet for ${describeDuration(quietMs)}.`,
  }),
  stagingInUse: (idleAt: number) => ({
    cause: `The folder contains a writer's staging folder, which counts as in use until ${isoTime(idleAt)}.`,
    remedy: "If that writer has died, delete its staging folder.",
  }),
  noOutput: () => ({ cause: "The folder has no data file and no _SUCCESS." }),
  customLocation: () => ({ cause: "The timer does not drop a partition that has a custom location." }),
  keptNewest: () => ({
    cause: "Some partitions are past the period, but are among the newest, which the table keeps.",
    remedy: "To let them expire, lower tablekeeper.retention.keep-newest.",
  }),
  newestUnseen: (bucket: string) => ({
    cause: `Some of the newest partitions lie in the bucket ${bucket}, which cannot be listed, so they do not count as having data.`,
    remedy: "Allow s3:ListBucket there, or drop those partitions.",
  }),
  noCreationTime: () => ({
    cause: "Glue gives the partition no creation time, so it never expires.",
    remedy: `Set ${TIMESTAMP}.`,
  }),
  duplicateDirectory: (registeredAt: string) => ({
    cause:
      `The partition with this folder's values ${registeredAt ? `is at ${registeredAt}` : "has no location"}, so ` +
      "queries miss these files.",
    remedy: registeredAt
      ? "If the table has moved, run tablekeeper repair TABLE --relocate. Otherwise merge the two folders."
      : "Drop that partition, and discovery adds this folder.",
  }),
  folderTaken: ({ named, by }: { named: string[]; by: string[] }) => ({
    cause:
      `The folder is named for ${JSON.stringify(named)}, but the partition ${JSON.stringify(by)} is registered at ` +
      "it. The folder is not added a second time, since queries would then read its rows twice.",
    remedy: "If that partition is a mistake, drop it, and discovery adds the right one.",
  }),
  stayedExpired: () => ({
    cause: "The partition expired or was erased.",
    remedy: "To bring it back,",
    invoke: { job: "restore" },
  }),
  awaitsErasure: (dueAt: number) => ({
    cause: `The partition was erased. Files that were written since then are safe, and are registered after the old ones are purged, which is at ${isoTime(dueAt)} at the earliest.`,
  }),
  massDrop: ({ drops, total, limit, forced }: { drops: number; total: number; limit: number; forced: Invocation }) => ({
    ...detailed(
      `The run would drop ${drops} of ${total} partitions, more than tablekeeper.max-drop-percent (${limit}).`,
      NOTHING_DROPPED,
    ),
    remedy: "If that is intended,",
    invoke: forced,
  }),
  emptyTable: ({ root, forced }: { root: string; forced: Invocation }) => ({
    ...detailed(`The table's whole location, ${root}, is empty.`, NOTHING_DROPPED),
    remedy: "If that is intended,",
    invoke: forced,
  }),
});
