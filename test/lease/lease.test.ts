import { createClock } from "@sinonjs/fake-timers";
import { describe, expect, test } from "vitest";
import { Aws } from "../../functions/aws/aws.js";
import { putObject } from "../../functions/aws/objects.js";
import { Lease } from "../../functions/lease/lease.js";
import { readMarker } from "../../functions/lease/marker.js";
import { ConnectionLost, ServiceError } from "../../infra/sandbox/errors.js";
import { Sandbox } from "../../infra/sandbox/sandbox.js";
import { MINUTE, NOW, SECOND } from "../support/lake.js";
import { seededRandom } from "../support/random.js";
import { race } from "./contenders.js";

const address = { bucket: "b", key: "inuse.lck" };
const never = () => new Promise(() => {});

/** S3 and any number of hosts on one virtual clock. Each host's link to S3 can be changed, and its process paused. */
function world({ start = NOW, random = () => 0.5 } = {}) {
  const timers = createClock(start);
  const sandbox = new Sandbox({ now: () => timers.now });
  sandbox.s3.createBucket("b");
  let ids = 0;
  function host() {
    const self = { link: (send) => send(), paused: false, aws: undefined, take: undefined };
    const clock = {
      monotonic: () => timers.now - start,
      after(ms, action) {
        const timer = timers.setTimeout(() => self.paused || action(), Math.max(0, ms));
        return () => timers.clearTimeout(timer);
      },
      random,
      uuid: () => `write-${++ids}`,
    };
    const send = async (operation, input) => self.link(() => sandbox.send(operation, input), operation);
    self.aws = new Aws({ send, clock });
    self.take = async (holder = "a", ttlSeconds = 60) => {
      const seen = await readMarker(self.aws, address);
      return seen.kind === "live"
        ? undefined
        : Lease.take(self.aws, address, seen.etag, { holder, state: "held", ttlSeconds });
    };
    return self;
  }
  /** Lets time pass until a promise settles. */
  async function finish(promise) {
    let settled = false;
    void Promise.allSettled([promise]).then(() => (settled = true));
    await timers.tickAsync(0);
    while (!settled) await timers.nextAsync();
    return promise;
  }
  const wait = (ms) => new Promise((resolve) => timers.setTimeout(resolve, ms));
  const marker = () => JSON.parse(sandbox.s3.text("b", address.key));
  return { sandbox, timers, host, finish, wait, marker, pass: (ms) => timers.tickAsync(ms) };
}

test("a lease is acquired, renewed every third of its TTL and released, by conditional writes alone", async () => {
  const { sandbox, host, pass, marker, timers } = world();
  const lease = await host().take("etl-3", 900);
  expect(marker()).toEqual({ version: 1, holder: "etl-3", state: "held", ttlSeconds: 900, writeId: "write-1" });
  await pass(15 * MINUTE);
  expect(await host().take("b")).toBeUndefined();
  expect(await lease.release()).toBe(true);
  expect(marker()).toMatchObject({ state: "released", writeId: "write-5" });
  const puts = sandbox.requests.filter(({ operation }) => operation === "PutObject");
  expect(puts.map(({ input }) => input.IfNoneMatch ?? typeof input.IfMatch)).toEqual(["*", ...Array(4).fill("string")]);
  expect(lease.signal.aborted).toBe(false);
  expect(timers.countTimers()).toBe(0);
  expect(await host().take("b")).toBeDefined();
});

test.each([10, 150])("a lease with a maximum age of %i seconds is lost then, and left to expire", async (seconds) => {
  const { sandbox, host, pass, marker, timers } = world();
  const lease = await Lease.take(
    host().aws,
    address,
    undefined,
    { holder: "a", state: "held", ttlSeconds: 60 },
    seconds,
  );
  await pass(seconds * SECOND - 1);
  expect(lease.signal.aborted).toBe(false);
  sandbox.resetRequests();
  await pass(1);
  expect(lease.signal.reason.message).toContain(`reached its maximum age of ${seconds}s`);
  expect(await lease.release()).toBe(false);
  expect(sandbox.requests).toEqual([]);
  expect(timers.countTimers()).toBe(0);
  expect(Object.keys(marker())).toEqual(["version", "holder", "state", "ttlSeconds", "writeId"]);
  expect(await host().take("b")).toBeUndefined();
  await pass(67 * SECOND);
  expect(await host().take("b")).toBeDefined();
});

test("a holder that was paused past its maximum age learns of it from check", async () => {
  const { host, pass } = world();
  const holder = host();
  const lease = await Lease.take(holder.aws, address, undefined, { holder: "a", state: "held", ttlSeconds: 60 }, 10);
  holder.paused = true;
  await pass(10 * SECOND);
  expect(() => lease.check()).toThrow(/maximum age/);
});

