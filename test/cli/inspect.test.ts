import { describe, expect, test } from "vitest";
import { runDoctor } from "../../functions/cli/doctor.js";
import { explain } from "../../functions/reports/explain/explain.js";
import { startRun } from "../../functions/runtime/host.js";
import { ConnectionLost, RawReply, ServiceError } from "../../infra/sandbox/errors.js";
import { enforce } from "../stack/iam.js";
import { DAY, HOUR, MINUTE } from "../support/lake.js";
import { marker, NEW, OLD, openCommand } from "./command.js";

const PURGE = { PURGE_LOCATIONS: "s3://b/t" };
const OPTED_OUT = { "discover.partitions": undefined };
/** Past the SDK and HTTP, which take most of a case's time. */
const hostOf = (lake, options = {}) => lake.host({ sendAs: () => lake.sandbox.send, stateOptional: true, ...options });
const saying = (text) => expect.stringContaining(text);

describe("status", () => {
  const troubleOf = async (lake, options = "") =>
    Object.fromEntries((await lake.json(`status --failing${options}`)).tables.map((it) => [it.table, it.trouble]));

  test("it shows settings, last runs, the lease and pending purges, and writes nothing", async () => {
    const lake = await openCommand(PURGE);
    lake.table({ name: "other", properties: OPTED_OUT });
    lake.retained();
    await lake.discover();
    await lake.expire();
    lake.sandbox.advance(10 * MINUTE);
    lake.sandbox.s3.put("state", "tk/leases/db.t.json", marker("held"));
    lake.sandbox.resetRequests();
    expect((await lake.tk("status")).out.split("\n")).toEqual([
      "TABLE  SETTINGS                        DISCOVER      EXPIRE        LEASE  PENDING PURGES",
      "db.t   SYNC, keep 5d by values, purge  done 10m ago  done 10m ago  etl-3  1, from 2026-12-02T12:00:00Z",
      "1 table, none in trouble.",
      "",
    ]);
    expect(await lake.tk("status --failing")).toEqual({ code: 0, out: "1 table, none in trouble.\n", err: "" });
    expect(lake.writes()).toEqual([]);
  });

  test("--failing lists only tables in trouble, each with its cause, and exits with 1", async () => {
    const lake = await openCommand();
    lake.table({ name: "fine" }).put("dt=1/f");
    lake.table({ name: "ice", properties: { table_type: "ICEBERG" } });
    lake.table({ name: "locked" });
    lake.table({ name: "emptied" }).add("1", "dt=1");
    lake.table({ name: "typo", properties: { "tablekeeper.discover.mod": "ADD" } });
    lake.table({ name: "named", properties: OPTED_OUT });
    lake.table({ database: "hidden" });
    lake.deny("ListObjectsV2", ({ Prefix }) => /^(?:locked|named)\//.test(Prefix));
    lake.deny("GetTables", ({ DatabaseName }) => DatabaseName === "hidden");
    await lake.discover();
    await lake.tk("discover db.named");
    expect(await troubleOf(lake)).toEqual({
      "db.emptied": [saying("discover refused at 2026-12-01T12:00:00Z")],
      "db.locked": [saying("s3:ListBucket on s3://b/locked/")],
      "db.named": [saying("discover failed")],
      "db.typo": [saying("Did you mean tablekeeper.discover.mode?")],
      "hidden.*": [saying("glue:GetTables")],
    });
    expect(await lake.tk("status --failing")).toMatchObject({
      code: 1,
      out: saying("run: tablekeeper discover db.emptied --force"),
    });
    expect((await lake.tk("status")).code).toBe(0);

    lake.sandbox.advance(3 * DAY);
    expect(Object.keys(await troubleOf(lake))).not.toContain("db.named");
  });

  test("a timer that has not run is trouble, allowing for the table's frequency and --stale-after", async () => {
    const lake = await openCommand();
    lake.table();
    lake.table({ name: "daily", properties: { "metastore.partition.management.task.frequency": "1d" } });
    expect((await troubleOf(lake))["db.t"]).toEqual([saying("No discover run is recorded.")]);
    await lake.discover();
    lake.sandbox.advance(3 * HOUR);
    expect(await troubleOf(lake)).toEqual({});
    lake.sandbox.advance(MINUTE);
    expect(await troubleOf(lake)).toEqual({ "db.t": [saying("since 2026-12-01T12:00:00Z")] });
    expect(await troubleOf(lake, " --stale-after 6h")).toEqual({});
  });

  test("an overdue purge and a half-done one are trouble", async () => {
    const lake = await openCommand(PURGE);
    lake.retained();
    await lake.expire();
    lake.sandbox.advance(DAY + 4 * HOUR);
    expect((await troubleOf(lake))["db.t"]).toContainEqual(saying("A purge has been due since 2026-12-02T12:00:00Z"));
    lake.sandbox.fail("DeleteObjects", new ConnectionLost(), { times: Infinity });
    await lake.expire();
    lake.sandbox.advance(4 * HOUR);
    const [status] = (await lake.json("status db.t")).tables;
    expect(status.purges).toMatchObject({ pending: 0, halfDone: 1 });
    expect(status.trouble).toContainEqual(saying("half-done since 2026-12-02T16:00:00Z"));
  });

  test("damaged state is named, and a table that left the catalog still shows its purges", async () => {
    const lake = await openCommand(PURGE);
    const table = lake.retained();
    await lake.expire();
    table.drop();
    expect((await lake.json("status")).tables).toMatchObject([
      { table: "db.t", skipped: saying("no longer has the table"), purges: { pending: 1 }, trouble: [] },
    ]);
    const [record] = lake.sandbox.s3.keys("state", "tk/records/");
    for (const key of [record, "tk/leases/db.t.json"]) lake.sandbox.s3.put("state", key, "oops");
    expect(await troubleOf(lake)).toEqual({ "db.t": [saying("s3://state/tk/leases/db.t.json"), saying(record)] });
    expect(await lake.tk("status db.nope")).toMatchObject({ code: 2, err: saying("There is no table db.nope") });
  });
});

describe("doctor", () => {
  const problemsOf = async (lake, { name, probe = false, ...host } = {}) =>
    (await runDoctor(hostOf(lake, host), { table: name && { database: "db", name } }, { dryRun: !probe })).findings
      .filter(({ verdict }) => verdict === "warn" || verdict === "fail")
      .map(({ verdict, check, subject, detail }) => `${verdict} ${check} ${subject}: ${detail}`);
  const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

  async function healthy(settings = {}) {
    const lake = await openCommand({ ...PURGE, SCRATCH_ROOTS: "s3://b/tmp", ...settings });
    lake.sandbox.s3.buckets.get("b").eventBridge = true;
    const table = lake.retained();
    lake.sandbox.resetRequests();
    return Object.assign(lake, { t: table });
  }

  test("a healthy lake has nothing to fix, and the only key written is the probe, which is gone afterwards", async () => {
    const lake = await healthy();
    const before = lake.sandbox.s3.keys("state", "");
    expect(await lake.tk("doctor")).toMatchObject({ code: 0, out: saying("0 failures, 0 warnings.") });
    const written = new Set(
      lake.writes().map(({ input }) => `${input.Bucket}/${input.Key ?? input.Delete.Objects[0].Key}`),
    );
    expect([...written]).toEqual(matching(/^state\/tk\/probes\/[\w-]+\.json$/));
    expect(lake.sandbox.s3.keys("state", "")).toEqual(before);

    lake.sandbox.resetRequests();
    await lake.tk("doctor --dry-run");
    await lake.tk("doctor", { settings: { DRY_RUN: "true" } });
    expect(lake.writes()).toEqual([]);
  });

  const without = (field) => (input) => ({ ...input, [field]: undefined });
  test.each([
    ["ignores If-None-Match on PUT", "PutObject", without("IfNoneMatch")],
    ["ignores If-Match on PUT", "PutObject", without("IfMatch")],
    ["ignores the ETag in DeleteObject,", "DeleteObject", without("IfMatch")],
    [
      "ignores the ETag in DeleteObjects",
      "DeleteObjects",
      (input) => ({ ...input, Delete: { Objects: input.Delete.Objects.map(without("ETag")) } }),
    ],
  ])("it fails a store that %s", async (fault, operation, weaken) => {
    const lake = await healthy();
    lake.sandbox.intercept((request, next) =>
      next(request.operation === operation ? weaken(request.input) : undefined),
    );
    const { code, out } = await lake.tk("doctor");
    expect([code, ...out.match(/^FAIL.*/gm)]).toEqual([
      1,
      ...matching(`^FAIL +store +s3://state/tk/ +The store ${fault}`),
    ]);
    expect(lake.sandbox.s3.keys("state", "tk/probes/")).toEqual([]);
  });

  test.each([
    ["GetDatabases", "glue:GetDatabases"],
    ["GetTables", "glue:GetTables"],
    ["GetPartitions", "glue:GetPartitions"],
    ["BatchGetPartition", "glue:BatchGetPartition"],
    ["ListObjectsV2", "s3:ListBucket on s3://b/t/"],
    ["ListMultipartUploads", "s3:ListBucketMultipartUploads on s3://b/tmp/"],
    ["GetBucketVersioning", "s3:GetBucketVersioning on s3://b/t/"],
    ["PutObject", "s3:PutObject on s3://state/tk/probes/"],
    ["DeleteObject", "s3:DeleteObject on s3://state/tk/probes/"],
  ])("when %s is denied, it names what to grant", async (operation, grant) => {
    const lake = await healthy();
    lake.deny(operation);
    const problems = await problemsOf(lake, { probe: true });
    expect(problems.filter((problem) => !problem.includes("was denied"))).toEqual([]);
    expect(problems).toContainEqual(expect.stringMatching(`^fail .*${grant}.*Grant that action`));
  });

  test("it tries each role under the session policy of the function that would assume it", async () => {
    const lake = await healthy({ ROLES: "s3://b/=arn:aws:iam::111111111111:role/owner" });
    const { sendAs } = lake.host();
    expect(await problemsOf(lake, { sendAs })).toEqual([]);
    const sessions = lake.sandbox.requests.filter(({ operation }) => operation === "AssumeRole");
    expect([...new Set(sessions.map(({ input }) => input.RoleSessionName))].sort()).toEqual(
      matching(/clean-scratch$/, /discover-partitions$/, /expire-partitions$/),
    );
    lake.sandbox.fail("AssumeRole", new ServiceError("AccessDenied", 403), { times: 99 });
    expect((await lake.tk("doctor db.t --dry-run")).out).toMatch(/^FAIL +table +db.t .*role\/owner/m);
  });

  test.each([
    [{ PURGE_DELAY: "soon" }, /^fail settings .*TABLEKEEPER_PURGE_DELAY: "soon" is not a duration/],
    [{ STATE_LOCATION: "" }, /^warn settings .*no state location/],
    [{ SCRATCH_ROOTS: "s3://state/" }, /^fail settings .*overlaps the state location/],
    [{ SCRATCH_ROOTS: "s3://b/tmp,s3://b/tmp/etl" }, /^warn settings .*Do not nest roots/],
    [{ SCRATCH_ROOTS: "s3://b/" }, /^warn settings s3:\/\/b\/: .*overlaps the table db.t/],
    [{ PURGE_DELAY: "0" }, /^warn settings .*no mistake can be undone/],
    [{ PURGE_LOCATIONS: "" }, /^warn table db.t: .*data is kept.*TABLEKEEPER_PURGE_LOCATIONS/],
    [{ TABLE_PATTERN: "other" }, /^warn permissions the catalog: No table has opted in/],
  ])("it finds the fault in the settings %j", async (settings, problem) => {
    expect(await problemsOf(await healthy(), { settings })).toEqual(matching(problem));
  });

  test.each([
    [{ "partition.retention.period": "7" }, /^warn .*means 7s/],
    [{ "partition.retention.period": "soon" }, /^fail .*not a duration/],
    [{ "tablekeeper.retention.keepnewest": "3" }, /^fail .*Did you mean tablekeeper.retention.keep-newest/],
    [{ "tablekeeper.retention.format": "dd/MM/yyyy" }, /^warn .*cannot be read as dates/],
    [{ "storage.location.template": "s3://b/t/${day}" }, /^fail .*is not a partition key/],
    [{ "storage.location.template": "s3://b/t/day=${dt}" }, /^warn .*Folders here must be named/],
    [{ "discover.partitions": "false" }, /^warn .*period does nothing.*Set discover.partitions=true/],
    [{ "external.table.purg": "true" }, /Did you mean external.table.purge/],
    [{ table_type: "DELTA" }, /^warn .*is skipped. The table is in Delta format/],
  ])("it finds the fault in the properties %j", async (properties, problem) => {
    const lake = await healthy();
    lake.t.set(properties);
    expect(await problemsOf(lake, { name: "t" })).toEqual(matching(problem));
  });

  test("it finds an empty location, a table that holds another, and a name that is no table", async () => {
    const lake = await healthy();
    lake.table({ name: "moved" });
    lake.table({ name: "all", location: "s3://b/t", properties: OPTED_OUT });
    expect(await problemsOf(lake)).toEqual(
      matching(/db.moved: s3:\/\/b\/moved\/ is empty/, /db.t: .*the table db.all/),
    );
    expect(await problemsOf(lake, { name: "nope" })).toEqual(matching(/^fail .*The catalog has no table db.nope/));
  });

  test("it finds a table inside the state location, where every function may write and delete", async () => {
    const lake = await healthy();
    lake.table({ name: "records", location: "s3://b/sales/records" }).put("dt=1/f");
    expect(await problemsOf(lake, { settings: { STATE_LOCATION: "s3://b/sales/" } })).toEqual(
      matching(/^fail table db.records: The table lies inside the state location/),
    );
  });

  test("it says how to turn on a bucket's events, and does not count a denial to read them as a fault", async () => {
    const lake = await openCommand();
    lake.table().put("dt=1/f");
    expect(await problemsOf(lake)).toEqual(matching(/^warn events s3:\/\/b\/: The bucket does not announce.*Turn on/));
    const queue =
      "<QueueConfiguration><Queue>arn:aws:sqs:us-east-1:1:loads</Queue><Event>s3:ObjectCreated:*</Event></QueueConfiguration>";
    lake.sandbox.fail(
      "GetBucketNotificationConfiguration",
      new RawReply(200, `<NotificationConfiguration>${queue}</NotificationConfiguration>`),
    );
    expect(await problemsOf(lake, { sendAs: lake.host().sendAs })).toEqual(
      matching(/only to arn:aws:sqs:us-east-1:1:loads/),
    );
    lake.deny("GetBucketNotificationConfiguration");
    expect((await lake.json("doctor --dry-run")).findings).toContainEqual(
      expect.objectContaining({ check: "events", verdict: "untried", detail: saying("s3:GetBucketNotification") }),
    );
  });
});

describe("explain", () => {
  async function mixed() {
    const lake = await openCommand({ SCRATCH_ROOTS: "s3://b/tmp" });
    lake
      .table({ keys: ["year:int", "kind"] })
      .put("year=01/kind=a/f", "YEAR=1/kind=a/f", "year=2/kind=10%3A00/f", "year=x/kind=a/f", "_temporary/f", "f")
      .put("custom/f", "year=01/kind=a/_SUCCESS")
      .add(["01", "a"], "year=01/kind=a")
      .add(["3", "c"], "custom")
      .add(["4", "d"], "s3://b/elsewhere");
    lake.table({ name: "ready", properties: { "tablekeeper.discover.ready-marker": "_SUCCESS" } }).put("dt=1/f");
    lake.table({ name: "plain", properties: OPTED_OUT }).put("dt=1/f");
    lake.table({ name: "ice", properties: { table_type: "ICEBERG" } });
    lake.table({ name: "bare", properties: { "storage.location.template": "s3://b/bare/in/${dt}" } }).put("in/7/f");
    lake.sandbox.s3.put("b", "tmp/u/s/inuse.lck", marker("held"));
    return lake;
  }

  test.each([
    ["t/year=01/kind=a/f", "registered", { year: "01", kind: "a" }, "is in the catalog"],
    ["t/year=01/kind=a", "registered", { year: "01", kind: "a" }, "is in the catalog"],
    ["t/year=01/kind=a/_SUCCESS", "registered", { year: "01", kind: "a" }, "Queries skip"],
    ["t/custom/f", "registered", { year: "3", kind: "c" }, "is in the catalog"],
    ["t/YEAR=1/kind=a/f", "duplicate", { year: "1", kind: "a" }, "is at s3://b/t/year=01/kind=a"],
    ["t/year=2/kind=10%3A00/f", "unregistered", { year: "2", kind: "10:00" }, "The next timer run adds the partition"],
    ["t/year=9/kind=a/f", "unregistered", { year: "9", kind: "a" }, "is empty"],
    ["t/year=x/kind=a/f", "stray", undefined, '"x" is not a valid value for year (int)'],
    ["t/f", "stray", undefined, "in no partition"],
    ["t/_temporary/f", "hidden", undefined, "s3://b/t/_temporary/ is hidden"],
    ["t/year=01/", "outside", undefined, "above the partitions"],
    ["ready/dt=1/f", "notReady", { dt: "1" }, "its ready marker, _SUCCESS"],
    ["plain/dt=1/f", "unregistered", { dt: "1" }, "has not opted in"],
    ["ice/data/f", "unmanaged", undefined, "Iceberg"],
    ["bare/in/7/f", "unregistered", { dt: "7" }, "The next timer run adds the partition"],
    ["bare/out/7/f", "outside", undefined, "not under s3://b/bare/in/"],
  ])("s3://b/%s is %s", async (key, standing, partition, reason) => {
    const lake = await mixed();
    const { tables } = await explain(startRun("discover-partitions", hostOf(lake), true), { bucket: "b", key });
    expect(tables).toMatchObject([{ standing, reason: saying(reason) }]);
    expect(tables[0].partition).toEqual(partition);
    expect(lake.writes()).toEqual([]);
  });

  test.each([
    ["s3://b/t2/dt=1/f", "No table's location contains this path"],
    ["s3://b/tmp/u/s/f", "scratch session s3://b/tmp/u/s/, which etl-3 is using"],
    ["s3://b/tmp/u/hive/f", "no usable marker"],
    ["s3://b/tmp/u/f", "in no session"],
    ["s3://state/tk/index/locations.json", "own state"],
  ])("%s is in no table, and it says why", async (uri, reason) => {
    expect(await (await mixed()).json(`explain ${uri}`)).toMatchObject({ tables: [], reason: saying(reason) });
  });

  test("it reads a session's marker under a role, which discovery's session policy would not allow", async () => {
    const lake = await mixed();
    const refused = enforce(lake.sandbox, () => [{ Effect: "Allow", Action: "*", Resource: "*" }]);
    const settings = { ROLES: "s3://b/=arn:aws:iam::111111111111:role/owner" };
    const { out } = await lake.tk("explain s3://b/tmp/u/s/f", { settings });
    expect(out).toEqual(saying("which etl-3 is using"));
    expect(refused).toEqual([]);
  });

  test.each([
    ["2026/a/f", true],
    ["year=x/kind=a/f", false],
  ])("it and the doctor advise a template for %s: %s", async (key, isAdvised) => {
    const lake = await openCommand();
    lake.table({ keys: ["year:int", "kind"] }).put(key);
    for (const line of [`explain s3://b/t/${key}`, "doctor db.t --dry-run"]) {
      const { out } = await lake.tk(line);
      expect(out).toEqual(saying("Rename or move the folder"));
      expect(out.includes("storage.location.template")).toEqual(isAdvised);
    }
  });

  test("--table finds a partition that is located outside its table", async () => {
    const lake = await mixed();
    expect((await lake.tk("explain s3://b/elsewhere/f")).out).toContain("pass --table");
    expect((await lake.tk("explain s3://b/elsewhere/f --table db.t")).out).toContain(
      "db.t  year=4, kind=d  registered",
    );
  });

  test("it names every table that holds the object, even outside the patterns, and a database it could not read", async () => {
    const lake = await openCommand({ TABLE_PATTERN: "t", STATE_LOCATION: "" });
    lake.table().put("dt=1/f").add("1", "dt=1");
    lake.table({ name: "copy", location: "s3a://b/t/" });
    lake.table({ database: "hidden" });
    lake.deny("GetTables", ({ DatabaseName }) => DatabaseName === "hidden");
    const { code, out } = await lake.tk(["explain", ' "s3a://b/t/dt=1/f"\r']);
    expect([code, ...out.split("\n")]).toEqual([
      0,
      "s3://b/t/dt=1/f (1 B, modified 2026-12-01T12:00:00Z)",
      "db.copy  dt=1  unregistered",
      saying("outside TABLEKEEPER_TABLE_PATTERN"),
      "db.t  dt=1  registered",
      "    The partition is in the catalog.",
      saying("warning: hidden.* was not looked at"),
      saying("warning: With no state location"),
      "",
    ]);
  });

  test("it follows a partition through expiry, with a command that restores it, and through its purge", async () => {
    const lake = await openCommand(PURGE);
    const table = lake.retained();
    await lake.expire();
    const { out } = await lake.tk(`explain s3://b/t/dt=${OLD}/f`);
    expect(out).toContain("Its data may be deleted from 2026-12-02T12:00:00Z");
    await lake.tk(/run: tablekeeper (.*)/.exec(out)[1]);
    expect(table.values()).toEqual([OLD, NEW]);

    await lake.expire();
    lake.sandbox.advance(2 * DAY);
    await lake.expire();
    expect(await lake.json(`explain s3://b/t/dt=${OLD}/f`)).toMatchObject({
      found: "nothing",
      tables: [{ standing: "purged", reason: saying("data was deleted at 2026-12-03T12:00:00Z") }],
    });
  });
});
