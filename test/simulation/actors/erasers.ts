/** Those who ask for erasures, take them back, and decide where they are allowed. */

import { checkAccepted } from "../oracle/erasures.js";
import { invoke } from "./functions.js";
import { filterFor, maybeDry } from "./operators.js";
import { addByHand } from "./tables.js";

/** No such seed plays a rare scene or has its periods audited. */
export const hasErasures = ({ seed, tables }) => seed % 5 === 2 && tables.length > 0;

/** The oracle reads `erases`, and the product reads the payload, which may spell a number otherwise. */
export function erase(world, table, erases): void {
  const { dice, history } = world;
  const spell = (value) => (table.shape.type === "int" && dice.chance(0.5) ? `0${value}` : value);
  const payload = maybeDry(world, {
    erase: true,
    table: `db.${table.name}`,
    partition: Object.fromEntries(Object.entries(erases).map(([key, value]) => [key, spell(value)])),
    reason: `Ticket ${history.tick()}.`,
    ...(dice.chance(0.2) && { force: true }),
  });
  const onEnd = (report, error, process) => {
    if (!error && !payload.dryRun && report.complete && report.totals.done) checkAccepted(world, process, table);
  };
  invoke(world, "expire", payload, onEnd).erases = erases;
}

/** Some or all of the values of a slot, or of a partition that may lie anywhere. */
export function drawValues({ dice, history }, table, slot) {
  const partition = dice.pick([slot, slot, dice.pick(history.registered(table.name)) ?? slot]);
  return Object.fromEntries(dice.some(Object.entries(filterFor(table, partition)), 0.6));
}

export function allowErasures(world, erasable: string[]): void {
  world.trace(`ERASABLE_TABLES: ${erasable}`);
  world.settings = { ...world.settings, erasable };
}

export const ERASURE_CALLS = {
  erase: (world, table, slot) => erase(world, table, drawValues(world, table, slot)),
  "erase a slot": (world, table, slot) => erase(world, table, filterFor(table, slot)),
};

export const ERASERS = {
  "take an erasure back": (world, table, slot) =>
    invoke(world, "restore", { table: `db.${table.name}`, partition: drawValues(world, table, slot) }),
  "change ERASABLE_TABLES": (world) => allowErasures(world, world.dice.pick([[], ["t2"], ["t", "t2"]])),
  crawl(world, table) {
    for (const { values, directory } of table.slots)
      if (world.sandbox.s3.keys("b", directory).length > 0) addByHand(world, table, values, directory);
  },
};
