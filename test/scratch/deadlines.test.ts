import { expect, test } from "vitest";
import { ConnectionLost } from "../../infra/sandbox/errors.js";
import { DAY, HOUR, pad, times } from "../support/lake.js";
import { like, openScratch, ROOT, reasonsIn, sumOf, uuid } from "./scratch-lake.js";

const outcomesOf = (reports) => new Set(reports.flatMap(({ totals }) => Object.keys(totals)));
const fill = (lake, session, count, age = 9 * DAY) =>
  lake.put(
    times(count, (at) => `${session}/${pad(at, 5)}`),
    age,
  );

test("a large session goes in batches of 1,000, with never more than one page in hand", async () => {
  const lake = await openScratch();
  lake.expired("u/a");
  fill(lake, "u/a", 5500);
  const batches = [];
  let [inHand, mostInHand] = [0, 0];
  lake.sandbox.intercept(async ({ operation }, next) => {
    const output = await next();
    if (operation === "DeleteObjects") batches.push(output.Deleted.length);
    inHand += (output.Contents?.length ?? 0) - (output.Deleted?.length ?? 0);
    mostInHand = Math.max(mostInHand, inHand);
    return output;
  });
  const report = await lake.clean();
  expect(batches).toEqual([1000, 1000, 1000, 1000, 1000, 501]);
  expect(mostInHand).toBe(1000);
  expect(report.objects).toBe(5501);
  expect(report.requests.ListObjectsV2).toBe(12);
  expect(lake.keys()).toEqual([]);
});

test.each([40, 120])("a root too large for invocations of %i requests converges", async (requests) => {
  const lake = await openScratch({ SCRATCH_MAX_IDLE: "1d" });
  lake.shortPages(7);
  const paths = times(150, (at) => `${["u", "u-1", "é", "😀", "\uffe0"][at % 5]}/${uuid(at)}`);
  for (const path of paths.filter((_, at) => at % 3 > 0)) lake.live(path);
  const live = lake.keys();
  for (const path of paths.filter((_, at) => at % 6 === 0)) lake.expired(path);
  for (const path of paths.filter((_, at) => at % 6 === 3)) lake.upload(`${path}/big`, 9 * DAY);
  const reports = await lake.untilComplete(requests);
  expect(lake.keys()).toEqual(live);
  expect(lake.sandbox.s3.uploads("b")).toEqual([]);
  expect(lake.sandbox.s3.keys("state", "tk/cursors/")).toEqual([]);
  expect(outcomesOf(reports)).toEqual(new Set(["queued", "done"]));
  expect(sumOf(reports, "objects")).toBe(25);
});

test("a session too large for one invocation is released each time, and holds up no other root", async () => {
  const lake = await openScratch({ SCRATCH_ROOTS: `${ROOT}a/,${ROOT}b/`, TABLE_CONCURRENCY: "1" });
  lake.sandbox.s3.createBucket("b", { versioned: true });
  lake.shortPages(3);
  lake.expired("a/u/large");
  fill(lake, "a/u/large", 300);
  lake.expired("b/u/small");
  const first = await lake.clean({}, { requests: 60 });
  expect(first).toMatchObject({ complete: false, totals: { queued: 2 }, sessions: { removed: 0 } });
  expect(lake.marker("a/u/large").state).toEqual("released");
  expect(first.roots[0].warnings).toEqual([like(/versioned/)]);
  const second = await lake.clean({}, { requests: 60 });
  expect(lake.sessions()).toEqual(["a/u"]);
  const reports = [first, second, ...(await lake.untilComplete(60))];
  expect(lake.keys()).toEqual([]);
  expect(sumOf(reports, "objects")).toBe(302);
  expect(sumOf(reports, "removed")).toBe(2);
});

test.each([
  ["goes", 9 * DAY, 0],
  ["stays whole if its last object is new", 0, 401],
])("an unmarked session too large even to look at in one invocation %s", async (_, age, left) => {
  const lake = await openScratch({ SCRATCH_MAX_IDLE: "1d" });
  lake.shortPages(3);
  fill(lake, `u/${uuid(1)}`, 400);
  lake.put(`u/${uuid(1)}/z`, age);
  const reports = await lake.untilComplete(60);
  expect(lake.keys().length).toEqual(left);
  expect(outcomesOf(reports)).toEqual(new Set(["queued", "done"]));
});

test("a look that began under a shorter idle time is not trusted", async () => {
  const lake = await openScratch({ SCRATCH_MAX_IDLE: "1h" });
  lake.shortPages(3);
  fill(lake, `u/${uuid(1)}`, 200);
  lake.put(`u/${uuid(1)}/00050`, 2 * HOUR);
  expect((await lake.clean({}, { requests: 60 })).complete).toBe(false);
  await lake.clean({}, { settings: { SCRATCH_MAX_IDLE: "3h" } });
  expect(lake.keys()).toHaveLength(200);
});

