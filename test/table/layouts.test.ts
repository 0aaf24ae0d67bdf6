import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { endOfSpan } from "../../functions/table/value-time.js";
import { notification, viaSqs } from "../events/senders.js";
import { openDirectLake } from "../support/direct-lake.js";
import { DAY } from "../support/lake.js";
import { tableOf } from "./table-of.js";

const TEMPLATE = "storage.location.template";
const MARKER = "tablekeeper.discover.ready-marker";

const laidOut = (path, formats = {}) => ({
  ...(path && { [TEMPLATE]: path.includes("://") ? path : `s3://b/t/${path}` }),
  ...Object.fromEntries(Object.entries(formats).map(([key, format]) => [`projection.${key}.format`, format])),
});

/** Fills one table by events and its twin by the timer, and gives what both then hold and the timer's entry. */
async function bothWays(options, objects, bucket = "b") {
  const lake = await openDirectLake();
  for (const key of objects) lake.sandbox.s3.put(bucket, key);
  const notified = lake.table({ ...options, database: "notified" });
  await lake.register(viaSqs(objects.map((key) => notification(key, { bucket }))));
  const partitions = notified.partitions();
  notified.drop();
  const table = lake.table(options);
  const { tables } = await lake.discover();
  expect(table.partitions()).toEqual(partitions);
  return { lake, table, partitions, entry: tables[0] };
}

const inTable = (keys, properties, objects) =>
  bothWays(
    { keys, properties },
    objects.map((key) => `t/${key}`),
  );

