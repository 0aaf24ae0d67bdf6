import { Readable } from "node:stream";
import { faultError, REPLY_TOO_LARGE } from "./aws-error.js";
import { takeEntries } from "./listing-xml.js";
import { takePartitions } from "./partitions-json.js";
import type { Operation, Reply, SendOptions } from "./send.js";

/** The little that is needed of an SDK client and its commands, whichever service they are for. */
export interface SdkClient {
  send(command: never, options: { abortSignal?: AbortSignal }): Promise<unknown>;
}
export type SdkCommands = { [O in Operation]?: new (input: never) => object };

interface Response {
  statusCode?: number;
  headers?: Record<string, string | undefined>;
  body?: unknown;
}
type Handler = (args: unknown) => Promise<{ response?: Response }>;
interface Command {
  middlewareStack: { add(middleware: (next: Handler) => Handler, options: object): void };
}

/**
 * Faster parsers for the two replies that can list up to a thousand entries. Each parses the usual entries, and the SDK the rest.
 */
const FAST_READERS: { [O in Operation]?: (body: string) => { taken: object; rest: string } } = {
  ListObjectsV2: takeEntries,
  GetPartitions: takePartitions,
};

/** Makes one call through the SDK, and adds what the SDK drops: the reply's `Date`. */
export async function callSdk<O extends Operation>(
  client: SdkClient,
  commands: SdkCommands,
  operation: O,
  input: object,
  { signal, maxBytes = Number.POSITIVE_INFINITY }: SendOptions = {},
): Promise<Reply<O>> {
  const Command = commands[operation];
  if (!Command) throw faultError("BadConfiguration", `this client cannot make ${operation} calls`);
  const command = new Command(input as never) as Command;
  let date = Number.NaN;
  let taken: object | undefined;
  const readAhead = (next: Handler): Handler => {
    return async (args) => {
      const result = await next(args);
      const { response = {} } = result;
      date = Date.parse(response.headers?.date ?? "");
      taken = await takeAhead(operation, response, maxBytes);
      return result;
    };
  };
  command.middlewareStack.add(readAhead, { step: "deserialize", priority: "low" });
  const output = (await client.send(command as never, { abortSignal: signal })) as { Body?: unknown };
  if (operation === "GetObject") output.Body = await readUpTo(output.Body as Readable, maxBytes);
  return { output: Object.assign(output, taken), date } as Reply<O>;
}

/**
 * Reads a reply's body before the SDK does, to enforce `maxBytes` and to run a fast parser. Returns what that parser
 * took, and puts the rest of the body back for the SDK.
 */
async function takeAhead(operation: Operation, response: Response, maxBytes: number): Promise<object | undefined> {
  const take = FAST_READERS[operation];
  const isBounded = operation !== "GetObject" && Number.isFinite(maxBytes);
  if (!(take || isBounded) || response.statusCode !== 200 || !(response.body instanceof Readable)) return undefined;
  const body = await readUpTo(response.body, maxBytes);
  if (!body) throw faultError(REPLY_TOO_LARGE, `the reply is over ${maxBytes} bytes`);
  const { taken, rest } = take?.(String(body)) ?? {};
  response.body = Readable.from([rest === undefined ? body : Buffer.from(rest)], { objectMode: false });
  return taken;
}

/** Returns undefined as soon as the stream proves longer than `maxBytes`. */
async function readUpTo(stream: Readable, maxBytes: number): Promise<Buffer | undefined> {
  const pieces: Buffer[] = [];
  let length = 0;
  for await (const piece of stream as AsyncIterable<Buffer>) {
    length += piece.length;
    if (length > maxBytes) return undefined;
    pieces.push(piece);
  }
  return Buffer.concat(pieces);
}
