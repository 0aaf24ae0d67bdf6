/** Lakes that the generator of lifetime.test.ts seldom or never makes. */
import { expect, test } from "vitest";
import { DAY } from "../support/lake.js";
import { checkFirstRun, checkPurges, checkStory, DAYS, openStory, placeHold, warnsOfKeptData } from "./story.js";

test("status says that a held table's purges are held, whether or not the table is named", async () => {
  const story = await openStory({ hold: { on: "table" } });
  await placeHold(story);
  expect((await story.ofTable("status")).purges).toEqual((await story.ofTable("status db.t")).purges);
});

test("explain gives no date for a folder that a held partition shares", async () => {
  const days = [
    { files: ["f"], at: 0 },
    { files: [], at: 0 },
  ];
  await checkStory({ days, hold: { on: "partition", day: DAYS[1] } });
});

test("status says why a purge waits for a partition in the same folder that expired later", async () => {
  const story = await openStory({ days: [{ files: ["f"], at: 0 }, { files: [] }] });
  const { lake, table } = story;
  await checkFirstRun(story);
  lake.sandbox.advance(DAY / 2);
  table.add(DAYS[1], `dt=${DAYS[0]}`);
  await lake.expire();
  lake.sandbox.advance(DAY / 2);
  await lake.expire();
  expect((await story.ofTable("status")).purges).toMatchObject({ pending: 2, waiting: { code: "waitsForNeighbour" } });
  lake.sandbox.advance(DAY / 2);
  expect(await lake.expire()).toMatchObject({ purged: 2 });
});

test("data is kept, as explain says, when values that shared it are registered again at another folder", async () => {
  const story = await openStory({
    days: [
      { files: ["f"], at: 0 },
      { files: ["f"], at: 0 },
    ],
    hold: { on: "location", day: DAYS[1], isEarly: true },
  });
  await checkFirstRun(story);
  await story.lake.discover();
  expect((await story.explain(DAYS[0])).reason).toContain("has been registered again");
  story.lake.sandbox.advance(DAY);
  expect(await story.lake.expire()).toMatchObject({ purged: 0, kept: 2 });
});

test("doctor warns that expired data is kept when another table lies inside a partition", async () => {
  const story = await openStory({ otherTable: "inside" });
  const warns = await warnsOfKeptData(story);
  await checkFirstRun(story);
  await checkPurges(story);
  expect(warns).toBe(story.hasData(DAYS[0]));
});

test("doctor warns that expired data is kept when PURGE_LOCATIONS covers only another part of the table", async () => {
  const story = await openStory({});
  story.lake.settings.PURGE_LOCATIONS = story.uriOf(DAYS[1]);
  const warns = await warnsOfKeptData(story);
  await checkFirstRun(story);
  await checkPurges(story);
  expect(warns).toBe(story.hasData(DAYS[0]));
});

const CHANGES = {
  "MIN_RETENTION has risen above the period": ({ lake }) => Object.assign(lake.settings, { MIN_RETENTION: "60d" }),
  "PURGE_LOCATIONS no longer covers the table": ({ lake }) => Object.assign(lake.settings, { PURGE_LOCATIONS: "none" }),
  "the table no longer asks for purges": ({ table }) => table.set({ "external.table.purge": "false" }),
  "the table has opted out": ({ table }) => table.set({ "discover.partitions": "false" }),
};

for (const [name, change] of Object.entries(CHANGES)) {
  test(`explain and status give no date for a purge after ${name}`, async () => {
    const story = await openStory({});
    await checkFirstRun(story);
    change(story);
    await story.lake.expire();
    await checkPurges(story);
  });
}
