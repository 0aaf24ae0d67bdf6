import { describe, expect, test } from "vitest";
import { DAY, HOUR, NOW, pad, times } from "../support/lake.js";
import { codesOf, NOT_OPTED_IN, openAudit, PERIOD, PURGE, TIMESTAMP } from "./lake.js";

const DELETING = { PURGE_LOCATIONS: "s3://b/", PURGE_DELAY: "0" };
const adopt = async (lake, flags = "") => (await lake.json(`adopt db.t --yes ${flags}`.trim())).tables[0];

test.each([
  ["birth_year", "1991 1999 2004"],
  ["model_year", "2019 2024 2026 2027"],
  ["date_of_birth", "1991-05-02 2001-01-09 2026-11-30"],
])("%s is no clock, whether adopted at once or in two steps", async (key, values) => {
  const lake = await openAudit(DELETING);
  const files = values.split(" ").map((value) => `${key}=${value}/f`);
  const table = lake.table({ keys: [key], properties: NOT_OPTED_IN }).put(files);
  expect(codesOf(await lake.audited({ period: "90d" }))).toContain("datesAreNoAge");
  for (const flags of ["--retain 90d --purge", "", "--retain 90d --purge"]) {
    expect(await adopt(lake, flags)).toMatchObject({
      firstRun: { expire: 0, purges: false },
      warnings: [expect.stringMatching(/not given.*things that the rows describe.*ALTER TABLE/)],
    });
  }
  expect(lake.definitionOf().Parameters).toEqual({ "discover.partitions": "true" });
  await lake.discover();
  await lake.expire();
  expect(table.keys()).toEqual(files);
  expect(table.values().length).toEqual(files.length);
});

test("a table's own period gets no doubtful clock either", async () => {
  const lake = await openAudit(DELETING);
  lake.table({ keys: ["birth_year"], properties: { [PERIOD]: "90d" } }).put("birth_year=1999/f");
  expect(await adopt(lake, "--purge")).toMatchObject({ outcome: "unchanged" });
  expect(codesOf(await lake.audited())).toEqual(["unregistered", "datesAreNoAge"]);
});

test("a table that was copied, so that its files are younger than their dates, gets its timestamp", async () => {
  const lake = await openAudit();
  lake.table().put("dt=2026-01-01/f", "dt=2026-01-02/f");
  expect(await adopt(lake, "--retain 90d")).toMatchObject({
    properties: { [TIMESTAMP]: "${dt}", [PERIOD]: "90d" },
    firstRun: { expire: 2 },
  });
});

test.each(["week", "half", "month"])("a year alone is said to be coarser than folders by %s", async (key) => {
  const lake = await openAudit();
  lake.table({ keys: ["year", key] }).put(`year=2026/${key}=x1/f`, `year=2026/${key}=x2/f`);
  expect(await adopt(lake, "--retain 90d")).toMatchObject({
    properties: { [TIMESTAMP]: "${year}" },
    warnings: [expect.stringMatching(new RegExp(`timestamp leaves out ${key}.*365 days`))],
  });
  expect(codesOf(await lake.audited())).toContain("coarseTimestamp");
});

test("--retain says so when age would count from creation", async () => {
  const lake = await openAudit();
  lake.table({ keys: ["partition_0", "partition_1", "partition_2"] }).put("2026/08/08/f");
  const audited = await lake.audited({ period: "90d" });
  expect(audited.suggested).toEqual({});
  expect(codesOf(audited)).toEqual(["unregistered", "agesByCreation"]);
});

test("a table whose period is withheld is not said to lose data", async () => {
  const lake = await openAudit(DELETING);
  lake.table({ properties: { [PURGE]: "true" } }).put("dt=2026-11-30/f");
  const { out } = await lake.tk("adopt db.t --retain 90d --dry-run");
  expect(out).toContain(`not given ${PERIOD}`);
  expect(out).not.toContain("DELETED");
});

