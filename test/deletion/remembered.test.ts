import { describe, expect, test } from "vitest";
import { Prefix } from "../../functions/core/prefix.js";
import { pack } from "../../functions/references/packed.js";
import { ReferenceSet } from "../../functions/references/reference-set.js";
import { cleanScratch, deployedCleaner } from "../../functions/runtime/clean-scratch.js";
import { inOwnCatalog } from "../../functions/runtime/lambda.js";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { marker, openCommand } from "../cli/command.js";
import { oldTable, PERIOD, PURGE } from "../retention/old-table.js";
import { DAY, HOUR, times } from "../support/lake.js";
import { seededRandom } from "../support/random.js";

const SESSION = "tmp/u/s/";
const BINDING = "tk/runs/catalog.json";

/** A dead session in which the table hr.x lies, and which the cleaner's timer has therefore kept. */
async function keptSession() {
  const lake = await openCommand({ SCRATCH_ROOTS: "s3://b/tmp/" });
  lake.table({ database: "hr", name: "x", location: `s3://b/${SESSION}x` }).put("f");
  lake.sandbox.s3.put("b", `${SESSION}inuse.lck`, marker("released"));
  lake.sandbox.advance(HOUR);
  const timer = (settings = {}, host = {}) =>
    inOwnCatalog("clean-scratch", deployedCleaner)(
      {},
      lake.host({ settings: { AWS_REGION: "us-east-1", ...settings }, ...host }),
    );
  expect(await timer()).toMatchObject({ removed: 0, kept: 1 });
  return { lake, timer, isKept: () => lake.sandbox.s3.keys("b", `${SESSION}x/`).length === 1 };
}

describe("a command that sees less than the functions", () => {
  test.each(["hr", "hr.x"])("keeps what their reading knew of, with %s hidden", async (hidden) => {
    const { lake, isKept } = await keptSession();
    lake.sandbox.glue.revoked.add(hidden);
    expect((await lake.json("scratch clean --yes")).roots[0].notes).toMatchObject([{ code: "referenceHidden" }]);
    expect(isKept()).toBe(true);
  });

  test("deletes nothing while it cannot see a database that they can, where a table may have come since", async () => {
    const { lake } = await keptSession();
    lake.sandbox.s3.put("b", "tmp/u/later/inuse.lck", marker("released"));
    lake.table({ database: "hr", name: "later", location: "s3://b/tmp/u/later/x" }).put("f");
    lake.sandbox.advance(HOUR);
    lake.sandbox.glue.revoked.add("hr");
    const report = await lake.json("scratch clean --yes");
    expect(report).toMatchObject({ removed: 0, totals: { done: 1 } });
    expect(report.roots[0].notes.map(({ code }) => code).sort()).toEqual(["narrowerView", "referenceHidden"]);
  });

  test("deletes nothing while it cannot see a table that they saw, though nothing was due when they looked", async () => {
    const lake = await openCommand({ SCRATCH_ROOTS: "s3://b/tmp/" });
    const table = lake.table({ database: "hr", name: "x" });
    await deployedCleaner({}, lake.host());
    table.add("1", `s3://b/${SESSION}x`);
    lake.sandbox.s3.put("b", `${SESSION}inuse.lck`, marker("released"));
    lake.sandbox.advance(HOUR);
    lake.sandbox.glue.revoked.add("hr.x");
    expect((await lake.json("scratch clean --yes")).roots).toMatchObject([
      { removed: 0, notes: [{ code: "narrowerView" }] },
    ]);
  });

  test("deletes once that table is really gone", async () => {
    const { lake } = await keptSession();
    lake.sandbox.call("DeleteTable", { DatabaseName: "hr", Name: "x" });
    expect(await lake.json("scratch clean --yes")).toMatchObject({ removed: 1 });
  });

  test("deletes nothing while their reading cannot be read", async () => {
    const { lake, isKept } = await keptSession();
    lake.sandbox.glue.revoked.add("hr");
    lake.sandbox.s3.put("state", "tk/references/clean-scratch.json", "{");
    expect((await lake.tk("scratch clean --yes")).code).toBe(1);
    expect(isKept()).toBe(true);
  });
});

