import { fromNodeProviderChain } from "@aws-sdk/credential-providers";
import type { Agents } from "./agents.js";

export type Environment = Record<string, string | undefined>;

/** Given no logger, the SDK writes its notices to the console, among lines that programs read as JSON. */
const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

export interface ClientConfig {
  region?: string;
  endpoint?: string;
  maxAttempts: number;
  requestHandler: Agents;
  credentials: ReturnType<typeof fromNodeProviderChain>;
  logger: typeof SILENT;
}

/**
 * The configuration of every SDK client. `service` is spelled as in `AWS_ENDPOINT_URL_GLUE`. The SDK makes no retries,
 * because `Aws` in `aws.ts` makes them.
 */
export function clientConfig(env: Environment, service: string, requestHandler: Agents): ClientConfig {
  return {
    region: env.AWS_REGION || undefined,
    endpoint: env[`AWS_ENDPOINT_URL_${service}`] || env.AWS_ENDPOINT_URL || undefined,
    maxAttempts: 1,
    requestHandler,
    // Signing in calls SSO or STS with clients of their own, which must use the proxy too.
    credentials: fromNodeProviderChain({ clientConfig: { requestHandler }, logger: SILENT }),
    logger: SILENT,
  };
}
