import { createHash } from "node:crypto";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { Sandbox } from "../../infra/sandbox/sandbox.js";
import { openDirectLake } from "../support/direct-lake.js";
import { createTable, DAY, HOUR, NOW, pad, times } from "../support/lake.js";
import { bridged, failedIn, notification, snsEnvelope, viaSqs } from "./senders.js";

const PURGE = { "external.table.purge": "true" };
/** Of the body that the harness gives every object. */
const ETAG = createHash("md5").update("x").digest("hex");

/** `dt=1`, written at NOW and expired two days later. The clock then stands an hour after the drop. */
async function withExpired({ properties = {}, keys = ["dt=1/old"] } = {}) {
  const lake = await openDirectLake({ PURGE_LOCATIONS: "s3://b/" });
  const table = lake.table({ properties: { "partition.retention.period": "1d", ...properties } });
  table.put(keys).add("1", "dt=1", { Parameters: { numRows: "7" } });
  lake.sandbox.advance(2 * DAY);
  expect((await lake.expire()).expired).toBe(1);
  lake.sandbox.advance(HOUR);
  await lake.discover();
  const records = () => lake.sandbox.s3.keys("state", "tk/records/");
  return { lake, table, records };
}

describe("late, repeated and out of order", () => {
  test("an event that comes twice, or to two instances at once, registers one partition", async () => {
    const lake = await openDirectLake();
    const table = lake.table().put("dt=1/f");
    const event = notification("t/dt=1/f");
    const reports = await Promise.all([lake.register(viaSqs(event, event)), lake.register(viaSqs(event))]);
    expect(reports.map(failedIn)).toEqual([[], []]);
    expect(table.values()).toEqual(["1"]);
    expect((await lake.register(event)).added).toBe(0);
  });

  test("a directory that is gone is not registered, though another's name starts alike", async () => {
    const lake = await openDirectLake();
    const table = lake.table().put("dt=10/f");
    expect((await lake.register(notification("t/dt=1/f"))).events).toMatchObject({ ignored: 1, failed: 0 });
    expect(table.values()).toEqual([]);
  });

  test("a deletion that arrives after the rewrite drops nothing", async () => {
    const lake = await openDirectLake();
    const table = lake.table().put("dt=1/f");
    await lake.register(
      viaSqs(notification("t/dt=1/f"), notification("t/dt=1/f", { eventName: "ObjectRemoved:Delete" })),
    );
    expect(table.values()).toEqual(["1"]);
  });

  test.each([
    ["with its time and ETag", notification("t/dt=1/old", { at: NOW, etag: ETAG })],
    ["with neither", notification("t/dt=1/old")],
    ["that was replayed with a new time", bridged("t/dt=1/old", { at: NOW + 3 * DAY, etag: ETAG })],
    ["for an earlier version", notification("t/dt=1/old", { at: NOW - DAY, etag: "0123" })],
  ])("a late event %s leaves an expired partition expired", async (_, event) => {
    const { lake, table } = await withExpired({ properties: PURGE });
    lake.sandbox.resetRequests();
    expect(await lake.register(viaSqs(event, event))).toMatchObject({ stayedExpired: 1, batchItemFailures: [] });
    expect(table.values()).toEqual([]);
    expect(lake.writes()).toEqual([]);
  });

  test("a late event for an object that is gone does not bring back its neighbours", async () => {
    const { lake, table } = await withExpired();
    await lake.register(notification("t/dt=1/_temporary/part-0", { at: NOW }));
    expect(table.values()).toEqual([]);
  });

  test("a rewrite with the same bytes is new, even if its event is dated before the drop", async () => {
    const { lake, table } = await withExpired();
    lake.sandbox.s3.put("b", "t/dt=1/old", lake.sandbox.s3.text("b", "t/dt=1/old"));
    await lake.register(notification("t/dt=1/old", { at: NOW + DAY, etag: ETAG }));
    expect(table.values()).toEqual(["1"]);
  });

  test("1,000 late events for a large expired partition cost one partition call and three to S3", async () => {
    const keys = times(3000, (at) => `dt=1/${pad(at, 4)}`);
    const { lake } = await withExpired({ keys });
    const late = keys.filter((_, at) => at % 3 === 0).map((key) => bridged(`t/${key}`, { at: NOW, etag: ETAG }));
    lake.sandbox.resetRequests();
    expect((await lake.register(viaSqs(late))).stayedExpired).toBe(1);
    expect(lake.sandbox.counts).toEqual({ GetDatabase: 1, GetTable: 1, BatchGetPartition: 1, GetObject: 3 });
  });

  test("after the purge, a late event registers nothing", async () => {
    const { lake, table } = await withExpired({ properties: PURGE });
    lake.sandbox.advance(DAY);
    expect((await lake.expire()).purged).toBe(1);
    await lake.register(notification("t/dt=1/old", { at: NOW, etag: ETAG }));
    expect(table.values()).toEqual([]);
  });

  test.each([
    ["a new object", "new", "x", {}],
    ["a folder marker", "", "", {}],
    ["an overwrite", "old", "other bytes", {}],
    ["an overwrite with the same bytes", "old", "x", {}],
    ["an upload that began before the drop", "new", "x", { lastModified: NOW }],
  ])("%s brings an expired partition back as it was, and cancels its purge", async (_, name, body, how) => {
    const { lake, table, records } = await withExpired({ properties: PURGE });
    lake.sandbox.s3.put("b", `t/dt=1/${name}`, body, how);
    const etag = createHash("md5").update(body).digest("hex");
    const events = [
      notification(`t/dt=1/${name}`, { at: lake.sandbox.now(), etag }),
      notification("t/dt=1/old", { at: NOW, etag: ETAG }),
    ];
    expect(await lake.register(viaSqs(events))).toMatchObject({ revived: 1, batchItemFailures: [] });
    expect(table.get("1").Parameters).toEqual({ numRows: "7" });
    expect(records()).toEqual([]);
  });

  test("a new object is found behind a page of old ones", async () => {
    const { lake, table } = await withExpired({ keys: times(30, (at) => `dt=1/f${pad(at)}`) });
    table.put("dt=1/g😀");
    lake.sandbox.pageSize = () => 7;
    await lake.register(viaSqs(notification("t/dt=1/f00"), notification("t/dt=1/g😀")));
    expect(table.values()).toEqual(["1"]);
  });

  test("a dry run reports a revival and leaves the record", async () => {
    const { lake, table } = await withExpired();
    table.put("dt=1/new");
    lake.sandbox.resetRequests();
    const report = await lake.register(viaSqs(notification("t/dt=1/new")), { settings: { DRY_RUN: "true" } });
    expect(report.revived).toBe(1);
    expect(failedIn(report)).toEqual([]);
    expect(lake.writes()).toEqual([]);
  });

  test("a revival that Glue cut short is finished by the retry", async () => {
    const { lake, table, records } = await withExpired();
    table.put("dt=1/new");
    lake.sandbox.fail("BatchCreatePartition", new ServiceError("AccessDenied", 403));
    const batch = viaSqs(notification("t/dt=1/new"));
    expect(failedIn(await lake.register(batch))).toEqual(["m0"]);
    expect(failedIn(await lake.register(batch))).toEqual([]);
    expect(table.values()).toEqual(["1"]);
    expect(records()).toEqual([]);
  });

  test("Glue is asked first: a partition that is registered again needs no drop record", async () => {
    const { lake, table } = await withExpired();
    table.add("1", "dt=1");
    lake.sandbox.resetRequests();
    await lake.register(notification("t/dt=1/old"));
    expect(lake.sandbox.counts).toEqual({ GetDatabase: 1, GetTable: 1, BatchGetPartition: 1, GetObject: 2 });
  });

  test("a write during a purge waits for its end, and is then registered without the old data", async () => {
    const { lake, table } = await withExpired({ properties: PURGE });
    lake.sandbox.advance(DAY);
    const fix = lake.sandbox.fail("DeleteObjects", new ServiceError("InternalError", 500), { times: Infinity });
    expect((await lake.expire()).totals).toEqual({ failed: 1 });
    fix();
    table.put("dt=1/new");
    const event = notification("t/dt=1/new");
    expect(await lake.register(viaSqs(event))).toMatchObject({ complete: false, batchItemFailures: [{}] });
    await expect(lake.register(event)).rejects.toThrow("being purged");
    expect(table.values()).toEqual([]);

    await lake.expire();
    await lake.register(event);
    expect(table.values()).toEqual(["1"]);
    expect(table.keys()).toEqual(["dt=1/new"]);
  });

  test("a write whose revival loses to a purge that ends at once is retried, not forgotten", async () => {
    const { lake, table, records } = await withExpired({ properties: PURGE });
    table.put("dt=1/new");
    const stop = lake.sandbox.intercept(({ operation, input }, next) => {
      if (operation === "PutObject" && input.Key === records()[0]) {
        table.remove("dt=1/old");
        lake.sandbox.s3.remove("state", input.Key);
      }
      return next();
    });
    const batch = viaSqs(notification("t/dt=1/new"));
    expect(failedIn(await lake.register(batch))).toEqual(["m0"]);
    stop();
    expect(failedIn(await lake.register(batch))).toEqual([]);
    expect(table.values()).toEqual(["1"]);
  });

  test("a damaged drop record is named, and holds back its own partition only", async () => {
    const { lake, table, records } = await withExpired();
    lake.sandbox.s3.put("state", records()[0], "{");
    table.put("dt=1/new", "dt=2/f");
    const report = await lake.register(viaSqs(notification("t/dt=1/new"), notification("t/dt=2/f")));
    expect(failedIn(report)).toEqual(["m0"]);
    expect(table.values()).toEqual(["2"]);
    expect(report.tables[0].reason).toContain(`s3://state/${records()[0]}`);
  });
});

