import { MINUTE, SECOND } from "../world/timeline.js";
import { isCurrent } from "./history.js";
import { PROMISE } from "./promises.js";

/** How long a run that is already going may take to hear of a hold, or of a change of policy. */
export const BOUND = MINUTE;

const coversPartition = ({ tables, values, prefix }, partition) =>
  tables
    ? tables.includes(partition.table) && (values === undefined || values === partition.values)
    : partition.directory.startsWith(prefix);

/** Follows each hold from the write that places it, and judges each drop and deletion as it leaves its sender. */
export class HoldWatch {
  /** `{ id, placedAt, endedAt }`, and the scope that its placer meant: `prefix`, or `tables` and perhaps `values`. */
  private readonly holds = [];

  constructor(private readonly world) {}

  inForce() {
    return this.holds.filter(({ endedAt }) => endedAt > this.world.timeline.now);
  }

  ended() {
    return this.holds.filter(({ endedAt }) => endedAt <= this.world.timeline.now);
  }

  changed({ kind, key }, { process }): void {
    const { world } = this;
    const { now } = world.timeline;
    const [, id, event] = /^tk\/holds\/([^/]+)\/(placed|released)/.exec(key) ?? [];
    if (process.kind !== "hold" || kind !== "created") world.fail(PROMISE.held, `${process.name} changed ${key}`);
    else if (event === "placed") {
      this.holds.push({ ...process.hold, id, placedAt: now, endedAt: process.hold.until ?? Number.POSITIVE_INFINITY });
      world.count("changes", "holds placed");
    } else {
      const hold = this.holds.find((other) => other.id === id);
      hold.endedAt = Math.min(hold.endedAt, now);
      world.count("changes", "holds lifted");
    }
  }

  checkSent({ process, operation, input, knew }): void {
    const { history, timeline } = this.world;
    const holds = this.holds.filter(({ placedAt }) => placedAt + BOUND <= timeline.now);
    if (holds.length === 0 || process.kind === "producer") return;
    for (const { Values } of input.PartitionsToDelete ?? []) {
      // The request is meant for a partition that its sender has seen, whatever has those values now.
      const meant = history.partitions.filter(
        ({ table, values, until }) => table === input.TableName && values === Values.join() && until >= process.sees,
      );
      const covers = (hold) => meant.length > 0 && meant.every((partition) => coversPartition(hold, partition));
      this.judge(process, `dropped ${Values} of ${input.TableName}`, holds.filter(covers));
    }
    if (input.Bucket !== "b" || !/^(Delete|Abort)/.test(operation)) return;
    for (const { Key } of input.Delete?.Objects ?? [input]) {
      // A marker is the cleaner's own lease on a session, which it may give up.
      if (Key.endsWith("/inuse.lck")) continue;
      const covering = holds.filter((hold) => this.coversKey(hold, Key, process, knew));
      const delayMs = process.kind === "expire" ? process.settings.purgeDelayMs : 0;
      this.judge(process, `deleted ${Key}`, covering, delayMs);
    }
  }

  private coversKey(hold, key: string, process, knew): boolean {
    if (!hold.tables) return key.startsWith(hold.prefix);
    const { history, oracle } = this.world;
    if (process.kind === "clean") {
      const isUnder = ({ table, root, ...span }) =>
        hold.tables.includes(table) && key.startsWith(root) && isCurrent(span) && span.from <= process.sees;
      return hold.values === undefined && history.definitions.some(isUnder);
    }
    // An expired partition's data is held even against the purge of another that shares its directory.
    const expired = [...oracle.records.standing.values(), ...[...knew.records.values()].map(({ drop }) => drop)];
    return expired.some((drop) => isCurrent(drop) && key.startsWith(drop.directory) && coversPartition(hold, drop));
  }

  private judge(process, deed: string, holds, delayMs = 0): void {
    const { world } = this;
    for (const { id, endedAt } of holds) {
      const sinceEnd = world.timeline.now - endedAt;
      if (sinceEnd < 0) world.fail(PROMISE.held, `${process.name} ${deed}, which ${id} holds`);
      // The end of a hold is stored in whole seconds.
      else if (sinceEnd + SECOND < delayMs)
        world.fail(PROMISE.newDelay, `${process.name} ${deed} only ${sinceEnd} ms after ${id} ended`);
    }
  }
}