describe("a state location belongs to one catalog:", () => {
  test.each(["scratch clean --yes", "status", "hold hr.x --reason r", "resume --yes"])(
    "%s is refused in another region, and both are named",
    async (command) => {
      const { lake, isKept } = await keptSession();
      const { code, err } = await lake.tk(command, { settings: { AWS_REGION: "eu-west-1" } });
      expect(code).toBe(1);
      expect(err).toMatch(/belongs to .* in us-east-1, but .* in eu-west-1/);
      expect(isKept()).toBe(true);
    },
  );

  test("a pause works from any region", async () => {
    const { lake } = await keptSession();
    expect((await lake.tk("pause --reason r --region eu-west-1")).code).toBe(0);
    expect((await lake.json("hold")).holds).toMatchObject([{ all: true }]);
  });

  test("a command or a function in another account is refused", async () => {
    const { lake, timer } = await keptSession();
    const both = /account 123456789012 .* account 210987654321/;
    expect((await lake.tk("scratch clean --yes", { settings: { CATALOG_ID: "210987654321" } })).err).toMatch(both);
    await expect(timer({}, { account: "210987654321" })).rejects.toThrow(both);
  });

  test("a command to which Glue shows no database names the state's catalog in each call", async () => {
    const { lake } = await keptSession();
    lake.sandbox.glue.revoked.add("hr");
    lake.sandbox.resetRequests();
    await lake.tk("scratch clean --yes");
    expect(lake.sandbox.requests.find(({ operation }) => operation === "GetTable").input.CatalogId).toBe(
      "123456789012",
    );
  });

  test("state from an earlier release is bound by a function, and by neither a command nor a dry run", async () => {
    const { lake, timer } = await keptSession();
    lake.sandbox.s3.remove("state", BINDING);
    await lake.tk("scratch clean --yes --region eu-west-1");
    await timer({ DRY_RUN: "true" });
    expect(lake.sandbox.s3.keys("state", BINDING)).toEqual([]);
    await timer();
    expect(JSON.parse(lake.sandbox.s3.text("state", BINDING))).toEqual({
      version: 1,
      region: "us-east-1",
      account: "123456789012",
    });
  });

  test.each(["discover", "hold db.t --reason r"])(
    "new state is bound by %s, until a function binds it",
    async (command) => {
      const lake = await openCommand();
      lake.table().put("dt=1/f");
      await lake.tk(`${command} --region eu-west-1`);
      expect((await lake.tk("discover")).code).toBe(1);
      await inOwnCatalog("clean-scratch", cleanScratch)({}, lake.host({ settings: { AWS_REGION: "us-east-1" } }));
      expect((await lake.tk("discover")).code).toBe(0);
    },
  );
});

describe("restorable data is a reference", () => {
  /** db.t has expired its partition. db.u, whose location holds that of db.t, has a partition at the same folder. */
  async function expiredThenShared(properties, change) {
    const { lake, sandbox, table, longAgo, expire } = await oldTable(["1"], {
      properties,
      settings: { PURGE_DELAY: "7d" },
    });
    await expire();
    sandbox.advance(HOUR);
    await expire();
    change(table);
    const other = lake.table({ name: "u", location: "s3://b/t", properties: { [PERIOD]: "1d", [PURGE]: "true" } });
    longAgo(() => other.add("1", "dt=1"));
    const entry = async () => (await lake.expire({ table: "db.u" }, { settings: { PURGE_DELAY: "0" } })).tables[0];
    return { lake, sandbox, table, entry };
  }
  const move = (table) => table.set({}, { StorageDescriptor: { Location: "s3://b/moved" } });

  test.each([
    ["kept", { [PURGE]: "false" }],
    ["scheduled", {}],
  ])("if it is %s, just after its table has moved and after retention has seen that", async (_, properties) => {
    for (const hasSeen of [false, true]) {
      const { lake, table, entry } = await expiredThenShared(properties, move);
      if (hasSeen) await lake.expire({ table: "db.t" });
      expect(await entry()).toMatchObject({ purged: 0, notes: [{ code: "referenced" }] });
      expect(table.keys()).toEqual(["dt=1/f"]);
    }
  });

  test("if its table is ignored", async () => {
    const { lake, entry } = await expiredThenShared({ [PURGE]: "false" }, () => {});
    lake.settings.REFERENCES_IGNORE = "db.t";
    expect(await entry()).toMatchObject({ purged: 0, notes: [{ code: "referenced" }] });
  });

  test("if its table has gone, until its records have too", async () => {
    const { lake, sandbox, table, entry } = await expiredThenShared({ [PURGE]: "false" }, (table) => table.drop());
    expect(await entry()).toMatchObject({ purged: 0, notes: [{ code: "referencedByGoneTable" }] });
    for (const wait of [0, 7 * DAY, HOUR]) {
      sandbox.advance(wait);
      await lake.expire();
    }
    expect(table.keys()).toEqual([]);
  });
});

