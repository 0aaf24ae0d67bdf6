import { expect, test } from "vitest";
import { pad } from "../support/lake.js";
import { openVirtualLake } from "../support/virtual-lake.js";
import { tree } from "./trees.js";

const day = (at) => new Date(Date.UTC(2024, 0, 1 + at)).toISOString().slice(0, 10);
const NAMES = {
  dated: (depth, at) => (depth === 0 ? `a=${day(at)}` : `b=${pad(at, 4)}`),
  counted: (depth, at) => `${"ab"[depth]}=${at}`,
  hashed: (depth, at) => `${"ab"[depth]}=${(Math.imul(at + 1, 2654435761) >>> 0).toString(16).padStart(8, "0")}`,
};

test.each([
  [60, 100, "counted", 1],
  [100, 60, "dated", 3],
  [2000, 3, "hashed", 1],
])(
  "%i by %i %s partitions of %i files, ten keys a page, are synced in 12 invocations of 4 s",
  async (a, b, names, files) => {
    const lake = await openVirtualLake({}, { latencyMs: 150 });
    lake.sandbox.pageSize = (operation, most) => (operation === "ListObjectsV2" ? Math.min(10, most) : most);
    const table = lake.table({ keys: ["a", "b"] });
    table.put(
      tree(
        [a, b],
        () => files,
        (file) => `part-${file}`,
        NAMES[names],
      ),
    );
    const reports = await lake.play(() => lake.repeat(() => lake.discover({}, { remainingMs: 4000 }), 100));
    expect(reports.length).toBeLessThanOrEqual(12);
    // Listed one after another, the pages would be 600 or more. Haste may cost two and a half times that.
    expect(lake.sandbox.counts.ListObjectsV2).toBeLessThan(1500);
    expect(table.values()).toHaveLength(6000);
  },
);

test("an enum over several buckets and depths is synced by short invocations, and only what is gone is dropped", async () => {
  const lake = await openVirtualLake({}, { latencyMs: 150 });
  lake.sandbox.pageSize = (operation, most) => (operation === "ListObjectsV2" ? Math.min(10, most) : most);
  const sources = ["one/a", "one/b/c", "one-more", "two/x/y/z"];
  const properties = {
    "storage.location.template": "s3://${source}/${a}/${b}",
    "projection.source.type": "enum",
    "projection.source.values": sources.join(),
  };
  const table = lake.table({ keys: ["source", "a", "b"], properties });
  for (const bucket of ["one", "one-more", "two"]) lake.sandbox.s3.createBucket(bucket);
  for (const source of sources) {
    table.add([source, "gone", "1"], `s3://${source}/gone/1`);
    for (const key of tree(
      [8, 40],
      () => 3,
      (file) => `part-${file}`,
      (_, at) => pad(at),
    ))
      lake.sandbox.s3.put(...`${source}/${key}`.split(/\/(.*)/, 2));
  }
  const reports = await lake.play(() => lake.repeat(() => lake.discover({}, { remainingMs: 4000 }), 100));
  expect(reports.length > 1).toBe(true);
  expect(reports.at(-1).dropped).toBe(4);
  expect(table.values().length).toEqual(4 * 8 * 40);
});
