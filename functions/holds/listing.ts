/** Describes holds for reports and for the `hold` command. */
import type { Aws } from "../aws/aws.js";
import { inParallel } from "../core/concurrency.js";
import { isoTime } from "../core/duration.js";
import { type Prefix, uriOf } from "../core/prefix.js";
import { textOf } from "../core/reason.js";
import type { HoldEntry } from "../core/report.js";
import { HOLD_BOUND_MS } from "./holds.js";
import { why } from "./reasons.js";
import type { Hold, ListedHold } from "./store.js";
import { endOf, isPause, isValidTime, listHolds, readHold } from "./store.js";

const READ_AT_ONCE = 16;

/** `storedAt` is when S3 stored the hold. Every run obeys the hold by `HOLD_BOUND_MS` after that. */
export function describeHold({ id, scope, reason, actor, at, until }: Hold, storedAt: number): HoldEntry {
  const { database, table, partition, location } = scope;
  return {
    id,
    ...(isPause(scope) && { all: true }),
    database,
    table: table && `${database}.${table}`,
    partition,
    location,
    reason,
    actor,
    placedAt: isoTime(isValidTime(at) ? at : storedAt),
    effectiveAt: isoTime(storedAt + HOLD_BOUND_MS),
    until: until === undefined ? undefined : isoTime(until),
  };
}

/** Fetches a hold. If the hold cannot be read, `hold` is absent, and the entry says what is held meanwhile. */
export async function openHold(
  aws: Aws,
  state: Prefix,
  listed: ListedHold,
): Promise<{ entry: HoldEntry; hold?: Hold }> {
  const read = await readHold(aws, state, listed);
  const hold = read.kind === "value" ? read.value : undefined;
  const end = endOf(listed, hold?.until, aws.now());
  const ending = end === undefined ? {} : { endedAt: isoTime(end) };
  if (read.kind === "value") return { hold, entry: { ...describeHold(read.value, listed.placed.modified), ...ending } };
  const uri = uriOf({ bucket: state.bucket, key: listed.placed.key });
  // A job need not fetch a hold whose key gives its scope, so the job may not notice the damage.
  const isScopeInKey = listed.terms !== undefined;
  const reason = textOf(why.holdUnreadable({ uri, problem: read.why, isNewer: read.kind === "newer", isScopeInKey }));
  return { entry: { id: listed.id, unreadable: true, reason, placedAt: isoTime(listed.placed.modified), ...ending } };
}

/** For people: every hold in force, with its reason, the oldest first. */
export async function holdsInForce(aws: Aws, state: Prefix): Promise<HoldEntry[]> {
  const listed = await listHolds(aws, state);
  const unended = listed.filter((hold) => endOf(hold, hold.until, aws.now()) === undefined);
  const opened = await inParallel(unended, READ_AT_ONCE, (hold) => openHold(aws, state, hold));
  // Some holds have their end only in their body, and not in their key.
  return opened
    .map(({ entry }) => entry)
    .filter(({ endedAt }) => endedAt === undefined)
    .sort((a, b) => Date.parse(a.placedAt) - Date.parse(b.placedAt));
}
