import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { PYTHON_SOURCE } from "../interop/python.js";
import { useBuiltCommand } from "../support/built.js";
import { DAY, MINUTE, openLake } from "../support/lake.js";
import { installSpark, openSpark } from "./spark/spark.js";

const cli = useBuiltCommand();
let installed: Awaited<ReturnType<typeof installSpark>>;
beforeAll(async () => {
  installed = await installSpark();
});

const guide = readFileSync(new URL("../../docs/guides/scratch-for-spark.md", import.meta.url), "utf8");
const [settings, job, command, driver, submit] = [...guide.matchAll(/^```\w+\n([^`]*)^```/gm)].map(([, text]) => text);

async function openBoth() {
  const lake = await openLake(
    Object.fromEntries([...settings.matchAll(/TABLEKEEPER_(\w+)=(.*)/g)].map((match) => match.slice(1))),
  );
  lake.sandbox.s3.createBucket("lake");
  const spark = openSpark(installed, lake, cli);
  writeFileSync(join(spark.home, "job.py"), job);
  writeFileSync(join(spark.home, "driver.py"), driver);
  cpSync(PYTHON_SOURCE, join(spark.home, "node_modules/tablekeeper/infra/python"), { recursive: true });
  return { lake, ...spark, keys: (prefix) => lake.sandbox.s3.keys("lake", prefix) };
}

const AWKWARD = {
  texts: [
    "string",
    [
      "plain",
      "a b",
      "a/b",
      "a=b",
      "a:b",
      "50%",
      "%2F",
      "a+b",
      "é😀",
      "#?*",
      "[x]",
      "it's",
      "_x",
      ".x",
      "A",
      "a",
      "",
      null,
    ],
  ],
  integers: ["bigint", ["-1", "007", "9007199254740993", null]],
  floats: ["float", ["10.01", "1", "1e10", "1e-5", "0.123456789", "NaN", "-Infinity"]],
  doubles: ["double", ["1.5", "100", "1e7", "0.001", "0.0001", "0.30000000000000004", "Infinity"]],
  dates: ["date", ["2026-12-01", "1900-01-01", "9999-12-31", null]],
  times: ["timestamp", ["2026-12-01", "2026-12-01 07:08:09", "2026-12-01 07:08:09.12", "2026-12-01 07:08:09.123456"]],
  flags: ["boolean", ["true", "false"]],
  decimals: ["decimal(20,10)", ["0", "1.5", "-0.00000001", "100"]],
};

test("of tables that Spark wrote with awkward values, discovery finds the partitions that its MSCK REPAIR does", async () => {
  const { lake, home, start } = await openBoth();
  writeFileSync(join(home, "tables.json"), JSON.stringify(AWKWARD));
  const { code, log } = await start(
    `spark-submit ${join(import.meta.dirname, "spark/repair.py")} tables.json found.json`,
  ).ended;
  expect(code, log).toBe(0);
  const repaired = JSON.parse(readFileSync(join(home, "found.json"), "utf8"));

  for (const [name, [type, values]] of Object.entries(AWKWARD)) {
    const table = lake.table({ name, keys: [`p:${type}`], location: `s3://lake/${name}` });
    const [entry] = (await lake.discover({ table: table.name })).tables;
    // Spark puts the empty text in the default partition, with null.
    expect(entry, name).toMatchObject({ outcome: "done", added: values.filter((value) => value !== "").length });
    expect(entry.strays, name).toBeUndefined();
    // Spark registers a decimal as its folder spells it, and Hive without the padding.
    const plain = name === "decimals" ? Number : String;
    const ours = Object.entries(table.partitions()).map(([value, folder]) => [`/${name}/${folder}`, plain(value)]);
    const theirs = Object.entries(repaired[name]).map(([path, value]) => [path, plain(value)]);
    expect(Object.fromEntries(ours), name).toEqual(Object.fromEntries(theirs));
  }
});

test("the guide's job overwrites its data folder, keeps its lease to the end, and leaves only its table", async () => {
  const { lake, start, keys } = await openBoth();
  const table = lake.table({ name: "orders", keys: ["dt:date"], location: "s3://lake/warehouse/orders" });
  const { code, log } = await start(command).ended;
  expect(code, log).toBe(0);
  expect(keys("tmp/")).toEqual([]);
  await lake.discover();
  expect(table.values()).toEqual(["2026-12-01", "2026-12-02"]);
});

test("killed in the middle of a write, it has its session and its staging directory cleared, each in its time", async () => {
  const { lake, start, keys } = await openBoth();
  const table = lake
    .table({ name: "orders", keys: ["dt:date"], location: "s3://lake/warehouse/orders" })
    .put("dt=2026-11-30/f");
  const { child, ended } = start(command);
  let isKilled = false;
  lake.sandbox.intercept(async (_, next) => {
    if (isKilled || !table.keys().some((key) => key.endsWith(".parquet"))) return next();
    child.kill("SIGKILL");
    await ended;
    isKilled = true;
    return next();
  });
  const { code, log } = await ended;
  expect(code, log).toBeNull();
  expect(keys("tmp/")).toContainEqual(expect.stringMatching(/\/data\/part-.*\.parquet$/));
  expect(table.keys()).toContainEqual(expect.stringMatching(/^\.spark-staging-.*\.parquet$/));

  expect((await lake.clean()).sessions).toMatchObject({ inUse: 1, removed: 0 });
  lake.sandbox.advance(10 * MINUTE);
  expect((await lake.clean()).sessions).toMatchObject({ inUse: 0, removed: 1 });
  expect(keys("tmp/")).toEqual([]);
  expect(table.keys().length > 1).toBe(true);
  lake.sandbox.advance(8 * DAY);
  await lake.clean();
  expect(table.keys()).toEqual(["dt=2026-11-30/f"]);
});

