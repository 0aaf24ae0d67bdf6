import { describe, expect, test } from "vitest";
import { marker, NEW, OLD, openCommand } from "../cli/command.js";
import { denyKeys } from "../support/denial.js";
import { DAY, HOUR } from "../support/lake.js";

const saying = (text) => expect.stringContaining(text);
const BOTH = [`dt=${OLD}/f`, `dt=${NEW}/f`];

async function open(settings) {
  const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/t/", ...settings });
  const table = lake.retained();
  await lake.discover();
  const place = async (line) => (await lake.json(`${line} --reason case-7`)).holds[0].id;
  const inForce = async () => (await lake.json("hold")).holds.map(({ id }) => id);
  const timers = () => Promise.all([lake.discover(), lake.expire()]);
  return { lake, table, place, inForce, timers };
}

describe("hold and pause", () => {
  test("say when the hold binds runs that are going, how to lift it, and keep who placed it", async () => {
    const { lake } = await open();
    const { out } = await lake.tk(`hold db.t --partition dt=${OLD} --reason case-7 --until 2d --state s3://state/tk`);
    const [{ id, actor }] = (await lake.json("hold")).holds;
    expect(out.split("\n")).toEqual([
      `Held: the hold ${id} stops drops and deletions for db.t where dt=${OLD} until 2026-12-03T12:00:00Z.`,
      "New runs obey the hold now. Runs that have already started obey it within 60 seconds, by 2026-12-01T12:01:00Z.",
      `To end it, run: tablekeeper release ${id} --state s3://state/tk`,
      "",
    ]);
    expect(actor).toMatch(/.@.+ \(command line\)/);
  });

  test.each([
    ["pause", "--reason"],
    ["hold db.t", "--reason"],
    ["hold s3://b/t --reason x", "--location s3://b/t"],
    ["hold db --reason x", "--database db"],
    ["hold --reason x", "tablekeeper pause"],
    ["hold --partition dt=1 --reason x", "needs a table"],
    ["hold db.t --partition day=1 --reason x", "not a partition key"],
    ["hold db.t --location s3://b/t --reason x", "one scope"],
    ["pause --reason x --until 2020-01-01", "is in the past"],
    ["release h-1 --yes", "There is no hold"],
  ])("%s is misuse", async (line, cause) => {
    const { lake, inForce } = await open();
    expect(await lake.tk(line)).toEqual({ code: 2, out: "", err: saying(cause) });
    expect(await inForce()).toEqual([]);
  });

  test("history and restore give the same warning for a duration with no unit", async () => {
    const { lake } = await open();
    const warning = saying("--since 7 means 7 seconds. For days, write 7d.");
    expect(await lake.tk("history --since 7")).toMatchObject({ code: 0, err: warning });
    expect(await lake.tk("restore db.t --since 7")).toMatchObject({ code: 0, err: warning });
  });
});

test.each(["s3://state/", "s3://b/"])("a pause sent to %s, where no job has run, draws a warning", async (state) => {
  const { lake } = await open();
  expect((await lake.tk(`pause --reason x --state ${state}`)).err).toContain("No job has used the state location");
  expect((await lake.tk("pause --reason x")).err).toBe("");
});

test("restore warns that a bare number is seconds", async () => {
  const { lake } = await open();
  expect((await lake.tk("restore db.t --since 7")).err).toContain("means 7 seconds");
});

describe("release and resume", () => {
  test("promise no purge while another pause lasts", async () => {
    const { lake, place } = await open();
    await lake.expire();
    const [id, pause] = [await place("hold db.gone"), await place("pause")];
    const { out } = await lake.tk(`release ${id} --dry-run`);
    expect(out).toContain(`Everything stays paused by ${pause}`);
    expect(out).not.toContain("purged");
  });

  test("show what would expire, and lift nothing without a yes", async () => {
    const { lake, table, place, inForce } = await open();
    const id = await place("hold db.t");
    const expiring = saying(`- expired  db.t  [${OLD}]`);
    const saysNo = { tty: true, answer: ({ stdin }) => stdin.write("n\n") };
    expect(await lake.tk(`release ${id} --dry-run`)).toMatchObject({ code: 0, out: expiring });
    expect(await lake.tk(`release ${id}`)).toMatchObject({ code: 2, err: saying("Pass --yes") });
    expect(await lake.tk(`release ${id}`, saysNo)).toMatchObject({ code: 1, err: expiring });
    expect(await inForce()).toEqual([id]);
    const saysYes = { tty: true, answer: ({ stdin }) => stdin.write("y\n") };
    expect(await lake.tk(`release ${id}`, saysYes)).toMatchObject({
      code: 0,
      out: `Released: the hold ${id} on db.t has ended.\n`,
    });
    expect(await inForce()).toEqual([]);
    expect(table.values()).toEqual([OLD, NEW]);
    expect(await lake.tk(`release ${id}`)).toMatchObject({ code: 0, out: saying("already ended") });
  });

  test("show the purges that would follow, which then wait a whole new delay", async () => {
    const { lake, table, place } = await open();
    await lake.expire();
    await place("pause");
    lake.sandbox.advance(3 * DAY);
    await lake.expire();
    const { err } = await lake.tk("resume --yes");
    expect(err).toContain(
      "The data of 1 expired partition would be purged. Data that was held first waits a whole new delay of at least 1d",
    );
    lake.sandbox.advance(DAY - HOUR);
    await lake.expire();
    expect(table.keys()).toEqual(BOTH);
    lake.sandbox.advance(HOUR);
    expect(await lake.expire()).toMatchObject({ purged: 1 });
  });

  test("resume lifts every pause and no other hold, and shows the sessions that would go", async () => {
    const { lake, place, inForce } = await open({ SCRATCH_ROOTS: "s3://b/tmp" });
    lake.sandbox.s3.put("b", "tmp/u/dead/inuse.lck", marker("released"));
    const kept = await place("hold --database db");
    const pauses = [await place("pause"), await place("pause")];
    const { out, err } = await lake.tk("resume --yes");
    expect(pauses.filter((id) => out.includes(id))).toEqual(pauses);
    expect(err).toContain("- removed  s3://b/tmp/u/dead");
    expect(err).toContain(`The hold ${kept} keeps the database db`);
    expect(err).not.toContain("- expired");
    expect(await inForce()).toEqual([kept]);
    expect(await lake.tk("resume")).toMatchObject({ code: 0, out: "Nothing is paused.\n" });
  });

  test("show what would go in the place of a held table that is gone", async () => {
    const { lake, place } = await open();
    await lake.expire();
    const other = lake.table({ name: "other", location: `s3://b/t/dt=${OLD}` });
    const id = await place("hold db.other");
    other.drop();
    const { out } = await lake.tk(`release ${id} --dry-run`);
    expect(out).toContain("The data of 1 expired partition would be purged");
    expect(out).not.toContain("failed");
  });

  test("say so when the preview is not whole", async () => {
    const { lake, place } = await open();
    await place("pause");
    lake.deny("GetDatabases");
    expect((await lake.tk("resume --dry-run")).out).toMatch(/preview is incomplete.*glue:GetDatabases/);
  });
});