describe("packed references", () => {
  test.each(["isErased", "isDoubtful", "isOfGoneTable", "readsHidden"])("each keep their own %s", (flag) => {
    const references = times(20, (at) => ({
      uri: `s3://b/d${at}/`,
      database: "x",
      name: "o",
      via: "record",
      [flag]: at % 2 === 0,
    }));
    const packed = new ReferenceSet({ references: pack(references), gaps: [] });
    for (const reference of references)
      expect(
        packed.overlapping(Prefix.parse(reference.uri)).map((it) => it[flag]),
        reference.uri,
      ).toEqual([reference[flag]]);
  });
  test("overlap just the directories that their places do", () => {
    const random = seededRandom(1);
    const path = () => `s3://b/${times(1 + Math.floor(4 * random()), () => `d${Math.floor(12 * random())}/`).join("")}`;
    const references = times(60, () => ({ uri: path(), database: "x", name: "o", via: "partition" }));
    const packed = pack([...pack(references.slice(0, 30)), ...references.slice(30)]);
    expect(packed).toHaveLength(1);
    const [named, hashed] = [references, packed].map((all) => new ReferenceSet({ references: all, gaps: [] }));
    const answers = new Set();
    for (const directory of times(2000, path).map(Prefix.parse)) {
      for (const question of ["overlapping", "within"]) {
        const answer = named[question](directory).length > 0;
        answers.add(`${question} ${answer}`);
        expect(hashed[question](directory).length > 0, `${question} ${directory.uri}`).toBe(answer);
      }
    }
    expect(answers.size).toBe(4);
  });

  test("keep data, for the function and for a command that no longer sees their table", async () => {
    const lake = await openCommand({ SCRATCH_ROOTS: "s3://b/tmp/" });
    const table = lake.table({ database: "hr", name: "x" });
    for (const at of times(21_000, String)) table.add(at, `s3://b/tmp/u/s${at}/${"x".repeat(180)}`);
    for (const session of ["s7", "unused"]) lake.sandbox.s3.put("b", `tmp/u/${session}/inuse.lck`, marker("released"));
    lake.sandbox.advance(HOUR);
    expect(await lake.clean({}, { sendAs: () => lake.sandbox.send })).toMatchObject({ removed: 1, kept: 1 });
    const stored = lake.sandbox.s3.text("state", "tk/references/clean-scratch.json");
    expect(JSON.parse(stored).version).toBe(2);
    expect(stored.length).toBeLessThan(21_000 * 40);
    lake.sandbox.glue.revoked.add("hr");
    expect(await lake.json("scratch clean --yes")).toMatchObject({ removed: 0, purgesWaiting: 1 });
  });
});

describe.each([
  ["serde path", { SerdeInfo: { Parameters: { path: "s3://b/t/dt=1" } } }],
  ["additional location", { AdditionalLocations: ["s3://b/t/dt=1"] }],
])("a partition's %s is a reference", (_, more) => {
  test("even to its own table", async () => {
    const { table, expire } = await oldTable(["1"], { settings: { PURGE_DELAY: "0" } });
    table.add("2", "dt=2", { StorageDescriptor: { Location: "s3://b/t/dt=2", ...more } });
    expect(await expire()).toMatchObject({ purged: 0, purgesCancelled: 1 });
  });

  test("even once that partition has expired", async () => {
    const { lake, sandbox, longAgo } = await oldTable(["1"], { settings: { PURGE_DELAY: "0" } });
    const other = lake.table({ name: "u", properties: { [PERIOD]: "1d" } }).put("dt=1/f");
    longAgo(() => other.add("1", "dt=1", { StorageDescriptor: { Location: "s3://b/u/dt=1", ...more } }));
    expect(await lake.expire({ table: "db.u" })).toMatchObject({ expired: 1 });
    sandbox.advance(HOUR);
    expect(await lake.expire({ table: "db.t" })).toMatchObject({ purged: 0, purgesCancelled: 1 });
  });
});

test("a staging directory that another table's template leads into stays", async () => {
  const lake = await openCommand({ STAGING_LOCATIONS: "s3://b/t/" });
  lake.table().put("dt=1/_temporary/f");
  const properties = { "storage.location.template": "s3://b/t/dt=${dt}/_temporary", "discover.partitions": "false" };
  lake.table({ name: "u", properties });
  lake.sandbox.advance(8 * DAY);
  expect(await lake.clean()).toMatchObject({ removed: 0, kept: 1 });
});

