import { expect, test } from "vitest";
import { DAY } from "../support/lake.js";
import { ACME, ALL, BOB, openErasable } from "./lake.js";

const RETAINED = { "discover.partitions": "true", "partition.retention.period": "1d" };
const projected = (template, more = {}) => ({
  "projection.enabled": "true",
  "projection.customer.type": "injected",
  "projection.dt.type": "integer",
  "projection.dt.range": "1,9",
  "storage.location.template": template,
  ...more,
});
const movedTo = (Location) => ({ StorageDescriptor: { Location, Columns: [{ Name: "id", Type: "int" }] } });

test.each([
  ["s3://b/in/acme-*.csv", "in/acme-1.csv"],
  ["s3://b/in//acme", "in/acme/f"],
])("verify fails while the files of an erased partition at %s are there", async (location, key) => {
  const lake = await openErasable();
  lake.sandbox.s3.put("b", key);
  lake.t.add(["acme", "3"], location);
  await lake.erase();
  await lake.nextDay();
  expect(await lake.trouble()).toEqual(["erasureVetoed"]);
  expect(await lake.left()).not.toEqual([]);
});

test("a partition that is registered with a doubled slash is erased", async () => {
  const lake = await openErasable();
  lake.t.put("customer=acme/dt=3/f").add(["acme", "3"], "s3://b/t//customer=acme/dt=3");
  await lake.erase();
  await lake.nextDay();
  await lake.nextDay();
  expect(lake.t.keys()).toEqual(BOB);
});

test.each([["customer=acme/_temporary/0/dt=3/f"], ["backup/customer=acme/dt=3/f"], ["dt=3/customer=acme/f"]])(
  "erase does not exit 0 while it passes over %s",
  async (key) => {
    const lake = await openErasable();
    lake.t.put(key);
    expect((await lake.erase()).code).toBe(1);
  },
);

test.each([
  ["a file above the partitions", "acme/export.csv", {}],
  ["a day that does not fit", "acme/old/f", {}],
])("under a template, erase does not exit 0 while it passes over %s", async (_, key, more) => {
  const lake = await openErasable();
  const p = lake
    .create("p", { properties: projected("s3://b/p/${customer}/${dt}", more) })
    .put("acme/1/f", "bob/1/f", key);
  const { code } = await lake.erase(`pii.* ${ACME}`);
  await lake.nextDay();
  expect({ code, isLeft: p.keys().includes(key) }).not.toEqual({ code: 0, isLeft: true });
});

test("erase does not exit 0 for a template whose buckets it cannot list", async () => {
  const lake = await openErasable({ PURGE_LOCATIONS: "s3://b/,s3://lake-acme/,s3://lake-bob/" });
  for (const name of ["lake-acme", "lake-bob"]) {
    lake.sandbox.s3.createBucket(name);
    lake.sandbox.s3.put(name, "p/1/f");
  }
  lake.create("p", { location: "s3://lake-bob/p", properties: projected("s3://lake-${customer}/p/${dt}") });
  const { code } = await lake.erase(`pii.* ${ACME}`);
  expect(code).toBe(1);
});

test("verify fails while data lies where a partition was before repair relocated it", async () => {
  const lake = await openErasable({}, { "discover.partitions": "true" });
  lake.t.set({}, movedTo("s3://b/t2"));
  for (const key of ALL) lake.sandbox.s3.put("b", `t2/${key}`);
  await lake.tk("repair pii.t --relocate --yes");
  expect((await lake.erase()).code).toBe(0);
  await lake.nextDay();
  expect(lake.t.keys()).toEqual(ALL);
  expect(await lake.left()).not.toEqual([]);
});

