/**
 * Reads a bucket's lifecycle rules, versioning and Object Lock. It finds the rules that delete or archive data which
 * tablekeeper has been asked to keep.
 */

import type { TableRules } from "../assess/rules.js";
import type { Aws } from "../aws/aws.js";
import { AwsError, hasCode } from "../aws/aws-error.js";
import { keepsVersions } from "../aws/objects.js";
import { type LifecycleRule, readDefaultLock, readLifecycleRules } from "../aws/versions.js";
import { counted } from "../core/amounts.js";
import { DAY, isoTime } from "../core/duration.js";
import { quoted } from "../core/errors.js";
import type { Graded } from "../core/finding.js";
import type { Prefix } from "../core/prefix.js";
import { isArchiveClass } from "../core/prices.js";
import { reasons } from "../core/reason.js";
import type { Registered } from "../partitions/registered.js";
import { FOREVER } from "../policy/rule.js";
import { isHiddenName } from "../table/layout.js";
import { describePeriod, partsOf } from "../table/period.js";
import { placesOf, type Table } from "../table/table.js";
import { endOfSpan, startOfSpan } from "../table/value-time.js";

/**
 * How long data must be kept. `by` says what keeps the data, in words for a message. A hold forbids only deletion, so a
 * hold allows archiving.
 */
export interface Keeping {
  ms: number;
  by: string;
  allowsArchiving?: boolean;
  /** Whether a folder inside one of the places matters. By default, every folder that is not hidden does. */
  mayHavePartitions?(folder: Prefix): boolean;
}

export const HELD: Keeping = { ms: Number.POSITIVE_INFINITY, by: "a hold keeps that data", allowsArchiving: true };

interface Conflict {
  rule: LifecycleRule;
  place: Prefix;
  action: string;
  when: { Days?: number; Date?: Date };
  isByTag: boolean;
  keeping: Keeping;
}

const why = reasons({
  lifecycleConflict: ({ rule, place, action, when, isByTag, keeping }: Conflict) => ({
    cause: `The lifecycle rule ${quoted(rule.ID ?? "")} of the bucket ${place.bucket} ${action} ${isByTag ? "tagged " : ""}objects under ${place.uri} ${when.Date ? `from ${isoTime(Number(when.Date))} on` : `after ${counted(when.Days ?? 0, "day")}`}, although ${keeping.by}.`,
    remedy: "tablekeeper cannot stop S3 from doing that. Change the rule, or narrow its prefix.",
  }),
  lifecycleUnknown: ({ bucket, error }: { bucket: string; error: Error }) => ({
    cause: `The lifecycle rules of the bucket ${bucket} could not be read, so one of them may delete data early. ${error.message}`,
  }),
});

/**
 * How sure a conflict is. It is `possible` if the rule filters by tag, since no listing shows tags. It is `unknown` if
 * the bucket's rules cannot be read.
 */
export type Certainty = "certain" | "possible" | "unknown";

export interface VersionRules {
  lifecycle: LifecycleRule[];
  /** How long Object Lock protects a new version by default. Absent without Object Lock. */
  lockMs?: number;
}

/** Asks each bucket each question only once. */
export class BucketRules {
  private readonly lifecycle = new Map<string, Promise<LifecycleRule[]>>();
  private readonly versioning = new Map<string, Promise<boolean>>();

  private readonly locks = new Map<string, Promise<number | undefined>>();

  constructor(private readonly aws: Aws) {}

  /** What decides when old versions are removed. Undefined for a bucket that has never kept versions. */
  async versionRulesOf(place: Prefix): Promise<VersionRules | undefined> {
    if (!(await this.keepsVersions(place))) return undefined;
    const lifecycle = await this.lifecycleOf(place);
    return { lifecycle, lockMs: await this.once(this.locks, place, () => readDefaultLock(this.aws, place), undefined) };
  }

  lifecycleOf(place: Prefix): Promise<LifecycleRule[]> {
    return this.once(this.lifecycle, place, () => readLifecycleRules(this.aws, place), []);
  }

  keepsVersions(place: Prefix): Promise<boolean> {
    return this.once(this.versioning, place, () => keepsVersions(this.aws, place), false);
  }

  /**
   * The rules that conflict with the table's period, or with `retain: forever`. With `registered`, custom locations
   * count too.
   */
  async conflictsOf({ table, policyRule }: TableRules, registered?: Registered): Promise<Graded<Certainty>[]> {
    const { retention } = table.properties;
    const longest = retention && partsOf(retention).toSorted((a, b) => b.periodMs - a.periodMs)[0];
    const keeping =
      policyRule?.retain === FOREVER
        ? { ms: Number.POSITIVE_INFINITY, by: "the policy keeps the table for ever", allowsArchiving: true }
        : longest && {
            ms: longest.periodMs + headStartOf(table, registered),
            by: `the table's period is ${describePeriod(longest)}`,
          };
    if (!keeping) return [];
    const places = [...placesOf(table)];
    for (let index = 0; registered && index < registered.size; index++) {
      const { directory } = registered.isAtHome(index) ? {} : registered.at(index);
      if (directory) places.push(directory);
    }
    const mayHavePartitions = (folder: Prefix): boolean => {
      const { layout } = table;
      if (!layout?.keys.length || !layout.root.strictlyContains(folder) || places.some((it) => folder.contains(it)))
        return true;
      const path = layout.root.relative(folder);
      return layout.isAbovePartitions(path) || layout.classify(`${path}file`).kind === "partition";
    };
    return this.conflictsAt(places, { ...keeping, mayHavePartitions });
  }

