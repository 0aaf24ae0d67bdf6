import { expect, test } from "vitest";
import { notification } from "../events/senders.js";
import { openDirectLake } from "../support/direct-lake.js";
import { DAY, SECOND } from "../support/lake.js";

const LAG = 20 * SECOND;
const PURGED = { "partition.retention.period": "1d", "external.table.purge": "true" };

/** The table has one old partition, and from now on Glue's reads lag its writes. */
async function laggingLake(PURGE_DELAY = "1d") {
  const lake = await openDirectLake({ PURGE_LOCATIONS: "s3://b/", PURGE_DELAY });
  const table = lake.table({ properties: PURGED }).put("dt=1/f");
  await lake.discover();
  lake.sandbox.advance(2 * DAY);
  lake.sandbox.glue.lag(LAG);
  return { lake, table };
}

test("a partition that Glue does not show yet can be met again, and fails nothing", async () => {
  const { lake, table } = await laggingLake();
  table.put("dt=2/f");
  const reports = [await lake.discover(), await lake.discover(), await lake.register(notification("t/dt=2/f"))];
  expect(reports.map(({ totals }) => totals)).toEqual([{ done: 1 }, { done: 1 }, { done: 1 }]);
  expect(table.values()).toEqual(["1", "2"]);
});

test.each(["discover", "expire"])("an expired partition that Glue still shows to %s stays expired", async (job) => {
  const { lake, table } = await laggingLake();
  await lake.expire();
  expect((await lake[job]()).totals).toEqual({ done: 1 });
  lake.sandbox.advance(LAG);
  await lake.discover();
  expect(table.values()).toEqual([]);
  lake.sandbox.advance(DAY);
  expect((await lake.expire()).purged).toBe(1);
  expect(table.keys()).toEqual([]);
});

test("a purge without a delay is not cancelled by the partition that it has just dropped", async () => {
  const { lake, table } = await laggingLake("0");
  await lake.expire();
  lake.sandbox.advance(LAG);
  await lake.discover();
  await lake.expire();
  expect(table.values()).toEqual([]);
  expect(table.keys()).toEqual([]);
});

test("a restored partition that Glue does not show yet keeps its data", async () => {
  const { lake, table } = await laggingLake();
  await lake.expire();
  lake.sandbox.advance(2 * DAY);
  expect((await lake.restore({ table: "db.t" })).restored).toBe(1);
  await lake.expire();
  await lake.discover();
  expect(table.values()).toEqual(["1"]);
  expect(table.keys()).toEqual(["dt=1/f"]);
});

test("a restore straight after the drop is not fooled by the partition that Glue still shows", async () => {
  const { lake, table } = await laggingLake();
  await lake.expire();
  await lake.restore({ table: "db.t" });
  expect(table.values()).toEqual(["1"]);
});
