/** Reads and checks the `TABLEKEEPER_` environment variables. */
import * as z from "zod/mini";
import type { Environment } from "../aws/client-config.js";
import { describeDuration, HOUR, isAmbiguousDuration, readDuration, SECOND } from "../core/duration.js";
import { InputError, quoted } from "../core/errors.js";
import { readNamePattern, readTablePattern } from "../core/name-pattern.js";
import { Prefix } from "../core/prefix.js";
import { type Settings, TABLE_TYPES } from "../core/settings.js";
import {
  editsBetween,
  nearest,
  readBoolean,
  readKeyword,
  readList,
  readListOrNone,
  readWholeNumber,
  tidy,
} from "../core/typed-text.js";
import { readStagingNames } from "../table/staging-names.js";
import { orElse, parseFields, readBy } from "./fields.js";
import { why } from "./reasons.js";

export const SETTING_PREFIX = "TABLEKEEPER_";
const LONGEST_SETTING = 16 * 1024;

const optional = <Value>(reader: (text: string) => Value): z.ZodMiniOptional<z.ZodMiniType<Value, string>> =>
  z.optional(readBy(z.string(), reader));

const unlessNone =
  <Value>(reader: (text: string) => Value) =>
  (text: string): Value | undefined =>
    /^none$/i.test(tidy(text)) ? undefined : reader(text);

/** docs/reference/settings.md is generated from these comments and defaults. */
const shape = {
  /**
   * The `s3://bucket/prefix/` in which tablekeeper keeps its own state. The functions require it. A deployment creates
   * a bucket if it is not set.
   */
  STATE_LOCATION: optional(Prefix.read),
  /** The account that owns the catalog, if that is not the caller's own account. */
  CATALOG_ID: optional(readCatalogId),
  /** The databases on which any function may work, such as `sales_*|logs`. */
  DATABASE_PATTERN: orElse("*", readNamePattern),
  /** The tables on which any function may work. */
  TABLE_PATTERN: orElse("*", readNamePattern),
  /** The types of table to work on, or `none`. A table without a type counts as external. */
  TABLE_TYPES: orElse("MANAGED_TABLE,EXTERNAL_TABLE", readTableTypes),
  /** With `true`, every external table is opted in unless it has `discover.partitions=false`. */
  DISCOVER_BY_DEFAULT: orElse("false", readBoolean),
  /** How many tables one invocation works on at once, up to 100. */
  TABLE_CONCURRENCY: orElse("5", (text) => readWholeNumber(text, 1, 100)),
  /** The only prefixes under which table data may be deleted. */
  PURGE_LOCATIONS: orElse("", readPrefixes),
  /** The time between dropping a partition and deleting its data. `0` deletes in the same run. */
  PURGE_DELAY: orElse("1d", readDuration),
  /** A table whose retention period is shorter than this duration is refused. */
  MIN_RETENTION: optional(unlessNone(readAtLeastASecond)),
  /**
   * A pattern on `database.table`, such as `hr.*`. Before data is deleted, these tables are not checked for using the
   * data, unless a hold names them.
   */
  REFERENCES_IGNORE: optional(unlessNone(readTablePattern)),
  /** A pattern on `database.table`. Partitions can be erased on request only in these tables. */
  ERASABLE_TABLES: optional(unlessNone(readTablePattern)),
  /** The prefixes that contain scratch sessions. */
  SCRATCH_ROOTS: orElse("", readPrefixes),
  /** How long a session without a usable marker must be idle to count as dead. By default such a session stays. */
  SCRATCH_MAX_IDLE: optional((text) => (/^never$/i.test(tidy(text)) ? undefined : readAtLeastASecond(text))),
  /** Abandoned staging directories are deleted in the tables under these prefixes. */
  STAGING_LOCATIONS: orElse("", readPrefixes),
  /** How long a staging directory must be idle to count as abandoned. */
  STAGING_MAX_IDLE: orElse("7d", readAtLeastASecond),
  /** Further names of staging directories, such as `.staging_*`. */
  STAGING_NAMES: orElse("", readStagingNames),
  /** How long a job's lease on a table lasts without renewal, from a second to a day. */
  LEASE_TTL: orElse("60s", (text) => readAtLeastASecond(text, 24 * HOUR)),
  /** Pairs of the form `s3://prefix/=role-arn`. The functions assume that role to reach that prefix. */
  ROLES: orElse("", readRoles),
  /** With `true`, every run is a dry run. In a deployment this does not apply to `hold-deletions`. */
  DRY_RUN: orElse("false", readBoolean),
  /** The function's own work queue, which a deployment sets. Without a queue, the timer does the work itself. */
  QUEUE_URL: optional(readQueueUrl),
};

