import type { Aws } from "../../aws/aws.js";
import type { Prefix } from "../../core/prefix.js";
import { deletablePrefixes, type Settings } from "../../core/settings.js";
import type { CheckResult } from "./finding.js";
import { fail, ok, warn } from "./finding.js";
import { why } from "./reasons.js";

/** Finds settings that are each valid, but wrong together. */
export function checkSettings(settings: Settings): CheckResult[] {
  const { state, scratchRoots, purgeLocations, stagingLocations } = settings;
  const seen: CheckResult[] = settings.warnings.map((warning) => warn(warning));
  if (!state) seen.push(warn(why.noStateLocation()));
  const nearState = (prefixes: Prefix[]): Prefix[] => prefixes.filter((prefix) => state?.overlaps(prefix));
  for (const { uri } of nearState(scratchRoots)) seen.push(fail(why.scratchRootOverlapsState(uri)));
  for (const { uri } of nearState([...purgeLocations, ...stagingLocations]))
    seen.push(warn(why.deletionOverlapsState(uri)));
  for (const outer of scratchRoots) {
    for (const { uri } of scratchRoots.filter((root) => outer.strictlyContains(root)))
      seen.push(warn(why.nestedScratchRoots({ inner: uri, outer: outer.uri })));
  }
  if (purgeLocations.length > 0 && settings.purgeDelayMs === 0) seen.push(warn(why.noPurgeDelay()));
  if (settings.tableTypes.length === 0) seen.push(warn(why.noTableTypes()));
  if (settings.dryRun) seen.push(warn(why.alwaysDryRun()));
  if (seen.length > 0) return seen;
  const deletable = deletablePrefixes(settings).map(({ uri }) => uri);
  return [ok(why.settingsValid(deletable))];
}

/**
 * Checks whether a bucket announces new objects. The bucket's configuration does not show whether any rule or
 * subscription receives those events.
 */
export async function checkEvents(aws: Aws, bucket: string): Promise<CheckResult[]> {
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
