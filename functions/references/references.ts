/**
 * A reference is any place that the catalog says holds data. Nothing is deleted but on a complete reading of them that
 * began after the deletion fell due, and ended within the last hour. This file decides when a reading is made, shares
 * it between workers through the state location, and says what it proves.
 */

import * as z from "zod/mini";
import type { Aws } from "../aws/aws.js";
import { AwsError } from "../aws/aws-error.js";
import { containsAnything } from "../aws/listing.js";
import { putObject } from "../aws/objects.js";
import { sleep } from "../core/clock.js";
import { inParallel, once, Turns } from "../core/concurrency.js";
import { digest } from "../core/digest.js";
import { DAY, HOUR, SECOND } from "../core/duration.js";
import { OutOfTime } from "../core/errors.js";
import { except } from "../core/name-pattern.js";
import type { Address } from "../core/prefix.js";
import { deletablePrefixes, type Settings } from "../core/settings.js";
import { encodeVersioned } from "../core/versioned-json.js";
import type { Holds } from "../holds/holds.js";
import { Lease } from "../lease/lease.js";
import { readMarker } from "../lease/marker.js";
import { stateAddress } from "../state/addresses.js";
import { damaged, readStored } from "../state/stored.js";
import type { TableName } from "../table/table.js";
import { fullName } from "../table/table.js";
import { pack } from "./packed.js";
import { hasReadTables, newProgress, progressSchema } from "./progress.js";
import { type Due, ReferenceSet, USABLE_FOR } from "./reference-set.js";
import { ReferenceWalk, type Walk } from "./walk.js";

export const readingSchema = z.extend(progressSchema, {
  /** A digest of the settings that it was made under. */
  scope: z.string(),
  /** The rounds in which it began and ended. */
  round: z.string(),
  endedIn: z.optional(z.string()),
  ended: z.optional(z.number()),
  /** A deletion waits for it, so the next round goes on with it. */
  isNeeded: z.optional(z.boolean()),
  /** It took most of an invocation, or more. Were it not used again, no round might have time left to delete. */
  isCostly: z.optional(z.boolean()),
  /** What the reading before it listed, kept until this one has listed all the tables. */
  formerView: z.optional(z.pick(progressSchema, { databases: true, tables: true })),
});

export type Reading = z.infer<typeof readingSchema>;

/** One timer run with all the workers that it starts, or else one invocation. */
export interface Round {
  id: string;
  /** When the timer began it. Absent for an invocation that works alone. */
  at?: number;
}

interface Goal extends Pick<Walk, "tablesOnly" | "until"> {
  /** Set by a deletion, which needs the whole reading and waits for it. */
  due?: Due;
  onProgress?(): void;
}

/** A catalog that takes more calls than this is read only so often. */
export const LARGE_CATALOG = { calls: 2000, everyMs: 4 * HOUR };
const LONGEST_GLANCE = 30 * SECOND;
const MOST_REREADS = 2;

/** The functions that store their readings. */
const READERS = ["expire-partitions", "clean-scratch"];

/** One run's way to the references. */
export class References {
  round: Round;
  private scope = "";
  private readonly address?: Address;
  private reading?: Reading;
  private set?: ReferenceSet;
  private readonly turns = new Turns();
  private rereads = 0;
  private expected: TableName[] = [];

  /** `name` is the function's, since each role may see another catalog. Without `mayStore`, a reading stays in memory. */
  constructor(
    private readonly aws: Aws,
    private settings: Settings,
    private readonly reader: { name: string; runId: string; isFunction: boolean; mayStore: boolean },
    private readonly holds?: Holds,
  ) {
    this.round = { id: reader.runId };

    // A person's rights may show another catalog than the function's, so only the function's readings are shared.
    this.address =
      reader.isFunction && settings.state ? stateAddress.references(settings.state, reader.name) : undefined;
  }

  /** As much as can be read in a short time, without waiting or failing. For a drop, which needs no proof. */
  bestEffortScan(how: Pick<Walk, "tablesOnly"> = {}): Promise<ReferenceSet> {
    const { clock, deadline } = this.aws;
    return this.inTurn(async () => {
      const until = clock.monotonic() + Math.min(LONGEST_GLANCE, deadline.leftForWork() / 4);
      await this.reach({ ...how, until }).catch((error) => {
        if (!(error instanceof AwsError || error instanceof OutOfTime)) throw error;
      });
    });
  }

  /** For a timer: keeps a recent list of the tables that the function sees, which commands are measured against. */
  async keepViewFresh(): Promise<void> {
    if (!this.reader.mayStore || !this.settings.state || deletablePrefixes(this.settings).length === 0) return;
    const stored = await this.load();
    // A reading needs the time, which only a request that succeeds tells.
    if (!stored) await containsAnything(this.aws, this.settings.state);
    await this.settleScope();
    const isWhole = stored?.tables && stored.scope === this.scope && hasReadTables(stored);
    if (!isWhole || this.aws.now() - stored.began > DAY) await this.bestEffortScan({ tablesOnly: true });
  }

