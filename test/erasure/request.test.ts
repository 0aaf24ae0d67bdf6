import { expect, test } from "vitest";
import { fileOf } from "../policy/lake.js";
import { DAY, times } from "../support/lake.js";
import { ACME, ALL, BOB, openErasable } from "./lake.js";

const OPTED_IN = { "discover.partitions": "true" };

test("an erasure drops at once, deletes after the delay, and leaves every other customer alone", async () => {
  const lake = await openErasable();
  expect(await lake.erased()).toMatchObject({ erased: 2, purgesPending: 2, totals: { done: 1 } });
  expect(lake.t.values()).toEqual(["bob,1", "bob,2"]);
  await lake.expire();
  expect(lake.t.keys()).toEqual(ALL);
  expect(await lake.left()).toEqual(["valuesAwaitPurge"]);
  expect(await lake.trouble()).toEqual([]);
  expect(await lake.nextDay()).toMatchObject({ purged: 2, objects: 2 });
  expect(lake.t.keys()).toEqual(BOB);
  expect(await lake.left()).toEqual([]);
  expect(await lake.trouble()).toEqual([]);
});

test("it finds unregistered folders, kept data, scheduled data and custom locations, in every table", async () => {
  const lake = await openErasable({ PURGE_DELAY: "2d" });
  const retained = { ...OPTED_IN, "partition.retention.period": "1d" };
  const kept = lake.create("kept", { properties: retained }).fill(["acme", "bob"], ["1"]);
  kept.put("old/x/f").add(["acme", "0"], "old/x");
  const purging = lake.create("purging", { properties: { ...retained, "external.table.purge": "true" } });
  purging.fill(["acme"], ["1"]);
  lake.t.put("customer=acme/dt=3/f", "custom/f").add(["acme", "4"], "custom");
  lake.sandbox.advance(2 * DAY);
  expect(await lake.expire()).toMatchObject({ expired: 4 });

  const preview = await lake.json(`erase pii.* ${ACME} --reason r --dry-run`);
  expect(preview.tables).toMatchObject([
    { table: "pii.kept", erased: 2, objects: 2 },
    { table: "pii.purging", erased: 1, objects: 1 },
    { table: "pii.t", erased: 4, objects: 4 },
  ]);
  expect((await lake.erase(`pii.* ${ACME}`)).code).toBe(0);
  await lake.nextDay();
  await lake.nextDay();
  expect(kept.keys()).toEqual(["customer=bob/dt=1/f"]);
  expect(purging.keys()).toEqual([]);
  expect(lake.t.keys()).toEqual(BOB);
  expect(await lake.left(`pii.* ${ACME}`)).toEqual([]);
});

test("it shows each table's amounts and asks, and without an answer changes nothing", async () => {
  const lake = await openErasable();
  lake.sandbox.resetRequests();
  const { code, err } = await lake.tk(`erase pii.* ${ACME} --reason r`);
  expect(err).toMatch(/pii\.t +done +erased 2, .*2 objects/);
  expect(err).toContain("Pass --yes");
  expect(code).toBe(2);
  expect(lake.writes()).toEqual([]);
});

test("a table that lacks the key, or cannot be managed, is named and fails the run, and a view is only named", async () => {
  const lake = await openErasable();
  lake.create("days", { keys: ["dt"] });
  lake.create("ice", { properties: { table_type: "ICEBERG" } });
  lake.create("view", { type: "VIRTUAL_VIEW" });
  const { code, out } = await lake.erase(`pii.* ${ACME} --json`);
  expect(JSON.parse(out).tables).toMatchObject([
    { table: "pii.days", outcome: "refused", code: "lacksKey" },
    { table: "pii.ice", outcome: "refused", code: "tableFormat" },
    { table: "pii.t", outcome: "done", erased: 2 },
    { table: "pii.view", outcome: "skipped", code: "view" },
  ]);
  expect(code).toBe(1);
  expect(await lake.trouble()).toEqual([]);
});

