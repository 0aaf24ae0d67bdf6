import { DAY, HOUR, MINUTE, readDuration } from "../../functions/core/duration.js";
import { InputError, quoted } from "../../functions/core/errors.js";
import { tidy } from "../../functions/core/typed-text.js";

export interface Schedule {
  /** In EventBridge's syntax. */
  expression: string;
  /** The longest time between two runs, which is what an alarm on the timer must allow. */
  gapMs: number;
}

/** An alarm looks back seven days at most. */
const LONGEST_GAP = 6 * DAY;
const WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
const FORMS = "Write 15m, rate(15 minutes), cron(0 3 * * ? *) or off.";

/** Reads a rate or a cron expression. Returns undefined for `off`. */
export function readSchedule(typed: string): Schedule | undefined {
  const text = tidy(typed);
  if (/^(?:off|none|never)$/i.test(text)) return undefined;
  const [, kind = "rate", inside = text] = /^(rate|cron)\s*\((.*)\)$/i.exec(text) ?? [];
  const schedule = kind.toLowerCase() === "cron" ? readCron(inside) : readRate(inside);
  if (!schedule) throw new InputError(`${quoted(typed)} is not a schedule. ${FORMS}`);
  if (schedule.gapMs <= LONGEST_GAP) return schedule;
  throw new InputError(
    `${quoted(typed)} is too rare for an alarm to watch. Choose a schedule that runs at least every six days.`,
  );
}

function readRate(text: string): Schedule | undefined {
  if (!/^\s*\d+\s*[smhd]/i.test(text)) return undefined;
  const gapMs = readDuration(text);
  const [unit, size] =
    Object.entries({ day: DAY, hour: HOUR, minute: MINUTE }).find(([, ms]) => gapMs % ms === 0) ?? [];
  if (!size || gapMs === 0) throw new InputError(`${quoted(text)} is not a whole number of minutes. Use 1m or more.`);
  return { expression: `rate(${gapMs / size} ${unit}${gapMs === size ? "" : "s"})`, gapMs };
}

function readCron(text: string): Schedule | undefined {
  const fields = text.trim().toUpperCase().split(/\s+/);
  const [minute = "", hour = "", day, month, weekday = "", year] = fields;
  if (fields.length !== 6 || (day === "?") === (weekday === "?")) {
    throw new InputError(
      `${quoted(text)} is not EventBridge's cron. Give six fields, with ? for one of the two days: cron(0 3 * * ? *).`,
    );
  }
  if ((day !== "*" && day !== "?") || month !== "*" || year !== "*") {
    throw new InputError(`${quoted(text)} differs from week to week. Choose only minutes, hours and days of the week.`);
  }
  const numbered = weekday.replace("?", "*").replace(/[A-Z]+/g, (name) => String(WEEKDAYS.indexOf(name) + 1));
  const [minutes, hours, days] = [valuesOf(minute, 0, 59), valuesOf(hour, 0, 23), valuesOf(numbered, 1, 7)];
  if (!minutes || !hours || !days) return undefined;
  // These are all the runs of one week. The last gap reaches to the first run of the next week.
  const times = days.flatMap((d) => hours.flatMap((h) => minutes.map((m) => d * DAY + h * HOUR + m * MINUTE)));
  const gaps = times.map((time, at) => (times[at + 1] ?? (times[0] ?? 0) + 7 * DAY) - time);
  return { expression: `cron(${fields.join(" ")})`, gapMs: Math.max(...gaps) };
}

/** The values of one cron field, in order. A range may wrap around, as `22-2` does. */
function valuesOf(field: string, least: number, most: number): number[] | undefined {
  const values = new Set<number>();
  const size = most - least + 1;
  for (const part of field.split(",")) {
    const match = /^(?:\*|(\d+)(?:-(\d+))?)(?:\/([1-9]\d*))?$/.exec(part);
    if (!match) return undefined;
    const [, from, to, step] = match;
    const [first, last] = [Number(from ?? least), Number(to ?? (step ? most : (from ?? most)))];
    if (Math.min(first, last) < least || Math.max(first, last) > most) return undefined;
    for (let offset = 0; offset <= (last - first + size) % size; offset += Number(step ?? 1)) {
      values.add(least + ((first - least + offset) % size));
    }
  }
  return [...values].sort((a, b) => a - b);
}
