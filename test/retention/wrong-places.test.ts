import { describe, expect, test } from "vitest";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { pad, times } from "../support/lake.js";
import { NO_GUARD, oldTable, TIMESTAMP } from "./old-table.js";

const AT_ONCE = { PURGE_DELAY: "0" };
const DATED = { [TIMESTAMP]: "${dt}", ...NO_GUARD };
const BARE = { "storage.location.template": "s3://b/t/${dt}", "projection.enabled": "true" };

describe("a partition of 2020 that is registered", () => {
  test.each([
    ["one folder too high", "v2", "v2/dt=2026-11-30/f", {}],
    ["two folders too high", "v2", "v2/daily/DT=2026-11-30/f", {}],
    ["above the folders of a hidden key", "v2", "v2/_dt=2026-11-30/f", { [TIMESTAMP]: "${_dt}" }, ["_dt"]],
    ["at its own folder, where a job wrote the whole table", "dt=2020-01-01", "dt=2020-01-01/dt=2026-11-30/f", {}],
  ])("%s expires and keeps the data", async (_, location, key, more, keys = ["dt"]) => {
    const { table, expire } = await oldTable([], { keys, settings: AT_ONCE, properties: { ...DATED, ...more } });
    table.put(key).add("2020-01-01", location);
    expect(await expire()).toMatchObject({ expired: 1, kept: 1, notes: [{ code: "holdsPartitionFolder" }] });
    expect(table.keys()).toEqual([key]);
  });

  test.each([
    ["v2/dt=2026-11-30", {}],
    ["dt=2020-01-01/dt=2026-11-30", {}],
    ["dt=latest", {}],
    ["dt=__HIVE_DEFAULT_PARTITION__", {}],
    ["v2", BARE],
  ])("at %s, which is named for data that has not expired, keeps it", async (location, more) => {
    const { table, expire } = await oldTable([], { settings: AT_ONCE, properties: { ...DATED, ...more } });
    table.put(`${location}/f`).add("2020-01-01", location);
    expect(await expire()).toMatchObject({ expired: 1, kept: 1, notes: [{ code: "folderOfAnother" }] });
    expect(table.keys()).toHaveLength(1);
  });

  test.each([
    ["where it was rewritten", "run=20261130/dt=2020-01-01", "run=20261130/dt=2020-01-01/f"],
    ["at a folder of an old day", "loads/20200102", "loads/20200102/f"],
    ["at its own folder, with folders of hours", "dt=2020-01-01", "dt=2020-01-01/hour=3/f"],
    ["elsewhere, with an engine's subfolder", "v2", "v2/HIVE_UNION_SUBDIR_1/f"],
    ["elsewhere, with a hidden attempt", "v2", "v2/_temporary/0/dt=2020-01-01/f"],
  ])("%s is purged once its files are old", async (_, location, key) => {
    const { table, longAgo, expire } = await oldTable([], { settings: AT_ONCE, properties: DATED });
    longAgo(() => table.put(key).add("2020-01-01", location));
    expect(await expire()).toMatchObject({ purged: 1 });
    expect(table.keys()).toMatchObject([]);
  });

  test("too high has its purge cancelled, if that was scheduled without this check", async () => {
    const { sandbox, table, longAgo, expire, expireNextDay, records, recordKeys } = await oldTable([], {
      properties: DATED,
    });
    longAgo(() => table.put("v2/dt=2026-11-30/f").add("2020-01-01", "v2"));
    await expire();
    const scheduled = { ...records()[0], kept: undefined, purge: { delayMs: 0, sharers: [] } };
    sandbox.s3.put("state", recordKeys()[0], JSON.stringify(scheduled));
    expect(await expireNextDay()).toMatchObject({ purged: 0, purgesCancelled: 1 });
    expect(table.keys()).toHaveLength(1);
  });
});

describe("keep-newest=2, after a feed has stopped and its scheduler has not,", () => {
  const FILLED = ["2020-01-01", "2020-01-02", "2020-01-03"];
  const open = () =>
    oldTable(FILLED, { settings: AT_ONCE, properties: { ...DATED, "tablekeeper.retention.keep-newest": "2" } });

  test.each([1, 2, 25])("keeps two days with data behind %d without", async (count) => {
    const { sandbox, table, expire } = await open();
    for (const day of times(count, (at) => `2020-02-${pad(at + 1)}`)) table.add(day, `dt=${day}`);
    table.put("dt=2020-02-01/_SUCCESS");
    sandbox.s3.put("b", "t/dt=2020-02-01/empty", "");
    expect(await expire()).toMatchObject({ expired: 1, purged: 1 });
    expect(table.keys().filter((key) => key.endsWith("/f"))).toEqual(["dt=2020-01-02/f", "dt=2020-01-03/f"]);
  });

  test("does not count a day that cannot be listed, and says so", async () => {
    const { sandbox, table, expire } = await open();
    table.add("2020-02-01", "s3://theirs/dt=2020-02-01");
    sandbox.fail("ListObjectsV2", new ServiceError("AccessDenied", 403), { when: ({ Bucket }) => Bucket === "theirs" });
    expect(await expire()).toMatchObject({ expired: 1, warnings: [expect.stringContaining("bucket theirs")] });
  });

  test("counts days that are carried forward to one folder once", async () => {
    const { table, expire } = await open();
    table.add("2020-02-01", "dt=2020-01-03").add("2020-02-02", "dt=2020-01-03");
    await expire();
    expect(table.keys()).toEqual(["dt=2020-01-02/f", "dt=2020-01-03/f"]);
  });

  test("does not count a day that lacks its ready marker", async () => {
    const { table, expire } = await open();
    table.set({ "tablekeeper.discover.ready-marker": "_SUCCESS" });
    table.put("dt=2020-01-01/_SUCCESS", "dt=2020-01-02/_SUCCESS");
    expect(await expire()).toMatchObject({ expired: 0 });
  });

  test("expires nothing while fewer than two have data", async () => {
    const { table, expire } = await open();
    table.remove("dt=2020-01-02/f", "dt=2020-01-03/f");
    expect(await expire()).toMatchObject({ expired: 0 });
  });
});
