import { isErased, mayDropAsErased, whyNoErasure } from "./erasures.js";
import { BOUND } from "./hold-watch.js";
import { PROMISE } from "./promises.js";
import { belongsTo } from "./record-watch.js";
import { hasExpired, whyNoPurge } from "./table-rules.js";
import { policiesSince } from "./terms.js";

/** Follows the stored policy, and judges each drop and each purge's deletion as it leaves its sender. */
export class PolicyWatch {
  constructor(private readonly world) {}

  /** A change with no request is damage. */
  changed({ key }, request): void {
    const { world } = this;
    const process = request?.process;
    if (process && process.kind !== "policy") world.fail(PROMISE.policy, `${process.name} changed ${key}`);
    else if (key.endsWith("/current.json")) {
      const damaged = { ...world.history.policy, isUnreadable: true };
      world.history.notePolicy(process ? { rules: process.rules, plannedFrom: process.sees } : damaged);
      world.count("changes", process ? "policies applied" : "policies damaged");
    }
  }

  checkSent(request): void {
    const { world } = this;
    const { history, timeline } = world;
    const { process, operation, input, knew } = request;
    if (history.policies.length === 1) return;
    // A run that begins after a change has no excuse at all.
    const since = Math.max(process.began, history.stepAt(timeline.now - BOUND) + 1);
    const judge = (deed: string, whyNot: () => string | undefined) => {
      world.count("totals", "judged by a policy");
      if (policiesSince(world, since).every(({ isUnreadable }) => isUnreadable))
        return world.fail(PROMISE.unreadable, `${process.name} ${deed}`);
      const why = process.kind === "expire" && whyNot();
      if (why) world.fail(PROMISE.policy, `${process.name} ${deed}, though ${why}`);
    };

    for (const { Values } of input.PartitionsToDelete ?? []) {
      const partition = { table: input.TableName, values: Values.join() };
      judge(`dropped ${Values} of ${input.TableName}`, () =>
        hasExpired(world, request, partition, since) || mayDropAsErased(world, request, partition, since)
          ? undefined
          : "it has not expired",
      );
    }
    if (process.kind !== "expire" || input.Bucket !== "b" || !operation.startsWith("Delete")) return;
    const begun = [...knew.records.values()].filter(({ state }) => state === "purging").map(({ drop }) => drop);
    for (const { Key } of input.Delete?.Objects ?? [input]) {
      const purges = begun.filter(({ directory }) => belongsTo(directory, Key));
      judge(`deleted ${Key}`, () => {
        const objections = purges.map((drop) =>
          (isErased(drop, process.began) ? whyNoErasure : whyNoPurge)(world, request, drop, {
            isDeleting: true,
            since,
          }),
        );
        return objections.every(Boolean) ? objections[0] : undefined;
      });
    }
  }
}
