/** Reads and checks the payload with which a function is invoked. */
import * as z from "zod/mini";
import { DAY, describeDuration, MINUTE, type Moment, readDuration } from "../core/duration.js";
import { InputError, quoted } from "../core/errors.js";
import { Prefix } from "../core/prefix.js";
import { atMost, checkName, decodeBytes, nearest, readBoolean, tidy } from "../core/typed-text.js";
import type { HoldRequest } from "../jobs/holds/hold-job.js";
import { wallTime } from "../table/date-format.js";
import type { PartitionFilter } from "../table/partition-filter.js";
import { readMode } from "../table/properties.js";
import type { TableName } from "../table/table.js";
import { readTime } from "../table/typed-values.js";
import { parseFields, readBy } from "./fields.js";

const LONGEST_PAYLOAD = 64 * 1024;
const LONGEST_REASON = 1000;
const LONGEST_VALUE = 1024;
/** These limits keep the year in which a hold ends to four digits. */
const [LONGEST_HOLD, YEAR_10000] = [365_000 * DAY, Date.UTC(10_000, 0)];

/** A function answers this event without doing anything. Lambda deactivates a function in a VPC after 14 idle days. */
export const KEEP_ACTIVE = { keepActive: true };

function field<Value>(reader: (value: unknown) => Value): z.ZodMiniOptional<z.ZodMiniType<Value, unknown>> {
  return z.optional(readBy(z.unknown(), reader));
}

/** An empty value is refused rather than taken as absent: an unset variable in a script must not widen a run. */
function text(value: unknown): string {
  const typed = typeof value === "number" || typeof value === "boolean" ? String(value) : value;
  if (typeof typed === "string" && tidy(typed) !== "") return typed;
  const given = typeof value === "object" && value !== null ? "A list or an object" : quoted(String(value));
  throw new InputError(`${given} is not a valid value. Give a value, or leave the field out.`);
}

const flag = field((value) => readBoolean(text(value)));
const name = field((value) => tidy(text(value)).toLowerCase());

export const FIELDS = {
  database: field((value) => checkName(tidy(text(value)).toLowerCase())),
  table: name,
  partition: field(readPartition),
  mode: field((value) => readMode(text(value))),
  since: field((value) => readSince(text(value))),
  root: field((value) => Prefix.read(text(value))),
  holder: field((value) => tidy(text(value))),
  all: flag,
  location: field((value) => Prefix.read(text(value))),
  reason: field((value) => readReason(text(value))),
  until: field((value) => readUntil(text(value))),
  release: name,
  purgeKept: flag,
  erase: flag,
  period: field((value) => readTrialPeriod(text(value))),
  timestamp: field((value) => tidy(text(value))),
  relocate: flag,
  columns: flag,
  require: flag,
  dryRun: flag,
  force: flag,
  verbose: flag,
};

type FieldName = keyof typeof FIELDS;
export type Payload = z.infer<z.ZodMiniObject<typeof FIELDS>>;

/**
 * Reads a plain object, or its JSON as text or bytes. Nothing else may be taken as `{}`, because `{}` means every
 * table.
 */
function readObject(value: unknown, what: string): Record<string, unknown> {
  let parsed = decodeBytes(value);
  // Twice, because consoles and schedulers each add a layer of quoting.
  for (let layers = 0; layers < 2 && typeof parsed === "string"; layers++) {
    if (parsed.length > LONGEST_PAYLOAD)
      throw new InputError(`${what} is longer than ${LONGEST_PAYLOAD} characters. Shorten it.`);
    try {
      parsed = JSON.parse(parsed.trim());
    } catch {
      throw new InputError(
        `${what} is not JSON. Write an object with names and text in double quotes, such as {"a": "b"}.`,
      );
    }
  }
  if (Object.prototype.toString.call(parsed) === "[object Object]") return parsed as Record<string, unknown>;
  throw new InputError(`${what} must be a JSON object, such as {"a": "b"}.`);
}

function readPartition(value: unknown): PartitionFilter {
  const entries = Object.entries(readObject(value, "The value")).map(([key, given]): [string, string] => {
    checkName(key);
    if (typeof given === "string")
      atMost(LONGEST_VALUE, given, "No partition value in Glue is that long, so check what was pasted.");
    // A string is not trimmed, since its blanks may be part of the value. A number past 2^53 is refused, since it has
    // already lost digits.
    if ((typeof given === "string" && given !== "") || typeof given === "boolean") return [key, String(given)];
    if (typeof given === "number" && Math.abs(given) <= Number.MAX_SAFE_INTEGER) return [key, String(given)];
    throw new InputError(`The value for ${quoted(key)} must be text that is not empty, such as "2026".`);
  });
  if (entries.length === 0)
    throw new InputError("No key is named. Name a key, or leave partition out to take the whole table.");
  return Object.fromEntries(entries.sort());
}

