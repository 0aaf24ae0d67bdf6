import { audit, auditAndRemedy, auditErasures } from "./actors/auditors.js";
import { allowErasures, ERASERS, ERASURE_CALLS, hasErasures } from "./actors/erasers.js";
import { deliverEvents } from "./actors/events.js";
import { invoke } from "./actors/functions.js";
import { HOLDERS, liftHolds, placeHold } from "./actors/holders.js";
import { borrow, NEIGHBOURS } from "./actors/neighbours.js";
import { ignoreDroppedTables, OPERATORS, putRight, TABLE_CALLS } from "./actors/operators.js";
import { clean, fillScratchRoot, SCRATCH_USERS } from "./actors/producers.js";
import { changePolicy, repairPolicy, STEWARDS, wipeProperties } from "./actors/stewards.js";
import { addTable } from "./actors/tables.js";
import { WRITERS } from "./actors/writers.js";
import { eraseBeforeMishap } from "./erasure-scenes.js";
import { databaseOf, isCurrent } from "./oracle/history.js";
import { whatIsLeft } from "./oracle/outcome.js";
import { PROMISE } from "./oracle/promises.js";
import { restorableIn } from "./oracle/reports.js";
import {
  changePolicyDuringRepeats,
  changePolicyMeanwhile,
  holdBackDeletion,
  holdDuringRepeats,
  holdUpPurges,
  mistypeMeanwhile,
  overtakeDeletion,
  playScene,
  refuseDrop,
  rekeyUnderHold,
  renameUnderHold,
  restoreHalfPurged,
  staggerNeighbours,
} from "./scenes.js";
import { SORE_SPOTS } from "./world/sore-spots.js";
import { DAY, HOUR, MINUTE, SECOND } from "./world/timeline.js";
import { START } from "./world/world.js";

const STORM = 4 * MINUTE;
/** Longer than any lease, delay or idle time, and than the wait for a table that is gone. */
const BETWEEN_ROUNDS = 8 * DAY;
const MOST_ROUNDS = 8;
/** Each is played by one seed in fifty. */
const RARE_SCENES = {
  0: holdBackDeletion,
  10: mistypeMeanwhile,
  15: refuseDrop,
  20: restoreHalfPurged,
  25: overtakeDeletion,
  40: holdDuringRepeats,
};

/** These leave a hold in force, so they come after the calm. */
const LAST_SCENES = { 5: renameUnderHold, 30: rekeyUnderHold };

const hasPolicy = ({ seed, tables }) => seed % 6 === 1 && tables.length > 0;

/** One seed: a small lake, a storm of work and faults, and then a calm in which the timers must put everything right. */
export async function tell(world): Promise<void> {
  const cast = setUp(world);
  await world.play();
  world.timeline.now = START;
  world.outages.begin();
  storm(world, cast);
  await world.play();
  const wereDenied = world.faults.has("deletions denied");
  world.trace("faults stop");
  world.faults.clear();
  world.network.slowestMs = 20;
  world.meddle = () => {};
  world.outages.end({ denyDeletions: true });
  await audit(world, "after the storm");
  putRight(world);
  liftHolds(world);
  repairPolicy(world);
  await world.play();
  const draw = world.dice.next();
  if (draw < (wereDenied ? 0.5 : 0.15)) await rescue(world);
  world.outages.end();
  if (draw > 0.8 && world.tables.length > 0) await playScene(world, draw > 0.87 ? holdUpPurges : staggerNeighbours);
  const rare = RARE_SCENES[world.seed % 50];
  if (rare && world.tables.length > 0) await playScene(world, rare);
  if (hasPolicy(world) && world.dice.chance(0.7))
    await playScene(world, world.dice.pick([changePolicyDuringRepeats, changePolicyMeanwhile, changePolicyMeanwhile]));
  if (hasErasures(world)) await playScene(world, eraseBeforeMishap);
  await audit(world, "before the calm");
  if (!world.violation) await calm(world);
  await auditAndRemedy(world, "after the calm");
  await auditErasures(world);
  const last = LAST_SCENES[world.seed % 50];
  if (last && !world.violation && world.tables.length > 0) await playScene(world, last);
  if (!world.violation) await revokeGrants(world);
}

