import { inParallel } from "../../core/concurrency.js";
import { isoTime } from "../../core/duration.js";
import type { Decoded } from "../../core/versioned-json.js";
import { describeScope } from "../../holds/reasons.js";
import type { Hold, ListedHold } from "../../holds/store.js";
import { endOf, listHolds, readHold, readRelease } from "../../holds/store.js";
import { damaged } from "../../state/stored.js";
import { fullName } from "../../table/table.js";
import type { Timeline } from "./timeline.js";

type Wanted = (hold: Hold) => boolean;

/** Holds and their releases are never deleted, so they are their own history. */
export async function addHolds(timeline: Timeline, isWanted: Wanted): Promise<void> {
  const { aws, state } = timeline;
  const mayMatter = (listed: ListedHold): boolean =>
    !listed.terms ||
    [listed.placed.modified, endOf(listed, listed.terms.until, aws.now())].some((time) => timeline.spans(time));
  const holds = (await listHolds(aws, state)).filter(mayMatter);
  await inParallel(holds, 16, (listed) => timeline.tryTo(() => addHold(timeline, listed, isWanted)));
}

async function addHold(timeline: Timeline, listed: ListedHold, isWanted: Wanted): Promise<void> {
  const { aws, state } = timeline;
  const { id, placed, released } = listed;
  const opened = <Value>(key: string, found: Decoded<Value>): Value => {
    if (found.kind === "value") return found.value;
    throw damaged("hold", { bucket: state.bucket, key }, found, "Put back its previous version.");
  };
  const hold = opened(placed.key, await readHold(aws, state, listed));
  if (!isWanted(hold)) return;
  const { scope, until, reason, runId, actor } = hold;
  const { database, table: name, location } = scope;
  const about = {
    table: database && name ? fullName({ database, name }) : undefined,
    location,
    hold: id,
    scope: describeScope(scope) + (until === undefined ? "" : ` until ${isoTime(until)}`),
    source: "hold" as const,
  };
  timeline.add({ at: placed.modified, action: "held", ...about, rule: reason, runId, actor });

  const at = endOf(listed, until, aws.now());
  if (!timeline.spans(at)) return;
  if (released?.modified !== at) return timeline.add({ at, action: "released", ...about, rule: "It reached its end." });
  const release = opened(released.key, await readRelease(aws, state, released));
  timeline.add({ at, action: "released", ...about, rule: release.reason, runId: release.runId, actor: release.actor });
}
