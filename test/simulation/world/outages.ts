import { ServiceError } from "../../../infra/sandbox/errors.js";
import { glueError } from "./item-failures.js";
import { MINUTE, SECOND } from "./timeline.js";

export const OUTAGES = [
  "deletions denied",
  "catalog denied",
  "catalog contradicted",
  "stale catalog",
  "lasting throttling",
];

/** The faults that last: each begins before or during the storm, and goes on for part of it or until it is over. */
export class Outages {
  /** How far a read of Glue may be behind. */
  lagMs = 0;
  /** The same, and it stays once the lag has ended. */
  longestLagMs = 0;
  /** Set by a scene: the table whose partitions Glue refuses to drop. */
  refusesDropsOf?: string;
  /** Set by a scene: the key that S3 refuses to delete. */
  refusesKey?: string;
  private readonly spans = new Map<string, { from: number; until: number }>();
  private readonly deniesWholeCall: boolean;
  private readonly unreadable: string;
  private readonly callsPerSecond: number;
  private stopLag = () => {};

  constructor(private readonly world) {
    const { dice } = world;
    this.deniesWholeCall = dice.chance(0.3);
    this.unreadable = dice.pick(["GetTables", "GetPartitions"]);
    this.callsPerSecond = dice.pick([0.01, 0.5, 2]);
  }

  begin(): void {
    const { dice, faults, timeline, sandbox, oracle } = this.world;
    for (const outage of OUTAGES.filter((name) => faults.has(name))) {
      const from = timeline.now + dice.pick([0, dice.between(0, 3 * MINUTE)]);
      this.spans.set(outage, { from, until: from + dice.pick([30 * SECOND, 2 * MINUTE, 10 * MINUTE]) });
    }
    if (!faults.has("stale catalog")) return;
    const rate = dice.pick([0.1, 0.4, 1]);
    this.lagMs = dice.pick([2, 15, 30]) * SECOND;
    this.longestLagMs = this.lagMs;
    this.stopLag = sandbox.glue.lag(this.lagMs, () => this.world.strikes("stale catalog", rate) && oracle.noteStale());
  }

  /** Ends them all, except that deletions can go on being denied. */
  end({ denyDeletions = false } = {}): void {
    this.spans.clear();
    if (denyDeletions) this.spans.set("deletions denied", { from: 0, until: Number.POSITIVE_INFINITY });
    this.world.sandbox.glue.callsPerSecond = Number.POSITIVE_INFINITY;
    this.stopLag();
    this.lagMs = 0;
  }

  /** What answers a request in the sandbox's place, if anything does: `{ error }` or `{ output }`. */
  answer({ operation, input }) {
    const { dice, sandbox } = this.world;
    sandbox.glue.callsPerSecond = this.isOn("lasting throttling") ? this.callsPerSecond : Number.POSITIVE_INFINITY;
    if (input.Bucket === "b" && operation.startsWith("DeleteObject") && this.strikes("deletions denied")) {
      if (this.deniesWholeCall || !input.Delete) return { error: new ServiceError("AccessDenied", 403) };
      return { output: { Errors: input.Delete.Objects.map(({ Key }) => ({ Key, Code: "AccessDenied" })) } };
    }
    if (operation === "BatchDeletePartition" && input.TableName === this.refusesDropsOf)
      return { output: { Errors: input.PartitionsToDelete.map((item) => glueError(item, true)) } };
    if (input.DatabaseName !== "hr" || operation !== this.unreadable) return undefined;
    if (this.strikes("catalog denied")) return { error: new ServiceError("AccessDeniedException", 400) };
    // `GetDatabase` and `GetTable` go on finding what this says is not there.
    if (dice.chance(0.7) && this.strikes("catalog contradicted"))
      return { error: new ServiceError("EntityNotFoundException", 400) };
    return undefined;
  }

  private isOn(outage: string): boolean {
    const { now } = this.world.timeline;
    const span = this.spans.get(outage);
    return span !== undefined && span.from <= now && now < span.until;
  }

  private strikes(outage: string): boolean {
    if (this.isOn(outage)) this.world.count("faults", outage);
    return this.isOn(outage);
  }
}
