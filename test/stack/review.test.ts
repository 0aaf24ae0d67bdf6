import { describe, expect, it } from "vitest";
import { resolveAll } from "./resolve.js";
import { FULL, key, stackOf, templateFor } from "./stack-of.js";

const statementsOf = (policies) => policies.flatMap(({ PolicyDocument }) => PolicyDocument.Statement);

describe("what a security review asks for", () => {
  const { Resources, all, statements } = stackOf(FULL);
  const resourcePolicies = ["SQS::QueuePolicy", "SNS::TopicPolicy", "S3::BucketPolicy"].flatMap(all);

  it("is tags on every resource that takes them", () => {
    const tags = [
      { Key: "Team", Value: "data platform" },
      { Key: "CostCentre", Value: "42" },
      { Key: "tablekeeper:stack", Value: "tablekeeper-prod" },
    ];
    const tagged = Object.values(Resources).filter(({ Properties }) => Properties.Tags);
    for (const { Properties } of tagged) expect(Properties.Tags).toEqual(tags);
    expect([...new Set(tagged.map(({ Type }) => Type.slice(5)))].sort().join(" ")).toBe(
      "CloudWatch::Alarm Events::Rule IAM::Role Lambda::EventSourceMapping Lambda::Function Logs::LogGroup " +
        "S3::Bucket SNS::Topic SQS::Queue",
    );
  });

  it("is a VPC only on request, whose interfaces the functions' own code cannot touch", () => {
    for (const { VpcConfig } of all("Lambda::Function")) {
      expect(VpcConfig).toEqual({ SubnetIds: FULL.VPC_SUBNETS.split(","), SecurityGroupIds: ["sg-0123abcd"] });
    }
    for (const own of Object.values(statements)) {
      const [allowed, denied] = own.filter(({ Action }) => Action.includes("ec2:CreateNetworkInterface"));
      expect(allowed.Effect).toBe("Allow");
      expect(denied).toEqual({
        Action: allowed.Action.filter((action) => action.startsWith("ec2:")),
        Resource: allowed.Resource,
        Effect: "Deny",
        Condition: { Null: { "lambda:SourceFunctionArn": "false" } },
      });
    }
    expect(JSON.stringify(templateFor())).not.toMatch(/VpcConfig|ec2:/);
  });

  it("is the company's keys on queues, topic and logs, and several for the catalog", () => {
    const keysOf = (type, field) => [...new Set(all(type).map((resource) => resource[field]))];
    expect(keysOf("SQS::Queue", "KmsMasterKeyId")).toEqual([key("queue")]);
    expect(keysOf("SNS::Topic", "KmsMasterKeyId")).toEqual([key("topic")]);
    expect(keysOf("Logs::LogGroup", "KmsKeyId")).toEqual([key("log")]);
    const users = (id) =>
      Object.keys(statements).filter((name) => statements[name].some(({ Resource }) => Resource.includes(key(id))));
    expect(users("queue")).toEqual(["discover-partitions", "register-objects", "expire-partitions", "clean-scratch"]);
    expect(users("old-catalog")).toEqual(Object.keys(statements));
  });

  it("is one TLS-only policy on each queue, on the topic and on the bucket", () => {
    expect(resourcePolicies).toHaveLength(["SQS::Queue", "SNS::Topic", "S3::Bucket"].flatMap(all).length);
    const denials = statementsOf(resourcePolicies).filter(
      ({ Effect, Condition }) => Effect === "Deny" && Condition.Bool["aws:SecureTransport"] === "false",
    );
    expect(new Set(denials.map(({ Resource }) => Resource[0])).size).toBe(resourcePolicies.length);
  });

  it("is a source, with its account, wherever a service may send", () => {
    const senders = statementsOf(resourcePolicies)
      .filter(({ Effect }) => Effect === "Allow")
      .map(({ Principal, Condition: { ArnEquals, ArnLike, StringEquals } }) => {
        const accounts = (ArnEquals ?? ArnLike)["aws:SourceArn"].map((arn) => arn.split(":")[4]);
        return `${Principal.Service} ${StringEquals?.["aws:SourceAccount"] ?? accounts}`;
      });
    expect([...new Set(senders)].sort()).toEqual([
      "cloudwatch.amazonaws.com 123456789012",
      "events.amazonaws.com 123456789012",
      "s3.amazonaws.com 123456789012,111122223333",
      "sns.amazonaws.com 123456789012",
    ]);
    for (const { SourceArn } of all("Lambda::Permission")) expect(SourceArn).toContain(":123456789012:");
  });

  it("is no ARN that is tied to one partition of AWS", () => {
    const inChina = JSON.parse(JSON.stringify(FULL).replaceAll("arn:aws:", "arn:aws-cn:"));
    const template = templateFor(inChina);
    const deployed = JSON.stringify(resolveAll([template.Resources, template.Outputs], template, undefined, "aws-cn"));
    expect(new Set(deployed.match(/arn:[^:]*:/g))).toEqual(new Set(["arn:aws-cn:"]));
  });
});

describe("an ARN that is given", () => {
  const defaultsOf = (given) =>
    Object.fromEntries(Object.entries(templateFor(given).Parameters).map(([id, { Default }]) => [id, Default]));

  it("is one parameter of the template, which all its uses follow, and another in its region may take its place", () => {
    const template = templateFor({ QUEUE_KMS_KEY: key("a"), LOG_KMS_KEY: key("a"), LAKE_KMS_KEYS: key("unused") });
    const [parameter, ...others] = Object.values(template.Parameters);
    expect(parameter.Description).toEqual(`Given as QUEUE_KMS_KEY and LOG_KMS_KEY: ${key("a")}`);
    expect(others).toEqual([]);
    expect(key("b")).toMatch(RegExp(parameter.AllowedPattern));
    expect(key("b").replace("us-east-1", "eu-west-1")).not.toMatch(RegExp(parameter.AllowedPattern));
    parameter.Default = key("b");
    expect(resolveAll(template.Resources, template)).toEqual(
      stackOf({ QUEUE_KMS_KEY: key("b"), LOG_KMS_KEY: key("b") }).Resources,
    );
  });

  it("takes effect in an update that keeps every parameter's previous value", () => {
    const previous = defaultsOf({ QUEUE_KMS_KEY: key("a"), STATE_KMS_KEYS: key("b") });
    const next = defaultsOf({ QUEUE_KMS_KEY: key("c"), STATE_KMS_KEYS: `${key("d")},${key("b")}` });
    expect({ ...next, ...previous }).toMatchObject(next);
  });

  it("is refused past CloudFormation's quota of parameters", () => {
    const EVENT_TOPICS = Array.from({ length: 201 }, (_, at) => FULL.EVENT_TOPICS + at);
    expect(() => templateFor({ EVENT_TOPICS })).toThrow("201 are given");
  });
});
