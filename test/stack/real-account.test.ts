import { expect, test } from "vitest";
import { lambdaHandler } from "../../functions/runtime/lambda.js";
import { FULL, stackOf } from "./stack-of.js";

test("in a VPC, each function that has no timer is invoked weekly, with an event that does nothing", async () => {
  const weekly = (parameters) =>
    stackOf(parameters)
      .all("Events::Rule")
      .flatMap(({ ScheduleExpression, Targets }) => (ScheduleExpression === "rate(7 days)" ? Targets : []));
  const targets = weekly({ ...FULL, EXPIRE_SCHEDULE: "off" });
  expect(targets.map(({ Arn }) => Arn.replace(/.*prod-/, ""))).toEqual([
    "register-objects",
    "expire-partitions",
    "restore-partitions",
    "hold-deletions",
  ]);
  expect(weekly({})).toEqual([]);

  const handler = lambdaHandler("expire-partitions", () => Promise.reject(new Error("The job ran.")));
  expect(await handler(JSON.parse(targets[1].Input))).toMatchObject({ tables: [], requests: {} });
});

test.each([
  { region: "eu-west-1", allowsLoops: true, tagsTriggers: true },
  { region: "mx-central-1", allowsLoops: false, tagsTriggers: true },
  { region: "ap-southeast-6", allowsLoops: false, tagsTriggers: true },
  { region: "us-gov-west-1", allowsLoops: false, tagsTriggers: false },
])("in $region the stack uses only what Lambda offers there", ({ region, ...expected }) => {
  const { all } = stackOf({}, { region });
  expect({
    allowsLoops: all("Lambda::Function").some(({ RecursiveLoop }) => RecursiveLoop),
    tagsTriggers: all("Lambda::EventSourceMapping").some(({ Tags }) => Tags),
  }).toEqual(expected);
});

test("every role may look up a schema's version, which has no ARN", () => {
  expect(stackOf().who("glue:GetSchemaVersion", "*")).toHaveLength(6);
});

test("an alarm's description names no file of a checkout, and fits CloudWatch's limit", () => {
  for (const { AlarmName, AlarmDescription } of stackOf(FULL).all("CloudWatch::Alarm")) {
    expect(AlarmDescription, AlarmName).toMatch(/dashboard tablekeeper-prod-us-east-1\./);
    expect(AlarmDescription, AlarmName).not.toMatch(/\.md/);
    expect(AlarmDescription.length, AlarmName).toBeLessThan(1024);
  }
});
