/**
 * Remembers what keeps each table's data, so that no table loses that protection by accident. For example, a tool that
 * rewrites a table may wipe its longer period, and a rule would then delete data sooner. `policy apply` records what it
 * has shown, and the expire timer adds what it sees afterwards. Everything here is pure.
 */

import * as z from "zod/mini";
import { digest } from "../core/digest.js";
import { DAY } from "../core/duration.js";
import { addTo } from "../core/group-by.js";
import type { Reason } from "../core/reason.js";
import { tidy } from "../core/typed-text.js";
import type { Retention } from "../table/period.js";
import { partsOf } from "../table/period.js";
import { FRESHNESS, OWNER, QUIET_FOR } from "../table/properties.js";
import type { Table } from "../table/table.js";
import { fullName, isActedOn } from "../table/table.js";
import type { Timestamp } from "../table/value-time.js";
import { keysIn } from "../table/value-time.js";
import { why } from "./reasons.js";
import { CREATION } from "./rule.js";

export const protectionSchema = z.object({
  table: z.string(),
  /**
   * The table's location. Glue renames a table by creating another, so only the location shows that the data is the
   * same.
   */
  place: z.string(),
  /** The names of the table's own properties that jobs act on. */
  properties: z.array(z.string()),
  /** Absent if none of the table's partitions expires. */
  expiry: z.optional(
    z.object({
      /** The policy's rule that the period comes from. */
      rule: z.optional(z.string()),
      purges: z.boolean(),
      keepNewest: z.number(),
      /** The keys whose values a projection limits. Data with other values is never purged. */
      limitedKeys: z.optional(z.array(z.string())),
      /** Each period that must have passed, with a digest of how age is counted for it. */
      periods: z.array(z.object({ clock: z.string(), ms: z.number() })),
    }),
  ),
  /** When this entry was stored or last renewed. */
  seenAt: z.optional(z.number()),
});

export type Protection = z.infer<typeof protectionSchema>;

/** A table that loses one of these properties loses no protection. */
const KEEP_NOTHING = [OWNER, FRESHNESS, QUIET_FOR];

/** `retention` is the retention in force. A table whose partitions no job manages needs no protection. */
export function protectionOf(table: Table, retention: Retention | undefined): Protection | undefined {
  const place = (table.location ?? table.layout?.root)?.uri;
  if (!place || table.unmanaged) return undefined;
  const names = Object.keys(table.definition.Parameters ?? {})
    .filter(isActedOn)
    .map((name) => tidy(name).toLowerCase());
  const expiry = retention && {
    rule: retention.rule,
    purges: table.properties.purges,
    keepNewest: retention.keepNewest,
    limitedKeys: table.limitedKeys.length > 0 ? table.limitedKeys : undefined,
    periods: partsOf(retention).map((part) => ({ clock: clockOf(part), ms: part.periodMs })),
  };
  return {
    table: fullName(table),
    place,
    properties: names.filter((name) => !KEEP_NOTHING.includes(name)).sort(),
    expiry,
  };
}

/**
 * A text that changes when age is counted in another way. Two periods are comparable only if their clocks are equal.
 * The zone is sampled in January and in July, to cover summer time.
 */
function clockOf({ timestamp }: Retention): string {
  if (!timestamp) return CREATION;
  const { keys, projections, format, zone } = timestamp;
  const parts = keysIn(timestamp).map((at) => [keys[at]?.name, projections[at]?.format, projections[at]?.interval]);
  return digest(parts, isYearMonthDay(format) ? undefined : format, zone(Date.UTC(2026, 0)), zone(Date.UTC(2026, 6)));
}

/** Whether a format is year, month, day, as `yyyy-MM-dd` is. Its values give the same days without the format. */
function isYearMonthDay(format: Timestamp["format"]): boolean {
  const fields = typeof format === "object" ? format.tokens.filter((token) => "least" in token) : [];
  return fields.map(({ unit, least, as }) => as ?? `${unit}:${least}`).join() === "0:4,1:2,2:2";
}