  /** The best reading that there can be now, for deletions of which the first fell due at `due`. */
  complete(due: Due, onProgress: () => void): Promise<ReferenceSet> {
    return this.inTurn(() => this.reach({ due, onProgress }));
  }

  private inTurn(action: () => Promise<void>): Promise<ReferenceSet> {
    return this.turns.take(() => action().then(() => (this.set ??= this.setOf(this.reading))));
  }

  private setOf(reading: Reading | undefined): ReferenceSet {
    const nextAt = reading && reading.calls > LARGE_CATALOG.calls ? reading.began + LARGE_CATALOG.everyMs : undefined;
    return new ReferenceSet(reading, { isOfThisRound: reading !== undefined && this.beganInRound(reading), nextAt });
  }

  /** To hold a table is to ask that its data be known, whatever REFERENCES_IGNORE says. */
  private readonly settleScope = once(async () => {
    const { catalogId, referencesIgnore: ignored } = this.settings;
    const holds = (ignored && (await this.holds?.inForce())?.holds) || [];
    const held = holds.flatMap(({ scope: { database, table = "*" } }) => (database ? [`${database}.${table}`] : []));
    const referencesIgnore =
      ignored && except(ignored, held.filter((name) => ignored.reachesDatabase(name.replace(/\.[^.]*$/, ""))).sort());
    this.settings = { ...this.settings, referencesIgnore };
    this.scope = digest(
      catalogId,
      referencesIgnore?.text,
      deletablePrefixes(this.settings).map(({ uri }) => uri),
    );
  });

  private async reach(goal: Goal): Promise<void> {
    await this.settleScope();
    if (this.reading && this.whatNext(this.reading, goal) === "use") return;
    // A run spends only the time of one best-effort scan on a catalog that is too large for it.
    if (this.reading && !this.reading.ended && !goal.due && this.reading.isCostly) return;
    const { aws, address } = this;
    const leaseAddress = address && this.round.at !== undefined && this.reader.mayStore ? leaseOf(address) : undefined;
    for (let pause = 50; ; pause = Math.min(2 * pause, 5 * SECOND)) {
      // The lease is looked at first, so that taking it on that condition proves the stored reading current.
      const seen = leaseAddress && (await readMarker(aws, leaseAddress));
      const stored = leaseAddress || !this.reading ? await this.load() : this.reading;
      const next = stored ? this.whatNext(stored, goal) : "start";
      if (next === "use") return this.adopt(stored);
      const claim = {
        holder: this.reader.runId,
        state: "held" as const,
        ttlSeconds: this.settings.leaseTtlMs / SECOND,
      };
      const lease = leaseAddress && seen?.kind !== "live" && (await Lease.take(aws, leaseAddress, seen?.etag, claim));
      if (lease || !leaseAddress) {
        const reading = next === "resume" && stored ? stored : await this.start(stored);
        return this.advance(reading, goal, lease || undefined);
      }
      if (!goal.due) return;
      // The worker that reads is getting further, so this one's table is queued again and not taken for stuck.
      goal.onProgress?.();
      aws.deadline.stopIfNear();
      await sleep(aws.clock, Math.min(pause, aws.deadline.leftForWork() / 4));
    }
  }

  private whatNext(reading: Reading, { due, tablesOnly }: Goal): "use" | "resume" | "start" {
    const { began, ended, calls, gaps, isNeeded, isCostly } = reading;
    const now = this.aws.now();
    if (reading.scope !== this.scope) return "start";
    if (ended === undefined) {
      if (!(this.beganInRound(reading) && now - began < HOUR) && !(isNeeded && now - began < DAY)) return "start";
      return tablesOnly && hasReadTables(reading) ? "use" : "resume";
    }
    if (calls > LARGE_CATALOG.calls && now < began + LARGE_CATALOG.everyMs) return "use";
    if (now - ended > USABLE_FOR) return "start";
    const serves = !due || began >= due.at || (due.orInThisRound === true && this.beganInRound(reading));
    if (reading.endedIn !== this.round.id && !this.beganInRound(reading))
      return serves && isCostly && gaps.length === 0 ? "use" : "start";
    // A purge that falls due during a round waits for the next, so that a round reads the catalog once.
    return serves || !due?.isUrgent || this.rereads >= MOST_REREADS ? "use" : "start";
  }

  private beganInRound({ round, began }: Reading): boolean {
    return round === this.round.id || began > (this.round.at ?? Number.POSITIVE_INFINITY);
  }

