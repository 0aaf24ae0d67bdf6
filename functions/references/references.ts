/**
 * A reference is a place that a table or partition in the catalog points at. Data is deleted only after a complete scan
 * of the catalog for references. That scan must have begun after the deletion fell due, and ended within the last hour.
 * This file decides when to scan, and shares one scan between the workers of a round through the state location.
 * `walk.ts` makes the scan, and `reference-set.ts` says what it proves.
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
import { hasReadEnough, hasReadTables, newProgress, progressSchema } from "./progress.js";
import { type Due, ReferenceSet, SCAN_USABLE_FOR } from "./reference-set.js";
import { ReferenceWalk, type Walk } from "./walk.js";

export const referenceScanSchema = z.extend(progressSchema, {
  /** A digest of the settings under which the scan was made. */
  scope: z.string(),
  /** The ids of the rounds in which the scan began and ended. */
  round: z.string(),
  endedIn: z.optional(z.string()),
  ended: z.optional(z.number()),
  /** A deletion is waiting for this scan, so the next round resumes it. */
  isNeeded: z.optional(z.boolean()),
  /**
   * The scan took most of an invocation, or more. Later rounds reuse it, or no round might have time left to delete.
   */
  isCostly: z.optional(z.boolean()),
  /** The databases and tables that the previous scan listed. They are kept until this scan has listed all tables. */
  formerView: z.optional(z.pick(progressSchema, { databases: true, tables: true })),
});

export type ReferenceScan = z.infer<typeof referenceScanSchema>;

/** One timer run with all the workers that it starts, or else one invocation. */
export interface Round {
  id: string;
  /** When the timer began the round. Absent for an invocation that works alone. */
  at?: number;
}

interface Goal extends Pick<Walk, "tablesOnly" | "until"> {
  /** Set by a deletion, which needs a complete scan and waits for it. */
  due?: Due;
  onProgress?(): void;
}

/** A catalog whose scan takes more than `calls` is scanned at most once in `everyMs`. */
export const LARGE_CATALOG = { calls: 2000, everyMs: 4 * HOUR };
/** The most time that `bestEffortScan` spends. */
const LONGEST_BEST_EFFORT = 30 * SECOND;
/** How often one run may scan again for urgent deletions, after a scan has ended in its round. */
const MOST_REREADS = 2;

/** The functions that store their scans. */
const READERS = ["expire-partitions", "clean-scratch"];

/**
 * Gives a run the references: from a stored scan if that is good enough, and otherwise by resuming or starting a scan.
 */
export class References {
  round: Round;
  private scope = "";
  private readonly address?: Address;
  private scan?: ReferenceScan;
  private set?: ReferenceSet;
  private readonly turns = new Turns();
  private rereads = 0;
  private expected: TableName[] = [];

  /**
   * Each function has its own stored scan, since each role may see other tables. Without `mayStore`, nothing is stored.
   */
  constructor(
    private readonly aws: Aws,
    private settings: Settings,
    private readonly reader: { name: string; runId: string; isFunction: boolean; mayStore: boolean },
    private readonly holds?: Holds,
  ) {
    this.round = { id: reader.runId };

    // A person's rights may show other tables than the function's, so only a function's scans are stored.
    this.address =
      reader.isFunction && settings.state ? stateAddress.references(settings.state, reader.name) : undefined;
  }

  /**
   * Scans for a short time, never waits for another worker, and ignores errors from AWS. That is enough for a drop,
   * which deletes no data and needs no proof.
   */
  bestEffortScan(how: Pick<Walk, "tablesOnly"> = {}): Promise<ReferenceSet> {
    const { clock, deadline } = this.aws;
    return this.inTurn(async () => {
      const until = clock.monotonic() + Math.min(LONGEST_BEST_EFFORT, deadline.leftForWork() / 4);
      await this.reach({ ...how, until }).catch((error) => {
        if (!(error instanceof AwsError || error instanceof OutOfTime)) throw error;
      });
    });
  }

  /**
   * For a timer: stores a recent list of the tables that the function sees. A command must see them too before it
   * deletes.
   */
  async keepViewFresh(): Promise<void> {
    if (!this.reader.mayStore || !this.settings.state || deletablePrefixes(this.settings).length === 0) return;
    const stored = await this.load();
    // A scan needs AWS's time, which only a successful request gives.
    if (!stored) await containsAnything(this.aws, this.settings.state);
    await this.settleScope();
    const isWhole = stored?.tables && stored.scope === this.scope && hasReadTables(stored);
    if (!isWhole || this.aws.now() - stored.began > DAY) await this.bestEffortScan({ tablesOnly: true });
  }

  /** The most complete scan that can be had now, for deletions of which the first fell due at `due`. */
  complete(due: Due, onProgress: () => void): Promise<ReferenceSet> {
    return this.inTurn(() => this.reach({ due, onProgress }));
  }

