import { type Clock, sleep } from "../core/clock.js";
import { Deadline } from "../core/deadline.js";
import { SECOND } from "../core/duration.js";
import { OutOfTime } from "../core/errors.js";
import { AwsError, type Fault, faultError, faultOf, isRetryable, isThrottling, throttled } from "./aws-error.js";
import { CallRate, Throttle } from "./call-rate.js";
import { OPERATIONS, type Service, serviceOf } from "./operations.js";
import type { Input, Operation, Output, Reply, Send } from "./send.js";

export interface AwsOptions {
  send: Send;
  clock: Clock;
  deadline?: Deadline;
  catalogId?: string;
  /** The region whose catalog Glue answers from, if the host has named it. */
  region?: string;
  attempts?: number;
  timeoutMs?: number;
  /** What earlier runs on the same clock have learnt of Glue's limit. */
  glueRate?: CallRate;
  /** Makes any write an error: the backstop behind a dry run. */
  readOnly?: boolean;
  /** Runs before each attempt at a write, and throws if the right to make it is gone. */
  beforeWrite?: () => void;
  /** The same for a check that may itself have to ask AWS, which it must do as `urgent`. It runs first. */
  guard?: () => Promise<void>;
  /** Hears of each request that is sent. */
  onRequest?: () => void;
  /** Hears of each write that got no clear answer, and so may have been applied, or may yet be. */
  onUnanswered?: () => void;
  /** For what must follow a step that was already taken: it may use the last of the invocation's time. */
  closing?: boolean;
  /** For leases and cursors: `closing`, and ahead of waiting requests. Nothing slows these down, so they must be few. */
  urgent?: boolean;
}

export interface CallOptions<O extends Operation> {
  /** What the call is about: for messages, and in S3 for the choice of identity. */
  resource: string;
  /** A longer object comes without its body. Any other reply that is longer fails as too large. */
  maxBytes?: number;
  /** About how large the request or its reply is, if that is much. */
  bytes?: number;
  /** False for a reply that lacks what a real one has. It is retried, never believed. */
  isWhole?: (output: Output<O>) => boolean;
}

interface Shared {
  requests: Record<string, number>;
  throttles: Record<Service, Throttle>;
  glueRate: CallRate;
  wasSlowed?: boolean;
  date?: number;
}

const DEFAULT_ATTEMPTS = 10;
const DEFAULT_TIMEOUT = 30 * SECOND;
const MOST_TIMEOUTS_OF_A_LOOK = 3;
const FIRST_BACK_OFF = 100;
const LONGEST_BACK_OFF = 10 * SECOND;

/** One run's way to AWS: the retry policy, timeouts, slowing down under throttling, and request counts. */
export class Aws {
  readonly clock: Clock;
  readonly deadline: Deadline;
  readonly catalogId?: string;
  readonly region?: string;
  readonly attempts: number;

  constructor(
    private readonly options: AwsOptions,
    private readonly shared: Shared = {
      requests: {},
      throttles: { s3: new Throttle(), glue: new Throttle(), sqs: new Throttle() },
      glueRate: options.glueRate ?? new CallRate(),
    },
  ) {
    this.clock = options.clock;
    this.deadline = options.deadline ?? new Deadline(options.clock);
    this.catalogId = options.catalogId;
    this.region = options.region;
    this.attempts = options.attempts ?? DEFAULT_ATTEMPTS;
  }

  /** The same run under other options. A new `beforeWrite` runs after the old one, so no lease's check can be shed. */
  with(
    options: Omit<AwsOptions, "send" | "clock" | "deadline" | "catalogId" | "region" | "glueRate" | "readOnly">,
  ): Aws {
    const beforeWrite = (): void => {
      this.options.beforeWrite?.();
      options.beforeWrite?.();
    };
    return new Aws({ ...this.options, ...options, beforeWrite }, this.shared);
  }

  get requests(): Record<string, number> {
    return { ...this.shared.requests };
  }

  /** Whether throttling has cost this run time. Work that it then leaves unfinished is late, not stuck. */
  get wasSlowed(): boolean {
    return this.shared.wasSlowed === true;
  }

  noteThrottling(): void {
    this.shared.wasSlowed = true;
  }

  /** The time by AWS's clock, as of its latest reply: never ahead, so nothing is ever taken for older than it is. */
  now(): number {
    if (this.shared.date === undefined) throw new Error("AWS has not yet said what time it is.");
    return this.shared.date;
  }

  async call<O extends Operation>(operation: O, input: Input<O>, call: CallOptions<O>): Promise<Reply<O>> {
    for (let [attempt, timeouts] = [1, 0]; ; attempt++) {
      const result = await this.attempt(operation, input, call);
      if ("output" in result) return result;
      // Someone waits for a report, and a call that hangs must not hold it up for minutes.
      if (this.options.readOnly && result.code === "TimeoutError" && ++timeouts === MOST_TIMEOUTS_OF_A_LOOK)
        throw new AwsError(operation, call.resource, result);
      if (isThrottling(result) && attempt >= this.attempts) throw throttled(operation, call.resource);
      if (!isRetryable(result) || attempt >= this.attempts) throw new AwsError(operation, call.resource, result);
      await this.backOff(attempt);
    }
  }

