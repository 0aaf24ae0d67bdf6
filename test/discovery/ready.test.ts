import { expect, test, vi } from "vitest";
import { publishMetrics } from "../../functions/runtime/metrics.js";
import { openQuickLake } from "../reports/generated.js";
import { DAY, HOUR, MINUTE } from "../support/lake.js";

const QUIET = { "tablekeeper.discover.quiet-for": "15m" };
const AT_ROOT = { "tablekeeper.discover.ready-marker": "/_SUCCESS" };
const MARKER = { "tablekeeper.discover.ready-marker": "_SUCCESS" };
const DATED = { "tablekeeper.retention.timestamp": "${dt}" };
const asking = (dt, more = {}) => ({ table: "db.t", partition: { dt }, ...more });

async function open(properties = {}) {
  const lake = await openQuickLake();
  const announce = (key) =>
    lake.register({
      source: "aws.s3",
      "detail-type": "Object Created",
      detail: { bucket: { name: "b" }, object: { key: `t/${key}` } },
    });
  return Object.assign(lake, { t: lake.table({ properties }), announce });
}

test("with quiet-for, neither an event nor the timer adds a folder until it has been quiet that long", async () => {
  const lake = await open(QUIET);
  lake.t.put("dt=1/f");
  lake.sandbox.advance(MINUTE);
  expect(await lake.announce("dt=1/f")).toMatchObject({ added: 0, notReady: 1, events: { failed: 0 } });
  lake.sandbox.advance(13 * MINUTE);
  expect((await lake.discover()).tables[0].notes).toMatchObject([{ kind: "notReady", code: "notQuietYet" }]);
  expect((await lake.json("explain s3://b/t/dt=1/f")).tables).toMatchObject([{ standing: "notReady" }]);
  expect((await lake.json("audit")).tables).toMatchObject([
    { unregistered: 0, findings: [{ code: "awaitingMarker" }] },
  ]);
  lake.sandbox.advance(MINUTE);
  expect((await lake.json("audit")).tables).toMatchObject([{ unregistered: 1 }]);
  expect(await lake.discover()).toMatchObject({ added: 1 });
});

test.each([
  ["its day is not over", ["dt=2026-12-01/f"], "spanNotOver", 12 * HOUR],
  ["a writer's staging folder is in use", ["dt=2026-11-01/f", "dt=2026-11-01/_temporary/0/g"], "stagingInUse", 7 * DAY],
])("a quiet folder waits while %s", async (_, keys, code, wait) => {
  const lake = await open({ ...QUIET, ...DATED });
  lake.t.put(keys);
  lake.sandbox.advance(HOUR);
  expect((await lake.discover()).tables[0].notes).toMatchObject([{ code }]);
  lake.sandbox.advance(wait);
  expect(await lake.discover()).toMatchObject({ added: 1 });
});

test.each([[QUIET], [AT_ROOT]])("a registered folder costs no request under %j", async (properties) => {
  const idleLook = async (own) => {
    const lake = await open(own);
    lake.t.put("dt=1/f", "_SUCCESS").add("1", "dt=1");
    await lake.discover();
    return (await lake.discover()).requests;
  };
  expect(await idleLook(properties)).toEqual(await idleLook({}));
});

test.each(["15", "soon", "0m"])("quiet-for=%s adds nothing, and says why", async (value) => {
  const lake = await open({ "tablekeeper.discover.quiet-for": value });
  lake.t.put("dt=1/f");
  lake.sandbox.advance(DAY);
  expect((await lake.discover()).tables).toMatchObject([{ added: 0, notes: [{ code: "badProperty" }] }]);
  await expect(lake.discover(asking("1", { require: true }))).rejects.toMatchObject({
    report: expect.not.objectContaining({ notYet: 1 }),
  });
});

test.each(["the timer", "its event"])(
  "a marker at the root has %s add only the folders that are no newer",
  async (by) => {
    const lake = await open(AT_ROOT);
    lake.t.put("dt=1/f", "dt=0/_temporary/f");
    expect(await lake.announce("dt=1/f")).toMatchObject({ added: 0 });
    lake.sandbox.advance(MINUTE);
    lake.t.put("_SUCCESS");
    lake.sandbox.advance(MINUTE);
    lake.t.put("dt=2/f");
    await (by === "the timer" ? lake.discover() : lake.announce("_SUCCESS"));
    expect(lake.t.values()).toEqual(["1"]);
  },
);

test("the event of a marker at the root leaves an expired partition out", async () => {
  const lake = await open({ ...AT_ROOT, ...DATED, "partition.retention.period": "5d" });
  lake.t.put("dt=2026-01-01/f", "_SUCCESS");
  await lake.discover();
  await lake.expire();
  lake.t.put("dt=2026-12-01/f", "_SUCCESS");
  await lake.announce("_SUCCESS");
  expect(lake.t.values()).toEqual(["2026-12-01"]);
});

