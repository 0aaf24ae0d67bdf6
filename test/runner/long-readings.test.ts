import { describe, expect, test } from "vitest";
import { Warm } from "../../functions/runner/run.js";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { notification } from "../events/senders.js";
import { DAY, HOUR, pad, times } from "../support/lake.js";
import { openVirtualLake } from "../support/virtual-lake.js";

const SHORT = { remainingMs: 4000 };
const SLOW = { latencyMs: 100 };
const pagesOf = (sizes) => (operation, most) => sizes[operation] ?? most;
const failures = (reports) => reports.flatMap(({ tables }) => tables.filter(({ outcome }) => outcome === "failed"));

describe("a table's partitions", () => {
  /** Its 900 partitions take three invocations to read. One has lost its directory, and one directory is new. */
  async function largeTable(properties = {}) {
    const lake = await openVirtualLake({}, SLOW);
    lake.sandbox.pageSize = pagesOf({ GetPartitions: 1 });
    const table = lake.table({ properties }).put("dt=new/f").add("gone", "dt=gone");
    for (const day of times(900, (at) => pad(at, 3))) table.put(`dt=${day}/f`).add(day, `dt=${day}`);
    const sync = (event = {}) => lake.play(() => lake.repeat(() => lake.discover(event, SHORT)));
    const pieces = () => lake.sandbox.s3.keys("state", "tk/cursors/");
    return { lake, table, sync, pieces, begin: () => lake.play(() => lake.discover({}, SHORT)) };
  }
  const changes = (reports) => reports.flatMap(({ tables }) => tables[0].changes ?? []).map(({ values }) => values[0]);

  test.each([[{}], [{ table: "db.t" }]])("are read once over several invocations of %j", async (event) => {
    const { lake, sync, pieces } = await largeTable();
    const reports = await sync(event);
    expect(reports.length).toBeGreaterThan(2);
    expect(failures(reports)).toEqual([]);
    expect(changes(reports)).toEqual(["new", "gone"]);
    expect(pieces()).toEqual([]);
    expect(lake.sandbox.counts.GetPartitions).toBeLessThan(920);
  });

  test("change nothing while only part of them is known", async () => {
    const { lake, begin } = await largeTable();
    expect(await begin()).toMatchObject({ totals: { queued: 1 } });
    expect(lake.writes().filter(({ input }) => input.Bucket !== "state")).toEqual([]);
  });

  test.each([
    ["a piece is lost", ({ lake, pieces }) => lake.sandbox.s3.remove("state", pieces()[0])],
    ["a piece is damaged", ({ lake, pieces }) => lake.sandbox.s3.put("state", pieces()[0], "{")],
    [
      "Glue refuses a token",
      ({ lake }) => lake.sandbox.fail("GetPartitions", new ServiceError("InvalidInputException", 400)),
    ],
    ["the table has changed", ({ table }) => table.set({ "tablekeeper.max-drop-percent": "40" })],
    ["it began over a day ago", ({ lake }) => lake.play(() => lake.sleep(DAY))],
  ])("are read from the start if %s", async (_, spoil) => {
    const large = await largeTable();
    await large.begin();
    await spoil(large);
    large.lake.sandbox.resetRequests();
    const reports = await large.sync();
    expect(failures(reports)).toEqual([]);
    expect(changes(reports)).toEqual(["new", "gone"]);
    expect(large.pieces()).toEqual([]);
    expect(large.lake.sandbox.counts.GetPartitions).toBeGreaterThan(900);
  });

  test("are read afresh by a named run, whatever the timer has saved", async () => {
    const { lake, begin } = await largeTable();
    await begin();
    lake.sandbox.resetRequests();
    await lake.play(() => lake.discover({ table: "db.t" }));
    expect(lake.sandbox.counts.GetPartitions).toBeGreaterThan(900);
  });
});

