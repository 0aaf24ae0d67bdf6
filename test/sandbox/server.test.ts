import { fromTemporaryCredentials } from "@aws-sdk/credential-providers";
import { expect, it } from "vitest";
import { connect, NOON, outcome, served } from "./clients.js";

const RoleArn = "arn:aws:iam::123456789012:role/reader";

function assume(server, params = {}) {
  return fromTemporaryCredentials({
    params: { RoleArn, RoleSessionName: "test", ...params },
    masterCredentials: { accessKeyId: "sandbox", secretAccessKey: "sandbox" },
    clientConfig: { endpoint: server.url, region: "us-east-1" },
  })();
}

it("takes the Date header from the sandbox's clock", async () => {
  const { sandbox, server } = await served();
  sandbox.setTime(Date.UTC(2030, 0, 1));
  sandbox.advance(61_000);
  const reply = await fetch(`${server.url}/lake`, { method: "HEAD" });
  expect(reply.headers.get("date")).toBe("Tue, 01 Jan 2030 00:01:01 GMT");
});

it("redirects a request that is signed for another region than the bucket's", async () => {
  const { sandbox, server, s3 } = await served();
  sandbox.s3.createBucket("far", { region: "eu-west-1" });
  await expect(s3.listObjectsV2({ Bucket: "far" })).rejects.toMatchObject({
    name: "PermanentRedirect",
    $response: { statusCode: 301, headers: { "x-amz-bucket-region": "eu-west-1" } },
  });
  expect(await outcome(connect(server.env, { region: "eu-west-1" }).s3.listObjectsV2({ Bucket: "far" }))).toBe("ok");
});

it("cuts a request in flight when connections are dropped", async () => {
  const { sandbox, server, s3 } = await served();
  sandbox.intercept((_request, next) => {
    server.dropConnections();
    return next();
  });
  expect(await outcome(s3.listObjectsV2({ Bucket: "lake" }))).toBe("ECONNRESET");
});

it("refuses a subresource instead of taking it for the object", async () => {
  const { sandbox, s3 } = await served();
  sandbox.s3.put("lake", "k");
  expect(await outcome(s3.deleteObjectTagging({ Bucket: "lake", Key: "k" }))).toBe("501 NotImplemented");
  expect(sandbox.s3.keys("lake")).toEqual(["k"]);
});

it("records a session, and refuses it once it has expired", async () => {
  const { sandbox, server } = await served();
  const credentials = await assume(server, { DurationSeconds: 900, Policy: "{}" });
  const { accessKeyId } = credentials;
  expect(sandbox.sts.sessions.get(accessKeyId)).toEqual({ roleArn: RoleArn, policy: "{}", expiration: NOON + 900_000 });

  const { s3 } = connect(server.env, { credentials });
  await s3.listObjectsV2({ Bucket: "lake" });
  expect(sandbox.requests.at(-1)).toMatchObject({ accessKeyId, region: "us-east-1" });
  sandbox.advance(900_000);
  expect(await outcome(s3.listObjectsV2({ Bucket: "lake" }))).toBe("400 ExpiredToken");
});

it.each([{ DurationSeconds: 3601 }, { Policy: "x".repeat(2049) }])(
  "refuses a session over limit %#",
  async (params) => {
    const { server } = await served();
    expect(await outcome(assume(server, params))).toBe("400 ValidationError");
  },
);

it("hands out messages as Lambda records, by the sandbox's clock", async () => {
  const { sandbox, server, sqs } = await served();
  const QueueUrl = sandbox.sqs.createQueue("work");
  expect(QueueUrl).toBe(`${server.url}/123456789012/work`);
  await sqs.sendMessage({ QueueUrl, MessageBody: "job", DelaySeconds: 5 });
  expect(sandbox.sqs.receive(QueueUrl)).toEqual([]);
  sandbox.advance(5000);
  expect(sandbox.sqs.receive(QueueUrl)).toMatchObject([{ body: "job", eventSource: "aws:sqs" }]);
  sandbox.advance(29_999);
  expect(sandbox.sqs.receive(QueueUrl)).toEqual([]);
  sandbox.advance(1);
  const [again] = sandbox.sqs.receive(QueueUrl);
  expect(again.attributes.ApproximateReceiveCount).toEqual("2");
  expect(sandbox.sqs.depth(QueueUrl)).toBe(1);
  sandbox.sqs.acknowledge(QueueUrl, again.messageId);
  expect(sandbox.sqs.depth(QueueUrl)).toBe(0);
});