test.each([
  ["month", "2026-10-01 2026-11-01", undefined],
  ["dt", "2026-10-01 2026-11-01", "MONTHS"],
  ["dt", "2026-11-02 2026-11-09 2026-11-16", "WEEKS"],
])("%s with %s is adopted so that the last one lasts its whole span", async (key, values, unit) => {
  const lake = await openAudit(DELETING);
  const files = values.split(" ").map((value) => `${key}=${value}/f`);
  const table = lake.table({ keys: [key], properties: NOT_OPTED_IN }).put(files);
  if (unit) {
    expect(await adopt(lake, "--retain 10d --purge")).toMatchObject({
      firstRun: { expire: 0, purges: false },
      warnings: [expect.stringContaining(`projection.dt.interval.unit to ${unit}`)],
    });
    table.set({ "projection.dt.interval.unit": unit });
  }
  await adopt(lake, "--retain 10d --purge");
  await lake.discover();
  await lake.expire();
  expect(table.keys()).toEqual(files.slice(-1));
});

test.each([
  ["quarters by their first months", "period=2026-01 period=2026-04 period=2026-07 period=2026-10"],
  ["quarters by number", "period=2025-3 period=2025-4 period=2026-1 period=2026-2"],
  ["months on the first day", "year=2026/month=10/day=01 year=2026/month=11/day=01"],
  ["months, of which the first began late", "dt=2026-08-17 dt=2026-09-01 dt=2026-10-01 dt=2026-11-01"],
  ["a fiscal year", "fiscal_year=2026/fiscal_month=07 fiscal_year=2026/fiscal_month=08"],
])("adopt gives no period to %s", async (_, text) => {
  const lake = await openAudit(DELETING);
  const folders = text.split(" ");
  const keys = folders[0].split("/").map((name) => name.split("=")[0]);
  lake.table({ keys, properties: NOT_OPTED_IN }).put(folders.map((folder) => `${folder}/f`));
  expect((await adopt(lake, "--retain 14d --purge")).warnings).toEqual([expect.stringContaining("not given")]);
  expect(lake.definitionOf().Parameters).toEqual({ "discover.partitions": "true" });
});

