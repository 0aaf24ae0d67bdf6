/**
 * Finds a table's rhythm, which is how often it gets a partition, from its whole history. It also finds the gaps in
 * that rhythm, and whether the feed has stopped. Everything here is pure.
 */

import { DAY, HOUR, MINUTE } from "../../core/duration.js";
import { wallTime } from "../../table/date-format.js";
import type { TimeZone } from "../../table/time-zone.js";

/**
 * Partitions in a row that the rhythm expects, and that are not there. Both ends are included, and are in the table's
 * time zone.
 */
export interface Gap {
  from: string;
  to: string;
  count: number;
}

export interface Rhythm {
  unit: "minute" | "hour" | "day" | "month";
  /** The number of units from one partition to the next. */
  step: number;
  gaps: Gap[];
  /** The last partition, if the feed has been silent since then for far longer than its usual longest pause. */
  stoppedAfter?: string;
}

/** Divides time into numbered slots of one `unit` each. On a scale of days, slot 0 is 1970-01-01. */
interface Scale {
  unit: Rhythm["unit"];
  ms: number;
  slotOf(time: number): number;
  /** The start of a slot on the clock of the table's zone, as if that were UTC. */
  wallOf(slot: number): Date;
}

const WEEK = 7 * DAY;
const FEWEST_FOR_A_FEED = 7;
/**
 * Up to `most` partitions that come more than `steps` steps before all others are taken as a test load, and not as the
 * feed's start.
 */
const TEST_LOAD = { most: 2, steps: 30 };
/** A table that has under one in this many of the partitions that its step expects is irregular, and has no gaps. */
const SPARSEST = 20;
const LABEL_LENGTH = { minute: 16, hour: 16, day: 10, month: 7 };

/** `spans` maps the start time of each partition or folder to its end time. */
export function rhythmOf(spans: Map<number, number>, zone: TimeZone, now: number): Rhythm | undefined {
  const starts = [...spans.keys()].filter((start) => start <= now).sort((a, b) => a - b);
  if (starts.length < 2) return undefined;
  const scale = scaleFor(
    starts,
    quantile(
      starts.map((start) => (spans.get(start) ?? start) - start),
      0.5,
    ),
    zone,
  );
  const all = [...new Set(starts.map(scale.slotOf))];
  const step = commonest(stepsOf(all));
  // The position of the first slot after any test load, or -1 if there was no test load.
  const feedStart = all.findLastIndex(
    (slot, at) => at <= TEST_LOAD.most && slot - (all[at - 1] ?? slot) > TEST_LOAD.steps * step,
  );
  const slots = all.length - feedStart >= FEWEST_FOR_A_FEED ? all.slice(Math.max(0, feedStart)) : all;
  if (slots.length < 2) return undefined;

  const label = (slot: number): string =>
    scale.wallOf(slot).toISOString().slice(0, LABEL_LENGTH[scale.unit]).replace("T", " ");
  // The last slot that each partition covers. When daylight saving time ends, one folder covers two hourly slots, and
  // the second is not a gap.
  const lastSlots = new Map(
    starts.map((start) => [scale.slotOf(start), scale.slotOf((spans.get(start) ?? start + 1) - 1)]),
  );
  const gaps = gapsIn(slots, step, scale, lastSlots).map(({ first, last, count }) => ({
    from: label(first),
    to: label(last),
    count,
  }));
  const last = slots.at(-1) as number;
  const usualSilenceMs = quantile(stepsOf(slots), 0.95) * scale.ms;
  const silenceMs = now - (spans.get(starts.at(-1) as number) ?? now);
  // A feed has stopped after three times its usual longest pause. The least is a day, or a week for daily data, which
  // is often days late by design.
  const allowedMs = Math.max(3 * usualSilenceMs, step * scale.ms < DAY ? DAY : WEEK);
  const hasStopped = silenceMs > allowedMs + (step * scale.ms < DAY ? weeklyPauseOf(slots, step, scale) : 0);
  return {
    unit: scale.unit,
    step,
    gaps,
    stoppedAfter: hasStopped && slots.length >= FEWEST_FOR_A_FEED ? label(last) : undefined,
  };
}

/** The pause that at least half of a feed's weeks have, such as a weekend. In milliseconds. */
function weeklyPauseOf(slots: number[], step: number, { ms }: Scale): number {
  const weeks = (((slots.at(-1) as number) - (slots[0] as number)) * ms) / WEEK;
  const longestFirst = stepsOf(slots).sort((a, b) => b - a);
  return ((longestFirst[Math.floor(weeks / 2)] ?? step) - step) * ms;
}

/**
 * Chooses the unit in which to count: hours or minutes if the partitions are shorter than a day, months if they are a
 * month apart, and otherwise days.
 */