export function readSince(typed: string): Moment {
  const text = tidy(typed).toUpperCase();
  const time = readTime(text);
  if (time) return { at: wallTime(time.fields) - (time.offset ?? 0) * MINUTE };
  // Four digits or more with no unit are likelier a date or an epoch time than seconds.
  if (/^(?:\d{1,3}|\d+\s*[A-Z]+)$/.test(text)) return { agoMs: readDuration(typed) };
  throw new InputError(
    `${quoted(typed)} is not a clear, valid time. Write a time as 2026-12-01T09:00:00Z, or a duration with its ` +
      "unit, such as 2h.",
  );
}

/** A hold that ends sooner than was meant loses data, so `30` and `30m` (minutes or months) are refused. */
function readUntil(typed: string): HoldRequest["until"] {
  if (/^\d+\s*m?$/i.test(tidy(typed))) {
    throw new InputError(
      `${quoted(typed)} is unclear. Write a time as 2027-06-30, or a duration as 30min, 12h or 90d.`,
    );
  }
  const when = readSince(typed);
  if ("at" in when ? when.at >= YEAR_10000 : when.agoMs > LONGEST_HOLD) {
    throw new InputError(
      `${quoted(typed)} is too far ahead. Give at most ${describeDuration(LONGEST_HOLD)} or a time before the year 10000, or leave it out to hold until a release.`,
    );
  }
  return "at" in when ? when : { inMs: when.agoMs };
}

/** The period is kept as text, since it stands in for the table's property. */
function readTrialPeriod(typed: string): string {
  if (readDuration(typed) > 0) return tidy(typed);
  throw new InputError(`${quoted(typed)} is zero. Give a period such as 90d.`);
}

export function readReason(typed: string): string {
  if (typed.length <= LONGEST_REASON) return tidy(typed);
  throw new InputError(
    `The text is longer than ${LONGEST_REASON} characters. Shorten it, and refer to a case or a ticket.`,
  );
}

function isScheduledEvent(event: Record<string, unknown>): boolean {
  return (
    event["detail-type"] === "Scheduled Event" && (event.source === "aws.events" || event.source === "aws.scheduler")
  );
}

/** The fields that EventBridge puts in a scheduled event. They are not part of the payload. */
const ENVELOPE = ["version", "id", "detail-type", "source", "account", "time", "region", "resources", "replay-name"];

/** The fields of a payload. A field that someone added to a copy of the timer's event counts too. */
function fieldsOf(event: unknown): [string, unknown][] {
  const given = readObject(event === undefined ? {} : event, "The payload");
  if (lengthOf(given) > LONGEST_PAYLOAD)
    throw new InputError(`The payload is longer than ${LONGEST_PAYLOAD} characters. Shorten it.`);
  if (!isScheduledEvent(given)) return Object.entries(given);
  const { detail = {}, ...rest } = given;
  const [buried] = Object.keys(readObject(detail, "The event's detail"));
  if (buried !== undefined)
    throw new InputError(`${quoted(buried)} is inside the event's detail. Put it at the top level of the payload.`);
  return Object.entries(rest).filter(([typed]) => !ENVELOPE.includes(typed));
}

/** `{}` and a scheduled event both ask for everything that is due. */
export function isTimerEvent(event: unknown): boolean {
  try {
    return fieldsOf(event).length === 0;
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}

/**
 * Reads a manual payload or a timer's event. An unknown field is refused, so that a mistyped `dry_run` never runs for
 * real.
 */
export function readPayload(event: unknown, allowed: FieldName[]): Payload {
  const fields = fieldsOf(event);
  const unknown = fields.find(([typed]) => !allowed.includes(typed as FieldName))?.[0];
  if (unknown !== undefined) {
    throw new InputError(
      `${quoted(unknown)} is not a field here. Did you mean ${nearest(unknown, allowed)}? The fields are ${allowed.join(", ")}.`,
    );
  }
  return parseFields(z.object(FIELDS), Object.fromEntries(fields));
}

function lengthOf(payload: object): number {
  try {
    return JSON.stringify(payload).length;
  } catch {
    return Number.POSITIVE_INFINITY;
  }
}

/** The fields that would do too much if they were taken to mean every table. */
export const NEED_TABLE = ["erase", "partition", "force", "require", "purgeKept"] as const;

/** The table that a payload names, if it names one. */
export function namedTable(payload: Payload): TableName | undefined {
  const { database, table } = payload;
  if (table === undefined) {
    const needy = NEED_TABLE.find((name) => payload[name]);
    if (needy) throw new InputError(`${needy} needs a table. Add "table": "database.name".`);
    return undefined;
  }
  // A database's own name may hold a dot.
  const dot = database !== undefined && table.startsWith(`${database}.`) ? database.length : table.indexOf(".");
  if (dot < 0 && database !== undefined) return { database, name: checkName(table) };
  const [first, rest] = [tidy(table.slice(0, Math.max(0, dot))), tidy(table.slice(dot + 1))];
  if (first === "" || rest === "")
    throw new InputError(`table: ${quoted(table)} lacks its database or its name. Write it as database.name.`);
  if (database !== undefined && first !== database) {
    throw new InputError(`table: ${quoted(table)} is not in the database ${quoted(database)}. Give the database once.`);
  }
  return { database: checkName(first), name: checkName(rest) };
}