  private inTurn(action: () => Promise<void>): Promise<ReferenceSet> {
    return this.turns.take(() => action().then(() => (this.set ??= this.setOf(this.scan))));
  }

  private setOf(scan: ReferenceScan | undefined): ReferenceSet {
    const nextAt = scan && scan.calls > LARGE_CATALOG.calls ? scan.began + LARGE_CATALOG.everyMs : undefined;
    return new ReferenceSet(scan, { isOfThisRound: scan !== undefined && this.beganInRound(scan), nextAt });
  }

  /** Decides which tables to scan. A held table is always scanned, even if REFERENCES_IGNORE names it. */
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

  /**
   * Gets a scan that serves the goal: uses the stored scan, resumes it, or starts a new scan. The workers of a round
   * take a lease for that, so that only one of them scans at a time.
   */
  private async reach(goal: Goal): Promise<void> {
    await this.settleScope();
    if (this.scan && this.whatNext(this.scan, goal) === "use") return;
    // A run spends only the time of one best-effort scan on a catalog that is too large for it.
    if (this.scan && !this.scan.ended && !goal.due && this.scan.isCostly) return;
    const { aws, address } = this;
    const leaseAddress = address && this.round.at !== undefined && this.reader.mayStore ? leaseOf(address) : undefined;
    for (let pause = 50; ; pause = Math.min(2 * pause, 5 * SECOND)) {
      // The lease is read before the scan. If the lease can then be taken with that ETag, nobody has stored a newer
      // scan since.
      const seen = leaseAddress && (await readMarker(aws, leaseAddress));
      const stored = leaseAddress || !this.scan ? await this.load() : this.scan;
      const next = stored ? this.whatNext(stored, goal) : "start";
      if (next === "use") return this.adopt(stored);
      const claim = {
        holder: this.reader.runId,
        state: "held" as const,
        ttlSeconds: this.settings.leaseTtlMs / SECOND,
      };
      const lease = leaseAddress && seen?.kind !== "live" && (await Lease.take(aws, leaseAddress, seen?.etag, claim));
      if (lease || !leaseAddress) {
        const scan = next === "resume" && stored ? stored : await this.start(stored);
        return this.advance(scan, goal, lease || undefined);
      }
      if (!goal.due) return;
      // Another worker is scanning. That counts as progress, so this worker's table is queued again and not treated as
      // stuck.
      goal.onProgress?.();
      aws.deadline.stopIfNear();
      await sleep(aws.clock, Math.min(pause, aws.deadline.leftForWork() / 4));
    }
  }

  private whatNext(scan: ReferenceScan, { due, tablesOnly }: Goal): "use" | "resume" | "start" {
    const { began, ended, calls, gaps, isNeeded, isCostly } = scan;
    const now = this.aws.now();
    if (scan.scope !== this.scope) return "start";
    if (ended === undefined) {
      // An unfinished scan is resumed for an hour within its round, or for a day if a deletion waits for it.
      if (!(this.beganInRound(scan) && now - began < HOUR) && !(isNeeded && now - began < DAY)) return "start";
      return tablesOnly && hasReadTables(scan) ? "use" : "resume";
    }
    // A large catalog is not scanned again early, even if its scan is too old for a deletion. The deletion waits.
    if (calls > LARGE_CATALOG.calls && now < began + LARGE_CATALOG.everyMs) return "use";
    if (now - ended > SCAN_USABLE_FOR) return "start";
    const serves = !due || began >= due.at || (due.orInThisRound === true && this.beganInRound(scan));
    // A scan from an earlier round is reused only if it was costly, has no gaps, and is recent enough for the goal.
    if (scan.endedIn !== this.round.id && !this.beganInRound(scan))
      return serves && isCostly && gaps.length === 0 ? "use" : "start";
    // A purge that falls due during a round waits for the next round, so that each round scans the catalog once. Only
    // an urgent deletion gets another scan.
    return serves || !due?.isUrgent || this.rereads >= MOST_REREADS ? "use" : "start";
  }

  private beganInRound({ round, began }: ReferenceScan): boolean {
    return round === this.round.id || began > (this.round.at ?? Number.POSITIVE_INFINITY);
  }

