import { describe, expect, test } from "vitest";
import { textOf } from "../../functions/core/reason.js";
import { date, integers, projected, tableOf } from "./table-of.js";

const laidOut = (keys, path, parts = {}) =>
  tableOf(keys, { ...projected(parts), ...(path && { "storage.location.template": `s3://b/t/${path}` }) });

describe("a projected layout", () => {
  test.each([
    ["a format on an integer", "${y}/${m}", { ...integers("m"), "m.format": "MM" }, { "2026/3": "2026,3" }],
    ["a format on an injected key", "${dt}", { "dt.type": "injected", "dt.format": "yyyy" }, { all: "all" }],
    [
      "an injected key over folders",
      "${dt}",
      { "dt.type": "injected", "dt.format": "yyyy/MM" },
      { "2026/03": "2026/03" },
    ],
    ["integers", "${y}/${m}", integers("y", "m"), { "2026/01": "2026,01", "tombstones/2026": "strayInteger" }],
    ["a type in any case", "${n}", { "n.type": " Integer " }, { "-1": "-1", 1.5: "strayInteger" }],
    [
      "a value outside the range",
      "${a}-${n}",
      { ...integers("n"), "n.range": "0,9" },
      { "a-10": "a,10", "a-b-1": "a-b,1" },
    ],
    [
      "integers with nothing between them",
      "${y}${m}${d}",
      { ...integers("y", "m", "d"), "y.range": "2020, 2030", "m.range": "1,12", "m.digits": "2", "d.digits": "2" },
      { 20260301: "2026,03,01" },
    ],
    [
      "an enum that holds the separator",
      "${r}-${id}",
      { "r.type": "enum", "r.values": "us,us-east" },
      { "us-east-7": "us-east,7", "eu-7": "eu,7" },
    ],
    ["an enum before another key", "${r}${id}", { "r.type": "enum", "r.values": "us,eu" }, { eu7: "eu,7" }],
    [
      "an enum over folders",
      "${app}",
      { "app.type": "enum", "app.values": "prod/web,dev/api" },
      { "prod/web": "prod/web" },
    ],
    [
      "an enum's hidden value",
      "${e}",
      { "e.type": "enum", "e.values": "_other" },
      { _other: "_other", _temporary: "hidden" },
    ],
    ["a month's name", "${dt}", date("yyyy/MMM"), { "2026/Dec": "2026/Dec", "2026/12": "strayFormat" }],
    ["YYYY for the year", "${dt}", date("YYYY/MM/dd"), { "2026/12/31": "2026/12/31" }],
    [
      "a format that names no date",
      "${dt}",
      date("yyyy/MM/dd/hh"),
      { "2026/12/01/07": "2026/12/01/07", "errors/1/2/3": "strayFormat" },
    ],
    ["a zone and an optional part", "${dt}", date("yyyy/MM/dd['T'HH]X"), { "2026/12/01T07Z": "2026/12/01T07Z" }],
    ["a format's final slash", "${dt}", date("yyyy/MM/"), { "2026/12": "2026/12/", "2026/13": "strayFormat" }],
    ["a format's final slash before a key", "${dt}${h}", date("yyyy/"), { "2026/07": "2026/,07" }],
    ["a format's final slash before another", "${dt}/${h}/", date("yyyy/"), { "2026/07": "2026/,07" }],
    ["escapes in the format", "dt=${dt}", date("yyyyMMdd HH'%3A'mm"), { "dt=20261201 07%3A30": "20261201 07%3A30" }],
    ["key=value under a bare template", "${y}", {}, { "y=2026": "strayNamedValue", "x=1": "x=1" }],
  ])("with %s", (_, path, parts, expected) => {
    const { layout } = laidOut(
      [...path.matchAll(/\{(\w+)\}/g)].map(([, key]) => key),
      path,
      parts,
    );
    const placed = (folder) => {
      const { values, reason, kind } = layout.classify(`${folder}/f`);
      return [folder, values?.join() ?? reason?.code ?? kind];
    };
    expect(Object.fromEntries(Object.keys(expected).map(placed))).toEqual(expected);
  });

  test.each([
    [{ "n.type": "int" }, "Use one of: date, integer, enum, injected"],
    [{ ...integers("n"), "n.range": "0-23" }, "such as 0,23"],
    [{ ...integers("n"), "n.digits": "two" }, "projection.n.digits is ignored"],
    [{ "n.type": "date", "n.format": "YYYY-MM" }, "Write yyyy"],
    [{ "n.type": "enum", "n.values": "eu, us" }, '" us", whose blank is part of the value'],
    [{ "n.type": "enum", "n.values": " eu,us" }, '" eu", whose blank is part of the value'],
    [{ "n.type": "enum", "n.values": "eu,us " }, '"us ", whose blank is part of the value'],
  ])("warns of %j", (parts, words) => {
    expect(laidOut(["n"], "${n}", parts).properties.warnings.map((each) => textOf(each))).toEqual([
      expect.stringContaining(words),
    ]);
  });

  test("never purges a partition that is no integer, until the type is changed", () => {
    expect(laidOut(["n"], "${n}", integers("n")).whyNeverPurged(["tombstones"]).code).toBe("outsideIntegers");
    expect(laidOut(["n"], "${n}", { "n.type": "injected" }).whyNeverPurged(["tombstones"])).toBeUndefined();
  });
});

test("a crawler's keys take bare folders, beside named ones", () => {
  const { layout } = tableOf(["partition_0", "year", "partition_2"]);
  const values = (folder) => layout.classify(`${folder}/f`).values;
  expect(values("a%3A/year=2026/02")).toEqual(["a%3A", "2026", "02"]);
  expect(values("partition_0=a%3A/year=2026/02")).toEqual(["a:", "2026", "02"]);
  expect(values("a/2026/02")).toBeUndefined();
  expect(values("_temporary/year=2026/02")).toBeUndefined();
});

test.each([
  [["a", "m:int"], "", {}, ["x:/é", "3"], ["a=x%3A%2Fé/m=3/", "a=x%3A%2Fé/m=03/"]],
  [["dt:date", "r"], "${r}/at-${dt}", date("yyyy/MM/dd"), ["2026-03-01", "eu"], ["eu/at-2026/03/01/"]],
  [["dt"], "", date("yyyy/MM"), ["2026/03"], ["dt=2026/03/"]],
  [["dt:date"], "${dt}", date("yyyy/MM/dd/"), ["2026-03-01"], ["2026/03/01/"]],
  [["partition_0"], "", {}, ["2026"], ["2026/"]],
  [["dt"], "${dt}", {}, ["a/b"], []],
])("the usual directories of %j under %j", (keys, path, parts, values, paths) => {
  expect(laidOut(keys, path, parts).layout.usualPathsOf(values)).toEqual(paths);
});
