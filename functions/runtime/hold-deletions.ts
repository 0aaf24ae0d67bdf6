import { InputError } from "../core/errors.js";
import { textOf } from "../core/reason.js";
import { holdsInForce } from "../holds/listing.js";
import type { HoldScope } from "../holds/store.js";
import { type HoldRequest, type HoldResult, placeHold, releaseHold } from "../jobs/holds/hold-job.js";
import { why } from "../jobs/holds/reasons.js";
import { type Invoke, reportOf, startRun } from "./host.js";
import { namedTable, type Payload, readPayload } from "./payload.js";
import { requireState } from "./settings.js";

const PLACING = ["all", "database", "table", "partition", "location", "until"] as const;

export const holdDeletions: Invoke = async (event, host) => {
  const payload = readPayload(event, [...PLACING, "reason", "release", "dryRun"]);
  const { release, reason } = payload;
  const request = readRequest(payload);
  const run = startRun("hold-deletions", host, payload.dryRun);
  const state = requireState(run.settings);
  let result: HoldResult;
  if (release !== undefined) result = await releaseHold(run, state, release, reason);
  else if (request) result = await placeHold(run, state, request);
  else result = { holds: await holdsInForce(run.aws, state), warnings: [] };
  if (run.dryRun && !payload.dryRun && (request || release)) result.warnings.unshift(why.holdsInDryRun());
  const warnings = result.warnings.map((warning) => textOf(warning));
  return reportOf(run, [], { holds: result.holds, warnings });
};

/** Undefined if the payload places nothing. */
function readRequest(payload: Payload): HoldRequest | undefined {
  const { reason, release, until } = payload;
  const placing = PLACING.find((name) => payload[name] !== undefined);
  if (release !== undefined && placing) {
    throw new InputError(`release ends a hold, and ${placing} is for placing one. Make two calls.`);
  }
  if (release !== undefined || (!placing && reason === undefined)) return undefined;
  const scope = readScope(payload);
  if (reason === undefined) {
    throw new InputError('A hold needs a reason, for whoever later has to decide on releasing it. Add "reason".');
  }
  return { scope, reason, until };
}

/** The scope must be given, and must be exact. A missing scope never means everything, and no field is ignored. */
function readScope(payload: Payload): HoldScope {
  const { all, database, partition, location } = payload;
  const table = namedTable(payload);
  const scopes: (HoldScope | false | undefined)[] = [
    // An empty scope holds everything.
    all && {},
    table ? { database: table.database, table: table.name, partition } : database !== undefined && { database },
    location && { location: location.uri },
  ];
  const [scope, another] = scopes.filter((given) => typeof given === "object");
  if (!scope) throw new InputError('A hold needs a scope. Add "table", "database", "location" or "all": true.');
  if (another)
    throw new InputError(
      "A hold has one scope: everything, a database, a table or a location. Place a separate hold for each.",
    );
  // A pattern would be taken as a literal name, and the hold would protect nothing.
  if (/[*|,]/.test(`${scope.database ?? ""}${scope.table ?? ""}`)) {
    throw new InputError("A hold takes one name, and no pattern. Hold the database, or each table.");
  }
  if (Object.values(partition ?? {}).some((value) => value.includes("*"))) {
    throw new InputError("partition: A hold takes exact values, and no pattern. Hold each value, or the table.");
  }
  return scope;
}
