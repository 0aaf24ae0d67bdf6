/**
 * One contract for both scratch libraries. Each runs in a real process on real time, against the real cleaner. The
 * sandbox's clock stands still, so a marker expires only when a test advances that clock.
 */
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, expect, test } from "vitest";
import { ConnectionLost, ServiceError } from "../../infra/sandbox/errors.js";
import { startProducer } from "../session/producer.js";
import { HOUR, openLake, SECOND, times } from "../support/lake.js";
import { PYTHONS, startPython } from "./python.js";
import { install } from "./servers.js";

beforeAll(async () => {
  for (const python of Object.values(PYTHONS)) await install(python);
});

// Each producer opens a session, writes one file, and then answers every line of input with "ok" or with an error.
const inNode = (options) => `
import { once } from "node:events";
import { createInterface } from "node:readline";
const session = await openScratchSession({ s3, ...${JSON.stringify(options)} });
await s3.putObject({ Bucket: session.data.bucket, Key: session.data.prefix + "part-0", Body: "rows" });
const actions = { ...session, wait: () => session.signal.aborted || once(session.signal, "abort") };
console.log(session.location);
for await (const name of createInterface({ input: process.stdin })) {
  console.log(await Promise.resolve().then(actions[name]).then(() => "ok", (error) => error.message));
}`;

const inPython = (options) => `
session = open_scratch_session(s3, **${JSON.stringify(options).replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)})
s3.put_object(Bucket=session.data.bucket, Key=session.data.prefix + "part-0", Body=b"rows")
actions = dict(check=session.check, close=session.close, release=session.release, wait=session.lost.wait)
print(session.location)
for name in sys.stdin:
    try:
        actions[name.strip()]()
        print("ok")
    except ScratchError as error:
        print(error)`;

const LIBRARIES = [
  ["Node", (env, options) => startProducer(env, inNode(options))],
  ...Object.entries(PYTHONS).map(([name, python]) => [
    name,
    (env, options) => startPython(python, env, inPython(options)),
  ]),
];

const root = "s3://b/tmp/";
const isMarkerWrite = ({ operation, input }) => operation === "PutObject" && input.Key.endsWith("/inuse.lck");
const never = () => new Promise(() => {});
const deny = (sandbox, operation) =>
  sandbox.fail(operation, new ServiceError("AccessDenied", 403), { times: Infinity });

async function openScene(start) {
  const lake = await openLake({ SCRATCH_ROOTS: root });
  const store = lake.sandbox.s3;
  async function open(options = {}) {
    const { child, exited, line } = await start(lake.server.env, { root, user: "é +%", holder: "etl-3", ...options });
    const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    const prefix = line.replace("s3://b/", "");
    const marker = `${prefix}inuse.lck`;
    return {
      child,
      exited,
      prefix,
      marker,
      both: [`${prefix}data/part-0`, marker],
      async ask(action) {
        child.stdin.write(`${action}\n`);
        return (await answers.next()).value;
      },
    };
  }
  return {
    open,
    store,
    sandbox: lake.sandbox,
    keys: () => store.keys("b"),
    clean: async () => (await lake.clean()).sessions,
    nextWrite: (marker) => new Promise((resolve) => store.onChange(({ key }) => key === marker && resolve())),
  };
}

/** Most of a test's time is spent waiting, so the libraries run at once, each with a lake of its own. */
function contract(title, check) {
  test(title, { timeout: 90_000 }, async () => {
    const run = async ([name, start]) =>
      check(await openScene(start)).catch((error) => {
        error.message = `${name}: ${error.message}`;
        throw error;
      });
    await Promise.all(LIBRARIES.map(run));
  });
}

contract("alive, a session is kept however old it is", async ({ open, sandbox, store, keys, clean, nextWrite }) => {
  const { ask, prefix, marker, both } = await open({ ttlSeconds: 6 });
  expect(prefix).toMatch(/^tmp\/é \+%\/[\da-f-]{36}\/$/);
  for (let round = 0; round < 2; round++) {
    sandbox.advance(HOUR);
    await nextWrite(marker);
    expect(await clean()).toEqual({ inUse: 1, skipped: 0, removed: 0 });
    expect(keys()).toEqual(both);
  }
  expect(await ask("check")).toBe("ok");
  const fields = { version: 1, holder: "etl-3", state: "held", ttlSeconds: 6, writeId: expect.any(String) };
  expect(JSON.parse(store.text("b", marker))).toEqual(fields);
  const [first, ...renewals] = sandbox.requests.filter(isMarkerWrite).map(({ input }) => input);
  expect(first.IfNoneMatch).toBe("*");
  for (const { IfMatch } of renewals) expect(IfMatch).toMatch(/^"\w+"$/);
});

contract("killed, it is cleared after its TTL and margin, and not before", async ({ open, sandbox, keys, clean }) => {
  const { child, exited, both } = await open();
  child.kill("SIGKILL");
  await exited;
  sandbox.advance(990 * SECOND);
  expect((await clean()).inUse).toBe(1);
  expect(keys()).toEqual(both);
  sandbox.advance(SECOND);
  expect((await clean()).removed).toBe(1);
  expect(keys()).toEqual([]);
});