/** Whether the first state keeps any partition or data that the second state would let go. */
function keptMoreBefore({ expiry: before }: Protection, { expiry: now }: Protection): boolean {
  if (!now || !before) return now !== undefined;
  const isKept = before.periods.every(({ clock, ms }) => now.periods.some((it) => it.clock === clock && it.ms >= ms));
  const purgesMore = !before.purges || (before.limitedKeys ?? []).some((key) => !now.limitedKeys?.includes(key));
  return !isKept || now.keepNewest < before.keepNewest || (now.purges && purgesMore);
}

/**
 * An unchanged table's entry is renewed this often. An entry that has not been renewed for much longer is forgotten.
 */
const RENEWED_AFTER = 7 * DAY;
const FORGOTTEN_AFTER = 90 * DAY;

/** The policy's memory of the tables: one entry for each name and place at which a table was seen. */
export class Protections {
  private readonly byTable = new Map<string, Protection[]>();
  private readonly byPlace = new Map<string, Protection[]>();

  constructor(readonly all: Protection[]) {
    for (const it of all.toSorted((a, b) => (b.seenAt ?? 0) - (a.seenAt ?? 0))) {
      addTo(this.byTable, it.table, it);
      addTo(this.byPlace, it.place, it);
    }
  }

  /** What is known of this table at this place, or else at the place where it was last seen. */
  private ownOf({ table, place }: Protection): Protection | undefined {
    const all = this.byTable.get(table) ?? [];
    return all.find((it) => it.place === place) ?? all[0];
  }

  /**
   * Compares a table with what is remembered of it. A property that is set to another value is taken as a decision.
   * Only a property that disappears, or a rename, can be an accident.
   * - `loss` is set if such an accident makes the table keep less data.
   * - `lapse` is set if a rename took the table out of its rule, so that nothing expires any more.
   * - `remember` is what must be remembered of the table from now on.
   */
  judge(now: Protection, isUnderRule: boolean): { loss?: Reason; lapse?: Reason; remember: Protection[] } {
    const own = this.ownOf(now);
    // For a table that is new at this place, the entries of other tables here may be its former names.
    const others = own?.place === now.place ? [] : (this.byPlace.get(now.place) ?? []);
    const lost = own?.properties.filter((name) => !now.properties.includes(name)) ?? [];
    const better = [...(own && lost.length > 0 ? [own] : []), ...others].find((earlier) =>
      keptMoreBefore(earlier, now),
    );
    if (better && isUnderRule) {
      const loss = why.protectionLost({ formerName: better === own ? undefined : better.table, lost });
      return { loss, remember: [...(own ? [own] : []), ...others] };
    }
    const former = isUnderRule || now.expiry ? undefined : others.find(({ expiry }) => expiry?.rule);
    if (former?.expiry?.rule)
      return { lapse: why.ruleLeftBehind({ formerName: former.table, rule: former.expiry.rule }), remember: [former] };
    // A lost property does no harm while nothing expires. It is remembered for the time when something does.
    return { remember: [now.expiry ? now : { ...now, properties: [...now.properties, ...lost].sort() }] };
  }

  /** The new memory after these tables have been seen, or undefined if nothing has to be stored. */
  with(seen: Protection[], now: number): Protection[] | undefined {
    const textOf = ({ place, properties, expiry }: Protection): string => JSON.stringify([place, properties, expiry]);
    const isNews = (it: Protection): boolean => {
      const known = this.ownOf(it);
      return !known || now - (known.seenAt ?? 0) > RENEWED_AFTER || textOf(known) !== textOf(it);
    };
    if (!seen.some(isNews)) return undefined;
    // A name can be used again at another place, and the data at its former place must stay protected.
    const sightings = [...this.all, ...seen.map((it) => ({ ...it, seenAt: now }))];
    const all = new Map(sightings.map((it) => [JSON.stringify([it.table, it.place]), it]));
    return [...all.values()].filter(({ seenAt = 0 }) => now - seenAt < FORGOTTEN_AFTER);
  }
}
