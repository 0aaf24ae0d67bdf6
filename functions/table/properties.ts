/** Reads the table properties that control discovery and retention: Hive's own, and those under `tablekeeper.`. */

import { HOUR, isAmbiguousDuration, readDuration, readDurationWithUnit } from "../core/duration.js";
import { InputError, quoted } from "../core/errors.js";
import { MOST_KEY_BYTES } from "../core/prefix.js";
import type { Reason } from "../core/reason.js";
import { editsBetween, nearest, readBoolean, readKeyword, readWholeNumber, tidy } from "../core/typed-text.js";
import { readDateFormat } from "./date-format.js";
import { foldersProperty, type Parameters, parameter, soleValue } from "./parameters.js";
import type { PartitionKey } from "./partition-key.js";
import type { Retention } from "./period.js";
import type { Projection } from "./projection.js";
import { why } from "./reasons.js";
import { readTemplate } from "./template.js";
import { readTimeZone } from "./time-zone.js";
import type { Timestamp } from "./value-time.js";

export type Mode = "ADD" | "DROP" | "SYNC";

export function readMode(text: string): Mode {
  const mode = readKeyword(text, ["ADD", "DROP", "SYNC", "FULL"]);
  return mode === "FULL" ? "SYNC" : mode;
}

/** What a table's properties ask for. An invalid value adds a warning, and turns off the feature that it belongs to. */
export interface Properties {
  /** Undefined when the table does not say. */
  discover?: boolean;
  external?: boolean;
  /** Whether the table says that an expired partition's data goes too. */
  purges: boolean;
  /** What `external.table.purge` itself says. Without that property, `purges` goes by `EXTERNAL` and the type. */
  asksForPurge?: boolean;
  /**
   * Why it is unclear whether the owner wants the data deleted. Purges wait while this is set, whatever `purges` says.
   */
  purgeWaitsFor?: Reason;
  mode?: Mode;
  /** The file that a folder must contain to be ready. Null if the property is unusable, so that no folder is ready. */
  readyMarker?: string | null;
  /**
   * A marker file at the table's root, used in place of `readyMarker`. Folders that were written before it are ready.
   */
  rootMarker?: string;
  /** How long a folder must have had no write to be ready. */
  quietMs?: number;
  /** How long ago the newest partition with data may have ended before the table is late. */
  freshnessMs?: number;
  /** Whether the timer keeps the partitions' columns as the table's. */
  followsColumns: boolean;
  /** The time that the timer leaves between two discoveries of the table. */
  frequencyMs?: number;
  /** Whether the table has the property for a period, even with an invalid value. */
  hasPeriod: boolean;
  /** The period, even where another property keeps it from being in force. */
  periodMs?: number;
  /** How its values are read as times, whether or not it has a period. */
  timestamp?: Timestamp;
  keepNewest: number;
  retention?: Retention;
  /** Why a policy's rule keeps the table's data, whatever the table asks. */
  keptBy?: Reason;
  owner?: string;
  maxDropPercent: number;
  /** Why every drop and deletion is off, if it is. */
  deletionBlockedBy?: Reason;
  /** Why no folder counts as ready. */
  additionBlockedBy?: Reason;
  /** The properties that could not be read, by name, with the reason. */
  bad: Map<string, Reason>;
  warnings: Reason[];
}

export const DISCOVER = "discover.partitions";
export const PERIOD = "partition.retention.period";
export const FREQUENCY = "metastore.partition.management.task.frequency";
export const READY_MARKER = "tablekeeper.discover.ready-marker";
export const QUIET_FOR = "tablekeeper.discover.quiet-for";
export const FRESHNESS = "tablekeeper.freshness";
export const EXTERNAL = "EXTERNAL";
export const PURGE = "external.table.purge";
const MODE = "tablekeeper.discover.mode";
export const TIMESTAMP = "tablekeeper.retention.timestamp";
export const FORMAT = "tablekeeper.retention.format";
export const ZONE = "tablekeeper.retention.time-zone";
export const KEEP_NEWEST = "tablekeeper.retention.keep-newest";
const MAX_DROP = "tablekeeper.max-drop-percent";
const COLUMNS = "tablekeeper.discover.columns";
export const OWNER = "tablekeeper.owner";
/** tablekeeper's own properties. The other names above are Hive's. */
export const OURS = [
  MODE,
  COLUMNS,
  READY_MARKER,
  QUIET_FOR,
  FRESHNESS,
  TIMESTAMP,
  FORMAT,
  ZONE,
  KEEP_NEWEST,
  MAX_DROP,
  OWNER,
];

