import pMap from "p-map";
import { afterAll, beforeAll, expect, test } from "vitest";
import { connect } from "../sandbox/clients.js";
import { useBuiltFunctions } from "../support/built.js";
import { pad, times } from "../support/lake.js";
import { startMinio, startMoto } from "./servers.js";

const start = useBuiltFunctions();
const servers = {};
beforeAll(async () => {
  servers.moto = await startMoto();
  servers.MinIO = await startMinio();
});
afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())));

/** A table with the keys `a` and `b` in moto's Glue, in a database and a bucket of its own on the given store. */
async function openTable(store, name, properties = {}) {
  const [{ glue, sqs }, { s3 }] = [connect(servers.moto.env), connect(servers[store].env)];
  await s3.createBucket({ Bucket: name });
  await glue.createDatabase({ DatabaseInput: { Name: name } });
  const TableInput = {
    Name: "t",
    TableType: "EXTERNAL_TABLE",
    Parameters: { "discover.partitions": "true", ...properties },
    PartitionKeys: ["a", "b"].map((Name) => ({ Name, Type: "string" })),
    StorageDescriptor: { Location: `s3://${name}/t` },
  };
  await glue.createTable({ DatabaseName: name, TableInput });
  const each = (keys, act) => pMap(keys, (key) => act({ Bucket: name, Key: `t/${key}` }), { concurrency: 8 });
  return {
    sqs,
    env: {
      ...servers.moto.env,
      AWS_ENDPOINT_URL_S3: servers[store].url,
      TABLEKEEPER_STATE_LOCATION: `s3://${name}/state/`,
      TABLEKEEPER_DATABASE_PATTERN: name,
    },
    put: (keys) => each(keys, (object) => s3.putObject({ ...object, Body: "x" })),
    remove: (keys) => each(keys, (object) => s3.deleteObject(object)),
    keys: async () => (await s3.listObjectsV2({ Bucket: name, Prefix: "t/" })).Contents.map(({ Key }) => Key.slice(2)),
    async values() {
      const { Partitions } = await glue.getPartitions({ DatabaseName: name, TableName: "t" });
      return Partitions.map(({ Values }) => Values.join()).sort();
    },
  };
}

test.each(["moto", "MinIO"])("a sync on %s finds every partition of a table of several pages", async (store) => {
  const table = await openTable(store, `sync-${store.toLowerCase()}`);
  const plain = times(1100, (at) => [pad(at % 11), pad(Math.floor(at / 11), 3)]);
  await table.put(plain.flatMap(([a, b]) => times(2, (file) => `a=${a}/b=${b}/part-${file}`)));
  await table.put(["a=x y/b=1+1/f", "a=10%3A00/b=é&<😀>/f", "a=gone/b=1/f", "_temporary/a=1/b=1/f", "stray"]);
  const right = [...plain.map(String), "x y,1+1", "10:00,é&<😀>"].sort();
  const discover = await start("discover-partitions", table.env);
  expect(await discover.run()).toMatchObject({ totals: { done: 1 }, added: 1103, strays: 1 });
  await table.remove(["a=gone/b=1/f"]);
  expect(await discover.run()).toMatchObject({ totals: { done: 1 }, added: 0, dropped: 1 });
  expect(await table.values()).toEqual(right);
});

test.each(["moto", "MinIO"])("on %s a partition expires, stays out, is restored, and is purged", async (store) => {
  const name = `retention-${store.toLowerCase()}`;
  const table = await openTable(store, name, {
    "partition.retention.period": "30d",
    "tablekeeper.retention.timestamp": "$".concat("{a}"),
    "external.table.purge": "true",
  });
  await table.put(["a=2020-01-01/b=1/f", "a=2020-01-01/b=1/g h", "a=2999-01-01/b=1/f"]);
  const run = async (fn, settings = {}) => {
    const env = { ...table.env, TABLEKEEPER_PURGE_LOCATIONS: `s3://${name}/t`, ...settings };
    return (await start(fn, env)).run({ table: `${name}.t` });
  };
  await run("discover-partitions");
  expect(await run("expire-partitions")).toMatchObject({ expired: 1, purged: 0 });
  expect(await run("discover-partitions")).toMatchObject({ added: 0, stayedExpired: 1 });
  expect(await run("restore-partitions")).toMatchObject({ restored: 1 });
  expect(await table.values()).toHaveLength(2);
  expect(await run("expire-partitions", { TABLEKEEPER_PURGE_DELAY: "0" })).toMatchObject({ purged: 1, objects: 2 });
  expect(await table.keys()).toEqual(["a=2999-01-01/b=1/f"]);
  expect(await table.values()).toEqual(["2999-01-01,1"]);
});

test("the timer hands a table to a worker through moto's SQS, and adds nothing while it waits", async () => {
  const table = await openTable("moto", "queued");
  await table.put(["a=1/b=2/f"]);
  const { QueueUrl } = await table.sqs.createQueue({ QueueName: "discover" });
  const discover = await start("discover-partitions", { ...table.env, TABLEKEEPER_QUEUE_URL: QueueUrl });
  expect(await discover.run()).toMatchObject({ totals: { queued: 1 } });
  expect(await discover.run()).toMatchObject({ warnings: [expect.stringContaining("1 messages still wait")] });
  expect(await table.values()).toEqual([]);
  const { Messages } = await table.sqs.receiveMessage({ QueueUrl, MaxNumberOfMessages: 10 });
  expect(Messages).toHaveLength(1);
  const Records = Messages.map(({ MessageId, Body }) => ({ eventSource: "aws:sqs", messageId: MessageId, body: Body }));
  expect(await discover.run({ Records })).toMatchObject({ added: 1, batchItemFailures: [] });
  expect(await table.values()).toEqual(["1,2"]);
});