contract("paused past its lease, it knows at once, and changes nothing", async ({ open, sandbox, keys, clean }) => {
  const { child, ask } = await open({ ttlSeconds: 4 });
  child.kill("SIGSTOP");
  await sleep(4.5 * SECOND);
  sandbox.advance(HOUR);
  expect((await clean()).removed).toBe(1);
  sandbox.resetRequests();
  const answer = ask("check");
  child.kill("SIGCONT");
  expect(await answer).toMatch(/was lost: it could not be renewed in time/);
  expect(await ask("wait")).toEqual("ok");
  expect(await ask("close")).toEqual("ok");
  expect(keys()).toEqual([]);
  expect(sandbox.requests.filter(({ operation }) => /^(?:Put|Delete)/.test(operation))).toEqual([]);
});

contract("a lost reply costs it nothing: on opening, renewing or closing", async (scene) => {
  const { open, sandbox, keys, clean, nextWrite } = scene;
  sandbox.fail("PutObject", new ConnectionLost(), { after: true });
  const { ask, marker, both } = await open({ ttlSeconds: 9 });

  // A renewal lands, its reply never comes, and reading it back fails. The next renewal has to recognise it.
  const allowReads = deny(sandbox, "GetObject");
  let writes = 0;
  sandbox.intercept((request, next) => {
    if (!isMarkerWrite(request)) return next();
    if (++writes === 1) return next().then(never);
    allowReads();
    return next();
  });
  await nextWrite(marker);
  sandbox.advance(HOUR);
  await nextWrite(marker);
  expect(await ask("check")).toEqual("ok");
  expect((await clean()).inUse).toBe(1);
  expect(keys()).toEqual(both);

  sandbox.fail("DeleteObject", new ConnectionLost(), { after: true });
  expect(await ask("close")).toEqual("ok");
  expect(keys()).toEqual([]);
});

contract("cut off, taken over or without its marker, it is told why, and deletes nothing", async (scene) => {
  const { open, sandbox, store, keys } = scene;
  const lose = async (ttlSeconds, cause, why) => {
    const { ask, marker, both } = await open({ ttlSeconds });
    cause(marker);
    expect(await ask("wait")).toEqual("ok");
    expect(await ask("check")).toContain(`was lost: ${why}`);
    expect(await ask("close")).toEqual("ok");
    expect(keys()).toEqual(expect.arrayContaining([both[0]]));
  };
  const cutOff = (marker) => sandbox.intercept(({ input }, next) => (input.Key === marker ? never() : next()));
  await Promise.all([
    lose(9, (marker) => store.put("b", marker, "theirs"), "someone else has taken it"),
    lose(9, (marker) => store.remove("b", marker), "its marker has been deleted"),
    lose(5, cutOff, "it could not be renewed in time"),
  ]);
});

contract("at its maximum age it is lost, and cleared while its process lives", async (scene) => {
  const { open, sandbox, keys, clean } = scene;
  const { ask, both } = await open({ ttlSeconds: 6, maxAgeSeconds: 3 });
  expect(await ask("wait")).toEqual("ok");
  expect(await ask("check")).toContain("its maximum age of 3s");
  expect((await clean()).inUse).toBe(1);
  expect(keys()).toEqual(both);
  sandbox.advance(HOUR);
  expect((await clean()).removed).toBe(1);
  expect(await ask("close")).toEqual("ok");
  expect(keys()).toEqual([]);
});

contract("close deletes its objects and uploads, the marker last", async ({ open, sandbox, store, keys }) => {
  const { ask, prefix, marker } = await open();
  const neighbour = `${prefix.slice(0, -1)}0/f`;
  for (const name of ["", "a\r\nb", "a+b &<", ...times(1000, String)]) store.put("b", prefix + name);
  store.put("b", neighbour);
  for (const key of [`${prefix}big +`, neighbour]) store.startUpload("b", key);
  expect(await ask("close")).toEqual("ok");
  expect(await ask("close")).toEqual("ok");
  expect(keys()).toMatchObject([neighbour]);
  expect(store.uploads("b")).toMatchObject([{ key: neighbour }]);
  const last = { operation: "DeleteObject", input: { Key: marker, IfMatch: expect.any(String) } };
  expect(sandbox.requests.at(-1)).toMatchObject(last);
  expect(await ask("check")).toContain("given up");
});

contract("released, or denied its deletion, it goes on the cleaner's next run", async (scene) => {
  const { open, sandbox, keys, clean } = scene;
  const [released, denied] = await Promise.all([open(), open()]);
  expect(await released.ask("release")).toEqual("ok");
  expect(await released.ask("close")).toEqual("ok");
  const allow = deny(sandbox, "DeleteObjects");
  expect(await denied.ask("close")).toContain("s3:DeleteObject");
  allow();
  expect(keys()).toHaveLength(4);
  expect((await clean()).removed).toBe(2);
  expect(keys()).toEqual([]);
});
