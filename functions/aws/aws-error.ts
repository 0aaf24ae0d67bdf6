/** Classifies a failed call to AWS, as throttled, worth a retry or final, and words the error for the user. */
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
/**
 * Faults that go away by themselves. They are listed by name, since most come with a 400, a 409 or inside a 200.
 * `Unanswered` is tablekeeper's own code for an item of a batch that got no clear result.
 */
const TRANSIENT =
  /^(?:OperationTimeout|ConcurrentModification|InternalService|InternalError|ServiceUnavailable|ConditionalRequestConflict|OperationAborted|RequestTime|ExpiredToken|TokenRefreshRequired|Unanswered)/;
/** The SDK corrects its clock from such a reply, so the next attempt is signed with the right time. */
const SKEWED_CLOCK = /^Signature (?:expired|not yet current)/;
/** Faults that are raised before or after the request, so that trying again changes nothing. */
const LASTING = /^(?:CredentialsProviderError|RoleNotAssumed|BadConfiguration|ReplyTooLarge)$/;
/**
 * Lake Formation's reply for something that the caller cannot see. A reply that asks for another permission than
 * Describe, such as Alter, is about something that exists. Older replies name no permission.
 */
const HIDDEN = /Insufficient Lake Formation permission\(s\)(?:: Required Describe)? on /i;

const REQUESTER_PAYS =
  "For a Requester Pays bucket of another account, use a role of that account in TABLEKEEPER_ROLES.";

/** A reply that was longer than the call's `maxBytes`, and was not read to its end. */
export const REPLY_TOO_LARGE = "ReplyTooLarge";

interface SdkError {
  name?: string;
  $metadata?: { httpStatusCode?: number };
  /** Set if a reply that should be XML was not. A reply that should be JSON gives a bare SyntaxError. */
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
  if (isThrottling(fault) || TRANSIENT.test(code) || SKEWED_CLOCK.test(fault.detail)) return true;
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
   * Whether Lake Formation hides the table or database. It gives this answer both after a drop and after a grant was
   * revoked, so the answer never proves that anything is gone.
   */
  get isHidden(): boolean {
    return this.isDenial && HIDDEN.test(this.fault.detail);
  }

  /** Whether the request or its reply was over a size limit, so that a smaller request may succeed. */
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
    return (
      `${action} on ${resource} was denied (${cause}). Grant that action to the identity that runs ` +
      `tablekeeper${also}.${payer}`
    );
  }
  if (fault.code === "CredentialsProviderError") {
    return `${action} on ${resource} has no credentials (${cause}). ${signInRemedy(fault.detail)}`;
  }
  if (fault.code === "NoSuchBucket") return `${action} on ${resource} failed (${cause}). Check the bucket's name.`;
  return `${action} on ${resource} failed (${cause}).${isRetryable(fault) ? " This is usually temporary, so try again later." : ""}`;
}

/** What to do about missing credentials. tablekeeper cannot ask for an MFA code, so that case has its own remedy. */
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
