import { expect, test } from "vitest";
import { systemClock } from "../../functions/core/clock.js";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { failedIn, notification, viaSqs } from "../events/senders.js";
import { ahead, denyDeletion, is, oldTable, TIMESTAMP } from "../retention/old-table.js";
import { openDirectLake } from "../support/direct-lake.js";
import { HOUR, openLake } from "../support/lake.js";

// Each fault that the simulation has found, told without a seed: any change to a job changes what a seed does.

test("a partition that comes back and expires again in one run does not hold up its own purge", async () => {
  const { sandbox, table, expire, restore } = await oldTable(["2020-01-01"], {
    properties: { [TIMESTAMP]: "$".concat("{dt}") },
  });
  await expire();
  const allow = sandbox.fail("BatchCreatePartition", new ServiceError("AccessDeniedException", 400));
  await expect(restore()).rejects.toThrow("glue:BatchCreatePartition");
  allow();
  expect(await expire({ settings: { PURGE_DELAY: "0" } })).toMatchObject({ revived: 1, expired: 1, purged: 1 });
  expect(table.keys()).toEqual([]);
});

test("a discovery that lost its lease before it could drop a partition does not register it either", async () => {
  const lake = await openLake();
  const table = lake.table().put("dt=2/f").add("1", "dt=1").add("2", "dt=2");
  let paused = 0;
  ahead(lake.sandbox, is("PutObject"), () => {
    paused = HOUR;
    table.put("dt=1/f");
    lake.sandbox.call("DeletePartition", { ...table.target, PartitionValues: ["1"] });
  });
  const clock = { ...systemClock, monotonic: () => systemClock.monotonic() + paused };
  await expect(lake.discover({ table: "db.t" }, { clock })).rejects.toThrow("was lost");
  expect(table.values()).toEqual(["2"]);
});

test("a first index is not made of a throttled survey, and the events wait for a whole one", async () => {
  const lake = await openDirectLake();
  const table = lake.table().put("dt=1/f");
  const mend = lake.sandbox.fail("GetTables", new ServiceError("ThrottlingException", 400), { times: Infinity });
  const batch = viaSqs(notification("t/dt=1/f"));
  expect((await lake.discover()).warnings).toEqual([expect.stringContaining("was not stored")]);
  expect(failedIn(await lake.register(batch))).toEqual(["m0"]);
  expect(lake.sandbox.s3.text("state", "tk/index/locations.json")).toBeUndefined();
  mend();
  expect(failedIn(await lake.register(batch))).toEqual([]);
  expect(table.values()).toEqual(["1"]);
});

test("a purge whose folder marker is refused is not over until that has gone too", async () => {
  const { sandbox, table, longAgo, expire, expireNextDay } = await oldTable();
  longAgo(() => sandbox.s3.put("b", "t/dt=1_$folder$", ""));
  await expire();
  const allow = denyDeletion(sandbox, "t/dt=1_$folder$");
  expect(await expireNextDay()).toMatchObject({ outcome: "failed", purged: 0, objects: 1 });
  allow();
  expect(await expireNextDay()).toMatchObject({ purged: 1 });
  expect(table.keys()).toEqual([]);
});

test("events do not go by a first index of which only a part has been read", async () => {
  const lake = await openDirectLake();
  const table = lake.table().put("dt=1/f");
  lake.sandbox.call("CreateDatabase", { DatabaseInput: { Name: "a" } });
  const throttled = { times: Infinity, when: ({ DatabaseName }) => DatabaseName === "db" };
  const mend = lake.sandbox.fail("GetTables", new ServiceError("ThrottlingException", 400), throttled);
  await lake.discover();
  const batch = viaSqs(notification("t/dt=1/f"));
  expect(lake.sandbox.s3.keys("state", "tk/index/")).toHaveLength(1);
  expect(failedIn(await lake.register(batch))).toEqual(["m0"]);
  mend();
  expect(failedIn(await lake.register(batch))).toEqual([]);
  expect(table.values()).toEqual(["1"]);
});

test("a file in two directories is in one receipt, though one of their purges has to be resumed", async () => {
  const { sandbox, table, longAgo, expire, expireNextDay, receipts } = await oldTable();
  longAgo(() => table.put("dt=1/in/f").add("2", "dt=1/in").add("3", "dt=1/in"));
  await expire();
  const allow = denyDeletion(sandbox, "t/dt=1/f");
  expect(await expireNextDay()).toMatchObject({ outcome: "failed", purged: 0, objects: 1 });
  allow();
  expect(await expireNextDay()).toMatchObject({ purged: 3, objects: 1 });
  expect(receipts().reduce((sum, { objects }) => sum + objects, 0)).toBe(2);
});

test("a drop that failed while its table was elsewhere does not cost the partition its purge", async () => {
  const { sandbox, expire, expireNextDay } = await oldTable();
  const { Table } = sandbox.call("GetTable", { DatabaseName: "db", Name: "t" });
  const moveTo = (Location) => {
    const { Name, TableType, PartitionKeys, Parameters } = Table;
    const StorageDescriptor = { ...Table.StorageDescriptor, Location };
    const TableInput = { Name, TableType, PartitionKeys, Parameters, StorageDescriptor };
    sandbox.call("UpdateTable", { DatabaseName: "db", TableInput });
  };
  moveTo("s3://b/elsewhere");
  const mend = sandbox.fail("BatchDeletePartition", new ServiceError("InternalServiceException", 500), {
    times: Infinity,
  });
  expect(await expire()).toMatchObject({ outcome: "failed", expired: 0 });
  mend();
  moveTo("s3://b/t");
  expect(await expire()).toMatchObject({ expired: 0, skipped: 1 });
  expect(await expireNextDay()).toMatchObject({ expired: 1, purgesScheduled: 1 });
});

test("a begun purge whose partition is back ends, even while a neighbour's purge waits for its files to age", async () => {
  const { sandbox, table, longAgo, expire, expireNextDay } = await oldTable(["2020-01-01"], {
    properties: { [TIMESTAMP]: "${dt}" },
  });
  longAgo(() => table.put("dt=2020-01-01/g"));
  await expire();
  const allow = denyDeletion(sandbox, "t/dt=2020-01-01/g");
  expect(await expireNextDay()).toMatchObject({ outcome: "failed", objects: 1 });
  allow();
  table.add("2020-01-01", "dt=2020-01-01").put("dt=2020-01-01/new").add("2019-01-01", "dt=2020-01-01");
  await expire();
  await expireNextDay();
  await expireNextDay();
  expect(table.values()).toEqual([]);
  expect(table.keys()).toEqual(["dt=2020-01-01/g", "dt=2020-01-01/new"]);
});