test("given the session's own folder instead, it deletes its marker, and is told so", async () => {
  const { lake, start } = await openBoth();
  // The job waits at its table, so that it cannot finish before the next renewal.
  lake.sandbox.intercept(async ({ input }, next) => {
    if (input.Key?.startsWith("warehouse/")) await ended;
    return next();
  });
  const { ended } = start(command.replace("SCRATCH_DATA", "SCRATCH_DIR").replace("5m", "30s"));
  expect(await ended).toMatchObject({ code: 75, log: expect.stringContaining("its marker has been deleted") });
});

test("the guide's driver writes through a Python session, and leaves only its result", async () => {
  const { start, keys } = await openBoth();
  const { code, log } = await start(submit).ended;
  expect(code, log).toBe(0);
  expect(keys("tmp/")).toEqual([]);
  expect(keys("warehouse/numbers/")).toContainEqual(expect.stringMatching(/numbers\/part-.*\.parquet$/));
});

test("a driver that is killed in its Python session has its data cleared once the lease has expired", async () => {
  const { lake, home, start, keys } = await openBoth();
  // spark-submit becomes the JVM, and Python is its child. Both are killed, as they are when their host dies.
  writeFileSync(
    join(home, "driver.py"),
    `import os, pathlib; pathlib.Path("pid").write_text(str(os.getpid()))\n${driver}`,
  );
  const { child, ended } = start(submit);
  lake.sandbox.intercept(async ({ input }, next) => {
    if (child.killed || !input.Key?.startsWith("warehouse/")) return next();
    child.kill("SIGKILL");
    process.kill(Number(readFileSync(join(home, "pid"), "utf8")), "SIGKILL");
    return next();
  });
  const { code, log } = await ended;
  expect(code, log).toBeNull();

  expect((await lake.clean()).sessions).toMatchObject({ inUse: 1, removed: 0 });
  expect(keys("tmp/")).toContainEqual(expect.stringMatching(/\/data\/part-.*\.parquet$/));
  lake.sandbox.advance(10 * MINUTE);
  expect((await lake.clean()).sessions).toMatchObject({ inUse: 0, removed: 1 });
  expect(keys("tmp/")).toEqual([]);
});

test("a driver that loses its Python session has its running Spark job cancelled", async () => {
  const { lake, home, start } = await openBoth();
  const running = join(home, "running");
  const prelude = "import sys, time; sys.excepthook = lambda _, error, __: print(str(error)[:500])";
  const slowTask = `spark.range(1).foreach(lambda _: (open("${running}", "w").close(), time.sleep(120)))`;
  const slowDriver = driver.replace("ttl_seconds=300", "ttl_seconds=30").replace(/spark\.range.*/, slowTask);
  writeFileSync(join(home, "driver.py"), `${prelude}\n${slowDriver}`);
  lake.sandbox.intercept(({ input }, next) => {
    if (input.Key?.endsWith("inuse.lck") && existsSync(running)) lake.sandbox.s3.remove("lake", input.Key);
    return next();
  });
  expect(await start(submit).ended).toMatchObject({
    code: 1,
    log: expect.stringContaining("cancellation of all jobs"),
  });
});

const APPEND = `
import sys
from pyspark.sql import SparkSession

(SparkSession.builder.getOrCreate().range(100).selectExpr("id", "date_add(date'2026-12-01', int(id % 2)) AS dt")
    .write.mode("append").option("mapreduce.fileoutputcommitter.marksuccessfuljobs", sys.argv[1])
    .partitionBy("dt").parquet("s3a://lake/warehouse/orders"))
`;

test("the output of partitionBy is registered only after Spark has written its marker at the table's root", async () => {
  const { lake, home, start } = await openBoth();
  const properties = { "tablekeeper.discover.ready-marker": "/_SUCCESS" };
  const table = lake.table({ name: "orders", keys: ["dt:date"], location: "s3://lake/warehouse/orders", properties });
  writeFileSync(join(home, "append.py"), APPEND);
  /** Gives the table's files afterwards, without the random parts of their names. */
  async function append(withMarker) {
    const { code, log } = await start(`spark-submit append.py ${withMarker}`).ended;
    expect(code, log).toBe(0);
    return table
      .keys()
      .filter((key) => /\.parquet$|_SUCCESS$/.test(key))
      .map((key) => key.replace(/part-.*/, "part"));
  }
  const [first, second] = ["dt=2026-12-01/part", "dt=2026-12-02/part"];

  expect(await append(false)).toEqual([first, second]);
  await lake.discover({ table: table.name });
  expect(table.values()).toEqual([]);

  lake.sandbox.advance(MINUTE);
  expect(await append(true)).toEqual(["_SUCCESS", first, first, second, second]);
  await lake.discover({ table: table.name });
  expect(table.values()).toEqual(["2026-12-01", "2026-12-02"]);
});
