/**
 * The IAM rights that each function needs in the lake. The stack's roles and the session policies of `ROLES` are made
 * from them.
 */
import { type Identity, identityFor } from "../aws/identity.js";
import { InputError, quoted } from "../core/errors.js";
import type { Prefix } from "../core/prefix.js";
import type { Settings } from "../core/settings.js";
import { tidy } from "../core/typed-text.js";
import { MARKER_NAME } from "../session/session.js";
import { STAGING_NAMES } from "../table/staging-names.js";

export type FunctionName =
  | "discover-partitions"
  | "register-objects"
  | "expire-partitions"
  | "restore-partitions"
  | "clean-scratch"
  | "hold-deletions";

export interface Statement {
  Effect: "Allow";
  Action: string[];
  Resource: string[];
  Condition?: object;
}

const LONGEST_SESSION_POLICY = 2048;

/** `partition` is IAM's name for a part of AWS, which differs in China and GovCloud. */
export function s3Arn(partition: string, bucket: string, key?: string): string {
  // In a policy, `$` starts a variable.
  return `arn:${partition}:s3:::${bucket}${key === undefined ? "" : `/${key.replaceAll("$", () => "${$}")}`}`;
}

export interface LakeRight {
  to: FunctionName[];
  actions: string[];
  /**
   * Where the right applies. `purged` is the objects under the purge locations. `cleaned` is the objects in scratch
   * roots and staging directories, and `markers` the sessions' markers. The other values are whole buckets.
   */
  on: "lakeBuckets" | "purgeBuckets" | "purged" | "cleanedBuckets" | "cleaned" | "markers";
  why: string;
}

const BUCKET_KIND = ["s3:GetBucketVersioning", "s3:GetBucketObjectLockConfiguration"];

/** Every right in the lake. The stack's roles, the Terraform module and docs/reference/roles.md are made from it. */
export const LAKE_RIGHTS: LakeRight[] = [
  {
    to: ["discover-partitions", "register-objects", "expire-partitions", "restore-partitions"],
    actions: ["s3:ListBucket"],
    on: "lakeBuckets",
    why: "To see which partitions have files, and whether a table format owns a folder.",
  },
  {
    to: ["expire-partitions"],
    actions: BUCKET_KIND,
    on: "purgeBuckets",
    why: "To say whether a purge frees any space, and whether Object Lock keeps the old versions.",
  },
  {
    to: ["expire-partitions"],
    actions: ["s3:DeleteObject", "s3:GetObject"],
    on: "purged",
    why: "To purge. S3 asks for the right to read when a deletion names an ETag.",
  },
  {
    to: ["clean-scratch"],
    actions: ["s3:ListBucket", "s3:ListBucketMultipartUploads", ...BUCKET_KIND],
    on: "cleanedBuckets",
    why: "To find sessions, staging directories and their unfinished uploads, and to say whether removal frees space.",
  },
  {
    to: ["clean-scratch"],
    actions: ["s3:DeleteObject", "s3:GetObject", "s3:AbortMultipartUpload"],
    on: "cleaned",
    why: "To read markers, and to remove what is abandoned.",
  },
  {
    to: ["clean-scratch"],
    actions: ["s3:PutObject"],
    on: "markers",
    why: "To claim a dead session before removing it.",
  },
];

/**
 * All that a function may do in the lake under some prefixes. It is both the function's own role (over the lake's
 * buckets) and the session policy of each role that it assumes (over that role's prefix), so the two cannot differ.
 */
export function lakeStatements(name: FunctionName, settings: Settings, lake: Prefix[], partition = "aws"): Statement[] {
  const allow = (Action: string[], resources: string[]): Statement[] =>
    resources.length > 0 ? [{ Effect: "Allow", Action, Resource: [...new Set(resources)] }] : [];
  const inLake = (prefixes: Prefix[]): Prefix[] =>
    prefixes.filter((prefix) => lake.some((part) => part.overlaps(prefix)));
  const buckets = (prefixes: Prefix[]): string[] => inLake(prefixes).map(({ bucket }) => s3Arn(partition, bucket));
  // Where a prefix overlaps a part of the lake, the right covers only the narrower of the two.
  const under = (prefixes: Prefix[], pattern: (start: string) => string[]): string[] =>
    prefixes.flatMap((prefix) =>
      lake
        .filter((part) => part.overlaps(prefix))
        .flatMap((part) => pattern(s3Arn(partition, part.bucket, prefix.contains(part) ? part.key : prefix.key))),
    );
  const everything = (start: string): string[] => [`${start}*`];
  const { purgeLocations, scratchRoots, stagingLocations, stagingNames } = settings;
  const staging = (start: string): string[] =>
    [...STAGING_NAMES, ...stagingNames].flatMap((folder) => [`${start}${folder}/*`, `${start}*/${folder}/*`]);
  // infra/terraform/roles.tf works out the same.
  const scopes: Record<LakeRight["on"], string[]> = {
    lakeBuckets: buckets(lake),
    purgeBuckets: buckets(purgeLocations),
    purged: under(purgeLocations, everything),
    cleanedBuckets: buckets([...scratchRoots, ...stagingLocations]),
    cleaned: [...under(scratchRoots, everything), ...under(stagingLocations, staging)],
    markers: under(scratchRoots, (start) => [`${start}*${MARKER_NAME}`]),
  };
  return LAKE_RIGHTS.filter(({ to }) => to.includes(name)).flatMap(({ actions, on }) => allow(actions, scopes[on]));
}

