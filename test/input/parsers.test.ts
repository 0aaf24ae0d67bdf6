import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { describeDuration, readDuration } from "../../functions/core/duration.js";
import { InputError, quoted } from "../../functions/core/errors.js";
import { readNamePattern } from "../../functions/core/name-pattern.js";
import { Prefix } from "../../functions/core/prefix.js";
import { textOf as inWords } from "../../functions/core/reason.js";
import { decodeVersioned } from "../../functions/core/versioned-json.js";
import { encodeRecord } from "../../functions/drop-records/lifecycle.js";
import { dropRecordSchema } from "../../functions/drop-records/record.js";
import { readEvent } from "../../functions/jobs/events/event-shapes.js";
import { markerStatusOf } from "../../functions/lease/marker.js";
import { readPayload } from "../../functions/runtime/payload.js";
import { readSettings, SETTING_NAMES } from "../../functions/runtime/settings.js";
import { readDate, readDateFormat } from "../../functions/table/date-format.js";
import { Layout } from "../../functions/table/layout.js";
import { partitionKey } from "../../functions/table/partition-key.js";
import { describeTable } from "../../functions/table/table.js";
import { endOfSpan } from "../../functions/table/value-time.js";
import { bridged, notification, snsEnvelope, viaSns, viaSqs } from "../events/senders.js";
import { damaged, damagedText, of, textOf } from "./noise.js";

const RUNS = Number(process.env.FUZZ_RUNS ?? 600);

/**
 * Each input must give a value that passes `check`, or a short `InputError` that `names` the cause. The inputs must
 * reach both ends often, or the run would prove nothing.
 */
function fuzz(inputs, read, { check, names }) {
  const ends = { values: 0, errors: 0 };
  const property = fc.property(inputs, (input) => {
    let value: unknown;
    try {
      value = read(input);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      expect(error.message.length).toBeLessThan(1000);
      expect(error.message).toMatch(names(input));
      ends.errors++;
      return;
    }
    check(value, input);
    ends.values++;
  });
  fc.assert(property, { seed: Number(process.env.FUZZ_SEED ?? 8), numRuns: RUNS });
  expect(Math.min(ends.values, ends.errors)).toBeGreaterThan(RUNS / 20);
}

/** For the readers of stored bodies, which return their refusals. */
function refusing({ why, ...value }) {
  if (why !== undefined) throw new InputError(why);
  return value;
}

const STORED_CAUSE = /^(?:it is (?:empty|not JSON)|it has version .*|its [\w.]+.* is missing or wrong)$/s;
const FIELDS = ["database", "table", "partition", "mode", "since", "root", "holder", "dryRun", "force", "verbose"];
const KEYS = [partitionKey("a", "string"), partitionKey("b", "int")];

