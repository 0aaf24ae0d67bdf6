import { DAY } from "../../core/duration.js";
import type { DayState, Stretch } from "../../reports/audit/calendar.js";
import { counted } from "../printable.js";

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

const MOST_ROWS = 36;

interface Month {
  name: string;
  /** By day of the month, from 0. Days outside the table's history have none. */
  days: (DayState | undefined)[];
  /** The state of all its days, if they share one. */
  only?: DayState;
}

/** A row for each month. Three or more whole months in one state share a row, so that ten quiet years take one line. */
export function calendarView(stretches: Stretch[]): object {
  const groups: Month[][] = [];
  for (const month of monthsOf(stretches)) {
    const last = groups.at(-1);
    if (month.only && last?.[0]?.only === month.only) last.push(month);
    else groups.push([month]);
  }
  const rows = groups.flatMap((months): object[] => {
    const [first, last] = [months[0] as Month, months.at(-1) as Month];
    if (months.length > 2 && first.only) {
      return [
        {
          month: first.name,
          run: { state: first.only, ...MARKS[first.only], until: last.name, months: months.length },
        },
      ];
    }
    return months.map(({ name, days }) => ({
      month: name,
      days: Array.from({ length: 31 }, (_, at) => {
        const state = days[at];
        return state ? { state, ...MARKS[state], day: String(at + 1).padStart(2, "0") } : { state: false };
      }),
    }));
  });
  const legend = Object.entries(MARKS).flatMap(([state, words]) => {
    const days = stretches.reduce((sum, stretch) => sum + (stretch.state === state ? stretch.days : 0), 0);
    return days > 0 ? [{ state, ...words, count: counted(days, "day") }] : [];
  });
  return { rows: rows.slice(-MOST_ROWS), isCut: rows.length > MOST_ROWS, legend };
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
