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
  /** The pace of calls to Glue, carried over from earlier runs in this process. */
  glueRate?: CallRate;
  /** Makes every write throw. This is the last safeguard of a dry run. */
  readOnly?: boolean;
  /** Runs before each attempt at a write, and throws if the write is no longer allowed, as when a lease is lost. */
  beforeWrite?: () => void;
  /**
   * Like `beforeWrite`, for a check that has to ask AWS, such as the check for new holds. The guard runs first. Its
   * calls must be `urgent`, or they could wait in line behind the write that is waiting for them.
   */
  guard?: () => Promise<void>;
  /** Called for each request that is sent. */
  onRequest?: () => void;
  /** Called for each write that got no clear answer. Such a write may have been applied, or may still be. */
  onUnanswered?: () => void;
  /** For calls that record a step which was already taken. They may use the last of the invocation's time. */
  closing?: boolean;
  /**
   * For leases, cursors and the checks before a write. Such calls may run even later than `closing` calls, and they
   * bypass the `Throttle` and Glue's pace, so they must be few.
   */
  urgent?: boolean;
}

export interface CallOptions<O extends Operation> {
  /** What the call is about: for messages, and in S3 for the choice of identity. */
  resource: string;
  /** The longest reply to read. A longer object is returned without its body, and any other long reply is an error. */
  maxBytes?: number;
  /** The rough size of the request or its reply, if that is large. It limits how many such calls run at once. */
  bytes?: number;
  /** Returns false for a reply that lacks a required part. Such a reply is retried, and never used. */
  isWhole?: (output: Output<O>) => boolean;
}

/** What a client shares with every client that `with` makes from it. */
interface Shared {
  requests: Record<string, number>;
  throttles: Record<Service, Throttle>;
  glueRate: CallRate;
  wasSlowed?: boolean;
  date?: number;
}

const DEFAULT_ATTEMPTS = 10;
const DEFAULT_TIMEOUT = 30 * SECOND;
const MOST_TIMEOUTS_IF_READ_ONLY = 3;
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

  /**
   * A client for the same run with other options. A new `beforeWrite` adds to the old one, so a lease's check always
   * stays.
   */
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

  /** Whether throttling has cost this run time. If so, its unfinished work is late, and is not treated as stuck. */
  get wasSlowed(): boolean {
    return this.shared.wasSlowed === true;
  }

  noteThrottling(): void {
    this.shared.wasSlowed = true;
  }

  /** The time of AWS's latest reply. That is never ahead of the real time, so nothing is taken for older than it is. */
  now(): number {
    if (this.shared.date === undefined) throw new Error("AWS has not yet said what time it is.");
    return this.shared.date;
  }

  async call<O extends Operation>(operation: O, input: Input<O>, call: CallOptions<O>): Promise<Reply<O>> {
    for (let [attempt, timeouts] = [1, 0]; ; attempt++) {
      const result = await this.attempt(operation, input, call);
      if ("output" in result) return result;
      // A person is waiting for a read-only run, so a call that hangs must not hold the run up for minutes.
      if (this.options.readOnly && result.code === "TimeoutError" && ++timeouts === MOST_TIMEOUTS_IF_READ_ONLY)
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

  /** Ends a wait at once if a read-only run is interrupted. A run that writes must first finish what it has begun. */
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

  /**
   * Waits until Glue's pace allows a call. Returns false if the wait would outlast the time for work. In that case a
   * `closing` call is sent at once instead.
   */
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
