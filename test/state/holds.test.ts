import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Aws } from "../../functions/aws/aws.js";
import { systemClock } from "../../functions/core/clock.js";
import { Prefix } from "../../functions/core/prefix.js";
import { textOf } from "../../functions/core/reason.js";
import { checkHolds } from "../../functions/deletion/hold-guard.js";
import { Holds } from "../../functions/holds/holds.js";
import { holdsInForce } from "../../functions/holds/listing.js";
import { saveHold, saveRelease } from "../../functions/holds/store.js";
import { partitionKey } from "../../functions/table/partition-key.js";
import { Sandbox } from "../../infra/sandbox/sandbox.js";
import { HOUR, NOW, pad, SECOND, times } from "../support/lake.js";

const STATE = Prefix.read("s3://state/tk/");
const tableOf = (name, ...keys) => ({ database: "db", name, keys: keys.map((key) => partitionKey(...key.split(":"))) });
const T = tableOf("t", "region", "day:int");
const partition = (...values) => ({ table: T, values, location: `s3://b/t/${values.join("/")}` });
const SIGNED = { at: NOW, actor: "ann", runId: "r" };

const fixture = (name) => JSON.parse(readFileSync(new URL(`../fixtures/${name}.json`, import.meta.url), "utf8"));

function open() {
  const sandbox = new Sandbox({ now: () => NOW });
  sandbox.s3.createBucket("state");
  const clock = { ...systemClock, elapsed: 0, monotonic: () => clock.elapsed, random: () => 0 };
  const aws = new Aws({ send: sandbox.send, clock });
  let count = 0;
  const place = async (scope, more = {}) => {
    const id = `h-${pad(++count, 12)}`;
    await saveHold(aws, STATE, { id, scope, reason: "case 7", ...SIGNED, ...more });
    return id;
  };
  const ask = async (subject, ignored) => (await new Holds(aws, STATE, ignored).current(subject.table, NOW))(subject);
  return { sandbox, clock, aws, place, ask };
}

describe("a hold's scope", () => {
  const table = { database: "db", table: "t" };
  const day = (value) => ({ ...table, partition: { day: value } });
  test.each([
    ["a pause holds a session", {}, { location: "s3://b/scratch/1" }, true],
    ["a database holds its tables", { database: "db" }, partition("eu", "1"), true],
    ["a database holds no other's", { database: "d" }, partition("eu", "1"), false],
    ["a table holds its staging directories", table, { table: T }, true],
    ["a table holds no other", table, { table: tableOf("t2", "day") }, false],
    ["a filter compares by type", day("1"), partition("eu", "01"), true],
    ["a filter leaves the rest", day("1"), partition("eu", "10"), false],
    ["a filter needs all its keys", { ...table, partition: { day: "1", region: "us" } }, partition("eu", "1"), false],
    ["a filter leaves the root's staging directories", day("1"), { table: T, location: "s3://b/t/_temporary" }, false],
    ["a filter whose key is gone holds all", day("1"), { table: tableOf("t", "dt"), values: ["x"] }, true],
    ["a filter whose type changed holds all", day("x"), partition("eu", "2"), true],
    ["a filter holds values of other keys", day("1"), partition("2"), true],
    ["a filter holds the table's place from others", day("1"), { location: "s3://b/t/x" }, true],
    ["a location holds what is inside", { location: "s3://b/x/" }, { location: "s3a://b//y/../x/1" }, true],
    ["a location holds what is around", { location: "s3://b/x/1/" }, { location: "s3://b/x" }, true],
    ["a location is resolved too", { location: "s3://b//x/" }, { location: "s3://b/x/1" }, true],
    ["a location leaves a longer name", { location: "s3://b/x/" }, { location: "s3://b/x1" }, false],
    ["one too long for its key holds", day("0".repeat(900)), partition("eu", "0"), true],
    ["one too long for its key leaves the rest", day("0".repeat(900)), partition("eu", "1"), false],
  ])("%s", async (_, scope, subject, isHeld) => {
    const { place, ask } = open();
    await place(scope, scope.table ? { locations: ["s3://b/t/"] } : {});
    expect((await ask(subject)).reason !== undefined).toBe(isHeld);
  });
});

