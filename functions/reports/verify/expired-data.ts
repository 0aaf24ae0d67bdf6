import { assess, holdAmong } from "../../assess/assess.js";
import { withEndsOfHolds } from "../../assess/circumstances.js";
import { expiresAt } from "../../assess/expiry.js";
import { inParallel, once } from "../../core/concurrency.js";
import { DAY } from "../../core/duration.js";
import type { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import { Inventory } from "../../drop-records/inventory.js";
import { agedOf, delayOf, directoryOf } from "../../drop-records/record.js";
import type { VersionedRecord } from "../../drop-records/store.js";
import { DropRecords } from "../../drop-records/store.js";
import type { Comebacks } from "../../state/history.js";
import { readComebacks } from "../../state/history.js";
import { otherPlacesOf } from "../../table/locations.js";
import type { Inspection, Standard } from "./inspection.js";
import { whyKeptLonger } from "./inspection.js";
import { inferKeptRecords } from "./kept-records.js";
import { why } from "./reasons.js";
import type { OldData, Owner } from "./walk-objects.js";

/**
 * An `Owner` for each place of each expired partition, by the place's URI. A drop record only says where to look, and
 * why data may still be there. Without the record, the same data would show as an unregistered folder.
 */
export async function readExpired(inspection: Inspection): Promise<Map<string, Owner>> {
  const { run, rules, ledger, around, standard } = inspection;
  const records = new DropRecords(run.settings.state, rules.name);
  const listed = await records.list(run.aws);
  const inferred = await inferKeptRecords(inspection, listed);
  const read = await inParallel(listed, 16, async ({ id }): Promise<Expired[]> => {
    run.deadline.stopIfNear();
    const whole = inferred.get(id) ?? (await ledger.tryTo(() => records.read(run.aws, id)));
    const directory = whole && directoryOf(whole.record);
    if (!whole || !directory) return [];
    if (standard && !["expired", "spared"].includes(standard.rule(agedOf(whole.record)))) return [];
    const withEnds = await withEndsOfHolds(run, rules, whole.record, around);
    const { next, blockers } = assess(rules, { is: "recorded", stored: whole }, withEnds);
    // A record may list very many objects, so its list is emptied to save memory. A record without a list stays so.
    const objects = Inventory.of(whole.record) && [];
    const stored = { ...whole, record: { ...whole.record, objects, fingerprints: undefined } };
    const others = otherPlacesOf(stored.record.partition.descriptor);
    const own = { stored, directory, isInferred: inferred.has(id), purgeAt: next?.at, hold: holdAmong(blockers) };
    return [own, ...others.map((other) => ({ stored, directory: other, isFurther: true }))];
  });
  // If partitions share a directory, the last entry wins: a partition whose data is kept, or else the last to fall due.
  const never = Number.MAX_SAFE_INTEGER;
  const all = read.flat().sort((a, b) => (a.purgeAt ?? never) - (b.purgeAt ?? never));
  const comebacks = once(() => readPendingComebacks(inspection, all));
  const ownerOf = (expired: Expired): Owner => ({
    folder: expired.directory,
    enter: (data) => enter(inspection, expired, data, comebacks),
  });
  return new Map(all.map((expired) => [expired.directory.uri, ownerOf(expired)]));
}

interface Expired {
  stored: VersionedRecord;
  directory: Prefix;
  /**
   * Set for a place that the partition read besides its location, such as a skewed location. No purge deletes there.
   */
  isFurther?: boolean;
  /** The record was inferred from the listing, and not fetched. */
  isInferred?: boolean;
  /** Absent if its data is kept. */
  purgeAt?: number;
  /** The hold on the partition, or on another partition that shares its data. */
  hold?: Reason;
}

/**
 * A comeback is an expired partition's return to the catalog, as when a crawler registers it again. This reads the
 * history back to the earliest time at which any pending purge can first have been scheduled. For a partition that ages
 * from its creation that time is unknown, so the whole history is read.
 */
function readPendingComebacks({ run, rules, standard }: Inspection, all: Expired[]): Promise<Map<string, Comebacks>> {
  const { aws, settings } = run;
  let since = aws.now();
  for (const { stored, purgeAt = 0 } of all) {
    const due = standard?.retention.timestamp && expiresAt(standard.retention, agedOf(stored.record));
    if (purgeAt > aws.now()) since = Math.min(since, stored.record.droppedAt, due ?? 0);
  }
  return readComebacks(aws, settings.state as Prefix, rules.name, since - DAY);
}

async function enter(
  inspection: Inspection,
  expired: Expired,
  data: OldData,
  comebacks: () => Promise<Map<string, Comebacks>>,
): Promise<void> {
  const { run, ledger, standard } = inspection;
  const { stored, directory, purgeAt = 0, hold } = expired;
  const where = { location: data.location, values: stored.record.partition.values };
  if (!standard) return inspection.enter(why.keptOfDroppedTable(), where, data);
  if (expired.isFurther || !standard.layout.root.strictlyContains(directory))
    return inspection.enter(why.keptOutsideTable(), where, data);
  if (purgeAt <= run.aws.now() || hold)
    return inspection.enter(await whyStillThere(standard, expired), { ...where, hold }, data);
  // Each comeback restarts the purge delay, so the data is overdue once the delay has passed since the first expiry.
  // That applies only to a purge whose delay counts from the drop.
  const delayMs = delayOf(stored.record, run.settings.purgeDelayMs);
  const first =
    purgeAt === stored.record.droppedAt + delayMs ? (await comebacks()).get(directory.uri)?.firstExpiry : undefined;
  if (first !== undefined && first + delayMs <= run.aws.now())
    ledger.add("overdue", why.expiredAgain(), data.location, data);
  else ledger.add("excused", why.purgeWithinDelay(purgeAt), data.location, data);
}

async function whyStillThere({ table, view }: Standard, { stored, isInferred }: Expired): Promise<Reason> {
  const { state, blockers } = await view.assessRecord(stored, { looksInside: !isInferred });
  const lasting = blockers.find(
    ({ verdict, isUnasked }) => !isUnasked && (verdict === "keep" || verdict === "rewritten"),
  );
  if (state === "kept" && lasting) return why.keptInUse(lasting.reason);
  const blocker = blockers[0]?.reason;
  const obstacle =
    view.rules.retention.off ?? (blocker?.code === "noLongerExpired" ? whyKeptLonger(view.rules) : blocker);
  return (state === "kept" ? why.keptData : why.overduePurges)({ table, obstacle });
}
