/**
 * Reads and checks the values of a stack's parameters. `shape` has those that only the stack uses. Each setting of the
 * functions, such as `DRY_RUN`, is a parameter too.
 */

import * as z from "zod/mini";
import { MINUTE, readDuration, SECOND } from "../../functions/core/duration.js";
import { InputError, quoted } from "../../functions/core/errors.js";
import { Prefix } from "../../functions/core/prefix.js";
import type { Settings } from "../../functions/core/settings.js";
import { readKeyword, readListOrNone, readWholeNumber, tidy } from "../../functions/core/typed-text.js";
import { orElse, parseFields, readBy } from "../../functions/runtime/fields.js";
import { readSettings, SETTING_NAMES, SETTING_PREFIX } from "../../functions/runtime/settings.js";
import { readSchedule } from "./schedule.js";

const listOf =
  <Value>(reader: (text: string) => Value) =>
  (text: string): Value[] =>
    [...new Set(readListOrNone(text))].map(reader);
/** Reads an optional single value. Empty text and `none` give undefined. */
const oneOf =
  <Value>(reader: (text: string) => Value) =>
  (text: string): Value | undefined =>
    /^(?:none)?$/i.test(tidy(text)) ? undefined : reader(text);
const matching =
  (pattern: RegExp, what: string) =>
  (text: string): string => {
    if (pattern.test(tidy(text))) return tidy(text);
    throw new InputError(`${quoted(text)} is not ${what}.`);
  };

const readKey = matching(
  /^arn:[\w-]+:kms:[\w-]+:\d{12}:key\/[\w-]+$/,
  "a key's ARN. Write arn:aws:kms:REGION:ACCOUNT:key/ID, not an alias",
);
const readTopic = matching(
  /^arn:[\w-]+:sns:[\w-]+:\d{12}:[\w-]+$/,
  "a standard topic's ARN. Write arn:aws:sns:REGION:ACCOUNT:NAME",
);
const readPolicy = matching(
  /^arn:[\w-]+:iam::\w+:policy\/\S+$/,
  "a policy's ARN. Write arn:aws:iam::ACCOUNT:policy/NAME",
);
const readEmail = matching(/^[^\s@]+@[^\s@]+\.[^\s@]+$/, "an email address. Write name@example.com");
const readConcurrency = (text: string): number => readWholeNumber(text, 2, 1000);

/** The tag that every resource carries. Its value is the stack's name. */
const STACK_TAG = "tablekeeper:stack";

/** The only periods that CloudWatch Logs takes. */
const RETENTION_DAYS = "1 3 5 7 14 30 60 90 120 150 180 365 400 545 731 1096 1827 2192 2557 2922 3288 3653".split(" ");

