import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../support/lake.js";
import { oldTable, PERIOD, PURGE, payloadIn, TIMESTAMP } from "./old-table.js";

const AT_ONCE = { PURGE_DELAY: "0" };

test.each([
  ["24M", "24min"],
  ["90", "90s"],
])("the period %s expires as in Hive, but its purge waits until it reads %s", async (typed, spelled) => {
  const { table, expire, expireNextDay } = await oldTable(["1"], { properties: { [PERIOD]: typed } });
  expect(await expire()).toMatchObject({ expired: 1, purgesScheduled: 1 });
  expect(await expireNextDay()).toMatchObject({
    purged: 0,
    notes: [{ kind: "purgesWaiting", code: "ambiguousPeriod" }],
  });
  table.set({ [PERIOD]: spelled });
  expect(await expire()).toMatchObject({ purged: 1 });
});

test.each([
  [PERIOD, "30 dyas", "30d"],
  [PURGE, "ture", "true"],
  ["discover.partitions", "ture", "true"],
  ["tablekeper.retention.keep-newest", "3", undefined],
])("a slip in %s neither deletes nor cancels", async (name, slip, right) => {
  const { table, expire, expireNextDay } = await oldTable();
  await expire();
  table.set({ [name]: slip });
  expect(await expireNextDay()).toMatchObject({ purged: 0, purgesWaiting: 1 });
  table.set({ [name]: right });
  expect(await expire()).toMatchObject({ purged: 1 });
});

test.each([PURGE, "external.table.purg"])("a managed table with %s=false keeps its data", async (name) => {
  const { table, expire } = await oldTable(["1"], {
    type: "MANAGED_TABLE",
    settings: AT_ONCE,
    properties: { [PURGE]: undefined, [name]: "false" },
  });
  await expire();
  expect(table.values()).toEqual([]);
  expect(table.keys()).toEqual(["dt=1/f"]);
});

test.each([
  ["9999-12-31", ["2020-01-02", "9999-12-31"]],
  ["2026-12-02", ["2020-01-02", "2026-12-02"]],
  ["2026-12-01", ["2026-12-01"]],
])("on 1 December, with keep-newest=1 and two old days beside %s, %j stay", async (newest, staying) => {
  const properties = { [TIMESTAMP]: "${dt}", "tablekeeper.retention.keep-newest": "1" };
  const { table, expire } = await oldTable(["2020-01-01", "2020-01-02", newest], { properties });
  await expire();
  expect(table.values()).toEqual(staying);
});

test("a partition that was written a minute ago expires by its creation time, with a warning that restores it", async () => {
  const { lake, sandbox, table, expire } = await oldTable();
  table.put("dt=1/late");
  sandbox.advance(MINUTE);
  const { expired, warnings } = await expire();
  expect(expired).toBe(1);
  expect(warnings).toEqual([expect.stringContaining("written to recently")]);
  await lake.restore(payloadIn(warnings[0]));
  expect(table.values()).toEqual(["1"]);
});

test("a period under MIN_RETENTION is refused, and its scheduled purges wait", async () => {
  const { lake, table, fill, longAgo, expire, expireNextDay } = await oldTable();
  await expire();
  lake.settings.MIN_RETENTION = "31d";
  longAgo(() => fill(["2"]));
  expect(await expireNextDay()).toMatchObject({ outcome: "refused", code: "belowMinRetention", purgesWaiting: 1 });
  await expect(lake.expire({ table: "db.t", force: true })).rejects.toThrow("MIN_RETENTION");
  expect(table.values()).toEqual(["2"]);
  expect(table.keys().length).toBe(2);
});

test.each([60, 61, 0])(
  "a scheduled record that an editor leaves at a length of 64n + %d is still purged",
  async (remainder) => {
    const { sandbox, table, expire, recordKeys } = await oldTable();
    await expire();
    sandbox.advance(HOUR);
    await expire();
    const [key] = recordKeys();
    const trimmed = sandbox.s3.text("state", key).trim();
    sandbox.s3.put("state", key, trimmed.padStart(64 * Math.ceil(trimmed.length / 64) + remainder));
    await expire();
    sandbox.advance(DAY);
    await expire();
    expect(table.keys()).toEqual([]);
  },
);

test.each(["partition.retention.keep-newest", "partition.retention.timestamp", "keep_newest"])(
  "%s, which is one of ours under the wrong prefix, stops the table's drops",
  async (name) => {
    const { expire } = await oldTable(["1"], { properties: { [name]: "3" } });
    expect(await expire()).toMatchObject({ outcome: "refused", expired: 0, reason: expect.stringContaining(name) });
  },
);