/** Matches the name of a tablekeeper property that was given one of Hive's prefixes, or no prefix. */
const WRONG_PREFIX =
  /^(?:partitions?\.)?(?:retention\.(?:timestamp|format|time.?zone)|(?:retention\.)?(?:keep.?newest|max.?drop.?percent)|(?:discover\.)?(?:ready.?marker|quiet.?for))$/i;

/**
 * Whether a property's name starts with `tablekeeper`, or with a typo for it. Two edits cover a swapped pair of
 * letters. Other tools' names, such as beekeeper and lakekeeper, are three edits away.
 */
export function isMeantForUs(name: string): boolean {
  const [first = "", second = ""] =
    name
      .slice(0, 64)
      .toLowerCase()
      .match(/[a-z]+/g) ?? [];
  if (first.startsWith("tablekeeper") || WRONG_PREFIX.test(tidy(name))) return true;
  return editsBetween(first, "tablekeeper") <= 2 || editsBetween(first + second, "tablekeeper") <= 1;
}

export function readProperties(
  parameters: Parameters,
  keys: PartitionKey[],
  type: string,
  projections: Projection[],
): Properties {
  const bad = new Map<string, Reason>();
  const read = <Value>(name: string, reader: (text: string) => Value): Value | undefined => {
    try {
      const text = soleValue(parameters, name);
      return text === undefined ? undefined : reader(text);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      bad.set(name, why.badProperty({ name, error }));
      return undefined;
    }
  };
  const names = Object.keys(parameters).map((typed) => tidy(typed).toLowerCase());
  const known = [...OURS, ...keys.map((key) => foldersProperty(key.name))];
  const misspelled = new Map(
    names.filter((name) => isMeantForUs(name) && !known.includes(name)).map((name) => [name, sameEnding(name, known)]),
  );
  for (const [name, meant] of misspelled)
    bad.set(name, why.unknownProperty({ name, meant: meant ?? nearest(name, known) }));

  const discover = read(DISCOVER, readBoolean);
  const external = read(EXTERNAL, readBoolean);
  const purge = read(PURGE, readBoolean);
  const managed = external === false || (type === "MANAGED_TABLE" && external === undefined);
  // A managed table purges by default, and only this property keeps its data. So a typo in the name must not be
  // ignored.
  const typo =
    managed &&
    purge === undefined &&
    names.find((name) => name !== PURGE && editsBetween(name.slice(0, 64), PURGE) <= 2);
  if (typo) bad.set(PURGE, why.unknownProperty({ name: typo, meant: PURGE }));
  const mode = read(MODE, readMode);
  const marker = read(READY_MARKER, readFileName);
  const rootMarker = marker?.startsWith("/") ? marker.slice(1) : undefined;
  const periodMs = read(PERIOD, readPeriod);
  const ageing = readAgeing(read, keys, projections);
  const properties = {
    discover: bad.has(DISCOVER) ? false : discover,
    external,
    purges: (purge ?? managed) && !bad.has(EXTERNAL) && !bad.has(PURGE),
    asksForPurge: purge,
    mode: bad.has(MODE) ? "ADD" : mode,
    readyMarker: bad.has(READY_MARKER) ? null : rootMarker ? undefined : marker,
    rootMarker,
    quietMs: read(QUIET_FOR, readDurationWithUnit),
    freshnessMs: read(FRESHNESS, readDurationWithUnit),
    followsColumns: read(COLUMNS, (text) => readKeyword(text, ["follow"])) !== undefined,
    frequencyMs: read(FREQUENCY, readDuration),
    owner: parameter(parameters, OWNER) || undefined,
    hasPeriod: parameter(parameters, PERIOD) !== undefined,
    periodMs,
    maxDropPercent: read(MAX_DROP, (text) => readWholeNumber(text.replace(/%$/, ""), 0, 100)) ?? 50,
  };

  // A bad tablekeeper property may have been meant to keep data, so it stops every drop and deletion.
  const ours = [...bad].find(([name]) => isMeantForUs(name))?.[1];
  const deletionBlockedBy = ours && why.deletionBlocked(ours);
  // Whether a folder is ready must not be guessed, so a mistake in any property that decides readiness keeps every
  // folder out.
  const deciding = [READY_MARKER, QUIET_FOR, ...(properties.quietMs ? [TIMESTAMP, FORMAT, ZONE] : [])];
  const additionBlockedBy = [...bad].find(([name]) => deciding.includes(misspelled.get(name) ?? name))?.[1];
  const warnings = [...bad.values()];
  const period = periodMs && { name: PERIOD, typed: parameter(parameters, PERIOD) ?? "", ms: periodMs };
  const ambiguity = period && isAmbiguousDuration(period.typed, period.ms) ? why.ambiguousPeriod(period) : undefined;
  if (ambiguity && properties.purges) warnings.push(ambiguity);
  else if (period && period.ms < HOUR) warnings.push(why.shortPeriod(period));
  const purgeWaitsFor = [PERIOD, EXTERNAL, PURGE, DISCOVER].map((name) => bad.get(name)).find(Boolean) ?? ambiguity;
  const retention = periodMs === undefined || deletionBlockedBy ? undefined : { periodMs, ...ageing };
  return { ...properties, ...ageing, retention, purgeWaitsFor, deletionBlockedBy, additionBlockedBy, bad, warnings };
}

