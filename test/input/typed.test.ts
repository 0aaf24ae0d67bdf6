import { describe, expect, test } from "vitest";
import { readEvent } from "../../functions/jobs/events/event-shapes.js";
import { readMarker } from "../../functions/lease/marker.js";
import { startRun } from "../../functions/runtime/host.js";
import { namedTable, readPayload } from "../../functions/runtime/payload.js";
import { readSettings } from "../../functions/runtime/settings.js";
import { describeTable } from "../../functions/table/table.js";
import { bridged, notification } from "../events/senders.js";
import { openDirectLake } from "../support/direct-lake.js";
import { DAY, HOUR } from "../support/lake.js";

const FIELDS = ["database", "table", "partition", "mode", "since", "root", "holder", "dryRun", "force", "verbose"];

/** What shells, consoles and editors leave around a value. */
const WRAPS = [
  ["blanks", (text) => ` \t${text} `],
  ["a no-break space", (text) => `${text}\u00a0`],
  ["a carriage return", (text) => `${text}\r`],
  ["a byte-order mark", (text) => `\ufeff${text}`],
  ["double quotes", (text) => `"${text}"`],
  ["single quotes and blanks", (text) => ` ' ${text} ' `],
  ["curly quotes", (text) => `“${text}”`],
];

const FILES = [
  ["text", (json) => json],
  ["text in a JSON string", (json) => JSON.stringify(json)],
  ["UTF-8 with a byte-order mark and CRLF", (json) => Buffer.from(`\ufeff${json.replaceAll("\n", "\r\n")}\r\n`)],
  ["UTF-16, as PowerShell writes it", (json) => Buffer.from(`\ufeff${json}\r\n`, "utf16le")],
];

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));
const mapNames = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [change(name), value]));
/** Without its functions, which compare by identity. */
const plain = (value) => JSON.parse(JSON.stringify(value));

