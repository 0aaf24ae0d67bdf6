/**
 * Decides whether data may be deleted. A job gathers the facts about one directory, and `decide` puts them to every
 * veto. The first objection counts. Only if there is no objection does `decide` make a permit, and nothing is deleted
 * without a permit.
 *
 * A veto can only stop a deletion, never allow one. To add a guard, add it to `VETOES`, with its words in `reasons.ts`.
 * Everything here is pure.
 */

import { HOUR } from "../core/duration.js";
import type { Fact } from "../core/fact.js";
import { Prefix } from "../core/prefix.js";
import type { Reason } from "../core/reason.js";
import { type Inventory, MOST_OBJECTS } from "../drop-records/inventory.js";
import { fitsTable } from "../drop-records/record.js";
import type { HoldSubject } from "../holds/matching.js";
import type { Reference } from "../references/progress.js";
import { partsOf } from "../table/period.js";
import { PURGE } from "../table/properties.js";
import type { Table, TableName } from "../table/table.js";
import { fullName } from "../table/table.js";
import type { Neighbour, TableCase } from "./cases.js";
import {
  type Deletion,
  delayEndOf,
  dueOf,
  filesDueAt,
  isStrictlyInside,
  otherValuesNamed,
  type PurgeCase,
  placeOf,
  type SweepCase,
} from "./cases.js";
import { why } from "./reasons.js";
import { judgeSession } from "./session-verdict.js";

/**
 * What an objection means for the job.
 * - `keep`: the owner does not ask for the deletion, or the data is in use. A scheduled purge is cancelled for good,
 *   but an erasure waits.
 * - `wait`: something is in doubt. The partition can still be restored, and `status` reports a wait that lasts.
 * - `unproved`: a fact has not been read. The job reads the fact and asks again, or else waits.
 * - `held` and `early`: the purge waits for a hold to end, or to fall due. These waits are normal.
 * - `back`: the partition is in the catalog again.
 * - `rewritten`: the partition has new files, and must be put back into the catalog.
 * - `inUse`: the session or staging directory is in use.
 * - `notAbandoned`: this run cannot show that the session is abandoned.
 */
type Verdict = "keep" | "wait" | "unproved" | "held" | "early" | "back" | "rewritten" | "inUse" | "notAbandoned";

export interface Objection {
  verdict: Verdict;
  reason: Reason;
  /** Nothing is wrong with the data. A property or a setting simply does not ask for its deletion. */
  isUnasked?: true;
}
type Located<Case> = Case & { directory: Prefix };
type Veto<Case = Located<Deletion>> = (deletion: Case) => Objection | undefined | false;

const objection =
  (verdict: Objection["verdict"]) =>
  (reason: Reason): Objection => ({ verdict, reason });
const [keep, wait, early] = [objection("keep"), objection("wait"), objection("early")];

const unasked = (reason: Reason): Objection => ({ ...keep(reason), isUnasked: true });

/** Runs a veto on a fact's value, and objects if the fact is unknown. Vetoes read facts only through this function. */
function given<Value>(fact: Fact<Value>, veto: Veto<Value>): ReturnType<Veto> {
  return "known" in fact ? veto(fact.known) : { verdict: "unproved", reason: fact.unknown };
}

/** Makes a wrapper that limits a veto to one kind of deletion. For the other kinds, the veto has no objection. */
const only =
  <Kind extends Deletion["kind"]>(kind: Kind) =>
  (veto: Veto<Located<Extract<Deletion, { kind: Kind }>>>): Veto =>
  (it) =>
    it.kind === kind && veto(it as Located<Extract<Deletion, { kind: Kind }>>);
const [ofPurges, ofSessions, ofStaging] = [only("purge"), only("session"), only("staging")];

/**
 * Wraps a veto that is about age, or about what has happened since an expiry. Such a veto does not apply to an erasure.
 */
const ofExpiries = (veto: Veto<Located<PurgeCase>>): Veto => ofPurges((it) => it.cause === "age" && veto(it));