describe("a command cannot miss what the functions see:", () => {
  async function withDeadSession(prepare) {
    const lake = await openCommand({ SCRATCH_ROOTS: "s3://b/tmp/" });
    const timer = () => deployedCleaner({}, lake.host());
    await prepare(lake, timer);
    lake.sandbox.s3.put("b", `${SESSION}inuse.lck`, marker("released"));
    lake.sandbox.s3.put("b", `${SESSION}x/f`);
    lake.sandbox.advance(HOUR);
    lake.sandbox.glue.revoked.add("hr.x");
    expect(await lake.json("scratch clean --yes")).toMatchObject({ removed: 0, totals: { done: 1 } });
  }

  test("an unpartitioned table that has been pointed at a session since", () =>
    withDeadSession(async (lake, timer) => {
      const table = lake.table({ database: "hr", name: "x", keys: [], location: "s3://hr/x" });
      await timer();
      table.set({}, { StorageDescriptor: { Location: `s3://b/${SESSION}x` } });
    }));

  test("a table whose database did not answer when the timer renewed its list", () =>
    withDeadSession(async (lake, timer) => {
      lake.table({ database: "hr", name: "x", location: "s3://hr/x" }).add("1", `s3://b/${SESSION}x`);
      await timer();
      lake.sandbox.advance(25 * HOUR);
      lake.sandbox.fail("GetTables", new ServiceError("InternalServiceException", 500), { times: 3 });
      await timer();
    }));
});

test("a held table's references count, though REFERENCES_IGNORE names the table", async () => {
  const lake = await openCommand({ SCRATCH_ROOTS: "s3://b/tmp/", REFERENCES_IGNORE: "hr.*" });
  const table = lake.table({ database: "hr", name: "x", location: "s3://hr/x" });
  await lake.hold({ table: "hr.x", reason: "Audit" });
  lake.sandbox.s3.put("b", `${SESSION}inuse.lck`, marker("released"));
  table.add("1", `s3://b/${SESSION}x`);
  lake.sandbox.advance(HOUR);
  expect(await cleanScratch({ verbose: true }, lake.host())).toMatchObject({ removed: 0, kept: 1 });
});

describe("over HTTP, a purge spares what a live partition names in", () => {
  const [folder, file] = ["s3://b/t/dt=1", "s3://b/t/dt=1/f"];
  const descriptor = (more) => ({ StorageDescriptor: { Location: "s3://b/t/dt=2", ...more } });
  test.each([
    ["its serde's path", descriptor({ SerdeInfo: { Parameters: { path: folder } } })],
    ["its serde's schema", descriptor({ SerdeInfo: { Parameters: { "avro.schema.url": file } } })],
    ["its descriptor's schema", descriptor({ Parameters: { "avro.schema.url": file } })],
    ["its own schema", { Parameters: { "avro.schema.url": file } }],
  ])("%s", async (_, more) => {
    const { table, expire, expireNextDay } = await oldTable(["1"], { http: true });
    table.add("2", "dt=2", more);
    await expire();
    expect(await expireNextDay()).toMatchObject({ purged: 0, notes: [{ code: "referenced" }] });
  });
});

test.each([
  ["a table", (lake) => lake.table({ name: "u", keys: [], location: "s3://b/t/.hive-staging_*/out" })],
  ["a partition", (lake) => lake.table({ name: "u", location: "s3://b/u" }).add("1", "s3://b/t/.hive-staging_*/out")],
])("a staging folder stays while %s reaches it through a wildcard", async (_, refer) => {
  const lake = await openCommand({ STAGING_LOCATIONS: "s3://b/t/" });
  const table = lake.table().put(".hive-staging_1/out/f", "dt=1/f");
  refer(lake);
  lake.sandbox.advance(30 * DAY);
  expect((await cleanScratch({}, lake.host())).tables[0].notes).toMatchObject([{ code: "referenced" }]);
  expect(table.keys()).toHaveLength(2);
});

test("a purge spares a partition that has a scratch session in it", async () => {
  const { table, longAgo, expire } = await oldTable(["1"]);
  longAgo(() => table.put("dt=1/tmp/u/s/inuse.lck"));
  expect(await expire()).toMatchObject({ expired: 1, notes: [{ kind: "kept", code: "containsSession" }] });
});

test("a pause that is aimed at another region works, and says so", async () => {
  const { lake } = await keptSession();
  expect(await lake.tk("pause --region eu-west-1 --reason Oops")).toMatchObject({
    code: 0,
    err: expect.stringMatching(/warning: The pause applies only to this state location.*belongs to .* us-east-1/),
  });
});