describe("status", () => {
  test("shows a hold with its reason, and its overdue purge is no trouble until a new delay has passed", async () => {
    const { lake, place, timers } = await open();
    await lake.expire();
    const id = await place(`hold db.t --partition dt=${OLD}`);
    lake.sandbox.advance(3 * DAY);
    await timers();
    expect(await lake.tk("status --failing")).toMatchObject({ code: 0, out: expect.stringMatching(`${id} .* case-7`) });
    expect((await lake.json("status db.t")).tables).toMatchObject([{ heldBy: [id], trouble: [] }]);
    await lake.hold({ release: id });
    expect((await lake.json("status")).tables).toMatchObject([
      { purges: { nextAt: "2026-12-05T12:00:00Z" }, trouble: [] },
    ]);
    lake.sandbox.advance(2 * DAY);
    expect((await lake.json("status")).tables[0].troubleCodes).toEqual(["timerLate", "timerLate", "purgeOverdue"]);
  });

  test("calls purges held only if a hold covers them", async () => {
    const { lake, place } = await open();
    await lake.expire();
    await place("hold db.t --partition dt=1999-01-01");
    expect((await lake.tk("status")).out).toMatch(/1, from \S+Z\n/);
    await place(`hold db.t --partition dt=${OLD}`);
    expect((await lake.tk("status")).out).toContain("1; held");
  });

  test("sees an overdue purge behind a held one", async () => {
    const { lake, table, place } = await open();
    await lake.expire();
    await place(`hold db.t --partition dt=${OLD}`);
    lake.sandbox.advance(HOUR);
    table.put("dt=2026-02-02/f").add("2026-02-02", "dt=2026-02-02");
    await lake.expire();
    lake.sandbox.advance(2 * DAY);
    expect((await lake.json("status")).tables[0].trouble).toContainEqual(saying("due since 2026-12-02T13:00:00Z"));
  });

  test("shows a wait that lasts, with the cause that the deployed run met", async () => {
    const { lake, timers } = await open();
    await lake.expire();
    lake.sandbox.advance(DAY + HOUR);
    lake.settings.PURGE_LOCATIONS = "s3://b/elsewhere/";
    await timers();
    expect((await lake.tk("status --failing")).code).toBe(0);
    lake.sandbox.advance(3 * HOUR);
    await timers();
    expect((await lake.json("status")).tables).toMatchObject([
      { trouble: [expect.stringMatching(/and waits.*PURGE_LOCATIONS/)], troubleCodes: ["purgeWaiting"] },
    ]);
  });

  test.each([
    ["every", /./],
    ["one", /g$/],
  ])("shows a purge as late though each run tries it again, when %s file is protected", async (_, protects) => {
    const { lake, table, timers } = await open();
    table.put(`dt=${OLD}/g`);
    await lake.expire();
    denyKeys(lake.sandbox, (key) => protects.test(key));
    lake.sandbox.advance(DAY - HOUR);
    table.put("dt=2026-02-02/f").add("2026-02-02", "dt=2026-02-02");
    for (let runs = 0; runs < 4; runs++) {
      await timers();
      lake.sandbox.advance(2 * HOUR);
    }
    expect((await lake.json("status")).tables[0].trouble).toContainEqual(saying("due since 2026-12-02T12:00:00Z"));
  });

  test("says how long a pause has lasted, and shows a table only the holds that bear on it", async () => {
    const { lake, place } = await open();
    await place("hold db.other");
    const bearing = [await place("pause"), await place(`hold --location s3://b/t/dt=${OLD}`)];
    lake.sandbox.advance(2 * HOUR);
    expect((await lake.tk("status")).out).toContain("paused for 2h, since 2026-12-01T12:00:00Z");
    expect((await lake.json("status")).holds).toHaveLength(3);
    expect((await lake.json("status db.t")).holds.map(({ id }) => id).sort()).toEqual(bearing.sort());
  });

  test("fails while something in holds/ cannot be read", async () => {
    const { lake, timers } = await open();
    await timers();
    lake.sandbox.s3.put("state", "tk/holds/note.txt", "keep");
    expect(await lake.tk("status --failing")).toMatchObject({ code: 1, out: saying("! Everything is held") });
    expect((await lake.tk("resume")).out).toMatch(/^Everything is held/);
  });
});
