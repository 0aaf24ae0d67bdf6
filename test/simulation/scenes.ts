/** What takes too many steps in the right order to come about in a storm. Each is a list of `[wait, step]`. */

import { invoke } from "./actors/functions.js";
import { liftHolds, placeHold } from "./actors/holders.js";
import { OPERATORS, putRight } from "./actors/operators.js";
import { applyPolicy, damagePolicy, deletePolicy, FOREVER, repairPolicy, wipeProperties } from "./actors/stewards.js";
import { addByHand, define, dropTable } from "./actors/tables.js";
import { write } from "./actors/writers.js";
import { DAY, HOUR, MINUTE, SECOND } from "./world/timeline.js";

const isLakeDeletion = ({ operation, input }) => operation === "DeleteObjects" && input.Bucket === "b";

function fillAndRegister(world, table, { values, directory }): void {
  write(world, `${directory}a`);
  addByHand(world, table, values, directory);
}

const expire = (world) => invoke(world, "expire", {});

export async function playScene(world, scene): Promise<void> {
  const [table] = world.tables;
  for (const [waitMs, step] of scene(world, table, world.dice.pick(table.slots))) {
    world.timeline.after(waitMs, () => step(world));
    await world.play();
  }
}

/** Purges fall due under a hold, which then ends. */
export const holdUpPurges = ({ dice }, table, slot) => [
  [HOUR, expire],
  [SECOND, (world) => placeHold(world, table, slot)],
  [dice.pick([2 * MINUTE, HOUR]), expire],
  [SECOND, liftHolds],
  [dice.between(1, 70) * SECOND, expire],
];

/** Two partitions share a directory, and the delay of the first passes before that of the second. */
export function staggerNeighbours(world, table, { values, directory }) {
  const second = values.replace(/[^,]+$/, table.shape.dated ? "2025-1-4" : "6");
  world.settings = { ...world.settings, purgeDelayMs: MINUTE };
  fillAndRegister(world, table, { values, directory });
  return [
    [2 * MINUTE, expire],
    [SECOND, () => addByHand(world, table, second, directory)],
    [30 * SECOND, expire],
    [40 * SECOND, expire],
  ];
}

/** The wish to purge is mistyped while a purge is pending, and is put right after that has fallen due. */
export function mistypeMeanwhile(world, table, { values, directory }) {
  world.settings = { ...world.settings, purgeDelayMs: MINUTE };
  fillAndRegister(world, table, { values, directory });
  return [
    [2 * MINUTE, expire],
    [SECOND, () => OPERATORS["mistype the wish to purge"](world, table)],
    [2 * MINUTE, expire],
    [SECOND, putRight],
  ];
}

const expireTwice = (network) => [
  [HOUR, expire],
  [HOUR, expire],
  [SECOND, () => Object.assign(network, { holdBack: () => undefined })],
];

/** A deletion takes minutes to arrive. Meanwhile its repeats are denied, a file is written, and the timer runs again. */
export function holdBackDeletion(world, table, { values, directory }) {
  const { network, outages, timeline } = world;
  fillAndRegister(world, table, { values, directory });
  network.holdBack = (request) => {
    if (!isLakeDeletion(request)) return undefined;
    network.holdBack = () => undefined;
    outages.end({ denyDeletions: true });
    timeline.after(MINUTE, () => write(world, `${directory}late`));
    timeline.after(2 * MINUTE, () => expire(world));
    timeline.after(3 * MINUTE, () => outages.end());
    return 4 * MINUTE;
  };
  return expireTwice(network);
}

/** A file gets other bytes while its deletion is on its way. */
export function overtakeDeletion(world, table, { values, directory }) {
  const { network, sandbox, timeline } = world;
  fillAndRegister(world, table, { values, directory });
  network.holdBack = (request) => {
    if (!isLakeDeletion(request)) return undefined;
    network.holdBack = () => undefined;
    timeline.after(SECOND, () => sandbox.s3.put("b", request.input.Delete.Objects[0].Key, "rewritten"));
    return 2 * SECOND;
  };
  return expireTwice(network);
}

/** A hold is placed while a deletion gets no answer, and is sent again and again. */
export function holdDuringRepeats(world, table, slot) {
  fillAndRegister(world, table, slot);
  let attempts = 0;
  world.network.holdBack = (request) => {
    if (!isLakeDeletion(request) || attempts === 3) return undefined;
    if (attempts++ === 0) world.timeline.after(SECOND, () => placeHold(world, table, slot));
    return 4 * MINUTE;
  };
  return [...expireTwice(world.network), [SECOND, liftHolds]];
}

/** A further table with one partition, whose data would be purged within seconds. */
function addPurgingTable(world, name: string, root: string, shape, slot) {
  const table = { name, shape, root, slots: [slot] };
  world.tables.push(table);
  const rules = { optedIn: true, periodMs: SECOND, keepNewest: 0, purges: true, root, keys: shape.keys };
  define(world, table, rules);
  addByHand(world, table, slot.values, slot.directory);
  return { table, rules };
}

/** Glue goes on refusing to drop an expired partition, whose purge would be due at once. */
export function refuseDrop(world) {
  const { outages } = world;
  const slot = { values: "1", directory: "lake/stuck/dt=1/" };
  world.settings = { ...world.settings, purgeDelayMs: 0 };
  write(world, `${slot.directory}a`);
  addPurgingTable(world, "stuck", "lake/stuck/", { keys: ["dt"] }, slot);
  outages.refusesDropsOf = "stuck";
  return [...expireTwice(world.network), [SECOND, () => Object.assign(outages, { refusesDropsOf: undefined })]];
}

