/**
 * Plans what becomes of each drop record whose purge may be due: it is purged, revived or cancelled, or it waits.
 * Everything here is pure.
 */

import type { CatalogLook } from "../../assess/purge-case.js";
import { caseOf, type TableFacts } from "../../assess/purge-case.js";
import type { Fact } from "../../core/fact.js";
import { known } from "../../core/fact.js";
import type { Reason } from "../../core/reason.js";
import { dueOf, type Neighbour, NOT_READ, type PurgeCase } from "../../deletion/cases.js";
import { unreportedDeletions } from "../../deletion/purge-shares.js";
import { why } from "../../deletion/reasons.js";
import { decide } from "../../deletion/vetoes.js";
import type { Contents } from "../../drop-records/contents.js";
import { Inventory, MOST_OBJECTS } from "../../drop-records/inventory.js";
import { isAtRest, mayBeInFlight, stateOf } from "../../drop-records/lifecycle.js";
import { agedOf, delayOf, endOfDelay } from "../../drop-records/record.js";
import type { VersionedRecord } from "../../drop-records/store.js";
import type { Due } from "../../references/reference-set.js";
import { cancel, changeOf, count, note, retire, revive, type Step, type Write } from "../../runner/steps.js";
import { longestPeriodMs } from "../../table/period.js";

export interface PurgeFacts extends TableFacts {
  /** When the table's own partitions began to be read. `wasResumed` is set if that was in an earlier invocation. */
  readAt: number;
  wasResumed?: boolean;
  /** What the catalog shows just before the purge. It is read only after the directories have been listed. */
  catalog: Fact<CatalogLook>;
}

export interface DueRecord {
  stored: VersionedRecord;
  neighbours: Neighbour[];
  contents?: Contents;
}

export interface PurgePlan<Item> {
  steps: Step[];
  /** The records that cannot be decided until their directories are listed and the catalog is read a last time. */
  unsettled: Item[];
  /** The earliest due time among the unsettled records that could be purged. */
  firstDue?: Due;
}

interface PurgeFate {
  /** What the record's partition is to its neighbours, once this fate is carried out. */
  standing: Neighbour["standing"];
  /** Absent while the record is unsettled. */
  steps?: Step[];
  due?: Due;
}

/** Standings in order, from the most destructive to the safest. */
const SAFETY = [undefined, "going", "waiting", "kept", "live"];

/**
 * Partitions that share data are purged together or not at all. So one that must stay can stop its neighbour, which can
 * stop the next. The records are judged again until no fate changes.
 */
export function planPurges<Item extends DueRecord>(facts: PurgeFacts, due: Item[]): PurgePlan<Item> {
  const ids = new Set<string | undefined>(due.map(({ stored }) => stored.id));
  const fates = new Map<string | undefined, PurgeFate>();
  const lastWrites = new Map<string | undefined, number | undefined>(
    due.map(({ stored: { id, record } }) => [id, record.purge?.lastWrite]),
  );
  for (let open = due; open.length > 0; ) {
    const standingOf = ({ id, standing }: Neighbour): PurgeFate["standing"] =>
      fates.get(id)?.standing ?? (ids.has(id) ? "going" : standing);
    const judged = open.map((item) => {
      const neighbours = item.neighbours.map((it) => ({ ...it, standing: standingOf(it) }));
      const shared = Math.max(...neighbours.map(({ id }) => lastWrites.get(id) ?? Number.NEGATIVE_INFINITY));
      return { id: item.stored.id, fate: fateOf(facts, { ...item, neighbours }, shared) };
    });
    // A fate can only become safer. Otherwise it keeps its first reason, which is the real cause.
    const safer = judged.filter(
      ({ id, fate }) => SAFETY.indexOf(fate.standing) > SAFETY.indexOf(fates.get(id)?.standing),
    );
    for (const { id, fate } of safer) fates.set(id, fate);
    open = safer.length > 0 ? due.filter(({ neighbours }) => neighbours.length > 0) : [];
  }
  const all = [...fates.values()];
  return {
    steps: all.flatMap(({ steps = [] }) => steps),
    unsettled: due.filter(({ stored }) => !fates.get(stored.id)?.steps),
    firstDue: all.flatMap(({ due = [] }) => due).sort((a, b) => a.at - b.at)[0],
  };
}

/**
 * `sharedLastWrite` is the time of the newest file that a neighbour's purge waits for. This purge must wait for that
 * file too.
 */
