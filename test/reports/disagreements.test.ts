/** The smallest lakes on which a report and a job disagree. Each leaves this file for the generator once it is mended. */
import { expect, test } from "vitest";
import { checkFirstRun, checkPurges, checkStory, DAYS, openStory, placeHold, warnsOfKeptData } from "./story.js";

test.fails("status says that a held table's purges are held, whether or not the table is named", async () => {
  const story = await openStory({ hold: { on: "table" } });
  await placeHold(story);
  expect((await story.ofTable("status")).purges).toEqual((await story.ofTable("status db.t")).purges);
});

test.fails("explain gives no date for a folder that a held partition shares", async () => {
  const days = [
    { files: ["f"], at: 0 },
    { files: [], at: 0 },
  ];
  await checkStory({ days, hold: { on: "partition", day: DAYS[1] } });
});

test.fails("a purge happens at the date that status gives when a partition in the same folder expires later", async () => {
  const days = [{ files: ["f"] }, { files: [], at: 0 }];
  await checkStory({ days, hold: { on: "partition", day: DAYS[0] } });
});

test.fails("a purge happens at its date when the expired values are registered again at a held folder", async () => {
  const story = await openStory({
    days: [
      { files: ["f"], at: 0 },
      { files: ["f"], at: 0 },
    ],
    hold: { on: "location", day: DAYS[1], isEarly: true },
  });
  await checkFirstRun(story);
  await story.lake.discover();
  await checkPurges(story);
});

test.fails("doctor warns that expired data is kept when another table lies inside a partition", async () => {
  const story = await openStory({ otherTable: "inside" });
  const warns = await warnsOfKeptData(story);
  await checkFirstRun(story);
  await checkPurges(story);
  expect(warns).toBe(story.hasData(DAYS[0]));
});

test.fails("doctor warns that expired data is kept when PURGE_LOCATIONS covers only another part of the table", async () => {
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
  "PURGE_DELAY has risen": ({ lake }) => Object.assign(lake.settings, { PURGE_DELAY: "3d" }),
  "the table no longer asks for purges": ({ table }) => table.set({ "external.table.purge": "false" }),
  "the table has opted out": ({ table }) => table.set({ "discover.partitions": "false" }),
};

for (const [name, change] of Object.entries(CHANGES)) {
  test.fails(`the date that explain and status give for a purge comes true after ${name}`, async () => {
    const story = await openStory({});
    await checkFirstRun(story);
    change(story);
    await story.lake.expire();
    await checkPurges(story);
  });
}
