/** The stored form of a drop record: what is known of an expired partition, written before it leaves the catalog. */

import * as z from "zod/mini";
import type { Partition } from "../aws/partitions.js";
import { digest } from "../core/digest.js";
import { Prefix } from "../core/prefix.js";
import { millisecondsSchema } from "../state/stored.js";
import { identityOf } from "../table/partition-key.js";
import { longestPeriodMs } from "../table/period.js";
import type { Descriptor, Table } from "../table/table.js";

const optionalTime = z.optional(z.number());
const aged = { values: z.array(z.string()), createdAt: optionalTime };
/** Name (relative to the directory), ETag, time, size. */
const recordedObject = z.tuple([z.string(), z.string(), z.number(), z.number()]);

/**
 * A record has the lowest version that can express it, so that an earlier release can still read every other record.
 * Version 2 added `fingerprints`. Version 3 added erasures, which an earlier release must leave alone.
 */
export function versionOf({ fingerprints, purge }: DropRecord): number {
  if (purge?.erasure) return 3;
  return fingerprints ? 2 : 1;
}

export const dropRecordSchema = z.lazy(() =>
  z.object({
    /** `dropped` stands for two states: scheduled if the record has a `purge`, and otherwise kept. */
    state: z.enum(["dropped", "purging", "revived"]),
    writeId: z.string(),
    table: z.string(),
    keys: z.array(z.string()),
    /** One text for all spellings of the partition's values, such as `01` and `1` for an integer key. */
    identity: z.string(),
    partition: z.object({
      ...aged,
      descriptor: z.looseObject({ Location: z.optional(z.string()) }),
      parameters: z.optional(z.record(z.string(), z.string())),
      lastAccessedAt: optionalTime,
      lastAnalyzedAt: optionalTime,
    }),
    droppedAt: millisecondsSchema,
    /** Why the partition was dropped, in words: the retention rule, or the request for an erasure. */
    rule: z.string(),
    /** Whether the directory is one that discovery's listing of the table shows, and not a custom location. */
    listed: z.boolean(),
    /** The objects in the directory at the drop. Absent unless the directory is strictly inside the table. */
    objects: z.optional(z.array(recordedObject)),
    /** Replaces `objects` for a large directory: its size, and an eight-byte fingerprint of each object, in base64. */
    fingerprints: z.optional(z.object({ bytes: z.number(), sorted: z.string() })),
    /** Present while the data is to be deleted. */
    purge: z.optional(
      z.object({
        /** The purge delay, counted from the drop. */
        delayMs: millisecondsSchema,
        /** The directory's `_$folder$` marker. */
        twin: z.optional(recordedObject),
        /** Partitions that expired with this one and have data in its directory too. */
        sharers: z.array(z.object(aged)),
        /** When the purge was asked for, if that was after the drop. */
        askedAt: z.optional(millisecondsSchema),
        /**
         * Set if the values may not show the data's age. The newest file, written at this time, must be past the period
         * too.
         */
        lastWrite: z.optional(millisecondsSchema),
        /** The period when the purge was postponed. Shortening the period later does not bring the purge forward. */
        periodMs: z.optional(z.number()),
        /**
         * Set if the record must be fetched to see when it is due, because its age in a listing may not tell. Every
         * erasure has this flag, and so has a purge that was postponed, rolled back or relabelled.
         */
        recheck: z.optional(z.boolean()),
        /** Set if the cause is a request and not age. The record's `rule` has the request in words. */
        erasure: z.optional(
          z.object({
            /** The keys whose values were asked for. A restore must name them all to take the erasure back. */
            keys: z.array(z.string()),
            /** The catalog did not have this folder, so taking the erasure back registers nothing. */
            wasUnregistered: z.optional(z.boolean()),
          }),
        ),
      }),
    ),
    /**
     * What unfinished purges have deleted, as the history records it. `isAll` is false if an attempt may have deleted
     * more.
     */
    deleted: z.optional(z.object({ objects: z.number(), bytes: z.number(), isAll: z.optional(z.boolean()) })),
    /** Why the data stays, when it does. */
    kept: z.optional(z.string()),
  }),
);

/** What has become of an expired partition. lifecycle.ts reads it from the stored fields. */
export type State = "scheduled" | "kept" | "purging" | "reviving";

export type RecordedObject = z.infer<typeof recordedObject>;
export type DropRecord = Omit<z.infer<typeof dropRecordSchema>, "partition"> & { partition: Partition };

export type Erasure = NonNullable<NonNullable<DropRecord["purge"]>["erasure"]>;

export function erasureOf({ purge }: Pick<DropRecord, "purge">): Erasure | undefined {
  return purge?.erasure;
}

