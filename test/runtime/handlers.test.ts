import { expect, test } from "vitest";
import { notification } from "../events/senders.js";
import { useBuiltFunctions } from "../support/built.js";
import { HOUR, openLake, times } from "../support/lake.js";

const start = useBuiltFunctions();

/** Runs a story on one warm instance, and returns its log, which must be all JSON. */
async function logOf(lake, name, story) {
  const lines = [];
  const instance = await start(name, lake.server.env, { onLog: (line) => lines.push(JSON.parse(line)) });
  await story(instance);
  await instance.stop();
  return lines;
}

test("each bundle does its job on its own", async () => {
  const lake = await openLake();
  const table = lake.table({ properties: { "partition.retention.period": "1h" } }).put("dt=1/f");
  const marker = { version: 1, holder: "h", state: "released", ttlSeconds: 900, writeId: "1" };
  lake.sandbox.s3.put("b", "tmp/u/s/inuse.lck", JSON.stringify(marker));
  const env = { ...lake.server.env, TABLEKEEPER_SCRATCH_ROOTS: "s3://b/tmp" };
  const run = async (name, event) => (await start(name, env)).run(event);

  expect(await run("discover-partitions", {})).toMatchObject({ added: 1 });
  table.put("dt=2/f");
  expect(await run("register-objects", notification("t/dt=2/f"))).toMatchObject({ added: 1 });
  lake.sandbox.advance(2 * HOUR);
  expect(await run("expire-partitions", {})).toMatchObject({ expired: 2 });
  expect(await run("restore-partitions", { table: "db.t" })).toMatchObject({ restored: 2 });
  expect(await run("clean-scratch", {})).toMatchObject({ sessions: { removed: 1 } });
  expect(table.values()).toEqual(["1", "2"]);
});

test("the log has a line for every change, and nothing of a run shows in the next", async () => {
  const lake = await openLake();
  lake.table().put(times(30, (day) => `dt=${day}/f`));
  lake.table({ name: "other" }).put("dt=1/f");
  const reports = [];
  const lines = await logOf(lake, "discover-partitions", async (instance) => {
    reports.push(await instance.run({ table: "db.other", dryRun: true }), await instance.run({ table: "db.t" }));
  });
  const [dry, real] = reports.map(({ runId }) => lines.filter((line) => line.runId === runId));
  expect(dry.map(({ message, dryRun }) => [message, dryRun])).toEqual([
    ["added", true],
    ["report", undefined],
  ]);
  expect(
    real
      .filter(({ message }) => message === "added")
      .map(({ location }) => location)
      .sort(),
  ).toEqual(times(30, (day) => `s3://b/t/dt=${day}`).sort());
  expect(JSON.stringify(real)).not.toMatch(new RegExp(`${reports[0].runId}|db.other|"dryRun":true`));
  expect(reports[1].tables[0].changes).toHaveLength(5);
});

test("a change's line has the logger's form, and obeys its level", async () => {
  const lake = await openLake();
  lake.table().put("dt=1/f");
  const logAt = async (POWERTOOLS_LOG_LEVEL) => {
    const lines = [];
    const env = { ...lake.server.env, POWERTOOLS_LOG_LEVEL };
    const instance = await start("discover-partitions", env, { onLog: (line) => lines.push(JSON.parse(line)) });
    await instance.run({ dryRun: true });
    await instance.stop();
    return lines.filter(({ level }) => level).map((line) => [line.level, line.service, typeof line.timestamp]);
  };
  expect(await logAt("INFO")).toEqual(times(2, () => ["INFO", "discover-partitions", "string"]));
  expect(await logAt("WARN")).toEqual([]);
});

test("metrics count a timer's run and its changes, and a named run that fails, with no table as a dimension", async () => {
  const lake = await openLake();
  lake.table().put("dt=1/f");
  const lines = await logOf(lake, "discover-partitions", async (instance) => {
    await instance.run({ source: "aws.events", "detail-type": "Scheduled Event", detail: {} });
    expect((await instance.invoke({ table: "db.nope" })).error).toMatch(/no such table/);
  });
  const metrics = lines.filter((line) => line._aws);
  expect(metrics.map(({ TimerRuns, Added, Failed }) => [TimerRuns, Added, Failed])).toEqual([
    [1, 1, 0],
    [undefined, 0, 1],
  ]);
  expect(metrics[0]._aws.CloudWatchMetrics[0].Dimensions).toEqual([["service"]]);
});

test("a bad setting or payload fails the invocation before any request but the check of its catalog", async () => {
  const lake = await openLake();
  const broken = await start("expire-partitions", { ...lake.server.env, TABLEKEEPER_PURGE_DELAY: "1w" });
  expect((await broken.invoke({})).error).toMatch(/TABLEKEEPER_PURGE_DELAY/);
  const sound = await start("expire-partitions", lake.server.env);
  expect((await sound.invoke({ dry_run: true })).error).toMatch(/dryRun/);
  expect(lake.sandbox.requests.map(({ input }) => input.Key)).toEqual(["tk/runs/catalog.json"]);
});

test("a warm instance that may not store the location index builds it only once", async () => {
  const lake = await openLake();
  lake.table().put("dt=1/f");
  const instance = await start("register-objects", { ...lake.server.env, TABLEKEEPER_DRY_RUN: "true" });
  for (let batch = 0; batch < 3; batch++) expect((await instance.run(notification("t/dt=1/f"))).added).toBe(1);
  expect(lake.sandbox.counts.GetTables).toBe(1);
});
