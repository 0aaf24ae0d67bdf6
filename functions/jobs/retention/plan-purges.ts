/** Pure. What becomes of each record whose purge may be due: it is purged, revived or cancelled, or it waits. */

import { type Partition, valuesKey } from "../../aws/partitions.js";
import { interpretationsOf } from "../../core/resolved-location.js";
import { dueOf, type Neighbour, type PurgeCase } from "../../deletion/cases.js";
import { unreportedDeletions } from "../../deletion/purge-shares.js";
import { why } from "../../deletion/reasons.js";
import type { Due } from "../../deletion/reference-set.js";
import { decide, needsOnlyProof } from "../../deletion/vetoes.js";
import type { Contents } from "../../drop-records/contents.js";
import { Inventory } from "../../drop-records/inventory.js";
import { mayBeInFlight, stateOf } from "../../drop-records/lifecycle.js";
import {
  type Aged,
  agedOf,
  type DropRecord,
  delayOf,
  directoryOf,
  dueAt,
  fitsTable,
  recordId,
} from "../../drop-records/record.js";
import type { VersionedRecord } from "../../drop-records/store.js";
import { cancel, changeOf, count, note, retire, revive, type Step, type Write } from "../../runner/steps.js";
import { identityOf } from "../../table/partition-key.js";
import { caseOf, type TableFacts } from "./facts.js";

export interface PurgeFacts extends TableFacts {
  /** When the reading of the table's own partitions began, and whether that was in this invocation. */
  readAt: number;
  wasResumed?: boolean;
  /** The last look at the catalog, by identity. Absent until the directories have been listed. */
  shown?: Map<string, Partition[]>;
}

export interface DueRecord {
  stored: VersionedRecord;
  neighbours: Neighbour[];
  contents?: Contents;
}

export interface PurgePlan<Item> {
  steps: Step[];
  /** Those that cannot be settled without a look at their directories and a last look at the catalog. */
  unsettled: Item[];
  /** When the first of them that could be purged fell due. */
  firstDue?: Due;
}

interface Fate {
  standing: Neighbour["standing"];
  /** Absent while it is unsettled. */
  steps?: Step[];
  due?: Due;
}

const SAFETY = [undefined, "going", "waiting", "kept", "live"];

/** Partitions that share data go together or not at all, so one that must stay can hold up the next, and so on. */
export function planPurges<Item extends DueRecord>(facts: PurgeFacts, due: Item[]): PurgePlan<Item> {
  const ids = new Set<string | undefined>(due.map(({ stored }) => stored.id));
  const fates = new Map<string | undefined, Fate>();
  for (let open = due; open.length > 0; ) {
    const standingOf = ({ id, standing }: Neighbour): Fate["standing"] =>
      fates.get(id)?.standing ?? (ids.has(id) ? "going" : standing);
    const judged = open.map((item) => {
      const neighbours = item.neighbours.map((it) => ({ ...it, standing: standingOf(it) }));
      return { id: item.stored.id, fate: fateOf(facts, { ...item, neighbours }) };
    });
    // A fate only ever gets safer, and keeps its first cause, which is the real one.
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

function fateOf(facts: PurgeFacts, item: DueRecord): Fate {
  const [{ table, now, shown }, { stored, contents }] = [facts, item];
  const { record } = stored;
  const purgeCase = caseFor(facts, item);
  const { location, recorded } = purgeCase;
  const decision = decide(purgeCase);
  if (decision.verdict === "early") return { standing: "waiting", steps: [count("purgesPending")] };
  if (decision.verdict === "held") return { standing: "waiting", steps: [note("held", location, decision.reason)] };

  const due = dueOf(purgeCase);
  const overdue: Step = { do: "overdue", ms: now - due.at };
  const waits = (reason = why.deletionInFlight()): Fate => ({
    standing: "waiting",
    steps: [overdue, note("purgesWaiting", location, reason)],
  });
  if (!shown && needsOnlyProof(decision)) return { standing: "going", due };
  // Before data is kept for good, it is looked at: a new write brings the partition back instead.
  if (!shown) return decision.verdict === "wait" ? waits(decision.reason) : { standing: "kept" };

  const present = contents?.inventory;
  const difference = present && recorded?.compare(present);
  const hasLostData = stateOf(record) === "purging" && Boolean(difference?.gone.objects);
  const lost = difference && unreportedDeletions(record, difference);
  const isInFlight = mayBeInFlight(stored, now);
  const givesUp = (standing: Fate["standing"], step: Write<"retire" | "revive" | "cancel">): Fate =>
    isInFlight ? waits() : { standing, steps: [overdue, { ...step, lost }] };

  const isBack = shown
    .get(identityOf(table.keys, record.partition.values))
    ?.some(
      (again) => isNew(again, record.partition) && recordId(record.identity, again.descriptor.Location) === stored.id,
    );
  if (isBack) return givesUp("live", retire(stored, "revived"));
  // Once part of the old data is gone the rest goes too, and what was written since is registered afterwards.
  const isWrittenTo = contents && (difference?.isWrittenTo ?? true);
  if (isWrittenTo && !isInFlight && !hasLostData) return givesUp("live", revive(stored, table));
  if (decision.verdict === "keep") return givesUp("kept", cancel(stored, decision.reason));
  if (decision.verdict !== "delete" || !contents || !present)
    return waits("reason" in decision ? decision.reason : undefined);
  const purge = { permit: decision.permit, stored, present: { ...contents, inventory: present } };
  return { standing: "going", steps: [overdue, { do: "purge", ...purge, change: changeOf("purged", record) }] };
}

function caseFor(facts: PurgeFacts, { stored: { record }, neighbours, contents }: DueRecord): PurgeCase {
  const { table, settings, now, readAt, wasResumed, shown } = facts;
  const purgeCase = caseOf(facts, agedOf(record), neighbours, record.purge?.sharers);
  const delayMs = delayOf(record, settings.purgeDelayMs);
  const stillShown = purgeCase.owners.flatMap((owner) =>
    (shown?.get(identityOf(table.keys, owner.values)) ?? [])
      // Another spelling of its values at another place is another partition.
      .filter((found) => valuesKey(found.values) === valuesKey(owner.values) || overlaps(found, record))
      .map((found) => ({ values: found.values, isNew: isNew(found, owner) })),
  );
  return {
    ...purgeCase,
    scheduled: {
      dueAt: dueAt(record, settings.purgeDelayMs),
      delayMs,
      asOf: delayMs === 0 && !wasResumed ? now : readAt,
    },
    keysChanged: !fitsTable(record, table),
    recorded: Inventory.of(record),
    foreignFolder: contents?.foreignFolder,
    stillShown: shown && stillShown,
  };
}

function isNew(found: Partition, expired: Aged): boolean {
  return found.createdAt !== expired.createdAt || valuesKey(found.values) !== valuesKey(expired.values);
}

function overlaps({ descriptor }: Partition, record: DropRecord): boolean {
  return interpretationsOf(descriptor.Location).some((place) => directoryOf(record)?.overlaps(place));
}