test.each([
  ["only _temporary", {}, (t) => t.put("dt=1/_temporary/0/f"), 0],
  ["only a folder marker", {}, (t) => t.put("dt=1/"), 0],
  ["a registered partition whose files are gone", { "tablekeeper.discover.mode": "ADD" }, (t) => t.add("1", "dt=1"), 0],
  ["a registered partition without its marker", MARKER, (t) => t.put("dt=1/f").add("1", "dt=1"), 0],
  ["a registered partition that is being written", QUIET, (t) => t.put("dt=1/f").add("1", "dt=1"), 0],
  ["the _SUCCESS of a day with no rows", {}, (t) => t.put("dt=1/_SUCCESS"), 1],
  ["a data file in a subfolder", {}, (t) => t.put("dt=1/a/f"), 1],
  ["a partition that is one file", {}, (t) => t.put("one.csv").add("1", "one.csv"), 1],
])("with %s, ready and require agree", async (_, properties, fill, ready) => {
  const lake = await open(properties);
  fill(lake.t);
  expect(await lake.discover(asking("1"))).toMatchObject({ ready, totals: { done: 1 } });
  expect((await lake.tk("discover db.t --partition dt=1 --require")).code).toBe(ready ? 0 : 1);
});

test("not yet fails the caller, but is no Failed metric and no trouble", async () => {
  const lake = await open();
  await lake.discover();
  const failedMetric = async (payload) => {
    const { report } = await lake.discover(payload).catch((error) => error);
    const write = vi.spyOn(process.stdout, "write").mockImplementation(() => true);
    publishMetrics("discover-partitions", "f", report, false);
    const [[line]] = write.mock.calls;
    write.mockRestore();
    return JSON.parse(String(line)).Failed;
  };
  expect(await failedMetric(asking("1", { require: true }))).toBe(0);
  expect((await lake.tk("status --failing")).code).toBe(0);
  expect(await failedMetric(asking("1", { require: true, mode: "DROP" }))).toBe(1);
});

test("--wait looks again until the data has come, and says what it waits for", async () => {
  const lake = await open(MARKER);
  lake.t.put("dt=1/f");
  const waiting = lake.tk("discover db.t --partition dt=1 --require --wait 10min");
  await vi.waitFor(() => expect(lake.sandbox.counts.PutObject).toBeGreaterThan(0), { timeout: 60_000 });
  lake.t.put("dt=1/_SUCCESS");
  expect(await waiting).toMatchObject({
    code: 0,
    err: expect.stringMatching(/not ready. Checking again in .*ready marker/),
  });
});

test("--wait gives up in the end, ends at once where waiting cannot help, and can be interrupted", async () => {
  const lake = await open();
  const wait = (rest) => lake.tk(`discover db.t --partition dt=1 --wait ${rest}`);
  expect(await wait("1s")).toMatchObject({ code: 1, err: expect.stringContaining("Gave up after") });
  expect(await wait("1h --mode DROP")).toMatchObject({ code: 1, err: expect.not.stringContaining("Checking again") });
  expect(await wait("30")).toMatchObject({ code: 2, err: expect.stringContaining("and its unit") });
  lake.sandbox.resetRequests();
  const waiting = wait("1h");
  await vi.waitFor(() => expect(lake.sandbox.counts.GetPartitions).toBeGreaterThan(0), { timeout: 60_000 });
  waiting.process.emit("SIGINT", "SIGINT");
  expect((await waiting).code).toBe(130);
});

test.each([
  { "tablekeeper.discover.ready_marker": "_SUCCESS" },
  { "tablekeeper.quiet-for": "15min" },
  { "discover.quiet-for": "15min" },
  { "tablekeeper.discover.ready-marker": "./_SUCCESS" },
  { ...QUIET, ...DATED, "tablekeeper.retention.time-zone": "America/LosAngeles" },
  { ...QUIET, "tablekeeper.retention.timestamp": "${day}" },
])("a slip in what decides readiness keeps every folder out, and is named: %j", async (properties) => {
  const lake = await open(properties);
  lake.t.put("dt=2026-01-01/f", "dt=2026-01-01/_SUCCESS");
  lake.sandbox.advance(DAY);
  await lake.announce("dt=2026-01-01/_SUCCESS");
  await expect(lake.discover(asking("2026-01-01", { require: true }))).rejects.toThrow(Object.keys(properties).at(-1));
  expect(lake.t.values()).toEqual([]);
});

test("a folder whose only file is empty does not meet a requirement", async () => {
  const lake = await open();
  lake.sandbox.s3.put("b", "t/dt=1/f", "");
  await expect(lake.discover(asking("1", { require: true }))).rejects.toMatchObject({
    report: { notYet: 1, ready: 0 },
  });
});

test("a partition that is registered ahead of its data is not there yet, although a guard refuses to drop it", async () => {
  const lake = await open();
  lake.t.add("1", "dt=1");
  await expect(lake.discover(asking("1", { require: true }))).rejects.toMatchObject({ report: { notYet: 1 } });
  expect(lake.t.values()).toEqual(["1"]);
});
