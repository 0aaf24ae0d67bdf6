import { describe, expect, it, onTestFinished, vi } from "vitest";
import { identitiesOf } from "../../functions/runtime/grants.js";
import { readSettings } from "../../functions/runtime/settings.js";
import { ConnectionLost, ServiceError } from "../../infra/sandbox/errors.js";
import { bridged } from "../events/senders.js";
import { allows, enforce } from "../stack/iam.js";
import { DAY, HOUR, MINUTE, openLake, times } from "../support/lake.js";

const arn = (name) => `arn:aws:iam::111122223333:role/${name}`;
const roles = (mapping) =>
  Object.entries(mapping)
    .map(([prefix, name]) => `s3://${prefix}=${arn(name)}`)
    .join();
const EVERYTHING = [{ Effect: "Allow", Action: "*", Resource: "*" }];
const EXPIRING = { "partition.retention.period": "1d", "external.table.purge": "true", EXTERNAL: "TRUE" };
const RELEASED = JSON.stringify({ version: 1, holder: "h", state: "released", ttlSeconds: 60, writeId: "w" });

const nameOf = ({ sandbox }, { accessKeyId }) => sandbox.sts.sessions.get(accessKeyId)?.roleArn.split("/")[1] ?? "own";
const placeOf = ({ input }) => `${input.Bucket}/${input.Prefix ?? input.Key ?? input.Delete?.Objects[0].Key ?? ""}`;
/** Who has touched what is under a place. */
const callers = (lake, place) => [
  ...new Set(
    lake.sandbox.requests.filter((request) => placeOf(request).startsWith(place)).map((one) => nameOf(lake, one)),
  ),
];
const sendOf = (lake, mapping = {}) =>
  lake.host().sendAs(identitiesOf("discover-partitions", readSettings({ TABLEKEEPER_ROLES: roles(mapping) })));
const listing = (send, Bucket, Prefix, signal?) =>
  send("ListObjectsV2", { Bucket, Prefix }, { location: `s3://${Bucket}/${Prefix}`, signal });

/** Moves this host's wall clock, and nothing else of time. */
function moveHostClock(ms) {
  const at = Date.now() + ms;
  vi.useFakeTimers({ toFake: ["Date"], now: at });
  onTestFinished(() => void vi.useRealTimers());
}

describe("whose identity makes a call", () => {
  it("is the role of the longest prefix, and the function's own for the rest, the state and the catalog", async () => {
    const lake = await openLake({ ROLES: roles({ "b/sales/eu": "eu", "b/sales/": "sales", "state/": "stranger" }) });
    const places = ["sales/us", "sales/eu/t", "sales/europe", "salesforce"];
    const tables = places.map((place, at) => lake.table({ name: `t${at}`, location: `s3://b/${place}` }).put("dt=1/f"));

    expect(await lake.discover()).toMatchObject({ totals: { done: 4 }, added: 4 });
    expect(tables.map((table) => table.values())).toEqual(times(4, () => ["1"]));
    expect(places.map((place) => callers(lake, `b/${place}/`))).toEqual([["sales"], ["eu"], ["sales"], ["own"]]);
    expect(callers(lake, "state/")).toEqual(["own"]);
    const glue = lake.sandbox.requests.filter(({ operation }) => /Table|Partition|Database/.test(operation));
    expect(new Set(glue.map((request) => nameOf(lake, request)))).toEqual(new Set(["own"]));
  });

  it("is the function's own for a state location inside a role's prefix", async () => {
    const lake = await openLake({ STATE_LOCATION: "s3://b/tk/", ROLES: roles({ "b/": "owner" }) });
    lake.table().put("dt=1/f");

    await lake.discover();
    expect(callers(lake, "b/t/")).toEqual(["owner"]);
    expect(callers(lake, "b/tk/")).toEqual(["own"]);
  });

  it("travels with the call, so two owners' tables run side by side and no variable changes", async () => {
    const lake = await openLake({ ROLES: roles({ "b/one/": "one", "other/two/": "two" }) });
    lake.table({ name: "one" }).put("dt=1/f");
    lake.table({ name: "two", location: "s3://other/two" }).put("dt=2/f");
    const before = JSON.stringify(process.env);
    const [waiting, seen] = [new Map(), new Set()];
    // Neither listing is answered until the other has arrived.
    lake.sandbox.intercept(async (request, next) => {
      seen.add(JSON.stringify(process.env));
      if (nameOf(lake, request) !== "own" && waiting.size < 2) {
        await new Promise((resolve) => {
          waiting.set(nameOf(lake, request), resolve);
          if (waiting.size === 2) for (const release of waiting.values()) release();
        });
      }
      return next();
    });

    expect(await lake.discover()).toMatchObject({ added: 2 });
    expect(callers(lake, "b/")).toEqual(["one"]);
    expect(callers(lake, "other/")).toEqual(["two"]);
    expect([...seen]).toEqual([before]);
  });
});

