import { describe, expect, test } from "vitest";
import { OLD, openCommand } from "../cli/command.js";
import { NO_GUARD, PERIOD, PURGE, TIMESTAMP } from "../retention/old-table.js";
import { DAY, HOUR, NOW, times } from "../support/lake.js";

const DATED = { [PERIOD]: "30d", [TIMESTAMP]: "${dt}", ...NO_GUARD };
const NOT_OPTED_IN = { "discover.partitions": undefined };
const dayAgo = (days) => new Date(NOW - days * DAY).toISOString().slice(0, 10);

async function open() {
  const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/" });
  const countsOf = (findings) => Object.fromEntries(findings.map(({ code, count }) => [code, count]));
  return Object.assign(lake, {
    putOld: (key) => lake.sandbox.s3.put("b", key, "x", { lastModified: NOW - 400 * DAY }),
    found: async () => countsOf((await lake.json("verify db.t")).tables[0].findings),
  });
}

describe("verify fails", () => {
  test("for each table of a pattern that has data and cannot be checked, and only names the others", async () => {
    const lake = await open();
    const table = (name, more) =>
      lake.table({ database: "pii", name, location: `s3://b/${name}`, properties: NOT_OPTED_IN, ...more });
    table("events");
    table("users", { keys: [] });
    table("empty", { keys: [] });
    table("ice", { properties: { table_type: "ICEBERG" } });
    table("view", { keys: [], type: "VIRTUAL_VIEW" });
    for (const key of ["events/dt=1/f", "users/f"]) lake.putOld(key);
    const { passed, tables } = await lake.json("verify pii.* --older-than 30d");
    expect(passed).toBe(false);
    expect(tables.map(({ table, findings, excused }) => [table, findings[0]?.code, excused[0]?.code])).toEqual([
      ["pii.empty", undefined, "holdsNoData"],
      ["pii.events", "unregisteredFolders", undefined],
      ["pii.ice", "tableFormat", undefined],
      ["pii.users", "unpartitioned", undefined],
      ["pii.view", undefined, "holdsNoData"],
    ]);
    expect((await lake.json("verify pii.v* --older-than 30d")).passed).toBe(false);
  });

  test("once the first purge would have been done, if a crawler brings the day back within each delay", async () => {
    const lake = await open();
    const table = lake.table({ properties: { ...DATED, [PURGE]: "true" } }).put(`dt=${OLD}/f`);
    const seen = [];
    for (const _ of times(3, String)) {
      table.add(OLD, `dt=${OLD}`);
      await lake.expire();
      seen.push(await lake.found());
      lake.sandbox.advance(13 * HOUR);
    }
    expect(seen).toEqual([{}, {}, { expiredAgain: 1 }]);
  });

  test("if keep-newest spares everything because the ready marker is only at the root", async () => {
    const lake = await open();
    const more = { "tablekeeper.retention.keep-newest": "2", "tablekeeper.discover.ready-marker": "_SUCCESS" };
    const table = lake.table({ properties: { ...DATED, ...more } }).put("_SUCCESS");
    for (const day of [100, 101, 102, 103, 104].map(dayAgo)) table.put(`dt=${day}/f`).add(day, `dt=${day}`);
    expect(await lake.found()).toEqual({ sparedBeyondNewest: 3 });
  });

  test("for kept data, though today's partition is registered at the table's root", async () => {
    const lake = await open();
    const table = lake.table({ properties: DATED });
    for (const day of [100, 101].map(dayAgo)) table.put(`dt=${day}/f`).add(day, `dt=${day}`);
    table.add(dayAgo(0), "s3://b/t");
    await lake.expire();
    expect(await lake.found()).toEqual({ keptData: 2 });
  });

  test.each([
    [
      "beside the template's folder",
      { "storage.location.template": "s3://b/t/data/${dt}" },
      "t/export/f",
      "dataBesideTemplate",
    ],
    ["with a hidden name", {}, "t/_backup.csv", "strayData"],
    [
      "in a partition that is new by its registration alone",
      { [TIMESTAMP]: undefined },
      "t/dt=1/f",
      "oldFilesInNewPartitions",
    ],
  ])("for an old object %s", async (_, more, key, code) => {
    const lake = await open();
    const table = lake.table({ properties: { ...DATED, ...more } });
    if (key.includes("dt=")) table.add("1", "dt=1");
    lake.putOld(key);
    expect(await lake.found()).toEqual({ [code]: 1 });
  });

  test("for a single file whose partition expired", async () => {
    const lake = await open();
    lake.table({ properties: DATED }).add(OLD, "s3://b/imports/1.csv");
    lake.putOld("imports/1.csv");
    await lake.expire();
    expect(await lake.found()).toEqual({ keptOutsideTable: 1 });
  });
});

test("verify and explain say that another table uses kept data, and do not advise --purge-kept", async () => {
  const lake = await open();
  lake.retained();
  lake.table({ name: "u", keys: [], location: `s3://b/t/dt=${OLD}`, properties: NOT_OPTED_IN });
  await lake.expire();
  for (const command of ["verify db.t", `explain s3://b/t/dt=${OLD}/f --table db.t`]) {
    const { out } = await lake.tk(command);
    expect(out).toContain("db.u");
    expect(out).not.toContain("purge-kept");
  }
});

test("explain names the hold on an expired partition, and no date", async () => {
  const lake = await open();
  lake.retained();
  await lake.expire();
  const [{ id }] = (await lake.hold({ table: "db.t", reason: "Audit" })).holds;
  const { out } = await lake.tk(`explain s3://b/t/dt=${OLD}/f`);
  expect(out).toContain(id);
  expect(out).not.toContain("may be deleted from");
});

test("explain knows an expired partition at a custom location", async () => {
  const lake = await open();
  lake
    .table({ properties: { ...DATED, [PURGE]: "true" } })
    .put("loads/17/f")
    .add(OLD, "loads/17");
  await lake.expire();
  expect((await lake.json("explain s3://b/t/loads/17/f")).tables).toMatchObject([
    { standing: "expired", partition: { dt: OLD } },
  ]);
});