describe("payloads", () => {
  const read = (event) => {
    const { database, table, ...rest } = readPayload(event, FIELDS);
    return { ...rest, table: namedTable({ database, table, ...rest }) };
  };
  const typed = { table: "db.t", mode: "SYNC", since: "2h", root: "s3://b/tmp/", dryRun: "true", force: "false" };
  const clean = { ...typed, dryRun: true, force: false, partition: { month: "12", year: "2026" } };

  test("a clean one is read", () => {
    const table = { database: "db", name: "t" };
    expect(read(clean)).toEqual({ ...clean, table, since: { agoMs: 2 * HOUR }, root: { bucket: "b", key: "tmp/" } });
  });

  test.each(WRAPS)("values may have %s", (_, wrap) => {
    expect(read({ ...clean, ...mapValues(typed, wrap) })).toEqual(read(clean));
  });

  test.each(FILES)("a payload or an event may come as %s", (_, save) => {
    expect(read(save(JSON.stringify(clean, null, 2)))).toEqual(read(clean));
    expect(readEvent(save(JSON.stringify(bridged("é"), null, 2))).created).toEqual([{ bucket: "b", key: "é" }]);
  });

  test.each([
    { table: "DB.T", mode: "full", dryRun: "TRUE", since: "120 Minutes" },
    { database: "DB", table: "t" },
    { database: "db", table: "db.t" },
    { table: "`db`.`t`" },
    { table: '"db"."t"' },
    { root: "s3a://b/tmp" },
    { root: "S3://b/tmp//" },
    { partition: { year: 2026, month: 12 } },
    { partition: '{"year": "2026", "month": "12"}' },
  ])("%j changes nothing", (change) => expect(read({ ...clean, ...change })).toEqual(read(clean)));

  test.each(["2026-12-01", "2026-12-01 00:00", "2026-12-01t00:00:00.000z", "2026-12-01T05:30:00+0530"])(
    "since may be written %s",
    (since) => expect(read({ since }).since).toEqual({ at: Date.UTC(2026, 11, 1) }),
  );

  const timer = { source: "aws.events", "detail-type": "Scheduled Event", time: "2026-12-01T00:00:00Z", detail: {} };
  test("a timer's event asks for everything, unless a field was added to it", () => {
    expect(read(timer)).toEqual({});
    expect(read({ ...timer, dryRun: true })).toEqual({ dryRun: true });
  });

  test.each([
    [{ dry_run: true }, '"dry_run" is not a field here. Did you mean dryRun?'],
    [{ Table: "db.t" }, "Did you mean table?"],
    [{ ...timer, detail: { dryRun: true } }, '"dryRun" is inside the event\'s detail'],
    [notification("k"), '"Records" is not a field here'],
    [{ dryRun: "yes" }, 'dryRun: "yes" is not allowed. Use one of: true, false.'],
    [{ dryRun: null }, "dryRun: "],
    [{ table: "" }, "table: "],
    [{ database: ' "" ' }, "database: "],
    [{ table: ["db.t"] }, "table: "],
    [{ table: "t" }, "Write it as database.name"],
    [{ database: "other", table: "db.t" }, 'is not in the database "other"'],
    [{ force: true }, "force needs a table"],
    [{ partition: { dt: "1" } }, "partition needs a table"],
    [{ table: "db.t", partition: {} }, "partition: No key is named"],
    [{ table: "db.t", partition: "dt=1" }, "partition: The value is not JSON"],
    [{ table: "db.t", partition: { id: 2 ** 60 } }, 'The value for "id" must be text'],
    [{ since: "20261201" }, "not a clear, valid time"],
    [{ since: "01/12/2026" }, "Write a time as"],
    [{ since: "yesterday" }, "Write a time as"],
    [{ since: "2026-02-30" }, "not a clear, valid time"],
    [null, "must be a JSON object"],
    [[], "must be a JSON object"],
    ["", "is not JSON"],
    ["{'table': 'db.t'}", "double quotes"],
    [Buffer.from('{"table":"db.é"}', "latin1"), "Save it as UTF-8"],
  ])("%j is refused with the cause", (payload, message) => expect(() => read(payload)).toThrow(message));

  test("every function refuses a bad payload or setting before any request", async () => {
    const lake = await openDirectLake();
    for (const invoke of [lake.discover, lake.expire, lake.restore, lake.clean]) {
      await expect(invoke({ dry_run: true })).rejects.toThrow("Did you mean dryRun?");
    }
    const table = { table: "db.t" };
    const calls = { discover: table, expire: table, restore: table, clean: {}, register: bridged("k") };
    for (const [name, event] of Object.entries(calls)) {
      await expect(lake[name](event, { settings: { DRY_RUN: "1" } })).rejects.toThrow("TABLEKEEPER_DRY_RUN: ");
      await expect(lake[name](event, { settings: { STATE_LOCATION: " " } })).rejects.toThrow("LOCATION is not set");
    }
    expect(lake.sandbox.counts).toEqual({});
  });

  test.each([
    [{ " Region ": "eu", N: " 01 " }, ["eu,1"]],
    [{ region: "'eu'" }, ["eu,1"]],
    [{ region: " us" }, [" us,3", "us,2"]],
    [{ region: "us" }, ["us,2"]],
    [{ region: "EU" }, []],
  ])("the partition %j selects %j", async (partition, values) => {
    const lake = await openDirectLake();
    const table = lake
      .table({ keys: ["region", "n:int"] })
      .put("region=eu/n=1/f", "region=us/n=2/f", "region= us/n=3/f");
    await lake.discover({ table: "db.t", partition });
    expect(table.values()).toEqual(values);
  });

  test.each([
    [{ day: "1" }, '"day" is not a partition key. Use n.'],
    [{ n: "one" }, '"one" is not a valid value for n'],
    [{ n: "1", N: "2" }, "names n twice"],
  ])("the partition %j fails the run with the cause", async (partition, message) => {
    const lake = await openDirectLake();
    lake.table({ keys: ["n:int"] });
    await expect(lake.discover({ table: "db.t", partition })).rejects.toThrow(message);
  });
});