/** How the `rule` of an erasure begins. Receipts keep only that text, so the history tells an erasure by it. */
export const ERASURE_RULE = "erasure of ";

/** All that retention needs to tell a partition's age. */
export interface Aged {
  values: string[];
  createdAt?: number;
  location?: string;
}

export function directoryOf(record: Pick<DropRecord, "partition">): Prefix | undefined {
  return Prefix.parse(record.partition.descriptor.Location);
}

export function locationOf(record: Pick<DropRecord, "partition">): string {
  return directoryOf(record)?.location ?? record.partition.descriptor.Location ?? "";
}

export function agedOf(record: DropRecord): Aged & { location: string } {
  return { values: record.partition.values, createdAt: record.partition.createdAt, location: locationOf(record) };
}

/**
 * The partition as it was before the drop. If its table has been created again since, the partition gets the new
 * table's descriptor. `isWrittenAnew` is true if the partition comes back because it has new files.
 */
export function partitionToRegister(
  { partition, droppedAt }: DropRecord,
  table: Table,
  isWrittenAnew: boolean,
): Partition {
  const { createdAt = 0 } = table;
  // Times are in whole seconds. Within one second, new files in another format are the only sign of a new table.
  const isInOtherFormat = isWrittenAnew && formatOf(partition.descriptor) !== formatOf(table.descriptor);
  const isRecreated = createdAt > droppedAt || (createdAt === droppedAt && isInOtherFormat);
  if (!isRecreated) return partition;
  return { values: partition.values, descriptor: { ...table.descriptor, Location: partition.descriptor.Location } };
}

function formatOf({ InputFormat, SerdeInfo }: Descriptor): string {
  return `${InputFormat} ${SerdeInfo?.SerializationLibrary}`;
}

/** False once the table has been created anew with other partition keys. */
export function fitsTable(record: Pick<DropRecord, "keys">, table: Table): boolean {
  return record.keys.length === table.keys.length && record.keys.every((name, at) => name === table.keys[at]?.name);
}

/**
 * Whether the record's partition can be registered again. Under a template, a key can be renamed while its folders
 * stay.
 */
export function canReturnTo(table: Table, record: DropRecord): boolean {
  if (fitsTable(record, table)) return true;
  const { values } = record.partition;
  const home = values.length === table.keys.length ? table.layout?.partitionAt(directoryOf(record)) : undefined;
  return home?.identity === identityOf(table.keys, values);
}

/**
 * The purge delay: the longer of the present setting and the delay when the purge was scheduled. Infinite if the data
 * is kept. The stored delay counts from the drop, so the time between the drop and `askedAt` is taken off.
 */
export function delayOf({ purge, droppedAt }: DropRecord, delayNowMs: number): number {
  return purge
    ? Math.max(purge.delayMs - ((purge.askedAt ?? droppedAt) - droppedAt), delayNowMs)
    : Number.POSITIVE_INFINITY;
}

/** When the purge delay began. A hold that ended before this time does not affect the purge. */
export function startOfDelay({ purge, droppedAt }: DropRecord): number {
  return purge?.askedAt ?? droppedAt;
}

/** When the purge delay has passed. The whole delay starts again at the end of a hold. */
export function endOfDelay(record: DropRecord, delayNowMs: number, heldUntil = 0): number {
  return Math.max(startOfDelay(record), heldUntil) + delayOf(record, delayNowMs);
}

/** When the data may be deleted, as far as the record and the table's period decide that. */
export function dueAt(
  record: DropRecord,
  delayNowMs: number,
  table: Partial<Pick<Table, "properties">> | undefined,
  heldUntil = 0,
): number {
  const { lastWrite = Number.NEGATIVE_INFINITY, periodMs = 0 } = record.purge ?? {};
  const filesDue = lastWrite + Math.max(periodMs, longestPeriodMs(table?.properties?.retention, lastWrite));
  return Math.max(endOfDelay(record, delayNowMs, heldUntil), filesDue);
}

/** A record's name: the same for every spelling of the values and of the location. */
export function recordId(identity: string, location: Prefix | string | undefined): string {
  const directory = typeof location === "string" ? Prefix.parse(location) : location;
  return digest(identity, directory?.uri ?? location ?? "");
}

/** The names that a directory's record can have: today's, and perhaps the one that an earlier release gave it. */
export function recordIds(of: { identity: string; formerIdentity?: string }, location: Prefix | string): string[] {
  return [of.identity, ...(of.formerIdentity ? [of.formerIdentity] : [])].map((identity) =>
    recordId(identity, location),
  );
}
