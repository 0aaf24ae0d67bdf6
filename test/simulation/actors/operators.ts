import { MINUTE, SECOND } from "../world/timeline.js";
import { invoke } from "./functions.js";
import { addByHand, define, defineBystander, drawRules, dropTable } from "./tables.js";
import { write } from "./writers.js";

function alter(world, table, change): void {
  const definition = world.history.definitionOf(table.name);
  if (definition) define(world, table, { ...definition, ...change });
}

export function filterFor({ shape }, { values }) {
  return Object.fromEntries(values.split(",").map((value, at) => [shape.keys[at], value]));
}

/** What people do to a table and to the deployment, with no regard for what is running. */
export const OPERATORS = {
  "change the rules": (world, table) => alter(world, table, drawRules(world.dice, table.shape)),
  "correct the period": (world, table) => alter(world, table, { periodMs: undefined }),
  "mistype a property": (world, table) => alter(world, table, { frozen: true }),
  "mistype the wish to purge": (world, table) => alter(world, table, { isGarbled: true }),
  "move a table": (world, table) => alter(world, table, { root: "lake/elsewhere/", isAltered: true }),
  "recreate a table"(world, table) {
    const { dice, history, timeline } = world;
    const definition = history.definitionOf(table.name);
    if (!definition) return;
    dropTable(world, table.name);
    const rekeyed = { keys: table.shape.keys.map((key) => `${key}2`), isAltered: true };
    const change = dice.pick([{}, {}, drawRules(dice, table.shape), rekeyed]);
    const create = () => define(world, table, { ...definition, ...change });
    if (dice.chance(0.9)) timeline.after(dice.pick([0, SECOND, MINUTE]), create);
  },
  "add a partition by hand": (world, table, { values, directory }) => addByHand(world, table, values, directory),
  "drop a partition by hand"(world, { name }, { values }) {
    if (!world.history.registered(name).some((partition) => partition.values === values)) return;
    world.trace(`DeletePartition ${name} ${values}`);
    world.sandbox.call("DeletePartition", { DatabaseName: "db", TableName: name, PartitionValues: values.split(",") });
    world.history.notePartitions(name);
  },
  "add a custom location"(world, table, { values, directory }) {
    const last = world.dice.pick(table.shape.dated ? ["2025-1-1", "2031-1-1"] : ["7"]);
    const at = world.dice.pick([directory, `${directory}c/`, table.root, `lake/${table.name}-old/`]);
    addByHand(world, table, values.replace(/[^,]+$/, last), at);
  },
  "register a single file"(world, table, { values }) {
    write(world, `${table.root}import`);
    addByHand(world, table, values.replace(/[^,]+$/, table.shape.dated ? "2025-1-5" : "5"), `${table.root}import/`);
  },
  "put old values on new files"(world, table, { values }) {
    write(world, `${table.root}loads/2026/a`);
    addByHand(world, table, values.replace(/[^,]+$/, table.shape.dated ? "2025-1-6" : "4"), `${table.root}loads/2026/`);
  },
  "keep one partition's data, and purge its neighbour's"(world, table, { values, directory }) {
    const last = table.shape.dated ? "2025-1-3" : "9";
    alter(world, table, { purges: false });
    invoke(world, "expire", {}, () => {
      alter(world, table, { purges: true });
      addByHand(world, table, values.replace(/[^,]+$/, last), world.dice.pick([directory, `${directory}c/`]));
    });
  },
  "give a job a partition's folder as the table's": (world, { shape }, { directory }) =>
    write(world, `${directory}${shape.keys.at(-1)}=2030-1-1/a`),
  "put a table inside a partition"(world, _table, { directory }) {
    if (world.history.definitionOf("inner")) dropTable(world, "inner");
    else if (!world.settings.hasStaging)
      defineBystander(world, "inner", world.dice.pick([directory, `${directory}c/`]));
  },
  "change the settings"(world) {
    const { dice } = world;
    const change = dice.pick([
      { purgeUnder: undefined },
      { purgeUnder: "lake/t/" },
      { purgeDelayMs: dice.pick([0, 2 * MINUTE]) },
    ]);
    world.trace(`settings: ${Object.entries(change)}`);
    world.settings = { ...world.settings, ...change };
  },
};

/** Timers and people calling the table jobs. */
export const TABLE_CALLS = {
  discover(world, table, slot) {
    const named = { table: `db.${table.name}` };
    const payloads = [{}, {}, {}, named, { ...named, partition: filterFor(table, slot) }, { ...named, force: true }];
    invoke(world, "discover", maybeDry(world, world.dice.pick(payloads)));
  },
  expire(world, { name }) {
    const named = { table: `db.${name}` };
    invoke(
      world,
      "expire",
      maybeDry(world, world.dice.pick([{}, {}, {}, named, named, { ...named, purgeKept: true }])),
    );
  },
  restore(world, table, slot) {
    const narrowing = world.dice.pick([
      {},
      {},
      { partition: filterFor(table, slot) },
      { since: "1m" },
      { force: true },
    ]);
    invoke(world, "restore", maybeDry(world, { table: `db.${table.name}`, ...narrowing }));
  },
};

export function maybeDry({ dice }, payload) {
  return dice.chance(0.04) ? { ...payload, dryRun: true } : payload;
}

/** Undoes what would rightly keep the jobs from finishing. */
export function putRight(world): void {
  world.settings = { ...world.settings, purgeUnder: "lake/" };
  for (const { table, isBorrower } of [...world.history.definitions])
    if (isBorrower && world.dice.chance(0.5)) dropTable(world, table);
  const mended = { frozen: false, isVague: false, isGarbled: false, isAltered: false };
  for (const table of world.tables) {
    if (Object.keys(mended).some((slip) => world.history.definitionOf(table.name)?.[slip]))
      alter(world, table, { ...mended, root: table.root, keys: table.shape.keys });
  }
}

/**
 * Lake Formation answers for a dropped table as for one whose grant is revoked, so deletions near it wait. This follows
 * the report's remedy, if the table really is gone. False if there was nothing to follow.
 */
export function ignoreDroppedTables(world, report): boolean {
  const { ignored = [] } = world.settings;
  const advised = [...JSON.stringify(report ?? {}).matchAll(/If it was dropped, add (\w+\.(\w+)) to/g)];
  const gone = advised.filter(([, full, name]) => !ignored.includes(full) && !world.history.definitionOf(name));
  if (gone.length > 0) world.settings = { ...world.settings, ignored: [...ignored, ...gone.map(([, full]) => full)] };
  return gone.length > 0;
}