test("verify fails while the files that an erased partition's manifest named are there", async () => {
  const lake = await openErasable();
  const InputFormat = "org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat";
  lake.create("m", { more: { StorageDescriptor: { Location: "s3://b/m", InputFormat, Columns: [] } } }).fill(["acme"]);
  lake.sandbox.s3.put("b", "data/customer=acme/dt=1/f");
  await lake.erase(`pii.m ${ACME}`);
  await lake.nextDay();
  expect(await lake.left(`pii.m ${ACME}`)).not.toEqual([]);
});

test("the trouble ends once someone has deleted the files, though the folder's marker stays", async () => {
  const lake = await openErasable();
  lake.sandbox.s3.put("b", "elsewhere/", "");
  lake.sandbox.s3.put("b", "elsewhere/f");
  lake.t.add(["acme", "3"], "s3://b/elsewhere");
  await lake.erase();
  await lake.nextDay();
  lake.sandbox.s3.remove("b", "elsewhere/f");
  await lake.nextDay();
  expect(await lake.left()).toEqual([]);
  expect(await lake.trouble()).toEqual([]);
});

test("after a rename, erasing under the new name deletes the data and ends the trouble", async () => {
  const lake = await openErasable();
  await lake.erase();
  lake.t.drop();
  const renamed = lake.create("renamed", { location: "s3://b/t" });
  expect((await lake.erase(`pii.renamed ${ACME}`)).code).toBe(0);
  await lake.nextDay();
  await lake.nextDay();
  for (const days of [8, 8, 8]) {
    lake.sandbox.advance(days * DAY);
    await lake.expire();
  }
  expect(renamed.keys()).toEqual(BOB);
  expect(await lake.trouble()).toEqual([]);
});

test("an erasure can be finished after the table was created anew with another key", async () => {
  const lake = await openErasable();
  const a = lake.create("a", { properties: projected("s3://b/a/${customer}/${dt}") }).put("acme/1/f", "bob/1/f");
  await lake.erase(`pii.a ${ACME}`);
  a.drop();
  lake.create("a", {
    keys: ["customer", "day"],
    properties: projected("s3://b/a/${customer}/${day}", { "projection.day.type": "injected" }),
  });
  await lake.erase(`pii.a ${ACME}`);
  await lake.nextDay();
  expect(a.keys()).toEqual(["bob/1/f"]);
});

test("nothing is deleted after a restore that names the values and exits 0, though a file has gone", async () => {
  const lake = await openErasable();
  lake.t.put("customer=acme/dt=1/g");
  await lake.erase();
  lake.t.remove("customer=acme/dt=1/g");
  const { code } = await lake.tk(`restore pii.t ${ACME}`);
  await lake.nextDay();
  expect({ code, isKept: lake.t.keys().includes(ALL[0]) }).not.toEqual({ code: 0, isKept: false });
});

test("verify fails for a value with a slash under an injected key", async () => {
  const lake = await openErasable();
  lake
    .create("p", { keys: ["dt", "customer"], properties: projected("s3://b/p/${dt}/${customer}") })
    .put("1/acme/eu/f");
  expect(await lake.left("pii.p --partition customer=acme/eu")).not.toEqual([]);
});

test("an erasure finishes when a second erased table points at the same folder", async () => {
  const lake = await openErasable();
  lake.create("latest").add(["acme", "1"], "s3://b/t/customer=acme/dt=1");
  await lake.erase(`pii.* ${ACME}`);
  await lake.nextDay();
  await lake.nextDay();
  expect(lake.t.keys()).toEqual(BOB);
  expect(await lake.trouble()).toEqual([]);
});

test("a time of day does not erase the whole day of a date key", async () => {
  const lake = await openErasable();
  const n = lake.create("n", { keys: ["d:date"] }).put("d=2026-12-01/f");
  const partition = { d: "2026-12-01 10:00:00" };
  await lake.expire({ erase: true, table: "pii.n", partition, reason: "r" }).catch(() => {});
  await lake.nextDay();
  expect(n.keys()).toHaveLength(1);
});

