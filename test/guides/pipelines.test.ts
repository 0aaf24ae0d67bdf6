import { expect, test } from "vitest";
import { useGuides } from "../support/guide.js";
import { DAY, openLake } from "../support/lake.js";

const follow = useGuides();

test("the guide waits for a day's marker, and notices a feed that stops", async () => {
  const lake = await openLake();
  lake.sandbox.s3.createBucket("lake");
  const properties = { "tablekeeper.discover.ready-marker": "/_SUCCESS" };
  const orders = lake.table({
    database: "sales",
    name: "orders",
    keys: ["day"],
    location: "s3://lake/orders",
    properties,
  });
  orders.put("day=2026-11-30/part-0");
  await lake.discover();
  const steps = {
    "the job ends": () => orders.put("day=2026-11-30/part-1", "_SUCCESS"),
    async "the feed stops"() {
      const watched = { "tablekeeper.freshness": "30h", "tablekeeper.owner": "checkout" };
      orders.set({ "tablekeeper.retention.timestamp": "${day}", ...watched });
      lake.sandbox.advance(4 * DAY);
      await lake.discover();
    },
  };
  const { transcript } = await follow("docs/guides/pipelines.md", {
    env: { ...lake.server.env, ...lake.host().env },
    steps,
  });
  const codes = transcript.filter(({ command }) => command.startsWith("tablekeeper")).map(({ code }) => code);
  expect(codes).toEqual([1, 0, 0, 1]);
});
