/**
 * Whether data may be deleted. A job gathers the facts about one directory, and `decide` puts them to each veto in
 * turn. The first objection stands. Only if there is none does it make a permit, and nothing deletes without one.
 *
 * A veto can only narrow what goes. To add a guard, add it to `VETOES`, with its words in reasons.ts. Everything here
 * is pure.
 */

import { HOUR } from "../core/duration.js";
import { Prefix } from "../core/prefix.js";
import type { Reason } from "../core/reason.js";
import { type Inventory, MOST_OBJECTS } from "../drop-records/inventory.js";
import type { HoldSubject } from "../state/holds.js";
import { PURGE } from "../table/properties.js";
import { fullName } from "../table/table.js";
import { type Deletion, dueOf, isStrictlyInside, type PurgeCase, placeOf, type SweepCase } from "./cases.js";
import { why } from "./reasons.js";
import type { Reference } from "./reference-progress.js";

/**
 * `keep`: the owner does not ask, or the data is in use. A scheduled purge is cancelled for good.
 * `wait`: something is in doubt. The data stays restorable, and a wait that lasts is trouble.
 * `held` and `early` are waits that are no trouble: for a hold, and for the purge delay.
 */
export interface Objection {
  verdict: "keep" | "wait" | "held" | "early";
  reason: Reason;
}

type Located<Case> = Case & { directory: Prefix };
type Veto<Case = Deletion> = (deletion: Located<Case>) => Objection | undefined | false;

const keep = (reason: Reason): Objection => ({ verdict: "keep", reason });
const wait = (reason: Reason): Objection => ({ verdict: "wait", reason });
const ofPurges =
  (veto: Veto<PurgeCase>): Veto =>
  (it) =>
    it.kind === "purge" && veto(it);
const ofSweeps =
  (veto: Veto<SweepCase>): Veto =>
  (it) =>
    it.kind !== "purge" && veto(it);

export const MOST_COLOCATED = 24;
/** Long enough for a reading that an hourly timer finishes in its second run. */
const OWN_READING_LASTS = 2 * HOUR;
const SETTINGS = {
  purge: ["purgeLocations", "TABLEKEEPER_PURGE_LOCATIONS"],
  session: ["scratchRoots", "TABLEKEEPER_SCRATCH_ROOTS"],
  staging: ["stagingLocations", "TABLEKEEPER_STAGING_LOCATIONS"],
} as const;

