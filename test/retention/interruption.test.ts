import { hash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { systemClock } from "../../functions/core/clock.js";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { DAY, HOUR, MINUTE, pad, times } from "../support/lake.js";
import { denyDeletion, NO_GUARD, oldTable, PERIOD, PURGE } from "./old-table.js";

const AT_ONCE = { PURGE_DELAY: "0" };
const isRecordGet = ({ operation, input }) => operation === "GetObject" && input.Key.includes("/records/");

describe("killed at any request and run again, it ends as an undisturbed run does", () => {
  /** Partitions of every kind: plain, with a twin, sharing a directory, outside the table, and one that stays. */
  async function mixedTable(settings = {}) {
    const world = await oldTable(["1", "2", "3", "4"], { settings });
    const { sandbox, table, fill, longAgo } = world;
    sandbox.s3.put("other", "x/f");
    longAgo(() => table.put("dt=1/g", "dt=1_$folder$").add("shares", "dt=2").add("away", "s3://other/x"));
    fill(["10"]);
    return world;
  }

  async function expiredTable() {
    const world = await mixedTable();
    await world.expire();
    return world;
  }

  /** Due are purges, a revival, a partition registered again, and a purge that a live partition cancels. */
  async function dueTable() {
    const world = await mixedTable();
    world.longAgo(() => world.fill(["5"]));
    await world.expire();
    world.table.put("dt=3/new").add("4", "dt=4").add("live", "dt=5");
    world.sandbox.advance(DAY);
    return world;
  }

  /** All that a user or a later run can see, but for times: the second run comes later. */
  function stateOf({ sandbox, table, records, receipts }) {
    return {
      partitions: table.values().map((value) => ({ ...table.get(value), CreationTime: undefined })),
      objects: [...sandbox.s3.keys("b"), ...sandbox.s3.keys("other")],
      records: records().map(({ writeId, droppedAt, ...record }) => record),
      receipts: receipts()
        .map(({ values, location, rule }) => `${values} ${location} ${rule}`)
        .sort(),
      // Whichever of two partitions in one directory is purged first takes its objects.
      counted: receipts()
        .flatMap(({ location, objects, bytes }) => (location.endsWith("=2") ? [] : [objects, bytes]))
        .sort(),
    };
  }

  /** From its `requests`-th request on, the invocation is never heard of again. Resolves to false if it ended first. */
  function killAt(requests, invoke, { sandbox }) {
    return new Promise((resolve, reject) => {
      let sent = 0;
      const send = (...request) => {
        if (++sent < requests) return sandbox.send(...request);
        setImmediate(resolve, true);
        return new Promise(() => {});
      };
      const clock = { ...systemClock, after: () => () => {} };
      invoke({ sendAs: () => send, clock }).then(() => resolve(false), reject);
    });
  }

  test.each([
    ["expiring", () => mixedTable(), (world, host) => world.expire(host), { expired: 6 }],
    ["expiring and purging at once", () => mixedTable(AT_ONCE), (world, host) => world.expire(host), { purged: 5 }],
    ["purging", dueTable, (world, host) => world.expire(host), { purged: 3, revived: 2, purgesCancelled: 1 }],
    ["restoring", expiredTable, (world, host) => world.restore({}, host), { restored: 6 }],
  ])("%s", async (_, build, run, counts) => {
    const undisturbed = await build();
    expect(await run(undisturbed)).toMatchObject(counts);
    const expected = stateOf(undisturbed);
    let request = 1;
    for (; ; request++) {
      const world = await build();
      if (!(await killAt(request, (host) => run(world, host), world))) break;
      world.sandbox.advance(2 * MINUTE);
      expect((await run(world)).outcome).toBe("done");
      expect(stateOf(world), `killed at request ${request}`).toEqual(expected);
    }
    expect(request).toBeGreaterThan(25);
  });
});

describe("a table too large for one invocation", () => {
  /** Invokes until a report is complete. Each must stop in time, having got further. Returns the reports. */
  async function untilComplete(invoke, { sandbox }, requests) {
    const reports = [];
    while (!reports.at(-1)?.complete) {
      sandbox.resetRequests();
      const report = await invoke({ requests }).catch((error) => {
        expect(error.message).toContain("Repeat the call");
        return error.report;
      });
      expect(report.tables[0].outcome).toBe(report.complete ? "done" : "queued");
      expect(sandbox.requests.length).toBeLessThanOrEqual(requests);
      expect(JSON.parse(sandbox.s3.text("state", "tk/leases/db.t.json")).state).toBe("released");
      expect(reports.push(report)).toBeLessThan(100);
    }
    expect(reports.length).toBeGreaterThan(2);
    return reports;
  }
  const total = (reports, name) => reports.reduce((sum, report) => sum + (report[name] ?? 0), 0);

  test.each([50, 90, 200])("expires and purges in invocations of %d requests", async (requests) => {
    const world = await oldTable(times(100, String), { settings: AT_ONCE, properties: NO_GUARD });
    const reports = await untilComplete((host) => world.lake.expire({}, host), world, requests);
    expect(world.table.values()).toEqual([]);
    expect(world.table.keys()).toEqual([]);
    expect(world.recordKeys()).toEqual([]);
    expect(total(reports, "expired")).toBe(100);
    expect(world.receipts().length).toBe(100);
  });

  test.each([50, 90])("is restored in calls of %d requests, past the records that it leaves", async (requests) => {
    const world = await oldTable([], { keys: ["dt", "region"], properties: NO_GUARD });
    const { lake, table, longAgo, expire } = world;
    const add = (dt, region) => table.put(`dt=${dt}/region=${region}/f`).add([dt, region], `dt=${dt}/region=${region}`);
    longAgo(() => times(200, (n) => add(String(n), n % 4 === 0 ? "eu" : "us")));
    await expire();
    const payload = { table: "db.t", partition: { region: "eu" } };
    await untilComplete((host) => lake.restore(payload, host), world, requests);
    expect(table.values()).toEqual(times(50, (n) => `${4 * n},eu`).sort());
    expect(world.recordKeys().length).toBe(150);
    expect(world.sandbox.s3.keys("state", "tk/cursors/")).toEqual([]);
  });

  test("a restore that goes on comes back to a partition that Glue refused", async () => {
    const { sandbox, table, expire, restore } = await oldTable(times(60, String), { properties: NO_GUARD });
    await expire();
    const refused = new ServiceError("InvalidInputException", 400);
    let first: string | undefined;
    const when = ({ PartitionInputList }) => {
      first ??= PartitionInputList[0].Values[0];
      return PartitionInputList.some(({ Values }) => Values[0] === first);
    };
    const allow = sandbox.fail("BatchCreatePartition", refused, { when, times: Infinity });
    await expect(restore({}, { requests: 150 })).rejects.toThrow("InvalidInputException");
    allow();
    await restore();
    expect(table.values()).toHaveLength(60);
  });

  test("the guard counts the whole table, however little one invocation could drop", async () => {
    const world = await oldTable(times(60, String));
    const { lake, table, fill, expire } = world;
    fill(times(59, (n) => `new${n}`));
    expect(await expire({ requests: 60 })).toMatchObject({ outcome: "refused", expired: 0 });
    fill(["new"]);
    await untilComplete((host) => lake.expire({}, host), world, 60);
    expect(table.values()).toHaveLength(60);
  });

  test("a partition that a corrected period spares protects a directory that it shares, wherever the drops paused", async () => {
    const world = await oldTable(["alone"], { properties: { ...NO_GUARD, [PERIOD]: "7" } });
    const { lake, sandbox, table, longAgo, expireNextDay } = world;
    longAgo(() => times(20, (n) => table.put(`${n}/in/f`).add(`old${n}`, `${n}`)));
    times(20, (n) => table.add(`young${n}`, n % 2 === 0 ? `${n}` : `${n}/in`));
    sandbox.advance(HOUR);
    await untilComplete((host) => lake.expire({}, host), world, 90);
    table.set({ [PERIOD]: "7d" });
    expect(await expireNextDay()).toMatchObject({ outcome: "done", purged: 1, purgesCancelled: 40 });
    expect(await world.restore()).toMatchObject({ restored: 40 });
    expect(table.keys()).toHaveLength(20);
  });

  test("a directory of many pages is recorded whole and deleted in batches of 1,000", async () => {
    const { sandbox, table, expire, expireNextDay } = await oldTable();
    table.put(times(9000, (n) => `dt=1/part-${n}-c000-0a1b2c3d-4e5f-6a7b-8c9d-0e1f2a3b4c5d.snappy.parquet`));
    await expire();
    sandbox.resetRequests();
    expect(await expireNextDay()).toMatchObject({ purged: 1, objects: 9001 });
    const deletions = sandbox.requests.filter(
      ({ operation, input }) => operation === "DeleteObjects" && input.Bucket === "b",
    );
    expect(table.keys()).toEqual([]);
    expect(deletions.length).toBe(10);
  });
});

describe("requests", () => {
  test("a timer run lists kept and waiting records, and fetches only those that are due or half-done", async () => {
    const world = await oldTable(times(1200, String), { properties: { ...NO_GUARD, [PURGE]: "false" } });
    const { lake, sandbox, table, fill, longAgo, expire, expireNextDay } = world;
    await expire();
    table.set({ [PURGE]: "true" });
    longAgo(() => fill(["stuck", "due"]));
    await expire();
    sandbox.advance(HOUR);
    longAgo(() => fill(["waiting"]));
    await expire();

    const recordRequests = async (run) => {
      sandbox.resetRequests();
      await run();
      const lists = sandbox.requests.filter(({ input }) => input.Prefix === "tk/records/db.t/");
      return { lists: lists.length, gets: sandbox.requests.filter(isRecordGet).length };
    };
    expect(await recordRequests(expire)).toEqual({ lists: 2, gets: 0 });
    expect(lake.writes().map(({ input }) => input.Key)).toEqual([expect.stringMatching(/^tk\/summaries\//)]);
    expect(sandbox.requests.filter(({ input }) => input.Bucket === "b")).toEqual([]);
    expect(await recordRequests(lake.discover)).toEqual({ lists: 2, gets: 0 });
    const allow = denyDeletion(sandbox, "t/dt=stuck/f");
    sandbox.advance(DAY - HOUR);
    expect(await recordRequests(expire)).toEqual({ lists: 2, gets: 2 });
    allow();
    // A record that was written again may lie anywhere, so the reading of the references fetches it too.
    expect(await recordRequests(expire)).toEqual({ lists: 2, gets: 4 });
    expect(await recordRequests(expireNextDay)).toEqual({ lists: 2, gets: 1 });
    expect(table.keys()).toHaveLength(1200);
  });

  test("expiring and purging 450 of 950 partitions takes under 2.3 requests each, and reads the catalog once", async () => {
    const { lake, sandbox, table, longAgo } = await oldTable([], { settings: AT_ONCE });
    const fill = (n) => table.put(times(20, (file) => `dt=${pad(n, 3)}/${file}`)).add(pad(n, 3), `dt=${pad(n, 3)}`);
    longAgo(() => times(450, fill));
    times(500, (n) => fill(450 + n));
    sandbox.resetRequests();
    expect(await lake.expire({ table: "db.t" })).toMatchObject({
      purged: 450,
      objects: 9000,
      requests: { GetTables: 1 },
    });
    expect(sandbox.requests.length).toBeLessThanOrEqual(2.3 * 450);
  });

  test("restoring one of 16,000 expired partitions by its values takes under 40 requests", async () => {
    const { sandbox, table, expire, restore } = await oldTable(["7"]);
    await expire();
    const [key] = sandbox.s3.keys("state", "tk/records/");
    const record = sandbox.s3.text("state", key);
    // Were any of these fetched, it would fail the restore as damaged.
    times(15_999, (n) => sandbox.s3.put("state", `tk/records/db.t/${hash("md5", String(n))}.json`, record));
    sandbox.resetRequests();
    expect(await restore({ partition: { dt: "7" } })).toMatchObject({ restored: 1 });
    expect(table.values()).toEqual(["7"]);
    expect(sandbox.requests.length <= 40).toBe(true);
  });
});

describe("damaged state", () => {
  /** Pads a text to a remainder by 64. Of a record's length, 60 says that it is kept, and 0 says nothing. */
  const padded = (text, remainder) => text.padEnd(64 * Math.ceil(text.length / 64) + remainder);
  const edited =
    (change, remainder = 0) =>
    (text) =>
      padded(JSON.stringify({ ...JSON.parse(text), ...change }), remainder);
  const notJson = "it is not JSON";

  test.each([
    ["is empty", () => "", "it is empty"],
    ["is cut short", (text) => text.slice(0, 200), notJson],
    ["is a short text with the length of a stage", () => "x".repeat(60), notJson],
    ["is damaged but keeps its length and time", (text) => text.replace("{", "["), notJson],
    ["has an unknown state", edited({ state: "gone" }), "its state is missing or wrong"],
    ["has a time that is no date", edited({ droppedAt: 1e99 }), "its droppedAt is missing or wrong"],
    [
      "points at another directory",
      (text) => text.replace("s3://b/t/dt=", "s3://b/u/dt="),
      "not the one that its name",
    ],
    ["has a version that this release would not give it", edited({ version: 2 }), "Deploy that release again"],
    ["is from a newer release", edited({ version: 3 }), "Deploy that release again"],
  ])("a drop record that %s stops its table, is named, and nothing is deleted", async (_, damage, why) => {
    const { lake, sandbox, table, longAgo, expire, restore, recordKeys } = await oldTable(["1", "2", "3"]);
    await expire();
    const key = recordKeys().at(-1);
    const whole = sandbox.s3.text("state", key);
    sandbox.s3.put("state", key, damage(whole));
    const other = lake.table({ name: "other", properties: { "partition.retention.period": "30d" } });
    longAgo(() => other.add("1", "dt=1"));
    sandbox.advance(DAY);
    const { outcome, reason } = await expire();
    expect(outcome).toBe("failed");
    expect(reason).toContain(`The drop record s3://state/${key} cannot be read`);
    expect(reason).toContain(why);
    await expect(restore()).rejects.toThrow(key);
    await lake.discover();
    expect(table.values()).toEqual([]);
    expect(table.keys().length).toBe(3);
    expect(other.values()).toEqual([]);
    sandbox.s3.put("state", key, whole);
    sandbox.advance(DAY);
    expect(await expire()).toMatchObject({ outcome: "done", purged: 3 });
  });

  test("a damaged record with a kept one's length is noticed too: no data goes, and whoever reads it names it", async () => {
    const { lake, sandbox, table, expire, expireNextDay, restore, announce, recordKeys, records } = await oldTable([
      "1",
      "2",
    ]);
    await expire();
    const key = recordKeys()[records().findIndex(({ partition }) => partition.values[0] === "1")];
    sandbox.s3.put("state", key, edited({ state: "gone" }, 60)(sandbox.s3.text("state", key)));
    expect(await expireNextDay()).toMatchObject({ outcome: "failed", purged: 0 });
    expect(await lake.discover()).toMatchObject({ added: 0, stayedExpired: 2 });

    const named = `The drop record s3://state/${key} cannot be read`;
    await expect(restore()).rejects.toThrow(named);
    await expect(lake.discover({ table: "db.t", partition: { dt: "1" } })).rejects.toThrow(named);
    await expect(announce("dt=1/f")).rejects.toThrow(named);
    expect(table.values()).toEqual([]);
    expect(table.keys()).toEqual(["dt=1/f", "dt=2/f"]);
    expect(recordKeys().length).toBe(2);
  });

  test("a damaged cursor stops a restore and is named, and deleting it starts the work over", async () => {
    const { sandbox, table, expire, restore } = await oldTable(times(60, String), { properties: NO_GUARD });
    await expire();
    await expect(restore({}, { requests: 120 })).rejects.toThrow("Repeat the call");
    const [key] = sandbox.s3.keys("state", "tk/cursors/");
    const before = table.values();
    sandbox.s3.put("state", key, '{"version":1,"after":7}');
    await expect(restore()).rejects.toThrow(`The cursor s3://state/${key} cannot be read`);
    expect(table.values()).toEqual(before);
    expect(table.keys().length).toBe(60);
    sandbox.s3.remove("state", key);
    await restore();
    expect(table.values()).toHaveLength(60);
  });
});
