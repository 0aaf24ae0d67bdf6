import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { cleanScratch } from "../../functions/runtime/clean-scratch.js";
import { discoverPartitions } from "../../functions/runtime/discover-partitions.js";
import { expirePartitions } from "../../functions/runtime/expire-partitions.js";
import { withTimerDuties } from "../../functions/runtime/timer.js";
import { DAY, HOUR } from "../support/lake.js";
import { serveLambdaApi } from "../support/lambda-api.js";
import { NEW, openCommand } from "./command.js";

const DEPLOYED = { PURGE_LOCATIONS: "s3://b/t/", PURGE_DELAY: "2d" };
const KEY = "tk/settings/expire-partitions.json";
const JOBS = {
  "clean-scratch": cleanScratch,
  "discover-partitions": discoverPartitions,
  "expire-partitions": expirePartitions,
};
const saying = (text) => expect.stringContaining(text);

/** The shell has only the state location. `lake.timer` is a run of the deployment's, with its own settings. */
async function open() {
  const lake = await openCommand();
  const timer = (name = "expire-partitions", settings = DEPLOYED, event = {}) =>
    withTimerDuties(name, JOBS[name])(event, lake.host({ settings }));
  return Object.assign(lake, { timer, t: lake.retained() });
}

describe("a timer run", () => {
  test("writes its settings only when they change, and counts the requests", async () => {
    const lake = await open();
    const writes = () => lake.writes().filter(({ input }) => input.Key === KEY).length;
    await lake.timer(undefined, undefined, { table: "db.t", dryRun: true });
    await lake.timer(undefined, { DRY_RUN: "true" });
    await lake.tk("expire --yes");
    expect(writes()).toBe(0);
    await lake.timer();
    expect(writes()).toBe(1);
    lake.sandbox.resetRequests();
    const { requests } = await lake.timer();
    expect(writes()).toBe(0);
    expect(requests).toEqual(lake.sandbox.counts);
    await lake.timer(undefined, { ...DEPLOYED, PURGE_DELAY: "3d" });
    expect(writes()).toBe(1);
  });

  test("does its work, with a warning, if it may not write them", async () => {
    const lake = await open();
    lake.deny("PutObject", ({ Key }) => Key === KEY);
    expect(await lake.timer()).toMatchObject({
      expired: 1,
      warnings: [saying("Could not save this function's settings")],
    });
  });

  test("says for how long deletions have been paused", async () => {
    const lake = await open();
    expect((await lake.timer()).pausedSeconds).toBeUndefined();
    await lake.hold({ all: true, reason: "incident" });
    lake.sandbox.advance(3 * HOUR);
    expect(await lake.timer()).toMatchObject({
      pausedSeconds: 3 * 3600,
      warnings: [expect.stringMatching(/for 3h\..*"incident".*resume/)],
    });
  });
});

describe("a command", () => {
  test("purges what the deployment scheduled, and says whose settings it has", async () => {
    const lake = await open();
    await lake.timer();
    lake.sandbox.advance(2 * DAY);
    const { code, err } = await lake.tk("expire --yes");
    expect(code).toBe(0);
    expect(err).toEqual("Using the deployment's settings, from s3://state/tk/settings/.\n");
    expect(lake.t.keys()).toEqual([`dt=${NEW}/f`]);
  });

  test("opens the settings of version 1", async () => {
    const lake = await open();
    lake.sandbox.s3.put("state", KEY, readFileSync(new URL("../fixtures/settings-v1.json", import.meta.url), "utf8"));
    expect((await lake.tk("expire --dry-run")).out).toContain("data is deleted from 2026-12-03T12:00:00Z");
  });

  test("lets the shell win, and warns only where that changes the meaning", async () => {
    const lake = await open();
    await lake.timer(undefined, { ...DEPLOYED, TABLE_PATTERN: "other" });
    const settings = { TABLE_PATTERN: "t", PURGE_DELAY: "48h", LEASE_TTL: "60s", TABLE_CONCURRENCY: "2" };
    const { out, err } = await lake.tk("expire --dry-run", { settings });
    expect(out).toContain("data is deleted from 2026-12-03T12:00:00Z");
    expect(err.split("\n").slice(1, -1)).toEqual([
      saying('TABLEKEEPER_TABLE_PATTERN is "t" in this shell and "other" in the deployment'),
      saying('TABLEKEEPER_TABLE_CONCURRENCY is "2" in this shell and the default in'),
    ]);
  });

  test("that deletes takes no other function's settings, and says when its own are missing", async () => {
    const lake = await open();
    await lake.timer("discover-partitions");
    const { out, err } = await lake.tk("expire --dry-run");
    expect(out).toEqual(expect.not.stringContaining("data goes"));
    expect(err).toEqual(saying("No timer run of expire-partitions"));
    expect((await lake.tk("status")).err).toContain("Using the deployment's settings");
  });

  test.each([
    ["damaged", "{", "cannot be read"],
    ["from a newer release", '{"version":1,"settings":{"KEEP_ALL":"true"}}', "Upgrade"],
  ])("does not expire on settings that are %s, but still pauses", async (_, body, cause) => {
    const lake = await open();
    lake.sandbox.s3.put("state", KEY, body);
    expect(await lake.tk("expire --yes")).toMatchObject({ err: saying(cause), out: "" });
    expect(lake.writes()).toEqual([]);
    expect(await lake.tk("pause --reason incident")).toMatchObject({ code: 0, err: saying(cause) });
  });

  test("warns of an empty state location, even after a hold was sent there", async () => {
    const lake = await open();
    await lake.discover();
    expect((await lake.tk("status")).err).toBe("");
    for (const line of ["pause --reason incident", "status"]) {
      expect((await lake.tk(`${line} --state s3://state/kt`)).err).toContain(
        "No job has used the state location s3://state/kt/",
      );
    }
  });
});

