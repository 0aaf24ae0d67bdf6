import { describe, expect, test } from "vitest";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { openDirectLake } from "../support/direct-lake.js";
import { HOUR, MINUTE, NOW, openLake, pad, SECOND, times } from "../support/lake.js";
import { bridged, failedIn, formEncode, notification, snsEnvelope, TEST_EVENT, viaSns, viaSqs } from "./senders.js";

const INDEX = "tk/index/locations.json";
const ALWAYS = { times: Number.POSITIVE_INFINITY };
const denied = () => new ServiceError("AccessDenied", 403);

/** Makes Glue fail, inside a 200, every attempt to create the partition with this value. */
function refuseValue(lake, value, ErrorCode) {
  return lake.sandbox.intercept(async ({ operation, input }, next) => {
    if (operation !== "BatchCreatePartition") return next();
    const others = input.PartitionInputList.filter(({ Values }) => Values[0] !== value);
    if (others.length === input.PartitionInputList.length) return next();
    if (others.length > 0) await next({ ...input, PartitionInputList: others });
    return { Errors: [{ PartitionValues: [value], ErrorDetail: { ErrorCode, ErrorMessage: "No." } }] };
  });
}

describe("shapes", () => {
  test.each([
    ["a bucket notification", notification],
    ["a notification through SNS", (key) => viaSns(notification(key))],
    ["a notification through SQS", (key) => viaSqs(notification(key))],
    ["a notification through SNS and SQS", (key) => viaSqs(snsEnvelope(notification(key)))],
    ["EventBridge", bridged],
    ["EventBridge through SQS", (key) => viaSqs(bridged(key))],
    ["EventBridge through SNS and SQS", (key) => viaSqs(snsEnvelope(bridged(key)))],
    ["a later minor version", (key) => notification(key, { eventVersion: "2.10" })],
    ["a finished upload", (key) => notification(key, { eventName: "ObjectCreated:CompleteMultipartUpload" })],
    ["a type that was typed by hand", (key) => bridged(key, { "detail-type": " object\u00a0created" })],
    ["MinIO's name for the event", (key) => notification(key, { eventName: "s3:ObjectCreated:Put" })],
  ])("%s registers the partition", async (_, send) => {
    const lake = await openLake();
    const table = lake.table().put("dt=1/f", "dt=2/f");
    expect(await lake.register(send("t/dt=1/f"))).toMatchObject({
      complete: true,
      tables: [{ table: "db.t", outcome: "done", added: 1 }],
      events: { received: 1, ignored: 0, unreadable: 0, failed: 0 },
    });
    expect(table.partitions()).toEqual({ 1: "dt=1" });
    expect(table.get("1").StorageDescriptor.Columns).toEqual([{ Name: "id", Type: "int" }]);
  });

  test("test events and deletions are counted and dropped without a request", async () => {
    const lake = await openLake();
    lake.table().put("dt=1/f");
    const removed = notification("t/dt=1/f", { eventName: "ObjectRemoved:Delete" });
    const deleted = bridged("t/dt=1/f", { "detail-type": "Object Deleted" });
    expect(await lake.register(viaSqs(TEST_EVENT, snsEnvelope(TEST_EVENT), removed, deleted))).toMatchObject({
      events: { received: 4, ignored: 4, failed: 0 },
      batchItemFailures: [],
    });
    expect((await lake.register(TEST_EVENT)).events).toMatchObject({ received: 1, ignored: 1 });
    expect(lake.sandbox.counts).toEqual({});
  });

  test("objects in no partition directory are counted and dropped", async () => {
    const lake = await openLake();
    const keys = ["f", "dt=1", "dt=1_$folder$", "_temporary/0/dt=1/f", "other=1/f", "dt=x/f", "dt=/f"];
    const table = lake.table({ keys: ["dt:int"] }).put(keys);
    const events = [...keys.map((key) => notification(`t/${key}`)), notification("t/dt=1/f", { bucket: "other" })];
    expect(await lake.register(viaSqs(events))).toMatchObject({ events: { received: 8, ignored: 8, failed: 0 } });
    expect(table.values()).toEqual([]);
  });

  test("a notification's key is form-decoded before Hive's escapes are", async () => {
    const lake = await openLake();
    const table = lake.table({ keys: ["ts"] }).put("ts=10%3A00/red flower.gz");
    const event = notification("");
    event.Records[0].s3.object.key = "t/ts%3D10%253A00/red+flower.gz";
    await lake.register(event);
    expect(table.partitions()).toEqual({ "10:00": "ts=10%3A00" });
  });

  test.each([
    ["t/q=a+b/f", "q=a+b/f", { "a+b": "q=a+b" }],
    ["t/q=a+b/f", "q=a b/f", { "a b": "q=a b" }],
    ["t/q=10%3A00/f", "q=10%3A00/f", { "10:00": "q=10%3A00" }],
    ["t/q%3D10%253A00/red+flower", "q=10%3A00/red flower", { "10:00": "q=10%3A00" }],
    ["t/q=100%/f", "q=100%/f", { "100%": "q=100%" }],
    ["t/q=a+b/f", "q=a b/another", {}],
  ])("S3 decides how EventBridge spelled %s when it holds %s", async (key, object, partitions) => {
    const lake = await openLake();
    const table = lake.table({ keys: ["q"] }).put(object);
    await lake.register(bridged(key));
    expect(table.partitions()).toEqual(partitions);
  });

  test("the report says how long the earliest new partition waited", async () => {
    const lake = await openLake();
    lake.table().put("dt=1/f", "dt=2/f").add("2", "dt=2");
    const events = [bridged("t/dt=1/f", { at: NOW - 40 * SECOND }), bridged("t/dt=2/f", { at: NOW - HOUR })];
    const { lagSeconds } = (await lake.register(viaSqs(events), { clock: standingClock(lake) })).events;
    expect(lagSeconds).toBe(40);
  });
});

