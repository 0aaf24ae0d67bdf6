/** Gives each day of a dated table a state, such as registered or missing, for the audit's calendar. */
import type { ExpiryRule } from "../../assess/expiry.js";
import { DAY, MINUTE } from "../../core/duration.js";
import type { Aged } from "../../drop-records/record.js";
import type { Comparison } from "../../jobs/adopt/comparison.js";
import { timestampOf } from "../../jobs/adopt/suggest-timestamp.js";
import { PLACE, placeNamed } from "../../table/key-names.js";
import type { PartitionDirectory } from "../../table/layout.js";
import { overridden, parameter } from "../../table/parameters.js";
import { TIMESTAMP } from "../../table/properties.js";
import { layoutOf, type Table } from "../../table/table.js";
import { endOfSpan, startOfSpan, type Timestamp } from "../../table/value-time.js";
import { type Rhythm, rhythmOf } from "./rhythm.js";

/**
 * The states of a day. A day with several partitions takes whichever of their states comes last in this list. A day
 * without a partition is a `gap` if the table's rhythm expects a partition, and otherwise `notDue`.
 */
const DAY_STATES = [
  "gap",
  "notDue",
  "expired",
  "registered",
  "expiring",
  "empty",
  "unregistered",
  "unregisteredExpiring",
] as const;
export type DayState = (typeof DAY_STATES)[number];

/** Days in a row that are in the same state, from a table's first day to its last. Days are `yyyy-MM-dd`. */
export interface Stretch {
  from: string;
  days: number;
  state: DayState;
}

/**
 * The calendar runs from 1970-01-02, which is day 1, to 400 days from now. That leaves out placeholders such as
 * 1970-01-01 and 9999-12-31.
 */
const [FIRST_DAY, DAYS_AHEAD] = [1, 400];

/** Partitions from before `keptFrom` may have been purged, so their absence is not a gap. */
export function calendarOf(
  table: Table,
  comparison: Comparison,
  rule: ExpiryRule | undefined,
  { now, keptFrom }: { now: number; keptFrom: number },
): { calendar: Stretch[]; rhythm?: Rhythm } | undefined {
  const [{ root }, timestamp] = [layoutOf(table), finestTimestamp(table, comparison)];
  if (!timestamp) return undefined;
  // `ranks` maps each partition's last day, counted from 1970, to an index in `DAY_STATES`. `spans` maps each
  // partition's start time to its end time.
  const [ranks, spans] = [new Map<number, number>(), new Map<number, number>()];
  const mark = (partition: Aged, state: DayState, ifExpiring = state): void => {
    const end = endOfSpan(timestamp, partition.values, partition.location);
    if (end === undefined) return;
    const day = Math.floor((end - 1 + timestamp.zone(end - 1) * MINUTE) / DAY);
    if (day < FIRST_DAY || day > now / DAY + DAYS_AHEAD) return;
    spans.set(startOfSpan(timestamp, partition.values) ?? end, end);
    const rank = DAY_STATES.indexOf(rule?.(partition) === "expired" ? ifExpiring : state);
    ranks.set(day, Math.max(rank, ranks.get(day) ?? 0));
  };
  const agedOf = ({ values, path }: PartitionDirectory): Aged => ({ values, location: root.child(path).location });
  const empty = new Set(comparison.empty);
  for (const partition of comparison.registered) {
    if (empty.has(partition.index)) mark(partition, "empty");
    else mark(partition, "registered", "expiring");
  }
  for (const directory of [...comparison.fresh, ...comparison.notReady])
    mark(agedOf(directory), "unregistered", "unregisteredExpiring");
  for (const directory of comparison.expired) mark(agedOf(directory), "expired");

  const rhythm = rhythmOf(spans, timestamp.zone, now);
  const gapDays = new Set<number>();
  for (const { from, to } of rhythm?.gaps ?? []) {
    const last = new Date(to.slice(0, 10));
    if (rhythm?.unit === "month") last.setUTCMonth(last.getUTCMonth() + 1, 0);
    for (let day = Date.parse(from.slice(0, 10)) / DAY; day <= Number(last) / DAY; day++) gapDays.add(day);
  }
  const lastDays = [...ranks.keys()].sort((a, b) => a - b);
  const lengthOf = grainOf(lastDays);
  const stretches: Stretch[] = [];
  const extend = (from: number, days: number, state: DayState): void => {
    const last = stretches.at(-1);
    if (last?.state === state) last.days += days;
    else stretches.push({ from: new Date(from * DAY).toISOString().slice(0, 10), days, state });
  };
  for (const [at, day] of lastDays.entries()) {
    const first = day - lengthOf(day) + 1;
    const after = (lastDays[at - 1] ?? first - 1) + 1;
    for (let between = after; between < first; between++) extend(between, 1, gapDays.has(between) ? "gap" : "notDue");
    extend(first, day - first + 1, DAY_STATES[ranks.get(day) ?? 0] ?? "gap");
  }
  const missed = rhythm?.gaps.filter(({ to }) => Date.parse(to.slice(0, 10)) > keptFrom + DAY) ?? [];
  return { calendar: stretches, rhythm: rhythm && { ...rhythm, gaps: missed } };
}

/**
 * The table's timestamp, with the key for the hour added if the table has such a key. Retention often goes by the day
 * alone, but missing hours can be found only with that key.
 */
function finestTimestamp(table: Table, { registered, fresh }: Comparison): Timestamp | undefined {
  const { timestamp } = table.properties;
  const hour = table.keys.find((key, at) => placeNamed(key) === PLACE.hour && !timestamp?.pieces.includes(at));
  if (!timestamp || !hour) return timestamp;
  const template = parameter(overridden(table.definition.Parameters, table.overrides), TIMESTAMP);
  const finer = timestampOf(table, { [TIMESTAMP]: `${template} \${${hour.name}}` });
  const values = registered.size > 0 ? registered.at(0).values : fresh[0]?.values;
  return finer && values && endOfSpan(finer, values) !== undefined ? finer : timestamp;
}

/**
 * Returns a function that says how many days a partition covers, given its last day. If all partitions end on the last
 * day of a year, a month or a week, each covers that whole span. Otherwise each covers one day.
 */
function grainOf(lastDays: number[]): (lastDay: number) => number {
  const all = (test: (next: Date) => boolean): boolean =>
    lastDays.length > 1 && lastDays.every((day) => test(new Date((day + 1) * DAY)));
  if (all((next) => next.getUTCDate() === 1)) {
    const isYearly = all((next) => next.getUTCMonth() === 0);
    return (day) => {
      const date = new Date(day * DAY);
      return day + 1 - Date.UTC(date.getUTCFullYear(), isYearly ? 0 : date.getUTCMonth()) / DAY;
    };
  }
  return all((next) => next.getUTCDay() === 1) ? () => 7 : () => 1;
}