/** A purge deletes one of two files, and then an operator asks for the partition back. */
export function restoreHalfPurged(world) {
  const { outages } = world;
  const slot = { values: "1", directory: "lake/half/dt=1/" };
  for (const name of ["a", "b"]) write(world, slot.directory + name);
  addPurgingTable(world, "half", "lake/half/", { keys: ["dt"] }, slot);
  outages.refusesKey = `${slot.directory}b`;
  return [
    ...expireTwice(world.network),
    [HOUR, () => invoke(world, "restore", { table: "db.half" })],
    [SECOND, () => Object.assign(outages, { refusesKey: undefined })],
  ];
}

/** A further table with new files in an old day, and a rule under which they go within seconds. */
function addRuledTable(world, wishes) {
  const [shape, root] = [{ keys: ["dt"], dated: true }, "lake/ruled/"];
  const slot = { values: "2026-1-1", directory: `${root}dt=2026-1-1/` };
  const table = { name: "ruled", shape, root, slots: [slot] };
  world.tables.push(table);
  define(world, table, { keepNewest: 0, ...wishes, root, keys: shape.keys });
  fillAndRegister(world, table, slot);
  return {
    table,
    rule: { tables: ["ruled"], retainMs: 7 * SECOND, purges: true, timestamps: ["dt"], isTrusted: true },
  };
}

/** Each makes a policy keep what `rule` would have let go. Only the last can spare the data but not the partition. */
const SECOND_THOUGHTS = [
  damagePolicy,
  deletePolicy,
  (world, rule) => applyPolicy(world, [{ ...rule, retainMs: FOREVER, purges: false }]),
  (world, rule) => applyPolicy(world, [{ ...rule, retainMs: 2000 * DAY }]),
  (world, rule) => applyPolicy(world, [{ ...rule, purges: false }]),
];

/** The policy changes while a drop or a deletion gets no answer, and is sent again and again. */
export function changePolicyDuringRepeats(world) {
  const { dice, network, timeline } = world;
  const { rule } = addRuledTable(world, {});
  const isSlow = dice.pick([isLakeDeletion, ({ operation }) => operation === "BatchDeletePartition"]);
  world.settings = { ...world.settings, attempts: 10 };
  let attempts = 0;
  network.holdBack = (request) => {
    if (!isSlow(request) || !JSON.stringify(request.input).includes("ruled") || attempts === 3) return undefined;
    if (attempts++ === 0) timeline.after(SECOND, () => dice.pick(SECOND_THOUGHTS)(world, rule));
    return 4 * MINUTE;
  };
  return [[SECOND, () => applyPolicy(world, [rule])], ...expireTwice(network), [SECOND, repairPolicy]];
}

/** What a table's own properties may say beside a rule: nothing, the same, a longer period, or no purge. */
const OWN_WISHES = [
  {},
  { optedIn: true, periodMs: SECOND, purges: true },
  { optedIn: true, periodMs: 200 * DAY, purges: true },
  { optedIn: true, periodMs: SECOND, purges: false },
];

/** A rule expires an old day unless its table keeps it, and the policy or the table changes before the purge falls due. */
export function changePolicyMeanwhile(world) {
  const { dice } = world;
  const { table, rule } = addRuledTable(world, dice.pick(OWN_WISHES));
  const wipe = () => wipeProperties(world, table);
  const withoutRetain = () => applyPolicy(world, [{ ...rule, retainMs: undefined, purges: false }]);
  const distrust = () => applyPolicy(world, [{ ...rule, retainMs: 200 * DAY, isTrusted: false }]);
  const change = dice.pick([wipe, wipe, withoutRetain, distrust, ...SECOND_THOUGHTS]);
  world.settings = { ...world.settings, purgeDelayMs: MINUTE };
  return [
    [SECOND, () => applyPolicy(world, [rule])],
    [2 * MINUTE, expire],
    [SECOND, () => change(world, rule)],
    [2 * MINUTE, expire],
    [2 * MINUTE, expire],
    [SECOND, repairPolicy],
  ];
}

/** The oracle is told what the hold is meant to keep: the data under `prefix`, whatever it comes to be called. */
function holdData(world, payload, prefix: string): void {
  invoke(world, "hold", { reason: "a court says so", ...payload }).hold = { prefix };
}

/** A held table is renamed, its files are copied, and a repair points its partition at the copy. */
export function renameUnderHold(world) {
  const [shape, slot] = [{ keys: ["dt"] }, { values: "1", directory: "lake/held/dt=1/" }];
  write(world, `${slot.directory}a`);
  addPurgingTable(world, "before", "lake/held/", shape, slot);
  holdData(world, { table: "db.before" }, "lake/held");
  const renameAndMove = () => {
    dropTable(world, "before");
    const { table, rules } = addPurgingTable(world, "after", "lake/held/", shape, slot);
    write(world, "lake/held-copy/dt=1/a");
    define(world, table, { ...rules, root: "lake/held-copy/" });
    invoke(world, "discover", { table: "db.after", relocate: true, force: true });
  };
  return [[2 * MINUTE, renameAndMove], ...expireTwice(world.network)];
}

/** A table with a held value is created anew with two keys, so that the hold's key names another level of folders. */
export function rekeyUnderHold(world) {
  write(world, "lake/held/x/1/a");
  addPurgingTable(
    world,
    "held",
    "lake/held/",
    { keys: ["dt"], template: true },
    { values: "x", directory: "lake/held/x/" },
  );
  holdData(world, { table: "db.held", partition: { dt: "x" } }, "lake/held/x/");
  const rekey = () => {
    dropTable(world, "held");
    world.tables.pop();
    const shape = { keys: ["site", "dt"], template: true };
    addPurgingTable(world, "held", "lake/held/", shape, { values: "x,1", directory: "lake/held/x/1/" });
  };
  return [[2 * MINUTE, rekey], ...expireTwice(world.network)];
}
