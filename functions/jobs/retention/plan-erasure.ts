/**
 * Plans an erasure: an expiry whose cause is a request and not age. It makes the same drop records, and the same purge
 * follows. Everything here is pure.
 */

import { ageCountsFrom, describeRule } from "../../assess/expiry.js";
import { caseOf, type TableFacts } from "../../assess/purge-case.js";
import type { Partition } from "../../aws/partitions.js";
import { describeDuration, isoTime } from "../../core/duration.js";
import { quoted } from "../../core/errors.js";
import { known } from "../../core/fact.js";
import { type Neighbour, NOT_READ } from "../../deletion/cases.js";
import { why as whyNot } from "../../deletion/reasons.js";
import { objectionsTo } from "../../deletion/vetoes.js";
import { Inventory } from "../../drop-records/inventory.js";
import { isAtRest, type NewRecord } from "../../drop-records/lifecycle.js";
import {
  type Aged,
  canReturnTo,
  directoryOf,
  type Erasure,
  endOfDelay,
  erasureOf,
  fitsTable,
  locationOf,
} from "../../drop-records/record.js";
import type { VersionedRecord } from "../../drop-records/store.js";
import { changeOf, count, note, type Remark, type Step, warn } from "../../runner/steps.js";
import { otherPlacesOf } from "../../table/locations.js";
import { fullName } from "../../table/table.js";
import type { ValueSearch } from "../../table/value-search.js";
import { type Candidate, type ExpiryFacts, ownSize, remarksOnData, sharersOf, subjectOf } from "./plan-expiry.js";
import { why } from "./reasons.js";

export interface ErasureTerms {
  search: ValueSearch;
  /** The request in words, for the record, the receipt and the history. */
  rule: string;
  /** The name of the policy's rule, if that rule keeps the table's data for some time. */
  retainingRule?: string;
}

