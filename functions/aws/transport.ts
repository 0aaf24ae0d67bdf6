import { type Agents, closeAgents, openAgents } from "./agents.js";
import { assumeRole } from "./assumed-role.js";
import { faultError, faultOf } from "./aws-error.js";
import { type ClientConfig, clientConfig, type Environment } from "./client-config.js";
import { GLUE_COMMANDS, GlueClient } from "./glue-commands.js";
import { type Identity, identityFor } from "./identity.js";
import { type Service, serviceOf } from "./operations.js";
import { type Credentials, RoleSessions } from "./role-sessions.js";
import { S3_COMMANDS, S3Client } from "./s3-commands.js";
import { callSdk, type SdkClient, type SdkCommands } from "./sdk-call.js";
import type { Input, Operation, Reply, Send, SendOptions } from "./send.js";
import { SQS_COMMANDS, SQSClient } from "./sqs-commands.js";

// The clients are imported statically: behind an `import()`, esbuild would keep every command of each service.

interface Connection {
  client: SdkClient;
  commands: SdkCommands;
}

/**
 * Implements `Send` with the AWS SDK. A transport outlives runs, so it keeps only what runs share: clients, sockets,
 * credentials and the regions of buckets. A run never closes any of these.
 */
export class Transport {
  /**
   * The clients for each set of credentials. The map is weak, so a role's clients are freed when its session is
   * replaced. The clients that assume no role are stored under the transport itself.
   */
  private readonly connections = new WeakMap<object, Map<string, Connection>>();
  private readonly sessions = new RoleSessions((role) => assumeRole(role, this.config("STS")));
  /** Every bucket that has answered, with its region if that is not the default. */
  private readonly regions = new Map<string, string | undefined>();
  private readonly firstCalls = new Map<string, Promise<unknown>>();
  private agents?: Agents;

  constructor(private readonly env: Environment) {}

  /** A `Send` that makes each S3 call with the identity for the call's location. Glue and SQS calls assume no role. */
  sendAs(identities: Identity[]): Send {
    return async (operation, input, options = {}) => {
      if (!("Bucket" in input && input.Bucket)) return this.attempt(operation, input, options);
      const role = identityFor(identities, options.location ?? "")?.role;
      // The role is assumed before the bucket's first call, so that a slow answer from STS holds up no other role's
      // calls.
      const credentials = role && (await this.sessions.credentialsFor(role, options.signal));
      try {
        return await this.inRegionOf(input.Bucket, (region) =>
          this.attempt(operation, input, options, credentials, region),
        );
      } catch (error) {
        if (role && credentials && hasExpired(error)) await this.sessions.discard(role, credentials);
        throw error;
      }
    };
  }

  /** Closes the sockets, so that the process can exit. */
  close(): void {
    if (this.agents) closeAgents(this.agents);
  }

  /**
   * Calls a bucket in its own region. Other calls wait for the bucket's first call, so that only one call is
   * redirected.
   */
  private async inRegionOf<Result>(bucket: string, attempt: (region?: string) => Promise<Result>): Promise<Result> {
    while (!this.regions.has(bucket) && this.firstCalls.has(bucket)) await this.firstCalls.get(bucket);
    const region = this.regions.get(bucket);
    const sent = attempt(region);
    if (!this.regions.has(bucket)) {
      const learn = (error?: unknown): void => {
        this.firstCalls.delete(bucket);
        // A call that got no answer says nothing about the region, so the next call counts as the first.
        if (error === undefined || faultOf(error).status !== undefined) this.regions.set(bucket, redirectedTo(error));
      };
      this.firstCalls.set(
        bucket,
        sent.then(() => learn(), learn),
      );
    }
    try {
      return await sent;
    } catch (error) {
      const moved = redirectedTo(error);
      if (!moved || moved === region) throw error;
      this.regions.set(bucket, moved);
      return attempt(moved);
    }
  }

  private async attempt<O extends Operation>(
    operation: O,
    input: Input<O>,
    options: SendOptions,
    credentials?: Credentials,
    region?: string,
  ): Promise<Reply<O>> {
    const service = serviceOf(operation);
    const connections = this.connections.get(credentials ?? this) ?? new Map<string, Connection>();
    const key = `${service} ${region}`;
    const connection = connections.get(key) ?? this.connect(service, credentials, region);
    this.connections.set(credentials ?? this, connections.set(key, connection));
    try {
      const { client, commands } = connection;
      return await callSdk(client, commands, operation, input, options);
    } catch (error) {
      // A client caches its credentials, so the next attempt gets a new client. Calls in flight keep the old client.
      if (hasExpired(error) && connections.get(key) === connection) connections.delete(key);
      if (faultOf(error).detail !== "Region is missing") throw error;
      throw faultError("BadConfiguration", "no region is set. Set AWS_REGION");
    }
  }

  private connect(service: Service, credentials?: Credentials, region?: string): Connection {
    if (service === "glue") {
      return { client: new GlueClient(this.config("GLUE")), commands: GLUE_COMMANDS };
    }
    if (service === "sqs") {
      return { client: new SQSClient({ ...this.config("SQS"), useQueueUrlAsEndpoint: false }), commands: SQS_COMMANDS };
    }
    const config = this.config("S3");
    const client = new S3Client({
      ...config,
      region: region ?? config.region,
      credentials: credentials ?? config.credentials,
      forcePathStyle: config.endpoint !== undefined,
      requestChecksumCalculation: "WHEN_REQUIRED",
      responseChecksumValidation: "WHEN_REQUIRED",
    });
    return { client, commands: S3_COMMANDS };
  }

  private config(service: string): ClientConfig {
    this.agents ??= openAgents();
    return clientConfig(this.env, service, this.agents);
  }
}

function hasExpired(error: unknown): boolean {
  return /^(?:ExpiredToken|TokenRefreshRequired)/.test(faultOf(error).code);
}

/** The bucket's region, if S3 names it in a refusal, as it does for a request that went to the wrong region. */
function redirectedTo(error: unknown): string | undefined {
  const { $response } = Object(error) as { $response?: { statusCode?: number; headers?: Record<string, string> } };
  return [301, 307, 400].includes($response?.statusCode ?? 0) ? $response?.headers?.["x-amz-bucket-region"] : undefined;
}