test("verify passes after a good erasure, whatever else lies in another customer's folder under a template", async () => {
  const lake = await openErasable();
  lake
    .create("p", { location: "s3://b/tenants", properties: projected("s3://b/tenants/${customer}/clicks/${dt}") })
    .put("acme/clicks/1/f", "bob/clicks/1/f", "bob/invoices/2026.pdf");
  expect((await lake.erase(`pii.p ${ACME}`)).code).toBe(0);
  await lake.nextDay();
  expect(await lake.left(`pii.p ${ACME}`)).toEqual([]);
});

test("verify does not take a dropped table's day=7 for customer=7", async () => {
  const lake = await openErasable();
  lake.t.fill(["7"]);
  const days = lake
    .create("days", { keys: ["day"], properties: RETAINED })
    .put("day=7/f")
    .add("7", "day=7");
  lake.sandbox.advance(2 * DAY);
  expect(await lake.expire()).toMatchObject({ expired: 1 });
  days.drop();
  await lake.nextDay();
  lake.sandbox.advance(8 * DAY);
  await lake.expire();
  expect((await lake.erase("pii.* --partition customer=7")).code).toBe(0);
  await lake.nextDay();
  expect(await lake.left("pii.* --partition customer=7")).toEqual([]);
});

test("erase does not exit 0 while it passes over expired data of a table that has just moved", async () => {
  const lake = await openErasable({}, RETAINED);
  await lake.nextDay();
  await lake.nextDay();
  lake.t.set({}, movedTo("s3://b/t2"));
  lake.sandbox.s3.put("b", "t2/customer=acme/dt=3/f");
  const { code } = await lake.erase();
  await lake.nextDay();
  expect(lake.t.keys()).toEqual(ALL);
  expect(code).toBe(1);
});

test("erasing a customer leaves alone expired data that had that value for another key", async () => {
  const lake = await openErasable();
  const old = lake.create("s", { keys: ["seller", "customer"], properties: RETAINED });
  old.put("x/f").add(["acme", "bob"], "x");
  lake.sandbox.advance(2 * DAY);
  await lake.expire();
  old.drop();
  const reordered = lake.create("s", { keys: ["customer", "seller"] }).put("customer=acme/seller=z/f");
  await lake.erase(`pii.s ${ACME}`);
  await lake.nextDay();
  reordered.drop();
  lake.create("s", { keys: ["seller", "customer"] });
  await lake.nextDay();
  expect(old.keys()).toContain("x/f");
});

test("verify fails while expired data of the values lies at a custom location after the keys were reordered", async () => {
  const lake = await openErasable();
  const old = lake.create("s", { keys: ["dt", "customer"], properties: RETAINED });
  lake.sandbox.s3.put("b", "imports/17/f");
  old.add(["1", "acme"], "s3://b/imports/17");
  lake.sandbox.advance(2 * DAY);
  expect(await lake.expire()).toMatchObject({ expired: 1 });
  old.drop();
  lake.create("s");
  expect(await lake.left(`pii.s ${ACME}`)).not.toEqual([]);
});

test("verify fails while a dropped table's folder has the values beside an erased partition", async () => {
  const lake = await openErasable();
  const g = lake.create("g").fill(["acme"]);
  await lake.erase(`pii.g ${ACME} --partition dt=1`);
  await lake.nextDay();
  g.drop();
  expect(g.keys()).toEqual(["customer=acme/dt=2/f"]);
  expect(await lake.left(`pii.g ${ACME}`)).not.toEqual([]);
});

test("a hold on a second erased table that points at the folder keeps the data", async () => {
  const lake = await openErasable();
  lake.create("latest").add(["acme", "1"], "s3://b/t/customer=acme/dt=1");
  await lake.erase(`pii.* ${ACME}`);
  await lake.hold({ table: "pii.latest", reason: "case" });
  await lake.nextDay();
  expect(lake.t.keys()).toEqual([ALL[0], ...BOB]);
});
