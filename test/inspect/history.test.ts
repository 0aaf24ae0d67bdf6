import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { csvLines } from "../../functions/cli/printable.js";
import { Prefix } from "../../functions/core/prefix.js";
import { saveReceipts } from "../../functions/drop-records/receipt.js";
import { recordId } from "../../functions/drop-records/record.js";
import { readHistory } from "../../functions/reports/history/history.js";
import { startRun } from "../../functions/runtime/host.js";
import { OLD, openCommand } from "../cli/command.js";
import { DAY, HOUR, NOW, pad, times } from "../support/lake.js";

const T = { database: "db", name: "t" };
const iso = (time) => new Date(time).toISOString().replace(".000", "");

async function open(settings = {}) {
  const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/t/", ...settings });
  const { s3 } = lake.sandbox;
  const direct = { sendAs: () => lake.sandbox.send };
  const read = async (request = {}) => {
    const run = startRun("discover-partitions", lake.host(direct), true);
    const history = await readHistory(run, run.settings.state, request);
    return { ...history, entries: [...history.entries] };
  };
  return Object.assign(lake, {
    read,
    told: async (request) => (await read(request)).entries.map(({ action, source }) => `${action} by ${source}`),
    expireNow: (payload = {}) => lake.expire(payload, direct),
    /** As if every run so far had died before its journal entry, or were of a release that kept none. */
    loseJournal() {
      for (const key of s3.keys("state", "tk/history/")) s3.remove("state", key);
    },
    load(fixture) {
      const { state } = JSON.parse(readFileSync(new URL(`../fixtures/${fixture}`, import.meta.url), "utf8"));
      for (const [key, body] of Object.entries(state)) s3.put("state", key, body);
    },
  });
}

describe("without the journal", () => {
  test("a drop record tells of its expiry, and then the receipt of both that and the purge", async () => {
    const lake = await open();
    lake.retained();
    await lake.expireNow();
    lake.loseJournal();
    expect(await lake.told()).toEqual(["expired by record"]);
    lake.sandbox.advance(40 * DAY);
    await lake.expireNow();
    lake.loseJournal();
    expect(await lake.told({ until: { agoMs: DAY } })).toEqual(["expired by receipt"]);
    expect(await lake.told({ since: { agoMs: DAY } })).toEqual(["expired by record", "purged by receipt"]);
  });

  test("a record whose drop never happened tells of nothing", async () => {
    const lake = await open();
    lake.retained();
    lake.deny("BatchDeletePartition");
    lake.deny("DeleteObject");
    await lake.expireNow();
    expect(lake.sandbox.s3.keys("state", "tk/records/").length).toBe(1);
    expect(await lake.told()).toEqual([]);
  });

  test("what the first release stored is all there, though the catalog no longer has the tables", async () => {
    const lake = await open();
    lake.load("state-v1.json");
    const { entries, complete } = await lake.read();
    expect(complete).toBe(true);
    expect(entries.length).toBe(7);
    expect(entries.at(-1)).toMatchObject({
      action: "purged",
      table: "db.t",
      values: ["2020-01-01", "01"],
      objects: 1,
      source: "receipt",
    });
  });
});

describe("receipts that purges share", () => {
  const purgeOf = (value, droppedAt, purgedAt) => {
    const [values, location] = [[value], `s3://b/t/dt=${value}`];
    const id = recordId(JSON.stringify(values), location);
    return { id, table: "db.t", values, location, rule: "r", objects: 1, bytes: 1, droppedAt, purgedAt };
  };
  async function withReceipts(...receipts) {
    const lake = await open();
    const { aws } = startRun("discover-partitions", lake.host(), false);
    for (const purges of receipts) await saveReceipts(aws, Prefix.read("s3://state/tk/"), T, purges);
    return lake;
  }

  test("tell of a drop in the span, though they are named for a drop after it", async () => {
    const lake = await withReceipts([purgeOf("1", NOW - DAY, NOW), purgeOf("2", NOW - DAY + HOUR - 1000, NOW)]);
    const { entries } = await lake.read({ until: { at: NOW - DAY + 1000 } });
    expect(entries).toMatchObject([{ action: "expired", values: ["1"] }]);
  });

  test("tell of a purge that was finished twice once, at its first finish", async () => {
    const lake = await withReceipts(
      [purgeOf("1", NOW - DAY, NOW - HOUR)],
      [purgeOf("1", NOW - DAY, NOW), purgeOf("2", NOW - DAY + 1000, NOW)],
    );
    expect((await lake.read()).entries.map(({ at, action, values }) => `${at} ${action} ${values}`)).toEqual([
      `${iso(NOW - DAY)} expired 1`,
      `${iso(NOW - DAY + 1000)} expired 2`,
      `${iso(NOW - HOUR)} purged 1`,
      `${iso(NOW)} purged 2`,
    ]);
  });

  test("cost one fetch each, and repeat nothing that the journal has", async () => {
    const lake = await open({ PURGE_DELAY: "0" });
    const table = lake.table({ properties: { "partition.retention.period": "1h", "external.table.purge": "true" } });
    for (const n of times(300, String)) table.put(`dt=${n}/f`).add(n, `dt=${n}`);
    lake.sandbox.advance(DAY);
    await lake.expireNow({ table: "db.t", force: true });
    lake.sandbox.resetRequests();
    const told = await lake.told();
    expect(told.length).toBe(600);
    expect(new Set(told)).toEqual(new Set(["expired by journal", "purged by journal"]));
    expect(lake.sandbox.counts.GetObject).toBeLessThanOrEqual(8);
  });
});

