/** What the steps that touch only a drop record make of it. */
import type { Lifecycle } from "../drop-records/lifecycle.js";
import { recordId } from "../drop-records/record.js";
import type { VersionedRecord } from "../drop-records/store.js";
import type { Write } from "./steps.js";

/** Gives the record as it now is or, if it is retired, as it last was. Undefined if another job moved it first. */
export function transition(
  lifecycle: Lifecycle,
  step: Write<"retire" | "cancel" | "schedule" | "postpone" | "relabel">,
): Promise<VersionedRecord | undefined> {
  if (step.do === "retire") return lifecycle.retire(step.stored).then(() => step.stored);
  if (step.do === "cancel") return lifecycle.cancel(step.stored, step.kept, step.lost);
  if (step.do === "schedule") return lifecycle.schedule(step.stored, step.purge, step.inventory);
  if (step.do === "postpone") return lifecycle.postpone(step.stored, step.lastWrite, step.periodMs);
  return lifecycle.relabel(step.stored, step.listed);
}

/** The record that a step would have left, for the rest of a dry run to plan from. */
export function unstored(step: Write<"expire" | "schedule">, now: number): VersionedRecord {
  const record =
    step.do === "expire" ? step.record : { ...step.stored.record, purge: step.purge, ...step.inventory.toStored() };
  const id = recordId(record.identity, record.partition.descriptor.Location);
  return { id, etag: "", modified: now, record: { ...record, writeId: "" } };
}