describe("templates", () => {
  const YMD = ["year", "month", "day"];
  test.each([
    ["bare folders", YMD, laidOut("${year}/${month}/${day}"), { "2023,05,01": "2023/05/01" }],
    ["a last slash", YMD, laidOut("${year}/${month}/${day}/"), { "2023,05,01": "2023/05/01" }],
    ["keys in another order and case", YMD, laidOut("${DAY}/${year}/${month}"), { "2023,05,01": "01/2023/05" }],
    ["a fixed last folder", ["a"], laidOut("${a}/_data/v1"), { 1: "1/_data/v1" }],
    ["a key twice", ["a"], laidOut("${a}/of-${a}"), { 1: "1/of-1" }],
    ["a bare value with a percent sign", ["a"], laidOut("${a}"), { "10%3A00": "10%3A00" }],
    ["the default partition", ["a:int"], laidOut("${a}"), { __HIVE_DEFAULT_PARTITION__: "__HIVE_DEFAULT_PARTITION__" }],
    [
      "a value that holds the separator, before a date",
      ["region", "day"],
      laidOut("${region}-${day}", { day: "yyyy-MM-dd" }),
      { "us-east-1,2026-12-01": "us-east-1-2026-12-01" },
    ],
    [
      "dates with nothing between them",
      YMD,
      laidOut("${year}${month}${day}", { year: "yyyy", month: "MM", day: "dd" }),
      { "2026,12,01": "20261201" },
    ],
    [
      "text around a date that spans folders",
      ["day:date", "n:int"],
      laidOut("clicks${day}-${n}", { day: "yyyy/M/d" }),
      { "2026-01-05,7": "clicks2026/1/5-07" },
    ],
    ["quoted text in a format", ["m"], laidOut("${m}", { m: "'y='yyyy/'m='MM" }), { "y=2026/m=12": "y=2026/m=12" }],
    ["a format alone", ["dt:date"], laidOut("", { dt: "yyyy/MM/dd" }), { "2026-12-01": "dt=2026/12/01" }],
    ["projection turned on", ["a"], { ...laidOut("${a}"), "projection.enabled": "true" }, { 1: "1" }],
    ["projection turned off", ["a"], { ...laidOut("${a}"), "projection.enabled": "false" }, { 1: "1" }],
  ])("%s", async (_, keys, properties, expected) => {
    const objects = Object.values(expected).map((folder) => `${folder}/a`);
    expect((await inTable(keys, properties, objects)).partitions).toEqual(expected);
  });

  test("folders that do not fit the format are strays, and hidden ones are nothing", async () => {
    const strays = ["processing-failed/2026/12/01/07/x", "2026/02/30/07/x", "2026/12/01/7/x", "2026/12/01/x"];
    const { partitions, entry } = await inTable(["datehour"], laidOut("${datehour}/", { datehour: "yyyy/MM/dd/HH" }), [
      ...["2026/12/01/07/x", "_temporary/0/x", "2026/12/.staging/x"],
      ...strays,
    ]);
    expect(partitions).toEqual({ "2026/12/01/07": "2026/12/01/07" });
    expect(entry.strays).toBe(strays.length);
    expect(entry.notes).toContainEqual({
      kind: "strays",
      location: "s3://b/t/processing-failed/",
      code: "strayFormat",
      reason: expect.stringContaining("projection.datehour.format"),
    });
  });

  test("a fixed folder does not match one that only starts like it", async () => {
    const properties = laidOut("${account}/CloudTrail/${region}/${day}", { day: "yyyy/MM/dd" });
    const objects = ["1/CloudTrail/eu/2026/12/01/a", "1/CloudTrail-Digest/eu/2026/12/01/a"];
    const { partitions } = await inTable(["account", "region", "day"], properties, objects);
    expect(partitions).toEqual({ "1,eu,2026/12/01": "1/CloudTrail/eu/2026/12/01" });
  });

  test("a key that is given two values is a stray", async () => {
    const { partitions, entry } = await inTable(["a"], laidOut("${a}/of-${a}"), ["1/of-2/f"]);
    expect(partitions).toEqual({});
    expect(entry.strays).toBe(1);
  });

  test.each([
    [laidOut("${account_id}/${a}/${b}"), '"${account_id}" is not a partition key'],
    [laidOut("${a}"), "lacks ${b}"],
    [laidOut("{a}/{b}"), "lacks ${a}"],
    [laidOut("${a}/${b"), "not closed"],
    [laidOut("${a}${b}"), "Nothing shows where ${a} ends"],
    [laidOut("${a}//${b}"), "two slashes in a row"],
    [laidOut("/${a}/${b}"), "two slashes in a row"],
    [laidOut("s3://lake-${a}/${b}"), "Set projection.a.type to enum"],
    [laidOut("hdfs://t/${a}/${b}"), "must start with s3://bucket/"],
    [laidOut("${a}/${b}", { b: "YYYY/MM/dd" }), "projection.b.format: "],
    [{ ...laidOut("${a}/${b}"), [TEMPLATE.toUpperCase()]: "s3://b/t/${b}/${a}" }, "is set twice"],
  ])("%j is an error that names the cause, and nothing is dropped", async (properties, cause) => {
    const lake = await openDirectLake();
    const table = lake.table({ keys: ["a", "b"] });
    await lake.discover();
    table.put("1/2/f").add(["0", "0"], "a=0/b=0").set(properties);
    await expect(lake.register(notification("t/1/2/f"))).rejects.toThrow(cause);
    const { tables } = await lake.discover();
    expect(tables).toMatchObject([{ outcome: "failed", reason: expect.stringContaining(cause) }]);
    expect(table.values()).toEqual(["0,0"]);
  });

  test("a format that cannot be read and has no slashes is ignored, with a warning", async () => {
    const { partitions, entry } = await inTable(["m"], laidOut("${m}", { m: "%Y-%b" }), ["2026-Dec/f"]);
    expect(partitions).toEqual({ "2026-Dec": "2026-Dec" });
    expect(entry.warnings).toEqual([expect.stringContaining("projection.m.format is ignored")]);
  });

  test("a table with no template whose folders are all strays is pointed to the recipes", async () => {
    const { entry } = await inTable(["dt"], {}, ["2026/12/01/f"]);
    expect(entry.warnings).toEqual([expect.stringContaining("docs/reference/layouts.md")]);
    expect((await inTable(["dt"], {}, ["2026/12/01/f", "dt=1/f"])).entry.warnings).toBeUndefined();
  });

  test("partition narrows a run by a value that spans folders", async () => {
    const lake = await openDirectLake();
    const table = lake.table({ keys: ["day:date"], properties: laidOut("${day}", { day: "yyyy/MM/dd" }) });
    table.put("2026/12/01/f", "2026/12/02/f");
    await lake.discover({ table: "db.t", partition: { day: "2026-12-02" } });
    expect(table.values()).toEqual(["2026-12-02"]);
  });

  test("a changed template drops and moves nothing on the timer", async () => {
    const { lake, table, partitions } = await inTable(["a"], laidOut("v1/${a}"), ["v1/1/f", "v1/2/f"]);
    table.set(laidOut("v2/${a}")).remove("v1/1/f", "v1/2/f").put("v2/1/f", "v2/3/f");
    await lake.discover();
    expect(table.partitions()).toEqual({ ...partitions, 3: "v2/3" });
  });
});