const DURATIONS = ["PURGE_DELAY", "MIN_RETENTION", "SCRATCH_MAX_IDLE", "STAGING_MAX_IDLE", "LEASE_TTL"] as const;

/** The names of all settings, without their prefix. */
export const SETTING_NAMES = Object.keys(shape);

/** Reads every setting, and stops at the first bad one. Messages put `shownPrefix` before a setting's name. */
export function readSettings(env: Environment, shownPrefix = SETTING_PREFIX): Settings {
  const given = givenSettings(env);
  const read = parseFields(z.object(shape), given, (name) => shownPrefix + name);
  const { AWS_MAX_ATTEMPTS } = parseFields(
    z.object({ AWS_MAX_ATTEMPTS: optional((text) => readWholeNumber(text, 1, 100)) }),
    { AWS_MAX_ATTEMPTS: env.AWS_MAX_ATTEMPTS?.trim() || undefined },
  );
  return {
    state: read.STATE_LOCATION,
    catalogId: read.CATALOG_ID,
    databases: read.DATABASE_PATTERN,
    tables: read.TABLE_PATTERN,
    tableTypes: read.TABLE_TYPES,
    discoverByDefault: read.DISCOVER_BY_DEFAULT,
    tableConcurrency: read.TABLE_CONCURRENCY,
    purgeLocations: read.PURGE_LOCATIONS,
    purgeDelayMs: read.PURGE_DELAY,
    minRetentionMs: read.MIN_RETENTION,
    referencesIgnore: read.REFERENCES_IGNORE,
    erasableTables: read.ERASABLE_TABLES,
    scratchRoots: read.SCRATCH_ROOTS,
    scratchMaxIdleMs: read.SCRATCH_MAX_IDLE,
    stagingLocations: read.STAGING_LOCATIONS,
    stagingMaxIdleMs: read.STAGING_MAX_IDLE,
    stagingNames: read.STAGING_NAMES,
    leaseTtlMs: read.LEASE_TTL,
    roles: read.ROLES,
    dryRun: read.DRY_RUN,
    queueUrl: read.QUEUE_URL,
    attempts: AWS_MAX_ATTEMPTS,
    warnings: DURATIONS.flatMap((name) => {
      const [typed, ms] = [tidy(given[name] ?? ""), read[name] ?? 0];
      // For a lease, `5m` surely means minutes, and `60` seconds. Only a single digit, such as `5`, is in doubt.
      const isUnclear = ms > 0 && isAmbiguousDuration(typed, ms) && (name !== "LEASE_TTL" || /^\d$/.test(typed));
      return isUnclear ? [why.ambiguousSetting({ name: shownPrefix + name, typed, ms })] : [];
    }),
  };
}

/** The settings that the command line copies from a deployment: all but `STATE_LOCATION` and `QUEUE_URL`. */
export function sharedSettings(env: Environment): Record<string, string> {
  const { STATE_LOCATION: _state, QUEUE_URL: _queue, ...shared } = givenSettings(env);
  return shared;
}

export function requireState({ state }: Settings): Prefix {
  if (state) return state;
  throw new InputError(
    `${SETTING_PREFIX}STATE_LOCATION is not set. Set it to an s3://bucket/prefix/ for tablekeeper's own state.`,
  );
}

