import { describe, expect, test } from "vitest";
import { openCommand } from "../cli/command.js";
import { DAY, HOUR, pad, times } from "../support/lake.js";
import { NO_GUARD, oldTable, PERIOD, PURGE, payloadIn, TIMESTAMP } from "./old-table.js";

const DATED = { [TIMESTAMP]: "${dt}", ...NO_GUARD };
const AT_ONCE = { PURGE_DELAY: "0" };

describe("a partition whose location is a single file", () => {
  test.each([
    ["outside its table", "imports/1.csv", "notInsideTable"],
    ["inside its table", "t/imports/1.csv", "singleFile"],
    ["under its own folder's name", "t/dt=1", "singleFile"],
  ])("%s expires with its data kept, and can be restored", async (_, key, code) => {
    const { lake, sandbox, table, longAgo, expire, restore, receipts } = await oldTable([], { settings: AT_ONCE });
    longAgo(() => table.put("_keep").add("1", `s3://b/${key}`));
    longAgo(() => sandbox.s3.put("b", key));
    expect(await lake.discover()).toMatchObject({ added: 0, dropped: 0 });
    expect(await expire()).toMatchObject({ expired: 1, purged: 0, notes: [{ kind: "kept", code }] });
    await lake.discover();
    expect(receipts()).toEqual([]);
    expect(await restore()).toMatchObject({ restored: 1 });
    expect(table.get("1").StorageDescriptor.Location).toBe(`s3://b/${key}`);
  });

  test.each([[["dt=1/manifest"]], [["dt=1/manifest", "dt=1/part-0"]]])(
    "in its own folder, which holds %j, is left as it is and draws no finding",
    async (files) => {
      const lake = await openCommand();
      const table = lake.table().put(files).add("1", "dt=1/manifest");
      expect((await lake.discover({ table: "db.t" })).tables[0].notes).toBeUndefined();
      expect(table.partitions()).toEqual({ 1: "dt=1/manifest" });
      expect((await lake.json("audit")).tables[0].findings).toEqual([]);
    },
  );
});

describe("a folder at which a partition with other values is registered", () => {
  const announce = (lake, key) =>
    lake.register({
      source: "aws.s3",
      "detail-type": "Object Created",
      detail: { bucket: { name: "b" }, object: { key } },
    });

  test.each(["sold", "sold:date"])("gets no second partition under the key %s, and is no stray", async (key) => {
    const lake = await openCommand();
    const table = lake
      .table({ keys: [key] })
      .put("sold=2026-09/f")
      .add("2026-09-01", "sold=2026-09");
    await announce(lake, "t/sold=2026-09/f");
    expect((await lake.discover()).tables[0]).toEqual({ table: "db.t", outcome: "done", added: 0, dropped: 0 });
    expect(table.values()).toEqual(["2026-09-01"]);
    expect((await lake.json("audit")).tables[0]).toMatchObject({ unregistered: 0, unqueryableBytes: 0 });
  });

  test("is found by an event past the first page, unless the timer has seen that the table has none", async () => {
    const lake = await openCommand();
    const table = lake.table().put("dt=new/f");
    for (const day of times(5, String)) table.put(`dt=${day}/f`).add(day, `dt=${day}`);
    await lake.discover();
    lake.sandbox.pageSize = (operation, most) => (operation === "GetPartitions" ? 1 : most);
    table.put("dt=a/f");
    expect(await announce(lake, "t/dt=a/f")).toMatchObject({ added: 1, requests: { GetPartitions: 1 } });
    for (const month of ["b", "c"]) table.add(`${month}-01`, `dt=${month}`);
    table.put("dt=b/f");
    await lake.discover();
    table.put("dt=c/f");
    expect(await announce(lake, "t/dt=c/f")).toMatchObject({ added: 0 });
  });

  test("is named if those values hide its own from queries", async () => {
    const lake = await openCommand();
    lake.table().put("dt=2026-11-30/f").add("2025-11-30", "dt=2026-11-30");
    expect((await lake.discover()).tables[0]).toMatchObject({ added: 0, notes: [{ code: "folderTaken" }] });
    expect((await lake.json("audit")).tables[0].findings).toMatchObject([{ code: "foldersTaken" }]);
  });
});

