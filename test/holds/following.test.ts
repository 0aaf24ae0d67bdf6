import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { expireWithTimerDuties } from "../../functions/runtime/expire-partitions.js";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { other } from "../deletion/other-table.js";
import { oldTable, PERIOD, PURGE, TIMESTAMP } from "../retention/old-table.js";
import { DAY, HOUR, times } from "../support/lake.js";

/** `db.t` has an old partition at s3://b/t/dt=1, and purges at once. The held table is `x.o`. */
async function open(settings = {}) {
  const { lake, sandbox, table } = await oldTable(["1"], { settings: { PURGE_DELAY: "0", ...settings } });
  const timer = (options = {}) => expireWithTimerDuties({}, lake.host({ sendAs: () => sandbox.send, ...options }));
  return {
    lake,
    sandbox,
    table,
    timer,
    held: other(lake),
    /** A timer run that has no table to work on. */
    idleTimer: (options = {}) => timer({ settings: { TABLE_PATTERN: "none" }, ...options }),
    hold: async (scope) => (await lake.hold({ ...scope, reason: "case 7" })).holds[0].id,
    stored: () => JSON.parse(sandbox.s3.text("state", "tk/references/held.json") ?? "null"),
  };
}

const moveTo = (table, Location) => table.set({}, { StorageDescriptor: { Location, Columns: [] } });

test.each([
  ["table", { table: "x.o" }],
  ["database", { database: "x" }],
])(
  "a held %s whose table moves and then loses its name keeps the new place, until it is released",
  async (_, scope) => {
    const { lake, sandbox, table, held, hold, timer, idleTimer } = await open();
    const id = await hold(scope);
    moveTo(held, "s3://b/t");
    await idleTimer();
    held.drop();
    sandbox.advance(HOUR);
    expect(await timer()).toMatchObject({ expired: 0, held: 1 });
    await lake.hold({ release: id });
    sandbox.advance(DAY);
    await timer();
    expect(table.keys()).toEqual([]);
  },
);

test.each([
  ["is in REFERENCES_IGNORE", { REFERENCES_IGNORE: "x.*" }, () => {}],
  ["is dropped", {}, (held) => held.drop()],
])("a partition outside a held table that %s is held from the start", async (_, settings, then) => {
  const { table, held, hold, timer } = await open(settings);
  held.add("9", "s3://b/t/dt=1");
  await hold({ table: "x.o" });
  then(held);
  expect(await timer()).toMatchObject({ held: 1 });
  expect(table.keys()).toEqual(["dt=1/f"]);
});

test("no place is stored for a held table that stays where it is, nor by a dry run", async () => {
  const { held, hold, timer, stored } = await open();
  held.add("9", "dt=9");
  await hold({ table: "x.o" });
  expect(await timer()).toMatchObject({ purged: 1 });
  moveTo(held, "s3://b/moved");
  await timer({ settings: { DRY_RUN: "true" } });
  expect(stored().places).toEqual({});
});

test("hundreds of partitions outside their table are recorded by the folder above them", async () => {
  const { held, hold, stored } = await open();
  for (const day of times(300, String)) held.add(day, `s3://b/archive/o/dt=${day}`);
  held.add("x", "s3://far/dt=x");
  const id = await hold({ table: "x.o" });
  expect(stored().places).toEqual({ [id]: ["s3://b/archive/o/", "s3://far/dt=x/"] });
});

test("partitions that one run has no time for are read by the next ones", async () => {
  const { sandbox, held, hold, idleTimer, stored } = await open();
  const id = await hold({ table: "x.o" });
  for (const day of times(30, String)) held.add(day, `s3://b/archive/dt=${day}`);
  sandbox.pageSize = (operation, size) => (operation === "GetPartitions" ? 1 : size);
  await idleTimer({ requests: 40 });
  expect(stored().places[id].length).toBeLessThan(30);
  for (let run = 0; run < 10 && stored().todo.length > 0; run++) await idleTimer({ requests: 40 });
  expect(stored().places[id].length).toBe(30);
  expect(stored().todo).toEqual([]);
});

