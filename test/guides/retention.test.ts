import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { useGuides } from "../support/guide.js";
import { DAY, NOW, openLake, times } from "../support/lake.js";

const follow = useGuides();
const ORDERS = { database: "sales", name: "orders", keys: ["day"], location: "s3://lake/orders" };
const fileOf = (day) => `day=${day}/part-0`;

/** The step that gives a table the properties of the page's next SQL statement. */
function statementsOf(page, table) {
  const statements = readFileSync(new URL(`../../${page}`, import.meta.url), "utf8").match(/^```sql\n[^`]*/gm);
  const pairsOf = (sql) => [...sql.matchAll(/'(.*?)' = '(.*?)'/g)].map(([, name, value]) => [name, value]);
  return { "you run that statement": () => table.set(Object.fromEntries(pairsOf(statements.shift()))) };
}

test("the guide to adding retention deletes nothing until its last step, and then only the old days", async () => {
  const page = "docs/guides/add-retention.md";
  const lake = await openLake();
  const table = lake.table({ ...ORDERS, properties: { "discover.partitions": undefined } });
  const days = ["2026-08-30", "2026-08-31", ...times(8, (ago) => new Date(NOW - ago * DAY).toISOString().slice(0, 10))];
  lake.sandbox.advance(-92 * DAY);
  table.put(days.sort().slice(0, 2).map(fileOf));
  lake.sandbox.advance(92 * DAY);
  table.put(days.slice(2).map(fileOf));
  await lake.discover({ table: table.name });
  const steps = {
    ...statementsOf(page, table),
    "a day passes"() {
      expect(table.keys()).toEqual(days.map(fileOf));
      lake.sandbox.advance(DAY);
    },
  };
  await follow(page, { env: { ...lake.server.env, ...lake.host().env }, steps });
  expect(table.values()).toEqual(days.slice(2));
  expect(table.keys()).toEqual(days.slice(2).map(fileOf));
});

test("the guide to undoing a mistake brings back an expired partition and a purged one", async () => {
  const page = "docs/guides/undo-a-mistake.md";
  const lake = await openLake({ PURGE_LOCATIONS: "s3://lake/orders/" });
  const { sandbox } = lake;
  sandbox.s3.createBucket("lake", { versioned: true });
  const properties = {
    "partition.retention.period": "3d",
    "tablekeeper.retention.timestamp": "${day}",
    "external.table.purge": "true",
  };
  const days = ["2026-11-20", "2026-11-28", "2026-12-01"];
  const table = lake.table({ ...ORDERS, properties }).put(days.map(fileOf));
  await lake.discover();
  await lake.expire();
  sandbox.advance(DAY);
  await lake.expire();
  const steps = {
    ...statementsOf(page, table),
    "the delete markers are removed"() {
      const { DeleteMarkers } = sandbox.call("ListObjectVersions", {
        Bucket: "lake",
        Prefix: "orders/day=2026-11-20/",
      });
      for (const { Key, VersionId } of DeleteMarkers) sandbox.call("DeleteObject", { Bucket: "lake", Key, VersionId });
    },
  };
  const { transcript } = await follow(page, { env: { ...lake.server.env, ...lake.host().env }, steps });
  expect(transcript.filter(({ code }) => code !== 0)).toEqual([]);
  sandbox.advance(2 * DAY);
  await lake.expire();
  expect(table.values()).toEqual(days);
  expect(table.keys()).toEqual(days.map(fileOf));
});
