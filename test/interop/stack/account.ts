import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { METRICS_OF } from "../../../functions/runtime/metrics.js";
import { Instance } from "../../../infra/lambda/instance.js";
import { ACCOUNT, REGION } from "../../../infra/sandbox/operation.js";
import { Sandbox } from "../../../infra/sandbox/sandbox.js";
import { serve } from "../../../infra/sandbox/server.js";
import { bridged } from "../../events/senders.js";
import { allows, enforce } from "../../stack/iam.js";
import { matches, ofType, resolveAll } from "../../stack/resolve.js";
import { createTable, DAY, HOUR, MINUTE, NOW, SECOND } from "../../support/lake.js";
import { install } from "../servers.js";

const last = (arn) => arn.split(":").at(-1);

/**
 * Plays CloudFormation, Lambda, EventBridge, IAM and CloudWatch around the sandbox. All that it knows of the stack it
 * reads from the packaged template. `edit` changes the resolved resources first.
 */
export async function deploy({ template, unzipped }, { sandbox = new Sandbox({ now: () => NOW }), edit } = {}) {
  const server = await serve(sandbox);
  const resources = resolveAll(template.Resources, template, server.url);
  edit?.(resources);
  const all = (type) => ofType(resources, type);
  const node = join(await install("node24"), "bin/node");
  const instances = new Map();
  const datapoints = [];
  const began = sandbox.now();
  let removed = false;
  async function remove() {
    if (removed) return;
    removed = true;
    for (const instance of instances.values()) await instance.stop();
    await server.close();
  }
  onTestFinished(remove);

  for (const { BucketName } of all("S3::Bucket").filter((bucket) => bucket.BucketName)) {
    if (sandbox.s3.buckets.has(BucketName)) throw new Error(`${BucketName} already exists.`);
    sandbox.s3.createBucket(BucketName, { versioned: true });
  }
  for (const queue of all("SQS::Queue")) {
    sandbox.sqs.createQueue(queue.QueueName, { visibilitySeconds: queue.VisibilityTimeout });
  }
  const lambdaOf = (name) => all("Lambda::Function").find(({ FunctionName }) => FunctionName.endsWith(last(name)));
  // Each function signs with its own name, which is how the sandbox tells whose statements apply.
  const statementsOf = (name) =>
    all("IAM::Role")
      .find(({ RoleName }) => RoleName === last(lambdaOf(name).Role))
      .Policies.flatMap(({ PolicyDocument }) => PolicyDocument.Statement);
  const refused = enforce(sandbox, statementsOf);
  const demand = (name, action, resource) =>
    expect(allows(statementsOf(name), action, resource), `${name}: ${action} on ${resource}`).toBe(true);

  function hear(line) {
    if (!line.includes('"_aws"')) return;
    const entry = JSON.parse(line);
    for (const { Namespace, Dimensions, Metrics } of entry._aws.CloudWatchMetrics) {
      for (const [names, { Name }] of Dimensions.flatMap((set) => Metrics.map((metric) => [set, metric]))) {
        const metric = [Namespace, Name, ...names.flatMap((name) => [name, entry[name]])].join();
        datapoints.push({ metric, value: entry[Name], at: sandbox.now() });
      }
    }
  }

  async function invoke(name, event) {
    const { FunctionName, Code, Handler, Environment, Timeout, Runtime } = lambdaOf(name);
    expect(Runtime).toEqual("nodejs24.x");
    expect(Handler.split(".")[1]).toEqual("handler");
    const group = `arn:aws:logs:${REGION}:${ACCOUNT}:log-group:/aws/lambda/${FunctionName}`;
    demand(name, "logs:PutLogEvents", `${group}:log-stream:any`);
    if (!instances.has(FunctionName)) {
      const identity = { AWS_ACCESS_KEY_ID: FunctionName, AWS_LAMBDA_FUNCTION_NAME: FunctionName };
      const env = { ...server.env, ...identity, ...Environment.Variables };
      const bundle = join(unzipped[Code.S3Key], `${Handler.split(".")[0]}.mjs`);
      instances.set(FunctionName, await Instance.start(bundle, { env, node, onLog: hear }));
    }
    const before = datapoints.length;
    const result = await instances.get(FunctionName).invoke(event, Timeout * SECOND);
    // The log comes by another pipe than the reply.
    const publishes = METRICS_OF[Handler.split(".")[0]].length > 0;
    if (result.report && publishes)
      await expect.poll(() => datapoints.length, { timeout: MINUTE }).toBeGreaterThan(before);
    return result;
  }

  const rules = all("Events::Rule");
  const ruleArn = ({ id }) => resolveAll({ "Fn::GetAtt": [id, "Arn"] }, template);
  const stopListening = sandbox.s3.onChange(({ kind, bucket, key, etag }) => {
    const type = kind === "created" ? "Object Created" : "Object Deleted";
    const event = bridged(key, { bucket, etag, at: sandbox.now(), "detail-type": type });
    for (const rule of rules.filter(({ EventPattern }) => !removed && EventPattern && matches(EventPattern, event))) {
      const [{ Arn }] = rule.Targets;
      const statements = all("SQS::QueuePolicy").flatMap(({ PolicyDocument }) => PolicyDocument.Statement);
      const admits = ({ Principal, Resource, Condition }) =>
        Principal.Service === "events.amazonaws.com" &&
        Resource.includes(Arn) &&
        Condition.ArnEquals["aws:SourceArn"].includes(ruleArn(rule));
      if (statements.some(admits)) sandbox.sqs.enqueue(last(Arn), JSON.stringify(event));
    }
  });
  onTestFinished(stopListening);

  /** Gives one batch to a function, as its event source mapping does. Undefined if there is none. */
  async function deliver({ EventSourceArn, FunctionName, BatchSize, FunctionResponseTypes }) {
    for (const action of ["ReceiveMessage", "DeleteMessage", "GetQueueAttributes"]) {
      demand(FunctionName, `sqs:${action}`, EventSourceArn);
    }
    const queue = last(EventSourceArn);
    const { RedrivePolicy } = all("SQS::Queue").find(({ QueueName }) => QueueName === queue);
    const Records = sandbox.sqs.receive(queue, BatchSize).filter(({ messageId, body, attributes }) => {
      if (Number(attributes.ApproximateReceiveCount) <= RedrivePolicy.maxReceiveCount) return true;
      sandbox.sqs.enqueue(last(RedrivePolicy.deadLetterTargetArn), body);
      return void sandbox.sqs.acknowledge(queue, messageId);
    });
    if (Records.length === 0) return undefined;
    const { report, error } = await invoke(FunctionName, { Records });
    const failures = FunctionResponseTypes?.includes("ReportBatchItemFailures") ? report?.batchItemFailures : [];
    for (const { messageId } of error === undefined ? Records : []) {
      if (failures.every(({ itemIdentifier }) => itemIdentifier !== messageId))
        sandbox.sqs.acknowledge(queue, messageId);
    }
    return report ?? { error };
  }

  /** Runs the queues until no message is visible, and gives the workers' reports. */
  async function drain() {
    const reports = [];
    for (let before = -1; before < reports.length; ) {
      before = reports.length;
      for (const mapping of all("Lambda::EventSourceMapping").filter(({ Enabled }) => Enabled)) {
        const report = await deliver(mapping);
        if (report) reports.push(report);
      }
    }
    return reports;
  }

  const timerOf = (name) =>
    rules.find((rule) => rule.ScheduleExpression && rule.State === "ENABLED" && rule.Targets[0].Arn.endsWith(name));

  /** One tick of a function's schedule, and all the work that it queues. */
  async function tick(name) {
    const rule = timerOf(name);
    expect(all("Lambda::Permission")).toContainEqual(
      expect.objectContaining({ FunctionName: rule.Targets[0].Arn, SourceArn: ruleArn(rule) }),
    );
    const envelope = { version: "0", id: "tick", account: ACCOUNT, region: REGION, resources: [ruleArn(rule)] };
    const event = { ...envelope, source: "aws.events", "detail-type": "Scheduled Event", detail: {} };
    const timer = await invoke(rule.Targets[0].Arn, event);
    return { timer: timer.report ?? timer, workers: await drain() };
  }

  /** Lets time pass, with every tick that the schedules ask for. */
  async function pass(minutes) {
    for (let minute = 0; minute < minutes; minute++) {
      sandbox.advance(MINUTE);
      for (const { ScheduleExpression, Targets } of rules.filter((rule) => rule.ScheduleExpression)) {
        const [, count, unit] = /^rate\((\d+) (minute|hour|day)s?\)$/.exec(ScheduleExpression);
        const every = count * { minute: MINUTE, hour: HOUR, day: DAY }[unit];
        if ((sandbox.now() - began) % every === 0) await tick(Targets[0].Arn);
      }
    }
  }

  function valuesOf({ Namespace, MetricName, Dimensions, Period, EvaluationPeriods, TreatMissingData }) {
    if (Namespace === "AWS/SQS") {
      const sent = [...sandbox.sqs.queue(Dimensions[0].Value).messages.values()].map((message) => message.sent);
      return {
        ApproximateNumberOfMessagesVisible: [sent.length],
        ApproximateAgeOfOldestMessage: sent.map((at) => (sandbox.now() - at) / SECOND),
      }[MetricName];
    }
    const name = [Namespace, MetricName, ...Dimensions.flatMap(({ Name, Value }) => [Name, Value])].join();
    const since = sandbox.now() - Period * EvaluationPeriods * SECOND;
    const all = datapoints.filter(({ metric }) => metric === name);
    const recent = all.filter(({ at }) => at > since);
    // An alarm that ignores missing data stays as the last value left it.
    return (recent.length === 0 && TreatMissingData === "ignore" ? all.slice(-1) : recent).map(({ value }) => value);
  }

  /** The alarms that are on, named without the stack's prefix. */
  const firing = () =>
    all("CloudWatch::Alarm")
      .filter((alarm) => {
        const values = valuesOf(alarm);
        if (values.length === 0) return alarm.TreatMissingData === "breaching";
        const most = Math.max(...values);
        return alarm.ComparisonOperator === "LessThanThreshold" ? most < alarm.Threshold : most > alarm.Threshold;
      })
      .map(({ AlarmName }) => AlarmName.replace(/^tablekeeper-\w+-/, ""));

  const table = (options) => createTable(sandbox, options);
  return { sandbox, server, all, refused, datapoints, table, invoke, drain, tick, pass, firing, remove };
}