test("values match exactly by the key's type, and lookalikes are pointed out", async () => {
  const lake = await openErasable();
  lake.t.fill(["Acme", "acme2", "acme "], ["1"]);
  const { tables } = await lake.erased();
  expect(tables[0].warnings).toEqual([expect.stringContaining('customer="Acme" and customer="acme "')]);
  expect(lake.t.values()).toEqual(["Acme,1", "acme ,1", "acme2,1", "bob,1", "bob,2"]);

  const numbers = lake.create("n", { keys: ["n:int"] });
  numbers.put("n=01/f", "n=1/f", "n=10/f").add("01", "n=01").add("10", "n=10");
  await lake.erase("pii.n --partition n=1");
  await lake.nextDay();
  expect(numbers.values()).toEqual(["10"]);
  expect(numbers.keys()).toEqual(["n=10/f"]);
});

test("a value with a blank does not erase the value without it", async () => {
  const lake = await openErasable();
  const payload = { erase: true, table: "pii.t", partition: { customer: "acme " }, reason: "r" };
  await expect(lake.expire(payload)).rejects.toThrow('The nearest values are: customer="acme"');
  expect(lake.t.values()).toHaveLength(4);
});

test.each([
  ["no match", "pii.* --partition customer=acne", /nearest values are: customer="acme"; customer="bob"/],
  ["a mistyped exclusion", `pii.*|!pii.legl ${ACME}`, /"!pii.legl" matches no table, so nothing was erased/],
  ["no values", "pii.t", /Add --partition/],
])("%s is an error, and nothing changes", async (_, line, message) => {
  const lake = await openErasable();
  lake.sandbox.resetRequests();
  expect(await lake.erase(line)).toMatchObject({ code: 2, err: expect.stringMatching(message) });
  expect(lake.writes()).toEqual([]);
});

test.each([
  [{ erase: true, partition: { dt: "1" }, reason: "r" }, "erase needs a table"],
  [{ erase: true, table: "pii.t", reason: "r" }, "needs the values"],
  [{ erase: true, table: "pii.t", partition: { dt: "1" } }, "needs a reason"],
  [{ table: "pii.t", partition: { dt: "1" }, reason: "r" }, "only for an erasure"],
  [
    { erase: true, table: "pii.t", partition: { dt: "1" }, reason: "r", purgeKept: true },
    "does not apply to an erasure",
  ],
])("half a request is refused: %j", async (payload, message) => {
  const lake = await openErasable();
  await expect(lake.expire(payload)).rejects.toThrow(message);
});

test.each([
  ["ERASABLE_TABLES is empty", { ERASABLE_TABLES: "" }, "notErasable"],
  ["ERASABLE_TABLES excludes it", { ERASABLE_TABLES: "pii.*|!pii.t" }, "notErasable"],
  ["it is outside PURGE_LOCATIONS", { PURGE_LOCATIONS: "s3://b/other/" }, "notAllowedHere"],
])("a table is refused if %s", async (_, settings, code) => {
  const lake = await openErasable(settings);
  expect((await lake.erased()).tables).toMatchObject([{ outcome: "refused", code }]);
  expect(lake.t.values()).toHaveLength(4);
});

test("retain: forever refuses, while a period and MIN_RETENTION only draw a warning", async () => {
  const lake = await openErasable({ MIN_RETENTION: "30d" });
  const apply = (rule) => lake.tk(`policy apply ${fileOf({ name: "books", tables: "pii.*", ...rule })} --yes`);
  await apply({ retain: "forever" });
  expect((await lake.erased()).tables).toMatchObject([{ outcome: "refused", code: "retainedForever" }]);
  await apply({ retain: "7y", timestamp: "creation" });
  const [{ outcome, warnings }] = (await lake.erased()).tables;
  expect([outcome, ...warnings]).toEqual([
    "done",
    expect.stringContaining('rule "books", retain: 7y'),
    expect.stringContaining("MIN_RETENTION=30d"),
  ]);
  await lake.nextDay();
  expect(lake.t.keys()).toEqual(BOB);
});

