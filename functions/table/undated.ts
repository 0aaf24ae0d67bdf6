/** Explains why a partition's values cannot be read as a time, and which formats would fit them. */

import { quoted } from "../core/errors.js";
import type { Reason } from "../core/reason.js";
import { fittingFormats } from "./format-hints.js";
import { DEFAULT_PARTITION } from "./hive-escape.js";
import { PLACE, placesNamed, unitNamed } from "./key-names.js";
import type { Misplaced } from "./misplaced-keys.js";
import { why } from "./reasons.js";
import { keysIn, misplacedIn, readYearFirst, type Timestamp, timestampText, whyUndatable } from "./value-time.js";

/** Why `endOfSpan` gives nothing for these values, with the formats under which it would. */
export function whyUndated(timestamp: Timestamp, values: string[]): Reason {
  const used = keysIn(timestamp);
  if (used.some((key) => values[key] === DEFAULT_PARTITION)) return why.undatedDefault();
  const text = timestampText(timestamp, values);
  const names = used.map((key) => timestamp.keys[key]?.name ?? "");
  const misplaced = timestamp.format ? undefined : misplacedIn(timestamp, values);
  if (misplaced && !mayBePartOfYear(timestamp, misplaced)) return why.undatedByOrder(misplaced);
  // The value could be read without the format, so the advice is to remove the format.
  const isPlain = timestamp.format !== undefined && readYearFirst(text) !== undefined && !names.some(unitNamed);
  const evidence = {
    text: quoted(text),
    hasFormat: timestamp.format !== undefined,
    formats: fittingFormats(text, names),
  };
  return whyUndatable(timestamp) ?? (isPlain ? why.undatedByFormat(evidence.text) : why.undated(evidence));
}

/** Whether a key right after the year is a week, a quarter or a day of the year. Then only a format is missing. */
function mayBePartOfYear({ keys }: Timestamp, { key, place }: Misplaced): boolean {
  const unit = place === PLACE.month ? unitNamed(key) : undefined;
  return unit === "day" ? !keys.some(({ name }) => placesNamed(name)?.includes(PLACE.month)) : unit !== undefined;
}
