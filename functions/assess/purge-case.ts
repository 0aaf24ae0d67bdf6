/**
 * Builds a `PurgeCase` from what is known of a table and of one expired partition. The vetoes, which are the checks in
 * deletion/vetoes.ts, judge that case before any data is deleted.
 */

import { valuesKey } from "../aws/partitions.js";
import type { Fact } from "../core/fact.js";
import { known, valueIfKnown } from "../core/fact.js";
import { Prefix } from "../core/prefix.js";
import type { Reason } from "../core/reason.js";
import { interpretationsOf } from "../core/resolved-location.js";
import type { Drop, Neighbour, PurgeCase, ShownPartition, TableCase } from "../deletion/cases.js";
import { heldAmong, NOT_READ, otherValuesNamed } from "../deletion/cases.js";
import { why as whyNot } from "../deletion/reasons.js";
import { mayBeInFlight, stateOf } from "../drop-records/lifecycle.js";
import type { Aged, Erasure } from "../drop-records/record.js";
import { directoryOf, erasureOf, recordId } from "../drop-records/record.js";
import type { VersionedRecord } from "../drop-records/store.js";
import type { Held } from "../holds/holds.js";
import type { HoldSubject } from "../holds/matching.js";
import { why as whyRuled } from "../policy/reasons.js";
import { isExactly } from "../table/partition-filter.js";
import { identityOf } from "../table/partition-key.js";
import { fullName, type Table } from "../table/table.js";
import type { Contradictions } from "./contradictions.js";
import type { ExpiryRule } from "./expiry.js";

export interface TableFacts extends TableCase, Pick<PurgeCase, "now" | "references" | "formats"> {
  rule?: ExpiryRule;
  contradictions?: Contradictions;
  holds(subject: HoldSubject): Held;
}

/** What is known of one expired partition. It has no `stored` record while it is only about to be dropped. */
export interface PartitionFacts extends Pick<PurgeCase, "neighbours" | "recorded" | "contents" | "schedule"> {
  partition: Aged & { location: string };
  stored: VersionedRecord | undefined;
  /** Set for an erasure that is still being requested. A stored record says itself whether it is for an erasure. */
  erasure?: Erasure;
  catalog: Fact<CatalogLook>;
}

/** Gives the partitions that the catalog has under any spelling of some values. */
export type CatalogLook = (identity: string) => Aged[];

export function caseOf(facts: TableFacts, ofPartition: PartitionFacts): PurgeCase {
  const { partition, stored, catalog, erasure = stored && erasureOf(stored.record), ...read } = ofPartition;
  const { rule, holds, contradictions: _, ...ofTable } = facts;
  const { table, now } = facts;
  const { neighbours, recorded, contents } = read;
  const purge = stored?.record.purge;
  const owners = ownersOf(partition, neighbours, purge?.sharers);
  const folder = otherValuesNamed(table, partition);
  // A hold stops the purge if it covers the partition, a neighbour, or the values that the folder is named for.
  const named = [partition, ...neighbours, ...(folder ? [{ ...partition, values: folder }] : [])];
  const subjects = [
    ...named.map(({ values, location }): HoldSubject => ({ table, values, location })),
    ...(erasure ? erasedElsewhere(facts, partition) : []),
  ];
  const lastWrite = purge?.lastWrite ?? recorded?.lastWrite ?? valueIfKnown(contents)?.lastWrite;
  const cause = erasure
    ? {
        cause: "request" as const,
        retention: undefined,
        doubt: undefined,
        isExpired: hasValuesOf(table, erasure, partition),
      }
    : {
        cause: "age" as const,
        // A drop record has `lastWrite` only if the values were once in doubt, and that doubt lasts.
        doubt: whyInDoubt(facts, owners) ?? (purge?.lastWrite === undefined ? undefined : whyNot.doubtedEarlier()),
        isExpired: (owner: Aged) => rule?.(owner) === "expired",
      };
  return {
    ...ofTable,
    ...read,
    ...cause,
    kind: "purge",
    location: partition.location,
    drop: stored && dropOf(stored, now),
    owners,
    shown: stored && "known" in catalog ? known(shownOf(table, stored, owners, catalog.known)) : NOT_READ,
    subjects,
    held: heldAmong(subjects, holds),
    lastWrite: lastWrite === undefined ? NOT_READ : known(lastWrite),
  };
}

/**
 * Other tables that have erased the same data. Their drop records do not stop this purge, so their holds must be
 * checked.
 */
function erasedElsewhere({ table, references }: TableFacts, { location }: Aged): HoldSubject[] {
  const directory = Prefix.parse(location);
  const found = (directory && valueIfKnown(references)?.overlapping(directory)) ?? [];
  return found.flatMap(({ database, name, uri, isErased }) =>
    isErased && fullName({ database, name }) !== fullName(table)
      ? { table: { database, name, keys: [] }, location: uri }
      : [],
  );
}

/**
 * Makes a test for whether another partition has the erased partition's values, for the keys that the erasure names.
 */
function hasValuesOf({ keys }: Table, erasure: Erasure, erased: Aged): (other: Aged) => boolean {
  const wanted = keys.map((key, at) =>
    erasure.keys.includes(key.name) ? key.compareAs(erased.values[at] ?? "") : undefined,
  );
  return ({ values }) => isExactly(keys, wanted, values);
}

/**
 * The partition and the expired partitions that share its directory. `sharers` are those that its drop record names.
 */
function ownersOf(partition: Aged, neighbours: Neighbour[], sharers: Aged[] = []): PurgeCase["owners"] {
  const expired = neighbours.filter(({ standing }) => standing === "waiting" || standing === "going");
  const others = new Map(
    [...sharers, ...expired].map((other) => [JSON.stringify([other.values, other.createdAt]), other]),
  );
  return [partition, ...others.values()];
}

/** What the catalog still shows, or shows again, of the `owners`. The first owner is the partition of the record. */
function shownOf(
  { keys }: Table,
  { id, record }: VersionedRecord,
  owners: Aged[],
  look: CatalogLook,
): ShownPartition[] {
  return owners.flatMap((owner, position) =>
    look(identityOf(keys, owner.values)).flatMap(({ values, createdAt, location }) => {
      const isSpelledAlike = valuesKey(values) === valuesKey(owner.values);
      const isHere = interpretationsOf(location).some((place) => directoryOf(record)?.overlaps(place));
      // Another spelling of its values at another place is another partition.
      if (!isSpelledAlike && !isHere) return [];
      const isSame = position === 0 && recordId(record.identity, location) === id;
      // Just after a drop, Glue may still show the partition exactly as it was. Any difference means that it was
      // registered again.
      return { values, isSame, isHere, isNew: createdAt !== owner.createdAt || !isSpelledAlike || !(isHere || isSame) };
    }),
  );
}

function dropOf(stored: VersionedRecord, now: number): Drop {
  const { droppedAt: at, keys } = stored.record;
  if (stateOf(stored.record) !== "purging") return { at, keys, purge: "notBegun" };
  return { at, keys, purge: mayBeInFlight(stored, now) ? "inFlight" : "interrupted" };
}

/**
 * Why the values may not show the data's age. A shared directory is always in doubt: it can be only one partition's own
 * folder.
 */
function whyInDoubt(
  { table, retention, contradictions }: TableFacts,
  [partition, other]: PurgeCase["owners"],
): Reason | undefined {
  if (other || !table.layout?.isOwnFolder(Prefix.parse(partition.location), partition.values))
    return whyNot.notOwnFolder();
  if (retention?.isUnchecked) return whyRuled.ruleTimestampUnchecked(retention.rule ?? "");
  return contradictions?.against(partition);
}
