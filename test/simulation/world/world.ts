import { Sandbox } from "../../../infra/sandbox/sandbox.js";
import { History } from "../oracle/history.js";
import { Oracle } from "../oracle/oracle.js";
import { Dice } from "./dice.js";
import { FAULTS, Network } from "./network.js";
import { Outages } from "./outages.js";
import { HOUR, MINUTE, SECOND, Timeline } from "./timeline.js";

/** Just before midnight, so that a day's partition comes of age during the story. */
export const START = Date.UTC(2026, 10, 30, 23, 58);

/** Everything that one seed's story happens in. Data is in the bucket `b`, and state in `state`. */
export class World {
  readonly dice: Dice;
  readonly timeline = new Timeline(START - HOUR);
  readonly sandbox = new Sandbox({ now: () => this.timeline.now });
  readonly history: History;
  readonly oracle: Oracle;
  readonly network: Network;
  readonly outages: Outages;
  /** Each seed has only some kinds of fault, so that the common ones do not mask the rare. */
  readonly faults: Set<string>;
  readonly processes = [];
  readonly tables = [];
  /** The scratch and staging directories that may be removed: `{ prefix, rule }`, where the rule is `lease` or `idle`. */
  readonly removable = [];
  /** By message id: when the round began that queued it. */
  readonly rounds = new Map<string, number>();
  readonly counts = { faults: {}, acts: {}, changes: {}, totals: {}, verify: {} };
  /** Replaced, never changed, so that each process keeps the settings that it started with. */
  settings;
  running;
  violation?: { promise: string; detail: string };
  /** Set by the story: makes something happen in the middle of a job, or while one is stalled. */
  meddle = (_request, _stallMs?: number) => {};
  /** Set by the story: hears how each invocation ends, a worker's too. */
  onEnd = (_process, _report, _error) => {};

  constructor(
    readonly seed: number,
    readonly lines?: string[],
  ) {
    const dice = new Dice(seed);
    this.dice = dice;
    this.sandbox.keepRequests = false;
    // What AWS may do, or does in some accounts. Unlike the faults, these never stop.
    this.sandbox.s3.createBucket("b", { versioned: dice.chance(0.2) });
    this.sandbox.s3.listsMarkedFolders = dice.chance(0.5);
    this.sandbox.s3.missingKeyFailsBatch = dice.chance(0.3);
    this.sandbox.glue.lakeFormation = dice.chance(0.2);
    this.sandbox.s3.createBucket("state");
    for (const Name of ["db", "hr"]) this.sandbox.call("CreateDatabase", { DatabaseInput: { Name } });
    this.faults = new Set(dice.some(FAULTS, dice.pick([0.2, 0.4, 0.8])));
    this.settings = {
      purgeUnder: "lake/",
      purgeDelayMs: dice.pick([0, 0, 20 * SECOND, MINUTE]),
      leaseTtlMs: dice.pick([3, 10, 30]) * SECOND,
      attempts: dice.pick([1, 2, 10, 10]),
      hasQueues: dice.chance(0.15),
    };
    this.history = new History(this);
    this.oracle = new Oracle(this);
    this.outages = new Outages(this);
    this.network = new Network(this);
  }

  count(group: string, name: string, amount = 1): void {
    this.counts[group][name] = (this.counts[group][name] ?? 0) + amount;
  }

  /** Whether a fault strikes now. */
  strikes(fault: string, probability: number): boolean {
    if (!this.faults.has(fault) || !this.dice.chance(probability)) return false;
    this.count("faults", fault);
    return true;
  }

  /** Longer than a lease, most of the time. */
  stallMs(ttlMs = this.settings.leaseTtlMs): number {
    return this.dice.between(ttlMs / 2, this.dice.pick([2 * ttlMs + 3 * SECOND, 3 * MINUTE]));
  }

  trace(line: string): void {
    this.lines?.push(`${((this.timeline.now - START) / SECOND).toFixed(3).padStart(12)}  ${line}`);
  }

  /** The first broken promise ends the story. */
  fail(promise: string, detail: string): void {
    if (this.violation) return;
    this.violation = { promise, detail };
    this.trace(`BROKEN: ${promise}: ${detail}`);
  }

  /** Lets everything that has been started run to its end. */
  play(): Promise<void> {
    return this.timeline.run(() => this.violation !== undefined);
  }
}