describe("any input gives a value or an error that names the cause", () => {
  test("durations", () => {
    const NANOS = { ns: 1n, us: 10n ** 3n, ms: 10n ** 6n, "": 10n ** 9n, s: 10n ** 9n, m: 6n * 10n ** 10n };
    const count = fc.tuple(fc.nat(), fc.nat(12)).map(([digits, zeros]) => BigInt(digits % 1000) * 10n ** BigInt(zeros));
    const exact = fc.property(count, of(...Object.keys(NANOS)), (amount, unit) => {
      const seconds = (amount * NANOS[unit]) / 10n ** 9n;
      if (seconds <= 3_000_000n * 86_400n) expect(readDuration(`${amount}${unit}`)).toBe(Number(seconds) * 1000);
      else expect(() => readDuration(`${amount}${unit}`)).toThrow("too long");
    });
    fc.assert(exact, { seed: 8, numRuns: RUNS });
    fuzz(textOf(["7", "0", "30", "99999999", "d", "ays", "m", "s", "H", "-", "."], 3), readDuration, {
      check(ms) {
        expect(Number.isSafeInteger(ms / 1000) && ms >= 0).toBe(true);
        expect(readDuration(describeDuration(ms))).toBe(ms);
      },
      names: quoted,
    });
  });

  test("locations", () => {
    const parts = [
      of("s3://b", "S3A://b", "s3n://", "s3:/", ""),
      textOf(["/", "/t", "/..", "#", "?", "%2F", "--x-s3"]),
    ];
    fuzz(
      fc.tuple(...parts).map((both) => both.join("")),
      Prefix.read,
      {
        check(prefix) {
          expect(prefix.uri).toMatch(/^s3:\/\/[\w.-]+\/(?:[^*?"]*[^/]\/)?$/su);
          expect(Prefix.parse(prefix.location)).toEqual(prefix);
        },
        names: quoted,
      },
    );
  });

  test("templates, and the keys placed under them", () => {
    const between = textOf(["/", "/", "x", "=", "-", "${", "}", "${a}", "${c}"], 2);
    const templates = fc.tuple(between, between, between).map(([x, y, z]) => `s3://b/t/${x}\${a}${y}\${b}${z}`);
    fuzz(templates, (template) => Layout.fromTemplate(template, KEYS), {
      check(layout, template) {
        const key = `${template.replaceAll("${a}", "value").replaceAll("${b}", "42").replace(/\/+$/, "")}/f`;
        expect(key.startsWith(layout.root.uri)).toBe(true);
        const inside = key.slice(layout.root.uri.length);
        const placed = layout.classify(inside);
        expect(inside.startsWith(placed.path)).toBe(true);
        // Text between the placeholders that also occurs in a value may cut that value short.
        if (!/[value42]/.test(template.slice(9).replaceAll(/\$\{[ab]\}/g, ""))) {
          expect(placed).toMatchObject({ values: ["value", "42"], path: inside.slice(0, -1) });
        }
      },
      names: () => /not closed|is not a partition key|Nothing shows where|two slashes/,
    });
  });

  test("date formats, and the dates written in them", () => {
    const letters = [
      "yyyy",
      "yyyy-MM",
      "yyyy/MM/dd",
      "yy",
      "MM",
      "M",
      "dd",
      "d",
      "HH",
      "mm",
      "ss",
      "-",
      "/",
      "'T'",
      "'",
    ];
    fuzz(textOf(letters, 4), readDateFormat, {
      check(format) {
        const FIELDS = [2026, 11, 28, 23, 59, 58];
        const write = ({ text, unit, most, as }) =>
          text ?? (as && "November".slice(0, most)) ?? String(FIELDS[unit]).slice(-most);
        const units = format.tokens.flatMap(({ unit }) => unit ?? []);
        const fields = readDate(format, format.tokens.map(write).join(""));
        expect(units.map((unit) => fields[unit])).toEqual(units.map((unit) => FIELDS[unit]));
      },
      names: quoted,
    });
  });

  test("name patterns, which match as the regular expression that they stand for", () => {
    const names = ["", "a", "b", "ab", "AB", "aa", "aba", "abab", "a_b", "bba"];
    fuzz(textOf(["a", "B", "ab", "_", "*", "*", "|", ",", ".*"]), readNamePattern, {
      check({ text, matches }) {
        const same = new RegExp(`^(?:${text.replaceAll(".", "\\.").replaceAll("*", ".*")})$`);
        expect(names.filter(matches)).toEqual(names.filter((name) => same.test(name.toLowerCase())));
      },
      names: quoted,
    });
  });

  test("markers, of which only a released or expired one is free", () => {
    const marker = { version: 1, holder: "etl-3", state: "held", ttlSeconds: 900, writeId: "1", extra: [] };
    const read = (body) => refusing(markerStatusOf({ body, etag: "e", modified: 0, date: 2000 }));
    fuzz(damagedText(marker), read, {
      check: ({ kind, marker: { state } }) => expect(kind).toBe(state === "released" ? "free" : "live"),
      names: () => STORED_CAUSE,
    });
  });

  test("drop records", () => {
    const record = {
      ...{ version: 1, state: "dropped", writeId: "1", table: "db.t", keys: ["dt"], identity: '["1"]', listed: true },
      ...{ droppedAt: 1, rule: "1d", objects: [["f", '"e"', 1, 1]], purge: { delayMs: 0, sharers: [] } },
      partition: { values: ["1"], descriptor: { Location: "s3://b/t/dt=1" }, parameters: { numRows: "7" } },
    };
    const read = (body) => refusing(decodeVersioned("drop record", body, dropRecordSchema)).value;
    fuzz(damagedText(record), read, {
      check: (value) => expect(read(encodeRecord(value))).toEqual(JSON.parse(JSON.stringify(value))),
      names: () => STORED_CAUSE,
    });
  });

  test("events", () => {
    const [direct, bridge] = [notification, bridged].map((send) => send("t/dt=a b%/f", { at: 1, etag: "e" }));
    const bodies = fc.oneof(damagedText(direct), damagedText(bridge), damagedText(snsEnvelope(direct)));
    const events = fc.oneof(
      ...[direct, bridge, viaSns(direct)].map(damaged),
      bodies.map((body) => viaSqs(body)),
    );
    fuzz(events, readEvent, {
      check({ created }) {
        for (const { bucket, key, at = 0 } of created) {
          expect(bucket).not.toBe("");
          expect(key).not.toBe("");
          expect(key.isWellFormed(), key).toBe(true);
          expect(Number.isFinite(at), `${at}`).toBe(true);
        }
      },
      names: () => /not JSON|not an S3 event|lacks its bucket|eventVersion|not form-encoded|not UTF-8/,
    });
  });

  test("payloads, of which no damaged one turns a dry run into a real one", () => {
    const payload = { table: "db.t", partition: { dt: "1" }, mode: "ADD", since: "2026-12-01", root: "s3://b/x" };
    const whole = { ...payload, dryRun: true };
    fuzz(fc.oneof(damaged(whole), damagedText(whole)), (event) => readPayload(event, FIELDS), {
      check(read, event) {
        const given = typeof event === "string" ? JSON.parse(event.trim()) : event;
        expect(Object.keys(read).sort()).toEqual(Object.keys(given).sort());
        expect(read.dryRun).toBe(given.dryRun);
      },
      names: () => new RegExp(`^(?:${FIELDS.join("|")}): |^The payload |is not a field here`),
    });
  });

  test("settings", () => {
    const values = textOf(
      ["s3://b/t", "/", ",", "=arn:aws:iam::111122223333:role/r", "true", "none", "7", "d", "*"],
      3,
    );
    fuzz(fc.tuple(of(...SETTING_NAMES), values), ([name, value]) => readSettings({ [`TABLEKEEPER_${name}`]: value }), {
      check({ purgeLocations, leaseTtlMs }, [name]) {
        expect(name === "PURGE_LOCATIONS" || purgeLocations.length === 0).toBe(true);
        expect(leaseTtlMs).toBeGreaterThanOrEqual(1000);
      },
      names: ([name]) => `TABLEKEEPER_${name}: `,
    });
  });

  test("table properties, of which a bad one of tablekeeper's own stops retention", () => {
    const own = ["timestamp", "format", "time-zone", "keep-newest", "x"].map((name) => `tablekeeper.retention.${name}`);
    const values = textOf(["${a}", "yyyy", "-MM", "UTC", "+1", "Europe/", "Oslo", "3", "2026", "-12"], 2);
    const read = ([name, value]) => {
      const Parameters = { "partition.retention.period": "1d", [own[0]]: "${a}", [name]: value };
      const { retention, deletionBlockedBy } = describeTable("db", {
        PartitionKeys: [{ Name: "a" }],
        Parameters,
      }).properties;
      expect(retention === undefined).toBe(deletionBlockedBy !== undefined);
      return refusing({ ...retention, why: deletionBlockedBy && inWords(deletionBlockedBy) });
    };
    fuzz(fc.tuple(of(...own), values, values), read, {
      check: ({ timestamp }, [, , value]) => expect(endOfSpan(timestamp, [value]) ?? 0).not.toBeNaN(),
      names: ([name]) => name,
    });
  });
});

describe("limits", () => {
  const padded = (value, length) => JSON.stringify(value).padEnd(length);
  const inSns = (depth) => (depth === 0 ? bridged("k") : snsEnvelope(inSns(depth - 1)));
  const inRecords = (depth) => Array.from({ length: depth }).reduce((inner) => ({ Records: [inner] }), bridged("k"));
  const template = (length) => Layout.fromTemplate("s3://b/${a}/${b}/".padEnd(length, "x"), KEYS);
  const setting = (length) => readSettings({ TABLEKEEPER_TABLE_PATTERN: "x".repeat(length) });

  test.each([
    ["a payload as text", 65_536, (length) => readPayload(padded({}, length), FIELDS), "longer than 65536"],
    ["a payload", 65_536, (length) => readPayload({ holder: "x".repeat(length - 13) }, FIELDS), "longer than 65536"],
    ["a setting", 16_384, setting, "TABLEKEEPER_TABLE_PATTERN is longer than 16384"],
    ["a template", 2048, template, "longer than 2048"],
    ["a date format", 256, (length) => readDateFormat("yyyy".padEnd(length)), "longer than 256"],
    ["a duration in days", 3_000_000, (days) => readDuration(`${days}d`), "at most 3000000d"],
    ["a message", 2 * 1024 * 1024, (length) => readEvent(padded(bridged("k"), length)), "longer than 2 MiB"],
    ["an event's key", 1024, (length) => readEvent(notification(" ".repeat(length))), "at most 1024 bytes"],
    ["an event's nesting in text", 8, (depth) => readEvent(inSns(depth)), "nested more than 8"],
    ["an event's nesting in records", 8, (depth) => readEvent(inRecords(depth)), "nested more than 8"],
  ])("%s may reach %i and no more", (_, most, read, message) => {
    expect(read(most)).toBeDefined();
    expect(() => read(most + 1)).toThrow(message);
  });

  test("nesting far past the limit is refused without following it", () => {
    expect(() => readEvent(inRecords(100_000))).toThrow("nested more than 8");
    expect(() => readPayload({ partition: inRecords(100_000) }, FIELDS)).toThrow("longer than 65536");
    expect(() => readEvent("[".repeat(100_000) + "]".repeat(100_000))).toThrow("not an S3 event");
  });

  test("a payload that is nested as deep as its length allows names the field", () => {
    for (const depth of [1000, 3000, 10_000, 30_000]) {
      const payload = `{"table":${"[".repeat(depth)}${"]".repeat(depth)}}`;
      expect(() => readPayload(payload, FIELDS)).toThrow(/^table: |^The payload is longer/);
    }
  });

  /** None of these could finish in a lifetime if a parser backtracked, or in minutes if one were quadratic. */
  test("text that is built to make a parser backtrack is read to its end", () => {
    const long = (piece) => piece.repeat(1_000_000);
    for (const text of [`${long("1")}!`, `1${long(" ")}!`, `1${long("d")}!`]) {
      expect(() => readDuration(text)).toThrow("longer than 64 characters");
    }
    for (const text of [`s3://b/${long("/")}x${long("/")}`, `s3://b/${long(" ")}x`]) {
      expect(Prefix.parse(text).key).toHaveLength(1_000_002);
      expect(() => Prefix.read(text)).toThrow("longer than S3 allows");
    }
    expect(() => Prefix.read(`s3://${long("b")}!`)).toThrow("is not an S3 location");
    expect(readNamePattern(`${"*a".repeat(100)}*b`).matches(long("a"))).toBe(false);
    expect(() => readDateFormat(`'${"''".repeat(120)}`)).toThrow("not closed");
    expect(endOfSpan({ pieces: [0], keys: KEYS, projections: [] }, [`2026-12-01T${long("1")}:`])).toBeUndefined();
  });
});
