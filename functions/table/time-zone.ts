import { DAY, MINUTE } from "../core/duration.js";
import { InputError, quoted } from "../core/errors.js";

/** Minutes ahead of UTC at an instant. */
export type TimeZone = (epochMs: number) => number;

export function readTimeZone(name: string): TimeZone {
  if (/^(?:utc|gmt|z)$/i.test(name)) return () => 0;
  const [, sign, hours, minutes = "0"] = /^(?:utc|gmt)?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?$/i.exec(name) ?? [];
  if (sign) return () => Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes));
  // Abbreviations are refused: CST and IST each name several zones.
  const zone = name.length <= 64 && name.includes("/") ? offsetFormat(name) : undefined;
  if (!zone) {
    throw new InputError(`${quoted(name)} is not a time zone. Use UTC, an offset, or a name such as Europe/Berlin.`);
  }
  const known = new Map<number, number>();
  return (epochMs) => {
    const offset = known.get(epochMs) ?? minutesIn(zone.format(epochMs));
    if (known.size < 100_000) known.set(epochMs, offset);
    return offset;
  };
}

/**
 * Making a formatter is slow, and every table is described on every run, so they are cached. The cache needs no limit, since there are only about 600 zones.
 */
const offsetFormats = new Map<string, Intl.DateTimeFormat>();

function offsetFormat(name: string): Intl.DateTimeFormat | undefined {
  const timeZone = name.toLowerCase();
  try {
    const format =
      offsetFormats.get(timeZone) ?? new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
    offsetFormats.set(timeZone, format);
    return format;
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** The offset of a formatted date that ends in `GMT`, `GMT+05:30` or, for dates long ago, `GMT-00:44:30`. */
function minutesIn(formatted: string): number {
  const match = /GMT(?:([+−-])(\d\d):(\d\d)(?::(\d\d))?)?$/.exec(formatted);
  if (!match) throw new Error(`This runtime writes a time zone's offset in an unknown way: ${formatted}`);
  const [, sign, hours = 0, minutes = 0, seconds = 0] = match;
  return (sign && sign !== "+" ? -1 : 1) * (Number(hours) * 60 + Number(minutes) + Number(seconds) / 60);
}

/**
 * The instant of a local time. `wall` is that time in epoch milliseconds, as if it were in UTC. Around a clock change
 * there are two candidates. The later is taken, so that no data expires early.
 */
export function latestInstant(wall: number, zone: TimeZone): number {
  const candidates = [zone(wall - DAY), zone(wall + DAY)].map((offset) => wall - offset * MINUTE);
  const real = candidates.filter((instant) => instant + zone(instant) * MINUTE === wall);
  return Math.max(...(real.length > 0 ? real : candidates));
}
