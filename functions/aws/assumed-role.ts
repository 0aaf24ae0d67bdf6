import { fromTemporaryCredentials } from "@aws-sdk/credential-providers";
import { SECOND } from "../core/duration.js";
import { faultError, faultOf, isRetryable } from "./aws-error.js";
import type { ClientConfig } from "./client-config.js";
import { type Credentials, type Role, SESSION_MS } from "./role-sessions.js";

/** Assumes a role with one request to STS, signed with the function's own credentials. */
export async function assumeRole({ arn, sessionName, policy }: Role, clientConfig: ClientConfig): Promise<Credentials> {
  const params = { RoleArn: arn, RoleSessionName: sessionName, Policy: policy, DurationSeconds: SESSION_MS / SECOND };
  try {
    const assume = fromTemporaryCredentials({ params, clientConfig, masterCredentials: clientConfig.credentials });
    const { accessKeyId, secretAccessKey, sessionToken } = await assume();
    return { accessKeyId, secretAccessKey, sessionToken };
  } catch (error) {
    const fault = faultOf(error);
    // A passing fault is retried by the caller. If no reply came, the caller's own credentials are at fault, not the
    // role.
    if (isRetryable(fault) || fault.status === undefined) throw error;
    const remedy = fault.code.startsWith("PackedPolicyTooLarge")
      ? "The session policy is too large. In TABLEKEEPER_ROLES, map each location to the role separately"
      : "Let the role trust the identity that runs tablekeeper, or correct TABLEKEEPER_ROLES";
    throw faultError("RoleNotAssumed", `sts:AssumeRole on ${arn} failed with ${fault.code}. ${remedy}`);
  }
}
