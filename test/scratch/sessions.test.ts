import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ConnectionLost, RawReply, ServiceError } from "../../infra/sandbox/errors.js";
import { startProducer } from "../session/producer.js";
import { DAY, HOUR, MINUTE, SECOND, times } from "../support/lake.js";
import { like, markerBody, openScratch, ROOT, reasonsIn, sumOf, uuid } from "./scratch-lake.js";

const denied = new ServiceError("AccessDenied", 403);
const isMarker = ({ Key }) => Key.endsWith("inuse.lck");

describe("sessions with markers", () => {
  test("released and expired sessions go, while held and unmarked ones stay", async () => {
    const lake = await openScratch();
    lake.put("u/a/f", 400 * DAY);
    lake.live("u/b");
    lake.live("u/c", { state: "released" });
    lake.expired("u/d");
    lake.put("u/d/more/g", 0, "12345");
    const report = await lake.cleanOverHttp();
    expect(lake.keys()).toEqual(["u/a/f", "u/b/f", "u/b/inuse.lck"]);
    expect(report).toMatchObject({ sessions: { inUse: 1, skipped: 1, removed: 2 }, objects: 3, bytes: 7 });
    expect(report.complete).toBe(true);
    expect(report.totals).toEqual({ done: 1 });
    expect(reasonsIn(report)).toEqual({});
  });

  test("s1 is not s10, and nothing above session depth or beside the root is touched", async () => {
    const lake = await openScratch({ SCRATCH_MAX_IDLE: "1d" });
    lake.live("u/s10");
    lake.put(["", "top.txt", "u/", "u/notes.txt", "u/s1", "u/s1_$folder$"], 9 * DAY);
    for (const path of ["u", "u/", "/u", "../tmp2/u/s"]) lake.expired(path);
    lake.sandbox.s3.put("b", "tmp2/u/s/inuse.lck", markerBody({ state: "released" }));
    const before = lake.sandbox.s3.keys("b");
    lake.expired("u/s1");
    await lake.clean();
    expect(lake.sandbox.s3.keys("b")).toEqual(before);
  });

  test("a session is claimed first, then emptied of objects and uploads, and its marker goes last", async () => {
    const lake = await openScratch();
    lake.expired("u/a b+%");
    lake.put(["", "z", "\r\u0001", "x//../😀"].map((name) => `u/a b+%/${name}`));
    lake.upload("u/a b+%/big");
    lake.upload("u/a b+%0/big");
    await lake.cleanOverHttp();
    const [claim, ...rest] = lake.writes().filter(({ input }) => input.Bucket === "b");
    expect(JSON.parse(String(claim.input.Body)).state).toEqual("reaping");
    expect(claim.input.IfMatch).toEqual(like(/./));
    expect(rest.at(-1)).toMatchObject({ operation: "DeleteObject", input: { Key: "tmp/u/a b+%/inuse.lck" } });
    expect(lake.keys()).toMatchObject([]);
    expect(lake.sandbox.s3.uploads("b")).toMatchObject([{ key: "tmp/u/a b+%0/big" }]);
  });

  test.each([{}, { holder: "h", force: true }])("%j loses to a holder that renews first", async (payload) => {
    const lake = await openScratch();
    lake.expired("u/a");
    lake.before("PutObject", () => lake.live("u/a"), isMarker);
    const report = await lake.clean({ ...payload, verbose: true });
    expect(lake.keys()).toEqual(["u/a/f", "u/a/inuse.lck"]);
    expect(lake.marker("u/a").state).toEqual("held");
    expect(reasonsIn(report)).toEqual({ [`${ROOT}u/a/`]: like(/holder renewed or deleted the marker/) });
  });

  test("an object that arrives during the deletion goes too, but a writer that never stops is reported", async () => {
    const lake = await openScratch();
    lake.expired("u/a");
    lake.expired("u/b");
    lake.before("DeleteObjects", () => lake.put("u/a/a-late"));
    let written = 0;
    lake.sandbox.s3.onChange(
      ({ kind, key }) => kind === "deleted" && /\/b\//.test(key) && lake.put(`u/b/${written++}`),
    );
    const report = await lake.clean();
    expect(lake.sessions()).toEqual(["u/b"]);
    expect(lake.marker("u/b").state).toEqual("released");
    expect(report.roots).toMatchObject([{ outcome: "failed", reason: like(/u\/b\/ is still being written to/) }]);
  });

  test("a denied key leaves the marker and fails the run, stops nothing else, and a later run finishes", async () => {
    const lake = await openScratch();
    lake.shortPages(3);
    lake.expired("u/a");
    lake.expired("u/b");
    lake.put(times(7, (at) => `u/a/${at}`));
    const allow = lake.protect("u/a/1");
    const report = await lake.clean();
    expect(lake.keys()).toEqual(["u/a/1", "u/a/inuse.lck"]);
    expect(report).toMatchObject({ totals: { failed: 1 }, sessions: { skipped: 1, removed: 1 }, objects: 8 });
    expect(reasonsIn(report)).toEqual({ [`${ROOT}u/a/`]: like(/DeleteObject on s3:\/\/b\/tmp\/u\/a\/1 was denied/) });
    allow();
    expect((await lake.clean()).totals).toEqual({ done: 1 });
    expect(lake.keys()).toEqual([]);
  });

  test("a cleaner that dies at any request leaves no data without its marker, and a later run finishes", async () => {
    const lake = await openScratch({ AWS_MAX_ATTEMPTS: "1" });
    lake.shortPages(2);
    lake.live("u/live");
    let deaths = 0;
    for (let died = true; died; deaths++) {
      lake.expired("u/a");
      lake.put(["u/a/1", "u/a/2", "u/a/z"]);
      lake.upload("u/a/big");
      let requests = 0;
      const send = (...call) =>
        ++requests > deaths ? Promise.reject(new ConnectionLost()) : lake.sandbox.send(...call);
      await lake.clean({}, { sendAs: () => send });
      died = requests > deaths;
      const isLeft = lake.sessions().includes("u/a") || lake.sandbox.s3.uploads("b").length > 0;
      expect(lake.keys().includes("u/a/inuse.lck")).toBe(isLeft);
      lake.sandbox.advance(67 * SECOND);
      lake.live("u/live");
      await lake.clean();
      expect(lake.keys()).toEqual(["u/live/f", "u/live/inuse.lck"]);
      expect(lake.sandbox.s3.uploads("b")).toEqual([]);
    }
    expect(deaths).toBeGreaterThan(12);
  });

  test("a cleaner that stalls past its own lease deletes nothing more", async () => {
    const lake = await openScratch();
    lake.shortPages(2);
    lake.expired("u/a");
    lake.put(["u/a/1", "u/a/2"]);
    const clock = { ...lake.host().clock, monotonic: () => (lake.keys().includes("u/a/1") ? 0 : MINUTE) };
    expect((await lake.clean({}, { clock })).roots).toMatchObject([{ outcome: "failed", reason: like(/was lost/) }]);
    expect(lake.keys()).toEqual(["u/a/f", "u/a/inuse.lck"]);
  });

  test("cleaners at once remove each session once between them", async () => {
    const lake = await openScratch({ SCRATCH_MAX_IDLE: "1d" });
    for (let at = 0; at < 30; at++) lake.expired(`u/${uuid(at)}`);
    lake.live("u/live");
    const late = [];
    lake.before("GetObject", async () => late.push(await lake.clean()), isMarker);
    const reports = [...(await Promise.all([lake.clean(), lake.clean()])), ...late];
    expect(reports.map(({ totals }) => totals)).toEqual(times(3, () => ({ done: 1 })));
    expect(sumOf(reports, "removed")).toBe(30);
    expect(sumOf(reports, "objects")).toBe(30);
    expect(lake.sessions()).toEqual(["u/live"]);
  });

  test.each([
    ["GetObject", denied, isMarker],
    ["ListMultipartUploads", denied, () => true],
    ["ListObjectsV2", new RawReply(200), ({ Prefix }) => Prefix === "tmp/u/a/"],
    ["DeleteObjects", new RawReply(200), () => true],
  ])("a failed or odd reply to %s never passes for an empty session", async (operation, error, when) => {
    const lake = await openScratch({ AWS_MAX_ATTEMPTS: "2" });
    lake.expired("u/a");
    lake.sandbox.fail(operation, error, { times: 99, when });
    expect(await lake.clean()).toMatchObject({ totals: { failed: 1 }, sessions: { removed: 0 }, objects: 0 });
    expect(lake.keys()).toEqual(["u/a/f", "u/a/inuse.lck"]);
  });

  test("a user's folder that cannot be listed does not stop the others", async () => {
    const lake = await openScratch();
    for (const user of ["a", "b", "c"]) lake.expired(`${user}/s`);
    lake.sandbox.fail("ListObjectsV2", denied, { when: ({ Prefix }) => Prefix === "tmp/b/" });
    expect((await lake.clean()).totals).toEqual({ failed: 1 });
    expect(lake.sessions()).toEqual(["b/s"]);
  });

  test.each([-HOUR, HOUR])(
    "a process killed with SIGKILL loses its session and its neighbour keeps every byte, with the cleaner %i ms off",
    async (skew) => {
      const lake = await openScratch();
      const { sandbox } = lake;
      // Each line of input is five minutes of the producer's time, and so one renewal.
      const script = `
        import { install } from "@sinonjs/fake-timers";
        const timers = install({ toFake: ["setTimeout", "clearTimeout"], shouldClearNativeTimers: true });
        const { bucket, prefix } = await openScratchSession({ s3, root: "${ROOT}", user: "u" });
        await s3.putObject({ Bucket: bucket, Key: prefix + "part-0", Body: "the rows of " + prefix });
        process.stdin.on("data", () => timers.tick(300_000));
        console.log(prefix);`;
      const [victim, neighbour] = await Promise.all(times(2, () => startProducer(lake.server.env, script)));
      victim.child.kill("SIGKILL");
      expect(await victim.exited).toEqual([null, "SIGKILL"]);
      vi.useFakeTimers({ toFake: ["Date"] });
      onTestFinished(() => void vi.useRealTimers());
      const cleanAfter = async (ms) => {
        sandbox.advance(ms);
        vi.setSystemTime(sandbox.now() + skew);
        return (await lake.cleanOverHttp()).sessions;
      };

      expect(await cleanAfter(5 * MINUTE)).toEqual({ inUse: 2, skipped: 0, removed: 0 });
      neighbour.child.stdin.write("\n");
      await new Promise((resolve) => sandbox.s3.onChange(resolve));
      expect(await cleanAfter(12 * MINUTE)).toEqual({ inUse: 1, skipped: 0, removed: 1 });
      expect(sandbox.s3.keys("b")).toEqual([`${neighbour.line}inuse.lck`, `${neighbour.line}part-0`]);
      expect(sandbox.s3.text("b", `${neighbour.line}part-0`)).toBe(`the rows of ${neighbour.line}`);
    },
  );
});

