/** Reads the policy for a run, and reads it again before anything is deleted. */

import type { Aws } from "../aws/aws.js";
import { AwsError, isRetryable } from "../aws/aws-error.js";
import { listPage } from "../aws/listing.js";
import { Turns } from "../core/concurrency.js";
import { KnownError, OutOfTime } from "../core/errors.js";
import type { Fact } from "../core/fact.js";
import { known, valueIfKnown } from "../core/fact.js";
import { Fingerprints, fingerprintOf } from "../core/fingerprints.js";
import { Prefix } from "../core/prefix.js";
import { stateAddress } from "../state/addresses.js";
import { readLastRun } from "../state/last-run.js";
import type { Began } from "../state/stored.js";
import { ageOf, FRESH_FOR, USABLE_FOR } from "../state/stored.js";
import type { TableName } from "../table/table.js";
import { fullName } from "../table/table.js";
import { Protections } from "./protection.js";
import { why } from "./reasons.js";
import type { PolicyRule } from "./rule.js";
import { prepareRule } from "./rule.js";
import { readMemory, readStoredPolicy, valueOrThrow } from "./store.js";

/** The policy in force. If none has been applied, it has no rules. */
export interface Policy {
  id?: string;
  /** When the policy was applied. */
  at?: number;
  rules: PolicyRule[];
  /**
   * `protections` says what kept each table's data, and `confirmed` has the expiries that `policy apply` confirmed.
   * Absent if there are no rules, or while only the rules have been read, which is enough for a run that deletes
   * nothing.
   */
  memory?: { protections: Protections; confirmed?: { partitions: Fingerprints; until: number } };
}

export const NO_POLICY: Fact<Policy> = known({ rules: [] });

/** One reading of the policy. `isWhole` is false if the memory and the search for a deleted policy were skipped. */
interface View {
  policy: Fact<Policy>;
  began: Began;
  isWhole: boolean;
}

/** One run's knowledge of the policy. */
export class Policies {
  private readonly aws: Aws;
  private view?: View;
  private readonly readings = new Turns();

  /**
   * With `readsLazily`, as in a Lambda function, the policy costs one request until the run is about to delete
   * something.
   */
  constructor(
    aws: Aws,
    private readonly state: Prefix | undefined,
    private readonly readsLazily: boolean,
  ) {
    // The policy is checked from inside a write that already has its turn, so the check must not wait for another turn.
    this.aws = aws.with({ urgent: true });
  }

  /** The policy as this run last read it. */
  current(): Promise<Fact<Policy>> {
    return this.readUnless(() => true, !this.readsLazily);
  }

  /**
   * The policy as it was at most ten seconds ago, with its memory. If there is a state location, `NO_POLICY` from this
   * method proves that no policy has ever been applied.
   */
  confirmed(): Promise<Fact<Policy>> {
    return this.readUnless((view) => view.isWhole && this.isWithin(FRESH_FOR), true);
  }

  /** Whether a request that is sent now may still rest on what `confirmed` last gave. */
  get isUsable(): boolean {
    return !this.state || this.isWithin(USABLE_FOR);
  }

  private isWithin(ms: number): boolean {
    return this.view !== undefined && ageOf(this.aws, this.view.began) <= ms;
  }

  private async readUnless(serves: (view: View) => boolean, isWhole: boolean): Promise<Fact<Policy>> {
    const { state } = this;
    if (!state) return NO_POLICY;
    if (this.view && serves(this.view)) return this.view.policy;
    return this.readings.take(async () => {
      if (!this.view || !serves(this.view)) this.view = await this.read(state, isWhole);
      return this.view.policy;
    });
  }

  private async read(state: Prefix, isWhole: boolean): Promise<View> {
    const { aws, view } = this;
    const last = view && view.policy !== NO_POLICY ? valueIfKnown(view.policy) : undefined;
    const isLastFresh = view !== undefined && last !== undefined && this.isWithin(FRESH_FOR);
    const began: Began = isLastFresh ? view.began : { monotonic: aws.clock.monotonic() };
    try {
      const policy = isLastFresh ? last : await this.readRules(state, isWhole, last);
      // `aws.now()` needs the time of a reply, and a reply of "not found" gives none. A partial read that found no
      // policy can do without that time, since nothing is deleted on a partial read.
      if (policy || isWhole) began.date ??= aws.now();
      if (!policy) return { policy: NO_POLICY, began, isWhole };
      if (!isWhole || policy.memory || !policy.id || policy.rules.length === 0)
        return { policy: policy === last && view ? view.policy : known(policy), began, isWhole };
      const { protections, confirmed } = await readMemory(aws, state, policy.id);
      const memory = {
        protections: new Protections(protections),
        confirmed: confirmed && { ...confirmed, partitions: Fingerprints.fromBase64(confirmed.partitions) },
      };
      return { policy: known({ ...policy, memory }), began, isWhole };
    } catch (error) {
      // A transient fault fails the current work, which is then retried. A lasting fault makes the policy unknown.
      const mayPass = error instanceof OutOfTime || (error instanceof AwsError && isRetryable(error.fault));
      if (mayPass || !(error instanceof KnownError)) throw error;
      return { policy: { unknown: why.policyUnknown(error) }, began, isWhole: true };
    }
  }

  /** Undefined if there is no policy. Gives `last` if that is still the policy. */
  private async readRules(state: Prefix, isWhole: boolean, last: Policy | undefined): Promise<Policy | undefined> {
    const { aws } = this;
    // Only a listing can tell a policy that was deleted from one that never was.
    if (isWhole && !last && (await listPage(aws, stateAddress.policyTraces(state), { limit: 1 })).objects.length === 0)
      return undefined;
    const stored = await readStoredPolicy(aws, state);
    if (!stored && !isWhole) return undefined;
    const { id, at, rules } = valueOrThrow("policy", stateAddress.policy(state), stored);
    return id === last?.id ? last : { id, at, rules: rules.map(prepareRule) };
  }
}

/**
 * Identifies a partition in the plan that `policy apply` showed. A folder that is not yet registered has no
 * `createdAt`.
 */
export function fingerprintInPlan(table: TableName, { values, location, createdAt }: PlannedPartition): bigint {
  return fingerprintOf(JSON.stringify([fullName(table), values, Prefix.parse(location)?.uri ?? location, createdAt]));
}

type PlannedPartition = { values: string[]; location?: string; createdAt?: number };

/**
 * The policy for one table. A restore of the table since `policy apply` cancels the expiries that were confirmed there.
 */
export async function policyAfterRestore(
  aws: Aws,
  state: Prefix | undefined,
  table: TableName,
  policy: Fact<Policy>,
): Promise<Fact<Policy>> {
  const { at = 0, memory, ...rest } = valueIfKnown(policy) ?? { rules: [] };
  if (!state || !memory?.confirmed || aws.now() >= memory.confirmed.until) return policy;
  const restore = await readLastRun(aws, stateAddress.lastRun(state, "restore", table));
  return restore && restore.at >= at ? known({ ...rest, at, memory: { protections: memory.protections } }) : policy;
}

/**
 * Whether the person who applied the policy saw and confirmed this partition's expiry, and that confirmation is still
 * valid.
 */
export function isConfirmed(policy: Fact<Policy>, table: TableName, partition: PlannedPartition, now: number): boolean {
  const confirmed = valueIfKnown(policy)?.memory?.confirmed;
  if (!confirmed || now >= confirmed.until) return false;
  const asPlanned = [partition, { ...partition, createdAt: undefined }];
  return asPlanned.some((it) => confirmed.partitions.has(fingerprintInPlan(table, it)));
}