describe("--stage", () => {
  async function openStage(Environment) {
    const lake = await open();
    const api = await serveLambdaApi({
      "tablekeeper-prod-expire-partitions": { Environment, refuse: "AccessDeniedException" },
    });
    const settings = { STATE_LOCATION: "", ...api };
    return { lake, tk: (line, more) => lake.tk(line, { settings: { ...settings, ...more } }) };
  }
  const Variables = {
    TABLEKEEPER_STATE_LOCATION: "s3://state/prod/",
    TABLEKEEPER_PURGE_LOCATIONS: "s3://b/t/",
    TABLEKEEPER_QUEUE_URL: "http://127.0.0.1:1/1/queue",
  };

  test("finds the state location and the settings, before any timer has run", async () => {
    const { lake, tk } = await openStage({ Variables });
    const { out, err } = await tk("expire --stage prod --yes", { STATE_LOCATION: "s3://state/dev/" });
    expect(out).toContain("data is deleted from 2026-12-02T12:00:00Z");
    expect(err).toMatch(/s3:\/\/state\/dev\/.*is used\.\n.*from the function tablekeeper-prod-expire-partitions/);
    expect(new Set(lake.sandbox.s3.keys("state").map((key) => key.split("/")[0]))).toEqual(new Set(["prod"]));
  });

  test("of a deployment on trial makes jobs dry runs, and holds real", async () => {
    const { tk } = await openStage({ Variables: { ...Variables, TABLEKEEPER_DRY_RUN: "true" } });
    expect((await tk("expire --stage prod")).out).toContain("This was a dry run");
    await tk("pause --stage prod --reason trial");
    expect((await tk("hold --stage prod")).out).toContain("trial");
  });

  test("of a deployment on trial is called a dry run by status, and is not in trouble for that", async () => {
    const { tk } = await openStage({ Variables: { ...Variables, TABLEKEEPER_DRY_RUN: "true" } });
    const out = saying("none in trouble.\nThe deployment is a dry run");
    expect(await tk("status --stage prod --failing")).toMatchObject({ code: 0, out });
    expect(JSON.parse((await tk("status --stage prod --json")).out).deploymentIsDryRun).toBe(true);
    expect((await tk("doctor --stage prod")).out).toContain("dry run. Unset TABLEKEEPER_DRY_RUN");
  });

  test("of a deployment that has gone back to a dry run gives that as the cause of late timers", async () => {
    const trial = { TABLEKEEPER_STATE_LOCATION: "s3://state/tk/", TABLEKEEPER_DRY_RUN: "true" };
    const { lake, tk } = await openStage({ Variables: trial });
    await lake.timer();
    lake.sandbox.advance(4 * HOUR);
    const out = expect.stringMatching(
      /No expire run over the whole table is recorded since \S+ The deployment is a dry run/,
    );
    expect(await tk("status --stage prod --failing")).toMatchObject({ code: 1, out });
  });

  test("of a live deployment is not taken for a dry run because the shell asks for one", async () => {
    const { tk } = await openStage({ Variables: { ...Variables, TABLEKEEPER_DRY_RUN: "false" } });
    const shell = { DRY_RUN: "true" };
    expect(await tk("status --stage prod --failing", shell)).toMatchObject({
      code: 1,
      out: saying("only if the table has just opted in"),
    });
    expect((await tk("doctor --stage prod", shell)).out).toContain("Unset TABLEKEEPER_DRY_RUN");
  });

  test.each([
    ["status --stage prdo --region eu-west-3", { Variables }, 2, "tablekeeper-prdo-expire-partitions in eu-west-3."],
    ["status --stage a/b", { Variables }, 2, "not a stage's name"],
    ["status --stage prod --state s3://state/tk", { Variables }, 2, "keeps its state in s3://state/prod/"],
    ["status --stage prod", { Error: { ErrorCode: "AccessDeniedException", Message: "kms" } }, 1, "pass --state"],
  ])("%s fails with its cause", async (line, environment, code, cause) => {
    const { tk } = await openStage(environment);
    expect(await tk(line)).toEqual({ code, out: "", err: saying(cause) });
  });
});

test.each([
  [{ PURGE_DELAY: "1" }, 'TABLEKEEPER_PURGE_DELAY is "1", which means 1 sec.'],
  [{ STAGING_MAX_IDLE: "1M" }, "which means 1 min."],
  [{ SCRATCH_MAX_IDLE: "7" }, "which means 7 sec."],
  [{ MIN_RETENTION: "30" }, "which means 30 sec."],
  [{ PURGE_DELAY: "0", LEASE_TTL: "2m", STAGING_MAX_IDLE: "30min", SCRATCH_MAX_IDLE: "90m" }, undefined],
])("%j draws the warning %j, in reports and from doctor", async (settings, warning) => {
  const lake = await openCommand(settings);
  expect((await lake.expire()).warnings).toEqual(warning && [saying(warning)]);
  const { findings } = await lake.json("doctor --dry-run");
  const found = findings.filter(({ code }) => code === "ambiguousSetting");
  expect(found).toMatchObject(warning ? [{ verdict: "warn", detail: saying(warning) }] : []);
});