test.each(["", "u/"])(
  "loose files in %j that outlast an invocation do not hide the sessions after them",
  async (at) => {
    const lake = await openScratch();
    lake.shortPages(2);
    lake.put(times(200, (file) => `${at}${file}.log`));
    lake.expired("u/z");
    await lake.untilComplete(40);
    expect(lake.keys()).toHaveLength(200);
  },
);

test("a large session in which every deletion is denied reports the denial, and the sessions after it go", async () => {
  const lake = await openScratch();
  lake.shortPages(2);
  lake.expired("u/a");
  fill(lake, "u/a", 200);
  lake.protect("u/a/");
  for (const at of times(20, String)) lake.expired(`v/${at}`);
  // This clock counts requests one after another. The closing tenth of it must fit eight releases and the cursor.
  const reports = await lake.untilComplete(120);
  expect(lake.sessions()).toEqual(["u/a"]);
  expect(Object.assign({}, ...reports.map(reasonsIn))).toEqual({ [`${ROOT}u/a/`]: like(/was denied/) });
});

test("a claim that could not be released in time is left alone until it expires, and is then finished", async () => {
  const lake = await openScratch();
  lake.shortPages(2);
  lake.expired("u/a");
  fill(lake, "u/a", 200);
  lake.sandbox.fail("PutObject", new ConnectionLost(), { times: 99, when: ({ Body }) => /released/.test(Body) });
  expect((await lake.clean({}, { requests: 60 })).complete).toBe(false);
  expect(reasonsIn(await lake.clean({ verbose: true }))).toEqual({ [`${ROOT}u/a/`]: like(/Another cleaner/) });
  lake.sandbox.advance(2 * DAY);
  expect((await lake.clean()).sessions.removed).toBe(1);
  expect(lake.keys()).toEqual([]);
});

test("a session that two invocations get nowhere with is reported and passed over", async () => {
  const lake = await openScratch();
  lake.expired("u/a");
  lake.expired("v/b");
  // Each look at this marker takes up the rest of the invocation.
  lake.sandbox.intercept(({ input }, next) => {
    if (input.Key === "tmp/u/a/inuse.lck" && !input.Body)
      lake.sandbox.counts.Slow = (lake.sandbox.counts.Slow ?? 0) + 175;
    return next();
  });
  const reports = await lake.untilComplete(200);
  expect(reports.map(({ roots }) => roots[0].reason)).toContainEqual(
    like(/made no progress with s3:\/\/b\/tmp\/u\/a\//),
  );
  expect(lake.sessions()).toEqual(["u/a"]);
});

test.each([{ root: ROOT }, { verbose: true }, { holder: "h" }])(
  "%j covers the whole root while the timer is half-way through it",
  async (payload) => {
    const lake = await openScratch();
    for (const at of times(100, pad)) lake.live(`u/${at}`);
    expect((await lake.clean({}, { requests: 60 })).complete).toBe(false);
    lake.expired("u/00");
    expect((await lake.clean(payload)).sessions).toEqual({ inUse: 99, skipped: 0, removed: 1 });
  },
);

test("with a queue the timer only queues, and workers go on until the root is done or has left the settings", async () => {
  const lake = await openScratch({ SCRATCH_ROOTS: `${ROOT}a/,${ROOT}b/` });
  const queue = lake.sandbox.call("CreateQueue", { QueueName: "scratch" }).QueueUrl;
  lake.settings.QUEUE_URL = queue;
  for (const at of times(30, String)) lake.expired(`a/u/${at}`);
  lake.expired("b/u/s");
  expect((await lake.clean()).totals).toEqual({ queued: 2 });
  expect(lake.keys().length).toBe(62);
  lake.settings.SCRATCH_ROOTS = `${ROOT}a/`;
  const reports = [];
  while (reports.length < 50) {
    const { Messages = [] } = lake.sandbox.call("ReceiveMessage", { QueueUrl: queue, MaxNumberOfMessages: 10 });
    if (Messages.length === 0) break;
    const Records = Messages.map(({ MessageId, Body }) => ({
      eventSource: "aws:sqs",
      messageId: MessageId,
      body: Body,
    }));
    reports.push(await lake.clean({ Records }, { requests: 120 }));
  }
  expect(lake.sessions()).toEqual(["b/u"]);
  expect(outcomesOf(reports)).toEqual(new Set(["refused", "queued", "done"]));
});
