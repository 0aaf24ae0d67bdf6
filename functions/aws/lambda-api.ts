/**
 * Calls to Lambda's API, by which the command line finds and invokes a deployment. The functions never make these
 * calls.
 */

import {
  type FunctionConfiguration,
  GetAccountSettingsCommand,
  GetFunctionConfigurationCommand,
  InvokeCommand,
  LambdaClient,
} from "@aws-sdk/client-lambda";
import { SECOND } from "../core/duration.js";
import { InputError, KnownError, OutOfTime, quoted } from "../core/errors.js";
import type { Report } from "../core/report.js";
import { closeAgents, openAgents } from "./agents.js";
import { faultOf, signInRemedy } from "./aws-error.js";
import type { Environment } from "./client-config.js";
import { clientConfig } from "./client-config.js";

const TIMEOUT = 30 * SECOND;
const ATTEMPTS_OF_A_READ = 3;

const INVOKE_REMEDIES: Record<string, string> = {
  AccessDeniedException: "Grant that action to your own identity, not to the function's role.",
  TooManyRequestsException: "If the function was stopped with a reserved concurrency of 0, remove that limit first.",
};

class LambdaError extends KnownError {
  override name = "LambdaError";
  protected readonly kind = "awsFailed";
}

async function withLambda<Result>(
  env: Environment,
  maxAttempts: number,
  act: (client: LambdaClient) => Promise<Result>,
): Promise<Result> {
  const agents = openAgents();
  try {
    return await act(new LambdaClient({ ...clientConfig(env, "LAMBDA", agents), maxAttempts }));
  } finally {
    closeAgents(agents);
  }
}

/** How many invocations the account can run at once in this region, leaving out what other functions have reserved. */
export async function unreservedConcurrency(env: Environment): Promise<number | undefined> {
  const { AccountLimit } = await withLambda(env, ATTEMPTS_OF_A_READ, (client) =>
    client.send(new GetAccountSettingsCommand(), { abortSignal: AbortSignal.timeout(TIMEOUT) }),
  ).catch((error) => {
    const { code, detail } = faultOf(error);
    throw new LambdaError(`lambda:GetAccountSettings failed (${code}: ${detail}), so Lambda's limit was not checked.`);
  });
  return AccountLimit?.UnreservedConcurrentExecutions;
}

async function configurationOf(env: Environment, FunctionName: string): Promise<FunctionConfiguration> {
  return withLambda(env, ATTEMPTS_OF_A_READ, async (client) => {
    const abortSignal = AbortSignal.timeout(TIMEOUT);
    try {
      return await client.send(new GetFunctionConfigurationCommand({ FunctionName }), { abortSignal });
    } catch (error) {
      const { code, detail } = faultOf(error);
      if (code === "CredentialsProviderError")
        throw new LambdaError(`There are no AWS credentials (${detail}). ${signInRemedy(detail)}`);
      if (code !== "ResourceNotFoundException") throw unreadable(FunctionName, `${code}: ${detail}`);
      // The client is asked, since the region may be a profile's.
      const region = await client.config.region();
      throw new InputError(
        `There is no function ${FunctionName} in ${region}. Check the stage, the region and the profile.`,
      );
    }
  });
}

function unreadable(name: string, cause: string): LambdaError {
  return new LambdaError(
    `lambda:GetFunctionConfiguration on ${name} failed (${cause}). Fix that, or pass --state in place of --stage.`,
  );
}

/** A deployed function's environment variables. */
export async function variablesOf(env: Environment, FunctionName: string): Promise<Environment> {
  const { Environment: found } = await configurationOf(env, FunctionName);
  // If the caller may not use the function's KMS key, Lambda sends `Error` in place of the variables.
  if (found?.Error) throw unreadable(FunctionName, `${found.Error.ErrorCode}: ${found.Error.Message}`);
  return found?.Variables ?? {};
}

/** How an invocation ended, and the role that it ran as. */
export type Invoked = { role: string } & ({ report: Report; error?: never } | { report?: never; error: string });

/** Invokes a function and waits for its report. An error that the function throws is returned, and is not thrown. */
export async function invokeFunction(
  env: Environment,
  FunctionName: string,
  payload: object,
  interrupt?: AbortSignal,
): Promise<Invoked> {
  const { Role: role = "its role", Timeout = 900 } = await configurationOf(env, FunctionName);
  const abortSignal = AbortSignal.any([
    AbortSignal.timeout(Timeout * SECOND + TIMEOUT),
    ...(interrupt ? [interrupt] : []),
  ]);
  // After a reset connection the function may still be running, and a retry would start it again.
  const { FunctionError, Payload } = await withLambda(env, 1, (client) =>
    client.send(new InvokeCommand({ FunctionName, Payload: JSON.stringify(payload) }), { abortSignal }),
  ).catch((error) => {
    if (interrupt?.aborted) throw new OutOfTime();
    const { code, detail } = faultOf(error);
    const remedy = INVOKE_REMEDIES[code] ?? "Fix that, and try again.";
    throw new LambdaError(`lambda:InvokeFunction on ${FunctionName} failed (${code}: ${detail}). ${remedy}`);
  });
  const text = Payload?.transformToString() ?? "";
  const reply = parseOrNothing(text);
  if (FunctionError) return { role, error: reply.errorMessage ?? text };
  if (reply.totals && reply.tables) return { role, report: reply as Report };
  throw new LambdaError(`${FunctionName} answered ${quoted(text)}, which is not a report. Deploy the stage again.`);
}

function parseOrNothing(text: string): Partial<Report> & { errorMessage?: string } {
  try {
    return Object(JSON.parse(text));
  } catch {
    return {};
  }
}
