import type { Deployment } from "./parameters.js";
import { ACCOUNT_ID, denyWithoutTls, PARTITION, policyOf, type Resources, ref, sub } from "./template.js";

export const OLD_VERSION_DAYS = 30;
/**
 * The bucket outlives the stack, unless the first deployment fails: then a leftover bucket would block the next
 * attempt.
 */
const KEPT = { DeletionPolicy: "RetainExceptOnCreate", UpdateReplacePolicy: "Retain" };

/**
 * Where the stack keeps its state. The bucket's name may contain `ACCOUNT_ID`. The stack's own bucket has the state at
 * its root, so a reinstall needs only the bucket's name.
 */
export function statePlace({ name, region, settings }: Deployment): { bucket: string; key: string; uri: string } {
  const { bucket, key } = settings.state ?? { bucket: `${name}-${ACCOUNT_ID}-${region}`, key: "" };
  return { bucket, key, uri: `s3://${bucket}/${key}` };
}

/**
 * The stack's own state bucket. If `STATE_LOCATION` is given, the stack creates no bucket and leaves the given bucket
 * as it is.
 */
export function stateBucket(deployment: Deployment): Resources {
  if (deployment.settings.state) return {};
  const { bucket } = statePlace(deployment);
  const arn = `arn:${PARTITION}:s3:::${bucket}`;
  // New objects use the first key. The other keys are only for reading old objects.
  const [key] = deployment.parameters.STATE_KMS_KEYS;
  const encryption = key
    ? { ServerSideEncryptionByDefault: { SSEAlgorithm: "aws:kms", KMSMasterKeyID: key }, BucketKeyEnabled: true }
    : { ServerSideEncryptionByDefault: { SSEAlgorithm: "AES256" } };
  // No rule may expire a current object: it may be a hold, or all that keeps a partition expired.
  const oldVersions = {
    Id: "old-versions",
    Status: "Enabled",
    NoncurrentVersionExpiration: { NoncurrentDays: OLD_VERSION_DAYS },
    ExpiredObjectDeleteMarker: true,
  };
  const tlsOnly = denyWithoutTls("s3:*", [arn, `${arn}/*`].map(sub));
  return {
    StateBucket: {
      Type: "AWS::S3::Bucket",
      ...KEPT,
      Properties: {
        BucketName: sub(bucket),
        BucketEncryption: { ServerSideEncryptionConfiguration: [encryption] },
        VersioningConfiguration: { Status: "Enabled" },
        LifecycleConfiguration: { Rules: [oldVersions] },
        OwnershipControls: { Rules: [{ ObjectOwnership: "BucketOwnerEnforced" }] },
        PublicAccessBlockConfiguration: {
          BlockPublicAcls: true,
          BlockPublicPolicy: true,
          IgnorePublicAcls: true,
          RestrictPublicBuckets: true,
        },
      },
    },
    StateBucketPolicy: {
      Type: "AWS::S3::BucketPolicy",
      ...KEPT,
      Properties: { Bucket: ref("StateBucket"), PolicyDocument: policyOf([tlsOnly]) },
    },
  };
}
