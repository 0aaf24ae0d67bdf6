import { KnownError, messageOf, Throttled } from "../core/errors.js";
import { OPERATIONS, serviceOf } from "./operations.js";
import type { Operation } from "./send.js";

/** What went wrong with one attempt, or with one item of a batch. */
export interface Fault {
  code: string;
  detail: string;
  /** Absent if no reply came. */
  status?: number;
}

const THROTTLED = /^(?:SlowDown|Throttl|RequestThrottled|TooManyRequests|RequestLimitExceeded)/;
/** The SDK retries few of these: most come with a 400, a 409 or inside a 200. */
const PASSING =
  /^(?:OperationTimeout|ConcurrentModification|InternalService|InternalError|ServiceUnavailable|ConditionalRequestConflict|OperationAborted|RequestTime|ExpiredToken|TokenRefreshRequired|Unanswered)/;
/** The SDK sets its clock by such a reply, so the next attempt is signed with the right time. */
const SKEWED_CLOCK = /^Signature (?:expired|not yet current)/;
/** Raised on this side, where trying again changes nothing. */
const LASTING = /^(?:CredentialsProviderError|RoleNotAssumed|BadConfiguration|ReplyTooLarge)$/;
/** Older replies name no permission. Those that name another, such as Alter, are about something that exists. */
const HIDDEN = /Insufficient Lake Formation permission\(s\)(?:: Required Describe)? on /i;

const REQUESTER_PAYS =
  "For a Requester Pays bucket of another account, use a role of that account in TABLEKEEPER_ROLES.";

/** A reply that was longer than the call's `maxBytes`, and was not read to its end. */
export const REPLY_TOO_LARGE = "ReplyTooLarge";

interface SdkError {
  name?: string;
  $metadata?: { httpStatusCode?: number };
  /** Set if the reply was not XML. One that was not JSON is a bare SyntaxError. */
  $responseBodyText?: string;
}

export function faultOf(error: unknown): Fault {
  const { name, $metadata, $responseBodyText: body } = Object(error) as SdkError;
  const status = $metadata?.httpStatusCode;
  const isUnreadable = status !== undefined && (name === "SyntaxError" || body !== undefined);
  if (!isUnreadable) return { code: name ?? "Error", detail: messageOf(error), status };
  // The SDK's own message gives no status, and points to a field that only a programmer can see.
  const detail = `HTTP ${status}, with a body that cannot be parsed, such as a proxy's error page`;
  return { code: "UnreadableReply", detail, status };
}

/** An error as the SDK would raise it, for a fault that the SDK does not see. */
export function faultError(code: string, detail: string): Error {
  return Object.assign(new Error(detail), { name: code });
}

export function isThrottling({ code, status }: Fault): boolean {
  return THROTTLED.test(code) || status === 429;
}

export function isRetryable(fault: Fault): boolean {
  const { code, status } = fault;
  if (isThrottling(fault) || PASSING.test(code) || SKEWED_CLOCK.test(fault.detail)) return true;
  // A failure with a 200 is a body that was cut off.
  if (status === undefined || status === 200) return !LASTING.test(code);
  return status >= 500 && status !== 501;
}

/** A call that failed for good. Its message names the action, the resource and the remedy. */
export class AwsError extends KnownError {
  override name = "AwsError";
  protected readonly kind: string;
  readonly code: string;
  readonly status?: number;

  constructor(
    operation: Operation,
    resource: string,
    readonly fault: Fault,
  ) {
    super(explain(operation, resource, fault));
    this.kind = isDenial(fault) ? "awsDenied" : "awsFailed";
    this.code = fault.code;
    this.status = fault.status;
  }

  get isDenial(): boolean {
    return isDenial(this.fault);
  }

  /**
   * Lake Formation will not say whether the table or database exists: it answers so for one that was dropped, and for
   * one whose grant was revoked. It is never proof that anything is gone.
   */
  get isHidden(): boolean {
    return this.isDenial && HIDDEN.test(this.fault.detail);
  }

  /** The request or its reply was over a limit on size, so a smaller one may do. */
  get isTooLarge(): boolean {
    return this.status === 413 || this.code === REPLY_TOO_LARGE || /payload size .*exceed/i.test(this.fault.detail);
  }

  /** The input itself was refused, so sending it again cannot help. */
  get isInvalidInput(): boolean {
    return /^(?:InvalidInput|Validation)/.test(this.code);
  }
}

export function throttled(operation: Operation, resource: string): Throttled {
  return new Throttled(
    `AWS keeps throttling ${OPERATIONS[operation].action} on ${resource}, so the work is late. If that lasts, lower WORKER_CONCURRENCY or ask AWS for a higher rate.`,
  );
}

/** The service answered with a listing that cannot be right, and would do so again. */
export function badListing(operation: Operation, resource: string, detail: string): AwsError {
  return new AwsError(operation, resource, { code: "BadListing", detail, status: 400 });
}

function isDenial({ code, status }: Fault): boolean {
  return /^(?:AccessDenied|Forbidden)/.test(code) || (status === 403 && code === "Unknown");
}

function explain(operation: Operation, resource: string, fault: Fault): string {
  const { action } = OPERATIONS[operation];
  const cause = `${fault.code}: ${fault.detail.slice(0, 500)}`;
  if (isDenial(fault)) {
    const also = serviceOf(operation) === "glue" ? " (and in Lake Formation, if it is on)" : "";
    // S3 explains a denial within one organization. A bare denial may be from another owner's bucket.
    const payer = /^Access Denied$/.test(fault.detail) ? ` ${REQUESTER_PAYS}` : "";
    return `${action} on ${resource} was denied (${cause}). Grant it to the identity that runs tablekeeper${also}.${payer}`;
  }
  if (fault.code === "CredentialsProviderError") {
    return `${action} on ${resource} has no credentials (${cause}). ${signInRemedy(fault.detail)}`;
  }
  if (fault.code === "NoSuchBucket") return `${action} on ${resource} failed (${cause}). Check the bucket's name.`;
  return `${action} on ${resource} failed (${cause}).${isRetryable(fault) ? " It may pass: try again later." : ""}`;
}

export function signInRemedy(detail: string): string {
  if (!/multi-factor/.test(detail)) return "Sign in (aws sso login), or choose a profile.";
  return 'Let the AWS CLI ask for the code: run eval "$(aws configure export-credentials --profile PROFILE --format env)", and then repeat the command with no profile chosen.';
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof AwsError && codes.includes(error.code);
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof AwsError && statuses.includes(error.status ?? 0);
}