describe("the template's fixed start", () => {
  const PURGING = { "partition.retention.period": "1d", "external.table.purge": "true" };

  test("is the root for adds, drops, events and purges, wherever the location is", async () => {
    const properties = { ...laidOut("s3a://b/data/day-${dt}"), ...PURGING };
    const { lake, table, partitions } = await bothWays({ properties }, ["data/day-1/f", "data/day-2/f", "t/day-3/f"]);
    expect(partitions).toEqual({ 1: "s3://b/data/day-1", 2: "s3://b/data/day-2" });
    lake.sandbox.s3.remove("b", "data/day-2/f");
    await lake.discover();
    expect(table.values()).toEqual(["1"]);
    lake.sandbox.advance(2 * DAY);
    await lake.expire({}, { settings: { PURGE_LOCATIONS: "s3://b/", PURGE_DELAY: "0" } });
    expect(lake.sandbox.s3.keys("b")).toEqual(["t/day-3/f"]);
  });

  test.each([
    ["its template's root", { location: "s3://b/elsewhere", properties: laidOut("dt=1/${dt}") }],
    ["the root of its broken template", { location: "s3://b/elsewhere", properties: laidOut("dt=1/${nothing}") }],
    ["its own location", { location: "s3://b/t/dt=1/inner", properties: laidOut("s3://b/elsewhere/${dt}") }],
  ])("a table with a template has %s protected from another's purge", async (_, other) => {
    const lake = await openDirectLake({ PURGE_LOCATIONS: "s3://b/", PURGE_DELAY: "0" });
    const table = lake.table({ properties: PURGING }).put("dt=1/f", "dt=2/f").add("1", "dt=1").add("2", "dt=2");
    lake.table({ name: "other", ...other });
    lake.sandbox.advance(2 * DAY);
    await lake.expire();
    expect(table.values()).toEqual([]);
    expect(table.keys()).toEqual(["dt=1/f"]);
  });
});

describe("the ready marker", () => {
  test("holds a partition back, on timer and event alike, until that very file is in it", async () => {
    const objects = ["dt=1/f", "dt=1/_SUCCESS", "dt=2/f", "dt=3/_SUCCESS.crc", "dt=4/sub/_SUCCESS", "_SUCCESS"];
    const { lake, table, partitions, entry } = await inTable(["dt"], { [MARKER]: "_SUCCESS" }, objects);
    expect(partitions).toEqual({ 1: "dt=1" });
    expect(entry.notReady).toBe(3);
    table.put("dt=2/_SUCCESS", "dt=3/_SUCCESS");
    await lake.register(notification("t/dt=2/_SUCCESS"));
    expect(table.values()).toEqual(["1", "2"]);
    await lake.discover();
    expect(table.values()).toEqual(["1", "2", "3"]);
  });

  test("does not send an early event round again, and a late one for a removed marker adds nothing", async () => {
    const lake = await openDirectLake();
    const table = lake.table({ properties: { [MARKER]: "_SUCCESS" } }).put("dt=1/f");
    const report = await lake.register(viaSqs(notification("t/dt=1/f"), notification("t/dt=1/_SUCCESS")));
    expect(report.notReady).toBe(1);
    expect(report.batchItemFailures).toEqual([]);
    expect(table.values()).toEqual([]);
  });

  test("causes no drop by its absence", async () => {
    const { lake, table } = await inTable(["dt"], { [MARKER]: "_SUCCESS" }, ["dt=1/f", "dt=1/_SUCCESS"]);
    table.remove("dt=1/_SUCCESS");
    await lake.discover({ table: "db.t", force: true });
    expect(table.values()).toEqual(["1"]);
  });

  test("holds back the return of an expired partition too", async () => {
    const { lake, table } = await inTable(["dt"], { "partition.retention.period": "1d" }, ["dt=1/f"]);
    lake.sandbox.advance(2 * DAY);
    await lake.expire();
    table.set({ [MARKER]: "_SUCCESS" }).put("dt=1/new");
    await lake.register(notification("t/dt=1/new"));
    expect(table.values()).toEqual([]);
    table.put("dt=1/_SUCCESS");
    await lake.register(notification("t/dt=1/_SUCCESS"));
    expect(table.values()).toEqual(["1"]);
  });

  test("that is no file name holds everything back, and says so", async () => {
    const { partitions, entry } = await inTable(["dt"], { [MARKER]: "*.done" }, ["dt=1/a.done"]);
    expect(partitions).toEqual({});
    expect(entry.notes[0].reason).toContain("is not a file name");
  });
});

