import { describe, expect, it } from "vitest";
import { keepSubscriptionIds } from "../../infra/stack/subscriptions.js";
import { RELEASED, RELEASED_0_2, RELEASED_PARAMETERS } from "./released.js";
import { ofType, resolveAll } from "./resolve.js";
import { FULL, templateFor } from "./stack-of.js";

/** The properties whose change makes CloudFormation replace a resource, by its reference for each type. */
const REPLACING = {
  "AWS::S3::Bucket": ["BucketName"],
  "AWS::S3::BucketPolicy": ["Bucket"],
  "AWS::SQS::Queue": ["QueueName", "FifoQueue"],
  "AWS::SQS::QueuePolicy": [],
  "AWS::SNS::Topic": ["TopicName", "FifoTopic"],
  "AWS::SNS::Subscription": ["TopicArn", "Protocol", "Endpoint"],
  "AWS::IAM::Role": ["RoleName", "Path"],
  "AWS::Logs::LogGroup": ["LogGroupName"],
  "AWS::Lambda::Function": ["FunctionName", "PackageType"],
  "AWS::Lambda::Permission": ["FunctionName", "Action", "Principal", "SourceArn", "SourceAccount"],
  "AWS::Lambda::EventInvokeConfig": ["FunctionName", "Qualifier"],
  "AWS::Lambda::EventSourceMapping": ["EventSourceArn"],
  "AWS::Events::Rule": ["Name", "EventBusName"],
  "AWS::CloudWatch::Alarm": ["AlarmName"],
  "AWS::CloudWatch::Dashboard": ["DashboardName"],
};

const identities = (template) =>
  Object.fromEntries(
    Object.entries(resolveAll(template.Resources, template))
      // The Serverless Framework's own bucket for the code is no part of the template.
      .filter(([id]) => !id.startsWith("Serverless"))
      .map(([id, { Type, Properties }]) => [id, [Type, ...(REPLACING[Type] ?? []).map((name) => Properties[name])]]),
  );
function upgraded(parameters, deployed = RELEASED) {
  const template = templateFor({ ...RELEASED_PARAMETERS, ...parameters });
  return { ...template, Resources: keepSubscriptionIds(template.Resources, deployed.Resources) };
}
const emailIds = ({ Resources }) =>
  Object.fromEntries(
    ofType(Resources, "SNS::Subscription")
      .filter(({ Protocol }) => Protocol === "email")
      .map(({ id, Endpoint }) => [Endpoint, id]),
  );

describe("a stack of version 0.1.0", () => {
  it("is updated in place: no resource is replaced or removed, and no output", () => {
    expect(identities(upgraded({}))).toMatchObject(identities(RELEASED));
    expect(identities(upgraded({}, upgraded({})))).toEqual(identities(upgraded({})));
    const { ServerlessDeploymentBucketName, ...outputs } = RELEASED.Outputs;
    expect(templateFor(RELEASED_PARAMETERS).Outputs).toMatchObject(outputs);
  });

  it("keeps each subscription under its id, however the list changes then or later", () => {
    const first = upgraded({ ALARM_EMAIL: "new@example.com,oncall@example.com" });
    expect(emailIds(first)).toEqual({
      "new@example.com": expect.stringMatching(/^AlarmEmail[\da-f]{16}$/),
      "oncall@example.com": "AlarmEmail2",
    });
    expect(emailIds(upgraded({ ALARM_EMAIL: "oncall@example.com,new@example.com" }, first))).toEqual(emailIds(first));
  });
});

it("a stack of version 0.2.0 is updated in place: no resource is replaced or removed, and no output", () => {
  expect(identities(templateFor(FULL))).toMatchObject(identities(RELEASED_0_2));
  expect(templateFor(FULL).Outputs).toMatchObject(RELEASED_0_2.Outputs);
});

describe("a new stack's subscriptions", () => {
  it("have ids that follow their endpoints", () => {
    const idsOf = (ALARM_EMAIL) => emailIds(templateFor({ ALARM_EMAIL }));
    const ids = idsOf("a.b@example.com,ab@example.com,c@example.com");
    expect(Object.keys(ids)).toHaveLength(3);
    expect(ids).toMatchObject(idsOf("c@example.com,ab@example.com"));
  });
});
