/** How a run learns the policy. */

import type { Aws } from "../aws/aws.js";
import { AwsError, isRetryable } from "../aws/aws-error.js";
import { listPage } from "../aws/listing.js";
import { Turns } from "../core/concurrency.js";
import { SECOND } from "../core/duration.js";
import { KnownError, OutOfTime } from "../core/errors.js";
import type { Fact } from "../core/fact.js";
import { known, valueIfKnown } from "../core/fact.js";
import { Fingerprints, fingerprintOf } from "../core/fingerprints.js";
import { Prefix } from "../core/prefix.js";
import { stateAddress } from "../state/addresses.js";
import { readLastRun } from "../state/last-run.js";
import type { Began } from "../state/stored.js";
import { ageOf } from "../state/stored.js";
import type { TableName } from "../table/table.js";
import { fullName } from "../table/table.js";
import { Protections } from "./protection.js";
import { why } from "./reasons.js";
import type { PolicyRule } from "./rule.js";
import { prepareRule } from "./rule.js";
import { opened, readMemory, readStoredPolicy } from "./store.js";

/** The policy in force. Without one it has no rules. */
export interface Policy {
  id?: string;
  /** When it was applied. */
  at?: number;
  rules: PolicyRule[];
  /** Absent while only the rules have been read, which is enough for a run that deletes nothing. */
  memory?: { protections: Protections; confirmed?: { partitions: Fingerprints; until: number } };
}

export const NO_POLICY: Fact<Policy> = known({ rules: [] });

interface View {
  policy: Fact<Policy>;
  began: Began;
  isWhole: boolean;
}

/** The holds have the same limits, so a change of policy reaches a run that is going within the same bound. */
const FRESH_FOR = 10 * SECOND;
const USABLE_FOR = 25 * SECOND;

/** One run's knowledge of the policy. */
export class Policies {
  private readonly aws: Aws;
  private view?: View;
  private readonly readings = new Turns();

  /** A function `isThrifty`: until it is about to delete, it makes one request, however long it runs. */
  constructor(
    aws: Aws,
    private readonly state: Prefix | undefined,
    private readonly isThrifty: boolean,
  ) {
    // It is asked from inside a write that already has its turn, so it must not wait for another.
    this.aws = aws.with({ urgent: true });
  }

  /** The policy as this run last read it. */
  current(): Promise<Fact<Policy>> {
    return this.readUnless(() => true, !this.isThrifty);
  }

  /** The policy of the last ten seconds, with its memory. If there is none, there has never been one. */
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
      // A reply of "not found" tells no time, and nothing is deleted on the strength of it.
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
      // A fault that may pass fails the work in hand, which is then tried again.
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
    const { id, at, rules } = opened("policy", stateAddress.policy(state), stored);
    return id === last?.id ? last : { id, at, rules: rules.map(prepareRule) };
  }
}

/** Names one partition among those of a confirmed plan. A folder that is not yet registered has no `createdAt`. */
export function fingerprintInPlan(table: TableName, { values, location, createdAt }: PlannedPartition): bigint {
  return fingerprintOf(JSON.stringify([fullName(table), values, Prefix.parse(location)?.uri ?? location, createdAt]));
}

type PlannedPartition = { values: string[]; location?: string; createdAt?: number };

/** The policy as it counts for one table. A restore takes back what was confirmed for that table. */
export async function lessRestored(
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

/** Whether the person who applied the policy confirmed this very partition's expiry, lately. */
export function isConfirmed(policy: Fact<Policy>, table: TableName, partition: PlannedPartition, now: number): boolean {
  const confirmed = valueIfKnown(policy)?.memory?.confirmed;
  if (!confirmed || now >= confirmed.until) return false;
  const asPlanned = [partition, { ...partition, createdAt: undefined }];
  return asPlanned.some((it) => confirmed.partitions.has(fingerprintInPlan(table, it)));
}