/** If more than this many other partitions have data in a directory, the directory is never purged. */
export const MOST_COLOCATED = 24;
/** How old the job's knowledge of the table's own partitions may be. An hourly timer may need two runs to read them. */
const OWN_PARTITIONS_VALID_FOR = 2 * HOUR;
/** For each kind of deletion, the setting that says where it is allowed: its field, and its name for the user. */
const SETTINGS = {
  purge: ["purgeLocations", "TABLEKEEPER_PURGE_LOCATIONS"],
  session: ["scratchRoots", "TABLEKEEPER_SCRATCH_ROOTS"],
  staging: ["stagingLocations", "TABLEKEEPER_STAGING_LOCATIONS"],
} as const;

/** Vetoes that stop every purge of a table. Retention also asks them before it reads the table's partitions. */
const OF_TABLES: Record<string, Veto<Omit<TableCase, "notErasable">>> = {
  // A table that was converted, to Iceberg for example, may still use its old files.
  converted: ({ table }) => table.unmanaged && keep(table.unmanaged),
  offLimits: ({ offLimits }) => offLimits && wait(offLimits),
  unreadableProperty: ({ table }) => table.properties.deletionBlockedBy && wait(table.properties.deletionBlockedBy),
  minRetention: ({ retention, settings: { minRetentionMs: floorMs = 0 } }) =>
    retention &&
    partsOf(retention).every(({ periodMs }) => periodMs < floorMs) &&
    wait(why.belowMinRetention({ ...retention, floorMs })),
};

/**
 * Every veto, in order. The first objection counts, so vetoes that are sure of their answer mostly come before vetoes
 * that only have a doubt. Vetoes that need a scan of the whole catalog come near the end.
 */