describe("sessions without a usable marker", () => {
  const idle = { SCRATCH_MAX_IDLE: "3d" };
  const OLD = 10 * DAY;

  test("are skipped by default, however old, and verbose says why", async () => {
    const lake = await openScratch();
    lake.put(`u/${uuid(1)}/f`, OLD);
    lake.put("u/hive/inuse.lck", OLD, "");
    lake.expired("u/newer", { version: 2 });
    const report = await lake.clean({ verbose: true });
    expect(report.sessions).toEqual({ inUse: 0, skipped: 3, removed: 0 });
    expect(lake.writes()).toEqual([]);
    expect(reasonsIn(report)).toEqual({
      [`${ROOT}u/${uuid(1)}/`]: like(/no marker.*set TABLEKEEPER_SCRATCH_MAX_IDLE/),
      [`${ROOT}u/hive/`]: like(/it is empty/),
      [`${ROOT}u/newer/`]: like(/version 2/),
    });
  });

  test("go once idle if named by a UUID, unless an upload has just begun", async () => {
    const lake = await openScratch(idle);
    lake.put([`u/${uuid(1)}/f`, `u/${uuid(2)}/f`, "raw/2023/f", `u/${uuid(3)}x/f`], OLD);
    lake.upload(`u/${uuid(2)}/big`, MINUTE);
    expect((await lake.clean()).sessions).toEqual({ inUse: 0, skipped: 3, removed: 1 });
    expect(lake.sessions()).toEqual(["raw/2023", `u/${uuid(2)}`, `u/${uuid(3)}x`]);
  });

  test("go once idle if they hold Hive's empty marker or only old uploads, but never under a newer marker", async () => {
    const lake = await openScratch(idle);
    lake.put(["u/hive/inuse.lck", "u/hive/f", "u/just-opened/f"], OLD, "");
    lake.put("u/just-opened/inuse.lck", MINUTE, "");
    lake.live("u/newer", { version: 2 }, OLD);
    for (const user of ["a", "u", "z"]) lake.upload(`${user}/${uuid(1)}/big`, OLD);
    lake.upload("u/loose", OLD);
    expect((await lake.clean()).sessions).toEqual({ inUse: 0, skipped: 2, removed: 4 });
    expect(lake.sessions()).toEqual(["u/just-opened", "u/newer"]);
    expect(lake.sandbox.s3.uploads("b")).toMatchObject([{ key: "tmp/u/loose" }]);
  });

  test("stay while the newest object, on whichever page, is not older than the idle time", async () => {
    const lake = await openScratch(idle);
    lake.shortPages(2);
    lake.put(
      times(6, (at) => `u/${uuid(1)}/${at}`),
      OLD,
    );
    lake.put(`u/${uuid(1)}/z`, 3 * DAY);
    await lake.clean();
    expect(lake.writes()).toEqual([]);
    lake.sandbox.advance(SECOND);
    await lake.clean();
    expect(lake.keys()).toEqual([]);
  });

  test("a held lease is in use, however old its objects", async () => {
    const lake = await openScratch(idle);
    lake.live(`u/${uuid(1)}`, { ttlSeconds: (7 * DAY) / SECOND }, 5 * DAY);
    expect((await lake.clean()).sessions.inUse).toBe(1);
    expect(lake.writes()).toEqual([]);
  });

  test("one that is written to just as it is claimed stays whole, until it is idle again", async () => {
    const lake = await openScratch(idle);
    const session = `u/${uuid(1)}`;
    lake.put(`${session}/f`, OLD);
    lake.before("PutObject", () => lake.put(`${session}/g`), isMarker);
    for (const settings of [{}, {}, { SCRATCH_MAX_IDLE: "" }]) {
      expect((await lake.clean({}, { settings })).sessions).toEqual({ inUse: 0, skipped: 1, removed: 0 });
    }
    expect(lake.keys()).toEqual(["f", "g", "inuse.lck"].map((name) => `${session}/${name}`));
    lake.sandbox.advance(4 * DAY);
    await lake.clean();
    expect(lake.keys()).toEqual([]);
  });

  test("under a root set too deep or too high, a live session's files are safe", async () => {
    const lake = await openScratch(idle);
    const week = { ttlSeconds: (7 * DAY) / SECOND };
    lake.live(`${uuid(1)}/${uuid(2)}/s`, week, 5 * DAY);
    lake.live("u/s");
    lake.put([`u/s/${uuid(3)}/f`, `u/s/x/${uuid(4)}/f`], OLD);
    const report = await lake.clean({}, { settings: { SCRATCH_ROOTS: `${ROOT},${ROOT}u/,${ROOT}u/s/` } });
    expect(report.kept).toBe(2);
    expect(lake.writes()).toEqual([]);
  });
});