/** In order. What is certain comes before what is in doubt, and what needs the whole catalog comes last. */
const VETOES: Record<string, Veto> = {
  hold: ({ held }) => held.reason && { verdict: "held", reason: held.reason },

  delay: ofPurges(
    (it) =>
      it.scheduled && it.scheduled.asOf < dueOf(it).at && { verdict: "early", reason: why.purgeNotDue(dueOf(it).at) },
  ),

  // A slip in a property must not pass for the owner taking the request back.
  unreadableWish: ofPurges(({ table: { properties }, scheduled, isExpired }) => {
    const slip = properties.deletionBlockedBy ?? properties.purgeWaitsFor;
    return scheduled && slip && (!isExpired || properties.bad.size > 0) && wait(slip);
  }),

  ownerAsks: ofPurges(
    ({ table: { properties } }) => !properties.purges && keep(properties.bad.get(PURGE) ?? why.purgeNotAsked()),
  ),

  insideTable: ofPurges(({ table, directory, keysChanged }) => {
    if (keysChanged) return keep(why.keysChanged());
    if (!isStrictlyInside(table, directory)) return keep(why.notInsideTable(placeOf(table, directory)));
    // Under it may lie partitions that are not registered yet.
    return (
      table.layout?.classify(table.layout.root.relative(directory)).kind === "inner" && keep(why.abovePartitions())
    );
  }),

  stillExpired: ofPurges(
    ({ owners, isExpired }) => !(isExpired && owners.every(isExpired)) && keep(why.noLongerExpired()),
  ),

  ownData: ofPurges(({ table, owners, folder }) => {
    if (folder?.isTooYoung) return keep(why.folderOfAnother(folder.values));
    const reason = [...owners, ...(folder ? [folder] : [])]
      .map(({ values }) => table.whyNeverPurged(values))
      .find(Boolean);
    return reason && keep(reason);
  }),

  inUseInTable: ofPurges(({ neighbours, stillShown = [] }) => {
    const again = stillShown.find(({ isNew }) => isNew);
    const live = neighbours.find(({ standing }) => standing === "live");
    if (again) return keep(why.registeredAgain(again.values));
    return live && keep(why.livePartition(live.location));
  }),

  notTooHigh: ofPurges(
    ({ foreignFolder }) => foreignFolder !== undefined && keep(why.holdsPartitionFolder(foreignFolder)),
  ),

  inUseAround: ofSweeps(({ kind, directory, settings, partitionInside, sessionAround }) => {
    const root = settings.scratchRoots.find((other) => directory.contains(other));
    if (partitionInside) return keep(why.partitionInside(partitionInside));
    if (sessionAround) return keep(why.insideLiveSession(sessionAround));
    return root && keep(why.holdsScratchRoot({ uri: root.uri, isSession: kind === "session" }));
  }),

  // A purge that is already scheduled waits, since this run's settings may not be the deployment's.
  allowedHere: (it) => {
    const [field, name] = SETTINGS[it.kind];
    if (it.directory.key !== "" && it.settings[field].some((prefix) => prefix.contains(it.directory))) return undefined;
    return (it.kind === "purge" && it.scheduled ? wait : keep)(why.notAllowedHere(name));
  },

  apartFromState: ({ settings, directory }) => settings.state?.overlaps(directory) && keep(why.overlapsState()),

  recordable: ofPurges(({ recorded, owners }) => {
    if (!recorded) return keep(why.tooManyObjects(MOST_OBJECTS));
    return owners.length - 1 > MOST_COLOCATED && keep(why.tooManyColocated(MOST_COLOCATED));
  }),

  tableFormat: ofPurges(({ formats, directory }) => {
    const sign = formats?.find(({ onlyWarns, part }) => !onlyWarns && (part?.contains(directory) ?? true));
    return sign && keep(why.ownedByFormat(sign));
  }),

  referenced: (it) => {
    const { kind, directory, references, now } = it;
    if (!references?.isTimely(dueOf(it), now)) return undefined;
    // A staging directory always lies inside a table, and engines skip it there. Only a reference into it counts.
    const found = [...references.index[kind === "staging" ? "within" : "overlapping"](directory.uri)];
    // A table's own partitions are judged above, from a later reading.
    const isOwn = (reference: Reference): boolean => it.kind === "purge" && fullName(reference) === fullName(it.table);
    const others = found.filter((reference) => !isOwn(reference) || reference.via === "extra");
    const reference = others.find(({ isDoubtful }) => !isDoubtful);
    return reference ? keep(why.referenced({ reference, kind })) : others[0] && wait(why.referenceHidden(others[0]));
  },

  neededForRestore: ofPurges(({ neighbours }) => {
    const kept = neighbours.find(({ standing }) => standing === "kept");
    return kept && keep(why.keptPartition(kept.location));
  }),

  ambiguousPeriod: ofPurges(({ table }) => table.properties.purgeWaitsFor && wait(table.properties.purgeWaitsFor)),

  notSettled: ofPurges(({ neighbours, stillShown = [] }) => {
    const waiting = neighbours.find(({ standing }) => standing === "waiting");
    if (stillShown[0]) return wait(why.stillRegistered(stillShown[0].values));
    return waiting && wait(why.waitsForNeighbour(waiting.location));
  }),

  // Finding nothing proves nothing unless everything was looked at, and lately.
  proof: (it) => {
    if (it.kind === "purge" && it.now - (it.scheduled?.asOf ?? it.now) > OWN_READING_LASTS)
      return wait(why.partitionsReadLongAgo());
    const doubt = it.references?.doubt(dueOf(it), it.now);
    const isLookedAt = it.references && (it.kind !== "purge" || (it.formats && it.stillShown));
    return doubt ? wait(doubt) : !isLookedAt && wait(why.notLookedAt());
  },
};

declare const vetted: unique symbol;

/** The right to delete in one directory. Only `decide` makes one. */
export interface Permit<Kind extends Deletion["kind"]> {
  readonly [vetted]: true;
  readonly kind: Kind;
  readonly directory: Prefix;
  /** What a hold must cover to stop it, and the end of the latest that did. They are asked again before each request. */
  readonly subjects: HoldSubject[];
  readonly heldUntil?: number;
}

/** It covers the objects that were recorded, and no others. */
export type PurgePermit = Permit<"purge"> & { readonly inventory: Inventory };
export type SweepPermit = Permit<"session" | "staging">;
export type Decision<Granted> = { verdict: "delete"; permit: Granted } | Objection;

export function decide(deletion: PurgeCase): Decision<PurgePermit>;
export function decide(deletion: SweepCase): Decision<SweepPermit>;
export function decide(deletion: Deletion): Decision<Permit<Deletion["kind"]>> {
  const directory = Prefix.parse(deletion.location);
  if (!directory) return keep(why.notInsideTable("none"));
  const located = { ...deletion, directory };
  for (const veto of Object.values(VETOES)) {
    const objection = veto(located);
    if (objection) return objection;
  }
  const { kind, subjects, held } = deletion;
  const permit = {
    kind,
    directory,
    subjects,
    heldUntil: held.endedAt,
    inventory: "recorded" in deletion && deletion.recorded,
  };
  return { verdict: "delete", permit: permit as unknown as Permit<typeof kind> };
}

/** Whether nothing speaks against a deletion but that the costly facts have not been read for it. */
export function needsOnlyProof(decision: Decision<unknown>): boolean {
  return decision.verdict === "wait" && decision.reason.code === "notLookedAt";
}
