import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { InputError } from "../../functions/core/errors.js";
import { deployedName } from "../../functions/runtime/grants.js";
import { readSettings, SETTING_NAMES } from "../../functions/runtime/settings.js";
import { gatherParameters } from "../../infra/stack/given.js";
import { PARAMETER_NAMES } from "../../infra/stack/parameters.js";
import { readSchedule } from "../../infra/stack/schedule.js";
import { allows } from "./iam.js";
import { matches } from "./resolve.js";
import { key, stackOf } from "./stack-of.js";

const STATE = "tablekeeper-prod-123456789012-us-east-1";
const ROLE = "arn:aws:iam::111122223333:role/owner";

const many = (count, make) => Array.from({ length: count }, (_, at) => make(at)).join();
const page = (name) => readFileSync(new URL(`../../docs/reference/${name}.md`, import.meta.url), "utf8");
const DELETING = {
  PURGE_LOCATIONS: "s3://lake/sales/",
  SCRATCH_ROOTS: "s3://lake/tmp/",
  STAGING_LOCATIONS: "s3://lake/logs/",
};

describe("parameters", () => {
  it("come from the command line, then the stage, then the default, under any spelling", () => {
    const file = { default: { DRY_RUN: true, lakeBuckets: ["a", "b"], timeout: "2m" }, prod: { "dry-run": false } };
    expect(gatherParameters(["TABLEKEEPER_TIMEOUT=3m", "roles=s3://a/k=v/=arn"], file, "prod", {}).given).toEqual({
      DRY_RUN: "false",
      LAKE_BUCKETS: "a,b",
      TIMEOUT: "3m",
      ROLES: "s3://a/k=v/=arn",
    });
  });

  it("are not taken from the shell, which draws a warning", () => {
    const { given, warnings } = gatherParameters([], undefined, "prod", { TABLEKEEPER_DRY_RUN: "true" });
    expect(given).toEqual({});
    expect(warnings).toEqual([expect.stringContaining("--param DRY_RUN=")]);
  });

  it("are refused without a value, or twice", () => {
    expect(() => gatherParameters(["DRY_RUN"], undefined, "prod", {})).toThrow("Write --param NAME=value");
    expect(() => gatherParameters(["dryRun=true", "DRY_RUN=false"], undefined, "prod", {})).toThrow("given twice");
  });

  it("carry every setting to every function, which can read them", () => {
    const settings = {
      ...DELETING,
      STATE_LOCATION: "s3://kept/tk/",
      CATALOG_ID: "111122223333",
      DATABASE_PATTERN: "a*|b",
      TABLE_PATTERN: "t*",
      TABLE_TYPES: "EXTERNAL_TABLE",
      DISCOVER_BY_DEFAULT: "true",
      TABLE_CONCURRENCY: "3",
      PURGE_DELAY: "3d",
      SCRATCH_MAX_IDLE: "9d",
      STAGING_MAX_IDLE: "2d",
      STAGING_NAMES: ".staging_*",
      MIN_RETENTION: "7d",
      REFERENCES_IGNORE: "hr.*",
      LEASE_TTL: "90s",
      ROLES: `s3://other/=${ROLE}`,
    };
    expect(PARAMETER_NAMES).toEqual(expect.arrayContaining(SETTING_NAMES));
    for (const { Environment } of stackOf(settings).all("Lambda::Function")) {
      const environment = Environment.Variables;
      for (const [name, value] of Object.entries(settings)) expect(environment[`TABLEKEEPER_${name}`]).toBe(value);
      expect(readSettings(environment)).toMatchObject({ tableConcurrency: 3 });
    }
  });

  it("make a dry run of every function but the one that places holds", () => {
    const live = stackOf({ DRY_RUN: "true" })
      .all("Lambda::Function")
      .filter(({ Environment }) => !readSettings(Environment.Variables).dryRun);
    expect(live.map(({ FunctionName }) => FunctionName)).toEqual(["tablekeeper-prod-hold-deletions"]);
  });

  it.each([
    [{ DRY: "true" }, "Did you mean"],
    [{ BUCKETS: "a" }, "Did you mean LAKE_BUCKETS or EVENT_BUCKETS?"],
    [{ TABLE_PATTERN: " " }, "TABLE_PATTERN is empty"],
    [{ LAKE_BUCKETS: "*" }, "not one bucket's name"],
    [{ LAKE_BUCKETS: "one two" }, "commas between them"],
    [{ LAKE_BUCKETS: "arn:aws:s3:::lake" }, "not one bucket's name"],
    [{ LAKE_BUCKETS: "s3://lake/sales/" }, "Give the bucket alone: lake"],
    [{ LAKE_BUCKETS: "Lake" }, /LAKE_BUCKETS: .*lowercase/],
    [{ PURGE_DELAY: "1w" }, /PURGE_DELAY: "1w" is not a duration/],
    [{ PURGE_LOCATIONS: "s3://laek/sales/" }, "s3://laek/sales/ is in none of LAKE_BUCKETS"],
    [{ EVENT_BUCKETS: "other" }, "EVENT_BUCKETS: s3://other/ is in none"],
    [{ STATE_LOCATION: "s3://lake/" }, "STATE_LOCATION contains s3://lake/, which is part of the lake"],
    [{ STATE_LOCATION: "s3://partner/", ROLES: `s3://partner/=${ROLE}` }, "STATE_LOCATION contains s3://partner/,"],
    [{ STATE_LOCATION: "s3://lake/x/", ROLES: `s3://lake/x/records/=${ROLE}` }, "contains s3://lake/x/records/,"],
    [{ ...DELETING, STATE_LOCATION: "s3://lake/tmp/tk/" }, "overlaps s3://lake/tmp/"],
    [{ QUEUE_URL: "https://sqs.example.com/1/q" }, /QUEUE_URL: .*none/],
    [{ WORKER_CONCURRENCY: "1" }, /WORKER_CONCURRENCY: .*from 2 to 1000/],
    [{ TIMEOUT: "16m" }, "from 1m to 15m"],
    [{ LOG_RETENTION_DAYS: "10" }, "Use one of: 1, 3, 5, 7, 14"],
    [{ LAKE_KMS_KEYS: "arn:aws:kms:us-east-1:123456789012:alias/lake" }, "not an alias"],
    [{ VPC_SUBNETS: "subnet-0123abcd" }, "needs both VPC_SUBNETS"],
    [{ VPC_SUBNETS: "vpc-0123abcd" }, "not a subnet's id"],
    [{ TAGS: "Team:data" }, "Write Key=value"],
    [{ TAGS: "Team=data;Env=prod" }, "is not a tag"],
    [{ TAGS: "Team=data,team=ops" }, "has two values"],
    [{ TAGS: "aws:owner=me" }, "reserved key"],
    [{ EVENT_ACCOUNTS: "1111-2222-3333" }, "twelve digits"],
    [{ LOG_KMS_KEY: key("k").replace("us-east-1", "eu-west-1") }, "is in eu-west-1, but the stack is in us-east-1"],
    [{ TOPIC_KMS_KEY: key("k"), ALARM_TOPIC: "arn:aws:sns:us-east-1:123456789012:t" }, "encrypt ALARM_TOPIC yourself"],
    [{ ALARM_EMAIL: "lake" }, "not an email address"],
    [{ DISCOVER_SCHEDULE: "5" }, /DISCOVER_SCHEDULE: "5" is not a schedule/],
    [{ DISCOVER_SCHEDULE: "90s" }, "whole number of minutes"],
    [{ DISCOVER_SCHEDULE: "cron(0 3 * * *)" }, "six fields"],
    [{ DISCOVER_SCHEDULE: "cron(0 24 * * ? *)" }, "not a schedule"],
    [{ DISCOVER_SCHEDULE: "cron(0 3 ? * FUN *)" }, "not a schedule"],
    [{ EXPIRE_SCHEDULE: "cron(0 3 1 * ? *)" }, "differs from week to week"],
    [{ EXPIRE_SCHEDULE: "7d" }, "at least every six days"],
    [{ SCRATCH_ROOTS: many(200, (at) => `s3://lake/scratch-${at}/`) }, "Lambda's limit of 4 KB"],
    [{ STAGING_LOCATIONS: many(30, (at) => `s3://lake/${at}/`) }, "clean-scratch is over IAM's limit"],
    [{ EVENT_BUCKETS: many(40, (at) => `s3://lake/table-${at}/`) }, "more places than fit"],
  ])("refuse bad input %#, with its cause and remedy", (parameters, message) => {
    expect(() => stackOf(parameters)).toThrow(message);
    expect(() => stackOf(parameters)).toThrow(InputError);
  });

  it("leave room in every name for the longest stage and region", () => {
    const { all } = stackOf({}, { stage: "s".repeat(16), region: "ap-southeast-7" });
    expect(Math.max(...all("IAM::Role").map(({ RoleName }) => RoleName.length))).toBeLessThanOrEqual(64);
    expect(all("S3::Bucket")[0].BucketName.length).toBeLessThanOrEqual(63);
    for (const stage of ["s".repeat(17), "Prod"]) expect(() => stackOf({}, { stage })).toThrow("cannot be a stage");
  });

  it.each([
    ["15m", "rate(15 minutes)", 15],
    ["60m", "rate(1 hour)", 60],
    ["rate(1 minutes)", "rate(1 minute)", 1],
    ["cron(0/20 * * * ? *)", "cron(0/20 * * * ? *)", 20],
    ["cron(0 22-2 * * ? *)", "cron(0 22-2 * * ? *)", 20 * 60],
    ["cron(30 3,15 ? * mon-fri *)", "cron(30 3,15 ? * MON-FRI *)", 60 * 60],
  ])("read the schedule %s as %s, with at most %i minutes between runs", (typed, expression, minutes) => {
    expect(readSchedule(typed)).toEqual({ expression, gapMs: minutes * 60_000 });
  });
});