test("a partition with no storage descriptor is said to have no location", async () => {
  const { lake, table, longAgo, expire } = await oldTable();
  longAgo(() => table.add("2", "dt=2", { StorageDescriptor: undefined }));
  const noLocation = { notes: [{ reason: expect.stringContaining("The partition has no location") }] };
  expect((await lake.discover({ table: "db.t" })).tables[0]).toMatchObject(noLocation);
  expect(await expire()).toMatchObject({ expired: 2, ...noLocation });
});

test("30 expired partitions that share a folder keep it, since a live partition lies inside", async () => {
  const { table, longAgo, expire } = await oldTable([], { settings: AT_ONCE, properties: DATED });
  longAgo(() => {
    for (const day of times(30, (at) => `2020-01-${pad(at + 1)}`)) table.add(day, "all");
    table.put("all/f", "all/z/f").add("2026-11-30", "all/z");
  });
  expect(await expire()).toMatchObject({ expired: 30, purged: 0, kept: 30 });
  expect(table.keys()).toEqual(["all/f", "all/z/f"]);
});

describe("where the values are in doubt, the files must be past the period too:", () => {
  test.each([
    ["year=2026/month=11/day=30", ""],
    ["loads/20261130T1200", ""],
    ["v2", "2026/11/30/"],
    ["v2", "day=2026-11-30/"],
    ["run=20261130/dt=2025-11-30", ""],
  ])("[2025-11-30] at %s, with its files in %j", async (location, folder) => {
    const { sandbox, table, expire } = await oldTable([], { settings: AT_ONCE, properties: DATED });
    table.put(`${location}/${folder}f`).add("2025-11-30", location);
    expect(await expire()).toMatchObject({
      purged: 0,
      changes: [{ action: "expired", purgeAt: "2026-12-31T12:00:00Z" }],
      notes: [{ kind: "purgesPending", code: "filesWithinPeriod" }],
    });
    sandbox.advance(30 * DAY - 1000);
    const early = await expire();
    expect(early).toMatchObject({ purged: 0, purgesPending: 1 });
    expect(early.purgeOverdueSeconds).toBeUndefined();
    sandbox.advance(1000);
    expect(await expire()).toMatchObject({ purged: 1 });
  });

  const MONTH_FIRST = { ...DATED, "tablekeeper.retention.format": "MM-dd-yyyy" };
  const write = (table, day) => table.put(`dt=${day}/f`).add(day, `dt=${day}`);

  test("days that come first, under a format that puts the month first", async () => {
    const { table, expire } = await oldTable([], { settings: AT_ONCE, properties: MONTH_FIRST });
    for (const day of times(28, (at) => `${pad(at + 1)}-11-2026`)) write(table, day);
    expect(await expire()).toMatchObject({ expired: 10, purged: 0, undated: 16 });
    expect(table.keys()).toHaveLength(28);
  });

  test("a contradiction that comes after the drop, and stays on record when its value has gone", async () => {
    const { sandbox, table, expire, expireNextDay } = await oldTable([], { properties: MONTH_FIRST });
    write(table, "01-11-2026");
    await expire();
    write(table, "13-11-2026");
    expect(await expireNextDay()).toMatchObject({ purged: 0, purgesPending: 1 });
    sandbox.call("DeletePartition", { ...table.target, PartitionValues: ["13-11-2026"] });
    expect(await expireNextDay()).toMatchObject({ purged: 0, purgesPending: 1 });
  });

  test("a value that looks like no date contradicts nothing", async () => {
    const { table, expire } = await oldTable([], { settings: AT_ONCE, properties: DATED });
    for (const value of ["2020-01-01", "latest"]) write(table, value);
    expect(await expire()).toMatchObject({ purged: 1 });
  });

  test("a purge inside a directory with young files waits with it, and neither is overdue", async () => {
    const { table, longAgo, expire, expireNextDay } = await oldTable([], { properties: DATED });
    longAgo(() => table.put("v2/in/f").add("2020-01-01", "v2/in"));
    table.put("v2/f").add("2020-01-02", "v2");
    await expire();
    await expireNextDay();
    const later = await expireNextDay();
    expect(later).toMatchObject({ purged: 0, purgesPending: 2 });
    expect(later.purgeOverdueSeconds).toBeUndefined();
  });

  test("status and explain give the later time, and see no trouble", async () => {
    const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/" });
    lake
      .table({ properties: { ...DATED, [PERIOD]: "30d", [PURGE]: "true" } })
      .put("v2/f")
      .add("2020-01-01", "v2");
    for (const wait of [0, 2 * DAY]) {
      lake.sandbox.advance(wait);
      await lake.discover();
      await lake.expire();
    }
    expect((await lake.json("status")).tables).toMatchObject([
      { trouble: [], purges: { nextAt: "2026-12-31T12:00:00Z" } },
    ]);
  });
});

