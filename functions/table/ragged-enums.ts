/**
 * Finds where a value ends when an enum's values span different numbers of folders. Such an enum is called ragged. In
 * `a,b/c`, the path `b` is a stem: the start of a longer value.
 */

import type { FolderPattern, Slot } from "./folder-pattern.js";
import { matchFolder } from "./folder-pattern.js";

/**
 * Reads as many folders of the object's `key`, from position `at`, as the enum's value takes. `end` is the position
 * after the value's last folder. `seen` is how far the key had to be read to know that. Both are 0 if the key is too
 * short to tell. `isLast` is set if no folder pattern follows this one.
 */
export function extentOf(
  folder: FolderPattern,
  key: string,
  at: number,
  spelled: string[],
  isLast: boolean,
): { end: number; seen: number } {
  for (let end = key.indexOf("/", at) + 1; ; ) {
    const stem = stemIn(folder, key.slice(at, end - 1), spelled);
    // If `a` and `a/b` are both values of the last key, the folder `a` contains `a/b`. Athena reads it that way too.
    if (!stem || (stem.mayEnd && isLast)) return { end, seen: end };
    const next = key.indexOf("/", end) + 1;
    if (next === 0) return { end: 0, seen: 0 };
    const longer = `${stem.text}/${key.slice(end, next - 1)}`;
    if (stem.mayEnd && !stem.values.has(longer) && !stem.stems.has(longer)) return { end, seen: next };
    end = next;
  }
}

/** Finds the start of a longer value at the end of a name. `mayEnd` is set if that start is also a whole value. */
function stemIn(
  folder: FolderPattern,
  name: string,
  spelled: string[],
): ({ text: string; mayEnd: boolean } & NonNullable<Slot["ragged"]>) | undefined {
  for (const [index, slot] of folder.parts.entries()) {
    if (typeof slot === "string" || !slot.ragged) continue;
    const parts = [...folder.parts.slice(0, index), { ...slot, tail: 0 }];
    const own = matchFolder({ ...folder, parts }, name)?.at(-1)?.[1];
    // A name with Hive's `%2F` for a slash is already a whole value, so it cannot go on.
    if (own === undefined || !name.endsWith(own)) continue;
    const text = slot.continues ? `${spelled[slot.key]}/${own}` : own;
    const mayEnd = slot.ragged.values.has(text) && index === folder.parts.length - 1;
    if (slot.ragged.stems.has(text)) return { text, mayEnd, ...slot.ragged };
  }
  return undefined;
}