/** Returns the acts that this seed draws from, as `[name, act]`: the calls of functions, and the deeds of others. */
function setUp(world) {
  const { dice } = world;
  const subject = dice.pick([
    "tables",
    "tables",
    "tables",
    "tables",
    "tables",
    "tables",
    "scratch",
    "scratch",
    "staging",
    "all",
  ]);
  const hasScratch = subject === "scratch" || subject === "all";
  const hasStaging = subject === "staging" || subject === "all";
  const idleMs = hasStaging || dice.chance(0.6) ? dice.pick([20 * SECOND, MINUTE]) : undefined;
  world.settings = { ...world.settings, hasScratch, hasStaging, idleMs };
  world.trace(`${subject}, with ${[...world.faults].join(", ")}: ${JSON.stringify(world.settings)}`);

  const [calls, deeds] = [[], []];
  if (subject !== "scratch") {
    for (const name of dice.chance(0.15) ? ["t", "t2"] : ["t"]) addTable(world, name);
    const { discover, expire, restore } = TABLE_CALLS;
    calls.push(["expire", expire], ...dice.some(Object.entries({ discover, expire, restore }), 0.7));
    deeds.push(...dice.some(Object.entries(WRITERS), 0.6), ...dice.some(Object.entries(OPERATORS), 0.2));
    if (dice.chance(0.4)) deeds.push(...dice.some(Object.entries(NEIGHBOURS), 0.4));
    if (hasStaging) WRITERS.stage(world, world.tables[0], world.tables[0].slots[0]);
    if (dice.chance(0.7)) deliverEvents(world);
  }
  if (hasScratch) {
    fillScratchRoot(world);
    deeds.push(...Object.entries(SCRATCH_USERS));
  }
  if (hasScratch || hasStaging) calls.push(["clean", clean], ["clean", clean]);
  const [table] = world.tables;
  if (hasScratch && dice.chance(0.3)) deeds.push(["point another table at a directory", borrow]);
  if (dice.chance(0.12)) borrow(world, table, table && dice.pick(table.slots));
  if (dice.chance(0.25)) {
    deeds.push(...Object.entries(HOLDERS));
    // Only a hold that is a minute old has to be obeyed, and most of a storm is over by then.
    world.timeline.now = START - 2 * MINUTE;
    if (dice.chance(0.7)) placeHold(world, table, table && dice.pick(table.slots));
  }
  if (hasPolicy(world)) {
    deeds.push(["change the policy", changePolicy], ...dice.some(Object.entries(STEWARDS), 0.5));
    if (dice.chance(0.3)) wipeProperties(world, table);
    if (dice.chance(0.8)) changePolicy(world);
  }
  if (hasErasures(world)) {
    allowErasures(world, dice.chance(0.85) ? ["t", "t2"] : ["t2"]);
    calls.push(...Object.entries(ERASURE_CALLS));
    deeds.push(...dice.some(Object.entries(ERASERS), 0.6));
  }
  world.network.soreSpots = dice.some(SORE_SPOTS[subject] ?? Object.values(SORE_SPOTS).flat(), 0.25);
  return { calls, deeds };
}

