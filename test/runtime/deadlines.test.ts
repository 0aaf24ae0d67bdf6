import { expect, test } from "vitest";
import { HOUR, openLake, pad, times } from "../support/lake.js";

/** A table that takes many invocations of 60 requests to list: `gone` of its registered days have no directory. */
function largeTable(lake, { name = "t", days = 400, gone = (day) => day % 40 === 0 } = {}) {
  lake.sandbox.pageSize = (operation, most) => (operation === "ListObjectsV2" ? Math.min(most, 3) : most);
  const table = lake.table({ name });
  for (let day = 0; day < days; day++) {
    if (!gone(day)) table.put(`dt=${pad(day, 3)}/f`);
    if (gone(day) || day % 2 === 0) table.add(pad(day, 3), `dt=${pad(day, 3)}`);
  }
  return { table, right: times(days, (day) => pad(day, 3)).filter((_, day) => !gone(day)) };
}

async function untilComplete(invoke) {
  const reports = [];
  while (!reports.at(-1)?.complete) {
    expect(reports.length).toBeLessThan(60);
    reports.push(await invoke().catch((error) => error.report));
  }
  return reports;
}

const short = { requests: 80 };
const stateKeys = (lake, folder) => lake.sandbox.s3.keys("state", `tk/${folder}`);

test("a table too big for one invocation converges, with its drops held until the pass is whole", async () => {
  const lake = await openLake();
  const { table, right } = largeTable(lake);
  const reports = await untilComplete(() => lake.discover({}, short));
  expect(reports.length).toBeGreaterThan(2);
  expect(reports[0]).toMatchObject({ totals: { queued: 1 }, dropped: 0 });
  expect(reports[0].added).toBeGreaterThan(0);
  expect(table.values()).toEqual(right);
  expect(stateKeys(lake, "cursors/")).toEqual([]);
});

test("an invocation that stops releases its lease", async () => {
  const lake = await openLake();
  largeTable(lake);
  await lake.discover({}, short);
  expect(JSON.parse(lake.sandbox.s3.text("state", "tk/leases/db.t.json")).state).toBe("released");
});

test("the mass-drop guard counts the whole pass, though no invocation sees too many", async () => {
  const lake = await openLake();
  const { table } = largeTable(lake, { days: 900, gone: (day) => day % 5 < 3 });
  const reports = await untilComplete(() => lake.discover({}, short));
  expect(reports.length).toBeGreaterThan(2);
  expect(reports.at(-1).tables[0]).toMatchObject({ outcome: "refused", reason: expect.stringContaining("540 of 720") });
  expect(table.values()).toHaveLength(900);
});

test("many drops converge too", async () => {
  const lake = await openLake();
  const { table, right } = largeTable(lake, { days: 200, gone: (day) => day > 20 });
  await untilComplete(() => lake.discover({ table: "db.t", force: true }, { requests: 200 }));
  expect(table.values()).toEqual(right);
});

test("a named run that is cut short fails, and the same call goes on from there unless that was long ago", async () => {
  const lake = await openLake();
  const { table, right } = largeTable(lake);
  await expect(lake.discover({ table: "db.t" }, short)).rejects.toThrow(/not finished in time. Repeat the call/);
  table.put("dt=000-late/f");
  lake.sandbox.advance(2 * HOUR);
  await untilComplete(() => lake.discover({ table: "db.t" }, short));
  expect(table.values()).toEqual(["000-late", ...right]);
});

test("a named run does not take the timer's half-finished pass for its own", async () => {
  const lake = await openLake();
  const { table } = largeTable(lake);
  await lake.discover({}, short);
  table.put("dt=000-late/f");
  await lake.discover({ table: "db.t" });
  expect(table.values()).toContain("000-late");
});

test("no table starves behind a large one", async () => {
  const lake = await openLake({ TABLE_CONCURRENCY: "1" });
  const large = largeTable(lake, { name: "a_large" });
  const small = lake.table({ name: "b_small" }).put("dt=1/f");
  await lake.discover({}, short);
  expect(small.values()).toEqual([]);
  await lake.discover({}, short);
  expect(small.values()).toEqual(["1"]);
  await untilComplete(() => lake.discover({}, short));
  expect(large.table.values()).toEqual(large.right);
});

test("a table that a whole invocation gets nowhere with is reported", async () => {
  const lake = await openLake();
  largeTable(lake);
  lake.sandbox.pageSize = (operation, most) => (operation === "ListObjectsV2" ? 0 : most);
  expect(await lake.discover({}, short)).toMatchObject({
    complete: false,
    tables: [{ outcome: "failed", reason: expect.stringContaining("made no progress") }],
  });
});

test.each(["{not json", '{"version":1}', '{"version":2}'])(
  "a cursor that reads %s stops its table, is named, and drops nothing",
  async (body) => {
    const lake = await openLake();
    const table = lake.table().put("dt=1/f").add("2", "dt=2");
    const other = lake.table({ name: "other" }).put("dt=1/f");
    lake.sandbox.s3.put("state", "tk/cursors/discover/db.t/timer.json", body);
    expect((await lake.discover()).tables[0]).toMatchObject({
      outcome: "failed",
      reason: expect.stringContaining("s3://state/tk/cursors/discover/db.t/timer.json"),
    });
    expect(table.values()).toEqual(["2"]);
    expect(other.values()).toEqual(["1"]);
  },
);
