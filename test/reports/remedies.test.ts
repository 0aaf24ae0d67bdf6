import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { DAY, HOUR, pad, times } from "../support/lake.js";
import { openQuickLake } from "./generated.js";

const [OLD, NEW] = ["2026-01-01", "2026-12-01"];
const MANY = times(12, (index) => `2026-01-${pad(index + 1)}`);
const [PERIOD, PURGE, TEMPLATE] = ["partition.retention.period", "external.table.purge", "storage.location.template"];
const KEEPS = { [PERIOD]: "30d", "tablekeeper.retention.timestamp": "${dt}" };
const PURGES = { ...KEEPS, [PURGE]: "true" };
const NOT_OPTED_IN = { "discover.partitions": undefined };
const at = (Location, Columns = [{ Name: "id", Type: "int" }]) => ({ StorageDescriptor: { Location, Columns } });

/** The lake and its table, with the steps that the set-ups are made of. */
async function openScene({ properties, table: options }) {
  const lake = await openQuickLake({ PURGE_LOCATIONS: "s3://b/t/" });
  const table = lake.table({ ...options, properties });
  const put = (...keys) => {
    for (const key of keys) lake.sandbox.s3.put("b", key, "x", { lastModified: Date.parse(OLD) });
  };
  const register = (...days) => {
    for (const day of days) table.add(day, `dt=${day}`);
  };
  const fill = (...days) => {
    put(...days.map((day) => `t/dt=${day}/f`));
    register(...days);
  };
  const scene = { lake, table, put, register, fill, advance: (ms) => lake.sandbox.advance(ms) };
  return { ...scene, hold: (scope) => lake.hold({ ...scope, reason: "a case" }) };
}

const unregistered = ({ put }) => put(`t/dt=${OLD}/f`);
const overdue = ({ fill }) => fill(OLD, NEW);
const manyOverdue = ({ fill }) => fill(...MANY, NEW);
const someEmpty = (days) => (scene) => {
  scene.fill(NEW);
  scene.register(...days);
};
const allEmpty = ({ register }) => register(OLD);
const expired = async (scene) => {
  overdue(scene);
  await scene.lake.expire();
};
const moved = ({ table, put }) => {
  put(`former/dt=${OLD}/f`, `t/dt=${OLD}/f`);
  table.add(OLD, `s3://b/former/dt=${OLD}`);
};
const followedBy =
  (...steps) =>
  async (scene) => {
    for (const step of steps) await step(scene);
  };
const set =
  (properties, changes) =>
  ({ table }) =>
    table.set(properties, changes);
const later = (ms) => (scene) => scene.advance(ms);
const held = (scope) => (scene) => scene.hold(scope);
const timer = (job) => (scene) => scene.lake[job]();
const isRegistered = ({ table }) => expect(table.values()).toContain(OLD);
const templateLeftBehind = {
  code: "templateDisagrees",
  properties: { [TEMPLATE]: "s3://b/former/dt=${dt}" },
  setUp: moved,
  first: set({ [TEMPLATE]: "s3://b/t/dt=${dt}" }),
  runs: "repair",
  check: ({ table }) => expect(table.partitions()).toEqual({ [OLD]: `dt=${OLD}` }),
};
const leftAbove = {
  code: "partitionAboveOthers",
  properties: { [TEMPLATE]: "s3://b/t/${dt}/data" },
  setUp: ({ table }) => table.put("a/data/f").add("a", "a/data").add("above", "a"),
  runs: "discover",
};
const EXPLAIN = `explain s3://b/t/dt=${OLD}/f`;

/**
 * After `setUp`, the command `report` has a finding with `code`, and prints one command that starts with `runs`. `first`
 * is what the remedy asks for before that command, and `adding` is what a remedy leaves to its reader to fill in. A
 * job's warning has no code, so `check` alone judges its remedy.
 */