describe("a plain table with its own timestamp", () => {
  test("purges a backfill, and first warns with the payload that restores it", async () => {
    const { lake, table, expire, expireNextDay } = await oldTable([], { properties: DATED });
    table.put("dt=2020-01-01/f").add("2020-01-01", "dt=2020-01-01");
    const { warnings } = await expire();
    expect(warnings).toEqual([expect.stringContaining("their files are new")]);
    expect(await lake.restore({ ...payloadIn(warnings[0]), dryRun: true })).toMatchObject({ restored: 1 });
    expect(await expireNextDay()).toMatchObject({ purged: 1 });
  });

  test("does not warn of files that were written in the night after their day", async () => {
    const { sandbox, table, expire } = await oldTable([], { properties: DATED });
    sandbox.advance(15 * HOUR);
    table.put("dt=2026-12-01/f").add("2026-12-01", "dt=2026-12-01");
    sandbox.advance(30 * DAY - 2 * HOUR);
    const entry = await expire();
    expect(entry).toMatchObject({ expired: 1 });
    expect(entry.warnings).toBeUndefined();
  });
});

describe("a period on a projected table", () => {
  const PROJECTED = {
    "projection.enabled": "true",
    "projection.dt.type": "date",
    "projection.dt.format": "yyyy-MM-dd",
  };
  const WARNING = /Athena ignores the catalog.*projection\.dt\.range to NOW-30DAYS,NOW/s;

  test.each([
    "expire db.t --dry-run",
    "expire db.t --dry-run --period 30d",
    "doctor db.t --dry-run",
    "audit",
    "adopt db.t --retain 30d --dry-run",
  ])("draws a warning from %s, until the range hides the old days", async (command) => {
    const lake = await openCommand();
    const properties = { ...PROJECTED, ...DATED, [PERIOD]: "30d", "projection.dt.range": "2020-01-01,NOW" };
    const table = lake.table({ properties }).put("dt=2020-01-01/f").add("2020-01-01", "dt=2020-01-01");
    expect((await lake.tk(command)).out).toMatch(WARNING);
    table.set({ "projection.dt.range": "NOW-30DAYS,NOW" });
    expect((await lake.tk(command)).out).not.toContain("Athena ignores");
  });
});

describe("folders that are not registered contradict a format too:", () => {
  test.each([
    ["strays under a projection's format", { "projection.dt.type": "date", "projection.dt.format": "MM-dd-yyyy" }],
    ["folders that discovery has yet to add", { "tablekeeper.retention.format": "MM-dd-yyyy" }],
  ])("%s", async (_, format) => {
    const { table, expire } = await oldTable([], { settings: AT_ONCE, properties: { ...DATED, ...format } });
    table.put("dt=01-11-2026/f", "dt=28-11-2026/f").add("01-11-2026", "dt=01-11-2026");
    expect(await expire()).toMatchObject({ expired: 1, purged: 0, notes: [{ code: "filesWithinPeriod" }] });
  });
});

test("files that came two days late put their purge off by that, with no warning", async () => {
  const { sandbox, table, expire } = await oldTable([], { properties: DATED });
  table.put("2026/11/28/f").add("2026-11-28", "2026/11/28");
  sandbox.advance(28 * DAY);
  const entry = await expire();
  expect(entry).toMatchObject({ changes: [{ purgeAt: "2026-12-31T12:00:00Z" }] });
  expect(entry.warnings).toBeUndefined();
});

