import { inParallel } from "../../../core/concurrency.js";
import type { Prefix } from "../../../core/prefix.js";
import type { Reason } from "../../../core/reason.js";
import { stateOf } from "../../../drop-records/lifecycle.js";
import { directoryOf, dueAt } from "../../../drop-records/record.js";
import { DropRecords } from "../../../drop-records/store.js";
import type { Aged } from "../../retention/expiry.js";
import type { Inspection, Standard } from "./inspection.js";
import { why } from "./reasons.js";

const AT_ONCE = 16;

/** All that is needed of a drop record, which may list very many objects. */
interface Expired extends Aged {
  directory: Prefix;
  /** Absent if its data is kept. */
  purgeAt?: number;
}

/**
 * Looks in the bucket at each expired partition's directory. A record only says where to look and why data may still
 * be there: without it, the same data shows as an unregistered folder. Returns the directories outside the table.
 */
export async function checkExpired(inspection: Inspection): Promise<Prefix[]> {
  const { run, name, ledger, standard } = inspection;
  const records = new DropRecords(run.settings.state, name);
  const ids: string[] = [];
  await records.scan(run.aws, ({ id }) => ids.push(id));
  const read = await inParallel(ids, AT_ONCE, async (id): Promise<Expired[]> => {
    run.deadline.stopIfNear();
    const record = (await ledger.tryTo(() => records.read(run.aws, id)))?.record;
    const directory = record && directoryOf(record);
    if (!record || !directory || stateOf(record) === "reviving") return [];
    const { values, createdAt } = record.partition;
    if (standard && !["expired", "spared"].includes(standard.rule({ values, createdAt }))) return [];
    const due = dueAt(
      record,
      run.settings.purgeDelayMs,
      standard?.table,
      inspection.heldOn(directory.location, values).endedAt,
    );
    return [{ values, createdAt, directory, purgeAt: record.purge && due }];
  });
  // Of partitions that share a directory, one whose data is kept speaks for all, or else the last to fall due.
  const never = Number.MAX_SAFE_INTEGER;
  const expired = read
    .flat()
    .sort((a, b) => (b.purgeAt ?? never) - (a.purgeAt ?? never))
    .filter(({ directory }) => inspection.claim(directory));
  await inParallel(expired, AT_ONCE, (each) => ledger.tryTo(() => lookAt(inspection, each)));
  return expired.map(({ directory }) => directory).filter((directory) => !standard?.layout.root.overlaps(directory));
}

async function lookAt(inspection: Inspection, expired: Expired): Promise<void> {
  const { run, ledger, standard } = inspection;
  const { directory, values, purgeAt } = expired;
  const contents = await inspection.measure(directory);
  if (!contents) return;
  const { location } = contents;
  const isWaiting = standard && purgeAt !== undefined && purgeAt > run.aws.now();
  if (isWaiting && !inspection.heldOn(location, values).reason) {
    return ledger.add("excused", why.purgeWithinDelay(purgeAt), location, contents);
  }
  const reason = standard ? whyStillThere(inspection, standard, expired) : why.keptOfDroppedTable();
  inspection.enter(reason, { location, values }, contents);
}

function whyStillThere({ run }: Inspection, { table, layout, obstacleTo }: Standard, expired: Expired): Reason {
  const { directory, purgeAt } = expired;
  const place = layout.root.places.find((each) => each.strictlyContains(directory));
  if (!place) return why.keptOutsideTable();
  const isAllowed = run.settings.purgeLocations.some((prefix) => prefix.contains(directory));
  const obstacle =
    obstacleTo(expired) ??
    table.properties.purgeWaitsFor ??
    (table.properties.purges ? undefined : why.purgeNotAsked()) ??
    (isAllowed ? undefined : why.purgeNotAllowedThere(place.uri));
  return (purgeAt === undefined ? why.keptData : why.overduePurges)({ table, obstacle });
}
