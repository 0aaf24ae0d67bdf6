import { expect, test } from "vitest";
import { systemClock } from "../../functions/core/clock.js";
import { MOST_SIGHTINGS } from "../../functions/jobs/events/sightings.js";
import { Warm } from "../../functions/runner/run.js";
import { HOUR, MINUTE, NOW, openLake, SECOND, times } from "../support/lake.js";
import { bridged, viaSqs } from "./senders.js";

async function open(properties = {}) {
  const lake = await openLake();
  lake.skipHttp();
  const table = lake.table({ properties });
  const [warm, time] = [new Warm(), { elapsed: 0 }];
  const clock = { ...systemClock, random: () => 0, monotonic: () => time.elapsed };
  const pass = (ms) => {
    lake.sandbox.advance(ms);
    time.elapsed += ms;
  };
  /** Writes objects and delivers their events. Returns the requests, apart from the one for the index. */
  const write = async (keys, { at = NOW + time.elapsed, ...options } = {}) => {
    for (const key of [keys].flat()) lake.sandbox.s3.put("b", key);
    const events = viaSqs([keys].flat().map((key) => bridged(key, { at: at ?? undefined })));
    const report = await lake.register(events, { warm, clock, ...options });
    expect(report.events).toMatchObject({ failed: 0 });
    return Object.values(report.requests).reduce((sum, count) => sum + count, -1);
  };
  await lake.discover();
  const dropByHand = (value) => lake.sandbox.call("DeletePartition", { ...table.target, PartitionValues: [value] });
  return { lake, table, warm, pass, write, dropByHand };
}

test("a database is read once for all its tables, and folders that were seen cost nothing", async () => {
  const { lake, pass, write } = await open();
  const names = times(20, (at) => lake.table({ name: `t${at}` }) && `t${at}`);
  await lake.discover();
  const keys = (file) => names.map((name) => `${name}/dt=1/${file}`);
  expect(await write(keys("a"))).toBe(2 + 20 * 6);
  pass(29 * SECOND);
  expect(await write(keys("b"))).toBe(0);
  pass(SECOND);
  expect(await write(keys("c"))).toBe(2 + 20 * 2);
  expect(await write(keys("d"))).toBe(0);
  expect(await write(keys("e"), { warm: new Warm() })).toBe(2 + 20 * 2);
});

test("an event from before the sighting is moot for longer, and a later one is not", async () => {
  const { pass, write } = await open();
  await write("t/dt=1/a");
  pass(10 * MINUTE);
  expect(await write("t/dt=1/b", { at: NOW - SECOND })).toBe(0);
  expect(await write("t/dt=1/c", { at: NOW })).toBe(4);
});

test.each([
  ["has no time", "t/dt=1/b", { at: null }],
  ["is 30 seconds later, though the instance's clock stood still", "t/dt=1/b", { at: NOW + 30 * SECOND }],
  ["is part of a dry run", "t/dt=1/b", { settings: { DRY_RUN: "true" } }],
  ["is in a folder whose name only starts alike", "t/dt=10/b", {}],
  ["comes with one in another folder", ["t/dt=1/b", "t/dt=2/b"], {}],
  ["is of the ready marker at the root", "t/_SUCCESS", { at: NOW - HOUR }],
])("an event that %s is looked at", async (_, keys, options) => {
  const { table, write } = await open({ "tablekeeper.discover.ready-marker": "/_SUCCESS" });
  table.add("1", "dt=1");
  await write("t/dt=1/a");
  expect(await write("t/dt=1/a")).toBe(0);
  expect(await write(keys, options)).toBeGreaterThan(0);
});

test("a folder that is not ready, or that a dry run only would have added, is not remembered", async () => {
  const { table, write } = await open({ "tablekeeper.discover.ready-marker": "_SUCCESS" });
  await write("t/dt=1/a");
  await write("t/dt=1/_SUCCESS", { settings: { DRY_RUN: "true" } });
  await write("t/dt=1/_SUCCESS");
  expect(table.values()).toEqual(["1"]);
});

test("a partition that is dropped by hand is registered by the first write after the 30 seconds", async () => {
  const { table, pass, write, dropByHand } = await open();
  await write("t/dt=1/a");
  dropByHand("1");
  await write("t/dt=1/b");
  expect(table.values()).toEqual([]);
  pass(30 * SECOND);
  await write("t/dt=1/c");
  expect(table.values()).toEqual(["1"]);
});

test.each([
  ["its creation", { "partition.retention.period": "43220s" }, 12 * HOUR],
  ["its values", { "partition.retention.period": "43220s", "tablekeeper.retention.timestamp": "${dt}" }, 0],
])("a write revives a partition that expired by %s just after it was seen", async (_, properties, ageMs) => {
  const { lake, table, pass, write } = await open(properties);
  await write("t/dt=2026-11-30/a");
  pass(ageMs);
  await write("t/dt=2026-11-30/b");
  pass(22 * SECOND);
  expect((await lake.expire()).expired).toBe(1);
  pass(2 * SECOND);
  await write("t/dt=2026-11-30/c");
  expect(table.values()).toEqual(["2026-11-30"]);
});

test("the memory is bounded in number and in age", async () => {
  const { warm, pass, write } = await open();
  for (let at = 0; at < MOST_SIGHTINGS; at++) warm.sightings.set(`${at}`, { at: NOW, monotonic: 0, mayExpire: false });
  await write("t/dt=1/a");
  expect(warm.sightings.size).toEqual(MOST_SIGHTINGS);
  expect(warm.sightings.has("0")).toBe(false);
  pass(16 * MINUTE);
  await write("t/dt=2/a");
  expect(warm.sightings.size).toBe(1);
});