describe("docs/reference/layouts.md", () => {
  const page = readFileSync(new URL("../../docs/reference/layouts.md", import.meta.url), "utf8");
  const section = (title) => page.split(/^## /m).find((text) => text.startsWith(`${title}\n`));
  const code = (cell) => [...cell.matchAll(/`([^`]*)`/g)].map(([, text]) => text);
  /** The rows of a table, each cell as the pieces of code in it. */
  const rows = (text) => text.match(/^\| `.*/gm).map((row) => row.split("|").slice(1, -1).map(code));

  test.each(rows(section("Templates")))("the template %s reads %s as %s", async ([path], [folder], values) => {
    const keys = [...path.matchAll(/\$\{(\w+)\}/g)].map(([, key]) => key);
    const { table } = await inTable(keys, laidOut(path), [`${folder}f`]);
    expect(table.values()).toEqual([values.join()]);
  });

  test.each(rows(section("Formats")))("a %s key under %s reads %s as %s", async ([type], [k], [folder], values) => {
    const { table } = await inTable([`k:${type}`], laidOut("${k}", { k }), [`${folder}f`]);
    expect(table.values()).toEqual(values);
  });

  test.each(rows(section("What time a value stands for")))(
    "%s with %s dates %s from %s",
    ([timestamp], [property], values, [end]) => {
      const keys = [...timestamp.matchAll(/\$\{(\w+)\}/g)].map(([, key]) => key);
      const stated = { "tablekeeper.retention.timestamp": timestamp, ...Object.fromEntries([property.split("=")]) };
      const { retention } = tableOf(keys, { "partition.retention.period": "1d", ...stated }).properties;
      expect(endOfSpan(retention.timestamp, values)).toBe(Date.parse(`${end}Z`));
    },
  );

  const recipes = section("Recipes").split(/^### /m).slice(1);
  test("has a recipe for each service", () => {
    const services = [
      "Firehose",
      "one account",
      "an organisation",
      "Load Balancer",
      "flow logs",
      "WAF",
      "Cost reports",
    ];
    expect(services.filter((name) => !recipes.some((text) => text.split("\n")[0].includes(name)))).toEqual([]);
  });

  test.each(recipes.map((text) => [text.split("\n")[0], text]))(
    "the recipe for %s finds its partitions, and dates them",
    async (_, text) => {
      const [, columns, location, bucket] = /PARTITIONED BY \((.*)\)\nLOCATION '(s3:\/\/([^/]+).*)'/.exec(text);
      const keys = columns.split(", ").map((column) => column.replace(" ", ":"));
      const stated = Object.fromEntries([...text.matchAll(/^ {2}'(.*)' = '(.*)'/gm)].map((match) => match.slice(1)));
      const properties = { "discover.partitions": undefined, ...stated };
      const examples = rows(text);
      const objects = examples.map(([[key]]) => key);
      const { lake, table, partitions, entry } = await bothWays({ keys, location, properties }, objects, bucket);

      const folderOf = (key) => `s3://${bucket}/${key}`.slice(location.length).replace(/\/[^/]*$/, "");
      const expected = examples.flatMap(([[key], values]) => (values.length ? [[values.join(), folderOf(key)]] : []));
      expect(partitions).toEqual(Object.fromEntries(expected));
      expect(entry).toMatchObject({ outcome: "done", added: expected.length });
      expect(entry.warnings).toBeUndefined();

      table.set({ "partition.retention.period": "30d" });
      lake.sandbox.advance(365 * DAY);
      expect((await lake.expire()).expired).toBe(expected.length);
    },
  );
});
