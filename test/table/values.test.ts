import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { DAY, HOUR, readDuration } from "../../functions/core/duration.js";
import { textOf } from "../../functions/core/reason.js";
import { readDate, readDateFormat } from "../../functions/table/date-format.js";
import { DEFAULT_PARTITION, escapeValue, unescapeValue } from "../../functions/table/hive-escape.js";
import { partitionKey } from "../../functions/table/partition-key.js";
import { endOfSpan } from "../../functions/table/value-time.js";

import { tableOf } from "./table-of.js";

const fixture = (name) => JSON.parse(readFileSync(new URL(`../fixtures/${name}.json`, import.meta.url), "utf8"));

describe("what Hive and Trino did", () => {
  test("names are escaped and unescaped as by Hive", () => {
    const { escape: escaped, unescape: unescaped } = fixture("hive-escape");
    expect(escaped.map(({ input }) => ({ input, output: escapeValue(input || DEFAULT_PARTITION) }))).toEqual(escaped);
    expect(unescaped.map(({ input }) => ({ input, output: unescapeValue(input) }))).toEqual(unescaped);
  });

  test("durations are read, or refused, as by Hive", () => {
    for (const { input, seconds } of fixture("hive-durations").cases) {
      if (seconds === null) expect(() => readDuration(input), input).toThrow(/is not a duration|is too long/);
      else expect(readDuration(input), input).toBe(seconds * 1000);
    }
  });

  test.each(["-7d", "7L", "٧d", "1day12h", "1w", "1.5d", "1month", "99999999999999999999d"])(
    "%s is no duration, whatever Hive makes of it",
    (text) => expect(() => readDuration(text)).toThrow(JSON.stringify(text)),
  );

  test("each key that Trino wrote gives the value that Trino registered", () => {
    for (const { type, key, catalogValue } of fixture("trino-written").cases) {
      const path = key.slice(0, key.lastIndexOf("/") + 1);
      expect(tableOf([`p:${type}`]).layout.classify(key), key).toMatchObject({ path, values: [catalogValue] });
    }
  });

  test("any values, escaped as by Hive, are read back from their folders", () => {
    const { layout } = tableOf(["a", "b"]);
    const awkward = fc.constantFrom("%", "/", "=", "%2F", "%25", "3A", "\0", "\n", " ", "+", "_", ".");
    const value = fc.string({ unit: fc.oneof(awkward, fc.string({ unit: "binary", maxLength: 1 })) });
    const property = fc.property(value, value, (a, b) => {
      const { values } = layout.classify(
        `a=${escapeValue(a || DEFAULT_PARTITION)}/b=${escapeValue(b || DEFAULT_PARTITION)}/f`,
      );
      expect(values).toEqual([a || DEFAULT_PARTITION, b || DEFAULT_PARTITION]);
    });
    fc.assert(property, { seed: 2, numRuns: 1000 });
  });
});

