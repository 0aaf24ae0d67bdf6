import type { Operation, Output, Reply, Send, SendOptions } from "../../functions/aws/send.js";
import { RawReply, ServiceError } from "./errors.js";
import type { Catalogs } from "./glue/catalogs.js";
import { Glue } from "./glue/glue.js";
import { type Model, wholeSeconds } from "./operation.js";
import { type InputOf, isGlue, type OperationName, type OutputOf, perform } from "./operations.js";
import { S3 } from "./s3/s3.js";
import { abortError, asReceived, readRawReply, unlessAborted } from "./sdk-view.js";
import { Sqs } from "./sqs/sqs.js";
import { Sts } from "./sts.js";

/** Who signed a request, and for which region. Both are absent through `send`. */
export interface Caller {
  accessKeyId?: string;
  region?: string;
}

export type Request = { [O in OperationName]: Caller & { operation: O; input: InputOf<O> } }[OperationName];

/**
 * Middleware around a request. `next` applies the request, with another input if one is given, and returns the output.
 */
export type Hook = (request: Request, next: (input?: object) => Promise<object>) => Promise<object> | object;

export interface FailOptions<O extends OperationName> {
  times?: number;
  when?: (input: InputOf<O>) => boolean;
  /** Apply the request first, as when a reply is lost. */
  after?: boolean;
}

/** S3, Glue, SQS and STS in memory, on one clock. */
export class Sandbox implements Model {
  readonly s3 = new S3(() => this.now());
  readonly glue = new Glue(() => this.now());
  readonly sqs = new Sqs(() => this.now());
  readonly sts = new Sts();

  requests: Request[] = [];
  counts: Record<string, number> = {};
  keepRequests = true;
  /** Added to each HTTP request. */
  latencyMs = 0;
  /** Shortens pages. With 0 a page is empty, yet has a token. */
  pageSize?: (operation: string, max: number) => number;

  private readonly clock: () => number;
  private offset = 0;
  private hooks: { hook: Hook }[] = [];

  constructor({ now = () => Date.now() }: { now?: () => number } = {}) {
    this.clock = now;
  }

  now(): number {
    return this.clock() + this.offset;
  }

  advance(ms: number): void {
    this.offset += ms;
  }

  setTime(epochMs: number): void {
    this.offset = epochMs - this.clock();
  }

  /** Applies an operation directly, for set-up and inspection. The call is not counted, and no hook sees it. */
  call<O extends OperationName>(operation: O, input: InputOf<O>): OutputOf<O> {
    if (isGlue(operation)) return this.glue.apply(operation, input, this.inGlue(operation)) as OutputOf<O>;
    return perform(this, operation, input) as OutputOf<O>;
  }

  /** Stands in for the SDK and HTTP together. */
  readonly send: Send = async <O extends Operation>(
    operation: O,
    input: object,
    { signal, maxBytes }: SendOptions = {},
  ): Promise<Reply<O>> => {
    if (signal?.aborted) throw abortError(signal);
    let output: object;
    try {
      const reply = this.handle(operation, input);
      output = await (signal ? unlessAborted(reply, signal) : reply);
    } catch (error) {
      if (!(error instanceof RawReply)) throw error;
      output = readRawReply(operation, error);
    }
    return { output: asReceived(operation, output, maxBytes) as Output<O>, date: wholeSeconds(this.now()) };
  };

  /** Counts a request, passes it through the hooks and applies it. Both `send` and the HTTP shell come in here. */
  handle(operation: string, input: object, caller: Caller = {}): Promise<object> {
    const request = { operation, input, ...caller } as Request;
    this.counts[operation] = (this.counts[operation] ?? 0) + 1;
    if (this.keepRequests) this.requests.push(request);
    const { hooks } = this;
    const step = async (index: number, current: Request): Promise<object> => {
      const hook = hooks[index]?.hook;
      if (!hook) return this.apply(current);
      return hook(current, (changed) =>
        step(index + 1, changed ? ({ ...current, input: changed } as Request) : current),
      );
    };
    return step(0, request);
  }

  /** The hook added first is the outermost. Returns a function that removes the hook. */
  intercept(hook: Hook): () => void {
    const entry = { hook };
    this.hooks = [...this.hooks, entry];
    return () => {
      this.hooks = this.hooks.filter((other) => other !== entry);
    };
  }

  fail<O extends OperationName>(operation: O, error: Error, options: FailOptions<O> = {}): () => void {
    const { when = () => true, after = false } = options;
    let left = options.times ?? 1;
    return this.intercept(async (request, next) => {
      if (request.operation !== operation || left <= 0 || !when(request.input as InputOf<O>)) return next();
      left--;
      // A refusal is a reply too, and is lost like any other.
      if (after) await Promise.allSettled([next()]);
      throw error;
    });
  }

  resetRequests(): void {
    this.requests = [];
    this.counts = {};
  }

  private apply({ operation, input, accessKeyId, region }: Request): object {
    const session = this.sts.sessions.get(accessKeyId ?? "");
    if (session && session.expiration <= this.now()) {
      throw new ServiceError("ExpiredToken", 400, "The session token has expired");
    }
    const home = "Bucket" in input ? this.s3.buckets.get(input.Bucket ?? "")?.region : undefined;
    if (region && home && region !== home) {
      const redirect = new ServiceError("PermanentRedirect", 301, `The bucket is in ${home}`);
      redirect.headers["x-amz-bucket-region"] = home;
      throw redirect;
    }
    if (isGlue(operation)) return this.glue.answer(operation, input, this.inGlue(operation));
    return perform(this, operation, input);
  }

  /** A Glue operation, to be applied to the true catalogs or to the replica that lags them. */
  private inGlue(operation: string) {
    const { s3, sqs, sts, pageSize } = this;
    return (input: object) => (glue: Catalogs, now: number) =>
      perform({ s3, glue, sqs, sts, pageSize, now: () => now }, operation, input);
  }
}