describe("events", () => {
  const withKey = (key) => ({
    Records: [{ ...notification("").Records[0], s3: { bucket: { name: "b" }, object: { key } } }],
  });
  test.each([
    [{}, "This is not an S3 event"],
    [{ Type: "SubscriptionConfirmation", Message: "…" }, "This is not an S3 event"],
    [bridged("k", { "detail-type": "AWS API Call via CloudTrail" }), "lacks its eventName"],
    [notification("k", { eventVersion: "3.0" }), "major eventVersion"],
    [withKey(undefined), "lacks its bucket's name or its object's key"],
    [withKey("100%/f"), "not form-encoded"],
    [bridged("\ud800"), "not UTF-8"],
  ])("%j is refused with the cause", (event, message) => expect(() => readEvent(event)).toThrow(message));
});

describe("settings", () => {
  const ROLE = "arn:aws:iam::111122223333:role/data";
  const read = (settings) => plain(readSettings(mapNames(settings, (name) => `TABLEKEEPER_${name}`)));
  const clean = {
    STATE_LOCATION: "s3://state/tk/",
    CATALOG_ID: "012345678901",
    TABLE_PATTERN: "sales_*|logs",
    TABLE_TYPES: "EXTERNAL_TABLE",
    TABLE_CONCURRENCY: "8",
    PURGE_LOCATIONS: "s3://b/x/,s3://b/y=1/",
    PURGE_DELAY: "2d",
    ROLES: `s3://b/y=1/=${ROLE}`,
    DRY_RUN: "true",
    QUEUE_URL: "http://127.0.0.1:9/111122223333/work",
  };

  test("clean ones are read", () => {
    const [x, y] = ["x/", "y=1/"].map((key) => ({ bucket: "b", key }));
    expect(read(clean)).toMatchObject({
      ...{ state: { bucket: "state", key: "tk/" }, catalogId: "012345678901", tables: { text: "sales_*|logs" } },
      ...{ tableTypes: ["EXTERNAL_TABLE"], tableConcurrency: 8, purgeLocations: [x, y], purgeDelayMs: 2 * DAY },
      ...{ roles: [{ prefix: y, arn: ROLE }], dryRun: true, queueUrl: clean.QUEUE_URL },
    });
  });

  test.each(WRAPS)("values may have %s, and with nothing else are unset", (_, wrap) => {
    expect(read(mapValues(clean, wrap))).toEqual(read(clean));
    expect(read(mapValues(clean, () => wrap("")))).toEqual(read({}));
  });

  test.each([
    { STATE_LOCATION: "s3a://state/tk", DRY_RUN: "True", TABLE_TYPES: "external_table," },
    { STATE_LOCATION: "S3N://state/tk//", TABLE_PATTERN: "SALES_* | 'Logs' |" },
    { PURGE_LOCATIONS: '"s3://b/x", "s3://b/y=1",\r\n s3://b/x/,', PURGE_DELAY: "48 Hours" },
    { ROLES: `s3://b/y=1 = ${ROLE}`, SCRATCH_MAX_IDLE: "Never", SCRATCH_ROOTS: "none" },
    { SCRATCH_DIR: "s3://b/set/by/scratch/run/", SCRATCH_DATA: "s3://b/set/by/scratch/run/data/" },
  ])("%j changes nothing", (change) => expect(read({ ...clean, ...change })).toEqual(read(clean)));

  test("a name may be in any case, or follow a byte-order mark", () => {
    for (const name of ["tablekeeper_dry_run", "\ufeffTABLEKEEPER_DRY_RUN"]) {
      expect(readSettings({ [name]: "true" }).dryRun).toBe(true);
    }
  });

  test.each([
    ["DRYRUN", "true", "Did you mean TABLEKEEPER_DRY_RUN?"],
    ["TABLES", "orders", "is not a setting"],
    ["PURGE_DELEY", "9d", "Did you mean TABLEKEEPER_PURGE_DELAY?"],
    ["dry_run", "false", "is set twice"],
    ["STATE_LOCATION", "state/tk", "is not an S3 location"],
    ["STATE_LOCATION", "arn:aws:s3:::state", "is not an S3 location"],
    ["STATE_LOCATION", "s3://state--x-s3/tk", "directory bucket"],
    ["PURGE_LOCATIONS", "s3://sales-hrzrlukc5m36ft7okagglf3gmwluquse1b-s3alias/t", "Use the name of the bucket"],
    ["STATE_LOCATION", 's3://state/tk/"', "a stray quote"],
    ["STATE_LOCATION", "s3://state/tk'", "a stray quote"],
    ["STATE_LOCATION", "s3://state/tk\\prod", "a backslash"],
    ["STATE_LOCATION", "s3://state/${STAGE}/", "a variable"],
    ["STATE_LOCATION", "s3://state/tk/ # for now", "a comment"],
    ["STATE_LOCATION", "s3://state/tk\u200b", "an invisible character"],
    ["PURGE_LOCATIONS", "s3://b/*", "no wildcards"],
    ["PURGE_LOCATIONS", "s3://b/x/;s3://b/y/", "commas between prefixes"],
    ["PURGE_LOCATIONS", '["s3://b/x/"]', "is not an S3 location"],
    ["PURGE_DELAY", "1w", "is not a duration"],
    ["SCRATCH_MAX_IDLE", "0", "under a second"],
    ["LEASE_TTL", "2d", "at most 1d"],
    ["TABLE_CONCURRENCY", "0", "from 1 to 100"],
    ["TABLE_TYPES", "EXTERNAL", "Use one of"],
    ["TABLE_TYPES", "none,MANAGED_TABLE", "none alone"],
    ["CATALOG_ID", "AwsDataCatalog", "twelve digits"],
    ["QUEUE_URL", "arn:aws:sqs:us-east-1:111122223333:work", "not the ARN"],
    ["ROLES", ROLE, "is not a prefix with its role"],
    ["ROLES", `s3://b=${ROLE},s3://b/=${ROLE}2`, "has two roles"],
    ...["a,b", "a;b", "a b", "a.*", "a%", '"a', "a\u200b", "|"].map((text) => ["TABLE_PATTERN", text, "only * and |"]),
  ])("%s=%s is refused, naming the variable and the cause", (name, value, message) => {
    expect(() => read({ ...clean, [name]: value })).toThrow(message);
    expect(() => read({ ...clean, [name]: value })).toThrow(`TABLEKEEPER_${name.toUpperCase()}`);
  });
});