  /** A new reading remembers what earlier ones found, so that it notices a table which is now hidden from it. */
  private async start(previous: Reading | undefined): Promise<Reading> {
    if (previous?.endedIn === this.round.id) this.rereads++;
    const ofFunctions = this.reader.isFunction ? [] : await this.loadFunctions();
    const readings = [...(previous ? [previous] : []), ...ofFunctions];
    const all = readings.flatMap(({ references, earlier }) => [...references, ...earlier]);
    const remembered = all.filter(({ via }) => via !== "record").map((it) => ({ ...it, isMet: undefined }));
    const earlier = remembered.some(({ fingerprints }) => fingerprints)
      ? pack(remembered)
      : [...new Map(remembered.map((it) => [JSON.stringify([it.database, it.name, it.uri]), it])).values()];
    const progress = newProgress(this.aws.now(), earlier);
    const view = viewOf(ofFunctions);
    this.expected = view.tables;
    // A table may have come into any of the functions' databases since they read them.
    for (const database of view.databases) {
      if (!this.settings.referencesIgnore?.coversDatabase(database))
        progress.todo.push({ phase: "tables", database, name: "*", isUnlisted: true });
    }
    return { ...progress, scope: this.scope, round: this.round.id, formerView: previous && viewOf([previous]) };
  }

  private async advance(reading: Reading, goal: Goal, lease?: Lease): Promise<void> {
    const { aws, settings } = this;
    const [callsBefore, start] = [reading.calls, aws.clock.monotonic()];
    this.adopt(reading);
    reading.isNeeded ||= goal.due !== undefined;
    try {
      const walker = goal.due ? aws : aws.with({ attempts: 3 });
      await new ReferenceWalk(walker, settings, reading, {
        ...goal,
        places: deletablePrefixes(settings),
        packs: true,
        expected: this.expected,
      }).run();
    } finally {
      const isReached = goal.tablesOnly ? hasReadTables(reading) : reading.todo.length === 0;
      if (!isReached || aws.clock.monotonic() - start > aws.deadline.leftForWork()) reading.isCostly = true;
      if (hasReadTables(reading)) reading.formerView = withinGaps(reading);
      if (reading.todo.length === 0) [reading.ended, reading.endedIn] = [aws.now(), this.round.id];
      try {
        // Even a best-effort scan is kept, since the next reading must notice if one of its tables is hidden by then.
        if (
          (await this.save(lease?.aws ?? aws, reading)) &&
          reading.calls > callsBefore &&
          !isReached &&
          (lease || reading.isNeeded)
        )
          goal.onProgress?.();
      } finally {
        await lease?.release();
      }
    }
  }

  private adopt(reading: Reading | undefined): void {
    [this.reading, this.set] = [reading, undefined];
  }

  /** One that cannot be read is made again. */
  private async load(): Promise<Reading | undefined> {
    const stored = this.address && (await readStored(this.aws, "references", this.address, readingSchema));
    if (stored?.kind === "newer") this.reader.mayStore = false;
    return stored?.kind === "value" ? stored.value : undefined;
  }

  /** A command may see less of the catalog than the functions do, and must not delete what they know to be in use. */
  private async loadFunctions(): Promise<Reading[]> {
    const { state } = this.settings;
    if (!state) return [];
    const readings = await inParallel(READERS, READERS.length, async (name) => {
      const address = stateAddress.references(state, name);
      const stored = await readStored(this.aws, "references", address, readingSchema);
      if (!stored || stored.kind === "value") return stored?.value ?? [];
      throw damaged("reading of the references", address, stored, `Let ${name} run, which replaces it.`);
    });
    return readings.flat();
  }

  private async save(aws: Aws, reading: Reading): Promise<boolean> {
    if (!this.address || !this.reader.mayStore) return false;
    // Version 2 is for packed references alone, so that an earlier release can still read every other reading.
    const version = [reading.references, reading.earlier].some((all) => all.some((it) => it.fingerprints)) ? 2 : 1;
    await putObject(aws.with({ closing: true }), this.address, encodeVersioned("references", reading, version));
    return true;
  }
}

/** The databases and tables that any of some readings has listed. */
function viewOf(readings: Reading[]): { databases: string[]; tables: TableName[] } {
  const views: NonNullable<Reading["formerView"]>[] = readings.flatMap((reading) => [
    reading,
    reading.formerView ?? {},
  ]);
  const tables = new Map(views.flatMap(({ tables = [] }) => tables).map((table) => [fullName(table), table]));
  return { databases: [...new Set(views.flatMap(({ databases = [] }) => databases))], tables: [...tables.values()] };
}

/** The part of the former view that a reading could not list again. */
function withinGaps({ formerView, gaps }: Reading): Reading["formerView"] {
  const isUnread = (database: string): boolean => gaps.some(({ part }) => part === "*.*" || part === `${database}.*`);
  const databases = formerView?.databases?.filter(isUnread) ?? [];
  return databases.length > 0
    ? { databases, tables: formerView?.tables?.filter((it) => isUnread(it.database)) }
    : undefined;
}

function leaseOf({ bucket, key }: Address): Address {
  return { bucket, key: key.replace(/json$/, "lease.json") };
}