describe("credentials", () => {
  it("are fetched once for many calls and runs, whatever the host's clock says", async () => {
    const lake = await openLake({ ROLES: roles({ "b/": "owner" }) });
    lake.sandbox.setTime(Date.now() - 3 * HOUR);
    for (const name of ["a", "b", "c"]) lake.table({ name }).put("dt=1/f");

    await lake.discover();
    await lake.discover();
    expect(lake.sandbox.counts.AssumeRole).toBe(1);
  });

  it("are renewed before they expire", async () => {
    const lake = await openLake();
    const send = sendOf(lake, { "b/": "owner" });
    const sessions = [];
    for (const minutes of [0, 54, 2, 54, 2]) {
      moveHostClock(minutes * MINUTE);
      lake.sandbox.advance(minutes * MINUTE);
      await listing(send, "b", "t/");
      sessions.push(lake.sandbox.counts.AssumeRole);
    }
    expect(sessions).toEqual([1, 1, 2, 2, 3]);
  });

  it("are replaced, once, when S3 calls them expired", async () => {
    const lake = await openLake({ ROLES: roles({ "b/": "owner" }) });
    const tables = ["a", "b", "c"].map((name) => lake.table({ name }).put("dt=1/f"));
    await lake.discover();
    lake.sandbox.advance(2 * HOUR);
    for (const table of tables) table.put("dt=2/f");

    expect(await lake.discover()).toMatchObject({ totals: { done: 3 }, added: 3 });
    expect(lake.sandbox.counts.AssumeRole).toBe(2);
  });
});

describe("a role that cannot be assumed", () => {
  it("fails its own tables, with no fall-back, and works again once it is fixed", async () => {
    const lake = await openLake({ ROLES: roles({ "b/shut/": "shut", "b/open/": "open" }) });
    const shut = lake.table({ name: "shut" }).add("0", "dt=0").put("dt=1/f");
    for (const name of ["open", "plain"]) lake.table({ name }).put("dt=1/f");
    const fix = lake.sandbox.fail("AssumeRole", new ServiceError("AccessDenied", 403), {
      times: Number.POSITIVE_INFINITY,
      when: ({ RoleArn }) => RoleArn === arn("shut"),
    });

    const report = await lake.discover();
    expect(report).toMatchObject({ totals: { done: 2, failed: 1 }, added: 2 });
    expect(report.tables[0].reason).toContain(
      `sts:AssumeRole on ${arn("shut")} failed with AccessDenied. Let the role`,
    );
    expect(callers(lake, "b/shut/")).toEqual([]);
    expect(shut.values()).toEqual(["0"]);

    fix();
    expect(await lake.discover()).toMatchObject({ totals: { done: 3 }, added: 1 });
  });

  it("is tried again when STS throttles or drops the connection", async () => {
    const lake = await openLake({ ROLES: roles({ "b/": "owner" }) });
    lake.table().put("dt=1/f");
    lake.sandbox.fail("AssumeRole", new ServiceError("Throttling", 400));
    lake.sandbox.fail("AssumeRole", new ConnectionLost());

    expect(await lake.discover()).toMatchObject({ added: 1 });
    expect(lake.sandbox.counts.AssumeRole).toBe(3);
  });

  it("holds up neither its bucket nor its next call when STS never answers", async () => {
    const lake = await openLake();
    const send = sendOf(lake, { "b/slow/": "slow" });
    const abort = new AbortController();
    await new Promise((asked) => {
      const remove = lake.sandbox.intercept(() => new Promise(() => asked(remove())));
      listing(send, "b", "slow/", abort.signal).catch(() => {});
    });

    await listing(send, "b", "plain/");
    abort.abort();
    await listing(send, "b", "slow/");
    expect(callers(lake, "b/plain/")).toEqual(["own"]);
    expect(callers(lake, "b/slow/")).toEqual(["slow"]);
  });
});

