/** The format of the messages by which a timer hands work to its workers. */
import * as z from "zod/mini";
import { InputError } from "../core/errors.js";
import { Prefix } from "../core/prefix.js";
import { decodeVersioned, encodeVersioned } from "../core/versioned-json.js";
import type { Target } from "../runner/job.js";
import type { JobName } from "../state/addresses.js";

/** A message names a target and nothing else, so no message can force or widen a run. */
const messageSchema = z.object({
  job: z.string(),
  table: z.optional(z.object({ database: z.string(), name: z.string() })),
  root: z.optional(z.string()),
  /** Set in place of a target, to resume the timer's pass over the catalog. */
  catalog: z.optional(z.literal(true)),
  /** How many invocations have worked on this target in a row. */
  hop: z.number(),
  /** How many of those invocations in a row were throttled. The message's delay grows with this number. */
  delays: z.optional(z.number()),
  /** The timer run that began the chain. */
  round: z.optional(z.object({ id: z.string(), at: z.number() })),
});

export interface Task {
  target: Target | "catalog";
  continuations: number;
  delays?: number;
  round?: { id: string; at: number };
}

export function encodeTask(job: JobName, { target, continuations: hop, delays, round }: Task): string {
  return encodeVersioned("queue message", { job, ...namesOf(target), hop, delays, round });
}

function namesOf(target: Task["target"]): object {
  if (target === "catalog") return { catalog: true };
  if ("root" in target) return { root: target.root.uri };
  return { table: { database: target.table.database, name: target.table.name } };
}

export function decodeTask(job: JobName, body: string): Task {
  const decoded = decodeVersioned("queue message", body, messageSchema);
  if (decoded.kind !== "value")
    throw new InputError(`The message cannot be read: ${decoded.why}. Only tablekeeper may write to this queue.`);
  const { table, catalog, hop, delays, round } = decoded.value;
  const root = Prefix.parse(decoded.value.root);
  const target = table ? { table } : root ? { root } : catalog && "catalog";
  if (decoded.value.job !== job || !target)
    throw new InputError("The message is for another function. Give each function its own queue.");
  return { target, continuations: hop, delays, round };
}