const standingClock = (lake) => ({ ...lake.host().clock, monotonic: () => 0 });

describe("routing", () => {
  test("a table is not taken for another whose location starts alike", async () => {
    const lake = await openDirectLake();
    const [first, second] = ["table", "table2"].map((name) => lake.table({ name }).put("dt=1/f"));
    const { tables } = await lake.register(notification("table2/dt=1/f"));
    expect(tables.length).toBe(1);
    expect(first.values()).toEqual([]);
    expect(second.values()).toEqual(["1"]);
  });

  test("every table whose location holds the object gets its partition", async () => {
    const lake = await openDirectLake();
    const tables = [
      lake.table({ keys: ["dt", "hour"] }).put("dt=1/hour=2/f"),
      lake.table({ name: "daily", location: "s3a://b/t/" }),
      lake.table({ name: "one_day", location: "s3://b/t/dt=1", keys: ["hour"] }),
      lake.table({ name: "private", location: "s3://b/t", properties: { "discover.partitions": undefined } }),
    ];
    await lake.register(notification("t/dt=1/hour=2/f"));
    expect(tables.map((table) => table.values())).toEqual([["1,2"], ["1"], ["2"], []]);
  });

  const replica = { Name: "db", DatabaseInput: { Name: "db", Parameters: { "repl.target.for": "true" } } };
  test.each([
    ["has opted out", (_, table) => table.set({ "discover.partitions": "false" })],
    ["only drops", (_, table) => table.set({ "tablekeeper.discover.mode": "drop" })],
    ["has become Iceberg", (_, table) => table.set({ table_type: "ICEBERG" })],
    ["has moved", (_, table) => table.set({}, { StorageDescriptor: { Location: "s3://b/elsewhere" } })],
    ["is gone", (_, table) => table.drop()],
    ["is in a replication target", (lake) => lake.sandbox.call("UpdateDatabase", replica)],
    ["is outside the table pattern", (lake) => Object.assign(lake.settings, { TABLE_PATTERN: "x*" })],
    ["is outside the database pattern", (lake) => Object.assign(lake.settings, { DATABASE_PATTERN: "x*" })],
    ["is of another type", (lake) => Object.assign(lake.settings, { TABLE_TYPES: "MANAGED_TABLE" })],
  ])("a table that %s since it was indexed gets nothing, and its message is done with", async (_, change) => {
    const lake = await openDirectLake();
    const table = lake.table();
    await lake.discover();
    change(lake, table.put("dt=1/f"));
    const report = await lake.register(viaSqs(notification("t/dt=1/f")));
    expect(report).toMatchObject({ batchItemFailures: [], events: { ignored: 1, failed: 0 } });
    expect(lake.sandbox.counts.BatchCreatePartition).toBeUndefined();
  });

  test("a partition gets the table's keys and columns as they are now", async () => {
    const lake = await openDirectLake();
    const table = lake.table();
    await lake.discover();
    const StorageDescriptor = { Location: "s3://b/t", Columns: [{ Name: "note", Type: "string" }] };
    table.set({}, { PartitionKeys: [{ Name: "day", Type: "int" }], StorageDescriptor }).put("day=07/f");
    await lake.register(notification("t/day=07/f"));
    expect(table.get("7").StorageDescriptor).toMatchObject({ ...StorageDescriptor, Location: "s3://b/t/day=07" });
  });

  test("a new table waits for the timer, which also adds what it missed", async () => {
    const lake = await openDirectLake();
    await lake.discover();
    const table = lake.table().put("dt=1/f");
    expect((await lake.register(notification("t/dt=1/f"))).events.ignored).toBe(1);
    await lake.discover();
    table.put("dt=2/f");
    await lake.register(notification("t/dt=2/f"));
    expect(table.values()).toEqual(["1", "2"]);
  });

  test.each([
    ["missing", (lake) => lake.sandbox.s3.remove("state", INDEX)],
    ["damaged", (lake) => lake.sandbox.s3.put("state", INDEX, "{")],
    ["for other settings", (lake) => Object.assign(lake.settings, { TABLE_PATTERN: "t" })],
  ])("an index that is %s is built on the spot, once", async (_, spoil) => {
    const lake = await openDirectLake();
    await lake.discover();
    const table = lake.table().put("dt=1/f", "dt=2/f");
    spoil(lake);
    lake.sandbox.resetRequests();
    for (const key of table.keys()) await lake.register(notification(`t/${key}`));
    expect(table.values()).toEqual(["1", "2"]);
    expect(lake.sandbox.counts.GetTables).toBe(1);
  });

  test("the timer keeps an unchanged index from going stale", async () => {
    const lake = await openDirectLake();
    lake.table();
    for (let run = 0; run < 3; run++) {
      await lake.discover();
      lake.sandbox.advance(HOUR + MINUTE);
    }
    lake.sandbox.resetRequests();
    await lake.register(notification("elsewhere/f"));
    expect(lake.sandbox.counts).toEqual({ GetObject: 1 });
  });

  test("an index from a newer release is worked around and not overwritten", async () => {
    const lake = await openDirectLake();
    const table = lake.table().put("dt=1/f");
    lake.sandbox.s3.put("state", INDEX, '{"version":2}');
    await lake.register(notification("t/dt=1/f"));
    expect(table.values()).toEqual(["1"]);
    expect(lake.sandbox.s3.text("state", INDEX)).toEqual('{"version":2}');
  });

  test("an index that cannot be stored is a warning, and the partition is registered", async () => {
    const lake = await openDirectLake();
    lake.table().put("dt=1/f");
    lake.sandbox.fail("PutObject", denied());
    const report = await lake.register(notification("t/dt=1/f"));
    expect(report).toMatchObject({ added: 1, warnings: [expect.stringContaining("s3:PutObject")] });
  });

  test("a database that the timer could not read keeps its place in the index", async () => {
    const lake = await openDirectLake();
    const table = lake.table();
    await lake.discover();
    lake.sandbox.fail("GetTables", denied(), ALWAYS);
    await lake.discover();
    table.put("dt=1/f");
    const report = await lake.register(notification("t/dt=1/f"));
    expect(report).toMatchObject({ added: 1, warnings: [expect.stringContaining("could not be read")] });
  });

  test("a database that is denied does not hold up the events of the others", async () => {
    const lake = await openDirectLake();
    lake.table().put("dt=1/f");
    lake.table({ database: "secret" });
    lake.sandbox.fail("GetTables", denied(), { ...ALWAYS, when: ({ DatabaseName }) => DatabaseName === "secret" });
    const report = await lake.register(viaSqs(notification("t/dt=1/f")));
    expect(report).toMatchObject({
      added: 1,
      batchItemFailures: [],
      warnings: [expect.stringContaining("not be read")],
    });
  });

  test("a dry run reports the partition and writes nothing, not even the index", async () => {
    const lake = await openDirectLake({ DRY_RUN: "true" });
    lake.table().put("dt=1/f");
    expect(await lake.register(notification("t/dt=1/f"))).toMatchObject({ dryRun: true, added: 1 });
    expect(lake.writes()).toEqual([]);
  });

  test.each([
    ["month=01/day=2", ["01", "2"]],
    ["month=1/day=2", ["01", "02"]],
    ["month=001/day=002", ["001", "002"]],
  ])("an object in %s adds no twin beside %j", async (path, values) => {
    const lake = await openDirectLake();
    const table = lake.table({ keys: ["month:int", "day:int"] });
    table.put(`${path}/f`).add(values, path);
    await lake.register(notification(`t/${path}/f`));
    expect(table.values()).toEqual([values.join()]);
  });
});

