/** Tables as people have them, from the catalog to the deleted file. */
import { describe, expect, test } from "vitest";
import { encodeRecord } from "../../functions/drop-records/lifecycle.js";
import { recordId } from "../../functions/drop-records/record.js";
import { openCommand } from "../cli/command.js";
import { bridged, notification } from "../events/senders.js";
import { openDirectLake } from "../support/direct-lake.js";
import { DAY, NOW } from "../support/lake.js";

const TEMPLATE = "storage.location.template";
const [PERIOD, TIMESTAMP, FORMAT] = [
  "partition.retention.period",
  "tablekeeper.retention.timestamp",
  "tablekeeper.retention.format",
];
const PURGING = { PURGE_LOCATIONS: "s3://b/", PURGE_DELAY: "0" };
const saying = (text) => expect.stringContaining(text);
const dayAgo = (days) => new Date(NOW - days * DAY).toISOString().slice(0, 10);

async function discovered(keys, properties, folders, settings = {}) {
  const lake = await openDirectLake(settings);
  const table = lake.table({ keys, properties }).put(folders.map((folder) => `${folder}/f`));
  const [entry] = (await lake.discover()).tables;
  return { lake, table, entry };
}

describe("discovery and events", () => {
  const integers = { [TEMPLATE]: "s3://b/t/${y}/${m}", "projection.y.type": "integer", "projection.m.type": "integer" };
  test.each([
    [["partition_0", "partition_1"], {}, { "2026,02": "2026/02" }, []],
    [["y", "m"], { ...integers, "projection.m.format": "MM" }, { "2026,3": "2026/3" }, []],
    [["y", "m"], integers, { "2026,01": "2026/01" }, ["tombstones/2026/01"]],
    [["d:date"], {}, { "2019-11-09": "d=2019-11-09 00:00:00" }, []],
    [["e:float"], {}, { 10.01: "e=010.010" }, []],
  ])("with the keys %j and %j, find %j", async (keys, properties, expected, strays) => {
    const folders = [...Object.values(expected), ...strays];
    const { lake, table, entry } = await discovered(keys, properties, folders);
    expect(table.partitions()).toEqual(expected);
    expect(entry.strays ?? 0).toEqual(strays.length);
    table.drop();
    const again = lake.table({ keys, properties });
    for (const folder of folders) await lake.register(notification(`t/${folder}/f`));
    expect(again.partitions()).toEqual(expected);
  });

  test.each([
    [{ eventName: "PutObject" }, ["1"]],
    [{ eventName: "CopyObject" }, ["1"]],
    [{ eventName: "CompleteMultipartUpload" }, ["1"]],
    [{ eventName: "PutObject", errorCode: "AccessDenied" }, []],
    [{ eventName: "GetObject" }, []],
    [{ eventName: "DeleteObjects", requestParameters: null }, []],
  ])("CloudTrail's %j registers %j", async (call, values) => {
    const lake = await openDirectLake();
    const table = lake.table().put("dt=1/f");
    const detail = {
      eventSource: "s3.amazonaws.com",
      requestParameters: { bucketName: "b", key: "t/dt=1/f" },
      ...call,
    };
    await lake.register(bridged("", { "detail-type": "AWS API Call via CloudTrail", detail }));
    expect(table.values()).toEqual(values);
  });
});

describe.each([
  ["float", "010.010", "10.010", "10.01"],
  ["float", "0.123456789", "0.123456789", "0.123456789"],
  ["double", "inf", "inf", "inf"],
  ["date", "2019-11-09 00:00:00", "2019-11-09 00:00:00", "2019-11-09 00:00:00"],
  ["timestamp", "2019-11-09T07:00", "2019-11-09T07:00", "2019-11-09T07:00"],
])("a %s partition in the folder %s, stored earlier as %s,", (type, spelled, stored, identity) => {
  async function open() {
    const lake = await openCommand();
    return {
      lake,
      table: lake
        .table({ keys: [`k:${type}`] })
        .put(`k=${spelled}/f`)
        .add(stored, `k=${spelled}`),
    };
  }
  async function tryToAdd(lake) {
    await lake.register(notification(`t/k=${spelled}/f`));
    return (await lake.discover()).tables[0];
  }

  test("is not doubled", async () => {
    const { lake, table } = await open();
    expect(await tryToAdd(lake)).toEqual({ table: "db.t", outcome: "done", added: 0, dropped: 0 });
    expect(table.values()).toEqual([stored]);
  });

  test("stays expired under the record that it had, and can be restored", async () => {
    const { lake, table } = await open();
    const { s3 } = lake.sandbox;
    table.set({ [PERIOD]: "1d" });
    lake.sandbox.advance(2 * DAY);
    await lake.expire();
    table.set({ [PERIOD]: undefined });
    const [key] = s3.keys("state", "tk/records/");
    const record = { ...JSON.parse(s3.text("state", key)), identity: JSON.stringify([identity]) };
    s3.remove("state", key);
    s3.put(
      "state",
      key.replace(/[\da-f]{32}/, recordId(record.identity, `s3://b/t/k=${spelled}`)),
      encodeRecord(record),
    );

    expect(await tryToAdd(lake)).toMatchObject({ added: 0, stayedExpired: 1 });
    expect((await lake.tk(["explain", `s3://b/t/k=${spelled}/f`])).out).toContain("expired");
    expect(table.values()).toEqual([]);
    await lake.restore({ table: "db.t", partition: { k: spelled } });
    expect(table.values()).toEqual([stored]);
    expect(s3.keys("state", "tk/records/")).toEqual([]);
  });
});

