import { describe, expect, test } from "vitest";
import { textOf } from "../../functions/core/reason.js";
import { whyUndated } from "../../functions/table/undated.js";
import { endOfSpan } from "../../functions/table/value-time.js";
import { date, integers, projected, tableOf } from "./table-of.js";

function timestampOf(keys, timestamp, parts, format?) {
  const own = {
    "tablekeeper.retention.timestamp": timestamp,
    ...(format && { "tablekeeper.retention.format": format }),
  };
  return tableOf(keys.split(" "), { "partition.retention.period": "1d", ...own, ...projected(parts) }).properties
    .retention.timestamp;
}
const short = (end) => end && new Date(end).toISOString().replace(/(?:T00:00)?(?::00)?\.000Z/, "");

describe("a span of time", () => {
  const WEEKS = { "dt.interval.unit": "WEEKS" };
  const YMD = { "y.format": "yyyy", "m.format": "MMM", "d.format": "d" };
  test.each([
    ["dt", "${dt}", date("dd-MM-yyyy"), "13-02-2021", "2021-02-14"],
    ["dt", "${dt}", date("yyyy-dd-MM"), "2021-01-12", "2021-12-02"],
    ["dt", "${dt}", date("yyyy/MM/dd"), "2021-02-13", "2021-02-14"],
    ["dt", "${dt}", date("yyyyMM"), "202102", "2021-03-01"],
    ["dt:int", "${dt}", date("ddMMyyyy"), "1022021", "2021-02-02"],
    ["dt", "${dt}", date("YYYY-ww"), "2021-07", "2021-02-22"],
    ["dt", "${dt}", date("yyyy-'Q'Q"), "2021-Q1", "2021-04-01"],
    ["dt:date", "${dt}", date("yyyy/MM"), "2021-02-01", "2021-03-01"],
    ["dt:date", "${dt}", date("yyyy/MM/dd/HH"), "2021-02-13", "2021-02-14"],
    ["dt d", "${dt}-${d}", date("YYYY-ww"), "2021-07,3", "2021-02-22"],
    ["dt:timestamp", "${dt}", date("yyyy/MM/dd/HH"), "2021-02-13 07:00:00", "2021-02-13T08:00"],
    ["dt h", "${dt} ${h}", date("dd.MM.yyyy"), "13.02.2021,07:30", "2021-02-13T07:31"],
    ["dt h:int", "${dt}${h}", date("yyyyMMdd", { "dt.interval.unit": "DAYS" }), "20210213,7", "2021-02-13T08:00"],
    ["d m y", "${d}/${m}/${y}", YMD, "3,Feb,2021", "2021-02-04"],
    ["y m d", "${y}-${m}-${d}", { "y.format": "yyyy", "y.interval.unit": "YEARS" }, "2021,02,03", "2021-02-04"],
    ["y m d h", "${y}${m}${d}${h}", integers("m", "d", "h"), "2026,1,1,12", "2026-01-01T13:00"],
    ["dt", "${dt}", WEEKS, "2021-02-01", "2021-02-08"],
    ["dt:date", "${dt}", { ...WEEKS, "dt.interval": "2" }, "2021-02-01", "2021-02-15"],
    ["dt h", "${dt} ${h}", WEEKS, "2021-02-01,07", "2021-02-08T07:00"],
    ["dt", "${dt}", date("yyyy-MM-dd", { "dt.interval": "7" }), "2021-02-01", "2021-02-08"],
    ["dt", "${dt}", date("yyyy-MM-dd", { "dt.interval.unit": "months" }), "2021-02-01", "2021-03-01"],
    ["dt", "${dt}", date("yyyy-MM", { "dt.interval": "3", "dt.interval.unit": "MONTHS" }), "2021-10", "2022-01-01"],
    ["dt", "${dt}", date("yyyy-MM-dd", { "dt.interval.unit": "YEARS" }), "2021-01-01", "2022-01-01"],
    ["dt", "${dt}", date("yyyy-MM-dd", { "dt.interval.unit": "HOURS" }), "2021-02-01", "2021-02-02"],
    [
      "dt",
      "${dt}",
      date("yyyyMMddHHmm", { "dt.interval": "15", "dt.interval.unit": "MINUTES" }),
      "202102010745",
      "2021-02-01T08:00",
    ],
    ["dt h", "${dt} ${h}", { ...integers("h"), "h.interval": "6" }, "2021-02-01,18", "2021-02-02"],
    ["dt", "${dt}", { ...WEEKS, "dt.interval": "9007199254740991" }, "2021-02-01", "+010000-01-01"],
  ])("of %s as %s under %j: %s ends at %s", (keys, timestamp, parts, values, end) => {
    expect(short(endOfSpan(timestampOf(keys, timestamp, parts), values.split(",")))).toBe(end);
  });

  test.each([
    ["epoch-seconds", {}, "1612137600", "2021-02-01T00:00:01"],
    ["epoch-seconds", {}, "1612137600000", undefined],
    ["EPOCH-MILLIS", {}, "1612137600500", "2021-02-01T00:00:01"],
    ["epoch-millis", {}, "1612137600", undefined],
    ["epoch-millis", { ...integers("dt"), "dt.interval": "86400000" }, "1612137600000", "2021-02-02"],
    ["YYYY-ww", {}, "2020-53", "2021-01-04"],
    ["dd.MM.yyyy", WEEKS, "01.02.2021", "2021-02-08"],
  ])("in the format %s under %j: %s ends at %s", (format, parts, value, end) => {
    expect(short(endOfSpan(timestampOf("dt", "${dt}", parts, format), [value]))).toBe(end);
  });

  const every = (key, count) => ({ ...integers(key), [`${key}.interval`]: count });
  test.each([
    ["y m", "${y}-${m}-01", {}, "", "2027,01", "2027-02-01"],
    ["y", "${y}-01-01", {}, "", "2027", "2028-01-01"],
    ["y", "${y}-12-31", {}, "", "2027", "2028-01-01"],
    ["y m", "${y}${m}01", {}, "", "2027,01", "2027-02-01"],
    ["y m", "01.${m}.${y}", {}, "dd.MM.yyyy", "2027,01", "2027-02-01"],
    ["y w", "${y}-W${w}", {}, "YYYY-'W'ww", "2027,01", "2027-01-11"],
    ["dt", "${dt} 00:00:00", {}, "", "2026-12-05", "2026-12-06"],
    ["dt", "${dt} 23:59:59", {}, "", "2026-12-05", "2026-12-06"],
    ["dt h", "${dt}T${h}:00:00Z", {}, "", "2026-12-05,07", "2026-12-05T08:00"],
    ["dt", "${dt}-01", date("yyyy-MM", { "dt.interval.unit": "MONTHS" }), "", "2027-01", "2027-02-01"],
    ["y m", "${y}-${m}-01", every("m", "3"), "", "2027,1", "2027-04-01"],
    ["y m", "${m}/${y}", every("m", "3"), "MM/yyyy", "2027,1", "2027-04-01"],
    ["y m d", "${d}.${m}.${y}", every("d", "10"), "dd.MM.yyyy", "2027,01,1", "2027-01-11"],
    ["week h", "${week} ${h}", {}, "", "2027-01-04,07", "2027-01-11T07:00"],
    ["y m d", "${y}-${m}-${d}", every("y", "1"), "", "2027,01,05", "2027-01-06"],
    ["dt:date", "${dt}", date("yyyy-MM"), "yyyy-MM-dd", "2027-01-01", "2027-02-01"],
    ["dt", "${dt}", date("yyyy-MM-01"), "yyyy-MM-dd", "2027-01-01", "2027-02-01"],
  ])("of %s as %s under %j %s is that of its values: %s ends at %s", (keys, text, parts, format, values, end) => {
    expect(short(endOfSpan(timestampOf(keys, text, parts, format), values.split(",")))).toBe(end);
  });

  test.each([
    ["month", "2027-02-01"],
    ["year_month", "2027-02-01"],
    ["first_day_of_month", "2027-02-01"],
    ["week_start", "2027-01-08"],
    ["fiscal_quarter", "2027-04-01"],
    ["year", "2028-01-01"],
    ["year_month_day", "2027-01-02"],
    ["day", "2027-01-02"],
  ])("of a whole date under the key %s ends at %s", (key, end) => {
    const ends = [["2027-01-01"], ["2027-01-01 00:00:00"], ["1798761600", "epoch-seconds"]].map(([value, format]) =>
      short(endOfSpan(timestampOf(key, `\${${key}}`, {}, format), [value])),
    );
    expect(ends).toEqual([end, end, end]);
  });

  test("of a timestamp key is as long as its folder spells it", () => {
    const end = (folder) =>
      short(endOfSpan(timestampOf("dt:timestamp", "${dt}", {}), ["2021-02-01 00:00:00"], `s3://b/t/dt=${folder}`));
    expect(["2021-02-01", "2021-02-01T00", "2021-02-01 00%3A00%3A00"].map(end)).toEqual([
      "2021-02-02",
      "2021-02-01T01:00",
      "2021-02-01T00:00:01",
    ]);
  });

  test("of a timestamp key is in the zone that its folder names, whatever the table's", () => {
    const { timestamp } = tableOf(["dt:timestamp"], {
      "partition.retention.period": "1d",
      "tablekeeper.retention.timestamp": "${dt}",
      "tablekeeper.retention.time-zone": "Asia/Tokyo",
    }).properties.retention;
    const end = (folder) => short(endOfSpan(timestamp, ["2021-02-01 12:00:00"], `s3://b/t/dt=2021-02-01 ${folder}`));
    expect(["12:00", "12:00Z", "13:00 +01:00"].map(end)).toEqual([
      "2021-02-01T03:01",
      "2021-02-01T12:01",
      "2021-02-01T12:01",
    ]);
  });
});