describe("table properties", () => {
  const clean = {
    "discover.partitions": "true",
    "partition.retention.period": "30d",
    "external.table.purge": "true",
    "metastore.partition.management.task.frequency": "1h",
    "storage.location.template": "s3://b/t/${day}",
    "projection.day.format": "yyyy/MM/dd",
    "tablekeeper.discover.mode": "ADD",
    "tablekeeper.discover.ready-marker": "_SUCCESS",
    "tablekeeper.retention.timestamp": "${day}",
    "tablekeeper.retention.format": "yyyy/MM/dd",
    "tablekeeper.retention.time-zone": "Asia/Tokyo",
    "tablekeeper.retention.keep-newest": "3",
    "tablekeeper.max-drop-percent": "20",
  };
  const read = (Parameters) => {
    const definition = { Parameters, PartitionKeys: [{ Name: "day" }], StorageDescriptor: { Location: "s3://b/t" } };
    const { properties, layout } = describeTable("db", definition);
    return { ...plain(properties), layout: layout.signature, offset: properties.retention.timestamp.zone(0) };
  };

  test("clean ones are read", () => {
    expect(read(clean)).toMatchObject({
      ...{ discover: true, purges: true, mode: "ADD", readyMarker: "_SUCCESS", frequencyMs: HOUR, maxDropPercent: 20 },
      ...{ retention: { periodMs: 30 * DAY, keepNewest: 3 }, offset: 9 * 60, warnings: [] },
    });
  });

  test.each(WRAPS)("names and values may have %s", (_, wrap) => {
    expect(read(mapValues(clean, wrap))).toEqual(read(clean));
    expect(read(mapNames(clean, (name) => wrap(name.toUpperCase())))).toEqual(read(clean));
  });

  test.each([
    { "discover.partitions": "TRUE", "tablekeeper.discover.mode": "add", "partition.retention.period": "30 DAYS" },
    { "storage.location.template": "s3a://b/t/${ Day }/", "tablekeeper.max-drop-percent": "20 %" },
    { "storage.location.template": "S3://b/t/${day}//", "tablekeeper.retention.time-zone": "GMT+9" },
  ])("%j changes nothing", (change) => expect(read({ ...clean, ...change })).toEqual(read(clean)));
});