test("a long reading keeps its place though it finds nothing new", async () => {
  const { sandbox, held, hold, idleTimer, stored } = await open();
  await hold({ table: "x.o" });
  for (const day of times(30, String)) held.add(day, `dt=${day}`);
  sandbox.pageSize = (operation, size) => (operation === "GetPartitions" ? 1 : size);
  await idleTimer({ requests: 40 });
  expect(stored().todo).toHaveLength(1);
  for (let run = 0; run < 10 && stored().todo.length > 0; run++) await idleTimer({ requests: 40 });
  expect(stored().todo).toEqual([]);
});

test("a held table that cannot be read draws a warning, and the round goes on", async () => {
  const { sandbox, hold, timer } = await open({ REFERENCES_IGNORE: "x.*" });
  await hold({ table: "x.o" });
  sandbox.fail("GetPartitions", new ServiceError("AccessDeniedException", 400), {
    when: ({ DatabaseName }) => DatabaseName === "x",
  });
  expect(await timer()).toMatchObject({ purged: 1, warnings: [expect.stringContaining("could not be recorded")] });
});

test("while the list of held places is damaged, everything is held and the report names it", async () => {
  const { sandbox, table, hold, timer } = await open();
  await hold({ table: "x.o" });
  sandbox.s3.put("state", "tk/references/held.json", "{");
  expect(JSON.stringify(await timer())).toMatch(/Everything is held.*references\/held\.json/);
  expect(table.values()).toEqual(["1"]);
});

test("the timer reads a held table's places before it deletes, however slowly they come", async () => {
  const { sandbox, table, held, hold, timer } = await open({ REFERENCES_IGNORE: "x.*" });
  await hold({ table: "x.o" });
  held.add("9", "s3://b/t/dt=1");
  sandbox.intercept(async ({ input }, next) => {
    // It answers only once every other request has stopped.
    for (let seen = -1; input.DatabaseName === "x" && seen !== sandbox.requests.length; await setTimeout(5))
      seen = sandbox.requests.length;
    return next();
  });
  await timer();
  expect(table.keys()).toEqual(["dt=1/f"]);
});

test.each([
  ["is in REFERENCES_IGNORE", { REFERENCES_IGNORE: "x.*" }, () => {}],
  ["has been dropped for weeks", {}, (held) => held.drop()],
])("an expired partition outside a held table that %s keeps its data", async (_, settings, then) => {
  const { sandbox, table, held, hold, timer } = await open(settings);
  held.set({ "discover.partitions": "true", [PERIOD]: "1d" }).add("9", "s3://b/t/dt=2");
  table.put("dt=2/f").add("2", "dt=2");
  sandbox.advance(2 * DAY);
  await timer();
  expect(held.values()).toEqual([]);
  await hold({ table: "x.o", partition: { dt: "9" } });
  then(held);
  for (const _ of times(4, String)) {
    sandbox.advance(10 * DAY);
    await timer();
  }
  expect(table.values()).toEqual([]);
  expect(table.keys()).toEqual(["dt=2/f"]);
});

test.each([
  ["dd-MM-yyyy", "01-03-2024"],
  ["yyyy/MMM/dd", "2024/Mar/01"],
  ["yyMMdd", "240301"],
])("a hold on a date still covers its %s folder when the key becomes a string", async (format, folder) => {
  const { lake, table, hold, timer } = await open();
  await hold({ table: "db.t", partition: { dt: "2024-03-01" } });
  table.drop();
  const projected = { "storage.location.template": "s3://b/t/${dt}", "projection.dt.format": format };
  const again = lake.table({ properties: { ...projected, [TIMESTAMP]: "${dt}", [PERIOD]: "30d", [PURGE]: "true" } });
  again.put(`${folder}/f`).add(folder, folder);
  expect(await timer()).toMatchObject({ expired: 0, held: 1 });
});

test.each([
  ["week_start", "2026-04", ["2026-03-23", "2026-03-30"]],
  ["month", "2026-03-15", ["2026-02-01", "2026-03-01"]],
])("a hold on %s=%s covers the partition that starts before it", async (key, value, days) => {
  const properties = { [TIMESTAMP]: `\${${key}}` };
  const { lake, table, expire } = await oldTable([], { keys: [key], properties });
  for (const day of days) table.add(day, `${key}=${day}`);
  await lake.hold({ table: "db.t", partition: { [key]: value }, reason: "case 7" });
  await expire();
  expect(table.values()).toEqual(days.slice(1));
});
