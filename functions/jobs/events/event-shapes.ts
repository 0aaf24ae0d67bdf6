/** Unwraps S3's events from the envelopes of EventBridge, SNS and SQS, and finds the objects that were written. */
import * as z from "zod/mini";
import { formDecode } from "../../aws/listing.js";
import { InputError } from "../../core/errors.js";
import { MOST_KEY_BYTES } from "../../core/prefix.js";
import { decodeBytes } from "../../core/typed-text.js";

/** An object that was written. */
export interface Created {
  bucket: string;
  key: string;
  /** The key after decoding, if that differs. EventBridge does not say whether it encodes keys. */
  otherKey?: string;
  /** Epoch milliseconds. */
  at?: number;
  /** Without quotes. */
  etag?: string;
}

export interface EventContents {
  created: Created[];
  /** Test events, deletions and the like. */
  ignored: number;
}

/** The most envelopes around an event. A bucket notification in SNS in SQS is three deep, and forwarding adds more. */
const DEEPEST = 8;
const LONGEST_BODY = 2 * 1024 * 1024;
/** A loose match, because every other kind of event is silently ignored, and some events are typed by hand. */
const SAYS_CREATED = /object\s?created/i;

const WRITING_CALLS = ["PutObject", "PostObject", "CopyObject", "CompleteMultipartUpload"];

const name = z.string().check(z.minLength(1));
/** The time and the ETag only save requests, so an event is of use without them. */
const hint = z.catch(z.optional(z.string()), undefined);
const place = z.object({ bucket: z.object({ name }), object: z.object({ key: name, eTag: hint, etag: hint }) });
const shapes = {
  records: z.object({ Records: z.array(z.unknown()) }),
  sqs: z.object({ messageId: z.string(), body: z.string() }),
  snsRecord: z.object({ Sns: z.object({ Message: z.string() }) }),
  snsEnvelope: z.object({ Type: z.literal("Notification"), Message: z.string() }),
  test: z.object({ Event: z.literal("s3:TestEvent") }),
  notification: z.object({
    eventName: z.string(),
    eventVersion: z.optional(z.string()),
    eventTime: hint,
    s3: z.optional(z.unknown()),
  }),
  bridge: z.object({ source: z.literal("aws.s3"), "detail-type": z.string(), time: hint, detail: z.unknown() }),
};
const apiCall = z.object({ eventName: z.string(), errorCode: hint, requestParameters: z.optional(z.unknown()) });
const request = z.object({ bucketName: name, key: name });
const batch = z.object({ Records: z.array(shapes.sqs).check(z.minLength(1)) });

/** The messages of an SQS batch, each of which succeeds or fails on its own; undefined for any other event. */
export function sqsMessages(event: unknown): { messageId: string; body: string }[] | undefined {
  return parseIfHas(event, "Records", batch)?.Records;
}

/** Unwraps any nesting of SQS, SNS, bucket notifications and EventBridge. */
export function readEvent(event: unknown): EventContents {
  const contents: EventContents = { created: [], ignored: 0 };
  unwrap(decodeBytes(event), 0, contents);
  return contents;
}

function unwrap(event: unknown, depth: number, contents: EventContents): void {
  if (depth > DEEPEST) throw new InputError(`The event is nested more than ${DEEPEST} deep. Send it more directly.`);
  if (typeof event === "string") {
    unwrap(parseBody(event), depth + 1, contents);
    return;
  }
  const wrapped = wrappedIn(event);
  if (wrapped) {
    // A string gains its level of depth when it is parsed above, so its envelope is not counted twice.
    for (const inner of wrapped) unwrap(inner, depth + (typeof inner === "string" ? 0 : 1), contents);
    return;
  }
  const created = createdIn(event);
  if (created) contents.created.push(created);
  else contents.ignored++;
}

