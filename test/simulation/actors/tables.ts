import { databaseOf } from "../oracle/history.js";
import { DAY, MINUTE, SECOND } from "../world/timeline.js";

const DAYS = ["2026-1-1", "2026-1-10", "2026-1-11", "2026-10-1", "2026-11-30", "2030-1-1"];

/** In every shape, one folder's name is the start of another's. */
const SHAPES = [
  { keys: ["dt"], dated: true, folders: DAYS.map((day) => [day, `dt=${day}`]) },
  { keys: ["dt"], dated: true, template: "${dt}", folders: DAYS.map((day) => [day, day]) },
  { keys: ["site", "dt"], dated: true, folders: DAYS.map((day) => [`x,${day}`, `site=x/dt=${day}`]) },
  { keys: ["day"], type: "int", folders: ["1", "10", "01", "2"].map((day) => [String(Number(day)), `day=${day}`]) },
];

/** Those under an hour pass during the story, and the others never do. */
const PERIODS = [7 * SECOND, 7 * SECOND, 7 * SECOND, 7 * SECOND, MINUTE, MINUTE, 200 * DAY, 2000 * DAY, undefined];

/** What a table's properties are meant to say. The oracle reads this, and the product reads the text made from it. */
export function drawRules(dice, { dated }) {
  const byValue = dated && dice.chance(0.6);
  return {
    optedIn: dice.chance(0.95),
    periodMs: dice.pick(PERIODS),
    byValue,
    keepNewest: byValue ? dice.pick([0, 0, 0, 1, 2]) : 0,
    purges: dice.chance(0.85),
    needsMarker: dice.chance(0.1),
    frozen: false,
    /** Bare digits, which Hive reads as seconds and a person as days. */
    isVague: dice.chance(0.06),
    /** The values of an enum projection on the last key. A folder with any other may be another table's data. */
    declared: dice.chance(0.06) ? dice.some(dated ? DAYS : ["1", "10", "2"], 0.5) : undefined,
  };
}

function propertiesOf({ template }, definition) {
  const { root, keys, optedIn, periodMs, byValue, keepNewest, purges, needsMarker, declared } = definition;
  const { frozen, isVague, isGarbled, isIceberg } = definition;
  const properties = {
    "discover.partitions": optedIn?.toString(),
    "external.table.purge": isGarbled ? "ture" : purges?.toString(),
    "partition.retention.period": periodMs && `${periodMs / SECOND}${isVague ? "" : "s"}`,
    "tablekeeper.retention.timestamp": byValue && `\${${keys.at(-1)}}`,
    "tablekeeper.retention.keep-newest": keepNewest && String(keepNewest),
    "tablekeeper.discover.ready-marker": needsMarker && "_SUCCESS",
    "tablekeeper.retension.keep-newest": frozen && "5",
    table_type: isIceberg && "ICEBERG",
    ...(declared && {
      "projection.enabled": "true",
      ...(keys.length > 1 && { [`projection.${keys[0]}.type`]: "injected" }),
      [`projection.${keys.at(-1)}.type`]: "enum",
      [`projection.${keys.at(-1)}.values`]: declared.join(),
    }),
    "storage.location.template": template && `s3://b/${root}${keys.map((key) => `\${${key}}`).join("/")}`,
  };
  return Object.fromEntries(Object.entries(properties).filter(([, value]) => value));
}

/** Creates a table, or replaces its definition. */
export function define(world, table, definition): void {
  const { name, shape } = table;
  const TableInput = {
    Name: name,
    TableType: "EXTERNAL_TABLE",
    PartitionKeys: definition.keys.map((Name) => ({ Name, Type: shape.type ?? "string" })),
    StorageDescriptor: { Location: `s3://b/${definition.root.slice(0, -1)}` },
    Parameters: propertiesOf(shape, definition),
  };
  const operation = world.history.definitionOf(name) ? "UpdateTable" : "CreateTable";
  world.trace(
    `${operation} ${name} (${definition.keys}) at ${definition.root} ${JSON.stringify(TableInput.Parameters)}`,
  );
  world.sandbox.call(operation, { DatabaseName: "db", TableInput });
  world.history.noteTable(name, definition);
}

export function dropTable(world, name: string): void {
  if (!world.history.definitionOf(name)) return;
  world.trace(`DeleteTable ${name}`);
  world.sandbox.call("DeleteTable", { DatabaseName: databaseOf(name), Name: name });
  world.history.noteTable(name);
}

/** A table that has not opted in, and whose data nothing may touch. */
export function defineBystander(world, name: string, root: string): void {
  define(world, { name, shape: {} }, { root, keys: [], optedIn: false, purges: false });
}

/** Registers a partition as a person or an engine would. */
export function addByHand(world, { name }, values: string, directory: string, spelled?: string): void {
  const { history, sandbox } = world;
  if (!history.definitionOf(name) || history.registered(name).some((partition) => partition.values === values)) return;
  world.trace(`CreatePartition ${name} ${values} at ${spelled ?? directory}`);
  const PartitionInput = {
    Values: values.split(","),
    StorageDescriptor: { Location: spelled ?? `s3://b/${directory.slice(0, -1)}` },
  };
  sandbox.call("CreatePartition", { DatabaseName: databaseOf(name), TableName: name, PartitionInput });
  history.notePartitions(name);
}

/** A table with a few partitions, most of them written and registered. A slot is a directory that may come to hold one. */
export function addTable(world, name: string): void {
  const { dice, sandbox } = world;
  const shape = dice.pick(SHAPES);
  const root = `lake/${name}/`;
  const slots = dice.some(shape.folders, 0.45).map(([values, folder]) => ({ values, directory: `${root}${folder}/` }));
  const table = { name, shape, root, slots };
  world.tables.push(table);
  define(world, table, { ...drawRules(dice, shape), root, keys: shape.keys });
  if (dice.chance(0.8)) sandbox.s3.put("b", `${root}_checkpoints/_temporary/0`);
  for (const { values, directory } of slots) {
    if (dice.chance(0.85))
      for (const file of dice.some(["a", "b", "c/d", "_SUCCESS"], 0.6)) sandbox.s3.put("b", directory + file);
    if (dice.chance(0.15)) sandbox.s3.put("b", `${directory.slice(0, -1)}_$folder$`, "");
    if (dice.chance(0.8)) addByHand(world, table, values, directory);
  }
}