  /** Starts a scan that remembers what earlier scans found, so that it notices a table which is now hidden from it. */
  private async start(previous: ReferenceScan | undefined): Promise<ReferenceScan> {
    if (previous?.endedIn === this.round.id) this.rereads++;
    const ofFunctions = this.reader.isFunction ? [] : await this.loadFunctions();
    const scans = [...(previous ? [previous] : []), ...ofFunctions];
    const all = scans.flatMap(({ references, earlier }) => [...references, ...earlier]);
    const remembered = all.filter(({ via }) => via !== "record").map((it) => ({ ...it, isMet: undefined }));
    const earlier = remembered.some(({ fingerprints }) => fingerprints)
      ? pack(remembered)
      : [...new Map(remembered.map((it) => [JSON.stringify([it.database, it.name, it.uri]), it])).values()];
    const progress = newProgress(this.aws.now(), earlier);
    const view = viewOf(ofFunctions);
    this.expected = view.tables;
    // A command must list each database that the functions see, since any of them may have gained a table.
    for (const database of view.databases) {
      if (!this.settings.referencesIgnore?.coversDatabase(database))
        progress.todo.push({ phase: "tables", database, name: "*", isUnlisted: true });
    }
    return { ...progress, scope: this.scope, round: this.round.id, formerView: previous && viewOf([previous]) };
  }

  private async advance(scan: ReferenceScan, goal: Goal, lease?: Lease): Promise<void> {
    const { aws, settings } = this;
    const [callsBefore, start] = [scan.calls, aws.clock.monotonic()];
    this.adopt(scan);
    scan.isNeeded ||= goal.due !== undefined;
    try {
      const walker = goal.due ? aws : aws.with({ attempts: 3 });
      await new ReferenceWalk(walker, settings, scan, {
        ...goal,
        places: deletablePrefixes(settings),
        packs: true,
        expected: this.expected,
      }).run();
    } finally {
      const isReached = hasReadEnough(scan, goal.tablesOnly);
      if (!isReached || aws.clock.monotonic() - start > aws.deadline.leftForWork()) scan.isCostly = true;
      if (hasReadTables(scan)) scan.formerView = withinGaps(scan);
      if (scan.todo.length === 0) [scan.ended, scan.endedIn] = [aws.now(), this.round.id];
      try {
        // Even a best-effort scan is stored, since the next scan must notice if one of its tables has been hidden by
        // then.
        if (
          (await this.save(lease?.aws ?? aws, scan)) &&
          scan.calls > callsBefore &&
          !isReached &&
          (lease || scan.isNeeded)
        )
          goal.onProgress?.();
      } finally {
        await lease?.release();
      }
    }
  }

  private adopt(scan: ReferenceScan | undefined): void {
    [this.scan, this.set] = [scan, undefined];
  }

  /** The stored scan. A damaged scan counts as absent, and is made again. */
  private async load(): Promise<ReferenceScan | undefined> {
    const stored = this.address && (await readStored(this.aws, "references", this.address, referenceScanSchema));
    if (stored?.kind === "newer") this.reader.mayStore = false;
    return stored?.kind === "value" ? stored.value : undefined;
  }

  /** A command may see less of the catalog than the functions do, and must not delete what they know to be in use. */
  private async loadFunctions(): Promise<ReferenceScan[]> {
    const { state } = this.settings;
    if (!state) return [];
    const scans = await inParallel(READERS, READERS.length, async (name) => {
      const address = stateAddress.references(state, name);
      const stored = await readStored(this.aws, "references", address, referenceScanSchema);
      if (!stored || stored.kind === "value") return stored?.value ?? [];
      throw damaged("scan of the catalog", address, stored, `Let ${name} run, which replaces it.`);
    });
    return scans.flat();
  }

  private async save(aws: Aws, scan: ReferenceScan): Promise<boolean> {
    if (!this.address || !this.reader.mayStore) return false;
    // Only a scan with packed references gets version 2, so that an earlier release can still read every other scan.
    const version = [scan.references, scan.earlier].some((all) => all.some((it) => it.fingerprints)) ? 2 : 1;
    await putObject(aws.with({ closing: true }), this.address, encodeVersioned("references", scan, version));
    return true;
  }
}

/** The databases and tables that any of the scans has listed. */
function viewOf(scans: ReferenceScan[]): { databases: string[]; tables: TableName[] } {
  const views: NonNullable<ReferenceScan["formerView"]>[] = scans.flatMap((scan) => [scan, scan.formerView ?? {}]);
  const tables = new Map(views.flatMap(({ tables = [] }) => tables).map((table) => [fullName(table), table]));
  return { databases: [...new Set(views.flatMap(({ databases = [] }) => databases))], tables: [...tables.values()] };
}

/** The databases and tables of the previous scan that this scan could not list again. */
function withinGaps({ formerView, gaps }: ReferenceScan): ReferenceScan["formerView"] {
  const isUnread = (database: string): boolean => gaps.some(({ part }) => part === "*.*" || part === `${database}.*`);
  const databases = formerView?.databases?.filter(isUnread) ?? [];
  return databases.length > 0
    ? { databases, tables: formerView?.tables?.filter((it) => isUnread(it.database)) }
    : undefined;
}

function leaseOf({ bucket, key }: Address): Address {
  return { bucket, key: key.replace(/json$/, "lease.json") };
}
