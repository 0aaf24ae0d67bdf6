/**
 * Builds, stores and loads the index of where each opted-in table is. Events use the index only to find an object's
 * table. What they then do depends on the table's current definition.
 */
import { putObject } from "../aws/objects.js";
import { digest } from "../core/digest.js";
import { DAY, HOUR } from "../core/duration.js";
import { messageOf } from "../core/errors.js";
import { PathIndex } from "../core/path-index.js";
import { encodeVersioned } from "../core/versioned-json.js";
import { stateAddress } from "../state/addresses.js";
import type { StoredIndex } from "../state/location-index.js";
import { locationIndexSchema } from "../state/location-index.js";
import { readStored, type Stored } from "../state/stored.js";
import { fullName } from "../table/table.js";
import type { Run } from "./run.js";
import type { Survey } from "./survey.js";
import { surveyCatalog } from "./survey.js";

export type LocationIndex = PathIndex<StoredIndex["tables"][number]>;

/** The timer rewrites an unchanged index this often, so that its age shows whether the timer runs. */
const REFRESH_AFTER = HOUR;
const NEGLECTED_AFTER = 2 * DAY;

/** Called by the discovery timer. It writes only when something changed, or to keep the index fresh. */
export async function storeLocationIndex(run: Run, survey: Survey): Promise<void> {
  const { part } = survey;
  // A part that begins with tables left over from the last part has read nothing of the catalog.
  if (part?.pending.length) return;
  if (part?.stoppedBy && !part.progressed) throw part.stoppedBy;
  const stored = await read(run);
  const index = indexOf(run, survey, stored);
  const isCurrent = stored?.kind === "value" && digest(stored.value) === digest(index);
  if (!isCurrent || stored.ageMs >= REFRESH_AFTER) await write(run, stored, index);
}

/**
 * The stored index, however old it is, since renewing it is the timer's work. An index is built now only if none is
 * stored for these settings. Any problem is added to `warnings`.
 */
export async function loadLocationIndex(run: Run, warnings: string[]): Promise<LocationIndex> {
  const stored = await read(run);
  const found = inScope(run, stored);
  const usable = found?.isUnfinished ? undefined : found;
  const ageMs = stored?.ageMs ?? 0;
  if (usable && ageMs > NEGLECTED_AFTER) {
    warnings.push(
      `The location index is over ${Math.floor(ageMs / DAY)} days old, so events miss newer tables. Run discover-partitions.`,
    );
  }
  const index = usable ?? remembered(run) ?? (await build(run, stored, warnings));
  if (!index.whole) {
    warnings.push("A database could not be read, so events may miss its tables. discover-partitions reports why.");
  }
  return new PathIndex(index.tables, (table) => table.root);
}

/** No timer can renew an index that is only in memory, so it lasts an hour. */
function remembered(run: Run): StoredIndex | undefined {
  const kept = run.warm.unstoredIndex;
  const isFresh = kept && run.aws.clock.monotonic() - kept.builtAt < REFRESH_AFTER;
  return isFresh && kept.index.scope === scopeOf(run) ? kept.index : undefined;
}

async function build(run: Run, stored: Stored<StoredIndex> | undefined, warnings: string[]): Promise<StoredIndex> {
  const survey = await surveyCatalog(run, { wanted: ({ isOptedIn }) => isOptedIn });
  const index = indexOf(run, survey, undefined);
  // If an unfinished index is stored, it is left for the timer to complete.
  const isStored =
    !inScope(run, stored) &&
    (await write(run, stored, index).catch((error) => {
      warnings.push(`The location index was not stored, so each instance builds its own: ${messageOf(error)}`);
      return false;
    }));
  if (!isStored) run.warm.unstoredIndex = { index, builtAt: run.aws.clock.monotonic() };
  return index;
}

/** The stored index, if it is readable and was built under the current settings. */
function inScope(run: Run, stored: Stored<StoredIndex> | undefined): StoredIndex | undefined {
  return stored?.kind === "value" && stored.value.scope === scopeOf(run) ? stored.value : undefined;
}

function scopeOf({ settings }: Run): string {
  const { catalogId, databases, tables, tableTypes, discoverByDefault } = settings;
  return digest(catalogId, databases.text, tables.text, tableTypes, discoverByDefault);
}

function indexOf(run: Run, survey: Survey, stored: Stored<StoredIndex> | undefined): StoredIndex {
  const { found, unread, interrupted, part } = survey;
  const earlier = inScope(run, stored);
  // Without an earlier index to fill the gap, events of the unread tables would match no table, and be lost instead of
  // retried.
  if (interrupted && !earlier) throw interrupted;
  // `lap` is the id of this pass over the catalog. It is set only if the pass takes several invocations.
  const lap = part?.isWhole === false ? part.lap : undefined;
  const tables: StoredIndex["tables"] = found.flatMap(({ table, discovery }) => {
    const { database, name, layout } = table;
    return layout && discovery.on
      ? layout.root.places.map(({ uri }) => ({ database, name, root: uri, ...(lap && { lap }) }))
      : [];
  });
  // A database that could not be read keeps the tables that it had, so that their events are not dropped meanwhile.
  const failed = new Set(unread.filter(({ hasFailed }) => hasFailed).map(({ table }) => table));
  const seen = new Set(found.map(({ table }) => fullName(table)));
  for (const table of earlier?.tables ?? []) {
    if (seen.has(fullName(table))) continue;
    if (failed.has(fullName({ ...table, name: "*" }))) tables.push({ ...table, lap });
    // A table goes from the index only when a whole pass has ended without it.
    else if (part?.stoppedBy || (lap && table.lap === lap)) tables.push(table);
    // An earlier part may have seen the table and failed to store that, so two passes in a row must miss the table.
    else if (lap && !table.isMissed) tables.push({ ...table, isMissed: true });
  }
  tables.sort((a, b) => (`${a.database} ${a.name} ${a.root}` < `${b.database} ${b.name} ${b.root}` ? -1 : 1));
  const whole = failed.size === 0 && (!part?.stoppedBy || earlier?.whole === true);
  const isCutShort = Boolean(part?.stoppedBy ?? interrupted);
  // An index is unfinished until the first pass over the catalog has ended.
  const isUnfinished = earlier ? earlier.isUnfinished && isCutShort : isCutShort || part?.isResumed;
  return { scope: scopeOf(run), whole, ...(isUnfinished && { isUnfinished }), tables };
}

async function read({ aws, settings }: Run): Promise<Stored<StoredIndex> | undefined> {
  return (
    settings.state && readStored(aws, "location index", stateAddress.locationIndex(settings.state), locationIndexSchema)
  );
}

async function write(
  { aws, settings, dryRun }: Run,
  stored: Stored<StoredIndex> | undefined,
  index: StoredIndex,
): Promise<boolean> {
  if (dryRun || !settings.state || stored?.kind === "newer") return false;
  await putObject(aws, stateAddress.locationIndex(settings.state), encodeVersioned("location index", index));
  return true;
}
