import fc from "fast-check";
import { expect, test } from "vitest";
import { checkLakes, openQuickLake } from "./generated.js";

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

async function check({ isBare, marker, mode, files, others, partitions, hasRunBefore, heldDay }, see) {
  const lake = await openQuickLake();
  const folderOf = ([day, n]) => (isBare ? `${day}/${n}` : `day=${day}/n=${n}`);
  const properties = {
    "storage.location.template": isBare ? "s3://b/t/${day}/${n}" : undefined,
    "partition.retention.period": "30d",
    "tablekeeper.retention.timestamp": "${day}",
    "tablekeeper.discover.ready-marker": marker,
    "tablekeeper.max-drop-percent": "100",
  };
  const table = lake.table({ keys: ["day:date", "n:int"], properties });
  for (const [pair, name] of files) table.put(`${folderOf(pair)}/${name}`);
  for (const key of others) lake.sandbox.s3.put("b", key);
  for (const [pair, at] of partitions) table.add(pair, at === "home" ? folderOf(pair) : at);
  if (hasRunBefore) await lake.expire();
  table.set({ "tablekeeper.discover.mode": mode });

  const [audited] = (await lake.json("audit")).tables;
  // The count is unknown only where no folder fits the layout, and discovery then adds nothing.
  const unregistered = audited.unregistered ?? 0;
  const named = await lake.discover({ table: "db.t", mode: "SYNC", force: true, dryRun: true });
  expect(audited.partitions).toEqual(table.values().length);
  expect(unregistered).toEqual(named.added);
  expect(audited.empty).toEqual(named.dropped);

  if (heldDay) await lake.hold({ table: "db.t", partition: { day: heldDay }, reason: "a case" });
  const [{ firstRun }] = (await lake.json("adopt * --dry-run")).tables;
  const [{ expiring }] = heldDay ? (await lake.json("audit")).tables : [audited];
  const { added, dropped, totals } = await lake.discover();
  const { expired = 0 } = await lake.expire();
  expect(added).toEqual(mode === "DROP" ? 0 : unregistered);
  expect(expired).toEqual(expiring);
  if (!totals.refused) expect(firstRun).toMatchObject({ add: added, drop: dropped, expire: expired });
  for (const [name, count] of Object.entries({ added, dropped, expired })) see(name, count > 0);
}

test("on generated layouts the counts of audit and adopt are what discovery and retention then do", async () => {
  const twoSpellings = ["1", "01"].map((n) => [[DAYS[0], n], "own"]);
  const examples = [{ files: [], others: ["t/own/f"], partitions: twoSpellings }];
  await checkLakes(lakes, check, { runs: 80, outcomes: ["added", "dropped", "expired"], examples });
});