/** docs/reference/settings.md is generated from these comments and defaults. */
const shape = {
  /** Required. The buckets that contain tables and scratch roots. */
  LAKE_BUCKETS: orElse("", listOf(readBucket)),
  /**
   * The buckets or `s3://` prefixes whose new objects are sent to `register-objects`, or `none`. By default,
   * `LAKE_BUCKETS`.
   */
  EVENT_BUCKETS: z.optional(readBy(z.string(), listOf(readPlace))),
  /** SNS topics that already carry bucket notifications. The event queue subscribes to them. */
  EVENT_TOPICS: orElse("", listOf(readTopic)),
  /** Other accounts whose buckets send their notifications straight to the event queue. */
  EVENT_ACCOUNTS: orElse("", listOf(matching(/^\d{12}$/, "an account. Write its twelve digits"))),
  /** When `discover-partitions` runs. */
  DISCOVER_SCHEDULE: orElse("5m", readSchedule),
  /** When `expire-partitions` runs. */
  EXPIRE_SCHEDULE: orElse("1h", readSchedule),
  /** When `clean-scratch` runs. */
  SCRATCH_SCHEDULE: orElse("30m", readSchedule),
  /**
   * The most workers at once on each work queue, from 2 to 1,000. Each takes `TABLE_CONCURRENCY` tables, and at most
   * ten.
   */
  WORKER_CONCURRENCY: orElse("5", readConcurrency),
  /** The most workers at once on the event queue. Each takes up to 1,000 events. */
  EVENT_CONCURRENCY: orElse("5", readConcurrency),
  /** The memory of each function. */
  MEMORY_MB: orElse("1024", (text) => readWholeNumber(text, 256, 10_240)),
  /** The timeout of each function, from `1m` to `15m`. `register-objects` always has one minute. */
  TIMEOUT: orElse("5m", readTimeout),
  /** How long logs are kept. It must be one of the periods that CloudWatch Logs offers. */
  LOG_RETENTION_DAYS: orElse("30", (text) => Number(readKeyword(text, RETENTION_DAYS))),
  /** The keys of the state bucket. The first key encrypts new objects, so list an earlier key second. */
  STATE_KMS_KEYS: orElse("", listOf(readKey)),
  /** The present and earlier keys of an encrypted Data Catalog. `CATALOG_KMS_KEY` is the same parameter. */
  CATALOG_KMS_KEYS: orElse("", listOf(readKey)),
  /** The keys of scratch buckets, for the sessions' markers. Listing and deleting data need no key. */
  LAKE_KMS_KEYS: orElse("", listOf(readKey)),
  /** The key that encrypts the queues, in place of SQS's own key. */
  QUEUE_KMS_KEY: orElse("", oneOf(readKey)),
  /** The key that encrypts the stack's own alarm topic. */
  TOPIC_KMS_KEY: orElse("", oneOf(readKey)),
  /** The key that encrypts the log groups, in place of CloudWatch's own key. */
  LOG_KMS_KEY: orElse("", oneOf(readKey)),
  /** The ids of the subnets in which the functions run. By default they run in no VPC. */
  VPC_SUBNETS: orElse("", listOf(matching(/^subnet-[\da-f]{8,17}$/, "a subnet's id. Write subnet-0123abcd"))),
  /** The ids of the functions' security groups, which are required with `VPC_SUBNETS`. */
  VPC_SECURITY_GROUPS: orElse("", listOf(matching(/^sg-[\da-f]{8,17}$/, "a security group's id. Write sg-0123abcd"))),
  /** Up to 45 tags, as in `team=data,env=prod`. The stack adds `tablekeeper:stack`, whose value is its name. */
  TAGS: orElse("", readTags),
  /** The ARN of a policy to set as the boundary of every role. */
  PERMISSIONS_BOUNDARY: orElse("", oneOf(readPolicy)),
  /** The ARN of an SNS topic in the stack's region, for the alarms. By default the stack creates a topic. */
  ALARM_TOPIC: orElse("", oneOf(readTopic)),
  /** Addresses to subscribe to the alarm topic. */
  ALARM_EMAIL: orElse("", listOf(readEmail)),
  /** The stack names the queues itself, so the only value is `none`, which leaves out the work queues. */
  QUEUE_URL: z.optional(readBy(z.string(), (text) => readKeyword(text, ["none"]))),
};

export const PARAMETER_NAMES = [...new Set([...Object.keys(shape), ...SETTING_NAMES])];

export const NO_LAKE =
  "LAKE_BUCKETS is not set. Name the buckets that hold your tables: --param LAKE_BUCKETS=bucket,other";

export interface Target {
  service: string;
  stage: string;
  region: string;
}

export interface Deployment extends Target {
  /** The stack's name, with which the name of every resource starts. */
  name: string;
  tags: Record<string, string>;
  lake: Prefix[];
  parameters: z.infer<z.ZodMiniObject<typeof shape>>;
  settings: Settings;
  /** The settings that were given, as the functions' variables. */
  variables: Record<string, string>;
}

/**
 * Reads and checks a stack's parameters. The settings are read by the functions' own code, so the functions cannot
 * refuse a setting that is accepted here.
 */
export function readDeployment(given: Record<string, string>, target: Target): Deployment {
  // The stage is part of a bucket's name, which has no capitals, and of a role's name, which has at most 64 characters.
  if (!/^[a-z\d][a-z\d-]{0,15}$/.test(target.stage)) {
    throw new InputError(
      `${quoted(target.stage)} cannot be a stage. Use up to 16 lowercase letters, digits and hyphens.`,
    );
  }
  // Writing a template asks nothing of AWS, so a mistake would show only when the stack is deployed.
  if (!/^[a-z]{2,4}(?:-[a-z]+){1,2}-\d+$/.test(target.region)) {
    throw new InputError(`${quoted(target.region)} is not a region. Write its code, such as eu-west-1.`);
  }
  const parameters = parseFields(z.object(shape), given);
  const variables = Object.fromEntries(
    Object.entries(given)
      .filter(([name]) => SETTING_NAMES.includes(name) && !(name in shape))
      .map(([name, value]) => [SETTING_PREFIX + name, value]),
  );
  const name = `${target.service}-${target.stage}`;
  const deployment = {
    ...target,
    name,
    tags: { ...parameters.TAGS, [STACK_TAG]: name },
    lake: parameters.LAKE_BUCKETS,
    parameters,
    settings: readSettings(variables, ""),
    variables,
  };
  checkPlaces(deployment);
  checkCompanions(deployment);
  return deployment;
}

