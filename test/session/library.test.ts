import { hostname, userInfo } from "node:os";
import { expect, onTestFinished, test, vi } from "vitest";
import { openScratchSession } from "../../functions/session/index.js";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { connect } from "../sandbox/clients.js";
import { MINUTE, openLake, times } from "../support/lake.js";
import { startProducer } from "./producer.js";

const root = "s3://b/tmp/";

async function openProducer() {
  const lake = await openLake({ SCRATCH_ROOTS: root });
  const { s3 } = connect(lake.server.env);
  const store = lake.sandbox.s3;
  return {
    ...lake,
    s3,
    store,
    open: (options = {}) => openScratchSession({ s3, root, ...options }),
    markerOf: (session) => JSON.parse(store.text("b", `${session.prefix}inuse.lck`)),
  };
}

test("a session is a new UUID under the root and the user, held by this host for fifteen minutes", async () => {
  const { open, markerOf, store, clean } = await openProducer();
  const [session, other] = [await open(), await open({ root: " s3a://b/tmp", user: "é +%", holder: "etl-3" })];
  expect(session.prefix).toMatch(new RegExp(`^tmp/${userInfo().username}/[0-9a-f-]{36}/$`));
  expect(session).toMatchObject({ bucket: "b", location: `s3://b/${session.prefix}` });
  expect(session.data).toEqual({ bucket: "b", location: `${session.location}data/`, prefix: `${session.prefix}data/` });
  expect(markerOf(session)).toMatchObject({ version: 1, holder: hostname(), state: "held", ttlSeconds: 900 });
  expect(other.location).toContain(`${root}é +%/`);
  expect(markerOf(other).holder).toEqual("etl-3");
  expect((await clean()).sessions).toEqual({ inUse: 2, skipped: 0, removed: 0 });
  await Promise.all([session.close(), other.close()]);
  expect(store.keys("b")).toEqual([]);
});

test.each([
  ["s3://b", "u/"],
  ["s3://b/.tmp/a..//", ".tmp/a../u/"],
])("the root %s is plain enough, and holds its sessions under %s", async (root, folder) => {
  const session = await (await openProducer()).open({ root, user: "u" });
  expect(session.prefix.slice(0, -37)).toBe(folder);
  await session.close();
});

test("close deletes the session's objects and uploads, marker last, and leaves the client and the neighbours", async () => {
  const { open, store, s3 } = await openProducer();
  const session = await open();
  const neighbours = [`${session.prefix.slice(0, -1)}0/f`, "tmp/notes.txt"];
  for (const name of ["", "a\r\nb", "z/f", ...times(1000, String)]) store.put("b", session.prefix + name);
  for (const key of neighbours) store.put("b", key);
  store.startUpload("b", `${session.prefix}big`);
  store.startUpload("b", neighbours[0]);
  const deleted = [];
  store.onChange(({ key }) => deleted.push(key));
  await Promise.all([session.close(), session.close()]);
  expect(deleted.length).toBe(1004);
  expect(deleted.at(-1)).toEqual(`${session.prefix}inuse.lck`);
  expect(store.uploads("b")).toMatchObject([{ key: neighbours[0] }]);
  expect((await s3.listObjectsV2({ Bucket: "b" })).Contents.map(({ Key }) => Key).sort()).toEqual(neighbours.sort());
  expect(session.signal.aborted).toBe(false);
  expect(session.check).toThrow(/has been given up/);
});

test("release deletes nothing, even if close follows, and lets the cleaner in at once", async () => {
  const { open, store, markerOf, clean } = await openProducer();
  const session = await open();
  store.put("b", `${session.prefix}f`);
  await session.release();
  await session.close();
  expect(markerOf(session).state).toEqual("released");
  expect(store.keys("b").length).toBe(2);
  await clean();
  expect(store.keys("b")).toEqual([]);
});

test("a close that is denied says what to grant, and leaves the session to the cleaner", async () => {
  const { open, store, sandbox, clean } = await openProducer();
  const session = await open();
  store.put("b", `${session.prefix}f`);
  sandbox.fail("DeleteObjects", new ServiceError("AccessDenied", 403));
  await expect(session.close()).rejects.toThrow(/s3:DeleteObject on s3:\/\/b\/tmp\/.* was denied .* Grant that action/);
  expect((await clean()).sessions.removed).toBe(1);
  expect(store.keys("b")).toEqual([]);
});

test("the lease is renewed in the background, and the signal fires once a renewal finds it taken", async () => {
  const { open, store, markerOf } = await openProducer();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const [kept, taken] = [await open(), await open()];
  const { writeId } = markerOf(kept);
  store.put("b", `${taken.prefix}inuse.lck`, "theirs");
  store.put("b", `${taken.prefix}f`);
  const renewed = new Promise((resolve) => store.onChange(resolve));
  const lost = new Promise((resolve) => taken.signal.addEventListener("abort", resolve));
  vi.advanceTimersByTime(5 * MINUTE);
  await Promise.all([renewed, lost]);
  expect(markerOf(kept).writeId).not.toBe(writeId);
  expect(taken.check).toThrow(/was lost: someone else has taken it/);
  await Promise.all([kept.close(), taken.close()]);
  expect(store.keys("b")).toEqual([`${taken.prefix}f`, `${taken.prefix}inuse.lck`]);
});

test("an open session does not keep its process alive", async () => {
  const { server, markerOf } = await openProducer();
  const script = `console.log((await openScratchSession({ s3, root: "${root}" })).prefix);`;
  const { exited, line } = await startProducer(server.env, script);
  expect(await exited).toEqual([0, null]);
  expect(markerOf({ prefix: line }).state).toEqual("held");
});

test("bad options are refused before any request, with the remedy", async () => {
  const { open, sandbox } = await openProducer();
  for (const [options, message] of [
    [{ s3: undefined }, /Pass your client and a root/],
    [{ root: undefined }, /Pass your client and a root/],
    [{ root: "/tmp/hive" }, /Write it as s3:\/\/bucket\/prefix\//],
    ...["/tmp", "a//tmp/", "./tmp", "tmp/.."].map((path) => [{ root: `s3://b/${path}` }, /doubled slash, or \. or/]),
    [{ ttlSecond: 5 }, /Did you mean ttlSeconds/],
    [{ holder: " " }, /1 to 256 characters/],
    ...[0, 1.5, "60", 1e9, Number.NaN].map((ttlSeconds) => [{ ttlSeconds }, /whole number of seconds/]),
    ...[0, -1, 1.5, "60", null, Number.NaN].map((maxAgeSeconds) => [{ maxAgeSeconds }, /maximum age must be a whole/]),
    ...["", "..", "a/b", "a\n", "\ud800", 7].map((user) => [{ user }, /must be one folder name/]),
  ]) {
    await expect(open(options)).rejects.toThrow(message);
  }
  await expect(openScratchSession()).rejects.toThrow(/Pass your client and a root/);
  expect(sandbox.requests).toEqual([]);
  await expect(open({ root: "s3://missing/tmp/" })).rejects.toThrow(/s3:PutObject on s3:\/\/missing\/.*NoSuchBucket/);
});