describe("the session policy", () => {
  const settings = {
    ROLES: roles({ "b/": "owner" }),
    PURGE_LOCATIONS: "s3://b/t/",
    SCRATCH_ROOTS: "s3://b/tmp/",
    STAGING_LOCATIONS: "s3://b/t/",
  };
  const policyOf = (name, more = {}) => {
    const env = Object.entries({ ...settings, ...more }).map(([key, value]) => [`TABLEKEEPER_${key}`, value]);
    return JSON.parse(identitiesOf(name, readSettings(Object.fromEntries(env)))[0].role.policy).Statement;
  };

  it("allows all that the five functions do", async () => {
    const lake = await openLake(settings);
    const refused = enforce(lake.sandbox, () => EVERYTHING);
    const table = lake.table({ properties: EXPIRING }).put("dt=1/f", "dt=1_$folder$", "dt=2/f", "_temporary/0/f");
    lake.sandbox.s3.put("b", "tmp/u/s/inuse.lck", RELEASED);
    lake.sandbox.s3.startUpload("b", "tmp/u/s/big");

    expect(await lake.register(bridged("t/dt=1/f"))).toMatchObject({ added: 1 });
    expect(await lake.discover()).toMatchObject({ added: 1 });
    lake.sandbox.advance(8 * DAY);
    expect(await lake.expire()).toMatchObject({ expired: 2 });
    table.set({ "partition.retention.period": "30d" });
    expect(await lake.restore({ table: "db.t", partition: { dt: "2" } })).toMatchObject({ restored: 1 });
    table.set({ "partition.retention.period": "1d" });
    lake.sandbox.advance(2 * DAY);
    expect(await lake.expire()).toMatchObject({ purged: 1 });
    expect(await lake.clean()).toMatchObject({ removed: 2 });

    expect(lake.sandbox.s3.keys("b")).toEqual(["t/dt=2/f"]);
    expect(refused).toEqual([]);
    expect(callers(lake, "b/")).toEqual(["owner"]);
  });

  it.each([
    ["discover-partitions", []],
    ["register-objects", []],
    ["restore-partitions", []],
    ["expire-partitions", ["t/dt=1/f", "t/dt=1/_temporary/f"]],
    ["clean-scratch", ["t/dt=1/_temporary/f", "tmp/u/s/f"]],
  ])("lets %s delete only %j", (name, deletable) => {
    const keys = ["t/dt=1/f", "t/dt=1/_temporary/f", "tmp/u/s/f", "t2/dt=1/f", "t2/_temporary/f"];
    const policy = policyOf(name);
    expect(keys.filter((key) => allows(policy, "s3:DeleteObject", `arn:aws:s3:::b/${key}`))).toEqual(deletable);
  });

  it("ends at the role's prefix when a location is wider", () => {
    const policy = policyOf("expire-partitions", { ROLES: roles({ "b/t/eu/": "eu" }) });
    const deletable = ["t/eu/f", "t/us/f"].filter((key) => allows(policy, "s3:DeleteObject", `arn:aws:s3:::b/${key}`));
    expect(deletable).toEqual(["t/eu/f"]);
  });

  it("carries a prefix with a dollar sign or Chinese in characters that STS takes", () => {
    const env = { TABLEKEEPER_ROLES: roles({ "b/": "owner" }), TABLEKEEPER_PURGE_LOCATIONS: "s3://b/数据/5$/" };
    const { policy } = identitiesOf("expire-partitions", readSettings(env))[0].role;
    expect(policy).toMatch(/^[ -~]+$/);
    expect(JSON.parse(policy).Statement.at(-1).Resource).toEqual(["arn:aws:s3:::b/数据/5${$}/*"]);
  });

  it("is split by location when one would be over STS's limit", async () => {
    const names = times(8, (at) => `table_${at}`);
    const STAGING_LOCATIONS = names.map((name) => `s3://b/${name}/`).join();
    const lake = await openLake({ ROLES: roles({ "b/": "owner", "b/table_7/": "other" }), STAGING_LOCATIONS });
    const refused = enforce(lake.sandbox, () => EVERYTHING);
    for (const name of names) lake.table({ name }).put("dt=1/f", "_temporary/0/f");
    lake.sandbox.advance(8 * DAY);

    expect(await lake.clean()).toMatchObject({ totals: { done: 8 }, removed: 8 });
    expect(refused).toEqual([]);
    expect(callers(lake, "b/table_0/")).toEqual(["owner"]);
    expect(callers(lake, "b/table_7/")).toEqual(["other"]);
  });

  it("stops the function before any request when even one location's is too long", async () => {
    const lake = await openLake({ ...settings, STAGING_LOCATIONS: `s3://b/${"x".repeat(300)}/` });
    await expect(lake.clean()).rejects.toThrow(/TABLEKEEPER_ROLES: the session policy for s3:\/\/b\/x+\/ is over/);
    expect(lake.sandbox.requests).toEqual([]);
  });
});

describe("a bucket in another region", () => {
  const redirects = (lake) =>
    lake.sandbox.requests.filter(({ input, region }) => input.Bucket === "far" && region !== "eu-west-1").length;

  it("costs one redirect and no second session, over all tables, roles and runs", async () => {
    const lake = await openLake({ ROLES: roles({ "far/t0/": "one", "far/t1/": "two" }) });
    lake.sandbox.s3.createBucket("far", { region: "eu-west-1" });
    times(5, (at) => lake.table({ name: `t${at}`, location: `s3://far/t${at}` }).put("dt=1/f"));

    expect(await lake.discover()).toMatchObject({ totals: { done: 5 }, added: 5 });
    await lake.discover();
    expect(redirects(lake)).toBe(1);
    expect(lake.sandbox.counts.AssumeRole).toBe(2);
  });

  it("still costs one when its first call is lost", async () => {
    const lake = await openLake();
    lake.sandbox.s3.createBucket("far", { region: "eu-west-1" });
    lake.sandbox.fail("ListObjectsV2", new ConnectionLost());
    const send = sendOf(lake);

    const results = await Promise.allSettled(times(6, (at) => listing(send, "far", `t${at}/`)));
    expect(results.map(({ status }) => status)).toEqual(["rejected", ...times(5, () => "fulfilled")]);
    expect(redirects(lake)).toBe(2);
  });
});