describe("roles", () => {
  const object = (path) => `arn:aws:s3:::${path}`;
  const table = (name, account = "123456789012") => `arn:aws:glue:us-east-1:${account}:table/${name}`;

  it("can by default do nothing in the lake but list it", () => {
    const inLake = Object.values(stackOf().statements)
      .flat()
      .filter(({ Resource }) => Resource.some((arn) => arn === "*" || /^arn:aws:s3:::(?!tablekeeper-)/.test(arn)));
    expect(new Set(inLake.flatMap(({ Action }) => Action))).toEqual(
      new Set(["s3:ListBucket", "glue:GetSchemaVersion"]),
    );
  });

  it.each([
    ["lake/sales/t/dt=1/f", ["expire"]],
    ["lake/salesforce/f", []],
    ["lake/tmp/u/s/f", ["clean"]],
    ["lake/logs/t/dt=1/f", []],
    ["lake/logs/t/dt=1/.hive-staging_1/f", ["clean"]],
    ["lake/logs/_temporary/f", ["clean"]],
    ["lake/logs/t/not_temporary/f", []],
    ["lake/other/_temporary/f", []],
    [`${STATE}/records/db.t/1.json`, ["discover", "register", "expire", "restore"]],
    [`${STATE}/receipts/db.t/1.json`, []],
    [`${STATE}/leases/db.t.json`, []],
    [`${STATE}/references/1.json`, []],
    [`${STATE}/history/1.json`, []],
  ])("let %s be deleted by %j", (path, functions) => {
    expect(stackOf(DELETING).who("s3:DeleteObject", object(path))).toEqual(functions);
  });

  it("let the cleaner into the staging directories that STAGING_NAMES adds", () => {
    const path = object("lake/logs/t/dt=1/.staging_7/f");
    expect(stackOf(DELETING).who("s3:DeleteObject", path)).toEqual([]);
    expect(stackOf({ ...DELETING, STAGING_NAMES: ".staging_*" }).who("s3:DeleteObject", path)).toEqual(["clean"]);
  });

  it("read every table's partitions only if they delete data or check a hold", () => {
    const { who } = stackOf({ ...DELETING, DATABASE_PATTERN: "sales" });
    expect(who("glue:GetPartitions", table("hr/staff"))).toEqual(["expire", "clean", "hold"]);
  });

  it.each(["s3:GetObject", "s3:PutObject"])("have %s on no settings but their own", (action) => {
    expect(stackOf().who(action, object(`${STATE}/settings/expire-partitions.json`))).toEqual(["expire"]);
  });

  it("write no reading of what is in use but their own", () => {
    expect(stackOf(DELETING).who("s3:PutObject", object(`${STATE}/references/clean-scratch.json`))).toEqual(["clean"]);
  });

  it.each(["s3:PutObject", "s3:DeleteObject"])("cannot be given %s on a hold by any other policy", (action) => {
    const { statements } = stackOf(DELETING);
    const administrator = { Effect: "Allow", Action: "*", Resource: "*" };
    const may = (name) => allows([...statements[name], administrator], action, object(`${STATE}/holds/1.json`));
    expect(Object.keys(statements).filter(may)).toEqual(["hold-deletions"]);
  });

  it.each(["s3:PutObject", "s3:DeleteObject"])("cannot be given %s on the policy or its earlier versions", (action) => {
    const { statements } = stackOf(DELETING);
    const administrator = { Effect: "Allow", Action: "*", Resource: "*" };
    const whoMay = (key) =>
      Object.keys(statements).filter((name) =>
        allows([...statements[name], administrator], action, object(`${STATE}/${key}`)),
      );
    expect(whoMay("policy/current.json")).toEqual([]);
    expect(whoMay("policy/versions/000001.json")).toEqual([]);
    expect(whoMay("elsewhere.json")).toEqual(Object.keys(statements));
  });

  it("let hold-deletions change nothing but holds and its log, and reach no part of the lake", () => {
    const rights = stackOf({ ...DELETING, ROLES: `s3://partner/=${ROLE}` })
      .statements["hold-deletions"].filter(({ Effect }) => Effect === "Allow")
      .flatMap(({ Action, Resource }) => Action.map((action) => `${action} ${Resource}`))
      .filter((right) => !/^(?:glue:Get|logs:)/.test(right));
    expect(rights).toEqual([
      `s3:ListBucket ${object(STATE)}`,
      `s3:GetObject ${object(STATE)}/holds/*`,
      `s3:PutObject ${object(STATE)}/holds/*`,
      `s3:GetObject ${object(STATE)}/references/held.json`,
      `s3:PutObject ${object(STATE)}/references/held.json`,
    ]);
  });

  it("write nothing in the lake but scratch markers", () => {
    const { who } = stackOf(DELETING);
    const paths = ["lake/tmp/u/s/inuse.lck", "lake/tmp/u/s/f", "lake/sales/inuse.lck"];
    expect(paths.map((path) => who("s3:PutObject", object(path)))).toEqual([["clean"], [], []]);
  });

  it("have no wildcard action, and none that changes a table, a database or a bucket", () => {
    const actions = Object.values(stackOf({ ...DELETING, CATALOG_KMS_KEY: key("c") }).statements)
      .flat()
      .flatMap(({ Action }) => Action);
    expect(actions).toContain("glue:GetTable");
    expect(
      actions.filter((action) => /\*|^glue:(?!Get|\w+Partition$)|^s3:(?:Put|Delete)(?!Object$)/.test(action)),
    ).toEqual([]);
  });

  it("change partitions only within the patterns and the catalog, yet see every table", () => {
    const { who } = stackOf({ DATABASE_PATTERN: "Sales|logs_*", TABLE_PATTERN: "o*", CATALOG_ID: "111122223333" });
    const droppers = (name, account = "111122223333") => who("glue:BatchDeletePartition", table(name, account));
    expect(droppers("sales/orders")).toEqual(["discover", "expire"]);
    expect(droppers("logs_eu/old")).toEqual(["discover", "expire"]);
    expect([droppers("hr/orders"), droppers("sales/items"), droppers("sales/orders", "123456789012")].flat()).toEqual(
      [],
    );
    expect(who("glue:GetTables", table("hr/staff", "111122223333"))).toContain("expire");
  });

  it("have no right of their own where another role acts", () => {
    const { who } = stackOf({ ...DELETING, ROLES: `s3://lake/sales/=${ROLE}` });
    expect(who("s3:DeleteObject", object("lake/sales/t/f"))).toEqual([]);
    expect(who("sts:AssumeRole", ROLE)).toEqual(["discover", "register", "expire", "restore"]);
  });

  it("use the state's and the catalog's keys, and the lake's only for markers", () => {
    const keys = { STATE_KMS_KEYS: [key("new"), key("old")], CATALOG_KMS_KEY: key("glue"), LAKE_KMS_KEYS: key("lake") };
    const { statements, all } = stackOf({ ...DELETING, ...keys });
    const keysOf = (name) =>
      statements[name]
        .filter(({ Action }) => Action.includes("kms:Decrypt"))
        .flatMap(({ Resource, Condition }) =>
          Resource.map((arn) => `${arn} ${Condition.StringLike["kms:ViaService"]}`),
        );
    expect(keysOf("expire-partitions")).toEqual([`${key("new")} s3.*`, `${key("old")} s3.*`, `${key("glue")} glue.*`]);
    expect(keysOf("clean-scratch")).toContain(`${key("lake")} s3.*`);
    expect(JSON.stringify(all("S3::Bucket")[0].BucketEncryption)).toContain(key("new"));
  });
});

