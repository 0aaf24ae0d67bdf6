import { expect, test } from "vitest";
import { notification } from "../events/senders.js";
import { pad, times } from "../support/lake.js";
import { serveLambdaApi } from "../support/lambda-api.js";
import { openCommand } from "./command.js";

const JOBS = {
  "discover-partitions": "discover",
  "register-objects": "register",
  "expire-partitions": "expire",
  "restore-partitions": "restore",
  "clean-scratch": "clean",
  "hold-deletions": "hold",
};
const roleOf = (name) => `arn:aws:iam::123456789012:role/tablekeeper-prod-${name}`;

/** The stage `prod`. `lake.asFunction(name, operation, input, next)` stands between a function and the sandbox, and not the user. */
async function openStage() {
  const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/t", SCRATCH_ROOTS: "s3://b/tmp" });
  lake.sandbox.s3.buckets.get("b").eventBridge = true;
  lake.retained().put("dt=2026-12-02/f");
  lake.asFunction = (_name, _operation, _input, next) => next();
  lake.functions = {};
  for (const [name, job] of Object.entries(JOBS)) {
    const sendAs = () => async (operation, input, how) =>
      lake.asFunction(name, operation, input, () => lake.sandbox.send(operation, input, how));
    const invoke = (event) => lake[job](event, { sendAs });
    lake.functions[`tablekeeper-prod-${name}`] = { Environment: { Variables: lake.host().env }, invoke };
  }
  lake.account = { UnreservedConcurrentExecutions: 1000 };
  const settings = await serveLambdaApi(lake.functions, lake.account);
  lake.doctor = (words, more) => lake.tk(`doctor ${words} --dry-run`, { settings: { ...settings, ...more } });
  lake.runDoctor = async (table = "") => {
    const { code, out } = await lake.doctor(`${table}--stage prod --json`);
    const all = JSON.parse(out).findings.filter(({ check }) => check === "function");
    const named = all.map((finding) => ({ ...finding, name: finding.subject.replace("tablekeeper-prod-", "") }));
    return { code, all: named, faults: named.filter(({ verdict }) => verdict === "fail") };
  };
  lake.refuse = (who, refused, name, message) => {
    lake.asFunction = (caller, operation, _, next) => {
      if (caller !== who || operation !== refused) return next();
      throw Object.assign(new Error(message), { name, $metadata: { httpStatusCode: 403 } });
    };
  };
  lake.sandbox.resetRequests();
  return lake;
}

test.each(["", "db.t "])("doctor %s--stage runs every function, and nothing is written", async (table) => {
  const lake = await openStage();
  const looked = new Set();
  lake.asFunction = (name, operation, _, next) => looked.add(`${name} ${operation}`) && next();
  const { code, all } = await lake.runDoctor(table);
  expect([code, ...all.map(({ name, verdict }) => `${verdict} ${name}`)]).toEqual([
    0,
    ...Object.keys(JOBS).map((name) => `ok ${name}`),
    "untried the stage prod",
  ]);
  expect([...looked]).toContain("register-objects BatchGetPartition");
  expect(lake.writes()).toEqual([]);
});

test("an account that cannot run all of the stack's invocations at once gets a warning", async () => {
  const lake = await openStage();
  lake.account.UnreservedConcurrentExecutions = 10;
  const { all } = await lake.runDoctor();
  expect(all.filter(({ verdict }) => verdict === "warn")).toMatchObject([
    { code: "concurrencyTooLow", detail: expect.stringContaining("10 invocations") },
  ]);
});

test("a function whose connection is reset is not invoked again", async () => {
  const lake = await openStage();
  let invocations = 0;
  lake.functions["tablekeeper-prod-clean-scratch"].onInvoke = () => ++invocations && "reset";
  expect((await lake.runDoctor()).faults).toMatchObject([{ name: "clean-scratch" }]);
  expect(invocations).toBe(1);
});

test("a finding about a setting is followed by how to change the setting in a deployment", async () => {
  const lake = await openStage();
  const properties = { "partition.retention.period": "7d", "external.table.purge": "true" };
  lake.table({ name: "far", location: "s3://b/far", properties }).put("dt=2026-12-02/f");
  const { out } = await lake.doctor("--stage prod");
  expect(out).toMatch(/not inside TABLEKEEPER_PURGE_LOCATIONS[\s\S]*is the parameter NAME, and in Terraform/);
});

const KMS = "User: x is not authorized to perform: kms:Decrypt on resource: arn:aws:kms:us-east-1:123456789012:key/1";
const GOVERNED = "Insufficient Lake Formation permission(s): Required Select on t";
const GRANT = `--resource '{"Table":{"DatabaseName":"db","Name":"t"}}' --permissions DESCRIBE SELECT INSERT DELETE ALTER`;