function parseBody(body: string): unknown {
  if (body.length > LONGEST_BODY) throw new InputError("The message is longer than 2 MiB, which no S3 event is.");
  try {
    return JSON.parse(body.trim());
  } catch {
    throw new InputError("The message is not JSON. Send only S3 events to this function.");
  }
}

/** Parses an event only if it has the field that marks this shape. Trying a schema that fails is slow. */
function parseIfHas<Shape>(event: unknown, field: string, shape: z.ZodMiniType<Shape>): Shape | undefined {
  return typeof event === "object" && event !== null && field in event ? shape.safeParse(event).data : undefined;
}

function wrappedIn(event: unknown): unknown[] | undefined {
  const text =
    parseIfHas(event, "Sns", shapes.snsRecord)?.Sns.Message ??
    parseIfHas(event, "Type", shapes.snsEnvelope)?.Message ??
    parseIfHas(event, "body", shapes.sqs)?.body;
  return text === undefined ? parseIfHas(event, "Records", shapes.records)?.Records : [text];
}

function createdIn(event: unknown): Created | undefined {
  if (parseIfHas(event, "Event", shapes.test)) return undefined;
  const notification = parseIfHas(event, "eventName", shapes.notification);
  if (notification) {
    const { eventVersion = "2", eventName, eventTime, s3 } = notification;
    if (eventVersion.split(".")[0] !== "2")
      throw new InputError("The event's major eventVersion is not 2. Upgrade tablekeeper.");
    if (!SAYS_CREATED.test(eventName)) return undefined;
    const found = objectIn(s3, eventTime);
    const key = tryDecode(found.key);
    if (key === undefined)
      throw new InputError("The event's key is not form-encoded, as a bucket notification's must be.");
    return withKeys(found, [key]);
  }
  const bridged = parseIfHas(event, "detail-type", shapes.bridge);
  if (!bridged)
    throw new InputError("This is not an S3 event. Send bucket notifications or EventBridge's Object Created events.");
  if (bridged["detail-type"] === "AWS API Call via CloudTrail") return writtenIn(bridged.detail, bridged.time);
  if (!SAYS_CREATED.test(bridged["detail-type"])) return undefined;
  const found = objectIn(bridged.detail, bridged.time);
  return withKeys(found, [found.key, tryDecode(found.key)]);
}

/** CloudTrail records every call, also reads and those that failed. */
function writtenIn(detail: unknown, time: string | undefined): Created | undefined {
  const call = apiCall.safeParse(detail).data;
  if (!call) throw new InputError("The CloudTrail event lacks its eventName. Forward the event unchanged.");
  if (call.errorCode || !WRITING_CALLS.includes(call.eventName)) return undefined;
  const named = request.safeParse(call.requestParameters).data;
  const found = objectIn({ bucket: { name: named?.bucketName }, object: { key: named?.key } }, time);
  return withKeys(found, [found.key, tryDecode(found.key)]);
}

/**
 * Keeps only the spellings that S3 allows as keys. Any other would fail its request, and with it the table's other
 * messages.
 */
function withKeys(found: Created, spellings: (string | undefined)[]): Created {
  const [key, otherKey] = [...new Set(spellings)].filter(
    (text) => text !== undefined && Buffer.byteLength(text) <= MOST_KEY_BYTES && !/\p{Cs}/u.test(text),
  );
  if (key === undefined)
    throw new InputError(`The event's key is not UTF-8 of at most ${MOST_KEY_BYTES} bytes, as every key in S3 is.`);
  return { ...found, key, otherKey };
}

function objectIn(detail: unknown, time: string | undefined): Created {
  const found = place.safeParse(detail).data;
  if (!found) throw new InputError("The event lacks its bucket's name or its object's key.");
  const { key, eTag, etag = eTag } = found.object;
  return { bucket: found.bucket.name, key, at: Date.parse(time ?? "") || undefined, etag: etag?.replaceAll('"', "") };
}

function tryDecode(key: string): string | undefined {
  try {
    return formDecode(key);
  } catch {
    return undefined;
  }
}
