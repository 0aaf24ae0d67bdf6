/** The stored outcome of each job's last run on a table. `status` shows it, and the next run takes hints from it. */
import * as z from "zod/mini";
import type { Aws } from "../aws/aws.js";
import { putObject } from "../aws/objects.js";
import type { Address } from "../core/prefix.js";
import { type Reason, textOf, type Voice, worded } from "../core/reason.js";
import { OUTCOMES, type Result } from "../core/report.js";
import { encodeVersioned } from "../core/versioned-json.js";
import { savedReadingSchema } from "./saved-reading.js";
import { readStored } from "./stored.js";

const wordingSchema = z.object({
  cause: z.string(),
  remedy: z.optional(z.string()),
  invoke: z.optional(
    z.object({
      job: z.enum(["discover", "expire", "restore"]),
      payload: z.optional(z.record(z.string(), z.unknown())),
    }),
  ),
});

/**
 * Something wrong with a table whose run went well. Without `until`, it lasts until a complete run no longer finds it.
 */
const concernSchema = z.object({ code: z.string(), wording: wordingSchema, until: z.optional(z.number()) });

export type Concern = z.infer<typeof concernSchema>;

const newestSchema = z.object({
  /** The newest partition with data, and the time from which its freshness counts. Absent if none has had data. */
  partition: z.optional(
    z.object({ identity: z.string(), values: z.array(z.string()), location: z.string(), at: z.number() }),
  ),
  /** The newer partitions up to this time were found empty. */
  emptyThrough: z.optional(z.number()),
  /** Whether the table was late when this was written. */
  isLate: z.optional(z.boolean()),
});

export type Newest = z.infer<typeof newestSchema>;

const lastRunSchema = z.object({
  at: z.number(),
  runId: z.string(),
  outcome: z.enum(OUTCOMES),
  reason: z.optional(z.string()),
  code: z.optional(z.string()),
  /** Set if the reason's remedy is to invoke a job, so that the command line can word that remedy as a command. */
  wording: z.catch(z.optional(wordingSchema), undefined),
  /** Why a purge that was due had to wait. Only the deployed function can know, since a command has other rights. */
  waiting: z.optional(z.object({ reason: z.string(), code: z.string() })),
  /** When the timer's last complete run began. A named run does not change it, and so cannot delay the timer. */
  timerAt: z.optional(z.number()),
  /** Set by a run that covered only part of the table: the time of the last run that covered all of it. */
  wholeAt: z.optional(z.number()),
  /** Whether the table had a period of its own at the last discovery, or before its properties were wiped. */
  hadPeriod: z.optional(z.boolean()),
  /** The table's owner at that time. */
  owner: z.optional(z.string()),
  /** Why the table does not get what was asked for, although the run went well. */
  concerns: z.catch(z.optional(z.array(concernSchema)), undefined),
  /** What the table's own properties asked for at the last discovery. */
  asked: z.optional(z.enum(["discovery", "retention"])),
  /** How many partitions the table had, to choose the number of segments to read it in. */
  partitions: z.optional(z.number()),
  /**
   * Whether discovery saw a partition at the folder of other values, such as `day=1` located at `day=2/`. An event then
   * has to look for such partitions.
   */
  usesOthersFolders: z.optional(z.boolean()),
  /** Whether the table had drop records, and so may have a summary of them. */
  hasRecords: z.optional(z.boolean()),
  /**
   * How many requests the last whole listing of the table's folders took, and the paths at which to divide the next
   * listing.
   */
  look: z.catch(z.optional(z.object({ lists: z.number(), landmarks: z.optional(z.array(z.string())) })), undefined),
  /** For a table with `tablekeeper.freshness`. */
  newest: z.catch(z.optional(newestSchema), undefined),
  /** Since when the catalog has not had this table. */
  goneSince: z.optional(z.number()),
  /**
   * Drop records that were written before this time are known to match the labels that their lengths encode, and need not be read.
   */
  recordsCheckedAt: z.optional(z.number()),
  /** Drop records that were written before this time may have an earlier release's labels. */
  recordsLabelledFrom: z.optional(z.number()),
  /** The table's root when the drop records were checked. */
  recordsRoot: z.optional(z.string()),
  /** The saved scan of the table's partitions, and the saved listing of its drop records, if time ran out. */
  reading: z.catch(z.optional(savedReadingSchema), undefined),
  recordListing: z.catch(z.optional(savedReadingSchema), undefined),
  /**
   * What the table did not have while `lastHolder` was its lease's last holder. `cursor` is true if the timer had no
   * cursor, and `recordsAt` is when a listing showed no drop records. Both are void once someone else takes the lease.
   */
  absent: z.catch(
    z.optional(z.object({ lastHolder: z.string(), cursor: z.boolean(), recordsAt: z.optional(z.number()) })),
    undefined,
  ),
});

/** One job's last time and outcome on one table. */
export type LastRun = z.infer<typeof lastRunSchema>;

/** A last run that cannot be read counts as absent. It guards nothing, and the next run replaces it. */
export async function readLastRun(aws: Aws, address: Address): Promise<LastRun | undefined> {
  const stored = await readStored(aws, "last run", address, lastRunSchema);
  return stored?.kind === "value" ? stored.value : undefined;
}

export async function saveLastRun(aws: Aws, address: Address, lastRun: LastRun): Promise<void> {
  await putObject(aws.with({ urgent: true }), address, encodeVersioned("last run", lastRun));
}

export function storedReason(reason: Reason | undefined): Pick<LastRun, "reason" | "code" | "wording"> {
  const { invoke, ...words } = reason?.wording() ?? { cause: "" };
  return { reason: reason && textOf(reason), code: reason?.code, wording: invoke && { ...words, invoke } };
}

/** Why a purge that was due had to wait. If several purges waited, a blocked erasure is named first. */
export function waitOf({ notes = [] }: Result): LastRun["waiting"] {
  const waits = notes.filter(({ kind }) => kind === "purgesWaiting");
  const note = waits.find(({ code }) => code === "erasureVetoed") ?? waits[0];
  return note && { reason: note.reason, code: note.code };
}

export function textOfStored({ reason, code = "", wording }: LastRun, voice: Voice): string | undefined {
  return wording ? textOf(worded(code, wording), voice) : reason;
}

export function concernsAt(lastRun: LastRun | undefined, now: number): Concern[] {
  return lastRun?.concerns?.filter(({ until = now }) => until >= now) ?? [];
}