export const VETOES: Record<string, Veto> = {
  sessionAlive: ofSessions((it) => {
    const owner = judgeSession(it);
    if (owner.kind === "inUse") return { verdict: "inUse", reason: why.sessionAlive() };
    return owner.kind === "skipped" && { verdict: "notAbandoned", reason: owner.reason };
  }),

  sessionNotIdle: ofSessions(
    (it) =>
      judgeSession(it).kind === "ifIdle" &&
      given(it.isIdle, (isIdle) => !isIdle && { verdict: "notAbandoned", reason: why.sessionNotIdle() }),
  ),

  stagingNotIdle: ofStaging((it) =>
    given(it.isIdle, (isIdle) => !isIdle && { verdict: "inUse", reason: why.stagingNotIdle() }),
  ),

  hold: ({ held }) => held.reason && { verdict: "held", reason: held.reason },

  delay: ofPurges(
    (it) => it.schedule && it.schedule.asOf < delayEndOf(it.schedule, it.held) && early(why.purgeNotDue(dueOf(it).at)),
  ),

  backInCatalog: ofExpiries((it) =>
    given(it.shown, (shown) => {
      const back = shown.find(({ isNew, isSame }) => isNew && isSame);
      return back && { verdict: "back", reason: why.registeredAgain(back.values) };
    }),
  ),

  writtenTo: ofExpiries(({ drop, recorded, contents }) =>
    given(contents, ({ inventory, lastWrite }) => {
      if (!drop || !recorded) return undefined;
      const difference = inventory && recorded.compare(inventory);
      // A write normally brings the partition back. But if the purge may already have deleted a part of the old data,
      // the purge is finished first, and the new files are registered afterwards.
      const hasLostData = drop.purge === "inFlight" || (drop.purge === "interrupted" && difference?.gone.objects);
      const isWrittenTo = !difference || difference.isWrittenTo || lastWrite > drop.at;
      return isWrittenTo && !hasLostData && { verdict: "rewritten", reason: why.writtenSinceDrop() };
    }),
  ),

  ...Object.fromEntries(Object.entries(OF_TABLES).map(([name, veto]) => [name, ofPurges(veto)])),

  // A typo in a property must not be taken as the owner cancelling the purge, so the purge waits.
  unreadableWish: ofExpiries(({ table: { properties }, schedule, retention }) => {
    const problem = properties.purgeWaitsFor;
    return schedule && problem && (!retention || properties.bad.size > 0) && wait(problem);
  }),

  ownerAsks: ofExpiries(({ table }) => {
    const reason = whyPurgeUnasked(table);
    return reason && unasked(reason);
  }),

  erasable: ofPurges(({ cause, notErasable }) => cause === "request" && notErasable && unasked(notErasable)),

  sameKeys: ofPurges(({ table, drop }) => drop && !fitsTable(drop, table) && keep(why.keysChanged())),

  insideTable: ofPurges(
    ({ table, directory }) =>
      !isStrictlyInside(table, directory) && keep(why.notInsideTable(placeOf(table, directory))),
  ),

  // A folder above the partitions may contain partitions that are not registered yet.
  abovePartitions: ofPurges(
    ({ table: { layout }, directory }) =>
      layout?.root.contains(directory) &&
      layout.isAbovePartitions(layout.root.relative(directory)) &&
      keep(why.abovePartitions()),
  ),

  singleFile: ofPurges(({ contents }) => given(contents, ({ kind }) => kind === "file" && keep(why.singleFile()))),

  stillExpired: ofExpiries(({ owners, isExpired }) => !owners.every(isExpired) && unasked(why.noLongerExpired())),

  // The partition `dt=1` may be registered at the folder `dt=2/`. That folder must stay unless `dt=2` may go too.
  folderOfAnother: ofPurges(({ table, owners: [partition], isExpired }) => {
    const values = otherValuesNamed(table, partition);
    return values && !isExpired({ ...partition, values }) && keep(why.folderOfAnother(values));
  }),

  // The data of some values may not be the table's own, such as a value outside the list of a partition projection.
  ownValues: ofPurges(({ table, owners }) => {
    const all = [...owners.map(({ values }) => values), otherValuesNamed(table, owners[0])];
    const reason = all.map((values) => values && table.whyNeverPurged(values)).find(Boolean);
    return reason && keep(reason);
  }),

  registeredAgain: ofExpiries((it) =>
    given(it.shown, (shown) => {
      const again = shown.find(({ isNew, isSame }) => isNew && !isSame);
      return again && keep(why.registeredAgain(again.values));
    }),
  ),

  liveNeighbour: ofPurges(({ neighbours }) => {
    const live = neighbours.find(({ standing }) => standing === "live");
    return live && keep(why.livePartition(live.location));
  }),

  sessionInside: ofPurges(({ contents }) =>
    given(contents, ({ sessionMarker }) => sessionMarker !== undefined && keep(why.containsSession(sessionMarker))),
  ),

  notTooHigh: ofPurges(({ contents }) =>
    given(
      contents,
      ({ foreignFolder }) => foreignFolder !== undefined && keep(why.holdsPartitionFolder(foreignFolder)),
    ),
  ),

  partitionInside: ofStaging((it) =>
    given(it.partitionInside, (uri) => uri !== undefined && keep(why.partitionInside(uri))),
  ),

  // If a scratch root is set too deep, the folders inside a live session look like sessions without markers.
  insideLiveSession: ofSessions(
    (it) =>
      judgeSession(it).kind === "ifIdle" &&
      given(it.sessionAround, (uri) => uri !== undefined && keep(why.insideLiveSession(uri))),
  ),

  scratchRootInside: ({ kind, directory, settings }) => {
    const root = kind !== "purge" && settings.scratchRoots.find((other) => directory.contains(other));
    return root && keep(why.holdsScratchRoot({ uri: root.uri, isSession: kind === "session" }));
  },

  // A scheduled purge waits and is not cancelled, since a command may be running with other settings than the
  // deployment.
  allowedHere: (it) => {
    const [field, setting] = SETTINGS[it.kind];
    if (it.directory.key !== "" && it.settings[field].some((prefix) => prefix.contains(it.directory))) return undefined;
    if (it.kind !== "purge") return unasked(why.notAllowedHere({ setting }));
    const place = it.table.layout?.root.places.find((root) => root.contains(it.directory))?.uri;
    return (it.schedule ? wait : unasked)(why.notAllowedHere({ setting, place }));
  },

  apartFromState: ({ settings, directory }) => settings.state?.overlaps(directory) && keep(why.overlapsState()),

  // A directory outside its table is never recorded either, but `insideTable` already objects to that.
  recordable: ofPurges(
    ({ table, directory, recorded, cause, drop }) =>
      !recorded &&
      isStrictlyInside(table, directory) &&
      keep(cause === "request" && drop ? why.erasureUnrecorded() : why.tooManyObjects(MOST_OBJECTS)),
  ),

  // The search for neighbours stops after this many, so a live neighbour may be among those that it did not reach.
  fewColocated: ofPurges(({ owners, neighbours }) => {
    const others = Math.max(owners.length - 1, neighbours.length);
    return others > MOST_COLOCATED && keep(why.tooManyColocated(MOST_COLOCATED));
  }),

  tableFormat: ofPurges(({ formats, directory }) =>
    given(formats, (signs) => {
      const sign = signs.find(({ onlyWarns, part }) => !onlyWarns && (part?.contains(directory) ?? true));
      return sign && keep(why.ownedByFormat(sign));
    }),
  ),

  referenced: (it) =>
    given(it.references, (references) => {
      const { kind, directory, now } = it;
      // A scan that is too old shows nothing for this deletion. `wholeReferences` objects to such a scan.
      if (!references.isTimely(dueOf(it), now)) return undefined;
      // A staging directory always lies inside a table. Engines ignore it there, unless the table reads hidden folders.
      const reaches = ({ uri, readsHidden }: Reference): unknown =>
        kind !== "staging" || readsHidden || uri.startsWith(directory.uri);
      // If two tables erase the same data, neither blocks the other. A hold on the other table is covered by the `hold`
      // veto.
      const isErasedToo = ({ isErased }: Reference): unknown =>
        isErased && it.kind === "purge" && it.cause === "request";
      return whyInUse(
        references.overlapping(directory).filter((reference) => reaches(reference) && !isErasedToo(reference)),
        kind,
        it.kind === "purge" ? it.table : undefined,
      );
    }),

  neededForRestore: ofPurges(({ neighbours }) => {
    const kept = neighbours.find(({ standing }) => standing === "kept");
    return kept && keep(why.keptPartition(kept.location));
  }),

  oldFiles: ofPurges((it) => {
    const { doubt, schedule, now } = it;
    const dueAt = filesDueAt(it);
    const isEarly = (schedule?.asOf ?? now) < dueAt;
    return doubt && given(it.lastWrite, () => isEarly && early(why.filesWithinPeriod({ doubt, dueAt })));
  }),

  ambiguousPeriod: ofExpiries(({ table }) => table.properties.purgeWaitsFor && wait(table.properties.purgeWaitsFor)),

  // A purge waits until the drop shows in Glue. An erased partition that was registered again is first dropped again.
  dropNotShown: ofPurges((it) =>
    given(it.shown, (shown) => {
      const old = shown.find(({ isNew, isHere }) => (it.cause === "request" ? isHere : !isNew));
      return old && wait(why.stillRegistered(old.values));
    }),
  ),

  neighbourWaits: ofPurges(({ neighbours, cause, directory, isExpired }) => {
    // An erased partition at `t//dt=1` only points at `t/dt=1`. It has no objects of its own, so it has no purge to
    // wait for.
    const isPointer = (other: Neighbour): boolean =>
      cause === "request" && isExpired(other) && !Prefix.parse(other.location)?.overlaps(directory);
    const waiting = neighbours.find((other) => other.standing === "waiting" && !isPointer(other));
    return waiting && wait(why.waitsForNeighbour(waiting.location));
  }),

  // The last two vetoes check the evidence itself. Finding no other user proves nothing unless the search was complete
  // and recent.
  freshPartitions: ofPurges(
    ({ schedule, now }) =>
      schedule && now - schedule.asOf > OWN_PARTITIONS_VALID_FOR && wait(why.partitionsReadLongAgo()),
  ),

  wholeReferences: (it) =>
    given(it.references, (references) => {
      const doubt = references.doubt(dueOf(it), it.now);
      return doubt && wait(doubt);
    }),
};