/** A place that no role can reach is most often a typing mistake, and would fail only when its first purge is due. */
function checkPlaces({ lake, settings, parameters }: Deployment): void {
  const reachable = [...lake, ...settings.roles.map(({ prefix }) => prefix)];
  const places = {
    PURGE_LOCATIONS: settings.purgeLocations,
    SCRATCH_ROOTS: settings.scratchRoots,
    STAGING_LOCATIONS: settings.stagingLocations,
    EVENT_BUCKETS: parameters.EVENT_BUCKETS ?? [],
  };
  for (const [name, prefixes] of Object.entries(places)) {
    const outside = prefixes.find((prefix) => !reachable.some((part) => part.overlaps(prefix)));
    if (outside)
      throw new InputError(`${name}: ${outside.uri} is in none of LAKE_BUCKETS. Add the bucket to LAKE_BUCKETS.`);
  }
  const { state } = settings;
  const shared = [...settings.purgeLocations, ...settings.scratchRoots].find((prefix) => state?.overlaps(prefix));
  if (shared)
    throw new InputError(
      `STATE_LOCATION overlaps ${shared.uri}, where data is deleted. Move the state location elsewhere.`,
    );
  // Every role may write and delete in folders of the state location, and no role of `ROLES` is assumed there.
  const lakePart = reachable.find((part) => state?.contains(part));
  if (state && lakePart) {
    throw new InputError(
      `STATE_LOCATION contains ${lakePart.uri}, which is part of the lake. Give the state a prefix of its own, ` +
        `such as ${state.uri}tablekeeper/.`,
    );
  }
}

/** Refuses combinations of parameters that AWS would reject half-way through a deployment, or would silently ignore. */
function checkCompanions({ parameters, region }: Deployment): void {
  const [subnets, groups] = [parameters.VPC_SUBNETS.length, parameters.VPC_SECURITY_GROUPS.length];
  if (subnets > 0 !== groups > 0 || subnets > 16 || groups > 5) {
    throw new InputError("A VPC needs both VPC_SUBNETS (at most 16) and VPC_SECURITY_GROUPS (at most 5).");
  }
  if (parameters.ALARM_TOPIC && parameters.TOPIC_KMS_KEY) {
    throw new InputError("TOPIC_KMS_KEY is for the stack's own topic. Leave it out, and encrypt ALARM_TOPIC yourself.");
  }
  for (const name of ["QUEUE_KMS_KEY", "TOPIC_KMS_KEY", "LOG_KMS_KEY", "ALARM_TOPIC"] as const) {
    const home = parameters[name]?.split(":")[3] ?? region;
    if (home !== region)
      throw new InputError(`${name} is in ${home}, but the stack is in ${region}. Give an ARN in ${region}.`);
  }
}

/** Reads `Key=value` pairs. A tag may have only the characters that every service in the stack accepts. */
function readTags(text: string): Record<string, string> {
  const tags = new Map<string, string>();
  for (const pair of listOf(String)(text)) {
    const [, key, value] = /^([^=]{1,128}?)\s*=\s*(.{1,256})$/.exec(pair) ?? [];
    if (!key || !value || /[^\p{L}\p{N} _.:/=+@-]/u.test(pair)) {
      throw new InputError(`${quoted(pair)} is not a tag. Write Key=value in letters, digits, spaces and _.:/=+@-.`);
    }
    if (/^aws:/i.test(key) || key.toLowerCase() === STACK_TAG) {
      throw new InputError(`${quoted(key)} is a reserved key. Use another key.`);
    }
    // IAM treats keys that differ only in case as the same key.
    if ([...tags.keys()].some((known) => known.toLowerCase() === key.toLowerCase())) {
      throw new InputError(`${quoted(key)} has two values. Give each key once.`);
    }
    tags.set(key, value);
  }
  if (tags.size > 45)
    throw new InputError("A resource can have 50 tags, and a deployment adds some of its own. Give at most 45.");
  return Object.fromEntries(tags);
}

function readPlace(text: string): Prefix {
  const place = Prefix.read(text.includes("://") ? text : `s3://${text}`);
  if (/^[a-z\d][a-z\d.-]{1,61}[a-z\d]$/.test(place.bucket)) return place;
  throw new InputError(
    `${quoted(text)} names no bucket. A name has 3 to 63 lowercase letters, digits, dots and hyphens.`,
  );
}

function readBucket(text: string): Prefix {
  if (/[\s*:]/.test(text.replace("://", ""))) {
    throw new InputError(`${quoted(text)} is not one bucket's name. Give plain names, with commas between them.`);
  }
  const place = readPlace(text);
  if (place.key === "") return place;
  throw new InputError(`${quoted(text)} is a prefix. Give the bucket alone: ${place.bucket}.`);
}

/** In seconds. */
function readTimeout(text: string): number {
  const ms = readDuration(text);
  if (ms >= MINUTE && ms <= 15 * MINUTE) return ms / SECOND;
  throw new InputError(`${quoted(text)} is not allowed. Use a time from 1m to 15m.`);
}
