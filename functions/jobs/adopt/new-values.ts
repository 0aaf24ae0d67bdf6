/**
 * A key whose folders are not named `key=value` takes any folder's name as a value, even `processing-failed`. So
 * `adopt` shows the new values that look odd before it asks.
 */

import { groupBy } from "../../core/group-by.js";
import type { Reason } from "../../core/reason.js";
import { keyNameIn } from "../../table/folder-pattern.js";
import { soundsDated } from "../../table/key-names.js";
import type { Table } from "../../table/table.js";
import type { Comparison } from "./comparison.js";
import { why } from "./reasons.js";

/** `2026-12-01` and `2026-12-02` have one shape, and `metadata` has another. */
const shapeOf = (value: string): string => value.replace(/\p{L}+/gu, "a").replace(/\d+/g, "9");

export function newBareValues({ keys }: Table, { registered, fresh, notReady }: Comparison): Reason[] {
  const folders = [...fresh, ...notReady];
  return keys.flatMap((key, at) => {
    const bare = folders.filter(({ path }) => !path.split("/").some((name) => keyNameIn(name) === key.name));
    const values = new Set(bare.map((folder) => folder.values[at] ?? ""));
    for (const partition of values.size > 0 ? registered : []) values.delete(partition.values[at] ?? "");
    // A key that sounds like a date is expected to get values that start with a digit. Of the other values, the rarest
    // shapes come first, because the warning shows only the start of the list.
    const isExpected = (value: string): boolean => soundsDated(key) && /^\d/.test(value);
    const shapes = [...groupBy([...values].filter((value) => !isExpected(value)).sort(), shapeOf).values()];
    const odd = shapes.sort((a, b) => a.length - b.length).flat();
    return odd.length > 0 ? why.newBareValues({ key: key.name, values: odd }) : [];
  });
}
