import { setTimeout } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { Transport } from "../../functions/aws/transport.js";
import { verifyAbsence } from "../../functions/reports/verify/absence.js";
import { startRun } from "../../functions/runtime/host.js";
import { connect } from "../sandbox/clients.js";
import { openLake } from "../support/lake.js";
import { startSeaweed } from "./servers.js";

let server: Awaited<ReturnType<typeof startSeaweed>>;
let buckets = 0;
beforeAll(async () => {
  server = await startSeaweed();
  // The SDK takes its keys from the process, and this server checks them.
  vi.stubEnv("AWS_SECRET_ACCESS_KEY", server.env.AWS_SECRET_ACCESS_KEY);
});
afterAll(() => server?.stop());

const [OLD, NEW] = ["dt=2020-01-01", "dt=2999-01-01"];

/** A table with one day to expire and one to keep. Its data and the state are on SeaweedFS, its catalog in the sandbox. */
async function openTable(isVersioned) {
  const Bucket = `lake-${++buckets}`;
  const { s3 } = connect(server.env);
  await s3.createBucket({ Bucket });
  if (isVersioned) await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Enabled" } });
  const lake = await openLake({ STATE_LOCATION: `s3://${Bucket}/state/`, PURGE_LOCATIONS: `s3://${Bucket}/t` });
  const table = lake.table({
    location: `s3://${Bucket}/t`,
    properties: {
      "partition.retention.period": "30d",
      "tablekeeper.retention.timestamp": "$".concat("{dt}"),
      "external.table.purge": "true",
    },
  });
  const transport = new Transport({ ...lake.server.env, AWS_ENDPOINT_URL_S3: server.url });
  onTestFinished(() => transport.close());

  /** `before` runs ahead of each request. */
  const run = (name, settings = {}, before = async (_operation, _input) => {}, payload = {}) => {
    const sendAs = (identities) => async (operation, input, options) => {
      await before(operation, input);
      // The sandbox's clock stands still, and SeaweedFS's does not.
      lake.sandbox.setTime(Date.now());
      return transport.sendAs(identities)(operation, input, options);
    };
    return lake[name]({ table: table.name, ...payload }, { sendAs, settings });
  };
  const put = (key, Body = "12345") => s3.putObject({ Bucket, Key: `t/${key}`, Body });
  for (const key of [`${OLD}/a`, `${OLD}/b c`, `${OLD}/d/e`, `${NEW}/a`]) await put(key);
  expect(await run("discover")).toMatchObject({ added: 2 });
  return {
    run,
    put,
    /** The codes of what is left of some values. */
    async left(partition) {
      const host = lake.host({ sendAs: (identities) => transport.sendAs(identities) });
      const reader = startRun("discover-partitions", host, true);
      const { tables } = await verifyAbsence(reader, reader.settings.state, {}, partition);
      return tables.flatMap(({ findings }) => findings.map(({ code }) => code));
    },
    values: table.values,
    keys: async () => (await s3.listObjectsV2({ Bucket, Prefix: "t/" })).Contents.map(({ Key }) => Key.slice(2)).sort(),
    text: async (key) => (await s3.getObject({ Bucket, Key: `t/${key}` })).Body.transformToString(),
    versions: async () => (await s3.listObjectVersions({ Bucket, Prefix: `t/${OLD}/` })).Versions ?? [],
  };
}

describe.each([
  ["a plain", false],
  ["a versioned", true],
])("in %s bucket on SeaweedFS", (_name, isVersioned) => {
  const NOW = { PURGE_DELAY: "0" };

  test("an expired partition stays out, and is restored with every file", async () => {
    const { run, values, keys } = await openTable(isVersioned);
    expect(await run("expire")).toMatchObject({ expired: 1, purged: 0 });
    expect(await run("discover")).toMatchObject({ added: 0, stayedExpired: 1 });
    expect(await run("restore")).toMatchObject({ restored: 1 });
    expect(values().length).toBe(2);
    expect((await keys()).length).toBe(4);
  });

  test("a purge deletes one directory, counts it, and leaves old versions only where they are kept", async () => {
    const { run, keys, versions } = await openTable(isVersioned);
    expect(await run("expire", NOW)).toMatchObject({ expired: 1, purged: 1, objects: 3, bytes: 15 });
    expect(await keys()).toEqual([`${NEW}/a`]);
    expect(await versions()).toHaveLength(isVersioned ? 3 : 0);
  });

  test("a purge of several directories, which share their listings, takes each and its folder marker", async () => {
    const { run, put, keys } = await openTable(isVersioned);
    for (const key of ["dt=2020-01-02/a", "dt=2020-01-10/a"]) await put(key);
    await put("dt=2020-01-02_$folder$", Buffer.alloc(0));
    expect(await run("discover")).toMatchObject({ added: 2 });
    expect(await run("expire", NOW)).toMatchObject({ purged: 3, objects: 5, bytes: 25 });
    expect(await keys()).toEqual([`${NEW}/a`]);
  });

  test("a purged partition does not come back through what is left of its folder", async () => {
    const { run, values } = await openTable(isVersioned);
    expect(await run("expire", NOW)).toMatchObject({ purged: 1 });
    expect(await run("discover")).toMatchObject({ added: 0 });
    expect(values()).toEqual(["2999-01-01"]);
  });

  test("an erasure takes what it recorded and not a later write, and verify sees what is left", async () => {
    const { run, put, keys, left, values } = await openTable(isVersioned);
    const settings = { ERASABLE_TABLES: "db.t", PURGE_DELAY: "1s", MIN_RETENTION: "1000d" };
    const erase = (dt) => run("expire", settings, undefined, { erase: true, partition: { dt }, reason: "r" });
    await put("dt=unregistered/a");
    expect(await erase("2999-01-01")).toMatchObject({ erased: 1 });
    expect(await erase("unregistered")).toMatchObject({ erased: 1 });
    await put(`${NEW}/later`);
    expect(await left({ dt: "unregistered" })).toEqual(["valuesAwaitPurge"]);
    await setTimeout(3000);
    // The table's period is refused, so whatever goes is the erasures' doing.
    await expect(run("expire", settings)).rejects.toMatchObject({ report: { purged: 2, objects: 2 } });
    expect(await keys()).toEqual([`${OLD}/a`, `${OLD}/b c`, `${OLD}/d/e`, `${NEW}/later`]);
    expect(values()).toEqual(["2020-01-01", "2999-01-01"]);
    expect(await left({ dt: "unregistered" })).toEqual(isVersioned ? ["valuesInOldVersions"] : []);
  });

  test("an object that is rewritten just before the deletion survives by its ETag, and is not counted", async () => {
    const { run, put, keys, text } = await openTable(isVersioned);
    const report = await run("expire", NOW, async (operation, input) => {
      if (operation === "DeleteObjects" && input.Delete.Objects[0].Key.startsWith("t/"))
        await put(`${OLD}/a`, "rewritten");
    });
    expect(await keys()).toEqual([`${OLD}/a`, `${NEW}/a`]);
    expect(await text(`${OLD}/a`)).toEqual("rewritten");
    expect(report).toMatchObject({ objects: 2, bytes: 10 });
  });
});
