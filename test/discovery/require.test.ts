import { expect, test } from "vitest";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { openCommand } from "../cli/command.js";
import { openDirectLake } from "../support/direct-lake.js";
import { DAY } from "../support/lake.js";

const asking = (partition, more = {}) => ({ table: "db.t", partition, require: true, ...more });

test("registered counts the matching partitions that the catalog holds afterwards", async () => {
  const lake = await openDirectLake();
  const table = lake.table({ keys: ["d", "h:int"] }).put("d=1/h=01/f", "d=1/h=02/f", "d=2/h=01/f");
  table.add(["1", "01"], "d=1/h=01").add(["1", "3"], "d=1/h=3").add(["2", "1"], "d=2/h=01");
  const counts = { added: 1, dropped: 1, registered: 2 };
  expect(await lake.discover(asking({ d: "1" }, { dryRun: true }))).toMatchObject(counts);
  expect(await lake.discover(asking({ d: "1" }))).toMatchObject(counts);
  expect(await lake.discover({ table: "db.t" })).toMatchObject({ added: 0, registered: 3 });
  expect(await lake.discover({ table: "db.t", partition: { d: "3" } })).toMatchObject({ registered: 0 });
});

test("a partition that an event registers at the same moment meets the requirement", async () => {
  const lake = await openDirectLake();
  const table = lake.table().put("dt=1/f");
  lake.sandbox.intercept(({ operation }, next) => {
    if (operation === "BatchCreatePartition") table.add("1", "dt=1");
    return next();
  });
  expect(await lake.discover(asking({ dt: "1" }))).toMatchObject({ registered: 1 });
});

test.each([
  ["nothing is written", {}, (table) => table, "that the data has been written"],
  [
    "its folder has just been dropped",
    {},
    (table) => table.put("dt=2/f").add("1", "dt=1"),
    "that the data has been written",
  ],
  [
    "it lacks its marker",
    { "tablekeeper.discover.ready-marker": "_SUCCESS" },
    (table) => table.put("dt=1/f"),
    "ready marker",
  ],
  ["the mode adds nothing", { "tablekeeper.discover.mode": "DROP" }, (table) => table.put("dt=1/f"), "DROP"],
  ["its key has another name", {}, (table) => table.put("day=1/f"), `"day", but the table's is "dt"`],
])("require fails if %s", async (_, properties, fill, cause) => {
  const lake = await openDirectLake();
  fill(lake.table({ properties }));
  const failure = await lake.discover(asking({ dt: "1" })).catch((error) => error);
  expect(failure.message).toContain(cause);
  expect(failure.report.tables).toMatchObject([{ outcome: "failed", code: "noneRegistered", registered: 0 }]);
});

test("a date that is asked for in another format than the folders' is named as the cause", async () => {
  const lake = await openDirectLake();
  const properties = { "storage.location.template": "s3://b/t/${dt}", "projection.dt.format": "yyyy/MM/dd" };
  lake.table({ properties }).put("2026/12/01/f");
  for (const dt of ["2026-12-01", "2026/12"]) {
    const cause = `"${dt}" does not fit projection.dt.format`;
    await expect(lake.discover(asking({ dt }))).rejects.toThrow(cause);
    const { tables } = await lake.discover({ table: "db.t", partition: { dt }, mode: "DROP" });
    expect(tables[0].warnings).toEqual([expect.stringContaining(cause)]);
  }
  await expect(lake.discover(asking({ dt: "2026/12/02" }))).rejects.toThrow("that the data has been written");
  expect(await lake.discover(asking({ dt: "2026/12/01" }))).toMatchObject({ registered: 1 });
});

test("require fails for an expired partition, until it is written anew", async () => {
  const lake = await openDirectLake();
  const table = lake
    .table({ properties: { "partition.retention.period": "1d" } })
    .put("dt=1/f")
    .add("1", "dt=1");
  lake.sandbox.advance(2 * DAY);
  await lake.expire();
  await expect(lake.discover(asking({ dt: "1" }))).rejects.toThrow("The partition expired");
  table.put("dt=1/new");
  expect(await lake.discover(asking({ dt: "1" }))).toMatchObject({ revived: 1, registered: 1 });
});

test("on a deployment that is on trial, require is met only by a partition that is really there", async () => {
  const lake = await openCommand({ DRY_RUN: "true" });
  lake.table().put("dt=1/f", "dt=2/f").add("2", "dt=2");
  await expect(lake.discover(asking({ dt: "1" }))).rejects.toThrow("TABLEKEEPER_DRY_RUN");
  expect(await lake.discover(asking({ dt: "2" }))).toMatchObject({ registered: 1 });
  const codeOf = async (more) => (await lake.tk(`discover db.t --require --partition dt=1${more}`)).code;
  expect(await codeOf("")).toBe(1);
  expect(await codeOf(" --dry-run")).toBe(0);
});

test("a partition that Glue refuses is not counted, and a repair takes no require", async () => {
  const lake = await openDirectLake();
  lake.table().put("dt=1/f");
  lake.sandbox.fail("BatchCreatePartition", new ServiceError("InvalidInputException", 400));
  const failure = await lake.discover(asking({ dt: "1" })).catch((error) => error);
  expect(failure.report.tables).toMatchObject([{ outcome: "failed", added: 0, registered: 0 }]);
  await expect(lake.discover(asking({ dt: "1" }, { relocate: true }))).rejects.toThrow("takes no require");
});

test("discover --require exits with 1 until there is data, and needs a table", async () => {
  const lake = await openCommand();
  const table = lake.table();
  expect((await lake.tk("discover db.t --require")).code).toBe(1);
  table.put("dt=1/f");
  expect((await lake.tk("discover db.t --require --partition dt=1")).code).toBe(0);
  expect(await lake.tk("discover --require")).toMatchObject({ code: 2, err: expect.stringContaining("needs a table") });
});
