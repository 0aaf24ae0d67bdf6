/**
 * Earlier versions of tablekeeper accepted fewer spellings of dates, timestamps and numbers, and stored floats nearly
 * as spelled. Their partitions are still in catalogs. Their drop records are named after the identity (see
 * `identityOf`) that those versions gave the values. This file works out those values and identities, so that both are
 * found.
 */
import { isFloat, type PartitionKey } from "./partition-key.js";
import { PLAIN_NUMBER } from "./typed-values.js";

/**
 * The value that an earlier version registered for a folder. If that version refused the folder, other tools used its
 * spelling.
 */
export function formerValue(key: PartitionKey, spelled: string): string {
  return isFloat(key) ? spelled.replace(/^(?:\+|(-))?(?:0+(?=\d))?/, "$1") : spelled;
}

/**
 * The identity under which an earlier version stored this directory's drop record, if today's identity is different.
 */
export function formerIdentityOf(keys: PartitionKey[], spelled: string[], values: string[]): string | undefined {
  let former: string[] | undefined;
  for (const [at, key] of keys.entries()) {
    const text = spelled[at] ?? "";
    const compared = formerlyComparedAs(key, text);
    // `store(text)` differs from the value if a projection's date format converted the text. The identity of such a
    // value has never changed.
    if (compared === undefined || key.store(text) !== values[at] || compared === key.compareAs(text)) continue;
    former ??= values.map((value, index) => keys[index]?.compareAs(value) ?? value);
    former[at] = compared;
  }
  return former && JSON.stringify(former);
}

/** The text by which an earlier version compared this value; undefined if the comparison has not changed. */
function formerlyComparedAs(key: PartitionKey, text: string): string | undefined {
  if (isFloat(key)) return PLAIN_NUMBER.test(text) ? String(Number(text)) : text;
  if (key.type === "date") return /^\d{4}-\d\d-\d\d$/.test(text) ? undefined : text;
  if (key.type.startsWith("timestamp"))
    return /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?$/.test(text) ? undefined : text;
  return /^(?:decimal|numeric)/.test(key.type) && text.includes("E") ? text : undefined;
}