describe("narrowed runs", () => {
  async function openServers() {
    const lake = await openScratch({ SCRATCH_MAX_IDLE: "1d" });
    for (const holder of ["etl-1", "etl-10"]) {
      lake.live(`${holder}/live`, { holder });
      lake.expired(`${holder}/dead`, { holder });
    }
    lake.live("other-case/live", { holder: "ETL-1" });
    lake.put(`u/${uuid(1)}/f`, 9 * DAY);
    return lake;
  }

  test.each([
    [{ holder: "etl-1" }, ["etl-1/dead"]],
    [{ holder: "etl-1", force: "true" }, ["etl-1/dead", "etl-1/live"]],
    [{ holder: "etl", force: true }, []],
  ])("%j removes only %j", async (payload, removed) => {
    const lake = await openServers();
    const before = lake.sessions();
    await lake.clean(payload);
    expect(before.filter((session) => !lake.sessions().includes(session))).toEqual(removed);
  });

  test.each([
    [{ force: true }, /force needs the name of a holder/],
    [{ force: true, holder: " " }, /holder/],
    [{ root: "s3://b/" }, /s3:\/\/b\/ is refused.* not one of TABLEKEEPER_SCRATCH_ROOTS \(s3:\/\/b\/tmp\/\)/],
    [{ root: "s3://b/tmp/etl-1/" }, /is refused/],
    [{ dry_run: true }, /Did you mean dryRun/],
  ])("%j is refused before any request", async (payload, message) => {
    const lake = await openServers();
    await expect(lake.clean(payload)).rejects.toThrow(message);
    expect(lake.sandbox.requests).toEqual([]);
  });

  test("force does not take a session from another cleaner", async () => {
    const lake = await openScratch();
    lake.live("u/a", { state: "reaping" });
    expect((await lake.clean({ holder: "h", force: true })).sessions.skipped).toBe(1);
    expect(lake.writes()).toEqual([]);
  });

  test("root picks one of the configured roots, however it is spelled", async () => {
    const lake = await openScratch({ SCRATCH_ROOTS: `${ROOT}one/,${ROOT}two/` });
    lake.expired("one/u/a");
    lake.expired("two/u/a");
    await lake.clean({ root: "s3a://b/tmp/two" });
    expect(lake.sessions()).toEqual(["one/u"]);
  });
});

