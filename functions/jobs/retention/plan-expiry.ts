/**
 * Plans an expiry: which partitions leave the catalog, and whether their data is then kept or scheduled for a purge.
 * Everything here is pure.
 */

import { toleratedLateness } from "../../assess/contradictions.js";
import { ageCountsFrom, describeRule } from "../../assess/expiry.js";
import type { PartitionFacts } from "../../assess/purge-case.js";
import { caseOf, type TableFacts } from "../../assess/purge-case.js";
import { type Partition, valuesKey } from "../../aws/partitions.js";
import { isoTime, MINUTE } from "../../core/duration.js";
import { known, valueIfKnown } from "../../core/fact.js";
import { type Reason, textOf } from "../../core/reason.js";
import type { Size } from "../../core/report.js";
import type { Neighbour, PurgeCase } from "../../deletion/cases.js";
import { filesDueAt, NOT_READ } from "../../deletion/cases.js";
import { objectionsTo } from "../../deletion/vetoes.js";
import type { Contents } from "../../drop-records/contents.js";
import { Inventory } from "../../drop-records/inventory.js";
import type { NewRecord } from "../../drop-records/lifecycle.js";
import { isAtRest } from "../../drop-records/lifecycle.js";
import { type Aged, agedOf, type DropRecord, erasureOf, locationOf } from "../../drop-records/record.js";
import type { VersionedRecord } from "../../drop-records/store.js";
import type { HoldSubject } from "../../holds/matching.js";
import { changeOf, count, note, type Remark, type Step, warn } from "../../runner/steps.js";
import { longestPeriodMs } from "../../table/period.js";
import type { Table } from "../../table/table.js";
import { fullName } from "../../table/table.js";
import { why } from "./reasons.js";

export interface ExpiryFacts extends TableFacts {
  /** Which partitions' bytes a dry run counts. A real run counts bytes only as it deletes them. */
  countBytesFor?: "scheduled" | "all";
  /** When this run began to expire partitions. Warnings suggest a restore of everything dropped since this time. */
  since: number;
}

/** An expired partition, as Glue has just given it. */
export interface Candidate {
  partition: Partition;
  identity: string;
  /** Other spellings of its values at the same place, which share its record. */
  aliases: string[][];
  /** Whether discovery's listing of the table shows its directory. */
  listed: boolean;
  /** Absent for a directory that is not strictly inside the table, which is never listed. */
  contents?: Contents;
  neighbours: Neighbour[];
  /** An existing drop record of this partition, although Glue still shows the partition. */
  earlier?: VersionedRecord;
  /** Set for an erasure of a folder that is not registered, or of a partition that has expired. */
  isOutOfCatalog?: boolean;
}

/** For this long after a drop, Glue may still show the partition. */
export const GLUE_LAG = 15 * MINUTE;

export function planExpiry(facts: ExpiryFacts, candidates: Candidate[]): Step[] {
  return candidates.map((candidate) => planOne(facts, candidate));
}

function planOne(
  facts: ExpiryFacts,
  { partition, identity, aliases, listed, contents, neighbours, earlier }: Candidate,
): Step {
  const { table, retention, now, holds } = facts;
  const aged = { ...partition, location: locationOf({ partition }) };
  const subjects = [subjectOf(table, partition)];
  const held = subjects.map(holds)[0]?.reason;
  if (held) return note("held", aged.location, held);
  if (earlier && (!isAtRest(earlier.record) || erasureOf(earlier.record)))
    return note("skipped", aged.location, why.lastDropUnfinished());

  // Glue may still show a partition that was dropped moments ago. The earlier inventory is then kept, so that files
  // written since that drop still revive the partition.
  const inventory =
    earlier && now - earlier.record.droppedAt < GLUE_LAG ? Inventory.of(earlier.record) : contents?.inventory;
  // The earlier record was made while the directory lay outside its table, so it cannot show what has been written
  // since.
  if (!inventory && contents?.inventory) return note("skipped", aged.location, why.lastDropUnfinished());
  const fate = fateOfData(facts, { partition: aged, stored: undefined, neighbours, recorded: inventory }, contents);
  const { purge, kept } = fate;
  const record: NewRecord = {
    state: "dropped",
    table: fullName(table),
    keys: table.keys.map((key) => key.name),
    identity,
    partition,
    droppedAt: now,
    rule: retention ? describeRule(retention) : "",
    listed,
    ...inventory?.toStored(),
    purge,
    kept: kept && textOf(kept),
  };
  const remarks = kept ? [note("kept", aged.location, kept)] : [count("purgesScheduled")];
  remarks.push(...remarksOnData(facts, fate, ownSize(aged, neighbours, inventory)));
  remarks.push(...remarksOnAge(facts, aged, fate, contents));
  // A purge that waits for a property to be corrected has no date.
  const purgeAt = facts.table.properties.purgeWaitsFor ? undefined : fate.purgeAt;
  const change = { ...changeOf("expired", record), ...inventory?.size, purgeAt };
  return { do: "expire", record, replaces: earlier, aliases, subjects, change, remarks };
}

export function subjectOf(table: Table, { values, descriptor }: Partition): HoldSubject {
  return { table, values, location: descriptor.Location };
}

/** The other expired partitions in the same directory, as a drop record stores them. */
export function sharersOf({ owners }: PurgeCase): Aged[] {
  return owners.slice(1).map(({ values, createdAt }) => ({ values, createdAt }));
}