describe("failures", () => {
  test("of a batch, only the unreadable message and the one that Glue keeps failing come back", async () => {
    const lake = await openDirectLake();
    const table = lake.table().put("dt=good/f", "dt=bad/f");
    const fix = refuseValue(lake, "bad", "InternalServiceException");
    const batch = viaSqs(notification("t/dt=good/f"), TEST_EVENT, "not JSON", notification("t/dt=bad/f"));
    const report = await lake.register(batch);
    expect(table.values()).toEqual(["good"]);
    expect(failedIn(report)).toEqual(["m2", "m3"]);
    expect(report).toMatchObject({ complete: false, events: { received: 3, ignored: 1, unreadable: 1, failed: 1 } });
    expect(lake.log).toContainEqual(
      expect.objectContaining({ messageId: "m2", reason: expect.stringMatching("JSON") }),
    );
    fix();
    expect(failedIn(await lake.register(batch))).toEqual(["m2"]);
    expect(table.values()).toEqual(["bad", "good"]);
  });

  test("a partition that Glue can never take is reported, and its message is not sent round again", async () => {
    const lake = await openDirectLake();
    lake.table().put("dt=good/f", "dt=bad/f");
    refuseValue(lake, "bad", "InvalidInputException");
    expect(await lake.register(viaSqs(notification("t/dt=good/f"), notification("t/dt=bad/f")))).toMatchObject({
      batchItemFailures: [],
      events: { failed: 1 },
      tables: [{ outcome: "failed", added: 1, reason: expect.stringContaining('["bad"]') }],
    });
  });

  test.each([
    ["BatchCreatePartition", ({ TableName }) => TableName === "t", ["m0"]],
    ["ListObjectsV2", ({ Prefix }) => Prefix.startsWith("t/"), ["m0"]],
    ["BatchGetPartition", ({ TableName }) => TableName === "t", ["m0", "m1"]],
    ["GetTable", ({ Name }) => Name === "t", ["m0", "m1", "m2"]],
    ["GetObject", ({ Key }) => Key === INDEX, ["m0", "m1", "m2", "m3"]],
  ])("a denied %s fails just the messages that depend on it", async (operation, when, failed) => {
    const lake = await openDirectLake();
    lake.table().put("dt=new/f", "dt=known/f", "stray").add("known", "dt=known");
    lake.table({ name: "u" }).put("dt=1/f");
    lake.sandbox.fail(operation, denied(), { ...ALWAYS, when });
    const keys = ["t/dt=new/f", "t/dt=known/f", "t/stray", "u/dt=1/f"];
    const report = await lake.register(viaSqs([...keys.map((key) => notification(key)), TEST_EVENT]));
    expect(failedIn(report)).toEqual(failed);
    expect(report.tables[0]).toMatchObject({ outcome: "failed", reason: expect.stringContaining("was denied") });
  });

  test.each([notification, bridged, (key) => viaSns(notification(key))])(
    "a direct invocation that could not register fails with the cause, so that Lambda retries it (%#)",
    async (send) => {
      const lake = await openDirectLake();
      const table = lake.table().put("dt=1/f");
      lake.sandbox.fail("BatchCreatePartition", denied());
      await expect(lake.register(send("t/dt=1/f"))).rejects.toThrow(/^db\.t: glue:BatchCreatePartition .* denied/);
      await lake.register(send("t/dt=1/f"));
      expect(table.values()).toEqual(["1"]);
    },
  );

  test("an invocation that runs out of time hands back what it has not registered", async () => {
    const lake = await openDirectLake();
    const table = lake.table();
    await lake.discover();
    const keys = times(60, (day) => `dt=${day}/f`);
    table.put(keys);
    const report = await lake.register(viaSqs(keys.map((key) => notification(`t/${key}`))), { requests: 20 });
    const missing = keys.flatMap((_, day) => (table.values().includes(String(day)) ? [] : [`m${day}`]));
    expect(report.complete).toBe(false);
    expect(failedIn(report)).toEqual(expect.arrayContaining(missing));
  });
});

