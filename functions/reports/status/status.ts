/**
 * `status`: shows the holds in force and, for each table, its last runs, its pending purges and any trouble that needs
 * a person.
 */

import type { Rules } from "../../assess/rules.js";
import { expectsManagement } from "../../assess/rules.js";
import { AwsError } from "../../aws/aws-error.js";
import { inParallel } from "../../core/concurrency.js";
import { isoTime } from "../../core/duration.js";
import type { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import { textOf } from "../../core/reason.js";
import type { HoldEntry } from "../../core/report.js";
import type { KnownHold } from "../../holds/holds.js";
import { holdsInForce } from "../../holds/listing.js";
import { HoldIndex } from "../../holds/matching.js";
import { why as whyHeld } from "../../holds/reasons.js";
import type { HoldScope } from "../../holds/store.js";
import { isPause } from "../../holds/store.js";
import { findSlippedHolds } from "../../jobs/holds/held-tables.js";
import { hasTable } from "../../runner/catalog.js";
import type { Run } from "../../runner/run.js";
import type { Scope } from "../../table/scope.js";
import { namesScope } from "../../table/scope.js";
import { fullName, placesOf } from "../../table/table.js";
import type { Traces } from "../select-tables.js";
import { selectTables } from "../select-tables.js";
import { type Expectations, RECENT, readTableStatus, type TableStatus } from "./table-status.js";

export interface StatusRequest extends Expectations, Scope {
  /** List only the tables that are in trouble. */
  failing?: boolean;
}

export interface Status {
  /** AWS's time. */
  at: string;
  /** Present if the deployment is a dry run. */
  deploymentIsDryRun?: true;
  /** These count the tables that `failing` leaves out of the list too. */
  totals: { tables: number; inTrouble: number };
  /** The holds in force: for a named table or database, those that bear on it. */
  holds: HoldEntry[];
  /** While every deletion is paused: since when. */
  pausedSince?: string;
  /** Why some or all of the holds cannot be read. The text says what is held meanwhile. */
  holdsError?: string;
  tables: TableStatus[];
}

const TABLES_AT_ONCE = 16;

/** Reads the catalog and the state. It writes nothing, and touches no table's data. */
export async function readStatus(run: Run, state: Prefix, request: StatusRequest): Promise<Status> {
  // A table is current if it has drop records, expects to be managed, or had a recent run. A hidden table, of which
  // Lake Formation will not say whether it exists, counts as current too.
  const isCurrent = (rules: Rules, { hasRecords, jobsSince }: Traces): boolean =>
    hasRecords(rules.name) ||
    (hasTable(rules) ? expectsManagement(rules) : rules.isHidden) ||
    jobsSince(rules.name, run.aws.now() - RECENT).length > 0;
  const { tables, unread, traces } = await selectTables(
    run,
    request,
    // A table on which discovery has ever run is read too, since its opt-in may have been wiped.
    (rules, traces) => isCurrent(rules, traces) || traces.jobsSince(rules.name, 0).includes("discover"),
  );
  // `holds` describes each hold for people. `inForce` has the scopes and places by which holds are matched with tables.
  const { holds, holdsError } = await readHolds(run, state);
  const { holds: inForce, doubt } = await run.holds.inForce();
  const index = new HoldIndex(inForce);
  const statusOf = async (rules: Rules): Promise<TableStatus[]> => {
    run.deadline.stopIfNear();
    const { name, table } = rules;
    const ids = new Set(
      [...index.bearingOn(name, table ? [table.location ?? [], placesOf(table)].flat() : [])].map(({ id }) => id),
    );
    const heldBy = holds.map(({ id }) => id).filter((id) => ids.has(id));
    const subject = { rules, jobs: traces.jobsSince(name, 0), hasRecords: traces.hasRecords(name) };
    const status = await readTableStatus(run, state, subject, request);
    // A table that was managed long ago is shown only if it is in trouble.
    return isCurrent(rules, traces) || status.trouble.length > 0
      ? [{ ...status, ...(heldBy.length > 0 && { heldBy }) }]
      : [];
  };
  const read = (await inParallel(tables, TABLES_AT_ONCE, statusOf)).flat();
  const failed = unread.filter(({ hasFailed }) => hasFailed);
  const bearing = new Set(read.flatMap(({ heldBy = [] }) => heldBy));
  const scopes = new Map(inForce.map(({ id, scope }) => [id, scope]));
  const scopeOf = ({ id }: HoldEntry): HoldScope => scopes.get(id) ?? {};
  const isShown = (hold: HoldEntry): boolean =>
    Boolean(
      hold.all || hold.unreadable || bearing.has(hold.id) || (!request.table && namesScope(scopeOf(hold), request)),
    );
  const shown = new Set(holds.filter(isShown).map(({ id }) => id));
  // A hold has slipped if it may no longer keep what it was placed for.
  const slipped = await findSlippedHolds(
    run,
    inForce.filter(({ id }) => shown.has(id)),
  );
  const policy = await run.policies.current();
  // Any table may be under a policy that cannot be read, and not only those that are listed.
  const unknown = "unknown" in policy && !request.table ? [{ table: "*.*", reason: policy.unknown }] : [];
  const all = withTrouble(read, [...unknown, ...failed, ...[...slipped].map(troubleOfHold)]).sort((a, b) =>
    a.table < b.table ? -1 : 1,
  );
  const inTrouble = all.filter(({ trouble }) => trouble.length > 0);
  return {
    at: isoTime(run.aws.now()),
    ...(request.isDryRunDeployment && { deploymentIsDryRun: true }),
    totals: { tables: all.length, inTrouble: inTrouble.length },
    holds: holds.filter(isShown),
    pausedSince: holds.find((hold) => hold.all || (hold.unreadable && isPause(scopeOf(hold))))?.placedAt,
    holdsError: holdsError ?? (doubt && textOf(doubt)),
    tables: request.failing ? inTrouble : all,
  };
}

interface Trouble {
  table: string;
  reason: Reason;
  heldBy?: string[];
}

/** A hold's trouble is shown under the name that the hold gives, whether or not the catalog still has that table. */
function troubleOfHold([{ id, scope }, reason]: [KnownHold, Reason]): Trouble {
  return { table: fullName({ database: scope.database ?? "*", name: scope.table ?? "*" }), reason, heldBy: [id] };
}

function withTrouble(tables: TableStatus[], more: Trouble[]): TableStatus[] {
  const byName = new Map(tables.map((status) => [status.table, status]));
  for (const { reason, ...about } of more) {
    const status = byName.get(about.table) ?? {
      table: about.table,
      heldBy: about.heldBy,
      lastRuns: {},
      trouble: [],
      troubleCodes: [],
    };
    status.trouble.push(textOf(reason));
    status.troubleCodes.push(reason.code);
    byName.set(about.table, status);
  }
  return [...byName.values()];
}

async function readHolds({ aws }: Run, state: Prefix): Promise<Pick<Status, "holds" | "holdsError">> {
  try {
    const holds = await holdsInForce(aws, state);
    return { holds, holdsError: holds.find(({ unreadable }) => unreadable)?.reason };
  } catch (error) {
    if (!(error instanceof AwsError)) throw error;
    return { holds: [], holdsError: textOf(whyHeld.holdsUnknown(error)) };
  }
}
