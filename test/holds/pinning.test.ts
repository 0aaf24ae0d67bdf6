import { describe, expect, test } from "vitest";
import { expireWithTimerDuties } from "../../functions/runtime/expire-partitions.js";
import { openCommand } from "../cli/command.js";
import { NO_GUARD, PERIOD, PURGE, TIMESTAMP } from "../retention/old-table.js";
import { DAY } from "../support/lake.js";

const PURGING = { [PERIOD]: "1d", [PURGE]: "true", [TIMESTAMP]: "${dt}", ...NO_GUARD };
const DAYS = ["2020-01-01", "2020-01-02"];

async function open() {
  const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/", PURGE_DELAY: "0" });
  const hold = async (scope) => (await lake.hold({ reason: "a case", ...scope })).holds[0].id;
  const timers = async () => {
    await lake.discover();
    return expireWithTimerDuties({}, lake.host());
  };
  /** A purging table whose partitions are `DAYS`, under `s3://b/t` whatever its name. */
  const daily = (name = "t") => {
    const table = lake.table({ name, location: "s3://b/t", properties: PURGING });
    for (const day of DAYS) table.put(`dt=${day}/f`).add(day, `dt=${day}`);
    return table;
  };
  const trouble = async () => (await lake.json("status --failing")).tables.flatMap(({ troubleCodes }) => troubleCodes);
  return { lake, hold, timers, daily, trouble };
}

test.each([true, false])(
  "a held folder stays held when its key is split in three, registered: %s",
  async (isRegistered) => {
    const { lake, hold, timers } = await open();
    const asDay = { "storage.location.template": "s3://b/t/${day}", "projection.day.format": "yyyy/MM/dd" };
    const before = lake.table({ keys: ["day"], properties: asDay }).put("2026/11/18/f", "2026/11/19/f");
    if (isRegistered) await lake.discover();
    await hold({ table: "db.t", partition: { day: "2026/11/19" } });
    before.drop();
    const split = {
      "storage.location.template": "s3://b/t/${year}/${month}/${day}",
      [TIMESTAMP]: "${year}-${month}-${day}",
    };
    const after = lake.table({ keys: ["year", "month", "day"], properties: { ...PURGING, ...split } });
    expect(await timers()).toMatchObject({ purged: 1, held: 1 });
    expect(after.keys()).toEqual(["2026/11/19/f"]);
  },
);

test("a held partition at a location of its own stays held when its value is respelled", async () => {
  const { lake, hold, timers } = await open();
  const table = lake.table({ keys: ["tenant", "dt"], properties: PURGING });
  table.put("imports/a/f").add(["ACME", DAYS[0]], "imports/a");
  await hold({ table: "db.t", partition: { tenant: "ACME" } });
  lake.sandbox.call("DeletePartition", { ...table.target, PartitionValues: ["ACME", DAYS[0]] });
  table.add(["acme-inc", DAYS[0]], "imports/a");
  expect(await timers()).toMatchObject({ expired: 0, held: 1 });
});

test.each([
  ["YYYY-'W'ww", "2025-10", ["2025-W39", "2025-W40", "2025-W44", "2025-W45"], ["2025-W40", "2025-W44"]],
  ["yyyy-'Q'Q", "2025-11-15", ["2025-Q3", "2025-Q4"], ["2025-Q4"]],
  ["epoch-seconds", "2025-10-01", ["1759276799", "1759276800"], ["1759276800"]],
])("under the format %s, a hold on %s keeps each value whose span overlaps it", async (format, dt, values, kept) => {
  const { lake, hold, timers } = await open();
  const table = lake.table({ properties: { ...PURGING, "tablekeeper.retention.format": format } });
  table.put(values.map((value) => `dt=${value}/f`));
  await hold({ table: "db.t", partition: { dt } });
  await timers();
  expect(table.values()).toEqual(kept);
});

test.each([[{ table: "db.t" }], [{ table: "db.t", partition: { dt: DAYS[0] } }], [{ location: "s3://b/t/" }]])(
  "the hold %j goes with its data when a renamed table is copied and repaired",
  async (scope) => {
    const { lake, hold, timers, daily } = await open();
    const before = daily();
    const id = await hold(scope);
    before.drop();
    const renamed = daily("renamed");
    for (const day of DAYS) lake.sandbox.s3.put("b", `copy/dt=${day}/f`);
    renamed.set({}, { StorageDescriptor: { Location: "s3://b/copy" } });
    expect(await lake.json("repair db.renamed --relocate --yes")).toMatchObject({ moved: 2 });
    expect(await timers()).toMatchObject({ expired: 0, held: 2 });
    await lake.hold({ release: id });
    expect(await timers()).toMatchObject({ purged: 2 });
  },
);

test("a held partition is not moved if the hold cannot go with it", async () => {
  const { lake, hold, daily } = await open();
  const table = daily();
  await hold({ location: "s3://b/t/" });
  for (const day of DAYS) lake.sandbox.s3.put("b", `copy/dt=${day}/f`);
  table.set({}, { StorageDescriptor: { Location: "s3://b/copy" } });
  lake.deny("PutObject", ({ Key }) => Key.endsWith("held.json"));
  expect((await lake.tk("repair db.t --relocate --yes")).code).toBe(1);
  expect(Object.values(table.partitions()).sort()).toEqual(DAYS.map((day) => `dt=${day}`));
});

