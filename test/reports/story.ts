/** One table is followed from discovery to its last purge. Before each run, the reports say what that run will do. */
import { expect } from "vitest";
import { DAY, HOUR, NOW, SECOND } from "../support/lake.js";
import { openQuickLake } from "./generated.js";

/** The first three are past the period of 30 days, and the last stays within it for as long as a story lasts. */
export const DAYS = ["2026-01-13", "2026-01-14", "2026-02-15", "2026-12-01"];
const isOld = (day) => day !== DAYS.at(-1);

/** A lake with one old, registered partition whose data is to be purged. A story names what differs from it. */
const PLAIN = {
  /** For each of DAYS: what its folder holds, and the index of the day at whose folder it is registered. */
  days: [{ files: ["f"], at: 0 }],
  isOptedIn: true,
  asksForPurge: true,
  allowsPurge: true,
};

export async function openStory(differences) {
  const story = { ...PLAIN, ...differences };
  const lake = await openQuickLake({
    ...(story.allowsPurge && { PURGE_LOCATIONS: "s3://b/t/" }),
    ...(story.floor && { MIN_RETENTION: story.floor }),
  });
  const spell = (day) => (story.isDotted ? day.split("-").reverse().join(".") : day);
  const folderOf = (day) => `dt=${spell(day)}`;
  const uriOf = (day) => `s3://b/t/${folderOf(day)}/`;
  const table = lake.table({
    properties: {
      "discover.partitions": story.isOptedIn ? "true" : undefined,
      "partition.retention.period": "30d",
      "external.table.purge": story.asksForPurge ? "true" : undefined,
      "tablekeeper.retention.timestamp": "${dt}",
      "tablekeeper.retention.format": story.isDotted ? "dd.MM.yyyy" : undefined,
      "tablekeeper.retention.keep-newest": story.keepNewest,
      "tablekeeper.discover.ready-marker": story.marker,
      "tablekeeper.discover.mode": story.mode,
    },
  });
  for (const [index, { files, at }] of story.days.entries()) {
    const day = DAYS[index];
    const lastModified = story.isBackfilled ? NOW - 27 * DAY : Date.parse(day);
    for (const name of files) lake.sandbox.s3.put("b", `t/${folderOf(day)}/${name}`, "x", { lastModified });
    if (at !== undefined) table.add(spell(day), folderOf(DAYS[at]));
  }
  const location = { inside: `${uriOf(DAYS[0])}other`, around: "s3://b/" }[story.otherTable];
  if (location) lake.table({ name: "other", keys: [], location, properties: { "discover.partitions": undefined } });

  const hasData = (day) => table.keys().includes(`${folderOf(day)}/f`);
  /** The days that are in the catalog, each with the day at whose folder it is. */
  const catalog = () => {
    const partitions = table.partitions();
    const home = (day) => DAYS.find((other) => partitions[spell(day)]?.replace(/\/$/, "") === folderOf(other));
    return new Map(DAYS.filter(home).map((day) => [day, home(day)]));
  };
  const ofTable = async (line) => (await lake.json(line)).tables.find((entry) => entry.table === "db.t");
  const explain = (day) => ofTable(`explain ${uriOf(day)}f --table db.t`);
  return { ...story, lake, table, uriOf, hasData, catalog, ofTable, explain, withData: () => DAYS.filter(hasData) };
}

export async function placeHold(story) {
  const { on, day } = story.hold;
  // The filter is always an ISO date, which a dotted value matches only through the table's format.
  const scope = {
    table: { table: "db.t" },
    partition: { table: "db.t", partition: { dt: day } },
    location: { location: story.uriOf(day) },
    all: { all: true },
  }[on];
  const { holds } = await story.lake.hold({ ...scope, reason: "a case" });
  story.holdId = holds[0].id;
  const homes = new Set([day, ...(on === "partition" ? [DAYS[story.days[DAYS.indexOf(day)]?.at]] : [])]);
  story.isHeld = (folder) => on === "table" || on === "all" || homes.has(folder);
}