/** Every objection to a deletion, in the order of `VETOES`. Objections that a fact has not been read come last. */
export function objectionsTo(deletion: Deletion): Objection[] {
  const directory = Prefix.parse(deletion.location);
  if (!directory) return [keep(why.notInsideTable(deletion.location === "" ? "nowhere" : "notInS3"))];
  const located = { ...deletion, directory };
  const all = Object.values(VETOES).flatMap((veto) => veto(located) || []);
  return all.sort((a, b) => Number(a.verdict === "unproved") - Number(b.verdict === "unproved"));
}

/** The first objection that applies to all purges of a table. */
export function objectionToTable(table: Omit<TableCase, "notErasable">): Objection | undefined {
  return Object.values(OF_TABLES).flatMap((veto) => veto(table) || [])[0];
}

/** Why the table does not ask for the data of its expired partitions to be deleted. */
export function whyPurgeUnasked({ properties }: Table): Reason | undefined {
  return properties.purges ? undefined : (properties.bad.get(PURGE) ?? properties.keptBy ?? why.purgeNotAsked());
}

declare const vetted: unique symbol;

/** The right to delete in one directory. Only `decide` makes one. */
export interface Permit<Kind extends Deletion["kind"]> {
  readonly [vetted]: true;
  readonly kind: Kind;
  readonly directory: Prefix;
  /**
   * What a hold must cover to stop the deletion, and when the last such hold ended. Both are checked before each
   * request.
   */
  readonly subjects: HoldSubject[];
  readonly heldUntil?: number;
  /** For a purge: when its delay began, if no hold has started it again. */
  readonly delayBegan?: number;
}