describe("types", () => {
  test.each([
    ["tinyint", { "007": "7", "+127": "127", "-128": "-128", "-0": "0" }, ["128", "1.0", "1e1", " 1", "null", "٣"]],
    ["SMALLINT", { 32767: "32767" }, ["32768"]],
    ["int", { "-2147483648": "-2147483648" }, ["2147483648", "0x1"]],
    ["bigint", { "9223372036854775807": "9223372036854775807" }, ["9223372036854775808"]],
    ["decimal(4, 2)", { "01.50": "1.5", ".5": "0.5", "-0.00": "0", "99.": "99" }, ["100", "1.005", ".", "1,5", "1e1"]],
    ["decimal", { 1234567890: "1234567890" }, ["12345678901", "0.5"]],
    ["double", { "01.50": "1.5", "+1E3": "1000.0", "1e-05": "1.0E-5", 12345678: "1.2345678E7" }, ["1e999", "0x1", "."]],
    ["double", { nan: "NaN", "-inf": "-Infinity", "+Infinity": "Infinity", "-0": "-0.0", "1.5d": "1.5" }, ["d", "1e"]],
    ["float", { "010.010": "10.01", 0.123456789: "0.12345679", 16777217: "1.6777216E7", 0.001: "0.001" }, ["1e39"]],
    ["decimal(12,10)", { "0E-10": "0", "1.5E-7": "0.00000015", "1E+1": "10" }, ["1E+2", "1E-11"]],
    ["boolean", { TRUE: "true", false: "false" }, ["1", "yes"]],
    ["date", { "2024-02-29": "2024-02-29" }, ["2026-02-29", "2026-02", "20260201", "0000-01-01", "1900-02-29"]],
    [
      "date",
      { "2026-2-1": "2026-02-01", "2026-02-01T23:00:00-05:00": "2026-02-01" },
      ["2026-02-01 x", "2026-02-01-05"],
    ],
    ["timestamp", { "2026-12-01 07:00:00.5": "2026-12-01 07:00:00.5" }, ["2026-12", "2026-12-01 24:00:00"]],
    [
      "timestamp",
      { "2026-12-01": "2026-12-01 00:00:00", "2026-1-2T7:05Z": "2026-01-02 07:05:00" },
      ["2026-12-01T07-05"],
    ],
    ["timestamp", { "2026-12-01 00:30:00+01:00": "2026-11-30 23:30:00" }, ["9999-12-31 23:00:00-05:00"]],
    ["varchar(2)", { "é😀": "é😀" }, ["abc"]],
    ["char(2)", { "ab  ": "ab  " }, ["abc"]],
    ["string", { "01": "01", " ": " ", null: "null" }, ["x".repeat(1025)]],
  ])("a key of type %s takes what a query can read, and nothing else", (type, stored, refused) => {
    const { store } = partitionKey("k", type);
    expect(Object.fromEntries(Object.keys(stored).map((text) => [text, store(text)]))).toEqual(stored);
    expect(["", ...refused].filter((text) => store(text) !== undefined)).toEqual([]);
    expect(store(DEFAULT_PARTITION)).toBe(DEFAULT_PARTITION);
  });

  test.each([
    ["int", "01", "1", "10"],
    ["bigint", "09007199254740993", "9007199254740993", "9007199254740992"],
    ["decimal(5,2)", "1.50", "1.5", "15"],
    ["double", "1.0E1", "10", "1"],
    ["boolean", "True", "true", "false"],
    ["timestamp", "2026-12-01 07:00:10.000", "2026-12-01 07:00:10", "2026-12-01 07:00:10.1"],
    ["char(3)", "a  ", "a", " a"],
    ["string", "1", "1", "01"],
  ])("in a key of type %s, %j is the same as %j but not as %j", (type, text, same, other) => {
    const { compareAs } = partitionKey("k", type);
    expect(compareAs(text)).toBe(compareAs(same));
    expect(compareAs(text)).not.toBe(compareAs(other));
  });
});

describe("date formats", () => {
  test.each([
    ["yyyy/MM/dd/HH", "2026/12/01/07", [2026, 12, 1, 7]],
    ["uuuuMMddHHmmss", "20261201070809", [2026, 12, 1, 7, 8, 9]],
    ["d.M.yy", "1.12.26", [2026, 12, 1]],
    ["yyyy-M-d", "2026-01-5", [2026, 1, 5]],
    ["yyyy-MM-dd'T'HH 'o''clock'", "2026-12-01T07 o'clock", [2026, 12, 1, 7]],
    ["MM/dd", "02/29", [2000, 2, 29]],
    ["dd-MMM-yyyy", "01-DEC-2026", [2026, 12, 1]],
    ["MMMM yyyy", "June 2026", [2026, 6]],
    ["yyyy/DDD", "2024/366", [2024, 12, 31]],
    ["yyyy/DDD", "2026/366", undefined],
    ["YYYY-'W'ww", "2026-W01", [2025, 12, 29]],
    ["YYYYww", "202101", [2021, 1, 4]],
    ["YYYY-ww", "2021-00", undefined],
    ["yyyy-'Q'Q", "2026-Q4", [2026, 10]],
    ["yyyy-'Q'Q", "2026-Q5", undefined],
    ["yyyyMMddHHmmssSSS", "20261201070809123", [2026, 12, 1, 7, 8, 9]],
    ["yyyy-MM-dd", "2026-12-1", undefined],
    ["yyyy-MM-dd", "2026-02-29", undefined],
    ["yyyy-MM-dd", "2026-12-01x", undefined],
    ["yyyy-MM-dd", "26-12-01", undefined],
    ["yyyy-MM", "2026-00", undefined],
    ["HH", "24", undefined],
  ])("under %s, %s is %j", (format, text, fields) => {
    expect(readDate(readDateFormat(format), text)).toEqual(fields);
  });

  test.each([
    ["yyyy-mm-dd", "has the day but no month"],
    ["yyyy-MM-dd HH:MM", "names the month twice"],
    ["YYYY-MM-dd", "has YYYY"],
    ["yyyy-MM-DD", "has DD"],
    ["yyyy-MM-dd hh", "has hh"],
    ["yyyy-ww", "has a week but no YYYY"],
    ["YYYY-MM-ww", "only the year beside its week"],
    ["yyyy-MM-ddTHH", "has T"],
    ["yyyy-MM[-dd]", "has ["],
    ["%Y-%m-%d", "has Y"],
    ["yyyyMd", "runs two numbers together"],
    ["yyyy'x", "quote that is not closed"],
    ["", "names no part of a date"],
  ])("the format %j is refused: %s", (format, why) => {
    expect(() => readDateFormat(format)).toThrow(why);
  });
});