const REMEDIES = [
  { report: "audit", code: "unregistered", setUp: unregistered, runs: "discover" },
  {
    report: "audit",
    code: "unregistered",
    when: "the table has not opted in",
    properties: NOT_OPTED_IN,
    setUp: unregistered,
    runs: "discover",
  },
  {
    report: "audit",
    code: "unregistered",
    when: "the mode is DROP",
    properties: { "tablekeeper.discover.mode": "DROP" },
    setUp: unregistered,
    runs: "discover",
  },
  {
    report: "audit",
    code: "unregistered",
    when: "the database has a dot in its name",
    table: { database: "my.db" },
    setUp: unregistered,
    runs: "discover",
  },
  { report: "audit", code: "empty", setUp: someEmpty([OLD]), runs: "discover" },
  {
    report: "audit",
    code: "empty",
    when: "the table has not opted in",
    properties: NOT_OPTED_IN,
    setUp: someEmpty([OLD]),
    runs: "discover",
  },
  {
    report: "audit",
    code: "empty",
    when: "the partition has a location of its own",
    setUp: followedBy(someEmpty([]), ({ table }) => table.add(OLD, "s3://b/far")),
    runs: "discover",
  },
  { report: "audit", code: "emptyTable", setUp: allEmpty, runs: "discover db.t --force" },
  { report: "audit", code: "massDrop", setUp: someEmpty(MANY), runs: "discover db.t --force" },
  {
    report: "audit",
    code: "massDrop",
    when: "the period expires most partitions",
    properties: PURGES,
    setUp: manyOverdue,
    runs: "expire",
  },
  {
    report: "audit",
    code: "needsTemplate",
    setUp: ({ put }) => put(`t/${OLD}/f`, `t/${NEW}/f`),
    runs: "adopt db.t",
  },
  {
    report: "audit",
    code: "needsTimestamp",
    properties: { [PERIOD]: "30d" },
    setUp: ({ fill }) => fill(...MANY),
    runs: "adopt db.t",
  },
  { report: "audit", code: "expiredData", properties: PURGES, setUp: expired, runs: "restore db.t" },
  { report: "audit", code: "moved", setUp: moved, runs: "repair" },
  {
    report: "audit",
    code: "drifted",
    setUp: followedBy(
      overdue,
      set(
        {},
        at("s3://b/t", [
          { Name: "id", Type: "int" },
          { Name: "note", Type: "string" },
        ]),
      ),
    ),
    runs: "repair",
  },
  { report: "audit", ...templateLeftBehind },

  { report: "verify", code: "overduePartitions", properties: PURGES, setUp: overdue, runs: "expire" },
  {
    report: "verify",
    code: "overduePartitions",
    when: "the guard would stop the run",
    properties: PURGES,
    setUp: manyOverdue,
    runs: "expire",
  },
  {
    report: "verify",
    code: "overduePartitions",
    when: "the table has not opted in",
    properties: { ...KEEPS, ...NOT_OPTED_IN },
    setUp: overdue,
    first: set({ "discover.partitions": "true" }),
    runs: "expire",
  },
  {
    report: "verify",
    code: "overduePurges",
    properties: PURGES,
    setUp: followedBy(expired, later(2 * DAY)),
    runs: "expire",
  },
  { report: "verify", code: "keptData", properties: KEEPS, setUp: expired, first: set(PURGES), runs: "expire" },
  { report: "verify", code: "unregisteredFolders", properties: PURGES, setUp: unregistered, runs: "discover" },
  {
    report: "verify",
    code: "held",
    properties: PURGES,
    setUp: followedBy(overdue, held({ table: "db.t" })),
    runs: "release",
  },
  {
    report: "verify",
    code: "paused",
    properties: PURGES,
    setUp: followedBy(overdue, held({ all: true })),
    runs: "resume",
  },

  { report: "doctor", code: "moved", setUp: moved, runs: "repair" },
  { report: "doctor", ...templateLeftBehind },
  { report: "doctor", ...leftAbove },

  {
    report: "status",
    code: "lastRunWentWrong",
    when: "the guard stopped expire",
    properties: PURGES,
    setUp: followedBy(manyOverdue, timer("expire")),
    runs: "expire",
  },
  {
    report: "status",
    code: "lastRunWentWrong",
    when: "the guard stopped discover",
    setUp: followedBy(someEmpty(MANY), timer("discover")),
    runs: "discover",
  },
  {
    report: "status",
    code: "lastRunWentWrong",
    when: "the whole table is empty",
    setUp: followedBy(allEmpty, timer("discover")),
    runs: "discover",
  },
  {
    report: "status",
    code: "heldTableGone",
    setUp: followedBy(overdue, held({ table: "db.t" }), ({ table }) => table.drop()),
    first: held({ location: "s3://b/t/" }),
    runs: "release",
  },
  {
    report: "status",
    code: "holdMatchesLess",
    setUp: followedBy(overdue, held({ table: "db.t", partition: { dt: OLD } }), timer("expire"), ({ lake, table }) =>
      lake.sandbox.call("DeletePartition", { ...table.target, PartitionValues: [OLD] }),
    ),
    first: held({ location: "s3://b/t/" }),
    runs: "release",
  },

  { report: EXPLAIN, code: "awaitsTimer", setUp: unregistered, runs: "discover", check: isRegistered },
  {
    report: EXPLAIN,
    code: "noTimer",
    properties: NOT_OPTED_IN,
    setUp: unregistered,
    runs: "discover",
    check: isRegistered,
  },
  ...["it's a $HOME; `b` *", "a%2Fb=c", "%2541"].map((value) => ({
    report: ["explain", `s3://b/t/dt=${value}/f`],
    code: "awaitsTimer",
    when: `the folder is dt=${value}`,
    setUp: ({ put }) => put(`t/dt=${value}/f`),
    runs: "discover",
  })),
  { report: EXPLAIN, code: "expiredAndKept", properties: KEEPS, setUp: expired, runs: "restore", check: isRegistered },
  { report: EXPLAIN, code: "awaitsPurge", properties: PURGES, setUp: expired, runs: "restore", check: isRegistered },
  {
    report: EXPLAIN,
    code: "awaitsPurge",
    when: "it is held",
    properties: PURGES,
    setUp: followedBy(expired, held({ table: "db.t" })),
    runs: "restore",
    check: isRegistered,
  },

  { report: "discover", code: "massDrop", setUp: someEmpty(MANY), runs: "discover" },
  { report: "discover", code: "emptyTable", setUp: allEmpty, runs: "discover" },
  {
    report: "discover db.t --mode DROP",
    code: "massDrop",
    properties: NOT_OPTED_IN,
    setUp: someEmpty(MANY),
    runs: "discover",
  },
  {
    report: "repair db.t --relocate --dry-run",
    ...templateLeftBehind,
    code: undefined,
    when: "the template is left behind",
  },
  {
    report: "discover",
    ...leftAbove,
    code: undefined,
    when: "a partition lies above others",
    check: ({ table }) => expect(table.values()).toEqual(["a"]),
  },
  {
    report: "discover",
    when: "the table is Hudi's",
    table: {
      more: {
        StorageDescriptor: {
          ...at("s3://b/t").StorageDescriptor,
          InputFormat: "org.apache.hudi.hadoop.HoodieParquetInputFormat",
        },
      },
    },
    setUp: unregistered,
    runs: "discover",
    check: isRegistered,
  },
  {
    report: "discover",
    code: "stayedExpired",
    properties: KEEPS,
    setUp: expired,
    runs: "restore db.t",
    adding: `--partition dt=${OLD}`,
    check: isRegistered,
  },
  {
    report: "expire --dry-run",
    code: "noLongerExpired",
    properties: PURGES,
    setUp: followedBy(expired, set({ [PERIOD]: "999d" }), later(DAY)),
    runs: "restore db.t",
    adding: `--partition dt=${OLD}`,
    check: isRegistered,
  },
  {
    report: "expire --dry-run",
    code: "filesWithinPeriod",
    properties: PURGES,
    setUp: followedBy(({ table }) => table.put("own/f").add(OLD, "own"), timer("expire"), later(DAY)),
    runs: "restore db.t",
    adding: `--partition dt=${OLD}`,
    check: isRegistered,
  },
  { report: "expire --yes", code: "massDrop", properties: PURGES, setUp: manyOverdue, runs: "expire" },
  {
    report: "expire --yes",
    code: "held",
    properties: PURGES,
    setUp: followedBy(overdue, held({ table: "db.t", partition: { dt: OLD } })),
    runs: "release",
  },
  {
    report: "expire --yes",
    code: "paused",
    properties: PURGES,
    setUp: followedBy(overdue, held({ all: true })),
    runs: "resume",
  },
  {
    report: "expire --yes",
    when: "a partition was written to lately",
    properties: { [PERIOD]: "30d" },
    setUp: followedBy(
      ({ register }) => register(OLD),
      later(31 * DAY),
      ({ table }) => table.put(`dt=${OLD}/f`),
    ),
    runs: "restore",
    check: isRegistered,
  },
  {
    report: "expire --yes",
    when: "a backfill expires",
    properties: PURGES,
    setUp: ({ table }) => table.put(`dt=${OLD}/f`).add(OLD, `dt=${OLD}`),
    first: set({ [PERIOD]: "999d" }),
    runs: "restore",
    check: isRegistered,
  },
  {
    report: "expire --yes",
    when: "a purge is postponed",
    properties: PURGES,
    setUp: ({ table }) => table.put("own/f").add(OLD, "own"),
    runs: "restore",
    check: isRegistered,
  },
  {
    report: "expire --yes",
    when: "a purge is cancelled",
    properties: PURGES,
    setUp: followedBy(expired, later(HOUR), set({ [PURGE]: "false" }), later(DAY)),
    runs: "restore",
    check: isRegistered,
  },
  {
    report: "restore db.t",
    code: "dataPartlyGone",
    properties: PURGES,
    setUp: followedBy(
      ({ put }) => put(`t/dt=${OLD}/g`),
      expired,
      ({ table }) => table.remove(`dt=${OLD}/g`),
    ),
    runs: "restore",
    check: isRegistered,
  },
  {
    report: "hold db.t --reason case",
    when: "a hold is placed",
    setUp: overdue,
    runs: "release",
    check: async ({ lake }) => expect((await lake.json("hold")).holds).toEqual([]),
  },
  {
    report: "pause --reason case --state s3://state/other/",
    when: "a pause is placed in another state",
    setUp: overdue,
    runs: "resume",
    check: async ({ lake }) => expect((await lake.json("hold --state s3://state/other/")).holds).toEqual([]),
  },
  { report: "audit", code: "empty", when: "the whole table is empty", setUp: allEmpty, runs: "discover db.t --mode" },
  {
    report: "audit",
    code: "empty",
    when: "most partitions are empty",
    setUp: someEmpty(MANY),
    runs: "discover db.t --mode",
  },
];

