import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { expireWithTimerDuties } from "../../functions/runtime/expire-partitions.js";
import { useGuides } from "../support/guide.js";
import { DAY, HOUR, openLake } from "../support/lake.js";

const PAGE = "docs/guides/stop-everything.md";
const follow = useGuides();

test("the guide leads from a wrong period, through a pause, to a table that has lost nothing", async () => {
  const lake = await openLake({ PURGE_LOCATIONS: "s3://lake/orders/" });
  lake.sandbox.s3.createBucket("lake");
  const properties = {
    "partition.retention.period": "3d",
    "tablekeeper.retention.timestamp": "${day}",
    "external.table.purge": "true",
  };
  const location = "s3://lake/orders";
  const table = lake.table({ database: "sales", name: "orders", keys: ["day"], location, properties });
  const days = ["2026-11-01", "2026-11-20", "2026-11-30", "2026-12-01"];
  table.put(days.map((day) => `day=${day}/part-0`));
  const timers = async () => [await lake.discover(), await expireWithTimerDuties({}, lake.host())];
  await timers();
  lake.sandbox.advance(HOUR);
  const steps = {
    async "two days pass"() {
      lake.sandbox.advance(2 * DAY);
      await timers();
    },
    "the period is corrected": () => table.set({ "partition.retention.period": "30d" }),
  };
  const env = { ...lake.server.env, TABLEKEEPER_STATE_LOCATION: "s3://state/tk/" };
  const masks = [/\S+@\S+(?= \(command line)/g, /h-[0-9a-f]{12}/g];
  const { transcript } = await follow(PAGE, { env, steps, masks });
  expect(transcript.filter(({ code }) => code !== 0)).toEqual([]);
  expect(table.values()).toEqual(days);
  expect(table.keys().length).toEqual(days.length);

  expect((await lake.hold({})).holds).toEqual([]);
  const [, payload] = /```json\n(.*)/.exec(readFileSync(new URL(`../../${PAGE}`, import.meta.url), "utf8"));
  expect((await lake.hold(payload)).holds).toMatchObject([{ all: true }]);
});