/** Runs both timers, and compares what they do with what audit, adopt, explain and verify have said. */
export async function checkFirstRun(story, see = () => {}) {
  const { lake, table, catalog, ofTable } = story;
  if (story.hold?.isEarly) await placeHold(story);
  const audited = await ofTable("audit db.t");
  const { firstRun } = await ofTable("adopt db.t --dry-run --purge");
  const promised = [];
  for (const day of story.withData()) {
    const { code } = await story.explain(day);
    if (code === "awaitsTimer") promised.push(day);
    see(`explain ${code}`);
  }
  const before = catalog();
  const { added = 0, dropped = 0, totals } = await lake.discover();
  const fresh = [...catalog()].filter(([day, home]) => before.get(day) !== home).map(([day]) => day);
  expect(fresh, "what explain says the timer adds").toEqual(promised);

  const overdue = (await ofTable("verify db.t")).findings.find(({ code }) => code === "overduePartitions");
  const discovered = catalog();
  let { expired = 0 } = await lake.expire();
  const obstacles = [!story.isOptedIn && "discover.partitions=true", story.floor === "60d" && "MIN_RETENTION"];
  const obstacle = obstacles.find(Boolean);
  if (obstacle) {
    // No run expires anything, and verify says why. Once that is fixed, its count must come true.
    expect(expired).toBe(0);
    if (overdue) expect(`${overdue.text} ${overdue.remedy}`).toContain(obstacle);
    see(`verify names ${obstacle}`, overdue !== undefined);
    table.set({ "discover.partitions": "true" });
    lake.settings.MIN_RETENTION = "none";
    ({ expired = 0 } = await lake.expire());
  }
  const gone = [...discovered].filter(([day]) => !catalog().has(day));
  expect(overdue?.count ?? 0, "what verify says is overdue").toEqual(gone.length);
  expect(overdue?.examples ?? [], "what verify says is overdue").toEqual(
    [...new Set(gone.map(([, home]) => story.uriOf(home).slice(0, -1)))].sort(),
  );
  see("expired", expired > 0);
  if (story.isOptedIn) {
    expect(audited, "the counts of audit").toMatchObject({
      expiring: expired,
      ...(story.mode !== "DROP" && { unregistered: added }),
    });
    if (!totals.refused)
      expect(firstRun, "the counts of adopt").toMatchObject({ add: added, drop: dropped, expire: expired });
    see("dropped", dropped > 0);
  } else {
    await lake.discover();
    await lake.expire();
  }
  if (story.hold && !story.hold.isEarly) await placeHold(story);
  return gone.map(([, home]) => home);
}

/** The table's status, which must be the same whether the table is named or found in the catalog. */
async function checkStatus({ lake, ofTable }, see = () => {}) {
  const [named, surveyed] = [await lake.tk("status db.t --failing --json"), await lake.tk("status --failing --json")];
  const outcomeOf = ({ code, out }) => ({ code, tables: JSON.parse(out).tables });
  expect(outcomeOf(surveyed), "status --failing").toEqual(outcomeOf(named));
  const [status = await ofTable("status")] = outcomeOf(named).tables;
  expect(named.code).toBe(status.trouble.length > 0 ? 1 : 0);
  for (const code of status.troubleCodes) see(`status ${code}`);
  see("status finds no trouble", named.code === 0);
  return status;
}

/** When explain says that each folder's data goes. */
async function datesOf(story, see = () => {}) {
  const dates = new Map();
  for (const day of story.withData().filter(isOld)) {
    const { code, reason } = await story.explain(day);
    const date = /may be deleted from (\S+)\./.exec(reason)?.[1];
    if (date) dates.set(day, Date.parse(date));
    if (story.isHeld?.(day)) expect(date, "the date of a purge under a hold").toBeUndefined();
    see("explain gives no date under a hold", code === "awaitsPurge" && story.isHeld?.(day) === true);
    see(`explain ${code}`);
  }
  return dates;
}