test.each([
  ["string", "3", ["03", "3.0", " 3"], ["30", "x3"]],
  ["string", "true", ["TRUE"], ["false"]],
  ["string", "eu", ["eu"], ["EU", "eu1"]],
  ["bigint", "9007199254740993", ["09007199254740993"], ["9007199254740992"]],
  [
    "string",
    "2024-03-01",
    ["2024/03/01", "20240301", "2024-3-1", "2024030105", "2024-03"],
    ["2024/03/02", "2024-03-10"],
  ],
  ["string", "2024-03-01,2024-03-02", [], ["2024-03-01"]],
  ["string", "2024-03-01..2024-03-02", [], ["2024-03-01"]],
  ["int", "20240301", ["20240301"], ["20240302"]],
  ["timestamp", "2024-03-01", ["2024-03-01 00:00:00", "2024-03-01 23:00:00.0"], ["2024-03-02 00:00:00"]],
  ["timestamp", "2024-03-01T05:00:00+02:00", ["2024-03-01 03:00:00"], ["2024-03-01 04:00:00"]],
  ["string", "2024-03-01 05", ["2024-03-01", "2024/03/01/05"], ["2024-03-01 06"]],
])("on a %s key, a filter for %s holds %j and leaves %j", async (type, value, held, left) => {
  const { place, ask } = open();
  await place({ database: "db", table: "t", partition: { k: value } });
  const found = [];
  for (const it of [...held, ...left])
    if ((await ask({ table: tableOf("t", `k:${type}`), values: [it] })).reason) found.push(it);
  expect(found).toEqual(held);
});

test("an ended hold says when it ended: at its release, at its end, or now in a preview", async () => {
  const { sandbox, aws, place, ask } = open();
  const [first, second] = [await place({}), await place({}, { until: NOW + 2 * HOUR })];
  sandbox.advance(HOUR);
  expect(await saveRelease(aws, STATE, first, SIGNED)).toBe(true);
  const held = await ask({});
  expect(textOf(held.reason)).toEqual(expect.stringMatching(`${second} until .*case 7`));
  expect(held.endedAt).toEqual(NOW + HOUR);
  expect(await ask({}, [second])).toEqual({ endedAt: NOW + HOUR });
  sandbox.advance(5 * HOUR);
  expect(await saveRelease(aws, STATE, first, { ...SIGNED, runId: "later" })).toBe(false);
  expect(await ask({})).toEqual({ endedAt: NOW + 2 * HOUR });
});

test.each([
  ["an overwritten hold", (s3) => s3.put("state", s3.keys("state")[0], "{"), "holdUnreadable", /not JSON/],
  ["a newer hold", (s3) => s3.put("state", s3.keys("state")[0], '{"version":9}'), "holdUnreadable", /Deploy/],
  ["a stray object", (s3) => s3.put("state", "tk/holds/keep.txt", "t"), "holdUnreadable", /keep.txt/],
])("%s holds everything", async (_, damage, code, text) => {
  const { sandbox, place, ask } = open();
  await place({ database: "other" });
  sandbox.s3.put("state", "tk/holds/z/", "");
  expect(await ask({})).toEqual({});
  damage(sandbox.s3);
  const { reason } = await ask({});
  expect(reason.code).toEqual(code);
  expect(textOf(reason)).toEqual(expect.stringMatching(text));
});

test("a listing that fails, or that takes longer than the bound allows, holds everything", async () => {
  const { sandbox, clock, aws } = open();
  expect((await new Holds(aws, Prefix.read("s3://missing/")).current())({}).reason.code).toBe("holdsUnknown");
  const send = (...request) => {
    clock.elapsed += 26 * SECOND;
    return sandbox.send(...request);
  };
  expect(textOf((await new Holds(new Aws({ send, clock }), STATE).current())({}).reason)).toMatch(/too slowly/);
});

test.each(["its own", "AWS's"])("a run sees a new hold after ten seconds by %s clock", async (whose) => {
  const { sandbox, clock, aws, place } = open();
  const holds = new Holds(aws, STATE);
  await Promise.all([holds.current(), holds.current()]);
  await holds.current();
  expect(sandbox.counts).toEqual({ ListObjectsV2: 1 });
  if (whose === "AWS's") sandbox.advance(11 * SECOND);
  else clock.elapsed += 11 * SECOND;
  await place({});
  expect((await holds.current())({}).reason.code).toBe("paused");
});

