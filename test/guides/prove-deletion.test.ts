import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { useGuides } from "../support/guide.js";
import { DAY, openLake } from "../support/lake.js";

const follow = useGuides();

test("the guide leads from overdue data to a proof that it is gone", async () => {
  const lake = await openLake({ PURGE_LOCATIONS: "s3://lake/orders/" });
  const { s3 } = lake.sandbox;
  const bucket = s3.createBucket("lake", { versioned: true });
  const properties = {
    "partition.retention.period": "30d",
    "tablekeeper.retention.timestamp": "${day}",
    "external.table.purge": "true",
  };
  const table = lake.table({
    database: "sales",
    name: "orders",
    keys: ["day"],
    location: "s3://lake/orders",
    properties,
  });
  const old = ["day=2026-09-14/part-0", "day=2026-10-02/part-0"];
  lake.sandbox.advance(-60 * DAY);
  table.put(old);
  lake.sandbox.advance(60 * DAY);
  table.put("day=2026-11-30/part-0");
  for (const day of ["2026-10-02", "2026-11-30"]) table.add(day, `day=${day}`);
  await lake.discover({ mode: "DROP" });
  const steps = {
    async "a day passes"() {
      lake.sandbox.advance(DAY);
      await lake.expire();
    },
    "the rule is added"() {
      const page = readFileSync(new URL("../../docs/guides/prove-deletion.md", import.meta.url), "utf8");
      bucket.lifecycle = JSON.parse(/--lifecycle-configuration '([^']*)'/.exec(page)[1]).Rules;
    },
    "S3 applies the rule"() {
      lake.sandbox.advance(2 * DAY);
      for (const key of old.map((path) => `orders/${path}`)) {
        const { Versions } = lake.sandbox.call("ListObjectVersions", { Bucket: "lake", Prefix: key });
        for (const { VersionId } of Versions) s3.removeVersion("lake", key, VersionId);
      }
    },
  };
  const env = { ...lake.server.env, ...lake.host().env };
  const masks = [/\S+@\S+(?= \(command line)/g];
  const { transcript, home } = await follow("docs/guides/prove-deletion.md", { env, steps, masks });
  const verdicts = transcript.filter(({ command }) => command.includes(" verify ")).map(({ code }) => code);
  expect(verdicts).toEqual([1, 0, 1, 0, 0, 0]);
  expect(JSON.parse(readFileSync(join(home, "verify.json"), "utf8")).tables).toMatchObject([
    { findings: [], excused: [] },
  ]);
  expect(readFileSync(join(home, "history.csv"), "utf8").match(/"purged"/g)).toHaveLength(2);
});
