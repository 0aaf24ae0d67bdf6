import { setImmediate as turn } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { HOLD_BOUND_MS } from "../../functions/holds/holds.js";
import { saveHold } from "../../functions/holds/store.js";
import { startRun } from "../../functions/runtime/host.js";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { denyKeys } from "../support/denial.js";
import { DAY, HOUR, pad, SECOND } from "../support/lake.js";
import { DELETERS, openDue } from "./deleters.js";

const notesOf = ({ tables, roots = [] }) => [...tables, ...roots].flatMap(({ notes = [] }) => notes);

describe.each(Object.keys(DELETERS))("%s", (name) => {
  const scopes = {
    "a pause": () => ({ all: true }),
    "a hold on its location, in another spelling": (location) => ({ location: `s3a://${location}` }),
    "a hold on its bucket": () => ({ location: "s3://b/" }),
    ...(name !== "a session" && {
      "a hold on its database": () => ({ database: "db" }),
      "a hold on its table": () => ({ table: "db.t" }),
      "a hold on its partition, by the key's type": () => ({ table: "db.t", partition: { day: "1" } }),
    }),
  };
  test.each(Object.keys(scopes))("is stopped by %s, even if forced, and goes on after the release", async (scope) => {
    const { lake, run, forced, location, contents, place } = await openDue(name);
    const before = contents();
    const id = await place(scopes[scope](location));
    for (const payload of [{ dryRun: true }, {}, forced]) {
      const report = await run(payload);
      expect(contents()).toEqual(before);
      expect(report.totals.failed ?? report.totals.refused).toBeUndefined();
      if (payload === forced) continue;
      expect(report.held).toBeGreaterThan(0);
      expect(notesOf(report)).toContainEqual(
        expect.objectContaining({ kind: "held", reason: expect.stringMatching(id) }),
      );
    }
    await lake.hold({ release: id });
    lake.sandbox.advance(DAY);
    await run();
    expect(contents()).not.toEqual(before);
  });

  test("is not stopped by holds on other things", async () => {
    const { run, contents, place, location } = await openDue(name);
    const before = contents();
    const others = [{ database: "d" }, { table: "db.t2" }, { table: "db.t", partition: { day: "10" } }];
    for (const scope of [...others, { location: `s3://${location}0/` }]) await place(scope);
    expect((await run()).held).toBeUndefined();
    expect(contents()).not.toEqual(before);
  });

  test.each([
    ["a hold is damaged", ({ s3 }) => s3.put("state", "tk/holds/h-000000000001/placed.json", "{")],
    [
      "the holds cannot be listed",
      (sandbox) =>
        sandbox.fail("ListObjectsV2", new ServiceError("AccessDenied", 403), {
          times: Number.POSITIVE_INFINITY,
          when: ({ Prefix }) => Prefix === "tk/holds/",
        }),
    ],
  ])("is stopped while %s", async (_, spoil) => {
    const { lake, run, contents } = await openDue(name);
    const before = contents();
    spoil(lake.sandbox);
    expect(JSON.stringify(await run())).toMatch("Everything is held");
    expect(contents()).toEqual(before);
  });

  test("obeys a pause within the bound, after whichever of its requests that comes", async () => {
    const spared = new Set();
    for (let at = 1; ; at++) {
      const { lake, run, contents, place } = await openDue(name, { LEASE_TTL: "1h" });
      const { sandbox } = lake;
      const before = contents();
      let [count, atBound] = [0, undefined];
      const unhook = sandbox.intercept(async (_, next) => {
        if (++count !== at) return next();
        // The requests beside this one go first, so that every later one is sent after the bound.
        for (let seen = 0; seen !== count; await turn()) seen = count;
        unhook();
        return next().finally(async () => {
          await place({ all: true });
          sandbox.advance(HOLD_BOUND_MS);
          atBound = contents();
        });
      });
      const report = await run({}, { clock: { ...lake.host().clock, monotonic: () => sandbox.now() } });
      if (!atBound) break;
      expect(contents(), `paused after request ${at}`).toEqual(atBound);
      expect([...report.tables, ...(report.roots ?? [])].filter(({ outcome }) => outcome === "failed")).toEqual([]);
      if (name === "purge" && atBound.objects.length > 0)
        expect(await lake.restore({ table: "db.t" })).toMatchObject({ restored: 1 });
      spared.add(JSON.stringify(atBound) === JSON.stringify(before));
    }
    expect(spared).toContain(true);
  });

  test("makes at most five more requests for a thousand holds", async () => {
    const requestsWith = async (holds) => {
      const { lake, run, contents } = await openDue(name);
      const { aws, settings } = startRun("hold-deletions", lake.host({ sendAs: () => lake.sandbox.send }));
      for (let at = 0; at < holds; at++) {
        const scope = { database: "db", table: "t", partition: { day: `${at + 10}` } };
        await saveHold(aws, settings.state, {
          id: `h-${pad(at, 12)}`,
          scope,
          reason: "r",
          at: 0,
          actor: "a",
          runId: "r",
        });
      }
      lake.sandbox.resetRequests();
      await run();
      return { requests: lake.sandbox.requests.length, left: contents() };
    };
    const [none, many] = [await requestsWith(0), await requestsWith(1000)];
    expect(many.left).toEqual(none.left);
    expect(many.requests - none.requests).toBeLessThanOrEqual(5);
  });
});