describe("the state bucket", () => {
  it("is private, encrypted and versioned, loses old versions, and outlives the stack", () => {
    const { Resources, Outputs } = stackOf();
    const { DeletionPolicy, UpdateReplacePolicy, Properties } = Resources.StateBucket;
    expect(DeletionPolicy).toEqual("RetainExceptOnCreate");
    expect(UpdateReplacePolicy).toEqual("Retain");
    expect(Object.values(Properties.PublicAccessBlockConfiguration)).toEqual([true, true, true, true]);
    expect(JSON.stringify(Properties.BucketEncryption)).toContain("AES256");
    expect(Properties.VersioningConfiguration.Status).toBe("Enabled");
    // A current object may be all that keeps a partition expired.
    expect(Properties.LifecycleConfiguration.Rules.flatMap(Object.keys).sort()).toEqual([
      "ExpiredObjectDeleteMarker",
      "Id",
      "NoncurrentVersionExpiration",
      "Status",
    ]);
    expect(Outputs.StateLocation.Value).toBe(`s3://${STATE}/`);
  });

  it("is adopted by its location with the same rights, and the stack then owns no bucket", () => {
    const adopted = stackOf({ STATE_LOCATION: `s3://${STATE}` });
    expect(adopted.statements).toEqual(stackOf().statements);
    expect(Object.values(adopted.Resources).filter(({ Type }) => /S3|Custom/.test(Type))).toEqual([]);
  });
});

