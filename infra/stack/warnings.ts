import { quoted } from "../../functions/core/errors.js";
import { textOf } from "../../functions/core/reason.js";
import { checkSettings } from "../../functions/reports/doctor/check-settings.js";
import type { Deployment } from "./parameters.js";

/**
 * These warnings of `doctor` are left out: a stack creates its own state location, and a first stack should be a dry
 * run.
 */
const USUAL_IN_A_STACK = ["noStateLocation", "alwaysDryRun"];

export function settingWarnings(deployment: Deployment): string[] {
  return [...doctorWarnings(deployment), ...tagWarnings(deployment)];
}

/**
 * Warns of tags in the AWS CLI's notations, `a=1 b=2` and `Key=a,Value=1`. Both are valid here, but mean other tags.
 */
function tagWarnings({ tags }: Deployment): string[] {
  const doubts = Object.entries(tags)
    .filter(([, value]) => /\s\S+=/.test(value))
    .map(([key, value]) => `one tag ${quoted(key)} with the value ${quoted(value)}`);
  if ("Key" in tags && "Value" in tags) doubts.push('two tags named "Key" and "Value"');
  return doubts.map(
    (doubt) => `TAGS gives ${doubt}. If you did not mean that, write the tags as TAGS=team=data,env=prod.`,
  );
}

/** What `doctor` would say of the settings once they are deployed, which includes the functions' own warnings. */
function doctorWarnings({ settings }: Deployment): string[] {
  return checkSettings(settings)
    .filter(({ grade, reason }) => grade !== "ok" && !USUAL_IN_A_STACK.includes(reason.code))
    .map(({ reason }) => textOf(reason));
}