/** A command ends its line after "run:", and ends its sentence after "run". */
const COMMANDS = /(?<=run: )tablekeeper .*|(?<=run )tablekeeper [^.]*/gi;

/** The words that a shell would hand to the command. */
function wordsOf(command) {
  const script = `tablekeeper() { printf '%s\\0' "$@"; }\n${command}`;
  return execFileSync("sh", ["-c", script], { encoding: "utf8" }).split("\0").slice(0, -1);
}

async function checkRemedy({ report, code, setUp, first, runs, adding, check, ...options }) {
  const scene = await openScene(options);
  const { lake } = scene;
  const args = Array.isArray(report) ? report : report.split(" ");
  const codes = async () => (await lake.tk([...args, "--json"])).out.match(/(?<=")\w+(?="(?!:))/g) ?? [];
  await setUp(scene);
  const { out } = await lake.tk(args);
  const start = `tablekeeper ${runs}`;
  const printed = adding && out.includes(start) ? [`${start} ${adding}`] : out.match(COMMANDS);
  const commands = [...new Set(printed)].filter((command) => command.startsWith(start));
  expect(commands, out).toHaveLength(1);
  if (code) expect(await codes()).toContain(code);

  await first?.(scene);
  const words = wordsOf(commands[0]);
  let ended = await lake.tk(words);
  if (ended.err.includes("Pass --yes")) ended = await lake.tk([...words, "--yes"]);
  expect(ended.code, `${commands[0]}\n${ended.out}${ended.err}`).toBe(0);
  await check?.(scene);
  if (code) expect(await codes(), `${commands[0]}\n${ended.out}`).not.toContain(code);
}

for (const remedy of REMEDIES) {
  const { report, code, when } = remedy;
  const [name] = Array.isArray(report) ? report : report.split(" ");
  const title = `the command that ${name} prints${code ? ` for ${code}` : ""} works${when ? ` when ${when}` : ""}`;
  test(title, () => checkRemedy(remedy));
}

test.each([
  ["a live partition has data in its folder", ({ table }) => table.add("2026-11-30", `dt=${OLD}/sub`)],
  ["the table has a Delta log", ({ put }) => put("t/_delta_log/0.json")],
])("verify advises no command that would keep the data again when %s", async (_, setUp) => {
  const scene = await openScene({ properties: PURGES });
  await followedBy(setUp, expired)(scene);
  const { out } = await scene.lake.tk("verify db.t");
  expect(out).toContain("their data may not be purged");
  expect(out).not.toContain("--purge-kept");
});