/** The known property whose last part is spelled like this name's last part, allowing for a typo. */
function sameEnding(name: string, known: string[]): string | undefined {
  const ending = (text: string): string =>
    text
      .slice(text.lastIndexOf(".") + 1)
      .slice(0, 64)
      .replace(/[^a-z]/g, "");
  return known.find((it) => editsBetween(ending(name), ending(it)) <= (ending(it).length > 6 ? 2 : 0));
}

type Read = <Value>(name: string, reader: (text: string) => Value) => Value | undefined;

function readAgeing(
  read: Read,
  keys: PartitionKey[],
  projections: Projection[],
): Pick<Retention, "timestamp" | "keepNewest"> {
  const pieces = read(TIMESTAMP, (text) => {
    const found = readTemplate(text, keys);
    if (found.some((piece) => typeof piece === "number")) return found;
    throw new InputError(`${quoted(text)} names no partition key. Write it as \${${keys[0]?.name ?? "dt"}}.`);
  });
  const withTimestamp = <Value>(name: string, reader: (text: string) => Value): Value | undefined =>
    read(name, (text) => {
      if (!pieces)
        throw new InputError(`This property needs a valid ${TIMESTAMP}. Set the timestamp, or remove this property.`);
      return reader(text);
    });
  const format = withTimestamp(FORMAT, readFormatWithYear);
  const zone = withTimestamp(ZONE, readTimeZone) ?? readTimeZone("UTC");
  const keepNewest = withTimestamp(KEEP_NEWEST, (text) => readWholeNumber(text, 0, 1_000_000)) ?? 0;
  return { keepNewest, timestamp: pieces && { pieces, format, zone, keys, projections } };
}

function readFormatWithYear(text: string): Timestamp["format"] {
  if (/^(?:epoch|unix)/i.test(text)) return readKeyword(text, ["epoch-seconds", "epoch-millis"] as const);
  const format = readDateFormat(text);
  if (format.firstUnit > 0) throw new InputError(`The format ${quoted(text)} has no year. Add yyyy.`);
  return format;
}

function readPeriod(text: string): number {
  const ms = readDuration(text);
  if (ms === 0) throw new InputError(`${quoted(text)} is zero, so nothing expires. Set a period such as 30d.`);
  return ms;
}

function readFileName(text: string): string {
  if (Buffer.byteLength(text) > MOST_KEY_BYTES)
    throw new InputError(
      `${quoted(text)} is longer than the ${MOST_KEY_BYTES} bytes of a key in S3. Name one file, such as _SUCCESS.`,
    );
  if (text !== "" && !/^\/.*\/|\/$|[*,]|^\.+\/|:\/\//.test(text)) return text;
  throw new InputError(
    `${quoted(text)} is not a file name, so no partition is added. Name one file, such as _SUCCESS in each folder, or /_SUCCESS at the table's root.`,
  );
}
