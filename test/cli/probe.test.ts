import { expect, test } from "vitest";
import { runDoctor } from "../../functions/cli/doctor.js";
import { systemClock } from "../../functions/core/clock.js";
import { OutOfTime } from "../../functions/core/errors.js";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { MINUTE, SECOND } from "../support/lake.js";
import { openCommand } from "./command.js";

/** The findings by subject. The probe's one wait moves the sandbox's clock, and takes no time. */
async function probe(lake, host = {}) {
  const after = (ms, action, how) => {
    if (ms !== 2 * SECOND) return systemClock.after(ms, action, how);
    lake.sandbox.advance(ms);
    return systemClock.after(0, action);
  };
  const clock = { ...systemClock, random: () => 0, after };
  const { findings } = await runDoctor(lake.host({ clock, ...host }), {}, { probe: true });
  const probed = findings.filter(({ check }) => check === "probe");
  return Object.fromEntries(probed.map(({ subject, verdict, detail }) => [subject, `${verdict}: ${detail}`]));
}

const troubleIn = (found) => Object.fromEntries(Object.entries(found).filter(([, text]) => /^(warn|fail)/.test(text)));
const leftIn = ({ sandbox }, Bucket = "state") => [
  ...sandbox.s3.keys(Bucket, ""),
  ...(sandbox.call("ListMultipartUploads", { Bucket }).Uploads ?? []),
];

test("a store that behaves as S3 passes, and only the probe's own folder is touched", async () => {
  const lake = await openCommand();
  lake.sandbox.s3.put("state", "tk/probes/another/a");
  const found = await probe(lake);
  expect(troubleIn(found)).toEqual({});
  expect(Object.keys(found).filter((name) => found[name].startsWith("untried"))).toEqual([
    "delete-markers",
    "event-keys",
  ]);
  expect(found["upload-time"]).toContain("when its upload began");
  const keys = lake.writes().flatMap(({ input }) => (input.Delete?.Objects ?? [input]).map(({ Key }) => Key));
  expect(keys.filter((key) => !/^tk\/probes\/[\da-f-]{36}[./]/.test(key))).toEqual([]);
  expect(leftIn(lake)).toEqual(["tk/probes/another/a"]);
});

const changing = (change) => (input, next) => next(change(input));
const answering = (change) => async (_, next) => change(await next());
const refusing = () => {
  throw new ServiceError("NotImplemented", 501);
};
const eachObject = (change) => answering((output) => ({ ...output, Contents: output.Contents?.map(change) }));

test.each([
  ["races", "fail: .*8 of 8 writes", "PutObject", changing((input) => ({ ...input, IfNoneMatch: undefined }))],
  [
    "batch-delete",
    "fail: .*A purge could delete new data",
    "DeleteObjects",
    changing((input) => ({ ...input, Delete: { Objects: input.Delete.Objects.map(({ Key }) => ({ Key })) } })),
  ],
  ["missing-key", "warn: .*NotImplemented", "DeleteObjects", refusing],
  [
    "clock",
    "fail: .*off by 60 s",
    "ListObjectsV2",
    eachObject((it) => ({ ...it, LastModified: new Date(it.LastModified - MINUTE) })),
  ],
  ["uploads", "fail: .*taken for idle", "ListMultipartUploads", answering((output) => ({ ...output, Uploads: [] }))],
  ["consistency", "fail: .*latest write", "ListObjectsV2", eachObject((it) => ({ ...it, ETag: '"stale"' }))],
  [
    "order",
    "fail: .*out of order",
    "ListObjectsV2",
    answering((it) => ({ ...it, Contents: it.Contents?.toReversed() })),
  ],
  ["characters", "warn: .*it lists", "PutObject", changing((it) => ({ ...it, Key: it.Key.replace("+", " ") }))],
  ["paths", "warn: .*e/f", "PutObject", changing((it) => ({ ...it, Key: it.Key.replace("//", "/") }))],
  ["delimiter", "warn: .*more requests", "ListObjectsV2", refusing],
])("a store that differs in %s is told what follows", async (name, finding, operation, differ) => {
  const lake = await openCommand();
  lake.sandbox.intercept((request, next) => {
    const isTried = request.operation === operation && JSON.stringify(request.input).includes(`/${name}/`);
    return isTried ? differ(request.input, next) : next();
  });
  expect(troubleIn(await probe(lake))).toEqual({ [name]: expect.stringMatching(`^${finding}`) });
  expect(leftIn(lake)).toEqual([]);
});

test.each([
  [false, /is not listed/, /gets NoSuchKey/],
  [true, /is still listed/, /fails the whole request with 404/],
])("it says which way a store goes where AWS does not say (the other way: %s)", async (other, markers, missing) => {
  const lake = await openCommand({ STATE_LOCATION: "s3://versioned/tk/" });
  lake.sandbox.s3.createBucket("versioned", { versioned: true });
  Object.assign(lake.sandbox.s3, { listsMarkedFolders: other, missingKeyFailsBatch: other });
  expect(await probe(lake)).toMatchObject({
    "delete-markers": expect.stringMatching(markers),
    "missing-key": expect.stringMatching(missing),
    "clean-up": expect.stringMatching(/^ok: .*old versions/),
  });
  expect(leftIn(lake, "versioned")).toEqual([]);
});

test("a missing right is named as one, and so is the folder that could not be cleared", async () => {
  const lake = await openCommand();
  lake.deny("DeleteObject");
  const found = await probe(lake);
  expect(found.consistency).toMatch(/^fail: s3:DeleteObject on .* Grant that action/);
  expect(found["clean-up"]).toMatch(/^fail: Something may be left in s3:\/\/state\/tk\/probes\/[\da-f-]+\//);
});

test("an interrupted probe still cleans up", async () => {
  const lake = await openCommand();
  const interrupt = new AbortController();
  lake.sandbox.intercept(({ operation }, next) => {
    if (operation === "UploadPart") interrupt.abort();
    return next();
  });
  await expect(probe(lake, { interrupt: interrupt.signal })).rejects.toThrow(OutOfTime);
  expect(leftIn(lake)).toEqual([]);
});

test("--probe needs a state location, and cannot be a dry run", async () => {
  const lake = await openCommand();
  const without = await lake.tk("doctor --probe", { settings: { STATE_LOCATION: "" } });
  expect(without).toMatchObject({ code: 2, err: expect.stringContaining("--state") });
  expect(await lake.tk("doctor --probe --dry-run")).toMatchObject({
    code: 2,
    err: expect.stringContaining("--dry-run"),
  });
  expect(lake.writes()).toEqual([]);
});