it("names its functions as --stage expects", () => {
  const { all, statements } = stackOf();
  expect(all("Lambda::Function").map(({ FunctionName }) => FunctionName)).toEqual(
    Object.keys(statements).map((name) => deployedName("prod", name)),
  );
});

describe("triggers", () => {
  it("give each queue a cap, a dead-letter queue and six times its function's timeout", () => {
    const { all } = stackOf({ WORKER_CONCURRENCY: "7", EVENT_CONCURRENCY: "3", TIMEOUT: "10m" });
    const read = all("Lambda::EventSourceMapping").map(({ EventSourceArn, FunctionName, ScalingConfig }) => {
      const queue = all("SQS::Queue").find(({ QueueName }) => EventSourceArn.endsWith(`:${QueueName}`));
      const { Timeout, RecursiveLoop } = all("Lambda::Function").find((one) => FunctionName.endsWith(one.FunctionName));
      expect(queue.RedrivePolicy.deadLetterTargetArn).toBe(`${EventSourceArn}-dead`);
      return [ScalingConfig.MaximumConcurrency, Timeout, queue.VisibilityTimeout, RecursiveLoop];
    });
    const worker = [7, 600, 3600, "Allow"];
    expect(read).toEqual([worker, [3, 60, 360, undefined], worker, worker]);
  });

  it("are 5 minutes, an hour and 30 minutes, and one that is off has no alarm for its timer", () => {
    const schedules = ({ all }) => all("Events::Rule").flatMap(({ ScheduleExpression }) => ScheduleExpression ?? []);
    expect(schedules(stackOf())).toEqual(["rate(5 minutes)", "rate(1 hour)", "rate(30 minutes)"]);
    const changed = stackOf({ EXPIRE_SCHEDULE: "off", SCRATCH_SCHEDULE: "1d" });
    expect(schedules(changed)).toEqual(["rate(5 minutes)", "rate(1 day)"]);
    const timers = changed.all("CloudWatch::Alarm").filter(({ MetricName }) => MetricName === "TimerRuns");
    expect(timers.map(({ Period, EvaluationPeriods }) => (Period * EvaluationPeriods) / 3600)).toEqual([0.5, 72]);
  });

  it.each([
    [{}, ["lake/sales/f", "lake/salesforce/f", "logs/f"]],
    [{ EVENT_BUCKETS: "s3://lake/sales" }, ["lake/sales/f"]],
    [{ EVENT_BUCKETS: "s3://lake/sales/,logs" }, ["lake/sales/f", "logs/f"]],
    [{ EVENT_BUCKETS: "none" }, []],
  ])("with %j take the events of %j", (parameters, taken) => {
    const rules = stackOf({ LAKE_BUCKETS: "lake,s3://logs/", ...parameters })
      .all("Events::Rule")
      .filter((rule) => rule.EventPattern);
    const isTaken = (path) => {
      const [, name, key] = /(\w+)\/(.*)/.exec(path);
      const event = {
        source: "aws.s3",
        "detail-type": "Object Created",
        detail: { bucket: { name }, object: { key } },
      };
      return rules.some(({ EventPattern }) => matches(EventPattern, event));
    };
    expect(["lake/sales/f", "lake/salesforce/f", "logs/f", "stranger/sales/f"].filter(isTaken)).toEqual(taken);
  });

  it("subscribe the event queue to existing topics, and admit only the named senders", () => {
    const topic = "arn:aws:sns:eu-west-1:111122223333:uploads";
    const { all, Outputs } = stackOf({ EVENT_BUCKETS: "none", EVENT_TOPICS: topic });
    const Endpoint = Outputs.EventQueueArn.Value;
    expect(all("SNS::Subscription")).toMatchObject([{ TopicArn: topic, Region: "eu-west-1", Endpoint }]);
    const senders = all("SQS::QueuePolicy")
      .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
      .filter(({ Effect }) => Effect === "Allow")
      .map(({ Principal, Condition }) => [Principal.Service, ...Condition.ArnEquals["aws:SourceArn"]]);
    expect(senders).toEqual([
      ["s3.amazonaws.com", "arn:aws:s3:::lake"],
      ["sns.amazonaws.com", topic],
    ]);
  });
});

