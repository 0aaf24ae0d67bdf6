import { describe, expect, test } from "vitest";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { notification } from "../events/senders.js";
import { openDirectLake } from "../support/direct-lake.js";
import { DAY, openLake, times } from "../support/lake.js";

const MIB = 2 ** 20;
const RETAINED = { "partition.retention.period": "1d" };
const days = (count) => times(count, (day) => `dt=${day}/f`);
const bytesOf = (value) => Buffer.byteLength(JSON.stringify(value));
/** About 100 kB. */
const wide = (name = "t") => ({
  StorageDescriptor: {
    Location: `s3://b/${name}`,
    Columns: times(300, (at) => ({ Name: `c${at}`, Type: "string", Comment: "é".repeat(150) })),
  },
});

describe("wide tables", () => {
  test("are written in requests of at most 2 MiB, and read in replies of about that", async () => {
    const lake = await openDirectLake();
    const table = lake.table({ more: wide() }).put(days(50), "dt=kept/f");
    const sizes = [];
    lake.sandbox.intercept(async ({ operation, input }, next) => {
      const output = await next();
      if (/^Batch(Get|Create)/.test(operation)) sizes.push(Math.max(bytesOf(input), bytesOf(output)));
      return output;
    });
    expect((await lake.discover()).added).toBe(51);
    table.remove(days(50));
    expect((await lake.discover({ table: "db.t", force: true })).dropped).toBe(50);
    expect(Math.max(...sizes)).toBeLessThan(2 * MIB);
    expect(sizes.length).toBeLessThan(10);
  });

  test.each([400, 413])("a request that is refused for its size with a %i is halved", async (status) => {
    const lake = await openLake();
    const table = lake.table().put(days(100));
    lake.sandbox.glue.requestLimit = { bytes: 4000, status };
    // Batches of 100, 50 and 25 are refused once each, and eight of about 13 pass.
    expect(await lake.discover()).toMatchObject({ totals: { done: 1 }, requests: { BatchCreatePartition: 11 } });
    expect(table.values()).toHaveLength(100);
  });

  test("a partition that is too large by itself fails, and says so", async () => {
    const lake = await openDirectLake();
    lake.table({ more: wide() }).put(days(3));
    lake.sandbox.glue.requestLimit = { bytes: 50_000 };
    expect((await lake.discover()).tables).toMatchObject([
      { outcome: "failed", reason: expect.stringContaining("Payload size") },
    ]);
  });

  test("partitions that are far wider than their table are fetched in smaller batches", async () => {
    const lake = await openLake();
    const table = lake.table().put("dt=kept/f");
    const Parameters = { statistics: "x".repeat(300_000) };
    for (let day = 0; day < 24; day++) table.add(String(day), `dt=${day}`, { Parameters });
    const report = await lake.discover({ table: "db.t", force: true });
    // Four go first. The reply for the other twenty is too large, and is asked for again in halves.
    expect(report).toMatchObject({ dropped: 24, requests: { BatchGetPartition: 4 } });
  });

  test("a page of tables that is too long is asked for in parts, and each table keeps its columns", async () => {
    const lake = await openLake();
    const tables = times(90, (at) => lake.table({ name: `t${at + 10}`, more: wide(`t${at + 10}`) }));
    const ends = [tables[0], tables[89]].map((table) => table.put("dt=1/f"));
    const report = await lake.discover();
    expect(report).toMatchObject({ added: 2, totals: { done: 90 }, requests: { GetTables: 5 } });
    // Those whose descriptors the selection did not keep were looked up again.
    expect(report.requests.GetDatabase).toBeGreaterThan(0);
    expect(ends.map((table) => table.get("1").StorageDescriptor.Columns.length)).toEqual([300, 300]);
  });
});

test("a schema-registry table's partitions carry the reference and no columns, whoever writes them", async () => {
  const lake = await openDirectLake();
  const SchemaReference = { SchemaId: { RegistryName: "r", SchemaName: "s" }, SchemaVersionNumber: 1 };
  const StorageDescriptor = { Location: "s3://b/t", Columns: [{ Name: "id", Type: "int" }], SchemaReference };
  const table = lake.table({ keys: ["n:int"], properties: RETAINED, more: { StorageDescriptor } });
  table.put("n=1/f", "n=02/f").add("2", "n=2");
  expect(await lake.discover()).toMatchObject({ added: 1, moved: 1, totals: { done: 1 } });
  table.put("n=3/f").add("3", "n=3");
  lake.sandbox.advance(2 * DAY);
  await lake.expire();
  expect((await lake.restore({ table: "db.t" })).restored).toBe(3);
  table.put("n=4/f");
  await lake.register(notification("t/n=4/f"));
  const written = ["1", "2", "3", "4"].map((value) => table.get(value).StorageDescriptor);
  expect(written.map((one) => [one.SchemaReference, one.Columns])).toEqual(
    times(4, () => [SchemaReference, undefined]),
  );
});

