/** Plans a restore: which of the requested partitions come back, and why the others cannot. Everything here is pure. */

import { expiryRule } from "../../assess/expiry.js";
import type { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import type { Size } from "../../core/report.js";
import { unreportedDeletions } from "../../deletion/purge-shares.js";
import type { Contents } from "../../drop-records/contents.js";
import { Inventory } from "../../drop-records/inventory.js";
import { stateOf } from "../../drop-records/lifecycle.js";
import { agedOf, canReturnTo, directoryOf, dueAt, erasureOf, locationOf, recordId } from "../../drop-records/record.js";
import type { VersionedRecord } from "../../drop-records/store.js";
import { cancel, note, type Remark, revive, type Step, warn } from "../../runner/steps.js";
import { filterFor } from "../../table/partition-filter.js";
import { identityOf } from "../../table/partition-key.js";
import type { Retention } from "../../table/period.js";
import { payloadFor, type Table } from "../../table/table.js";
import { why } from "./reasons.js";

export interface RestoreFacts {
  table: Table;
  now: number;
  purgeDelayMs: number;
  /** Brings back a partition even if part of its data is gone. */
  force?: boolean;
  /** The keys that the restore's `partition` names. Only naming an erasure's own keys takes that erasure back. */
  namedKeys: string[];
  /** Absent unless retention runs on the table. */
  retention?: Retention;
  /** The directories for which an earlier purge's deletion may still reach S3. */
  inFlight: Prefix[];
  /** Where the catalog has partitions with this identity. */
  locationsOf(identity: string): string[];
}

export interface RestoreCandidate {
  stored: VersionedRecord;
  /** The directory's contents, if the drop record has an inventory to compare them with. */
  contents?: Contents;
  /** Whether the location is empty, if the drop record has no inventory. */
  isEmpty?: boolean;
}

export function planRestore(facts: RestoreFacts, asked: RestoreCandidate[]): Step[] {
  const { table, retention, now } = facts;
  const rule = retention && expiryRule(retention, now);
  const taken = new Set<string>();
  // Of two records with the same values, the later drop is the partition as it last was.
  return asked
    .toSorted((a, b) => b.stored.record.droppedAt - a.stored.record.droppedAt)
    .map((item): Step => {
      const { stored } = item;
      const [{ record }, location, loss] = [stored, locationOf(stored.record), lossOf(item)];
      const erasure = erasureOf(record);
      if (erasure && !erasure.keys.every((key) => facts.namedKeys.includes(key))) {
        const values = Object.entries(filterFor(table, record.partition.values));
        const partition = Object.fromEntries(
          values.filter(([key]) => [...erasure.keys, ...facts.namedKeys].includes(key)),
        );
        const isPartlyNamed = facts.namedKeys.some((key) => erasure.keys.includes(key));
        return note(
          "skipped",
          location,
          (isPartlyNamed ? why.erasedByOthersToo : why.staysErased)(payloadFor(table, { partition })),
        );
      }
      const pastSaving = whyPastSaving(facts, item, loss);
      // Even if the partition cannot come back as it was, its erasure is cancelled, so that no more of its data is
      // deleted.
      if (pastSaving && erasure && !loss?.isWhollyGone)
        return {
          ...cancel(stored, pastSaving),
          lost: loss?.unreported,
          remarks: [note("pastSaving", location, pastSaving)],
        };
      if (pastSaving) return note("pastSaving", location, pastSaving);
      // The catalog did not have this folder before the erasure, so the record is removed and nothing is registered.
      if (erasure?.wasUnregistered)
        return { ...revive(stored, table, "restored"), partition: undefined, lost: loss?.unreported };

      // Values are compared by identity, since registering `1` beside `01` would make queries read the same files
      // twice.
      const identity = identityOf(table.keys, record.partition.values);
      const others = facts.locationsOf(identity);
      const isBack = others.some((other) => recordId(record.identity, other) === stored.id);
      if (taken.has(identity) || (others.length > 0 && !isBack))
        return record.purge
          ? { ...cancel(stored, why.registeredElsewhere()), lost: loss?.unreported }
          : note("kept", location, why.registeredElsewhere());
      taken.add(identity);

      const remarks: Remark[] = loss ? [warn(why.restoredInPart({ location, ...loss }))] : [];
      if (retention && rule?.(agedOf(record)) === "expired") remarks.push(warn(why.willExpireAgain(retention)));
      if (facts.inFlight.some((other) => directoryOf(record)?.overlaps(other)))
        remarks.push(warn(why.restoredInFlight()));
      return {
        ...revive(stored, table, "restored"),
        remarks,
        lost: loss?.unreported,
      };
    });
}

/** `unreported` is what an unfinished purge deleted and the history does not show yet. */
type Loss = { gone: Size; recorded: Size; isWhollyGone: boolean; unreported: Size };

/** The recorded data that is missing. Files that a writer replaced do not count, unless a purge had begun. */
function lossOf({ stored: { record }, contents }: RestoreCandidate): Loss | undefined {
  const [recorded, present] = [Inventory.of(record), contents?.inventory];
  if (!recorded || !present) return undefined;
  const difference = recorded.compare(present);
  const { isWrittenTo, goneData } = difference;
  if (goneData.objects === 0 || (isWrittenTo && stateOf(record) !== "purging" && !record.deleted)) return undefined;
  return {
    gone: goneData,
    recorded: recorded.size,
    isWhollyGone: !present.hasDataFile,
    unreported: unreportedDeletions(record, difference),
  };
}

/** Why the partition cannot come back. `force` overrules only the loss of a part of the data. */
function whyPastSaving(
  { table, force, purgeDelayMs }: RestoreFacts,
  { stored: { record }, isEmpty }: RestoreCandidate,
  loss?: Loss,
): Reason | undefined {
  if (!canReturnTo(table, record)) return why.restoreKeysChanged();
  if (isEmpty) return why.locationEmpty();
  if (loss?.isWhollyGone) return why.dataGone(loss);
  if (!loss || force) return undefined;
  const partition = filterFor(table, record.partition.values);
  const purgeAt = erasureOf(record) ? undefined : record.purge && dueAt(record, purgeDelayMs, table);
  return why.dataPartlyGone({ ...loss, purgeAt, payload: payloadFor(table, { partition, force: true }) });
}
