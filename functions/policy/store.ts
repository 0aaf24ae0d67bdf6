/**
 * How the policy is stored. `policy/current.json` is the policy in force, and `policy/versions/` has a copy of every
 * version. Only `policy apply` writes there. Each version has a memory under `policy-memory/`, which records what keeps
 * each table's data (see protection.ts). The expire timer adds to that memory.
 */

import * as z from "zod/mini";
import type { Aws } from "../aws/aws.js";
import { listObjects } from "../aws/listing.js";
import { putObject, swapObject } from "../aws/objects.js";
import type { Address, Prefix } from "../core/prefix.js";
import { encodeVersioned } from "../core/versioned-json.js";
import { stateAddress } from "../state/addresses.js";
import type { Stored } from "../state/stored.js";
import { damaged, millisecondsSchema, readStored } from "../state/stored.js";
import type { Protection } from "./protection.js";
import { Protections, protectionSchema } from "./protection.js";
import { ruleSchema } from "./rule.js";

export const policySchema = z.object({
  number: z.number(),
  /** Names this version's memory. `number` would not do, since two people can apply the same number at once. */
  id: z.string(),
  at: millisecondsSchema,
  actor: z.string(),
  rules: z.array(ruleSchema),
  /** The file as it was written, with its comments. */
  source: z.string(),
});

export type StoredPolicy = z.infer<typeof policySchema>;

const memorySchema = z.object({
  protections: z.array(protectionSchema),
  /** The fingerprints of the partitions whose expiry was confirmed with the plan, in base64. */
  confirmed: z.optional(z.object({ partitions: z.string(), until: z.number() })),
});

export type StoredMemory = z.infer<typeof memorySchema>;

export const APPLY_AGAIN = "Apply the policy's file again with tablekeeper policy apply.";
const WRITES_TRIED = 3;

export function readStoredPolicy(aws: Aws, state: Prefix): Promise<Stored<StoredPolicy> | undefined> {
  return readStored(aws, "policy", stateAddress.policy(state), policySchema);
}

/** The value of a stored part of the policy. Throws if the object is missing or damaged. */
export function valueOrThrow<Value>(what: string, address: Address, stored: Stored<Value> | undefined): Value {
  if (stored?.kind === "value") return stored.value;
  throw damaged(what, address, stored ?? { kind: "missing", why: "it is missing" }, APPLY_AGAIN);
}

export async function readMemory(aws: Aws, state: Prefix, id: string): Promise<StoredMemory & { etag?: string }> {
  const address = stateAddress.policyMemory(state, id);
  const stored = await readStored(aws, "policy memory", address, memorySchema);
  return { ...valueOrThrow("memory of the policy", address, stored), etag: stored?.etag };
}

/** Adds what the timer has seen of the tables. If other runs keep writing first, that is left to the next run. */
export async function extendMemory(aws: Aws, state: Prefix, id: string, seen: Protection[]): Promise<void> {
  for (let tried = 0; tried < WRITES_TRIED; tried++) {
    const { etag, confirmed, protections: before } = await readMemory(aws, state, id);
    const protections = new Protections(before).with(seen, aws.now());
    if (!protections) return;
    const memory = { protections, confirmed: confirmed && aws.now() < confirmed.until ? confirmed : undefined };
    const address = stateAddress.policyMemory(state, id);
    if ((await swapObject(aws, address, encodeVersioned("policy memory", memory), etag)).won) return;
  }
}

/**
 * Stores the next version. Returns undefined if the policy has changed since `before` was read. The process may die at
 * any step: the memory is written first, so the policy in force always has its memory.
 */
export async function savePolicy(
  aws: Aws,
  state: Prefix,
  before: Stored<StoredPolicy> | undefined,
  { memory, ...next }: Pick<StoredPolicy, "actor" | "rules" | "source"> & { memory: StoredMemory },
): Promise<StoredPolicy | undefined> {
  const keepCopy = (policy: StoredPolicy): Promise<unknown> =>
    swapObject(aws, stateAddress.policyVersion(state, policy.number), encodeVersioned("policy", policy), undefined);
  // The last apply may have died before it kept its copy.
  if (before?.kind === "value") await keepCopy(before.value);
  let number = 1;
  for await (const page of listObjects(aws, stateAddress.policyVersions(state)))
    for (const { key } of page) number = Math.max(number, Number(/(\d+)\.json$/.exec(key)?.[1] ?? 0) + 1);

  const policy = { number, id: aws.clock.uuid(), at: aws.now(), ...next };
  await putObject(aws, stateAddress.policyMemory(state, policy.id), encodeVersioned("policy memory", memory));
  const swap = await swapObject(aws, stateAddress.policy(state), encodeVersioned("policy", policy), before?.etag);
  if (!swap.won) return undefined;
  await keepCopy(policy);
  return policy;
}
