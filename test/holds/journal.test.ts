import { expect, test } from "vitest";
import { marker, NEW, OLD, openCommand } from "../cli/command.js";
import { DAY, HOUR } from "../support/lake.js";

test("history tells each change once, with its rule, its run and who made it", async () => {
  const lake = await openCommand({
    PURGE_LOCATIONS: "s3://b/t/",
    STAGING_LOCATIONS: "s3://b/t/",
    SCRATCH_ROOTS: "s3://b/tmp",
  });
  const table = lake.retained().add("2026-11-30", "dt=2026-11-30").put(`dt=${NEW}/_temporary/f`);
  lake.sandbox.s3.put("b", "tmp/u/dead/inuse.lck", marker("released"));
  const later = async (ms, act) => {
    lake.sandbox.advance(ms);
    return (await act()).runId;
  };
  const runs = [
    await later(HOUR, lake.discover),
    await later(HOUR, lake.expire),
    await later(HOUR, () => lake.json("restore db.t")),
    await later(HOUR, () => lake.expire({ table: "db.t" })),
    await later(DAY, lake.expire),
    await later(HOUR, () => lake.clean({ root: "s3://b/tmp" })),
    await later(30 * DAY, lake.clean),
  ];
  const rule = expect.stringContaining("partition.retention.period=5d");
  const partition = { table: "db.t", values: [OLD], location: `s3://b/t/dt=${OLD}` };
  const some = expect.stringMatching(/\w/);
  const { entries } = await lake.json("history");
  expect(entries).toMatchObject([
    { action: "dropped", values: ["2026-11-30"], rule: some, actor: "discover-partitions (timer)" },
    { action: "expired", ...partition, rule, actor: "expire-partitions (timer)", at: "2026-12-01T14:00:00Z" },
    { action: "restored", ...partition, actor: expect.stringContaining("(command line") },
    { action: "expired", ...partition, rule, actor: "expire-partitions (invoked)" },
    { action: "purged", ...partition, rule, objects: 1, bytes: 1, at: "2026-12-02T16:00:00Z" },
    { action: "removed", location: "s3://b/tmp/u/dead/", rule: some, actor: "clean-scratch (invoked)" },
    { action: "removed", table: "db.t", location: `s3://b/t/dt=${NEW}/_temporary/`, rule: some, objects: 1 },
  ]);
  expect(entries[2]).not.toHaveProperty("rule");
  expect(entries.map(({ runId }) => runId)).toEqual(runs);
  expect(table.keys()).toEqual([`dt=${NEW}/f`]);
});

test("kept data is overdue until --purge-kept has had it purged, and both are in the history", async () => {
  const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/t/" });
  const table = lake.retained().set({ "external.table.purge": "false" });
  const verdict = async () => {
    const [{ findings, excused }] = (await lake.json("verify db.t")).tables;
    return { findings: findings.map(({ code }) => code), excused: excused.map(({ code }) => code) };
  };
  await lake.expire();
  expect(await lake.json("expire db.t --purge-kept --yes")).not.toHaveProperty("purgesScheduled");
  table.set({ "external.table.purge": "true" });
  lake.sandbox.advance(2 * DAY);
  await lake.expire();
  expect(await verdict()).toEqual({ findings: ["keptData"], excused: [] });
  expect((await lake.tk("verify db.t")).out).toContain("tablekeeper expire db.t --purge-kept");

  const asked = await lake.tk("expire db.t --purge-kept");
  expect(asked).toMatchObject({ code: 2, err: expect.stringMatching(`dt=${OLD}[^]*Pass --yes`) });
  expect(await lake.json("expire db.t --purge-kept --yes")).toMatchObject({ purgesScheduled: 1, purged: 0 });
  expect(await verdict()).toEqual({ findings: [], excused: ["purgeWithinDelay"] });
  lake.sandbox.advance(DAY - HOUR);
  expect(await lake.expire()).toMatchObject({ purged: 0 });
  lake.sandbox.advance(HOUR);
  expect(await lake.expire()).toMatchObject({ purged: 1 });
  expect(table.keys()).toMatchObject([`dt=${NEW}/f`]);
  expect(await verdict()).toEqual({ findings: [], excused: [] });
  const { entries } = await lake.json("history db.t");
  expect(entries.map(({ action }) => action)).toEqual(["expired", "purgesScheduled", "purged"]);
});

test("verify and expire agree on when a purge is due after a hold", async () => {
  const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/t/" });
  lake.retained();
  await lake.expire();
  const [{ id }] = (await lake.hold({ table: "db.t", partition: { dt: OLD }, reason: "case 7" })).holds;
  const after = async (ms) => {
    lake.sandbox.advance(ms);
    const [{ findings, excused }] = (await lake.json("verify db.t")).tables;
    return [...[...findings, ...excused].map(({ code }) => code), (await lake.expire({ dryRun: true })).purged];
  };
  expect(await after(2 * DAY)).toEqual(["held", 0]);
  await lake.hold({ release: id });
  expect(await after(DAY - HOUR)).toEqual(["purgeWithinDelay", 0]);
  expect(await after(2 * HOUR)).toEqual(["overduePurges", 1]);
});
