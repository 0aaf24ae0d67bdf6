/** The data for the audit page's calendar, which shows the state of each day in a dated table. */

import { counted } from "../../core/amounts.js";
import { DAY } from "../../core/duration.js";
import type { DayState, Stretch } from "../../reports/audit/calendar.js";
import type { Gap } from "../../reports/audit/rhythm.js";

/** Each state has a mark of its own, so that none depends on colour. */
const MARKS: Record<DayState, { mark: string; label: string }> = {
  registered: { mark: "•", label: "registered" },
  gap: { mark: "", label: "gap" },
  notDue: { mark: "", label: "nothing due" },
  unregistered: { mark: "+", label: "not registered" },
  empty: { mark: "○", label: "no data" },
  expiring: { mark: "×", label: "would expire" },
  unregisteredExpiring: { mark: "±", label: "not registered, would expire" },
  expired: { mark: "–", label: "has expired" },
};

const FAULTS: DayState[] = ["gap", "unregistered", "unregisteredExpiring", "empty"];
const MOST_ROWS = 12;

interface Month {
  name: string;
  /** By day of the month, from 0. Days outside the table's history have none. */
  days: (DayState | undefined)[];
  /** The state of all its days, if they share one. */
  only?: DayState;
}

/**
 * A row for each month. Three or more whole months in one state share a row, so that ten quiet years take one line. If
 * there are over `MOST_ROWS` rows, those with faults are chosen first, and then the latest. Every faulty day is also
 * written out, whether drawn or not.
 */
export function calendarView(stretches: Stretch[], gaps: Gap[] = []): object {
  const groups: Month[][] = [];
  for (const month of monthsOf(stretches)) {
    const last = groups.at(-1);
    if (month.only && last?.[0]?.only === month.only) last.push(month);
    else groups.push([month]);
  }
  const rows = groups.flatMap((months) => (months.length > 2 ? [months] : months.map((month) => [month])));
  const hasFault = ([month]: Month[]): number => Number(month?.days.some((state) => state && FAULTS.includes(state)));
  const drawn = new Set(rows.toSorted((a, b) => hasFault(a) - hasFault(b)).slice(-MOST_ROWS));
  const legend = Object.entries(MARKS).flatMap(([state, words]) => {
    const days = stretches.reduce((sum, stretch) => sum + (stretch.state === state ? stretch.days : 0), 0);
    return days > 0 ? [{ state, ...words, count: counted(days, "day") }] : [];
  });
  const rangesIn = (...states: DayState[]): string[] =>
    rangesOf(stretches.filter(({ state }) => states.includes(state)));
  // A day with a few missing hours still counts as registered, so the gaps come from `gaps` and not from `stretches`.
  const ranges = Object.entries({
    Gaps: gaps.map(({ from, to }) => describeRange(from, to)),
    "Not registered": rangesIn("unregistered", "unregisteredExpiring"),
    "No data": rangesIn("empty"),
    "Would expire": rangesIn("expiring", "unregisteredExpiring"),
  });
  return {
    rows: rows.filter((row) => drawn.has(row)).map(rowView),
    undrawn: rows.length > drawn.size && counted(rows.filter((row) => !drawn.has(row)).flat().length, "month"),
    legend,
    ranges: ranges.flatMap(([label, dates]) => (dates.length > 0 ? { label, dates: dates.join(", ") } : [])),
  };
}

function rowView(months: Month[]): object {
  const { name, days, only } = months[0] as Month;
  if (months.length > 1 && only)
    return { month: name, run: { state: only, ...MARKS[only], until: months.at(-1)?.name, months: months.length } };
  return { month: name, days: Array.from(days, (state) => (state ? { state, ...MARKS[state] } : { state: false })) };
}

const describeRange = (from: string, to: string): string => (from === to ? from : `${from} to ${to}`);

/** Stretches that touch make one range. */
function rangesOf(stretches: Stretch[]): string[] {
  const spans: { start: number; end: number }[] = [];
  for (const { from, days } of stretches) {
    const [start, last] = [Date.parse(from), spans.at(-1)];
    if (last?.end === start) last.end += days * DAY;
    else spans.push({ start, end: start + days * DAY });
  }
  const dayOf = (time: number): string => new Date(time).toISOString().slice(0, 10);
  return spans.map(({ start, end }) => describeRange(dayOf(start), dayOf(end - DAY)));
}

function monthsOf(stretches: Stretch[]): Month[] {
  const months: Month[] = [];
  for (const { from, days, state } of stretches) {
    const end = Date.parse(from) + days * DAY;
    for (let at = Date.parse(from); at < end; ) {
      const date = new Date(at);
      const [name, first] = [date.toISOString().slice(0, 7), date.getUTCDate() - 1];
      const next = Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + 1);
      const taken = (Math.min(next, end) - at) / DAY;
      if (months.at(-1)?.name !== name)
        months.push({ name, days: [], only: first === 0 && next <= end ? state : undefined });
      for (let day = first; day < first + taken; day++) (months.at(-1) as Month).days[day] = state;
      at += taken * DAY;
    }
  }
  return months;
}
