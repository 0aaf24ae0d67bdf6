import type { Reason } from "../core/reason.js";
import type { Settings } from "../core/settings.js";
import { objectionToTable } from "../deletion/vetoes.js";
import type { TableName } from "../table/table.js";
import type { Found } from "./found.js";
import { whyNotOptedIn, whyOutsidePatterns, whyUnmanaged } from "./selection.js";

/** What a table's properties and the settings come to. Each field says why something is off, and implies the next. */
export interface Rules {
  /** No job manages the table's partitions, even if it is named. */
  skipped?: Reason;
  /** No timer and no event takes the table. */
  offTimer?: Reason;
  /** Whatever period the table has, nothing expires. */
  offExpiry?: Reason;
}

export function rulesOf(settings: Settings, name: TableName, found: Found): Rules {
  const { table, offLimits } = found;
  const skipped = whyOutsidePatterns(settings, name) ?? whyUnmanaged(found);
  const offTimer = skipped ?? (table && whyNotOptedIn(settings, table));
  const objection = table && objectionToTable({ table, settings, offLimits, retention: table.properties.retention });
  return { skipped, offTimer, offExpiry: offTimer ?? objection?.reason };
}
