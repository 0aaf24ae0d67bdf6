import { inParallel, once } from "../../core/concurrency.js";
import { DAY } from "../../core/duration.js";
import type { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import { readReferences } from "../../deletion/reference-set.js";
import { whyInUse } from "../../deletion/vetoes.js";
import { stateOf } from "../../drop-records/lifecycle.js";
import { delayOf, directoryOf, dueAt } from "../../drop-records/record.js";
import { DropRecords } from "../../drop-records/store.js";
import type { Aged } from "../../jobs/retention/expiry.js";
import { readFirstExpiries } from "../history/table-history.js";
import type { Inspection, Standard } from "./inspection.js";
import { otherPlacesOf } from "./owners.js";
import { why } from "./reasons.js";
import type { OldData, Owner } from "./walk.js";

const AT_ONCE = 16;

/** All that is needed of a drop record, which may list very many objects. */
interface Expired extends Aged {
  directory: Prefix;
  droppedAt: number;
  /** Absent if its data is kept. */
  purgeAt?: number;
  /** Where the delay that ends at `purgeAt` counts from the drop: how long it is. */
  delayMs?: number;
}

/**
 * The expired partitions, by the URI of each of their places. A record only says where to look and why data may still
 * be there: without it, the same data shows as an unregistered folder.
 */
export async function readExpired(inspection: Inspection): Promise<Map<string, Owner>> {
  const { run, name, ledger, standard } = inspection;
  const records = new DropRecords(run.settings.state, name);
  const ids: string[] = [];
  await records.scan(run.aws, ({ id }) => ids.push(id));
  const read = await inParallel(ids, AT_ONCE, async (id): Promise<Expired[]> => {
    run.deadline.stopIfNear();
    const record = (await ledger.tryTo(() => records.read(run.aws, id)))?.record;
    const directory = record && directoryOf(record);
    if (!record || !directory || stateOf(record) === "reviving") return [];
    const { partition, purge, droppedAt } = record;
    const { values, createdAt } = partition;
    if (standard && !["expired", "spared"].includes(standard.rule({ values, createdAt }))) return [];
    const { endedAt } = inspection.heldOn(directory.location, values);
    const purgeAt = purge && dueAt(record, run.settings.purgeDelayMs, standard?.table, endedAt);
    const delayMs = delayOf(record, run.settings.purgeDelayMs);
    const aged = { values, createdAt, droppedAt };
    return [
      { ...aged, directory, purgeAt, delayMs: purgeAt === droppedAt + delayMs ? delayMs : undefined },
      ...otherPlacesOf(partition.descriptor).map((other) => ({ ...aged, directory: other })),
    ];
  });
  // Of partitions that share a directory, one whose data is kept speaks for all, or else the last to fall due.
  const never = Number.MAX_SAFE_INTEGER;
  const expired = read.flat().sort((a, b) => (a.purgeAt ?? never) - (b.purgeAt ?? never));
  const explanations = new Explanations(inspection, expired);
  return new Map(
    expired.map((each) => [
      each.directory.uri,
      { folder: each.directory, enter: (data) => explanations.enter(each, data) },
    ]),
  );
}

/** Why expired data is still there. The history and the catalog's references are read only if some is. */
class Explanations {
  constructor(
    private readonly inspection: Inspection,
    private readonly all: Expired[],
  ) {}

  private readonly firstExpiries = once(() => {
    const { run, name, standard } = this.inspection;
    const waiting = this.all.filter(({ purgeAt = 0 }) => purgeAt > run.aws.now());
    // A partition that ages from its creation takes a whole period to expire again.
    const periodMs = standard?.retention.timestamp ? 0 : (standard?.retention.periodMs ?? 0);
    const since = waiting.reduce(
      (first, { droppedAt, delayMs = 0 }) => Math.min(first, droppedAt - 2 * delayMs),
      Number.MAX_SAFE_INTEGER,
    );
    return readFirstExpiries(run, name, since - periodMs - DAY);
  });

  private readonly references = once(() => {
    const { aws, settings } = this.inspection.run;
    return readReferences(aws, settings, this.inspection.standard?.layout.root.places ?? []);
  });

  async enter(expired: Expired, data: OldData): Promise<void> {
    const { inspection } = this;
    const { run, ledger, standard } = inspection;
    const { values, directory, purgeAt = 0, delayMs } = expired;
    const where = { location: data.location, values };
    if (!standard) return inspection.enter(why.keptOfDroppedTable(), where, data);
    if (purgeAt <= run.aws.now() || inspection.heldOn(data.location, values).reason)
      return inspection.enter(await this.whyStillThere(standard, expired), where, data);
    const first = delayMs === undefined ? undefined : (await this.firstExpiries()).get(directory.uri);
    const firstDue = Math.min(purgeAt, (first ?? purgeAt) + (delayMs ?? 0));
    if (firstDue > run.aws.now()) ledger.add("excused", why.purgeWithinDelay(purgeAt), data.location, data);
    else ledger.add("overdue", why.expiredAgain(), data.location, data);
  }

  private async whyStillThere({ table, layout, obstacleTo }: Standard, expired: Expired): Promise<Reason> {
    const { directory, purgeAt } = expired;
    const place = layout.root.places.find((each) => each.strictlyContains(directory));
    if (!place) return why.keptOutsideTable();
    const isAllowed = this.inspection.run.settings.purgeLocations.some((prefix) => prefix.contains(directory));
    const obstacle =
      obstacleTo(expired) ??
      table.properties.purgeWaitsFor ??
      (table.properties.purges ? undefined : why.purgeNotAsked()) ??
      (isAllowed ? undefined : why.purgeNotAllowedThere(place.uri));
    if (purgeAt !== undefined) return why.overduePurges({ table, obstacle });
    const inUse = whyInUse((await this.references()).overlapping(directory), "purge", table);
    return inUse?.verdict === "keep" ? why.keptInUse(inUse.reason) : why.keptData({ table, obstacle });
  }
}
