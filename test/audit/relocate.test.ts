import { expect, test } from "vitest";
import { openDirectLake } from "../support/direct-lake.js";
import { pad, times } from "../support/lake.js";
import { codesOf, openAudit, PERIOD, TIMESTAMP } from "./lake.js";

const RELOCATE = { table: "db.t", relocate: true };

/** `db.t` at s3://b/t, whose partitions still point at s3://b/old. Each has the file `f` there. */
function movedTable(lake, days, options) {
  const table = lake.table(options);
  for (const day of days) {
    lake.sandbox.s3.put("b", `old/dt=${day}/f`);
    table.add(day, `s3://b/old/dt=${day}`);
  }
  return table;
}

test("a partition moves only to a folder with all its files, and the others stay and are named", async () => {
  const lake = await openDirectLake();
  const table = movedTable(lake, ["whole", "absent", "marker", "part", "short"]);
  lake.sandbox.s3.put("b", "old/dt=part/g");
  lake.sandbox.s3.put("b", "old/dt=whole/_SUCCESS");
  lake.sandbox.s3.put("b", "t/dt=short/f", "");
  table.put("dt=whole/f", "dt=marker/_SUCCESS", "dt=part/f", "dt=new/f", "own/f", "dt=own/f").add("own", "own");
  table.add("gone", "dt=gone");
  const [before, keys] = [table.partitions(), lake.sandbox.s3.keys("b")];

  const preview = await lake.discover({ ...RELOCATE, dryRun: true });
  expect(table.partitions()).toEqual(before);
  const [entry] = (await lake.discover(RELOCATE)).tables;
  expect(entry).toEqual(preview.tables[0]);
  expect(entry).toMatchObject({
    outcome: "done",
    moved: 1,
    kept: 4,
    warnings: [expect.stringMatching(/4 partitions.*Do not delete/)],
  });
  expect(entry.notes.map(({ location, code }) => [location.slice(14), code])).toEqual([
    ["absent", "noNewFolder"],
    ["marker", "noNewFolder"],
    ["part", "copyIncomplete"],
    ["short", "copyIncomplete"],
  ]);
  expect(table.partitions()).toEqual({ ...before, whole: "dt=whole" });
  expect(lake.sandbox.s3.keys("b")).toEqual(keys);
  expect(await lake.discover(RELOCATE)).toMatchObject({ moved: 0, kept: 4 });

  await lake.discover({ ...RELOCATE, force: true, partition: { dt: "part" } });
  expect(table.partitions()).toEqual({ ...before, whole: "dt=whole", part: "dt=part" });
});

test("it changes nothing of a partition but its location", async () => {
  const lake = await openDirectLake();
  const table = lake.table().put("dt=1/f");
  const StorageDescriptor = {
    Location: "s3a://b/old/dt=1/",
    Columns: [{ Name: "older", Type: "string", Comment: "its own" }],
    SerdeInfo: { SerializationLibrary: "x.Serde", Parameters: { "field.delim": ";" } },
    NumberOfBuckets: 4,
  };
  table.add("1", "", { StorageDescriptor, Parameters: { numRows: "7" }, LastAnalyzedTime: new Date(1e12) });
  const before = table.get("1");
  expect(await lake.discover(RELOCATE)).toMatchObject({ moved: 1 });
  expect(table.get("1")).toEqual({
    ...before,
    StorageDescriptor: { ...before.StorageDescriptor, Location: "s3://b/t/dt=1" },
  });
});

test("files that cannot be compared, or that lack the ready marker, need force", async () => {
  const lake = await openAudit();
  const table = movedTable(lake, ["1", "2"], { properties: { "tablekeeper.discover.ready-marker": "_SUCCESS" } });
  table.add("3", "hdfs://n/t/dt=3").put("dt=1/f", "dt=2/f", "dt=2/_SUCCESS", "dt=3/f", "dt=3/_SUCCESS");
  lake.deny("ListObjectsV2", ({ Prefix }) => Prefix.startsWith("old/"));
  const { notes } = (await lake.discover(RELOCATE)).tables[0];
  expect(notes.map(({ code }) => code)).toEqual(["copyNotReady", "copyUnchecked", "copyUnchecked"]);
  expect(await lake.discover({ ...RELOCATE, force: true })).toMatchObject({ moved: 3 });
});