test("nothing can be written under a lease that was given up, and giving it up again writes nothing", async () => {
  const { sandbox, host } = world();
  const lease = await host().take();
  await lease.release();
  sandbox.resetRequests();
  await expect(putObject(lease.aws, { bucket: "b", key: "f" }, "x")).rejects.toThrow(/has been given up/);
  expect(await lease.release()).toBe(false);
  expect(await lease.remove()).toBe(false);
  expect(sandbox.requests).toEqual([]);
});

test.each([
  [5, 7],
  [60, 66],
  [900, 990],
])("a dead holder's lease of %i s is taken over only after %i s", async (ttl, free) => {
  const { host, pass, marker } = world();
  const dead = host();
  await dead.take("a", ttl);
  dead.paused = true;
  await pass(free * SECOND);
  expect(await host().take("b")).toBeUndefined();
  await pass(SECOND);
  expect(await host().take("b")).toBeDefined();
  expect(marker().holder).toBe("b");
});

describe.each([
  ["refused", () => Promise.reject(new ServiceError("AccessDenied", 403)), /AccessDenied/],
  ["unanswered", never, /TimeoutError/],
  ["applied but unanswered", (send) => send().then(never), /TimeoutError/],
])("when every renewal is %s", (_, link, cause) => {
  test.each([0, 999])("the signal fires before a rival can take the lease, from %i ms into a second", async (ms) => {
    const { host, pass } = world({ start: NOW + ms });
    const [holder, rival] = [host(), host()];
    const lease = await holder.take("a", 12);
    holder.link = link;
    let warned = 0;
    while (!(await rival.take("b"))) {
      if (lease.signal.aborted) warned += 250;
      await pass(250);
    }
    expect(warned).toBeGreaterThanOrEqual(SECOND);
    expect(lease.signal.reason).toMatchObject({ name: "LeaseLost", message: expect.stringMatching(cause) });
  });
});

test("the holder counts from before it sent its request, however late the reply", async () => {
  const { host, pass, wait, finish } = world();
  const holder = host();
  holder.link = (send, operation) => (operation === "PutObject" ? send().finally(() => wait(9 * SECOND)) : send());
  const lease = await finish(holder.take("a", 60));
  holder.link = never;
  await pass(51 * SECOND - 1);
  expect(lease.signal.aborted).toBe(false);
  await pass(1);
  expect(lease.signal.aborted).toBe(true);
});

test("a holder that wakes after its lease ran out writes nothing, though no timer has told it", async () => {
  const { sandbox, host, pass } = world();
  const holder = host();
  const lease = await holder.take();
  holder.paused = true;
  await pass(MINUTE);
  expect(lease.signal.aborted).toBe(false);
  sandbox.resetRequests();
  await expect(putObject(lease.aws, { bucket: "b", key: "f" }, "x")).rejects.toThrow(/was lost/);
  expect(lease.signal.aborted).toBe(true);
  expect(await lease.release()).toBe(false);
  expect(sandbox.requests).toEqual([]);
});

test("an outage shorter than the TTL loses nothing", async () => {
  const { host, pass } = world();
  const holder = host();
  const lease = await holder.take();
  holder.link = () => Promise.reject(new ServiceError("SlowDown", 503));
  await pass(55 * SECOND);
  holder.link = (send) => send();
  await pass(5 * MINUTE);
  expect(lease.signal.aborted).toBe(false);
  expect(await lease.release()).toBe(true);
});

test.each([
  ["overwritten", (s3) => s3.put("b", address.key, "theirs"), "theirs"],
  ["deleted", (s3) => s3.remove("b", address.key), undefined],
])("the next renewal finds a marker that was %s, and leaves it so", async (_, change, left) => {
  const { sandbox, host, pass } = world();
  const lease = await host().take();
  change(sandbox.s3);
  await pass(20 * SECOND);
  expect(lease.signal.reason.message).toMatch(/s3:\/\/b\/inuse.lck was lost/);
  expect(await lease.release()).toBe(false);
  expect(sandbox.s3.text("b", address.key)).toEqual(left);
});

