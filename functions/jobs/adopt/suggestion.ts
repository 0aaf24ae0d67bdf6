/** Placeholders such as 1900-01-01 and 1970-01-01 read as dates, and would expire at once. */
export const EARLIEST = Date.UTC(1990, 0);

/** At least this share of a table's folders or values must fit a suggestion. The rest are reported, or never expire. */
export const LEAST_FIT = 0.9;

/**
 * `properties` if exactly one answer fits the table's real folders, `rivals` if several fit equally well, and neither
 * if none does.
 */
export interface Suggestion {
  properties?: Record<string, string>;
  rivals?: Record<string, string>[];
}

export function soleOf(candidates: Record<string, string>[]): Suggestion {
  return candidates.length > 1 ? { rivals: candidates } : { properties: candidates[0] };
}