describe("an undated value", () => {
  test.each([
    ["day", "${day}", "1612137600000", ["epoch-millis"]],
    ["day", "${day}", "1901010100", ["epoch-seconds"]],
    ["year week", "${year}-${week}", "2021,07", ["YYYY-ww"]],
    ["year week", "${year}/${week}", "2021,30", ["YYYY/ww"]],
    ["year_week", "${year_week}", "2021-07", ["YYYY-ww"]],
    ["year quarter:int", "${year}-${quarter}", "2021,3", ["yyyy-Q"]],
    ["year day", "${year}-${day}", "2021,11", ["yyyy-DDD"]],
    ["dt", "${dt}", "2021-W07", ["YYYY-'W'ww"]],
    ["dt", "${dt}", "13.02.2021", ["dd.MM.yyyy"]],
    ["dt", "${dt}", "01-02-2021", ["dd-MM-yyyy", "MM-dd-yyyy"]],
  ])("of %s as %s, %s, is dated by the formats that its note suggests: %j", (keys, text, typed, formats) => {
    const [timestamp, values] = [timestampOf(keys, text, {}), typed.split(",")];
    expect(endOfSpan(timestamp, values)).toBeUndefined();
    expect(whyUndated(timestamp, values).wording().remedy).toContain(
      `tablekeeper.retention.format to ${formats.join(" or ")}`,
    );
    for (const format of formats)
      expect(endOfSpan(timestampOf(keys, text, {}, format), values)).toBeGreaterThan(1.6e12);
  });

  test.each([
    ["y m d h", "${y}${m}${d}${h}", {}, "2026,1,1,12", "with certainty"],
    ["y n", "${y}-${n}", { ...integers("n"), "n.range": "1,53" }, "2026,7", "YYYY-ww"],
    ["dt", "${dt}", date("yyyy-ww"), "2021-07", "has a week but no YYYY"],
    ["dt", "${dt}", date("yyyy-dd-MM"), "2021-02-13", "with certainty"],
    [
      "y m d",
      "${y}-${m}-${d}",
      { "y.format": "yyyy", "m.format": "MM", "d.format": "dd" },
      "2021,02,31",
      "with certainty",
    ],
    ["dt", "${dt}", { "dt.interval.unit": "FORTNIGHTS" }, "2021-02-01", "Use one of: YEARS"],
    ["dt", "${dt}", {}, "__HIVE_DEFAULT_PARTITION__", "default partition"],
  ])("of %s as %s under %j, %s, is told: %s", (keys, text, parts, typed, words) => {
    const [timestamp, values] = [timestampOf(keys, text, parts), typed.split(",")];
    expect(endOfSpan(timestamp, values)).toBeUndefined();
    expect(textOf(whyUndated(timestamp, values))).toContain(words);
  });

  test.each([
    ["${year}-${hour}", "${hour} where a date has its month"],
    ["${year}-${day}", "${day} where a date has its month"],
    ["${year}-${day}-${month}", "${day} where a date has its month"],
    ["${year}${month}${hour}", "${hour} where a date has its day"],
    ["${year}-${month}-${week}", "${week} where a date has its day"],
    ["${day}${month}", "${day} where a date has its year"],
    ["${year}-${month}-${day} ${minute}", "${minute} where a date has its hour"],
    ["${year}-${x}", "${x} where a date has its month"],
    ["${ym}-${hour}", "${hour} where a date has its day"],
  ])("under the slip %s is told of %s, and is dated once that is fixed", (text, words) => {
    const keys = "year month day hour minute week x ym";
    const values = ["2026", "11", "20", "03", "05", "4", "03", "11.2026"];
    const under = (template) => timestampOf(keys, template, { "x.format": "HH", "ym.format": "MM.yyyy" });
    expect(endOfSpan(under(text), values)).toBeUndefined();
    expect(textOf(whyUndated(under(text), values))).toContain(words);
    expect(short(endOfSpan(under("${year}${month}${day} ${hour}:${minute}"), values))).toBe("2026-11-20T03:06");
  });

  test("that only a needless format keeps from being read is told to remove it", () => {
    expect(textOf(whyUndated(timestampOf("dt:date", "${dt}", {}, "yyyy/MM/dd"), ["2021-02-01"]))).toContain(
      "Remove that property",
    );
  });
});
