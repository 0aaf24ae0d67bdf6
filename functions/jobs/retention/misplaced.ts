/** Pure. The signs that a slip in ADD PARTITION has put old values on a folder with other data. */
import { DAY } from "../../core/duration.js";
import { Prefix } from "../../core/prefix.js";
import type { PurgeCase } from "../../deletion/cases.js";
import type { Aged } from "../../drop-records/record.js";
import { isRealDate, wallTime } from "../../table/date-format.js";
import { keyNameIn } from "../../table/folder-pattern.js";
import { unescapeValue } from "../../table/hive-escape.js";
import { isHiddenName, type Layout } from "../../table/layout.js";
import { identityOf } from "../../table/partition-key.js";
import type { Table } from "../../table/table.js";
import type { ExpiryRule } from "./expiry.js";

const DAY_IN_PATH = /(?<!\d)(20\d\d)([-/_.]?)(\d\d)\2(\d\d)/g;

/** What its location is named for, if that is not its own values. Discovery may not have registered that partition. */
export function folderOf(
  { table, now, rule }: { table: Table; now: number; rule?: ExpiryRule },
  partition: Aged,
): PurgeCase["folder"] {
  const [{ layout, keys, properties }, directory] = [table, Prefix.parse(partition.location)];
  if (!layout || !directory || !layout.root.contains(directory)) return undefined;
  const home = layout.partitionAt(directory);
  const rest = layout.root.relative(directory).slice(home?.path.length ?? 0);
  const named = new Map(rest.split("/").map((name) => [keyNameIn(name), name.slice(name.indexOf("=") + 1)]));
  const values = keys.map((key, at) => {
    const text = named.get(key.name);
    if (text === undefined) return (home ?? partition).values[at] ?? "";
    return key.store(unescapeValue(text)) ?? text;
  });
  if (identityOf(keys, values) !== identityOf(keys, partition.values))
    return { values, isTooYoung: rule?.({ ...partition, values }) !== "expired" };

  // Where the path does name its values, another day in it is that of a rewrite.
  const { timestamp, periodMs = 0 } = properties.retention ?? {};
  if (home || !timestamp || keys.every(({ name }) => named.has(name))) return undefined;
  const [young] =
    [...rest.matchAll(DAY_IN_PATH)].find(([, year, , month, day]) => {
      const fields = [year, month, day].map(Number);
      return isRealDate(fields) && now - wallTime(fields) - DAY <= periodMs;
    }) ?? [];
  return young ? { values: [young], isTooYoung: true } : undefined;
}

/**
 * Whether a path inside a partition's directory is like that of another partition, as when the last folder was left out
 * of its location. One that lies at its own values' folder had no such slip, so there only a key's name is a sign.
 */
export function looksLikePartition(layout: Layout, path: string, isHome: boolean): boolean {
  const names = path.split("/");
  const isKeys = (name: string): boolean => layout.keys.some((key) => key.name === keyNameIn(name));
  if (names.some((name) => isHiddenName(name) && !isKeys(name))) return false;
  if (isHome) return names.some(isKeys);
  return names.some((name) => /^\d|=/.test(name)) || layout.classify(path).kind !== "stray";
}
