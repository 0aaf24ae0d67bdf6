import { expect, test } from "vitest";
import { openDirectLake } from "../support/direct-lake.js";
import { DAY } from "../support/lake.js";

const RETAINED = { "partition.retention.period": "1d" };
const body = JSON.stringify({ version: 1, job: "discover", table: { database: "db", name: "t" }, hop: 0 });
const look = (lake) => lake.discover({ Records: [{ eventSource: "aws:sqs", messageId: "m", body }] });
const records = (lake) => lake.sandbox.s3.keys("state", "tk/records/");

test.each([[{}], [{ table: "db.t" }]])(
  "after %j, a look at a small unchanged table takes six requests, and its invocation one for the policy",
  async (first) => {
    const lake = await openDirectLake();
    lake.table({ properties: RETAINED }).put("dt=1/f", "dt=2/f");
    await lake.discover(first);
    const seven = { GetDatabase: 1, GetTable: 1, GetObject: 3, GetPartitions: 1, ListObjectsV2: 1 };
    expect((await look(lake)).requests).toEqual(seven);
    expect((await look(lake)).requests).toEqual(seven);
  },
);

test("a partition that expired since the last look stays out, and its record goes with its directory", async () => {
  const lake = await openDirectLake();
  const table = lake.table({ properties: RETAINED }).put("dt=1/f", "dt=2/f");
  await look(lake);
  lake.sandbox.advance(DAY - 60_000);
  await look(lake);
  lake.sandbox.advance(120_000);
  await lake.expire();
  table.remove("dt=2/f");
  expect(await look(lake)).toMatchObject({ added: 0, stayedExpired: 1, retired: 1 });
});

test("a record that came without the lease still keeps its partition out, and is retired within a day", async () => {
  const lake = await openDirectLake();
  const { s3 } = lake.sandbox;
  const table = lake.table({ properties: RETAINED }).put("dt=1/f");
  await look(lake);
  lake.sandbox.advance(2 * DAY);
  table.put("dt=2/f");
  await look(lake);
  const lease = s3.text("state", "tk/leases/db.t.json");
  await lake.expire();
  s3.put("state", "tk/leases/db.t.json", lease);
  expect(await look(lake)).toMatchObject({ added: 0, stayedExpired: 1 });
  table.remove("dt=1/f");
  lake.sandbox.advance(DAY);
  await look(lake);
  expect(records(lake)).toEqual([]);
});
