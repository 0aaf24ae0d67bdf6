import { expect, test } from "vitest";
import { useGuides } from "../support/guide.js";
import { DAY, openLake } from "../support/lake.js";

const follow = useGuides();

test("the guide removes a customer and a bad day, and takes back a wrong request", async () => {
  const lake = await openLake({ PURGE_LOCATIONS: "s3://lake/", ERASABLE_TABLES: "pii.*|sales.orders" });
  lake.sandbox.s3.createBucket("lake");
  const create = (database, name, keys) => lake.table({ database, name, keys, location: `s3://lake/${name}` });
  const events = create("pii", "events", ["customer", "day"]);
  events.put("customer=acme/day=2026-11-29/a", "customer=acme/day=2026-11-30/a", "customer=bolt/day=2026-11-30/a");
  const profiles = create("pii", "profiles", ["customer"]).put("customer=acme/a", "customer=bolt/a");
  create("pii", "countries", ["code"]).put("code=de/a");
  const orders = create("sales", "orders", ["day"]).put("day=2026-11-29/a", "day=2026-11-30/a", "day=2026-11-30/b");
  await lake.discover();
  const steps = {
    async "a day passes"() {
      lake.sandbox.advance(DAY);
      await lake.expire();
    },
    "the day is loaded again": () => orders.put("day=2026-11-30/c"),
  };
  const env = { ...lake.server.env, ...lake.host().env };
  await follow("docs/guides/erase-data.md", { env, steps, masks: [/\S+@\S+(?= \(command line)/g] });
  expect(events.keys()).toEqual(["customer=bolt/day=2026-11-30/a"]);
  expect(profiles.keys()).toEqual(["customer=bolt/a"]);
  expect(orders.keys()).toEqual(["day=2026-11-29/a", "day=2026-11-30/c"]);
  expect(orders.values()).toEqual(["2026-11-29", "2026-11-30"]);
});