/** A purge's permit covers the recorded objects, and no others. */
export type PurgePermit = Permit<"purge"> & { readonly inventory: Inventory };
export type SweepPermit = Permit<"session" | "staging">;
export type Decision<Granted> = { verdict: "delete"; permit: Granted } | Objection;

export function decide(deletion: PurgeCase): Decision<PurgePermit>;
export function decide(deletion: SweepCase): Decision<SweepPermit>;
export function decide(deletion: Deletion): Decision<Permit<Deletion["kind"]>> {
  const [first] = objectionsTo(deletion);
  if (first) return first;
  const { kind, location, subjects, held } = deletion;
  const schedule = kind === "purge" ? deletion.schedule : undefined;
  const permit = {
    kind,
    directory: Prefix.parse(location),
    subjects,
    heldUntil: held.endedAt,
    delayBegan: schedule && schedule.delayEndsAt - schedule.delayMs,
    inventory: kind === "purge" && deletion.recorded,
  };
  return { verdict: "delete", permit: permit as unknown as Permit<typeof kind> };
}

/**
 * The objection that follows from the references which overlap a directory. The partitions of the table `own` are left
 * to the vetoes about neighbours, which have fresher facts.
 */
function whyInUse(found: Reference[], kind: Deletion["kind"], own?: TableName): Objection | undefined {
  const others = found.filter((it) => !own || fullName(it) !== fullName(own) || it.via === "extra");
  const reference = others.find(({ isDoubtful, isOfGoneTable }) => !isDoubtful && !isOfGoneTable);
  if (reference) return keep(why.referenced({ reference, kind }));
  const [unsure] = others;
  return unsure && wait(unsure.isDoubtful ? why.referenceHidden(unsure) : why.referencedByGoneTable(unsure));
}
