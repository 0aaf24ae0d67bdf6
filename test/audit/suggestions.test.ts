import { expect, test } from "vitest";
import { codesOf, FORMAT, openAudit, TEMPLATE, TIMESTAMP } from "./lake.js";

async function lakeWith(keys, folders) {
  const lake = await openAudit();
  const table = lake.table({ keys: keys.split(" ") }).put(folders.split(" ").map((folder) => `${folder}/f`));
  return { lake, table };
}

test.each([
  ["dt", "2026-11-01 2026-11-02", "${dt}/", "2026-11-01"],
  ["year month day", "2026/11/01 2026/11/02", "${year}/${month}/${day}/", "2026,11,01"],
  ["year:int month:int day:int", "2026-11-01 2026-11-02", "${year}-${month}-${day}/", "2026,11,1"],
  ["region tenant", "eu/acme us/zeta", "${region}/${tenant}/", "eu,acme"],
  ["dt region", "eu/2026-11-01 us/2026-11-01", "${region}/${dt}/", "2026-11-01,eu"],
  ["shop:int name", "anna/7 bo/8", "${name}/${shop}/", "7,anna"],
  ["dt", "v1/date=2026-11-01 v1/date=2026-11-02", "v1/date=${dt}/", "2026-11-01"],
  ["dt", "export_20261101 export_20261102", "export_${dt}/", "20261101"],
  ["dt", "2026/11/01 2026/11/02", "${dt}/", "2026/11/01"],
  ["day:date hour:int", "2026/11/01/05 2026/11/02/23", "${day}/${hour}/", "2026-11-01,5"],
  ["datehour", "2026/11/01/05 2026/11/02/23", "${datehour}/", "2026/11/01/05"],
])("keys %s in %s get a template under which discovery adds them", async (keys, folders, template, first) => {
  const { lake, table } = await lakeWith(keys, folders);
  const audited = await lake.audited();
  expect(audited.suggested[TEMPLATE]).toBe(`s3://b/t/${template}`);
  expect(audited.findings[0]).toMatchObject({
    code: "needsTemplate",
    text: expect.stringContaining("add 2 partitions"),
  });
  table.set(audited.suggested);
  await lake.discover();
  expect(table.values()).toEqual([first, expect.any(String)]);
  expect(await lake.audited()).toMatchObject({ findings: [], suggested: {} });
});

test.each([
  ["region dt tenant", "2026-11-01/eu/acme 2026-11-02/us/zeta", "unclearTemplate"],
  ["dt", "2026-11-01 2026-11-02 backup", "unknownLayout"],
  ["a b c", "x y", "unknownLayout"],
  ["n:int", "x y", "unknownLayout"],
  ["dt", "dt=2026-11-01 2026-11-02", "strays"],
])("keys %s in %s get no template", async (keys, folders, code) => {
  const audited = await (await lakeWith(keys, folders)).lake.audited();
  expect(audited.suggested[TEMPLATE]).toBeUndefined();
  expect(codesOf(audited)).toContain(code);
});

test("partitions that someone registered settle which folder is which key", async () => {
  const { lake, table } = await lakeWith("region tenant", "acme/eu zeta/us");
  table.add(["eu", "acme"], "acme/eu");
  expect((await lake.audited()).suggested).toEqual({ [TEMPLATE]: "s3://b/t/${tenant}/${region}/" });
});

const hive = (keys, values) =>
  values
    .split(" ")
    .map((row) =>
      row
        .split(",")
        .map((value, at) => `${keys.split(" ")[at].split(":")[0]}=${value}`)
        .join("/"),
    )
    .join(" ");

test.each([
  ["dt", "2026-01-01 2026-11-30", "${dt}"],
  ["ds", "20260101 20261130", "${ds}"],
  ["dt __x", "2026-01-01,a 2026-11-30,b __HIVE_DEFAULT_PARTITION__,a", "${dt}"],
  ["region dt hour", "eu,2026-01-01,00 eu,2026-11-30,23", "${dt} ${hour}"],
  ["year:int month:int day:int", "2026,1,1 2026,11,30", "${year}-${month}-${day}"],
  ["year day", "2026,2026-01-01 2026,2026-11-30", "${day}"],
  ["dt", "01-01-2026 30-11-2026", "${dt}", "dd-MM-yyyy"],
  ["dt", "01-01-2026 11-30-2026", "${dt}", "MM-dd-yyyy"],
  ["month", "201112 202611", "${month}", "yyyyMM"],
  ["week", "2026-03 2026-48", "${week}", "YYYY-ww"],
  ["year month", "2026,Jan 2026,Nov", "${year}-${month}", "yyyy-MMM"],
  ["year month day", "2026,Jan,5 2026,Nov,30", "${year}-${month}-${day}", "yyyy-MMM-d"],
  ["year quarter", "2026,Q1 2026,Q4", "${year}-${quarter}", "yyyy-'Q'Q"],
  ["partition_0 partition_1 partition_2", "2026,08,08 2026,11,30", "${partition_0}-${partition_1}-${partition_2}"],
  ["ts", "1767225600 1796000000", "${ts}", "epoch-seconds"],
  ["ts", "1767225600000 1796000000000", "${ts}", "epoch-millis"],
])("keys %s with %s get a timestamp under which only the old one expires", async (keys, values, timestamp, format) => {
  const { lake, table } = await lakeWith(keys, hive(keys, values));
  const { suggested } = await lake.audited();
  expect(suggested).toEqual({ [TIMESTAMP]: timestamp, [FORMAT]: format });
  table.set({ ...suggested, "partition.retention.period": "60d" });
  await lake.discover();
  expect(await lake.expire()).toMatchObject({ expired: 1 });
  expect(table.values()).toContain(values.split(" ")[1]);
});

test.each([
  ["dt", "01-02-2026 03-04-2026", ["unclearTimestamp"]],
  ["dt", "201112 201211", ["unclearTimestamp"]],
  ["ordered shipped", "2026-01-01,2026-01-02", ["unclearTimestamp"]],
  ["shop", "2001 2002", []],
  ["order_id", "20260101 20260102", []],
  ["phone", "1767225600 1796000000", []],
  ["dt", "2026-01-01 latest", []],
  ["month day", "01,02 03,04", []],
])("keys %s with %s get no timestamp", async (keys, values, codes) => {
  const audited = await (await lakeWith(keys, hive(keys, values))).lake.audited();
  expect(audited.suggested).toEqual({});
  expect(codesOf(audited).slice(1)).toEqual(codes);
});