describe("a root pointed at a warehouse", () => {
  const session = `sales/${uuid(1)}`;
  const template = { "storage.location.template": `${ROOT}${session}/\${dt}/` };

  test.each([
    ["is", { location: ROOT + session }],
    ["holds", { location: `s3a://b/tmp/${session}/orders/` }],
    ["lies under", { location: `${ROOT}sales` }],
    ["is the template of", { properties: template }],
  ])("a session that %s a table's location is kept and reported, whatever the patterns", async (_, table) => {
    const lake = await openScratch({ SCRATCH_MAX_IDLE: "3d", DATABASE_PATTERN: "other", TABLE_TYPES: "none" });
    lake.table(table);
    lake.put([`${session}/f`, `sales2/${uuid(1)}/f`], 365 * DAY);
    const report = await lake.clean();
    expect(lake.keys()).toEqual([`${session}/f`]);
    expect(reasonsIn(report)).toEqual({ [`${ROOT}${session}/`]: like(/The table db.t is located at/) });
    lake.live(session);
    expect((await lake.clean({ holder: "h", force: true })).sessions).toEqual({ inUse: 0, skipped: 1, removed: 0 });
  });

  test.each(["GetDatabases", "GetTables"])(
    "nothing is removed if %s fails, though an earlier run read it",
    async (call) => {
      const lake = await openScratch();
      lake.table();
      lake.expired("u/a");
      await lake.clean();
      lake.expired("u/b");
      lake.sandbox.fail(call, new ServiceError("AccessDeniedException", 400));
      lake.sandbox.resetRequests();
      expect((await lake.clean()).roots).toMatchObject([{ outcome: "failed", reason: like(`glue:${call}`) }]);
      expect(lake.writes().filter(({ input }) => input.Bucket === "b")).toEqual([]);
    },
  );

  test("the catalog is read once, and not at all while every session is in use", async () => {
    const lake = await openScratch();
    for (const at of times(20, String)) lake.live(`u/${at}`);
    expect((await lake.clean()).requests).toEqual({ GetObject: 21, ListObjectsV2: 3 });
    lake.sandbox.advance(HOUR);
    expect((await lake.clean()).requests.GetDatabases).toBe(1);
  });

  test.each(["s3://b/", ROOT, `${ROOT}u/a/state/`])("it is refused if the state is at %s", async (STATE_LOCATION) => {
    const lake = await openScratch({ STATE_LOCATION });
    lake.expired("u/a");
    lake.expired("u/b");
    expect((await lake.clean()).roots).toMatchObject([{ outcome: "refused", reason: like(/STATE_LOCATION/) }]);
    expect(lake.writes()).toEqual([]);
  });
});

