import { expect, test } from "vitest";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { fileOf } from "../policy/lake.js";
import { ahead } from "../retention/old-table.js";
import { DAY, HOUR } from "../support/lake.js";
import { ACME, ALL, BOB, openErasable } from "./lake.js";

const OPTED_IN = { "discover.partitions": "true" };
const LATER = "customer=acme/dt=1/later";

async function erasedLake(properties = {}) {
  const lake = await openErasable({}, properties);
  await lake.erase();
  lake.sandbox.advance(HOUR);
  return lake;
}

test("a restore that names the erased values takes the erasure back, and registers no folder that was not", async () => {
  const lake = await openErasable();
  lake.t.put("customer=acme/dt=3/f");
  await lake.erase();
  expect(await lake.json(`restore pii.t ${ACME}`)).toMatchObject({ restored: 3 });
  await lake.nextDay();
  expect(lake.t.values()).toEqual(["acme,1", "acme,2", "bob,1", "bob,2"]);
  expect(lake.t.keys()).toHaveLength(5);
});

test.each(["", " --since 7d", " --partition dt=1", " --force"])(
  "restore pii.t%s does not take it back",
  async (flags) => {
    const lake = await erasedLake();
    expect((await lake.tk(`restore pii.t${flags}`)).out).toContain(`run: tablekeeper restore pii.t ${ACME}`);
    await lake.nextDay();
    expect(lake.t.keys()).toEqual(BOB);
  },
);

test("taking back the erasure of a day leaves the erasure of a customer in force", async () => {
  const lake = await erasedLake();
  await lake.erase("pii.t --partition dt=1");
  const { code, out } = await lake.tk("restore pii.t --partition dt=1");
  expect(code).toBe(1);
  expect(out).toContain(`restore pii.t ${ACME} --partition dt=1`);
  await lake.nextDay();
  expect(lake.t.values()).toEqual(["bob,1", "bob,2"]);
  expect(lake.t.keys()).toEqual(BOB);
});

test("a partition that a crawler registers again is dropped again, and its data goes on time", async () => {
  const lake = await erasedLake({ ...OPTED_IN, "partition.retention.period": "30d" });
  const crawl = () => lake.t.add(["acme", "1"], "customer=acme/dt=1");
  crawl();
  expect(await lake.expire()).toMatchObject({ dropped: 1 });
  crawl();
  expect(await lake.nextDay()).toMatchObject({ dropped: 1, purged: 2 });
  expect(lake.t.values()).toEqual(["bob,1", "bob,2"]);
  expect(lake.t.keys()).toEqual(BOB);
});

test("no data goes from under a partition that is registered just before the purge", async () => {
  const lake = await erasedLake();
  ahead(
    lake.sandbox,
    ({ operation }) => operation === "GetDatabases" && lake.sandbox.counts.GetPartitions > 0,
    () => lake.t.add(["acme", "1"], "customer=acme/dt=1"),
  );
  lake.sandbox.resetRequests();
  expect(await lake.nextDay()).toMatchObject({ purged: 1, purgesWaiting: 1 });
  expect(await lake.expire()).toMatchObject({ dropped: 1, purged: 1 });
});

test("corrected data that is registered at another location stays registered", async () => {
  const lake = await erasedLake();
  lake.t.put("fixed/f").add(["acme", "1"], "fixed");
  await lake.nextDay();
  expect(lake.t.partitions()["acme,1"]).toEqual("fixed");
  expect(lake.t.keys()).toEqual([...BOB, "fixed/f"]);
});

test.each([[{}], [OPTED_IN]])(
  "a later write brings nothing back, stays, and is registered afterwards: %j",
  async (own) => {
    const lake = await erasedLake(own);
    lake.t.put(LATER);
    await lake.announce(LATER);
    await lake.discover();
    const { tables } = await lake.discover({ table: "pii.t", partition: { customer: "acme", dt: "1" } });
    expect(tables[0].notes).toMatchObject([{ code: "awaitsErasure" }]);
    expect(lake.t.values()).toEqual(["bob,1", "bob,2"]);
    await lake.nextDay();
    expect(lake.t.values()).toEqual(["acme,1", "bob,1", "bob,2"]);
    expect(lake.t.keys()).toEqual([LATER, ...BOB]);
    expect(await lake.left()).toEqual(["valuesRegistered", "valuesStored"]);
  },
);

test("a purge that is resumed does not take a later write either", async () => {
  const lake = await erasedLake();
  lake.t.put(LATER);
  const stop = lake.sandbox.fail("DeleteObjects", new ServiceError("InternalError", 500), {
    times: Number.POSITIVE_INFINITY,
  });
  await lake.nextDay();
  expect(lake.t.keys()).toContain("customer=acme/dt=1/f");
  stop();
  await lake.nextDay();
  expect(lake.t.keys()).toEqual([LATER, ...BOB]);
});

