import fc from "fast-check";
import { expect, test } from "vitest";
import { readTablePattern } from "../../functions/core/name-pattern.js";
import { planAdoptions } from "../../functions/jobs/adopt/adopt.js";
import { Sandbox } from "../../infra/sandbox/sandbox.js";
import { createTable, NOW, openLake } from "../support/lake.js";
import { auditOf, lookAt, PERIOD, TEMPLATE, TIMESTAMP } from "./lake.js";

const DAYS = ["2026-01-01", "2026-11-29", "2026-11-30", "2026-13-01", "__HIVE_DEFAULT_PARTITION__"];
const values = fc.tuple(fc.constantFrom(...DAYS), fc.constantFrom("1", "01", "2", "3", "x"));
const file = fc.constantFrom("f", "f", "", "_SUCCESS", "sub/f", "_temporary/0/f");
const lakes = fc.record({
  isBare: fc.boolean(),
  marker: fc.constantFrom(undefined, undefined, "_SUCCESS"),
  mode: fc.constantFrom(undefined, undefined, undefined, "ADD", "DROP"),
  files: fc.array(fc.tuple(values, file), { maxLength: 14 }),
  others: fc.subarray(["t/loose", "t/junk/f", "t/_hidden/f", "t/own/f", "far/f", "single"]),
  partitions: fc.uniqueArray(
    fc.tuple(
      values,
      fc.constantFrom("home", "home", "home", "home", "own", "s3://b/far", "s3://b/single", "hdfs://n/p"),
    ),
    { maxLength: 8, selector: ([pair]) => pair.join() },
  ),
  hasRunBefore: fc.boolean(),
  heldDay: fc.constantFrom(undefined, undefined, ...DAYS.slice(0, 2)),
});

test("on generated lakes the counts of audit and adopt are what discovery and retention then do", async () => {
  const lake = await openLake();
  const seen = { added: 0, dropped: 0, expired: 0 };
  const check = async ({ isBare, marker, mode, files, others, partitions, hasRunBefore, heldDay }) => {
    const sandbox = new Sandbox({ now: () => NOW });
    for (const bucket of ["b", "state"]) sandbox.s3.createBucket(bucket);
    const folderOf = ([day, n]) => (isBare ? `${day}/${n}` : `day=${day}/n=${n}`);
    const properties = {
      [TEMPLATE]: isBare ? "s3://b/t/${day}/${n}" : undefined,
      [PERIOD]: "30d",
      [TIMESTAMP]: "${day}",
      "tablekeeper.discover.ready-marker": marker,
      "tablekeeper.max-drop-percent": "100",
    };
    const table = createTable(sandbox, { keys: ["day:date", "n:int"], properties });
    for (const [pair, name] of files) table.put(`${folderOf(pair)}/${name}`);
    for (const key of others) sandbox.s3.put("b", key);
    for (const [pair, at] of partitions) table.add(pair, at === "home" ? folderOf(pair) : at);
    const host = { sendAs: () => sandbox.send };
    if (hasRunBefore) await lake.expire({}, host);
    table.set({ "tablekeeper.discover.mode": mode });

    const [audited] = (await auditOf(lake, sandbox)).tables;
    const named = await lake.discover({ table: "db.t", mode: "SYNC", force: true, dryRun: true }, host);
    expect([audited.partitions, audited.unregistered, audited.empty]).toEqual([
      table.values().length,
      named.added,
      named.dropped,
    ]);

    if (heldDay) await lake.hold({ table: "db.t", partition: { day: heldDay }, reason: "a case" }, host);
    const [{ entry }] = await planAdoptions(lookAt(lake, sandbox), readTablePattern("*"), {}, () => {});
    const [{ expiring }] = (await auditOf(lake, sandbox)).tables;
    const { added, dropped, totals } = await lake.discover({}, host);
    const { expired = 0 } = await lake.expire({}, host);
    expect([added, expired]).toEqual([mode === "DROP" ? 0 : audited.unregistered, expiring]);
    if (!totals.refused) expect(entry.firstRun).toMatchObject({ add: added, drop: dropped, expire: expired });
    for (const [name, count] of Object.entries({ added, dropped: named.dropped, expired })) seen[name] += count;
  };
  const twoSpellings = ["1", "01"].map((n) => [[DAYS[0], n], "own"]);
  await check({ files: [], others: ["t/own/f"], partitions: twoSpellings });
  await fc.assert(fc.asyncProperty(lakes, check), { numRuns: Number(process.env.AUDIT_RUNS ?? 100) });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(5);
});
