/**
 * What keeps each table's data, remembered so that no table loses that by accident. `policy apply` records what it has
 * shown, and the expire timer adds what it sees afterwards. Everything here is pure.
 */

import * as z from "zod/mini";
import { digest } from "../core/digest.js";
import { DAY } from "../core/duration.js";
import { addTo } from "../core/group-by.js";
import type { Reason } from "../core/reason.js";
import { tidy } from "../core/typed-text.js";
import type { Retention } from "../table/period.js";
import { partsOf } from "../table/period.js";
import type { Table } from "../table/table.js";
import { fullName, isActedOn } from "../table/table.js";
import { keysIn } from "../table/value-time.js";
import { why } from "./reasons.js";
import { CREATION } from "./rule.js";

export const protectionSchema = z.object({
  table: z.string(),
  /** Glue renames a table by making another, so only its location shows that the new table has the same data. */
  place: z.string(),
  /** The names of its own properties that jobs act on. */
  properties: z.array(z.string()),
  /** Absent if nothing of it expires. */
  expiry: z.optional(
    z.object({
      purges: z.boolean(),
      keepNewest: z.number(),
      /** Each period that must have passed, with a digest of how age is counted for it. */
      periods: z.array(z.object({ clock: z.string(), ms: z.number() })),
    }),
  ),
  seenAt: z.optional(z.number()),
});

export type Protection = z.infer<typeof protectionSchema>;

/** `retention` is the retention in force. A table whose partitions no job manages needs no protection. */
export function protectionOf(table: Table, retention: Retention | undefined): Protection | undefined {
  const place = (table.location ?? table.layout?.root)?.uri;
  if (!place || table.unmanaged) return undefined;
  const names = Object.keys(table.definition.Parameters ?? {}).filter(isActedOn);
  const expiry = retention && {
    purges: table.properties.purges,
    keepNewest: retention.keepNewest,
    periods: partsOf(retention).map((part) => ({ clock: clockOf(part), ms: part.periodMs })),
  };
  return { table: fullName(table), place, properties: names.map((name) => tidy(name).toLowerCase()).sort(), expiry };
}

function clockOf({ timestamp }: Retention): string {
  if (!timestamp) return CREATION;
  const { keys, projections, format, zone } = timestamp;
  const parts = keysIn(timestamp).map((at) => [keys[at]?.name, projections[at]?.format, projections[at]?.interval]);
  return digest(parts, format, zone(Date.UTC(2026, 0)), zone(Date.UTC(2026, 6)));
}

function keepsMore({ expiry: before }: Protection, { expiry: now }: Protection): boolean {
  if (!now || !before) return now !== undefined;
  const isKept = before.periods.every(({ clock, ms }) => now.periods.some((it) => it.clock === clock && it.ms >= ms));
  return !isKept || now.keepNewest < before.keepNewest || (now.purges && !before.purges);
}

/** A sighting is stored again this often, and forgotten once no table has needed it for much longer. */
const RENEWED_AFTER = 7 * DAY;
const FORGOTTEN_AFTER = 90 * DAY;

export class Protections {
  private readonly byTable: Map<string, Protection>;
  private readonly byPlace = new Map<string, Protection[]>();

  constructor(readonly all: Protection[]) {
    this.byTable = new Map(all.map((it) => [it.table, it]));
    for (const it of all) addTo(this.byPlace, it.place, it);
  }

  /**
   * Compares a table with what is remembered of it. A property that someone sets to another value is a decision, and
   * only one that disappears can be an accident. `remember` is what must be known of the table from now on.
   */
  judge(now: Protection, isUnderRule: boolean): { loss?: Reason; remember: Protection[] } {
    const own = this.byTable.get(now.table);
    const others = own?.place === now.place ? [] : (this.byPlace.get(now.place) ?? []);
    const lost = own?.properties.filter((name) => !now.properties.includes(name)) ?? [];
    const better = [...(own && lost.length > 0 ? [own] : []), ...others].find((earlier) => keepsMore(earlier, now));
    if (better && isUnderRule) {
      const loss = why.protectionLost({ formerName: better === own ? undefined : better.table, lost });
      return { loss, remember: [...(own ? [own] : []), ...others] };
    }
    // While nothing expires a loss does no harm, but it will once something does.
    return { remember: [now.expiry ? now : { ...now, properties: [...now.properties, ...lost].sort() }] };
  }

  /** All that is remembered once these have been seen, or undefined if that is no news. */
  with(seen: Protection[], now: number): Protection[] | undefined {
    const textOf = ({ place, properties, expiry }: Protection): string => JSON.stringify([place, properties, expiry]);
    const isNews = (it: Protection): boolean => {
      const known = this.byTable.get(it.table);
      return !known || now - (known.seenAt ?? 0) > RENEWED_AFTER || textOf(known) !== textOf(it);
    };
    if (!seen.some(isNews)) return undefined;
    const all = new Map([...this.byTable, ...seen.map((it) => [it.table, { ...it, seenAt: now }] as const)]);
    return [...all.values()].filter(({ seenAt = 0 }) => now - seenAt < FORGOTTEN_AFTER);
  }
}
