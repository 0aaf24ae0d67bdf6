import { expect, test } from "vitest";
import { oldTable, PERIOD, PURGE } from "../retention/old-table.js";
import { DAY, HOUR, times } from "../support/lake.js";

const unrelated = (lake, count, options = {}) =>
  times(count, (n) =>
    lake.table({
      database: `d${n}`,
      location: `s3://elsewhere/${n}`,
      properties: { "discover.partitions": undefined },
      ...options,
    }),
  );

test("with 200 databases, 25 tables due and five workers, a round lists each database's tables at most twice", async () => {
  const { lake, sandbox, longAgo } = await oldTable([]);
  const tables = times(25, (n) => lake.table({ name: `t${n}`, properties: { [PERIOD]: "30d", [PURGE]: "true" } }));
  unrelated(lake, 199);
  longAgo(() => tables.map((table) => table.put("dt=1/f").add("1", "dt=1")));
  const url = sandbox.sqs.createQueue("work");
  lake.settings.QUEUE_URL = url;
  const worker = async () => {
    for (let Records = sandbox.sqs.receive(url, 1); Records.length > 0; Records = sandbox.sqs.receive(url, 1)) {
      expect((await lake.expire({ Records })).totals).toEqual({ done: 1 });
      sandbox.sqs.acknowledge(url, Records[0].messageId);
    }
  };
  for (const filesLeft of [25, 0]) {
    sandbox.resetRequests();
    await lake.expire();
    await Promise.all(times(5, worker));
    expect(sandbox.counts.GetTables).toBe(400);
    expect(sandbox.s3.keys("b").length).toEqual(filesLeft);
    sandbox.advance(DAY);
  }
});

test("with nothing due, no other table's partitions are read", async () => {
  const { lake, sandbox, expire } = await oldTable();
  unrelated(lake, 3);
  await expire();
  sandbox.advance(HOUR);
  await expire();
  expect(
    sandbox.requests.filter(({ operation, input }) => operation === "GetPartitions" && input.DatabaseName !== "db"),
  ).toEqual([]);
});

test("a reading that no invocation has time for goes on in the next, and nothing is deleted until it is whole", async () => {
  const { lake, sandbox, table, expire } = await oldTable(["1", "2"]);
  await expire();
  unrelated(lake, 100).at(-1).add("1", "s3://b/t/dt=1");
  sandbox.advance(DAY);
  let calls = 0;
  const invoke = () => lake.expire({ table: "db.t" }, { requests: 80 }).catch((error) => error.report);
  for (; !(await invoke()).complete; calls++) {
    expect(table.keys()).toHaveLength(2);
    expect(calls).toBeLessThan(20);
  }
  expect(calls > 2).toBe(true);
  expect(table.keys()).toEqual(["dt=1/f"]);
});

test("a catalog of over 2,000 calls is read every four hours, and a purge waits for a reading that began after it fell due", async () => {
  const { lake, sandbox, table, fill, longAgo } = await oldTable(["1"]);
  const [large] = unrelated(lake, 1);
  times(2001, (n) => large.add(String(n), `dt=${n}`));
  sandbox.pageSize = (operation, most) => (operation === "GetPartitions" ? 1 : most);
  const expireAfter = async (ms) => {
    sandbox.advance(ms);
    const { purged, purgesWaiting, requests } = await lake.expire({ table: "db.t" });
    return { purged, purgesWaiting, didRead: requests.GetPartitions > 2000 };
  };
  await expireAfter(0);
  longAgo(() => fill(["2"]));
  await expireAfter(HOUR / 2);
  expect(await expireAfter(DAY - HOUR / 2)).toEqual({ purged: 1, didRead: true });
  expect(await expireAfter(HOUR / 2)).toEqual({ purged: 0, purgesWaiting: 1, didRead: false });
  expect(await expireAfter(3 * HOUR)).toEqual({ purged: 0, purgesWaiting: 1, didRead: false });
  expect(await expireAfter(HOUR / 2)).toEqual({ purged: 1, didRead: true });
  expect(table.keys()).toEqual([]);
});

test("a stored reading that is damaged is made again", async () => {
  const { sandbox, expire, expireNextDay } = await oldTable();
  await expire();
  sandbox.s3.put("state", "tk/references/expire-partitions.json", '{"version":1,"references":[]}');
  expect(await expireNextDay()).toMatchObject({ purged: 1 });
});
