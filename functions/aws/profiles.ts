import { parseKnownFiles } from "@smithy/core/config";

/** The profiles in the user's AWS config and credentials files, by name. */
export async function readProfiles(): Promise<Map<string, { region?: string }>> {
  const sections = Object.entries(await parseKnownFiles({ ignoreCache: true }));
  // The config file also has `sso-session` and `services` sections, which are not profiles.
  return new Map(sections.filter(([name]) => !/^(?:sso-session|services)\./.test(name)));
}
