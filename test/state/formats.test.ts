import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { passSchema } from "../../functions/assess/pass.js";
import { Aws } from "../../functions/aws/aws.js";
import { systemClock } from "../../functions/core/clock.js";
import { Prefix } from "../../functions/core/prefix.js";
import { decodeVersioned } from "../../functions/core/versioned-json.js";
import { labelOfLength } from "../../functions/drop-records/labels.js";
import { latestReceipts, saveReceipts } from "../../functions/drop-records/receipt.js";
import { dropRecordSchema } from "../../functions/drop-records/record.js";
import { DropRecords } from "../../functions/drop-records/store.js";
import { heldPlacesSchema } from "../../functions/holds/held-places.js";
import { restoreCheckpointSchema } from "../../functions/jobs/retention/restore-table.js";
import { checkpointSchema } from "../../functions/jobs/scratch/checkpoint.js";
import { markerStatusOf } from "../../functions/lease/marker.js";
import { ReferenceSet } from "../../functions/references/reference-set.js";
import { referenceScanSchema } from "../../functions/references/references.js";
import { decodeTask, encodeTask } from "../../functions/runtime/work-message.js";
import { stateAddress } from "../../functions/state/addresses.js";
import { bindingSchema } from "../../functions/state/catalog-binding.js";
import { nextSchema } from "../../functions/state/cursor.js";
import { readLastRun } from "../../functions/state/last-run.js";
import { locationIndexSchema } from "../../functions/state/location-index.js";
import { oldTable } from "../retention/old-table.js";
import { DAY, openLake, times } from "../support/lake.js";

const STATE = Prefix.read("s3://state/tk/");
const T = { database: "db", name: "t" };

function fieldsOf(body) {
  const { version: _, ...fields } = JSON.parse(body);
  return fields;
}

describe.each(["state-v1.json"])("what %s holds", (file) => {
  const fixture = JSON.parse(readFileSync(new URL(`../fixtures/${file}`, import.meta.url), "utf8"));
  const stored = (folder) =>
    Object.keys(fixture.state)
      .filter((key) => key.startsWith(`tk/${folder}`))
      .map((key) => fieldsOf(fixture.state[key]));

  /** The lake as it was left: in db.t one purge is done, one begun and one waiting; in db.kept a restore is half done. */
  async function reopen() {
    const lake = await openLake({ PURGE_LOCATIONS: "s3://b/t/" });
    for (const key of fixture.files) lake.sandbox.s3.put("b", key);
    for (const [key, body] of Object.entries(fixture.state)) lake.sandbox.s3.put("state", key, body);
    const properties = { "partition.retention.period": "30d", "tablekeeper.retention.timestamp": "$".concat("{dt}") };
    const table = lake.table({ keys: ["dt", "n:int"], properties: { ...properties, "external.table.purge": "true" } });
    return { lake, table, kept: lake.table({ name: "kept" }) };
  }

  test("opens whole, where it was stored", async () => {
    const { lake } = await reopen();
    const aws = new Aws({ send: lake.sandbox.send, clock: systemClock });
    const records = new DropRecords(STATE, T);
    const listed = [...(await records.list(aws))];
    const read = await records.readAll(
      aws,
      listed.map(({ id }) => id),
    );
    expect(read.map(({ record }) => record)).toEqual(stored("records/db.t/"));
    expect(listed.map(({ stage }) => stage).sort()).toEqual(["awaitingPurge", "halfDone", "keptUnlisted"]);
    expect(await latestReceipts(aws, STATE, T)).toEqual(stored("receipts/"));
    expect([await readLastRun(aws, stateAddress.lastRun(STATE, "expire", T))]).toEqual(stored("runs/expire/db.t."));
    const index = fixture.state[stateAddress.locationIndex(STATE).key];
    expect(decodeVersioned("location index", index, locationIndexSchema).value).toEqual(fieldsOf(index));
    for (const body of [fixture.marker, fixture.state[stateAddress.lease(STATE, T).key]]) {
      expect(markerStatusOf({ body, etag: "1", modified: 0, date: 0 }).marker).toEqual(fieldsOf(body));
    }
  });

  test("has the record of a shared directory, which opens whole and shows as such in a listing", () => {
    expect(decodeVersioned("drop record", fixture.sharedRecord, dropRecordSchema).value).toEqual(
      fieldsOf(fixture.sharedRecord),
    );
    expect(labelOfLength(Buffer.byteLength(fixture.sharedRecord)).mayOverlap).toBe(true);
  });

  test.each([
    ["discover", passSchema],
    ["restore", restoreCheckpointSchema],
    ["scratch", checkpointSchema],
    ["run", nextSchema],
  ])("has a %s cursor that opens whole", (kind, schema) => {
    expect(decodeVersioned("cursor", fixture.cursors[kind], schema).value).toEqual(fieldsOf(fixture.cursors[kind]));
  });

  test.each(["discover", "scratch"])("has a %s message that opens whole", (job) => {
    expect(fieldsOf(encodeTask(job, decodeTask(job, fixture.messages[job])))).toEqual(fieldsOf(fixture.messages[job]));
  });

  test("keeps expired partitions out, and has its unfinished work finished", async () => {
    const { lake, table, kept } = await reopen();
    await lake.discover();
    expect(table.values()).toEqual([]);
    expect(kept.values()).toEqual(["2020-01-02"]);
    lake.sandbox.advance(DAY);
    expect(await lake.expire()).toMatchObject({ purged: 2 });
    expect(table.keys()).toEqual([]);
  });

  test("can be restored, with the partition's own values and parameters", async () => {
    const { lake, table } = await reopen();
    await lake.restore({ table: "db.t", partition: { dt: "2020-01-03" } });
    expect(table.get("2020-01-03", "01")).toMatchObject({
      Parameters: { numRows: "3" },
      LastAccessTime: new Date(1e12),
    });
  });
});

