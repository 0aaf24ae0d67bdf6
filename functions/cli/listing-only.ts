import { s3Arn } from "../runtime/grants.js";
import type { Host } from "../runtime/host.js";

/** The actions that a report needs on a lake's bucket. None of them reads an object. */
const ACTIONS = [
  "s3:ListBucket",
  "s3:ListBucketVersions",
  "s3:ListBucketMultipartUploads",
  "s3:GetBucketVersioning",
  "s3:GetLifecycleConfiguration",
  "s3:GetBucketObjectLockConfiguration",
];

/**
 * A host that assumes each role of the setting `ROLES` under a session policy that can only list. The functions' own
 * session policies would not let a report see old versions or lifecycle rules.
 */
export function listingOnly(host: Host, sessionName?: string): Host {
  const sendAs: Host["sendAs"] = (identities) =>
    host.sendAs(
      identities.map(({ prefix, role }) => {
        if (!role) return { prefix };
        const Resource = [s3Arn(role.arn.split(":")[1] ?? "aws", prefix.bucket)];
        const policy = { Version: "2012-10-17", Statement: [{ Effect: "Allow", Action: ACTIONS, Resource }] };
        return {
          prefix,
          role: { ...role, sessionName: sessionName ?? role.sessionName, policy: JSON.stringify(policy) },
        };
      }),
    );
  return { ...host, sendAs };
}