export function planErasure(facts: ExpiryFacts, terms: ErasureTerms, candidate: Candidate): Step[] {
  const { table, settings, now, holds } = facts;
  const { partition, identity, aliases, listed, contents, earlier, isOutOfCatalog } = candidate;
  const aged = { ...partition, location: locationOf({ partition }) };
  const subjects = [subjectOf(table, partition)];
  const held = subjects.map(holds)[0]?.reason;
  if (held) return [note("held", aged.location, held)];
  if (earlier && !isAtRest(earlier.record)) return [note("skipped", aged.location, why.erasureMustWait())];

  // A store may go on listing a folder that contains nothing but delete markers.
  if (isOutOfCatalog && contents?.kind === "neither") return [];

  const before = earlier && erasureOf(earlier.record);
  const erasure: Erasure = {
    keys: [...new Set([...(before?.keys ?? []), ...terms.search.keyNames])],
    wasUnregistered: isOutOfCatalog && (earlier ? before?.wasUnregistered : true),
  };
  // A neighbour with the same values is being erased too, whatever its state is at this moment.
  const neighbours = candidate.neighbours.map(
    (it): Neighbour => (terms.search.matches(it.values) ? { ...it, standing: "waiting" } : it),
  );
  const inventory = contents?.inventory;
  const read = { contents: contents ? known(contents) : NOT_READ, catalog: NOT_READ, schedule: undefined };
  const purgeCase = caseOf(facts, {
    partition: aged,
    stored: undefined,
    erasure,
    neighbours,
    recorded: inventory,
    ...read,
  });
  // An objection does not stop the drop. The erasure is recorded anyway, and its purge waits for the objection to end.
  const veto = objectionsTo(purgeCase).find(({ verdict }) => verdict === "keep" || verdict === "held");
  // A descriptor can name further places outside the partition's directory. No purge deletes those.
  const keptAt = otherPlacesOf(partition.descriptor).filter((place) => !directoryOf({ partition })?.contains(place));
  const remarks = [
    ...(veto ? [note("kept", aged.location, whyNot.erasureVetoed(veto.reason))] : []),
    ...keptAt.map(({ location }) => note("kept", location, why.furtherPlaceKept())),
  ];
  // A repeated request changes nothing, unless it names more keys or finds more objects. Then the delay starts again.
  const isWrittenTo = inventory && earlier && Inventory.of(earlier.record)?.compare(inventory).isWrittenTo;
  // Under a template, a key can be renamed while its folders stay. A record at its usual folder then gets the new
  // names.
  const hasOldKeys = earlier && !fitsTable(earlier.record, table);
  const takesNewKeys = !isOutOfCatalog || !earlier || canReturnTo(table, earlier.record);
  const isNews = (inventory && isWrittenTo !== false) || (hasOldKeys && takesNewKeys);
  if (isOutOfCatalog && earlier && before?.keys.length === erasure.keys.length && !isNews)
    return [
      ...remarks,
      note(
        "purgesPending",
        aged.location,
        whyNot.purgeNotDue(endOfDelay(earlier.record, settings.purgeDelayMs, purgeCase.held.endedAt)),
      ),
    ];
  if (before && isWrittenTo) remarks.push(warn(why.erasesLaterWrites()));

  const sharers = sharersOf(purgeCase);
  const purge = { delayMs: settings.purgeDelayMs, sharers, twin: contents?.folderMarker, recheck: true, erasure };
  const record: NewRecord = {
    state: "dropped",
    table: fullName(table),
    keys: takesNewKeys ? table.keys.map((key) => key.name) : earlier.record.keys,
    identity,
    partition,
    droppedAt: now,
    rule: terms.rule,
    listed,
    ...inventory?.toStored(),
    purge,
  };
  remarks.push(count("purgesScheduled"), ...warningsOfRules(facts, terms, aged, contents?.lastWrite));
  if (!veto) remarks.push(...remarksOnData(facts, { purge }, ownSize(aged, neighbours, inventory)));
  const purgeAt = veto ? undefined : isoTime(now + settings.purgeDelayMs);
  return [
    {
      do: "expire",
      record,
      replaces: earlier,
      aliases,
      subjects,
      inCatalog: isOutOfCatalog ? "no" : undefined,
      keptAt: keptAt.map(({ location }) => location),
      change: { ...changeOf("erased", record), ...inventory?.size, purgeAt },
      remarks,
    },
  ];
}

/** A period does not stop an erasure, but whoever asks for it is told which period would have kept the data. */
function warningsOfRules(facts: TableFacts, { retainingRule }: ErasureTerms, partition: Aged, lastWrite = 0): Remark[] {
  const { table, retention, rule, settings, now } = facts;
  const { minRetentionMs: floorMs = 0 } = settings;
  const since = (retention && ageCountsFrom(retention, partition)) ?? Math.max(partition.createdAt ?? 0, lastWrite);
  const isYoung = rule?.(partition) !== "expired";
  const byPolicy = retainingRule !== undefined && (isYoung || table.properties.keptBy);
  return [
    retention && isYoung ? describeRule(retention) : byPolicy && `the policy's rule ${quoted(retainingRule)}`,
    floorMs > 0 && now < since + floorMs && `TABLEKEEPER_MIN_RETENTION=${describeDuration(floorMs)}`,
  ].flatMap((keeper) => (keeper ? warn(why.erasesWhatIsRetained(keeper)) : []));
}

/**
 * Drops an erased partition that something has registered again, since that does not take the erasure back. The record
 * gets the newer definition. Undefined if the partition is held, or the table allows no erasure.
 */
export function planDropAgain(
  { table, holds, notErasable }: TableFacts,
  stored: VersionedRecord,
  partition: Partition,
  aliases: string[][],
): Step | undefined {
  const subjects = [subjectOf(table, partition)];
  const { purge } = stored.record;
  if (!purge?.erasure || notErasable || subjects.some((subject) => holds(subject).reason)) return undefined;
  const record = { ...stored.record, partition, purge: { ...purge, erasure: { keys: purge.erasure.keys } } };
  const change = changeOf("dropped", record);
  return { do: "expire", record, replaces: stored, aliases, subjects, inCatalog: "again", change };
}