test("a drop record of version 2 opens whole, and its purge takes just the objects that it stands for", async () => {
  const { key, body } = JSON.parse(readFileSync(new URL("../fixtures/record-v2.json", import.meta.url), "utf8"));
  expect(decodeVersioned("drop record", body, dropRecordSchema).value).toEqual(fieldsOf(body));
  const { sandbox, table, longAgo, expireNextDay } = await oldTable([]);
  longAgo(() => table.put("dt=1/f", "dt=2/f"));
  table.put(times(1100, (n) => `dt=1/${String(n).padStart(900, "p")}`));
  sandbox.s3.put("state", key, body);
  expect(await expireNextDay()).toMatchObject({ purged: 1, objects: 1101 });
  expect(table.keys()).toEqual(["dt=2/f"]);
});

test.each([
  ["references", "references-v1.json", referenceScanSchema],
  ["held places", "held-places-v1.json", heldPlacesSchema],
  ["references", "references-v2.json", referenceScanSchema],
  ["held places", "held-places-v2.json", heldPlacesSchema],
  ["catalog binding", "catalog-binding-v1.json", bindingSchema],
])("the %s of %s open whole", (format, file, schema) => {
  const body = readFileSync(new URL(`../fixtures/${file}`, import.meta.url), "utf8");
  expect(decodeVersioned(format, body, schema).value).toEqual(fieldsOf(body));
});

test("the packed references of references-v2.json still name their places", () => {
  const references = new ReferenceSet(
    JSON.parse(readFileSync(new URL("../fixtures/references-v2.json", import.meta.url), "utf8")),
  );
  const tablesAt = (location) => references.overlapping(Prefix.read(location)).map(({ name }) => name);
  expect(tablesAt("s3://b/imports/7/inside/")).toEqual(["o"]);
  expect(tablesAt("s3://b/imports/")).toEqual(["o"]);
  expect(tablesAt("s3://b/imports/8/")).toEqual([]);
});

test("a receipt of version 2 opens whole, and the same purges are still stored in the same way", async () => {
  const { key, body } = JSON.parse(readFileSync(new URL("../fixtures/receipt-v2.json", import.meta.url), "utf8"));
  const { sandbox } = await openLake();
  const aws = new Aws({ send: sandbox.send, clock: systemClock });
  const { purges } = JSON.parse(body);
  await saveReceipts(aws, STATE, T, purges);
  expect(sandbox.s3.keys("state")).toEqual([key]);
  expect(sandbox.s3.text("state", key)).toEqual(body);
  expect(await latestReceipts(aws, STATE, T)).toEqual(purges.map(({ id: _, ...purge }) => purge));
});

test("a drop record of version 3 opens whole, and its erasure is carried out", async () => {
  const { key, body } = JSON.parse(readFileSync(new URL("../fixtures/record-v3.json", import.meta.url), "utf8"));
  expect(decodeVersioned("drop record", body, dropRecordSchema).value).toEqual(fieldsOf(body));
  const lake = await openLake({ PURGE_LOCATIONS: "s3://b/", ERASABLE_TABLES: "db.t" });
  const table = lake.table().put("dt=1/f", "dt=2/f");
  lake.sandbox.s3.put("state", key, body);
  lake.sandbox.advance(DAY);
  expect(await lake.expire()).toMatchObject({ purged: 1 });
  expect(table.keys()).toEqual(["dt=2/f"]);
});
