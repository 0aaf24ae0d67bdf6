import { quoted } from "../../functions/core/errors.js";
import { textOf } from "../../functions/core/reason.js";
import { checkSettings } from "../../functions/reports/doctor/check-settings.js";
import type { Deployment } from "./parameters.js";

/** A stack makes its own state location, and a dry run is how a first one should start. */
const USUAL_IN_A_STACK = ["noStateLocation", "alwaysDryRun"];

export function settingWarnings(deployment: Deployment): string[] {
  return [...doctorWarnings(deployment), ...tagWarnings(deployment)];
}

/** The AWS CLI's two ways to write tags are both valid here, and mean something else. */
function tagWarnings({ tags }: Deployment): string[] {
  const doubts = Object.entries(tags)
    .filter(([, value]) => /\s\S+=/.test(value))
    .map(([key, value]) => `one tag ${quoted(key)} with the value ${quoted(value)}`);
  if ("Key" in tags && "Value" in tags) doubts.push('two tags named "Key" and "Value"');
  return doubts.map((doubt) => `TAGS gives ${doubt}. If that is a slip, write them as TAGS=team=data,env=prod.`);
}

/** What `doctor` would say of the settings once they are deployed, which includes the functions' own warnings. */
function doctorWarnings({ settings }: Deployment): string[] {
  return checkSettings(settings)
    .filter(({ grade, reason }) => grade !== "ok" && !USUAL_IN_A_STACK.includes(reason.code))
    .map(({ reason }) => textOf(reason));
}