test("a period under MIN_RETENTION stops the table's expiry, and not its erasure", async () => {
  const lake = await openErasable({ MIN_RETENTION: "30d" }, { ...OPTED_IN, "partition.retention.period": "1d" });
  await lake.erase();
  expect((await lake.nextDay()).tables).toMatchObject([{ outcome: "refused", purged: 2, expired: 0 }]);
  expect(lake.t.keys()).toEqual(BOB);
});

test("the mass-drop guard needs --force, for unregistered folders too", async () => {
  const lake = await openErasable();
  lake.t.put(times(20, (day) => `customer=acme/dt=x${day}/f`));
  const refused = await lake.erase();
  expect(refused.out).toContain(`run: tablekeeper erase pii.t ${ACME} --reason Ticket-7 --force`);
  expect(refused.code).toBe(1);
  expect(lake.t.values().length).toBe(4);
  expect(await lake.erased(`pii.t ${ACME} --force`)).toMatchObject({ erased: 22 });
});

test("a held partition is not erased, and the run says that it is not fulfilled", async () => {
  const lake = await openErasable();
  await lake.hold({ table: "pii.t", partition: { dt: "1" }, reason: "case" });
  expect((await lake.erased()).tables).toMatchObject([
    { outcome: "refused", code: "erasedInPart", erased: 1, held: 1 },
  ]);
  await lake.nextDay();
  expect(lake.t.keys()).toEqual(["customer=acme/dt=1/f", ...BOB]);
});

test("with no purge delay the request itself deletes", async () => {
  const lake = await openErasable({ PURGE_DELAY: "0" });
  lake.t.put("customer=acme/dt=3/f");
  expect(await lake.erased()).toMatchObject({ erased: 3, purged: 3, objects: 3 });
  expect(lake.t.keys()).toEqual(BOB);
});

test("a repeated request changes nothing, unless it finds later objects, which get a whole delay", async () => {
  const lake = await openErasable();
  await lake.erase();
  expect(await lake.erased()).toMatchObject({ erased: 0, purgesPending: 2, totals: { done: 1 } });
  lake.sandbox.advance(DAY / 2);
  lake.t.put("customer=acme/dt=1/later");
  expect(await lake.erased()).toMatchObject({
    erased: 1,
    tables: [{ warnings: [expect.stringContaining("erases those too")] }],
  });
  lake.sandbox.advance(DAY / 2);
  await lake.expire();
  expect(lake.t.keys()).toEqual(["customer=acme/dt=1/f", "customer=acme/dt=1/later", ...BOB]);
  await lake.nextDay();
  expect(lake.t.keys()).toEqual(BOB);
});

test("a request that runs out of time is finished by repeating it", async () => {
  const lake = await openErasable();
  lake.t.fill(
    ["acme"],
    times(150, (day) => `x${day}`),
  );
  const payload = { erase: true, table: "pii.t", partition: { customer: "acme" }, reason: "r", force: true };
  await expect(lake.expire(payload, { requests: 150 })).rejects.toThrow("Repeat the call");
  expect(lake.t.values().length).toBeLessThan(154);
  await lake.expire(payload);
  await lake.nextDay();
  expect(lake.t.values()).toEqual(["bob,1", "bob,2"]);
  expect(lake.t.keys()).toEqual(BOB);
});

test("the history shows the request, its reason, who asked and what went, even without the journal", async () => {
  const lake = await openErasable();
  await lake.erase();
  await lake.erase("pii.t --partition customer=bob --partition dt=1");
  await lake.nextDay();
  const rule = expect.stringMatching(/^erasure of customer="acme", asked for by .*command line.*: Ticket-7$/);
  const expected = ["erased", "erased", "purged", "purged"].map((action) => ({ action, rule, table: "pii.t" }));
  expect((await lake.json(`history ${ACME}`)).entries).toMatchObject(expected);
  for (const key of lake.sandbox.s3.keys("state", "tk/history/")) lake.sandbox.s3.remove("state", key);
  lake.t.drop();
  expect((await lake.json(`history pii.t ${ACME}`)).entries).toMatchObject(expected);
});