  async conflictsAt(places: Prefix[], keeping: Keeping): Promise<Graded<Certainty>[]> {
    const found = new Map<LifecycleRule | string, Graded<Certainty>>();
    for (const place of places) {
      // A bucket's name is a key only if the bucket's rules could not be read. That is reported once.
      if (found.has(place.bucket)) continue;
      try {
        const rules = (await this.lifecycleOf(place)).filter((rule) => !found.has(rule));
        for (const conflict of rules.flatMap((rule) => conflictOf(rule, place, keeping, this.aws.now())))
          found.set(conflict.rule, {
            grade: conflict.isByTag ? "possible" : "certain",
            reason: why.lifecycleConflict(conflict),
          });
      } catch (error) {
        if (!(error instanceof AwsError)) throw error;
        found.set(place.bucket, { grade: "unknown", reason: why.lifecycleUnknown({ bucket: place.bucket, error }) });
      }
    }
    return [...found.values()];
  }

  /** Caches a bucket's answer. A template may name a bucket that does not exist yet, and its answer is `ifMissing`. */
  private once<Value>(
    answers: Map<string, Promise<Value>>,
    { bucket }: Prefix,
    ask: () => Promise<Value>,
    ifMissing: Value,
  ): Promise<Value> {
    const answer =
      answers.get(bucket) ??
      ask().catch((error) => (hasCode(error, "NoSuchBucket") ? ifMissing : Promise.reject(error)));
    answers.set(bucket, answer);
    return answer;
  }
}

/**
 * How much longer than the period a lifecycle rule must wait. A period counts from the end of a partition's span, such
 * as a month, while a lifecycle rule counts from the midnight after each object's write.
 */
function headStartOf({ properties: { timestamp } }: Table, registered: Registered | undefined): number {
  if (!timestamp || !registered?.size) return 0;
  const { values } = registered.at(0);
  const spanMs = (endOfSpan(timestamp, values) ?? 0) - (startOfSpan(timestamp, values) ?? Number.POSITIVE_INFINITY);
  // The earliest object is written on the span's first day, and S3 starts to count only when that day has ended.
  return spanMs > 2 * DAY ? spanMs - DAY : 0;
}

/** A rule's filter, in whichever of S3's two forms it is written. */
export function filterOf(rule: LifecycleRule): { prefix: string; over: number; under?: number; isByTag: boolean } {
  const { And, Tag, ...alone } = rule.Filter ?? {};
  const {
    Prefix = rule.Prefix ?? "",
    ObjectSizeGreaterThan = -1,
    ObjectSizeLessThan,
    Tags = [],
  } = { ...alone, ...And };
  return {
    prefix: Prefix,
    over: ObjectSizeGreaterThan,
    under: ObjectSizeLessThan,
    isByTag: Tag !== undefined || Tags.length > 0,
  };
}

function conflictOf(rule: LifecycleRule, table: Prefix, keeping: Keeping, now: number): Conflict[] {
  const { prefix, isByTag } = filterOf(rule);
  // `inside` is the part of the rule's prefix below the table. A rule for a hidden folder, such as `_temporary/`,
  // reaches no data.
  const inside = prefix.startsWith(table.key) ? prefix.slice(table.key.length) : undefined;
  const reachesData = inside === undefined ? table.key.startsWith(prefix) : !inside.split("/").some(isHiddenName);
  const place = table.child(inside?.slice(0, inside.lastIndexOf("/") + 1) ?? "");
  if (rule.Status !== "Enabled" || !reachesData || keeping.mayHavePartitions?.(place) === false) return [];
  // From its date on, a rule takes each new object at once.
  const isEarly = (when: Conflict["when"]): boolean =>
    when.Date ? Number(when.Date) < now + keeping.ms : when.Days !== undefined && when.Days * DAY < keeping.ms;
  const archivings = keeping.allowsArchiving
    ? []
    : (rule.Transitions ?? []).filter((it) => isArchiveClass(it.StorageClass));
  const actions = [
    { action: "deletes", when: rule.Expiration ?? {} },
    ...archivings.map((when) => ({ action: "archives", when })),
  ];
  const first = actions.find(({ when }) => isEarly(when));
  return first ? [{ rule, place, ...first, isByTag, keeping }] : [];
}