test("no partition is pointed at a folder that retention has dropped", async () => {
  const lake = await openDirectLake();
  const table = lake.table({ properties: { [PERIOD]: "5d", [TIMESTAMP]: "${dt}" } });
  table.put("dt=2026-01-01/f").add("2026-01-01", "dt=2026-01-01");
  expect(await lake.expire()).toMatchObject({ expired: 1 });
  table.add("2026-01-01", "s3://b/old/dt=2026-01-01");
  expect(await lake.discover({ ...RELOCATE, force: true })).toMatchObject({ moved: 0, kept: 1 });
});

test("a partition that someone points elsewhere meanwhile is left there", async () => {
  const lake = await openDirectLake();
  const table = movedTable(lake, ["1"]).put("dt=1/f");
  lake.sandbox.intercept(({ operation, input }, next) => {
    if (operation === "ListObjectsV2" && input.Prefix === "old/dt=1/") {
      const PartitionInput = { Values: ["1"], StorageDescriptor: { Location: "s3://b/newer" } };
      lake.sandbox.call("UpdatePartition", { ...table.target, PartitionValueList: ["1"], PartitionInput });
    }
    return next();
  });
  expect(await lake.discover(RELOCATE)).toMatchObject({ moved: 0 });
  expect(table.partitions()).toEqual({ 1: "s3://b/newer" });
});

test("short invocations get past those that stay, and the last still says how many did", async () => {
  const lake = await openDirectLake();
  const days = times(150, (n) => pad(n, 3));
  const table = movedTable(lake, days).put(days.map((day) => `dt=${day}/${day < "100" ? "other" : "f"}`));
  const reports = [];
  while (!reports.at(-1)?.complete && reports.length < 30)
    reports.push(await lake.discover(RELOCATE, { requests: 120 }).catch((error) => error.report));
  expect(reports.length).toBeGreaterThan(2);
  expect(reports.at(-1).tables[0]).toMatchObject({
    outcome: "done",
    warnings: [expect.stringMatching(/100 partitions/)],
  });
  expect(days.filter((day) => table.get(day).StorageDescriptor.Location === `s3://b/t/dt=${day}`)).toEqual(
    days.slice(100),
  );
  expect(lake.sandbox.counts.BatchUpdatePartition).toBeLessThan(15);
});

test("the command shows what would move and asks, and doctor and audit flag the table until it has", async () => {
  const lake = await openAudit();
  const table = movedTable(lake, ["1", "2"]).put("dt=1/f", "dt=2/f", "dt=3/f").add("3", "dt=3");
  const flags = async () =>
    [codesOf(await lake.json("doctor db.t")), codesOf(await lake.audited())].map((codes) => codes.includes("moved"));
  expect(await flags()).toEqual([true, true]);
  expect((await lake.tk("doctor db.t")).out).toContain("run: tablekeeper repair db.t --relocate");
  const answering = (text) => ({ tty: true, answer: ({ stdin }) => stdin.write(`${text}\n`) });
  expect(await lake.tk("repair db.t --relocate")).toMatchObject({ code: 2, err: expect.stringContaining("--yes") });
  const refused = await lake.tk("repair db.t --relocate", answering("n"));
  expect(refused).toMatchObject({ code: 1, err: expect.stringContaining("~ moved  db.t  [1]  s3://b/t/dt=1") });
  expect(lake.sandbox.counts.BatchUpdatePartition).toBeUndefined();
  expect((await lake.tk("repair db.t --relocate", answering("y"))).code).toBe(0);
  expect(table.partitions()).toEqual({ 1: "dt=1", 2: "dt=2", 3: "dt=3" });
  expect(await flags()).toEqual([false, false]);
  table.add("0", "s3://b/archive/dt=0").add("4", "s3://b/archive/four");
  expect(await flags()).toEqual([false, false]);
  table.put("dt=4/f");
  expect(await flags()).toEqual([true, true]);
});

test.each([
  [{ relocate: true }, /relocate needs a table/],
  [{ database: "db", columns: true }, /columns needs a table/],
  [{ ...RELOCATE, mode: "SYNC" }, /takes no mode/],
  [{ table: "db.t", columns: true, force: true }, /Leave force out/],
  [{ table: "db.ice", relocate: true }, /Iceberg/],
])("%j is refused", async (payload, message) => {
  const lake = await openDirectLake();
  lake.table({ name: "ice", properties: { table_type: "ICEBERG" } });
  await expect(lake.discover(payload)).rejects.toThrow(message);
});