/** The settings that are set, as they were written, by their names without the prefix. */
export function givenSettings(env: Environment): Record<string, string> {
  const given: Record<string, string> = {};
  for (const [variable, value = ""] of Object.entries(env)) {
    // The first name in a file saved on Windows starts with a byte-order mark.
    const name = /^TABLE_?KEEPER[_.-]?(.*)$/.exec(tidy(variable).toUpperCase())?.[1];
    if (name === undefined || tidy(value) === "") continue;
    if (!SETTING_NAMES.includes(name)) {
      if (!isNearMiss(name)) continue;
      const meant = SETTING_NAMES.find((known) => known.startsWith(name)) ?? nearest(name, SETTING_NAMES);
      throw new InputError(`${quoted(variable)} is not a setting. Did you mean ${SETTING_PREFIX}${meant}?`);
    }
    if (value.length > LONGEST_SETTING)
      throw new InputError(`${SETTING_PREFIX}${name} is longer than ${LONGEST_SETTING} characters. Shorten it.`);
    if ((given[name] ?? value) !== value)
      throw new InputError(`${SETTING_PREFIX}${name} is set twice, under two spellings. Remove one of them.`);
    given[name] = value;
  }
  return given;
}

/** Whether an unknown name is probably a mistyped setting. Other variables under the prefix are ignored. */
function isNearMiss(name: string): boolean {
  if (/DRY|PATTERN|^(?:DATABASE|DB|TABLE|TYPE|ROLE|CATALOG)S?(?:_|$)/.test(name)) return true;
  const letters = (text: string): string => text.replaceAll("_", "");
  return SETTING_NAMES.some((known) => editsBetween(letters(name).slice(0, 64), letters(known)) <= 2);
}

function readPrefixes(text: string): Prefix[] {
  const prefixes = readListOrNone(text).map(Prefix.read);
  return [...new Map(prefixes.map((prefix) => [prefix.uri, prefix])).values()];
}

function readAtLeastASecond(text: string, most = Number.POSITIVE_INFINITY): number {
  const ms = readDuration(text);
  if (ms < SECOND) throw new InputError(`${quoted(text)} is under a second. Use a longer time, or leave it unset.`);
  if (ms > most) throw new InputError(`${quoted(text)} is too long. Use at most ${describeDuration(most)}.`);
  return ms;
}

function readTableTypes(text: string): string[] {
  const types = readList(text).map((type) => readKeyword(type, [...TABLE_TYPES, "none"]));
  if (types.length === 0 || (types.includes("none") && types.length > 1))
    throw new InputError("Give one or both types, or none alone.");
  return types.filter((type) => type !== "none");
}

function readCatalogId(text: string): string {
  if (/^\d{12}(?::[\w/-]+)?$/.test(tidy(text))) return tidy(text);
  throw new InputError(`${quoted(text)} is not a catalog. Give the twelve digits of the account that owns it.`);
}

function readQueueUrl(text: string): string {
  if (/^https?:\/\/[^\s/]+\/\S+$/.test(tidy(text)) && !tidy(text).endsWith(".fifo")) return tidy(text);
  throw new InputError(`${quoted(text)} is not the URL of a standard queue. Give the URL, not the ARN.`);
}

function readRoles(text: string): Settings["roles"] {
  const roles = new Map<string, Settings["roles"][number]>();
  for (const pair of readListOrNone(text)) {
    // A prefix may hold `=` too, so the pair splits where the ARN starts.
    const at = pair.indexOf("arn:");
    const [before, arn] = [pair.slice(0, at).replace(/["']$/, "").trimEnd(), pair.slice(at).replace(/["']$/, "")];
    if (at < 0 || !before.endsWith("=") || !/^arn:[\w-]+:iam::\d{12}:role\/[\w+=.@/-]+$/.test(arn)) {
      throw new InputError(
        `${quoted(pair)} is not a prefix with its role. Write s3://bucket/prefix/=arn:aws:iam::ACCOUNT:role/NAME.`,
      );
    }
    const prefix = Prefix.read(before.slice(0, -1));
    if ((roles.get(prefix.uri)?.arn ?? arn) !== arn)
      throw new InputError(`${prefix.uri} has two roles. Keep only one of them.`);
    roles.set(prefix.uri, { prefix, arn });
  }
  return [...roles.values()];
}