function storm(world, { calls, deeds }): void {
  const { dice, timeline, network } = world;
  const perform = (acts, request?) => {
    const [name, act] = dice.pick(acts);
    const table = dice.pick(world.tables);
    // Most of what happens in the middle of a job happens to the directory that the job is at.
    const text = JSON.stringify(request?.input) ?? "";
    const touched = table?.slots.filter(
      ({ values, directory }) => text.includes(directory) || text.includes(`"${values}"`),
    );
    world.count("acts", name);
    act(world, table, table && dice.pick(touched.length > 0 && dice.chance(0.8) ? touched : table.slots));
  };

  for (let bursts = dice.between(2, 4); bursts > 0; bursts--) {
    const at = dice.between(0, STORM);
    const soon = () => at + dice.between(0, 12 * network.slowestMs);
    for (let copies = dice.pick([1, 1, 2, 3]); copies > 0; copies--) timeline.after(soon(), () => perform(calls));
    timeline.after(dice.between(0, at), () => perform(deeds));
    if (dice.chance(0.5)) timeline.after(soon(), () => perform(deeds));
  }

  // Left to chance, hardly anything would land between two requests of a job, or while one is stalled.
  let [meddles, stalls] = [dice.between(1, 8), 4];
  world.meddle = (request, stallMs) => {
    if (stallMs !== undefined) {
      if (stalls-- <= 0) return;
      for (const acts of [deeds, calls, calls]) {
        if (dice.chance(0.6)) timeline.after(dice.between(stallMs / 2, stallMs), () => perform(acts, request));
      }
    } else if (meddles > 0 && dice.chance(request.isSore ? 0.6 : 0.01)) {
      meddles--;
      perform(dice.chance(0.8) ? deeds : calls, request);
    }
  };
}

/** Deletions are denied and nothing else is wrong. An operator now wants back all that is still whole. */
async function rescue(world): Promise<void> {
  const { dice, history, timeline } = world;
  world.trace("deletions are denied, and every table is restored");
  for (let runs = dice.between(0, 2); runs > 0 && world.tables.length > 0; runs--) {
    timeline.now += HOUR;
    invoke(world, "expire", {});
    await world.play();
  }
  timeline.now += HOUR;
  for (const table of world.tables) {
    const whole = restorableIn(world, table);
    invoke(world, "restore", { table: `db.${table.name}` });
    await world.play();
    const lost = whole.find(({ values }) => !history.registered(table.name).some((other) => other.values === values));
    if (lost) world.fail(PROMISE.restorable, `${lost.directory} is whole and ${lost.state}, but was not restored`);
  }
}

async function calm(world): Promise<void> {
  const { oracle, settings, tables, timeline } = world;
  const timers = [
    ...(tables.length > 0 ? ["discover", "expire"] : []),
    ...(settings.hasScratch || settings.hasStaging ? ["clean"] : []),
  ];
  let left: string[] | undefined;
  for (let round = 1; round <= MOST_ROUNDS; round++) {
    timeline.now += BETWEEN_ROUNDS;
    const before = oracle.changes;
    let trouble: string | undefined;
    world.onEnd = ({ name }, report, error) => {
      if (ignoreDroppedTables(world, report)) return;
      if (error || report.totals.failed) trouble = `${name} fails: ${error?.message ?? JSON.stringify(report)}`;
    };
    for (const kind of timers) {
      invoke(world, kind, {});
      await world.play();
      if (world.violation) return;
    }
    if (trouble) return world.fail(PROMISE.quiet, trouble);
    [left] = whatIsLeft(world);
    if (!left && oracle.changes === before) return world.count("totals", "rounds of calm", round);
    await audit(world, "between two rounds");
  }
  world.fail(...(left ?? [PROMISE.quiet, `round ${MOST_ROUNDS} still changed something`]));
}

/** The tables that have just kept scratch data from the cleaner go out of its sight. That is no proof that they are gone. */
async function revokeGrants(world): Promise<void> {
  const { history, sandbox, settings, timeline } = world;
  const borrowers = history.definitions.filter((definition) => definition.isBorrower && isCurrent(definition));
  if (!settings.hasScratch || borrowers.length === 0) return;
  // One whole pass comes first: a table that the cleaner has never seen is one that it cannot know of.
  for (const hidden of [[], borrowers, []]) {
    for (const { table } of hidden) {
      world.trace(`the grant on ${table} is revoked`);
      sandbox.glue.revoked.add(`${databaseOf(table)}.${table}`);
    }
    timeline.now += DAY;
    invoke(world, "clean", {});
    await world.play();
  }
  world.trace("a person who has never had those grants runs the cleaner");
  invoke(world, "clean", {}, undefined, "someone");
  await world.play();
}