describe("the catalog", () => {
  /** A page holds one table or two databases, so reading it takes several invocations. */
  async function largeCatalog() {
    const lake = await openVirtualLake({}, SLOW);
    const tables = times(90, (at) => {
      const [database, name] = [`db${at < 40 ? 0 : at % 5}`, `t${at}`];
      return lake.table({ database, name }).put("dt=1/f");
    });
    lake.sandbox.pageSize = pagesOf({ GetTables: 1, GetDatabases: 2 });
    const indexed = () => JSON.parse(lake.sandbox.s3.text("state", "tk/index/locations.json")).tables.length;
    return { lake, tables, indexed, unsynced: () => tables.filter((table) => table.values().length === 0) };
  }

  test("is read in parts through the queue, from one timer run", async () => {
    const { lake, indexed, unsynced } = await largeCatalog();
    lake.useQueue();
    const first = await lake.play(() => lake.discover({}, SHORT));
    expect(first.tables).toContainEqual(expect.objectContaining({ table: "*", code: "moreOfCatalog" }));
    const reports = await lake.play(() => lake.drain(lake.discover, SHORT));
    expect(failures(reports)).toEqual([]);
    expect(unsynced()).toEqual([]);
    expect(indexed()).toBe(90);
    expect(lake.sandbox.counts.GetTables).toBe(90);
    expect(lake.sandbox.s3.keys("state", "tk/cursors/")).toEqual([]);
  });

  test("is read in parts without a queue, and every table has its turn in one pass", async () => {
    const { lake, indexed, unsynced } = await largeCatalog();
    const reports = await lake.play(() => lake.repeat(() => lake.discover({}, SHORT)));
    expect(failures(reports)).toEqual([]);
    expect(unsynced()).toEqual([]);
    expect(indexed()).toBe(90);
    expect(lake.sandbox.counts.GetTables).toBe(90);
  });

  test("keeps the index whole from part to part, and loses a table from it once two passes have missed it", async () => {
    const { lake, tables, indexed } = await largeCatalog();
    lake.useQueue();
    await lake.play(() => lake.discover().then(() => lake.drain(lake.discover)));
    tables[0].drop();
    await lake.play(() => lake.discover({}, SHORT));
    expect(indexed()).toBe(90);
    await lake.play(() => lake.drain(lake.discover, SHORT));
    expect(indexed()).toBe(90);
    await lake.play(() => lake.discover({}, SHORT).then(() => lake.drain(lake.discover, SHORT)));
    expect(indexed()).toBe(89);
  });

  test.each(["GetTables", "GetDatabases"])("reads again what a refused %s token stood for", async (operation) => {
    const { lake, unsynced } = await largeCatalog();
    lake.useQueue();
    const refuse = () => {
      const cursor = lake.sandbox.s3.text("state", "tk/cursors/discover/survey-timer.json") ?? "";
      return ({ NextToken }) => NextToken && cursor.includes(NextToken);
    };
    let refused = 0;
    const invoke = (event, options) => {
      const isSaved = refuse();
      const when = (input) => refused === 0 && isSaved(input) && ++refused;
      const fix = lake.sandbox.fail(operation, new ServiceError("InvalidInputException", 400), { when });
      return lake.discover(event, options).finally(fix);
    };
    const reports = await lake.play(() => lake.discover({}, SHORT).then(() => lake.drain(invoke, SHORT)));
    expect(refused).toBe(1);
    expect(failures(reports)).toEqual([]);
    expect(unsynced()).toEqual([]);
  });
});

describe("the location index", () => {
  test.each([
    [3 * HOUR, undefined],
    [3 * DAY, [expect.stringContaining("days old")]],
  ])("serves events when it is %i ms old, without a look at the catalog", async (age, warnings) => {
    const lake = await openVirtualLake();
    const table = lake.table();
    await lake.play(() => lake.discover().then(() => lake.sleep(age)));
    table.put("dt=1/f");
    const report = await lake.play(() => lake.register(notification("t/dt=1/f")));
    expect(report.added).toBe(1);
    expect(report.requests.GetTables).toBeUndefined();
    expect(report.warnings).toEqual(warnings);
  });

  test("is built once an hour by an instance that may not store it", async () => {
    const lake = await openVirtualLake({ DRY_RUN: "true" });
    lake.table().put("dt=1/f");
    const warm = new Warm();
    const batch = () => lake.play(() => lake.register(notification("t/dt=1/f"), { warm }));
    for (let batches = 0; batches < 3; batches++) expect((await batch()).added).toBe(1);
    expect(lake.sandbox.counts.GetTables).toBe(1);
    await lake.play(() => lake.sleep(HOUR));
    await batch();
    expect(lake.sandbox.counts.GetTables).toBe(2);
    expect(lake.writes()).toEqual([]);
  });
});