describe("cost", () => {
  const LOOK_UP = { GetDatabase: 1, GetTable: 1, BatchGetPartition: 1 };

  test.each([
    ["notifications", notification, "dt=1", {}],
    ["EventBridge events whose keys could be encoded", bridged, "dt=10%3A00", {}],
    ["encoded EventBridge events", (key) => bridged(formEncode(key)), "dt=1", {}],
    ["notifications with a ready marker", notification, "dt=1", { "tablekeeper.discover.ready-marker": "f 0999" }],
  ])("1,000 %s in one partition cost three partition calls and four to S3", async (_, send, folder, properties) => {
    const lake = await openDirectLake();
    const table = lake.table({ properties });
    await lake.discover();
    const keys = times(1000, (at) => `${folder}/f ${pad(at, 4)}`);
    table.put(keys);
    const batch = viaSqs(keys.map((key) => send(`t/${key}`)));
    lake.sandbox.resetRequests();
    expect(await lake.register(batch)).toMatchObject({ added: 1, events: { received: 1000, ignored: 0 } });
    expect(lake.sandbox.counts).toEqual({
      ...LOOK_UP,
      GetPartitions: 1,
      BatchCreatePartition: 1,
      GetObject: 3,
      ListObjectsV2: 1,
    });

    lake.sandbox.resetRequests();
    await lake.register(batch);
    const asked = folder.includes("%") ? 2 : 1;
    expect(lake.sandbox.counts).toEqual({ ...LOOK_UP, BatchGetPartition: asked, GetObject: 2 });
  });

  test("new partitions of one table share their Glue calls", async () => {
    const lake = await openDirectLake();
    const keys = times(20, (day) => `dt=${day}/f`);
    lake.table().put(keys);
    expect((await lake.register(viaSqs(keys.map((key) => notification(`t/${key}`))))).added).toBe(20);
    expect(lake.sandbox.counts).toMatchObject({ ...LOOK_UP, BatchCreatePartition: 1 });
  });

  test("a held table lease is neither read nor waited for", async () => {
    const lake = await openDirectLake();
    lake.table().put("dt=1/f");
    const held = { version: 1, holder: "another", state: "held", ttlSeconds: 900, writeId: "1" };
    lake.sandbox.s3.put("state", "tk/leases/db.t.json", JSON.stringify(held));
    expect((await lake.register(notification("t/dt=1/f"))).added).toBe(1);
    expect(lake.sandbox.requests.filter(({ input }) => input.Key?.includes("leases/"))).toEqual([]);
  });

  test("a cold start in a catalog of 10,000 tables makes nine requests", async () => {
    const lake = await openDirectLake();
    const table = lake.table().put("dt=1/f");
    const like = { PartitionKeys: [{ Name: "dt" }], Parameters: { "discover.partitions": "true" } };
    for (let at = 1; at < 10_000; at++) {
      const TableInput = { ...like, Name: `t${at}`, StorageDescriptor: { Location: `s3://b/t${at}` } };
      lake.sandbox.call("CreateTable", { DatabaseName: "db", TableInput });
    }
    await lake.register(notification("builds/the/index"));
    expect(JSON.parse(lake.sandbox.s3.text("state", INDEX)).tables).toHaveLength(10_000);
    lake.sandbox.resetRequests();
    await lake.register(viaSqs(bridged("t/dt=1/f")));
    expect(table.values()).toEqual(["1"]);
    expect(lake.sandbox.requests.length).toBe(9);
  });
});
