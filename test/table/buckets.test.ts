/** Templates with a placeholder in the bucket's name. */
import { describe, expect, test } from "vitest";
import { Prefix } from "../../functions/core/prefix.js";
import { locationsOf } from "../../functions/table/locations.js";
import { openCommand } from "../cli/command.js";
import { notification, viaSqs } from "../events/senders.js";
import { DAY } from "../support/lake.js";
import { projected } from "./table-of.js";

const TEMPLATE = "storage.location.template";
const [OLD, NEW] = ["2026-01-01", "2026-12-01"];
const REGIONS = { "r.type": "enum", "r.values": "us,eu,unmade" };
const RETAINED = {
  "partition.retention.period": "5d",
  "tablekeeper.retention.timestamp": "${dt}",
  "external.table.purge": "true",
};

async function open(template, parts, objects, { settings = {}, properties = {}, ...options } = {}) {
  const lake = await openCommand(settings);
  const { s3 } = lake.sandbox;
  const buckets = new Set(objects.map((path) => path.split("/")[0]));
  for (const bucket of buckets) s3.createBucket(bucket);
  for (const path of objects) s3.put(...path.split(/\/(.*)/, 2));
  const all = { [TEMPLATE]: template, ...projected(parts), ...properties };
  const table = lake.table({ keys: ["r", "dt"], properties: all, ...options });
  const left = () => [...buckets].flatMap((bucket) => s3.keys(bucket, "").map((key) => `${bucket}/${key}`));
  return { lake, table, left };
}

const logs = (objects, options) => open("s3://logs-${r}/x/${dt}", REGIONS, objects, options);