test.each([
  ["discover-partitions", "ListObjectsV2", "AccessDenied", "no", "iam", /s3:ListBucket on s3:.*LAKE_BUCKETS/],
  ["clean-scratch", "ListObjectsV2", "AccessDenied", "no", "iam", /s3:ListBucket on s3:/],
  ["hold-deletions", "ListObjectsV2", "AccessDenied", "no", "iam", /s3:ListBucket on s3:\/\/state\//],
  ["register-objects", "GetObject", "AccessDenied", KMS, "kms", /kms:Decrypt.*key\/1.*STATE_KMS_KEYS/],
  ["expire-partitions", "GetDatabases", "GlueEncryptionException", "no", "kms", /CATALOG_KMS_KEYS/],
  ["expire-partitions", "GetPartitions", "AccessDeniedException", GOVERNED, "lakeFormation", GRANT],
  ["expire-partitions", "GetDatabases", "AccessDeniedException", GOVERNED, "lakeFormation", /Wildcard.* SELECT$/],
  ["restore-partitions", "GetTable", "AccessDeniedException", GOVERNED, "lakeFormation", GRANT],
])(
  "when %s alone is refused %s with %s, it names the role and the grant",
  async (name, operation, error, why, guard, grant) => {
    const lake = await openStage();
    lake.refuse(name, operation, error, why);
    const { code, faults } = await lake.runDoctor();
    expect([code, ...new Set(faults.map((fault) => `${fault.name} ${fault.code}`))]).toEqual([
      1,
      `${name} ${guard}GrantMissing`,
    ]);
    expect(faults[0].detail).toMatch(grant);
    expect(faults[0].remedy).toContain(roleOf(name));
  },
);

test.each([
  [1, "1 table that you can see, such as db.it's.", `'{"Table":{"DatabaseName":"db","Name":"it'\\''s"}}'`],
  [101, "1 table that you can see.", "TableWildcard"],
])("a table that is hidden from discovery is noticed among %i more", async (count, text, resource) => {
  const lake = await openStage();
  for (const name of ["it's", ...times(count - 1, (at) => `u${pad(at, 3)}`)]) lake.table({ name });
  lake.asFunction = async (_, operation, __, next) => {
    const reply = await next();
    if (operation === "GetTables")
      reply.output.TableList = reply.output.TableList.filter(({ Name }) => Name !== "it's");
    return reply;
  };
  expect((await lake.runDoctor()).faults).toMatchObject([
    { code: "tableUnseen", text: expect.stringContaining(text), remedy: expect.stringContaining(resource) },
  ]);
});

test("a function that is missing, cannot be invoked or gives no report fails alone", async () => {
  const lake = await openStage();
  delete lake.functions["tablekeeper-prod-hold-deletions"];
  lake.functions["tablekeeper-prod-clean-scratch"].refuse = "AccessDeniedException";
  lake.functions["tablekeeper-prod-restore-partitions"].invoke = async () => null;
  lake.functions["tablekeeper-prod-register-objects"].invoke = () => Promise.reject(new Error("Task timed out"));
  expect((await lake.runDoctor()).faults.map(({ detail }) => detail)).toEqual(
    [
      /^Task timed out$/,
      /not a report/,
      /lambda:InvokeFunction .* Grant that action to your own identity/,
      /There is no function/,
    ].map((text) => expect.stringMatching(text)),
  );
});

test("a reply that is not JSON is shown with its HTTP status", async () => {
  const lake = await openStage();
  lake.functions["tablekeeper-prod-clean-scratch"].errorPage = "<h1>Blocked</h1>";
  expect((await lake.runDoctor()).faults.map(({ detail }) => detail)).toEqual([
    expect.stringMatching(/failed \(UnreadableReply: HTTP 400, [^\n]*error page\)\./),
  ]);
});

test("register-objects previews an event, however dryRun is given with it", async () => {
  const lake = await openStage();
  const event = notification("t/dt=2026-12-02/f");
  for (const preview of [
    { dryRun: true, event },
    { ...event, dryRun: "true" },
  ]) {
    expect(await lake.register(preview)).toMatchObject({ dryRun: true, added: 1 });
  }
  await expect(lake.register({ dryRun: "maybe", event })).rejects.toThrow("dryRun");
  expect(lake.writes()).toEqual([]);
  expect(await lake.register({ dryRun: false, event })).toMatchObject({ dryRun: false, added: 1 });
});