/** Runs retention just before and at each date that explain and status give, until they give no more. */
export async function checkPurges(story, see = () => {}) {
  const { lake } = story;
  for (let round = 0; ; round++) {
    const dates = await datesOf(story, see);
    const { purges } = await checkStatus(story, see);
    if (purges.nextAt === undefined) {
      expect([...dates], "the dates of explain when status has none").toEqual([]);
      expect(purges.pending === 0 || purges.held || purges.waiting, "why pending purges have no date").toBeTruthy();
      see("status has only held purges", purges.pending > 0);
      see("a hold matches through the format", purges.pending > 0 && story.isDotted && story.hold.on === "partition");
      return;
    }
    const nextAt = Date.parse(purges.nextAt);
    expect(nextAt, "the next purge of status").toBeGreaterThan(lake.sandbox.now());
    expect(Math.min(...dates.values()), "the first date of explain").toBeGreaterThanOrEqual(nextAt);
    const before = story.withData();
    lake.sandbox.setTime(nextAt - SECOND);
    const early = await lake.expire();
    expect(early.purged ?? 0, "a second before the next purge").toBe(0);
    expect(story.withData(), "a second before the next purge").toEqual(before);
    lake.sandbox.setTime(nextAt);
    const { purged = 0 } = await lake.expire();
    const due = [...dates].filter(([, date]) => date === nextAt).map(([day]) => day);
    const gone = before.filter((day) => !story.hasData(day));
    expect(gone, "the folders that explain says are due").toEqual(due);
    expect(purged, "the purges at the date of status").toBeGreaterThan(0);
    const left = (await story.ofTable("status db.t")).purges;
    expect(left.pending, "the pending purges of status").toBe(purges.pending - purged);
    see("purged", gone.length > 0);
    see("purged at a second date", round > 0);
  }
}

/** With no date left, four days pass without a timer. Then nothing may go, and verify must pass only if all is excused. */
async function checkSettled(story, see = () => {}) {
  const { lake, catalog } = story;
  const before = story.withData();
  lake.sandbox.advance(4 * DAY);
  expect((await checkStatus(story, see)).troubleCodes).not.toContain("purgeOverdue");
  const { purged = 0 } = await lake.expire();
  expect(purged, "what goes with no date given").toBe(0);
  expect(story.withData(), "what goes with no date given").toEqual(before);

  // A partition excuses its folder if it is young, held, or among the newest that have data.
  const live = [...catalog()].filter(([, home]) => story.hasData(home));
  const newest = live.slice(Math.max(0, live.length - Number(story.keepNewest ?? 0))).map(([day]) => day);
  const isExcused = ([day]) => !isOld(day) || newest.includes(day) || story.isHeld?.(day);
  const inUse = new Set(live.filter(isExcused).map(([, home]) => home));
  const unexcused = before.filter((day) => isOld(day) && !inUse.has(day) && !story.isHeld?.(day));
  const { passed, tables } = await lake.json("verify db.t");
  expect(passed, `verify with ${JSON.stringify([unexcused, tables[0].findings])}`).toBe(unexcused.length === 0);
  see(passed ? "verify passes" : "verify fails");
  for (const { code } of [...tables[0].findings, ...tables[0].excused]) see(`verify ${code}`);
}

export async function warnsOfKeptData({ lake }) {
  const { findings } = await lake.json("doctor db.t --dry-run");
  return findings.some(
    ({ code, text }) => /^purge(?:NotAllowed|InsideOtherTable)$/.test(code) || /data is kept/.test(text),
  );
}

export async function checkStory(differences, see = () => {}) {
  const story = await openStory(differences);
  const hadData = story.withData();
  const warns = await warnsOfKeptData(story);
  const expiredAt = await checkFirstRun(story, see);
  await checkPurges(story, see);
  await checkSettled(story, see);
  if (story.hold) {
    await story.lake.hold({ release: story.holdId });
    story.isHeld = undefined;
    story.lake.sandbox.advance(HOUR);
    await story.lake.discover();
    await story.lake.expire();
    await checkPurges(story, (outcome, isSo) => see(`${outcome} after a release`, isSo));
    await checkSettled(story, see);
  }

  // The doctor speaks of the whole table, so it is judged by the folders that nothing else uses.
  // The others are in rare-stories.test.ts.
  const isShared = (day) => story.days.some(({ at }, index) => DAYS[at] === day && DAYS[index] !== day);
  for (const day of expiredAt.filter((each) => hadData.includes(each) && !isShared(each))) {
    if (story.otherTable === "inside") continue;
    expect(warns, "the doctor's warning").toBe(story.asksForPurge && story.hasData(day));
    see(warns ? "doctor warns" : "doctor is silent");
  }
}