describe("the time that a value names", () => {
  function endOf(values, { keys = ["dt"], timestamp = "${dt}", ...more } = {}) {
    const own = Object.entries({ timestamp, ...more }).map(([name, value]) => [`tablekeeper.retention.${name}`, value]);
    const { retention } = tableOf(keys, { "partition.retention.period": "1d", ...Object.fromEntries(own) }).properties;
    const end = endOfSpan(retention.timestamp, [values].flat());
    return end && new Date(end).toISOString().replace(/(?::00)?\.000Z/, "");
  }

  test.each([
    ["2026", "2027-01-01T00:00"],
    ["2026-12", "2027-01-01T00:00"],
    ["2024-2", "2024-03-01T00:00"],
    ["2026-12-01", "2026-12-02T00:00"],
    ["20261231", "2027-01-01T00:00"],
    ["2026/12/1", "2026-12-02T00:00"],
    ["2026/12/01/23", "2026-12-02T00:00"],
    ["2026120107", "2026-12-01T08:00"],
    ["2026-12-01-07-30", "2026-12-01T07:31"],
    ["2026-12-01 07:30:15.250", "2026-12-01T07:30:16"],
    ["20261201T073015Z", "2026-12-01T07:30:16"],
  ])("%s ends at %s", (value, end) => expect(endOf(value)).toBe(end));

  test.each([
    ...["latest", DEFAULT_PARTITION, "2026-02-30", "2026-13", "2026-12-01T24", "0001-01-01", "1234"],
    ...["01-12-2026", "12/01/26", "201112", "1764547200", "2026-W48"],
    ...["2026-12-01T10:00-05", "2026-12-01T10-05:00", "2026-12-01T10:00:00+02:00"],
  ])("%s names no time beyond doubt", (value) => expect(endOf(value)).toBeUndefined());

  test("integer keys get back the padding that the catalog dropped", () => {
    const how = { keys: ["year:int", "month:int", "day:int"], timestamp: "${Year}${month}${day}" };
    expect(endOf(["2026", "1", "5"], how)).toBe("2026-01-06T00:00");
  });

  test("with a format, only what fits it names a time", () => {
    expect(["01.12.2026", "2026-12-01"].map((value) => endOf(value, { format: "dd.MM.yyyy" }))).toEqual([
      "2026-12-02T00:00",
      undefined,
    ]);
  });

  test.each([
    ["2026-12-01", "America/Los_Angeles", "2026-12-02T08:00"],
    ["2026-07-01", "europe/berlin", "2026-07-01T22:00"],
    ["2026-12-01", "Europe/London", "2026-12-02T00:00"],
    ["2026-12-01", "Asia/Kathmandu", "2026-12-01T18:15"],
    ["1970-12-01", "Africa/Monrovia", "1970-12-02T00:44:30"],
    ["2026-12-01", "+05:30", "2026-12-01T18:30"],
    ["2026-12-01", "UTC-8", "2026-12-02T08:00"],
    ["2026-12-01T07:00Z", "Asia/Tokyo", "2026-12-01T07:01"],
    ["2026-10-25 02", "Europe/Berlin", "2026-10-25T02:00"],
    ["2026-10-25 01", "Europe/Berlin", "2026-10-25T01:00"],
    ["2026-03-29 01", "Europe/Berlin", "2026-03-29T01:00"],
  ])("%s in %s ends at %s UTC, and never early at a change of clocks", (value, zone, end) => {
    expect(endOf(value, { "time-zone": zone })).toBe(end);
  });
});