describe("the report", () => {
  test("a dry run lists and counts exactly what the real run then removes, and writes nothing", async () => {
    const lake = await openScratch({ SCRATCH_MAX_IDLE: "1d" });
    for (const at of times(12, String)) lake.expired(`u/${at}`);
    lake.put(["u/hive/inuse.lck", "u/hive/f"], 9 * DAY);
    lake.live("u/live");
    const summary = ({ sessions, objects, bytes, roots }) => ({
      ...{ sessions, objects, bytes },
      changes: roots[0].changes.toSorted((a, b) => a.location.localeCompare(b.location)),
    });
    const dry = summary(await lake.clean({ dryRun: true }));
    expect(dry.changes.length).toBe(13);
    expect(lake.writes()).toEqual([]);
    expect(summary(await lake.clean({ verbose: true }))).toEqual(dry);
    expect(lake.log.filter(({ message, dryRun }) => message === "removed" && !dryRun)).toHaveLength(13);
  });

  test.each([true, false])("it warns that the bytes stay if the bucket is versioned: %s", async (versioned) => {
    const lake = await openScratch();
    lake.sandbox.s3.createBucket("b", { versioned });
    lake.expired("u/a");
    expect((await lake.clean()).roots[0].warnings).toEqual(versioned ? [like(/until a lifecycle rule/)] : undefined);
  });

  test("it says so if no root is set", async () => {
    const lake = await openScratch({ SCRATCH_ROOTS: "" });
    expect((await lake.clean()).warnings).toEqual([like(/Set TABLEKEEPER_SCRATCH_ROOTS/)]);
  });
});