describe("what is read back from S3", () => {
  test("a marker may be saved on Windows, and may reach 64 KiB and no more", async () => {
    const lake = await openDirectLake();
    const { aws } = startRun("clean-scratch", lake.host());
    const marker = JSON.stringify({ version: 1, holder: "a", state: "held", ttlSeconds: 60, writeId: "1" });
    const read = (body) => {
      lake.sandbox.s3.put("b", "inuse.lck", body);
      return readMarker(aws, { bucket: "b", key: "inuse.lck" });
    };
    expect((await read(`\ufeff${marker}\r\n`)).kind).toBe("live");
    expect((await read(marker.padEnd(65_536))).kind).toBe("live");
    expect(await read(marker.padEnd(65_537))).toMatchObject({ kind: "unreadable", why: "it is over the size limit" });
  });

  /** Two tables, each with one expired partition whose purge is due. */
  async function withDuePurges() {
    const lake = await openDirectLake({ PURGE_LOCATIONS: "s3://b/" });
    const properties = { "partition.retention.period": "1d", "external.table.purge": "true" };
    const [table, other] = ["t", "u"].map((name) => lake.table({ name, properties }).put("dt=1/f").add("1", "dt=1"));
    lake.sandbox.advance(2 * DAY);
    await lake.expire();
    lake.sandbox.advance(2 * DAY);
    return { lake, table, other };
  }

  const stopped = (key) => ({ table: "db.t", outcome: "failed", reason: expect.stringContaining(`s3://state/${key}`) });

  test.each([
    ["empty", () => ""],
    ["cut off", (body) => body.slice(0, 100)],
    ["garbled at its own length", (body) => body.replace('"dropped"', '"dr0pped"')],
    ["pointed at another directory", (body) => body.replace("t/dt=1", "t/dt=2")],
    ["from a newer release", (body) => body.replace('"version":1', '"version":2')],
  ])("a drop record that is %s stops its table, is named, and deletes nothing", async (_, damage) => {
    const { lake, table, other } = await withDuePurges();
    table.put("dt=2/f");
    const [key] = lake.sandbox.s3.keys("state", "tk/records/db.t/");
    const body = damage(lake.sandbox.s3.text("state", key));
    lake.sandbox.s3.put("state", key, body, { lastModified: lake.sandbox.now() - 2 * DAY });
    expect((await lake.expire()).tables[0]).toMatchObject(stopped(key));
    await expect(lake.restore({ table: "db.t" })).rejects.toThrow(key);
    await lake.discover();
    expect(table.keys()).toEqual(["dt=1/f", "dt=2/f"]);
    expect(other.keys()).toEqual([]);
    expect(table.values().includes("1")).toBe(false);
    expect(lake.sandbox.s3.text("state", key)).toEqual(body);
  });

  test.each([
    ["discover", {}, ""],
    ["discover", { table: "db.t" }, '{"version":1}'],
    ["restore", { table: "db.t" }, '{"version":2}'],
    ["clean", {}, "{"],
  ])("%s %j stops at the cursor %j, names it, and changes nothing", async (job, payload, body) => {
    const { lake, table } = await withDuePurges();
    table.add("2", "dt=2");
    const released = { version: 1, holder: "a", state: "released", ttlSeconds: 60, writeId: "1" };
    lake.sandbox.s3.put("b", "tmp/u/s/inuse.lck", JSON.stringify(released));
    lake.settings.SCRATCH_ROOTS = "s3://b/tmp/";
    const before = lake.sandbox.s3.keys("b");
    lake.sandbox.intercept(({ operation, input }, next) => {
      if (operation === "GetObject" && input.Key.includes("/cursors/")) lake.sandbox.s3.put("state", input.Key, body);
      return next();
    });
    const { tables, roots = [] } = await lake[job](payload).catch((error) => error.report);
    const { outcome, reason } = [...roots, ...tables][0];
    const named = lake.sandbox.s3.keys("state", "tk/cursors/").filter((key) => reason.includes(`s3://state/${key}`));
    expect(outcome).toEqual("failed");
    expect(named.length).toBe(1);
    expect(table.values()).toEqual(["2"]);
    expect(lake.sandbox.s3.keys("b")).toEqual(before);
  });
});