test.each(["release", "until"])("after its %s, what a hold kept waits a whole new delay", async (ending) => {
  const { lake, table, run, place } = await openDue("purge");
  const id = await place({ table: "db.t", until: ending === "until" ? "5d" : undefined });
  // No run sees the hold in force, so the delay cannot depend on one.
  lake.sandbox.advance(5 * DAY);
  if (ending === "release") await lake.hold({ release: id });
  for (const wait of [0, DAY - SECOND]) {
    lake.sandbox.advance(wait);
    const report = await run();
    expect(report).toMatchObject({ purged: 0, purgesPending: 1 });
    expect(report.purgeOverdueSeconds).toBeUndefined();
  }
  lake.sandbox.advance(SECOND);
  expect(await run()).toMatchObject({ purged: 1 });
  expect(table.keys()).toMatchObject([]);
});

test("a half-done purge is held too, and ends a whole delay after the release", async () => {
  const { lake, table, run, place } = await openDue("expiry");
  table.put("day=01/g");
  await run();
  lake.sandbox.advance(DAY);
  const allow = denyKeys(lake.sandbox, (key) => key.endsWith("/g"));
  expect(await run()).toMatchObject({ purged: 0, objects: 1 });
  allow();
  const id = await place({ table: "db.t" });
  lake.sandbox.advance(5 * DAY);
  expect(await run()).toMatchObject({ held: 1, objects: 0 });
  await lake.hold({ release: id });
  expect(await run()).toMatchObject({ objects: 0 });
  expect(table.keys().length).toBe(1);
  lake.sandbox.advance(DAY);
  expect(await run()).toMatchObject({ purged: 1, objects: 1 });
  expect(table.keys()).toMatchObject([]);
});

test("a held purge is not overdue, and can be restored; adding goes on", async () => {
  const { lake, table, run, place } = await openDue("purge");
  await place({ all: true });
  const { purgeOverdueSeconds, purgesWaiting } = await run();
  expect(purgeOverdueSeconds).toBeUndefined();
  expect(purgesWaiting).toBeUndefined();
  table.put("day=2/f", "day=3/f");
  const detail = { bucket: { name: "b" }, object: { key: "t/day=2/f" } };
  expect(await lake.register({ source: "aws.s3", "detail-type": "Object Created", detail })).toMatchObject({
    added: 1,
  });
  expect(await lake.discover()).toMatchObject({ added: 1 });
  expect(await lake.restore({ table: "db.t" })).toMatchObject({ restored: 1 });
  expect(table.values()).toEqual(["01", "2", "3"]);
});

test("a filter covers a partition that arrives later, in a table that was dropped and created again", async () => {
  const { lake, table, run, place } = await openDue("expiry");
  await place({ table: "db.t", partition: { day: "7" } });
  table.drop();
  const properties = { "partition.retention.period": "1h", "tablekeeper.max-drop-percent": "100" };
  const again = lake.table({ keys: ["day:int"], location: "s3://b/t2", properties });
  for (const day of ["007", "8"]) again.put(`day=${day}/f`).add(day, `day=${day}`);
  lake.sandbox.advance(2 * HOUR);
  expect(await run()).toMatchObject({ expired: 1, held: 1 });
  expect(again.values()).toMatchObject(["007"]);
});

test("a hold on a table that is dropped keeps its data from another table's purge", async () => {
  const { lake, table, run, place } = await openDue("purge");
  const other = lake.table({ name: "other", location: "s3://b/t/day=01" });
  await place({ table: "db.other" });
  other.drop();
  expect(await run()).toMatchObject({ purged: 0, held: 1 });
  expect(table.keys()).toMatchObject(["day=01/f"]);
});

test("a hold on one partition keeps the data that it shares with another", async () => {
  const { lake, table, run, place } = await openDue("expiry");
  table.set({ "tablekeeper.max-drop-percent": "100" }).add("2", "day=01");
  lake.sandbox.advance(31 * DAY);
  expect(await run()).toMatchObject({ expired: 2 });
  await place({ table: "db.t", partition: { day: "2" } });
  lake.sandbox.advance(2 * DAY);
  expect(await run()).toMatchObject({ purged: 0 });
  expect(table.keys()).toMatchObject(["day=01/f"]);
});

test("a filter holds a staging directory in a folder above the partitions", async () => {
  const { lake, run, place } = await openDue("a staging directory", { STAGING_LOCATIONS: "s3://b/deep/" });
  const table = lake.table({ name: "deep", keys: ["year", "month"] }).put("year=2024/_temporary/f", "_temporary/f");
  lake.sandbox.advance(31 * DAY);
  await place({ table: "db.deep", partition: { year: "2024" } });
  expect(await run()).toMatchObject({ held: 1, removed: 1 });
  expect(table.keys()).toMatchObject(["year=2024/_temporary/f"]);
});