describe("alarms", () => {
  it("each go to the topic, name a command, and have an entry in the runbook", () => {
    const topic = "arn:aws:sns:us-east-1:123456789012:pager";
    const { all } = stackOf({ ALARM_TOPIC: topic });
    expect(all("SNS::Topic")).toEqual([]);
    expect(all("CloudWatch::Alarm")).toHaveLength(22);
    for (const { AlarmActions, AlarmDescription, AlarmName } of all("CloudWatch::Alarm")) {
      expect(AlarmActions).toEqual([topic]);
      expect(AlarmDescription).toMatch(/run: (?:tablekeeper status|aws logs tail) /);
      const entry = AlarmName.split("-").slice(4).join("-");
      expect(page("runbook")).toContain(`\n### ${entry}\n`);
    }
  });

  it("give a command that reads the stack's own catalog and state", () => {
    const commandsOf = (parameters) =>
      new Set(
        stackOf(parameters)
          .all("CloudWatch::Alarm")
          .flatMap(({ AlarmDescription }) => /run: (.*tablekeeper status.*)/.exec(AlarmDescription)?.[1] ?? []),
      );
    const status = "tablekeeper status --failing --region us-east-1 --state";
    const ofStage = "tablekeeper status --failing --stage prod --region us-east-1";
    expect(commandsOf({})).toEqual(new Set([`${status} s3://${STATE}/`, ofStage]));
    expect(commandsOf({ CATALOG_ID: "111122223333", STATE_LOCATION: "s3://kept/my state/" })).toEqual(
      new Set([`TABLEKEEPER_CATALOG_ID=111122223333 ${status} 's3://kept/my state/'`, ofStage]),
    );
  });

  it.each(["1m", "2h", "9h", "6d"])("look back no further than CloudWatch can, and past a gap of %s", (gap) => {
    const alarms = stackOf({ EXPIRE_SCHEDULE: gap }).all("CloudWatch::Alarm");
    for (const { Period, EvaluationPeriods } of alarms) {
      expect(Period * EvaluationPeriods).toBeLessThanOrEqual(Period < 3600 ? 86_400 : 604_800);
    }
    const timer = alarms.find(({ AlarmName }) => AlarmName.endsWith("expire-partitions-timer"));
    expect(timer.Period * timer.DatapointsToAlarm * 1000).toBeGreaterThan(readSchedule(gap).gapMs);
  });

  it.each(["1m", "1h", "6d", "cron(0 3 ? * MON-FRI *)", "off"])("keep tables in trouble between runs at %s", (gap) => {
    const alarms = stackOf({ EXPIRE_SCHEDULE: gap }).all("CloudWatch::Alarm");
    expect(alarms.filter(({ MetricName }) => MetricName === "TablesInTrouble")).toMatchObject([
      {
        AlarmName: "tablekeeper-prod-expire-partitions-tables-in-trouble",
        ComparisonOperator: "GreaterThanThreshold",
        Threshold: 0,
        DatapointsToAlarm: 1,
        TreatMissingData: "ignore",
      },
    ]);
  });

  it("are all on the dashboard", () => {
    const { all } = stackOf();
    const { widgets } = JSON.parse(all("CloudWatch::Dashboard")[0].DashboardBody);
    expect(widgets[0].properties.alarms.map((arn) => arn.split(":alarm:")[1])).toEqual(
      all("CloudWatch::Alarm").map(({ AlarmName }) => AlarmName),
    );
  });
});