describe("properties", () => {
  const read = (parameters, type) => tableOf(["dt"], parameters, type).properties;
  const PERIOD = { "partition.retention.period": "30d" };

  test("a table that says nothing has no retention, keeps its data and guards half of itself", () => {
    const properties = read({ numRows: "7" });
    expect(properties).toMatchObject({ discover: undefined, retention: undefined, purges: false, maxDropPercent: 50 });
    expect(properties.warnings).toEqual([]);
  });

  test.each([
    ["EXTERNAL_TABLE", { "external.table.purge": "true" }, true],
    ["EXTERNAL_TABLE", { EXTERNAL: "FALSE" }, true],
    ["EXTERNAL_TABLE", { EXTERNAL: "TRUE" }, false],
    ["MANAGED_TABLE", {}, true],
    ["MANAGED_TABLE", { EXTERNAL: "TRUE" }, false],
    ["MANAGED_TABLE", { EXTERNAL: "yes" }, false],
    ["MANAGED_TABLE", { "external.table.purge": "no" }, false],
    ["MANAGED_TABLE", { EXTERNAL: "FALSE", external: "true" }, false],
  ])("a %s with %j lets its data go: %s", (type, parameters, purges) => {
    expect(read(parameters, type).purges).toBe(purges);
  });

  test.each(["", "0", "0d", "30ms", "1w", "-1d", "forever"])(
    "the period %j means no retention, with a warning",
    (text) => {
      const properties = read({ "partition.retention.period": text });
      expect({ ...properties, warnings: properties.warnings.map((warning) => textOf(warning)) }).toMatchObject({
        retention: undefined,
        deletionBlockedBy: undefined,
        warnings: [expect.stringContaining(`partition.retention.period: ${JSON.stringify(text)}`)],
      });
    },
  );

  test.each([
    ["7", 7000, ["means 7s"]],
    ["1M", 60_000, ["means 1m"]],
    ["1h", HOUR, []],
    ["30 days", 30 * DAY, []],
  ])("the period %s is %i ms, with a warning if that is under an hour", (text, periodMs, warnings) => {
    const properties = read({ "partition.retention.period": text });
    expect({ ...properties, warnings: properties.warnings.map((warning) => textOf(warning)) }).toMatchObject({
      retention: { periodMs },
      warnings: warnings.map((words) => expect.stringContaining(words)),
    });
  });

  const DATED = { "tablekeeper.retention.timestamp": "${dt}" };
  test.each([
    [{ "tablekeeper.retention.keep_newest": "3" }, "Did you mean tablekeeper.retention.keep-newest?"],
    [{ tablekeeper_discover_mode: "ADD" }, "Did you mean tablekeeper.discover.mode?"],
    [{ "tablekeeper.discover.mode": "ADD_ONLY" }, "Use one of: ADD, DROP, SYNC, FULL"],
    [{ "tablekeeper.discover.ready-marker": "*.done" }, "is not a file name"],
    [{ "tablekeeper.max-drop-percent": "101" }, "from 0 to 100"],
    [{ "tablekeeper.retention.timestamp": "dt" }, "Write it as ${dt}"],
    [{ "tablekeeper.retention.timestamp": "${day}" }, '"${day}" is not a partition key'],
    [{ "tablekeeper.retention.keep-newest": "3" }, "needs a valid tablekeeper.retention.timestamp"],
    [{ ...DATED, "tablekeeper.retention.format": "yyyy-mm-dd" }, "no month"],
    [{ ...DATED, "tablekeeper.retention.format": "MM-dd" }, "has no year"],
    [{ ...DATED, "tablekeeper.retention.time-zone": "CST" }, "is not a time zone"],
    [{ ...DATED, "tablekeeper.retention.time-zone": "Europe/Nowhere" }, "is not a time zone"],
  ])("%j turns off every drop, and says why", (parameters, why) => {
    const { retention, deletionBlockedBy } = read({ ...PERIOD, ...parameters });
    expect(retention).toBeUndefined();
    expect(textOf(deletionBlockedBy)).toContain(why);
  });

  test("a table's fingerprint follows what jobs act on, and not its statistics", () => {
    const fingerprint = (parameters) => tableOf(["dt"], { ...PERIOD, ...parameters }).fingerprint;
    expect(fingerprint({ numRows: "7", transient_lastDdlTime: "1" })).toBe(fingerprint({}));
    const actedOn = ["EXTERNAL", "discover.partitions", "projection.dt.format", "storage.location.template"];
    for (const name of [...actedOn, "Tablekeeper.x", "partition.retention.period"]) {
      expect(fingerprint({ [name]: "x" }), name).not.toBe(fingerprint({}));
    }
  });
});