/** The settings with only those purge, scratch and staging locations that `isKept` picks. */
function keeping(settings: Settings, isKept: (location: Prefix) => boolean): Settings {
  return {
    ...settings,
    purgeLocations: settings.purgeLocations.filter(isKept),
    scratchRoots: settings.scratchRoots.filter(isKept),
    stagingLocations: settings.stagingLocations.filter(isKept),
  };
}

/**
 * What a function's own role may do in the lake. It gets no right in a place that lies wholly under another role's
 * prefix.
 */
export function ownStatements(name: FunctionName, settings: Settings, lake: Prefix[], partition: string): Statement[] {
  const isOwn = (place: Prefix): boolean => !settings.roles.some(({ prefix }) => prefix.contains(place));
  return lakeStatements(name, keeping(settings, isOwn), lake.filter(isOwn), partition);
}

function sessionPolicy(name: FunctionName, settings: Settings, { prefix, arn }: Settings["roles"][number]): string {
  const statements = lakeStatements(name, settings, [prefix], arn.split(":")[1]);
  // The cleaner reads and writes markers, which a bucket may encrypt with a key of its owner's.
  const keys: Statement = {
    Effect: "Allow",
    Action: ["kms:Decrypt", "kms:GenerateDataKey"],
    Resource: ["*"],
    Condition: { StringLike: { "kms:ViaService": "s3.*" } },
  };
  const policy = { Version: "2012-10-17", Statement: name === "clean-scratch" ? [...statements, keys] : statements };
  // STS takes no character past Latin-1.
  return JSON.stringify(policy).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * One session for a role's prefix. If that session's policy would be too long, each location inside gets its own
 * session.
 */
function sessionsOf(name: FunctionName, settings: Settings, mapping: Settings["roles"][number]): Identity[] {
  const { prefix, arn } = mapping;
  const session = (place: Prefix, within: Settings): Required<Identity> => ({
    prefix: place,
    role: { arn, sessionName: `tablekeeper-${name}`, policy: sessionPolicy(name, within, { prefix: place, arn }) },
  });
  const fits = ({ role }: Required<Identity>): boolean => role.policy.length <= LONGEST_SESSION_POLICY;
  const whole = session(prefix, settings);
  if (fits(whole)) return [whole];
  const { purgeLocations, scratchRoots, stagingLocations, roles } = settings;
  const inside = (name === "clean-scratch" ? [...scratchRoots, ...stagingLocations] : purgeLocations).filter(
    (place) => prefix.strictlyContains(place) && identityFor(roles, place.uri) === mapping,
  );
  const parts = [
    session(
      prefix,
      keeping(settings, (place) => place.contains(prefix)),
    ),
    ...inside.map((place) => session(place, settings)),
  ];
  const tooLong = parts.find((part) => !fits(part));
  if (!tooLong) return parts;
  throw new InputError(
    `TABLEKEEPER_ROLES: the session policy for ${tooLong.prefix.uri} is over STS's limit. Use shorter locations, with none inside another.`,
  );
}

/**
 * The identity for each prefix. The state location always uses the function's own role, even under another role's
 * prefix.
 */
export function identitiesOf(name: FunctionName, settings: Settings): Identity[] {
  const roles = LAKE_RIGHTS.some(({ to }) => to.includes(name)) ? settings.roles : [];
  const assumed = roles.flatMap((mapping) => sessionsOf(name, settings, mapping));
  const { state } = settings;
  return state ? [{ prefix: state }, ...assumed.filter(({ prefix }) => !state.contains(prefix))] : assumed;
}

/** What a stage calls one of its functions in Lambda. */
export function deployedName(stage: string, name: FunctionName): string {
  if (/^[a-z0-9-]{1,40}$/i.test(tidy(stage))) return `tablekeeper-${tidy(stage)}-${name}`;
  throw new InputError(`${quoted(stage)} is not a stage's name. Give the one that was deployed, such as prod.`);
}