describe("adopt --retain 90d --purge", () => {
  const PURGING = "--retain 90d --purge";
  const adoptFolders = async (key, values, properties = {}) => {
    const lake = await openAudit(DELETING);
    const table = lake.table({ keys: [key], properties: { ...NOT_OPTED_IN, ...properties } });
    table.put(values.map((value) => `${key}=${value}/f`));
    return { lake, table, entry: await adopt(lake, PURGING) };
  };

  test("sets no timestamp where several readings fit, and lists them", async () => {
    const { entry } = await adoptFolders(
      "dt",
      times(10, (at) => `${pad(at + 1)}-12-26`),
    );
    expect(entry.properties).toEqual({ "discover.partitions": "true" });
    expect(entry.warnings).toEqual([expect.stringMatching(/not given.*yy-MM-dd.*dd-MM-yy/)]);
  });

  test.each([{}, { [TIMESTAMP]: "${api_version}" }])(
    "gives no period where the files' times disagree, with %j",
    async (own) => {
      const { entry } = await adoptFolders("api_version", ["2023-10-16"], own);
      expect(entry.properties).toEqual({ "discover.partitions": "true" });
      expect(entry.warnings).toEqual([expect.stringMatching(/not given.*files' times do not agree/)]);
    },
  );

  test("takes any key whose files were written at the times that it names", async () => {
    const { entry } = await adoptFolders("sold_on", ["2026-11-30", "2026-12-01"]);
    expect(entry.properties).toMatchObject({ [TIMESTAMP]: "${sold_on}", [PERIOD]: "90d", [PURGE]: "true" });
  });

  test("doubts a key that names a time of arrival, if a feed has written its folders at other times than they name", async () => {
    const lake = await openAudit(DELETING);
    const table = lake.table({ properties: NOT_OPTED_IN });
    lake.sandbox.advance(-270 * DAY);
    for (const quarter of [1, 2, 3, 4]) {
      table.put(`dt=2026-${quarter}/f`);
      if (quarter < 4) lake.sandbox.advance(90 * DAY);
    }
    expect((await adopt(lake, PURGING)).properties).toEqual({ "discover.partitions": "true" });
  });

  const dayAgo = (days) => new Date(NOW - days * DAY).toISOString().slice(0, 10);
  test.each([
    ["a feed that lags, in two regions", "dt", 60, times(25, (at) => ["a", "b"].map((g) => [g, at + 45, at])).flat()],
    [
      "a month's rollup that has yet to expire",
      "report_date",
      30,
      [...times(28, (at) => ["day", at, at]), ["month", 29, 0]],
    ],
    [
      "a feed a year behind, after a copy",
      "dt",
      30,
      [...times(60, (at) => ["a", 400 + at, 25]), ...times(20, (at) => ["a", 365 + at, at])],
    ],
    ["a year's rollup among days", "period_start", 90, [...times(100, (at) => ["day", at, at]), ["year", 300, 0]]],
    [
      "weeks that begin on another day in each region",
      "report_date",
      14,
      times(4, (at) => [
        ["eu", 7 * at + 7, 7 * at + 1],
        ["us", 7 * at + 8, 7 * at + 2],
      ]).flat(),
    ],
  ])("doubts %s", async (_, key, days, folders) => {
    const lake = await openAudit(DELETING);
    const table = lake.table({ keys: ["g", key], properties: NOT_OPTED_IN });
    for (const [group, namedAgo, writtenAgo] of folders) {
      lake.sandbox.advance(-writtenAgo * DAY);
      table.put(`g=${group}/${key}=${dayAgo(namedAgo)}/f`);
      lake.sandbox.advance(writtenAgo * DAY);
    }
    expect((await adopt(lake, `--retain ${days}d --purge`)).properties).toEqual({ "discover.partitions": "true" });
  });

  test("gives no purge to a table whose dates are too few for a timestamp, though it is named alone", async () => {
    const { entry } = await adoptFolders("dt", ["latest", ...times(7, dayAgo)]);
    expect(entry.properties[PURGE]).toBeUndefined();
    expect(entry.warnings).toContainEqual(expect.stringContaining("Some of its values are dates"));
  });

  test("doubts a table with a placeholder among its dates, and names it", async () => {
    const { entry } = await adoptFolders("dt", ["1900-01-01", ...times(20, (at) => `2026-11-${pad(at + 10)}`)]);
    expect(entry.warnings).toEqual([expect.stringMatching(/not given.*dt=1900-01-01/)]);
  });

  test("checks the span of a timestamp that the table already has", async () => {
    const { entry } = await adoptFolders("dt", ["2026-10-01", "2026-11-01"], { [TIMESTAMP]: "${dt}" });
    expect(entry.warnings).toEqual([expect.stringMatching(/not given.*whole months apart/)]);
  });

  const MIDNIGHTS = times(11, (at) => `2026-12-${pad(at + 1)}-00`);

  test("takes a span from the steps between the values", async () => {
    const { lake, table, entry } = await adoptFolders("dt", MIDNIGHTS);
    expect(entry.properties).toMatchObject({ "projection.dt.interval": "1", "projection.dt.interval.unit": "DAYS" });
    await lake.discover();
    lake.sandbox.advance(90 * DAY + 11 * HOUR);
    expect(await lake.expire()).toMatchObject({ expired: 0 });
    lake.sandbox.advance(2 * HOUR);
    await lake.expire();
    expect(table.values()).toEqual(MIDNIGHTS.slice(1));
  });

  test("doubts such steps on a projected table, whose intervals are Athena's too", async () => {
    const { entry } = await adoptFolders("dt", MIDNIGHTS, { "projection.enabled": "true" });
    expect(entry.properties).toEqual({ "discover.partitions": "true" });
  });

  test("gives a table with no dates no purge unless it is named alone, and says that all would expire", async () => {
    const lake = await openAudit(DELETING);
    const table = lake.table({ keys: ["country"], properties: NOT_OPTED_IN });
    for (const country of ["de", "fr", "us"]) table.put(`country=${country}/f`).add(country, `country=${country}`);
    lake.sandbox.advance(100 * DAY);
    const { out } = await lake.tk(`adopt db.* ${PURGING} --dry-run`);
    expect(out).toMatch(
      /expire 3 of 3\. Their data is kept\.\n.*warning: The table is not given external.table.purge=true/,
    );
    expect((await lake.tk(`adopt db.t ${PURGING} --dry-run`)).out).toContain(
      "expire 3 of 3. Data that expires is DELETED",
    );
  });
});