function scaleFor(starts: number[], spanMs: number, zone: TimeZone): Scale {
  const wall = (time: number): Date => new Date(time + zone(time) * MINUTE);
  if (spanMs < DAY - HOUR && starts.some((start) => Number(wall(start)) % DAY !== 0)) {
    // Hours are counted in UTC, where daylight saving time never skips an hour.
    const [unit, ms] = starts.every((start) => Number(wall(start)) % HOUR === 0)
      ? (["hour", HOUR] as const)
      : (["minute", MINUTE] as const);
    const offset = (starts[0] as number) % ms;
    return { unit, ms, slotOf: (time) => Math.floor((time - offset) / ms), wallOf: (slot) => wall(slot * ms + offset) };
  }
  // A monthly snapshot is dated one day of its month, such as the first or the last. A feed that mostly comes in steps
  // of four weeks is not monthly.
  const days = stepsOf(starts).map((ms) => Math.round(ms / DAY));
  if (quantile(days, 0.25) >= 28 && days.filter((count) => count % 28 === 0).length <= days.length / 2) {
    const slotOf = (time: number): number => 12 * wall(time).getUTCFullYear() + wall(time).getUTCMonth();
    return {
      unit: "month",
      ms: 31 * DAY,
      slotOf,
      wallOf: (slot) => new Date(wallTime([Math.floor(slot / 12), (slot % 12) + 1])),
    };
  }
  return {
    unit: "day",
    ms: DAY,
    slotOf: (time) => Math.floor(Number(wall(time)) / DAY),
    wallOf: (slot) => new Date(slot * DAY),
  };
}

/**
 * The gaps between slots. A table that misses as many partitions as it has, in many places, is irregular and has no
 * gaps.
 */
function gapsIn(
  slots: number[],
  step: number,
  scale: Scale,
  lastSlots: Map<number, number>,
): { first: number; last: number; count: number }[] {
  if (((slots.at(-1) as number) - (slots[0] as number)) / step > SPARSEST * slots.length) return [];
  const absent = slots.slice(1).map((next, at) => {
    const between: number[] = [];
    const previous = slots[at] as number;
    for (let slot = previous + step; slot <= next - step / 2; slot += step)
      if (slot > (lastSlots.get(previous) ?? previous)) between.push(slot);
    return between;
  });
  const cycles = scale.unit === "month" ? [] : [(at: Date) => at.getUTCDay(), (at: Date) => at.getUTCHours()];
  const isDueBy = cycles.map((phaseOf) => dueBy(slots, absent.flat(), (slot) => phaseOf(scale.wallOf(slot))));
  const gaps = absent.flatMap((between) => {
    const due = between.filter((slot) => isDueBy.every((isDue) => isDue(slot)));
    return due.length > 0 ? { first: due[0] as number, last: due.at(-1) as number, count: due.length } : [];
  });
  const isSporadic = gaps.reduce((sum, { count }) => sum + count, 0) >= slots.length && gaps.length > slots.length / 10;
  return isSporadic ? [] : gaps;
}

/**
 * Returns a test for whether a partition is due in a slot. A slot's phase is its weekday or its hour of the day. A
 * phase that the feed nearly always skips, such as Sunday, is part of the rhythm, so nothing is due then.
 */
function dueBy(present: number[], absent: number[], phaseOf: (slot: number) => number): (slot: number) => boolean {
  const [had, lacked] = [countsOf(present.map(phaseOf)), countsOf(absent.map(phaseOf))];
  const shareOf = (phase: number): number => (had.get(phase) ?? 0) / ((had.get(phase) ?? 0) + (lacked.get(phase) ?? 0));
  const best = Math.max(...[...had.keys()].map(shareOf));
  // A phase that was skipped only once may be a single outage in a short history.
  const cyclesSkipped = (phase: number): number =>
    absent.filter((slot, at) => phaseOf(slot) === phase && (absent[at - 1] !== slot - 1 || phaseOf(slot - 1) !== phase))
      .length;
  const skipped = new Set([...lacked.keys()].filter((phase) => shareOf(phase) < best / 4 && cyclesSkipped(phase) >= 2));
  return (slot) => !skipped.has(phaseOf(slot));
}

const stepsOf = (sorted: number[]): number[] => sorted.slice(1).map((value, at) => value - (sorted[at] as number));

function countsOf(values: number[]): Map<number, number> {
  const counts = new Map<number, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

function commonest(values: number[]): number {
  return [...countsOf(values)].sort((a, b) => b[1] - a[1] || a[0] - b[0])[0]?.[0] ?? 1;
}

function quantile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)] ?? 0;
}