export interface KeptData {
  stored: VersionedRecord;
  contents?: Contents;
  neighbours: Neighbour[];
}

/** Schedules the purge of kept data as if its partition expired now. Its kept neighbours are being scheduled too. */
export function planPurgeKept(facts: ExpiryFacts, all: KeptData[]): Step[] {
  const { table, now, holds } = facts;
  const since = Math.min(...all.map(({ stored }) => stored.record.droppedAt));
  return all.map(({ stored, contents, neighbours }): Step => {
    const [{ record }, aged, present] = [stored, agedOf(stored.record), contents?.inventory];
    const held = holds({ table, ...aged }).reason;
    if (held) return note("held", aged.location, held);
    // The original inventory is kept, so that a restore can tell which files are missing.
    const recorded = Inventory.of(record) ?? present;
    const together = neighbours.map((it): Neighbour => (it.standing === "kept" ? { ...it, standing: "waiting" } : it));
    const fate = fateOfData(facts, { partition: aged, stored, neighbours: together, recorded }, contents);
    const { purge, purgeAt, kept } = fate;
    if (!purge || !present || !recorded) return note("kept", aged.location, kept as Reason);
    // Earlier releases count the delay from the drop, so the time since then is part of the stored one.
    const asked = { ...purge, askedAt: now, delayMs: purge.delayMs + now - record.droppedAt };
    const change = { ...changeOf("purgesScheduled", record), ...present.size, purgeAt };
    return {
      do: "schedule",
      stored,
      purge: asked,
      inventory: recorded,
      change,
      remarks: [
        ...remarksOnData(facts, fate, ownSize(aged, neighbours, present)),
        ...remarksOnAge({ ...facts, since }, aged, fate, contents),
      ],
    };
  });
}

/** Either the data is `kept`, or it has a `purge`. */
interface FateOfData {
  kept?: Reason;
  purge?: DropRecord["purge"];
  purgeAt?: string;
}

/**
 * Only an objection that is sure (`keep` or `rewritten`) keeps the data for good. After any other objection the purge
 * is scheduled, and is judged again when it is due.
 */
function fateOfData(
  facts: TableFacts,
  partition: Omit<PartitionFacts, "contents" | "catalog" | "schedule">,
  contents: Contents | undefined,
): FateOfData {
  const read = { contents: contents ? known(contents) : NOT_READ, catalog: NOT_READ, schedule: undefined };
  const purgeCase = caseOf(facts, { ...partition, ...read });
  const kept = objectionsTo(purgeCase).find(({ verdict }) => verdict === "keep" || verdict === "rewritten");
  if (kept) return { kept: kept.reason };

  const delayMs = facts.settings.purgeDelayMs;
  const sharers = sharersOf(purgeCase);
  const purge = { delayMs, sharers, twin: contents?.folderMarker };
  const filesDue = filesDueAt(purgeCase);
  if (filesDue <= facts.now + delayMs) return { purge, purgeAt: isoTime(facts.now + delayMs) };
  return {
    purge: {
      ...purge,
      lastWrite: valueIfKnown(purgeCase.lastWrite),
      periodMs: longestPeriodMs(facts.retention, valueIfKnown(purgeCase.lastWrite) ?? facts.now),
      recheck: true,
    },
    purgeAt: isoTime(filesDue),
  };
}

/** Warns if the files are much newer than the partition's age suggests. */
function remarksOnAge(facts: ExpiryFacts, partition: Aged, { purge }: FateOfData, contents?: Contents): Remark[] {
  const { table, retention, now, since } = facts;
  if (!retention || !contents) return [];
  const { periodMs } = retention;
  // A day's files are often written the night after. Files that came on time count as new for only half of the period.
  const cameLate = contents.lastWrite > (ageCountsFrom(retention, partition) ?? now) + toleratedLateness(periodMs);
  if (now - contents.lastWrite >= (cameLate ? periodMs : periodMs / 2)) return [];
  if (purge?.lastWrite !== undefined) return [warn(why.purgesPostponed({ table, since }))];
  if (!retention.timestamp) return [warn(why.writtenLately({ table, since }))];
  return purge ? [warn(why.backfillExpired({ table, since }))] : [];
}

/**
 * The size to count for a partition. Undefined if a neighbour counts the same data: an expired partition whose
 * directory is around this directory or, in the same directory, an expired partition whose values sort first.
 */
export function ownSize(
  own: Aged & { location: string },
  neighbours: Neighbour[],
  inventory: Inventory | undefined,
): Size | undefined {
  const takesIt = ({ standing, location, values }: Neighbour): boolean =>
    standing !== "live" &&
    (location === own.location ? valuesKey(values) < valuesKey(own.values) : own.location.startsWith(`${location}/`));
  return neighbours.some(takesIt) ? undefined : inventory?.size;
}

export function remarksOnData(
  { settings, countBytesFor }: ExpiryFacts,
  { purge }: Pick<FateOfData, "purge">,
  size: Size | undefined,
): Remark[] {
  // With no delay, the same run goes on to judge the purge, and counts it then.
  const isPending = purge !== undefined && settings.purgeDelayMs > 0;
  const isCounted = size && (countBytesFor === "all" || (countBytesFor && isPending));
  return [
    ...(isPending ? [count("purgesPending")] : []),
    ...(isCounted ? [count("objects", size.objects), count("bytes", size.bytes)] : []),
  ];
}