  async backOff(attempt: number): Promise<void> {
    const ms = this.clock.random() * Math.min(LONGEST_BACK_OFF, FIRST_BACK_OFF * 2 ** (attempt - 1));
    if (ms >= this.timeLeft()) throw new OutOfTime();
    await this.unlessInterrupted((resolve) => this.clock.after(ms, () => resolve(undefined)));
  }

  /** A run that cannot write has nothing to put in order, so an interruption ends its waits at once. */
  private unlessInterrupted<Result>(
    start: (resolve: (result: Result) => void, reject: (error: unknown) => void) => () => void,
  ): Promise<Result> {
    if (!this.options.readOnly) return new Promise((resolve, reject) => void start(resolve, reject));
    let unlisten = (): void => {};
    return new Promise<Result>((resolve, reject) => {
      const stop = start(resolve, reject);
      unlisten = this.deadline.onInterrupt(() => {
        reject(new OutOfTime());
        stop();
      });
    }).finally(() => unlisten());
  }

  private timeLeft(): number {
    if (this.options.urgent) return this.deadline.leftForUrgent();
    return this.options.closing ? this.deadline.leftForClosing() : this.deadline.leftForWork();
  }

  private async attempt<O extends Operation>(
    operation: O,
    input: Input<O>,
    call: CallOptions<O>,
  ): Promise<Reply<O> | Fault> {
    const throttle = this.options.urgent ? undefined : this.shared.throttles[serviceOf(operation)];
    let fault: Fault | undefined;
    const rate = serviceOf(operation) === "glue" ? this.shared.glueRate : undefined;
    await throttle?.enter(call.bytes ?? 0);
    try {
      if (rate && !(await this.takeTurn(rate))) throw throttled(operation, call.resource);
      if (this.timeLeft() <= 0) throw new OutOfTime();
      if (OPERATIONS[operation].writes) {
        if (this.options.readOnly) throw new Error(`A dry run tried ${operation} on ${call.resource}.`);
        if (this.options.guard) await this.options.guard();
        this.options.beforeWrite?.();
      }
      this.shared.requests[operation] = (this.shared.requests[operation] ?? 0) + 1;
      this.options.onRequest?.();
      const sentAt = this.clock.monotonic();
      try {
        const reply = await this.sendInTime(operation, input, call);
        rate?.noteAccepted(this.clock.monotonic());
        if (!Number.isFinite(reply.date) || call.isWhole?.(reply.output) === false) {
          throw faultError("OddReply", "the reply lacks a part that it must have");
        }
        this.shared.date = reply.date;
        return reply;
      } catch (error) {
        if (error instanceof OutOfTime) throw error;
        fault = faultOf(error);
        if (isThrottling(fault)) {
          this.noteThrottling();
          rate?.noteRefused(sentAt, this.clock.monotonic());
        } else if (OPERATIONS[operation].writes && isRetryable(fault)) this.options.onUnanswered?.();
        if (this.timeLeft() <= 1 && isRetryable(fault)) throw new OutOfTime();
        return fault;
      }
    } finally {
      throttle?.leave(call.bytes ?? 0, fault !== undefined && isThrottling(fault));
    }
  }

  /** False if its turn would come too late. A call that has to be made then goes out of turn. */
  private async takeTurn(rate: CallRate): Promise<boolean> {
    const { clock, options } = this;
    const waitMs = (): number => (options.urgent ? 0 : rate.waitMs(clock.monotonic()));
    for (let ms = waitMs(); ms >= 1; ms = waitMs()) {
      this.noteThrottling();
      if (ms < this.deadline.leftForWork()) await sleep(clock, ms);
      else if (options.closing) break;
      else return false;
    }
    rate.noteSent(clock.monotonic(), clock.random());
    return true;
  }

  private sendInTime<O extends Operation>(operation: O, input: Input<O>, call: CallOptions<O>): Promise<Reply<O>> {
    const ms = Math.min(this.options.timeoutMs ?? DEFAULT_TIMEOUT, this.timeLeft());
    const abort = new AbortController();
    const options = { signal: abort.signal, maxBytes: call.maxBytes, location: call.resource };
    return this.unlessInterrupted((resolve, reject) => {
      const sent = this.options.send(operation, input, options);
      const cancel = this.clock.after(ms, () => {
        reject(faultError("TimeoutError", `no reply within ${Math.round(ms)} ms`));
        abort.abort();
      });
      sent.then(resolve, reject).finally(cancel);
      return () => {
        cancel();
        abort.abort();
      };
    });
  }
}