describe("retention", () => {
  const purging = (period, more) => ({ [PERIOD]: period, "external.table.purge": "true", ...more });

  test("purges only the values of an enum", async () => {
    const projection = { [TEMPLATE]: "s3://b/t/${id}", "projection.id.type": "enum", "projection.id.values": "E1AAA" };
    const { lake, table } = await discovered(["id"], purging("1d", projection), ["E1AAA", "E2BBB"], PURGING);
    expect(table.values()).toEqual(["E1AAA", "E2BBB"]);
    lake.sandbox.advance(2 * DAY);
    await lake.expire();
    expect(table.keys()).toEqual(["E2BBB/f"]);
  });

  test.each([
    ["week", { "projection.week.interval.unit": "WEEKS" }, dayAgo(15), dayAgo(9)],
    ["dt", { "projection.dt.format": "dd-MM-yyyy" }, "13-02-2021", "30-11-2026"],
    ["day", { [FORMAT]: "epoch-millis" }, NOW - 90 * DAY, NOW - DAY],
    ["at:timestamp", {}, dayAgo(8), dayAgo(7)],
  ])("after 7d of %s with %j, purges %s and keeps %s", async (key, more, old, young) => {
    const [name] = key.split(":");
    const properties = purging("7d", { [TIMESTAMP]: `\${${name}}`, ...more });
    const { lake, table } = await discovered([key], properties, [`${name}=${old}`, `${name}=${young}`], PURGING);
    await lake.expire();
    expect(table.keys()).toEqual([`${name}=${young}/f`]);
    expect(table.values().length).toBe(1);
  });

  test.each([
    [["day"], "${day}", `day=${NOW - 90 * DAY}`, "epoch-millis"],
    [["year", "week"], "${year}-${week}", "year=2021/week=30", "YYYY-ww"],
    [["year", "week"], "${year}-${week}", "year=2021/week=07", "YYYY-ww"],
  ])(
    "of %j as %s leaves %s undated, until it has the format that the note suggests",
    async (keys, text, folder, format) => {
      const { lake, table } = await discovered(keys, { [PERIOD]: "30d", [TIMESTAMP]: text }, [folder]);
      const [entry] = (await lake.expire()).tables;
      expect(entry).toMatchObject({
        expired: 0,
        undated: 1,
        notes: [{ reason: saying(`Set ${FORMAT} to ${format}.`) }],
      });
      table.set({ [FORMAT]: format });
      expect((await lake.expire()).expired).toBe(1);
    },
  );
});

test("a Hudi table is synced by the command that its refusal gives, and nothing drops its partitions", async () => {
  const lake = await openCommand(PURGING);
  const properties = { "spark.sql.sources.provider": "hudi", [PERIOD]: "1d", "external.table.purge": "true" };
  const table = lake.table({ properties }).put(".hoodie/hoodie.properties", "dt=1/f").add("0", "dt=0");
  const { code, out } = await lake.tk("discover db.t");
  expect(code).toBe(1);
  expect(table.values()).toEqual(["0"]);
  const [, command] = /run: tablekeeper (.*)/.exec(out);
  for (const other of ["discover", "explain s3://b/t/dt=1/f"]) expect((await lake.tk(other)).out).toContain(command);
  expect((await lake.tk(command)).code).toBe(0);
  expect((await lake.tk("explain s3://b/t/dt=1/f")).out).toContain("is in the catalog");
  lake.sandbox.advance(2 * DAY);
  await lake.discover();
  await lake.expire();
  for (const mode of ["SYNC", "DROP"])
    await expect(lake.discover({ table: "db.t", mode, force: true })).rejects.toThrow("Hudi");
  expect(table.values()).toEqual(["0", "1"]);
  expect(table.keys().length).toBe(2);
});