test("keep-newest counts a partition that is a single file", async () => {
  const { table, expire } = await oldTable([], { properties: { ...DATED, "tablekeeper.retention.keep-newest": "1" } });
  for (const day of ["2020-01-01", "2020-01-02"]) table.put(`${day}.csv`).add(day, `${day}.csv`);
  await expire();
  expect(table.values()).toEqual(["2020-01-02"]);
});

test("a partition whose location is a pattern is not dropped as empty, and gets no receipt", async () => {
  const { lake, table, longAgo, expire } = await oldTable([], { settings: AT_ONCE });
  longAgo(() => table.put("in/a-1.csv").add("1", "in/a-*.csv"));
  expect(await lake.discover({ table: "db.t" })).toMatchObject({ dropped: 0 });
  expect(await expire()).toMatchObject({ expired: 1, purged: 0, notes: [{ code: "singleFile" }] });
});

describe("under a projection that puts the month first, a day-first folder contradicts", () => {
  const properties = { ...DATED, "projection.dt.type": "date", "projection.dt.format": "MM-dd-yyyy" };
  const WAITS = { expired: 1, purged: 0, notes: [{ code: "filesWithinPeriod" }] };

  test("the dates of another region", async () => {
    const { table, expire } = await oldTable([], { settings: AT_ONCE, keys: ["region", "dt"], properties });
    table.put("region=eu/dt=28-11-2026/f", "region=uk/dt=05-11-2026/f");
    table.add(["uk", "05-11-2026"], "region=uk/dt=05-11-2026");
    expect(await expire()).toMatchObject(WAITS);
  });

  test("dates that are listed thousands of folders before it", async () => {
    const { table, expire } = await oldTable([], { settings: AT_ONCE, keys: ["dt", "store"], properties });
    table.put(times(9000, (store) => `dt=05-11-2026/store=${store}/f`)).put("dt=28-11-2026/store=0/f");
    table.add(["05-11-2026", "0"], "dt=05-11-2026/store=0");
    expect(await expire()).toMatchObject(WAITS);
  });
});

test("keep-newest counts a file inside another day's folder as that day's data", async () => {
  const { table, expire } = await oldTable([], { properties: { ...DATED, "tablekeeper.retention.keep-newest": "2" } });
  for (const day of ["2020-01-01", "2020-01-02"]) table.put(`dt=${day}/f`).add(day, `dt=${day}`);
  table.add("2020-01-03", "dt=2020-01-02/f");
  expect(await expire()).toMatchObject({ expired: 0 });
});

test.each([
  ["shortened", "1d"],
  ["removed", undefined],
])("a postponed purge is not overdue when the period is %s", async (_, period) => {
  const { sandbox, table, expire } = await oldTable([], { properties: DATED });
  table.put("elsewhere/f").add("2020-01-01", "elsewhere");
  await expire();
  sandbox.advance(20 * DAY);
  table.set({ [PERIOD]: period });
  const entry = await expire();
  expect(entry.purgeOverdueSeconds).toBeUndefined();
  expect(table.keys()).toEqual(["elsewhere/f"]);
});

test("purgeKept warns of a backfill, as an expiry does", async () => {
  const { lake, table, expire } = await oldTable([], { properties: { ...DATED, [PURGE]: "false" } });
  table.put("dt=2020-01-01/f").add("2020-01-01", "dt=2020-01-01");
  await expire();
  table.set({ [PURGE]: "true" });
  const [entry] = (await lake.expire({ table: "db.t", purgeKept: true })).tables;
  expect(entry.warnings).toEqual([expect.stringContaining("restore")]);
});

test("a backfill of more than half a period ago draws the warning too", async () => {
  const { sandbox, table, expire } = await oldTable([], { properties: DATED });
  table.put("dt=2020-01-01/f").add("2020-01-01", "dt=2020-01-01");
  sandbox.advance(20 * DAY);
  expect((await expire()).warnings).toEqual([expect.stringContaining("backfill")]);
});