test.each([
  ["the deleter's ERASABLE_TABLES lacks the table", (lake) => (lake.settings.ERASABLE_TABLES = "pii.other")],
  [
    "the policy now keeps the table for ever",
    (lake) => lake.tk(`policy apply ${fileOf({ name: "f", tables: "pii.t", retain: "forever" })} --yes`),
  ],
  ["a hold has come", (lake) => lake.hold({ table: "pii.t", reason: "case" })],
  ["another table reads the folder", (lake) => lake.create("reader", { location: "s3://b/t/customer=acme", keys: [] })],
  ["the table is now Iceberg", (lake) => lake.t.set({ table_type: "ICEBERG" })],
  ["the table was dropped", (lake) => lake.t.drop()],
])("it deletes nothing, and is trouble, if %s", async (_, change) => {
  const lake = await erasedLake();
  await change(lake);
  for (const days of [1, 8, 8]) {
    lake.sandbox.advance(days * DAY);
    await lake.expire();
    expect(await lake.trouble()).toContain("erasureVetoed");
  }
  expect(lake.t.keys()).toEqual(ALL);
});

test("a vetoed erasure goes ahead once the cause is gone", async () => {
  const lake = await erasedLake();
  const reader = lake.create("reader", { location: "s3://b/t/customer=acme", keys: [] });
  await lake.nextDay();
  reader.drop();
  await lake.nextDay();
  expect(lake.t.keys()).toEqual(BOB);
  expect(await lake.trouble()).toEqual([]);
});

test("data outside the table is named, stays, and is trouble until someone has deleted it", async () => {
  const lake = await openErasable();
  lake.sandbox.s3.put("b", "elsewhere/f");
  lake.t.add(["acme", "3"], "s3://b/elsewhere");
  expect((await lake.erased()).tables).toMatchObject([{ outcome: "refused", erased: 3, kept: 1 }]);
  await lake.nextDay();
  expect(await lake.trouble()).toEqual(["erasureVetoed"]);
  expect(await lake.left()).toEqual(["valuesAwaitPurge"]);
  lake.sandbox.s3.remove("b", "elsewhere/f");
  await lake.expire();
  expect(await lake.trouble()).toEqual([]);
  expect(await lake.left()).toEqual([]);
});

test.each([
  ["shares the folder with another customer", (t) => t.add(["eve", "1"], "customer=acme/dt=1")],
  [
    "is registered at another customer's folder",
    (t) => t.put("customer=eve/dt=1/f").add(["acme", "3"], "customer=eve/dt=1"),
  ],
])("no other data goes with a partition that %s", async (_, setUp) => {
  const lake = await openErasable();
  setUp(lake.t);
  const before = lake.t.keys();
  expect((await lake.erased()).tables).toMatchObject([{ outcome: "refused", kept: 1 }]);
  await lake.nextDay();
  expect(lake.t.keys()).toContain(before.includes("customer=eve/dt=1/f") ? "customer=eve/dt=1/f" : ALL[0]);
});

test("an erasure that no timer finishes is trouble, and an erasure alone does not fail a plain verify", async () => {
  const lake = await erasedLake();
  lake.create("aged", { properties: { ...OPTED_IN, "partition.retention.period": "30d" } });
  expect((await lake.tk("verify")).code).toBe(0);
  lake.sandbox.advance(2 * DAY);
  expect((await lake.json("status pii.t")).tables[0].troubleCodes).toEqual(["purgeOverdue"]);
});

test("the command that cancels an erasure works in a database whose name has a dot", async () => {
  const lake = await openErasable({ ERASABLE_TABLES: "my.db.*" });
  const table = lake.create("orders", { database: "my.db" }).fill(["acme", "bob"]);
  const { out } = await lake.erase(`orders --database my.db ${ACME}`);
  expect(await lake.json(out.match(/tablekeeper (restore .*)/)[1])).toMatchObject({ restored: 2 });
  expect(table.values()).toHaveLength(4);
});

test("cancelling an erasure whose purge was killed half-way leaves the deleted files in the history", async () => {
  const lake = await openErasable();
  lake.t.put("customer=acme/dt=1/g");
  await lake.erase(`pii.t ${ACME} --partition dt=1`);
  const stop = lake.sandbox.fail("DeleteObjects", new ServiceError("InternalError", 500), {
    times: Number.POSITIVE_INFINITY,
  });
  await lake.nextDay();
  stop();
  lake.sandbox.s3.remove("b", "t/customer=acme/dt=1/g");
  await lake.tk(`restore pii.t ${ACME} --partition dt=1`);
  expect((await lake.json("history pii.t")).entries).toContainEqual(
    expect.objectContaining({ action: "partlyPurged", objects: 1 }),
  );
});