test.each([
  ["s3://logs-${r}/x/${dt}", REGIONS, { "eu,1": "logs-eu/x/1", "us,1": "logs-us/x/1" }, ["logs-eu/y/2", "logs-ap/x/3"]],
  ["s3://logs-${r}/${r}/${dt}/", REGIONS, { "eu,1": "logs-eu/eu/1" }, ["logs-eu/us/2"]],
  [
    "s3://${r}/${dt}",
    { "r.type": "enum", "r.values": "one/a/b,two" },
    { "one/a/b,1": "one/a/b/1", "two,2": "two/2" },
    ["one/a/3"],
  ],
  [
    "s3://n${r}/dt=${dt}",
    { "r.type": "integer", "r.range": "8,10", "r.digits": "2", "r.interval": "2" },
    { "08,1": "n08/dt=1", "10,1": "n10/dt=1" },
    ["n09/dt=1"],
  ],
  ["s3://${r}-${dt}/", { ...REGIONS, "dt.type": "enum", "dt.values": "a,b" }, { "eu,a": "eu-a", "us,b": "us-b" }, []],
])("%s is discovered by timer and by event", async (template, parts, expected, others) => {
  const objects = [...Object.values(expected), ...others].map((folder) => `${folder}/f`);
  const locations = Object.fromEntries(Object.entries(expected).map(([values, at]) => [values, `s3://${at}`]));
  const timed = await open(template, parts, objects);
  const { tables } = await timed.lake.discover();
  expect(timed.table.partitions()).toEqual(locations);
  expect(tables[0].strays).toBeUndefined();
  expect(tables[0].warnings).toBeUndefined();
  expect(await timed.lake.discover()).toMatchObject({ added: 0, dropped: 0 });

  const told = await open(template, parts, objects);
  const events = objects.map((path) => notification(path.replace(/.*?\//, ""), { bucket: path.split("/")[0] }));
  expect((await told.lake.register(viaSqs(events))).tables).toHaveLength(1);
  expect(told.table.partitions()).toEqual(locations);
});

test.each([
  ["eu,", "done", "s3://logs-/x/"],
  ["eu;us", "failed", "s3://logs-eu;us/x/"],
])("the values %j, which name no bucket, leave the table %s and say so", async (values, outcome, root) => {
  const { lake } = await open("s3://logs-${r}/x/${dt}", { ...REGIONS, "r.values": values }, ["logs-eu/x/1/f"]);
  const [entry] = (await lake.discover()).tables;
  expect(entry.outcome).toEqual(outcome);
  expect(entry.reason ?? entry.warnings[0]).toContain(root);
});

describe("a table over several buckets", () => {
  test("lists no other bucket than a filter names", async () => {
    const { lake, table } = await logs(["logs-eu/x/1/f", "logs-us/x/1/f"]);
    lake.deny("ListObjectsV2", (input) => JSON.stringify(input).includes("logs-us"));
    await lake.discover({ table: "db.t", partition: { r: "eu" }, require: true });
    expect(table.values()).toEqual(["eu,1"]);
  });

  test("drops nothing while one bucket cannot be listed", async () => {
    const { lake, table } = await logs(["logs-eu/x/1/f", "logs-eu/x/2/f", "logs-us/x/1/f"]);
    await lake.discover();
    lake.deny("ListObjectsV2", (input) => JSON.stringify(input).includes("logs-us"));
    expect((await lake.discover()).tables).toMatchObject([
      { outcome: "failed", reason: expect.stringContaining("logs-us") },
    ]);
    expect(table.values()).toHaveLength(3);
  });

  test("is purged only where that is allowed, and what was kept can be restored", async () => {
    const objects = ["eu", "us"].flatMap((r) => [OLD, NEW].map((dt) => `logs-${r}/x/${dt}/f`));
    const settings = { PURGE_LOCATIONS: "s3://logs-eu/x/,s3://logs-unmade/x/", PURGE_DELAY: "0" };
    const { lake, table, left } = await logs(objects, { settings, properties: RETAINED });
    await lake.discover();
    expect(await lake.expire()).toMatchObject({ expired: 2, purged: 1, kept: 1 });
    await lake.discover();
    expect(table.values()).toEqual([`eu,${NEW}`, `us,${NEW}`]);
    expect(left()).toEqual(objects.slice(1));
    const { findings } = (await lake.json("verify db.t")).tables[0];
    expect(findings).toMatchObject([{ code: "keptData", remedy: expect.stringContaining("Add s3://logs-us/x/ to") }]);
    expect(await lake.restore({ table: "db.t", partition: { r: "us", dt: OLD } })).toMatchObject({ restored: 1 });
  });

  test("is the same to explain, doctor and audit", async () => {
    const { lake, table } = await logs(["logs-eu/x/1/f", "logs-us/x/2/f", "logs-us/x/loose"]);
    table.add(["eu", "1"], "s3://logs-eu/x/1").add(["us", "0"], "s3://logs-us/x/0");
    const standings = ["eu/x/1/f", "us/x/2/f", "us/x/loose", "us/y/f"].map(async (path) =>
      (await lake.json(`explain s3://logs-${path}`)).tables.map(({ standing }) => standing),
    );
    expect(await Promise.all(standings)).toEqual([["registered"], ["unregistered"], ["stray"], []]);
    const { findings } = await lake.json("doctor db.t --dry-run");
    expect(findings.filter(({ check }) => check === "table")).toMatchObject([
      { verdict: "warn", detail: expect.stringMatching(/^s3:\/\/logs-us\/x\/loose: This file is in no partition/) },
    ]);
    expect(findings.filter(({ verdict }) => verdict === "fail")).toEqual([]);
    const [audit] = (await lake.json("audit db.t")).tables;
    expect(audit).toMatchObject({ location: "s3://logs-${r}/x/", complete: true, unregistered: 1, empty: 1 });
    expect(await lake.discover()).toMatchObject({ added: 1, dropped: 1, strays: 1 });
  });

  test("has its abandoned staging directories cleared in each", async () => {
    const objects = ["logs-eu/x/1/_temporary/f", "logs-eu/y/_temporary/f", "logs-us/x/_temporary/f"];
    const { lake, left } = await logs(objects, { settings: { STAGING_LOCATIONS: "s3://logs-eu/,s3://logs-us/" } });
    lake.sandbox.advance(30 * DAY);
    expect((await lake.clean()).removed).toBe(2);
    expect(left()).toEqual([objects[1]]);
  });
});

describe("where nothing lists the buckets,", () => {
  test.each([
    ["s3://logs-eu/x", ["eu,1"]],
    ["s3://logs-eu/other", []],
    ["s3://b/t", []],
  ])("a table at %s has %j, and all once the advice is followed", async (location, values) => {
    const objects = ["logs-eu/x/1/f", "logs-us/x/1/f"];
    const { lake, table } = await open("s3://logs-${r}/x/${dt}", { "r.type": "injected" }, objects, { location });
    const [entry] = (await lake.discover()).tables;
    expect(entry.outcome).toEqual(values.length > 0 ? "done" : "skipped");
    expect(table.values()).toEqual(values);
    expect(entry.reason ?? entry.warnings[0]).toContain("Set projection.r.type to enum");
    expect((await lake.tk("doctor db.t --dry-run")).out).toContain("Nothing lists the buckets");
    expect((await lake.json("verify db.t --older-than 1d")).tables[0].findings).toMatchObject([
      { code: "bucketsUnknown" },
    ]);
    table.set(projected(REGIONS));
    expect((await lake.discover()).tables[0].warnings).toBeUndefined();
    expect(table.values()).toEqual(["eu,1", "us,1"]);
  });

  test.each([
    ["s3://logs-${r}/x/${dt}", { "r.type": "date" }, ["s3://logs-eu/x/"]],
    ["s3://${r}-eu/x/${dt}", { "r.type": "injected" }, ["s3://logs-eu/x/"]],
    ["s3://logs-${r}/x/${dt}", { "r.type": "injected" }, ["s3://logs-eu/x/", "s3://logs-eu/"]],
    ["s3://${r}/x/", { "r.type": "integer", "r.range": "0,99999" }, ["s3://logs-eu/x/", "s3://b/x/"]],
    ["s3://${unfilled}/${r}", {}, []],
  ])("%s with %j keeps %j in use", (template, parts, uris) => {
    const definition = { PartitionKeys: [{ Name: "r" }], Parameters: { [TEMPLATE]: template, ...projected(parts) } };
    const around = ["s3://logs-eu/y", "s3://b"].map(Prefix.parse);
    expect(locationsOf(definition, around).map(({ uri }) => uri)).toEqual(uris);
  });
});

test.each(["us", "unmade", "unlisted"])("a run for the region %s, which has no data, blames no template", async (r) => {
  const { lake } = await logs(["logs-eu/x/1/f", "logs-us/y"]);
  const failure = await lake.discover({ table: "db.t", partition: { r }, require: true }).catch((error) => error);
  expect(failure.message).toContain("that the data has been written");
  expect(failure.report.tables[0].warnings).toEqual([expect.stringContaining("No directory matches")]);
});
