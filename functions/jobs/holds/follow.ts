/**
 * Pins what each hold matches today, so that the data stays held even if its table is renamed, given other keys or
 * dropped.
 */

import * as z from "zod/mini";
import { KnownError } from "../../core/errors.js";
import type { Reason } from "../../core/reason.js";
import type { HeldPlaces } from "../../holds/held-places.js";
import { changeHeldPlaces, readHeldPlaces, widened, withFolders } from "../../holds/held-places.js";
import type { KnownHold } from "../../holds/holds.js";
import { progressSchema } from "../../references/progress.js";
import type { Run } from "../../runner/run.js";
import type { Matches, PinnedDefinition } from "./held-tables.js";
import { firstTasks, readHeldTables, whyHoldSlipped } from "./held-tables.js";
import { why } from "./reasons.js";

/** The most places that are recorded for one hold. Beyond that, parent folders replace them. */
const MOST_PLACES = 200;
/** The longest that the held tables are scanned before a run that deletes, and just after a hold is placed. */
const TIMER_SHARE_MS = 20_000;
const PLACING_SHARE_MS = 5000;

/**
 * Follows the hold that was just `placed`, or else every hold in force. Problems are returned as warnings, and not
 * thrown.
 */
export async function followHolds(run: Run, placed?: KnownHold): Promise<Reason[]> {
  const { state } = run.settings;
  try {
    const all = placed ? [placed] : (await run.holds.inForce()).holds;
    const holds = all.filter(({ scope }) => scope.database !== undefined);
    if (!state || run.dryRun || holds.length === 0) return [];
    const stored = await readHeldPlaces(run.aws, state);
    const left = placed ? [] : stored.value.todo;
    // Parsing makes a copy of the tasks, which matters because the walk changes them in place.
    const resumed = z.safeParse(progressSchema.shape.todo, left).data ?? [];
    const timeMs = Math.min(placed ? PLACING_SHARE_MS : TIMER_SHARE_MS, run.deadline.leftForWork() / 4);
    const until = run.aws.clock.monotonic() + timeMs;
    const { matches, todo, gaps } = await readHeldTables(run, holds, resumed.length > 0 ? resumed : firstTasks(holds), {
      until,
    });

    // Tasks that were added meanwhile, when another hold was placed, must not be lost.
    const taken = new Set(left.map((task) => JSON.stringify(task)));
    const change = (before: HeldPlaces): HeldPlaces => ({
      ...withMatches(before, holds, matches),
      todo: [...before.todo.filter((task) => !taken.has(JSON.stringify(task))), ...todo],
    });
    await changeHeldPlaces(run.aws, state, change, stored);
    const isWhole = resumed.length + todo.length + gaps.length === 0;
    return [
      ...gaps.slice(0, 1).map(({ problem }) => why.holdNotFollowed(problem)),
      ...holds.flatMap((hold) => whyHoldSlipped(hold, matches.get(hold.id), isWhole) ?? []).slice(0, MOST_WARNINGS),
    ];
  } catch (error) {
    if (!(error instanceof KnownError)) throw error;
    return [why.holdNotFollowed(error)];
  }
}

const MOST_WARNINGS = 10;

function withMatches(before: HeldPlaces, holds: KnownHold[], matches: Map<string, Matches>): HeldPlaces {
  const [places, pins] = [{ ...before.places }, { ...before.pins }];
  for (const { id, locations = [] } of holds) {
    const found = matches.get(id) as Matches;
    const unknown = found.places.filter((uri) => !locations.some((known) => uri.startsWith(known)));
    if (unknown.length > 0) places[id] = widened([...(places[id] ?? []), ...unknown], MOST_PLACES);

    const pinned = withFolders(pins[id], found.folders);
    if (found.definition) pinned.definitions = withDefinition(pinned.definitions ?? [], found.definition);
    if (found.tables.length > 0) pinned.tables = [...new Set([...(pinned.tables ?? []), ...found.tables])].sort();
    if (found.partitions) pinned.mostMatched = Math.max(pinned.mostMatched ?? 0, found.partitions);
    if (Object.keys(pinned).length > 0) pins[id] = pinned;
  }
  return { ...before, places, ...(Object.keys(pins).length > 0 && { pins }) };
}

/**
 * Adds a definition. An enum's list may grow every day, so a definition that differs only in that list replaces the
 * earlier definition. A list with a slash is the exception, since a value such as `a/b` changes how folders are read.
 */
function withDefinition(pinned: PinnedDefinition[], definition: PinnedDefinition): PinnedDefinition[] {
  const layoutOf = (it: PinnedDefinition): string =>
    JSON.stringify(it, (name, value) => (/\.values$/i.test(name) && !value.includes("/") ? undefined : value));
  return [...new Map([...pinned, definition].map((it) => [layoutOf(it), it])).values()];
}