describe("events and discovery agree", () => {
  const of = fc.constantFrom;
  const template = (path) => ({ "storage.location.template": `s3://b/t/${path}` });
  const text = of("a", "A", "a+b", "a b", "a%20b", "10%3A00", "10:00", "%2525", "100%", "é😀", "..", "_x", "", "a=b");
  const number = of("1", "01", "2", "-0", "x", "__HIVE_DEFAULT_PARTITION__");
  const keyed = (names, value) => fc.tuple(of(...names), value).map((pair) => pair.join("="));
  const LAYOUTS = [
    { keys: ["k", "n:int"], folders: [keyed(["k", "k", "K"], text), keyed(["n"], number)] },
    { keys: ["k"], folders: [keyed(["k"], text)], properties: { "tablekeeper.discover.ready-marker": "_SUCCESS" } },
    {
      keys: ["x:double", "c:char(2)"],
      folders: [keyed(["x"], of("1", "1.0", "1.5")), keyed(["c"], of("a", "a ", "abc"))],
    },
    { keys: ["n:int", "k"], folders: [text, of("fixed"), number], properties: template("${k}/fixed/${n}") },
    {
      keys: ["day:date"],
      folders: [of("2026", "2024", "26"), of("02", "12", "2"), of("01", "29")],
      properties: { ...template("${day}/"), "projection.day.format": "yyyy/MM/dd" },
    },
  ];
  const odd = of("_temporary", ".hidden", "stray", "");
  const file = of("f", "_SUCCESS", "", "a+b %20.gz", "sub/f");
  const keyIn = ({ folders }) =>
    fc
      .tuple(...folders.map((folder) => fc.oneof({ arbitrary: folder, weight: 12 }, odd)), file, fc.nat(9))
      .map((parts) => parts.slice(0, parts.at(-1) === 0 ? -2 : -1).join("/"));
  const senders = of(notification, bridged, (key) => snsEnvelope(notification(key)));
  const stories = of(...LAYOUTS).chain((layout) =>
    fc.uniqueArray(keyIn(layout), { minLength: 1, maxLength: 12, size: "max" }).chain((keys) =>
      fc.record({
        layout: fc.constant(layout),
        keys: fc.constant(keys),
        order: fc.shuffledSubarray([...keys, ...keys], { minLength: 2 * keys.length }),
        send: senders,
        batchSize: of(1, 3, 100),
      }),
    ),
  );

  test("any keys give the same catalog by events, shuffled and repeated, as by discovery", async () => {
    const lake = await openDirectLake();
    const seen = { partitions: 0, duplicates: 0 };
    const fresh = ({ keys, properties }, objects) => {
      const sandbox = new Sandbox({ now: () => NOW });
      for (const bucket of ["b", "state"]) sandbox.s3.createBucket(bucket);
      return [createTable(sandbox, { keys, properties }).put(objects), { sendAs: () => sandbox.send }];
    };
    const property = fc.asyncProperty(stories, async ({ layout, keys, order, send, batchSize }) => {
      const [discovered, timer] = fresh(layout, keys);
      const { added, duplicates = 0 } = await lake.discover({}, timer);
      const [notified, events] = fresh(layout, keys);
      for (let at = 0; at < order.length; at += batchSize) {
        const batch = viaSqs(order.slice(at, at + batchSize).map((key) => send(`t/${key}`)));
        expect(failedIn(await lake.register(batch, events))).toEqual([]);
      }
      // Of two directories for one partition, the first to be registered stays, and events have no order.
      if (duplicates === 0) expect(notified.partitions()).toEqual(discovered.partitions());
      expect(notified.values()).toHaveLength(added);
      const after = await lake.discover({}, events);
      expect(after.added).toBe(0);
      expect(after.dropped).toBe(0);
      expect(after.moved).toBeUndefined();
      seen.partitions += added;
      seen.duplicates += duplicates;
    });
    await fc.assert(property, { seed: 5, numRuns: 70 });
    expect(seen.partitions).toBeGreaterThan(100);
    expect(seen.duplicates).toBeGreaterThan(5);
  });
});