test("holds are told when placed, lifted and ended, and a table's history has those that bear on it", async () => {
  const lake = await open();
  lake.retained();
  lake.table({ name: "other" });
  const place = async (scope) => (await lake.hold({ ...scope, reason: "case 12" })).holds[0].id;
  const pause = await place({ all: true });
  await lake.hold({ release: pause });
  lake.sandbox.advance(HOUR);
  const folder = await place({ location: `s3://b/t/dt=${OLD}/`, until: iso(NOW + DAY) });
  await place({ table: "db.other" });
  lake.sandbox.advance(2 * DAY);
  expect((await lake.read({ table: T })).entries).toMatchObject([
    { action: "held", hold: pause, scope: "everything", rule: "case 12", actor: expect.any(String) },
    { action: "released", hold: pause, runId: expect.any(String) },
    { action: "held", hold: folder },
    { action: "released", hold: folder, at: iso(NOW + DAY) },
  ]);
  expect((await lake.told()).length).toBe(5);
  expect(await lake.told({ since: { agoMs: 2 * DAY - HOUR } })).toEqual(["released by hold"]);
});

describe("the fetches for three days of sixty", () => {
  async function sixtyDays(properties = {}, perDay = 1) {
    const lake = await open();
    const table = lake.table({
      properties: { "partition.retention.period": "1h", "external.table.purge": "true", ...properties },
    });
    for (let day = 0; day < 60; day++) {
      for (const n of times(perDay, (at) => `${pad(day)}-${at}`)) table.put(`dt=${n}/f`).add(n, `dt=${n}`);
      lake.sandbox.advance(DAY);
      await lake.expireNow();
    }
    return lake;
  }
  async function costOf(lake, from) {
    lake.sandbox.resetRequests();
    const told = await lake.told({ since: { at: NOW + from * DAY }, until: { at: NOW + (from + 3) * DAY } });
    return { told: told.length, fetches: lake.sandbox.counts.GetObject };
  }

  test("follow the span, with the journal and without it", async () => {
    const lake = await sixtyDays();
    const withJournal = await costOf(lake, 10);
    lake.loseJournal();
    for (const { told, fetches } of [withJournal, await costOf(lake, 10)]) {
      expect(told).toBe(6);
      expect(fetches).toBeLessThanOrEqual(12);
    }
  });
});

describe("the command", () => {
  test("prints text, JSON and CSV, and writes nothing", async () => {
    const lake = await open();
    lake.load("history-v1.json");
    expect((await lake.tk("history db.t")).out.split("\n")).toEqual([
      "expire-partitions (timer), run run-1: partition.retention.period=30d",
      "  2026-12-01T12:00:00Z  purged  db.t  s3://b/t/dt=2020-01-01  (2 objects, 30 B)",
      "",
    ]);
    expect((await lake.tk("history db.t --csv")).out.split("\n")).toEqual([
      "at,action,table,values,location,objects,bytes,rule,runId,actor,hold,scope,source,policyRule",
      '"2026-12-01T12:00:00Z","purged","db.t","[""2020-01-01""]","s3://b/t/dt=2020-01-01",2,30,"partition.retention.period=30d","run-1","expire-partitions (timer)",,,"journal",',
      "",
    ]);
    expect((await lake.json("history --since 1h")).entries).toHaveLength(2);
    expect(lake.writes()).toEqual([]);
  });

  test.each([0, 1, 128, 129, 300])("prints %i entries in pieces as it would print them at once", async (count) => {
    const lake = await open();
    const entries = times(count, (n) => ({
      action: n === 299 ? "purgesCancelled" : "purged",
      location: `s3://b/${n}`,
    }));
    const batch = { version: 1, at: NOW, runId: "r", actor: "a", entries };
    lake.sandbox.s3.put("state", "tk/history/db.t/20261201T120000Z-1.json", JSON.stringify(batch));
    expect((await lake.tk("history --json")).out).toBe(`${JSON.stringify(await lake.read(), undefined, 2)}\n`);
    expect((await lake.tk("history --csv")).out.split("\n")).toHaveLength(count + 2);
    const [, ...rows] = (await lake.tk("history")).out.trimEnd().split("\n");
    expect(rows.length).toEqual(count);
    expect(new Set(rows.map((row) => row.indexOf("s3:"))).size).toEqual(Math.min(count, 1));
  });

  test.each([
    ["=1+1", `"'=1+1"`],
    ["+1", `"'+1"`],
    ["-1", `"'-1"`],
    ["@a", `"'@a"`],
    ["\t=1", '"\\u0009=1"'],
    ['a;=1,"b"\n=2', '"a;=1,""b""\\u000a=2"'],
  ])("in CSV, %j stays text", (name, cell) => {
    expect(csvLines(["name"], [{ name }])).toEqual(["name", cell]);
  });

  test("what cannot be read is named and exits with 1, and the rest is still listed", async () => {
    const lake = await open();
    lake.load("history-v1.json");
    lake.sandbox.s3.put("state", "tk/history/db.t/20261201T110000Z-2.json", '{"version":2}');
    expect(await lake.tk("history --csv")).toMatchObject({
      code: 1,
      out: expect.stringContaining("purged"),
      err: expect.stringMatching(/110000Z-2.json cannot be read: it has version 2/),
    });
  });

  test.each([
    ["history db.nope", 0, "has no table db.nope"],
    ["history --since 2026-12-01 --until 2026-12-01", 2, "Make --until later"],
    ["history --since 20261201", 2, "not a clear, valid time"],
    ["history --until 2026-02-30", 2, "not a clear, valid time"],
    ["history --csv --json", 2, "cannot be used with"],
  ])("%s exits with %i and says why", async (line, code, words) => {
    const lake = await open();
    expect(await lake.tk(line)).toMatchObject({ code, err: expect.stringContaining(words) });
  });
});