test("the state may be in a bucket with Object Lock", async () => {
  const lake = await openLake({ STATE_LOCATION: "s3://locked/" });
  lake.sandbox.s3.createBucket("locked", { versioned: true, lockDays: 1 });
  lake.table({ properties: RETAINED }).put("dt=1/f");
  expect(await lake.discover()).toMatchObject({ added: 1, totals: { done: 1 } });
  lake.sandbox.advance(2 * DAY);
  expect(await lake.expire()).toMatchObject({ expired: 1, totals: { done: 1 } });
});

describe("under Lake Formation", () => {
  async function withPendingPurge() {
    const lake = await openDirectLake({ PURGE_LOCATIONS: "s3://b/", PURGE_DELAY: "1d" });
    lake.sandbox.glue.lakeFormation = true;
    const table = lake.table({ properties: { ...RETAINED, "external.table.purge": "true" } }).put("dt=1/f");
    await lake.discover();
    lake.sandbox.advance(2 * DAY);
    expect(await lake.expire()).toMatchObject({ expired: 1, purged: 0 });
    return { lake, table };
  }

  test.each([
    ["is dropped", ({ table }) => table.drop()],
    ["has its database dropped", ({ lake }) => lake.sandbox.call("DeleteDatabase", { Name: "db" })],
    ["loses its grant", ({ lake }) => lake.sandbox.glue.revoked.add("db.t")],
    ["loses its database's grant", ({ lake }) => lake.sandbox.glue.revoked.add("db")],
  ])("a table that %s fails no run, and keeps its records and data", async (_, hide) => {
    const { lake, table } = await withPendingPurge();
    const records = lake.sandbox.s3.keys("state", "tk/records/");
    hide({ lake, table });
    expect((await lake.register(notification("t/dt=1/f"))).tables).toMatchObject([{ code: "tableHidden" }]);
    for (let week = 0; week < 3; week++) {
      lake.sandbox.advance(8 * DAY);
      expect((await lake.expire()).tables).toMatchObject([{ outcome: "skipped", code: "tableHidden" }]);
    }
    expect(table.keys()).toEqual(["dt=1/f"]);
    expect(lake.sandbox.s3.keys("state", "tk/records/")).toEqual(records);
    await expect(lake.expire({ table: "db.t" })).rejects.toThrow(/dropped, or this identity has no grant/);
  });

  test("a purge goes on once the grant is back", async () => {
    const { lake, table } = await withPendingPurge();
    lake.sandbox.glue.revoked.add("db.t");
    lake.sandbox.advance(30 * DAY);
    await lake.expire();
    lake.sandbox.glue.revoked.clear();
    expect((await lake.expire()).purged).toBe(1);
    expect(table.keys()).toEqual([]);
  });
});

test("a table that reads through an access point's alias keeps the same keys from being purged", async () => {
  const lake = await openLake({ PURGE_LOCATIONS: "s3://b/t" });
  const table = lake.table({ properties: { ...RETAINED, "external.table.purge": "true" } }).put(days(2));
  await lake.discover();
  lake.table({ name: "shared", keys: [], location: "s3://shared-x1-s3alias/t/dt=0", properties: {} });
  for (let run = 0; run < 2; run++) {
    lake.sandbox.advance(2 * DAY);
    await lake.expire({ table: "db.t", force: true });
  }
  expect(table.keys()).toEqual(["dt=0/f"]);
});

test("Glue's refusal of a signature from a wrong clock is retried, since the SDK then corrects its clock", async () => {
  const lake = await openLake();
  lake.table().put(days(1));
  let refusals = 0;
  lake.sandbox.intercept(({ operation }, next) => {
    if (operation !== "GetTables" || refusals++ > 0) return next();
    throw new ServiceError("InvalidSignatureException", 400, "Signature expired: 20261201T1150 is now earlier than…");
  });
  expect(await lake.discover()).toMatchObject({ added: 1, requests: { GetTables: 2 } });
});