function fateOf(facts: PurgeFacts, item: DueRecord, sharedLastWrite: number): PurgeFate {
  const [{ table, now }, { stored, contents }] = [facts, item];
  const { record } = stored;
  const purgeCase = caseFor(facts, item);
  if ("known" in purgeCase.lastWrite) purgeCase.lastWrite = known(Math.max(purgeCase.lastWrite.known, sharedLastWrite));
  const { location, recorded } = purgeCase;
  const decision = decide(purgeCase);
  if (decision.verdict === "held") return { standing: "waiting", steps: [note("held", location, decision.reason)] };
  if (decision.verdict === "early") {
    // The record of a begun purge keeps its partition from expiring again. If the partition is back in the catalog, that record
    // must end now, so the record stays unsettled until the catalog has been read.
    if (stateOf(record) === "purging" && "unknown" in facts.catalog) return { standing: "waiting" };
    return { standing: "waiting", steps: whileEarly(stored, purgeCase, decision.reason) };
  }
  const due = dueOf(purgeCase);
  const overdue: Step = { do: "overdue", ms: now - due.at };
  const waits = (reason: Reason): PurgeFate => ({
    standing: "waiting",
    steps: [overdue, note("purgesWaiting", location, reason)],
  });
  if (decision.verdict === "wait") return waits(decision.reason);
  // Only a restore cancels an erasure. So a veto that would cancel the purge of an expiry makes an erasure wait.
  if (decision.verdict === "keep" && purgeCase.cause === "request") return waits(why.erasureVetoed(decision.reason));
  // Until the last read of the catalog, the record stays unsettled, with no steps. Even data that is to be kept is
  // listed first, because a new file would revive the partition instead.
  if ("unknown" in facts.catalog)
    return decision.verdict === "unproved" ? { standing: "going", due } : { standing: "kept" };

  const present = contents?.inventory;
  // Ends the purge without finishing it. That must wait while an earlier attempt's deletion may still reach S3.
  const givesUp = (standing: PurgeFate["standing"], step: Write<"retire" | "revive" | "cancel">): PurgeFate => {
    if (mayBeInFlight(stored, now)) return waits(why.deletionInFlight());
    const lost = present && recorded && unreportedDeletions(record, recorded.compare(present));
    return { standing, steps: [overdue, { ...step, lost }] };
  };
  if (decision.verdict === "back") return givesUp("live", retire(stored, "revived"));
  if (decision.verdict === "rewritten") return givesUp("live", revive(stored, table));
  if (decision.verdict === "keep") return givesUp("kept", cancel(stored, decision.reason));
  if (decision.verdict !== "delete") return waits(decision.reason);
  if (!contents || !present) return waits(why.tooManyObjects(MOST_OBJECTS));
  const purge = { permit: decision.permit, stored, present: { ...contents, inventory: present } };
  return { standing: "going", steps: [overdue, { do: "purge", ...purge, change: changeOf("purged", record) }] };
}

/**
 * The steps for a purge that is not due yet. If the purge waits for its files to age, the newest file's time is stored
 * in the drop record, so that no report shows the purge as overdue.
 */
function whileEarly(stored: VersionedRecord, { location, lastWrite, retention }: PurgeCase, reason: Reason): Step[] {
  if (reason.code !== "filesWithinPeriod" || "unknown" in lastWrite) return [count("purgesPending")];
  const pending = note("purgesPending", location, reason);
  if (stored.record.purge?.lastWrite === lastWrite.known || !isAtRest(stored.record)) return [pending];
  return [
    pending,
    { do: "postpone", stored, lastWrite: lastWrite.known, periodMs: longestPeriodMs(retention, lastWrite.known) },
  ];
}

function caseFor(facts: PurgeFacts, { stored, neighbours, contents }: DueRecord): PurgeCase {
  const { readAt, wasResumed, catalog, ...ofTable } = facts;
  const [{ settings, now }, { record }] = [facts, stored];
  const partition = agedOf(record);
  const delayMs = delayOf(record, settings.purgeDelayMs);
  return caseOf(ofTable, {
    partition,
    stored,
    neighbours,
    schedule: {
      delayMs,
      periodMs: record.purge?.periodMs,
      delayEndsAt: endOfDelay(record, settings.purgeDelayMs),
      asOf: delayMs === 0 && !wasResumed ? now : readAt,
    },
    recorded: Inventory.of(record),
    contents: contents ? known(contents) : NOT_READ,
    catalog,
  });
}
