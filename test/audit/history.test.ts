import { expect, test } from "vitest";
import { dayAgo } from "../policy/lake.js";
import { DAY, HOUR, NOW, times } from "../support/lake.js";
import { auditedTable, codesOf, lakeWith, PERIOD, PURGE, TIMESTAMP } from "./lake.js";

const DATED = { [TIMESTAMP]: "${dt}" };
const days = (from, to) => times(from - to + 1, (at) => dayAgo(from - at));
const hoursBefore = (now, count, keep = (_) => true) =>
  times(count, (at) => new Date(now - (at + 1) * HOUR))
    .filter(keep)
    .map((time) => time.toISOString().slice(0, 13).replace("T", "-"));
const isWeekday = (time) => time.getUTCDay() % 6 !== 0;

test.each([
  ["100 days", [...days(190, 131), ...days(30, 1)], 100],
  ["12 days of hours", hoursBefore(NOW, 24 * 22, (time) => NOW - time <= 3 * DAY || NOW - time > 15 * DAY), 288],
  ["five months, ended by one partition", [...days(239, 150), dayAgo(1)], 148],
])("an outage that is longer than the rest of the history is a gap: %s", async (_, values, count) => {
  expect((await auditedTable(await lakeWith(values, DATED))).gaps).toMatchObject([{ count }]);
});

test("a feed that rests at weekends has not stopped on Monday morning, but has by Thursday", async () => {
  const monday = 6 * DAY - 5 * HOUR;
  const isOfficeHour = (time) => isWeekday(time) && time.getUTCHours() >= 9 && time.getUTCHours() < 17;
  const lake = await lakeWith(hoursBefore(NOW + monday, 24 * 42, isOfficeHour), DATED);
  lake.sandbox.advance(monday);
  expect(codesOf(await auditedTable(lake))).toEqual([]);
  lake.sandbox.advance(3 * DAY);
  expect(codesOf(await auditedTable(lake))).toEqual(["stopped"]);
});

test("missing hours are found although retention goes by the day", async () => {
  const lake = await lakeWith([]);
  const table = lake.table({ name: "hourly", keys: ["dt", "hour"], properties: DATED });
  for (const time of hoursBefore(NOW, 240).toSpliced(100, 6)) {
    const [dt, hour] = [time.slice(0, 10), time.slice(11)];
    table.put(`dt=${dt}/hour=${hour}/f`).add([dt, hour], `dt=${dt}/hour=${hour}`);
  }
  expect((await auditedTable(lake)).gaps).toMatchObject([{ count: 6 }]);
});

test("days that have been purged are no gap, even behind a day that is still there", async () => {
  const lake = await lakeWith([...days(130, 128), ...days(90, 1)], { ...DATED, [PERIOD]: "90d", [PURGE]: "true" });
  expect(codesOf(await auditedTable(lake))).not.toContain("gaps");
});