test("the preview of a release names what expires in a renamed table, and what discovery drops", async () => {
  const { lake, hold, daily } = await open();
  const before = daily();
  const id = await hold({ table: "db.t" });
  before.drop();
  daily("renamed");
  lake.table({ location: "s3://b/new" }).put("dt=1/f").add("gone", "dt=gone");
  const { out } = await lake.tk(`release ${id} --dry-run`);
  for (const day of DAYS) expect(out).toContain(`- expired  db.renamed  [${day}]`);
  expect(out).toContain("- dropped  db.t  [gone]");
});

test.each([
  [["quarter"], {}, "quarter=2025-10", "2025-11-15"],
  [["dt"], {}, "dt=1999123105", "1999-12-31"],
  [["dt"], {}, "dt=1850-03-01", "1850-03"],
  [["dt:timestamp"], {}, "dt=2020-01-01", "2020-01-01 14:00:00"],
  [
    ["dt", "h"],
    { [TIMESTAMP]: "${dt} ${h}", "tablekeeper.retention.format": "dd-MM-yyyy HH" },
    "dt=15-10-2025/h=03",
    "2025-10",
  ],
])("with the keys %j and %j, the folder %s is held by the time %s", async (keys, properties, folder, value) => {
  const { lake, hold, timers } = await open();
  lake.table({ keys, properties: { ...PURGING, [TIMESTAMP]: undefined, ...properties } }).put(`${folder}/f`);
  await lake.discover();
  await hold({ table: "db.t", partition: { [keys[0].split(":")[0]]: value } });
  lake.sandbox.advance(2 * DAY);
  expect(await timers()).toMatchObject({ expired: 0, held: 1 });
});

test("a held folder is kept from a partition that lies above its table's former location", async () => {
  const { lake, hold, timers } = await open();
  const before = lake.table({ location: "s3://b/t/dt=2020-01-01/export" }).put("dt=1/f");
  await hold({ table: "db.t", partition: { dt: "1" } });
  before.drop();
  lake.table({ properties: PURGING });
  expect(await timers()).toMatchObject({ expired: 0, held: 1 });
});

test("where no timer runs, the command that expires records where a held table has moved", async () => {
  const { lake, hold, daily } = await open();
  const before = lake.table({ location: "s3://b/first" });
  await hold({ table: "db.t" });
  before.drop();
  const moved = daily();
  await lake.tk("expire --yes");
  moved.drop();
  daily("renamed");
  expect(await lake.json("expire --yes")).toMatchObject({ expired: 0, held: 2 });
});

test("the preview of a release shows a table whose turn has not come, and warns of one that it cannot see", async () => {
  const { lake, hold } = await open();
  lake
    .table({ properties: { "metastore.partition.management.task.frequency": "1d" } })
    .put("dt=1/f")
    .add("2", "dt=2");
  const id = await hold({ table: "db.t" });
  await lake.discover();
  expect((await lake.tk(`release ${id} --dry-run`)).out).toContain("- dropped  db.t  [2]");
  lake.sandbox.glue.revoked.add("db.t");
  expect((await lake.tk(`release ${id} --dry-run`)).out).toContain("warning: This preview may be incomplete.");
});

describe("status calls a hold trouble", () => {
  test("when one of several tables has left a held database", async () => {
    const { lake, hold, daily, trouble, timers } = await open();
    const table = daily();
    lake.table({ name: "other" });
    await hold({ database: "db" });
    await timers();
    table.drop();
    expect(await trouble()).toEqual(["heldTableGone"]);
  });

  test("but not after its key has had another name for a while", async () => {
    const { hold, timers, daily, trouble } = await open();
    const table = daily();
    await hold({ table: "db.t", partition: { dt: DAYS[0] } });
    for (const Name of ["day", "dt"]) {
      table.set({ [PERIOD]: "9999d", [TIMESTAMP]: undefined }, { PartitionKeys: [{ Name, Type: "string" }] });
      await timers();
    }
    expect(await trouble()).toEqual([]);
  });

  test.each([{ table: "db.t" }, { database: "db" }])("while the table of %j is gone", async (scope) => {
    const { hold, timers, daily, trouble } = await open();
    const table = daily();
    await hold(scope);
    await timers();
    expect(await trouble()).toEqual([]);
    table.drop();
    expect(await trouble()).toEqual(["heldTableGone"]);
    expect((await timers()).warnings).toEqual([
      expect.stringContaining("the catalog no longer shows"),
      expect.stringContaining("in trouble: db."),
    ]);
    daily();
    expect(await trouble()).toEqual([]);
  });

  test("while it matches less than it did, and no longer once it is released", async () => {
    const { lake, hold, timers, daily, trouble } = await open();
    const table = daily();
    const id = await hold({ table: "db.t", partition: { dt: "2020-01" } });
    await timers();
    lake.sandbox.call("DeletePartition", { ...table.target, PartitionValues: [DAYS[0]] });
    expect(await trouble()).toEqual(["holdMatchesLess"]);
    await lake.hold({ release: id });
    expect(await trouble()).toEqual([]);
  });

  test("but not one that was placed ahead of its table", async () => {
    const { hold, timers, daily, trouble } = await open();
    daily();
    await hold({ table: "db.later" });
    await timers();
    expect(await trouble()).toEqual([]);
  });
});
