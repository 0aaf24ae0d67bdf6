import type { Aws } from "../../aws/aws.js";
import type { Seen } from "./finding.js";
import { ok, warn } from "./finding.js";
import { why } from "./reasons.js";

/** Whether a bucket announces new objects. Whether a rule or a subscription hears them is not visible from here. */
export async function checkEvents(aws: Aws, bucket: string): Promise<Seen[]> {
  const call = { resource: `s3://${bucket}/` };
  const { output } = await aws.call("GetBucketNotificationConfiguration", { Bucket: bucket }, call);
  if (output.EventBridgeConfiguration) return [ok(why.eventsToEventBridge())];
  const targets = [
    ...(output.QueueConfigurations ?? []).map(({ Events, QueueArn }) => ({ Events, arn: QueueArn })),
    ...(output.TopicConfigurations ?? []).map(({ Events, TopicArn }) => ({ Events, arn: TopicArn })),
    ...(output.LambdaFunctionConfigurations ?? []).map((to) => ({ Events: to.Events, arn: to.LambdaFunctionArn })),
  ].filter(({ Events = [] }) => Events.some((event) => event.startsWith("s3:ObjectCreated")));
  return [warn(targets.length > 0 ? why.eventsElsewhere(targets.map(({ arn }) => arn)) : why.noEvents())];
}