describe.each([
  ["a cut connection", new ConnectionLost()],
  ["a 500", new ServiceError("InternalError", 500)],
  ["a 409", new ServiceError("ConditionalRequestConflict", 409)],
  ["a 412 against a resent copy", new ServiceError("PreconditionFailed", 412)],
])("a write that was applied but ends in %s", (_, error) => {
  test("counts, whether it acquires, renews or releases", async () => {
    const { sandbox, host, pass, finish, marker } = world();
    const loseReply = () => sandbox.fail("PutObject", error, { after: true });
    loseReply();
    const lease = await finish(host().take());
    loseReply();
    await pass(5 * MINUTE);
    expect(lease.signal.aborted).toBe(false);
    loseReply();
    expect(await finish(lease.release())).toBe(true);
    expect(marker().state).toEqual("released");
  });
});

test("a lost reply does not make a rival's marker ours, even under the same name", async () => {
  const { sandbox, host, finish } = world();
  await host().take("a");
  sandbox.fail("PutObject", new ConnectionLost(), { after: true });
  const claim = { holder: "a", state: "held", ttlSeconds: 60 };
  expect(await finish(Lease.take(host().aws, address, undefined, claim))).toBeUndefined();
});

test.each([
  ["renewal", (lease, pass) => pass(5 * MINUTE).then(() => !lease.signal.aborted), ["inuse.lck"]],
  ["release", (lease) => lease.release(), ["inuse.lck"]],
  ["removal", (lease) => lease.remove(), []],
])("a renewal that could not even be read back is settled by the next %s", async (_, step, left) => {
  const { sandbox, host, pass } = world();
  const lease = await host().take();
  sandbox.fail("PutObject", new ConnectionLost(), { after: true });
  sandbox.fail("GetObject", new ConnectionLost());
  await pass(20 * SECOND);
  expect(await step(lease, pass)).toBe(true);
  expect(sandbox.s3.keys("b")).toEqual(left);
});

test("a release waits for the renewal in flight, which would otherwise undo it", async () => {
  const { host, pass, wait, finish, marker, timers } = world();
  const holder = host();
  const lease = await holder.take();
  holder.link = (send) => wait(5 * SECOND).then(send);
  await pass(21 * SECOND);
  holder.link = (send) => send();
  expect(await finish(lease.release())).toBe(true);
  expect(timers.now - NOW).toEqual(25 * SECOND);
  expect(marker().state).toEqual("released");
  expect(timers.countTimers()).toBe(0);
});

test("a marker that cannot be deleted is released, and one that is no longer ours is left", async () => {
  const { sandbox, host, marker } = world();
  sandbox.fail("DeleteObject", new ServiceError("AccessDenied", 403));
  await expect((await host().take()).remove()).rejects.toThrow(/s3:DeleteObject on s3:\/\/b\/inuse.lck was denied/);
  expect(marker().state).toBe("released");
  const lease = await host().take();
  sandbox.s3.put("b", address.key, "theirs");
  await lease.remove();
  expect(sandbox.s3.text("b", address.key)).toBe("theirs");
});

test.each([
  ['{"version":1,"holder":"h","state":"held","ttlSeconds":60,"writeId":"w","pid":7}', "live"],
  ['\ufeff{"version":1,"holder":"h","state":"reaping","ttlSeconds":60,"writeId":"w"}\r\n', "live"],
  ['{"version":1,"holder":"h","state":"released","ttlSeconds":60,"writeId":"w"}', "free"],
  ['{"version":2,"state":"released"}', "newer"],
  ['{"version":1,"holder":"h","state":"held","ttlSeconds":0,"writeId":"w"}', "unreadable"],
  ['{"version":1,"holder":"h","state":"done","ttlSeconds":60,"writeId":"w"}', "unreadable"],
  ["null", "unreadable"],
  ["", "unreadable"],
])("the marker %j is %s", async (body, kind) => {
  const { sandbox, host } = world();
  sandbox.s3.put("b", address.key, body);
  expect((await readMarker(host().aws, address)).kind).toBe(kind);
});

test("twenty contenders yield one holder, round after round, through conflicts, lost replies and deaths", async () => {
  const random = seededRandom(3);
  const { sandbox, host, pass, wait, finish } = world({ random });
  sandbox.intercept(async ({ operation }, next) => {
    await wait(random() * 50);
    const fate = operation === "PutObject" ? random() : 1;
    if (fate < 0.1) throw new ServiceError("ConditionalRequestConflict", 409);
    if (fate >= 0.3) return next();
    await Promise.allSettled([next()]);
    throw new ConnectionLost();
  });
  for (let round = 0; round < 30; round++) {
    const contenders = host();
    const lease = await finish(race(contenders.aws, address, 60));
    if (round % 3 === 2) {
      contenders.paused = true;
      await pass(68 * SECOND);
    } else expect(await finish(round % 3 ? lease.remove() : lease.release())).toBe(true);
  }
});
