import type { HoldEntry } from "../core/report.js";
import { describeScope } from "../holds/reasons.js";
import { columns } from "./printable.js";

/** What a hold covers, in words. The entry's `table` is `sales.orders`, and `describeScope` wants only `orders`. */
export function scopeOf(hold: HoldEntry): string {
  return describeScope({ ...hold, table: hold.table?.slice(`${hold.database}.`.length) });
}

export function holdLines(holds: HoldEntry[]): string[] {
  return columns([
    ["HOLD", "KEEPS", "SINCE", "UNTIL", "BY", "REASON"],
    ...holds.map((hold) => [hold.id, scopeOf(hold), hold.placedAt, hold.until ?? "-", hold.actor ?? "?", hold.reason]),
  ]);
}
