/** An erasure is accepted, and one thing happens before its purge falls due. */

import { allowErasures, erase } from "./actors/erasers.js";
import { invoke } from "./actors/functions.js";
import { liftHolds, placeHold } from "./actors/holders.js";
import { applyPolicy, FOREVER } from "./actors/stewards.js";
import { addByHand, define, dropTable } from "./actors/tables.js";
import { write } from "./actors/writers.js";
import { DAY, MINUTE, SECOND } from "./world/timeline.js";

const ROOT = "lake/pii/";
/** The request is for `site=x`. Only the first two are registered, and they differ only by case. */
const SLOTS = ["x,1", "X,1", "y,1", "x,2"].map((values) => ({
  values,
  directory: `${ROOT}site=${values.replace(",", "/dt=")}/`,
}));
const [ERASED, LOOKALIKE, UNREGISTERED] = SLOTS;
const TABLE = { name: "pii", shape: { keys: ["site", "dt"] }, root: ROOT, slots: SLOTS };
/** Partitions expire at once, and their data is kept. So only an erasure deletes anything. */
const RULES = { optedIn: true, periodMs: SECOND, keepNewest: 0, purges: false, root: ROOT, keys: TABLE.shape.keys };
const NAMED = { table: "db.pii" };
const LATER = `${ERASED.directory}later`;

const expire = (world) => invoke(world, "expire", {});
const crawl = (world) => addByHand(world, TABLE, ERASED.values, ERASED.directory);
const forbid = (world) => allowErasures(world, []);
const writeLater = (world) => write(world, LATER);

function announce(world): void {
  const detail = { bucket: { name: "b" }, object: { key: LATER } };
  invoke(world, "register", { source: "aws.s3", "detail-type": "Object Created", detail });
}

/** Each is a list of steps. */
const MISHAPS = [
  [forbid],
  [(world) => applyPolicy(world, [{ tables: ["pii"], retainMs: FOREVER, purges: false }])],
  [crawl],
  [crawl, forbid],
  [crawl, ({ outages }) => Object.assign(outages, { refusesDropsOf: "pii" })],
  [writeLater, announce],
  [writeLater, (world) => invoke(world, "discover", { ...NAMED, partition: { site: "x", dt: "1" } })],
  [writeLater, ({ outages }) => Object.assign(outages, { refusesKey: `${ERASED.directory}b` })],
  [(world) => invoke(world, "restore", { ...NAMED, ...world.dice.pick([{}, { partition: { dt: "1" } }]) })],
  [(world) => invoke(world, "restore", { ...NAMED, partition: { site: "x" } })],
  [(world) => placeHold(world, TABLE, ERASED)],
  [(world) => define(world, TABLE, { ...RULES, isIceberg: true, isAltered: true })],
  [(world) => dropTable(world, "pii"), expire, ({ timeline }) => timeline.after(8 * DAY, () => {})],
  [(world) => addByHand(world, TABLE, "z,1", UNREGISTERED.directory), (world) => erase(world, TABLE, { site: "z" })],
];

export function eraseBeforeMishap(world) {
  const { history, outages, seed } = world;
  const { policy } = history;
  const erasable = [...world.settings.erasable, "pii"];
  world.tables.push(TABLE);
  world.settings = { ...world.settings, purgeDelayMs: MINUTE, erasable };
  define(world, TABLE, RULES);
  for (const { directory } of SLOTS) for (const name of ["a", "b"]) write(world, directory + name);
  for (const { values, directory } of [ERASED, LOOKALIKE]) addByHand(world, TABLE, values, directory);
  const mend = () => {
    Object.assign(outages, { refusesDropsOf: undefined, refusesKey: undefined });
    allowErasures(world, erasable);
    liftHolds(world);
    define(world, TABLE, RULES);
    if (history.policy !== policy) applyPolicy(world, policy.rules);
  };
  // They take turns, so that the first hundred seeds have nearly all of them.
  const mishap = MISHAPS[Math.floor(seed / 5) % MISHAPS.length];
  return [
    [SECOND, () => erase(world, TABLE, { site: "x" })],
    ...mishap.map((step) => [2 * SECOND, step]),
    [2 * MINUTE, expire],
    [SECOND, mend],
  ];
}