test("a thousand holds cost one listing, their places, and the reasons of three", async () => {
  const { sandbox, place, ask } = open();
  for (let day = 0; day < 1000; day++) {
    await place({ database: "db", table: "t", partition: { day: `${day}` } }, { locations: ["s3://b/t/"] });
  }
  sandbox.resetRequests();
  expect(textOf((await ask(partition("eu", "999"))).reason)).toMatch("db.t where day=999");
  expect(sandbox.requests.map(({ operation }) => operation)).toEqual(["ListObjectsV2", ...Array(4).fill("GetObject")]);
});

describe("a hold that has ended", () => {
  /** So many places do not fit in a key. */
  const WIDE = { locations: times(40, (at) => `s3://b/a_table_with_a_long_name_${at}/`) };
  const subject = { location: WIDE.locations[7] };

  test("is fetched only for a purge whose delay had begun by then", async () => {
    const { sandbox, aws, place } = open();
    for (let count = 0; count < 1000; count++)
      await saveRelease(aws, STATE, await place({ database: "db" }, WIDE), SIGNED);
    await place({ database: "db" }, { ...WIDE, until: NOW + HOUR });
    sandbox.advance(2 * HOUR);
    sandbox.resetRequests();
    const holds = new Holds(aws, STATE);
    expect((await holds.current())(subject)).toEqual({});
    expect((await holds.current(T, NOW + HOUR + SECOND))(subject)).toEqual({});
    expect(sandbox.counts).toEqual({ ListObjectsV2: 3 });
    expect((await holds.current(T, NOW + SECOND))(subject)).toEqual({ endedAt: NOW + HOUR });
    expect(sandbox.counts).toEqual({ ListObjectsV2: 6, GetObject: 2 });
  });

  test("is not missed by a reading that was under way when its end was asked for", async () => {
    const { aws, place } = open();
    await saveRelease(aws, STATE, await place({ database: "db" }, WIDE), SIGNED);
    const holds = new Holds(aws, STATE);
    const first = holds.current();
    for (let turns = 0; turns < 100; turns++) await undefined;
    expect((await holds.current(T, NOW))(subject)).toEqual({ endedAt: NOW });
    await first;
  });

  test("stops a purge that was judged before it came and went, and no purge whose delay began later", async () => {
    const { sandbox, aws, place } = open();
    await saveRelease(aws, STATE, await place({ database: "db" }, WIDE), SIGNED);
    sandbox.advance(HOUR);
    const holds = new Holds(aws, STATE);
    const check = (delayBegan) => checkHolds(holds, [{ kind: "purge", subjects: [subject], delayBegan }]);
    await expect(check(NOW)).rejects.toThrow("delay starts again");
    await check(NOW + SECOND);
  });

  test("shows that in a key which has no room for its scope", async () => {
    const { sandbox, aws, place } = open();
    await place({ database: "db" }, { ...WIDE, until: NOW + HOUR });
    const stored = Object.fromEntries(
      sandbox.s3.keys("state").map((key) => [key, sandbox.s3.versions("state", key)[0]]),
    );
    expect(stored).toEqual(fixture("holds-end-in-key-v1"));
    expect((await new Holds(aws, STATE).current())(subject).reason.code).toBe("held");
    sandbox.advance(HOUR);
    sandbox.resetRequests();
    expect(await holdsInForce(aws, STATE)).toEqual([]);
    expect(sandbox.counts).toEqual({ ListObjectsV2: 1 });
  });
});

test("the holds of version 1 open", async () => {
  const { sandbox, ask } = open();
  for (const [key, body] of Object.entries(fixture("holds-v1"))) sandbox.s3.put("state", key, body);
  expect(textOf((await ask(partition("eu", "01"))).reason)).toMatch(/day=1 until 2027-01-01T00:00:00Z, for "case 7"/);
  expect(await ask(partition("eu", "2"))).toEqual({ endedAt: NOW });
});
