/** Reads the versioned JSON objects in the state location, and says how old a run's knowledge of them may be. */
import * as z from "zod/mini";
import type { Aws } from "../aws/aws.js";
import { getObject } from "../aws/objects.js";
import { SECOND } from "../core/duration.js";
import { DamagedState } from "../core/errors.js";
import { type Address, uriOf } from "../core/prefix.js";
import { type Decoded, decodeVersioned, type Format } from "../core/versioned-json.js";

const MOST_STATE_BYTES = 128 * 1024 * 1024;

/** A time or a duration in milliseconds, small enough that the sum of two is still a valid date. */
export const millisecondsSchema = z.number().check(z.nonnegative(), z.lte(4e15));

export type Stored<Value> = Decoded<Value> & { etag: string; modified: number; ageMs: number };

export async function readStored<Value>(
  aws: Aws,
  format: Format,
  address: Address,
  schema: z.ZodMiniType<Value>,
): Promise<Stored<Value> | undefined> {
  const fetched = await getObject(aws, address, MOST_STATE_BYTES);
  if (!fetched) return undefined;
  const { body, etag, modified, date } = fetched;
  return { ...decodeVersioned(format, body, schema), etag, modified, ageMs: date - modified };
}

/** The error for a stored object that cannot be read. An object from a newer release gets its own remedy. */
export function damaged(
  what: string,
  address: Address,
  found: { kind: string; why: string },
  remedy: string,
): DamagedState {
  const advice = found.kind === "newer" ? "Deploy that release again." : remedy;
  return new DamagedState(`The ${what} ${uriOf(address)} cannot be read: ${found.why}. ${advice}`);
}

/**
 * How old a run's knowledge of the holds and the policy may be. After `FRESH_FOR` both are read again, and after
 * `USABLE_FOR` no deletion may be sent on that knowledge. With the 30 s that a request may take, a change reaches
 * every run within a minute.
 */
export const FRESH_FOR = 10 * SECOND;
export const USABLE_FOR = 25 * SECOND;

/** When a reading began, by this machine's clock and by AWS's. */
export interface Began {
  monotonic: number;
  date?: number;
}

/**
 * The age of a reading, by whichever clock says more. A frozen process's clock may stand still, and AWS's time advances
 * only when a reply arrives.
 */
export function ageOf(aws: Aws, began: Began): number {
  const byAws = began.date === undefined ? 0 : aws.now() - began.date;
  return Math.max(aws.clock.monotonic() - began.monotonic, byAws);
}
