import { expect, test } from "vitest";
import { DAY } from "../support/lake.js";
import { ACME, openErasable } from "./lake.js";

async function afterErasure(setUp = (_lake) => {}) {
  const lake = await openErasable();
  await setUp(lake);
  await lake.erase();
  await lake.nextDay();
  return lake;
}

test("a pass says what it cannot see", async () => {
  const { code, out } = await (await afterErasure()).tk(`verify pii.t ${ACME}`);
  expect(out).toContain("Nothing is left.");
  expect(out).toContain("The state location and the logs still name these values.");
  expect(code).toBe(0);
  expect(out.includes("No erasure of these values")).toBe(false);
});

test.each([
  ["customer=acme/dt=9/f", "valuesStored"],
  ["customer=acme/dt=1/_temporary/0/f", "valuesStored"],
  ["Customer=%61cme/dt=1/f", "valuesStored"],
  ["_temporary/0/task_1/customer=acme/dt=1/f", "valuesOutsidePartitions"],
  [".spark-staging-1/dt=1/customer=acme/f", "valuesOutsidePartitions"],
  ["customer=acme/export.csv", "valuesOutsidePartitions"],
  ["customer=bob/dt=1/copy/customer=acme/f", "valuesOutsidePartitions"],
  [".hive-staging_1/-ext-10000/000000_0", "valuesUnknown"],
  ["export.csv", "valuesUnknown"],
])("%s fails it", async (key, code) => {
  const lake = await afterErasure();
  lake.t.put(key);
  expect(await lake.left()).toEqual([code]);
});

test.each(["_SUCCESS", "_temporary/0/task_1/customer=bob/dt=1/f", "customer=acme2/dt=1/f"])(
  "%s does not",
  async (key) => {
    const lake = await afterErasure();
    lake.t.put(key);
    lake.sandbox.s3.put("b", "t/customer=acme/", "");
    expect(await lake.left()).toEqual([]);
  },
);

test("an empty partition in the catalog, a hold and an unfinished upload excuse nothing", async () => {
  const lake = await afterErasure();
  lake.t.add(["acme", "5"], "customer=acme/dt=5");
  await lake.hold({ table: "pii.t", reason: "case" });
  lake.sandbox.call("CreateMultipartUpload", { Bucket: "b", Key: "t/customer=acme/dt=6/f" });
  expect(await lake.left()).toEqual(["valuesInUploads", "valuesRegistered"]);
});

test("old versions fail it, even at a custom location that only the history remembers", async () => {
  const lake = await openErasable();
  lake.sandbox.call("PutBucketVersioning", { Bucket: "b", VersioningConfiguration: { Status: "Enabled" } });
  lake.t.put("customer=bob/dt=1/import/f").add(["eve", "1"], "s3://b/t/custom").put("custom/f");
  await lake.erase("pii.t --partition customer=eve");
  await lake.nextDay();
  const { tables } = await lake.json("verify pii.t --partition customer=eve");
  expect(tables[0].findings).toMatchObject([{ code: "valuesInOldVersions", examples: ["s3://b/t/custom/f"] }]);
  lake.t.drop();
  expect(await lake.left("pii.* --partition customer=eve")).toEqual(["valuesInOldVersions"]);
});

test("a former location that another customer has since been given does not fail it", async () => {
  const lake = await afterErasure(({ t }) => t.put("slot/f").add(["acme", "3"], "slot"));
  lake.sandbox.advance(DAY);
  lake.t.put("slot/g").add(["bob", "3"], "slot");
  expect(await lake.left()).toEqual([]);
});

test("a further place that an erased partition read fails it after the purge", async () => {
  const StorageDescriptor = { Location: "s3://b/t/customer=acme/dt=3", AdditionalLocations: ["s3://b/more"] };
  const lake = await afterErasure(({ t, sandbox }) => {
    sandbox.s3.put("b", "more/f");
    t.put("customer=acme/dt=3/f").add(["acme", "3"], "customer=acme/dt=3", { StorageDescriptor });
  });
  expect(await lake.left()).toEqual(["valuesOutsidePartitions"]);
});

test("each table that could not be checked is named, and fails it until the pattern leaves it out", async () => {
  const lake = await afterErasure();
  lake.create("days", { keys: ["dt"] }).put("dt=1/f");
  lake.create("view", { type: "VIRTUAL_VIEW" });
  expect(await lake.left(ACME)).toEqual(["lacksKey"]);
  expect(await lake.left(`pii.*|!pii.days ${ACME}`)).toEqual([]);
  expect(await lake.left(`pii.view ${ACME}`)).toEqual(["passed is false"]);
});

test.each(["GetPartitions", "ListMultipartUploads", "GetBucketVersioning"])(
  "a refused %s fails it",
  async (operation) => {
    const lake = await afterErasure();
    lake.deny(operation);
    expect((await lake.json(`verify pii.t ${ACME}`)).tables).toMatchObject([{ overdue: 0, unchecked: 1 }]);
  },
);

test("a value in the wrong case fails it, and any other that was never erased draws a warning", async () => {
  const lake = await openErasable();
  expect(await lake.left("pii.t --partition customer=Acme")).toEqual(["lookalikeValues"]);
  const { warnings } = await lake.json("verify pii.t --partition customer=acne");
  expect(warnings.map(({ code }) => code)).toEqual(["neverErased", "limitsOfProof"]);
});

test("a mistyped table in the pattern proves nothing", async () => {
  const lake = await afterErasure();
  expect(await lake.tk(`verify pii.t|crm.note ${ACME}`)).toMatchObject({ code: 2, out: "" });
});

test("a dropped table is searched where its history shows it to have been", async () => {
  const lake = await afterErasure();
  lake.create("other");
  lake.t.drop();
  expect(await lake.left("pii.* --partition customer=bob")).toEqual(["valuesOutsidePartitions"]);
});

test("after a hold, the proof and a repeated request both give the time at which the new delay ends", async () => {
  const lake = await openErasable();
  await lake.erase();
  const [{ id }] = (await lake.hold({ table: "pii.t", reason: "A dispute" })).holds;
  lake.sandbox.advance(5 * DAY);
  await lake.hold({ release: id });
  lake.sandbox.advance(DAY / 2);
  expect((await lake.tk(`verify pii.t ${ACME}`)).out).toContain("2026-12-08T12:00:00Z");
  expect((await lake.erase()).out).toContain("2026-12-08T12:00:00Z");
});
